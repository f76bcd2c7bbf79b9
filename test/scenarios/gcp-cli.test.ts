import { beforeAll, it } from 'vitest';
import { Gate } from '../../src/engine/gate/gate.ts';
import { liveWorld } from '../../src/engine/world.ts';
import { resolveConnection } from '../../src/kube/connection/connection.ts';
import { Transport } from '../../src/kube/connection/transport.ts';
import { LiveSource } from '../../src/kube/live-source.ts';
import { MACHINE } from '../../src/model/cleanup.ts';
import { ComputeSimulator, negLink, PROJECT, Refusal } from '../lab/gcp/simulator.ts';
import {
  CONFIG,
  FINALIZER,
  installSvcnegs,
  NEG_REQUEST,
  NEG_STATUS,
  STATUS,
  type StoryOptions,
  stageService,
} from '../lab/gcp/story.ts';
import { describeLive } from '../lab/live.ts';
import { ownedBy } from '../lab/manifests.ts';
import { scratchFolder } from '../lab/processes.ts';

const GKE_FINALIZER = 'networking.gke.io/neg-finalizer';
const requestFor = (name: string) => JSON.stringify({ exposed_ports: { 80: { name } } });

describeLive('Google Cloud from the command line', {}, (lab) => {
  beforeAll(async () => {
    await installSvcnegs(lab.kit);
    await lab.kit.lease('kube-system', 'ingress-gce-lock');
  });

  async function stage(options: StoryOptions = {}) {
    const cloud = await ComputeSimulator.start();
    cloud.pageSize = 2;
    const story = await stageService(lab.kit, cloud, { inherited: true, ...options });
    return { ...story, cloud, user: lab.kit.user(cloud.env(), cloud.clock) };
  }
  async function deleted(options?: StoryOptions) {
    const story = await stage(options);
    await lab.api.delete(story.service);
    return story;
  }
  /** The Service is gone, and its NEGs are still attached. */
  const leaked = () => deleted({ finalizers: [], svcneg: { finalizers: [GKE_FINALIZER] } });

  function worldOf(cloud: ComputeSimulator) {
    const transport = new Transport(resolveConnection({ kubeconfig: lab.kit.cluster.kubeconfig }, {}), {}, {});
    return liveWorld(transport, new LiveSource(transport, { freshness: 'consistent' }), {
      options: {},
      env: { ...cloud.env(), XDG_STATE_HOME: scratchFolder() },
    });
  }

  it.concurrent("finishes autoneg's finalizer with one write, also under autoneg's own role", async ({ expect }) => {
    const story = await deleted();
    const why = await story.user.run(`why ${story.argument}`);
    expect(why.stdout).toContain(`backend service ${story.entry.name}`);
    expect(await story.user.causes(story.argument)).toEqual(['controller-gone']);

    // That role cannot read the NEGs' descriptions, which would show the project.
    const run = await story.user.run(`finish ${story.argument} --yes --project ${PROJECT}`, {
      env: story.cloud.env('autoneg'),
    });
    expect(run.code, run.output).toBe(0);
    expect(await lab.api.get(story.service)).toBeUndefined();
    expect([story.cloud.backends(story.target), story.cloud.writes().length, story.cloud.negs.size]).toEqual([
      [story.foreign],
      1,
      3,
    ]);
  });

  it.concurrent('finishes the old finalizer with a broken config', async ({ expect }) => {
    const story = await deleted({ finalizers: ['anthos.cft.dev/autoneg'], annotations: { [CONFIG]: '{' } });
    expect((await story.user.run(`finish ${story.argument} --yes`)).code).toBe(0);
    expect(story.attached()).toEqual([story.foreignNeg]);
  });

  it.concurrent('says so if it could not look for other backend services that hold the NEGs', async ({ expect }) => {
    const { cloud, user, argument, ours } = await deleted();
    cloud.setBackends('region-1/dropped', [{ group: negLink(ours[0]) }]);
    cloud.unreachable = ['regions/region-1'];
    const run = await user.run(`finish ${argument} --yes`);
    expect([run.code, run.stdout]).toEqual([0, expect.stringContaining('could not be listed in regions/region-1')]);
  });

  it.concurrent('takes no word in a name for the reason of an error', async ({ expect }) => {
    const { cloud, user, argument, target } = await deleted({ target: 'global/fingerprint-api' });
    cloud.services.delete(target);
    const run = await user.run(`finish ${argument} --yes`);
    expect(run.code, run.output).toBe(0);
  });

  it.concurrent("spares another cluster's NEG that a restored Service's annotations name", async ({ expect }) => {
    const story = await deleted();
    story.cloud.addNeg(story.ours[1], { ...story.marks, 'cluster-uid': 'another-cluster' });
    const run = await story.user.run(`finish ${story.argument} --yes`);
    expect([run.code, run.stdout]).toEqual([0, expect.stringContaining('names another owner')]);
    expect(story.attached()).toEqual(story.whole.slice(1));
  });

  it.concurrent('detaches a zone that autoneg has forgotten, or names it if its owner cannot be read', async ({
    expect,
  }) => {
    const { cloud, user, marks, neg, target, argument, attached, foreignNeg } = await deleted();
    const forgotten = `zone-c/${neg}`;
    cloud.addNeg(forgotten, marks);
    cloud.setBackends(target, [...cloud.backends(target), { group: negLink(forgotten) }]);
    const blind = await user.run(`finish ${argument} --dry-run --project ${PROJECT}`, { env: cloud.env('autoneg') });
    expect.soft(blind.stdout).toContain(`${forgotten} of backend service`);
    const run = await user.run(`finish ${argument} --yes`);
    expect([run.code, attached()], run.output).toEqual([0, [foreignNeg]]);
  });

  it.concurrent.for(['Background', 'Orphan'])(
    'finds the NEGs of a Service that has lost both statuses: %s',
    async (propagationPolicy, { expect }) => {
      const story = await stage({ annotations: { [NEG_STATUS]: null, [STATUS]: null } });
      const labels = { 'networking.gke.io/service-port': '80', 'networking.gke.io/service-name': story.name };
      // As the garbage collector leaves it, which may not know so new a type yet.
      const owners = propagationPolicy === 'Orphan' ? {} : ownedBy(story.service);
      await lab.api.patch(story.svcneg, { metadata: { ...owners, labels } });
      await lab.api.delete(story.service, { propagationPolicy });
      const run = await story.user.run(`finish ${story.argument} --yes`);
      expect([run.code, story.attached()], run.output).toEqual([0, [story.foreignNeg]]);
    },
  );

  it.concurrent("finds a port that autoneg never recorded, where GKE's status is lost", async ({ expect }) => {
    const other = { backend_services: { 81: { gone: {} } }, network_endpoint_groups: { 81: 'x' }, zones: ['zone-a'] };
    const story = await stage({ annotations: { [NEG_STATUS]: null, [STATUS]: JSON.stringify(other) } });
    const labels = { 'networking.gke.io/service-port': '80' };
    await lab.api.patch(story.svcneg, { metadata: { ...ownedBy(story.service), labels } });
    await lab.api.delete(story.service);
    story.cloud.addNeg('zone-a/x', story.marks);
    const finish = `finish ${story.argument} --yes --project ${PROJECT}`;
    const coreOnly = await lab.kit.userWith([{ apiGroups: [''], verbs: ['*'], resources: ['*'] }]);
    const blind = await story.user.run(`${finish} --take-over ${FINALIZER} --as ${coreOnly}`);
    expect([blind.code, story.attached()], blind.output).toEqual([1, story.whole]);
    const run = await story.user.run(finish);
    expect([run.code, story.attached()], run.output).toEqual([0, [story.foreignNeg]]);
  });

  it.concurrent("leaves a NEG whose name GKE could not take, under autoneg's own role", async ({ expect }) => {
    const story = await stage({ svcneg: false });
    story.cloud.setBackends(story.target, story.cloud.backends(story.target).slice(0, 2));
    await story.loseZoneB();
    await story.annotate({ [STATUS]: JSON.stringify({ ...story.status, zones: ['zone-a'] }) });
    await lab.api.delete(story.service);
    const finish = (flags = '') =>
      story.user.run(`finish ${story.argument} --yes --project ${PROJECT}${flags}`, {
        env: story.cloud.env('autoneg'),
      });
    const coreOnly = await lab.kit.userWith([{ apiGroups: [''], verbs: ['*'], resources: ['*'] }]);
    const blind = await finish(` --take-over ${FINALIZER} --as ${coreOnly}`);
    expect([blind.code, story.attached()], blind.output).toEqual([1, story.whole]);
    const run = await finish();
    expect([run.code, story.attached()], run.output).toEqual([0, story.whole.slice(1)]);
  });

  it.concurrent('leaves the NEGs to a successor of the same name, when a run is resumed', async ({ expect }) => {
    const { cloud, service, namespace, name } = await deleted();
    const world = worldOf(cloud);
    const { value: object } = await world.cluster.object({ type: 'services', namespace, name });
    const subject = { cleanup: 'gcp/backends', object, finalizer: FINALIZER, isReleased: true } as const;
    const [{ scope, resources }] = await world.observe([subject]);
    await lab.api.patch(service, { metadata: { finalizers: null } });
    const { [NEG_STATUS]: _, [STATUS]: __, ...annotations } = service.metadata.annotations;
    await lab.api.create({ ...service, metadata: { namespace, name, annotations } });
    const action = { do: 'clean', subject, scope, resource: resources[0], group: [resources[0]] } as const;
    const { reason } = await new Gate(world, await world.cluster.discover()).remove(action, { action });
    expect([reason, cloud.writes()]).toEqual([expect.stringContaining('also claimed by the live service/'), []]);
    await world.transport?.close();
  });

  it.concurrent('finishes a Service that never had NEGs, with no call', async ({ expect }) => {
    const story = await deleted({ inherited: false, finalizers: [FINALIZER], annotations: { [NEG_STATUS]: null } });
    expect([(await story.user.run(`finish ${story.argument} --yes`)).code, story.cloud.calls]).toEqual([0, []]);
  });

  it.concurrent.for([
    ['the project is wrong', {}, '--project=staging', /project is staging .* it is lab-project/],
    ['nothing confirms the project', { svcneg: false }, '--project=staging', /project staging may be wrong/],
    ['no project is known', { svcneg: false }, '--yes', /--project PROJECT/],
    ['no annotation names the holder', { annotations: { [CONFIG]: '{', [STATUS]: null } }, '--yes', /in no annotation/],
  ] as const)('keeps the finalizer when %s', async ([, options, flag, message], { expect }) => {
    const story = await deleted(options);
    const run = await story.user.run(`finish ${story.argument} --yes ${flag}`);
    expect([run.code, run.stdout]).toEqual([1, expect.stringMatching(message)]);
    expect([await lab.api.finalizersOf(story.service), story.cloud.writes()]).toEqual([[FINALIZER], []]);
  });

  it.concurrent('keeps the finalizer when the read is forbidden, the operation fails, or a live Service claims the NEG', async ({
    expect,
  }) => {
    const story = await deleted();
    const refuse = () => {
      throw new Refusal(403, 'forbidden', 'Not for you');
    };
    const { annotations } = story.service.metadata;
    const namesake = {
      apiVersion: 'v1',
      kind: 'Service',
      metadata: { namespace: story.namespace, name: 'twin', annotations },
      spec: { ports: [{ port: 80 }] },
    };
    for (const [obstruct, message] of [
      [() => story.cloud.on(story.target, 'GET', refuse), 'Not for you'],
      [() => story.cloud.duringOperations(story.target, refuse), 'Not for you'],
      [() => lab.api.create(namesake).then(() => () => {}), 'also claimed by the live service/twin'],
    ] as const) {
      const repair = await obstruct();
      const run = await story.user.run(`finish ${story.argument} --yes`);
      expect([run.code, run.stdout]).toEqual([1, expect.stringContaining(message)]);
      repair();
    }
    expect([await lab.api.finalizersOf(story.service), story.attached()]).toEqual([[FINALIZER], story.whole]);
  });

  it.concurrent('leaves attached a NEG that a live Service with no status asks for by name', async ({ expect }) => {
    const { service, namespace, neg, user, argument, attached, whole } = await deleted();
    const annotations = { [CONFIG]: service.metadata.annotations[CONFIG], [NEG_REQUEST]: requestFor(neg) };
    await lab.api.create({ ...service, metadata: { namespace, name: 'renamed', annotations } });
    const run = await user.run(`finish ${argument} --yes`);
    expect([run.code, attached()], run.output).toEqual([1, whole]);
  });

  it.concurrent('names the holder of a NEG, detaches it, and leaves the rest to GKE', async ({ expect }) => {
    const story = await leaked();
    await lab.kit.deleteNamespace(story.namespace, story.svcneg);
    expect((await story.user.run(`why ns/${story.namespace}`)).stdout).toContain(`backend service ${story.entry.name}`);

    let leftToGke: unknown[] | undefined;
    story.user.clock.onPause = async () => {
      if (leftToGke || story.attached().length > 1) return;
      leftToGke = [story.cloud.negs.size, await lab.api.finalizersOf(story.svcneg)];
      for (const neg of story.ours) story.cloud.negs.delete(neg);
      await lab.api.patch(story.svcneg, { metadata: { finalizers: null } });
    };
    const run = await story.user.run(`finish ns/${story.namespace} --yes`);
    expect(leftToGke).toEqual([3, [GKE_FINALIZER]]);
    expect(run.code, run.output).toBe(0);
    expect(story.cloud.writes().map(({ method }) => method)).toEqual(['PATCH']);
  });

  it.concurrent("with --take-over deletes the NEGs, but not another cluster's that the object lists", async ({
    expect,
  }) => {
    const story = await leaked();
    await lab.api.patch(story.svcneg, { status: { networkEndpointGroups: story.listing(['zone-a', 'zone-z']) } });
    const unmarked = `zone-y/${story.neg}`;
    story.cloud.addNeg(unmarked, undefined);
    await lab.api.delete(story.svcneg);
    const run = await story.user.run(
      `finish servicenetworkendpointgroup/${story.neg} -n ${story.namespace} --yes --take-over ${GKE_FINALIZER}`,
    );
    expect(run.code, run.output).toBe(0);
    expect([...story.cloud.negs.keys()]).toEqual([story.foreignNeg, unmarked]);
    expect([story.attached(), run.stdout]).toEqual([[story.foreignNeg], expect.stringContaining(unmarked)]);
  });

  it.concurrent('names the NEGs of extra subnets that GKE has left out of its list', async ({ expect }) => {
    const { cloud, user, marks, namespace, svcneg, neg } = await leaked();
    const generated = 'k8s1-0b9c7f5e-shop-web-80-5d2e8a6b';
    const other = await lab.api.create({ ...svcneg, metadata: { ...svcneg.metadata, name: generated } });
    const extras = [`zone-a/${neg}-1a2b3c`, 'zone-a/k8s1-0b9c7f5e-shop-web-80-1a2b3c-5d2e8a6b'];
    for (const id of extras) cloud.addNeg(id, marks);
    await lab.api.patch(other, { status: null });
    for (const one of [svcneg, other]) await lab.api.delete(one);
    const run = await user.run(
      `finish servicenetworkendpointgroup ${neg} ${generated} -n ${namespace} --project ${PROJECT} --yes --take-over ${GKE_FINALIZER}`,
    );
    expect(run.code, run.output).toBe(0);
    for (const id of extras) expect.soft([cloud.negs.has(id), run.stdout]).toEqual([true, expect.stringContaining(id)]);
  });

  it.concurrent('never detaches the NEGs of a live Service whose ServiceNetworkEndpointGroup was deleted', async ({
    expect,
  }) => {
    const story = await stage({ svcneg: { finalizers: [GKE_FINALIZER] } });
    await lab.api.delete(story.svcneg);
    const run = await story.user.run(
      `finish servicenetworkendpointgroup/${story.neg} -n ${story.namespace} --yes --take-over ${GKE_FINALIZER}`,
    );
    expect([run.code, run.stdout, story.cloud.writes()]).toEqual([
      1,
      expect.stringContaining('also claimed by the live service/'),
      [],
    ]);
  });

  it.concurrent("spares a load balancer's NEG though its Service has lost GKE's status, until that changes its type", async ({
    expect,
  }) => {
    const { cloud, user, marks, namespace, name, service, svcneg } = await deleted({ finalizers: [] });
    const [neg, holder] = [`k8s2-c1u5t3r0-${name}`, 'region-1/internal'];
    cloud.addNeg(`zone-a/${neg}`, marks);
    cloud.setBackends(holder, [{ group: negLink(`zone-a/${neg}`) }]);
    const spec = { type: 'LoadBalancer', allocateLoadBalancerNodePorts: false, ports: [{ port: 80 }] };
    await lab.api.create({ ...service, metadata: { namespace, name }, spec });
    const status = { networkEndpointGroups: [{ selfLink: negLink(`zone-a/${neg}`) }] };
    await lab.api.delete(
      await lab.api.create({ ...svcneg, metadata: { namespace, name: neg, finalizers: [GKE_FINALIZER] }, status }),
    );
    const finish = `finish servicenetworkendpointgroup/${neg} -n ${namespace} --yes --take-over ${GKE_FINALIZER}`;
    const refused = await user.run(finish);
    expect([refused.code, cloud.writes()], refused.output).toEqual([1, []]);

    await lab.api.patch(service, { spec: { type: 'ClusterIP' } });
    const run = await user.run(finish);
    expect([run.code, cloud.attached(holder)], run.output).toEqual([0, []]);
  });

  it.concurrent("spares a live Service's NEG of an extra subnet, which GKE's status omits", async ({ expect }) => {
    const { cloud, user, marks, ours, neg, namespace, svcneg, target } = await stage({
      svcneg: { finalizers: [GKE_FINALIZER] },
    });
    const extra = `zone-a/${neg}-1a2b3c`;
    for (const id of ours) cloud.negs.delete(id);
    cloud.addNeg(extra, marks);
    cloud.setBackends(target, [{ group: negLink(extra) }]);
    await lab.api.patch(svcneg, { status: { networkEndpointGroups: [{ selfLink: negLink(extra) }] } });
    await lab.api.delete(svcneg);
    const run = await user.run(`finish servicenetworkendpointgroup/${neg} -n ${namespace} --yes`);
    expect([run.stdout, cloud.writes()]).toEqual([expect.stringContaining('also claimed by the live service/'), []]);
  });

  it.concurrent.for([NEG_STATUS, NEG_REQUEST])(
    'spares the NEGs that a live Service of another namespace names in %s, with those of extra subnets',
    async (key, { expect }) => {
      const { cloud, user, marks, neg, namespace, service, svcneg } = await leaked();
      cloud.addNeg(`zone-a/${neg}-1a2b3c`, marks);
      const annotations = { [key]: key === NEG_STATUS ? service.metadata.annotations[key] : requestFor(neg) };
      await lab.api.create({
        ...service,
        metadata: { namespace: await lab.kit.namespace(), name: 'moved', annotations },
      });
      await lab.api.delete(svcneg);
      for (const line of [
        `finish servicenetworkendpointgroup/${neg} -n ${namespace} --take-over ${GKE_FINALIZER}`,
        `orphans --cloud gcp --project ${PROJECT} --older-than 1h --delete`,
      ]) {
        const run = await user.run(`${line} --yes`);
        expect.soft([run.stdout, cloud.writes()]).toEqual([expect.stringContaining('the live service/moved'), []]);
      }
    },
  );

  it.concurrent('does not call a resumed cleanup complete once nothing names its NEGs', async ({ expect }) => {
    const story = await stage({ annotations: { [NEG_STATUS]: null, [STATUS]: null } });
    const { service, svcneg, cloud, user, argument } = story;
    await lab.api.patch(svcneg, {
      metadata: { ...ownedBy(service), labels: { 'networking.gke.io/service-port': '80' } },
    });
    await lab.api.delete(service);
    const before = story.attached();
    const repair = cloud.on(story.target, 'PATCH', () => {
      throw new Refusal(403, 'forbidden', 'Not for you');
    });
    expect((await user.run(`finish ${argument} --yes`)).stdout).toContain('Not for you');
    repair();
    await lab.api.delete(svcneg);
    await lab.api.patch(service, { metadata: { finalizers: null } });
    const { code, stdout } = await user.run(`finish ${argument} --yes`);
    expect([code, story.attached(), stdout]).toEqual([1, before, expect.stringContaining('nothing names those')]);
  });

  it.concurrent("does not take a cluster's name for its UID", async ({ expect }) => {
    const { code, output } = await (await stage()).user.run(`sweep gcp --project ${PROJECT} --cluster-uid prod --yes`);
    expect([code, output]).toEqual([1, expect.stringContaining('prod, and that is not a UID')]);
  });

  it.concurrent('sweeps one of two clusters, with no cluster at hand', async ({ expect }) => {
    const { cloud, user, marks, ours, foreign, foreignNeg, target } = await stage();
    const sweep = (flags: string) =>
      user.run(`sweep gcp --project ${PROJECT} ${flags}`, { env: { KUBECONFIG: '/dev/null' } });
    const own = `--cluster-uid ${marks['cluster-uid']}`;
    cloud.addNeg('zone-a/by-hand', undefined);
    cloud.setBackends('region-1/internal', [{ group: negLink(ours[0]) }, { group: negLink('zone-a/by-hand') }]);
    const { clusters } = (await sweep('-o json')).json();
    expect(Object.fromEntries(clusters.map(({ clusterUid, negs }) => [clusterUid, negs]))).toEqual({
      [marks['cluster-uid']]: 2,
      'another-cluster': 1,
    });
    expect((await sweep('--dry-run')).stdout).toContain('another-cluster');
    expect((await sweep(`${own} --dry-run`)).code).toBe(1);

    cloud.unreachable = ['zones/zone-b'];
    expect(await sweep(`${own} --yes`)).toMatchObject({ code: 2, stderr: expect.stringContaining('zones/zone-b') });
    cloud.unreachable = [];
    cloud.addNeg(ours[1], marks, { size: 3 });
    const refused = await sweep(`${own} --yes`);
    expect([refused.code, refused.stdout, cloud.writes()]).toEqual([
      1,
      expect.stringContaining('--even-if-serving'),
      [],
    ]);

    expect((await sweep('--cluster-uid mistyped --yes')).stdout).toContain(
      'List the clusters that the NEGs there name',
    );
    cloud.rateLimit = 8;
    const run = await sweep(`${own} --yes --even-if-serving`);
    expect([run.code, run.stdout]).toEqual([0, expect.stringContaining('Removed 5 resources')]);
    expect([...cloud.negs.keys()]).toEqual([foreignNeg, 'zone-a/by-hand']);
    expect([cloud.backends(target), cloud.attached('region-1/internal')]).toEqual([[foreign], ['zone-a/by-hand']]);
  });

  it.concurrent("names in a sweep the NEGs of GKE's that have no description, but not another cluster's", async ({
    expect,
  }) => {
    const { cloud, user, marks } = await stage();
    const [own, others] = ['0b9c7f5e', '77aa88bb'].map((id) => `zone-a/k8s1-${id}-shop-old-80-5d2e8a6b`);
    for (const id of [own, others, 'zone-a/by-hand']) cloud.addNeg(id, undefined);
    cloud.addNeg('zone-a/k8s1-77aa88bb-shop-new-80-1f2e3d4c', { ...marks, 'cluster-uid': 'another-cluster' });
    const run = await user.run(`sweep gcp --project ${PROJECT} --cluster-uid ${marks['cluster-uid']} --yes -o json`, {
      env: { KUBECONFIG: '/dev/null' },
    });
    expect([run.code, run.json().kept.map(({ name }) => name), cloud.negs.has(own)], run.output).toEqual([
      0,
      [own],
      true,
    ]);
  });

  it.concurrent('lists and removes the NEGs of a Service that is gone, and spares the live and the young', async ({
    expect,
  }) => {
    const story = await leaked();
    const { cloud } = story;
    const live = await stageService(lab.kit, cloud, { inherited: true });
    cloud.addNeg('zone-a/young', story.marks, { creationTimestamp: new Date().toISOString() });
    const orphans = (rest: string) =>
      story.user.run(`orphans --cloud gcp --project ${PROJECT} --older-than 1h ${rest}`);

    const listed = (await orphans('-o json')).json().orphans.filter(({ resource }) => resource);
    const reason = `Service ${story.namespace}/${story.name} is gone`;
    expect(listed).toContainEqual(
      expect.objectContaining({ reason, createdAt: expect.any(String), kept: 'it is younger than 60m' }),
    );
    const named = await orphans(`--delete --yes ${story.ours[0]}`);
    expect([named.code, story.attached()], named.output).toEqual([0, story.whole.slice(1)]);
    const all = await orphans('--delete --yes');
    expect([all.code, story.attached(), live.attached()], all.output).toEqual([0, [story.foreignNeg], live.whole]);
    expect([...cloud.negs.keys()]).toEqual([story.foreignNeg, ...live.whole, 'zone-a/young']);
  });

  it.concurrent('reads the marks and the Service again just before each removal', async ({ expect }) => {
    const { cloud, marks, ours, service } = await leaked();
    const world = worldOf(cloud);
    const subject = { cleanup: 'gcp/orphans', sweep: { olderThan: 0, only: [] } } as const;
    const [{ scope, resources }] = await world.observe([subject]);
    cloud.addNeg(ours[0], { ...marks, 'cluster-uid': 'another-cluster' });
    const remove = async (resource) => {
      const action = { do: 'clean', subject, scope, resource, group: [resource] } as const;
      return new Gate(world, await world.cluster.discover()).remove(action, { action });
    };
    const outcomes = await Promise.all(resources.slice(0, 2).map(remove));
    await lab.api.create({ ...service, metadata: { namespace: marks.namespace, name: marks['service-name'] } });
    outcomes.push(...(await Promise.all(resources.slice(2).map(remove))));
    expect(outcomes.map(({ reason }) => /tags or description changed|also claimed/.exec(reason)?.[0])).toEqual([
      'tags or description changed',
      'tags or description changed',
      'also claimed',
      'also claimed',
    ]);
    expect(cloud.writes()).toEqual([]);
    await world.transport?.close();
  });

  it.concurrent("lists a node's machine until it no longer exists", async ({ expect }) => {
    const cloud = await ComputeSimulator.start();
    const world = worldOf(cloud);
    const object = { type: 'nodes', name: 'n', uid: 'u', body: { spec: { providerID: `gce://${PROJECT}/zone-a/n` } } };
    const look = async () => (await world.observe([{ cleanup: 'gcp/machine', object, finalizer: MACHINE }]))[0];
    cloud.instances.set('zone-a/n', { status: 'TERMINATED' });
    expect(await look()).toMatchObject({ state: 'unknown', reason: expect.stringContaining('n still exists') });
    cloud.instances.clear();
    expect(await look()).toMatchObject({ state: 'gone' });
    cloud.rateLimit = 0;
    expect(await look()).toMatchObject({ state: 'unknown', gap: { resource: 'gcp' } });
  });
});
