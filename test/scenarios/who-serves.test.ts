import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { it } from 'vitest';
import { deletionsIn } from '../lab/deletions.ts';
import { describeLive } from '../lab/live.ts';
import { scratchFolder, until } from '../lab/processes.ts';
import { ofRelease, rulesFor, stageWorkload } from '../lab/workload.ts';

const RBAC = 'rbac.authorization.k8s.io';

describeLive('who serves a finalizer', {}, (lab) => {
  const { crd, instance, deleted, ownedBy, causesOf, run, targetOf } = deletionsIn(lab);
  const stage = (name: string, options?: Parameters<typeof stageWorkload>[2]) => stageWorkload(lab.kit, name, options);
  const summariesOf = async (object) => (await causesOf(object)).map(({ summary }) => summary);
  const codesOf = async (object) => (await causesOf(object)).map(({ code }) => code);
  const RUNS = 'is running, and has not finished';

  it.concurrent("follows a Deployment's owner to the operator, and the CRD's Helm release once that has gone", async ({
    expect,
  }) => {
    const [GROUP, FINALIZER] = ['operator.victoriametrics.com', 'apps.victoriametrics.com/finalizer'];
    const home = await lab.kit.namespace();
    const metadata = ofRelease('vm', home);
    await crd(`VMAgent.${GROUP}`, { metadata });
    const deployments = rulesFor('apps', 'deployments');
    const [operator] = await Promise.all([
      stage('vm-victoria-metrics-operator', {
        namespace: home,
        image: 'operator',
        metadata,
        rules: [...rulesFor(GROUP, 'vmagents'), ...deployments],
      }),
      stage('storefront', { image: 'app' }),
      stage('reloader', { rules: deployments }),
    ]);
    const agent = await instance(`VMAgent.${GROUP}`, undefined);
    const { namespace } = agent.metadata;
    const owned = await lab.kit.deployment(namespace, 'vmagent', { replicas: 0 });
    await lab.api.must(
      'PATCH',
      `${await lab.api.path(owned)}?fieldManager=app`,
      { metadata: { finalizers: [FINALIZER], ...ownedBy(agent) } },
      'application/merge-patch+json',
    );

    const check = await run('check', owned);
    expect([check.code, check.stdout]).toEqual([0, expect.stringContaining('no sign of a hang')]);
    await lab.api.delete(owned);
    expect(await summariesOf(owned)).toEqual([`vm-victoria-metrics-operator ${RUNS}`]);

    await operator.uninstall();
    const [cause] = await causesOf(owned);
    expect(cause).toMatchObject({
      code: 'controller-gone',
      summary: expect.stringMatching(/ is probably uninstalled$/),
    });
    expect(cause.said).toContain(`the CRD names Helm release vm in ${home}, which is gone`);
    expect((await run('finish', owned, `--yes --take-over ${FINALIZER}`)).code).toBe(1);
    expect(await lab.api.finalizersOf(owned)).toEqual([FINALIZER]);
  });

  it.concurrent('tells the controller from what only creates its objects, and from its own webhook', async ({
    expect,
  }) => {
    const GROUP = 'queues.parcel.dev';
    const versions = [
      {
        name: 'v1',
        served: true,
        storage: true,
        subresources: { status: {} },
        schema: { openAPIV3Schema: { type: 'object' } },
      },
    ];
    await crd(`Queue.${GROUP}`, { versions });
    const operator = await stage('parcel', { rules: rulesFor(GROUP, 'queues'), lease: '1a2b3c4d.parcel.dev' });
    await Promise.all([
      stage('parcel-webhook', { namespace: operator.namespace, image: 'parcel', account: 'parcel' }),
      stage('portal-operator', {
        rules: [{ apiGroups: [GROUP], resources: ['queues'], verbs: ['*'] }],
        lease: 'portal',
      }),
    ]);
    const queue = await deleted(`Queue.${GROUP}`, 'parcel.dev/drain');
    expect(await summariesOf(queue)).toEqual([`parcel ${RUNS}`]);
    await operator.scaleToZero();
    expect(await summariesOf(queue)).toEqual(['parcel is scaled to zero']);
    await lab.api.delete(operator.deployment);
    expect(await summariesOf(queue)).toEqual(['parcel is probably uninstalled']);
  });

  it.concurrent('does not take what an operator ran for that operator', async ({ expect }) => {
    const object = await deleted('MysqlCluster.mysql.presslabs.org', 'mysql.presslabs.org/registered', {
      manager: 'mysql-operator',
    });
    const { namespace } = object.metadata;
    await stage('orders-mysql', { namespace, image: 'mysql', metadata: ownedBy(object) });
    expect(await summariesOf(object)).toEqual(['mysql-operator is probably uninstalled']);
  });

  it.concurrent.for([
    ['inside its hash', 'limit-configuration-distribution-controller-manager', 'quota.dev'],
    ['before its hash', 'tenant-platform-configuration-distribution-controller-manager', 'tenancy.dev'],
  ])('knows the holder of a Lease whose pod has its name cut short %s', async ([, name, group], { expect }) => {
    const operator = await stage(name, { rules: rulesFor(group, 'rules'), lease: `0a1b2c3d.${group}` });
    const object = await deleted(`Rule.${group}`, `${group}/close`);
    expect((await causesOf(object))[0].said).toContain(`it holds Lease ${operator.namespace}/0a1b2c3d.${group}`);
    await operator.uninstall();
    expect(await codesOf(object)).toEqual(['controller-gone']);
  });

  it.concurrent('knows a workload that is called just operator by its namespace', async ({ expect }) => {
    const namespace = await lab.kit.namespace('meshnet');
    await stage('operator', { namespace, rules: rulesFor('networking.k8s.io', 'ingresses') });
    const ingress = await lab.kit.ingress(namespace, 'web', { finalizers: ['meshnet.com/finalizer'] });
    await lab.api.delete(ingress);
    expect(await summariesOf(ingress)).toEqual([`meshnet/operator ${RUNS}`]);
  });

  it.concurrent('follows an operator to the pods that it leaves the work to, and sees when there are none', async ({
    expect,
  }) => {
    const [GROUP, image] = ['sql.heron.dev', 'lab.test/heron-server'];
    const rules = rulesFor(GROUP, 'schemas');
    const { role, deployment } = await stage('heron-operator', { rules, lease: '5e6f7a8b.heron.dev' });
    const server = await instance(`Server.${GROUP}`, undefined, { name: 'main' });
    const { namespace } = server.metadata;
    const metadata = { name: 'main', namespace, ...ownedBy(server) };
    await lab.api.create({ apiVersion: 'v1', kind: 'ServiceAccount', metadata });
    await lab.api.create({
      apiVersion: `${RBAC}/v1`,
      kind: 'RoleBinding',
      metadata,
      roleRef: { apiGroup: RBAC, kind: 'ClusterRole', name: role.metadata.name },
      subjects: [{ kind: 'ServiceAccount', name: 'main', namespace }],
    });
    const schema = await deleted(`Schema.${GROUP}`, 'heron.dev/drop', {
      namespace,
      spec: { server: { name: 'main' } },
    });
    expect(await summariesOf(schema)).toEqual([
      'heron-operator is running, but seems to leave this to pods that do not run',
    ]);

    let log: (line: string) => void;
    (await lab.kit.kubelet()).pull(image, async (container) => {
      log = container.log;
    });
    const spec = { serviceAccountName: 'main', containers: [{ name: 'server', image }] };
    await lab.kit.pod(namespace, 'main-1', { metadata: ownedBy(server), spec });
    await until('the pod to run', () => log);
    expect(await summariesOf(schema)).toEqual([`the controller in the pods of server/main ${RUNS}`]);
    log(JSON.stringify({ level: 'error', namespace, name: schema.metadata.name, error: 'it has open sessions' }));
    expect((await causesOf(schema))[0].said).toContain('it has open sessions');

    await instance(`Schema.${GROUP}`, 'heron.dev/drop', { namespace, spec: { server: { name: 'main' } } });
    const uninstall = await run('check', deployment);
    expect([uninstall.code, uninstall.stdout]).toEqual([1, expect.stringContaining('left without heron-operator')]);
  });

  it.concurrent("does not count a helper's Lease as the controller's", async ({ expect }) => {
    const { namespace } = await stage('cert-manager', { lease: 'cert-manager-controller' });
    await stage('cert-manager-cainjector', { namespace, lease: 'cert-manager-cainjector-leader-election' });
    const [{ said }] = await causesOf(
      await deleted('Challenge.acme.cert-manager.io', 'acme.cert-manager.io/finalizer'),
    );
    expect(said).toContain('cert-manager-controller was last renewed');
    expect(said).not.toContain('cainjector');
  });

  it.concurrent('never calls a controller gone while something outside the cluster renews its Lease', async ({
    expect,
  }) => {
    const object = await deleted('Tunnel.burrow.dev', 'burrow.dev/close');
    await lab.kit.lease(await lab.kit.namespace(), '9f8e7d6c.burrow.dev');
    expect(await causesOf(object)).toMatchObject([
      { code: 'controller-running', summary: expect.stringContaining('runs outside the cluster') },
    ]);
  });

  it.concurrent.for([
    ['runner-operator', 'actions.runner.dev/cleanup', 'runner-operator is probably uninstalled'],
    ['kopf', 'kopf.zalando.org/KopfFinalizerMarker', 'kopf is probably uninstalled'],
    ['app', 'shelf.dev/keep', 'no controller was found for shelf.dev/keep'],
  ])(
    'of a finalizer that field manager %s added to a built-in object',
    async ([manager, finalizer, summary], { expect }) => {
      const { namespace } = await stage(`frontend-${manager.length}`, { image: 'app' });
      const object = await lab.kit.configMap(namespace, 'settings', { finalizers: [finalizer] }, manager);
      await lab.api.delete(object);
      expect(await causesOf(object)).toMatchObject([
        { summary, said: expect.stringContaining(`added by field manager ${manager}`) },
      ]);
    },
  );

  it.concurrent('says that a controller which has just been uninstalled counts as gone once its Lease lapses', async ({
    expect,
  }) => {
    const keda = await stage('keda-operator', {
      rules: rulesFor('keda.sh', 'scaledobjects'),
      lease: 'operator.keda.sh',
    });
    const object = await deleted('ScaledObject.keda.sh', 'finalizer.keda.sh');
    await keda.uninstall();
    await keda.renew(20_000);
    const [cause] = await causesOf(object);
    expect([cause.summary, cause.said]).toEqual([
      'KEDA is probably uninstalled',
      expect.stringContaining('the Lease lapses in 4m'),
    ]);
    expect((await run('finish', object, '--yes')).code).toBe(1);
    expect(await lab.api.get(object)).toBeDefined();

    await keda.renew(6 * 60_000);
    expect((await run('finish', object, '--yes')).code).toBe(0);
    expect(await lab.api.get(object)).toBeUndefined();
  });

  it.concurrent("finds Strimzi's standalone topic operator, and does not take another Kafka's for it", async ({
    expect,
  }) => {
    const namespace = await lab.kit.namespace();
    const operator = (name: string, container: string, cluster: string) => {
      const env = [
        { name: 'STRIMZI_NAMESPACE', valueFrom: { fieldRef: { fieldPath: 'metadata.namespace' } } },
        { name: 'STRIMZI_RESOURCE_LABELS', value: `strimzi.io/cluster=${cluster}` },
      ];
      return stage(name, {
        namespace,
        image: 'operator',
        container: { name: container, env },
        rules: rulesFor('kafka.strimzi.io', 'kafkatopics'),
      });
    };
    const metadata = { labels: { 'strimzi.io/cluster': 'events' } };
    const topic = await deleted('KafkaTopic.kafka.strimzi.io', 'strimzi.io/topic-operator', { namespace, metadata });
    await operator('audit-entity-operator', 'topic-operator', 'audit');
    expect(await causesOf(topic)).toMatchObject([
      {
        code: 'controller-not-watching',
        said: expect.stringContaining('STRIMZI_RESOURCE_LABELS=strimzi.io/cluster=audit'),
      },
    ]);
    const own = await operator('topics', 'strimzi-topic-operator', 'events');
    expect(await summariesOf(topic)).toEqual([`Strimzi's topic operator ${RUNS}`]);
    await own.scaleToZero();
    expect(await summariesOf(topic)).toEqual(["Strimzi's topic operator is scaled to zero"]);
  });

  it.concurrent('does not take Crossplane for a provider whose aggregated role is left', async ({ expect }) => {
    const GROUP = 's3.aws.upbound.io';
    const labels = { 'rbac.crossplane.io/aggregate-to-crossplane': 'true' };
    const core = await stage('crossplane', { lease: 'crossplane-leader-election-core' });
    const rules = [{ apiGroups: [GROUP], resources: ['buckets', 'buckets/status'], verbs: ['*'] }];
    await lab.api.create({
      apiVersion: `${RBAC}/v1`,
      kind: 'ClusterRole',
      metadata: { name: 'provider-aws-s3:aggregate-to-edit', labels },
      rules,
    });
    await lab.api.patch(core.role, { aggregationRule: { clusterRoleSelectors: [{ matchLabels: labels }] } });
    await lab.api.waitFor(core.role, (role) => role.rules?.length);
    const metadata = { annotations: { 'crossplane.io/external-name': 'acme-invoices' } };
    const bucket = await deleted(`Bucket.${GROUP}`, 'finalizer.managedresource.crossplane.io', {
      manager: 'provider',
      metadata,
    });
    const { stdout } = await run('why', bucket);
    expect(stdout).toContain(`the controller of ${GROUP} is probably uninstalled`);
    expect(stdout).toContain('external name acme-invoices');
  });

  it.concurrent('sees that External Secrets is scaled to zero, though its webhook has the same image', async ({
    expect,
  }) => {
    const main = await stage('external-secrets');
    await stage('external-secrets-webhook', { namespace: main.namespace, image: 'external-secrets' });
    const object = await deleted(
      'ExternalSecret.external-secrets.io',
      'externalsecrets.external-secrets.io/externalsecret-cleanup',
    );
    await main.scaleToZero();
    expect(await causesOf(object)).toMatchObject([
      {
        summary: 'External Secrets is scaled to zero; nothing is owed',
        advice: [{ command: `kubectl scale deployment.apps/external-secrets -n ${main.namespace} --replicas=1` }],
      },
    ]);
  });

  it.concurrent('says that OLM has gone, and names the ClusterRole that carries its owner', async ({ expect }) => {
    const csv = await deleted('ClusterServiceVersion.operators.coreos.com', 'operators.coreos.com/csv-cleanup');
    const { name, namespace } = csv.metadata;
    const role = (title: string, home: string) =>
      lab.api.create({
        apiVersion: `${RBAC}/v1`,
        kind: 'ClusterRole',
        metadata: {
          name: title,
          labels: { 'olm.owner': name, 'olm.owner.namespace': home, 'olm.owner.kind': csv.kind },
        },
      });
    await Promise.all([role('its-own', namespace), role('a-namesakes', 'elsewhere')]);
    const { stdout } = await run('why', csv);
    expect(stdout).toContain('Operator Lifecycle Manager is gone');
    expect((await run('finish --dry-run', csv)).stdout.match(/clusterrole\/\S+/g)).toEqual(['clusterrole/its-own']);
  });

  it.concurrent("names the Helm releases that stay when Flux has gone before its CRD's instances", async ({
    expect,
  }) => {
    const status = { history: [{ name: 'prod-podinfo', namespace: 'prod', version: 3 }] };
    const release = await instance('HelmRelease.helm.toolkit.fluxcd.io', 'finalizers.fluxcd.io', { status });
    const definition = await crd('HelmRelease.helm.toolkit.fluxcd.io');
    await lab.api.delete(definition);
    await lab.api.deleting(release);
    const { stdout } = await run('why', definition);
    expect(stdout).toContain("Flux's helm-controller is gone");
    expect(stdout).toContain('which stays installed; this concerns release prod-podinfo in namespace prod');
  });

  it.concurrent('does not guess from a file that has no workloads', async ({ expect }) => {
    const object = await deleted('TriggerAuthentication.keda.sh', 'finalizer.keda.sh');
    const file = join(scratchFolder(), 'one.json');
    writeFileSync(file, JSON.stringify(await lab.api.get(object)));
    const { stdout } = await lab.kit.user().run(`why ${targetOf(object)} --from ${file}`);
    expect(stdout).toContain('KEDA may or may not be running, as the file cannot show that');
    expect(stdout).not.toContain('gone');
  });

  // Alone, as such rights would be evidence in the tests above.
  it("does not let another operator's rule for every group hide an uninstall", async ({ expect }) => {
    const rules = [...rulesFor('stencil.dev', 'stencils'), ...rulesFor('*', '*')];
    await stage('stencil-operator', { rules });
    const object = await deleted('Ledger.tally.dev', 'tally.dev/close');
    expect(await summariesOf(object)).toEqual(['the controller of tally.dev is probably uninstalled']);
    await stage('tally', { rules });
    expect(await codesOf(object)).not.toContain('controller-gone');
  });

  it("tells by its Lease that a workload which may do anything is another project's", async ({ expect }) => {
    const rules = rulesFor('*', '*');
    await stage('templater', { rules, lease: '0f1e2d3c.templater.dev' });
    const object = await deleted('Permit.warden.dev', 'warden.dev/revoke');
    expect(await summariesOf(object)).toEqual(['the controller of warden.dev is probably uninstalled']);
    await stage('pipeline', { rules });
    expect(await codesOf(object)).toEqual(['finalizer-unknown']);
  });
});
