import type { Deletion } from '../../model/forecast.ts';
import { isDeleting, type KubeObject } from '../../model/object.ts';
import { isNamespaceOrCrd } from '../../model/ref.ts';
import type { View } from '../view.ts';
import { type DeletedSet, holdingIn, ownersIn } from './deleted-set.ts';
import { leftToHelm } from './helms-part.ts';

interface Timing {
  /** It is part of the deletion, and goes only after an owner that has to wait, such as a namespace. */
  isLate(object: KubeObject): boolean;
  /** kubectl or Helm sends its DELETE, in any order with the others', and only once. A controller would try again. */
  isNamed(object: KubeObject): boolean;
  /** Its deletion begins only once that owner has gone. */
  waitsFor(object: KubeObject, owner: KubeObject): boolean;
  /** What may go while that object is still there. */
  before(object: KubeObject): DeletedSet;
}

const hasToWait = (object: KubeObject): boolean => isNamespaceOrCrd(object) || object.finalizers.length > 0;

/** When Kubernetes deletes what, if nobody keeps an order. */
export function timingOf(view: View, deletion: Deletion, toDelete: DeletedSet): Timing {
  const named = new Set([...deletion.targets, ...leftToHelm(view, deletion)].map(({ uid }) => uid));
  const awaited = new Map<string, string[]>([...named].map((uid) => [uid, []]));
  const holding = holdingIn(toDelete);
  const awaitedBy = (object: KubeObject): string[] => {
    const { uid } = object;
    if (!toDelete.has(uid) || awaited.has(uid)) return awaited.get(uid) ?? [];
    // Owners can form a cycle.
    awaited.set(uid, []);
    const owners = ownersIn(toDelete, object);
    const byOwners = owners.flatMap((owner) => [...(hasToWait(owner) ? [owner.uid] : []), ...awaitedBy(owner)]);
    // It goes by whichever route is sooner.
    const [first = [], ...others] = [...(owners.length > 0 ? [byOwners] : []), ...holding(object).map(awaitedBy)];
    const common = [...new Set(first)].filter((one) => others.every((route) => route.includes(one)));
    awaited.set(uid, common);
    return common;
  };
  return {
    isNamed: (object) => !isDeleting(object) && named.has(object.uid),
    waitsFor: (object, owner) => awaitedBy(object).includes(owner.uid),
    isLate: (object) => awaitedBy(object).length > 0,
    before: (object) =>
      toDelete.has(object.uid)
        ? new Map([...toDelete].filter(([, one]) => awaitedBy(object).some((uid) => !awaitedBy(one).includes(uid))))
        : toDelete,
  };
}
