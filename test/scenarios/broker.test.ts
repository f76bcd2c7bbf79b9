import { beforeAll, it } from 'vitest';
import { AGGREGATOR_FLAGS, startAggregatedCatalog } from '../lab/broker/aggregated.ts';
import { certificateFor, FINALIZER, fileWith, GROUP, installCatalog, stageSite } from '../lab/broker/catalog.ts';
import { LOGIN, PLAN, SERVICE, TestBroker } from '../lab/broker/server.ts';
import { copyOf } from '../lab/contract/entry.ts';
import { secondAfter } from '../lab/kit.ts';
import { describeLive } from '../lab/live.ts';
import { until } from '../lab/processes.ts';

const [DB, APP] = ['serviceinstance/db', 'servicebinding/app'];
const notReady = (reason: string) => ({ checksum: 'abc', conditions: [{ type: 'Ready', status: 'False', reason }] });

// With no garbage collector, as in the story. Whatever goes here, closeout removed.
const options = { controllers: '*,-garbagecollector', apiServerFlags: AGGREGATOR_FLAGS };

describeLive('Service Catalog objects whose controller is gone', options, (lab) => {
  let aggregated: Awaited<ReturnType<typeof startAggregatedCatalog>>;
  beforeAll(async () => {
    await installCatalog(lab.kit);
    aggregated = await startAggregatedCatalog(lab.kit);
  });

  it.concurrent('sends the aggregated API no DELETE as a dry run, from any command', async ({ expect }) => {
    const [namespace, user] = [await lab.kit.namespace(), lab.kit.user()];
    const { apiVersion } = aggregated.deleted(
      'instances',
      { name: 'live', namespace, deletionTimestamp: undefined },
      {},
    );
    const { clientConfig } = await lab.kit.webhookServer(() => ({ allowed: true }));
    await lab.kit.webhook({ resources: ['instances'], operations: ['DELETE'], namespace, clientConfig });
    const target = `instances.${apiVersion.split('/')[0]}/live -n ${namespace}`;

    expect((await user.run(`why ${target}`)).stdout).toContain('its API may ignore a dry run');
    expect((await user.run(`check ${target}`)).stdout).toContain('Deleting 1 object');
    expect((await user.run(`delete ${target} --dry-run`)).stdout).toContain('instance/live');
    expect(aggregated.writes).not.toContain('DELETE live');
  });

  it.concurrent('unbinds, deprovisions and releases, and leaves the look-alikes', async ({ expect }) => {
    const site = await stageSite(lab.kit);
    const [db, other] = [await site.deleted('db'), await site.instance('db-2')];
    const [app, otherApp] = [await site.binding(db, 'app'), await site.binding(other, 'app-2')];
    const thief = await site.binding(db, 'thief', {}, { secretName: 'app-2' });
    await Promise.all([app, thief].map(({ binding }) => lab.api.delete(binding)));
    expect((await site.finish(DB, '--dry-run')).stdout).toContain('unbind');
    expect(site.broker.deletes()).toEqual([]);

    const run = await site.finish(DB);

    expect(run.code, run.output).toBe(0);
    for (const gone of [db, app.binding, app.secret, thief.binding]) expect(await lab.api.get(gone)).toBeUndefined();
    for (const kept of [other, otherApp.binding, otherApp.secret, site.secret])
      expect((await lab.api.get(kept)).metadata).toEqual(kept.metadata);
    expect([...site.broker.holds]).toEqual([other.spec.externalID, otherApp.id]);
    expect(site.broker.outOfOrder).toEqual([]);
    expect(run.output + site.journal()).not.toContain(LOGIN.password);
  });

  it.concurrent('releases what owes nothing, with no call to the broker', async ({ expect }) => {
    const site = await stageSite(lab.kit);
    const foreground = await site.instance('a', { deprovisionStatus: 'Succeeded' }, {}, []);
    await lab.api.delete(foreground, { propagationPolicy: 'Foreground' });
    const done = await site.deleted('b', { deprovisionStatus: 'Succeeded' });
    const { binding, secret } = await site.binding(done, 'app', { unbindStatus: 'Succeeded' });
    await lab.api.delete(binding);
    const other = await site.deleted('c', { deprovisionStatus: 'NotRequired' });
    expect(await lab.api.finalizersOf(foreground)).toEqual(['foregroundDeletion']);

    const run = await site.finish('serviceinstance a b c');

    expect(run.code, run.output).toBe(0);
    for (const gone of [foreground, done, binding, secret, other]) expect(await lab.api.get(gone)).toBeUndefined();
    expect(site.broker.calls).toEqual([]);
  });

  it.concurrent('asks the broker about an instance and a binding that a restore left with no status', async ({
    expect,
  }) => {
    const site = await stageSite(lab.kit);
    const db = await site.instance('db');
    const { binding } = await site.binding(db, 'app');
    for (const object of [binding, db]) {
      await lab.api.patch(object, { status: null }, '/status');
      await lab.api.delete(object);
      expect((await lab.api.get(object)).status).toBeUndefined();
    }
    const run = await site.finish(DB);
    expect([run.code, [...site.broker.holds]], run.output).toEqual([0, []]);
  });

  it.concurrent('deprovisions an instance from before deprovisionStatus existed', async ({ expect }) => {
    const site = await stageSite(lab.kit);
    await site.deleted('db', { deprovisionStatus: undefined, provisionStatus: undefined });
    expect((await site.finish(DB)).code).toBe(0);
    expect([...site.broker.holds]).toEqual([]);
  });

  it.concurrent('releases v1alpha1 objects through an aggregated API, by /status if need be', async ({ expect }) => {
    const [namespace, user] = [await lab.kit.namespace(), lab.kit.user()];
    const held = (name: string, finalizer = FINALIZER) => ({ name, namespace, finalizers: [finalizer] });
    const deprovisioned = notReady('DeprovisionedSuccessfully');
    const free = [
      aggregated.deleted('instances', held('a', 'foregroundDeletion'), deprovisioned, 'invalid'),
      aggregated.deleted('instances', held('b'), deprovisioned, 'ignores'),
      aggregated.deleted('bindings', held('d'), notReady('UnboundSuccessfully'), 'invalid'),
    ];
    const stuck = [
      aggregated.deleted('instances', held('c'), {}),
      aggregated.deleted('instances', held('e'), notReady('DeprovisionCallFailed')),
      aggregated.deleted('instances', held('f'), deprovisioned, 'forbids'),
    ];
    const targets = [...free, ...stuck].map(({ kind, metadata }) => `${kind}.${GROUP}/${metadata.name}`).join(' ');

    await user.run(`finish ${targets} -n ${namespace} --dry-run`);
    for (const object of free) expect(await lab.api.finalizersOf(object)).toHaveLength(1);
    const run = await user.run(`finish ${targets} -n ${namespace} --yes`);

    expect(run.stdout).toContain('calls no broker for v1alpha1');
    for (const object of free) expect(await lab.api.get(object), run.output).toBeUndefined();
    for (const object of stuck) expect(await lab.api.finalizersOf(object)).toEqual([FINALIZER]);
  });

  it.concurrent('reports a binding that nobody deleted, and leaves its instance', async ({ expect }) => {
    const site = await stageSite(lab.kit);
    const db = await site.deleted('db');
    const { binding } = await site.binding(db, 'app');
    expect(await site.user.causes(`${DB} -n ${site.namespace}`)).toContain('in-use');
    expect((await site.finish(DB)).code).toBe(1);
    expect(site.broker.deletes()).toEqual([]);
    expect(await lab.api.get(binding)).toEqual(binding);
    expect(await lab.api.finalizersOf(db)).toEqual([FINALIZER]);
  });

  it.concurrent('spares an instance that a restored copy also claims', async ({ expect }) => {
    const site = await stageSite(lab.kit);
    const db = await site.deleted('db');
    await lab.api.create({ ...db, metadata: { name: 'restored', namespace: await lab.kit.namespace() } });
    expect((await site.finish(DB)).stdout).toMatch(/also claimed by the live serviceinstance\/restored/);
    expect(site.broker.deletes()).toEqual([]);
    expect(await lab.api.finalizersOf(db)).toEqual([FINALIZER]);
  });

  it.concurrent("unbinds despite a deleted copy that has its instance's name", async ({ expect }) => {
    const site = await stageSite(lab.kit);
    const db = await site.instance('db');
    const { binding } = await site.binding(db, 'db');
    const metadata = { name: 'db', namespace: await lab.kit.namespace(), finalizers: [FINALIZER] };
    const copy = await lab.api.create({ ...binding, metadata });
    for (const one of [binding, copy]) await lab.api.delete(one);
    const run = await site.finish('servicebinding/db');
    expect([run.code, [...site.broker.holds]], run.output).toEqual([0, [db.spec.externalID]]);
    expect(await lab.api.finalizersOf(copy)).toEqual([FINALIZER]);
  });

  it.concurrent('never lets a binding with an odd id address its instance', async ({ expect }) => {
    const site = await stageSite(lab.kit);
    const { binding } = await site.binding(await site.instance('db'), 'app', {}, { externalID: '..' });
    await lab.api.delete(binding);
    expect((await site.finish(APP)).stdout).toContain('is not a valid id');
    expect(site.broker.deletes()).toEqual([]);
  });

  it.concurrent.for(['servicebindings', 'clusterserviceclasses', 'secrets'])(
    'does not take unreadable %s for absent ones',
    async (hidden, { expect }) => {
      const site = await stageSite(lab.kit);
      const db = await site.deleted('db');
      const resources = [
        'servicebindings',
        'clusterserviceclasses',
        'secrets',
        'serviceinstances',
        'clusterservicebrokers',
      ];
      const rule = { apiGroups: ['*'], verbs: ['*'], resources: resources.filter((name) => name !== hidden) };
      const run = await site.finish(DB, '--take-over', FINALIZER, '--as', await lab.kit.userWith([rule]));
      expect(run.stdout).toMatch(new RegExp(`${hidden}.*forbidden`));
      expect(site.broker.deletes()).toEqual([]);
      expect(await lab.api.finalizersOf(db)).toEqual([FINALIZER]);
    },
  );

  it.concurrent("names the Secret that went with the namespace, and takes the user's", async ({ expect }) => {
    const site = await stageSite(lab.kit);
    const { binding } = await site.binding(await site.instance('db'), 'app');
    await lab.kit.deleteNamespace(site.namespace, binding);
    await lab.api.gone(site.secret);
    const target = `ns/${site.namespace}`;
    expect(await site.user.causes(target)).toContain('dependency-missing');

    const refused = await site.finish(target);
    expect(refused.stdout).toContain(`Secret ${site.namespace}/${site.name}`);
    expect(refused.stdout).toContain(
      `finish namespace/${site.namespace} --broker-name ${site.name} --broker-credentials`,
    );
    expect(site.broker.calls).toEqual([]);

    const run = await site.finish(target, '--broker-credentials', fileWith(site.secret));
    expect(run.code, run.output).toBe(0);
    expect([...site.broker.holds]).toEqual([]);
    expect(await lab.api.get(lab.kit.namespaceRef(site.namespace))).toBeUndefined();
  });

  it.concurrent('ends a namespace that holds its own broker', async ({ expect }) => {
    const site = await stageSite(lab.kit, { namespaced: true, className: 'z4czaz7azyz5fzz44zz42z.v2' });
    await lab.api.patch(site.brokerObject, { metadata: { finalizers: [FINALIZER] } });
    await lab.kit.deleteNamespace(site.namespace, await site.instance('db'));
    await lab.api.gone(site.serviceClass);

    const flags = ['--broker-name', site.name, '--broker-credentials', fileWith(LOGIN)];
    const run = await site.finish(`ns/${site.namespace}`, ...flags);

    expect(run.code, run.output).toBe(0);
    expect([...site.broker.holds]).toEqual([]);
  });

  it.concurrent('releases a broker object with its classes and plans, once no instance needs it', async ({
    expect,
  }) => {
    const [site, other] = [await stageSite(lab.kit), await stageSite(lab.kit)];
    await lab.api.patch(site.brokerObject, { metadata: { finalizers: [FINALIZER] } });
    await lab.api.delete(site.brokerObject);
    await site.deleted('db');
    const target = `clusterservicebroker/${site.name}`;
    expect((await site.finish(target)).stdout).toContain('could never be deprovisioned');

    const run = await site.finish(`${target} ${DB}`);

    expect(run.code, run.output).toBe(0);
    expect([...site.broker.holds]).toEqual([]);
    for (const gone of [site.brokerObject, site.serviceClass, site.plan])
      expect(await lab.api.get(gone)).toBeUndefined();
    for (const kept of [other.serviceClass, other.plan]) expect(await lab.api.get(kept)).toEqual(kept);
  });

  // Alone, as an instance that is tied to no broker shows in every broker's plan.
  it('keeps a broker object for an instance whose class reference a restore has dropped', async ({ expect }) => {
    const site = await stageSite(lab.kit);
    await lab.api.patch(site.serviceClass, { spec: { externalName: site.name } });
    const db = await site.instance(
      'db',
      {},
      { clusterServiceClassRef: undefined, clusterServiceClassExternalName: site.name },
    );
    await lab.api.patch(site.brokerObject, { metadata: { finalizers: [FINALIZER] } });
    await lab.api.delete(site.brokerObject);
    const run = await site.finish(`clusterservicebroker/${site.name}`);
    expect(await lab.api.finalizersOf(site.brokerObject), run.output).toEqual([FINALIZER]);
    expect(await lab.api.get(site.serviceClass)).toBeDefined();

    await lab.api.patch(db, { spec: { clusterServicePlanRef: null } });
    await lab.api.delete(site.serviceClass);
    const plan = await site.finish(`clusterservicebroker/${site.name}`, '--dry-run');
    expect(plan.stdout).toContain(`Nothing names the broker of serviceinstance/db in ${site.namespace}`);
    await lab.api.patch(db, { metadata: { finalizers: null } });
    await lab.api.delete(db);
  });

  it.concurrent('keeps a broker object for an instance whose class is gone, or names it if its plan is gone too', async ({
    expect,
  }) => {
    const site = await stageSite(lab.kit);
    await site.instance('classless');
    await lab.api.patch(site.brokerObject, { metadata: { finalizers: [FINALIZER] } });
    await Promise.all([site.brokerObject, site.serviceClass].map((object) => lab.api.delete(object)));
    const target = `clusterservicebroker/${site.name}`;
    const refused = await site.finish(target);
    expect(await lab.api.finalizersOf(site.brokerObject), refused.output).toEqual([FINALIZER]);

    await lab.api.delete(site.plan);
    expect((await site.finish(target, '--dry-run')).stdout).toContain('may be the last record');
  });

  it.concurrent('takes what was lost with a broker from the user, and checks it', async ({ expect }) => {
    const site = await stageSite(lab.kit);
    const db = await site.instance('db');
    const { binding, id } = await site.binding(db, 'app');
    await Promise.all([binding, site.brokerObject].map((object) => lab.api.delete(object)));
    expect((await site.finish(APP)).stdout).toContain(`ClusterServiceBroker ${site.name}`);
    await lab.api.delete(site.serviceClass);
    expect((await site.finish(APP)).stdout).toContain(`ClusterServiceClass ${site.serviceClass.metadata.name}`);
    await lab.api.patch(db, { metadata: { finalizers: null } });
    await lab.api.delete(db);

    const login = fileWith(`username: ${LOGIN.username}\npassword: ${LOGIN.password}\n`);
    const access = ['--broker-url', site.broker.url, '--broker-credentials', login];
    expect((await site.finish(APP, ...access)).stdout).toContain('--broker-instance-id ID --broker-service-id ID');
    const ids = [...access, '--broker-instance-id', db.spec.externalID, '--broker-plan-id', PLAN];
    expect((await site.finish(APP, ...ids, '--broker-service-id', 'another-service')).stdout).toContain(
      'does not list',
    );
    expect(site.broker.deletes()).toEqual([]);

    const run = await site.finish(APP, ...ids, '--broker-service-id', SERVICE);
    expect(run.code, run.output).toBe(0);
    expect(site.broker.deletes().map(({ subject }) => subject)).toEqual([id]);
  });

  it.concurrent('takes no 410 for proof from a broker that was registered after the instance', async ({ expect }) => {
    const site = await stageSite(lab.kit, { takes: () => 1000 });
    const [known, unknown] = [await site.deleted('known'), await site.deleted('db')];
    site.broker.holds.delete(unknown.spec.externalID);
    await lab.api.delete(site.serviceClass);
    await secondAfter(unknown.metadata.creationTimestamp);
    await lab.api.create(copyOf(site.serviceClass));

    const { stdout } = await site.finish('serviceinstance known db');
    expect(stdout).toContain('may be another broker with the same catalog');
    expect([await lab.api.get(known), await lab.api.finalizersOf(unknown)]).toEqual([undefined, [FINALIZER]]);
    expect(stdout).toContain(`--broker-name ${site.name}`);
    const confirmed = await site.finish(DB, '--broker-name', site.name);
    expect([confirmed.code, await lab.api.get(unknown)], confirmed.output).toEqual([0, undefined]);
  });

  it.concurrent('takes no 410 for proof at an address that was changed after the instance', async ({ expect }) => {
    const [site, twin] = [await stageSite(lab.kit), await TestBroker.start()];
    await lab.api.patch(site.brokerObject, { metadata: { finalizers: [FINALIZER] } });
    const db = await site.deleted('db');
    await secondAfter(db.metadata.creationTimestamp);
    await lab.api.patch(site.brokerObject, { spec: { url: twin.url } });
    const later = await site.deleted('later');

    const { stdout } = await site.finish('serviceinstance db later');

    expect([await lab.api.get(later), await lab.api.finalizersOf(db)], stdout).toEqual([undefined, [FINALIZER]]);
    expect(stdout).toContain(`--broker-name ${site.name}`);
  });

  it.concurrent('prints the port-forward for a cluster-internal broker', async ({ expect }) => {
    const tls = certificateFor(lab.kit, 'asb.brokers.svc');
    const spec = { url: 'https://asb.brokers.svc:1338/osb/', caBundle: tls.cert.toString('base64') };
    const site = await stageSite(lab.kit, { tls, prefix: '/osb', spec });
    await site.deleted('db');

    const { stdout } = await site.finish(DB);
    expect(stdout).toContain('kubectl port-forward service/asb 1338:1338 -n brokers');
    expect(stdout).toContain('--broker-url https://127.0.0.1:1338/osb');

    await lab.api.patch(site.brokerObject, { spec: { url: 'https://other.brokers.svc' } });
    expect((await site.finishApart(DB, '--broker-url', site.broker.url)).stdout).toContain('not other.brokers.svc');
    await lab.api.patch(site.brokerObject, { spec });
    expect((await site.finishApart(DB, '--broker-url', site.broker.url)).code).toBe(0);
    expect([...site.broker.holds]).toEqual([]);
  });

  it.concurrent('learns of a live webhook that refuses before it deprovisions', async ({ expect }) => {
    const site = await stageSite(lab.kit, { className: 'gone-class', serviceId: 'gone-class' });
    const db = await site.deleted('db');
    await lab.api.delete(site.serviceClass);
    const { clientConfig } = await lab.kit.webhookServer(() => ({ allowed: false, status: { message: 'no class' } }));
    const name = `validating.serviceinstances.${GROUP}`;
    await lab.kit.webhook({
      name,
      clientConfig,
      resources: ['serviceinstances'],
      namespace: site.namespace,
      blocks: db,
    });

    const why = await site.user.run(`why ${DB} -n ${site.namespace}`);
    expect(why.stdout).toContain(name);
    expect(why.stdout).toContain('ClusterServiceClass gone-class');
    expect((await site.finish(DB, '--broker-name', site.name)).code).toBe(1);
    expect(site.broker.deletes()).toEqual([]);
  });

  it.concurrent('finishes an instance that outlived its namespace', async ({ expect }) => {
    const site = await stageSite(lab.kit, { secretNamespace: 'kube-system' });
    const [db, namespace] = [await site.instance('db'), lab.kit.namespaceRef(site.namespace)];
    await lab.kit.deleteNamespace(site.namespace, db);
    await until('the namespace to be forced', async () => {
      const current = await lab.api.get(namespace);
      if (current) await lab.api.request('PUT', `${await lab.api.path(namespace)}/finalize`, { ...current, spec: {} });
      return !current;
    });

    const run = await site.finish(DB);

    expect(run.code, run.output).toBe(0);
    expect([...site.broker.holds]).toEqual([]);
    for (const gone of [db, namespace]) expect(await lab.api.get(gone)).toBeUndefined();
  });

  it("gets past the catalog's dead webhooks, and restores them", async ({ expect }) => {
    const site = await stageSite(lab.kit);
    const db = await site.deleted('db');
    await lab.api.delete((await site.binding(db, 'app')).binding);
    const resources = ['serviceinstances', 'servicebindings', 'servicebindings/status'];
    const rule = { resources, operations: ['CREATE', 'UPDATE'], namespace: site.namespace, blocks: db };
    const webhookConfigs = [await lab.kit.webhook(rule), await lab.kit.webhook({ ...rule, mutating: true })];
    const before = await Promise.all(webhookConfigs.map((webhookConfig) => lab.kit.settled(webhookConfig)));

    const run = await site.finish(DB);

    expect(run.code, run.output).toBe(0);
    expect([...site.broker.holds]).toEqual([]);
    expect(await Promise.all(webhookConfigs.map((webhookConfig) => lab.kit.settled(webhookConfig)))).toEqual(before);
  });

  it('gets past a schema that rejects the update', async ({ expect }) => {
    const site = await stageSite(lab.kit);
    const db = await site.deleted('db', {}, { isLegacy: true });
    const crd = {
      apiVersion: 'apiextensions.k8s.io/v1',
      kind: 'CustomResourceDefinition',
      metadata: { name: `serviceinstances.${GROUP}` },
    };
    const path = '/spec/versions/0/schema/openAPIV3Schema';
    const spec = {
      type: 'object',
      'x-kubernetes-preserve-unknown-fields': true,
      properties: { isLegacy: { type: 'boolean' } },
    };
    await lab.api.patch(crd, [
      { op: 'add', path: `${path}/properties`, value: { spec } },
      {
        op: 'add',
        path: `${path}/x-kubernetes-validations`,
        value: [{ rule: '!has(self.spec.isLegacy) || !has(oldSelf.spec)' }],
      },
    ]);
    await until('the rule to take effect', () => lab.kit.isBlocked(db));
    const before = (await lab.api.get(crd)).spec;

    const run = await site.finish(DB);

    expect(run.code, run.output).toBe(0);
    expect([...site.broker.holds]).toEqual([]);
    expect((await lab.api.get(crd)).spec).toEqual(before);
  });

  it('ends a namespace with more bound instances than its 16 requests at a time, in one run', async ({ expect }) => {
    const site = await stageSite(lab.kit, { secretNamespace: 'kube-system', takes: () => 2000, latency: 30 });
    const staged = await Promise.all(
      Array.from({ length: 20 }, async (_, n) => site.binding(await site.instance(`db-${n}`), `app-${n}`)),
    );
    await lab.kit.deleteNamespace(site.namespace, staged[0]?.binding);

    const run = await site.finish(`ns/${site.namespace}`);

    expect(run.code, run.output).toBe(0);
    expect([...site.broker.holds, ...site.broker.outOfOrder]).toEqual([]);
    expect(site.broker.deletes()).toHaveLength(40);
    expect(site.broker.mostInFlight).toBeGreaterThan(1);
    expect(site.broker.mostInFlight).toBeLessThanOrEqual(16);
    expect(await lab.api.get(lab.kit.namespaceRef(site.namespace))).toBeUndefined();
  });

  it('leaves a live controller its work, but for what it has given up', async ({ expect }) => {
    const site = await stageSite(lab.kit);
    const [failed, pending] = [await site.deleted('a', { deprovisionStatus: 'Failed' }), await site.deleted('b')];
    await lab.kit.alive('kube-system', 'catalog-catalog-controller-manager');

    const run = await site.finish('serviceinstance a b');

    expect(run.stdout).toContain(`--take-over ${FINALIZER}`);
    expect(await lab.api.get(failed)).toBeUndefined();
    expect([...site.broker.holds]).toEqual([pending.spec.externalID]);
    expect(await lab.api.finalizersOf(pending)).toEqual([FINALIZER]);
  });
});
