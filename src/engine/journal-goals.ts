import { parseObject } from '../kube/parse-object.ts';
import { groupBy, uniqueBy } from '../model/collections.ts';
import type { Goal } from '../model/diagnosis.ts';
import type { Environment } from '../model/environment.ts';
import { isProviderName, type Owner, ownerKey } from '../model/external.ts';
import type { RunRecord, StepRecord } from '../model/journal-record.ts';
import { text } from '../model/json.ts';
import type { KubeObject } from '../model/object.ts';
import { placedLabel, type Target, TYPES, targetKey } from '../model/ref.ts';
import { readHistory } from './history.ts';
import { journalFolder } from './journal.ts';
import type { World } from './world.ts';

function objectOf({ object }: StepRecord): KubeObject | undefined {
  if (!object) return undefined;
  const { type, namespaced, manifest } = object;
  return parseObject(manifest, {
    name: type,
    namespaced,
    apiVersion: text(manifest, 'apiVersion') ?? '',
    kind: text(manifest, 'kind') ?? '',
  });
}

/** Cleanups that a run began for these vanished objects, or inside them, and no run saw through. */
function unfinishedCleanups(runs: readonly RunRecord[], server: string, targets: readonly Target[]): Goal[] {
  const keys = new Set(targets.map(targetKey));
  const owed = new Map<string, Owner>();
  for (const run of runs.filter((candidate) => candidate.server === server)) {
    for (const step of run.steps) {
      const [object, { finalizer, provider }] = [objectOf(step), step];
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

/** What undoing a run takes, and what cannot be undone. */
export function undoing(run: RunRecord): { goals: Goal[]; irreversible: string[] } {
  // A step with no outcome may have happened.
  const steps = run.steps.filter(({ status }) => status !== 'refused');
  const goals: Goal[] = [{ kind: 'closed', run: run.run }];
  const irreversible = steps
    .filter(({ action, status }) => ['clean', 'disown'].includes(action) && status !== 'retry')
    .map(({ description, status }) => `${description}${status === 'done' ? '' : ' (it may not have happened)'}`);
  const removals = steps.flatMap((step) => {
    const object = ['release', 'finalize', 'delete'].includes(step.action) ? objectOf(step) : undefined;
    return object ? [{ step, object }] : [];
  });
  for (const group of groupBy(removals, ({ object }) => object.uid).values()) {
    const { step, object } = group[0];
    if (step.action === 'delete' && ['namespaces', TYPES.crds].includes(object.type))
      irreversible.push(`the deletion of whatever ${placedLabel(object)} contained`);
    if (!step.object?.isWhole) irreversible.push(`the removal of ${placedLabel(object)}, whose content is not kept`);
    else if (/^persistentvolumeclaims$|snapshot\.storage\.k8s\.io$/.test(object.type))
      irreversible.push(`the removal of ${placedLabel(object)}, whose data may have gone with it`);
    else if (
      object.type === 'persistentvolumes' &&
      text(object.body, 'spec.persistentVolumeReclaimPolicy') === 'Delete'
    )
      irreversible.push(`the removal of ${placedLabel(object)}, whose disk may have gone with it`);
    else if (object.type === 'pods') irreversible.push(`the removal of ${placedLabel(object)}: a pod would start anew`);
    else {
      // A finalizer that was paid stands for nothing now. One that was abandoned is still owed.
      const paid = group.filter(({ step }) => !step.mayLeak).map(({ step }) => step.finalizer);
      goals.push({
        kind: 'restored',
        object: { ...object, finalizers: object.finalizers.filter((name) => !paid.includes(name)) },
      });
    }
  }
  return { goals, irreversible };
}
