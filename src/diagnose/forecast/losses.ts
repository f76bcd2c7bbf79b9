import { groupBy, uniqueBy } from '../../model/collections.ts';
import { indexOf, known } from '../../model/fact.ts';
import type { Deletion, Effect } from '../../model/forecast.ts';
import { at, text } from '../../model/json.ts';
import { isDeleting, type KubeObject } from '../../model/object.ts';
import { label, placedLabel, TYPES } from '../../model/ref.ts';
import { CLAIMS, VOLUMES } from '../../model/rescue.ts';
import { counted, some } from '../../model/words.ts';
import { isWorthNaming, withUnreadOwner } from '../cascade.ts';
import { PROVISIONER } from '../catalog/storage.ts';
import { instancesOf } from '../crd.ts';
import { isData, losesData, policyOf } from '../data.ts';
import { diskAmong, diskIdOf } from '../disks.ts';
import { inFull } from '../examine.ts';
import { isMarkedToKeep, isOfRelease, releaseOf } from '../helm.ts';
import { helmRecords } from '../helm-records.ts';
import { basicsLacked } from '../hindrances/forbidden.ts';
import { isDefaultContent } from '../missing-namespace.ts';
import { isUncollectable } from '../owners.ts';
import { typeOf } from '../references.ts';
import { volumeOf } from '../rescue/storage.ts';
import { contentOfSnapshot, goesWithSnapshot, SNAPSHOTS } from '../snapshots.ts';
import { dependentsOf, everythingInCluster, surveyAside } from '../surveys.ts';
import type { View } from '../view.ts';
import { isDown, statusFor } from './cleanups.ts';
import { type DeletedSet, goesWithOwners, isOwnedOnlyBy, typesDeleted } from './deleted-set.ts';
import { dutiesOf } from './needs.ts';
import { lostAccount } from './rights.ts';

/** With one of these, a volume's disk is deleted in whichever order the volume and its claim go. */
const RECLAIM_FINALIZERS = ['external-provisioner.volume.kubernetes.io/finalizer', 'kubernetes.io/pv-controller'];

/** It stands for data that is stored elsewhere, and may take that with it. */
export const claimsData = ({ type }: Pick<KubeObject, 'type'>): boolean => type === CLAIMS || type === SNAPSHOTS;

/** Its deletion takes data or other objects, whoever owns those. */
export const holdsMore = (one: Pick<KubeObject, 'type'>): boolean =>
  claimsData(one) || ['namespaces', VOLUMES, TYPES.crds].includes(one.type);

/** Those worth naming, with data and what holds more first, as a plan cuts its lists short. */
export function gravestFirst({ aside: view }: View, all: readonly KubeObject[]): KubeObject[] {
  const objects = all.filter(isWorthNaming);
  const data = objects.filter((one) => isData(view, one));
  return uniqueBy([...objects.filter(holdsMore), ...data, ...objects], ({ uid }) => uid);
}

/**
 * Its policy calls for deleting its disk, and no finalizer keeps it until that is done. Deleting such a volume oneself
 * leaks its disk. It is its provisioner's to delete, once its claim has gone.
 */
export function awaitsReclaim(object: KubeObject): boolean {
  const isUnprotected = !object.finalizers.some((finalizer) => RECLAIM_FINALIZERS.includes(finalizer));
  return isUnprotected && owesDisk(object, ['Bound', 'Released']);
}

function owesDisk(object: KubeObject, phases: readonly string[]): boolean {
  return (
    object.type === VOLUMES && policyOf(object) === 'Delete' && phases.includes(text(object.body, 'status.phase') ?? '')
  );
}

function volumesClaimedBy(view: View, objects: readonly KubeObject[]): KubeObject[] {
  return objects.filter(({ type }) => type === CLAIMS).flatMap((claim) => known(volumeOf(view, claim)) ?? []);
}

/** The volumes whose data goes with these claims and volumes. */
function volumesLostWith(view: View, objects: readonly KubeObject[]): KubeObject[] {
  return uniqueBy([...volumesClaimedBy(view, objects), ...objects], ({ uid }) => uid).filter(
    (object) => object.type === VOLUMES && losesData(object),
  );
}

/** Undefined unless it is a VolumeSnapshot that may be bound to one. */
function contentOf({ aside: view }: View, seen: KubeObject): KubeObject | 'unread' | undefined {
  const snapshot = seen.type === SNAPSHOTS ? inFull(view, seen) : undefined;
  return snapshot && contentOfSnapshot(view, snapshot);
}

/** The volumes and snapshot contents whose data goes with these objects. */
export function dataLostWith(view: View, objects: readonly KubeObject[]): KubeObject[] {
  return [...volumesLostWith(view, objects), ...snapshotsLostWith(view, objects)];
}

function snapshotsLostWith(view: View, objects: readonly KubeObject[]): KubeObject[] {
  return objects.map((object) => contentOf(view, object)).filter(goesWithSnapshot);
}

/** The policy is on the cluster-scoped volume or content, which a namespace's users can seldom read. */
export function unreadPolicies(view: View, all: readonly KubeObject[]): Effect[] {
  const note = (code: string, whose: string, objects: KubeObject[]): Effect[] =>
    objects.length > 0
      ? [{ kind: 'note', code, summary: `${whose} could not be read, so their data may go too`, objects }]
      : [];
  const isUnread = (claim: KubeObject): boolean =>
    claim.body ? volumeOf(view, claim).state === 'unknown' : view.aside.object(claim).state !== 'absent';
  const claims = all.filter((one) => one.type === CLAIMS && isUnread(one));
  const snapshots = all.filter((one) => contentOf(view, one) === 'unread');
  return [
    ...note('volume-unread', "these claims' reclaim policy", claims),
    ...note('snapshot-unread', "these snapshots' deletion policy", snapshots),
  ];
}

function ofVolumes(view: View, toDelete: DeletedSet): Effect[] {
  const all = [...toDelete.values()];
  const volumes = volumesClaimedBy(view, all);
  const effect = (kind: Effect['kind'], code: string, objects: KubeObject[], summary: string): Effect[] =>
    objects.length > 0 ? [{ kind, code, objects, summary }] : [];
  const outside = volumes.filter(({ uid }) => !toDelete.has(uid));
  const doomed = outside.filter((volume) => isDeleting(volume) && awaitsReclaim(volume));
  const reclaimed = outside.filter((volume) => losesData(volume) && !doomed.includes(volume));
  const isUnserved = (volume: KubeObject): boolean => {
    const status = volume.finalizers.includes(PROVISIONER) ? statusFor(view, volume, PROVISIONER) : undefined;
    if (!status) return false;
    const duties = dutiesOf(view, volume, PROVISIONER);
    const parts = duties.map(({ part }) => part).filter(({ body }) => body);
    return (
      isDown(status) ||
      lostAccount(view, duties) !== undefined ||
      basicsLacked(view, { object: volume, status }, parts).length > 0
    );
  };
  const lost = new Set(volumesLostWith(view, all).flatMap((one) => diskIdOf(one) ?? []));
  const diskOf = diskAmong(all);
  const losesDisk = (volume: KubeObject): boolean => lost.has(diskIdOf(volume) ?? '') || diskOf(volume) !== undefined;
  const retained = new Map(
    [...volumes, ...all]
      .filter((object) => object.type === VOLUMES && policyOf(object) === 'Retain' && !losesDisk(object))
      .map((volume) => [volume.uid, volume]),
  );
  return [
    ...effect(
      'leak',
      'volume-before-claim',
      all.filter(awaitsReclaim),
      'a volume that is deleted before its claim has gone and been reclaimed leaks its disk',
    ),
    ...effect(
      'leak',
      'volume-deleting',
      doomed,
      'these volumes are being deleted already, and go with their claims before anything has deleted their disks',
    ),
    ...effect(
      'leak',
      'reclaim-failed',
      all.filter((object) => owesDisk(object, ['Failed'])),
      'Kubernetes failed to delete the disks of these volumes, so the disks stay',
    ),
    ...effect(
      'leak',
      'provisioner-gone',
      reclaimed.filter(isUnserved),
      'their provisioner is gone, down or without its rights, so these volumes and their disks stay until it is back, or they are deleted by name',
    ),
    ...effect(
      'note',
      'volume-retained',
      [...retained.values()],
      'their reclaim policy keeps these disks, and they go on costing money',
    ),
    ...effect(
      'note',
      'volume-unclaimed',
      all.filter(
        (object) => object.type === VOLUMES && losesData(object) && text(object.body, 'status.phase') === 'Available',
      ),
      'Kubernetes reclaims a disk only after a claim, so the disks of these unclaimed volumes stay',
    ),
    ...effect(
      'note',
      'volume-deleted',
      [...reclaimed, ...volumes.filter((one) => toDelete.has(one.uid) && awaitsReclaim(one))],
      'these volumes and their data go with their claims',
    ),
    ...effect('note', 'snapshot-deleted', snapshotsLostWith(view, all), 'these and their data go with their snapshots'),
    ...unreadPolicies(view, all),
  ];
}

function ofCrds(view: View, targets: readonly KubeObject[], toDelete: DeletedSet): Effect[] {
  const named = new Map(targets.map((target) => [target.uid, target]));
  const emptied = new Set(targets.filter(({ type }) => type === 'namespaces').map(({ name }) => name));
  return [...toDelete.values()]
    .filter(({ type }) => type === TYPES.crds)
    .flatMap((crd): Effect[] => {
      const others = instancesOf(view, crd).items.filter(
        (one) => !named.has(one.uid) && !emptied.has(one.namespace ?? '') && !isOwnedOnlyBy(named, one),
      );
      const namespaces = [...new Set(others.flatMap(({ namespace }) => namespace ?? []))];
      const summary = `${label(crd)} takes ${counted(others.length, 'instance')} with it${namespaces.length > 0 ? `, in ${some(namespaces)}` : ''}`;
      return others.length > 0 ? [{ kind: 'leak', code: 'instances-destroyed', summary, objects: others }] : [];
    });
}

/** An aggregated API keeps its objects in its own storage, and nothing deletes them with the APIService. */
function ofApis(view: View, toDelete: DeletedSet): Effect[] {
  return [...toDelete.values()]
    .filter(({ type }) => type === TYPES.apiServices)
    .flatMap((seen): Effect[] => {
      const { body } = inFull(view, seen) ?? seen;
      const apiVersion = `${text(body, 'spec.group')}/${text(body, 'spec.version')}`;
      const objects = (at(body, 'spec.service') ? everythingInCluster(view).items : []).filter(
        (one) => one.apiVersion === apiVersion && !toDelete.has(one.uid),
      );
      const summary = `once ${label(seen)} has gone, these are out of reach, and nothing cleans up after them`;
      return objects.length > 0 ? [{ kind: 'leak', code: 'api-removed', summary, objects }] : [];
    });
}

/** Helm refuses a release whose manifest has a kind that is not served, even once those objects have gone. */
export function strandedReleases(view: View, { release: own }: Deletion, toDelete: DeletedSet): Effect[] {
  const members = [...toDelete.values()]
    .filter(({ type }) => type === TYPES.crds)
    .flatMap((crd) => instancesOf(view, crd).items.filter(({ owners }) => owners.length === 0))
    .flatMap((object) => {
      const release = releaseOf(object);
      return release && (release.name !== own?.name || release.namespace !== own.namespace)
        ? { object, ...release }
        : [];
    });
  return [...groupBy(members, ({ name, namespace }) => `${namespace}/${name}`).values()].flatMap((group): Effect[] => {
    const [{ name, namespace }] = group;
    const { items, gaps } = helmRecords(view.aside, namespace);
    const isInstalled = items.some(({ uid, labels }) => labels.name === name && !toDelete.has(uid));
    if (!isInstalled && gaps.length === 0) return [];
    return [
      {
        // Whoever names a release has not named its CRD, and need not know who else uses that.
        kind: own ? 'breakage' : 'note',
        code: 'release-stranded',
        abandon: name,
        risk: `those objects of release ${name} are deleted`,
        summary: `once their CRD has gone, Helm can neither upgrade nor uninstall release ${name} in ${namespace}, which ${isInstalled ? 'has' : 'may still have'} these`,
        objects: group.map(({ object }) => object),
        advice: [
          {
            purpose: 'Take them out of the chart and upgrade, or uninstall it first',
            command: ['helm', 'uninstall', name, '-n', namespace],
          },
        ],
      },
    ];
  });
}

/** A chart that has its own Namespace takes whatever else was put there, and the user has not named that. */
export function strangersIn(
  view: View,
  { release }: Deletion,
  targets: readonly KubeObject[],
  toDelete: DeletedSet,
): Effect[] {
  if (!release) return [];
  const isStranger = (one: KubeObject): boolean =>
    one.owners.length === 0 &&
    !isDeleting(one) &&
    !isDefaultContent(view, one) &&
    !/^(endpoints|events)(\.|$)/.test(one.type) &&
    !isOfRelease(one, release.name, release.namespace) &&
    !(one.labels.owner === 'helm' && one.labels.name === release.name);
  return targets
    .filter(({ type }) => type === 'namespaces')
    .flatMap((namespace): Effect[] => {
      const objects = [...toDelete.values()].filter((one) => one.namespace === namespace.name && isStranger(one));
      const summary = `${label(namespace)} is part of the release, and takes ${counted(objects.length, 'other object')} with it`;
      return objects.length > 0 ? [{ kind: 'note', code: 'namespace-takes', summary, objects }] : [];
    });
}

/** What is at stake in a deletion, by whichever route. Its own progress adds nothing to these. */
export function stakesOfDeletion(view: View, toDelete: DeletedSet, orphaned: ReadonlySet<string>): string[] {
  const all = [...toDelete.values()];
  const crds = typesDeleted(toDelete);
  // An operator makes and replaces what its objects own for as long as they last.
  const goesAnyway = (object: KubeObject): boolean =>
    !orphaned.has(object.uid) && goesWithOwners(view, object, toDelete);
  const live = all.filter((object) => !isDeleting(object));
  return [
    ...live.filter(isMarkedToKeep).map((object) => `${placedLabel(object)}, which is marked to keep`),
    ...live.filter((object) => holdsMore(object) || (crds.has(object.type) && !goesAnyway(object))).map(placedLabel),
    ...[...volumesLostWith(view, all), ...snapshotsLostWith(view, live)].map((one) => `the data of ${label(one)}`),
  ];
}

/** The garbage collector takes these, and whoever names an owner may not know that it has them. */
function ofOwners(targets: readonly KubeObject[], toDelete: DeletedSet): Effect[] {
  const named = new Set(targets.map(({ uid }) => uid));
  const objects = [...toDelete.values()].filter(
    (one) => holdsMore(one) && !one.namespace && one.owners.length > 0 && !named.has(one.uid) && !isDeleting(one),
  );
  const summary = 'these go with their owners, and may take all that they hold';
  return objects.length > 0 ? [{ kind: 'note', code: 'dependents-deleted', summary, objects }] : [];
}

function uncollected(view: View, toDelete: DeletedSet): Effect[] {
  const isAbandoned = (one: KubeObject): boolean =>
    isOwnedOnlyBy(toDelete, {
      ...one,
      owners: one.owners.filter((owner) => toDelete.has(owner.uid) || typeOf(view, owner)),
    });
  // A cluster-scoped object may name an owner in a namespace.
  const anywhere = toDelete.size > 0 ? indexOf(surveyAside(view)) : undefined;
  const objects = uniqueBy(
    [...toDelete.values()].flatMap((owner) => [
      ...dependentsOf(view, owner).items,
      ...(anywhere?.ownedBy(owner.uid) ?? []),
    ]),
    ({ uid }) => uid,
  ).filter((one) => !toDelete.has(one.uid) && isUncollectable(view, one) && isAbandoned(one));
  const summary = 'these stay unless you name them, as the garbage collector cannot look up one of their owners';
  return objects.length > 0 ? [{ kind: 'leak', code: 'dependents-stay', summary, objects }] : [];
}

export function alsoDeletedNotes(view: View, others: readonly KubeObject[], destroyed: DeletedSet): Effect[] {
  const all = gravestFirst(view, others);
  const doubtful = withUnreadOwner(view, all, destroyed);
  const note = (code: string, rest: string, objects: KubeObject[]): Effect[] =>
    objects.length > 0 ? [{ kind: 'note', code, summary: `Kubernetes deletes these too, ${rest}`, objects }] : [];
  return [
    ...note(
      'also-deleted',
      'and closeout does not wait for them',
      all.filter((one) => !doubtful.includes(one)),
    ),
    ...note('owner-unread', 'unless an owner that could not be read stays', doubtful),
  ];
}

/** What a deletion would leak, or destroy beyond what it names. */
export function lossesOf(view: View, targets: readonly KubeObject[], toDelete: DeletedSet): Effect[] {
  return [
    ...ofVolumes(view, toDelete),
    ...ofCrds(view, targets, toDelete),
    ...ofApis(view, toDelete),
    ...ofOwners(targets, toDelete),
    ...uncollected(view, toDelete),
  ];
}
