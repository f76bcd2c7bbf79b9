import { it } from 'vitest';
import { findingsOf } from '../lab/findings.ts';
import { uniqueName } from '../lab/kit.ts';
import { describeLive } from '../lab/live.ts';
import { file, ownedBy } from '../lab/manifests.ts';
import { ofRelease } from '../lab/workload.ts';

describeLive('claims, volumes and drivers in a deletion', {}, (lab) => {
  const findings = findingsOf(lab);

  it.concurrent('never deletes a volume ahead of its reclaim, and notes one that is retained', async ({ expect }) => {
    const namespace = await lab.kit.namespace();
    const bound = async (name: string, persistentVolumeReclaimPolicy: string) => {
      const common = { accessModes: ['ReadWriteOnce'], storageClassName: '' };
      const metadata = {
        name: uniqueName('pv'),
        annotations: { 'pv.kubernetes.io/provisioned-by': 'disk.example.com' },
      };
      const volume = await lab.api.create({
        apiVersion: 'v1',
        kind: 'PersistentVolume',
        metadata,
        spec: {
          ...common,
          persistentVolumeReclaimPolicy,
          capacity: { storage: '1Gi' },
          csi: { driver: 'disk.example.com', volumeHandle: name },
        },
      });
      const claim = await lab.api.create({
        apiVersion: 'v1',
        kind: 'PersistentVolumeClaim',
        metadata: { name, namespace },
        spec: { ...common, volumeName: metadata.name, resources: { requests: { storage: '1Gi' } } },
      });
      await lab.api.waitFor(volume, ({ status }) => status.phase === 'Bound');
      return { volume, claim };
    };
    const [{ volume, claim }] = [await bound('data', 'Delete'), await bound('kept', 'Retain')];
    const targets = `pv/${volume.metadata.name} pvc/data -n ${namespace}`;
    expect(await findings(`pvc/kept -n ${namespace}`)).toEqual({ code: 0, found: ['note volume-retained'] });
    expect(await findings(targets)).toEqual({
      code: 1,
      found: ['leak volume-before-claim by order', 'note volume-deleted'],
    });

    await lab.api.delete((await bound('late', 'Delete')).volume);
    expect(await findings(`pvc/late -n ${namespace}`)).toEqual({ code: 1, found: ['leak volume-deleting'] });

    expect((await lab.kit.user().run(`delete pv/${volume.metadata.name} --yes`)).stdout).toContain(
      'in use by persistentvolumeclaim/data',
    );
    const running = lab.kit.user().start(`delete ${targets} --yes`);
    await running.printed('left to its provisioner');
    expect([await lab.api.get(claim), (await lab.api.get(volume)).metadata.deletionTimestamp]).toEqual([
      undefined,
      undefined,
    ]);
    // This is the provisioner, having deleted the disk.
    await lab.api.delete(volume);
    expect((await running.ended).code).toBe(0);
  });

  it.concurrent('advises deleting a claim before the bound volume that would lose its controller', async ({
    expect,
  }) => {
    const [home, namespace, name] = [await lab.kit.namespace(), await lab.kit.namespace(), uniqueName('disk')];
    const workload = await lab.kit.alive(home, name);
    const finalizers = [`${name}.example.com/disk`];
    const controller = { name, runs: 'in-cluster', workloads: [name] };
    const env = {
      CLOSEOUT_CATALOG: file([
        { formatVersion: 1, finalizers: [{ finalizers, controller, class: 'external', loses: 'it' }] },
      ]),
    };
    const [common, size] = [{ accessModes: ['ReadWriteOnce'], storageClassName: '' }, { storage: '1Gi' }];
    const claim = await lab.api.create({
      ...{ apiVersion: 'v1', kind: 'PersistentVolumeClaim', metadata: { name: 'data', namespace } },
      spec: { ...common, volumeName: name, resources: { requests: size } },
    });
    await lab.api.create({
      ...{ apiVersion: 'v1', kind: 'PersistentVolume', metadata: { name, finalizers } },
      spec: {
        ...common,
        capacity: size,
        hostPath: { path: '/none' },
        claimRef: { name: 'data', namespace, uid: claim.metadata.uid },
      },
    });
    const { output } = await lab.kit.user(env).run(`check deploy/${workload.metadata.name} -n ${home}`);
    expect(output).toMatch(/closeout delete persistentvolumeclaim\/data .*\n.*closeout delete persistentvolume\//);
  });

  it.concurrent('passes no claim whose disk nothing would be left to delete', async ({ expect }) => {
    const [namespace, driver] = [await lab.kit.namespace(), uniqueName('driver')];
    const common = { accessModes: ['ReadWriteOnce'], storageClassName: '' };
    const [csiDriver, volume, claim] = await Promise.all([
      lab.api.create({ apiVersion: 'storage.k8s.io/v1', kind: 'CSIDriver', metadata: { name: driver }, spec: {} }),
      lab.api.create({
        ...{ apiVersion: 'v1', kind: 'PersistentVolume', metadata: { name: driver } },
        spec: {
          ...{ ...common, capacity: { storage: '1Gi' }, persistentVolumeReclaimPolicy: 'Delete' },
          csi: { driver, volumeHandle: 'disk' },
        },
      }),
      lab.api.create({
        ...{ apiVersion: 'v1', kind: 'PersistentVolumeClaim', metadata: { name: 'data', namespace } },
        spec: { ...common, volumeName: driver, resources: { requests: { storage: '1Gi' } } },
      }),
    ]);
    const { metadata } = await lab.api.waitFor(volume, ({ status }) => status.phase === 'Bound');
    const both = `csidriver/${driver} pvc/data -n ${namespace}`;
    expect.soft(await findings(both)).toEqual({ code: 1, found: ['breakage driver-lost', 'note volume-deleted'] });

    const finalizers = [...metadata.finalizers, 'external-provisioner.volume.kubernetes.io/finalizer'];
    await lab.api.patch(volume, { metadata: { finalizers } });
    expect
      .soft(await findings(`pvc/data -n ${namespace}`))
      .toEqual({ code: 1, found: ['leak provisioner-gone', 'note volume-deleted'] });
    await lab.kit.lease(namespace, driver, 120_000);
    expect.soft((await findings(`pvc/data -n ${namespace}`)).found).toContain('leak provisioner-gone');
    await lab.api.patch(volume, { metadata: { finalizers: metadata.finalizers } });

    const { code } = await lab.kit.user().run(`delete ${both} --yes`);
    const left = await Promise.all([csiDriver, claim].map((one) => lab.api.get(one)));
    expect([code, left.map((one) => one && !one.metadata.deletionTimestamp)]).toEqual([1, [true, true]]);
  });

  it.concurrent('names the claim and pod that lose their disk or driver, and what loses its operator', async ({
    expect,
  }) => {
    const { kit, api } = lab;
    const [home, namespace, user] = [await kit.namespace(), await kit.namespace(), kit.user()];
    const [name, driver] = [uniqueName('pvc'), 'driver.shorthorn.io'];
    const common = { accessModes: ['ReadWriteOnce'], storageClassName: '' };
    const rbac = { apiVersion: 'rbac.authorization.k8s.io/v1', metadata: { name } };
    await kit.crd('shorthorn.io', 'Disk');
    const [disk, volume] = await Promise.all([
      api.create({ apiVersion: 'shorthorn.io/v1', kind: 'Disk', metadata: { name, namespace: home } }),
      api.create({
        ...{ apiVersion: 'v1', kind: 'PersistentVolume', metadata: { name } },
        spec: { ...common, capacity: { storage: '1Gi' }, csi: { driver, volumeHandle: name } },
      }),
      api.create({ apiVersion: 'storage.k8s.io/v1', kind: 'CSIDriver', metadata: { name: driver }, spec: {} }),
      kit.deployment(home, 'shorthorn'),
      api.create({
        ...{ ...rbac, kind: 'ClusterRole' },
        rules: [{ apiGroups: ['shorthorn.io'], resources: ['disks', 'disks/status'], verbs: ['*'] }],
      }),
      api.create({
        ...{ ...rbac, kind: 'ClusterRoleBinding' },
        subjects: [{ kind: 'ServiceAccount', name: 'default', namespace: home }],
        roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'ClusterRole', name },
      }),
    ]);
    await api.create({
      ...{ apiVersion: 'v1', kind: 'PersistentVolumeClaim', metadata: { name: 'data', namespace } },
      spec: { ...common, volumeName: name, resources: { requests: { storage: '1Gi' } } },
    });
    await kit.pod(namespace, 'app', {
      spec: { volumes: [{ name: 'data', persistentVolumeClaim: { claimName: 'data' } }] },
    });
    await api.waitFor(volume, ({ status }) => status.phase === 'Bound');

    const users = `persistentvolumeclaim/data in ${namespace}, pod/app in ${namespace}`;
    expect((await user.run(`check csidriver/${driver}`)).stdout).toMatch(new RegExp(`${users}: .* CSI driver`));
    const refused = await user.run(`delete disks.shorthorn.io/${name} -n ${home} --yes`);
    expect([refused.code, await api.get(disk)]).toEqual([1, disk]);
    expect(refused.stdout).toContain(users);
    expect((await user.run(`check deploy/shorthorn -n ${home}`)).stdout).toContain(
      `disk/${name} in ${home}: these stay, and lose their operator, deployment/shorthorn`,
    );
    expect((await user.follow(refused.stdout)).code).toBe(0);
  });

  const csi = (driver: string, volumeHandle: string) => ({ csi: { driver, volumeHandle } });

  /** A claim in a namespace of its own, bound to a volume on this disk. */
  async function claimOn(source: object, persistentVolumeReclaimPolicy: string) {
    const [namespace, name] = [await lab.kit.namespace(), uniqueName('pv')];
    const common = { accessModes: ['ReadWriteOnce'], storageClassName: '' };
    const volume = await lab.api.create({
      ...{ apiVersion: 'v1', kind: 'PersistentVolume', metadata: { name } },
      spec: { ...common, persistentVolumeReclaimPolicy, capacity: { storage: '1Gi' }, ...source },
    });
    const claim = await lab.api.create({
      ...{ apiVersion: 'v1', kind: 'PersistentVolumeClaim', metadata: { name: 'data', namespace } },
      spec: { ...common, volumeName: name, resources: { requests: { storage: '1Gi' } } },
    });
    await lab.api.waitFor(volume, ({ status }) => status.phase === 'Bound');
    return { namespace, claim };
  }

  const URI = '/subscriptions/1/resourceGroups/MC_shop/providers/Microsoft.Compute/disks/db';
  it.concurrent.for([
    [csi('shares.example.com', 'share'), csi('shares.example.com', 'share')],
    [{ azureDisk: { diskName: 'db', diskURI: URI, kind: 'Managed' } }, csi('disk.csi.azure.com', URI.toLowerCase())],
    [{ gcePersistentDisk: { pdName: 'db' } }, csi('pd.csi.storage.gke.io', 'projects/p/zones/z/disks/db')],
  ])('destroys no disk that a second volume names: %j', async ([first, second], { expect }) => {
    const [old, moved] = await Promise.all([claimOn(first, 'Delete'), claimOn(second, 'Retain')]);
    const lost = { code: 1, found: ['breakage disk-lost', 'note volume-deleted'] };
    expect(await findings(`ns/${old.namespace}`)).toEqual(lost);
    expect(await findings(`ns/${old.namespace} ns/${moved.namespace}`)).toEqual(lost);
    expect(await findings(`ns/${moved.namespace}`)).toEqual({ code: 0, found: ['note volume-retained'] });
    const { code } = await lab.kit.user().run(`delete ns/${old.namespace} --yes`);
    expect([code, (await lab.api.get(old.claim)).metadata.deletionTimestamp]).toEqual([1, undefined]);
  });

  it.concurrent.for(['name', 'uid'])(
    "does not call a disk retained whose driver's object goes: by %s",
    async (key, { expect }) => {
      const [home, group] = [await lab.kit.namespace(), `by-${key}.initech.io`];
      await lab.kit.crd(group, 'LogicalVolume');
      const { metadata } = await lab.api.create({
        apiVersion: `${group}/v1`,
        kind: 'LogicalVolume',
        metadata: { name: `pvc-${key}`, namespace: home },
      });
      const { namespace } = await claimOn(csi(group, metadata[key]), 'Retain');
      expect(await findings(`ns/${namespace} ns/${home}`)).toEqual({ code: 1, found: ['breakage disk-lost'] });
    },
  );

  it.concurrent('a driver does not go before the disk of a claim that is being deleted', async ({ expect }) => {
    const driver = 'early.example.com';
    await lab.api.create({ apiVersion: 'storage.k8s.io/v1', kind: 'CSIDriver', metadata: { name: driver }, spec: {} });
    const { namespace, claim } = await claimOn(csi(driver, 'a'), 'Delete');
    const volumes = [{ name: 'data', persistentVolumeClaim: { claimName: 'data' } }];
    const pod = await lab.kit.pod(namespace, 'backup', { spec: { volumes, nodeName: 'gone' } });
    await lab.api.patch(pod, { status: { phase: 'Succeeded' } }, '/status');
    await lab.api.delete(claim);
    expect((await findings(`pod/backup csidriver/${driver} -n ${namespace}`)).found).toContain('breakage driver-lost');
  });

  it.concurrent("names the claims that KEDA's scaling back would delete", async ({ expect }) => {
    const { kit, api } = lab;
    const [namespace] = await Promise.all([kit.namespace(), kit.crd('keda.sh', 'ScaledObject')]);
    await kit.alive(namespace, 'keda-operator');
    const spec = {
      accessModes: ['ReadWriteOnce'],
      storageClassName: 'none',
      resources: { requests: { storage: '1Gi' } },
    };
    for (const name of ['data-db-0', 'data-db-1'])
      await api.create({ apiVersion: 'v1', kind: 'PersistentVolumeClaim', metadata: { name, namespace }, spec });
    const labels = { app: 'db' };
    await api.create({
      ...{ apiVersion: 'apps/v1', kind: 'StatefulSet', metadata: { name: 'db', namespace } },
      spec: {
        ...{
          replicas: 2,
          selector: { matchLabels: labels },
          template: { metadata: { labels }, spec: { containers: [{ name: 'db', image: 'db' }] } },
        },
        volumeClaimTemplates: [{ metadata: { name: 'data' }, spec }],
        persistentVolumeClaimRetentionPolicy: { whenScaled: 'Delete' },
      },
    });
    await api.create({
      ...{ apiVersion: 'keda.sh/v1', kind: 'ScaledObject', status: { originalReplicaCount: 1 } },
      metadata: { name: 'db', namespace, finalizers: ['finalizer.keda.sh'] },
      spec: { scaleTargetRef: { kind: 'StatefulSet', name: 'db' }, advanced: { restoreToOriginalReplicaCount: true } },
    });
    const { stdout } = await kit.user().run(`delete scaledobject/db -n ${namespace} --dry-run`);
    expect(stdout).toContain(`KEDA will delete persistentvolumeclaim/data-db-1 in ${namespace}.`);

    const labelled = { ...ofRelease('db', namespace), labels: { 'app.kubernetes.io/managed-by': 'Helm' } };
    await api.apply(
      { apiVersion: 'keda.sh/v1', kind: 'ScaledObject', metadata: { name: 'db', namespace, ...labelled } },
      'helm',
    );
    await api.patch(
      { apiVersion: 'v1', kind: 'PersistentVolumeClaim', metadata: { name: 'data-db-1', namespace } },
      { metadata: { annotations: { 'helm.sh/resource-policy': 'keep' } } },
    );
    expect((await findings(`--helm-release db -n ${namespace}`)).found).toContain('breakage kept-destroyed');
  });

  it.concurrent('deletes a snapshot no later than its content, whose controller waits for that', async ({ expect }) => {
    const { kit, api } = lab;
    const group = 'snapshot.storage.k8s.io';
    const [namespace] = await Promise.all([
      kit.namespace(),
      kit.crd(group, 'VolumeSnapshot'),
      kit.crd(group, 'VolumeSnapshotContent', { scope: 'Cluster' }),
    ]);
    const finalizers = (kind: string) => [`snapshot.storage.kubernetes.io/${kind}-bound-protection`];
    const { metadata } = await api.create({
      ...{ apiVersion: `${group}/v1`, kind: 'VolumeSnapshot', status: { boundVolumeSnapshotContentName: 'c' } },
      metadata: { name: 'nightly', namespace, finalizers: finalizers('volumesnapshot') },
    });
    await api.create({
      ...{ apiVersion: `${group}/v1`, kind: 'VolumeSnapshotContent' },
      spec: {
        deletionPolicy: 'Delete',
        driver: 'snaps.example.com',
        volumeSnapshotRef: { namespace, name: 'nightly', uid: metadata.uid },
      },
      metadata: { name: 'c', finalizers: finalizers('volumesnapshotcontent') },
    });
    const { order } = (
      await kit.user().run(`check volumesnapshot/nightly volumesnapshotcontent/c -n ${namespace} -o json`)
    ).json();
    expect(order[0].delete.map(({ name }) => name)).toContain('nightly');

    await kit.alive(namespace, 'snapshot-controller');
    const alone = await kit.user().run(`check volumesnapshot/nightly -n ${namespace}`);
    expect([alone.code, alone.stdout]).toEqual([
      1,
      expect.stringMatching(/waits for volumesnapshotcontent\/c, .* is gone/),
    ]);
    expect((await findings('volumesnapshotcontent/c')).found).toContain('hang in-use');
  });

  it.concurrent("names a Node's local volume", async ({ expect }) => {
    const [name, key] = [uniqueName('host'), 'kubernetes.io/hostname'];
    await lab.api.create({ apiVersion: 'v1', kind: 'Node', metadata: { name, labels: { [key]: name } } });
    const nodeSelectorTerms = [{ matchExpressions: [{ key, operator: 'In', values: [name] }] }];
    await claimOn({ local: { path: '/data' }, nodeAffinity: { required: { nodeSelectorTerms } } }, 'Retain');
    expect(await findings(`node/${name}`)).toEqual({ code: 0, found: ['note volume-pinned'] });
  });

  it.concurrent("knows a driver's DaemonSet by a hint in its socket's folder", async ({ expect }) => {
    const { kit, api } = lab;
    const [namespace, driver] = [await kit.namespace(), 'nfs.csi.k8s.io'];
    await api.create({ apiVersion: 'storage.k8s.io/v1', kind: 'CSIDriver', metadata: { name: driver }, spec: {} });
    await kit.pod(namespace, 'web', { spec: { volumes: [{ name: 'files', csi: { driver } }] } });
    const found = [];
    for (const name of ['csi-smbplugin', 'other-nfs', 'csi-nfsplugin']) {
      const volumes = [{ name: 'socket', hostPath: { path: `/var/lib/kubelet/plugins/${name}` } }];
      const template = { metadata: { labels: { name } }, spec: { containers: [{ name, image: name }], volumes } };
      const spec = { selector: { matchLabels: { name } }, template };
      await api.create({ apiVersion: 'apps/v1', kind: 'DaemonSet', metadata: { name, namespace }, spec });
      found.push((await findings(`ds/${name} -n ${namespace}`)).found);
    }
    expect(found).toEqual([[], ['breakage driver-lost'], ['breakage driver-lost']]);
  });

  it.concurrent('a claim and the pod that owns it wait for each other', async ({ expect }) => {
    const { kit, api } = lab;
    const namespace = await kit.namespace();
    const volumes = [{ name: 'data', persistentVolumeClaim: { claimName: 'data' } }];
    const pod = await kit.pod(namespace, 'driver', { spec: { nodeName: 'spark', volumes } });
    const claim = await api.create({
      ...{ apiVersion: 'v1', kind: 'PersistentVolumeClaim' },
      metadata: { name: 'data', namespace, ...ownedBy(pod, { blockOwnerDeletion: true }) },
      spec: { storageClassName: 'none', accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } },
    });
    expect((await findings(`pod/driver -n ${namespace}`)).code).toBe(0);
    await api.delete(pod, { propagationPolicy: 'Foreground', gracePeriodSeconds: 0 });
    await api.deleting(claim);
    for (const target of ['pvc/data', 'pod/driver'])
      expect((await findings(`${target} -n ${namespace}`)).found).toContain('hang owner-cycle');
    const { code, output } = await kit.user().run(`finish pvc/data -n ${namespace} --yes`);
    expect([code, await api.get(pod), await api.get(claim)], output).toEqual([0, undefined, undefined]);
  });

  it.concurrent('a claim that owns the pod which uses it never goes', async ({ expect }) => {
    const { kit, api } = lab;
    const namespace = await kit.namespace();
    const claim = await api.create({
      ...{ apiVersion: 'v1', kind: 'PersistentVolumeClaim', metadata: { name: 'data', namespace } },
      spec: { storageClassName: 'none', accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } },
    });
    const volumes = [{ name: 'data', persistentVolumeClaim: { claimName: 'data' } }];
    await kit.pod(namespace, 'importer', { metadata: ownedBy(claim), spec: { nodeName: 'importing', volumes } });
    expect([
      await findings(`pvc/data -n ${namespace}`),
      await findings(`pvc/data pod/importer -n ${namespace}`),
    ]).toEqual([
      { code: 1, found: ['hang in-use'] },
      { code: 0, found: [] },
    ]);
  });

  it.concurrent('a pod with an inline volume needs its driver', async ({ expect }) => {
    const [namespace, driver] = [await lab.kit.namespace(), uniqueName('driver')];
    await lab.api.create({ apiVersion: 'storage.k8s.io/v1', kind: 'CSIDriver', metadata: { name: driver }, spec: {} });
    expect(await findings(`csidriver/${driver}`)).toEqual({ code: 0, found: [] });
    await lab.kit.pod(namespace, 'web', { spec: { volumes: [{ name: 'keys', csi: { driver } }] } });
    expect(await findings(`csidriver/${driver}`)).toEqual({ code: 1, found: ['breakage driver-lost'] });
  });

  it.concurrent('an in-tree volume needs the CSI driver that Kubernetes hands it to', async ({ expect }) => {
    const { kit, api } = lab;
    const [namespace, name, driver] = [await kit.namespace(), uniqueName('disk'), 'cinder.csi.openstack.org'];
    const common = { accessModes: ['ReadWriteOnce'], storageClassName: '' };
    const spec = { ...common, capacity: { storage: '1Gi' }, persistentVolumeReclaimPolicy: 'Delete' };
    const [volume] = await Promise.all([
      api.create({
        ...{ apiVersion: 'v1', kind: 'PersistentVolume', metadata: { name } },
        spec: { ...spec, cinder: { volumeID: name } },
      }),
      api.create({
        ...{ apiVersion: 'v1', kind: 'PersistentVolumeClaim', metadata: { name, namespace } },
        spec: { ...common, volumeName: name, resources: { requests: { storage: '1Gi' } } },
      }),
      api.create({ apiVersion: 'storage.k8s.io/v1', kind: 'CSIDriver', metadata: { name: driver }, spec: {} }),
    ]);
    await api.waitFor(volume, ({ status }) => status.phase === 'Bound');
    for (const claim of ['', ` pvc/${name} -n ${namespace}`])
      expect((await findings(`csidriver/${driver}${claim}`)).found).toContain('breakage driver-lost');
  });

  it.concurrent("a volume whose disk's deletion has failed leaks, though it has a finalizer", async ({ expect }) => {
    const name = uniqueName('failed');
    const volume = await lab.api.create({
      ...{
        apiVersion: 'v1',
        kind: 'PersistentVolume',
        metadata: { name, finalizers: ['kubernetes.io/pv-controller'] },
      },
      spec: {
        ...{ accessModes: ['ReadWriteOnce'], capacity: { storage: '1Gi' }, persistentVolumeReclaimPolicy: 'Delete' },
        ...{ nfs: { server: 'files.test', path: '/' }, claimRef: { name: 'gone', namespace: 'default', uid: '1' } },
      },
    });
    await lab.api.waitFor(volume, ({ status }) => status.phase === 'Failed');
    expect((await findings(`pv/${name}`)).found).toContain('leak reclaim-failed');
  });
});
