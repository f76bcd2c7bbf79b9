import { type ObjectSubject, PROGRAM_CLEANUP, providerOf } from '../model/cleanup.ts';
import { known } from '../model/fact.ts';
import type { RunRecord } from '../model/journal-record.ts';
import { isWhole, type WholeObject } from '../model/object.ts';
import { type Ref, type Target, targetKey } from '../model/ref.ts';
import { RESCUED_FROM } from '../model/rescue.ts';
import { objectBefore } from './history.ts';
import { rowFor } from './observe.ts';
import type { Run } from './run.ts';
import type { World } from './world.ts';

interface Unfinished {
  run: RunRecord;
  object: WholeObject;
  finalizer: string;
  provider: string | undefined;
  isSuperseded?: boolean;
}

function isNamesake(one: Ref, other: Ref): boolean {
  return one.name === other.name && one.uid !== other.uid && targetKey(one) === targetKey(other);
}

/** Cleanups that a run began for these objects, or inside them, and no run saw through. */
function unfinishedIn(runs: readonly RunRecord[], targets: readonly Target[]): Unfinished[] {
  const keys = new Set(targets.map(targetKey));
  const unfinished = new Map<string, Unfinished>();
  for (const run of runs) {
    for (const step of run.steps) {
      const [object, { finalizer }] = [objectBefore(step), step];
      // A rescue has taken that deletion back.
      for (const [key, one] of step.action === 'create' ? unfinished : [])
        if (one.object.uid === object?.annotations[RESCUED_FROM]) unfinished.delete(key);
      // A later object of that name may have had the same resources, and a policy that keeps them.
      for (const later of [object ?? [], step.unblocks ?? []].flat())
        for (const one of unfinished.values()) one.isSuperseded ||= isNamesake(one.object, later);
      if (!object || !finalizer) continue;
      const key = `${object.uid}:${finalizer}`;
      const isMeant =
        keys.has(targetKey(object)) || keys.has(targetKey({ type: 'namespaces', name: object.namespace ?? '' }));
      const isRelease = step.action === 'release';
      // An abandonment that was refused still meant to keep them.
      const own = unfinished.get(key);
      if (own && isRelease && step.mayLeak) own.isSuperseded = true;
      // An abandonment with no outcome may have happened. `orphans` lists what it left.
      const isReleased = isRelease && (step.mayLeak ? step.status !== 'refused' : step.status === 'done');
      if (isReleased || run.ending === 'complete') unfinished.delete(key);
      else if (isMeant && step.action === 'clean' && !step.clearsWay && step.object?.isWhole && isWhole(object))
        unfinished.set(key, { run, object, finalizer, provider: step.provider });
    }
  }
  return [...unfinished.values()];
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
  const each = unfinishedIn(runs, targets).map(async ({ run, object, finalizer, provider, isSuperseded }) => {
    const { type, namespace, name } = object;
    const now = known(await cluster.object({ type, namespace, name }));
    // Without the user's catalog, that cleanup answers that it cannot tell, which is not "nothing is left".
    const wasProgram = provider === providerOf({ cleanup: PROGRAM_CLEANUP });
    const cleanup = rowFor(world, object, finalizer)?.cleanup ?? (wasProgram ? PROGRAM_CLEANUP : undefined);
    if (now?.annotations[RESCUED_FROM] === object.uid) return [];
    if (!cleanup || (now?.uid === object.uid && now.finalizers.includes(finalizer))) return [];
    // A live one counts too: `finish` goes on only if its namespace is being deleted, so it may go during the run.
    const hasNamesake = now !== undefined && isNamesake(object, now);
    const subject = { cleanup, object, finalizer, isSuperseded: isSuperseded || hasNamesake };
    return { run, subject, isCertain: matches.get(run) === 'yes' };
  });
  return (await Promise.all(each)).flat();
}
