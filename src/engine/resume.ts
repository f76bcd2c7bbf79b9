import { type ObjectSubject, PROGRAM_CLEANUP, providerOf } from '../model/cleanup.ts';
import { indexBy } from '../model/collections.ts';
import { known } from '../model/fact.ts';
import type { RunRecord } from '../model/journal-record.ts';
import { isWhole, type KubeObject, type WholeObject } from '../model/object.ts';
import { type Ref, type Target, targetKey } from '../model/ref.ts';
import { RESCUED_FROM } from '../model/rescue.ts';
import { objectBefore } from './history.ts';
import { rowFor } from './observe.ts';
import type { Run } from './run.ts';
import type { World } from './world.ts';

/** A step of an earlier run, with the object as it found it. */
interface Entry {
  run: RunRecord;
  step: RunRecord['steps'][number];
  object: KubeObject | undefined;
}

/** One of a finalizer's steps. */
type Owed = Entry & { object: WholeObject; finalizer: string };

/** What a later step makes of a cleanup that was begun. `named` is the object of that name which the step was for. */
function effectOn(begun: Owed, { run, step, object }: Entry, named: Ref): 'ended' | 'namesake' | 'abandon' | undefined {
  // A rescue has taken that deletion back.
  if (step.action === 'create' && object?.annotations[RESCUED_FROM] === begun.object.uid) return 'ended';
  if (object?.uid === begun.object.uid && step.finalizer === begun.finalizer) {
    if (run.ending === 'complete') return 'ended';
    // One that was refused still meant to keep them. Any other may have happened, and `orphans` lists what it left.
    if (step.action === 'release' && step.mayLeak) return step.status === 'refused' ? 'abandon' : 'ended';
    if (step.action === 'release' && step.status === 'done') return 'ended';
  }
  // A later object of that name may have had the same resources, and a policy that keeps them.
  return named.uid === begun.object.uid ? undefined : 'namesake';
}

/** Cleanups that a run began for these objects, or inside them. The steps after the last removal say what became of each. */
function unfinishedIn(
  runs: readonly RunRecord[],
  targets: readonly Target[],
): (Owed & Pick<ObjectSubject, 'superseded'>)[] {
  const keys = new Set(targets.map(targetKey));
  const isMeant = (object: Ref): boolean =>
    keys.has(targetKey(object)) || keys.has(targetKey({ type: 'namespaces', name: object.namespace ?? '' }));
  const entries = runs.flatMap((run) => run.steps.map((step): Entry => ({ run, step, object: objectBefore(step) })));
  const lastRemovals = new Map<string, Owed & { index: number }>();
  const lastCopies = new Map<string, WholeObject>();
  for (const [index, { run, step, object }] of entries.entries()) {
    const { finalizer } = step;
    if (!object || !finalizer || !step.object?.isWhole || !isWhole(object) || !isMeant(object)) continue;
    lastCopies.set(object.uid, object);
    if (step.action === 'clean' && !step.clearsWay && run.ending !== 'complete')
      lastRemovals.set(`${object.uid}:${finalizer}`, { run, step, object, finalizer, index });
  }
  // Only a step for an object of the same name can bear on a cleanup.
  const mentions = entries.flatMap((later, index) =>
    [later.object ?? [], later.step.unblocks ?? []].flat().map((named) => ({ index, later, named })),
  );
  const stepsFor = indexBy(mentions, ({ named }) => [targetKey(named)]);
  return [...lastRemovals.values()].flatMap((begun) => {
    let superseded: ObjectSubject['superseded'];
    for (const { index, later, named } of stepsFor(targetKey(begun.object))) {
      const by = index > begun.index ? effectOn(begun, later, named) : undefined;
      if (by === 'ended') return [];
      if (by) superseded = { by, run: later.run.run };
    }
    // A later copy may have a policy that keeps the resources.
    return { ...begun, object: lastCopies.get(begun.object.uid) ?? begun.object, superseded };
  });
}

/**
 * What earlier runs in this cluster left half done for these targets, where the finalizer has gone
 * since. The journal says only where to look: today's catalog names the cleanup, and the gate decides.
 */
export async function resumable(
  world: World,
  targets: readonly Target[],
  earlierRuns: Run['earlierRuns'],
): Promise<{ run: RunRecord; subject: ObjectSubject; isCertain: boolean }[]> {
  const { cluster, sameCluster } = world;
  if (!cluster || !sameCluster) return [];
  const matches = new Map<RunRecord, string>();
  for (const run of earlierRuns?.(targets.map(({ name }) => name)) ?? [])
    matches.set(run, await sameCluster.isThatOf(run));
  const runs = [...matches].flatMap(([run, match]) => (match === 'yes' || match === 'likely' ? run : []));
  const each = unfinishedIn(runs, targets).map(async ({ run, step, object, finalizer, superseded }) => {
    const { type, namespace, name } = object;
    const now = known(await cluster.object({ type, namespace, name }));
    // Without the user's catalog, that cleanup answers that it cannot tell, which is not "nothing is left".
    const wasProgram = step.provider === providerOf({ cleanup: PROGRAM_CLEANUP });
    const cleanup = rowFor(world, object, finalizer)?.cleanup ?? (wasProgram ? PROGRAM_CLEANUP : undefined);
    if (now?.annotations[RESCUED_FROM] === object.uid) return [];
    if (!cleanup || (now?.uid === object.uid && now.finalizers.includes(finalizer))) return [];
    const subject = { cleanup, object, finalizer, superseded, begunIn: step.scope };
    return { run, subject, isCertain: matches.get(run) === 'yes' };
  });
  return (await Promise.all(each)).flat();
}
