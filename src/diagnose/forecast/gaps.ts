import { unique, uniqueBy } from '../../model/collections.ts';
import { gapsOf, type Unseen } from '../../model/fact.ts';
import type { Deletion } from '../../model/forecast.ts';
import type { KubeObject } from '../../model/object.ts';
import { TYPES } from '../../model/ref.ts';
import { VOLUMES } from '../../model/rescue.ts';
import { isCustom } from '../controllers/names.ts';
import { instancesOf } from '../crd.ts';
import { helmRecords } from '../helm-records.ts';
import { isUnresolvable, ownerOf } from '../owners.ts';
import { contentsOf, dependentsOf, gapsHiding, ownableFrom } from '../surveys.ts';
import { couldHideObjects } from '../unreadable.ts';
import type { View } from '../view.ts';
import { BACKEND_TYPES } from './breakages.ts';
import type { DeletedSet } from './deleted-set.ts';
import { activeAppliers } from './parents.ts';

/** An object of any type may be one to keep, and a release may have its record in any namespace. */
function gapsInKeeping(
  view: View,
  { release, managed, onlyClearTheWay }: Deletion,
  all: readonly KubeObject[],
): Unseen[] {
  if (!release && managed !== 'keep') return [];
  const ofContents = all.filter(({ type }) => type === 'namespaces').flatMap(({ name }) => contentsOf(view, name).gaps);
  return [
    ...ofContents.filter((gap) => couldHideObjects(view, gap)),
    ...uniqueBy(all, ({ namespace }) => namespace ?? '').flatMap((object) => dependentsOf(view, object).gaps),
    ...(release && !onlyClearTheWay ? helmRecords(view).gaps : []),
  ];
}

/** Where a parent could be that would undo the keep policy of these objects. */
export function gapsInParents(view: View, kept: readonly KubeObject[]): Unseen[] {
  if (kept.length === 0) return [];
  const ofOwners = kept.flatMap((one) =>
    one.owners.flatMap((owner) => (isUnresolvable(view, one, owner) ? [] : gapsOf(ownerOf(view, one, owner)))),
  );
  return [...activeAppliers(view).gaps, ...ofOwners];
}

/** Where a deletion could take data, or what others depend on, without its forecast showing it. */
export function gapsInCascade(view: View, deletion: Deletion, toDelete: DeletedSet): Unseen[] {
  const all = [...toDelete.values()];
  const ofDependents = unique(all.map(({ namespace }) => namespace)).flatMap((namespace) => {
    const listing = ownableFrom(view, namespace);
    return [
      ...gapsHiding(view, listing, (type) => type === 'persistentvolumeclaims'),
      ...listing.gaps.filter(({ resource }) => BACKEND_TYPES.includes(resource)),
    ];
  });
  const ofInstances = all.filter(({ type }) => type === TYPES.crds).flatMap((crd) => instancesOf(view, crd).gaps);
  // What a controller destroys for an object shows only in its body.
  const ofBodies = all.flatMap((one) => (one.finalizers.length > 0 && !one.body ? gapsOf(view.object(one)) : []));
  // Only a volume shows that a CSI driver's own object is a disk in use.
  const mayTakeDisk = all.some(({ type, kind }) => isCustom(type) && kind.endsWith('Volume'));
  const ofDisks = mayTakeDisk ? view.list({ type: VOLUMES }).gaps : [];
  return [...ofDependents, ...ofInstances, ...ofBodies, ...ofDisks, ...gapsInKeeping(view, deletion, all)];
}
