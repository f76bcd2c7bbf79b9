import { indexBy } from '../model/collections.ts';
import { at, text } from '../model/json.ts';
import type { KubeObject } from '../model/object.ts';
import { areRelated, groupOf, isCustom } from './controllers/names.ts';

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
