import type { Controller, FinalizerEntry, HolderRule } from '../../model/finalizer.ts';
import { TYPES } from '../../model/ref.ts';

export const PROVISIONER = 'external-provisioner.volume.kubernetes.io/finalizer';
const SNAPSHOTS = 'volumesnapshots.snapshot.storage.k8s.io';
const CONTENTS = 'volumesnapshotcontents.snapshot.storage.k8s.io';
const PENDING = { 'status.phase': 'Pending' };

/** Managed services run their drivers' sidecars in the control plane. */
const MANAGED_DRIVERS = ['*.gke.io', '*.azure.com', '*.eks.amazonaws.com', '*.digitalocean.com'];

/** Rows for one driver's sidecar, with the driver named by `field`. */
function bySidecar(
  sidecar: string,
  leasePrefix: string,
  field: string,
  row: Omit<FinalizerEntry, 'controller'>,
): FinalizerEntry[] {
  const controller: Controller = {
    name: `${sidecar} of {${field}}`,
    runs: 'in-cluster',
    workloads: [sidecar],
    leases: [`${leasePrefix}{${field}}`],
    isOneOfMany: true,
  };
  return [
    ...MANAGED_DRIVERS.map(
      (driver): FinalizerEntry => ({
        ...row,
        when: { ...row.when, [field]: driver },
        controller: { ...controller, runs: 'anywhere' },
      }),
    ),
    { ...row, controller },
  ];
}

const provisioner: Controller = {
  name: 'csi-provisioner',
  runs: 'anywhere',
  workloads: ['csi-provisioner'],
  leases: [],
};
const snapshotController: Controller = {
  name: 'snapshot-controller',
  runs: 'anywhere',
  workloads: ['snapshot-controller'],
  leases: ['snapshot-controller-leader'],
};

const rook: Controller = { name: 'Rook', runs: 'in-cluster', workloads: ['rook-ceph-operator'], leases: [] };

const ofRook: FinalizerEntry = {
  finalizers: ['*.ceph.rook.io'],
  controller: rook,
  class: 'external',
  loses: 'the cleanup of pools, and of data on the hosts',
  remedy: 'Rook deletes a cluster only after its pools, and a pool only after what uses it.',
  revivalDeletes: 'the pools and their data',
};

const RESTORES: HolderRule = {
  type: 'persistentvolumeclaims',
  field: 'spec.dataSource.name',
  where: { ...PENDING, 'spec.dataSource.kind': 'VolumeSnapshot' },
};

/** The controller deletes a snapshot's content before it removes any finalizer, and the bound one is added last. */
function ofSnapshot(finalizer: string, holders: HolderRule[], loses: string, remedy: string): FinalizerEntry {
  const content = { type: CONTENTS, where: { 'spec.deletionPolicy': 'Delete' }, isDeletedWithIt: true };
  return {
    finalizers: [`snapshot.storage.kubernetes.io/${finalizer}`],
    controller: snapshotController,
    class: 'guard',
    heldBy: [
      ...holders,
      { ...content, field: 'metadata.name', equals: 'status.boundVolumeSnapshotContentName' },
      // The content is made first, and named in the status later.
      { ...content, field: 'spec.volumeSnapshotRef.uid', equals: 'metadata.uid' },
    ],
    loses,
    remedy,
    revivalDeletes: 'its content and the snapshot, unless they are retained',
  };
}

export const STORAGE: FinalizerEntry[] = [
  ...bySidecar('csi-provisioner', '', 'spec.csi.driver', {
    finalizers: [PROVISIONER],
    class: 'external',
    heldBy: [
      { type: 'persistentvolumeclaims', field: 'spec.volumeName' },
      { type: TYPES.attachments, field: 'spec.source.persistentVolumeName' },
    ],
    loses: 'the deletion of the disk',
    revivalDeletes: 'the disk',
  }),
  ...bySidecar('csi-attacher', 'external-attacher-leader-', 'spec.csi.driver', {
    finalizers: ['external-attacher/*'],
    types: ['persistentvolumes'],
    class: 'guard',
    heldBy: [{ type: TYPES.attachments, field: 'spec.source.persistentVolumeName' }],
    loses: 'the volume that an attachment needs in order to detach',
    remedy: 'Finish its VolumeAttachments.',
  }),
  ...bySidecar('csi-attacher', 'external-attacher-leader-', 'spec.attacher', {
    finalizers: ['external-attacher/*'],
    types: [TYPES.attachments],
    class: 'external',
    loses: 'the detaching of the disk from its node',
    remedy: 'Before you abandon it, confirm that the disk is detached.',
  }),
  {
    finalizers: ['provisioner.storage.kubernetes.io/cloning-protection'],
    controller: provisioner,
    class: 'guard',
    heldBy: [
      {
        type: 'persistentvolumeclaims',
        field: 'spec.dataSource.name',
        where: { ...PENDING, 'spec.dataSource.kind': 'PersistentVolumeClaim' },
      },
    ],
    loses: 'a clone that is being made',
    remedy: 'Let the pending claim bind, or delete it.',
  },
  {
    finalizers: ['provisioner.storage.kubernetes.io/volumesnapshot-as-source-protection'],
    controller: provisioner,
    class: 'guard',
    heldBy: [RESTORES],
    loses: 'a restore that is under way',
    remedy: 'Let the pending claim bind, or delete it.',
  },
  ofSnapshot(
    'volumesnapshot-as-source-protection',
    [RESTORES],
    'a restore that is under way, and the deletion of its content',
    'Let any pending claim bind, then finish its VolumeSnapshotContent.',
  ),
  {
    finalizers: ['snapshot.storage.kubernetes.io/pvc-as-source-protection'],
    controller: snapshotController,
    class: 'guard',
    heldBy: [
      { type: SNAPSHOTS, field: 'spec.source.persistentVolumeClaimName', where: { 'status.readyToUse': '!true' } },
    ],
    loses: 'a snapshot that is being taken',
    remedy: 'Let the snapshot finish, or delete it.',
  },
  ofSnapshot(
    'volumesnapshot-bound-protection',
    [],
    'the deletion of its content, and of the snapshot behind that',
    'Finish its VolumeSnapshotContent.',
  ),
  ofSnapshot(
    'volumesnapshot-in-group-protection',
    [
      {
        type: 'volumegroupsnapshots.groupsnapshot.storage.k8s.io',
        field: 'metadata.name',
        equals: 'status.volumeGroupSnapshotName',
      },
    ],
    'a member of a group snapshot, and the deletion of its content',
    'Delete the group snapshot.',
  ),
  ...bySidecar('csi-snapshotter', 'external-snapshotter-leader-', 'spec.driver', {
    finalizers: ['snapshot.storage.kubernetes.io/volumesnapshotcontent-bound-protection'],
    class: 'external',
    loses: 'the deletion of the snapshot, unless it is retained',
    revivalDeletes: 'the snapshot, unless it is retained',
  }),
  {
    finalizers: ['groupsnapshot.storage.kubernetes.io/volumegroupsnapshot*-bound-protection'],
    controller: snapshotController,
    class: 'external',
    loses: 'the deletion of the group snapshot',
    revivalDeletes: 'the group snapshot',
  },
  {
    ...ofRook,
    types: ['cephclusters.ceph.rook.io'],
    heldBy: ['cephblockpools', 'cephfilesystems', 'cephobjectstores'].map((one) => ({ type: `${one}.ceph.rook.io` })),
  },
  ofRook,
  {
    finalizers: ['ceph.rook.io/disaster-protection'],
    controller: rook,
    // Not a protection finalizer that closeout may release: the disks can outlive the CephCluster.
    class: 'external',
    heldBy: [{ type: 'cephclusters.ceph.rook.io' }],
    loses: 'the keys without which the data cannot be recovered',
    remedy: 'Copy it somewhere safe, and release it only after the CephCluster is gone.',
  },
  {
    finalizers: ['longhorn.io'],
    controller: {
      name: 'Longhorn',
      runs: 'in-cluster',
      workloads: ['longhorn-manager'],
      leases: [],
      isDaemonSet: true,
    },
    class: 'external',
    loses: 'the cleanup of replicas on the nodes, and of backups',
    remedy: "Run Longhorn's own uninstaller, with deleting-confirmation-flag set.",
    revivalDeletes: 'volume data',
  },
];
