import { gzipSync } from 'node:zlib';
import { expect, it } from 'vitest';
import { type Interceptor, type Reply, startTap } from '../faults/tap.ts';
import type { Manifest } from '../lab/api.ts';
import { AwsKit, CLEANED_STACK, WHOLE_STACK } from '../lab/aws/kit.ts';
import { CLUSTER, stageIngress, stageSite } from '../lab/ingress-story.ts';
import { describeLive } from '../lab/live.ts';
import { until } from '../lab/processes.ts';

const deadService = { namespace: 'kube-system', name: 'uninstalled' };
const conversion = {
  strategy: 'Webhook',
  webhook: { conversionReviewVersions: ['v1'], clientConfig: { service: deadService } },
};
const ofRelease = (name: string, more = {}) => ({
  annotations: { 'meta.helm.sh/release-name': name, 'meta.helm.sh/release-namespace': 'gone', ...more },
});

describeLive('orphans', { moto: true }, (lab) => {
  const role = (name: string, metadata: object) =>
    lab.api.create({
      apiVersion: 'rbac.authorization.k8s.io/v1',
      kind: 'ClusterRole',
      metadata: { name, ...metadata },
    });
  const existing = async (objects: Manifest[]) =>
    (await Promise.all(objects.map((object) => lab.api.get(object)))).flatMap((object) => object?.metadata.name ?? []);

  it('finds nothing in a new cluster', async () => {
    const run = await lab.kit.user().run('orphans');
    expect([run.code, run.stdout]).toEqual([
      0,
      expect.stringMatching(/^Nothing is left over. That leaves out .*crds\/. No cloud was checked/),
    ]);
  });

  it('says that a namespace does not exist, and what -n leaves out', async () => {
    expect((await lab.kit.user().run('orphans -n default')).stderr).toContain('Drop -n for webhooks');
    expect((await lab.kit.user().run('orphans -n typo')).stderr).toContain('There is no namespace "typo"');
  });

  it('does not take a named leftover for gone when a later list is refused', async () => {
    const { kit, api } = lab;
    const left = await role('unlisted', {
      labels: { 'app.kubernetes.io/managed-by': 'Helm' },
      ...ofRelease('unlisted'),
    });
    const name = await kit.userWith([{ apiGroups: ['*'], resources: ['*'], verbs: ['*'] }]);
    const rights = { ...left, metadata: { name } };
    const revoke = async () => {
      await api.patch(rights, {
        rules: [{ apiGroups: ['*'], resources: ['clusterroles', 'namespaces'], verbs: ['*'] }],
      });
      const list = () => api.request('GET', '/api/v1/secrets', undefined, undefined, { 'impersonate-user': name });
      await until('the rights to go', async () => (await list()).status === 403);
      return 'y';
    };
    const { code, screen } = await kit
      .user()
      .atTerminal(`orphans clusterrole/unlisted --delete --as ${name}`, [revoke]);
    const after = await existing([left]);
    await api.delete(left);
    expect([code, after], screen).toEqual([1, ['unlisted']]);
    expect(screen).toContain('clusterrole/unlisted: it was not deleted');
    expect(screen).not.toContain('nothing to remove');
  });

  it('counts only what it removed, and names a kept leftover that is wanted again', async () => {
    const { kit, api } = lab;
    const { clientConfig } = await kit.webhookServer(() => ({ allowed: true }));
    const [dead, alive] = [{}, { clientConfig }].map((more) => kit.webhookManifest({ resources: ['tests'], ...more }));
    const [going, taken, kept] = await Promise.all([
      role('going', ofRelease('counted')),
      role('taken', ofRelease('counted')),
      api.create({ ...dead, metadata: { name: 'mended' }, webhooks: [...dead.webhooks, ...alive.webhooks] }),
    ]);
    const hook = 'validatingwebhookconfiguration/mended';
    expect((await kit.user().run(`orphans --delete --yes ${hook} -o json`)).json().complete).toBe(false);
    const meanwhile = async () => {
      await Promise.all([api.patch(kept, { webhooks: alive.webhooks }), api.delete(taken)]);
      return 'y';
    };
    const line = `orphans --delete clusterrole/going clusterrole/taken ${hook}`;
    const { code, screen } = await kit.user().atTerminal(line, [meanwhile]);
    const after = await existing([going, kept]);
    await api.delete(kept);
    expect([code, after], screen).toEqual([1, ['mended']]);
    expect(screen).toContain('Removed 1 leftover.');
    expect(screen).toContain(`${hook}: it was not deleted`);
  });

  it('leaves a CRD, role, webhook or claim that is wanted in a way that is easy to miss', async () => {
    const { kit, api } = lab;
    const [namespace, empty] = await Promise.all([kit.namespace(), kit.namespace()]);
    const [rbac, group] = ['rbac.authorization.k8s.io', 'wanted.example.com'];
    const crd = (kind: string, metadata: object) => kit.crd(group, kind, { metadata, conversion });
    const ofPast = (kind: string) => kit.crd(group, kind, { metadata: ofRelease('moved') });
    const grant = async (name: string, rule: object) => [
      await api.create({ apiVersion: `${rbac}/v1`, kind: 'Role', metadata: { name, namespace }, rules: [rule] }),
      await api.create({
        ...{ apiVersion: `${rbac}/v1`, kind: 'RoleBinding', metadata: { name, namespace } },
        roleRef: { apiGroup: rbac, kind: 'Role', name },
        subjects: [{ kind: 'ServiceAccount', name: 'default', namespace }],
      }),
    ];
    const hookTo = async (name: string, spec = {}, metadata = {}) => [
      await api.create({
        ...{ apiVersion: 'v1', kind: 'Service', metadata: { name, namespace: empty, ...metadata } },
        spec: { selector: { app: name }, ports: [{ port: 443 }], ...spec },
      }),
      await api.create({
        ...kit.webhookManifest({ resources: ['tests'], clientConfig: { service: { namespace: empty, name } } }),
        metadata: { name },
      }),
    ];
    const parent = await role('parent', {});
    const { uid } = parent.metadata;
    const retired = {
      ownerReferences: [{ apiVersion: 'old.example.com/v1', kind: 'Retired', name: 'a', uid: 'gone' }],
    };
    const labels = { owner: 'helm', name: 'stored-apart', version: '1', status: 'deployed' };
    const [idle, [service, dead], ...others] = await Promise.all([
      ofPast('Idle'),
      hookTo('unbacked'),
      ofPast('Route'),
      grant('reader', { apiGroups: [group], resources: ['routes'], verbs: ['list', 'watch'] }),
      ofPast('Viewed'),
      api.create({
        ...{ apiVersion: `${rbac}/v1`, kind: 'ClusterRole' },
        metadata: { name: 'aggregated', labels: { [`${rbac}/aggregate-to-view`]: 'true' } },
        rules: [{ apiGroups: [group], resources: ['vieweds'], verbs: ['list', 'watch'] }],
      }),
      api.create({
        ...{ apiVersion: `${rbac}/v1`, kind: 'RoleBinding', metadata: { name: 'viewer', namespace } },
        roleRef: { apiGroup: rbac, kind: 'ClusterRole', name: 'view' },
        subjects: [{ kind: 'ServiceAccount', name: 'default', namespace }],
      }),
      ofPast('Limit'),
      crd('Released', ofRelease('stored-apart')),
      kit.configMap(namespace, 'stored-apart.v1', { labels }),
      crd('Applied', { labels: { 'kustomize.toolkit.fluxcd.io/name': 'crds' } }),
      crd('Owned', { ownerReferences: [{ apiVersion: `${rbac}/v1`, kind: 'ClusterRole', name: 'parent', uid }] }),
      role('on-demand', ofRelease('moved')),
      grant('binder', {
        apiGroups: [rbac],
        resources: ['clusterroles'],
        verbs: ['bind'],
        resourceNames: ['on-demand'],
      }),
      hookTo('aliased', { type: 'ExternalName', externalName: 'localhost' }),
      hookTo('spanning', {}, retired),
      api.create({
        ...{ apiVersion: 'discovery.k8s.io/v1', kind: 'EndpointSlice', addressType: 'FQDN' },
        metadata: { name: 'remote', namespace: empty, labels: { 'kubernetes.io/service-name': 'spanning' } },
        endpoints: [{ addresses: ['backend.invalid'] }],
      }),
      api.create({
        ...{ apiVersion: 'v1', kind: 'PersistentVolumeClaim' },
        metadata: { name: 'of-a-release', namespace: empty, ...ofRelease('stored-apart') },
        spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } },
      }),
    ]);
    const policies = await api.request('GET', '/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies');
    const wanted = [parent, service, ...others.flat()].filter(
      ({ spec }) => policies.status === 200 || spec?.names?.kind !== 'Limit',
    );
    if (policies.status === 200)
      wanted.push(
        await api.create({
          ...{ apiVersion: 'admissionregistration.k8s.io/v1', kind: 'ValidatingAdmissionPolicy' },
          metadata: { name: 'limits' },
          spec: {
            paramKind: { apiVersion: `${group}/v1`, kind: 'Limit' },
            matchConstraints: {
              resourceRules: [{ apiGroups: [group], apiVersions: ['*'], operations: ['CREATE'], resources: ['*'] }],
            },
            validations: [{ expression: 'true' }],
          },
        }),
      );
    const { output } = await kit.user().run('orphans --delete --yes --older-than 0s');
    const after = await existing([idle, dead, ...wanted]);
    for (const object of wanted.toReversed()) await api.delete(object).catch(() => undefined);
    await Promise.all(wanted.map((object) => api.gone(object)));
    expect(after, output).toEqual(wanted.map(({ metadata }) => metadata.name));
    expect(output).not.toContain('unused-claim');
  });

  it('leaves a ConfigMap that a RoleBinding grants or a custom resource names, or may', async () => {
    const { kit, api } = lab;
    const [shared, home, rbac] = [await kit.namespace(), await kit.namespace(), 'rbac.authorization.k8s.io'];
    const ownerReferences = [{ apiVersion: 'old.example.com/v1', kind: 'Retired', name: 'a', uid: 'gone' }];
    const maps = await Promise.all(
      ['read', 'values', 'top', 'placed', 'unread'].map((name) => kit.configMap(shared, name, { ownerReferences })),
    );
    const metadata = { name: 'reader', namespace: shared };
    const rules = [{ apiGroups: [''], resources: ['configmaps'], verbs: ['get'], resourceNames: ['read'] }];
    await api.create({ apiVersion: `${rbac}/v1`, kind: 'Role', metadata, rules });
    await api.create({
      ...{ apiVersion: `${rbac}/v1`, kind: 'RoleBinding', metadata },
      roleRef: { apiGroup: rbac, kind: 'Role', name: 'reader' },
      subjects: [{ kind: 'ServiceAccount', name: 'default', namespace: home }],
    });
    await kit.crd('values.example.com', 'Install');
    const spec = { valuesFrom: [{ kind: 'ConfigMap', name: 'values' }], ca: `${shared}/placed` };
    await api.create({ apiVersion: 'values.example.com/v1', kind: 'Install', metadata, spec, from: { name: 'top' } });
    const line = `orphans -n ${shared} --delete --yes --older-than 0s`;
    const groups = ['', ...(await api.must('GET', '/apis')).groups.map(({ name }) => name)];
    for (const hidden of [rbac, 'values.example.com']) {
      const as = await kit.userWith([
        { apiGroups: groups.filter((one) => one !== hidden), resources: ['*'], verbs: ['*'] },
      ]);
      const { output } = await kit.user().run(`${line} --as ${as}`);
      expect([await existing(maps), output]).toEqual([
        ['read', 'values', 'top', 'placed', 'unread'],
        expect.stringMatching(/kept: .*listed/),
      ]);
    }
    const { output } = await kit.user().run(line);
    const after = await existing(maps);
    for (const object of maps) await api.delete(object).catch(() => undefined);
    expect(after, output).toEqual(['read', 'values', 'top', 'placed']);
  });

  it('leaves what another has taken over, what hides its instances, and what its first plan kept', async () => {
    const { kit, api } = lab;
    const [namespace, group] = [await kit.namespace(), 'taken.example.com'];
    const ownedBy = (apiVersion: string, kind = 'Retired', uid = 'gone') => ({
      ownerReferences: [{ apiVersion, kind, name: 'a', uid }],
    });
    const retired = ownedBy('old.example.com/v1');
    const installed = ofRelease('present', { 'meta.helm.sh/release-namespace': namespace });
    const writtenBy = async (manager: string, object: Manifest) => {
      const patch = { metadata: { labels: { adopted: 'true' } } };
      const path = `${await api.path(object)}?fieldManager=${manager}`;
      return api.must('PATCH', path, patch, 'application/merge-patch+json');
    };
    const hidden = await kit.crd(group, 'Hidden', { metadata: ofRelease('withdrawn') });
    const instance = await api.create({
      apiVersion: `${group}/v1`,
      kind: 'Hidden',
      metadata: { name: 'a', namespace },
    });
    const wanted = await Promise.all([
      kit.configMap(namespace, 'present.v1', {
        labels: { owner: 'helm', name: 'present', version: '1', status: 'deployed' },
      }),
      role('now-of-a-release', { ...retired, ...installed }),
      api.create({ ...kit.webhookManifest({ resources: ['tests'] }), metadata: { name: 'redeployed', ...installed } }),
      kit.crd(group, 'Applied', { metadata: ofRelease('migrated') }).then((crd) => writtenBy('kubectl', crd)),
      api.must('POST', '/apis/rbac.authorization.k8s.io/v1/clusterroles?fieldManager=kubectl-create', {
        ...{ apiVersion: 'rbac.authorization.k8s.io/v1', kind: 'ClusterRole' },
        metadata: { name: 'copied', ...ofRelease('in-another-cluster') },
      }),
      role('of-an-add-on', retired).then((one) => writtenBy('eks', one)),
      api.create({ apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: 'a', namespace } }),
      kit.crd(group, 'Restored', { conversion, metadata: ownedBy('v1', 'ServiceAccount') }),
      kit.configMap(namespace, 'of-the-hidden', ownedBy(`${group}/v1`, 'Hidden', instance.metadata.uid)),
    ]);
    const serve = (value: boolean) => api.patch(hidden, [{ op: 'replace', path: '/spec/versions/0/served', value }]);
    await serve(false);
    await until('it to be withdrawn', async () => (await api.request('GET', await api.path(instance))).status === 404);
    const { output } = await kit.user().run('orphans --delete --yes --older-than 0s');
    const after = await existing([hidden, ...wanted]);
    for (const object of wanted) await api.delete(object).catch(() => undefined);
    await api.delete(hidden).catch(() => undefined);
    await Promise.all([hidden, ...wanted].map((object) => api.gone(object)));
    expect.soft(after, output).toEqual([hidden, ...wanted].map(({ metadata }) => metadata.name));

    const silent = await api.create({
      ...{ apiVersion: 'apiregistration.k8s.io/v1', kind: 'APIService', metadata: { name: 'v1.silent.example.com' } },
      spec: {
        ...{ group: 'silent.example.com', version: 'v1', service: deadService },
        ...{ groupPriorityMinimum: 1, versionPriority: 1 },
      },
    });
    await api.waitFor(silent, ({ status }) => status.conditions?.[0].status === 'False');
    const owned = await kit.configMap(namespace, 'of-the-silent', ownedBy('silent.example.com/v1'));
    await expect.poll(async () => (await kit.user().run('orphans')).stdout).toContain('kept: its owner may be in');
    const run = await kit.user().run('orphans --delete --yes --older-than 0s');
    const left = await existing([silent, owned]);
    await api.delete(owned).catch(() => undefined);
    expect([run.code, left], run.output).toEqual([0, ['of-the-silent']]);
  });

  it('leaves what would take a wanted dependent along, and takes a binding that a release left dangling', async () => {
    const { kit, api } = lab;
    const [namespace, rbac] = [await kit.namespace(), 'rbac.authorization.k8s.io'];
    const record = await kit.configMap(namespace, 'heir.v1', {
      labels: { owner: 'helm', name: 'heir', version: '1', status: 'deployed' },
    });
    const family = async (name: string, metadata: object) => {
      const parent = await role(name, ofRelease('former'));
      const ownerReferences = [{ apiVersion: `${rbac}/v1`, kind: 'ClusterRole', name, uid: parent.metadata.uid }];
      return [parent, await role(`${name}-child`, { ownerReferences, ...metadata })];
    };
    const [unwanted, dangling, ...families] = await Promise.all([
      family('unwanted', {}),
      api.create({
        ...{ apiVersion: `${rbac}/v1`, kind: 'ClusterRoleBinding', metadata: { name: 'left', ...ofRelease('former') } },
        roleRef: { apiGroup: rbac, kind: 'ClusterRole', name: 'none' },
        subjects: [{ kind: 'ServiceAccount', name: 'nobody', namespace: 'gone' }],
      }),
      family('by-helm', ofRelease('heir', { 'meta.helm.sh/release-namespace': namespace })),
      family('by-flux', { labels: { 'kustomize.toolkit.fluxcd.io/name': 'app' } }),
    ]);
    const wanted = families.flat();
    const { output } = await kit.user().run('orphans --delete --yes --older-than 0s');
    const after = await existing([unwanted[0], dangling, ...wanted.filter((_, index) => index % 2 === 0)]);
    for (const object of [record, dangling, ...wanted, ...unwanted]) await api.delete(object).catch(() => undefined);
    expect(after, output).toEqual(['by-helm', 'by-flux']);
  });

  it('leaves a dead webhook that Flux has applied, unless it is named', async () => {
    const manifest = lab.kit.webhookManifest({ resources: ['widgets'] });
    manifest.metadata.labels = { 'kustomize.toolkit.fluxcd.io/name': 'infra' };
    const webhook = await lab.api.create(manifest);
    const { output } = await lab.kit.user().run('orphans --older-than 0s --delete --yes');
    expect(await lab.api.get(webhook), output).toBeDefined();
    await lab.kit.user().run(`orphans validatingwebhookconfiguration/${webhook.metadata.name} --delete --yes`);
    expect(await lab.api.get(webhook)).toBeUndefined();
  });

  it('leaves a webhook whose Service selects a label that a pod beside it may get later', async () => {
    const { kit, api } = lab;
    const [busy, podless, empty] = [await kit.namespace(), await kit.namespace(), await kit.namespace()];
    const manager = await kit.deployment(busy, 'manager');
    // As an Argo Rollout's, which has no Deployment.
    const replicaSet = await api.create({
      ...{ apiVersion: 'apps/v1', kind: 'ReplicaSet', metadata: { name: 'manager', namespace: podless } },
      spec: { replicas: 0, selector: manager.spec.selector, template: manager.spec.template },
    });
    const webhookIn = async (namespace: string) => {
      const service = { namespace, name: 'admission' };
      const spec = { selector: { serving: 'admission' }, ports: [{ port: 443 }] };
      await api.create({ apiVersion: 'v1', kind: 'Service', metadata: service, spec });
      return api.create(kit.webhookManifest({ resources: ['tests'], clientConfig: { service } }));
    };
    const [dead, ...wanted] = await Promise.all([empty, busy, podless].map(webhookIn));
    const names = wanted.map(({ metadata }) => metadata.name);
    const { output } = await kit.user().run('orphans --delete --yes --older-than 0s');
    const after = await existing([...wanted, dead]);
    const named = await kit
      .user()
      .run(['orphans', '--delete', '--yes', ...names.map((name) => `validatingwebhookconfiguration/${name}`)]);
    for (const workload of [manager, replicaSet]) await api.delete(workload);
    expect(after, output).toEqual(names);
    expect([named.code, await existing(wanted)], named.output).toEqual([0, []]);
  });

  it.for(['Validating', 'Mutating'])('leaves the parameters of a %sAdmissionPolicy', async (sort, { skip }) => {
    const { kit, api } = lab;
    const [apiVersion, kind] = ['admissionregistration.k8s.io/v1', `${sort}AdmissionPolicy`];
    const served = await api.request('GET', `/apis/${apiVersion}/${sort.toLowerCase()}admissionpolicies`);
    if (served.status !== 200) skip();
    const group = `${sort.toLowerCase()}.example.com`;
    const ownerReferences = [{ apiVersion: 'old.example.com/v1', kind: 'Retired', name: 'a', uid: 'gone' }];
    const mutations = [{ patchType: 'ApplyConfiguration', applyConfiguration: { expression: 'Object{}' } }];
    const policy = (name: string, paramKind: object) =>
      api.create({
        ...{ apiVersion, kind, metadata: { name } },
        spec: {
          paramKind,
          matchConstraints: {
            resourceRules: [{ apiGroups: [group], apiVersions: ['*'], operations: ['CREATE'], resources: ['*'] }],
          },
          ...(sort === 'Mutating'
            ? { mutations, reinvocationPolicy: 'Never' }
            : { validations: [{ expression: 'true' }] }),
        },
      });
    const wanted = await Promise.all([
      policy('by-crd', { apiVersion: `${group}/v1`, kind: 'Limit' }),
      policy('by-map', { apiVersion: 'v1', kind: 'ConfigMap' }),
      kit.crd(group, 'Limit', { metadata: ofRelease('former') }),
      kit.configMap(await kit.namespace(), 'limits', { ownerReferences }),
    ]);
    const { output } = await kit.user().run('orphans --delete --yes --older-than 0s');
    const after = await existing(wanted);
    for (const object of wanted) await api.delete(object).catch(() => undefined);
    await Promise.all(wanted.map((object) => api.gone(object)));
    expect(after, output).toEqual(wanted.map(({ metadata }) => metadata.name));
  });

  async function through(intercept: Interceptor, line: string) {
    const { cluster } = lab.kit;
    const tap = await startTap('kubernetes', cluster.server, intercept, cluster.tls);
    const user = lab.kit.user({ KUBECONFIG: cluster.kubeconfigFor({ token: cluster.token }, { server: tap.url }) });
    return user.run(line).finally(tap.stop);
  }

  /** Runs `orphans`, which may list a type only so many times. */
  function refusedAfter(allowed: number, resource: string) {
    let lists = 0;
    return through(
      ({ call, forward }) => forward(call.name === `LIST ${resource}` && ++lists > allowed ? { user: 'nobody' } : {}),
      'orphans',
    );
  }

  const DELETE_ALL = 'orphans --delete --yes --older-than 0s';
  const RETIRED = { apiVersion: 'old.example.com/v1', kind: 'Retired', name: 'a', uid: 'gone' };
  const referenceTo = ({ apiVersion, kind, metadata: { name, uid } }: Manifest) => ({ apiVersion, kind, name, uid });
  async function survivorsOf(objects: Manifest[]) {
    const after = await existing(objects);
    for (const object of objects) await lab.api.delete(object).catch(() => undefined);
    await Promise.all(objects.map((object) => lab.api.gone(object)));
    return after;
  }
  /** With no selector, it counts as installed. It has no endpoints, so nothing is called. */
  async function installedService() {
    const service = { namespace: await lab.kit.namespace(), name: 'elsewhere' };
    await lab.api.create({ apiVersion: 'v1', kind: 'Service', metadata: service, spec: { ports: [{ port: 443 }] } });
    return service;
  }
  async function silentApi(group: string, service: object) {
    const apiService = await lab.api.create({
      ...{ apiVersion: 'apiregistration.k8s.io/v1', kind: 'APIService', metadata: { name: `v1.${group}` } },
      spec: { group, version: 'v1', service, groupPriorityMinimum: 1, versionPriority: 1 },
    });
    await expect.poll(async () => (await lab.kit.user().run('orphans')).stdout).toContain(`${group}/v1`);
    return apiService;
  }

  it('in doubt, keeps what an owner that is stored but not served may own', async () => {
    const { kit, api } = lab;
    const [namespace, crd] = [await kit.namespace(), await kit.crd('stored.example.com', 'Stored')];
    const owner = await api.create({
      ...{ apiVersion: 'stored.example.com/v1', kind: 'Stored' },
      metadata: { name: 'a', namespace },
    });
    const path = await api.path(owner);
    const owned = await kit.configMap(namespace, 'owned', { ownerReferences: [referenceTo(owner)] });
    await api.patch(crd, [{ op: 'replace', path: '/spec/versions/0/served', value: false }]);
    await until('it to be withdrawn', async () => (await api.request('GET', path)).status === 404);
    const { code, output } = await through(async ({ forward }) => {
      const reply = await forward();
      // The survey's list has only metadata, and gets through.
      return String(reply.body).includes('"CustomResourceDefinitionList"') ? forward({ user: 'nobody' }) : reply;
    }, `orphans --delete --yes cm/owned -n ${namespace}`);
    expect([code, await survivorsOf([owned, crd])], output).toEqual([1, ['owned', crd.metadata.name]]);
  });

  it('in doubt, keeps a webhook whose release may have its record elsewhere', async () => {
    const { kit, api } = lab;
    const labels = { owner: 'helm', name: 'apart', version: '1', status: 'deployed' };
    const record = await kit.configMap(await kit.namespace(), 'apart.v1', { labels });
    const metadata = { name: 'apart', ...ofRelease('apart') };
    const webhook = await api.create({ ...kit.webhookManifest({ resources: ['tests'] }), metadata });
    let lists = 0;
    const { output } = await through(({ call: { address }, forward }) => {
      if (address === '/apis') lists = 0;
      // In each observation, the survey's list comes first.
      return forward(address === '/api/v1/configmaps' && ++lists > 1 ? { user: 'nobody' } : {});
    }, DELETE_ALL);
    expect(await survivorsOf([webhook, record]), output).toEqual(['apart', 'apart.v1']);
  });

  it('does not list what a record elsewhere is for, though an earlier install left objects beside that record', async () => {
    const { kit } = lab;
    const home = await kit.namespace();
    const labels = { owner: 'helm', name: 'moved', version: '1', status: 'deployed' };
    const release = gzipSync(JSON.stringify({ name: 'moved', namespace: 'gone', manifest: '' })).toString('base64');
    const helms = { labels: { 'app.kubernetes.io/managed-by': 'Helm' } };
    const staged = await Promise.all([
      role('moved', { ...helms, ...ofRelease('moved') }),
      kit.configMap(home, 'earlier', { ...helms, ...ofRelease('moved', { 'meta.helm.sh/release-namespace': home }) }),
      lab.api.create({
        ...{ apiVersion: 'v1', kind: 'ConfigMap', data: { release } },
        metadata: { name: 'moved.v1', namespace: home, labels },
      }),
    ]);
    const { output } = await kit.user().run(DELETE_ALL);
    expect(await survivorsOf(staged), output).toEqual(['moved', 'earlier', 'moved.v1']);
    expect(output).not.toContain('clusterrole/moved');
  });

  it('in doubt, keeps what may own objects of a type or an API that is down', async () => {
    const { kit, api } = lab;
    const [namespace, crd] = [await kit.namespace(), await kit.crd('down.example.com', 'Store')];
    const parent = await role('owns-a-store', ofRelease('former'));
    await api.create({
      ...{ apiVersion: 'down.example.com/v1', kind: 'Store' },
      metadata: { name: 'a', namespace, ownerReferences: [referenceTo(parent)] },
    });
    const { output } = await through(
      async ({ call, forward }) =>
        call.name === 'LIST stores' ? { status: 503, headers: {}, body: Buffer.from('') } : forward(),
      DELETE_ALL,
    );
    expect.soft(await survivorsOf([parent, crd]), output).toEqual(['owns-a-store', crd.metadata.name]);

    const service = await installedService();
    const [apiService, left] = [await silentApi('restarting.example.com', service), await role('b', ofRelease('b'))];
    const unnamed = await kit.user().run(DELETE_ALL);
    expect.soft(await existing([left]), unnamed.output).toEqual(['b']);
    const named = await kit.user().run(`${DELETE_ALL} clusterrole/b`);
    expect(await survivorsOf([left, apiService]), named.output).toEqual([apiService.metadata.name]);
  });

  it.for([false, true])('has a gap for a deleted APIService only if it is back: %s', async (isBack) => {
    const group = `back-${isBack}.example.com`;
    const apiService = await silentApi(group, deadService);
    const spec = { ...apiService.spec, service: await installedService() };
    let discovery: Reply | undefined;
    const run = await through(async ({ call, forward }) => {
      // Discovery goes on naming an API for a moment.
      if (call.address === '/apis') {
        discovery ??= await forward();
        return discovery;
      }
      const reply = await forward();
      if (isBack && call.name === 'DELETE apiservices' && !(await lab.api.get(apiService)))
        await lab.api.create({ ...apiService, metadata: { name: apiService.metadata.name }, spec });
      return reply;
    }, `${DELETE_ALL} -o json`);
    const after = await survivorsOf([apiService]);
    const gaps = run.json().unseen.map(({ resource }) => resource);
    expect([run.code, after.length, gaps], run.output).toEqual(isBack ? [1, 1, [`${group}/v1`]] : [0, 0, []]);
  });

  it('does not list a leftover that went between the list and its own read', async () => {
    const raced = await role('raced', ofRelease('raced'));
    const run = await through(async ({ call, forward }) => {
      if (call.address.endsWith('/raced') && (await lab.api.get(raced))) await lab.api.delete(raced);
      return forward();
    }, DELETE_ALL);
    expect([run.code, run.stdout], run.output).toEqual([0, expect.not.stringContaining('raced')]);
  });

  it('finds what has lost several owners, of which the collector cannot look up one', async () => {
    const { kit } = lab;
    const namespace = await kit.namespace();
    const living = await kit.configMap(namespace, 'living');
    const ownedBy = (owner: object) => ({ ownerReferences: [owner, RETIRED] });
    const left = await kit.configMap(namespace, 'left', ownedBy({ ...referenceTo(living), name: 'b', uid: 'lost' }));
    const owned = await kit.configMap(namespace, 'owned', ownedBy(referenceTo(living)));
    const { code } = await kit.user().run('orphans');
    const { output } = await kit.user().run(DELETE_ALL);
    expect([code, await survivorsOf([left, owned])], output).toEqual([1, ['owned']]);
  });

  it('sees the use by a ReplicationController, and by a role with every verb', async () => {
    const { kit, api } = lab;
    const [namespace, rbac] = [await kit.namespace(), 'rbac.authorization.k8s.io'];
    const volumes = [{ name: 'data', persistentVolumeClaim: { claimName: 'idled' } }];
    const template = { metadata: { labels: { app: 'a' } }, spec: { containers: [{ name: 'a', image: 'a' }], volumes } };
    const wanted = await Promise.all([
      kit.configMap(namespace, 'settings', { ownerReferences: [RETIRED] }),
      role('bindable', ofRelease('former')),
      api.create({
        ...{ apiVersion: 'v1', kind: 'PersistentVolumeClaim', metadata: { name: 'idled', namespace } },
        spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } },
      }),
      api.create({
        ...{ apiVersion: 'v1', kind: 'ReplicationController', metadata: { name: 'idle', namespace } },
        spec: { replicas: 0, template },
      }),
    ]);
    await kit.userWith([{ apiGroups: [rbac], resources: ['clusterroles'], verbs: ['*'], resourceNames: ['bindable'] }]);
    const { output } = await kit.user().run(DELETE_ALL);
    expect.soft(output).not.toContain('unused-claim');
    expect(await survivorsOf(wanted), output).toEqual(wanted.map(({ metadata }) => metadata.name));
  });

  it("names another run's exemption in every output, and is not clean while it is there", async () => {
    const { kit, api } = lab;
    const service = await installedService();
    const manifest = kit.webhookManifest({ resources: ['tests'], clientConfig: { service } });
    const { uid } = (await kit.configMap(service.namespace, 'served')).metadata;
    const record = {
      ...{ formatVersion: 1, run: 'other', expires: '2100-01-01T00:00:00Z' },
      bypass: { via: 'failure-policy', webhook: manifest.webhooks[0].name },
      objects: [{ type: 'configmaps', apiVersion: 'v1', kind: 'ConfigMap', ...service, name: 'served', uid }],
    };
    manifest.metadata.annotations = { 'closeout.dev/opening-other-1': JSON.stringify(record) };
    manifest.webhooks[0].failurePolicy = 'Ignore';
    const webhook = await api.create(manifest, 'closeout');
    for (const flags of ['', '-o html', '--delete --yes', '--delete --yes -o json']) {
      const { code, stdout, output } = await kit.user().run(`orphans ${flags}`.trim());
      expect.soft([code, stdout], output).toEqual([1, expect.stringContaining('undo other --temporary')]);
      expect.soft(stdout, flags).not.toMatch(/Nothing is left over|class="clean"/);
    }
    const { webhooks } = await api.get(webhook);
    await api.delete(webhook);
    expect(webhooks[0].failurePolicy).toBe('Ignore');
  });

  it('does not show a partial view as clean', async () => {
    const name = await lab.kit.userWith([{ apiGroups: [''], resources: ['namespaces'], verbs: ['list'] }]);
    for (const command of ['orphans', 'orphans --delete --dry-run', 'scan -A']) {
      const { code, stdout } = await lab.kit.user().run(`${command} -o html --as ${name}`);
      expect([code, stdout.includes('class="clean"')], command).toEqual([1, false]);
    }
  });

  it('names in JSON what --delete has kept', async () => {
    const kept = await role('spared', ofRelease('former', { 'helm.sh/resource-policy': 'keep' }));
    const run = await lab.kit.user().run(`${DELETE_ALL} -o json`);
    expect([await survivorsOf([kept]), run.json().warnings], run.output).toEqual([
      ['spared'],
      [expect.stringMatching(/clusterrole\/spared.*marked to keep/)],
    ]);
  });

  it('says that a new claim asks for a released volume', async () => {
    const { kit, api } = lab;
    const [namespace, accessModes] = [await kit.namespace(), ['ReadWriteOnce']];
    const volume = await api.create({
      ...{ apiVersion: 'v1', kind: 'PersistentVolume', metadata: { name: 'asked-for' } },
      spec: {
        ...{ accessModes, capacity: { storage: '1Gi' }, csi: { driver: 'd.example.com', volumeHandle: 'd' } },
        claimRef: { namespace, name: 'data', uid: 'gone' },
      },
    });
    await api.waitFor(volume, ({ status }) => status.phase === 'Released');
    const claim = await api.create({
      ...{ apiVersion: 'v1', kind: 'PersistentVolumeClaim', metadata: { name: 'data', namespace } },
      spec: { accessModes, volumeName: 'asked-for', resources: { requests: { storage: '1Gi' } } },
    });
    const { output } = await kit.user().run('orphans --delete pv/asked-for --dry-run');
    await kit.user().run(DELETE_ALL);
    expect(await survivorsOf([volume, claim]), output).toEqual(['asked-for', 'data']);
    expect(output).toContain('though it is in use by persistentvolumeclaim/data');
  });

  it('leaves what comes into use while the question is open', async () => {
    const { kit, api } = lab;
    const [namespace, group, rbac] = [await kit.namespace(), 'meanwhile.example.com', 'rbac.authorization.k8s.io'];
    const [service, empty] = [{ namespace, name: 'back' }, await kit.namespace()];
    const wanted = await Promise.all([
      kit.crd(group, 'Thing', { metadata: ofRelease('former') }),
      role('bound-later', ofRelease('former')),
      api.create(kit.webhookManifest({ resources: ['tests'], clientConfig: { service } })),
      kit.configMap(empty, 'read-later', { ownerReferences: [RETIRED] }),
    ]);
    const meanwhile = async () => {
      await api.create({ apiVersion: `${group}/v1`, kind: 'Thing', metadata: service });
      await api.create({ apiVersion: 'v1', kind: 'Service', metadata: service, spec: { ports: [{ port: 443 }] } });
      await api.create({
        ...{ apiVersion: `${rbac}/v1`, kind: 'RoleBinding', metadata: service },
        roleRef: { apiGroup: rbac, kind: 'ClusterRole', name: 'bound-later' },
        subjects: [{ kind: 'User', name: 'someone' }],
      });
      await kit.pod(empty, 'reader');
      return 'y';
    };
    const { screen } = await kit.user().atTerminal('orphans --delete --older-than 0s', [meanwhile]);
    expect(await survivorsOf(wanted), screen).toEqual(wanted.map(({ metadata }) => metadata.name));
  });

  it.for(['rolebindings', 'clusterroles'])('is not clean if only the metadata of %s was listed', async (resource) => {
    const { code, output } = await refusedAfter(1, resource);
    expect([code, output]).toEqual([1, expect.stringContaining(`forbidden: ${resource}`)]);
  });

  it('lists what a release left though it has a namesake, and deletes that only by name', async () => {
    const { kit, api } = lab;
    const [namespace, user] = [await kit.namespace(), kit.user()];
    const record = await kit.configMap(namespace, 'cache.v1', {
      labels: { owner: 'helm', name: 'cache', version: '1', status: 'deployed' },
    });
    const labels = { 'app.kubernetes.io/managed-by': 'Helm' };
    const left = await role('cache-gone', { labels, ...ofRelease('cache') });
    // So far, the record may be this release's own.
    expect((await user.run('orphans')).code).toBe(0);
    const here = ofRelease('cache', { 'meta.helm.sh/release-namespace': namespace });
    const member = await kit.configMap(namespace, 'settings', { labels, ...here });
    const { code, stdout } = await user.run('orphans');
    // The third list is the one that tells whose record it is.
    const blind = await refusedAfter(2, 'configmaps');
    await user.run('orphans --delete --yes --older-than 0s');
    const after = await existing([left, member]);
    for (const object of [left, member, record]) await api.delete(object);
    expect([code, stdout]).toEqual([1, expect.stringContaining('cache-gone')]);
    expect([blind.code, blind.output]).toEqual([1, expect.stringContaining('forbidden: configmaps')]);
    expect(after).toEqual(['cache-gone', 'settings']);
  });

  it('deletes a named leftover whose claims cannot be listed only with consent', async () => {
    const { kit, api } = lab;
    const [namespace, user] = [await kit.namespace(), kit.user()];
    const parent = await kit.configMap(namespace, 'parent', ofRelease('blind'));
    const ownerReferences = [{ apiVersion: 'v1', kind: 'ConfigMap', name: 'parent', uid: parent.metadata.uid }];
    const claim = await api.create({
      ...{ apiVersion: 'v1', kind: 'PersistentVolumeClaim', metadata: { name: 'data', namespace, ownerReferences } },
      spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } },
    });
    const name = await kit.userWith([
      { apiGroups: [''], resources: ['configmaps', 'secrets', 'namespaces', 'pods', 'services'], verbs: ['*'] },
      { apiGroups: ['apps'], resources: ['*'], verbs: ['list'] },
    ]);
    const refused = await user.run(`orphans --delete cm/parent -n ${namespace} --as ${name} --yes`);
    expect([refused.code, await existing([parent, claim])], refused.output).toEqual([1, ['parent', 'data']]);
    expect(refused.stdout).toMatch(/may take data.*persistentvolumeclaims/);
    const { code, output } = await user.follow(refused.stdout);
    expect([code, await existing([parent])], output).toEqual([0, []]);
    expect(output).toContain('it may own objects that could not be listed');
    await api.gone(claim);
  });

  it('after the usual strip, finds every leaked AWS resource, and deletes just those', async () => {
    const site = await stageSite(lab.kit, lab.moto);
    const renamed = await stageIngress(site, { cluster: 'in-the-chart', webhook: false, finalizers: [] });
    const unsure = await renamed.user.run('orphans --cloud aws');
    expect([unsure.code, unsure.output]).toEqual([1, expect.stringContaining('--cluster-name in-the-chart')]);

    const [story, live] = [await stageIngress(site), await stageIngress(site, { deleted: false, webhook: false })];
    const foreign = await new AwsKit(story.proxy.url).ingressStack(site.network, `${CLUSTER}-2`, 'gone/web');
    await lab.api.delete(story.webhookConfig);
    await until('the strip', () => lab.api.patch(story.ingress, { metadata: { finalizers: null } }).catch(() => false));

    const { orphans } = (await story.user.run('orphans --cloud aws --older-than 0s -o json')).json();
    const { loadBalancer, targetGroup, group } = story.stack;
    expect(
      orphans
        .filter(({ resource }) => resource.type !== 'rule')
        .map(({ resource }) => resource.id)
        .sort(),
    ).toEqual([loadBalancer, targetGroup, group].sort());

    await story.user.run('orphans --cloud aws --delete --yes');
    expect(await story.parts()).toEqual(WHOLE_STACK);
    expect((await story.user.run(['orphans', '--cloud', 'aws', '--delete', '--yes', ''])).code).toBe(2);
    const restore = () => lab.kit.ingress(story.namespace, 'web').then(() => 'y');
    const named = `orphans --cloud aws --older-than 0s --delete ${loadBalancer}`;
    const { code, screen } = await story.user.atTerminal(named, [restore]);
    expect([code, await story.parts()], screen).toEqual([1, WHOLE_STACK]);
    expect(screen).toMatch(/load balancer \S+ was not deleted/i);
    await lab.api.delete(story.ingress);

    const crd = await lab.kit.crd('elbv2.k8s.aws', 'TargetGroupBinding');
    const binding = await lab.api.create({
      ...{ apiVersion: 'elbv2.k8s.aws/v1', kind: 'TargetGroupBinding', spec: { targetGroupARN: targetGroup } },
      metadata: { name: 'by-hand', namespace: story.namespace },
    });
    const bound = await story.user.run(`${named} --yes`);
    // A target group that was made by hand counts too, even while it has no healthy target.
    const borrowed = await story.aws.targetGroup(site.network, { team: 'shop' });
    await story.aws.listenerRule(loadBalancer, borrowed, 1);
    await lab.api.patch(binding, { spec: { targetGroupARN: borrowed } });
    for (const line of [named, 'orphans --cloud aws --older-than 0s --delete']) {
      const { code, output } = await story.user.run(`${line} --yes`);
      expect.soft([code, await story.parts()], output).toEqual([1, WHOLE_STACK]);
    }
    await lab.api.delete(crd);
    await lab.api.gone(crd);
    expect.soft([bound.code, await story.parts()], bound.output).toEqual([1, WHOLE_STACK]);

    // AWS answers only from the second read on, which is too late for the first check of the names.
    const late = await role('late', ofRelease('former'));
    story.proxy.before = async () =>
      (await lab.api.get(late)) ? { code: 'AccessDenied', message: 'denied', status: 403 } : undefined;
    const mistyped = await story.user.run('orphans --cloud aws --older-than 0s --delete --yes clusterrole/late typo');
    story.proxy.before = undefined;
    expect.soft([mistyped.code, mistyped.output]).toEqual([1, expect.stringContaining('"typo" is not among')]);

    const run = await story.user.run('orphans --cloud aws --delete --yes --older-than 0s');
    expect(run.code, run.output).toBe(0);
    expect([await story.parts(), await live.parts(), await story.aws.partsOf(foreign)]).toEqual([
      CLEANED_STACK,
      WHOLE_STACK,
      WHOLE_STACK,
    ]);
    expect((await story.user.run('orphans --cloud aws')).stdout).toMatch(/^Nothing is left over.*not instances/);

    const tags = { [`kubernetes.io/cluster/${CLUSTER}`]: 'owned', KubernetesCluster: 'other', CSIVolumeName: 'pvc-1' };
    const disk = await story.aws.volume(tags);
    const shared = await story.user.run(`orphans --cloud aws --older-than 0s --delete --yes ${disk}`);
    expect([shared.code, await story.aws.existing([disk])], shared.output).toEqual([1, [disk]]);
    expect(shared.output).toContain('is also tagged for cluster other');
  });

  it('lists what is left in the cluster, deletes only what is safe or named, and undoes that', async () => {
    const namespace = await lab.kit.namespace();
    const owner = await lab.kit.configMap(namespace, 'owner');
    const ownedBy = (apiVersion: string, uid: string) => ({
      ownerReferences: [{ apiVersion, kind: 'Retired', name: 'owner', uid }],
    });
    const { clientConfig } = await lab.kit.webhookServer(() => ({ allowed: true }));
    const [dead, alive] = [{}, { clientConfig }].map((options) =>
      lab.kit.webhookManifest({ resources: ['ingresses'], ...options }),
    );
    await lab.api.create({
      apiVersion: 'v1',
      kind: 'Secret',
      metadata: { name: 'record', namespace, labels: { owner: 'helm', name: 'installed', status: 'deployed' } },
    });

    const safe = [
      await lab.api.create({ ...dead, metadata: { name: 'dead', ...ofRelease('old') } }),
      await lab.api.create({
        apiVersion: 'apiregistration.k8s.io/v1',
        kind: 'APIService',
        metadata: { name: 'v1beta1.metrics.k8s.io' },
        spec: {
          group: 'metrics.k8s.io',
          version: 'v1beta1',
          service: deadService,
          groupPriorityMinimum: 1,
          versionPriority: 1,
        },
      }),
      await lab.kit.crd('empty.example.com', 'Thing', { conversion }),
      await lab.kit.configMap(namespace, 'uncollectable', ownedBy('old.example.com/v1', 'gone')),
      await role('leftover', ofRelease('old')),
    ];
    const volumeSpec = {
      accessModes: ['ReadWriteOnce'],
      capacity: { storage: '1Gi' },
      csi: { driver: 'd.example.com', volumeHandle: 'd' },
      claimRef: { namespace, name: 'c', uid: 'gone' },
    };
    const withData = await lab.kit.configMap(namespace, 'owns-data', ownedBy('old.example.com/v1', 'gone'));
    const ownerReferences = [{ apiVersion: 'v1', kind: 'ConfigMap', name: 'owns-data', uid: withData.metadata.uid }];
    await lab.api.create({ apiVersion: 'v1', kind: 'Secret', metadata: { name: 'data', namespace, ownerReferences } });
    const precious = [
      await lab.api.create({
        ...dead,
        metadata: { name: 'half-dead' },
        webhooks: [...dead.webhooks, ...alive.webhooks],
      }),
      await lab.kit.crd('used.example.com', 'Thing', { conversion }),
      await lab.api.create({
        apiVersion: 'v1',
        kind: 'PersistentVolume',
        metadata: { name: 'released' },
        spec: volumeSpec,
      }),
      withData,
      await role('kept', ofRelease('old', { 'helm.sh/resource-policy': 'keep' })),
      await lab.kit.configMap(await lab.kit.namespace('forced'), 'stranded', { finalizers: ['example.com/x'] }),
      await lab.kit.configMap('forced', 'beside-it'),
    ];
    const healthy = [
      await lab.api.create(alive),
      await lab.kit.configMap(
        namespace,
        'owner-lives-under-another-kind',
        ownedBy('old.example.com/v1', owner.metadata.uid),
      ),
      await role('of-an-installed-release', ofRelease('installed')),
      await lab.api.create({
        apiVersion: 'used.example.com/v1',
        kind: 'Thing',
        metadata: { name: 'instance', namespace },
      }),
    ];
    await lab.kit.deleteNamespace('forced');
    await lab.api.must('PUT', '/api/v1/namespaces/forced/finalize', {
      ...(await lab.api.get(lab.kit.namespaceRef('forced'))),
      spec: {},
    });
    const names = (objects: Manifest[]) => objects.map(({ metadata }) => metadata.name);
    const user = lab.kit.user();
    const listed = async () =>
      (await user.run('orphans -o json'))
        .json()
        .orphans.map(({ object }) => object.name)
        .filter((name) => !['default', 'kube-root-ca.crt'].includes(name))
        .sort();
    await expect.poll(listed).toEqual(names([...safe, ...precious]).sort());

    await user.run('orphans --delete --yes');
    await user.run('orphans --delete --yes clusterrole/leftover --exclude deployments');
    expect(await existing(safe)).toEqual(names(safe));
    const run = await user.run('orphans --delete --yes --older-than 0s -o json');
    expect(run.json().complete, run.output).toBe(true);
    expect(await existing([...safe, ...precious, ...healthy])).toEqual(names([...precious, ...healthy]));

    expect((await user.run('orphans --delete --yes clusterrole/of-an-installed-release')).code).toBe(2);
    expect((await user.run('orphans --delete --yes validatingwebhookconfiguration/half-dead')).code).toBe(1);
    const byName = 'orphans --delete --yes cm/stranded -n forced --abandon example.com/x';
    expect((await user.run(`${byName} pv/released clusterrole/kept`)).stdout).toContain(
      'the other objects left in its missing namespace: configmap/beside-it',
    );
    expect(await existing(precious)).toEqual([
      'half-dead',
      'things.used.example.com',
      'owns-data',
      'stranded',
      'beside-it',
    ]);
    expect((await user.run(`${byName} cm/beside-it`)).code).toBe(0);
    expect(await existing(precious)).toEqual(['half-dead', 'things.used.example.com', 'owns-data']);

    await user.run(`undo ${run.json().run} --yes`);
    expect(await existing(safe)).toEqual(names(safe));
    expect((await lab.api.get(safe[0])).webhooks).toEqual(safe[0].webhooks);
  });

  it('lists what a release left in a namespace and a binding of nothing, and offers only idle CRDs', async () => {
    const { kit, api } = lab;
    const [namespace, user] = [await kit.namespace(), kit.user()];
    const metadata = ofRelease('past', { 'helm.sh/resource-policy': 'keep' });
    const binding = (name: string, role: string, kind: string) =>
      api.create({
        ...{ apiVersion: 'rbac.authorization.k8s.io/v1', kind: 'RoleBinding', metadata: { name, namespace } },
        roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'ClusterRole', name: role },
        subjects: [{ kind, name: 'nobody' }],
      });
    const [idle, ...others] = await Promise.all([
      kit.crd('idle.example.com', 'Thing', { metadata }),
      kit.crd('busy.example.com', 'Thing', { metadata }),
      kit.configMap(namespace, 'of-release', ofRelease('past')),
      binding('dangling', 'none', 'ServiceAccount'),
      binding('of-a-role', 'view', 'ServiceAccount'),
      binding('of-a-person', 'none', 'User'),
    ]);
    await api.create({ apiVersion: 'busy.example.com/v1', kind: 'Thing', metadata: { name: 'one', namespace } });
    const byName = expect.stringContaining('only if you name it');
    expect((await user.run(`orphans -n ${namespace} --older-than 0s -o json`)).json().orphans).toMatchObject([
      { code: 'dangling-binding', object: { name: 'dangling' }, kept: byName },
      { code: 'helm-leftover', object: { name: 'of-release' }, kept: byName },
    ]);
    const { stdout } = await user.run('orphans --older-than 0s');
    const { code, output } = await user.follow(stdout.split('\n').find((line) => line.includes('kept CRDs')));
    expect([code, await existing([idle, ...others])], output).toEqual([0, others.map((one) => one.metadata.name)]);

    const held = await kit.configMap(namespace, 'held', { ...ofRelease('past'), finalizers: ['example.com/x'] });
    const stuck = await user.run(`orphans --delete --yes --older-than 0s cm/held -n ${namespace} --timeout 5s`);
    expect([stuck.code, (await api.get(held)).metadata.deletionTimestamp]).toEqual([1, expect.any(String)]);
    expect(stuck.stdout).not.toContain('Removed');
    await api.patch(held, { metadata: { finalizers: null } });
  });

  it('leaves what is in use or still installed, and says what a named leftover takes', async () => {
    const { kit, api } = lab;
    const [namespace, user] = [await kit.namespace(), kit.user()];
    const rbac = 'rbac.authorization.k8s.io';
    const left = (name: string) => ({ name, ...ofRelease('applied-again') });
    const ownerReferences = [{ apiVersion: 'old.example.com/v1', kind: 'Retired', name: 'db', uid: 'gone' }];
    const binding = (name: string, account: string) =>
      api.create({
        ...{ apiVersion: `${rbac}/v1`, kind: 'ClusterRoleBinding', metadata: left(name) },
        roleRef: { apiGroup: rbac, kind: 'ClusterRole', name },
        subjects: [{ kind: 'ServiceAccount', name: account, namespace }],
      });
    const record = (name: string, version: string, status: string) =>
      kit.configMap(namespace, `${name}.v${version}`, { labels: { owner: 'helm', name, version, status } });
    const { clientConfig } = await kit.webhookServer(() => ({ allowed: true }));
    const parent = await kit.configMap(namespace, 'parent', { ownerReferences });
    const ofParent = [{ apiVersion: 'v1', kind: 'ConfigMap', name: 'parent', uid: parent.metadata.uid }];
    const outsider = await api.create({
      ...{ apiVersion: 'v1', kind: 'ServiceAccount' },
      metadata: { name: 'outsider', namespace, ownerReferences },
    });
    const [unused, used] = await Promise.all([
      Promise.all([role('unused', left('unused')), binding('unused', 'nobody'), role('history', ofRelease('history'))]),
      Promise.all([
        role('bound', left('bound')),
        binding('bound', 'default'),
        role('aggregated', { ...left('aggregated'), labels: { 'example.com/aggregate': 'true' } }),
        api.create({
          ...{ apiVersion: `${rbac}/v1`, kind: 'ClusterRole', metadata: left('aggregating') },
          aggregationRule: { clusterRoleSelectors: [{ matchLabels: { 'example.com/aggregate': 'true' } }] },
        }),
        binding('aggregating', 'default'),
        parent,
        kit.configMap(namespace, 'child', { ownerReferences: ofParent }),
        outsider,
        api.create({
          ...{ apiVersion: 'v1', kind: 'Secret', type: 'kubernetes.io/service-account-token' },
          metadata: { name: 'token', namespace, annotations: { 'kubernetes.io/service-account.name': 'outsider' } },
        }),
        binding('by-token', 'outsider'),
        api.create({ apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: 'impersonated', namespace } }),
        binding('by-impersonation', 'impersonated'),
        kit.configMap(namespace, 'read-through-the-api', { ownerReferences }),
        api.create({
          ...{ apiVersion: 'networking.k8s.io/v1', kind: 'Ingress' },
          metadata: { name: 'serving', namespace: await kit.namespace(), ownerReferences },
          spec: { defaultBackend: { service: { name: 'external', port: { number: 80 } } } },
        }),
        kit.configMap(namespace, 'adopted', { ownerReferences, labels: { 'kustomize.toolkit.fluxcd.io/name': 'app' } }),
        role('superseded', ofRelease('superseded')),
        api.create({ ...kit.webhookManifest({ resources: ['ingresses'], clientConfig }), metadata: left('answers') }),
        api.create({ apiVersion: 'scheduling.k8s.io/v1', kind: 'PriorityClass', metadata: left('high'), value: 1 }),
        kit.configMap(namespace, 'mounted', { ownerReferences }),
        api.create({
          ...{ apiVersion: 'networking.k8s.io/v1', kind: 'NetworkPolicy', spec: { podSelector: {} } },
          metadata: {
            name: 'beside-a-workload',
            namespace,
            ownerReferences: [{ ...ownerReferences[0], uid: 'other' }],
          },
        }),
        kit.crd('held.example.com', 'Thing', { metadata: ofRelease('applied-again') }),
      ]),
      kit.pod(namespace, 'db', {
        spec: { volumes: ['mounted', 'child'].map((name) => ({ name, configMap: { name } })) },
      }),
      api.create({
        ...{ apiVersion: 'v1', kind: 'Pod', spec: { containers: [{ name: 'main', image: 'app' }] } },
        metadata: { name: 'at-work', namespace, ownerReferences: [{ ...ownerReferences[0], uid: 'other' }] },
      }),
      record('superseded', '1', 'superseded'),
      record('history', '8', 'superseded'),
      record('history', '9', 'failed'),
      record('history', '10', 'uninstalled'),
    ]);
    await api.create({ apiVersion: 'held.example.com/v1', kind: 'Thing', metadata: { name: 'orders', namespace } });
    const { output } = await user.run('orphans --delete --yes --older-than 0s');
    expect.soft(await existing([...unused, ...used]), output).toEqual(used.map(({ metadata }) => metadata.name));
    const { stdout } = await user.run('orphans --delete crd/things.held.example.com --dry-run');
    expect(stdout).toContain(`also deletes: thing/orders in ${namespace}`);
  });

  it('does not take the instances of a CRD that serves no version for gone', async () => {
    const { kit, api } = lab;
    const [namespace, group, user] = [await kit.namespace(), 'unserved.example.com', kit.user()];
    const [crd] = await Promise.all([kit.crd(group, 'Part'), kit.crd(group, 'Db')]);
    const instance = (kind: string, metadata: object) =>
      api.create({ apiVersion: `${group}/v1`, kind, metadata: { namespace, ...metadata } });
    await instance('Part', { name: 'orders-x', labels: { [`${group}/db`]: 'orders' } });
    await api.delete(await instance('Db', { name: 'orders', finalizers: [`${group}/cleanup`] }));
    await user.run(`finish dbs.${group}/orders -n ${namespace} --yes --abandon ${group}/cleanup`);
    const manifest = `{ apiVersion: ${group}/v1, kind: Part, metadata: { name: orders-x } }`;
    const labels = { owner: 'helm', name: 'parts', version: '1', status: 'uninstalling' };
    const record = await api.create({
      ...{ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'sh.helm.release.v1.parts.v1', namespace, labels } },
      data: { release: gzipSync(JSON.stringify({ namespace, manifest })).toString('base64') },
    });
    await api.patch(crd, { spec: { versions: [{ ...crd.spec.versions[0], served: false }] } });
    await until('it to leave discovery', async () =>
      (await api.must('GET', `/apis/${group}/v1`)).resources.every(({ kind }: Manifest) => kind !== 'Part'),
    );
    const listed = await user.run(`orphans -n ${namespace}`);
    const { code, output } = await user.run(`finish --helm-release parts -n ${namespace} --older-than 0s --yes`);
    const after = await existing([record]);
    await api.patch(crd, { spec: { versions: crd.spec.versions } });
    await api.delete(record).catch(() => undefined);
    expect(listed.stdout).toMatch(/not checked +Part \S+orders-x/);
    expect([code, after], output).toEqual([1, [record.metadata.name]]);
    expect(output).toContain(`Set served: true on a version of parts.${group}`);
  });

  it('deletes what is left of a release, whose dead metrics API hides nothing', async () => {
    const service = await lab.api.create({
      ...{ apiVersion: 'apiregistration.k8s.io/v1', kind: 'APIService' },
      metadata: {
        ...{ name: 'v1beta1.external.metrics.k8s.io', ...ofRelease('scaler') },
        labels: { 'app.kubernetes.io/managed-by': 'Helm' },
      },
      spec: {
        ...{ group: 'external.metrics.k8s.io', version: 'v1beta1', service: deadService },
        ...{ groupPriorityMinimum: 1, versionPriority: 1 },
      },
    });
    await lab.api.waitFor(service, ({ status }) => status.conditions?.[0].status === 'False');
    const { code, output } = await lab.kit.user().run('delete --helm-release scaler -n gone --yes');
    expect([code, output.includes('metrics.k8s.io/v1beta1')], output).toEqual([0, false]);
  });
});
