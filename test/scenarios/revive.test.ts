import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { it, vi } from 'vitest';
import { connect } from '../../src/library/index.ts';
import { type Interceptor, startTap } from '../faults/tap.ts';
import type { Manifest } from '../lab/api.ts';
import type { User } from '../lab/cli.ts';
import { deletionsIn } from '../lab/deletions.ts';
import { microTime, secondAfter } from '../lab/kit.ts';
import { MISSING_IMAGE } from '../lab/kubelet.ts';
import { describeLive } from '../lab/live.ts';
import { file, ownedBy } from '../lab/manifests.ts';
import { Operator, stageOperator } from '../lab/operator.ts';
import { scratchFolder } from '../lab/processes.ts';
import { OLD_VERSION } from '../lab/programs.ts';
import { rulesFor } from '../lab/workload.ts';

const [RBAC, ADMISSION] = ['rbac.authorization.k8s.io/v1', 'admissionregistration.k8s.io/v1'];
const PASSWORD = 'correct-horse-battery';
const KINDS = {
  v1: ['Namespace', 'ServiceAccount', 'ConfigMap', 'Secret', 'Service'],
  'apps/v1': ['Deployment'],
  'batch/v1': ['Job'],
  'coordination.k8s.io/v1': ['Lease'],
  [RBAC]: ['Role', 'RoleBinding', 'ClusterRole', 'ClusterRoleBinding'],
  [ADMISSION]: ['ValidatingWebhookConfiguration'],
};

describeLive('reviving a controller', {}, (lab) => {
  const { run, targetOf } = deletionsIn(lab);

  /** An operator that is not installed, with one database that is being deleted. */
  async function uninstalled() {
    const operator = new Operator(lab.kit);
    const [home, namespace] = await Promise.all([lab.kit.namespace(), lab.kit.namespace(), operator.prepare()]);
    const stuck = async (name: string, where = namespace) => {
      const object = await operator.database(where, name);
      await lab.api.delete(object);
      return object;
    };
    const revive = (manifests: Manifest[]) => `--revive ${operator.finalizer} --revive-from ${file(manifests)}`;
    return {
      operator,
      home,
      namespace,
      stuck,
      revive,
      object: await stuck('orders'),
      manifests: operator.manifests(home),
    };
  }

  /** All that exists and mentions the operator, but for its CRD and its objects. */
  async function tracesOf({ name, finalizer }: Operator): Promise<string[]> {
    const lists = Object.entries(KINDS).flatMap(([apiVersion, kinds]) =>
      kinds.map(async (kind) => {
        const mentions = (object: Manifest) => new RegExp(`${name}\\b|${finalizer}`).test(JSON.stringify(object));
        const found = (await lab.api.list({ apiVersion, kind, metadata: {} })).filter(mentions);
        return found.map(({ metadata }) => `${kind} ${metadata.name}`);
      }),
    );
    return (await Promise.all(lists)).flat();
  }

  function journalOf({ home }: User): string {
    const folder = join(home, 'closeout');
    return readdirSync(folder)
      .map((name) => readFileSync(join(folder, name), 'utf8'))
      .join('');
  }

  async function runThrough(intercept: Interceptor, line: string) {
    const { cluster } = lab.kit;
    const tap = await startTap('kubernetes', cluster.server, intercept, cluster.tls);
    const KUBECONFIG = cluster.kubeconfigFor({ token: cluster.token }, { server: tap.url });
    return lab.kit.user({ KUBECONFIG }).run(line).finally(tap.stop);
  }

  it.concurrent('names the copy of its record that it could not take from a ReplicaSet', async ({ expect }) => {
    const [operator, namespace] = await Promise.all([stageOperator(lab.kit, 'scaled to zero'), lab.kit.namespace()]);
    const object = await operator.database(namespace, 'orders');
    await lab.api.delete(object);
    const { code, stdout } = await runThrough(
      ({ call, forward }) => forward(call.name === 'LIST replicasets' ? { user: 'nobody' } : {}),
      `finish ${targetOf(object)} --revive ${operator.finalizer} --yes`,
    );
    expect(stdout).toMatch(
      /may still have a copy.*kubectl annotate replicasets --all -n \S+ closeout.dev\/opening-\S+-\n/,
    );
    expect(code).toBe(0);
  });

  it.concurrent.for(['stays', 'is abandoned'])(
    'undo names what the controller destroyed, if another finalizer %s',
    async (fate, { expect }) => {
      const [operator, namespace] = await Promise.all([stageOperator(lab.kit, 'scaled to zero'), lab.kit.namespace()]);
      const other = 'unheard-of.test/x';
      const object = await operator.database(namespace, 'orders', {}, { finalizers: [operator.finalizer, other] });
      await lab.api.delete(object);
      const user = lab.kit.user();
      const abandon = fate === 'stays' ? '' : ` --abandon ${other}`;
      const { stdout } = await user.run(`finish ${targetOf(object)} --revive ${operator.finalizer} --yes${abandon}`);
      const undone = await user.run(`undo ${/as run (\S+)\./.exec(stdout)?.[1]} --yes`);
      expect([undone.code, undone.stdout]).toEqual([
        1,
        expect.stringMatching(/whatever .* removed .*database\/orders/),
      ]);
    },
  );

  it.concurrent('removes all that it made, though its clock is ahead of the server', async ({ expect }) => {
    const { operator, object, revive, manifests } = await uninstalled();
    const user = lab.kit.user();
    user.clock.advance(10_000);
    const { code, output } = await user.run(`finish ${targetOf(object)} ${revive(manifests)} --yes`);
    expect([code, await lab.api.get(object), await tracesOf(operator)], output).toEqual([0, undefined, []]);
  });

  it.concurrent('leaves what a tool adopts just before it would be deleted', async ({ expect }) => {
    const { operator, object, revive, manifests } = await uninstalled();
    const asItIs = async () => {
      const { name, namespace, labels } = (await lab.api.get(manifests[1])).metadata;
      return { ...manifests[1], metadata: { name, namespace, labels } };
    };
    const { code, stdout } = await runThrough(
      async ({ call, forward }) => {
        if (call.name === 'DELETE serviceaccounts') await lab.api.apply(await asItIs(), 'helm');
        return forward();
      },
      `finish ${targetOf(object)} ${revive(manifests)} --yes`,
    );
    expect(stdout).toContain('it has been changed by helm');
    expect([code, await tracesOf(operator)]).toEqual([1, [`ServiceAccount ${operator.name}`]]);
  });

  it.concurrent('leaves the older objects that the controller made dependents of its Deployment or namespace', async ({
    expect,
  }) => {
    const { kit, api } = lab;
    const { operator, home, namespace, object, revive, manifests } = await uninstalled();
    const older = [await kit.configMap(home, 'settings'), await kit.configMap(namespace, 'settings')];
    await secondAfter(older[1].metadata.creationTimestamp);
    const owners: Manifest[] = [];
    const adopt = async (dependent: Manifest, owner: Manifest) => {
      owners.push(await api.get(owner));
      await api.patch(dependent, { metadata: ownedBy(owners.at(-1)) });
    };
    operator.onStart = () => adopt(older[0], manifests[0]);
    const first = await run('finish', object, `${revive(manifests)} --yes`);

    const second = await operator.database(namespace, 'invoices');
    await api.delete(second);
    operator.onStart = async () => {
      const all = await api.list({ apiVersion: 'apps/v1', kind: 'Deployment', metadata: {} });
      const { metadata } = all.find(({ metadata }) => metadata.name === operator.name);
      await adopt(older[1], kit.namespaceRef(metadata.namespace));
    };
    const moved = await run('finish', second, `${revive(operator.manifests('missing'))} --yes`);

    expect([first.code, moved.code, owners.length], first.output + moved.output).toEqual([0, 0, 2]);
    const now = (await Promise.all(older.map((one) => api.get(one)))).map((one) => one?.metadata);
    expect(now.map((one) => [one?.uid, one?.ownerReferences])).toEqual(
      older.map((one) => [one.metadata.uid, undefined]),
    );
    expect(await tracesOf(operator)).toEqual([]);
  });

  // Alone, as every other run would name the record.
  it.for([
    ['leaves', 'kubectl-create', true],
    ['removes', 'manager', false],
  ] as const)('%s a temporary namespace in which %s has made an object', async ([, manager, stays], { expect }) => {
    const { kit, api } = lab;
    const { operator, object, revive } = await uninstalled();
    let made: Manifest;
    operator.onStart = async () => {
      const all = await api.list({ apiVersion: 'apps/v1', kind: 'Deployment', metadata: {} });
      const { metadata } = all.find(({ metadata }) => metadata.name === operator.name);
      const secret = { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'notes', namespace: metadata.namespace } };
      made = await api.create({ ...secret, stringData: { a: 'b' } }, manager);
    };
    const { code, output } = await run('finish', object, `${revive(operator.manifests('missing'))} --yes`);
    if (stays) await api.patch(kit.namespaceRef(made.metadata.namespace), { metadata: { annotations: null } });
    expect([code, await api.get(made), await api.get(object)], output).toEqual(
      stays ? [1, made, undefined] : [0, undefined, undefined],
    );
    expect(output.includes('it may be in use: secret/notes'), output).toBe(stays);
  });

  it.concurrent('leaves the claim that scaling a StatefulSet back would delete', async ({ expect, skip }) => {
    skip(process.env.LAB_KUBERNETES === OLD_VERSION, 'that server drops the retention policy');
    const { operator, home, object, manifests } = await uninstalled();
    const [workload, ...rest] = manifests;
    const spec = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } };
    const metadata = { name: `state-${operator.name}-0`, namespace: home };
    const claim = await lab.api.create({ apiVersion: 'v1', kind: 'PersistentVolumeClaim', metadata, spec });
    for (const manifest of rest) await lab.api.create(manifest);
    await lab.api.create({
      ...{ ...workload, kind: 'StatefulSet' },
      spec: {
        ...{ ...workload.spec, replicas: 0, volumeClaimTemplates: [{ metadata: { name: 'state' }, spec }] },
        persistentVolumeClaimRetentionPolicy: { whenScaled: 'Delete' },
      },
    });
    const { output } = await run('finish', object, `--revive ${operator.finalizer} --yes --timeout 8s`);
    const now = (await lab.api.get(claim))?.metadata;
    expect([now?.uid, now?.deletionTimestamp, now?.ownerReferences], output).toEqual([
      claim.metadata.uid,
      undefined,
      undefined,
    ]);
    expect(output).toContain(`would delete persistentvolumeclaim/${metadata.name}`);
    expect(output).toMatch(/kubectl patch statefulset\S+ .*"whenScaled":"Retain"/);
  });

  /** A controller of the catalog at zero replicas, and whether a run has scaled it. */
  async function stopped(name: string, group: string, resource: string) {
    const namespace = await lab.kit.namespace();
    const metadata = { name: `${name}-${namespace}` };
    await lab.api.create({ apiVersion: RBAC, kind: 'ClusterRole', metadata, rules: rulesFor(group, resource) });
    await lab.api.create({
      ...{ apiVersion: RBAC, kind: 'ClusterRoleBinding', metadata },
      roleRef: { kind: 'ClusterRole', ...metadata },
      subjects: [{ kind: 'ServiceAccount', name: 'default', namespace }],
    });
    const deployment = await lab.kit.deployment(namespace, name, { replicas: 0 });
    return { namespace, wasScaled: async () => (await lab.api.get(deployment)).metadata.generation > 1 };
  }

  it.concurrent.for([
    [
      'snapshot-controller',
      'snapshot.storage.k8s.io',
      'VolumeSnapshot',
      ['snapshot.storage.kubernetes.io/volumesnapshot-bound-protection'],
    ],
    [
      'cnrm-deletiondefender',
      'sql.cnrm.cloud.google.com',
      'SQLInstance',
      ['cnrm.cloud.google.com/deletion-defender', 'cnrm.cloud.google.com/finalizer'],
    ],
  ] as const)(
    'does not take %s to only remove a protection finalizer',
    async ([name, group, kind, finalizers], { expect }) => {
      await lab.kit.crd(group, kind);
      const { namespace, wasScaled } = await stopped(name, group, `${kind.toLowerCase()}s`);
      const [named] = await Promise.all(
        ['named', 'other'].map(async (name) => {
          const object = await lab.api.create({
            apiVersion: `${group}/v1`,
            kind,
            metadata: { name, namespace, finalizers },
          });
          await lab.api.delete(object);
          return object;
        }),
      );
      const { output } = await run('finish', named, `--revive ${finalizers[0]} --yes --timeout 1s`);
      expect([await wasScaled(), output]).toEqual([
        false,
        expect.stringContaining('1 deletion that you have not named'),
      ]);
    },
  );

  it.concurrent('does not start a provisioner unasked that would delete the disk of a released volume', async ({
    expect,
  }) => {
    const { wasScaled } = await stopped('csi-provisioner', '', 'persistentvolumes');
    const finalizer = 'external-provisioner.volume.kubernetes.io/finalizer';
    const volume = async (name: string, finalizers: string[]) => {
      const object = await lab.api.create({
        apiVersion: 'v1',
        kind: 'PersistentVolume',
        metadata: { name, finalizers, annotations: { 'pv.kubernetes.io/provisioned-by': 'disks.test' } },
        spec: {
          ...{ accessModes: ['ReadWriteOnce'], capacity: { storage: '1Gi' }, persistentVolumeReclaimPolicy: 'Delete' },
          csi: { driver: 'disks.test', volumeHandle: name },
          claimRef: { namespace: 'default', name, uid: 'gone' },
        },
      });
      return lab.api.waitFor(object, ({ status }) => status.phase === 'Released');
    };
    const [named] = await Promise.all([volume('named', [finalizer]), volume('released', [])]);
    await lab.api.delete(named);
    const { output } = await run('finish', named, `--revive ${finalizer} --yes --timeout 1s`);
    expect([await wasScaled(), output]).toEqual([false, expect.stringMatching(/volume\/released.*--include-live/s)]);

    const line = `finish pv/named --revive ${finalizer} --include-live --timeout 1s`;
    const { screen } = await lab.kit.user().atTerminal(line, [() => volume('later', []).then(() => 'y'), 'n']);
    expect([await wasScaled(), screen]).toEqual([false, expect.stringMatching(/Since the last plan.*volume\/later/)]);
  });

  it.concurrent('names the claim that would go with another deletion', async ({ expect }) => {
    const [group, finalizer] = ['stores.test', 'stores.test/cleanup'];
    await lab.kit.crd(group, 'Store');
    const { namespace, wasScaled } = await stopped('stores-operator', group, 'stores');
    const [named, other] = await Promise.all(
      ['named', 'other'].map((name) =>
        lab.api.create(
          { apiVersion: `${group}/v1`, kind: 'Store', metadata: { name, namespace, finalizers: [finalizer] } },
          'stores-operator',
        ),
      ),
    );
    const ownerReferences = [{ apiVersion: other.apiVersion, kind: 'Store', name: 'other', uid: other.metadata.uid }];
    await lab.api.create({
      ...{ apiVersion: 'v1', kind: 'PersistentVolumeClaim', metadata: { name: 'data', namespace, ownerReferences } },
      spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } },
    });
    await Promise.all([named, other].map((one) => lab.api.delete(one)));
    const { output } = await run('finish', named, `--revive ${finalizer} --yes --timeout 1s`);
    expect([await wasScaled(), output]).toEqual([
      false,
      expect.stringMatching(/not named: .*then deletes persistentvolumeclaim\/data/),
    ]);
  });

  it.concurrent.for([
    ['a role for a type with no status', 'objectstore.test', 'objectstore.test'],
    ['its field manager', 'archive.test', '*'],
  ])('ties a deletion in another API group to it by %s', async ([, group, granted], { expect }) => {
    const { kit, api } = lab;
    const operator = new Operator(kit);
    const [home, namespace] = await Promise.all([kit.namespace(), kit.namespace(), kit.crd(group, 'Bucket')]);
    const role = (await operator.install(home)).find(({ kind }) => kind === 'ClusterRole');
    await operator.become('scaled to zero');
    const value = { apiGroups: [granted], resources: ['buckets'], verbs: ['*'] };
    await api.patch(role, [{ op: 'add', path: '/rules/-', value }]);
    const metadata = { name: 'other', namespace, finalizers: [`${group}/cleanup`] };
    const manager = granted === '*' ? operator.name : 'manager';
    const other = await api.create({ apiVersion: `${group}/v1`, kind: 'Bucket', metadata }, manager);
    operator.onStart = ({ api }) => api.patch(other, { metadata: { finalizers: null } });
    const object = await operator.database(namespace, 'orders');
    await Promise.all([object, other].map((one) => api.delete(one)));
    const { output } = await run('finish', object, `--revive ${operator.finalizer} --yes`);
    expect(await api.finalizersOf(other), output).toEqual(metadata.finalizers);
    expect(output).toContain('not named: bucket/other');
  });

  it('asks again about a deletion that began after the plan was shown', async ({ expect }) => {
    const [operator, namespace] = await Promise.all([stageOperator(lab.kit, 'scaled to zero'), lab.kit.namespace()]);
    const [shown, later] = await Promise.all(['shown', 'later'].map((name) => operator.database(namespace, name)));
    await lab.api.delete(shown);
    const line = `finish --all -n ${namespace} --older-than 0s --revive ${operator.finalizer}`;
    const { screen } = await lab.kit.user().atTerminal(line, [() => lab.api.delete(later).then(() => 'y'), 'n']);
    expect([operator.databases.size, screen]).toEqual([2, expect.stringMatching(/Since the last plan.*\/later/)]);
  });

  it.concurrent("ties the catalog's other finalizers to a controller that has another name", async ({ expect }) => {
    const { kit, api } = lab;
    const [operator, group] = [new Operator(kit), 'cluster.x-k8s.io'];
    const [home, namespace] = await Promise.all([kit.namespace(), kit.namespace(), operator.prepare()]);
    const [machine, cluster] = await Promise.all(
      ['Machine', 'Cluster'].map(async (kind) => {
        await kit.crd(group, kind);
        const metadata = { name: 'one', namespace, finalizers: [`${kind.toLowerCase()}.${group}`] };
        const object = await api.create({ apiVersion: `${group}/v1`, kind, metadata });
        await api.delete(object);
        return object;
      }),
    );
    const manifests = operator.manifests(home);
    manifests[2].rules.push({ apiGroups: [group], resources: ['machines', 'clusters'], verbs: ['*'] });
    const finalizers = null;
    operator.onStart = ({ api }) =>
      Promise.all([machine, cluster].map((one) => api.patch(one, { metadata: { finalizers } })));
    const flags = `--revive machine.${group} --revive-from ${file(manifests)} --yes --timeout 20s`;
    const { output } = await run('finish', machine, flags);
    expect(await api.get(cluster), output).toBeDefined();
    expect(output).toMatch(/not named: cluster\S*\/one.*the whole workload cluster/);
  });

  it.concurrent('names the disk of another claim that the controller would let go', async ({ expect }) => {
    const finalizer = 'snapshot.storage.kubernetes.io/pvc-as-source-protection';
    const { namespace, wasScaled } = await stopped('snapshot-controller', '', 'persistentvolumeclaims');
    const [accessModes, size] = [['ReadWriteOnce'], { storage: '1Gi' }];
    await lab.api.create({
      ...{ apiVersion: 'v1', kind: 'PersistentVolume', metadata: { name: namespace } },
      spec: { accessModes, capacity: size, persistentVolumeReclaimPolicy: 'Delete', hostPath: { path: '/none' } },
    });
    for (const [name, volumeName] of [['named'], ['other', namespace]])
      await lab.api.delete(
        await lab.api.create({
          ...{ apiVersion: 'v1', kind: 'PersistentVolumeClaim' },
          metadata: { name, namespace, finalizers: [finalizer] },
          spec: { accessModes, volumeName, storageClassName: 'none', resources: { requests: size } },
        }),
      );
    const line = `finish pvc/named -n ${namespace} --revive ${finalizer} --yes --timeout 1s`;
    const { output } = await lab.kit.user().run(line);
    expect([await wasScaled(), output]).toEqual([
      false,
      expect.stringMatching(/not named: persistentvolumeclaim\/other.*is destroyed/),
    ]);
  });

  it.concurrent("does not rule out a revival's bindings for a user who cannot list them", async ({ expect }) => {
    const apiGroups = ['', 'apps', 'admissionregistration.k8s.io', 'apiextensions.k8s.io'];
    const name = await lab.kit.userWith([{ apiGroups, resources: ['*'], verbs: ['*'] }]);
    const { code, stdout } = await lab.kit.user().run(`undo 20270101-000000-abcdef --temporary --yes --as ${name}`);
    expect([code, stdout]).toEqual([1, expect.stringMatching(/Not seen.*rolebindings/s)]);
  });

  it.concurrent('offers no revival of a controller that is a DaemonSet', async ({ expect }) => {
    const { output } = await run(
      'why',
      await lab.kit.held(await lab.kit.namespace(), 'held', 'velero.io/pod-volume-finalizer'),
    );
    expect(output).not.toContain('--revive');
    expect(output).toContain('DaemonSet');
  });

  /** An operator at zero replicas that may write Leases and webhook configurations anywhere. */
  async function powerful() {
    const operator = new Operator(lab.kit);
    const [home, namespace] = await Promise.all([lab.kit.namespace(), lab.kit.namespace()]);
    await operator.install(home);
    const value = {
      apiGroups: ['admissionregistration.k8s.io', 'coordination.k8s.io'],
      resources: ['validatingwebhookconfigurations', 'leases'],
      verbs: ['create', 'update', 'patch'],
    };
    await lab.api.patch(operator.installed[2], [{ op: 'add', path: '/rules/-', value }]);
    await operator.become('scaled to zero');
    const object = await operator.database(namespace, 'orders');
    await lab.api.delete(object);
    return { operator, home, line: `finish ${targetOf(object)} --revive ${operator.finalizer} --yes` };
  }
  const isScaleDown = ({ name, body }) =>
    name === 'PATCH deployments' && body.includes('"/spec/replicas","value":0') && !body.includes('opening');
  const FAILED = { status: 500, headers: {}, body: Buffer.from('etcdserver: leader changed') };

  it.concurrent('removes its webhook though a read fails once it has been scaled down', async ({ expect }) => {
    const { operator, home, line } = await powerful();
    const clientConfig = { service: { namespace: home, name: operator.name } };
    const webhook = lab.kit.webhookManifest({ resources: ['nothings'], clientConfig });
    operator.onStart = ({ api }) => api.create(webhook, 'manager');
    let reads: number;
    const { code, output } = await runThrough(async ({ call, forward }) => {
      if (isScaleDown(call)) reads ??= 0;
      return reads !== undefined && call.name === 'GET deployments' && ++reads === 2 ? FAILED : forward();
    }, line);
    expect(output).toContain(`it registered validatingwebhookconfiguration/${webhook.metadata.name}`);
    expect([code, await lab.api.get(webhook)]).toEqual([0, undefined]);
  });

  it.concurrent("leaves a namesake's Lease while the workloads cannot be listed", async ({ expect }) => {
    const [{ operator, line }, namespace] = await Promise.all([powerful(), lab.kit.namespace()]);
    let lease: Manifest;
    let failures = 0;
    const { code } = await runThrough(async ({ call, forward }) => {
      if (!lease && isScaleDown(call)) {
        await lab.kit.deployment(namespace, operator.name, { replicas: 0 });
        const spec = { holderIdentity: `${operator.name}-7d9f8c6b5d-x2x4z_1`, renewTime: microTime() };
        const metadata = { name: 'other.example.org', namespace };
        lease = await lab.api.create(
          { apiVersion: 'coordination.k8s.io/v1', kind: 'Lease', metadata, spec },
          'manager',
        );
      }
      if (!lease || call.name !== 'LIST deployments' || call.address.includes('/namespaces/')) return forward();
      failures++;
      return FAILED;
    }, line);
    expect([failures > 0, code === 0, await lab.api.get(lease)]).toEqual([true, false, lease]);
  });

  it.concurrent('scales one up, and afterwards it is as it was, with no Lease that looks alive', async ({ expect }) => {
    const [operator, namespace] = await Promise.all([stageOperator(lab.kit, 'scaled to zero'), lab.kit.namespace()]);
    const [object, live] = [await operator.database(namespace, 'orders'), await operator.database(namespace, 'users')];
    await lab.api.delete(object);
    const [deployment] = operator.installed;
    const { metadata, spec } = await lab.kit.settled(deployment);
    const flag = `--revive ${operator.finalizer}`;
    expect((await run('why', object)).stdout).toContain(`closeout finish ${targetOf(object)} ${flag}\n`);

    const { code, output } = await run('finish', object, `${flag} --yes`);

    expect([code, [...operator.databases]], output).toEqual([0, [`${namespace}/users`]]);
    expect(output).toContain(`It also acts on 1 live object: database/users in ${namespace}.`);
    expect(await lab.api.get(live)).toEqual(live);
    const after = await lab.kit.settled(deployment);
    const owned = ({ managedFields }: Manifest) => managedFields.filter(({ subresource }) => !subresource);
    expect([after.spec, after.metadata.annotations, owned(after.metadata)]).toEqual([
      spec,
      metadata.annotations,
      owned(metadata),
    ]);
    const inHome = (apiVersion: string, kind: string) =>
      lab.api.list({ apiVersion, kind, metadata: { namespace: metadata.namespace } });
    expect((await inHome('coordination.k8s.io/v1', 'Lease')).map((lease) => lease.spec)).toEqual([
      { leaseDurationSeconds: 15 },
    ]);
    expect(JSON.stringify(await inHome('apps/v1', 'ReplicaSet'))).not.toContain('closeout');
  });

  it.concurrent('creates only what one needs to run, and removes that and what it registered', async ({ expect }) => {
    const { operator, home, namespace, object, manifests } = await uninstalled();
    const { name, finalizer, group } = operator;
    const labels = { 'helm.sh/chart': 'db-operator-1.4.2' };
    const annotations = { 'meta.helm.sh/release-name': 'db', 'meta.helm.sh/release-namespace': home };
    await lab.api.patch(operator.crd(), { metadata: { labels, annotations } });
    const live = await operator.database(namespace, 'users', {}, { finalizers: [] });
    const own = await lab.kit.configMap(home, `${name}-settings`);
    const webhook = (title: string) => ({
      ...lab.kit.webhookManifest({ resources: ['nothings'], clientConfig: { service: { namespace: home, name } } }),
      metadata: { name: `${name}-${title}` },
    });
    const [deployment, , role, binding] = manifests;
    const envFrom = [{ secretRef: { name: `${name}-login` } }, { configMapRef: { name: own.metadata.name } }];
    Object.assign(deployment.spec.template.spec.containers[0], {
      envFrom,
      args: ['--deletion-policy', 'delete', `--api-token=${PASSWORD.length}x`],
    });
    role.rules.push({
      apiGroups: ['admissionregistration.k8s.io', ''],
      resources: ['validatingwebhookconfigurations', 'secrets'],
      verbs: ['create'],
    });
    binding.subjects.push({ kind: 'Group', name: 'system:authenticated' });
    const inHome = (kind: string, title: string, rest = {}, metadata = {}) => ({
      apiVersion: 'v1',
      kind,
      metadata: { name: `${name}-${title}`, namespace: home, ...metadata },
      ...rest,
    });
    const chart = [
      ...manifests,
      ...[operator.crd(), webhook('chart'), { ...operator.manifest(home, 'sample'), spec: {} }],
      inHome('Secret', 'login', { stringData: { password: PASSWORD } }),
      inHome('Secret', 'unused', { stringData: { password: PASSWORD } }),
      inHome('ConfigMap', 'settings', { data: { a: 'changed' } }),
      inHome('ConfigMap', 'hook', {}, { annotations: { 'helm.sh/hook': 'pre-install' } }),
      { ...deployment, metadata: { name: `${name}-webhook`, namespace: home } },
    ];
    let whileRunning: { traces: string[]; password: string; subjects: object[] };
    operator.onStart = async ({ api }) => {
      const secret = await lab.api.get(inHome('Secret', 'login'));
      const bound = await lab.api.get({ ...binding, metadata: { name: `closeout-revive-${name}-${name}` } });
      whileRunning = {
        traces: await tracesOf(operator),
        password: atob(secret.data.password),
        subjects: bound.subjects,
      };
      await lab.api.create({ ...inHome('Secret', 'certificate'), metadata: { name: 'certificate', namespace: home } });
      await api.must('POST', `/apis/${ADMISSION}/validatingwebhookconfigurations?fieldManager=manager`, webhook('own'));
      const path = `/apis/${group}/v1/namespaces/${namespace}/databases/users?fieldManager=manager`;
      await api.must('PATCH', path, { metadata: { finalizers: [finalizer] } }, 'application/merge-patch+json');
    };
    const line = `finish ${targetOf(object)} --revive ${finalizer} --revive-from -`;
    const [user, input] = [lab.kit.user(), readFileSync(file(chart), 'utf8')];
    expect((await run('why', object)).stdout).toContain(
      `helm template db REPO/db-operator --version 1.4.2 --namespace=${home} | closeout ${line}\n`,
    );

    const refused = await user.run(`${line} --yes`, { input });
    expect([refused.code, await tracesOf(operator)]).toEqual([1, [`ConfigMap ${name}-settings`]]);
    expect(refused.stdout).toMatch(/would also act on 1 live object.*database\/users[\s\S]* --include-live\n/);
    expect(refused.stdout).toMatch(/--revive-from PIPED_INPUT [\s\S]*\nPIPED_INPUT stands for what you piped in/);

    const { code, output } = await user.run(`${line} --include-live --yes`, { input });

    expect([code, await lab.api.get(object)], output).toEqual([0, undefined]);
    expect(whileRunning).toMatchObject({ password: PASSWORD, subjects: [{ kind: 'ServiceAccount', name }] });
    expect(whileRunning.traces.filter((trace) => !/^(Cluster)?Role/.test(trace))).toEqual([
      ...[`ServiceAccount ${name}`, `ConfigMap ${name}-settings`, `Secret ${name}-login`, `Deployment ${name}`],
    ]);
    expect([await tracesOf(operator), await lab.api.get(own)]).toEqual([[`ConfigMap ${name}-settings`], own]);
    for (const said of [
      `image lab.test/${name}:1`,
      `may * databases.${group}`,
      'They set --deletion-policy delete, --api-token=[redacted]',
      `${finalizer} on database/${live.metadata.name}`,
    ])
      expect(output).toContain(said);
    // A webhook that another test makes meanwhile is rightly named too.
    expect(output).toMatch(new RegExp(`may have created these, which stay: [^;\\n]*secret/certificate in ${home}`));
    expect(refused.output + output + journalOf(user)).not.toMatch(new RegExp(`${PASSWORD}|${btoa(PASSWORD)}`));
  });

  it.concurrent('uses a temporary namespace where its own is terminating, and says what that widens or breaks', async ({
    expect,
  }) => {
    const { operator, namespace, object, revive } = await uninstalled();
    const manifests = operator.manifests(namespace, namespace);
    manifests[0].spec.template.spec.containers[0].env[1] = {
      name: 'WATCH_NAMESPACE',
      valueFrom: { fieldRef: { fieldPath: 'metadata.namespace' } },
    };
    manifests[1].metadata.annotations = { 'eks.amazonaws.com/role-arn': 'arn:aws:iam::123456789012:role/db' };
    await lab.kit.deleteNamespace(namespace, object);

    const { code, output } = await lab.kit.user().run(`finish ns/${namespace} ${revive(manifests)} --yes`);

    expect([code, [...operator.databases], await tracesOf(operator)], output).toEqual([0, [], []]);
    expect(output).toMatch(/are wider than in the manifests/);
    expect(output).not.toContain('earlier revival');
    expect(output).toMatch(/temporary namespace, as \S+ is terminating\. The cloud identity in eks\S+ is tied/);
    expect(output).toContain(`WATCH_NAMESPACE=${namespace}`);
  });

  it.concurrent('refuses until the other deletions that it would finish are named, as under a terminating CRD', async ({
    expect,
  }) => {
    const { operator, object, stuck, revive, manifests } = await uninstalled();
    const other = await stuck('invoices', await lab.kit.namespace());
    const [user, flags] = [lab.kit.user(), `${revive(manifests)} --yes`];
    const alone = await user.run(`finish ${targetOf(object)} ${flags}`);
    expect(alone.stdout).toContain(
      `database/invoices in ${other.metadata.namespace} (it is no target), for which it runs its cleanup`,
    );

    await lab.api.delete(operator.crd());
    const byCrd = await user.run(`finish crd/${operator.crd().metadata.name} ${flags}`);
    expect(byCrd.stdout).toMatch(/orders in \S+ \(its CRD \S+ is being deleted/);
    expect([alone.code, byCrd.code, operator.databases.size, await tracesOf(operator)]).toEqual([1, 1, 2, []]);

    const named = await user.follow(byCrd.stdout);
    expect([named.code, operator.databases.size, await tracesOf(operator)], named.output).toEqual([0, 0, []]);
  });

  it.concurrent('says what the objects that it prunes will destroy in their turn', async ({ expect }) => {
    const { operator, namespace, object, revive, manifests } = await uninstalled();
    const child = await operator.database(namespace, 'child');
    await lab.api.patch(child, { spec: { resourceRefs: [{ apiVersion: 'v1', kind: 'Namespace', name: 'default' }] } });
    await lab.api.patch(object, { spec: { resourceRefs: [{ ...child.metadata, ...child, spec: null }] } });
    const { stdout } = await run('finish', object, `${revive(manifests)} --include-live --dry-run`);
    expect(stdout).toMatch(/database\/child in \S+ goes with that, for which it .*namespace\/default/);
  });

  it.concurrent('begins nothing that the user could not put back', async ({ expect }) => {
    const { operator, object, revive, manifests } = await uninstalled();
    const verbs = ['get', 'list', 'create', 'patch', 'bind', 'escalate'];
    const user = await lab.kit.userWith([{ apiGroups: ['*'], resources: ['*'], verbs }]);
    const { code, stdout } = await run('finish', object, `${revive(manifests)} --as ${user} --yes`);
    expect(stdout).toMatch(/could not put things back.*delete clusterrolebindings/);
    expect([code, await tracesOf(operator)]).toEqual([1, []]);
  });

  it.concurrent("takes nothing of another's for a forged record, or a look-alike", async ({ expect }) => {
    const { operator, home, object, revive, manifests } = await uninstalled();
    const tenant = await lab.kit.namespace();
    const revival = { finalizer: 'example.com/forged', since: 0 };
    const forge = (one: Manifest, bypass: object) => {
      const record = {
        formatVersion: 1,
        run: 'forged',
        expires: '2999-01-01T00:00:00Z',
        bypass: { ...bypass, revival },
      };
      const annotations = { 'closeout.dev/opening-forged-1': JSON.stringify(record) };
      return lab.api.patch(one, { metadata: { annotations } });
    };
    const clientConfig = { service: { namespace: tenant, name: 'none' } };
    const others = await Promise.all([
      lab.kit.lease(home, 'scheduler'),
      lab.kit.lease(tenant, 'neighbour').then((lease) => lab.api.patch(lease, { spec: { holderIdentity: '' } })),
      lab.api.create(lab.kit.webhookManifest({ resources: ['nothings'], clientConfig })),
      forge(lab.kit.namespaceRef(home), { via: 'created', key: `namespaces//${home}` }),
    ]);
    await forge(await lab.kit.deployment(tenant, 'holder', { replicas: 0 }), { via: 'scale', from: 0, to: 1 });
    await lab.kit.deployment(tenant, operator.name, { replicas: 0 });

    const undone = await lab.kit.user().run('undo forged --temporary --yes');

    expect([undone.code, await Promise.all(others.map((one) => lab.api.get(one)))], undone.output).toEqual([0, others]);
    const { stdout } = await run('finish', object, `${revive(manifests)} --dry-run`);
    expect(stdout).toContain(`deployment/${operator.name} in ${home}`);
  });

  it.concurrent.for<[string, (manifests: Manifest[], container: Manifest, operator: Operator) => unknown, RegExp]>([
    ['its image', (_, container) => Object.assign(container, { image: MISSING_IMAGE }), /cannot start: .*ErrImagePull/],
    [
      'a Secret',
      (_, container) => Object.assign(container, { envFrom: [{ secretRef: { name: 'login' } }] }),
      /needs Secret login/,
    ],
    [
      'a right',
      ([, , role]) => Object.assign(role.rules[0], { verbs: ['list', 'watch'] }),
      /no workload in the manifests may update/,
    ],
    [
      'a right in that namespace',
      ([{ metadata }, , , binding]) =>
        Object.assign(binding, {
          kind: 'RoleBinding',
          metadata: { ...binding.metadata, namespace: metadata.namespace },
        }),
      /no right to update database\/orders/,
    ],
    [
      'admission',
      ([deployment]) => Object.assign(deployment.spec.template.spec, { priorityClassName: 'lost' }),
      /cannot start: .*no PriorityClass/,
    ],
    [
      'a crash',
      (manifests, _, operator) => {
        manifests.push({ apiVersion: 'v1', kind: 'Secret', metadata: { name: 'login' }, data: { a: btoa(PASSWORD) } });
        operator.onStart = () => Promise.reject(new Error(`panic: no region for ${PASSWORD}`));
      },
      /CrashLoopBackOff.*panic: no region for \[redacted\]/,
    ],
  ])('says at once that %s keeps it from starting, and leaves nothing', async ([, spoil, reason], { expect }) => {
    const { operator, object, revive, manifests } = await uninstalled();
    spoil(manifests, manifests[0].spec.template.spec.containers[0], operator);
    const { code, stdout } = await run('finish', object, `${revive(manifests)} --yes`);
    expect(stdout).toMatch(reason);
    expect([code, await lab.api.finalizersOf(object), await tracesOf(operator)]).toEqual([1, [operator.finalizer], []]);
  });

  it.concurrent('is done by the library, which applies no other manifests than those that it planned', async ({
    expect,
    onTestFinished,
  }) => {
    const { operator, namespace, object, manifests } = await uninstalled();
    vi.stubEnv('XDG_STATE_HOME', scratchFolder());
    onTestFinished(() => void vi.unstubAllEnvs());
    const cluster = await connect({ kubeconfig: lab.kit.cluster.kubeconfig });
    const targets = [`database.${operator.group}/${namespace}/orders`];
    const plan = await cluster.plan({ targets, revive: operator.finalizer, reviveFrom: file(manifests) });
    expect(plan.steps.at(-1).details).toEqual([`image lab.test/${operator.name}:1`]);

    manifests[2].rules[1].verbs.push('delete');
    const wider = await cluster.apply({ ...plan, request: { ...plan.request, reviveFrom: file(manifests) } });
    expect([wider.ending, await tracesOf(operator)]).toEqual(['not-approved', []]);
    expect([(await cluster.apply(plan)).complete, await lab.api.get(object), await tracesOf(operator)]).toEqual([
      true,
      undefined,
      [],
    ]);
  });

  it.concurrent('shows its errors, and puts things back at Ctrl-C and at the timeout', async ({ expect }) => {
    const { operator, object, revive, manifests } = await uninstalled();
    await lab.api.patch(object, { spec: { secretRef: { name: 'lost' } } });
    const running = lab.kit.user().start(`finish ${targetOf(object)} ${revive(manifests)} --yes`);
    await running.printed(`${operator.name} reports: log: Reconciler error`);
    running.interrupt();
    expect([(await running.ended).code, await tracesOf(operator)]).toEqual([130, []]);

    const late = await run('finish', object, `${revive(manifests)} --yes --timeout 1s`);
    expect([late.code, await tracesOf(operator)], late.output).toEqual([1, []]);
    expect(late.output).toMatch(/Timed out[\s\S]*done +create deployment/);
  });

  it.concurrent('after SIGKILL, scan reports it, and a run with no journal removes what is still as it was left', async ({
    expect,
  }) => {
    const { operator, home, object, revive, manifests } = await uninstalled();
    const resume = operator.holdCleanups();
    const running = lab.kit.user().spawn(`finish ${targetOf(object)} ${revive(manifests)} --yes`);
    await running.printed(`${operator.name} is running`);
    running.child.kill('SIGKILL');
    await running.ended;
    const { stdout } = await lab.kit.user().run('scan');
    const [, id] = new RegExp(`Run (\\S+) has revived the controller of ${operator.finalizer}`).exec(stdout);
    const account = await lab.api.get(manifests[1]);
    await lab.api.create({
      ...account,
      metadata: { ...account.metadata, name: `${operator.name}-copy`, resourceVersion: null },
    });
    await lab.api.apply({ ...manifests[1], automountServiceAccountToken: true }, 'helm');

    const as = await lab.kit.userWith([
      { apiGroups: ['admissionregistration.k8s.io', 'apiextensions.k8s.io'], resources: ['*'], verbs: ['list'] },
      { apiGroups: [''], resources: ['namespaces'], verbs: ['get', 'list'] },
    ]);
    const blind = await lab.kit.user().run(`undo ${id} --temporary --yes --as ${as}`);
    expect([blind.code, blind.stdout]).toEqual([1, expect.stringContaining('deployments.apps')]);

    const undone = await lab.kit.user().run(`undo ${id} --temporary --yes`);

    resume();
    expect(undone.stdout).toContain(`serviceaccount/${operator.name} in ${home}: it has been changed by helm`);
    expect([undone.code, await tracesOf(operator)]).toEqual([
      1,
      [`ServiceAccount ${operator.name}`, `ServiceAccount ${operator.name}-copy`],
    ]);
    expect(operator.databases.size).toBe(1);
  });

  // Alone, as every other run would try to delete that namespace.
  it('removes the controller before the namespace that it made again for the object', async ({ expect }) => {
    const { operator, namespace, object, revive } = await uninstalled();
    await lab.kit.deleteNamespace(namespace, object);
    await lab.api.must('PUT', `/api/v1/namespaces/${namespace}/finalize`, {
      ...(await lab.api.get(lab.kit.namespaceRef(namespace))),
      spec: {},
    });
    await secondAfter();
    const { code, output } = await lab.kit
      .user()
      .run(`finish ns/${namespace} ${revive(operator.manifests(namespace, namespace))} --yes`);
    expect(
      [code, [...operator.databases], await tracesOf(operator), await lab.api.get(lab.kit.namespaceRef(namespace))],
      output,
    ).toEqual([0, [], [], undefined]);
  });

  // Alone, as every other run would name the open rescue.
  it('revives no controller for an object whose rescue was cut off', async ({ expect }) => {
    const [operator, namespace] = await Promise.all([stageOperator(lab.kit, 'scaled to zero'), lab.kit.namespace()]);
    const object = await operator.database(namespace, 'orders');
    await lab.api.delete(object);
    const isRelease = ({ isWrite, body }) => isWrite && body.includes('"/metadata/finalizers"');
    const cutOff = await runThrough(
      ({ call, forward }) => forward(isRelease(call) ? { user: 'nobody' } : {}),
      `rescue ${targetOf(object)} --yes`,
    );
    expect(cutOff.output).toMatch(/done +save/);
    const { output } = await run('finish', object, `--revive ${operator.finalizer} --yes`);
    expect([[...operator.databases], output]).toEqual([
      [`${namespace}/orders`],
      expect.stringContaining('it is being rescued'),
    ]);
    expect((await run('rescue', object, '--yes')).code).toBe(0);
  });
});
