import type { Change } from '../../model/change.ts';
import { indexBy, reachable, unique, uniqueBy } from '../../model/collections.ts';
import { known } from '../../model/fact.ts';
import type { Deletion } from '../../model/forecast.ts';
import { hasRealUid, isDeleting, type KubeObject, type OwnerReference } from '../../model/object.ts';
import {
  holderKeys,
  isNamespaceOrCrd,
  type Ref,
  type Target,
  TYPES,
  type TypeName,
  targetKey,
} from '../../model/ref.ts';
import { cascadeFrom } from '../cascade.ts';
import { adderOf } from '../controllers/field-managers.ts';
import { readAtStorageVersion } from '../conversion.ts';
import { instancesOf } from '../crd.ts';
import { inFull } from '../examine.ts';
import { specFinalizers } from '../namespace.ts';
import { isLosingItsOwners, isUncollectable, ownerOf } from '../owners.ts';
import { targetOf } from '../references.ts';
import { contentsOf, dependentsOf, ownableFrom } from '../surveys.ts';
import type { View } from '../view.ts';
import { isSpared } from './spared.ts';

/** The objects that a deletion takes, by UID. */
export type DeletedSet = ReadonlyMap<string, KubeObject>;

function underNameOf(view: View, { type, namespace, name }: Ref): KubeObject | undefined {
  return known(readAtStorageVersion(view, { type, namespace, name }));
}

const isSame = (object: KubeObject, ref: Ref): boolean => object.uid === ref.uid || !hasRealUid(ref);

/** Those that still exist. A successor of the same name is another object. */
export function existing(view: View, refs: readonly Ref[]): KubeObject[] {
  return refs.flatMap((ref) => {
    const object = underNameOf(view, ref);
    return object && isSame(object, ref) ? object : [];
  });
}

/** Those whose name another object has taken. */
export function replacedAmong(view: View, refs: readonly Ref[]): Ref[] {
  return refs.filter((ref) => {
    const object = underNameOf(view, ref);
    return object && !isSame(object, ref);
  });
}

/** The dependents of targets that have gone, whose deletion has yet to end, as after a run that was cut off. */
export function deletingAfter({ aside: view }: View, absent: readonly Target[]): KubeObject[] {
  const keys = new Set(absent.map(targetKey));
  const isOfAbsent = (dependent: KubeObject, owner: OwnerReference): boolean => {
    const target = targetOf(view, owner, dependent.namespace);
    return target !== undefined && keys.has(targetKey(target));
  };
  const candidates = unique(absent.map(({ namespace }) => namespace)).flatMap((home) => ownableFrom(view, home).items);
  return uniqueBy(candidates.filter(isDeleting), ({ uid }) => uid).filter(
    (one) =>
      one.owners.some((owner) => isOfAbsent(one, owner)) &&
      one.owners.every((owner) => ownerOf(view, one, owner).state === 'absent'),
  );
}

/** The finalizer that a killed `--managed=keep` added must not hide from the next run what that one was to delete. */
function orphans(view: View, object: KubeObject, managed: Deletion['managed']): boolean {
  if (!object.finalizers.includes('orphan')) return false;
  if (managed !== 'keep' || isDeleting(object)) return true;
  return adderOf(inFull(view, object) ?? object, 'orphan')?.name !== 'closeout';
}

/** The targets, what they contain, and what has no other owner. What a rule will look into is read in full. */
export function deletedBy(view: View, { targets, early, orphaned = [], managed }: Deletion): DeletedSet {
  const [named, followed] = [existing(view, [...targets, ...orphaned]), existing(view, early)];
  const gone = new Set([...targets, ...orphaned, ...early].map(({ uid }) => uid));
  for (const { uid } of [...named, ...followed]) gone.delete(uid);
  // A controller keeps a dependent by removing its owner reference, so having been doomed once is not enough.
  const isCollected = (object: KubeObject): boolean =>
    object.owners.length > 0 && object.owners.every(({ uid }) => gone.has(uid));
  const going = followed.filter((object) => isDeleting(object) || isCollected(object));
  const toDelete = new Map([...named, ...going].map((object) => [object.uid, object]));
  const latest = (object: KubeObject): KubeObject =>
    object.finalizers.length > 0 || object.type === 'pods' ? (inFull(view, object) ?? object) : object;
  const hasNoOtherOwner = ({ owners }: KubeObject): boolean =>
    owners.length > 0 && owners.every(({ uid }) => toDelete.has(uid) || gone.has(uid));
  // Which of its owners the garbage collector gets to first decides, so it is named, but not closeout's to delete.
  const mayBeOrphaned = (dependent: KubeObject): boolean =>
    managed !== 'keep' && ownersIn(toDelete, dependent).some(({ finalizers }) => finalizers.includes('orphan'));
  for (const object of toDelete.values()) {
    const taken = [
      ...(object.type === 'namespaces' ? contentsOf(view, object.name).items : []),
      ...(object.type === TYPES.crds ? instancesOf(view, object).items : []),
      ...(orphans(view, object, managed) ? [] : dependentsOf(view, object).items)
        // It may have been parted from its owner since the list, and a DELETE would rest on the later read.
        .filter((dependent) => hasNoOtherOwner(dependent) && hasNoOtherOwner(latest(dependent)))
        .filter((dependent) => isDeleting(dependent) || !(isUncollectable(view, dependent) || mayBeOrphaned(dependent)))
        .filter((dependent) => managed !== 'keep' || !isSpared(view, dependent, toDelete)),
    ];
    for (const next of taken) if (!toDelete.has(next.uid)) toDelete.set(next.uid, next);
  }
  for (const object of toDelete.values()) toDelete.set(object.uid, latest(object));
  return toDelete;
}

/**
 * What goes too, but is not closeout's to delete or wait for: a dependent whose other owner is being deleted and may
 * still use it, or what Kubernetes removes with an object that does not own it.
 */
export function alsoDeleted(view: View, toDelete: DeletedSet, managed?: Deletion['managed']): KubeObject[] {
  // `deletedBy` has judged a dependent with no owner outside the deletion, but takes an orphan finalizer at its word.
  const collects = ({ finalizers }: KubeObject): boolean => !finalizers.includes('orphan');
  const spares = (one: KubeObject): boolean => {
    const owners = ownersIn(toDelete, one);
    return owners.length === one.owners.length && (managed === 'keep' ? owners.some(collects) : owners.every(collects));
  };
  return cascadeFrom(view, [...toDelete.values()], { spares })
    .map((one) => (one.finalizers.length > 0 ? (inFull(view.aside, one) ?? one) : one))
    .filter((one) => !isDeleting(one));
}

export function including(toDelete: DeletedSet, others: readonly KubeObject[]): DeletedSet {
  return others.length > 0 ? new Map([...toDelete, ...others.map((one) => [one.uid, one] as const)]) : toDelete;
}

export function ownersIn(toDelete: DeletedSet, { owners }: KubeObject): KubeObject[] {
  return owners.flatMap(({ uid }) => toDelete.get(uid) ?? []);
}

/** Kubernetes writes the status of a namespace or CRD before it lets that go. */
export function statusUpdates(object: KubeObject): Change[] {
  const isWritten = isNamespaceOrCrd(object) && !isDeleting(object);
  return isWritten
    ? [{ op: 'patch', object, verb: 'update', what: 'its status', subresource: 'status', operations: [] }]
    : [];
}

/** The requests that it takes to delete an object. */
export function changesTo(object: KubeObject): Change[] {
  return [
    ...(isDeleting(object) ? [] : [{ op: 'delete', object } as const]),
    ...statusUpdates(object),
    ...object.finalizers.map((finalizer): Change => ({ op: 'release', object, finalizer })),
    ...specFinalizers(object).map((finalizer): Change => ({ op: 'finalize', object, finalizer })),
  ];
}

/** For an object, its namespace and its CRD, where the deletion takes those. */
export function holdingIn(toDelete: DeletedSet): (object: KubeObject) => KubeObject[] {
  const byName = indexBy(toDelete.values(), (one) => (isNamespaceOrCrd(one) ? [`${one.type}/${one.name}`] : []));
  return (object) => holderKeys(object).flatMap(byName);
}

/** Those in the deletion that no target leads to any more. */
export function looseAmong(
  view: View,
  { targets, early, spared = [], managed }: Deletion,
  toDelete: DeletedSet,
  objects: readonly KubeObject[],
): KubeObject[] {
  if (early.length === 0) return [];
  // No command is offered for what was to be kept.
  const named = new Set([...targets, ...spared].map(({ uid }) => uid));
  const holding = holdingIn(toDelete);
  const above = (one: KubeObject): KubeObject[] => [
    ...ownersIn(toDelete, one).filter((owner) => !orphans(view, owner, managed)),
    ...holding(one),
  ];
  return objects.filter(
    (one) => toDelete.has(one.uid) && ![...reachable([one], above)].some(({ uid }) => named.has(uid)),
  );
}

/** Whether every owner is among these, and none will orphan it. */
export function isOwnedOnlyBy(going: DeletedSet, { owners }: KubeObject): boolean {
  return owners.length > 0 && owners.every(({ uid }) => going.get(uid)?.finalizers.includes('orphan') === false);
}

/** Whether the garbage collector would take it even if its CRD stayed. */
export function goesWithOwners(view: View, object: KubeObject, toDelete: DeletedSet): boolean {
  return isOwnedOnlyBy(toDelete, object) || isLosingItsOwners(view, object);
}

/** The types whose CRD it takes. */
export function typesDeleted(toDelete: DeletedSet): Set<TypeName> {
  return new Set([...toDelete.values()].flatMap(({ type, name }) => (type === TYPES.crds ? name : [])));
}
