import { uniqueBy } from '../model/collections.ts';
import type { Goal } from '../model/diagnosis.ts';
import type { Environment } from '../model/environment.ts';
import { isProviderName, type Owner, ownerKey } from '../model/external.ts';
import type { RunRecord } from '../model/journal-record.ts';
import { type Target, targetKey } from '../model/ref.ts';
import { objectBefore, readHistory } from './history.ts';
import { journalFolder } from './journal-file.ts';
import type { World } from './world.ts';

/** Cleanups that a run began for these vanished objects, or inside them, and no run saw through. */
function unfinishedCleanups(runs: readonly RunRecord[], server: string, targets: readonly Target[]): Goal[] {
  const keys = new Set(targets.map(targetKey));
  const owed = new Map<string, Owner>();
  for (const run of runs.filter((candidate) => candidate.server === server)) {
    for (const step of run.steps) {
      const [object, { finalizer, provider }] = [objectBefore(step), step];
      if (!object || !finalizer) continue;
      const key = `${object.uid}:${finalizer}`;
      const isMeant =
        keys.has(targetKey(object)) || keys.has(targetKey({ type: 'namespaces', name: object.namespace ?? '' }));
      if (step.action === 'release' && step.status === 'done') owed.delete(key);
      else if (isMeant && isProviderName(provider) && run.ending !== 'complete')
        owed.set(key, { provider, object, finalizer });
      else if (run.ending === 'complete') owed.delete(key);
    }
  }
  return uniqueBy(owed.values(), ownerKey).map((owner) => ({ kind: 'swept', owner }));
}

/** Each named object, and for one that has vanished, the cleanup that an earlier run left half done. */
export async function goalsToFinish(
  targets: readonly Target[],
  { cluster, transport }: World,
  env: Environment,
): Promise<Goal[]> {
  const facts = await Promise.all(targets.map((target) => cluster?.object(target)));
  const vanished = targets.filter((_, index) => facts[index]?.state === 'absent');
  const runs = vanished.length > 0 ? readHistory(journalFolder(env)).runs : [];
  return [
    ...targets.map((target): Goal => ({ kind: 'gone', target })),
    ...unfinishedCleanups(runs, transport?.identity.server ?? '', vanished),
  ];
}
