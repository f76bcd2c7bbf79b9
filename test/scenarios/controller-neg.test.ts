import { beforeAll, it } from 'vitest';
import { installChart, type RunningController, startController } from '../lab/controller.ts';
import { ComputeSimulator, negLink, PROJECT, Refusal } from '../lab/gcp/simulator.ts';
import {
  CONFIG,
  FINALIZER,
  INTENT,
  installSvcnegs,
  NEG_LOOP,
  NEG_REQUEST,
  NEG_STATUS,
  STATUS,
  type StoryOptions,
  stageService,
} from '../lab/gcp/story.ts';
import { describeLive } from '../lab/live.ts';
import { ownedBy } from '../lab/manifests.ts';
import { until } from '../lab/processes.ts';

const refuse = (status: number, reason: string, message?: string) => () => {
  throw new Refusal(status, reason, message);
};

describeLive("the neg loop, under the chart's ServiceAccount", {}, (lab) => {
  let cloud: ComputeSimulator;
  let controller: RunningController;
  const stage = (options?: StoryOptions) => stageService(lab.kit, cloud, options);
  const synced = async (options?: StoryOptions) => {
    const story = await stage(options);
    await story.synced();
    return story;
  };

  beforeAll(async () => {
    cloud = await ComputeSimulator.start();
    await installSvcnegs(lab.kit);
    const labels = { 'pod-security.kubernetes.io/enforce': 'restricted' };
    await lab.api.create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'autoneg-system', labels } });
    const values = ['enabled=true', `projectId=${PROJECT}`, 'computeQps=500'].map((value) => `loops.neg.${value}`);
    const { words, env } = await installChart(
      lab.kit,
      'autoneg-system',
      ...values,
      'loops.report.enabled=false',
      'reconcilePeriod=700ms',
    );
    controller = await startController(lab.kit, words, { ...env, ...cloud.env() });
    await controller.leading();
  });

  it.concurrent('records, attaches, reports, detaches and releases, in that order', async ({ expect }) => {
    let open = () => {};
    const story = await stage({ prepare: ({ target }) => (open = cloud.stall(target)) });
    await until('the write', () => cloud.callsOn(story.target, 'PATCH').length);
    expect(await lab.api.finalizersOf(story.service)).toEqual([FINALIZER]);
    expect((await story.annotation(INTENT)).attachments.map(({ neg }) => neg)).toEqual(story.ours);
    expect([await story.annotation(STATUS), await story.events()]).toEqual([null, []]);

    open();
    expect(await story.synced()).toEqual(story.status);
    const backend = { balancingMode: 'RATE', maxRatePerEndpoint: 100, capacityScaler: 1 };
    expect(cloud.backends(story.target)).toEqual([
      story.foreign,
      ...story.ours.map((neg) => ({ group: negLink(neg), ...backend })),
    ]);
    expect(await controller.metrics()).toContain(`service="${story.name}",port="80"} 1`);

    await lab.api.delete(story.service);
    await story.gone();
    expect(cloud.backends(story.target)).toEqual([story.foreign]);
    expect(cloud.callsOn(story.target, 'PATCH')).toHaveLength(2);
    await expect
      .poll(async () => (await story.events()).map((line) => line.split(' ')[1]).sort())
      .toEqual(['Delete', 'Sync']);
    await expect.poll(controller.metrics).not.toContain(`service="${story.name}"`);
  });

  it.concurrent('empties a backend service, and holds on while the operation fails', async ({ expect }) => {
    const story = await synced({ prepare: ({ target }) => cloud.setBackends(target, []) });
    const repair = cloud.duringOperations(story.target, refuse(503, 'INTERNAL_ERROR', 'Try again'));
    await lab.api.delete(story.service);
    await story.warned(/BackendError.*Try again/);
    expect(await lab.api.finalizersOf(story.service)).toEqual([FINALIZER]);
    expect((await story.events()).join()).not.toContain('Detached');
    repair();
    await story.gone();
    expect(story.attached()).toEqual([]);
  });

  it.concurrent('repairs a removed backend and a re-created backend service', async ({ expect }) => {
    const story = await synced();
    cloud.setBackends(story.target, cloud.backends(story.target).slice(0, 2));
    await expect.poll(story.attached).toEqual(story.whole);
    await story.passes();
    cloud.services.delete(story.target);
    await story.warned(/does not exist/);
    await expect.poll(() => story.annotation(STATUS)).toBeNull();
    cloud.setBackends(story.target, []);
    await expect.poll(story.attached).toEqual(story.ours);
  });

  it.concurrent('leaves an emergency detach alone while paused', async ({ expect }) => {
    const story = await synced();
    const neighbour = await synced({ target: story.target });
    await story.annotate({ 'closeout.dev/neg-paused': 'true' });
    cloud.setBackends(story.target, [story.foreign]);
    await expect.poll(story.attached).toEqual([...neighbour.ours, story.foreignNeg]);
    await story.passes();
    expect(story.attached()).toEqual([...neighbour.ours, story.foreignNeg]);
    await story.annotate({ 'closeout.dev/neg-paused': null });
    await expect.poll(story.attached).toHaveLength(5);
  });

  it.concurrent('detaches a zone that leaves, or is to be deleted', async ({ expect }) => {
    const story = await synced();
    await lab.api.patch(story.svcneg, { status: { networkEndpointGroups: story.listing(['zone-a'], 'INACTIVE') } });
    await expect.poll(async () => (await story.annotation(STATUS)).zones).toEqual(['zone-a']);
    expect(story.attached()).toEqual([story.ours[0], story.foreignNeg]);
    await lab.api.patch(story.svcneg, {
      status: { networkEndpointGroups: story.listing(['zone-a'], 'TO_BE_DELETED') },
    });
    await expect.poll(story.attached).toEqual([story.foreignNeg]);
  });

  it.concurrent('keeps a zone that GKE omits after an error, until its list is whole', async ({ expect }) => {
    const story = await synced();
    const report = (status: string) =>
      lab.api.patch(story.svcneg, {
        status: { networkEndpointGroups: story.listing(['zone-a']), conditions: [{ type: 'Initialized', status }] },
      });
    await report('False');
    await story.passes(4);
    expect(story.attached()).toEqual(story.whole);
    await report('True');
    await expect.poll(story.attached).toEqual([story.ours[0], story.foreignNeg]);
  });

  it.concurrent("leaves another cluster's NEG whose name GKE could not take in one zone", async ({ expect }) => {
    const story = await stage({ svcneg: false });
    await story.loseZoneB();
    await story.synced();
    await lab.api.delete(story.service);
    await story.gone();
    expect(story.attached()).toEqual(story.whole.slice(1));
  });

  it.concurrent('names a NEG that may be attached, where nothing says to what', async ({ expect }) => {
    const story = await stage({ inherited: true, annotations: { [CONFIG]: '{', [STATUS]: null } });
    await lab.api.delete(story.service);
    await story.gone();
    expect(story.attached()).toEqual(story.whole);
    expect((await story.events()).join()).toContain(`where the NEG ${story.neg} is attached`);
  });

  it.concurrent("detaches when GKE's annotations go, but not when its answer alone is lost", async ({ expect }) => {
    const story = await synced();
    const neighbour = await synced({ target: story.target });
    for (const answer of ['{"network_endpoint_groups":{"81":"other"},"zones":["zone-a"]}', null]) {
      await story.annotate({ [NEG_STATUS]: answer });
      await neighbour.passes(3);
      expect(story.attached()).toHaveLength(5);
    }
    await story.annotate({ [NEG_REQUEST]: null });
    await lab.api.delete(story.service);
    await story.gone();
    expect(story.attached()).toEqual([...neighbour.ours, story.foreignNeg]);
  });

  it.concurrent('detaches a Service that lost both its statuses under autoneg', async ({ expect }) => {
    const annotations = { [NEG_REQUEST]: null, [NEG_STATUS]: null, [STATUS]: null, 'closeout.dev/neg-paused': 'true' };
    const story = await stageService(lab.kit, cloud, { inherited: true, annotations });
    const labels = { 'networking.gke.io/service-port': '80' };
    await lab.api.patch(story.svcneg, { metadata: { ...ownedBy(story.service), labels } });
    // A renamed NEG leaves two on one port. Its namesake in the first one's zone is another cluster's.
    const [renamed, namesake] = [`zone-c/${story.neg}-new`, `zone-a/${story.neg}-new`];
    for (const neg of [renamed, namesake]) cloud.addNeg(neg, story.marks);
    const added = [renamed, namesake].map((neg) => ({ ...story.foreign, group: negLink(neg) }));
    cloud.setBackends(story.target, [...cloud.backends(story.target), ...added]);
    await lab.api.create({
      ...story.svcneg,
      metadata: { namespace: story.namespace, name: `${story.neg}-new`, ...ownedBy(story.service), labels },
      status: { networkEndpointGroups: [{ selfLink: negLink(renamed) }] },
    });
    await (await synced()).passes();
    await lab.api.delete(story.service);
    await story.gone();
    expect(story.attached()).toEqual([namesake, story.foreignNeg]);
  });

  it.concurrent('detaches when every record is lost just before the deletion', async ({ expect }) => {
    const story = await synced();
    await story.annotate({ [STATUS]: null, [INTENT]: null, 'closeout.dev/neg-paused': 'true' });
    await lab.api.delete(story.service);
    await story.gone();
    expect(cloud.backends(story.target)).toEqual([story.foreign]);
  });

  it.concurrent('follows a target from global to regional, and a port that goes', async ({ expect }) => {
    const story = await synced();
    const regional = `region-1/${story.entry.name}`;
    cloud.setBackends(regional, []);
    await story.configure({ 80: [{ ...story.entry, region: 'region-1' }] });
    await expect.poll(() => [story.attached(), cloud.attached(regional)]).toEqual([[story.foreignNeg], story.ours]);
    await story.configure({ 81: [{ ...story.entry, region: 'region-1' }] });
    await expect.poll(() => cloud.attached(regional)).toEqual([]);
  });

  it.concurrent('follows a replace that drops the records, and names what stays if the config goes too', async ({
    expect,
  }) => {
    const story = await synced();
    const next = `${story.target}-next`;
    cloud.setBackends(next, []);
    const replace = (config: string | null) =>
      lab.api.patch(story.service, {
        metadata: { finalizers: null, annotations: { [CONFIG]: config, [STATUS]: null, [INTENT]: null } },
      });
    await replace(JSON.stringify({ backend_services: { 80: [{ ...story.entry, name: `${story.entry.name}-next` }] } }));
    await expect.poll(() => [story.attached(), cloud.attached(next)]).toEqual([[story.foreignNeg], story.ours]);
    await story.synced();
    await replace(null);
    for (const neg of story.ours) await story.warned(new RegExp(`${neg} stays in backend service ${next}`));
    expect(cloud.attached(next)).toEqual(story.ours);
  });

  const deleteWithForgottenZone = async (failures = 0) => {
    const story = await synced({ inherited: true });
    const forgotten = `zone-c/${story.neg}`;
    cloud.addNeg(forgotten, story.marks);
    cloud.setBackends(story.target, [...cloud.backends(story.target), { group: negLink(forgotten) }]);
    let failed = 0;
    cloud.hooks.add(({ path }) => {
      if (negLink(forgotten).endsWith(path) && failed++ < failures) throw new Refusal(503, 'backendError');
    });
    await lab.api.delete(story.service);
    await story.gone();
    return { ...story, forgotten };
  };

  it.concurrent('names a zone that autoneg forgot, where kube-system may not be read', async ({ expect }) => {
    const { attached, events, forgotten, foreignNeg } = await deleteWithForgottenZone();
    expect(attached()).toEqual([forgotten, foreignNeg]);
    expect((await events()).filter((line) => line.startsWith('Warning'))).toEqual([
      expect.stringContaining(`${forgotten} stays`),
    ]);
  });

  it.concurrent('attaches one target while another is missing, and leaks neither', async ({ expect }) => {
    const story = await stage({ annotations: { [CONFIG]: null } });
    await story.configure({ 80: [{ name: 'not-there' }, story.entry] });
    expect(await story.synced()).toEqual(story.status);
    await lab.api.delete(story.service);
    await story.gone();
    expect(story.attached()).toEqual([story.foreignNeg]);
  });

  it.concurrent('keeps and repairs a Service whose ServiceNetworkEndpointGroup is missing', async ({ expect }) => {
    const story = await synced();
    await lab.api.delete(story.svcneg);
    await story.passes(3);
    expect(cloud.callsOn(story.target, 'PATCH')).toHaveLength(1);
    cloud.setBackends(story.target, [story.foreign]);
    await expect.poll(story.attached).toEqual(story.whole);
  });

  it.concurrent('a broken config detaches nothing, and does not block the deletion', async ({ expect }) => {
    const story = await synced();
    await story.annotate({ [CONFIG]: '{"backend_service":{}}' });
    await story.warned(/ConfigError.*backend_services is not/);
    await story.annotate({ [CONFIG]: '{"backend_services":' });
    await story.warned(/ConfigError.*it is not a JSON object/);
    expect(story.attached()).toEqual(story.whole);
    await lab.api.delete(story.service);
    await story.gone();
    expect(story.attached()).toEqual([story.foreignNeg]);
  });

  it.concurrent('speaks the old keys, and releases the old finalizer alone', async ({ expect }) => {
    const [old, other] = ['anthos.cft.dev/autoneg', 'example.com/other'];
    const options = { inherited: true, finalizers: [old, other] };
    const annotations = { [CONFIG]: null, [STATUS]: null, [old]: '{}', 'closeout.dev/neg-paused': 'true' };
    const [live, deleted] = [await stage({ ...options, annotations }), await stage({ ...options, annotations })];
    for (const story of [live, deleted]) await story.annotate({ [old]: JSON.stringify(story.entry) });
    await live.annotate({ 'closeout.dev/neg-paused': null });
    await lab.api.delete(deleted.service);

    const { backend_services: _, ...negStatus } = live.status;
    await expect.poll(() => live.annotation(`${old}-status`)).toEqual({ ...live.entry, ...negStatus });
    expect(await lab.api.finalizersOf(live.service)).toEqual([other, FINALIZER]);
    await expect.poll(() => lab.api.finalizersOf(deleted.service)).toEqual([other]);
    expect([live.attached(), deleted.attached()]).toEqual([live.whole, [deleted.foreignNeg]]);
  });

  it.concurrent('ignores a leftover old config, also once the current one is removed', async ({ expect }) => {
    const story = await stage({ annotations: { [CONFIG]: null } });
    const neighbour = await synced({ target: story.target });
    const state = async () => [await lab.api.finalizersOf(story.service), story.attached()];
    const untouched = [[], [...neighbour.ours, story.foreignNeg]];
    await story.annotate({ 'anthos.cft.dev/autoneg': JSON.stringify(story.entry) });
    await neighbour.passes();
    expect(await state()).toEqual(untouched);
    await story.configure({ 80: [story.entry] });
    await story.synced();
    await story.annotate({ [CONFIG]: null });
    await expect.poll(state).toEqual(untouched);
  });

  it.concurrent('leaves no trace when the config is removed', async ({ expect }) => {
    const story = await synced();
    await story.annotate({ [CONFIG]: null });
    await expect.poll(() => lab.api.finalizersOf(story.service)).toEqual([]);
    expect(Object.keys((await lab.api.get(story.service)).metadata.annotations)).toEqual([NEG_REQUEST, NEG_STATUS]);
    expect(story.attached()).toEqual([story.foreignNeg]);
  });

  it.concurrent('writes nothing at rest, and keeps a drained backend unless told to sync', async ({ expect }) => {
    const entry = { custom_metrics: [{ name: 'orca.cpu', max_utilization: '0.8' }], capacity_scaler: 40 };
    const story = await synced({ entry });
    const [foreign, first, second] = cloud.backends(story.target);
    expect(first).toMatchObject({
      balancingMode: 'CUSTOM_METRICS',
      capacityScaler: 0.4,
      customMetrics: [{ maxUtilization: 0.8 }],
    });
    cloud.setBackends(story.target, [foreign, { ...first, capacityScaler: 0, description: 'drained' }, second]);
    const { resourceVersion } = (await lab.api.get(story.service)).metadata;
    await story.passes(3);
    expect(cloud.callsOn(story.target, 'PATCH')).toHaveLength(1);
    expect((await lab.api.get(story.service)).metadata.resourceVersion).toBe(resourceVersion);
    await story.annotate({ 'controller.autoneg.dev/sync': '{"capacity_scaler":true}' });
    await expect.poll(() => cloud.backends(story.target)[1]).toEqual({ ...first, description: 'drained' });
    // With no capacity_scaler, autoneg syncs to initial_capacity, and with neither to all of it.
    for (const [initial_capacity, scaler] of [
      [70, 0.7],
      [undefined, 1],
    ]) {
      await story.configure({ 80: [{ ...story.entry, capacity_scaler: undefined, initial_capacity }] });
      await expect.poll(() => cloud.backends(story.target)[1].capacityScaler).toBe(scaler);
    }
  });

  it.concurrent("takes over from autoneg with no write to the cloud, and keeps autoneg's status", async ({
    expect,
  }) => {
    const story = await synced({ inherited: true });
    await story.passes();
    expect(cloud.callsOn(story.target, 'PATCH')).toEqual([]);
    expect((await lab.api.get(story.service)).metadata.annotations[STATUS]).toBe(
      story.service.metadata.annotations[STATUS],
    );
  });

  it.concurrent('attaches the zones that exist, and the rest when it appears', async ({ expect }) => {
    const story = await stage({ prepare: ({ neg }) => cloud.negs.delete(`zone-b/${neg}`) });
    expect((await story.synced()).zones).toEqual(['zone-a']);
    await story.warned(/BackendError.*zone-b.*not found/);
    cloud.addNeg(story.ours[1], story.marks);
    await expect.poll(story.attached).toEqual(story.whole);
  });

  it.concurrent('an entry that Compute refuses holds up no other Service of its backend service', async ({
    expect,
  }) => {
    const bad = await stage({ entry: { initial_capacity: 5 } });
    const good = await synced({ target: bad.target });
    await bad.warned(/BackendError.*capacityScaler/);
    expect([bad.attached(), await bad.annotation(STATUS)]).toEqual([[...good.ours, bad.foreignNeg], null]);
    for (const { service } of [bad, good]) await lab.api.delete(service);
    await Promise.all([bad.gone(), good.gone()]);
  });

  it.concurrent('releases a Service that never had NEGs, with no call', async ({ expect }) => {
    const story = await stage({ annotations: { [NEG_STATUS]: '{}' }, finalizers: [FINALIZER], svcneg: false });
    await lab.api.delete(story.service);
    await story.gone();
    expect(cloud.calls.filter(({ path }) => path.includes(`${story.name}-80`) || path.endsWith('/'))).toEqual([]);
  });

  it.concurrent('a 403 or a missing project is not "detached", and a missing backend service is', async ({
    expect,
  }) => {
    const story = await synced();
    let repair = cloud.on(story.target, 'GET', refuse(403, 'forbidden', 'Required permission'));
    await story.warned(/could not be read: Required permission/);
    await lab.api.delete(story.service);
    await story.passes(3);
    repair();
    repair = cloud.on(story.target, 'GET', refuse(404, 'notFound', `The resource 'projects/${PROJECT}' was not found`));
    await story.passes(3);
    expect(await lab.api.finalizersOf(story.service)).toEqual([FINALIZER]);
    cloud.services.delete(story.target);
    repair();
    await story.gone();
  });

  it.concurrent('does not release a Service whose NEGs are in another project', async ({ expect }) => {
    const story = await synced();
    const selfLink = negLink(story.ours[0], 'other-project');
    await lab.api.patch(story.svcneg, { status: { networkEndpointGroups: [{ selfLink }] } });
    await story.warned(/ConfigError.*but according to ServiceNetworkEndpointGroup .* it is other-project/);
    await lab.api.delete(story.service);
    await (await synced({ target: story.target })).passes();
    expect(await lab.api.finalizersOf(story.service)).toEqual([FINALIZER]);
  });

  it.concurrent("reads again after another's write, a busy resource and a rate limit", async ({ expect }) => {
    const late = {
      group: 'https://www.googleapis.com/compute/v1/projects/p/zones/z/instanceGroups/late',
      capacityScaler: 1,
    };
    const story = await synced({
      prepare({ target }) {
        const faults = [
          () => cloud.setBackends(target, [...cloud.backends(target), late]),
          refuse(400, 'resourceNotReady'),
          refuse(403, 'rateLimitExceeded'),
        ];
        cloud.on(target, 'PATCH', () => faults.shift()?.());
      },
    });
    expect(cloud.callsOn(story.target, 'PATCH').map(({ status }) => status)).toEqual([412, 400, 403, 200]);
    expect(cloud.backends(story.target).slice(0, 2)).toEqual([story.foreign, late]);
  });

  it.concurrent('a slow operation holds up no other target, and what arrives meanwhile shares a write', async ({
    expect,
  }) => {
    let open = () => {};
    const slow = await stage({ prepare: ({ target }) => (open = cloud.stall(target)) });
    await until('the write', () => cloud.callsOn(slow.target, 'PATCH').length);
    const options = { namespace: slow.namespace, target: slow.target };
    const others = [await stage(options), await stage(options), await stage(options)];
    await synced();
    open();
    for (const story of others) await story.synced();
    expect([slow.attached().length, cloud.callsOn(slow.target, 'PATCH').length]).toEqual([9, 2]);
  });

  it.concurrent("leaves the NEGs that a restored Service's original attached in another cluster", async ({
    expect,
  }) => {
    const story = await synced();
    const intent = await story.annotation(INTENT);
    const attachments = [{ ...intent.attachments[0], neg: story.foreignNeg }];
    expect(intent.uid).toBe(story.service.metadata.uid);
    await story.annotate({ [INTENT]: JSON.stringify({ ...intent, uid: 'the-original', attachments }) });
    await expect.poll(() => story.annotation(INTENT)).toEqual(intent);
    expect(story.attached()).toEqual(story.whole);
  });

  it.concurrent('detaches a Service whose finalizer was stripped, but no NEG that a live one claims', async ({
    expect,
  }) => {
    const story = await synced();
    const { annotations } = story.service.metadata;
    const copy = await lab.api.create({
      ...story.service,
      status: undefined,
      metadata: { namespace: story.namespace, name: 'twin', annotations },
    });
    await until('its twin', async () => (await lab.api.get(copy)).metadata.annotations[STATUS]);
    await lab.api.delete(story.service);
    await story.gone();
    expect(cloud.callsOn(story.target, 'PATCH')).toHaveLength(1);

    await lab.api.patch(copy, { metadata: { finalizers: null, annotations: { 'closeout.dev/neg-paused': 'true' } } });
    await lab.api.delete(copy);
    await expect.poll(story.attached).toEqual([story.foreignNeg]);
  });

  it.concurrent("leaves a stripped Service's NEGs to its successor, where their descriptions may not be read", async ({
    expect,
  }) => {
    const { service, namespace, name, target, neg, whole, attached, gone, passes } = await synced();
    cloud.hooks.add(({ path }) => path.endsWith(`/networkEndpointGroups/${neg}`) && refuse(403, 'forbidden')());
    const repair = cloud.on(target, 'GET', refuse(403, 'forbidden'));
    await lab.api.patch(service, {
      metadata: { finalizers: null, annotations: { 'closeout.dev/neg-paused': 'true' } },
    });
    await lab.api.delete(service);
    await gone();
    const { [NEG_STATUS]: _, ...annotations } = service.metadata.annotations;
    await lab.api.create({ ...service, status: undefined, metadata: { namespace, name, annotations } });
    repair();
    await passes();
    expect(attached()).toEqual(whole);
  });

  it("leaves autoneg's finalizer after an uninstall, and finish handles it", async ({ expect }) => {
    const story = await synced();
    const pods = await lab.api.list({ apiVersion: 'v1', kind: 'Pod', metadata: { namespace: 'autoneg-system' } });
    expect(pods, 'pods that the restricted level admits').toHaveLength(2);
    expect(controller.logs().filter((line) => /is forbidden/.test(JSON.stringify(line)))).toEqual([]);
    expect((await controller.stop()).code).toBe(0);
    await lab.kit.cluster.helm('uninstall', 'closeout', '-n', 'autoneg-system');
    expect([await lab.api.finalizersOf(story.service), story.attached()]).toEqual([[FINALIZER], story.whole]);

    await lab.api.delete(story.service);
    const user = lab.kit.user(cloud.env());
    // Its Lease was renewed moments ago, so it cannot be proved gone yet.
    const run = await user.run(`finish ${story.argument} --yes --take-over ${FINALIZER}`);
    expect(run.code, run.output).toBe(0);
    expect([await lab.api.get(story.service), story.attached()]).toEqual([undefined, [story.foreignNeg]]);
  });

  it('detaches a zone that autoneg forgot, where kube-system may be read', async ({ expect }) => {
    const admin = await startController(lab.kit, NEG_LOOP, cloud.env());
    await admin.leading();
    const { attached, foreignNeg } = await deleteWithForgottenZone();
    expect(attached()).toEqual([foreignNeg]);
    const afterErrors = await deleteWithForgottenZone(3);
    expect(afterErrors.attached()).toEqual([afterErrors.foreignNeg]);
    await admin.stop();
  });
});
