import type { ObjectSubject } from '../model/cleanup.ts';
import { known } from '../model/fact.ts';
import type { RunRecord } from '../model/journal-record.ts';
import { isDeleting, isWhole, type WholeObject } from '../model/object.ts';
import { type Target, targetKey } from '../model/ref.ts';
import { RESCUED_FROM } from '../model/rescue.ts';
import { objectBefore } from './history.ts';
import { rowFor } from './observe.ts';
import type { Run } from './run.ts';
import type { World } from './world.ts';

interface Unfinished {
  run: RunRecord;
  object: WholeObject;
  finalizer: string;
  isSuperseded?: boolean;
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
      if (!object || !finalizer) continue;
      const key = `${object.uid}:${finalizer}`;
      const isMeant =
        keys.has(targetKey(object)) || keys.has(targetKey({ type: 'namespaces', name: object.namespace ?? '' }));
      const isRelease = step.action === 'release';
      // An earlier namesake may have the same resources, and an abandonment that was refused still meant to keep them.
      for (const one of isRelease ? unfinished.values() : [])
        if (one.finalizer === finalizer && targetKey(one.object) === targetKey(object))
          one.isSuperseded ||= one.object.uid !== object.uid || step.mayLeak !== undefined;
      // An abandonment with no outcome may have happened. `orphans` lists what it left.
      const isReleased = isRelease && (step.mayLeak ? step.status !== 'refused' : step.status === 'done');
      if (isReleased || run.ending === 'complete') unfinished.delete(key);
      else if (isMeant && step.action === 'clean' && !step.clearsWay && step.object?.isWhole && isWhole(object))
        unfinished.set(key, { run, object, finalizer });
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
  const each = unfinishedIn(runs, targets).map(async ({ run, object, finalizer, isSuperseded }) => {
    const { type, namespace, name } = object;
    const now = known(await cluster.object({ type, namespace, name }));
    const cleanup = rowFor(world, object, finalizer)?.cleanup;
    if (now?.annotations[RESCUED_FROM] === object.uid) return [];
    if (!cleanup || (now?.uid === object.uid && now.finalizers.includes(finalizer))) return [];
    const hasNamesake = now !== undefined && now.uid !== object.uid && isDeleting(now);
    const subject = { cleanup, object, finalizer, isSuperseded: isSuperseded || hasNamesake };
    return { run, subject, isCertain: matches.get(run) === 'yes' };
  });
  return (await Promise.all(each)).flat();
}
