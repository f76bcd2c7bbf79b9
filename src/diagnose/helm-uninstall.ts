import type { Advice } from '../model/advice.ts';
import type { PlainCause } from '../model/cause.ts';
import { groupBy, uniqueBy } from '../model/collections.ts';
import { gapsOf, known } from '../model/fact.ts';
import type { Effect } from '../model/forecast.ts';
import { type ChartObject, type DeleteHook, finishCommand, helmUninstallCommand } from '../model/helm-release.ts';
import { objects, text } from '../model/json.ts';
import { condition, isConditionTrue, type KubeObject } from '../model/object.ts';
import { redactQuote } from '../model/redaction.ts';
import { argumentsFor, isNamespaceOrCrd, label, placedLabel, splitApiVersion } from '../model/ref.ts';
import { age, counted, some } from '../model/words.ts';
import { refusalsOfDelete } from './admission/delete-refused.ts';
import { dryRun } from './admission/dry-runs.ts';
import { complaintsAbout, reasonAndMessage } from './controllers/complaints.ts';
import { isCustom } from './controllers/names.ts';
import { isMarkedToKeep } from './helm.ts';
import { objectionToFinishing } from './helm-finish.ts';
import { listedIn, type Release, readChartObject, releaseIn, typeInChart } from './helm-records.ts';
import { isOfAnotherRelease } from './orphans/in-use.ts';
import { gapOfUnserved } from './unserved.ts';
import type { View } from './view.ts';

function isUnserved(view: View, { apiVersion, kind }: ChartObject): boolean {
  const { served, gaps } = view.snapshot.discovery;
  if (!served || gaps.some(({ resource }) => resource === apiVersion)) return false;
  return !served.some((type) => type.apiVersion === apiVersion && type.kind === kind);
}

function helmUninstall({ record }: Release, purpose: string, ...flags: string[]): Advice {
  return { purpose, command: [...helmUninstallCommand(record), ...flags], ends: true };
}

/** Once its record is gone, `delete` takes all of a release's objects, and still spares what is marked to keep. */
function withoutHelm(view: View, release: Release): Advice[] {
  const { record, name, namespace, content } = release;
  const left = content.objects.filter((object) => readChartObject(view, release, object).state !== 'absent');
  const hooks = content.hooks.length > 0 ? ', and with it its delete hooks' : '';
  const forget: Advice = {
    purpose: `To uninstall it without Helm, delete Helm's record${hooks}`,
    command: ['kubectl', 'delete', record.type, '-n', record.namespace ?? '', '-l', `owner=helm,name=${name}`],
    ends: true,
  };
  const rest = {
    purpose: `Then delete what is left (${some(left.map(label))})`,
    command: ['closeout', 'delete', '--helm-release', name, '-n', namespace],
  };
  return left.length > 0 ? [forget, rest] : [forget];
}

/** Helm goes by its record alone, whatever has become of an object since, and whatever it holds. */
function alsoTaken({ aside: view }: View, release: Release): string[] {
  const live = liveObjects(view, release);
  const moved = live.filter((one) => isOfAnotherRelease(view, one, release));
  const named = (what: string, group: KubeObject[]): string[] =>
    group.length > 0 ? [`${what} (${some(group.map(placedLabel))})`] : [];
  const marked = live.filter((one) => isMarkedToKeep(one) && !moved.includes(one));
  const holders = live.filter(isNamespaceOrCrd);
  return [
    ...named('what another release has taken over', moved),
    ...named('what is marked to keep only in the cluster', marked),
    ...named('all that its namespaces or CRDs hold', holders),
  ];
}

/** Helm would look for the objects in the record's namespace, where it may find namesakes. */
function wayOut(view: View, release: Release, purpose: string, ...flags: string[]): Advice[] {
  if (release.namespace !== release.record.namespace) return withoutHelm(view, release);
  const taken = alsoTaken(view, release).join(' and ');
  return [helmUninstall(release, taken ? `${purpose}. Helm also deletes ${taken}` : purpose, ...flags)];
}

function stuck({ record }: Release, problem: string, evidence: string[], advice: Advice[]): PlainCause {
  return { code: 'release-stuck', object: record, problem, evidence, advice };
}

function unservedKinds(view: View, release: Release): PlainCause | undefined {
  const unserved = release.content.objects.filter((object) => isUnserved(view, object));
  if (unserved.length === 0) return undefined;
  const kinds = [...groupBy(unserved, ({ apiVersion, kind }) => `${kind} (${apiVersion})`)];
  const crdOf = (object: ChartObject): string | undefined =>
    typeInChart(view, object)
      ? undefined
      : gapOfUnserved(view, splitApiVersion(object.apiVersion).group, object.kind)?.resource;
  const crds = kinds.flatMap(([, group]) => crdOf(group[0]) ?? []);
  const evidence = kinds.slice(0, 5).map(([, group]) => {
    const now = typeInChart(view, group[0]);
    const missing = crdOf(group[0]) ? 'its CRD serves no version' : 'its CRD or API is gone';
    const why = now ? `the cluster now serves ${now.apiVersion}` : missing;
    return `the release has ${some(group.map(label))}, but ${why}`;
  });
  return stuck(
    release,
    `Helm cannot uninstall ${release.name}, as the cluster no longer serves ${some(kinds.map(([kind]) => kind))}`,
    [...evidence, 'Helm deletes nothing while one kind is unknown, and says only "failed to delete release"'],
    crds.length > 0
      ? [{ purpose: `Set served: true on a version of ${some(crds)}, whose instances cannot be deleted until then` }]
      : withoutHelm(view, release),
  );
}

/** Helm asks for an object at the chart's version, which closeout's own reads need not meet. */
function unconvertible({ aside: view }: View, release: Release): PlainCause[] {
  const fails = (one: ChartObject): boolean => {
    const object = known(readChartObject(view, release, one));
    if (!object || object.apiVersion === one.apiVersion || !isCustom(object.type) || isUnserved(view, one))
      return false;
    const { type, namespace, name } = object;
    const fact = view.object({ type, namespace, name, apiVersion: one.apiVersion });
    return gapsOf(fact).some(({ reason }) => reason === 'conversion-failed');
  };
  const objects = release.content.objects.filter(fails);
  if (objects.length === 0) return [];
  const problem = `Helm cannot uninstall ${release.name}, as a conversion webhook does not answer`;
  const evidence = `it would ask for ${some(objects.map((one) => `${label(one)} as ${one.apiVersion}`))}`;
  return [stuck(release, problem, [evidence], withoutHelm(view, release))];
}

/** What Kubernetes says of a hook's Job or pod, and whether it has ended. */
function hookState(view: View, hook: KubeObject, since: number): { ended?: 'well' | 'badly'; said: string[] } {
  const pods =
    hook.type === 'jobs.batch'
      ? view
          .list({ type: 'pods', namespace: hook.namespace, labelSelector: `job-name=${hook.name}` })
          .items.filter(({ owners }) => owners.some(({ uid }) => uid === hook.uid))
      : [hook];
  const quote = (entry: unknown): string => redactQuote(reasonAndMessage(entry)).slice(0, 500);
  const containers = pods.slice(-1).flatMap((pod) =>
    ['initContainerStatuses', 'containerStatuses']
      .flatMap((list) =>
        ['waiting', 'terminated'].flatMap((state) => objects(pod.body, `status.${list}[].state.${state}`)),
      )
      .filter(({ exitCode }) => exitCode !== 0)
      .map((state) => `${label(pod)}: ${quote(state)}${state.exitCode ? `, exit code ${state.exitCode}` : ''}`),
  );
  const phase = text(hook.body, 'status.phase');
  if (isConditionTrue(hook, 'Complete') || phase === 'Succeeded') return { ended: 'well', said: [] };
  if (isConditionTrue(hook, 'Failed'))
    return { ended: 'badly', said: [`${label(hook)}: ${quote(condition(hook, 'Failed'))}`, ...containers] };
  if (phase === 'Failed') return { ended: 'badly', said: containers };
  // What was said since Helm started it counts as said during a deletion.
  const warnings = [hook, ...pods.slice(-1)].flatMap((one) =>
    complaintsAbout(view, { ...one, deletedAt: since - 1000 }),
  );
  return { said: [...new Set([...containers, ...warnings])] };
}

function stoppedAtHook(view: View, release: Release, hook: DeleteHook, since: number): PlainCause | undefined {
  const fact = readChartObject(view, release, hook);
  const object = known(fact);
  const { ended, said } = object ? hookState(view, object, since) : { ended: undefined, said: [] };
  if (ended === 'well') return undefined;
  const isGone = fact.state === 'absent';
  const logs =
    object && ended && ['pods', 'jobs.batch'].includes(object.type)
      ? [{ purpose: 'Read why it failed', command: ['kubectl', 'logs', ...argumentsFor(object)] }]
      : [];
  const cause = stuck(
    release,
    `the ${hook.event} hook ${label(hook)} of ${release.name} ${ended || isGone ? 'failed' : 'has not finished'}`,
    [
      `Helm started it ${age(view.now - since)} ago`,
      ...(isGone ? ['it does not exist: it could not be created, or was deleted after it failed'] : said),
    ],
    [...logs, ...wayOut(view, release, 'Uninstall without the hooks, whose cleanup is then not done', '--no-hooks')],
  );
  return { ...cause, mayPass: !ended && !isGone && said.length === 0 };
}

function failedHooks(view: View, release: Release): PlainCause[] {
  return release.content.hooks.flatMap((hook) => {
    if (isUnserved(view, hook)) {
      const problem = `the ${hook.event} hook ${label(hook)} of ${release.name} cannot be created`;
      const advice = wayOut(view, release, 'Uninstall without the hooks', '--no-hooks');
      return stuck(release, problem, [`the cluster no longer serves ${hook.kind} (${hook.apiVersion})`], advice);
    }
    const since = release.record.labels.status === 'uninstalling' ? hook.unfinishedSince : undefined;
    return since === undefined ? [] : (stoppedAtHook(view, release, hook, since) ?? []);
  });
}

/** Why `helm uninstall` will fail, whatever becomes of the release's objects. */
export function whyHelmFails(view: View, record: KubeObject): PlainCause[] {
  const release = releaseIn(view, record);
  const [unserved, hooks] = [unservedKinds(view, release), failedHooks(view, release)];
  // Skipping the hooks is no way out while a kind is unknown.
  return unserved
    ? [...hooks.map((cause) => ({ ...cause, advice: unserved.advice })), unserved]
    : [...hooks, ...unconvertible(view, release)];
}

/** Without Helm's record, only the release's objects can be checked. */
export function unreadRecord(view: View, record: KubeObject): Effect[] {
  const fact = view.release(record);
  if (fact.state !== 'unknown') return [];
  const summary = `Helm's record, which would show a failed hook or a missing CRD, could not be read (${fact.gap.reason.replaceAll('-', ' ')})`;
  return [{ kind: 'note', code: 'record-unread', summary, objects: [record] }];
}

/** A hook is a program, which may clean up what a forecast warns of, or destroy more. */
export function hooksToRun(view: View, record: KubeObject): Effect[] {
  const programs = releaseIn(view, record).content.hooks.filter(({ kind }) => ['Job', 'Pod'].includes(kind));
  return [...groupBy(programs, ({ event }) => event)].map(([event, hooks]) => ({
    kind: 'note',
    code: 'hook-runs',
    summary: `Helm's uninstall runs the ${event} hook ${some(hooks.map(label))}, and closeout cannot tell what that removes`,
    objects: [record],
  }));
}

function liveObjects(view: View, release: Release): KubeObject[] {
  return listedIn(view, release).filter(({ deletedAt }) => deletedAt === undefined);
}

function refusedObjects(view: View, release: Release): PlainCause[] {
  const refusals = liveObjects(view, release).flatMap((object) => refusalsOfDelete(view, object));
  return uniqueBy(refusals, ({ problem }) => problem).map((first) => {
    const refused = refusals.filter(({ problem }) => problem === first.problem).map(({ object }) => label(object));
    return stuck(
      release,
      `Helm cannot delete ${counted(refused.length, 'object')} of ${release.name}: ${first.problem}`,
      [`it refuses ${some(refused)}`, ...first.evidence],
      [...(first.advice ?? []), ...wayOut(view, release, 'Once they can be deleted')],
    );
  });
}

function interrupted(view: View, release: Release): PlainCause {
  const evidence =
    unreadRecord(view, release.record)[0]?.summary ??
    'no hook has failed and no kind is missing, so Helm was interrupted, or is still waiting';
  const advice = wayOut(view, release, 'Unless Helm is still running, uninstall it again');
  return { ...stuck(release, `Helm has not finished uninstalling ${release.name}`, [evidence], advice), mayPass: true };
}

/** Offers `finish` last, and in place of deleting the record by hand. */
function withFinish(view: View, release: Release, causes: PlainCause[]): PlainCause[] {
  const mayPass = causes.every((cause) => cause.mayPass);
  const { reason, isAboutTime } = objectionToFinishing(view, release, mayPass) ?? {};
  if (reason && !isAboutTime)
    return causes.map((cause) => ({ ...cause, evidence: [...cause.evidence, `closeout cannot finish it: ${reason}`] }));
  const what = `without Helm${release.content.hooks.length > 0 ? ' and its hooks' : ''}`;
  const command = finishCommand(release.record);
  const finish: Advice = reason
    ? { purpose: `If Helm has stopped, finish it ${what}`, command: [...command, '--older-than', '0s'] }
    : { purpose: `Finish it ${what}`, command };
  const byHand = withoutHelm(view, release).map(({ purpose }) => purpose);
  return causes.map((cause) => ({
    ...cause,
    evidence: [...cause.evidence, ...(reason ? [reason] : [])],
    advice: [...(cause.advice ?? []).filter(({ purpose }) => !byHand.includes(purpose)), finish],
  }));
}

/** A working admission check stops closeout as it stops Helm. */
function isDenied(view: View, release: Release): boolean {
  return liveObjects(view, release).some(
    (object) => dryRun(view, { op: 'delete', object }, true).verdict?.kind === 'denied',
  );
}

/** Why a release is still `uninstalling`. */
export function explainUninstall(view: View, record: KubeObject): PlainCause[] {
  const release = releaseIn(view, record);
  const failures = whyHelmFails(view, record);
  if (failures.length > 0) return withFinish(view, release, failures);
  const refused = refusedObjects(view, release);
  if (refused.length === 0) return withFinish(view, release, [interrupted(view, release)]);
  return isDenied(view, release) ? refused : withFinish(view, release, refused);
}
