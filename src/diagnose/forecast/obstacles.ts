import type { Cause } from '../../model/cause.ts';
import type { Deletion } from '../../model/forecast.ts';
import { isDeleting, type KubeObject } from '../../model/object.ts';
import { placedLabel, type Ref } from '../../model/ref.ts';
import { CLAIMS, VOLUMES } from '../../model/rescue.ts';
import { childrenOf } from '../children.ts';
import { FOREGROUND } from '../collector.ts';
import { missingDependency } from '../controllers/dependencies.ts';
import { conversionCause } from '../conversion.ts';
import { entryFor } from '../finalizer-owner.ts';
import { inUse } from '../holders.ts';
import { CONTENTS, snapshotOfContent } from '../snapshots.ts';
import { dependentsOf } from '../surveys.ts';
import type { View } from '../view.ts';
import { type DeletedSet, holdingIn } from './deleted-set.ts';
import { isPermanent } from './emptied-first.ts';
import { dutiesOf, foreignFinalizers, holdersAmong } from './needs.ts';
import { timingOf } from './outlasting.ts';
import type { Projection } from './projection.ts';
import { lostAccount } from './rights.ts';

/** A dependent goes only after its owner, so a claim or volume that its own dependent uses never goes. */
function heldByDependents(view: View, deletion: Deletion, toDelete: DeletedSet): Cause[] {
  const { waitsFor } = timingOf(view, deletion, toDelete);
  const stores = [...toDelete.values()].filter(
    ({ type, finalizers }) => [CLAIMS, VOLUMES].includes(type) && !finalizers.includes(FOREGROUND),
  );
  return stores.flatMap((object) =>
    holdersAmong(view, object, toDelete)
      .filter((holder) => !isDeleting(holder) && waitsFor(holder, object))
      .map((holder) => ({
        code: 'in-use',
        object,
        problem: `it is in use by ${placedLabel(holder)}, which it owns, and which goes only after it`,
        evidence: [],
      })),
  );
}

/** Where the catalog has no rule for a protection finalizer's holders, they are the operator's objects that refer to it. */
function heldByReferrers(projection: Projection, object: KubeObject): Cause[] {
  return object.finalizers.flatMap((finalizer) => {
    const entry = entryFor(projection, object, finalizer);
    if (entry?.class !== 'guard' || entry.heldBy || entry.cleanup || entry.controller?.runs === 'built-in') return [];
    return inUse(projection, projection.projected(object), finalizer, childrenOf(projection, object).referrers);
  });
}

/**
 * kubectl, controllers and the garbage collector may ask for a version that cannot be converted, whereas closeout and
 * a CRD's own finalizer go by the stored one. A namespace answers for its contents.
 */
function unconvertible(view: View, toDelete: DeletedSet, exempt: readonly Ref[]): Cause[] {
  const [holding, own] = [holdingIn(toDelete), new Set(exempt.map(({ uid }) => uid))];
  const isLeftToCrd = (one: KubeObject): boolean =>
    holding(one).length > 0 && one.finalizers.length + dependentsOf(view, one).items.length === 0;
  return [...toDelete.values()]
    .filter((one) => !own.has(one.uid) && !holding(one).some(({ type }) => type === 'namespaces'))
    .flatMap((one) => conversionCause(view, one, one.type) ?? [])
    .filter(({ object }) => !isLeftToCrd(object));
}

function withoutAccount(view: View, object: KubeObject): Cause[] {
  return foreignFinalizers(view, object).flatMap((finalizer) => {
    const account = lostAccount(view, dutiesOf(view, object, finalizer));
    const evidence = ['its controller runs as that account'];
    return account ? missingDependency(object, finalizer, `ServiceAccount ${account}`, evidence) : [];
  });
}

function neverDeleted(object: KubeObject): Cause {
  return { code: 'delete-refused', object, problem: 'Kubernetes never lets it be deleted', evidence: [] };
}

/** The snapshotter lets a content go only once its snapshot is being deleted. */
function heldBySnapshot(projection: Projection, object: KubeObject): Cause[] {
  const [finalizer] = object.type === CONTENTS ? foreignFinalizers(projection, object) : [];
  const snapshot = finalizer && snapshotOfContent(projection.aside, object);
  return finalizer && snapshot ? inUse(projection, projection.projected(object), finalizer, [snapshot]) : [];
}

/** The hangs that the rules of `why` would not show at the start of a deletion. closeout or Helm deletes `exempt`. */
export function obstaclesIn(
  view: View,
  begun: Projection,
  deletion: Deletion,
  toDelete: DeletedSet,
  exempt: readonly Ref[],
): Cause[] {
  const all = [...toDelete.values()];
  const finalized = all.filter(({ type, finalizers }) => finalizers.length > 0 || type === 'namespaces');
  return [
    ...heldByDependents(view, deletion, toDelete),
    ...finalized.flatMap((one) => [
      ...heldByReferrers(begun, one),
      ...heldBySnapshot(begun, one),
      ...withoutAccount(view, one),
    ]),
    ...unconvertible(view, toDelete, exempt),
    ...all.filter(isPermanent).map(neverDeleted),
  ];
}
