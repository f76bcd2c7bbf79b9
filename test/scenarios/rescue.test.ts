import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test, vi } from 'vitest';
import { connect } from '../../src/library/index.ts';
import type { Call } from '../faults/call.ts';
import {
  controlledBy,
  RESCUE_CLUSTER,
  stageDatabaseMistake,
  stageDisk,
  stageStorageMistake,
  withStatus,
} from '../faults/rescue/stories.ts';
import { playRescue, recordsOf, watchedRescue } from '../faults/rescue/trial.ts';
import { type Interceptor, startTap } from '../faults/tap.ts';
import type { Manifest } from '../lab/api.ts';
import { describeLive } from '../lab/live.ts';
import { ownedBy } from '../lab/manifests.ts';
import { type Operator, stageOperator } from '../lab/operator.ts';
import { until } from '../lab/processes.ts';

const isRelease = ({ body }: { body: string }) => body.includes('"/metadata/finalizers"');

describeLive('rescue', RESCUE_CLUSTER, (lab) => {
  let operator: Operator;
  beforeAll(async () => {
    operator = await withStatus(lab.kit, await stageOperator(lab.kit, 'failing'));
    await lab.kit.crd('widgets.test', 'Widget');
    await lab.kit.cluster.restartControllerManager(RESCUE_CLUSTER);
  });
  const widget = (namespace: string, metadata: object = {}): Promise<Manifest> =>
    lab.api.create({
      apiVersion: 'widgets.test/v1',
      kind: 'Widget',
      metadata: { name: 'w', namespace, ...metadata },
      status: { phase: 'Ready' },
    });

  test('why offers it for a claim in use, and a second run completes one that was killed with the claim absent', async () => {
    const { kit, api } = lab;
    const mistake = await stageStorageMistake(kit, 'claim');
    const { stuck } = (await kit.user().run(`why ${mistake.target} -o json`)).json();
    expect(stuck[0].rescue.command).toContain('closeout rescue persistentvolumeclaim/data');
    await playRescue(kit, mistake, { how: 'killed after', write: isRelease });
    const { managedFields } = (await api.get(mistake.claim)).metadata;
    expect(managedFields.map(({ manager }: Manifest) => manager)).toContain('helm');
  });

  test('the status comes back also if the stored version is not served', async () => {
    const { kit, api } = lab;
    const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
    const version = (name: string, served: boolean) => ({
      name,
      served,
      storage: !served,
      schema,
      subresources: { status: {} },
    });
    await kit.crd('relics.test', 'Relic', { versions: [version('v1', true), version('v1beta1', false)] });
    const metadata = { name: 'r', namespace: await kit.namespace(), finalizers: ['unheard-of.test/x'] };
    const object = await api.create({ apiVersion: 'relics.test/v1', kind: 'Relic', metadata });
    await api.patch(object, { status: { id: 'db-17' } }, '/status');
    await api.delete(object);
    const { code, output } = await kit
      .user()
      .run(`rescue relic/r -n ${metadata.namespace} --yes --take-over unheard-of.test/x`);
    expect([code, (await api.get(object)).status], output).toEqual([0, { id: 'db-17' }]);
  });

  test('nothing is rescued into a namespace that goes with its owner', async () => {
    const { kit, api } = lab;
    const [finalizers, name] = [['unheard-of.test/x'], 'of-tenant'];
    const tenant = await api.create({
      apiVersion: 'rbac.authorization.k8s.io/v1',
      kind: 'ClusterRole',
      metadata: { name, finalizers },
    });
    await api.create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name, ...ownedBy(tenant) } });
    const object = await widget(name, { finalizers });
    await Promise.all([api.delete(tenant), api.delete(object)]);
    const { code, output } = await kit.user().run(`rescue widget/w -n ${name} --yes --take-over ${finalizers[0]}`);
    expect([code, (await api.get(object)).metadata.uid, output]).toEqual([
      1,
      object.metadata.uid,
      expect.stringContaining(`namespace/${name} goes with its owner`),
    ]);
  });

  test('what was rescued earlier is not called safe once a later deletion is on its way to it', async () => {
    const { kit, api } = lab;
    const [mistake, namespace] = await Promise.all([stageStorageMistake(kit, 'volume'), kit.namespace()]);
    const finalizers = ['unheard-of.test/x'];
    const owner = await kit.configMap(namespace, 'owner', { finalizers });
    await api.delete(await widget(namespace, { finalizers, ...ownedBy(owner) }));
    const targets = [mistake.target, `widget/w -n ${namespace} --take-over ${finalizers[0]}`];
    const rescue = () => Promise.all(targets.map((target) => kit.user().run(`rescue ${target} --yes`)));
    expect((await rescue()).map(({ code }) => code)).toEqual([0, 0]);

    await api.patch(mistake.claim, { metadata: { finalizers: ['kubernetes.io/pvc-protection', ...finalizers] } });
    await Promise.all([api.delete(mistake.claim), api.delete(owner)]);

    expect((await rescue()).map(({ code, stdout }) => [code, stdout])).toEqual([
      [1, expect.stringMatching(/to go with persistentvolumeclaim.*\n.*Retain/)],
      [1, expect.stringContaining('to go with its owner ConfigMap owner')],
    ]);
  });

  test("a snapshot's content is named while it is going, and is rescued only after the snapshot", async () => {
    const { kit, api } = lab;
    const group = 'snapshot.storage.k8s.io';
    const [namespace] = await Promise.all([
      kit.namespace(),
      kit.crd(group, 'VolumeSnapshot'),
      kit.crd(group, 'VolumeSnapshotContent', { scope: 'Cluster' }),
    ]);
    await kit.deployment(namespace, 'snapshot-controller', { replicas: 0 });
    const bound = (kind: string, metadata: object, rest: object) => {
      const finalizers = [`snapshot.storage.kubernetes.io/${kind.toLowerCase()}-bound-protection`];
      return api.create({ apiVersion: `${group}/v1`, kind, metadata: { ...metadata, finalizers }, ...rest });
    };
    const status = { boundVolumeSnapshotContentName: 'content' };
    const snapshot = await bound('VolumeSnapshot', { name: 'nightly', namespace }, { status });
    const spec = { driver: 'disks.example.com', deletionPolicy: 'Delete' };
    const content = await bound('VolumeSnapshotContent', { name: 'content' }, { spec });
    await Promise.all([api.delete(snapshot), api.delete(content)]);
    const rescue = (target: string) => kit.user().run(`rescue ${target} --yes`);

    const early = await rescue('volumesnapshotcontent/content');
    expect([early.code, early.stdout]).toEqual([1, expect.stringMatching(/rescue \S+\/nightly.*\n.*Retain/)]);
    expect((await api.get(content)).metadata.uid).toBe(content.metadata.uid);

    const first = await rescue(`volumesnapshot/nightly -n ${namespace}`);
    expect([first.code, first.stdout]).toEqual([0, expect.stringMatching(/content is still being deleted.*rescue/)]);
    expect((await rescue('volumesnapshotcontent/content')).code).toBe(0);
    for (const one of [snapshot, content]) expect((await api.get(one)).metadata.deletionTimestamp).toBeUndefined();
  });

  test("a Crossplane claim's composite is named while it is going, and waits for the claim's rescue", async () => {
    const { kit, api } = lab;
    const [namespace] = await Promise.all([kit.namespace(), kit.crd('widgets.test', 'XWidget', { scope: 'Cluster' })]);
    const type = { apiVersion: 'widgets.test/v1', kind: 'XWidget' };
    const finalizer = (role: string) => ({ finalizers: [`${role}.apiextensions.crossplane.io`] });
    const composite = await api.create({ ...type, metadata: { name: 'x', ...finalizer('composite') } });
    const claim = await widget(namespace, finalizer('finalizer'));
    await api.patch(claim, { spec: { resourceRef: { ...type, name: 'x' } } });
    await Promise.all([api.delete(claim), api.delete(composite)]);

    expect((await kit.user().run('rescue xwidget/x --yes')).code).toBe(1);
    expect((await api.get(composite)).metadata.uid).toBe(composite.metadata.uid);
    const { stdout } = await kit.user().run(`rescue widget/w -n ${namespace} --yes`);
    expect(stdout).toContain('xwidget/x is still being deleted');
  });

  test('the plan names a number that cannot be copied exactly', async () => {
    const object = await widget(await lab.kit.namespace(), { finalizers: ['unheard-of.test/x'] });
    await lab.api.patch(object, { spec: { size: 3, id: 2 ** 60 } });
    await lab.api.delete(object);
    const line = `rescue widget/w -n ${object.metadata.namespace} --dry-run --take-over unheard-of.test/x`;
    expect((await lab.kit.user().run(line)).stdout).toContain('may come back rounded: spec.id.');
  });

  test('a volume comes back through the library, and its claim is bound again', async () => {
    const mistake = await stageStorageMistake(lab.kit, 'volume');
    vi.stubEnv('XDG_STATE_HOME', lab.kit.user().home);
    const cluster = await connect({ kubeconfig: lab.kit.cluster.kubeconfig });
    const plan = await cluster.plan({ targets: [mistake.target], rescue: true });
    expect(await recordsOf(lab.kit, mistake)).toEqual([]);
    const result = await cluster.apply(plan).finally(() => vi.unstubAllEnvs());
    expect(result.complete).toBe(true);
    await mistake.assertRescued();
  });

  test('a claim that was created meanwhile is left alone, and the disk stays shielded', async () => {
    const { kit, api } = lab;
    const mistake = await stageStorageMistake(kit, 'claim');
    await api.patch(mistake.volume, { spec: { persistentVolumeReclaimPolicy: 'Retain' } });
    await watchedRescue(kit, mistake, { how: 'Ctrl-C', write: isRelease });
    const blind = await kit.userWith([
      { apiGroups: [''], resources: ['persistentvolumes', 'persistentvolumeclaims', 'pods'], verbs: ['*'] },
    ]);
    await api.waitFor(mistake.volume, ({ status }) => status.phase === 'Released');
    const swept = await kit.user().run(`orphans pv/${mistake.volume.metadata.name} --delete --yes --as ${blind}`);
    expect(swept.output).toContain('it is part of the rescue');
    const resumed = await kit.user().run(`rescue ${mistake.target} --dry-run`);
    expect(resumed.output).toMatch(
      /create .*[\s\S]*delete +configmap\/closeout-rescue-[\s\S]*does not exist at present/,
    );
    const empty = await api.create(mistake.manifest);
    const { code, output } = await kit.user().run(`rescue ${mistake.target} --yes`);
    expect([code, output]).toEqual([1, expect.stringContaining('another object of its name')]);
    expect((await api.get(empty)).metadata.uid).toBe(empty.metadata.uid);
    await mistake.assertSafe();

    const name = /kubectl delete configmap\/(\S+)/.exec(output)?.[1];
    await api.delete({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name, namespace: 'kube-system' } });
    const givenUp = await kit.user().run(`rescue ${mistake.target} --yes`);
    expect([givenUp.code, givenUp.output]).toEqual([1, expect.stringContaining('is given up')]);
    expect(givenUp.output).not.toContain('mistyped');
    await mistake.assertSafe();
  });

  test('it stops if the operator is scaled back, and a second run gets past its webhook', async ({ skip }) => {
    skip(lab.kit.cluster.minorVersion < 28, 'this server has no matchConditions');
    const { kit, api } = lab;
    const mistake = await stageDatabaseMistake(kit, operator);
    const scaledBack = async () => {
      const deployment = await api.get(operator.installed[0]);
      if (deployment.spec.replicas === 0) await api.patch(deployment, { spec: { replicas: 1 } });
    };
    const first = await watchedRescue(kit, { ...mistake, assertSafe: scaledBack });
    expect([first.code, first.output]).toEqual([1, expect.stringContaining('something reverted the change')]);
    expect((await api.get(mistake.object)).metadata.uid).toBe(mistake.object.metadata.uid);
    const tenant = await kit.userWith([{ apiGroups: ['*'], resources: ['*'], verbs: ['*'] }], mistake.namespace);
    const edit = ['application/merge-patch+json', { 'impersonate-user': tenant }] as const;
    const path = await api.path(mistake.object);
    await until(
      'the webhook to refuse a tenant',
      async () => (await api.request('PATCH', path, { spec: { size: 9 } }, ...edit)).status === 500,
    );
    await playRescue(kit, mistake);
  });

  test('no other run undermines one that was cut off, and one that cannot end can be given up', async () => {
    const { kit, api } = lab;
    const [namespace, user, [deployment]] = [await kit.namespace(), kit.user(), operator.installed];
    const [object, other] = [await operator.database(namespace, 'a'), await operator.database(namespace, 'b')];
    await kit.configMap(namespace, 'held', { ...controlledBy(object), finalizers: ['unheard-of.test/x'] });
    await Promise.all([api.delete(object), api.delete(other)]);
    const named = (name: string) => `databases.${operator.group}/${name} -n ${namespace}`;
    const cut = { how: 'Ctrl-C', write: ({ name }: Call) => name.includes('deployments') } as const;
    await watchedRescue(kit, { target: named('a'), assertSafe: async () => {} }, cut);
    await api.waitFor(deployment, ({ status }) => !status.replicas);

    const blind = await kit.userWith([{ apiGroups: [operator.group, 'apps'], resources: ['*'], verbs: ['*'] }]);
    const [abandoned, explained, deleted] = await Promise.all([
      user.run(`finish ${named('a')} --abandon ${operator.finalizer} --as ${blind} --yes`),
      user.run(`why ${named('b')}`),
      user.run(`delete ns/${namespace} --dry-run`),
    ]);
    expect(abandoned.output).toContain('it is being rescued');
    expect(explained.output).toContain('A rescue has stopped it');
    expect(explained.output).not.toContain('kubectl scale');
    expect(deleted.output).toContain(`namespace/${namespace}: it is part of the rescue`);

    await api.delete(kit.namespaceRef(namespace));
    const { output } = await user.run(`rescue ${named('a')} --yes`);
    const name = /kubectl delete configmap\/(\S+)/.exec(output)?.[1];
    await api.delete({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name, namespace: 'kube-system' } });
    const givenUp = await user.run(`rescue ${named('a')} --yes`);
    expect([givenUp.code, givenUp.output]).toEqual([1, expect.stringContaining('is given up')]);
    expect((await api.get(deployment)).spec.replicas).toBe(1);
  });

  test('it claims no rescue if the controller finishes first', async () => {
    const { kit, api } = lab;
    const namespace = await kit.namespace();
    const object = await widget(namespace, { finalizers: ['unheard-of.test/cleanup'] });
    await api.delete(object);
    const finish = async () => {
      if ((await api.get(object))?.metadata.deletionTimestamp)
        await api.patch(object, { metadata: { finalizers: null } });
    };
    const target = `widget/w -n ${namespace} --take-over unheard-of.test/cleanup`;
    const { code, output } = await watchedRescue(kit, { target, assertSafe: finish });
    expect([code, output]).toEqual([1, expect.stringContaining('the rescue came too late')]);
    expect(output).not.toContain('is rescued');

    const user = kit.user();
    const again = await user.run(`rescue ${target} --yes`);
    expect([again.code, again.output]).toEqual([1, expect.stringContaining('the rescue came too late')]);
    expect(again.output).toMatch(/kubectl annotate .* closeout.dev\/rescued-late-\n/);
    await api.patch(object, { metadata: { annotations: { 'closeout.dev/rescued-late': null } } });
    expect((await user.run(`rescue ${target} --yes`)).code).toBe(0);
  });

  async function rescueThrough(target: string, intercept: Interceptor, timeout = '2s') {
    const { cluster } = lab.kit;
    const tap = await startTap('kubernetes', cluster.server, intercept, cluster.tls);
    const user = lab.kit.user({ KUBECONFIG: cluster.kubeconfigFor({ token: cluster.token }, { server: tap.url }) });
    return user.run(`rescue ${target} --yes --timeout ${timeout}`).finally(tap.stop);
  }
  const failure = { status: 500, headers: {}, body: Buffer.from('etcd is away') };

  test('it claims no rescue if the controller finishes just before the release', async () => {
    const namespace = await lab.kit.namespace();
    const object = await widget(namespace, { finalizers: ['unheard-of.test/cleanup'] });
    await lab.api.delete(object);
    const target = `widget/w -n ${namespace} --take-over unheard-of.test/cleanup`;
    const { code, output } = await rescueThrough(target, async ({ call, forward }) => {
      if (call.isWrite && isRelease(call)) await lab.api.patch(object, { metadata: { finalizers: null } });
      return forward();
    });
    expect([code, output]).toEqual([1, expect.stringContaining('the rescue came too late')]);
  });

  test('it claims no rescue of a claim that went before its disk was retained', async () => {
    const { target, claim, volume } = await stageStorageMistake(lab.kit, 'claim');
    const { code, output } = await rescueThrough(target, async ({ call, forward }) => {
      if (call.isWrite && call.name === 'POST configmaps')
        await lab.api.patch(claim, { metadata: { finalizers: null } });
      return forward();
    });
    expect((await lab.api.get(volume)).spec.claimRef.uid).toBe((await lab.api.get(claim)).metadata.uid);
    expect([code, output]).toEqual([1, expect.stringContaining('the rescue came too late')]);
  });

  test('a second run claims no rescue of a volume that went before its disk was retained', async () => {
    const mistake = await stageStorageMistake(lab.kit, 'volume');
    await watchedRescue(lab.kit, mistake, { how: 'killed after', write: ({ name }) => name === 'POST configmaps' });
    await lab.api.patch(mistake.volume, { metadata: { finalizers: null } });
    const { code, output } = await rescueThrough(mistake.target, ({ forward }) => forward(), '60s');
    expect((await lab.api.get(mistake.volume)).spec.persistentVolumeReclaimPolicy).toBe('Retain');
    expect([code, output]).toEqual([1, expect.stringContaining('the rescue came too late')]);
  });

  test('a second run claims no rescue if the controller was scaled back and has finished', async () => {
    const { kit, api } = lab;
    const [own, namespace] = await Promise.all([stageOperator(kit, 'failing'), kit.namespace()]);
    const object = await own.database(namespace, 'a');
    await api.delete(object);
    const target = `databases.${own.group}/a -n ${namespace}`;
    const cut = { how: 'Ctrl-C', write: ({ name }: Call) => name.includes('deployments') } as const;
    await watchedRescue(kit, { target, assertSafe: async () => {} }, cut);
    await until('the old pod to go', async () => !(await own.pod()));
    await own.become('healthy');
    await api.patch(own.installed[0], { spec: { replicas: 1 } });
    await api.gone(object);
    const { code, output } = await kit.user().run(`rescue ${target} --yes`);
    expect([own.databases.size, (await api.get(own.installed[0])).spec.replicas]).toEqual([0, 1]);
    expect([code, output]).toEqual([1, expect.stringContaining('the rescue came too late')]);
  });

  test('a third run claims no rescue if the second came too late, and was cut off', async () => {
    const { target, claim, volume } = await stageStorageMistake(lab.kit, 'claim');
    const cutAt = (call: string) =>
      watchedRescue(
        lab.kit,
        { target, assertSafe: async () => {} },
        { how: 'Ctrl-C', write: ({ name }) => name === call },
      );
    await cutAt('POST configmaps');
    await lab.api.patch(claim, { metadata: { finalizers: null } });
    const { user } = await cutAt('PATCH persistentvolumes');
    const run = readdirSync(join(user.home, 'closeout'))[0];
    expect(readFileSync(join(user.home, 'closeout', run), 'utf8')).toContain('note that the rescue came too late');
    const { code, output } = await lab.kit.user().run(`rescue ${target} --yes`);
    expect((await lab.api.get(volume)).spec.claimRef.uid).toBe((await lab.api.get(claim)).metadata.uid);
    expect([code, output]).toEqual([1, expect.stringContaining('the rescue came too late')]);
  });

  test('a second run claims no rescue if a controller that was left running has finished', async () => {
    const { kit, api } = lab;
    const namespace = await kit.namespace();
    const object = await widget(namespace, { finalizers: ['unheard-of.test/cleanup'] });
    await api.delete(object);
    const target = `widget/w -n ${namespace} --take-over unheard-of.test/cleanup`;
    const cut = { how: 'Ctrl-C', write: ({ name }: Call) => name === 'POST configmaps' } as const;
    await watchedRescue(kit, { target, assertSafe: async () => {} }, cut);
    await api.patch(object, { metadata: { finalizers: null } });
    const { code, output } = await kit.user().run(`rescue ${target} --yes`);
    expect((await api.get(object)).metadata.deletionTimestamp).toBeUndefined();
    expect([code, output]).toEqual([1, expect.stringContaining('the rescue came too late')]);
  });

  test.for([
    ['its controller', 1, ({ name }: Call) => name === 'POST configmaps'],
    ['closeout', 0, isRelease],
  ] as const)('a namesake stands in for an object that %s released, with exit code %i', async ([, expected, write]) => {
    const { kit, api } = lab;
    const [namespace, finalizers] = [await kit.namespace(), ['unheard-of.test/cleanup']];
    const object = await widget(namespace, { finalizers });
    await api.delete(object);
    const target = `widget/w -n ${namespace} --take-over ${finalizers[0]}`;
    await watchedRescue(kit, { target, assertSafe: async () => {} }, { how: 'Ctrl-C', write });
    if (await api.get(object)) await api.patch(object, { metadata: { finalizers: null } });
    await widget(namespace, { finalizers });
    const rescue = () => kit.user().run(`rescue ${target} --yes`);
    const pairs = /kubectl annotate .* --overwrite (.*)/.exec((await rescue()).output)?.[1].split(' ') ?? [];
    await api.patch(object, { metadata: { annotations: Object.fromEntries(pairs.map((pair) => pair.split('='))) } });
    for (const { code, output } of [await rescue(), await rescue()])
      expect([code, output]).toEqual([expected, expect.stringContaining(expected ? 'came too late' : 'rescued')]);
  });

  test.for([
    ['it is saved', ({ name }: Call) => name === 'POST configmaps'],
    ['the release', isRelease],
  ] as const)('it claims no rescue if one of two cleanups ends just before %s', async ([, isHit]) => {
    const [namespace, finalizers] = [await lab.kit.namespace(), ['unheard-of.test/disk', 'unheard-of.test/dns']];
    const object = await widget(namespace, { finalizers });
    await lab.api.delete(object);
    const finishOne: Interceptor = async ({ call, forward }) => {
      if (call.isWrite && isHit(call)) await lab.api.patch(object, { metadata: { finalizers: finalizers.slice(1) } });
      return forward();
    };
    const target = `widget/w -n ${namespace} --take-over ${finalizers.join(' --take-over ')}`;
    const { code, output } = await rescueThrough(target, finishOne, '60s');
    expect((await lab.api.get(object)).metadata.deletionTimestamp).toBeUndefined();
    expect([code, output]).toEqual([1, expect.stringContaining('the rescue came too late')]);
  });

  test('it names the claims that are going below its dependents', async () => {
    const { kit, api } = lab;
    const [namespace, finalizers] = [await kit.namespace(), ['unheard-of.test/cleanup']];
    const object = await widget(namespace, { finalizers });
    const stays = await kit.configMap(namespace, 'stays', controlledBy(object));
    const goes = await kit.configMap(namespace, 'goes', { ...controlledBy(object), finalizers });
    const [{ claim, volume }] = await Promise.all([
      stageDisk(kit, namespace, 'deleted', controlledBy(stays)),
      stageDisk(kit, namespace, 'next', controlledBy(goes)),
      stageDisk(kit, namespace, 'safe', controlledBy(stays)),
    ]);
    await Promise.all([object, goes, claim].map((one) => api.delete(one)));
    const { code, output } = await kit.user().run(`rescue widget/w -n ${namespace} --take-over ${finalizers[0]} --yes`);
    expect([code, (await api.get(volume)).spec.persistentVolumeReclaimPolicy], output).toEqual([0, 'Retain']);
    expect(output).toContain('closeout rescue persistentvolumeclaim/deleted');
    expect(output).toContain('persistentvolumeclaim/next');
    expect(output).not.toContain('persistentvolumeclaim/safe');
  });

  test('it claims no rescue of an owner that went before its dependents were detached', async () => {
    const { kit, api } = lab;
    const namespace = await kit.namespace();
    const object = await widget(namespace, { finalizers: ['chains.tekton.dev/taskrun'] });
    const dependent = await kit.configMap(namespace, 'dependent', controlledBy(object));
    await api.delete(object);
    const finishFirst: Interceptor = async ({ call, forward }) => {
      if (call.isWrite && call.name === 'POST configmaps') {
        await api.patch(object, { metadata: { finalizers: null } });
        await api.gone(dependent);
      }
      return forward();
    };
    const { code, output } = await rescueThrough(`widget/w -n ${namespace}`, finishFirst, '60s');
    expect([code, output]).toEqual([1, expect.stringContaining('the rescue came too late')]);
  });

  test('a second run completes the rescue of a volume that the first had released', async () => {
    const mistake = await stageStorageMistake(lab.kit, 'volume');
    const first = await playRescue(lab.kit, mistake, { how: 'killed after', write: isRelease });
    expect(first.hasStruck).toBe(true);
  });

  test('it takes no release that was turned down for one that lost its reply', async ({ skip }) => {
    skip(lab.kit.cluster.minorVersion < 28, 'this server has no matchConditions');
    const { target, object } = await stageDatabaseMistake(lab.kit, operator);
    const { code, output } = await rescueThrough(
      target,
      async ({ call, forward }) => {
        if (!call.isWrite || !isRelease(call)) return forward();
        await lab.api.patch(object, { metadata: { finalizers: null } });
        return { ...failure, status: 403 };
      },
      '60s',
    );
    expect([code, output]).toEqual([1, expect.stringContaining('the rescue came too late')]);
  });

  test('it takes neither a failed write nor a failed read for success', async () => {
    const mistake = await stageStorageMistake(lab.kit, 'claim');
    const failing = (isHit: (call: Call) => boolean) =>
      rescueThrough(mistake.target, async ({ call, forward }) => (isHit(call) ? failure : forward()));
    const unshielded = await failing(({ name }) => name === 'PATCH persistentvolumes');
    expect.soft(unshielded.output).not.toMatch(/^done +set/m);
    expect.soft([unshielded.code, unshielded.stdout]).toEqual([1, expect.stringContaining('etcd is away')]);

    await watchedRescue(lab.kit, mistake, { how: 'Ctrl-C', write: isRelease });
    const blind = await failing(({ name }) => name === 'GET configmaps');
    expect.soft([blind.code, await lab.api.get(mistake.claim)], blind.output).toEqual([1, undefined]);
    await playRescue(lab.kit, mistake);
  });

  test('in a foreground deletion it names what is going, which can be rescued next', async () => {
    const { kit, api } = lab;
    const namespace = await kit.namespace();
    const owner = await widget(namespace);
    const { claim, volume } = await stageDisk(kit, namespace, 'data', controlledBy(owner));
    await api.delete(owner, { propagationPolicy: 'Foreground' });
    await api.deleting(claim);
    const user = kit.user();
    const refused = await user.run(`rescue pvc/data -n ${namespace} --yes`);
    expect(refused.output).toContain('its owner widget/w');
    expect(refused.output).toContain(`kubectl patch pv/${volume.metadata.name}`);

    const rescued = await user.follow(refused.output);
    expect([rescued.code, rescued.output]).toEqual([0, expect.stringContaining('already being deleted')]);
    expect((await api.get(volume)).spec.persistentVolumeReclaimPolicy).toBe('Retain');
    expect((await user.follow(rescued.output)).code).toBe(0);
    const [now, itsClaim] = [await api.get(owner), await api.get(claim)];
    expect([now.metadata.finalizers, now.status]).toEqual([undefined, owner.status]);
    const undone = await user.run(`undo ${/as run (\S+)\./.exec(rescued.output)?.[1]} --yes`);
    expect([undone.code, undone.output]).toEqual([1, expect.stringContaining('the creation of widget/w')]);
    expect(itsClaim.metadata.deletionTimestamp).toBeUndefined();
    expect(itsClaim.metadata.ownerReferences).toEqual(controlledBy(now).ownerReferences);
  });

  test("it leaves no disk to an owner's owner that is being deleted", async () => {
    const { kit, api } = lab;
    const [namespace, user] = [await kit.namespace(), kit.user()];
    const top = await widget(namespace, { finalizers: ['unheard-of.test/cleanup'] });
    const between = await kit.configMap(namespace, 'between', controlledBy(top));
    const [first, second, third] = await Promise.all(
      ['first', 'second', 'third'].map((name) => stageDisk(kit, namespace, name, controlledBy(between))),
    );
    const held = await kit.configMap(namespace, 'held', {
      ...controlledBy(between),
      finalizers: ['unheard-of.test/x'],
    });
    await Promise.all([top, first.claim, second.volume, third.volume, held].map((object) => api.delete(object)));

    const refused = await user.run(`rescue pvc/first -n ${namespace} --yes`);
    expect.soft([refused.code, refused.output]).toEqual([1, expect.stringContaining('closeout rescue widget')]);
    expect.soft((await api.get(first.claim)).metadata.uid).toBe(first.claim.metadata.uid);
    const { code, output } = await user.run(`rescue pv/${second.volume.metadata.name} --yes`);
    expect([code, (await api.get(second.volume)).spec.persistentVolumeReclaimPolicy], output).toEqual([0, 'Retain']);

    const blind = await kit.userWith([
      { apiGroups: ['*'], resources: ['*'], verbs: ['list', 'create', 'patch', 'update', 'delete'] },
      { apiGroups: ['', 'apps', 'apiextensions.k8s.io'], resources: ['*'], verbs: ['get'] },
    ]);
    const unsure = await user.run(`rescue pv/${third.volume.metadata.name} --yes --as ${blind}`);
    const { metadata, spec } = await api.get(third.volume);
    expect
      .soft([metadata.deletionTimestamp, spec.persistentVolumeReclaimPolicy], unsure.output)
      .toEqual([undefined, 'Retain']);

    const finished = await user.run(`finish configmap/held -n ${namespace} --abandon unheard-of.test/x --yes -o json`);
    const undone = await user.run(`undo ${finished.json().run} --yes`);
    const restored = (await api.get(held)).metadata;
    expect([restored.deletionTimestamp, restored.ownerReferences], undone.output).toEqual([undefined, undefined]);
  });

  test('it leaves no dependent to a second owner that goes with its own owner', async () => {
    const { kit, api } = lab;
    const [namespace, finalizers] = [await kit.namespace(), ['unheard-of.test/cleanup']];
    const [object, top] = await Promise.all(['w', 'top'].map((name) => widget(namespace, { name, finalizers })));
    const between = await kit.configMap(namespace, 'between', controlledBy(top));
    const second = { apiVersion: 'v1', kind: 'ConfigMap', name: 'between', uid: between.metadata.uid };
    const ownerReferences = [...controlledBy(object).ownerReferences, second];
    const shared = await kit.configMap(namespace, 'shared', { ownerReferences });
    await Promise.all([api.delete(object), api.delete(top)]);
    const target = `widget/w -n ${namespace} --take-over ${finalizers[0]}`;
    await watchedRescue(kit, { target, assertSafe: async () => {} }, { how: 'Ctrl-C', write: isRelease });

    await api.patch(top, { metadata: { finalizers: null } });
    await until('the second owner to be collected', async () => !(await api.get(between)));
    const { code, output } = await kit.user().run(`rescue ${target} --yes`);
    expect([code, (await api.get(shared))?.metadata.ownerReferences], output).toEqual([
      0,
      expect.arrayContaining(controlledBy(await api.get(object)).ownerReferences),
    ]);
  });

  test('a workload at zero or on standby does not stand for a controller that renews its Lease from outside', async () => {
    const { kit, api } = lab;
    const [namespace, finalizer] = [await kit.namespace(), 'acme.cert-manager.io/finalizer'];
    const deployment = await kit.deployment(namespace, 'cert-manager', { replicas: 0 });
    const lease = await kit.lease(namespace, 'cert-manager-controller');
    const object = await widget(namespace, { finalizers: [finalizer] });
    await api.delete(object);
    const rescue = (flag: string) => kit.user().run(`rescue widget/w -n ${namespace} ${flag}`);
    const expectRefusal = async () => {
      const { output } = await rescue('--yes');
      expect((await api.get(object)).metadata.uid, output).toBe(object.metadata.uid);
      expect(output).toContain(`--take-over ${finalizer}`);
    };
    await expectRefusal();
    await api.patch(deployment, { spec: { replicas: 1 } });
    await kit.setPodStatus(deployment, { phase: 'Running', conditions: [{ type: 'Ready', status: 'True' }] });
    await expectRefusal();

    await api.patch(lease, {
      spec: { holderIdentity: 'cert-manager-5d7f97b46d-x2x9k-external-cert-manager-controller' },
    });
    expect((await rescue('--dry-run')).output).toContain('To apply the plan');
  });

  test('it changes nothing where it could not end well', async () => {
    const { kit, api } = lab;
    const [namespace, finalizers] = [await kit.namespace(), ['unheard-of.test/cleanup']];
    const object = await widget(namespace, { finalizers });
    const secret = await api.create({
      apiVersion: 'v1',
      kind: 'Secret',
      metadata: { name: 's', namespace, finalizers },
    });
    const refusal = async (words: string) => {
      const { complete, run, refusals } = (
        await kit.user().run(`rescue ${words} -n ${namespace} --yes -o json`)
      ).json();
      expect([complete, run]).toEqual([false, undefined]);
      return JSON.stringify(refusals);
    };
    expect(await refusal('widget/w')).toContain('is not being deleted');
    await Promise.all([api.delete(object), api.delete(secret)]);
    expect(await refusal('secret/s')).toContain("never holds a Secret's values");
    expect(await refusal('widget/w')).toContain(`--take-over ${finalizers[0]}`);

    const server = await kit.webhookServer(() => ({ allowed: false, status: { message: 'no new widgets' } }));
    await kit.webhook({
      namespace,
      resources: ['widgets'],
      operations: ['CREATE', 'DELETE'],
      blocks: object,
      ...server,
    });
    expect(await refusal(`widget/w --take-over ${finalizers[0]}`)).toContain('no new widgets');
    await kit.deleteNamespace(namespace);
    expect(await refusal('widget/w')).toContain(`namespace ${namespace} is being deleted`);
    await api.delete({ ...operator.crd(), metadata: { name: 'widgets.widgets.test' } });
    expect(await refusal('widget/w')).toContain('its CRD widgets.widgets.test is being deleted');
    expect((await api.get(object)).metadata.finalizers).toEqual(finalizers);
    server.stop();
  });
});
