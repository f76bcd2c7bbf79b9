import { abandonedIn } from '../../engine/abandoned.ts';
import { interruptible } from '../../engine/interruptible.ts';
import { removedResources } from '../../engine/lost-leftovers.ts';
import { observe } from '../../engine/observe.ts';
import type { Session } from '../../engine/session.ts';
import { isTypeName } from '../../kube/resolve-type.ts';
import { type OrphanSweep, resourcesOf } from '../../model/cleanup.ts';
import { uniqueBy } from '../../model/collections.ts';
import type { Diagnosis, Goal } from '../../model/diagnosis.ts';
import { observationsOf } from '../../model/diagnosis.ts';
import { isPartial } from '../../model/fact.ts';
import { Failure } from '../../model/failure.ts';
import type { ResultOutput } from '../../model/output.ts';
import { placedLabel, type Target, targetKey, targetLabel } from '../../model/ref.ts';
import type { Result } from '../../model/result.ts';
import { counted } from '../../model/words.ts';
import { PROVIDERS } from '../../providers/index.ts';
import { adviceOutput, type Invocation } from '../../report/commands.ts';
import { unseenLines } from '../../report/gaps.ts';
import { columns, type Line, paragraphs, toned } from '../../report/lines.ts';
import { adviceToRestore, isClean, orphanRows, orphansJson, orphansLines, orphanTable } from '../../report/orphans.ts';
import { temporaryChangeLines } from '../../report/temporary.ts';
import { runChange } from '../change.ts';
import { EXIT, print } from '../io.ts';
import { emit } from '../output.ts';
import type { Request } from '../request.ts';
import { commandAgain } from '../rerun.ts';
import { namespaceScope, withSession } from '../session.ts';
import { targetsOf } from '../targets.ts';
import { runDismiss } from './dismiss.ts';

const USUAL_AGE = 10 * 60_000;

function isObjectName(word: string, { discovery }: Session): boolean {
  const [type = '', ...name] = word.split('/');
  return name.length === 1 && isTypeName(discovery, type);
}

/** With `--cloud`, a word that is not TYPE/NAME is a cloud resource's id or name. */
function namesIn(request: Request, session: Session): { inside: Target[] | undefined; outside: string[] } {
  const { arguments: words, flags } = request;
  const outside = flags.cloud ? words.filter((word) => !isObjectName(word, session)) : [];
  const rest = words.filter((word) => !outside.includes(word));
  return {
    inside: words.length === 0 ? undefined : rest.length > 0 ? targetsOf({ ...request, arguments: rest }, session) : [],
    outside,
  };
}

function requireOrphans(diagnosis: Diagnosis, inside: Target[] = [], outside: string[] = []): void {
  const found = new Set(diagnosis.orphans.map(({ object }) => targetKey(object)));
  const resources = observationsOf(diagnosis).flatMap((seen) => [...resourcesOf(seen), ...(seen.spared ?? [])]);
  const isJudged = observationsOf(diagnosis).some(({ state }) => state !== 'unknown');
  const [outsider] = [
    ...inside.filter((target) => !found.has(targetKey(target))).map(targetLabel),
    ...outside.filter((word) => isJudged && !resources.some(({ id, name }) => word === id || word === name)),
  ];
  const caveat = isPartial(diagnosis.unseen) ? ' that could be read' : '';
  if (outsider !== undefined)
    throw new Failure(
      `${outsider || 'An empty name'} is not among the leftovers${caveat}.`,
      'List them with: kubectl closeout orphans',
    );
}

/** A missing one is no error, as objects can outlive their namespace. But a mistyped one must not read as clean. */
async function warnOfNamespace(request: Request, { world }: Session): Promise<void> {
  const [{ io }, name] = [request, namespaceScope(request)];
  if (!name) return;
  const isMissing = (await world.cluster?.object({ type: 'namespaces', name }))?.state === 'absent';
  const covered = isMissing
    ? `There is no namespace "${name}", so this covers only what has outlived it.`
    : `This covers only what is in namespace ${name}.`;
  print(io, io.stderr, [
    [toned('yellow', `${covered} Drop -n for webhooks, volumes and all else that has no namespace.`)],
  ]);
}

function verdict({ before, after, ending, isComplete, outcomes }: Result, invocation: Invocation): Line[] {
  const left = orphanRows(after);
  // Leaving the list shows nothing: it may be stuck now, wanted again, unreadable, or deleted by someone else.
  const absent = new Set(after.absent.map(targetKey));
  const served = new Set(outcomes.flatMap(({ step, outcome }) => (outcome.status === 'done' ? step.serves : [])));
  const inside = before.orphans.filter(({ object }) => served.has(object.uid) && absent.has(targetKey(object)));
  const outside = removedResources({ outcomes }).filter(
    (id) => !left.some(({ identity }) => identity.resource?.id === id),
  );
  const removed = inside.length + outside.length;
  const shown = ending === 'not-approved' ? left.filter(({ spared }) => spared) : left;
  const summary =
    removed > 0 ? [[`Removed ${counted(removed, 'leftover')}.`]] : isComplete ? [['There was nothing to remove.']] : [];
  // Every command's ending names the open rescues.
  const temporaryChanges = after.temporaryChanges.filter(({ rescue }) => !rescue);
  const rest = [temporaryChangeLines({ ...after, temporaryChanges }, invocation), unseenLines(after.unseen)];
  return paragraphs(summary, columns(orphanTable(shown, after.now)), ...(isComplete ? rest : []));
}

/** What stays in the cluster. The JSON's `kept` is only for outside resources. */
function stayingJson({ after, plan, isComplete }: Result, invocation: Invocation): Partial<ResultOutput> {
  const kept = after.orphans.flatMap(({ object, spared }) =>
    spared ? `${placedLabel(object)} is kept: ${spared}.` : [],
  );
  const followUps = uniqueBy(
    [...plan.followUps, ...(isComplete ? adviceToRestore(after) : [])],
    ({ purpose, command }) => [purpose, command].join(),
  );
  return { warnings: kept, followUps: followUps.map((advice) => adviceOutput(advice, invocation)) };
}

export function run(request: Request): Promise<number> {
  const { flags, io, invocation } = request;
  if (!flags.delete && (flags.yes || flags.dryRun || flags.abandon || flags.takeOver || flags.exempt))
    throw new Failure('That flag only applies to --delete.', 'Add --delete, or drop it.');
  if (flags.dismiss) return runDismiss(request, flags.dismiss);
  if (flags.cloud && flags.namespace !== undefined && request.arguments.length === 0)
    throw new Failure('--cloud covers the whole cluster.', 'Drop -n, or name the resources.');
  const olderThan = flags.olderThan ?? USUAL_AGE;
  return withSession(request, 'consistent', async (session) => {
    const { inside, outside } = namesIn(request, session);
    if (!inside) await warnOfNamespace(request, session);
    const sweep: OrphanSweep = { olderThan, only: outside };
    const goals: Goal[] = [{ kind: 'no-orphans', namespace: namespaceScope(request), only: inside, olderThan }];
    const cleanup = PROVIDERS.find(({ name }) => name === flags.cloud)?.orphans;
    // With names, the sweep lists nothing else, and data that is named may go.
    if (cleanup && (!inside || outside.length > 0))
      goals.push({ kind: 'swept', subject: { cleanup, sweep, includeData: outside.length > 0 } });
    if (flags.delete) {
      const checkFirst = (diagnosis: Diagnosis): void => requireOrphans(diagnosis, inside, outside);
      const isLacking = ({ after }: Result): boolean =>
        inside ? orphanRows(after).length > 0 : isPartial(after.unseen) || after.temporaryChanges.length > 0;
      return runChange(request, session.world, {
        goals,
        checkFirst,
        isLacking,
        verdict: (result) => verdict(result, invocation),
        data: (result) => stayingJson(result, invocation),
      });
    }
    const { diagnosis, snapshot } = await observe(session.world, goals, { dryRuns: false, providers: true }, io.signal);
    requireOrphans(diagnosis, inside, outside);
    const scope = { namespace: namespaceScope(request), cloud: flags.cloud };
    const abandoned = inside
      ? { entries: [], problems: [] }
      : await interruptible(abandonedIn(session.world, snapshot, io.env, scope), io.signal);
    const deleteCommand = [...commandAgain(request, '--output'), '--delete'];
    await emit(request, {
      about: session.world.transport?.identity,
      page: (pages) => pages.orphansPage(diagnosis, abandoned, deleteCommand, invocation),
      text: () => orphansLines(diagnosis, abandoned, deleteCommand, invocation),
      data: () => orphansJson(diagnosis, abandoned),
    });
    return isClean(diagnosis) ? EXIT.clean : EXIT.stuck;
  });
}
