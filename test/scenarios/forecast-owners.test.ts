import { join } from 'node:path';
import { it } from 'vitest';
import { findingsOf } from '../lab/findings.ts';
import { uniqueName } from '../lab/kit.ts';
import { describeLive } from '../lab/live.ts';
import { file, ownedBy } from '../lab/manifests.ts';
import { ofRelease } from '../lab/workload.ts';

describeLive('the dependents of what is deleted', {}, (lab) => {
  const findings = findingsOf(lab);

  it.concurrent('a namespace whose spec.finalizers was emptied would hang', async ({ expect }) => {
    const name = await lab.kit.namespace();
    await lab.kit.configMap(name, 'settings');
    await lab.api.must('PUT', `/api/v1/namespaces/${name}/finalize`, lab.kit.namespaceRef(name));
    expect(await findings(`ns/${name}`)).toEqual({ code: 1, found: ['hang collector-idle'] });
  });

  it.concurrent('delete waits for a namespace that goes with its owner, though no hang is forecast', async ({
    expect,
  }) => {
    const { kit, api } = lab;
    const name = uniqueName('team');
    const owner = await api.create({
      apiVersion: 'rbac.authorization.k8s.io/v1',
      kind: 'ClusterRole',
      metadata: { name },
    });
    await api.create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name, ...ownedBy(owner) } });
    const { code, output } = await kit.user().run(`delete clusterrole/${name} --yes`);
    expect([code, await api.get(kit.namespaceRef(name))], output).toEqual([0, undefined]);
  });

  it.concurrent('names what an orphan finalizer leaves to an owner that is being deleted', async ({ expect }) => {
    const { kit } = lab;
    const namespace = await kit.namespace();
    const owners = [
      await kit.configMap(namespace, 'a', { finalizers: ['orphan'] }),
      await kit.held(namespace, 'b', 'example.com/hold'),
    ];
    await kit.configMap(namespace, 'shared', ownedBy(owners));
    await kit.configMap(namespace, 'own', ownedBy(owners[0]));
    const { output } = await kit.user().run(`delete cm/a -n ${namespace} --dry-run`);
    expect([/deletes these too.*configmap\/shared/.test(output), output.includes('configmap/own')], output).toEqual([
      true,
      false,
    ]);
  });

  it.concurrent('takes no built-in objects for the instances of a CRD with the name of their type', async ({
    expect,
  }) => {
    const { kit, api } = lab;
    const metadata = { name: 'real', namespace: await kit.namespace(), finalizers: ['example.com/hold'] };
    const real = await api.create({
      apiVersion: 'networking.k8s.io/v1',
      kind: 'NetworkPolicy',
      metadata,
      spec: { podSelector: {} },
    });
    const crd = await kit.crd('networking.k8s.io', 'NetworkPolicy', { plural: 'networkpolicies' });
    await kit.user().run(`delete crd/${crd.metadata.name} --yes --timeout 5s`);
    expect([await api.get(crd), await api.get(real)]).toEqual([undefined, real]);
  });

  it.concurrent('does not take what has no namespace for the contents of one called undefined', async ({ expect }) => {
    const { kit, api } = lab;
    const owner = await api.get(kit.namespaceRef(await kit.namespace('undefined')));
    await api.create({
      apiVersion: 'rbac.authorization.k8s.io/v1',
      kind: 'ClusterRole',
      metadata: { name: 'of-undefined', finalizers: ['orphan'], ...ownedBy(owner) },
    });
    const { order } = (await kit.user().run('check ns/undefined -o json')).json();
    expect(order.flatMap((wave) => wave.await.map(({ name }) => name))).toContain('of-undefined');
  });

  it.concurrent('names an EndpointSlice that Kubernetes would not make again', async ({ expect }) => {
    const namespace = await lab.kit.namespace();
    const owner = await lab.kit.configMap(namespace, 'owner');
    const metadata = { name: 'by-hand', namespace, labels: { 'kubernetes.io/service-name': 'ext' }, ...ownedBy(owner) };
    await lab.api.create({
      apiVersion: 'discovery.k8s.io/v1',
      kind: 'EndpointSlice',
      metadata,
      addressType: 'IPv4',
      endpoints: [],
    });
    expect((await lab.kit.user().run(`delete cm/owner -n ${namespace} --dry-run`)).stdout).toMatch(
      /also deletes: endpointslice\/by-hand/,
    );
  });

  it.concurrent("names all that a CRD's instances take", async ({ expect }) => {
    const { kit, api } = lab;
    const [namespace, crd] = await Promise.all([kit.namespace(), kit.crd('deep.example.com', 'Shop')]);
    const shop = await api.create({
      apiVersion: 'deep.example.com/v1',
      kind: 'Shop',
      metadata: { name: 'a', namespace },
    });
    await kit.configMap(namespace, 'key', ownedBy(await kit.configMap(namespace, 'tier', ownedBy(shop))));
    const { stdout } = await kit.user().run(`delete crd/${crd.metadata.name} --managed=delete --dry-run`);
    expect(stdout).toMatch(/also deletes: configmap\/tier in \S+, configmap\/key/);
  });

  it.concurrent('names a token that has only the name of its ServiceAccount', async ({ expect }) => {
    const { kit, api } = lab;
    const metadata = { name: 'robot', namespace: await kit.namespace() };
    await api.create({ apiVersion: 'v1', kind: 'ServiceAccount', metadata });
    await api.create({
      apiVersion: 'v1',
      kind: 'Secret',
      metadata: { ...metadata, annotations: { 'kubernetes.io/service-account.name': 'robot' } },
    });
    expect((await kit.user().run(`check sa/robot -n ${metadata.namespace}`)).stdout).toMatch(
      /secret\/robot.*deletes these too/,
    );
  });

  it.concurrent('finds what an orphan finalizer does not keep, whatever the order of the targets', async ({
    expect,
  }) => {
    const { kit } = lab;
    const namespace = await kit.namespace();
    const map = (name: string, owners: object[], ...finalizers: string[]) =>
      kit.configMap(namespace, name, { ...ownedBy(owners), finalizers });
    await map('overridden', [await map('b', [await map('a', [], 'foregroundDeletion')], 'orphan')]);
    await map('shared', [await map('c', []), await map('keeper', [await map('d', [])], 'orphan')]);
    for (const names of ['a b', 'b a', 'c d', 'd c']) {
      const { stdout } = await kit.user().run(`check cm ${names} -n ${namespace}`);
      expect.soft(stdout, names).toMatch(/configmap\/(overridden|shared) .*deletes these too/);
    }
  });

  it.concurrent("a Secret stays for a cleanup that waits for its owner's deletion", async ({ expect }) => {
    const { kit, api } = lab;
    const [namespace] = await Promise.all([kit.namespace(), kit.crd('queued.example.com', 'Vault')]);
    await api.create({ apiVersion: 'v1', kind: 'Secret', metadata: { name: 'creds', namespace } });
    const owner = await kit.held(namespace, 'parent', 'example.com/hold');
    const metadata = { name: 'a', namespace, finalizers: ['queued.example.com/cleanup'], ...ownedBy(owner) };
    await api.create({
      apiVersion: 'queued.example.com/v1',
      kind: 'Vault',
      metadata,
      spec: { secretRef: { name: 'creds' } },
    });
    expect(await findings(`secret/creds -n ${namespace}`)).toEqual({ code: 1, found: ['breakage dependency-lost'] });
  });

  it.concurrent("a release's namespace does not take a claim that its template marks to keep", async ({ expect }) => {
    const namespace = await lab.kit.namespace();
    const metadata = { labels: { 'app.kubernetes.io/managed-by': 'Helm' }, ...ofRelease('db', namespace) };
    await lab.api.patch(lab.kit.namespaceRef(namespace), { metadata });
    await lab.api.create({
      ...{ apiVersion: 'v1', kind: 'PersistentVolumeClaim' },
      metadata: { name: 'data-db-0', namespace, annotations: { 'helm.sh/resource-policy': 'keep' } },
      spec: { storageClassName: 'none', accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } },
    });
    expect((await findings(`--helm-release db -n ${namespace}`)).found).toContain('breakage kept-destroyed');
  });

  it.concurrent('deletes a live object that has foregroundDeletion', async ({ expect }) => {
    const { kit, api } = lab;
    const namespace = await kit.namespace();
    const owner = await kit.configMap(namespace, 'owner', { finalizers: ['foregroundDeletion'] });
    const { code, output } = await kit.user().run(`delete cm/owner -n ${namespace} --yes`);
    expect([code, await api.get(owner)], output).toEqual([0, undefined]);
  });

  it.concurrent.for([
    ['orphaning', 1],
    ['collecting', 0],
  ] as const)(
    'a file cannot show whether a webhook on updates lets an owner go by %s',
    async ([how, exit], { expect }) => {
      const { kit } = lab;
      const namespace = await kit.namespace();
      const owner = await kit.configMap(namespace, 'owner', { finalizers: how === 'orphaning' ? ['orphan'] : [] });
      await lab.api.create({ apiVersion: 'v1', kind: 'Secret', metadata: { name: 'a', namespace, ...ownedBy(owner) } });
      const { clientConfig } = await kit.webhookServer(() => ({ allowed: true }));
      await kit.webhook({ resources: ['secrets'], namespace, clientConfig });
      const user = kit.user();
      const file = join(user.home, 'cluster.json');
      await user.run(`snapshot -A -f ${file}`);
      const { code, output } = await user.run(`check cm/owner -n ${namespace} --from ${file}`);
      expect([code, output.includes('dry run of secrets')], output).toEqual([exit, exit === 1]);
    },
  );

  it.concurrent('says that a ClusterRole stays, whose only owner is in a namespace', async ({ expect }) => {
    const namespace = await lab.kit.namespace();
    const metadata = { name: namespace, ...ownedBy(await lab.kit.configMap(namespace, 'owner')) };
    await lab.api.create({ apiVersion: 'rbac.authorization.k8s.io/v1', kind: 'ClusterRole', metadata });
    for (const target of [`cm/owner -n ${namespace}`, `ns/${namespace}`])
      expect(await findings(target)).toEqual({ code: 1, found: ['leak dependents-stay'] });
  });

  it.concurrent('delete goes on with the stuck dependent of a target that has gone', async ({ expect }) => {
    const [{ kit, api }, namespace] = [lab, await lab.kit.namespace()];
    const [owner, other] = await Promise.all(['owner', 'other'].map((name) => kit.configMap(namespace, name)));
    const finalizers = ['example.com/hold'];
    const [child, stranger] = await Promise.all(
      [owner, other].map((one) => kit.configMap(namespace, `of-${one.metadata.name}`, { finalizers, ...ownedBy(one) })),
    );
    for (const one of [owner, other, child, stranger]) await api.delete(one);
    const line = `delete cm/owner -n ${namespace} --yes`;
    const again = await kit.user().run(line);
    expect([again.code, again.stdout]).toEqual([1, expect.stringContaining('configmap/of-owner')]);
    const { code, output } = await kit.user().run(`${line} --abandon example.com/hold`);
    expect([code, await api.get(child), await api.finalizersOf(stranger)], output).toEqual([0, undefined, finalizers]);
  });

  it.concurrent('says that a dependent stays whose other owner is of a kind that is not served', async ({ expect }) => {
    const namespace = await lab.kit.namespace();
    const retired = { apiVersion: 'retired.example.com/v1', kind: 'Gadget', metadata: { name: 'a', uid: '1' } };
    await lab.kit.configMap(namespace, 'data', ownedBy([await lab.kit.configMap(namespace, 'owner'), retired]));
    expect(await findings(`cm/owner -n ${namespace}`)).toEqual({ code: 1, found: ['leak dependents-stay'] });
  });

  it.concurrent.for([
    ['keeps the controller', false],
    ['goes on with the controller', true],
  ])('waits for the finalizer of a namespace that goes with its owner, and %s', async ([, isOwned], { expect }) => {
    const { kit, api } = lab;
    const name = isOwned ? 'squads' : 'tenancy';
    const manager = await kit.alive(await kit.namespace(), `${name}-controller-manager`);
    // The garbage collector is slow to learn of a new CRD.
    const type = { apiVersion: 'rbac.authorization.k8s.io/v1', kind: 'ClusterRole' };
    const tenant = await api.create({ ...type, metadata: { name } });
    const ownerReferences = [{ ...type, name, uid: tenant.metadata.uid }];
    if (isOwned) await api.patch(manager, { metadata: { ownerReferences } });
    const metadata = { name, ownerReferences, finalizers: [`${name}.io/cleanup`] };
    const namespace = await api.create({ apiVersion: 'v1', kind: 'Namespace', metadata }, manager.metadata.name);

    const run = await kit.user().run(`delete -f ${file([manager, tenant])} --yes --timeout 10s`);

    expect([run.code, run.output]).toEqual([1, expect.stringContaining(`Still there: namespace/${name}`)]);
    expect(await api.get(tenant), run.output).toBeUndefined();
    await api.deleting(namespace);
    await expect.poll(async () => Boolean(await api.get(manager))).toBe(!isOwned);
  });

  it.concurrent('says that a dependent stays if its owner reference has a retired version', async ({ expect }) => {
    const namespace = await lab.kit.namespace();
    const { metadata } = await lab.kit.deployment(namespace, 'web', { replicas: 0 });
    const owner = { apiVersion: 'apps/v1beta2', kind: 'Deployment', name: 'web', uid: metadata.uid };
    await lab.kit.configMap(namespace, 'old', { ownerReferences: [owner] });
    expect(await findings(`deploy/web -n ${namespace}`)).toEqual({ code: 1, found: ['leak dependents-stay'] });
    for (const target of [`deploy/web cm/old -n ${namespace}`, `ns/${namespace}`])
      expect(await findings(target)).toEqual({ code: 0, found: [] });
  });

  it.concurrent.for([
    ['/v1', 'ConfigMap', true],
    ['v1', 'configmap', true],
    ['v1', 'Configmap', false],
  ] as const)('reads an owner of %s %s as the garbage collector does', async ([apiVersion, kind, goes], { expect }) => {
    const { kit, api } = lab;
    const namespace = await kit.namespace();
    const { uid } = (await kit.configMap(namespace, 'owner')).metadata;
    const dependent = await kit.configMap(namespace, 'data', {
      ownerReferences: [{ apiVersion, kind, name: 'owner', uid }],
    });
    const { output } = await kit.user().run(`delete cm/owner -n ${namespace} --yes`);
    expect([output.includes('also deletes: configmap/data'), output.includes('these stay')]).toEqual([goes, !goes]);
    if (goes) await api.gone(dependent);
    else expect(await api.get(dependent)).toBeDefined();
  });

  it.concurrent('names a dependent whose other owner, in lower case, is being deleted', async ({ expect }) => {
    const { kit } = lab;
    const namespace = await kit.namespace();
    const owners = [await kit.configMap(namespace, 'owner'), await kit.held(namespace, 'other', 'example.com/hold')];
    const ownerReferences = owners.map(({ metadata: { name, uid } }) => ({
      apiVersion: 'v1',
      kind: 'configmap',
      name,
      uid,
    }));
    await kit.configMap(namespace, 'data', { ownerReferences });
    const { output } = await kit.user().run(`delete cm/owner -n ${namespace} --dry-run`);
    expect(output).toContain('also deletes: configmap/data');
  });

  it.concurrent('says that a cluster-scoped dependent with a namespaced owner stays', async ({ expect }) => {
    const { kit, api } = lab;
    const [namespace, type] = [
      await kit.namespace(),
      { apiVersion: 'rbac.authorization.k8s.io/v1', kind: 'ClusterRole' },
    ];
    const owners = [
      await api.create({ ...type, metadata: { name: namespace } }),
      await kit.configMap(namespace, 'owner'),
    ];
    const ownerReferences = owners.flatMap((one) => ownedBy(one).ownerReferences);
    const dependent = await api.create({ ...type, metadata: { name: `of-${namespace}`, ownerReferences } });
    const { output } = await kit.user().run(`delete clusterrole/${namespace} cm/owner -n ${namespace} --yes`);
    expect([output.includes('also deletes'), output.includes('these stay')], output).toEqual([false, true]);
    expect(await api.get(dependent)).toBeDefined();
  });

  it("leaves a dependent whose owner's version is served only for other kinds", async ({ expect }) => {
    const { kit, api } = lab;
    const [namespace] = await Promise.all([
      kit.namespace(),
      kit.crd('promoted.example.com', 'Mill'),
      kit.crd('promoted.example.com', 'Kiln', { version: 'v1beta1' }),
    ]);
    const mill = await api.create({
      apiVersion: 'promoted.example.com/v1',
      kind: 'Mill',
      metadata: { name: 'main', namespace },
    });
    const owner = { apiVersion: 'promoted.example.com/v1beta1', kind: 'Mill', name: 'main', uid: mill.metadata.uid };
    const old = await kit.configMap(namespace, 'old', { ownerReferences: [owner] });
    expect(await findings(`mill/main -n ${namespace}`)).toEqual({ code: 1, found: ['leak dependents-stay'] });

    await api.patch(old, { metadata: { finalizers: ['nobody.example.com/cleanup'] } });
    const { code, output } = await kit.user().run(`delete mill/main -n ${namespace} --yes`);
    expect([code, output]).toEqual([0, expect.stringContaining('these stay unless you name them')]);
    expect(output).not.toContain('also deletes');
    expect(await api.get(mill)).toBeUndefined();
    expect((await api.get(old)).metadata.deletionTimestamp).toBeUndefined();
  });
});
