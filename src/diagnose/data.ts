import { indexBy } from '../model/collections.ts';
import { known, present } from '../model/fact.ts';
import { at, text, texts } from '../model/json.ts';
import { isDeleting, type KubeObject } from '../model/object.ts';
import { label, placedLabel } from '../model/ref.ts';
import { CLAIMS, VOLUMES } from '../model/rescue.ts';
import { areRelated, groupOf, isCustom } from './controllers/names.ts';
import { entryFor } from './finalizer-owner.ts';
import { claimOf, isBound, volumeOf } from './rescue/storage.ts';
import { contentOfSnapshot, goesWithSnapshot, SNAPSHOTS } from './snapshots.ts';
import type { View } from './view.ts';

const DATA_KINDS =
  /database|db(instance|cluster)|bucket|volume|filesystem|blockpool|objectstore|topic|queue$|table$|postgres|mysql|mariadb|mongo|redis|kafka$|elasticsearch|etcd|ceph/i;
/** Each takes two requests, so the rest share one list of the volumes. */
const MOST_READ = 20;

/** What the going of a claim or a volume does to its disk. */
interface Fate {
  words: string;
  mayBeLost: boolean;
}

const UNREAD: Fate = { words: 'its volume could not be read, and its data may go too', mayBeLost: true };

/** Whether it is a claim, a volume, or a custom resource that stands for data. */
export function isData(view: View, object: KubeObject): boolean {
  if (!isCustom(object.type)) return [CLAIMS, VOLUMES].includes(object.type);
  if (DATA_KINDS.test(object.kind) || at(object.body, 'spec.storage')) return true;
  const entries = object.finalizers.map((finalizer) => entryFor(view, object, finalizer));
  return entries.some((entry) => /\bdata\b/.test(`${entry?.loses} ${entry?.revivalDeletes}`));
}

/** The types of volume that Kubernetes hands to a CSI driver, with the field that has the disk's id. */
const MIGRATED: Record<string, [driver: string, id: string]> = {
  awsElasticBlockStore: ['ebs.csi.aws.com', 'volumeID'],
  azureDisk: ['disk.csi.azure.com', 'diskURI'],
  azureFile: ['file.csi.azure.com', 'shareName'],
  cinder: ['cinder.csi.openstack.org', 'volumeID'],
  gcePersistentDisk: ['pd.csi.storage.gke.io', 'pdName'],
  portworxVolume: ['pxd.portworx.com', 'volumeID'],
  vsphereVolume: ['csi.vsphere.vmware.com', 'volumePath'],
};

const migrationOf = (source: unknown): [string, [string, string]] | undefined =>
  Object.entries(MIGRATED).find(([field]) => at(source, field));

/** Of a volume's spec, or of one of a pod's volumes. */
export function driverOf(source: unknown): string {
  return text(source, 'csi.driver') ?? migrationOf(source)?.[1][0] ?? '';
}

/** Some CSI drivers keep an object of their own for each disk, whose name or UID is its volumeHandle. */
export function isDiskOf(volume: KubeObject, { type, name, uid }: KubeObject): boolean {
  const [driver = '', handle] = ['driver', 'volumeHandle'].map((key) => text(volume.body, `spec.csi.${key}`));
  return (handle === name || handle === uid) && isCustom(type) && areRelated(driver, groupOf(type));
}

/** For a volume, its driver's own object among these. */
export function diskAmong(objects: Iterable<KubeObject>): (volume: KubeObject) => KubeObject | undefined {
  const byHandle = indexBy(objects, ({ type, name, uid }) => (isCustom(type) ? [name, uid] : []));
  return (volume) => byHandle(text(volume.body, 'spec.csi.volumeHandle') ?? '').find((one) => isDiskOf(volume, one));
}

/** The same for any two volumes on one disk, in-tree or not, and for two snapshot contents of one snapshot. */
export function diskIdOf({ body }: KubeObject): string | undefined {
  const spec = at(body, 'spec');
  if (at(spec, 'nfs')) return `${text(spec, 'nfs.server')}:${text(spec, 'nfs.path')}`;
  const [field, [, key] = []] = migrationOf(spec) ?? [];
  const id = [`spec.${field}.${key}`, 'spec.csi.volumeHandle', 'status.snapshotHandle', 'spec.source.snapshotHandle']
    .map((path) => text(body, path))
    .find(Boolean);
  const driver = driverOf(spec) || text(spec, 'driver');
  // EBS has several drivers, GCE's in-tree name has no path, and Azure's ids come in any letter case.
  if (!id || /(^|\/)vol-[\da-f]+$/.test(id)) return id?.split('/').at(-1);
  return `${driver} ${driver === 'pd.csi.storage.gke.io' ? id.split('/').at(-1) : id.toLowerCase()}`;
}

/** The live claims whose disk this object is. A scan does not list every volume for that. */
export function claimsStoredOn({ aside: view }: View, object: KubeObject): KubeObject[] {
  if (!view.options.providers || !isCustom(object.type) || !/volume/i.test(object.kind)) return [];
  return view
    .list({ type: VOLUMES })
    .items.filter((volume) => isDiskOf(volume, object) && isBound(volume))
    .flatMap((volume) => known(claimOf(view, volume)) ?? [])
    .filter((claim) => !isDeleting(claim));
}

export const policyOf = (volume: KubeObject): string | undefined =>
  text(volume.body, 'spec.persistentVolumeReclaimPolicy');

export const losesData = (volume: KubeObject): boolean => ['Delete', 'Recycle'].includes(policyOf(volume) ?? '');

function fateOfVolume(volume: KubeObject): Fate {
  const mayBeLost = losesData(volume);
  const fate = mayBeLost ? 'is destroyed' : 'stays';
  return {
    words: `the data of ${label(volume)} ${fate}: its reclaim policy is ${policyOf(volume) ?? 'Retain'}`,
    mayBeLost,
  };
}

/** By a volume's UID, or its claim's. */
function listedVolume(view: View, uid: string): KubeObject | undefined {
  return view.once('volumes-by-uid', () =>
    indexBy(view.list({ type: VOLUMES }).items, ({ uid, body }) => [uid, ...texts(body, 'spec.claimRef.uid')]),
  )(uid)[0];
}

/** Undefined if it has gone since it was listed. `byList` makes no request of its own, unless a complete list lacks its volume. */
function fateOfDisk(view: View, seen: KubeObject, byList: boolean): Fate | undefined {
  const isUnbound = ({ type, body }: KubeObject): boolean =>
    type === CLAIMS && body !== undefined && !text(body, 'spec.volumeName');
  if (byList && !isUnbound(seen)) {
    const listed = listedVolume(view, seen.uid);
    if (listed) return fateOfVolume(listed);
    if (view.list({ type: VOLUMES }).gaps.length > 0) return UNREAD;
  }
  const fact = seen.body ? present(seen) : view.object(seen);
  if (fact.state !== 'present') return fact.state === 'unknown' ? UNREAD : undefined;
  if (isUnbound(fact.value)) return { words: 'not bound', mayBeLost: false };
  const volume = seen.type === CLAIMS ? volumeOf(view, fact.value) : fact;
  if (volume.state === 'absent') return { words: 'its volume does not exist', mayBeLost: false };
  return volume.state === 'present' ? fateOfVolume(volume.value) : UNREAD;
}

function lossWithSnapshot(view: View, seen: KubeObject): string[] {
  if (seen.type !== SNAPSHOTS) return [];
  const fact = view.object(seen);
  const content = fact.state === 'absent' ? undefined : contentOfSnapshot(view, known(fact) ?? seen);
  if (content === 'unread') return ['its deletion policy could not be read, and its data may go too'];
  return goesWithSnapshot(content) ? [`the data of ${label(content)} is destroyed: its deletion policy is Delete`] : [];
}

/** Names a claim with what its going does to the disk, unless that stays. A scan and the loops read no volume for it. */
export function diskLostWith({ aside: view }: View, claim: KubeObject): string | undefined {
  const { providers, cleanups, isForecast } = view.options;
  if (claim.type !== CLAIMS || !providers || cleanups || isForecast) return undefined;
  const read = view.once('disks-read', () => new Set<string>());
  if (read.size < MOST_READ) read.add(claim.uid);
  const fate = fateOfDisk(view, claim, !read.has(claim.uid));
  return fate?.mayBeLost ? `${placedLabel(claim)} (${fate.words})` : undefined;
}

/** Names those that are data. Claims and volumes come first, with what their deletion does to the disk. */
export function dataAmong(view: View, objects: readonly KubeObject[]): string[] {
  const data = objects.filter((object) => isData(view, object));
  const disks = data.filter(({ type }) => !isCustom(type));
  const named = (one: KubeObject, fates: string[]): string =>
    placedLabel(one) + fates.map((fate) => ` (${fate})`).join('');
  return [
    ...disks.flatMap((one, index) => {
      const fate = fateOfDisk(view, one, index >= MOST_READ);
      return fate ? named(one, [fate.words]) : [];
    }),
    ...data.filter(({ type }) => isCustom(type)).map((one) => named(one, lossWithSnapshot(view, one))),
  ];
}
