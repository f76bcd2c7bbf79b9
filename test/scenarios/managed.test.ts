import { join } from 'node:path';
import { beforeAll, expect, it } from 'vitest';
import { type Exchange, type Interceptor, startTap } from '../faults/tap.ts';
import type { Manifest } from '../lab/api.ts';
import { gitOpsIn, installGitOps } from '../lab/gitops.ts';
import { describeLive } from '../lab/live.ts';
import { CONTROLLING, chart, configMap, file, ownedBy } from '../lab/manifests.ts';
import { ofRelease } from '../lab/workload.ts';

const ARGO = 'resources-finalizer.argocd.argoproj.io';
const AUTOMATED = { syncPolicy: { automated: { selfHeal: true } } };

describeLive('what an operator manages', { controllers: 'serviceaccount,garbagecollector' }, (lab) => {
  beforeAll(async () => {
    const { kit } = lab;
    await Promise.all([
      installGitOps(kit),
      kit.crd('sqs.services.k8s.aws', 'Queue'),
      kit.crd('ecr.services.k8s.aws', 'Registry'),
      kit.crd('s3.aws.upbound.io', 'Bucket'),
      kit.crd('storage.cnrm.cloud.google.com', 'StorageBucket'),
      kit.crd('resources.azure.com', 'ResourceGroup'),
      kit.crd('ceph.rook.io', 'CephBlockPool'),
      kit.crd('tenancy.acme.io', 'Tenant'),
      kit.crd('sql.initech.io', 'Schema'),
    ]);
  });

  /** A controller's workload that looks ready. The tap of `run` does its work. */
  async function workload(namespace: string, name: string) {
    await lab.kit.grantAll(namespace);
    const deployment = await lab.kit.deployment(namespace, name);
    return lab.api.patch(deployment, { status: { replicas: 1, readyReplicas: 1 } }, '/status');
  }
  const custom = (type: string, namespace: string, name: string, finalizer: string, rest: Manifest = {}) =>
    lab.api.create({
      ...{ apiVersion: `${type.slice(type.indexOf('.') + 1)}/v1`, kind: type.split('.')[0], ...rest },
      metadata: { name, namespace, finalizers: [finalizer], ...rest.metadata },
    });
  const tenantIn = (namespace: string, name: string, rest = {}) =>
    lab.api.create({ apiVersion: 'tenancy.acme.io/v1', kind: 'Tenant', metadata: { name, namespace, ...rest } });
  const named = (objects: Manifest[]) =>
    `-f ${file(objects.map(({ apiVersion, kind, metadata: { name, namespace } }) => ({ apiVersion, kind, metadata: { name, namespace } })))}`;
  const live = async (...objects: Manifest[]) =>
    (await Promise.all(objects.map((one) => lab.api.get(one)))).flatMap((one) =>
      one && !one.metadata.deletionTimestamp ? one.metadata.name : [],
    );

  /** `seen` has each custom resource as its DELETE left it for the controller, which then lets it go. */
  async function run(line: string, before?: (exchange: Exchange) => Promise<unknown>) {
    const { server, tls, token, kubeconfigFor } = lab.kit.cluster;
    const seen: Record<string, Manifest> = {};
    const intercept: Interceptor = async (exchange) => {
      if ((await before?.(exchange)) === 'drop') return undefined;
      const reply = await exchange.forward();
      const object = exchange.call.isWrite && /^DELETE/.test(exchange.call.name) && JSON.parse(reply.body.toString());
      const finalizers = object?.metadata?.finalizers?.filter((name) => name !== 'orphan') ?? [];
      if (finalizers.length === 0 || object.kind === 'CustomResourceDefinition') return reply;
      seen[object.metadata.name] = object;
      const index = object.metadata.finalizers.indexOf(finalizers[0]);
      await lab.api.patch(object, [{ op: 'remove', path: `/metadata/finalizers/${index}` }]);
      return reply;
    };
    const tap = await startTap('kubernetes', server, intercept, tls);
    const user = lab.kit.user({ KUBECONFIG: kubeconfigFor({ token }, { server: tap.url }) });
    return { ...(await user.run(line).finally(tap.stop)), seen, user };
  }

  it('forecasts an OpenShift project in a manifest as its namespace', async () => {
    const { kit, api } = lab;
    const [home] = await Promise.all([
      kit.namespace(),
      kit.crd('project.openshift.io', 'Project', { scope: 'Cluster' }),
    ]);
    const project = await api.create({
      apiVersion: 'project.openshift.io/v1',
      kind: 'Project',
      metadata: { name: home },
    });
    await kit.configMap(home, 'held', { finalizers: ['nobody.example.com/cleanup'] });
    const { code, output } = await kit.user().run(`check ${named([project])}`);
    expect([code, output]).toEqual([1, expect.stringContaining(`configmap/held in ${home}`)]);
  });

  it('follows a prune to its data, and removes Argo CD without it though parents put the finalizer back', async () => {
    const { kit, api } = lab;
    const [home, prod] = await Promise.all([kit.namespace(), kit.namespace()]);
    const argo = gitOpsIn(kit, home);
    const tracked = (app: string) => ({ annotations: argo.trackedTo(app) });
    const application = (name: string, metadata: object) =>
      argo.create('Application', name, {
        metadata,
        spec: { destination: { server: 'https://kubernetes.default.svc' }, ...AUTOMATED },
        status: { controllerNamespace: home },
      });
    const set = await argo.create('ApplicationSet', 'fleet', {
      metadata: { finalizers: [] },
      spec: { generators: [] },
    });
    const storage = { accessModes: ['ReadWriteOnce'] };
    const [controller, root, payments, edge] = await Promise.all([
      workload(home, 'argocd-application-controller'),
      application('root', {}),
      application('payments', tracked('root')),
      // Argo CD before 3.4 ignores this option.
      application('edge', ownedBy(set, CONTROLLING)).then((app) =>
        api.patch(app, { spec: { syncPolicy: { syncOptions: ['Delete=false'] } } }),
      ),
      kit.configMap(prod, 'cdn', tracked('edge')),
      api.create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'books', ...tracked('payments') } }),
      api.create({
        ...{ apiVersion: 'v1', kind: 'PersistentVolume', metadata: { name: 'disk' } },
        spec: {
          ...{ ...storage, capacity: { storage: '1Gi' }, persistentVolumeReclaimPolicy: 'Delete' },
          csi: { driver: 'disks.example.com', volumeHandle: 'vol-1' },
        },
      }),
    ]);
    await api.create({
      ...{ apiVersion: 'v1', kind: 'PersistentVolumeClaim', metadata: { name: 'ledger', namespace: 'books' } },
      spec: { ...storage, volumeName: 'disk', resources: { requests: { storage: '1Gi' } } },
    });

    const user = kit.user();
    const snapshot = join(user.home, 'snapshot.json');
    await user.run(`snapshot -f ${snapshot}`);
    for (const from of ['', ` --from ${snapshot}`]) {
      const check = await user.run(`check application/root -n ${home} -o json${from}`);
      expect([check.code, check.json().consequences], check.output).toMatchObject([
        0,
        [{ objects: ['books', 'ledger', 'payments'].map((name) => ({ name })), volumes: [{ name: 'disk' }] }],
      ]);
    }
    const refused = await user.run(`delete ns/${home} --yes`);
    expect(refused.stdout).toContain(`configmap/cdn in ${prod}, the data of persistentvolume/disk`);
    expect(refused.stdout).toContain(`closeout delete ns/${home} --managed=keep`);
    expect((await user.run('delete crd/applicationsets.argoproj.io --yes')).stdout).toContain('--managed=keep');
    expect(await live(root, payments, edge, set)).toHaveLength(4);

    const all = [controller, root, payments, set];
    // As a run that was killed leaves it.
    await api.patch(set, { metadata: { finalizers: ['orphan'] } }, '?fieldManager=closeout');
    const healed = new Set();
    const heal = async ({ call }: Exchange) => {
      if (!call.isWrite) return;
      const restore = (app: Manifest) => api.patch(app, { metadata: { finalizers: [ARGO] } });
      if (await api.get(root)) await restore(payments);
      if ((await live(set)).length > 0) await restore(edge);
      // Once more, between the read and the DELETE.
      if (call.name.startsWith('DELETE') && call.address.endsWith('/payments') && !healed.has(payments)) {
        healed.add(payments);
        await restore(payments);
      }
    };
    const kept = await run(`delete ${named(all)} --managed=keep --yes`, heal);
    expect([kept.code, kept.seen, healed.size], kept.output).toEqual([0, {}, 1]);
    expect(await Promise.all([...all, edge].map((one) => api.get(one)))).toEqual(Array(5).fill(undefined));
  });

  it('refuses while a parent stays, deletes nothing until Flux is suspended, and can be run again', async () => {
    const { kit, api } = lab;
    const [home, prod] = await Promise.all([kit.namespace(), kit.namespace()]);
    const flux = gitOpsIn(kit, home);
    const labels = flux.labelsOf('kustomize', 'apps');
    const [controller, apps, other, parent] = await Promise.all([
      workload(home, 'kustomize-controller'),
      flux.kustomization('apps', {}, [`${prod}_settings__ConfigMap`]),
      flux.kustomization('other', {}, [`${prod}_spare__ConfigMap`]),
      flux.kustomization('parent', {}, [`${home}_apps_kustomize.toolkit.fluxcd.io_Kustomization`]),
      kit.configMap(prod, 'settings', { labels }),
      kit.configMap(prod, 'spare', { labels: flux.labelsOf('kustomize', 'other') }),
    ]);
    const ordinary = await run(`delete ${named([other])} --yes`);
    expect([ordinary.code, ordinary.seen.other.spec], ordinary.output).toEqual([0, { prune: true }]);
    expect(ordinary.stdout).toContain(`kustomize-controller will delete configmap/spare in ${prod}`);

    const refused = await run(`delete ${named([apps])} --managed=keep --yes`);
    expect(refused.stdout).toMatch(/parent in \S+ stays, and would apply .*\n.*kubectl patch .*"suspend":true/);
    expect(await api.get(apps)).toEqual(apps);

    const line = `delete ${named([controller, apps, parent])} --managed=keep --yes`;
    const reverted = await run(`${line} --timeout 200ms`, async ({ call }) => {
      if (call.name === 'GET kustomizations') await api.patch(parent, { spec: { suspend: false } });
    });
    expect([reverted.code, await live(controller, apps, parent)], reverted.output).toEqual([
      1,
      ['kustomize-controller', 'apps', 'parent'],
    ]);
    const { code, output, seen } = await run(line);
    expect([code, seen.apps?.spec.suspend, seen.parent?.spec.suspend], output).toEqual([0, true, true]);
    expect(output).toMatch(new RegExp(`Kept:\n +ConfigMap +${prod}/settings`));
  });

  it('sets a policy before an owner can take the object, though a parent still applies it', async () => {
    const { kit, api } = lab;
    const [namespace] = await Promise.all([kit.namespace(), kit.crd('storage.azure.com', 'StorageAccount')]);
    const [argo, finalizer] = [gitOpsIn(kit, namespace), 'serviceoperator.azure.com/finalizer'];
    const [parent, ...owners] = await Promise.all([
      argo.application('infra', AUTOMATED),
      custom('ResourceGroup.resources.azure.com', namespace, 'deleting', finalizer),
      kit.configMap(namespace, 'built-in', { finalizers: ['nobody.example.com/cleanup'] }),
    ]);
    const accounts = await Promise.all(
      owners.map((owner) =>
        custom('StorageAccount.storage.azure.com', namespace, owner.metadata.name, finalizer, {
          metadata: { ...ownedBy(owner), annotations: argo.trackedTo('infra') },
        }),
      ),
    );
    await api.delete(owners[0]);
    const policies: unknown[] = [];
    const line = `delete ${named([parent, ...owners])} --managed=keep --yes`;
    const { code, output } = await run(line, async ({ call }) => {
      const index = ['PATCH resourcegroups', 'DELETE configmaps'].findIndex((name) => call.name.startsWith(name));
      if (!call.isWrite || index < 0 || policies[index]) return;
      const { annotations } = (await api.get(accounts[index])).metadata;
      policies[index] = annotations['serviceoperator.azure.com/reconcile-policy'] ?? 'none';
    });
    expect([code, policies, await live(...accounts)], output).toEqual([0, ['skip', 'skip'], []]);
  });

  it("sets each cloud operator's own policy before its CRD goes", async () => {
    const namespace = await lab.kit.namespace();
    const bucket = (name: string, spec: object) =>
      custom('Bucket.s3.aws.upbound.io', namespace, name, 'finalizer.managedresource.crossplane.io', { spec });
    const arn = 'arn:aws:sqs:eu-west-1:123456789012:orders';
    const objects = await Promise.all([
      custom('Queue.sqs.services.k8s.aws', namespace, 'ack', 'finalizers.sqs.services.k8s.aws/Queue', {
        status: { ackResourceMetadata: { arn } },
      }),
      bucket('usual', { deletionPolicy: 'Delete', managementPolicies: ['*'] }),
      bucket('outranked', { deletionPolicy: 'Orphan', managementPolicies: ['Observe', 'Delete'] }),
      bucket('namespaced', { managementPolicies: ['*'] }),
      custom('StorageBucket.storage.cnrm.cloud.google.com', namespace, 'kcc', 'cnrm.cloud.google.com/finalizer'),
      custom('ResourceGroup.resources.azure.com', namespace, 'aso', 'serviceoperator.azure.com/finalizer'),
      workload(namespace, 'cnrm-controller-manager'),
      workload(namespace, 'azureserviceoperator-controller-manager'),
    ]);
    const connection = await lab.kit.configMap(namespace, 'connection', ownedBy(objects[1], CONTROLLING));
    const line = [
      'delete crd/queues.sqs.services.k8s.aws crd/buckets.s3.aws.upbound.io',
      'crd/storagebuckets.storage.cnrm.cloud.google.com crd/resourcegroups.resources.azure.com --yes',
    ].join(' ');
    const refused = (await run(`${line} -o json`)).json();
    expect(refused.consequences.filter(({ needsManaged }) => needsManaged)).toHaveLength(7);
    expect([refused.steps, refused.refusals[0].reason]).toEqual([[], expect.stringContaining(arn)]);
    expect(await live(...objects)).toHaveLength(8);

    const { code, output, seen } = await run(`${line} --managed=keep`);
    const annotated = (key: string, value: string) => ({ metadata: { annotations: { [key]: value } } });
    expect([code, seen], output).toMatchObject([
      0,
      {
        ack: annotated('services.k8s.aws/deletion-policy', 'retain'),
        usual: { spec: { deletionPolicy: 'Orphan', managementPolicies: ['*'] } },
        outranked: { spec: { managementPolicies: ['Observe'] } },
        namespaced: { spec: { managementPolicies: ['Observe', 'Create', 'Update', 'LateInitialize'] } },
        kcc: annotated('cnrm.cloud.google.com/deletion-policy', 'abandon'),
        aso: annotated('serviceoperator.azure.com/reconcile-policy', 'skip'),
      },
    ]);
    expect((await lab.api.get(connection))?.metadata).not.toHaveProperty('ownerReferences');
    expect(output).toMatch(new RegExp(`ConfigMap +${namespace}/connection`));
  });

  it('keeps nothing by deleting a namespace in which it cannot list a type', async () => {
    const { kit, api } = lab;
    const [namespace] = await Promise.all([kit.namespace(), kit.crd('sns.services.k8s.aws', 'Topic')]);
    await custom('Topic.sns.services.k8s.aws', namespace, 'unseen', 'finalizers.sns.services.k8s.aws/Topic');
    const groups = (await api.must('GET', '/apis')).groups.map(({ name }) => name);
    const apiGroups = ['', ...groups.filter((name) => name !== 'sns.services.k8s.aws')];
    const blind = await kit.userWith([{ apiGroups, resources: ['*'], verbs: ['*'] }]);
    const { stdout } = await kit.user().run(`delete ns/${namespace} --managed=keep --yes --timeout 1s --as ${blind}`);
    expect([await live(kit.namespaceRef(namespace)), stdout]).toEqual([
      [namespace],
      expect.stringContaining('--abandon unseen'),
    ]);
  });

  it('refuses by name where there is no keep policy, in a Helm release too', async () => {
    const { kit, api } = lab;
    const home = await kit.namespace();
    const metadata = { labels: { 'app.kubernetes.io/managed-by': 'Helm' }, ...ofRelease('rook', home) };
    const [controller, pool] = await Promise.all([
      workload(home, 'rook-ceph-operator').then((one) => api.patch(one, { metadata })),
      custom('CephBlockPool.ceph.rook.io', home, 'replicated', 'cephblockpool.ceph.rook.io', { metadata }),
      kit.configMap(home, 'record', { labels: { owner: 'helm', name: 'rook', version: '1', status: 'deployed' } }),
      api.patch({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: home } }, { metadata }),
      kit.configMap(home, 'by-hand'),
    ]);
    const user = kit.user();
    expect((await user.run('check crd/cephblockpools.ceph.rook.io')).stdout).toContain(
      `Helm can neither upgrade nor uninstall release rook in ${home}`,
    );
    expect((await user.run(`check --helm-release rook -n ${home}`)).stdout).toContain(
      `configmap/by-hand in ${home}: namespace/${home} is part of the release, and takes 1 other object`,
    );
    const { stdout } = await user.run(`delete --helm-release rook -n ${home} --managed=keep --yes`);
    expect(stdout).toContain(`no known keep policy for cephblockpool/replicated in ${home}`);
    expect(stdout).toContain(`closeout delete --helm-release rook -n ${home} --managed=delete`);
    const onlyOperator = await user.follow(stdout.split('\n').find((line) => line.includes('only the controller')));
    expect([onlyOperator.code, await live(controller, pool)], onlyOperator.output).toEqual([0, ['replicated']]);
  });

  it("does not take another release's object with a release's CRD", async () => {
    const { kit, api } = lab;
    const [home, other] = [await kit.namespace(), await kit.namespace()];
    const marks = (name, namespace) => ({
      labels: { 'app.kubernetes.io/managed-by': 'Helm' },
      ...ofRelease(name, namespace),
    });
    const crd = await api.patch(await kit.crd('shared.acme.io', 'Widget'), { metadata: marks('widgets', home) });
    const widget = await api.create({
      ...{ apiVersion: 'shared.acme.io/v1', kind: 'Widget' },
      metadata: { name: 'theirs', namespace: other, ...marks('shop', other) },
    });
    await kit.configMap(other, 'record', { labels: { owner: 'helm', name: 'shop', version: '1', status: 'deployed' } });
    const user = kit.user();
    const refused = await user.run(`delete --helm-release widgets -n ${home} --yes`);
    expect([refused.code, await live(crd, widget)], refused.output).toEqual([1, [crd.metadata.name, 'theirs']]);
    expect(refused.output).toContain('--abandon release-stranded:shop');
    expect([(await user.follow(refused.output)).code, await live(crd)]).toEqual([0, []]);
  });

  it('asks about an unknown operator only if it owns something outside, and does not speak for one that is down', async () => {
    const { kit, api } = lab;
    const [home, other] = await Promise.all([kit.namespace(), kit.namespace()]);
    const tenant = (namespace: string, name: string, finalizer: string) =>
      custom('Tenant.tenancy.acme.io', namespace, name, finalizer);
    const [controller, own] = await Promise.all([
      workload(home, 'acme-tenancy-operator'),
      tenant(home, 'blue', 'tenancy.acme.io/tenant'),
    ]);
    const foreign = { apiVersion: own.apiVersion, kind: 'Tenant' };
    await api.create({ ...foreign, metadata: { name: 'red', namespace: other, finalizers: ['backup'] } }, 'kubectl');
    const line = `delete ${named([controller, own])}`;
    const plan = (await run(`${line} --dry-run -o json`)).json();
    expect([plan.refusals, plan.consequences]).toMatchObject([[], [{ known: false, needsManaged: false }]]);

    // The orphan finalizer does not bind an operator.
    const owned = await kit.configMap(home, 'limits', ownedBy(own, CONTROLLING));
    expect((await run(`${line} --managed=keep --yes`)).stdout).toMatch(/no known keep policy .* configmap\/limits/);
    await api.delete(owned);

    await kit.configMap(other, 'quota', { labels: { 'tenancy.acme.io/owner': own.metadata.uid } });
    expect((await run(`${line} --yes`)).stdout).toContain(`outside the targets: configmap/quota in ${other}`);

    await api.patch(controller, { spec: { replicas: 0 } });
    await api.patch(controller, { status: { replicas: 0, readyReplicas: 0 } }, '/status');
    const { stdout } = await kit.user().run(`check tenant/blue -n ${home}`);
    expect(stdout).toContain('kubectl scale');
    expect(stdout).not.toContain('still running');
    expect((await run(`${line} --managed=delete --yes`)).code).toBe(0);
    expect(await live(controller, own)).toEqual([]);
  });

  it('keeps nothing by way of an unknown cleanup, believes a Delete policy, and offers only what works', async () => {
    const { kit, api } = lab;
    const home = await kit.namespace();
    const [controller, schema, webhook] = await Promise.all([
      workload(home, 'initech-sql-operator'),
      custom('Schema.sql.initech.io', home, 'orders', 'sql.initech.io/finalizer'),
      kit.webhook({
        resources: ['ingresses'],
        namespace: home,
        clientConfig: { service: { namespace: home, name: 'hook' } },
      }),
      api.create({
        ...{ apiVersion: 'v1', kind: 'Service', metadata: { name: 'hook', namespace: home } },
        spec: { selector: { 'app.kubernetes.io/name': 'initech-sql-operator' }, ports: [{ port: 443 }] },
      }),
    ]);
    const [user, targets] = [kit.user(), named([controller, schema, webhook])];
    const kept = await run(`delete ${targets} --managed=keep --yes`);
    expect([kept.code, kept.seen], kept.output).toEqual([1, {}]);
    expect(kept.stdout).toContain(`no known keep policy for schema/orders in ${home}`);

    const unseen = await custom('Schema.sql.initech.io', home, 'other', 'backup');
    expect((await run(`delete ${named([unseen])} --managed=keep --yes`)).seen).toEqual({});
    await api.patch(unseen, { metadata: { finalizers: null } });

    await api.patch(schema, { spec: { cleanupPolicy: 'Delete' } });
    const [unflagged, check] = [await run(`delete ${targets} --yes`), await user.run(`check ${targets}`)];
    expect([unflagged.code, unflagged.seen], unflagged.output).toEqual([1, {}]);
    for (const { stdout } of [unflagged, check]) {
      expect(stdout).toMatch(/spec.cleanupPolicy: Delete[\s\S]*only the controller[\s\S]*--managed=delete/);
      expect(stdout).not.toContain('--managed=keep');
    }
    const alone = await user.follow(check.stdout.split('\n').find((line) => line.includes('only the controller')));
    expect([alone.code, await live(controller, schema, webhook)], alone.output).toEqual([0, ['orders']]);
  });

  it('asks what to keep also where the controller is a pod of a ReplicationController', async () => {
    const { kit, api } = lab;
    const home = await kit.namespace();
    const labels = { app: 'helm-controller' };
    const template = { metadata: { labels }, spec: { containers: [{ name: 'main', image: 'app' }] } };
    const metadata = { name: 'helm-controller', namespace: home };
    const owner = await api.create({ apiVersion: 'v1', kind: 'ReplicationController', metadata, spec: { template } });
    const pod = await kit.pod(home, 'helm-controller-x7k2p', { metadata: { labels, ...ownedBy(owner) } });
    const release = await gitOpsIn(kit, home).helmRelease('web', { kubeConfig: { secretRef: { name: 'edge' } } });
    const { code, stdout } = await kit.user().run(`delete ${named([owner, release])} --yes`);
    expect([code, stdout, await live(release)]).toEqual([1, expect.stringContaining('--managed=keep'), ['web']]);
    await api.patch(release, { metadata: { finalizers: null } });
    await Promise.all([release, owner, pod].map((one) => api.delete(one).catch(() => undefined)));
  });

  it('knows a renamed controller by its role, and offers one command past every refusal', async () => {
    const { kit, api } = lab;
    const [home, prod] = await Promise.all([kit.namespace(), kit.namespace()]);
    const flux = gitOpsIn(kit, home);
    const rbac = { apiVersion: 'rbac.authorization.k8s.io/v1', metadata: { name: 'deployer', namespace: home } };
    const [controller, release] = await Promise.all([
      kit.deployment(home, 'deployer'),
      flux.helmRelease('web', { kubeConfig: { secretRef: { name: 'edge' } } }),
      api.create({
        ...{ ...rbac, kind: 'Role' },
        rules: [{ apiGroups: ['helm.toolkit.fluxcd.io'], resources: ['helmreleases'], verbs: ['*'] }],
      }),
      api.create({
        ...{ ...rbac, kind: 'RoleBinding', subjects: [{ kind: 'ServiceAccount', name: 'default', namespace: home }] },
        roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'Role', name: 'deployer' },
      }),
    ]);
    const line = `delete ${named([controller, release])} --yes`;
    expect((await kit.user().run(line)).stdout).toContain("This removes Flux's helm-controller");

    const renamed = api.patch(controller, { metadata: { labels: { app: 'helm-controller' } } });
    await Promise.all([renamed, gitOpsIn(kit, prod).helmRelease('stays')]);
    expect((await kit.user().run(line)).stdout).toContain(
      '--managed=keep --abandon controller-lost:finalizers.fluxcd.io',
    );
  });

  it('destroys nothing unsaid: a keep policy that is lifted after the plan', async () => {
    const { kit, api } = lab;
    const [namespace] = await Promise.all([kit.namespace(), kit.crd('rds.aws.upbound.io', 'Instance')]);
    const finalizer = 'finalizer.managedresource.crossplane.io';
    const annotations = { 'meta.helm.sh/release-name': 'gone', 'meta.helm.sh/release-namespace': namespace };
    for (const [name, command] of Object.entries({ orders: 'delete', leftover: 'orphans --delete --older-than 0s' })) {
      const spec = { deletionPolicy: 'Orphan' };
      const database = await custom('Instance.rds.aws.upbound.io', namespace, name, finalizer, { spec });
      await api.patch(database, { metadata: { annotations, labels: { 'app.kubernetes.io/managed-by': 'Helm' } } });
      const lift = () => api.patch(database, { spec: { deletionPolicy: 'Delete' } }).then(() => 'y');
      const { screen } = await kit
        .user()
        .atTerminal(`${command} instance/${name} -n ${namespace} --timeout 5s`, [lift]);
      expect([await live(database), screen]).toEqual([[name], expect.stringContaining('changed since the plan')]);
    }
  });

  it('destroys nothing unsaid: a namespace that joins an inventory after the plan', async () => {
    const { kit, api } = lab;
    const [namespace, added] = await Promise.all([kit.namespace(), kit.namespace()]);
    const { kustomization, labelsOf } = gitOpsIn(kit, namespace);
    const labels = labelsOf('kustomize', 'app');
    await kit.configMap(namespace, 'settings', { labels });
    await api.patch({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: added } }, { metadata: { labels } });
    const ids = [`${namespace}_settings__ConfigMap`, `_${added}__Namespace`];
    const app = await kustomization('app', {}, ids.slice(0, 1));
    const status = { inventory: { entries: ids.map((id) => ({ id, v: 'v1' })) } };
    const grow = () => api.patch(app, { status }).then(() => 'y');
    const { screen } = await kit.user().atTerminal(`delete kustomization/app -n ${namespace} --timeout 2s`, [grow]);
    expect([await live(app), screen]).toEqual([['app'], expect.stringContaining(`would take namespace/${added}`)]);
  });

  it('destroys nothing unsaid: a keep policy that is lifted on what is pruned', async () => {
    const [namespace] = await Promise.all([lab.kit.namespace(), lab.kit.crd('storage.gcp.upbound.io', 'Bucket')]);
    const { kustomization, labelsOf } = gitOpsIn(lab.kit, namespace);
    const finalizer = 'finalizer.managedresource.crossplane.io';
    const bucket = await custom('Bucket.storage.gcp.upbound.io', namespace, 'invoices', finalizer, {
      metadata: { labels: labelsOf('kustomize', 'app') },
      spec: { deletionPolicy: 'Orphan' },
    });
    const app = await kustomization('app', {}, [`${namespace}_invoices_storage.gcp.upbound.io_Bucket`]);
    const lift = () => lab.api.patch(bucket, { spec: { deletionPolicy: 'Delete' } }).then(() => 'y');
    const { screen } = await lab.kit.user().atTerminal(`delete kustomization/app -n ${namespace} --timeout 2s`, [lift]);
    expect([await live(app), screen]).toEqual([
      ['app'],
      expect.stringContaining('would take Bucket of bucket/invoices'),
    ]);
  });

  it.for([
    ['here', {}],
    ['in another cluster', { kubeConfig: { secretRef: { name: 'spoke' } } }],
  ])('destroys nothing unsaid: an object that joins an inventory %s', async ([, spec]) => {
    const namespace = await lab.kit.namespace();
    const { kustomization, labelsOf } = gitOpsIn(lab.kit, namespace);
    for (const name of ['old', 'new'])
      await lab.kit.configMap(namespace, name, { labels: labelsOf('kustomize', 'app') });
    const ids = ['old', 'new'].map((name) => `${namespace}_${name}__ConfigMap`);
    const app = await kustomization('app', spec, ids.slice(0, 1));
    const status = { inventory: { entries: ids.map((id) => ({ id, v: 'v1' })) } };
    const grow = () => lab.api.patch(app, { status }).then(() => 'y');
    const { screen } = await lab.kit.user().atTerminal(`delete kustomization/app -n ${namespace} --timeout 2s`, [grow]);
    expect([await live(app), screen]).toEqual([['app'], expect.stringContaining('would take configmap/new')]);
  });

  it('destroys nothing unsaid: a Kustomization that turns to another cluster', async () => {
    const namespace = await lab.kit.namespace();
    const to = (name: string) => ({ kubeConfig: { secretRef: { name } } });
    const app = await gitOpsIn(lab.kit, namespace).kustomization('app', to('staging'), ['shop_db__ConfigMap']);
    const turn = () => lab.api.patch(app, { spec: to('prod') }).then(() => 'y');
    const { screen } = await lab.kit.user().atTerminal(`delete kustomization/app -n ${namespace} --timeout 2s`, [turn]);
    expect([await live(app), screen]).toEqual([['app'], expect.stringMatching(/would take .*\(kubeConfig prod\)/)]);
  });

  it("does not promise to keep a dependent that Helm's record lists, whatever program installed it", async () => {
    const namespace = await lab.kit.namespace();
    const tenant = { apiVersion: 'tenancy.acme.io/v1', kind: 'Tenant', metadata: { name: 'db', namespace } };
    const users = configMap('users', { namespace });
    await lab.kit.cluster.helm('install', 'db', chart([tenant, users]), '-n', namespace);
    await lab.api.patch(users, [{ op: 'replace', path: '/metadata/managedFields/0/manager', value: 'pulumi' }]);
    await lab.api.patch(users, { metadata: ownedBy(await lab.api.get(tenant), CONTROLLING) });
    const { code, output } = await run(`delete --helm-release db -n ${namespace} --managed=keep --yes`);
    expect([code, output]).toEqual([0, expect.not.stringMatching(/Kept|leaves in place/)]);
  });

  it("stops at data that joins a release's CRD while the way is being cleared", async () => {
    const { kit, api } = lab;
    const [namespace, home, crd] = await Promise.all([
      kit.namespace(),
      kit.namespace(),
      kit.crd('joined.acme.io', 'Database'),
    ]);
    await workload(home, 'joined-acme-operator');
    await api.patch(crd, {
      metadata: { ...ofRelease('r', namespace), labels: { 'app.kubernetes.io/managed-by': 'Helm' } },
    });
    await kit.cluster.helm(
      'install',
      'r',
      chart([{ ...crd, metadata: { name: crd.metadata.name }, status: undefined }]),
      '-n',
      namespace,
    );
    const database = (name: string) =>
      custom('Database.joined.acme.io', namespace, name, 'joined.acme.io/cleanup', {
        spec: { deletionPolicy: 'Delete' },
      });
    await database('planned');
    let late: Promise<Manifest> | undefined;
    const { code, output } = await run(
      `delete --helm-release r -n ${namespace} --managed=delete --yes`,
      async ({ call }) => {
        if (call.isWrite && /^DELETE/.test(call.name)) late ??= database('late');
        await late;
      },
    );
    expect([code, await live(await late)], output).toEqual([1, ['late']]);
    expect(output).toContain('changed since the plan');
  });

  it('needs no keep policy for an AppProject, whose finalizer only waits', async () => {
    const namespace = await lab.kit.namespace();
    const project = await gitOpsIn(lab.kit, namespace).create('AppProject', 'idle', {
      metadata: { finalizers: [ARGO] },
    });
    const { code, output } = await run(`delete appproject/idle -n ${namespace} --managed=keep --yes`);
    expect([code, await lab.api.get(project)], output).toEqual([0, undefined]);
  });

  it('destroys nothing unsaid: data that joins a pruned namespace after the plan', async () => {
    const { kit, api } = lab;
    const [namespace, pruned] = await Promise.all([kit.namespace(), kit.namespace()]);
    const { kustomization, labelsOf } = gitOpsIn(kit, namespace);
    await api.patch(kit.namespaceRef(pruned), { metadata: { labels: labelsOf('kustomize', 'app') } });
    const app = await kustomization('app', {}, [`_${pruned}__Namespace`]);
    await kit.crd('late.acme.io', 'Bucket');
    const bucket = { apiVersion: 'late.acme.io/v1', kind: 'Bucket', metadata: { name: 'late', namespace: pruned } };
    const join = () => api.create(bucket).then(() => 'y');
    const { screen } = await kit.user().atTerminal(`delete kustomization/app -n ${namespace} --timeout 2s`, [join]);
    expect([await live(app), screen]).toEqual([['app'], expect.stringContaining('would take bucket/late')]);
  });

  it('destroys nothing unsaid: a namespace that a target comes to own after the plan', async () => {
    const { kit, api } = lab;
    await kit.crd('teams.acme.io', 'Team', { scope: 'Cluster' });
    const team = await api.create({ apiVersion: 'teams.acme.io/v1', kind: 'Team', metadata: { name: 'red' } });
    const added = kit.namespaceRef(await kit.namespace());
    const ownerReferences = [{ apiVersion: team.apiVersion, kind: 'Team', name: 'red', uid: team.metadata.uid }];
    const adopt = () => api.patch(added, { metadata: { ownerReferences } }).then(() => 'y');
    const { screen } = await kit.user().atTerminal('delete team/red --timeout 2s', [adopt]);
    expect(await live(team, added), screen).toEqual(['red', added.metadata.name]);
    expect(screen).toContain(`would take namespace/${added.metadata.name}`);

    for (let index = 0; index < 11; index++) await kit.configMap('default', `red-${index}`, { ownerReferences });
    const { stdout } = await kit.user().run('delete team/red --dry-run');
    expect(stdout).toContain(`also deletes: namespace/${added.metadata.name}, `);

    const flux = gitOpsIn(kit, await kit.namespace());
    await api.patch(team, { metadata: { labels: flux.labelsOf('kustomize', 'teams') } });
    const app = await flux.kustomization('teams', {}, ['_red_teams.acme.io_Team']);
    const pruned = await kit.user().run(`delete kustomization/teams -n ${app.metadata.namespace} --dry-run`);
    expect(pruned.stdout).toContain(`will delete namespace/${added.metadata.name}, team/red`);
  });

  it('keeps the data of an object that also runs a controller, as a Kafka does its topic operator', async () => {
    const { kit, api } = lab;
    const [namespace] = await Promise.all([kit.namespace(), kit.crd('kafka.strimzi.io', 'Kafka')]);
    const [apiVersion, kind] = ['kafka.strimzi.io/v1', 'Kafka'];
    const kafka = await api.create({ apiVersion, kind, metadata: { name: 'events', namespace } });
    const ownerReferences = [{ apiVersion, kind, name: 'events', uid: kafka.metadata.uid }];
    await api.patch(await workload(namespace, 'events-entity-operator'), { metadata: { ownerReferences } });
    const claim = await api.create({
      ...{ apiVersion: 'v1', kind: 'PersistentVolumeClaim', metadata: { name: 'data', namespace, ownerReferences } },
      spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } },
    });
    const undecided = await kit.user().run('delete crd/kafkas.kafka.strimzi.io --dry-run');
    expect.soft(undecided.output).toContain('--managed=keep');
    const { output } = await kit.user().run(`delete kafka/events -n ${namespace} --managed=keep --yes --timeout 40s`);
    await api.gone(kafka);
    expect(await live(claim), output).toEqual(['data']);
    expect((await api.get(claim)).metadata.ownerReferences, output).toBeUndefined();
  });

  it('follows owners: to a namespace and a volume, from a CRD, and through a StatefulSet', async () => {
    const { kit, api } = lab;
    const [home, owned] = await Promise.all([
      kit.namespace(),
      kit.namespace(),
      kit.crd('orgs.acme.io', 'Org', { scope: 'Cluster' }),
      kit.crd('sites.acme.io', 'Site', { scope: 'Cluster' }),
    ]);
    const [user, flux] = [kit.user(), gitOpsIn(kit, home)];
    const org = await api.create({ apiVersion: 'orgs.acme.io/v1', kind: 'Org', metadata: { name: 'acme' } });
    const site = await api.create({
      ...{ apiVersion: 'sites.acme.io/v1', kind: 'Site' },
      metadata: { name: 'west', labels: flux.labelsOf('kustomize', 'sites'), ...ownedBy(org) },
    });
    const accessModes = ['ReadWriteOnce'];
    await Promise.all([
      api.patch(kit.namespaceRef(owned), { metadata: ownedBy(site) }),
      flux.kustomization('sites', {}, ['_west_sites.acme.io_Site']),
    ]);
    const check = await user.run('check site/west');
    expect.soft(check.stdout).toContain(`namespace/${owned}: these go with their owners`);

    const crd = await user.run('delete crd/sites.sites.acme.io --yes --dry-run');
    expect.soft(crd.stdout).toMatch(new RegExp(`outside the targets: namespace/${owned}[^]*--managed=keep`));

    await api.create({
      ...{ apiVersion: 'v1', kind: 'PersistentVolume', metadata: { name: 'west', ...ownedBy(site) } },
      spec: {
        ...{ accessModes, capacity: { storage: '1Gi' }, persistentVolumeReclaimPolicy: 'Delete' },
        csi: { driver: 'disks.example.com', volumeHandle: 'vol-2' },
      },
    });
    const pruned = await user.run(`delete kustomization/sites -n ${home} --dry-run`);
    expect.soft(pruned.stdout).toContain('will delete the data of persistentvolume/west');

    const stack = await api.create({ apiVersion: 'orgs.acme.io/v1', kind: 'Org', metadata: { name: 'stack' } });
    const labels = { app: 'store' };
    const set = await api.create({
      ...{
        apiVersion: 'apps/v1',
        kind: 'StatefulSet',
        metadata: { name: 'store', namespace: home, ...ownedBy(stack) },
      },
      spec: {
        selector: { matchLabels: labels },
        template: { metadata: { labels }, spec: { containers: [{ name: 'store', image: 'store' }] } },
      },
    });
    const claim = await api.create({
      ...{ apiVersion: 'v1', kind: 'PersistentVolumeClaim' },
      metadata: { name: 'data-store-0', namespace: home, ...ownedBy(set) },
      spec: { accessModes, resources: { requests: { storage: '1Gi' } } },
    });
    await api.patch(await kit.deployment(home, 'stack-entity-operator'), { metadata: ownedBy(stack) });
    const { stdout } = await user.run('delete org/stack --managed=keep --dry-run');
    expect.soft(stdout).not.toContain(`also deletes: persistentvolumeclaim/${claim.metadata.name}`);
    expect.soft(stdout).toMatch(/leaves in place: .*statefulset\/store/);

    // Keeping would spare this CRD, as its owner has data.
    const definition = { apiVersion: 'apiextensions.k8s.io/v1', kind: 'CustomResourceDefinition' };
    await api.patch({ ...definition, metadata: { name: 'sites.sites.acme.io' } }, { metadata: ownedBy(stack) });
    const withCrd = await user.run('delete org/stack --yes --dry-run');
    expect.soft(withCrd.stdout).toMatch(new RegExp(`outside the targets: .*namespace/${owned}[^]*--managed=keep`));

    const tenant = await api.create({ apiVersion: 'orgs.acme.io/v1', kind: 'Org', metadata: { name: 'tenant' } });
    const own = await kit.namespace();
    await Promise.all([
      api.patch(kit.namespaceRef(own), { metadata: ownedBy(tenant) }),
      api.patch(await kit.deployment(own, 'tenant-entity-operator'), { metadata: ownedBy(tenant) }),
      api.create({ ...claim, metadata: { name: 'ledger', namespace: own } }),
    ]);
    const kept = await user.run('delete org/tenant --managed=keep --yes');
    expect.soft(kept.stdout).toMatch(new RegExp(`leaves in place: .*namespace/${own}`));
    expect([kept.code, await live(tenant, kit.namespaceRef(own))], kept.output).toEqual([0, [own]]);
    expect((await api.get(kit.namespaceRef(own))).metadata.ownerReferences).toBeUndefined();
  });

  it("destroys nothing unsaid: a snapshot's data", async () => {
    const { kit, api } = lab;
    const group = 'snapshot.storage.k8s.io';
    const [namespace] = await Promise.all([
      kit.namespace(),
      kit.crd(group, 'VolumeSnapshot'),
      kit.crd(group, 'VolumeSnapshotContent', { scope: 'Cluster' }),
    ]);
    for (const [name, deletionPolicy] of Object.entries({ nightly: 'Delete', yearly: 'Retain' })) {
      const finalizer = 'snapshot.storage.kubernetes.io/volumesnapshot-bound-protection';
      const status = { boundVolumeSnapshotContentName: name };
      const { metadata } = await custom(`VolumeSnapshot.${group}`, namespace, name, finalizer, { status });
      await api.create({
        ...{ apiVersion: `${group}/v1`, kind: 'VolumeSnapshotContent', metadata: { name } },
        spec: { deletionPolicy, volumeSnapshotRef: { namespace, name, uid: metadata.uid } },
      });
    }
    const { stdout } = await kit.user().run(`delete ns/${namespace} --dry-run`);
    expect(stdout).toContain('go with their snapshots: volumesnapshotcontent/nightly.');
    const checked = await kit.user().run(`check volumesnapshot/nightly -n ${namespace}`);
    expect(checked.stdout).toContain('volumesnapshotcontent/nightly');
    expect(checked.stdout).not.toContain('in use by');

    const tenant = await kit.userWith([{ apiGroups: ['*'], resources: ['*'], verbs: ['*'] }], namespace);
    const blind = await kit.user().run(`delete volumesnapshot/nightly -n ${namespace} --dry-run --as ${tenant}`);
    expect(blind.stdout).toContain(`their data may go too: volumesnapshot/nightly in ${namespace}.`);

    const home = await kit.namespace();
    const argo = gitOpsIn(kit, home);
    await api.patch(kit.namespaceRef(namespace), { metadata: { annotations: argo.trackedTo('backups') } });
    await argo.create('Application', 'backups', {
      spec: { destination: { server: 'https://kubernetes.default.svc' } },
      status: { controllerNamespace: home },
    });
    const pruned = await kit.user().run(`check application/backups -n ${home}`);
    expect(pruned.stdout).toContain(
      `will delete the data of volumesnapshotcontent/nightly, namespace/${namespace}, volumesnapshot/nightly in`,
    );
  });

  it('destroys nothing unsaid: the instances of a pruned CRD', async () => {
    const { kit, api } = lab;
    const [home, other] = await Promise.all([kit.namespace(), kit.namespace()]);
    const labels = { 'kustomize.toolkit.fluxcd.io/name': 'crds', 'kustomize.toolkit.fluxcd.io/namespace': home };
    await kit.crd('shop.acme.io', 'Price', { metadata: { labels } });
    await api.create({ apiVersion: 'shop.acme.io/v1', kind: 'Price', metadata: { name: 'list', namespace: other } });
    const ids = ['_prices.shop.acme.io_apiextensions.k8s.io_CustomResourceDefinition'];
    await gitOpsIn(kit, home).kustomization('crds', {}, ids);
    const { stdout } = await kit.user().run(`delete kustomization/crds -n ${home} --dry-run`);
    expect(stdout).toContain(`price/list in ${other}`);
  });

  it.for([
    ['is adopted again', true, 1],
    ['had foregroundDeletion on its owner', false, 0],
  ] as const)('reads back a kept dependent that %s', async ([, isAdopted, exit]) => {
    const { kit, api } = lab;
    const namespace = await kit.namespace();
    const metadata = { name: 'a', namespace, finalizers: isAdopted ? [] : ['foregroundDeletion'] };
    const owner = await api.create({ apiVersion: 'tenancy.acme.io/v1', kind: 'Tenant', metadata });
    const data = await kit.pod(namespace, 'data', { metadata: ownedBy(owner) });
    let isDeleted = false;
    const { code, output } = await run(`delete tenant/a -n ${namespace} --managed=keep --yes`, async ({ call }) => {
      if (isAdopted && isDeleted) {
        isDeleted = false;
        await api.gone(owner);
        await api.patch(data, { metadata: ownedBy(owner) });
        await api.gone(data);
      }
      isDeleted ||= call.isWrite && /^DELETE/.test(call.name);
    });
    expect([code, output.includes('Kept:'), output.includes('was to be kept'), await live(data)], output).toEqual([
      exit,
      !isAdopted,
      isAdopted,
      isAdopted ? [] : ['data'],
    ]);
  });

  it('deletes no more once a kept object is going, and the printed rescue keeps that', async () => {
    const { kit, api } = lab;
    const namespace = await kit.namespace();
    const owner = await tenantIn(namespace, 'a');
    const data = await api.create({
      ...{ apiVersion: 'sql.initech.io/v1', kind: 'Schema' },
      metadata: { name: 'data', namespace, finalizers: ['example.com/hold'], ...ownedBy(owner) },
    });
    const later = await kit.configMap(namespace, 'later');
    let isDeleted = false;
    const { code, output } = await run(`delete ${named([owner, later])} --managed=keep --yes`, async ({ call }) => {
      if (isDeleted) {
        isDeleted = false;
        await api.gone(owner);
        await api.delete(data);
      }
      isDeleted ||= call.isWrite && /^DELETE/.test(call.name);
    });
    expect([code, await live(later, data)], output).toEqual([1, ['later']]);
    const asked = await kit.user().follow(output.split('\n').find((line) => line.includes('Take that back')));
    // No controller of that finalizer is found, which the user has to accept.
    const rescued = await kit.user().follow(asked.output);
    expect([rescued.code, await live(data)], rescued.output).toEqual([0, ['data']]);
  });

  it('does not call a token kept that goes with its ServiceAccount', async () => {
    const { kit, api } = lab;
    const metadata = { name: 'robot', namespace: await kit.namespace() };
    const owner = await api.create({ apiVersion: 'tenancy.acme.io/v1', kind: 'Tenant', metadata });
    const account = await api.create({ apiVersion: 'v1', kind: 'ServiceAccount', metadata });
    const annotations = {
      'kubernetes.io/service-account.name': 'robot',
      'kubernetes.io/service-account.uid': account.metadata.uid,
    };
    const type = 'kubernetes.io/service-account-token';
    await api.create({
      apiVersion: 'v1',
      kind: 'Secret',
      type,
      metadata: { ...metadata, annotations, ...ownedBy(owner) },
    });
    const { output } = await run(`delete ${named([owner, account])} --managed=keep --yes`);
    expect(output).toMatch(/deletes these too.*secret\/robot/);
    expect(output).not.toMatch(/Kept:|leaves in place/);
  });

  it('never plans to delete what it was to keep, though that names an owner that has gone', async () => {
    const { kit, api } = lab;
    const namespace = await kit.namespace();
    const parent = await tenantIn(namespace, 'parent');
    const child = await tenantIn(namespace, 'child', ownedBy(await tenantIn(namespace, 'middle', ownedBy(parent))));
    const shared = await kit.configMap(namespace, 'shared', ownedBy([parent, child]));
    await custom('Registry.ecr.services.k8s.aws', namespace, 'jobs', 'finalizers.ecr.services.k8s.aws/Registry', {
      metadata: ownedBy(child),
    });
    // The garbage collector may not remove that reference again until the run has seen it.
    let hook: Manifest | undefined;
    const { clientConfig, stop } = await kit.webhookServer(({ object }) => ({
      allowed: object.metadata.ownerReferences?.length === 2,
    }));
    const { output } = await run(`delete tenant/parent -n ${namespace} --managed=keep --yes --timeout 4s`, async () => {
      if (hook || (await api.get(parent))) return;
      hook = kit.webhookManifest({ resources: ['configmaps'], operations: ['UPDATE'], namespace, clientConfig });
      await api.create(hook);
      await api.patch(shared, { metadata: ownedBy([parent, child]) });
    });
    stop();
    await api.delete(hook);
    expect(output).toContain('leaves in place: configmap/shared');
    expect(output).not.toMatch(/delete +configmap\/shared/);
  });

  it('does not say that a release leaves what the deletion takes', async () => {
    const { kit, api } = lab;
    const namespace = await kit.namespace();
    const flux = gitOpsIn(kit, namespace);
    const entries = ['taken', 'left'].map((name) => `${namespace}_${name}__ConfigMap`);
    const kustomization = await flux.kustomization('apps', { prune: false }, entries);
    const [taken] = await Promise.all(['taken', 'left'].map((name) => kit.configMap(namespace, name)));
    await api.delete(kustomization);
    const { code, output } = await kit
      .user()
      .run(`delete ${named([kustomization, taken])} --take-over finalizers.fluxcd.io --yes`);
    expect([code, output], output).toEqual([0, expect.stringMatching(/Kept:\n +ConfigMap +\S+\/left/)]);
    expect(output).not.toContain(`${namespace}/taken`);
  });

  it('stops if what it was to keep would now go', async () => {
    const { kit } = lab;
    const namespace = await kit.namespace();
    const parent = await tenantIn(namespace, 'parent');
    const child = await tenantIn(namespace, 'child', ownedBy(parent));
    const meanwhile = async () => {
      await custom('Registry.ecr.services.k8s.aws', namespace, 'jobs', 'finalizers.ecr.services.k8s.aws/Registry', {
        metadata: ownedBy(child),
      });
      return 'y';
    };
    const { code, screen } = await kit
      .user()
      .atTerminal(`delete tenant/parent -n ${namespace} --managed=keep`, [meanwhile]);
    expect([code, await live(parent, child), screen]).toEqual([
      1,
      ['parent', 'child'],
      expect.stringMatching(/would now take it.*Plan again/s),
    ]);
  });

  it('does not call a dependent kept that it cannot read back', async () => {
    const namespace = await lab.kit.namespace();
    const owner = await lab.api.create({
      apiVersion: 'tenancy.acme.io/v1',
      kind: 'Tenant',
      metadata: { name: 'a', namespace },
    });
    await lab.kit.configMap(namespace, 'data', ownedBy(owner));
    let isDeleted = false;
    const { code, output } = await run(`delete tenant/a -n ${namespace} --managed=keep --yes`, async ({ call }) => {
      isDeleted ||= call.isWrite && /^DELETE/.test(call.name);
      return isDeleted && call.name.includes('configmaps') ? 'drop' : undefined;
    });
    expect([code, output.includes('Kept:'), output.includes('could not be read back')], output).toEqual([
      1,
      false,
      true,
    ]);
  });

  it('does not keep a volume whose claim goes and takes its data', async () => {
    const { kit, api } = lab;
    const [namespace] = await Promise.all([kit.namespace(), kit.crd('pools.hooli.io', 'Pool', { scope: 'Cluster' })]);
    const owner = await api.create({ apiVersion: 'pools.hooli.io/v1', kind: 'Pool', metadata: { name: namespace } });
    const common = { accessModes: ['ReadWriteOnce'], storageClassName: '' };
    const claim = await api.create({
      ...{ apiVersion: 'v1', kind: 'PersistentVolumeClaim', metadata: { name: 'data', namespace } },
      spec: { ...common, volumeName: namespace, resources: { requests: { storage: '1Gi' } } },
    });
    const volume = await api.create({
      ...{ apiVersion: 'v1', kind: 'PersistentVolume', metadata: { name: namespace, ...ownedBy(owner) } },
      spec: {
        ...{ ...common, capacity: { storage: '1Gi' }, persistentVolumeReclaimPolicy: 'Delete' },
        ...{
          csi: { driver: 'disk.example.com', volumeHandle: 'a' },
          claimRef: { name: 'data', namespace, uid: claim.metadata.uid },
        },
      },
    });
    await api.patch(volume, { status: { phase: 'Bound' } }, '/status');
    const { code, output } = await kit
      .user()
      .run(`delete pool/${namespace} pvc/data -n ${namespace} --managed=keep --yes`);
    expect([code, await live(owner, claim), output]).toEqual([
      1,
      [namespace, 'data'],
      expect.stringContaining('would lose its data'),
    ]);
  });

  it('names what an orphan finalizer does not keep under an owner that goes in the foreground', async () => {
    const namespace = await lab.kit.namespace();
    let owner = await lab.kit.configMap(namespace, 'top');
    for (const [name, finalizers] of Object.entries({ middle: ['foregroundDeletion'], keeper: ['orphan'], data: [] }))
      owner = await lab.kit.configMap(namespace, name, { ...ownedBy(owner), finalizers });
    for (const flags of ['--managed=keep --dry-run', '--yes'])
      expect((await lab.kit.user().run(`delete cm/top -n ${namespace} ${flags}`)).output).toMatch(
        /also deletes.*configmap\/data/,
      );
    await lab.api.gone(owner);
  });

  it("goes on waiting for a protected dependent once its owner's CRD has gone", async () => {
    const { kit, api } = lab;
    const [namespace, crd] = await Promise.all([kit.namespace(), kit.crd('stacks.hooli.io', 'Stack')]);
    const owner = await api.create({
      apiVersion: 'stacks.hooli.io/v1',
      kind: 'Stack',
      metadata: { name: 'a', namespace },
    });
    const data = await kit.configMap(namespace, 'data', ownedBy(owner));
    const { clientConfig, stop } = await kit.webhookServer(() => ({ allowed: false }));
    const hook = await kit.webhook({ resources: ['configmaps'], operations: ['DELETE'], namespace, clientConfig });
    await expect.poll(() => kit.isBlocked(data, 'DELETE')).toBe(true);
    const { code, output } = await kit
      .user()
      .run(`delete crd/${crd.metadata.name} --managed=delete --yes --timeout 3s`);
    await api.delete(hook).finally(stop);
    expect([code, await api.get(crd), output]).toEqual([
      1,
      undefined,
      expect.stringContaining('Still there: configmap/data'),
    ]);
  });

  it('empties no protected namespace that goes with its owner', async () => {
    const { kit, api } = lab;
    const owner = await api.create({
      apiVersion: 'rbac.authorization.k8s.io/v1',
      kind: 'ClusterRole',
      metadata: { name: 'team' },
    });
    const home = await api.create({
      apiVersion: 'v1',
      kind: 'Namespace',
      metadata: { name: 'team', ...ownedBy(owner) },
    });
    const held = await kit.configMap('team', 'held', { finalizers: ['example.com/hold'] });
    const { clientConfig, stop } = await kit.webhookServer(() => ({ allowed: false }));
    const hook = await kit.webhook({
      resources: ['namespaces'],
      operations: ['DELETE'],
      namespace: 'team',
      clientConfig,
    });
    await expect.poll(() => kit.isBlocked(home, 'DELETE')).toBe(true);
    const tenant = await kit.userWith([
      { apiGroups: ['*'], resources: ['*'], verbs: ['get', 'list'] },
      { apiGroups: ['*'], resources: ['clusterroles', 'configmaps'], verbs: ['*'] },
    ]);
    const attempt = async (flags = '') => {
      const { code, output } = await kit.user().run(`delete clusterrole/team --yes --timeout 5s${flags}`);
      return [code, await live(owner, held), output.includes('deletion is denied')];
    };
    const attempts = [await attempt(), await attempt(` --as ${tenant}`)];
    stop();
    attempts.push(await attempt());
    await api.delete(hook);
    expect(attempts).toEqual(Array(3).fill([1, ['team', 'held'], true]));
  });

  it("empties no namespace whose own deletion's dry run gets no answer", async () => {
    const namespace = await lab.kit.namespace();
    const held = await lab.kit.configMap(namespace, 'held', { finalizers: ['example.com/hold'] });
    const { code, output } = await run(`delete ns/${namespace} --yes`, async ({ call }) =>
      call.name === 'DELETE namespaces (dry run)' ? 'drop' : undefined,
    );
    expect([code === 0, await live(held)], output).toEqual([false, ['held']]);
  });
});
