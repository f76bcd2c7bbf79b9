import { beforeAll, it } from 'vitest';
import { CAPA_FINALIZER, installCapaTypes, stageCapaCluster } from '../lab/aws/capa-story.ts';
import { capaOwned } from '../lab/aws/cluster-story.ts';
import { owned } from '../lab/aws/kit.ts';
import { describeLive } from '../lab/live.ts';
import { eventsOn, HANDS_OFF, installLoop } from '../lab/loops.ts';
import { startTunnel } from '../lab/tunnel.ts';

const API = 'infrastructure.cluster.x-k8s.io/v1';
const COLLECT = 'aws.cluster.x-k8s.io/external-resource-gc';
const TASKS = 'aws.cluster.x-k8s.io/external-resource-tasks-gc';
const OK_TO_DELETE = 'runtime.cluster.x-k8s.io/ok-to-delete';

describeLive("the cluster-gc loop, under the chart's ServiceAccount", { moto: true }, (lab) => {
  beforeAll(() => Promise.all([installCapaTypes(lab.kit), lab.kit.namespace('capa-system')]));
  async function stage(options = {}, ...values: string[]) {
    const story = await stageCapaCluster(lab.kit, lab.moto, options);
    const own = ['identitySecrets={keys}'];
    const chart = await installLoop(lab.kit, 'cluster-gc', own, `namespaces={${story.namespace}}`, ...values);
    const strays = Object.values(story.strays);
    return {
      ...story,
      chart,
      start: (...flags: string[]) => chart.start(story.proxy.env(), ...flags),
      all: strays,
      left: () => story.direct.existing(strays),
      refusals: async () => (await eventsOn(lab.kit, story.awsCluster, 'SweepRefused')).join(),
    };
  }
  const slowly = { interval: 1000 };

  it.concurrent('sweeps by both tags, under the identity, and leaves Cluster API its own', async ({ expect }) => {
    const identityRef = { kind: 'AWSClusterStaticIdentity', name: 'static' };
    const story = await stage({ spec: { identityRef } });
    const { aws, direct, network, name, namespace, proxy } = story;
    const stringData = { AccessKeyID: proxy.env().AWS_ACCESS_KEY_ID, SecretAccessKey: 'hunter2' };
    const metadata = { name: 'keys', namespace: 'capa-system' };
    await lab.api.create({ apiVersion: 'v1', kind: 'Secret', metadata, stringData });
    const spec = { secretRef: 'keys', allowedNamespaces: { list: [namespace] } };
    await lab.api.create({ apiVersion: API, kind: identityRef.kind, metadata: { name: 'static' }, spec });
    const [stray, machine] = [
      await aws.instance(network, capaOwned(name)),
      await aws.instance(network, capaOwned(name)),
    ];
    await lab.api.create({
      apiVersion: API,
      kind: 'AWSMachine',
      metadata: { name: 'machine', namespace },
      spec: { providerID: `aws:///${story.region}a/${machine}` },
    });
    const survivors = [
      ...story.own,
      machine,
      await aws.instance(await aws.network(), owned(name)),
      await aws.instance(network, owned(`${name}-2`)),
    ];
    // Its own credentials are another account's, so only the identity can find anything.
    const controller = await story.chart.start(proxy.env('210987654321'), '--cluster-name=management');

    await expect.poll(() => eventsOn(lab.kit, story.awsCluster, 'Swept')).not.toEqual([]);
    await expect.poll(() => direct.existing([...story.all, stray]), slowly).toEqual([]);

    expect((await controller.stop()).output).not.toContain('hunter2');
    expect(await direct.existing(survivors)).toEqual(survivors);
    expect(await lab.api.finalizersOf(story.awsCluster)).toEqual([CAPA_FINALIZER]);
  });

  it.concurrent('does nothing for a cluster that is live, paused, managed elsewhere, being moved or claimed twice', async ({
    expect,
  }) => {
    const { api } = lab;
    const story = await stage({ deleted: false }, 'reconcilePeriod=200ms');
    const { awsCluster, cluster, proxy } = story;
    const controller = await story.start();
    const refuses = (reason: string) => expect.poll(story.refusals).toContain(reason);
    // One patch, so that at no moment is nothing in force.
    const only = (annotations: object) =>
      api.patch(awsCluster, [{ op: 'add', path: '/metadata/annotations', value: annotations }]);
    await controller.passes();
    expect(proxy.calls).toEqual([]);
    await api.delete(awsCluster);
    await refuses('is not being deleted');
    await only({ 'cluster.x-k8s.io/paused': '' });
    await controller.passes();
    await api.delete(cluster);
    await refuses('is paused');
    for (const [annotations, reason] of [
      [{ 'cluster.x-k8s.io/managed-by': '' }, 'managed from outside'],
      [{ 'clusterctl.cluster.x-k8s.io/delete-for-move': '' }, 'being moved'],
      [HANDS_OFF, 'hands-off'],
    ] as const) {
      await only(annotations);
      await refuses(reason);
    }
    await api.patch(cluster, { metadata: { annotations: HANDS_OFF } });
    await only({});
    await expect.poll(async () => proxy.writes().length > 0 || /is opted out/.test(await story.refusals())).toBe(true);
    expect(proxy.writes()).toEqual([]);
    const metadata = { name: 'copy', namespace: 'default', labels: { 'cluster.x-k8s.io/cluster-name': story.name } };
    const claimant = await api.create({ apiVersion: API, kind: 'AWSCluster', metadata, spec: awsCluster.spec });
    await api.patch(cluster, { metadata: { annotations: null } });
    await refuses('also claimed');
    await api.patch(cluster, { spec: { paused: true } });
    await refuses(`: cluster/${story.name} in ${story.namespace} is paused`);
    await api.patch(cluster, { metadata: { finalizers: null } });
    await api.delete(claimant);
    await refuses('was not found');

    expect(await controller.metric('cluster_gc_blocked')).toBe(1);
    const bindings = '/apis/rbac.authorization.k8s.io/v1/clusterrolebindings';
    for (const { metadata, subjects } of (await api.must('GET', bindings)).items)
      if (subjects?.[0].namespace === story.chart.home) await api.must('DELETE', `${bindings}/${metadata.name}`);
    await api.must('DELETE', `/apis/rbac.authorization.k8s.io/v1/namespaces/${story.namespace}/rolebindings`);
    await controller.passes(0, 'error');
    expect(await controller.metric('cluster_gc_blocked'), 'once it cannot be listed').toBe(1);
    await controller.stop();
    expect([proxy.writes(), await story.left()]).toEqual([[], story.all]);
  });

  it.concurrent('honours the two annotations, on an AWSManagedControlPlane too, and a dry run', async ({ expect }) => {
    const story = await stage({ managed: true, annotations: { [COLLECT]: 'false' } });
    const { strays, awsCluster, proxy } = story;
    const off = await story.start();
    await expect.poll(() => off.metric('reconciles_total{queue="cluster-gc",result="success"}')).toBeGreaterThan(0);
    await off.stop();
    await lab.api.patch(awsCluster, { metadata: { annotations: { [COLLECT]: null, [TASKS]: 'load-balancer' } } });
    const rehearsal = await story.start('--dry-run');
    await expect.poll(() => rehearsal.logged('would delete classic load balancer')).not.toEqual([]);
    await rehearsal.stop();
    expect(proxy.writes()).toEqual([]);

    const controller = await story.start();

    await expect.poll(() => eventsOn(lab.kit, awsCluster, 'Swept')).not.toEqual([]);
    await controller.stop();
    expect(await story.left()).toEqual([strays.instance, strays.group]);
  });

  it.concurrent('stops when paused in mid-sweep, and reports what it cannot remove', async ({ expect }) => {
    const story = await stage();
    const { strays, awsCluster, proxy } = story;
    const pause = (value: string | null) =>
      lab.api.patch(awsCluster, { metadata: { annotations: { 'cluster.x-k8s.io/paused': value } } });
    proxy.before = async ({ isWrite }) => void (isWrite && (await pause('')));
    const controller = await story.start();
    await expect.poll(story.refusals).toContain('is paused');
    expect(await story.left()).toContain(strays.group);

    proxy.before = ({ action }) =>
      action === 'DeleteSecurityGroup' ? { code: 'UnauthorizedOperation', message: 'no', status: 403 } : undefined;
    await pause(null);

    await expect.poll(story.refusals).toContain('could not delete security group');
    expect(await story.left()).toEqual([strays.group]);
    await controller.stop();
  });

  it.concurrent('waits for a BeforeClusterDelete hook, and so does finish', async ({ expect }) => {
    const story = await stage({}, 'reconcilePeriod=200ms');
    const { cluster, proxy, user, target } = story;
    const conditions = [{ type: 'Deleting', status: 'True', reason: 'WaitingForBeforeDeleteHook' }];
    await lab.api.patch(cluster, { spec: { topology: { class: 'aws' } }, status: { conditions } });
    const controller = await story.start();
    await expect.poll(async () => proxy.writes().length > 0 || /hook/.test(await story.refusals())).toBe(true);
    expect(proxy.writes()).toEqual([]);
    // As v1beta1 has it.
    await lab.api.patch(cluster, { status: { conditions: null, v1beta2: { conditions } } });
    const run = await user.run(`finish ${target} --yes`);
    expect([run.code, proxy.writes(), run.stdout]).toEqual([1, [], expect.stringContaining(`${OK_TO_DELETE}=`)]);

    await lab.api.patch(cluster, { metadata: { annotations: { [OK_TO_DELETE]: '' } } });

    await expect.poll(story.left, slowly).toEqual([]);
    await controller.stop();
  });

  it.concurrent('counts a cluster as blocked while its sweep fails with an error', async ({ expect }) => {
    const story = await stage();
    const tunnel = await startTunnel();
    story.proxy.before = ({ isWrite }) => void (isWrite && tunnel.close());
    const controller = await story.start(`--kubeconfig=${tunnel.leadTo(lab.kit.cluster)}`);

    await expect
      .poll(() => controller.metric('reconciles_total{queue="cluster-gc",result="error"}'))
      .toBeGreaterThan(0);

    expect([await controller.metric('cluster_gc_blocked'), await story.left()]).toEqual([
      1,
      expect.arrayContaining([story.strays.group]),
    ]);
    await controller.stop();
  });

  it("sweeps nothing when Cluster API's CRDs are deleted, and neither does finish", async ({ expect }) => {
    const story = await stage({ deleted: false }, 'reconcilePeriod=200ms');
    const { awsCluster, cluster, proxy, user, target } = story;
    const uninstall = (name: string) =>
      lab.api.delete({ apiVersion: 'apiextensions.k8s.io/v1', kind: 'CustomResourceDefinition', metadata: { name } });
    await uninstall('clusters.cluster.x-k8s.io');
    await lab.api.deleting(cluster);
    // This is Cluster API, which acts on the Cluster's deletion.
    await lab.api.delete(awsCluster);
    const controller = await story.start();
    await expect.poll(story.refusals).toContain("its owner's CRD clusters.cluster.x-k8s.io is being deleted");
    await uninstall('awsclusters.infrastructure.cluster.x-k8s.io');
    await expect.poll(story.refusals).toContain('its CRD awsclusters.infrastructure.cluster.x-k8s.io is being deleted');
    await controller.stop();

    const run = await user.run(`finish ${target} --yes`);

    expect([run.code, proxy.writes(), await story.left()], run.output).toEqual([1, [], story.all]);
    expect(await lab.api.finalizersOf(awsCluster)).toEqual([CAPA_FINALIZER]);
  });
});
