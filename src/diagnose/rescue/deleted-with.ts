import { unique } from '../../model/collections.ts';
import { joinListings, type Listing } from '../../model/fact.ts';
import type { FinalizerEntry } from '../../model/finalizer.ts';
import { isDeleting, type KubeObject } from '../../model/object.ts';
import { isCustom } from '../controllers/names.ts';
import { entryFor } from '../finalizer-owner.ts';
import { holdersOf } from '../holders.ts';
import type { View } from '../view.ts';

/** Its catalog rows, with only what their controller itself deletes and then waits for. */
function deletingRows(view: View, object: KubeObject): FinalizerEntry[] {
  return object.finalizers.flatMap((finalizer) => {
    const entry = entryFor(view, object, finalizer);
    const heldBy = entry?.heldBy?.filter(({ isDeletedWithIt }) => isDeletedWithIt) ?? [];
    return entry && (entry.waitsFor || heldBy.length > 0) ? { ...entry, heldBy } : [];
  });
}

/** The deletions that its controller has begun for it. No owner reference need show them, as with a snapshot's content. */
export function deletedWith({ aside: view }: View, object: KubeObject): KubeObject[] {
  return deletingRows(view, object)
    .flatMap((row) => holdersOf(view, object, row).items)
    .filter(isDeleting);
}

/** Those of the others, but for its owners, for whose deletion a controller would delete it again. */
export function deletersOf(view: View, object: KubeObject, others: readonly KubeObject[]): Listing {
  const mayBeOne = (one: KubeObject): boolean =>
    isDeleting(one) && !object.owners.some(({ uid }) => uid === one.uid) && deletingRows(view, one).length > 0;
  const types = isCustom(object.type) ? unique(others.filter(mayBeOne).map(({ type }) => type)) : [];
  const { items, gaps } = joinListings(types.map((type) => view.list({ type, namespace: object.namespace })));
  return {
    items: items.filter((one) => mayBeOne(one) && deletedWith(view, one).some(({ uid }) => uid === object.uid)),
    gaps,
  };
}
