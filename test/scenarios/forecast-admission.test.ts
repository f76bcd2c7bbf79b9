import { join } from 'node:path';
import { it } from 'vitest';
import { findingsOf } from '../lab/findings.ts';
import { uniqueName } from '../lab/kit.ts';
import { describeLive } from '../lab/live.ts';
import { chart, configMap, ownedBy } from '../lab/manifests.ts';
import { until } from '../lab/processes.ts';
import { ofRelease } from '../lab/workload.ts';

describeLive('webhooks, policies and APIs in a deletion', {}, (lab) => {
  const findings = findingsOf(lab);

  it.concurrent("a policy's parameter is in the namespace", async ({ expect, skip }) => {
    skip(lab.kit.cluster.minorVersion < 30, 'this server has no admission policies');
    const labels = { role: 'rules' };
    const stage = async (reference: object = { name: 'a-rules' }) => {
      const namespace = await lab.kit.namespace();
      // Not a ConfigMap: once a policy with those has gone, the API server never follows them again.
      const rules = { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'a-rules', namespace, labels } };
      await lab.api.create(rules);
      const guarded = await lab.kit.configMap(namespace, 'z');
      const [apiVersion, metadata] = ['admissionregistration.k8s.io/v1', { name: namespace }];
      const namespaceSelector = { matchLabels: { 'kubernetes.io/metadata.name': namespace } };
      const matchConstraints = {
        namespaceSelector,
        resourceRules: [
          {
            apiGroups: [''],
            apiVersions: ['v1'],
            operations: ['DELETE'],
            resources: ['configmaps', 'serviceaccounts', 'secrets'],
          },
        ],
      };
      await lab.api.create({
        apiVersion,
        kind: 'ValidatingAdmissionPolicy',
        metadata,
        spec: {
          paramKind: { apiVersion: 'v1', kind: 'Secret' },
          matchConstraints,
          validations: [{ expression: 'true' }],
        },
      });
      await lab.api.create({
        apiVersion,
        kind: 'ValidatingAdmissionPolicyBinding',
        metadata,
        spec: {
          policyName: namespace,
          validationActions: ['Deny'],
          paramRef: { ...reference, parameterNotFoundAction: 'Deny' },
        },
      });
      return { namespace, guarded, rules };
    };
    const [careless, careful] = [await stage(), await stage()];
    await expect
      .poll(() => findings(`ns/${careful.namespace}`))
      .toEqual({ code: 1, found: ['hang dependency-missing by order'] });
    // The namespace controller takes the types in any order, and this is the bad one.
    await lab.api.delete(careless.rules);
    await until('the policy to miss its parameter', () => lab.kit.isBlocked(careless.guarded, 'DELETE'));
    await lab.kit.deleteNamespace(careless.namespace);

    const run = await lab.kit.user().run(`delete ns/${careful.namespace} --yes`);
    expect(run.code, run.output).toBe(0);
    await expect.poll(() => lab.kit.user().causes(`ns/${careless.namespace}`)).toContain('admission-denied');

    const owned = await stage();
    const binding = {
      apiVersion: 'admissionregistration.k8s.io/v1',
      kind: 'ValidatingAdmissionPolicyBinding',
      metadata: { name: owned.namespace },
    };
    await lab.api.patch(binding, { metadata: ownedBy(await lab.api.get(lab.kit.namespaceRef(owned.namespace))) });
    await expect
      .poll(async () => (await findings(`ns/${owned.namespace}`)).found)
      .toEqual(['hang dependency-missing by order']);

    const ofChart = { labels: { 'app.kubernetes.io/managed-by': 'Helm' }, ...ofRelease('chart', owned.namespace) };
    await lab.api.patch(lab.kit.namespaceRef(owned.namespace), { metadata: ofChart });
    await lab.kit.configMap(owned.namespace, 'record', {
      labels: { owner: 'helm', name: 'chart', version: '1', status: 'deployed' },
    });
    expect((await findings(`--helm-release chart -n ${owned.namespace}`)).found).toContain(
      'hang dependency-missing by order',
    );

    const { namespace, rules } = await stage({ selector: { matchLabels: labels } });
    await lab.api.create({ ...rules, metadata: { ...rules.metadata, name: 'more-rules' } });
    await expect
      .poll(() => findings(`ns/${namespace}`))
      .toEqual({ code: 1, found: Array(2).fill('hang dependency-missing by order') });
    expect(await findings(`secret/a-rules configmap/z -n ${namespace}`)).toEqual({ code: 0, found: [] });
    const selected = await lab.kit.user().run(`delete ns/${namespace} --yes`);
    expect([selected.code, await lab.api.get(rules)], selected.output).toEqual([0, undefined]);
  });

  it.concurrent('a conversion webhook does not go before objects that are stored at two versions', async ({
    expect,
  }) => {
    const { kit, api } = lab;
    const [group, namespace] = [`${uniqueName('converted')}.example.com`, await kit.namespace()];
    const [crd, backend] = await Promise.all([kit.crd(group, 'Widget'), kit.alive(namespace, 'converter')]);
    const metadata = { name: 'converter', namespace };
    const spec = { selector: backend.spec.selector.matchLabels, ports: [{ port: 443 }] };
    await api.create({ apiVersion: 'v1', kind: 'Service', metadata, spec });
    const widget = await api.create({ apiVersion: `${group}/v1`, kind: 'Widget', metadata });
    // The object is at the version in use, so that the lab needs no working webhook.
    const [version] = crd.spec.versions;
    const webhook = { conversionReviewVersions: ['v1'], clientConfig: { service: metadata } };
    const versions = [version, { ...version, name: 'v1alpha1', storage: false, served: false }];
    await api.patch(crd, { spec: { versions, conversion: { strategy: 'Webhook', webhook } } });
    const targets = `deploy/converter crd/${crd.metadata.name} widgets.${group}/converter -n ${namespace}`;
    expect(await findings(targets)).toEqual({ code: 0, found: [] });
    await api.patch(crd, { status: { storedVersions: ['v1alpha1', 'v1'] } }, '/status');
    const { code, stdout } = await kit.user().run(`delete ${targets} --yes`);
    expect([code, stdout]).toEqual([1, expect.stringMatching(/conversion webhook.*widget\/converter/)]);
    expect(await api.get(backend)).toBeDefined();

    await kit.alive(await kit.namespace(), group.split('.')[0]);
    await api.patch(widget, { metadata: { finalizers: [`${group}/cleanup`] } });
    expect((await findings(targets.replace('deploy/', 'svc/'))).found).toContain('hang dependency-missing by order');
  });

  it.concurrent("a pod without the port that a Service names is not a webhook's backend", async ({ expect }) => {
    const { kit, api } = lab;
    const namespace = await kit.namespace();
    const containers = (name) => [{ name: 'main', image: 'app', ports: [{ name, containerPort: 9443 }] }];
    const labels = { release: 'shop' };
    for (const [name, port] of Object.entries({ hook: 'https', worker: 'metrics' }))
      await kit.pod(namespace, name, {
        metadata: { labels },
        spec: { containers: containers(port) },
        status: { phase: 'Running', conditions: [{ type: 'Ready', status: 'True' }] },
      });
    const metadata = { name: 'hook', namespace };
    const spec = { selector: labels, ports: [{ port: 443, targetPort: 'https' }] };
    await api.create({ apiVersion: 'v1', kind: 'Service', metadata, spec });
    await api.create(kit.webhookManifest({ resources: ['ingresses'], namespace, clientConfig: { service: metadata } }));
    expect([await findings(`pod/hook -n ${namespace}`), await findings(`pod/worker -n ${namespace}`)]).toEqual([
      { code: 1, found: ['breakage backend-lost'] },
      { code: 0, found: [] },
    ]);
  });

  it.concurrent.for([
    ['the last of many', "oldObject.metadata.name != 'part-39'", ['hang admission-denied']],
    [
      'only to the garbage collector',
      "oldObject.metadata.name != 'part-39' || request.userInfo.username.startsWith('user')",
      [],
    ],
  ])('a dependent is waited for if its deletion is denied: %s', async ([, expression, found], { expect }) => {
    const { kit, api } = lab;
    const namespace = await kit.namespace();
    const owner = await kit.configMap(namespace, 'owner');
    const parts = await Promise.all(
      Array.from({ length: 30 }, (_, index) => kit.configMap(namespace, `part-${10 + index}`, ownedBy(owner))),
    );
    const probe = await kit.configMap(namespace, 'probe');
    const common = { apiVersion: 'admissionregistration.k8s.io/v1', metadata: { name: namespace } };
    const matchConstraints = {
      namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': namespace } },
      resourceRules: [{ apiGroups: [''], apiVersions: ['v1'], operations: ['DELETE'], resources: ['configmaps'] }],
    };
    const validations = [{ expression }, { expression: "oldObject.metadata.name != 'probe'" }];
    await api.create({ ...common, kind: 'ValidatingAdmissionPolicy', spec: { matchConstraints, validations } });
    const spec = { policyName: namespace, validationActions: ['Deny'] };
    await api.create({ ...common, kind: 'ValidatingAdmissionPolicyBinding', spec });
    await until('the policy to take effect', () => kit.isBlocked(probe, 'DELETE'));
    const line = `cm/owner -n ${namespace} --as ${await kit.userWith([{ apiGroups: ['*'], resources: ['*'], verbs: ['*'] }])}`;
    expect((await findings(line)).found).toEqual(found);

    const { code, output } = await kit.user().run(`delete ${line} --yes --timeout 2s`);
    expect([code, output]).toEqual([1, expect.stringMatching(/Still there:.*configmap\/part-/)]);
    expect([await api.get(owner), await api.get(parts.at(-1))]).toEqual([undefined, expect.anything()]);
  });

  it.concurrent.for([
    ['its namespace owns', 'DELETE', false, undefined],
    ['has conditions', 'DELETE', false, [{ name: 'all', expression: 'true' }]],
    ["checks the removal of Kubernetes' own finalizer", 'UPDATE', false, undefined],
    ['an object with a finalizer owns', 'UPDATE', true, undefined],
  ] as const)(
    'a webhook that %s outlasts its backend',
    async ([, operation, isOfObject, matchConditions], { expect }) => {
      const { kit, api } = lab;
      const [namespace, user] = [await kit.namespace(), kit.user()];
      const backend = await kit.alive(namespace, 'hook');
      const metadata = { name: 'hook', namespace };
      const spec = { selector: backend.spec.selector.matchLabels, ports: [{ port: 443 }] };
      await api.create({ apiVersion: 'v1', kind: 'Service', metadata, spec });
      const checked = await api.create({
        ...{ apiVersion: 'networking.k8s.io/v1', kind: 'IngressClass', spec: { controller: 'example.com/web' } },
        metadata: { name: namespace, finalizers: isOfObject ? ['foregroundDeletion'] : [] },
      });
      await kit.ingress(namespace, 'web', { finalizers: operation === 'UPDATE' ? ['orphan'] : [] });
      const clientConfig = { service: metadata };
      const hook = kit.webhookManifest({ resources: ['ingresses'], operations: [operation], namespace, clientConfig });
      Object.assign(hook.metadata, ownedBy(isOfObject ? checked : await api.get(kit.namespaceRef(namespace))));
      Object.assign(hook.webhooks[0], { matchConditions });
      await api.create(hook);
      // No Service answers in the lab, so only a file shows this one as healthy.
      const snapshot = join(user.home, 'snapshot.json');
      await user.run(`snapshot -f ${snapshot}`);
      const line = `ns/${namespace} ingressclass/${namespace} --from ${snapshot}`;
      expect((await findings(line)).found).toEqual(['hang webhook-unreachable by order']);

      // The namespace may be emptied before kubectl has come to the other targets.
      if (operation === 'DELETE')
        expect(
          (await findings(`${hook.kind}/${hook.metadata.name} ingress/web -n ${namespace} ${line}`)).found,
        ).toEqual(['hang webhook-unreachable by order']);

      // Nor does a file show what the webhook would answer.
      const named = await user.run(`check ${hook.kind}/${hook.metadata.name} ${line} -o json`);
      expect([named.code, named.json().findings, named.json().unseen]).toEqual([
        1,
        [],
        [{ resource: 'dry run of ingresses.networking.k8s.io', reason: 'not-in-file' }],
      ]);
    },
  );

  // Alone, as a silent API holds up every namespace.
  it('an aggregated API that its namespace owns outlasts its backend', async ({ expect, onTestFinished }) => {
    const { kit, api } = lab;
    const namespace = await kit.namespace();
    const backend = await kit.alive(namespace, 'api');
    const service = { name: 'api', namespace };
    const spec = { selector: backend.spec.selector.matchLabels, ports: [{ port: 443 }] };
    await api.create({ apiVersion: 'v1', kind: 'Service', metadata: service, spec });
    const [group, version] = ['custom.metrics.k8s.io', 'v1beta1'];
    const owned = await api.create({
      ...{ apiVersion: 'apiregistration.k8s.io/v1', kind: 'APIService' },
      metadata: { name: `${version}.${group}`, ...ownedBy(await api.get(kit.namespaceRef(namespace))) },
      spec: { group, version, service, groupPriorityMinimum: 100, versionPriority: 100, insecureSkipTLSVerify: true },
    });
    onTestFinished(async () => void (await api.delete(owned)));
    expect((await findings(`ns/${namespace}`)).found).toContain('breakage backend-lost');
    expect((await findings(`ns/${namespace} apiservice/${owned.metadata.name}`)).found).not.toContain(
      'breakage backend-lost',
    );
  });

  it.concurrent("a policy's parameter goes after a CRD that it checks", async ({ expect }) => {
    const { kit, api } = lab;
    const [namespace, crd] = await Promise.all([
      kit.namespace(),
      kit.crd(`${uniqueName('guarded')}.example.com`, 'Widget'),
    ]);
    const [name, apiVersion] = [crd.metadata.name, 'admissionregistration.k8s.io/v1'];
    await api.create({ apiVersion: 'v1', kind: 'Secret', metadata: { name: 'rules', namespace } });
    const rule = { apiGroups: ['apiextensions.k8s.io'], apiVersions: ['v1'], operations: ['DELETE'] };
    const matchConstraints = {
      resourceRules: [{ ...rule, resources: ['customresourcedefinitions'], resourceNames: [name] }],
    };
    const policy = {
      paramKind: { apiVersion: 'v1', kind: 'Secret' },
      matchConstraints,
      validations: [{ expression: 'true' }],
    };
    await api.create({ apiVersion, kind: 'ValidatingAdmissionPolicy', metadata: { name }, spec: policy });
    const paramRef = { name: 'rules', namespace, parameterNotFoundAction: 'Deny' };
    const spec = { policyName: name, validationActions: ['Deny'], paramRef };
    await api.create({ apiVersion, kind: 'ValidatingAdmissionPolicyBinding', metadata: { name }, spec });
    const line = `secret/rules crd/${name} -n ${namespace}`;
    await expect.poll(() => findings(line)).toEqual({ code: 1, found: ['hang dependency-missing by order'] });
    const { order } = (await kit.user().run(`check ${line} -o json`)).json();
    expect(order.map((wave) => wave.delete[0].name)).toEqual([name, 'rules']);
    // kubectl deletes in the order given, and tries nothing twice.
    expect((await findings(`${line} validatingadmissionpolicybinding/${name}`)).found).toEqual([
      'hang dependency-missing by order',
    ]);
  });

  it.concurrent('a webhook does not outlast a backend that has the same owner', async ({ expect }) => {
    const { kit, api } = lab;
    const namespace = await kit.namespace();
    const owner = await api.create({
      ...{ apiVersion: 'rbac.authorization.k8s.io/v1', kind: 'ClusterRole' },
      metadata: { name: namespace, finalizers: ['foregroundDeletion'] },
    });
    const metadata = { name: 'hook', namespace };
    const spec = { ports: [{ port: 443 }] };
    await api.create({ apiVersion: 'v1', kind: 'Service', metadata: { ...metadata, ...ownedBy(owner) }, spec });
    await kit.ingress(namespace, 'web', ownedBy(owner));
    const clientConfig = { service: metadata };
    const hook = kit.webhookManifest({ resources: ['ingresses'], operations: ['DELETE'], namespace, clientConfig });
    await api.create({ ...hook, metadata: { ...hook.metadata, ...ownedBy(owner) } });
    const snapshot = join(kit.user().home, 'snapshot.json');
    await kit.user().run(`snapshot -A -f ${snapshot}`);
    const line = `clusterrole/${namespace} -n ${namespace} --from ${snapshot}`;
    expect([(await findings(line)).found, (await findings(`svc/hook ${line}`)).found]).toEqual([
      [],
      ['hang webhook-unreachable by order'],
    ]);
    const rest = `${hook.kind}/${hook.metadata.name} -n ${namespace} --from ${snapshot}`;
    expect([
      (await findings(`svc/hook ${rest}`)).found,
      (await findings(`svc/hook ingress/web ${rest}`)).found,
    ]).toEqual([[], ['hang webhook-unreachable by order']]);
  });

  it.concurrent("a webhook denies the deletion of Helm's record", async ({ expect, onTestFinished }) => {
    const namespace = await lab.kit.namespace();
    await lab.kit.cluster.helm('install', 'app', chart([configMap('settings')]), '-n', namespace);
    const { clientConfig, stop } = await lab.kit.webhookServer(() => ({ allowed: false }));
    onTestFinished(stop);
    const blocks = { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'sh.helm.release.v1.app.v1', namespace } };
    await lab.kit.webhook({ resources: ['secrets'], operations: ['DELETE'], namespace, clientConfig, blocks });
    expect(await findings(`--helm-release app -n ${namespace}`)).toEqual({ code: 1, found: ['hang admission-denied'] });
  });

  it.concurrent('passes nothing that Kubernetes refuses to delete', async ({ expect }) => {
    for (const target of ['ns/kube-public', 'priorityclass/system-node-critical'])
      expect(await findings(target)).toEqual({ code: 1, found: ['hang delete-refused'] });
  });

  it.concurrent('a CRD hangs on a webhook that checks its status', async ({ expect }) => {
    const { kit, api } = lab;
    const crd = await kit.crd(`${uniqueName('watched')}.example.com`, 'Widget');
    const labels = { guarded: crd.spec.group };
    await api.patch(crd, { metadata: { labels } });
    const hook = kit.webhookManifest({ resources: ['customresourcedefinitions/status'], operations: ['UPDATE'] });
    Object.assign(hook.webhooks[0], { objectSelector: { matchLabels: labels }, namespaceSelector: {} });
    await api.create(hook);
    await expect
      .poll(() => findings(`crd/${crd.metadata.name}`))
      .toEqual({ code: 1, found: ['hang webhook-unreachable'] });
    await api.delete(hook);
  });

  it.concurrent("counts the Endpoints of a Service with no selector as a webhook's backend", async ({ expect }) => {
    const { kit, api } = lab;
    const [namespace, ports] = [await kit.namespace(), [{ port: 443 }]];
    for (const name of ['hook', 'other']) {
      const metadata = { name, namespace };
      await api.create({ apiVersion: 'v1', kind: 'Service', metadata, spec: { ports } });
      const subsets = [{ addresses: [{ ip: '192.0.2.1' }], ports }];
      await api.create({ apiVersion: 'v1', kind: 'Endpoints', metadata, subsets });
    }
    // It covers no type, so it is never called.
    await kit.webhook({ resources: ['nothings'], namespace, clientConfig: { service: { namespace, name: 'hook' } } });
    await expect
      .poll(() => findings(`endpoints/hook -n ${namespace}`))
      .toEqual({ code: 1, found: ['breakage backend-lost'] });
    expect(await findings(`endpoints/other -n ${namespace}`)).toEqual({ code: 0, found: [] });
  });

  it.concurrent('an endpoint that is not ready is no backend', async ({ expect }) => {
    const { kit, api } = lab;
    const namespace = await kit.namespace();
    const service = { name: 'hook', namespace };
    await api.create({ apiVersion: 'v1', kind: 'Service', metadata: service, spec: { ports: [{ port: 443 }] } });
    await api.create(kit.webhookManifest({ resources: ['ingresses'], namespace, clientConfig: { service } }));
    const found = [];
    for (const [name, ready] of Object.entries({ up: true, down: false }))
      await api.create({
        ...{ apiVersion: 'discovery.k8s.io/v1', kind: 'EndpointSlice', addressType: 'IPv4' },
        metadata: { name, namespace, labels: { 'kubernetes.io/service-name': 'hook' } },
        endpoints: [{ addresses: ['192.0.2.1'], conditions: { ready } }],
      });
    for (const name of ['up', 'down']) found.push((await findings(`endpointslice/${name} -n ${namespace}`)).found);
    expect(found).toEqual([['breakage backend-lost'], []]);
  });
});
