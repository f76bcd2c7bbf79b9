import { join } from 'node:path';
import { it } from 'vitest';
import { findingsOf } from '../lab/findings.ts';
import { uniqueName } from '../lab/kit.ts';
import { describeLive } from '../lab/live.ts';
import { file } from '../lab/manifests.ts';
import { Operator } from '../lab/operator.ts';

describeLive('what a deletion takes from a controller', {}, (lab) => {
  const findings = findingsOf(lab);

  it.concurrent('a copy that is scaled to zero stands in for no controller or backend', async ({ expect }) => {
    const { kit, api } = lab;
    const [home, elsewhere] = [await kit.namespace(), await kit.namespace()];
    const [{ spec }] = await Promise.all([kit.alive(home, 'velero'), kit.crd('velero.io', 'Restore')]);
    const metadata = { name: 'old-velero', namespace: home };
    await api.create({ apiVersion: 'apps/v1', kind: 'Deployment', metadata, spec: { ...spec, replicas: 0 } });
    const selector = spec.selector.matchLabels;
    await api.create({ apiVersion: 'v1', kind: 'Service', metadata, spec: { selector, ports: [{ port: 443 }] } });
    await kit.webhook({ resources: ['ingresses'], namespace: elsewhere, clientConfig: { service: metadata } });
    await api.create({
      ...{ apiVersion: 'velero.io/v1', kind: 'Restore' },
      metadata: { name: 'a', namespace: home, finalizers: ['restores.velero.io/external-resources-finalizer'] },
    });
    expect([await findings(`deploy/velero -n ${home}`), await findings(`deploy/old-velero -n ${home}`)]).toEqual([
      { code: 1, found: ['breakage controller-lost', 'breakage backend-lost'] },
      { code: 0, found: [] },
    ]);
    expect((await findings(`pods -l app.kubernetes.io/name=velero -n ${home}`)).found).toContain(
      'breakage backend-lost',
    );
  });

  it.concurrent("a grant in one namespace does not stand in for a controller's watch of all", async ({ expect }) => {
    const [operator, home, namespace] = [new Operator(lab.kit), await lab.kit.namespace(), await lab.kit.namespace()];
    const binding = (await operator.install(home)).find(({ kind }) => kind === 'ClusterRoleBinding');
    await operator.database(namespace, 'a');
    await lab.api.create({ ...binding, kind: 'RoleBinding', metadata: { name: 'local', namespace } });
    expect(await findings(`-f ${file([binding])}`)).toEqual({ code: 1, found: ['breakage controller-lost'] });
  });

  it.concurrent("an operator's role or account goes with its object", async ({ expect }) => {
    const [operator, namespace] = [new Operator(lab.kit), await lab.kit.namespace()];
    const [, account, role] = await operator.install(namespace);
    await operator.database(namespace, 'a');
    for (const needed of [account, role])
      expect.soft(await findings(`-f ${file([operator.manifest(namespace, 'a'), needed])}`), needed.kind).toEqual({
        code: 1,
        found: ['hang dependency-missing by order'],
      });
    expect(await findings(`-f ${file([role])}`)).toEqual({ code: 1, found: ['breakage controller-lost'] });
  });

  // Alone, as other tests need that controller to be gone.
  it('a pod that is stopping is neither a backend nor a controller', async ({ expect }) => {
    const { kit, api } = lab;
    const [namespace, name] = [await kit.namespace(), uniqueName('gizmo-operator')];
    const labels = { 'app.kubernetes.io/name': name };
    const status = { phase: 'Running', conditions: [{ type: 'Ready', status: 'True' }] };
    await Promise.all([kit.crd(`${name}.example.com`, 'Gizmo'), kit.grantAll(namespace)]);
    const [old, current] = await Promise.all(
      ['old', 'current'].map((suffix) =>
        kit.pod(namespace, `${name}-${suffix}`, {
          metadata: { labels },
          spec: { nodeName: 'stopping', terminationGracePeriodSeconds: 600 },
          status,
        }),
      ),
    );
    const metadata = { name: 'hook', namespace };
    await api.create({
      apiVersion: 'v1',
      kind: 'Service',
      metadata,
      spec: { selector: labels, ports: [{ port: 443 }] },
    });
    await api.create(kit.webhookManifest({ resources: ['ingresses'], namespace, clientConfig: { service: metadata } }));
    await api.delete(old);
    expect((await findings(`pod/${name}-current -n ${namespace}`)).found).toContain('breakage backend-lost');

    await kit.configMap(namespace, 'run', { finalizers: ['results.tekton.dev/taskrun'] });
    const watcher = await kit.pod(namespace, 'tekton-results-watcher', {
      metadata: { labels: { 'app.kubernetes.io/name': 'tekton-results-watcher' } },
      spec: { nodeName: 'stopping', terminationGracePeriodSeconds: 600 },
      status,
    });
    expect(await findings(`cm/run -n ${namespace}`)).toEqual({ code: 0, found: [] });
    await api.delete(watcher);
    expect(await findings(`cm/run -n ${namespace}`)).toEqual({ code: 1, found: ['hang controller-gone'] });
    await Promise.all([old, current, watcher].map((pod) => api.delete(pod, { gracePeriodSeconds: 0 })));
  });

  it.concurrent("objects that stay need their controller's RoleBinding and account", async ({ expect }) => {
    const [operator, home, namespace] = [new Operator(lab.kit), await lab.kit.namespace(), await lab.kit.namespace()];
    const [, account, , binding, , ofLease] = await operator.install(home, namespace);
    await operator.database(namespace, 'a');
    const lost = { code: 1, found: ['breakage controller-lost'] };
    const role = { ...ofLease, kind: 'Role' };
    await lab.api.patch(role, [{ op: 'add', path: '/rules/0/resourceNames', value: [`5f1c2d9e.${operator.group}`] }]);
    for (const needed of [account, binding, ofLease]) expect(await findings(`-f ${file([needed])}`)).toEqual(lost);

    const subjects = [{ kind: 'Group', name: `system:serviceaccounts:${home}` }];
    const ofGroup = await lab.api.create({ ...binding, metadata: { name: 'group', namespace }, subjects });
    expect([await findings(`-f ${file([binding])}`), await findings(`-f ${file([binding, ofGroup])}`)]).toEqual([
      { code: 0, found: [] },
      lost,
    ]);
  });

  it.concurrent('a Secret stays while a cluster-scoped deletion may need it', async ({ expect }) => {
    const { kit, api } = lab;
    const [namespace] = await Promise.all([
      kit.namespace(),
      kit.crd('wide.example.com', 'Bucket', { scope: 'Cluster' }),
    ]);
    await api.create({ apiVersion: 'v1', kind: 'Secret', metadata: { name: 'creds', namespace } });
    const metadata = { name: 'a', finalizers: ['wide.example.com/cleanup'] };
    const spec = { secretRef: { name: 'creds', namespace } };
    await api.delete(await api.create({ apiVersion: 'wide.example.com/v1', kind: 'Bucket', metadata, spec }));
    expect(await findings(`secret/creds -n ${namespace}`)).toEqual({ code: 1, found: ['breakage dependency-lost'] });
  });

  it.concurrent('a Secret stays while a deletion beside it may need it', async ({ expect }) => {
    const { kit, api } = lab;
    const [namespace] = await Promise.all([kit.namespace(), kit.crd('pending.example.com', 'Vault')]);
    const [needed, idle] = await Promise.all(
      ['creds', 'idle'].map((name) => api.create({ apiVersion: 'v1', kind: 'Secret', metadata: { name, namespace } })),
    );
    const metadata = { name: 'a', namespace, finalizers: ['pending.example.com/cleanup'] };
    const spec = { secretRef: { name: 'creds' } };
    await api.delete(await api.create({ apiVersion: 'pending.example.com/v1', kind: 'Vault', metadata, spec }));
    const { output } = await kit.user().run(`delete secret/creds -n ${namespace} --yes`);
    await kit.user().run(`delete secret/idle -n ${namespace} --yes`);
    expect([await api.get(needed), await api.get(idle)], output).toEqual([needed, undefined]);
  });

  it.concurrent.for([['creds'], [{ secretName: 'creds' }]])(
    'reads a secretRef of %j',
    async ([secretRef], { expect }) => {
      const { kit, api } = lab;
      const [operator, namespace] = [new Operator(kit), await kit.namespace()];
      const home = await kit.namespace();
      await operator.install(home);
      for (const one of [namespace, home])
        await api.create({ apiVersion: 'v1', kind: 'Secret', metadata: { name: 'creds', namespace: one } });
      await operator.database(namespace, 'a', { auth: { secretRef } });
      expect(await findings(`ns/${namespace}`)).toEqual({ code: 1, found: ['hang dependency-missing by order'] });
    },
  );

  it.concurrent('a token that a cleanup needs goes with its ServiceAccount', async ({ expect }) => {
    const { kit, api } = lab;
    const [operator, namespace] = [new Operator(kit), await kit.namespace()];
    await operator.install(await kit.namespace());
    const metadata = { name: 'robot', namespace };
    const { uid } = (await api.create({ apiVersion: 'v1', kind: 'ServiceAccount', metadata })).metadata;
    const annotations = { 'kubernetes.io/service-account.name': 'robot', 'kubernetes.io/service-account.uid': uid };
    const type = 'kubernetes.io/service-account-token';
    await api.create({ apiVersion: 'v1', kind: 'Secret', type, metadata: { ...metadata, annotations } });
    await operator.database(namespace, 'a', { secretRef: { name: 'robot' } });
    const { found } = await findings(`databases.${operator.group}/a sa/robot -n ${namespace}`);
    expect(found).toContain('hang dependency-missing by order');
  });

  it.concurrent("a file does not show that a controller's other copy stands in", async ({ expect }) => {
    const { kit } = lab;
    const [home, other, user] = [await kit.namespace(), await kit.namespace(), kit.user()];
    await kit.crd('twinned.example.com', 'Crank');
    for (const one of await Promise.all([kit.alive(home, 'crank-operator'), kit.alive(other, 'crank-operator')]))
      await lab.api.waitFor(one, ({ status }) => status.readyReplicas);
    const metadata = { name: 'a', namespace: other, finalizers: ['twinned.example.com/cleanup'] };
    await lab.api.create({ apiVersion: 'twinned.example.com/v1', kind: 'Crank', metadata });
    const snapshot = join(user.home, 'snapshot.json');
    await user.run(`snapshot -A -f ${snapshot}`);
    const { code, stdout } = await user.run(`check deploy/crank-operator -n ${home} --from ${snapshot}`);
    expect([code, stdout]).toEqual([
      1,
      expect.stringContaining(`the settings of deployment/crank-operator in ${other}`),
    ]);
  });

  it.concurrent('a deletion on which a running controller fails is a hang, and its earlier errors are none', async ({
    expect,
  }) => {
    const [operator, namespace] = [new Operator(lab.kit), await lab.kit.namespace()];
    await operator.install(await lab.kit.namespace());
    await operator.become('failing');
    const database = await operator.database(namespace, 'a');
    const report = () => {
      const failure = { type: 'Ready', status: 'False', reason: 'DeleteFailed', message: 'AccessDenied' };
      return lab.api.patch(database, {
        status: { conditions: [{ ...failure, lastTransitionTime: new Date().toISOString() }] },
      });
    };
    await report();
    expect(await findings(`ns/${namespace}`)).toEqual({ code: 0, found: [] });
    await lab.api.delete(database);
    await report();
    await expect.poll(() => findings(`ns/${namespace}`)).toEqual({ code: 1, found: ['hang controller-failing'] });
  });

  it.concurrent("a controller's missing right that cannot be confirmed makes the view partial", async ({ expect }) => {
    const [operator, namespace] = [new Operator(lab.kit), await lab.kit.namespace()];
    await operator.install(await lab.kit.namespace());
    await operator.database(namespace, 'a');
    await operator.become('forbidden');
    const reader = await lab.kit.userWith([{ apiGroups: ['*'], resources: ['*'], verbs: ['get', 'list', 'patch'] }]);
    const { code, stdout } = await lab.kit
      .user()
      .run(`check databases.${operator.group}/a -n ${namespace} --as ${reader}`);
    expect([code, stdout]).toEqual([1, expect.stringMatching(/Not seen.*forbidden: access review of /s)]);
  });

  it.concurrent('a Secret stays while a terminating namespace has yet to get to its user', async ({ expect }) => {
    const { kit, api } = lab;
    const [home, namespace] = await Promise.all([
      kit.namespace(),
      kit.namespace(),
      kit.crd('slow.example.com', 'Vault'),
    ]);
    await api.create({ apiVersion: 'v1', kind: 'Secret', metadata: { name: 'creds', namespace: home } });
    const metadata = { name: 'a', namespace, finalizers: ['slow.example.com/cleanup'] };
    const spec = { secretRef: { name: 'creds', namespace: home } };
    await api.create({ apiVersion: 'slow.example.com/v1', kind: 'Vault', metadata, spec });
    await kit.deleteNamespace(
      namespace,
      await kit.pod(namespace, 'slow', { metadata: { finalizers: ['example.com/hold'] } }),
    );
    expect(await findings(`secret/creds -n ${home}`)).toEqual({ code: 1, found: ['breakage dependency-lost'] });
  });

  it.concurrent.for(['aggregated', 'broad'])('a controller needs its %s role', async (shape, { expect }) => {
    const { kit, api } = lab;
    const [namespace, name] = [await kit.namespace(), uniqueName('gizmos')];
    const [group, apiVersion] = [`${name}.example.com`, 'rbac.authorization.k8s.io/v1'];
    const role = (name: string, rest: object, labels = {}) =>
      api.create({ apiVersion, kind: 'ClusterRole', metadata: { name, labels }, ...rest });
    const rules = (verb: string) => [{ apiGroups: [group], resources: ['gizmos'], verbs: [verb] }];
    const aggregationRule = { clusterRoleSelectors: [{ matchLabels: { of: name } }] };
    await Promise.all([
      kit.crd(group, 'Gizmo'),
      role(`${name}-writer`, { rules: rules('update') }, { of: name }),
      role(`${name}-reader`, { rules: rules('get') }, { of: name }),
      api.create({ apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name, namespace } }),
    ]);
    await role(name, { aggregationRule, rules: [...rules('get'), ...rules('update')] });
    await api.create({
      ...{ apiVersion, kind: 'ClusterRoleBinding', metadata: { name } },
      roleRef: { kind: 'ClusterRole', name: shape === 'broad' ? 'cluster-admin' : name },
      subjects: [{ kind: 'ServiceAccount', name, namespace }],
    });
    await kit.alive(namespace, `${name}-operator`, { serviceAccountName: name });
    const metadata = { name, namespace, finalizers: [`${group}/cleanup`] };
    await api.create({ apiVersion: `${group}/v1`, kind: 'Gizmo', metadata });
    const needed = shape === 'broad' ? `clusterrolebinding/${name}` : `clusterrole/${name}-writer`;
    expect(await findings(needed)).toEqual({ code: 1, found: ['breakage controller-lost'] });
    // Not the exit code: another test's silent API can make the view partial.
    expect((await findings(`clusterrole/${name}-reader`)).found).toEqual([]);
  });

  it.concurrent('a controller that could be hosted is lost with its only workload', async ({ expect }) => {
    const namespace = await lab.kit.namespace();
    await lab.kit.alive(namespace, 'rancher');
    await lab.kit.configMap(namespace, 'a', { finalizers: ['controller.cattle.io/cleanup'] });
    expect((await findings(`cm/a -n ${namespace}`)).found).toEqual([]);
    const { code, found } = await findings(`ns/${namespace}`);
    expect([code, found]).toEqual([1, expect.arrayContaining(['hang controller-gone by order'])]);
  });

  it.concurrent.for([
    ['Deployment', 'controller-gone'],
    ['Secret', 'dependency-missing'],
  ])("another controller's finalizer does not keep a %s that a cleanup needs", async ([kind, code], { expect }) => {
    const { kit, api } = lab;
    const [operator, other, namespace] = [new Operator(kit), new Operator(kit), await kit.namespace()];
    const [[deployment]] = await Promise.all([
      operator.install(kind === 'Secret' ? await kit.namespace() : namespace),
      other.install(await kit.namespace()),
    ]);
    const secret = { apiVersion: 'v1', kind, metadata: { name: 'creds', namespace } };
    const needed = kind === 'Secret' ? await api.create(secret) : deployment;
    await api.patch(needed, { metadata: { finalizers: [other.finalizer] } });
    await operator.database(
      namespace,
      'a',
      kind === 'Secret' ? { credentials: [{ secretRef: { name: 'creds' } }] } : {},
    );
    expect((await findings(`ns/${namespace}`)).found).toContain(`hang ${code} by order`);
  });

  it.concurrent('a copy that is not ready does not stand in for a controller', async ({ expect }) => {
    const { kit } = lab;
    const [home, other] = [await kit.namespace(), await kit.namespace()];
    await Promise.all([kit.crd('copied.example.com', 'Lever'), kit.grantAll(other)]);
    const [working] = await Promise.all([kit.alive(home, 'lever-operator'), kit.deployment(other, 'lever-operator')]);
    await lab.api.waitFor(working, ({ status }) => status.readyReplicas);
    const metadata = { name: 'a', namespace: other, finalizers: ['copied.example.com/cleanup'] };
    await lab.api.create({ apiVersion: 'copied.example.com/v1', kind: 'Lever', metadata });
    expect([
      await findings(`deploy/lever-operator -n ${home}`),
      await findings(`deploy/lever-operator -n ${other}`),
    ]).toEqual([
      { code: 1, found: ['breakage controller-lost'] },
      { code: 0, found: [] },
    ]);
  });

  it.concurrent.for([
    [1, 'Deployment', 'controller-gone'],
    [0, 'ClusterRoleBinding', 'dependency-missing'],
  ] as const)(
    'nor does a copy with %i replicas, when a %s goes with the object',
    async ([replicas, kind, code], { expect }) => {
      const { kit } = lab;
      const [operator, home, other] = [new Operator(kit), await kit.namespace(), await kit.namespace()];
      const [installed] = await Promise.all([operator.install(home), kit.grantAll(other)]);
      await kit.deployment(other, operator.name, { replicas });
      await operator.database(home, 'a');
      const manifests = [operator.manifest(home, 'a'), installed.find((one) => one.kind === kind)];
      expect(await findings(`-f ${file(manifests)}`)).toEqual({ code: 1, found: [`hang ${code} by order`] });
    },
  );

  it.concurrent("a namespace that stays needs the controller of its spec's finalizer", async ({ expect }) => {
    const [operator, home] = [new Operator(lab.kit), await lab.kit.namespace()];
    const [deployment] = await operator.install(home);
    await lab.kit.namespace(undefined, { spec: { finalizers: [operator.finalizer] } });
    expect(await findings(`-f ${file([deployment])}`)).toEqual({ code: 1, found: ['breakage controller-lost'] });
  });

  it.concurrent('a controller that may run elsewhere is gone once its Lease has lapsed', async ({ expect }) => {
    const [home, namespace] = [await lab.kit.namespace(), await lab.kit.namespace()];
    await lab.kit.configMap(namespace, 'a', {
      finalizers: ['snapshot.storage.kubernetes.io/pvc-as-source-protection'],
    });
    const check = () => findings(`cm/a -n ${namespace}`);
    expect(await check()).toEqual({ code: 0, found: ['note controller-unseen'] });
    await lab.kit.lease(home, 'snapshot-controller-leader');
    expect(await check()).toEqual({ code: 0, found: [] });
    await lab.kit.lease(home, 'snapshot-controller-leader', 86_400_000);
    expect(await check()).toEqual({ code: 1, found: ['hang controller-running'] });
  });

  it.concurrent.for([
    ['ProviderConfig', 'in-use.crossplane.io', 'Bucket', 'upbound.io', 'provider-upbound'],
    ['CephCluster', 'cephcluster.ceph.rook.io', 'CephBlockPool', 'ceph.rook.io', 'rook-ceph-operator'],
  ])('a %s hangs while its user stays', async ([kind, finalizer, userKind, group, operator], { expect }) => {
    const { kit, api } = lab;
    const [home, namespace] = await Promise.all([
      kit.namespace(),
      kit.namespace(),
      kit.crd(group, kind),
      kit.crd(group, userKind),
    ]);
    await kit.alive(home, operator);
    const [apiVersion, metadata] = [`${group}/v1`, { name: 'default', namespace }];
    await api.create({ apiVersion, kind, metadata: { ...metadata, finalizers: [finalizer] } });
    await api.create({ apiVersion, kind: userKind, metadata, spec: { providerConfigRef: { name: 'default' } } });
    expect((await findings(`${kind}.${group}/default -n ${namespace}`)).found).toContain('hang in-use');
    expect(
      (await findings(`${kind}.${group}/default ${userKind}.${group}/default -n ${namespace}`)).found,
    ).not.toContain('hang in-use');
  });

  it.concurrent('a controller has lost its ServiceAccount, or the right to list, already', async ({ expect }) => {
    const { kit, api } = lab;
    const [home, namespace] = await Promise.all([kit.namespace(), kit.namespace(), kit.crd('kubevirt.io', 'KubeVirt')]);
    const account = await api.create({
      apiVersion: 'v1',
      kind: 'ServiceAccount',
      metadata: { name: 'virt', namespace: home },
    });
    const rbac = { apiVersion: 'rbac.authorization.k8s.io/v1', metadata: { name: home } };
    const rulesFor = (...verbs: string[]) => [{ apiGroups: ['kubevirt.io'], resources: ['kubevirts'], verbs }];
    const role = await api.create({ ...rbac, kind: 'ClusterRole', rules: rulesFor('get', 'update', 'patch') });
    await api.create({
      ...{ ...rbac, kind: 'ClusterRoleBinding', subjects: [{ kind: 'ServiceAccount', name: 'virt', namespace: home }] },
      roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'ClusterRole', name: home },
    });
    await kit.alive(home, 'virt-operator', { serviceAccountName: 'virt' });
    const metadata = { name: 'a', namespace, finalizers: ['foregroundDeleteKubeVirt'] };
    await api.create({ apiVersion: 'kubevirt.io/v1', kind: 'KubeVirt', metadata });
    const hangs = async () => (await findings(`kubevirt/a -n ${namespace}`)).found.filter((one) => /^hang/.test(one));
    expect(await hangs()).toEqual(['hang controller-forbidden']);
    await api.patch(role, { rules: rulesFor('*') });
    await expect.poll(hangs).toEqual([]);
    await api.delete(account);
    expect(await hangs()).toEqual(['hang dependency-missing']);
  });

  it.concurrent.for([
    ['virt-controller', 'virt-controller', 'kubevirt.io/migrationJobFinalize', ['--leader-elect'], 1],
    ['strimzi-cluster-operator', 'strimzi-cluster-operator', 'strimzi.io/auto-rebalancing', [], 0],
  ])(
    'a ready %s whose Lease has lapsed hangs only if it elects a leader',
    async ([name, lease, finalizer, args, code], { expect }) => {
      const [home, namespace] = [await lab.kit.namespace(), await lab.kit.namespace()];
      await lab.kit.alive(home, name, { containers: [{ name: 'main', image: name, args }] });
      await lab.kit.lease(home, lease, 7_200_000);
      await lab.kit.configMap(namespace, 'a', { finalizers: [finalizer] });
      expect((await findings(`cm/a -n ${namespace}`)).code).toBe(code);
    },
  );

  it.concurrent('a pod that has ended needs no kubelet', async ({ expect }) => {
    const [namespace, nodeName] = [await lab.kit.namespace(), uniqueName('silent')];
    await lab.api.create({ apiVersion: 'v1', kind: 'Node', metadata: { name: nodeName } });
    const pod = await lab.kit.pod(namespace, 'job', { spec: { nodeName } });
    expect((await findings(`pod/job -n ${namespace}`)).found).toEqual(['hang node-unreachable']);
    await lab.api.patch(pod, { status: { phase: 'Succeeded' } }, '/status');
    expect(await findings(`pod/job -n ${namespace}`)).toEqual({ code: 0, found: [] });
  });

  it.concurrent("knows an operator by its kind's name, where its role covers every type", async ({ expect }) => {
    const { kit, api } = lab;
    const [home, namespace] = await Promise.all([
      kit.namespace(),
      kit.namespace(),
      kit.crd('gizmos.hooli.io', 'Gizmo'),
    ]);
    await Promise.all([kit.alive(home, 'gizmo-operator'), kit.alive(home, 'backups')]);
    const metadata = { name: 'a', namespace, finalizers: ['gizmos.hooli.io/cleanup'] };
    await api.create({ apiVersion: 'gizmos.hooli.io/v1', kind: 'Gizmo', metadata }, 'manager');
    expect([await findings(`deploy/gizmo-operator -n ${home}`), await findings(`deploy/backups -n ${home}`)]).toEqual([
      { code: 1, found: ['breakage controller-lost'] },
      { code: 0, found: [] },
    ]);
  });
});
