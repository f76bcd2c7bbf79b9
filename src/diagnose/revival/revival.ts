import { isControllerCause } from '../../model/cause.ts';
import { groupBy, unique, uniqueBy } from '../../model/collections.ts';
import type { Diagnosis, Finding } from '../../model/diagnosis.ts';
import { isDeleting, type KubeObject } from '../../model/object.ts';
import { fullName, placedLabel, targetKey } from '../../model/ref.ts';
import type { Revival, RevivalProblem, RevivalRequest } from '../../model/revival.ts';
import { revivalOf } from '../../model/temporary-change.ts';
import { some } from '../../model/words.ts';
import { isServedBy } from '../admission/backend.ts';
import { webhooksOf } from '../admission/webhooks.ts';
import { UPDATING } from '../controllers/rbac.ts';
import { tracesFor } from '../controllers/traces.ts';
import { exclusionFrom } from '../controllers/watch-scope.ts';
import { entryFor } from '../finalizer-owner.ts';
import type { View } from '../view.ts';
import { controllerAmong } from './choice.ts';
import { fromManifests, type Installation, scaledUp } from './installation.ts';
import { offerOfManifests, scalableAmong } from './offer.ts';
import { allows, mayWrite } from './powers.ts';
import { progressOf } from './progress.ts';
import { revivedFor } from './revived.ts';
import { sideEffectsOf } from './side-effects.ts';
import { refusalsOf } from './trial.ts';

/** The workload to scale up or to create. Undefined if its controller is there. */
function sourceFor(
  view: View,
  request: RevivalRequest,
  { object, causes }: Finding,
): KubeObject | RevivalProblem | undefined {
  const { finalizer, manifests } = request;
  const cause = causes.filter(isControllerCause).find((one) => one.finalizer === finalizer);
  if (!cause || cause.status?.isSeen) return undefined;
  const traces = cause.status && tracesFor(view, cause.status.controller, object);
  if (traces && traces.gaps.length > 0)
    return {
      problem: 'its controller may be running, as some workloads or Leases could not be listed',
      advice: [{ purpose: 'Run it as a user who may list them everywhere' }],
    };
  const stopped = scalableAmong(view, traces?.workloads ?? []);
  const scalable = stopped.find((workload) => mayWrite(view, workload, object) !== false);
  if (scalable) return scalable;
  if (manifests) return view.once(`source|${object.type}`, () => controllerAmong(view, manifests, object, finalizer));
  const advice = [offerOfManifests(view, object, finalizer, traces?.leases ?? [])];
  const lack = stopped[0]
    ? `${fullName(stopped[0])} is scaled to zero, but may not update it`
    : 'no controller of it is scaled to zero';
  return { problem: `${lack}, so closeout needs its controller's manifests`, advice };
}

function blindSpotsOf(view: View, { workload }: Installation, targets: readonly KubeObject[]): RevivalProblem[] {
  const [exclusion] = targets.flatMap((object) => exclusionFrom(view, workload, object) ?? []);
  return exclusion
    ? [
        {
          problem: `${fullName(workload)} would not watch ${exclusion.what}: ${exclusion.evidence}`,
          advice: [{ purpose: 'Change that setting' }],
        },
      ]
    : [];
}

function lackOfRight({ workload, grants }: Installation, targets: readonly KubeObject[]): RevivalProblem[] {
  const beyond = targets.find((object) => !allows(grants, UPDATING, object));
  if (!beyond) return [];
  const problem = `the manifests give ${fullName(workload)} no right to update ${placedLabel(beyond)}`;
  return [{ problem, advice: [{ purpose: 'Add that right to them' }] }];
}

function webhooksServedBy(view: View, workloads: readonly KubeObject[]): string[] {
  return webhooksOf(view).webhooks.flatMap(({ name, spec }) =>
    isServedBy(view.aside, spec.clientConfig, workloads) ? name : [],
  );
}

/** What it takes to bring back the controller of a finalizer on these objects, or how far that has come. */
export function reviewRevival(
  view: View,
  request: RevivalRequest,
  findings: readonly Finding[],
  temporaryChanges: Diagnosis['temporaryChanges'],
): Revival {
  const { finalizer, manifests = [], conceal } = request;
  const progress = new Map<string, string | RevivalProblem>();
  const revival: Revival = { finalizer, progress, parts: [], obstacles: [], webhooks: [], warnings: [] };
  const isEnding = temporaryChanges.some(({ isDue, bypass }) => isDue && revivalOf(bypass)?.finalizer === finalizer);
  const running: KubeObject[] = [];
  const wanted: { source: KubeObject; object: KubeObject }[] = [];
  for (const finding of findings.filter(({ object }) => object.finalizers.includes(finalizer))) {
    const { object } = finding;
    const revived = revivedFor(view, object, finalizer, entryFor(view, object, finalizer)?.controller);
    const source = isEnding || revived ? undefined : sourceFor(view, request, finding);
    if (isEnding) progress.set(object.uid, 'an earlier revival is being removed');
    else if (revived) {
      running.push(revived);
      const now = progressOf(view, revived, finding, finalizer);
      progress.set(object.uid, typeof now === 'string' ? conceal(now) : { ...now, problem: conceal(now.problem) });
    } else if (!source) revival.warnings.push(`The controller of ${finalizer} is there, so nothing is revived.`);
    else if ('problem' in source) progress.set(object.uid, source);
    else {
      wanted.push({ source, object });
      progress.set(object.uid, 'its controller is being revived');
    }
  }
  const targets = wanted.map(({ object }) => object);
  if (targets.length > 0 && !targets.some(isDeleting))
    revival.warnings.push(
      `--revive cannot apply yet, as the deletion has not reached ${some(targets.map(placedLabel))}. Once it has, the revival is added to the plan, and --yes agrees to that too.`,
    );
  const bySource = targets.some(isDeleting) ? [...groupBy(wanted, ({ source }) => source.uid).values()] : [];
  const installations = bySource.map((group) => {
    const [{ source }, objects] = [group[0], group.map(({ object }) => object)];
    const isNew = manifests.includes(source);
    const planned = isNew ? fromManifests(view, source, manifests, finalizer, objects) : scaledUp(view, source);
    const [inVain] = [...blindSpotsOf(view, planned, objects), ...(isNew ? lackOfRight(planned, objects) : [])];
    const settings = planned.settings && conceal(planned.settings);
    return { ...planned, settings, obstacles: [...planned.obstacles, ...(inVain ? [inVain] : [])] };
  });
  const parts = uniqueBy(
    installations.flatMap((one) => one.parts),
    ({ object }) => targetKey(object),
  );
  const effects = installations.length > 0 ? [sideEffectsOf(view, request, installations, targets)] : [];
  const obstacles = [...[...installations, ...effects].flatMap((one) => one.obstacles), ...refusalsOf(view, parts)];
  return {
    ...revival,
    parts: obstacles.length > 0 ? [] : parts,
    obstacles,
    first: targets.find(isDeleting),
    dataAtStake: effects[0]?.dataAtStake,
    webhooks: webhooksServedBy(view, [...unique(running), ...installations.map(({ workload }) => workload)]),
    warnings: unique([revival, ...installations, ...effects].flatMap(({ warnings }) => warnings)),
  };
}
