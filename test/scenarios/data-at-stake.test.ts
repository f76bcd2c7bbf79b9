import { it, vi } from 'vitest';
import { connect } from '../../src/library/index.ts';
import type { Manifest } from '../lab/api.ts';
import { deletionsIn } from '../lab/deletions.ts';
import { uniqueName } from '../lab/kit.ts';
import { describeLive } from '../lab/live.ts';
import { file } from '../lab/manifests.ts';
import { Operator, stageOperator } from '../lab/operator.ts';

const HOLD = 'broker.example.com/cleanup';

describeLive('what a way out destroys', {}, (lab) => {
  const { crd, instance, deleted, ownedBy, run, causesOf, targetOf } = deletionsIn(lab);

  async function claimOf(owner: Manifest, name: string, persistentVolumeReclaimPolicy: string) {
    const [common, storage, volumeName] = [{ accessModes: ['ReadWriteOnce'] }, '1Gi', uniqueName('disk')];
    await lab.api.create({
      apiVersion: 'v1',
      kind: 'PersistentVolume',
      metadata: { name: volumeName },
      spec: { ...common, capacity: { storage }, persistentVolumeReclaimPolicy, hostPath: { path: '/none' } },
    });
    return lab.api.create({
      apiVersion: 'v1',
      kind: 'PersistentVolumeClaim',
      metadata: { name, namespace: owner.metadata.namespace, ...ownedBy(owner) },
      spec: { ...common, volumeName, resources: { requests: { storage } } },
    });
  }

  it.concurrent('names as deleted all that the collector takes, data first, and offers a rescue', async ({
    expect,
  }) => {
    const status = { conditions: [{ type: 'ClusterAvailable', status: 'True' }] };
    const object = await instance('Broker.broker.example.com', HOLD, { status });
    const { namespace } = object.metadata;
    const middle = await lab.kit.configMap(namespace, 'middle', ownedBy(object));
    const owners = [object, await lab.kit.configMap(namespace, 'other')];
    await lab.kit.configMap(namespace, 'shared', {
      ownerReferences: owners.flatMap((one) => ownedBy(one).ownerReferences),
    });
    const claims = [await claimOf(object, 'near', 'Retain'), await claimOf(middle, 'far', 'Delete')];
    await lab.api.delete(object);

    const why = (await run('why', object)).stdout;
    expect(why).toMatch(/holds data and is healthy.*closeout rescue/);
    const { screen } = await lab.kit.user().atTerminal(`finish broker/${object.metadata.name} -n ${namespace}`, ['n']);
    expect(screen).toContain('The garbage collector then deletes persistentvolumeclaim/');
    const { stdout } = await run('finish', object, `--abandon ${HOLD} --yes`);
    for (const text of [why, screen, stdout]) {
      expect(text).toMatch(
        /deletes .*claim\/far in \S+ \(the data of \S+ is destroyed: its reclaim policy is Delete\).*configmap\/middle/,
      );
      expect(text).toMatch(/deletes .*claim\/near in \S+ \(the data of \S+ stays: its reclaim policy is Retain\)/);
      expect(text).not.toMatch(/^ +persistentvolumeclaim|concerns persistentvolumeclaim|configmap\/shared/im);
    }
    for (const claim of claims) await lab.api.gone(claim);
  });

  it.concurrent.for(['the policy changes', 'a claim is adopted'])(
    'asks again if more data would go, as %s while the question is open',
    async (change, { expect }) => {
      const object = await instance('Broker.broker.example.com', HOLD);
      const { name, namespace } = object.metadata;
      const isAdopted = change === 'a claim is adopted';
      const owner = isAdopted ? await lab.kit.configMap(namespace, 'other') : object;
      const claim = await claimOf(owner, 'data', isAdopted ? 'Delete' : 'Retain');
      const volume = { apiVersion: 'v1', kind: 'PersistentVolume', metadata: { name: claim.spec.volumeName } };
      await lab.api.delete(object);
      const raise = async () => {
        if (isAdopted) await lab.api.patch(claim, { metadata: ownedBy(object) });
        else await lab.api.patch(volume, { spec: { persistentVolumeReclaimPolicy: 'Delete' } });
        return 'y';
      };
      const line = `finish broker/${name} -n ${namespace} --abandon ${HOLD}`;
      const { code, screen } = await lab.kit.user().atTerminal(line, [raise, 'n']);
      expect([code, await lab.api.finalizersOf(object)], screen).toEqual([1, [HOLD]]);
      expect(screen).toMatch(
        /The cluster has changed.*Since the last plan.*is destroyed: its reclaim policy is Delete/s,
      );
    },
  );

  const volumeOf = ({ spec }: Manifest) => ({
    apiVersion: 'v1',
    kind: 'PersistentVolume',
    metadata: { name: spec.volumeName },
  });
  const setPolicy = (claim: Manifest, persistentVolumeReclaimPolicy: string) =>
    lab.api.patch(volumeOf(claim), { spec: { persistentVolumeReclaimPolicy } });
  /** Agrees to the first plan once this has happened, and to no other. */
  const agreeAfter = (line: string, change: () => Promise<unknown>) =>
    lab.kit.user().atTerminal(line, [() => change().then(() => 'y'), 'n']);

  it.concurrent.for(['a disk is to be recycled', 'a database is adopted'])(
    'deletes nothing if %s while the question is open',
    async (change, { expect }) => {
      const database = await instance('Database.acme.io', undefined);
      const { namespace } = database.metadata;
      const parent = await lab.kit.configMap(namespace, 'parent');
      const claim = await claimOf(parent, 'data', 'Retain');
      const isAdopted = change === 'a database is adopted';
      const { code, screen } = await agreeAfter(`delete cm/parent -n ${namespace}`, () =>
        isAdopted ? lab.api.patch(database, { metadata: ownedBy(parent) }) : setPolicy(claim, 'Recycle'),
      );
      expect([code, await lab.api.get(parent)], screen).toEqual([1, parent]);
      expect(screen).toMatch(isAdopted ? /has changed.*database\/orders/s : /would take the data of persistentvolume/);
    },
  );

  it.concurrent('asks again if a namespace gains a database while the question is open', async ({ expect }) => {
    const [namespace] = await Promise.all([lab.kit.namespace(), crd('Database.acme.io')]);
    const { code, screen } = await agreeAfter(`delete ns/${namespace}`, () =>
      instance('Database.acme.io', undefined, { namespace }),
    );
    expect([code, (await lab.api.get(lab.kit.namespaceRef(namespace)))?.status.phase], screen).toEqual([1, 'Active']);
    expect(screen).toMatch(/Since the last plan.*database\/orders/);
  });

  it.concurrent('names a claim whose only other owner is being deleted, and what becomes of its disk', async ({
    expect,
  }) => {
    const namespace = await lab.kit.namespace();
    const owners = [await lab.kit.configMap(namespace, 'parent'), await lab.kit.held(namespace, 'leaving', HOLD)];
    const ownerReferences = owners.flatMap((one) => ownedBy(one).ownerReferences);
    await lab.api.patch(await claimOf(owners[0], 'data', 'Delete'), { metadata: { ownerReferences } });
    for (const flags of ['--dry-run', '--dry-run --managed=keep']) {
      const { steps, warnings } = (await run('delete', owners[0], `${flags} -o json`)).json();
      expect(warnings.join()).toContain('also deletes: persistentvolumeclaim/data');
      expect(steps[0].dataAtStake).toEqual([expect.stringMatching(/claim\/data .* is destroyed/)]);
    }
    expect((await run('check', owners[0])).stdout).toMatch(/go with their claims\n.*claim\/data .* deletes these too/);
  });

  /** A user who may do anything but read these types. */
  async function blindTo(...types: string[]) {
    const core = (await lab.api.must('GET', '/api/v1')).resources.map(({ name }) => name);
    const apiGroups = (await lab.api.must('GET', '/apis')).groups.map(({ name }) => name);
    return lab.kit.userWith([
      { apiGroups: [''], resources: core.filter((name) => !types.includes(name)), verbs: ['*'] },
      { apiGroups, resources: ['*'], verbs: ['*'] },
    ]);
  }

  it.concurrent.for(['other owner', "other owner's owner"])(
    'names a claim whose %s cannot be read',
    async (which, { expect }) => {
      const object = await instance('Broker.broker.example.com', HOLD);
      const { namespace } = object.metadata;
      const metadata = { name: 'leaving', namespace, finalizers: [HOLD] };
      const unread = await lab.api.create({ apiVersion: 'v1', kind: 'Secret', metadata });
      const other = which === 'other owner' ? unread : await lab.kit.configMap(namespace, 'between', ownedBy(unread));
      const ownerReferences = [object, other].flatMap((one) => ownedBy(one).ownerReferences);
      await lab.api.patch(await claimOf(object, 'data', 'Delete'), { metadata: { ownerReferences } });
      await lab.api.delete(unread);
      const flags = `--as ${await blindTo('secrets')} --abandon unseen --abandon ${HOLD} --dry-run`;

      const { steps, warnings } = (await run('delete', object, `${flags} -o json`)).json();
      expect(steps[0].dataAtStake).toEqual([expect.stringMatching(/claim\/data .* is destroyed/)]);
      expect(warnings.join()).toContain('unless an owner that could not be read stays: persistentvolumeclaim/data');
      await lab.api.delete(object);
      expect((await run('finish', object, flags)).stdout).toMatch(
        /claim\/data .* is destroyed.* unless an owner that could not be read stays/,
      );
    },
  );

  it.concurrent('tells a volume that does not exist from one that cannot be read', async ({ expect }) => {
    const parent = await lab.kit.configMap(await lab.kit.namespace(), 'parent');
    const volume = volumeOf(await claimOf(parent, 'data', 'Delete'));
    await lab.api.delete(volume);
    await lab.api.request(
      'PATCH',
      await lab.api.path(volume),
      { metadata: { finalizers: null } },
      'application/merge-patch+json',
    );
    await lab.api.gone(volume);
    const { steps } = (await run('delete', parent, '--dry-run -o json')).json();
    expect(steps[0].dataAtStake).toEqual([expect.stringContaining('its volume does not exist')]);
    const { stdout } = await run('delete', parent, `--dry-run --as ${await blindTo('persistentvolumes')}`);
    expect(stdout).toMatch(/reclaim policy could not be read, so their data may go too: persistentvolumeclaim\/data/);
  });

  it.concurrent("deletes no driver's volume for a user who cannot see whether it is in use", async ({ expect }) => {
    const disk = await instance('ZFSVolume.zfs.example.com', undefined);
    const as = `--as ${await blindTo('persistentvolumes')}`;
    expect.soft((await run('check', disk, as)).code).toBe(1);
    const { code, stdout } = await run('delete', disk, `${as} --yes`);
    expect([code, await lab.api.get(disk)], stdout).toEqual([1, disk]);
    expect(stdout).toMatch(/persistentvolumes.*--abandon unseen/s);
  });

  it.concurrent("names what an operator's inventory lists and the user cannot read", async ({ expect }) => {
    const namespace = await lab.kit.namespace();
    const status = { inventory: { entries: [{ id: `${namespace}_login__Secret`, v: 'v1' }] } };
    const operator = new Operator(lab.kit);
    await operator.install(namespace);
    const object = await lab.api.patch(await operator.database(namespace, 'a'), { status });
    const { stdout } = await run('check', object, `--as ${await blindTo('secrets')}`);
    expect(stdout).toMatch(/secret\/login .*which could not be read/);
  });

  it.concurrent('says what a controller destroys for such a dependent, and cannot keep it', async ({ expect }) => {
    const namespace = await lab.kit.namespace();
    const [parent, leaving] = [await lab.kit.configMap(namespace, 'a'), await lab.kit.held(namespace, 'b', HOLD)];
    const owners = [parent, await lab.kit.configMap(namespace, 'between', ownedBy(leaving))];
    const store = await instance('Store.acme.io', 'acme.io/cleanup', {
      namespace,
      metadata: { ownerReferences: owners.flatMap((one) => ownedBy(one).ownerReferences) },
      spec: { cleanupPolicy: 'Delete' },
      manager: 'lab',
    });
    expect.soft((await run('delete', parent, '--dry-run')).stdout).toContain('spec.cleanupPolicy: Delete');
    const { code, output } = await run('delete', parent, '--managed=keep --yes');
    expect([code, await lab.api.get(parent), await lab.api.get(store)], output).toEqual([1, parent, store]);
  });

  it.concurrent('names a database among more dependents than the plan lists', async ({ expect }) => {
    const namespace = await lab.kit.namespace();
    const parent = await lab.kit.configMap(namespace, 'parent');
    const middle = await Promise.all(
      Array.from({ length: 12 }, (_, index) => lab.kit.configMap(namespace, `part-${index}`, ownedBy(parent))),
    );
    await instance('Database.acme.io', undefined, { namespace, metadata: ownedBy(middle[0]) });
    expect((await run('delete', parent, '--dry-run')).stdout).toContain('also deletes: database/orders');
  });

  it.concurrent("names a Node's pods, and the claims that they own", async ({ expect }) => {
    const namespace = await lab.kit.namespace();
    const node = await lab.api.create({ apiVersion: 'v1', kind: 'Node', metadata: { name: namespace } });
    await claimOf(await lab.kit.pod(namespace, 'bare', { spec: { nodeName: namespace } }), 'scratch', 'Delete');
    await lab.kit.pod(namespace, 'elsewhere');
    const { stdout } = await run('delete', node, '--dry-run');
    expect(stdout).toMatch(/also deletes: persistentvolumeclaim\/scratch in \S+ pod\/bare in \S+$/m);

    const metadata = ownedBy(await lab.kit.configMap(namespace, 'job'));
    const spec = { nodeName: namespace };
    await claimOf(await lab.kit.pod(namespace, 'driver', { metadata, spec }), 'shuffle', 'Delete');
    await lab.kit.pod(namespace, 'replica', { metadata, spec });
    const { objects } = (await run('check', node, '-o json'))
      .json()
      .findings.find(({ code }) => code === 'also-deleted');
    expect(objects.map(({ name }) => name).sort()).toEqual(['bare', 'driver', 'scratch', 'shuffle']);
  });

  it.concurrent('says in the plan that a dependent may be of a type that cannot be listed', async ({ expect }) => {
    const namespace = await lab.kit.namespace();
    const parent = await lab.kit.configMap(namespace, 'parent');
    await instance('Database.acme.io', undefined, { namespace, metadata: ownedBy(parent) });
    const name = await lab.kit.userWith([{ apiGroups: ['', 'apps'], resources: ['*'], verbs: ['*'] }]);
    const { stdout } = await run('delete', parent, `--as ${name} --dry-run`);
    expect(stdout).toMatch(/may take objects that could not be listed.*Not seen/s);
  });

  it.concurrent('says before it abandons that the collector may take what cannot be listed', async ({ expect }) => {
    const object = await instance('Broker.broker.example.com', HOLD);
    await claimOf(object, 'data', 'Delete');
    await lab.api.delete(object);
    const name = await lab.kit.userWith([{ apiGroups: ['broker.example.com'], resources: ['*'], verbs: ['*'] }]);
    for (const flags of ['', ` --abandon ${HOLD}`]) {
      const { screen } = await lab.kit.user().atTerminal(`finish ${targetOf(object)} --as ${name}${flags}`, ['n']);
      expect(screen).toMatch(/collector (then )?deletes any dependent .* listed: persistentvolumeclaims.*\[y\/N\]/s);
    }
    expect(await lab.api.finalizersOf(object)).toEqual([HOLD]);
  });

  it.concurrent.for(['the claim', 'its pod'])(
    'asks again if releasing %s would now destroy the disk',
    async (held, { expect }) => {
      const namespace = await lab.kit.namespace();
      const claim = await claimOf(await lab.kit.configMap(namespace, 'owner'), 'data', 'Retain');
      const spec = { nodeName: 'none', volumes: [{ name: 'data', persistentVolumeClaim: { claimName: 'data' } }] };
      const object = held === 'its pod' ? await lab.kit.pod(namespace, 'user', { spec }) : claim;
      await lab.api.patch(object, { metadata: { finalizers: [...(object.metadata.finalizers ?? []), HOLD] } });
      // With a grace period, a pod holds its claim.
      for (const one of new Set([object, claim])) await lab.api.delete(one);
      // Or else the first question is whether to take over Kubernetes' own finalizer.
      if (object === claim) await lab.api.waitFor(claim, ({ metadata }) => metadata.finalizers.length === 1);
      const { screen } = await agreeAfter(`finish pvc/data -n ${namespace} --abandon ${HOLD}`, () =>
        setPolicy(claim, 'Delete'),
      );
      expect(await lab.api.finalizersOf(object), screen).toContain(HOLD);
      expect(screen).toMatch(/The cluster has changed.*lets Kubernetes delete data: .*its reclaim policy is Delete/s);
    },
  );

  it.concurrent('names what a healthy controller deletes once the object that it waits for has gone', async ({
    expect,
  }) => {
    const [operator, namespace] = await Promise.all([stageOperator(lab.kit, 'healthy'), lab.kit.namespace()]);
    operator.holdCleanups();
    const object = await operator.database(namespace, 'orders');
    const child = await lab.kit.configMap(namespace, 'child', { ...ownedBy(object), finalizers: [HOLD] });
    for (const one of [child, object]) await lab.api.delete(one);
    const row = { finalizers: [operator.finalizer], class: 'external', loses: 'it', revivalDeletes: 'the tables' };
    const user = lab.kit.user({ CLOSEOUT_CATALOG: file([{ formatVersion: 1, finalizers: [row] }]) });
    const line = `finish cm/child ${targetOf(object)} --abandon ${HOLD} --dry-run -o json`;
    const { steps, warnings } = (await user.run(line)).json();
    expect(warnings.join()).toContain('a controller deletes the tables (database/orders');
    expect(steps[0].dataAtStake).toEqual([expect.stringContaining('the tables')]);
  });

  it.concurrent('follows an exempted DELETE up to the owners that wait for it', async ({ expect }) => {
    const [operator, namespace] = await Promise.all([stageOperator(lab.kit, 'healthy'), lab.kit.namespace()]);
    operator.holdCleanups();
    const top = await operator.database(namespace, 'orders');
    await claimOf(top, 'data', 'Delete');
    const middle = await lab.kit.configMap(namespace, 'middle', ownedBy(top));
    const ownerReferences = [{ ...ownedBy(middle).ownerReferences[0], blockOwnerDeletion: true }];
    const leaf = await lab.api.create({
      ...{ apiVersion: 'v1', kind: 'Secret' },
      metadata: { name: 'leaf', namespace, ownerReferences },
    });
    await lab.kit.webhook({ resources: ['secrets'], operations: ['DELETE'], namespace, blocks: leaf });
    await lab.api.delete(middle, { propagationPolicy: 'Foreground' });
    await lab.api.delete(top);
    expect((await run('finish', top, '--dry-run')).stdout).toMatch(
      /exempt .*collector deletes persistentvolumeclaim\/data/s,
    );
  });

  it.concurrent("says that a namespace's exemption lets go what cannot be listed", async ({ expect }) => {
    const namespace = await lab.kit.namespace();
    const seen = await lab.kit.configMap(namespace, 'seen');
    const claim = await claimOf(seen, 'data', 'Delete');
    const resources = ['configmaps', 'persistentvolumeclaims'];
    await lab.kit.webhook({ resources, operations: ['DELETE'], namespace, blocks: claim });
    await lab.kit.deleteNamespace(namespace);
    const name = await lab.kit.userWith([
      { apiGroups: [''], resources: ['namespaces', 'configmaps', 'services', 'endpoints', 'pods'], verbs: ['*'] },
      { apiGroups: ['apps', 'discovery.k8s.io', 'admissionregistration.k8s.io'], resources: ['*'], verbs: ['*'] },
    ]);
    const { stdout } = await run('finish', lab.kit.namespaceRef(namespace), `--as ${name} --dry-run`);
    expect(stdout).toMatch(/exempt .*begin to delete data: .*could not be listed: persistentvolumeclaims/s);
  });

  it.concurrent("says that a dependent's exemption lets go what cannot be listed below it", async ({ expect }) => {
    const namespace = await lab.kit.namespace();
    const top = await lab.kit.configMap(namespace, 'top');
    const ownerReferences = ownedBy(top).ownerReferences.map((one) => ({ ...one, blockOwnerDeletion: true }));
    const metadata = { name: 'middle', namespace, ownerReferences };
    const middle = await lab.api.create({ apiVersion: 'v1', kind: 'Secret', metadata });
    await claimOf(middle, 'data', 'Delete');
    await lab.kit.webhook({ resources: ['secrets'], operations: ['DELETE'], namespace, blocks: middle });
    await lab.api.delete(top, { propagationPolicy: 'Foreground' });
    const { stdout } = await run('finish', top, `--as ${await blindTo('persistentvolumeclaims')} --dry-run`);
    expect(stdout).toMatch(/exempt .*begin to delete data: .*could not be listed: persistentvolumeclaims/s);
  });

  it.concurrent('names a claim that goes only because two owners do', async ({ expect }) => {
    const namespace = await lab.kit.namespace();
    const [a, b] = await Promise.all(
      ['a', 'b'].map((name) => deleted('Broker.broker.example.com', HOLD, { namespace, name })),
    );
    const middles = await Promise.all(
      [a, b].map((one) => lab.kit.configMap(namespace, one.metadata.name, ownedBy(one))),
    );
    const ownerReferences = middles.flatMap((one) => ownedBy(one).ownerReferences);
    await lab.api.patch(await claimOf(a, 'data', 'Delete'), { metadata: { ownerReferences } });
    const { stdout } = await run('finish', a, `broker/b --abandon ${HOLD} --dry-run`);
    expect(stdout).toMatch(/collector deletes persistentvolumeclaim\/data/);
  });

  it.concurrent('undo does not say of a dependent that is still there that it went', async ({ expect }) => {
    const [namespace, user] = [await lab.kit.namespace(), lab.kit.user()];
    const parent = await lab.kit.configMap(namespace, 'parent');
    const held = await lab.kit.configMap(namespace, 'held', { ...ownedBy(parent), finalizers: [HOLD] });
    // closeout may delete `held` ahead of the collector, but never this.
    await lab.kit.configMap(namespace, 'below', ownedBy(held));
    const free = await lab.kit.configMap(namespace, 'free', ownedBy(parent));
    const { stdout } = await user.run(`delete cm/parent -n ${namespace} --yes --timeout 2s`);
    await Promise.all([lab.api.gone(free), lab.api.deleting(held)]);
    const undone = await user.run(`undo ${/as run (\S+)\./.exec(stdout)?.[1]} --yes`);
    expect([undone.code, undone.stdout]).toEqual([1, expect.stringMatching(/configmap\/below in \S+ is still there/)]);
    expect(undone.stdout).toMatch(/configmap\/held in \S+ is still (there|being deleted)/);
    expect(undone.stdout).toMatch(/configmap\/free in \S+ which went with its owner/);
  });

  it.concurrent("asks again if a snapshot's policy changes", async ({ expect }) => {
    const object = await instance('Broker.broker.example.com', HOLD);
    const { name, namespace } = object.metadata;
    await crd('VolumeSnapshotContent.snapshot.storage.k8s.io', { scope: 'Cluster' });
    const content = await lab.api.create({
      ...{ apiVersion: 'snapshot.storage.k8s.io/v1', kind: 'VolumeSnapshotContent', metadata: { name } },
      spec: { deletionPolicy: 'Retain' },
    });
    const status = { boundVolumeSnapshotContentName: name };
    await instance('VolumeSnapshot.snapshot.storage.k8s.io', undefined, {
      namespace,
      metadata: ownedBy(object),
      status,
    });
    await lab.api.delete(object);
    const { code, screen } = await agreeAfter(`finish broker/${name} -n ${namespace} --abandon ${HOLD}`, () =>
      lab.api.patch(content, { spec: { deletionPolicy: 'Delete' } }),
    );
    expect([code, await lab.api.finalizersOf(object)], screen).toEqual([1, [HOLD]]);
    expect(screen).toContain('is destroyed: its deletion policy is Delete');
  });

  it.concurrent('asks again for the last of many claims, below an instance of a dependent CRD', async ({ expect }) => {
    const metadata = { name: uniqueName('package'), finalizers: [HOLD] };
    const owner = await lab.api.create({ apiVersion: 'rbac.authorization.k8s.io/v1', kind: 'ClusterRole', metadata });
    await crd('Database.owned.io', { metadata: ownedBy(owner) });
    const database = await instance('Database.owned.io', undefined);
    const names = Array.from({ length: 21 }, (_, index) => `data-${index + 10}`);
    const last = (await Promise.all(names.map((name) => claimOf(database, name, 'Retain')))).at(-1);
    const { name, namespace, uid } = last.metadata;
    await lab.api.patch(volumeOf(last), { spec: { claimRef: { name, namespace, uid } } });
    await lab.api.delete(owner);
    const { code, screen } = await agreeAfter(`finish clusterrole/${metadata.name} --abandon ${HOLD}`, () =>
      setPolicy(last, 'Delete'),
    );
    expect([code, await lab.api.finalizersOf(owner)], screen).toEqual([1, [HOLD]]);
    expect(screen).toMatch(/claim\/data-10.*The cluster has changed.*Since the last plan.*claim\/data-30/s);
  });

  it.concurrent('says of the last of many claims too that its volume could not be read', async ({ expect }) => {
    const parent = await lab.kit.configMap(await lab.kit.namespace(), 'parent');
    await Promise.all(Array.from({ length: 21 }, (_, index) => claimOf(parent, `data-${index}`, 'Retain')));
    const resources = ['configmaps', 'persistentvolumeclaims'];
    const name = await lab.kit.userWith([{ apiGroups: [''], resources, verbs: ['*'] }]);
    const { steps } = (await run('delete', parent, `--as ${name} --abandon unseen --dry-run -o json`)).json();
    expect(steps[0].dataAtStake).toEqual(Array(21).fill(expect.stringContaining('could not be read')));
  });

  it.concurrent('says that the disk of a volume stays whose reclaim has failed', async ({ expect }) => {
    const volume = await lab.api.create({
      ...{ apiVersion: 'v1', kind: 'PersistentVolume', metadata: { name: uniqueName('disk') } },
      spec: {
        ...{ accessModes: ['ReadWriteOnce'], capacity: { storage: '1Gi' }, persistentVolumeReclaimPolicy: 'Delete' },
        nfs: { server: '127.0.0.1', path: '/none' },
        claimRef: { namespace: 'default', name: 'gone', uid: 'gone' },
      },
    });
    await lab.api.waitFor(volume, ({ status }) => status.phase === 'Failed');
    const [checked, planned] = [await run('check', volume), await run('delete', volume, '--dry-run')];
    expect(checked.code).toBe(1);
    for (const { stdout } of [checked, planned]) expect(stdout).toContain('so the disks stay');
  });

  it.concurrent('says that the disk of a volume stays which was never claimed', async ({ expect }) => {
    const volume = await lab.api.create({
      ...{ apiVersion: 'v1', kind: 'PersistentVolume', metadata: { name: uniqueName('disk') } },
      spec: {
        ...{ accessModes: ['ReadWriteOnce'], capacity: { storage: '1Gi' }, persistentVolumeReclaimPolicy: 'Delete' },
        ...{ storageClassName: 'unasked', nfs: { server: '127.0.0.1', path: '/none' } },
      },
    });
    await lab.api.waitFor(volume, ({ status }) => status.phase === 'Available');
    expect((await run('delete', volume, '--dry-run')).stdout).toContain('the disks of these unclaimed volumes stay');
  });

  it('applies no plan through the library whose disk is no longer retained', async ({ expect, onTestFinished }) => {
    const object = await instance('Broker.broker.example.com', HOLD);
    const { name, namespace } = object.metadata;
    const { spec } = await claimOf(object, 'data', 'Retain');
    await lab.api.delete(object);
    vi.stubEnv('XDG_STATE_HOME', lab.kit.user().home);
    onTestFinished(() => void vi.unstubAllEnvs());
    const cluster = await connect({ kubeconfig: lab.kit.cluster.kubeconfig });
    const request = { targets: [`broker/${name}`], namespace, abandon: [HOLD] };
    expect((await cluster.plan({ ...request, abandon: `${HOLD}-too` })).steps).toEqual([]);
    const plan = await cluster.plan(request);
    await expect(cluster.plan({ namespace, olderThan: '0s' })).rejects.toThrow('olderThan is 0s');
    await expect(cluster.diagnose({ namespace, olderThan: NaN })).rejects.toThrow('olderThan is NaN');
    for (const slip of [`broker/${name}`, { target: `broker/${name}` }, { targets: request.targets, ns: namespace }])
      await expect(cluster.plan(slip)).rejects.toThrow('other objects than were meant');
    await expect(cluster.plan({ namespace: [] })).rejects.toThrow('not a string');
    await expect(cluster.plan({ targets: '' })).rejects.toThrow('not a list');
    await expect(cluster.plan({ ...request, includeData: 'false' })).rejects.toThrow('includeData is the text');
    await expect(cluster.apply(plan, { timeout: '30s' })).rejects.toThrow('timeout is 30s');
    const volume = { apiVersion: 'v1', kind: 'PersistentVolume', metadata: { name: spec.volumeName } };
    await lab.api.patch(volume, { spec: { persistentVolumeReclaimPolicy: 'Delete' } });
    expect([(await cluster.apply(plan)).ending, await lab.api.finalizersOf(object)]).toEqual(['not-approved', [HOLD]]);
    expect((await cluster.apply(await cluster.plan(request))).complete).toBe(true);
  });

  it.concurrent("names the claim that is bound to a driver's deleted disk, and no other driver's", async ({
    expect,
  }) => {
    const disk = await deleted('Volume.longhorn.io', 'longhorn.io', { name: 'pvc-2' });
    const [accessModes, size] = [['ReadWriteOnce'], { storage: '1Gi' }];
    for (const [name, driver] of Object.entries({ orders: 'driver.longhorn.io', unrelated: 'zfs.csi.openebs.io' })) {
      const claimRef = { name, namespace: disk.metadata.namespace };
      const claim = await lab.api.create({
        ...{ apiVersion: 'v1', kind: 'PersistentVolumeClaim', metadata: claimRef },
        spec: { accessModes, volumeName: name, resources: { requests: size } },
      });
      const csi = { driver, volumeHandle: 'pvc-2' };
      const volume = await lab.api.create({
        ...{ apiVersion: 'v1', kind: 'PersistentVolume', metadata: { name } },
        spec: { accessModes, capacity: size, csi, claimRef: { ...claimRef, uid: claim.metadata.uid } },
      });
      await lab.api.waitFor(volume, ({ status }) => status.phase === 'Bound');
    }
    const why = (await run('why', disk)).stdout;
    expect(why).toMatch(/holds data and is in use.*closeout rescue/);
    for (const text of [why, (await run('finish', disk, '--abandon longhorn.io --dry-run')).stdout]) {
      expect(text).toContain('the disk of persistentvolumeclaim/orders');
      expect(text).not.toContain('unrelated');
    }
  });

  it.concurrent('lists a held dependent as left only if the plan does not release it too', async ({ expect }) => {
    const object = await deleted('Broker.broker.example.com', HOLD);
    const { namespace } = object.metadata;
    await deleted('Broker.broker.example.com', HOLD, { namespace, name: 'copy', metadata: ownedBy(object) });
    const leaks = async (others: string) =>
      (await run('finish', object, `${others}--abandon ${HOLD} --dry-run -o json`))
        .json()
        .steps.flatMap(({ mayLeak }) => mayLeak ?? []);
    expect(await leaks('')).toContain(`broker/copy in ${namespace}`);
    expect(await leaks('broker/copy ')).not.toContain(`broker/copy in ${namespace}`);
  });

  it.concurrent('warns beside the right that lets a controller go on', async ({ expect }) => {
    const [operator, namespace] = await Promise.all([stageOperator(lab.kit, 'forbidden'), lab.kit.namespace()]);
    const object = await operator.database(namespace, 'orders');
    await claimOf(object, 'data', 'Delete');
    await lab.api.delete(object);
    const row = { finalizers: [operator.finalizer], class: 'external', loses: 'it', revivalDeletes: 'the tables' };
    const env = { CLOSEOUT_CATALOG: file([{ formatVersion: 1, finalizers: [row] }]) };
    const { output } = await lab.kit.user(env).run(`why database.${operator.group}/orders -n ${namespace}`);
    expect(output).toMatch(/Bind it: .*\n +Beware: once it goes on, it deletes the tables\.\n +Beware: .*claim\/data/);
  });

  it.concurrent('says what an exemption lets go, and that --revive and rescue cannot apply', async ({ expect }) => {
    const object = await instance('Volume.longhorn.io', 'longhorn.io', { name: 'pvc-1' });
    const { namespace } = object.metadata;
    const held = await deleted('Volume.longhorn.io', 'longhorn.io', { namespace });
    await lab.kit.webhook({ resources: ['volumes'], operations: ['DELETE'], namespace, blocks: object });
    await lab.kit.deleteNamespace(namespace);
    const rescue = (await run('rescue', held)).stdout;
    expect(rescue).toContain('Save its manifest');
    expect(rescue).not.toContain('closeout rescue');

    await lab.api.patch(held, { metadata: { finalizers: null } });
    const metadata = { name: 'longhorn-manager', namespace };
    const workload = (kind: string, name: string) => ({
      apiVersion: 'apps/v1',
      kind,
      metadata: { name, namespace },
      spec: { template: { spec: { containers: [{ name, image: 'longhorn-manager' }] } } },
    });
    const apiVersion = 'rbac.authorization.k8s.io/v1';
    const subjects = [{ kind: 'ServiceAccount', name: 'default', namespace }];
    const rest = [
      { apiVersion, kind: 'Role', metadata, rules: [{ apiGroups: ['longhorn.io'], resources: ['*'], verbs: ['*'] }] },
      { apiVersion, kind: 'RoleBinding', metadata, roleRef: { kind: 'Role', name: metadata.name }, subjects },
      workload('Deployment', 'longhorn-driver-deployer'),
    ];
    const plan = async (kind: string) => {
      const revive = `--revive longhorn.io --revive-from ${file([workload(kind, metadata.name), ...rest])}`;
      return (await run('finish', lab.kit.namespaceRef(namespace), `${revive} --dry-run`)).output;
    };
    const text = await plan('Deployment');
    expect(text).toContain(`The exemption lets Kubernetes begin to delete data: volume/pvc-1 in ${namespace}.`);
    expect(text).toContain('--revive cannot apply yet');
    expect(await plan('DaemonSet')).toContain('its controller in the manifests is DaemonSet');
  });

  it.concurrent("says why a webhook's backend is down, and the fix before the bypass", async ({ expect }) => {
    const [operator, namespace] = await Promise.all([stageOperator(lab.kit, 'crash-looping'), lab.kit.namespace()]);
    const { metadata, spec } = operator.installed[0];
    const service = { name: 'hooks', namespace: metadata.namespace };
    const backed = { selector: spec.selector.matchLabels, ports: [{ port: 443 }] };
    await lab.api.create({ apiVersion: 'v1', kind: 'Service', metadata: service, spec: backed });
    const [held, live] = [await lab.kit.held(namespace, 'held', HOLD), await lab.kit.configMap(namespace, 'live')];
    await lab.kit.webhook({ resources: ['configmaps'], namespace, clientConfig: { service }, blocks: held });
    const { stdout } = await run('why', held);
    expect(stdout).toMatch(/CrashLoopBackOff.*\n.*log before the crash: panic: runtime error/);
    expect(stdout).toMatch(/may come back\.\n +Read the whole log from before the crash.*\n +Or go ahead anyway/);
    expect((await run('why', live)).stdout).toMatch(/is not being deleted.*blocks every update of it/s);
  });

  it.concurrent("takes no other AWS controller's Lease for a sign", async ({ expect }) => {
    const namespace = await lab.kit.namespace();
    await lab.kit.lease(namespace, 'aws-load-balancer-controller-leader', 3_600_000);
    const queue = await deleted('Queue.sqs.services.k8s.aws', 'finalizers.sqs.services.k8s.aws/Queue', {
      manager: 'lab',
    });
    expect(JSON.stringify(await causesOf(queue))).not.toContain('load-balancer');
  });

  it.concurrent('says that what an object refers to is gone, though its controller is too', async ({ expect }) => {
    await lab.kit.crd('postgresql.cnpg.io', 'Cluster');
    await lab.kit.lease(await lab.kit.namespace(), 'db9c8771.cnpg.io', 3_600_000);
    const spec = { cluster: { name: 'pg' } };
    const [cause] = await causesOf(await deleted('Database.postgresql.cnpg.io', 'cnpg.io/deleteDatabase', { spec }));
    expect([cause.code, cause.said]).toEqual([
      'controller-gone',
      expect.stringMatching(/refers to Cluster \S*pg, which is gone/),
    ]);
  });
});
