import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, it } from 'vitest';
import type { Manifest } from '../lab/api.ts';
import { BINDING } from '../lab/aws/balancer-story.ts';
import { CAPA_FINALIZER, installCapaTypes, stageCapaCluster } from '../lab/aws/capa-story.ts';
import { REGION } from '../lab/aws/clients.ts';
import { capaOwned, scalingGroup, stageRegion } from '../lab/aws/cluster-story.ts';
import { CLEANED_STACK, owned, WHOLE_STACK } from '../lab/aws/kit.ts';
import { node, persistentVolume, providerId } from '../lab/aws/manifests.ts';
import { fileWith, installCatalog, stageSite as stageBroker } from '../lab/broker/catalog.ts';
import { LOGIN } from '../lab/broker/server.ts';
import { renderChart } from '../lab/controller.ts';
import { ComputeSimulator, negLink } from '../lab/gcp/simulator.ts';
import * as gke from '../lab/gcp/story.ts';
import { CLUSTER, FINALIZER, type Site, stageIngress, stageSite } from '../lab/ingress-story.ts';
import { describeLive } from '../lab/live.ts';
import { eventsOn, HANDS_OFF, installLoop } from '../lab/loops.ts';
import { ownedBy } from '../lab/manifests.ts';
import { until } from '../lab/processes.ts';

/** Bookkeeping of controllers that this cluster does not have. */
const [LISTED, UNLISTED] = ['chains.tekton.dev/taskrun', 'results.tekton.dev/taskrun'];
const SHORT_LEASE = ['--leader-elect-lease-duration=6s', '--leader-elect-renew-deadline=4s'];

describeLive("the finish loop, under the chart's ServiceAccount", { moto: true }, (lab) => {
  let site: Site;
  beforeAll(async () => {
    [site] = await Promise.all([stageSite(lab.kit, lab.moto), installCatalog(lab.kit)]);
  });
  const install = (namespaces: string[], own: string[] = [], ...values: string[]) =>
    installLoop(
      lab.kit,
      'finish',
      [
        ...[`finalizers={${LISTED},${FINALIZER}}`, 'olderThan=0s', 'resources[0].apiGroups={*}'],
        ...['resources[0].resources={configmaps,ingresses,serviceinstances,servicebindings,secrets}', ...own],
      ],
      `namespaces={${namespaces}}`,
      ...values,
    );
  const isGone = async (object) => !(await lab.api.get(object));

  it.concurrent('cleans up, gets past a dead webhook and releases, after an outage of the cloud that it backs off from', async ({
    expect,
  }) => {
    const story = await stageIngress(site);
    const lookAlike = await story.aws.ingressStack(site.network, 'prod-2', `${story.namespace}/web`);
    story.proxy.before = () => ({ code: 'ServiceUnavailable', message: 'down', status: 503 });
    const controller = await (await install([story.namespace], ['openWebhooks=true'])).start({
      ...story.proxy.env(),
      AWS_MAX_ATTEMPTS: '1',
    });
    await expect.poll(() => eventsOn(lab.kit, story.ingress, 'FinishRefused')).toHaveLength(1);
    await controller.passes(0);
    let passesThatCalled = 0;
    for (let pass = 0; pass < 5; pass++) {
      story.proxy.calls.length = 0;
      await controller.passes(0);
      if (story.proxy.calls.length > 0) passesThatCalled++;
    }
    expect(passesThatCalled).toBeLessThan(5);
    expect([controller.steps(), await lab.api.finalizersOf(story.ingress)]).toEqual([[], [FINALIZER]]);

    story.proxy.before = undefined;

    await expect.poll(() => eventsOn(lab.kit, story.ingress, 'FinalizerReleased')).toHaveLength(1);
    expect([await isGone(story.ingress), await story.parts()]).toEqual([true, CLEANED_STACK]);
    expect(await story.aws.partsOf(lookAlike)).toEqual(WHOLE_STACK);
    expect(await lab.kit.settled(story.webhookConfig)).toEqual(story.webhookConfigBefore);
    expect(controller.steps().find(({ action }) => action === 'release').object.manifest.spec).toEqual(
      story.ingress.spec,
    );
    expect(await controller.metric('steps_total{loop="finish",action="release",outcome="done"}')).toBe(1);
    await controller.stop();

    const { run } = controller.logged('journal')[0];
    const entries = controller.logs().flatMap((line) => (line.run === run ? `${JSON.stringify(line.journal)}\n` : []));
    mkdirSync(join(story.user.home, 'closeout'));
    writeFileSync(join(story.user.home, 'closeout', `${run}.jsonl`), entries.join(''));
    expect((await story.user.run(`history ${run}`)).stdout).toContain('delete load balancer');
    await story.user.run(`undo ${run} --yes`);
    expect((await lab.api.get(story.ingress)).spec).toEqual(story.ingress.spec);
  });

  it.concurrent('leaves what is unlisted, live, opted out, out of scope or beyond its means to clean up, also inside a listed namespace', async ({
    expect,
  }) => {
    const { kit, api } = lab;
    const [shop, marked, outside, ending] = await Promise.all([0, 1, 2, 3].map(() => kit.namespace()));
    await api.patch(kit.namespaceRef(marked), { metadata: { annotations: HANDS_OFF } });
    const optedOut = async (namespace: string) => {
      const object = await kit.configMap(namespace, 'opted-out', { finalizers: [LISTED], annotations: HANDS_OFF });
      await api.delete(object);
      return object;
    };
    const kept = [
      await kit.held(shop, 'unlisted', UNLISTED),
      await kit.held(shop, 'unknown', 'example.com/unknown'),
      await kit.held(shop, 'unsupported', 'cnrm.cloud.google.com/finalizer'),
      await kit.held(shop, 'knock-on', LISTED, 'cnrm.cloud.google.com/finalizer'),
      await kit.configMap(shop, 'live', { finalizers: [LISTED] }),
      await optedOut(shop),
      await kit.held(marked, 'in-marked', LISTED),
      await kit.held(outside, 'outside', LISTED),
      await optedOut(ending),
      await kit.held(ending, 'unlisted', UNLISTED),
    ];
    const both = await kit.held(shop, 'both', UNLISTED, LISTED);
    const inside = await kit.held(ending, 'listed', LISTED);
    // This makes the namespace a goal, which leads to all that it holds.
    await api.patch(kit.namespaceRef(ending), { metadata: { finalizers: [LISTED] } });
    await kit.deleteNamespace(ending);
    // Granted more than its flags allow, so that it is the policy that holds it back.
    const listed = `finalizers={${LISTED},example.com/unknown,cnrm.cloud.google.com/finalizer}`;
    const chart = await install([shop, marked, outside], [listed]);
    const as = await kit.userWith([{ apiGroups: ['*'], resources: ['*'], verbs: ['*'] }]);
    const controller = await chart.start(
      { KUBECONFIG: kit.cluster.kubeconfig },
      `--as=${as}`,
      `--namespaces=${shop},${marked},${ending}`,
    );

    await lab.api.gone(inside);
    await controller.passes(2);

    expect(await api.finalizersOf(both)).toEqual([UNLISTED]);
    for (const object of kept) expect(await api.finalizersOf(object)).toEqual(object.metadata.finalizers);
    expect(await eventsOn(kit, kept[1], 'FinishRefused')).toEqual([
      expect.stringContaining('no controller was found for'),
    ]);
    expect(await eventsOn(kit, kept[3], 'FinishRefused')).toEqual([expect.stringContaining('would then delete more')]);
    await controller.stop();
  });

  it.concurrent('leaves a load balancer that a deleting Ingress shares with one that has opted out', async ({
    expect,
  }) => {
    const finalizers = ['group.ingress.k8s.aws/pair'];
    const { aws, namespace, proxy, ingress } = await stageIngress(site, { finalizers, webhook: false });
    await lab.api.patch(ingress, { status: { loadBalancer: null } }, '/status');
    const stack = await aws.ingressStack(site.network, CLUSTER, 'pair');
    await lab.api.delete(await lab.kit.ingress(namespace, 'other', { finalizers, annotations: HANDS_OFF }));

    const controller = await (await install([namespace], [`finalizers={${finalizers}}`])).start(proxy.env());

    await expect
      .poll(async () => (await eventsOn(lab.kit, ingress, 'FinishRefused')).join())
      .toContain(`ingress/other in ${namespace} uses the same resources`);
    expect([controller.steps(), await aws.partsOf(stack)]).toEqual([[], WHOLE_STACK]);
    await controller.stop();
  });

  it.concurrent('waits for --older-than, and only logs in a dry run', async ({ expect }) => {
    const story = await stageIngress(site);
    const patient = await (await install([story.namespace], ['olderThan=1h'])).start(story.proxy.env());
    await patient.passes(0);
    await patient.stop();
    expect(story.proxy.calls).toEqual([]);

    const chart = await install([story.namespace], [], 'dryRun=true');
    const rehearsal = await chart.start(story.proxy.env());
    await expect.poll(() => rehearsal.logged(`would release ${FINALIZER}`)).not.toEqual([]);
    await rehearsal.stop();

    expect(rehearsal.logged('would delete load balancer')).not.toEqual([]);
    expect([story.proxy.writes(), await lab.api.finalizersOf(story.ingress)]).toEqual([[], [FINALIZER]]);
    expect(await lab.kit.settled(story.webhookConfig)).toEqual(story.webhookConfigBefore);
  });

  it.concurrent('never takes over, even where the controller has given up', async ({ expect }) => {
    const broker = await stageBroker(lab.kit);
    const failed = await broker.deleted('a', { deprovisionStatus: 'Failed' });
    const catalog = await lab.kit.alive('kube-system', 'catalog-catalog-controller-manager');
    const chart = await installLoop(lab.kit, 'finish', [
      ...[`finalizers={${failed.metadata.finalizers}}`, 'olderThan=0s'],
      ...['resources[0].apiGroups={servicecatalog.k8s.io}', 'resources[0].resources={serviceinstances}'],
    ]);
    const controller = await chart.start();
    await expect
      .poll(() => eventsOn(lab.kit, failed, 'FinishRefused'))
      .toEqual([expect.stringContaining('is running')]);
    expect([broker.broker.holds.size, controller.steps()]).toEqual([1, []]);

    await lab.kit.uninstall(catalog);

    await lab.api.gone(failed);
    expect(broker.broker.holds.size).toBe(0);
    await controller.stop();
  });

  it.concurrent('logs what a plan warns of, such as a backend that stays', async ({ expect }) => {
    const cloud = await ComputeSimulator.start();
    const story = await gke.stageService(lab.kit, cloud, { inherited: true, svcneg: false });
    cloud.setBackends('global/dropped', [{ group: negLink(story.ours[0]) }]);
    await lab.api.delete(story.service);
    const own = [
      `finalizers={${gke.FINALIZER}}`,
      'olderThan=0s',
      'resources[0].apiGroups={*}',
      'resources[0].resources={services}',
    ];
    const chart = await installLoop(
      lab.kit,
      'finish',
      own,
      `namespaces={${story.namespace}}`,
      'providerOptions.project=lab-project',
    );
    const controller = await chart.start(cloud.env());
    await story.gone();
    await controller.stop();
    expect([story.attached(), cloud.attached('global/dropped')]).toEqual([[story.foreignNeg], [story.ours[0]]]);
    expect(controller.logged('backend service dropped')).toHaveLength(1);
  });

  it("takes any provider's options from the chart", async ({ expect }) => {
    const shop = await stageBroker(lab.kit, { secret: { username: LOGIN.username, password: 'outdated' } });
    const db = await shop.deleted('db');
    const own = [
      `finalizers={${db.metadata.finalizers}}`,
      'olderThan=0s',
      'resources[0].apiGroups={*}',
      'resources[0].resources={serviceinstances}',
    ];
    const chart = await installLoop(lab.kit, 'finish', own, `providerOptions.brokerCredentials=${fileWith(LOGIN)}`);
    const controller = await chart.start();
    await lab.api.gone(db);
    expect([...shop.broker.holds]).toEqual([]);
    await controller.stop();
  });

  it.concurrent('stops at the cap, which outlasts a leader, until the hour has passed', async ({ expect }) => {
    const namespace = await lab.kit.namespace();
    const objects = await Promise.all(['a', 'b', 'c'].map((name) => lab.kit.held(namespace, name, LISTED)));
    const left = async () => (await Promise.all(objects.map((object) => lab.api.get(object)))).filter(Boolean);
    const chart = await install([namespace], ['maxPerHour=2']);
    const first = await chart.start();
    await expect.poll(() => first.metric('finish_cap_reached')).toBe(1);
    await first.stop();
    const second = await chart.start();
    await second.passes();
    const [waiting, ...others] = await left();
    expect([others, await second.metric('finish_cap_reached')]).toEqual([[], 1]);
    expect(await eventsOn(lab.kit, waiting, 'FinishCapReached')).toHaveLength(1);

    const count = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { namespace: chart.home, name: 'closeout-finish' } };
    await lab.api.patch(count, { data: { began: 'damaged' } });
    await second.passes(1, 'error');
    expect(await left()).toHaveLength(1);
    const anHourAgo = new Date(Date.now() - 3_610_000).toISOString();
    await lab.api.patch(count, { data: { began: JSON.stringify({ one: anHourAgo, two: anHourAgo }) } });

    await expect.poll(left).toEqual([]);
    await second.stop();
  });

  it.concurrent('a standby does nothing, and a leader that was frozen in a run takes no further step', async ({
    expect,
  }) => {
    const story = await stageIngress(site, { webhook: false, deleted: false });
    const chart = await install([story.namespace]);
    const leader = await chart.start(story.proxy.env(), ...SHORT_LEASE);
    await leader.leading();
    const standby = await chart.start(story.proxy.env(), ...SHORT_LEASE);
    let frozenAt = 0;
    story.proxy.before = ({ isWrite }) => {
      if (isWrite && !frozenAt && leader.child.kill('SIGSTOP')) frozenAt = Date.now();
      return undefined;
    };
    await lab.api.delete(story.ingress);
    await until('the leader to freeze', () => frozenAt);
    await standby.leading();
    // What the old leader finds on waking is a step that is ready.
    standby.child.kill('SIGSTOP');
    const wokenAt = Date.now();
    leader.child.kill('SIGCONT');
    await until('the old leader to notice', () => leader.logged('stopped leading').length);
    await leader.stop();
    standby.child.kill('SIGCONT');

    await lab.api.gone(story.ingress);

    const ledAt = Date.parse(standby.logged('became the leader')[0].time);
    expect(leader.steps().filter(({ at }) => Date.parse(at) >= wokenAt)).toEqual([]);
    expect(standby.steps().filter(({ at }) => Date.parse(at) < ledAt)).toEqual([]);
    expect(await story.parts()).toEqual(CLEANED_STACK);
    await standby.stop();
  });

  it.concurrent('needs its finalizers and types to be named', async ({ expect }) => {
    const on = ['--set', 'loops.finish.enabled=true'];
    await expect(renderChart(lab.kit, ...on, '--set', 'dryRun=true')).rejects.toThrow(/loops.finish.finalizers/);
    await expect(renderChart(lab.kit, ...on, '--set', 'loops.finish.finalizers={a/b}')).rejects.toThrow(
      /loops.finish.resources/,
    );
    for (const flags of ['', ' --finish-finalizers=*', ' --finish-finalizers=a/b --finish-max-per-hour=0']) {
      const run = await lab.kit.user().run(`controller --loops=finish${flags}`);
      expect([run.code, run.stderr]).toEqual([2, expect.stringContaining('--finish-')]);
    }
  });

  it('restores the webhook in which a killed run left an exemption', async ({ expect }) => {
    const story = await stageIngress(site);
    const chart = await install([story.namespace], ['openWebhooks=true']);
    const killed = await chart.start(story.proxy.env(), '--leader-elect=false');
    story.proxy.before = ({ isWrite }) => void (isWrite && killed.child.kill('SIGKILL'));
    await until('the kill', () => killed.child.signalCode);
    await lab.api.patch(story.ingress, { metadata: { finalizers: null } });
    expect(await lab.kit.settled(story.webhookConfig)).not.toEqual(story.webhookConfigBefore);

    const controller = await chart.start(story.proxy.env());

    await expect.poll(() => lab.kit.settled(story.webhookConfig)).toEqual(story.webhookConfigBefore);
    await controller.stop();
  });

  const [ofKarpenter, ofMachine] = ['karpenter.sh/termination', 'awsmachine.infrastructure.cluster.x-k8s.io'];
  let machineTypes: Promise<unknown> | undefined;
  const installMachineTypes = () =>
    (machineTypes ??= Promise.all([
      lab.kit.crd('karpenter.sh', 'NodeClaim', { scope: 'Cluster' }),
      lab.kit.crd('cluster.x-k8s.io', 'MachinePool'),
      installCapaTypes(lab.kit),
    ]));

  it('leaves an instance while its Node, Machine or Cluster has opted out', async ({ expect }) => {
    const { kit, api } = lab;
    await installMachineTypes();
    const here = await stageRegion(lab.moto, REGION);
    const launched = await here.aws.instance(site.network, { ...owned(CLUSTER), 'karpenter.sh/nodeclaim': 'claim' });
    const claim = await api.create({
      apiVersion: 'karpenter.sh/v1',
      kind: 'NodeClaim',
      metadata: { name: 'claim', finalizers: [ofKarpenter] },
      status: { providerID: providerId(launched), nodeName: 'launched' },
    });
    const host = await api.create(node(launched, { metadata: { name: 'launched', annotations: HANDS_OFF } }));
    const there = await stageCapaCluster(kit, lab.moto);
    const { name, namespace } = there;
    const member = await there.aws.instance(there.network, { ...capaOwned(name), MachineName: `${namespace}/m` });
    const machine = await api.create({
      apiVersion: 'cluster.x-k8s.io/v1',
      kind: 'Machine',
      metadata: { name: 'm', namespace, finalizers: [UNLISTED], annotations: HANDS_OFF },
    });
    const labels = { 'cluster.x-k8s.io/cluster-name': name };
    const awsMachine = await api.create({
      apiVersion: 'infrastructure.cluster.x-k8s.io/v1',
      kind: 'AWSMachine',
      metadata: { name: 'm', namespace, labels, finalizers: [ofMachine], ...ownedBy(machine) },
      spec: { instanceID: member },
    });
    for (const object of [claim, machine, awsMachine]) await api.delete(object);
    const chart = await installLoop(kit, 'finish', [
      `finalizers={${[ofKarpenter, ofMachine, CAPA_FINALIZER]}}`,
      'olderThan=0s',
      'resources[0].apiGroups={*}',
      'resources[0].resources={nodeclaims,awsmachines,awsclusters}',
    ]);
    const running = async () => [
      ...(await here.direct.existing([launched])),
      ...(await there.direct.existing([member])),
    ];
    const controller = await chart.start(here.proxy.env());

    await controller.passes(0);

    expect(await running()).toEqual([launched, member]);
    const refusals = (object: Manifest) => async () => (await eventsOn(kit, object, 'FinishRefused')).join();
    for (const object of [claim, awsMachine, there.awsCluster])
      await expect.poll(refusals(object), { message: object.kind, timeout: 8000 }).toContain('uses the same resources');
    expect(controller.steps().filter(({ action }) => action !== 'annotate')).toEqual([]);

    const annotate = (object: Manifest, annotations: object | null) => api.patch(object, { metadata: { annotations } });
    await annotate(there.cluster, HANDS_OFF);
    for (const object of [host, machine]) await annotate(object, null);
    await expect.poll(refusals(awsMachine)).toContain(`/${name} in ${namespace} uses the same resources`);
    expect(await running()).toContain(member);

    await annotate(there.cluster, null);
    await expect.poll(running, { interval: 1000 }).toEqual([]);
    await controller.stop();
    await api.delete(host);
    // The next test's controller would spend a whole run on the rest of this cluster.
    await annotate(there.cluster, HANDS_OFF);
  });

  it('heeds the opt-out of an owner, pool or volume, also where no ID was recorded', async ({ expect }) => {
    const { kit, api } = lab;
    const ofAttacher = 'external-attacher/ebs-csi-aws-com';
    await installMachineTypes();
    const { aws, direct, proxy } = await stageRegion(lab.moto, REGION);
    const hosts: Manifest[] = [];
    const instances: string[] = [];
    // A restore drops a NodeClaim's status.
    for (const name of ['recorded', 'restored']) {
      const id = await aws.instance(site.network, { ...owned(CLUSTER), 'karpenter.sh/nodeclaim': name });
      const claim = await api.create({
        apiVersion: 'karpenter.sh/v1',
        kind: 'NodeClaim',
        metadata: { name, annotations: HANDS_OFF },
        status: name === 'recorded' ? { providerID: providerId(id) } : {},
      });
      const owner = name === 'restored' && ownedBy(claim);
      hosts.push(await api.create(node(id, { metadata: { name, finalizers: [ofKarpenter], ...owner } })));
      instances.push(id);
    }
    const disk = await aws.volume({}, instances[0]);
    await api.create(persistentVolume({ name: 'attached', annotations: HANDS_OFF }, disk));
    const attachment = await api.create({
      apiVersion: 'storage.k8s.io/v1',
      kind: 'VolumeAttachment',
      metadata: { name: 'csi-1', finalizers: [ofAttacher] },
      spec: { attacher: 'ebs.csi.aws.com', nodeName: 'recorded', source: { persistentVolumeName: 'attached' } },
    });

    const partOf = ({ name: cluster, namespace }, kind: string, name: string, metadata: object) =>
      api.create({
        apiVersion: `${kind.startsWith('AWS') ? 'infrastructure.' : ''}cluster.x-k8s.io/v1`,
        kind,
        metadata: { name, namespace, labels: { 'cluster.x-k8s.io/cluster-name': cluster }, ...metadata },
      });
    const unrecorded = await stageCapaCluster(kit, lab.moto);
    const marked = await stageCapaCluster(kit, lab.moto, { annotations: HANDS_OFF });
    const members: string[] = [];
    const awsMachines: Manifest[] = [];
    for (const story of [unrecorded, marked]) {
      const tags = { ...capaOwned(story.name), MachineName: `${story.namespace}/m` };
      members.push(await story.aws.instance(story.network, tags));
      const annotations = story === unrecorded ? HANDS_OFF : {};
      const machine = await partOf(story, 'Machine', 'm', { finalizers: [UNLISTED], annotations });
      await api.delete(machine);
      awsMachines.push(await partOf(story, 'AWSMachine', 'm', { finalizers: [ofMachine], ...ownedBy(machine) }));
    }
    const pooled = await stageCapaCluster(kit, lab.moto);
    await scalingGroup(pooled.aws, pooled.network, capaOwned(pooled.name));
    const groups = async () => (await pooled.direct.scaling.describeAutoScalingGroups({})).AutoScalingGroups ?? [];
    const [{ AutoScalingGroupName: group = '' }] = await groups();
    const pool = await partOf(pooled, 'MachinePool', 'pool', { annotations: HANDS_OFF });
    await partOf(pooled, 'AWSMachinePool', group, ownedBy(pool));
    for (const object of [...hosts, attachment, ...awsMachines]) await api.delete(object);
    const chart = await installLoop(kit, 'finish', [
      `finalizers={${[ofKarpenter, ofMachine, ofAttacher, CAPA_FINALIZER]}}`,
      'olderThan=0s',
      'resources[0].apiGroups={*}',
      'resources[0].resources={nodes,volumeattachments,awsmachines,awsclusters}',
    ]);
    const controller = await chart.start(proxy.env());

    await controller.passes(0);
    await controller.stop();

    expect.soft(await direct.existing(instances)).toEqual(instances);
    expect.soft((await direct.ec2.describeVolumes({ VolumeIds: [disk] })).Volumes?.[0].State).toBe('in-use');
    expect.soft(await unrecorded.direct.existing([members[0]])).toEqual([members[0]]);
    expect.soft(await marked.direct.existing([members[1]])).toEqual([members[1]]);
    expect.soft(await groups()).toHaveLength(1);
    for (const object of [...hosts, attachment, ...awsMachines, unrecorded.awsCluster, pooled.awsCluster])
      expect
        .soft((await eventsOn(kit, object, 'FinishRefused')).join(), `${object.kind} ${object.metadata.name}`)
        .toContain('uses the same resources');
    for (const host of hosts) await api.patch(host, { metadata: { finalizers: null } });
  });

  it('leaves the credentials in a Secret that has opted out, until it no longer has', async ({ expect }) => {
    const { broker, instance, binding: bind } = await stageBroker(lab.kit);
    const db = await instance('db');
    const [bound, unbound] = [await bind(db, 'login'), await bind(db, 'unbound', { unbindStatus: 'Succeeded' })];
    for (const one of [bound, unbound]) {
      await lab.api.patch(one.secret, { metadata: { annotations: HANDS_OFF } });
      await lab.api.delete(one.binding);
    }
    const { binding, secret, id } = bound;
    const chart = await installLoop(lab.kit, 'finish', [
      ...[`finalizers={${binding.metadata.finalizers}}`, 'olderThan=0s'],
      ...['resources[0].apiGroups={*}', 'resources[0].resources={servicebindings,secrets}'],
    ]);
    const controller = await chart.start();

    for (const one of [bound, unbound])
      await expect
        .poll(async () => (await eventsOn(lab.kit, one.binding, 'FinishRefused')).join())
        .toContain('hands-off');
    expect([broker.holds.has(id), controller.steps()]).toEqual([true, []]);

    await lab.api.patch(secret, { metadata: { annotations: null } });
    await lab.api.gone(binding);
    expect([broker.holds.has(id), await isGone(secret)]).toEqual([false, true]);
    await controller.stop();
  });

  it("leaves a Gateway's load balancer and bindings while one of those is out of scope or has opted out", async ({
    expect,
  }) => {
    const { kit, api } = lab;
    await Promise.all([
      kit.crd('elbv2.k8s.aws', 'TargetGroupBinding'),
      kit.crd('gateway.networking.k8s.io', 'Gateway'),
    ]);
    const { aws, direct, proxy } = await stageRegion(lab.moto, REGION);
    const [namespace, outside] = [await kit.namespace(), await kit.namespace()];
    const [finalizer, tag] = ['gateway.k8s.aws/alb', 'gateway.k8s.aws.alb/stack'];
    async function stageGateway(name: string, targetGroupARN: string, ...places: object[]) {
      const labels = { [`${tag}-namespace`]: namespace, [`${tag}-name`]: name };
      const bindings = await Promise.all(
        places.map((place, index) =>
          api.create({
            ...BINDING,
            metadata: { name: `${name}-${index}`, namespace, labels, ...place },
            spec: { targetGroupARN },
          }),
        ),
      );
      const metadata = { name, namespace, finalizers: [finalizer] };
      const gateway = await api.create({ apiVersion: 'gateway.networking.k8s.io/v1', kind: 'Gateway', metadata });
      await api.delete(gateway);
      return { bindings, gateway };
    }
    const stack = await aws.ingressStack(site.network, CLUSTER, `${namespace}/spread`, { tag });
    const deletedGroup = `${stack.targetGroup}0`;
    const spread = await stageGateway('spread', stack.targetGroup, {}, { namespace: outside });
    const emptied = await stageGateway('emptied', deletedGroup, {}, { annotations: HANDS_OFF });
    const local = await stageGateway('local', deletedGroup, {});
    // The chart's role for a list of namespaces would fail the dry run first, so this one is wider.
    const chart = await installLoop(kit, 'finish', [
      ...[`finalizers={${finalizer}}`, 'olderThan=0s'],
      ...['resources[0].apiGroups={*}', 'resources[0].resources={gateways,targetgroupbindings}'],
    ]);
    const controller = await chart.start(proxy.env(), `--namespaces=${namespace}`);

    await api.gone(local.gateway);
    await controller.passes(0);
    await controller.stop();

    expect.soft(await direct.partsOf(stack)).toEqual(WHOLE_STACK);
    for (const [{ gateway, bindings }, reason] of [
      [spread, 'outside --namespaces'],
      [emptied, 'hands-off'],
    ] as const) {
      expect.soft(await Promise.all([gateway, ...bindings].map(isGone)), reason).toEqual([false, false, false]);
      expect.soft((await eventsOn(kit, gateway, 'FinishRefused')).join()).toContain(reason);
    }
  });

  it("leaves a volume whose claim's namespace has opted out", async ({ expect }) => {
    const { kit, api } = lab;
    const finalizer = 'results.tekton.dev/pipelinerun';
    const [plain, marked] = await Promise.all([kit.namespace(), kit.namespace()]);
    await api.patch(kit.namespaceRef(marked), { metadata: { annotations: HANDS_OFF } });
    const [released, kept] = await Promise.all(
      [plain, marked].map(async (namespace) => {
        const volume = await api.create({
          apiVersion: 'v1',
          kind: 'PersistentVolume',
          metadata: { name: namespace, finalizers: [finalizer] },
          spec: {
            capacity: { storage: '1Gi' },
            accessModes: ['ReadWriteOnce'],
            hostPath: { path: '/data' },
            claimRef: { namespace, name: 'data' },
          },
        });
        await api.delete(volume);
        return volume;
      }),
    );
    const chart = await installLoop(kit, 'finish', [
      `finalizers={${finalizer}}`,
      'olderThan=0s',
      'resources[0].apiGroups={*}',
      'resources[0].resources={persistentvolumes}',
    ]);
    const controller = await chart.start({});

    await api.gone(released);
    await controller.passes(2);

    expect(await api.finalizersOf(kept)).toContain(finalizer);
    await controller.stop();
  });

  it("rides out a restart of the API server, and knows the user's catalog", async ({ expect }) => {
    const namespace = await lab.kit.namespace();
    const chart = await install([namespace], ['finalizers={example.com/usage-report}'], 'loops.report.enabled=true');
    const controller = await chart.start({}, '--catalog=examples/finalizers.yaml');
    await controller.passes(0);

    await lab.kit.cluster.restartApiServer(() => controller.passes(0, 'error'));

    const object = await lab.kit.held(namespace, 'after', 'example.com/usage-report');
    await lab.api.gone(object);
    expect((await controller.stop()).code).toBe(0);
  });
});
