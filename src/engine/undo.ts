import { outlookOf } from '../diagnose/rescue/going.ts';
import { isTerminating } from '../diagnose/terminating.ts';
import type { View } from '../diagnose/view.ts';
import { groupBy, uniqueBy } from '../model/collections.ts';
import type { Goal } from '../model/diagnosis.ts';
import { known } from '../model/fact.ts';
import type { RunRecord, StepRecord } from '../model/journal-record.ts';
import { text } from '../model/json.ts';
import { isDeleting, type KubeObject } from '../model/object.ts';
import { isAlwaysRedacted } from '../model/redaction.ts';
import { isNamespaceOrCrd, placedLabel, TYPES, targetKey } from '../model/ref.ts';
import { some } from '../model/words.ts';
import { objectBefore } from './history.ts';
import { ask, emptySnapshot } from './observe.ts';
import type { World } from './world.ts';

const REMOVALS = ['release', 'finalize', 'delete'];
/** Kubernetes' own finalizers that stand for no cleanup. */
const ONLY_WAITS = /^(foregroundDeletion|orphan|kubernetes\.io\/.*-protection)$/;

/** Where Tekton, Argo Workflows, Velero and their like note a run. */
const RUN_TIMES = ['startTime', 'completionTime', 'startedAt', 'finishedAt', 'startTimestamp', 'completionTimestamp'];
/** Kinds that ask for one operation on something live. Many note no time, or none before it has ended. */
const OPERATION = /(Restore|Recovery|Migration|Failover|Switchover|OpsRequest)(Job|Session|Request|Action)?$/;

/** Without its status, nothing tells its controller that it has run. */
function runsOnce({ type, kind, body }: KubeObject): boolean {
  return (
    ['pods', 'jobs.batch'].includes(type) ||
    OPERATION.test(kind) ||
    RUN_TIMES.some((field) => text(body, `status.${field}`))
  );
}

/** A sweep changes nothing in a cluster, and may have had none. */
export const isOfCloudAlone = ({ server, steps }: RunRecord): boolean =>
  !server && steps.every(({ action }) => action === 'clean');

/** What undoing a run takes, and what cannot be undone. Of the `released` objects, the journal knows no dependents. */
export function undoing(run: RunRecord): { goals: Goal[]; irreversible: string[]; released: Set<string> } {
  // A step with no outcome may have happened, as may one that failed: its reply can have been lost.
  const steps = run.steps.filter(({ status }) => status !== 'refused');
  const goals: Goal[] = isOfCloudAlone(run) ? [] : [{ kind: 'reverted', run: run.run }];
  const irreversible = steps.flatMap((step) => {
    const doubt = step.status === 'done' ? '' : ' (it may not have happened)';
    const created = step.action === 'create' && objectBefore(step);
    if (created) return `the creation of ${placedLabel(created)}${doubt}, as undo leaves deleting it to you`;
    return ['clean', 'disown', 'scale', 'keep'].includes(step.action) ? step.description + doubt : [];
  });
  const removals = steps.flatMap((step) => {
    const object = REMOVALS.includes(step.action) ? objectBefore(step) : undefined;
    return object ? [{ step, object }] : [];
  });
  const released = new Set<string>();
  for (const group of groupBy(removals, ({ object }) => object.uid).values()) {
    const { step, object } = group[0];
    const policy = text(object.body, 'spec.persistentVolumeReclaimPolicy');
    if (isNamespaceOrCrd(object)) irreversible.push(`the deletion of everything in ${placedLabel(object)}`);
    if (!step.object?.isWhole || isAlwaysRedacted(object.type))
      irreversible.push(`the removal of ${placedLabel(object)}, whose content is not in the journal`);
    else if (/^persistentvolumeclaims$|snapshot\.storage\.k8s\.io$/.test(object.type))
      irreversible.push(`the removal of ${placedLabel(object)}, whose data may have gone with it`);
    else if (object.type === 'persistentvolumes' && policy === 'Delete')
      irreversible.push(`the removal of ${placedLabel(object)}, whose disk may have gone with it`);
    else if (object.type === 'persistentvolumes' && policy === 'Recycle')
      irreversible.push(`the removal of ${placedLabel(object)}, as Kubernetes could wipe its disk if it were restored`);
    else if (object.type === TYPES.attachments)
      irreversible.push(`the removal of ${placedLabel(object)}, as restoring it would attach the disk again`);
    else if (runsOnce(object))
      irreversible.push(`the removal of ${placedLabel(object)}, as it would run again if it were restored`);
    else {
      if (step.action === 'release') released.add(targetKey(object));
      const leftToControllers = object.finalizers.filter(
        (name) => !ONLY_WAITS.test(name) && !group.some(({ step }) => step.finalizer === name),
      );
      if (leftToControllers.length > 0)
        irreversible.push(`whatever the controller of ${some(leftToControllers)} removed for ${placedLabel(object)}`);
      // A finalizer whose cleanup was done is not put back. One that was abandoned is.
      const cleanedUp = group.filter(({ step }) => !step.mayLeak).map(({ step }) => step.finalizer);
      goals.push({
        kind: 'restored',
        object: { ...object, finalizers: object.finalizers.filter((name) => !cleanedUp.includes(name)) },
      });
    }
  }
  return { goals, irreversible, released };
}

type Taken = NonNullable<StepRecord['takes']>[number] & { by: string };

/** What became of an object that was to go with another. An older journal does not say where to look for it. */
function fateOf(view: View, { uid, label, object, by }: Taken): string[] {
  const fact = object && view.object(object);
  if (!fact || fact.state === 'unknown') return [`the removal of ${label}, which goes or went with its ${by}`];
  const now = known(fact);
  if (now?.uid !== uid) return [`the removal of ${label}, which went with its ${by}`];
  const stays = outlookOf(view, now) === 'stays' && !isTerminating(view, now.namespace);
  return stays ? [] : [`${label} is still there, but is to go with its deleted ${by}`];
}

type Unblocked = NonNullable<StepRecord['unblocks']>[number];

/** What a controller did once the run had let it go on. `copy` is the object as the run's own removal of it found it. */
function cleanupFor(view: View, one: Unblocked, copy: KubeObject | undefined): string[] {
  const { type, namespace, name, uid, finalizers = [] } = one;
  const loss = (verb: string): string[] => [
    `whatever a controller ${verb} for ${placedLabel(one)}, once the run had cleared its way`,
  ];
  // The account of that removal covers the finalizers that were left by then.
  if (copy)
    return finalizers.some((held) => !ONLY_WAITS.test(held) && !copy.finalizers.includes(held)) ? loss('removed') : [];
  const now = known(view.object({ type, namespace, name }));
  if (now?.uid !== uid) return loss('removed');
  return isDeleting(now) ? loss('removed or is still to remove') : [];
}

/** What went by a controller's hand or the garbage collector's. The journal has no outcome for that, so it is read. */
export async function removedByOthers(world: World, { steps }: RunRecord): Promise<string[]> {
  const tried = steps.filter(({ status }) => status !== 'refused');
  const byUid = <T extends { uid: string }>(all: T[]): T[] => uniqueBy(all, ({ uid }) => uid);
  const copies = byUid(tried.flatMap((step) => (REMOVALS.includes(step.action) && objectBefore(step)) || []));
  const removed = new Map(copies.map((object) => [object.uid, object]));
  const taken = byUid(
    tried.flatMap(({ takes = [], action }) =>
      takes.map((one) => ({ ...one, by: action === 'open' ? 'namespace' : 'owner' })),
    ),
  ).filter(({ uid }) => !removed.has(uid));
  const unblocked = byUid(tried.flatMap(({ unblocks = [] }) => unblocks));
  if (taken.length + unblocked.length === 0) return [];
  return ask(world, await emptySnapshot(world), (view) => [
    ...taken.flatMap((one) => fateOf(view, one)),
    ...unblocked.flatMap((one) => cleanupFor(view, one, removed.get(one.uid))),
  ]);
}
