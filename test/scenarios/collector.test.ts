import { it } from 'vitest';
import { describeLive } from '../lab/live.ts';
import { BLOCKING, ownedBy } from '../lab/manifests.ts';
import { until } from '../lab/processes.ts';

const FOREGROUND = { propagationPolicy: 'Foreground' };

describeLive('a cluster whose garbage collector does nothing', { controllers: '*,-garbagecollector' }, (lab) => {
  const names = async (namespace: string) =>
    (await lab.api.list({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { namespace } }))
      .map(({ metadata }) => metadata.name)
      .filter((name) => !name.includes('.'));

  it.concurrent('releases foregroundDeletion alone, and only with a full view', async ({ expect }) => {
    const namespace = await lab.kit.namespace();
    const object = await lab.kit.configMap(namespace, 'a', { finalizers: ['example.com/other'] });
    await lab.api.delete(object, FOREGROUND);
    const target = `cm/a -n ${namespace}`;
    expect(await lab.kit.user().causes(target)).toEqual(['collector-idle', 'finalizer-unknown']);

    const halfBlind = await lab.kit.userWith([{ apiGroups: [''], resources: ['*'], verbs: ['*'] }]);
    const refused = await lab.kit.user().run(`finish ${target} --yes --as ${halfBlind} --timeout 1s`);
    expect(refused.stdout).toContain('it may have dependents in what could not be listed');
    expect(await lab.api.finalizersOf(object)).toContain('foregroundDeletion');

    await lab.kit.user().run(`finish ${target} --yes`);
    expect(await lab.api.finalizersOf(object)).toEqual(['example.com/other']);
  });

  it.concurrent('deletes dependents all the way down, but not one that has another owner', async ({ expect }) => {
    const namespace = await lab.kit.namespace();
    const [owner, other] = [await lab.kit.configMap(namespace, 'owner'), await lab.kit.configMap(namespace, 'other')];
    const child = await lab.kit.configMap(namespace, 'child', ownedBy(owner, BLOCKING));
    await lab.kit.configMap(namespace, 'grandchild', ownedBy(child, BLOCKING));
    const shared = await lab.kit.configMap(namespace, 'shared', ownedBy([owner, other], BLOCKING));
    await lab.kit.configMap(
      namespace,
      'of-a-namesake',
      ownedBy({ ...owner, metadata: { name: 'owner', uid: 'another' } }, BLOCKING),
    );
    await lab.api.delete(owner, FOREGROUND);

    const run = await lab.kit.user().run(`finish cm/owner -n ${namespace} --yes`);
    expect(run.code, run.output).toBe(0);
    expect(await names(namespace)).toEqual(['of-a-namesake', 'other', 'shared']);
    expect((await lab.api.get(shared)).metadata.ownerReferences).toEqual(ownedBy(other, BLOCKING).ownerReferences);
  });

  it.concurrent('names the data below a dependent that it deletes', async ({ expect }) => {
    const namespace = await lab.kit.namespace();
    const owner = await lab.kit.configMap(namespace, 'owner');
    const child = await lab.kit.configMap(namespace, 'child', ownedBy(owner, BLOCKING));
    await lab.api.create({
      ...{ apiVersion: 'v1', kind: 'PersistentVolumeClaim', metadata: { name: 'data', namespace, ...ownedBy(child) } },
      spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } },
    });
    await lab.api.delete(owner, FOREGROUND);
    const user = lab.kit.user();
    user.clock.advance(10_000);
    const { stdout } = await user.run(`finish cm/owner -n ${namespace} --dry-run`);
    expect(stdout).toMatch(/delete +configmap\/child.*delete data: persistentvolumeclaim\/data/s);
  });

  it.concurrent('opens no webhook for the dependents of an owner whose CRD is going, and offers no --abandon to keep them', async ({
    expect,
  }) => {
    const [namespace, crd] = [await lab.kit.namespace(), await lab.kit.crd('going.example.com', 'Store')];
    const metadata = { name: 'owner', namespace };
    const owner = await lab.api.create({ apiVersion: 'going.example.com/v1', kind: 'Store', metadata });
    const child = await lab.kit.configMap(namespace, 'child', ownedBy(owner, BLOCKING));
    await lab.kit.webhook({ resources: ['configmaps'], operations: ['DELETE'], namespace });
    await until('the webhook to take effect', () => lab.kit.isBlocked(child, 'DELETE'));
    await lab.api.delete(owner, FOREGROUND);
    await lab.api.delete(crd);
    const user = lab.kit.user();
    user.clock.advance(10_000);
    const { stdout } = await user.run(`finish store/owner -n ${namespace} --yes --timeout 1s`);
    expect(stdout).toContain('--take-over foregroundDeletion');
    expect(stdout).not.toMatch(/--abandon foregroundDeletion|^ +exempt/m);
    expect(await names(namespace)).toEqual(['child']);
    const agreed = await user.run(`finish store/owner -n ${namespace} --dry-run --take-over foregroundDeletion`);
    expect(agreed.stdout).toMatch(/^ +exempt/m);
  });

  it.concurrent('detaches the dependents before it releases orphan, also past a dead webhook', async ({ expect }) => {
    const namespace = await lab.kit.namespace();
    const owner = await lab.kit.configMap(namespace, 'owner');
    const kept = await lab.kit.configMap(namespace, 'kept', ownedBy(owner, BLOCKING));
    const webhookConfig = await lab.kit.webhook({ resources: ['configmaps'], namespace, blocks: kept });
    await lab.api.delete(owner, { propagationPolicy: 'Orphan' });

    const run = await lab.kit.user().run(`finish cm/owner -n ${namespace} --yes`);
    expect(run.code, run.output).toBe(0);
    expect(await names(namespace)).toEqual(['kept']);
    expect((await lab.api.get(kept)).metadata.ownerReferences).toBeUndefined();
    expect((await lab.api.get(webhookConfig)).webhooks).toEqual(webhookConfig.webhooks);
  });

  it.concurrent.for(['Background', 'Foreground', 'held'])(
    'orphans a claim whose other owner goes: %s',
    async (how, { expect }) => {
      const { kit, api } = lab;
      const namespace = await kit.namespace();
      await kit.crd(`${namespace}.example.com`, 'Widget');
      const widget = (name: string, finalizers: string[] = []) =>
        api.create({
          apiVersion: `${namespace}.example.com/v1`,
          kind: 'Widget',
          metadata: { name, namespace, finalizers },
        });
      const [a, b] = [await widget('a'), await widget('b', how === 'held' ? ['example.com/hold'] : [])];
      const claim = await api.create({
        ...{ apiVersion: 'v1', kind: 'PersistentVolumeClaim' },
        metadata: { name: 'data', namespace, ...ownedBy([a, b], BLOCKING) },
        spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } },
      });
      await api.delete(a, { propagationPolicy: 'Orphan' });
      await api.delete(b, { propagationPolicy: how === 'held' ? 'Background' : how });
      const type = `widgets.${namespace}.example.com`;
      const { code, output } = await kit
        .user()
        .run(`finish ${type}/a${how === 'Foreground' ? ` ${type}/b` : ''} -n ${namespace} --yes`);
      const { deletionTimestamp, ownerReferences = [] } = (await api.get(claim)).metadata;
      expect([code, deletionTimestamp, ownerReferences.map(({ name }) => name)], output).toEqual([
        0,
        undefined,
        how === 'held' ? ['b'] : [],
      ]);
      expect(/collector deletes persistentvolumeclaim\/data/.test(output), output).toBe(how === 'held');
    },
  );

  it.concurrent('leaves the reference to another owner that cannot be read', async ({ expect }) => {
    const { kit, api } = lab;
    const namespace = await kit.namespace();
    const owner = await kit.configMap(namespace, 'owner');
    const other = await api.create({ apiVersion: 'v1', kind: 'Secret', metadata: { name: 'other', namespace } });
    const child = await kit.configMap(namespace, 'child', ownedBy([owner, other]));
    await api.delete(owner, { propagationPolicy: 'Orphan' });
    const as = await kit.userWith([{ apiGroups: [''], resources: ['configmaps', 'namespaces'], verbs: ['*'] }]);
    const { output } = await kit.user().run(`finish cm/owner -n ${namespace} --yes --abandon orphan --as ${as}`);
    const { ownerReferences } = (await api.get(child)).metadata;
    expect([await api.get(owner), ownerReferences.map(({ name }) => name)], output).toEqual([undefined, ['other']]);
  });

  it.concurrent('deletes a dependent whose two owners are both going', async ({ expect }) => {
    const namespace = await lab.kit.namespace();
    const owners = [await lab.kit.configMap(namespace, 'a'), await lab.kit.configMap(namespace, 'b')];
    await lab.kit.configMap(namespace, 'shared', ownedBy(owners, BLOCKING));
    for (const owner of owners) await lab.api.delete(owner, FOREGROUND);
    expect((await lab.kit.user().run(`finish cm a b -n ${namespace} --yes`)).code).toBe(0);
    expect(await names(namespace)).toEqual([]);
  });

  it.concurrent('breaks a cycle of owners', async ({ expect }) => {
    const namespace = await lab.kit.namespace();
    const a = await lab.kit.configMap(namespace, 'a');
    const b = await lab.kit.configMap(namespace, 'b', ownedBy(a, BLOCKING));
    await lab.api.patch(a, { metadata: ownedBy(b, BLOCKING) });
    await lab.kit.configMap(namespace, 'bystander');
    for (const object of [a, b]) await lab.api.delete(object, FOREGROUND);

    expect(await lab.kit.user().causes(`cm/a -n ${namespace}`)).toEqual(['owner-cycle']);
    expect((await lab.kit.user().run(`finish cm a b -n ${namespace} --yes`)).code).toBe(0);
    expect(await names(namespace)).toEqual(['bystander']);
  });

  it.concurrent("a release's deletion leaves what is yet to be orphaned", async ({ expect }) => {
    const namespace = await lab.kit.namespace();
    const owner = await lab.kit.configMap(namespace, 'owner');
    const annotations = { 'meta.helm.sh/release-name': 'gone', 'meta.helm.sh/release-namespace': namespace };
    const labels = { 'app.kubernetes.io/managed-by': 'Helm' };
    const dependent = await lab.kit.configMap(namespace, 'dependent', { annotations, labels, ...ownedBy(owner) });
    await lab.api.delete(owner, { propagationPolicy: 'Orphan' });
    const { output } = await lab.kit.user().run(`delete --helm-release gone -n ${namespace} --yes --timeout 2s`);
    expect(await lab.api.get(dependent), output).toBeDefined();
    expect(output).toContain('an owner that stays');
  });
});
