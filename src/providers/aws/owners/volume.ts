import { text, texts } from '../../../model/json.ts';
import type { KubeObject } from '../../../model/object.ts';
import { placedLabel } from '../../../model/ref.ts';
import { some } from '../../../model/words.ts';
import { external } from '../arrange.ts';
import { machineOf } from '../cluster-clues.ts';
import {
  Doubt,
  type Findings,
  listAll,
  type ObjectLook,
  protectionOf,
  readObject,
  requireProvenPlace,
} from '../look.ts';
import { type AwsResource, title } from '../resource.ts';
import { attachmentsOf } from '../resources/attachment.ts';
import { instance } from '../resources/instance.ts';
import { instancesHolding, volume } from '../resources/volume.ts';
import { clustersNamedBy, isShared } from '../tags.ts';

export function volumeIdOf({ body }: KubeObject): string | undefined {
  const handle = text(body, 'spec.csi.volumeHandle') ?? text(body, 'spec.awsElasticBlockStore.volumeID');
  return /(?:^|\/)(vol-[0-9a-f]+)$/.exec(handle ?? '')?.[1];
}

/** The PersistentVolume that the driver made it for. */
export function volumeNameOf({ tags }: AwsResource): string | undefined {
  return tags.CSIVolumeName ?? tags['kubernetes.io/created-for/pv/name'];
}

async function diskOf(look: ObjectLook, persistentVolume: KubeObject): Promise<AwsResource | undefined> {
  const id = volumeIdOf(persistentVolume);
  if (!id) throw new Doubt(`${placedLabel(persistentVolume)} names no EBS volume`);
  const disk = await volume.find(look.account.clients, id);
  if (!disk) requireProvenPlace(look);
  return disk;
}

async function reasonToKeep(look: ObjectLook, disk: AwsResource): Promise<string | undefined> {
  const { object, place } = look;
  if (volumeNameOf(disk) !== object.name) return 'is not tagged as made for this PersistentVolume';
  const clusters = clustersNamedBy(disk.tags);
  const others = clusters.filter((name) => name !== place.clusterName);
  if (others.length > 0) return `is tagged for cluster ${some(others)}; if that is this cluster, give --cluster-name`;
  if (clusters.some((name) => isShared(disk.tags, name))) return 'is tagged as shared';
  const [namespace, name, uid] = ['namespace', 'name', 'uid'].map((field) =>
    text(object.body, `spec.claimRef.${field}`),
  );
  if (!name) return 'was never released by a claim';
  const claim = await readObject(look.cluster, { type: 'persistentvolumeclaims', namespace, name });
  if (claim && (uid ?? claim.uid) === claim.uid) return `is still bound to ${placedLabel(claim)}`;
  const rival = (await listAll(look, { type: object.type })).find(
    (other) => other.uid !== object.uid && volumeIdOf(other) === disk.id,
  );
  if (rival) return `is also claimed by ${placedLabel(rival)}`;
  const holders = instancesHolding(disk);
  return holders.length > 0 ? `is attached to ${some(holders)}` : undefined;
}

/** The volume behind a PersistentVolume, as its reclaim policy says. */
export async function inventoryOfVolume(look: ObjectLook): Promise<Findings> {
  const { object } = look;
  const policy = text(object.body, 'spec.persistentVolumeReclaimPolicy');
  if (policy !== 'Delete') {
    const id = volumeIdOf(object) ?? object.name;
    return { resources: [], spared: [{ type: volume.name, id, name: id, reason: `its reclaim policy is ${policy}` }] };
  }
  const disk = await diskOf(look, object);
  if (!disk) return { resources: [] };
  const reason = disk.isGoing ? undefined : await reasonToKeep(look, disk);
  return {
    resources: [
      external({ resource: disk, kept: reason ? `${title(disk)} ${reason}` : await protectionOf(look, disk) }),
    ],
  };
}

/** The volume's attachment to this one Node's instance. */
export async function inventoryOfAttachment(look: ObjectLook): Promise<Findings> {
  const { object, account, place } = look;
  const name = text(object.body, 'spec.source.persistentVolumeName') ?? '';
  const persistentVolume = await readObject(look.cluster, { type: 'persistentvolumes', name });
  if (!persistentVolume) throw new Doubt('nothing names its EBS volume', { missing: [`PersistentVolume ${name}`] });
  const disk = await diskOf(look, persistentVolume);
  if (!disk) return { resources: [] };

  const nodeName = text(object.body, 'spec.nodeName') ?? '';
  const node = await readObject(look.cluster, { type: 'nodes', name: nodeName });
  const instanceId = node && machineOf(node).instanceId;
  if (!node || !instanceId) {
    const unknown = instancesHolding(disk).filter((id) => !place.machines.some(({ InstanceId }) => InstanceId === id));
    if (unknown.length > 0)
      throw new Doubt(
        `${title(disk)} is attached to ${some(unknown)}, and nothing shows whether that is node ${nodeName}`,
      );
    return { resources: [] };
  }
  const attachment = attachmentsOf(disk).find(({ details }) => details?.instance === instanceId);
  if (!attachment) return { resources: [] };
  const isMounted = texts(node.body, 'status.volumesInUse[]').some((entry) => entry.endsWith(disk.id));
  const isOff =
    isMounted && ((await instance.find(account.clients, instanceId))?.details?.state ?? 'stopped') === 'stopped';
  const kept =
    isMounted && !isOff
      ? `${title(disk)} is still mounted on node ${nodeName}, whose instance is not stopped`
      : undefined;
  return { resources: [external({ resource: attachment, kept })] };
}
