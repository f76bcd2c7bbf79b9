import type { Change } from '../../model/change.ts';
import { reachable } from '../../model/collections.ts';
import type { Effect, Wave } from '../../model/forecast.ts';
import { isDeleting, type KubeObject } from '../../model/object.ts';
import { holderKeys, label, type Ref } from '../../model/ref.ts';
import { mayBeBlocked } from '../admission/admission.ts';
import { dryRun } from '../admission/dry-runs.ts';
import type { View } from '../view.ts';
import { type DeletedSet, ownersIn } from './deleted-set.ts';

/** The API server itself refuses to delete these, with no webhook or policy. */
export const isPermanent = ({ type, name }: Ref): boolean =>
  type === 'namespaces'
    ? ['default', 'kube-system', 'kube-public'].includes(name)
    : type === 'priorityclasses.scheduling.k8s.io' && /^system-(node|cluster)-critical$/.test(name);

/** Something could refuse its DELETE, and no dry run can show that. */
export function isUntried(view: View, object: KubeObject): boolean {
  const mayBeRefused = !isDeleting(object) && mayBeBlocked(view, { op: 'delete', object });
  return mayBeRefused && view.honoursDryRun(object) === false;
}

/** Tells whether something that the user did not name is deleted ahead of an object, as its content or dependent. */
export function emptiedFirst(
  waves: readonly Wave[],
  targets: ReadonlySet<string>,
  toDelete: DeletedSet,
): (object: KubeObject) => boolean {
  const unnamed = waves.flatMap(({ objects }) => objects).filter((one) => !targets.has(one.uid) && !isDeleting(one));
  const keys = new Set(
    [...reachable(unnamed, (one) => ownersIn(toDelete, one))].flatMap((one) => [
      ...holderKeys(one),
      ...one.owners.map(({ uid }) => uid),
    ]),
  );
  return ({ uid, type, name }) => keys.has(uid) || keys.has(`${type}/${name}`);
}

/** What is left to the garbage collector or to Helm has no step, whose dry run would show that it is protected. */
export function emptiedInVain(
  view: View,
  waves: readonly Wave[],
  targets: readonly Ref[],
  toDelete: DeletedSet,
): Effect[] {
  const isEmptiedFirst = emptiedFirst(waves, new Set(targets.map(({ uid }) => uid)), toDelete);
  const placed = new Set(waves.flatMap(({ objects }) => objects).map(({ uid }) => uid));
  // A dry run that failed for any other reason has not come to the check that would deny it.
  const isProtected = (object: KubeObject): boolean => {
    const change: Change = { op: 'delete', object };
    const { kind = 'accepted' } = dryRun(view, change, true).verdict ?? {};
    return (
      isPermanent(object) || kind === 'denied' || (!['accepted', 'gone'].includes(kind) && mayBeBlocked(view, change))
    );
  };
  return [...toDelete.values()]
    .filter((one) => !isDeleting(one) && isEmptiedFirst(one))
    .filter((one) => isUntried(view, one) || (!placed.has(one.uid) && isProtected(one)))
    .map((object) => ({
      kind: 'breakage',
      code: 'emptied-in-vain',
      summary: 'its deletion is denied or could not be tried, yet what it holds or owns would be deleted ahead of it',
      objects: [object],
      advice: [
        {
          purpose: isUntried(view, object)
            ? 'If those may go whatever becomes of it, name them too'
            : `Lift the protection of ${label(object)}, or take it out of the deletion`,
        },
      ],
      abandon: label(object),
      risk: `${label(object)} stays, without what it held`,
    }));
}
