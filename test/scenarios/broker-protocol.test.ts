import { beforeAll, it } from 'vitest';
import { FINALIZER, fileWith, installCatalog, stageSite } from '../lab/broker/catalog.ts';
import { BASIC, type Call, LOGIN, OTHER_PLAN, PLAN, type Reply, SERVICE, TestBroker } from '../lab/broker/server.ts';
import { secondAfter } from '../lab/kit.ts';
import { describeLive } from '../lab/live.ts';
import { until } from '../lab/processes.ts';

const DB = 'serviceinstance/db';
const onDelete = (reply: (call: Call) => Reply | undefined) => (call: Call) =>
  call.method === 'DELETE' ? reply(call) : undefined;
const inProgress = (currentOperation: string, lastOperation?: string) => ({
  asyncOpInProgress: true,
  currentOperation,
  lastOperation,
  inProgressProperties: { clusterServicePlanExternalID: OTHER_PLAN },
});

describeLive('talking to a service broker', { controllers: '*,-garbagecollector' }, (lab) => {
  beforeAll(() => installCatalog(lab.kit));

  it.concurrent.for(['by-the-book', 'test-broker', 'overview-broker'] as const)(
    'unbinds and deprovisions at an asynchronous broker: %s',
    async (style, { expect }) => {
      const site = await stageSite(lab.kit, { style, takes: () => 500, prefix: '/osb', newestVersion: '2.13' });
      const db = await site.deleted('db', {}, { externalID: `id/with ?#${style}` });
      const { binding } = await site.binding(db, 'app');
      await lab.api.delete(binding);

      const run = await site.finish(DB);

      expect(run.code, run.output).toBe(0);
      expect([...site.broker.holds, ...site.broker.outOfOrder]).toEqual([]);
      expect(await lab.api.get(db)).toBeUndefined();
      const versions = site.broker.calls.map(({ headers }) => headers['x-broker-api-version']);
      expect(versions.filter((version) => version !== '2.13')).toEqual(['2.17', '2.16', '2.15', '2.14']);
    },
  );

  it.concurrent('sends the plan that the broker knows, and the user who asked', async ({ expect }) => {
    const site = await stageSite(lab.kit);
    const userInfo = { groups: ['dev'], username: 'carol' };
    const unprovisioned = { provisionStatus: 'NotProvisioned', externalProperties: undefined };
    const instances = [
      await site.deleted('settled', {}, { userInfo }),
      await site.deleted('updating', { ...inProgress('Update'), asyncOpInProgress: false }),
      await site.deleted('failed', unprovisioned),
    ];

    expect((await site.finish('serviceinstance settled updating failed')).code).toBe(0);

    const calls = instances.map(({ spec }) => site.broker.deletes().find(({ subject }) => subject === spec.externalID));
    expect(calls.map((call) => call?.query)).toEqual(
      [PLAN, OTHER_PLAN, OTHER_PLAN].map((id) => ({ service_id: SERVICE, plan_id: id, accepts_incomplete: 'true' })),
    );
    expect(calls[0]?.headers['x-broker-api-originating-identity']).toBe(`kubernetes ${btoa(JSON.stringify(userInfo))}`);
  });

  it.concurrent('keeps the finalizer when the operation fails, and quotes the broker', async ({ expect }) => {
    const site = await stageSite(lab.kit, { style: 'overview-broker', takes: () => 1500, fails: 'forgets' });
    const db = await site.deleted('db');

    const failed = await site.finish(DB);
    expect(failed.code).toBe(1);
    expect(failed.stdout).toContain('the disk is locked');
    expect(await lab.api.finalizersOf(db)).toEqual([FINALIZER]);
    expect(site.broker.deletes()).toHaveLength(1);

    const again = await site.finish(DB);
    expect(again.code, again.output).toBe(0);
    expect(again.output).toMatch(/does not exist; earlier, .*the disk is locked/);
  });

  it.concurrent('prints no password that the broker repeats in an encoding', async ({ expect }) => {
    const secret = { username: 'catalog', password: 'hun "ter/2<é>&\\ Zq9' };
    const json = JSON.stringify(secret.password).slice(1, -1);
    const echoes = {
      percent: encodeURIComponent(secret.password),
      form: new URLSearchParams({ a: secret.password }).toString().slice(2).replaceAll('%2F', '%2f'),
      json,
      go: json.replace('<', '\\u003c').replace('>', '\\u003e').replace('&', '\\u0026').replace('/', '\\/'),
    };
    const site = await stageSite(lab.kit, {
      secret,
      authorization: `Basic ${Buffer.from(`${secret.username}:${secret.password}`).toString('base64')}`,
      intercept: onDelete(({ subject }) => [400, { description: `${subject} got ${echoes[subject]}` }]),
    });
    const names = Object.keys(echoes);
    await Promise.all(names.map((name) => site.deleted(name, {}, { externalID: name })));
    const run = await site.finish(`serviceinstance ${names.join(' ')}`);
    expect(run.output + site.journal()).not.toContain('Zq9');
    for (const name of names) expect(run.stdout).toContain(`${name} got [redacted]"`);
  });

  it.concurrent('takes no other answer for success, and offers a recorded abandon', async ({ expect }) => {
    const elsewhere = await TestBroker.start();
    const replies: Record<string, [Reply, string]> = {
      lying: [[500, { Error: 'instance not found' }], '500: "instance not found"'],
      absent: [[404, {}], 'answered 404'],
      empty: [[204, ''], 'answered 204'],
      page: [[200, '<html>Welcome</html>'], 'not a JSON object'],
      moved: [[307, '', { location: `${elsewhere.url}/v2/service_instances/moved` }], 'never followed'],
      huge: [[200, { padding: 'x'.repeat(2 ** 20) }], 'larger than 1 MiB'],
      echo: [[400, { description: `\u001b[2Jbad ${BASIC} ${LOGIN.password}` }], 'bad Basic [redacted] [redacted]'],
    };
    const site = await stageSite(lab.kit, { intercept: onDelete(({ subject }) => replies[subject]?.[0]) });
    const names = Object.keys(replies);
    const instances = await Promise.all(names.map((name) => site.deleted(name, {}, { externalID: name })));

    const run = await site.finish(`serviceinstance ${names.join(' ')}`);

    expect(run.code).toBe(1);
    for (const [, quote] of Object.values(replies)) expect(run.stdout).toContain(quote);
    for (const instance of instances) expect(await lab.api.finalizersOf(instance)).toEqual([FINALIZER]);
    expect(elsewhere.calls).toEqual([]);
    for (const text of [LOGIN.password, BASIC.slice(6), '\u001b'])
      expect(run.output + site.journal()).not.toContain(text);

    const callsBefore = site.broker.deletes().length;
    const [forTheLiar = ''] = /: {2}closeout finish \S+\/lying .*/.exec(run.stdout) ?? [];
    expect((await site.user.follow(forTheLiar)).code).toBe(0);
    expect(site.broker.deletes()).toHaveLength(callsBefore);
    expect(site.journal()).toMatch(/"mayLeak":\["service instance [^"]*lying/);
  });

  it.concurrent('repeats a DELETE that failed', async ({ expect }) => {
    let failures = 5;
    const site = await stageSite(lab.kit, { intercept: onDelete(() => (failures-- > 0 ? [500, {}] : undefined)) });
    await site.deleted('db');
    expect((await site.finish(DB)).code).toBe(1);
    expect(site.broker.deletes()).toHaveLength(5);
    expect((await site.finish(DB)).code).toBe(0);
    expect(site.broker.holds.size).toBe(0);
  });

  it.concurrent('sends the DELETE again when its polls cannot be understood', async ({ expect }) => {
    let garbled = 3;
    const intercept = ({ isPoll }) => (isPoll && garbled-- > 0 ? [200, '{"state":"succ'] : undefined);
    const site = await stageSite(lab.kit, { takes: () => 1, intercept });
    await site.deleted('db');
    expect([(await site.finish(DB)).code, site.broker.deletes().length, site.broker.holds.size]).toEqual([0, 2, 0]);
  });

  it.concurrent('gives up on a broker that never answers', async ({ expect }) => {
    const site = await stageSite(lab.kit, { intercept: () => new Promise(() => {}) });
    const db = await site.deleted('db');
    const run = await site.finish(DB, '--request-timeout=5s');
    expect(run.stdout).toContain('the broker gave no answer: the request timed out');
    expect(await lab.api.finalizersOf(db)).toEqual([FINALIZER]);
  });

  it.concurrent.for([
    ['seconds', () => '3'],
    ['a date', (now: number) => new Date(now + 4000).toUTCString()],
  ] as const)('polls no sooner than Retry-After says, in %s', async ([, retryAfter], { expect }) => {
    const site = await stageSite(lab.kit, { takes: () => 0 });
    site.broker.quirks.retryAfter = () => retryAfter(site.broker.clock.now());
    site.broker.quirks.intercept = ({ isPoll }) =>
      isPoll && site.broker.polls().length === 1
        ? [200, { state: 'in progress' }, { 'retry-after': site.broker.quirks.retryAfter() }]
        : undefined;
    await site.deleted('db');
    expect((await site.finish(DB)).code).toBe(0);
    const [first = 0, second = 0] = site.broker.polls().map(({ at }) => at);
    expect(second - first).toBeGreaterThan(2900);
  });

  it.concurrent("stops at the plan's time limit", async ({ expect }) => {
    const site = await stageSite(lab.kit, { takes: () => Infinity, pollingLimit: 2, retryAfter: () => '3600' });
    const db = await site.deleted('db');
    const run = await site.finish(DB);
    expect(run.stdout).toContain("the plan's limit of 2s ran out");
    expect(await lab.api.finalizersOf(db)).toEqual([FINALIZER]);
  });

  it.concurrent("resumes the controller's removal, and takes no other operation for one", async ({ expect }) => {
    const site = await stageSite(lab.kit, { style: 'overview-broker' });
    await site.deleted('going', inProgress('Deprovision', 'op-1'), { externalID: 'going' });
    await site.deleted('coming', inProgress('Provision', 'op-2'), { externalID: 'coming' });
    await site.deleted('forgotten', inProgress('Deprovision', 'op-3'), { externalID: 'forgotten' });
    site.broker.begin('going', 'op-1', 2000);
    site.broker.begin('coming', 'op-2', 0, false);

    const run = await site.finish('serviceinstance going coming forgotten');

    expect(run.code, run.output).toBe(0);
    expect([...site.broker.holds]).toEqual([]);
    expect(site.broker.deletes().map(({ subject }) => subject)).not.toContain('going');
  });

  it.concurrent.for([true, false])(
    'takes no 410 for proof while the broker is still provisioning, recorded: %s',
    async (asyncOpInProgress, { expect }) => {
      const site = await stageSite(lab.kit);
      await site.deleted('db', { ...inProgress('Provision', 'op-1'), asyncOpInProgress }, { externalID: site.name });
      site.broker.begin(site.name, 'op-1', 0, false);
      // The broker knows the instance only once it is made, which is at the second poll.
      site.broker.quirks.intercept = ({ method, isPoll }) => {
        if (site.broker.polls().length >= 2) return undefined;
        return isPoll ? [200, { state: 'in progress' }] : method === 'DELETE' ? [410, {}] : undefined;
      };
      const run = await site.finish(DB);
      expect([run.code, [...site.broker.holds]], run.output).toEqual([0, []]);
    },
  );

  it.concurrent("takes --broker-name for a broker of the instance's own kind", async ({ expect }) => {
    const [namesake, site] = [await stageSite(lab.kit), await stageSite(lab.kit, { namespaced: true })];
    const { apiVersion, kind, spec } = site.brokerObject;
    await lab.api.create({ apiVersion, kind, metadata: { name: namesake.name, namespace: site.namespace }, spec });
    const restored = { serviceClassRef: undefined, servicePlanRef: undefined, serviceClassName: 'gone' };
    const db = await site.instance('db', {}, restored);
    await lab.api.patch(db, { status: null }, '/status');
    await lab.api.delete(db);
    const ids = ['--broker-service-id', SERVICE, '--broker-plan-id', PLAN];
    const run = await site.finish(DB, '--broker-name', namesake.name, ...ids);
    expect([run.code, [...site.broker.holds], namesake.broker.calls], run.output).toEqual([0, [], []]);
  });

  it.concurrent.for([503, 429, 403, 200])(
    'takes no failed poll for the end of a provisioning: %i',
    async (status, { expect }) => {
      const site = await stageSite(lab.kit);
      const db = await site.deleted('db', inProgress('Provision', 'op-1'), { externalID: site.name });
      site.broker.begin(site.name, 'op-1', 0, false);
      site.broker.quirks.intercept = ({ method, isPoll }) => {
        if (site.broker.polls().length >= 2) return undefined;
        return isPoll ? [status, { state: 'pending' }] : method === 'DELETE' ? [410, {}] : undefined;
      };
      const run = await site.finish(DB);
      const left = [run.code, site.broker.holds.size, (await lab.api.get(db)) !== undefined];
      expect(left, run.output).toEqual(status === 403 ? [1, 1, true] : [0, 0, false]);
    },
  );

  it.concurrent.for(['by-the-book', 'overview-broker'] as const)(
    'resumes after a kill, though the object has vanished since: %s',
    async (style, { expect }) => {
      const site = await stageSite(lab.kit, { style, takes: () => 4000 });
      const db = await site.deleted('db');
      const { child, ended } = site.user.spawn(`finish ${DB} -n ${site.namespace} --yes`);
      await until('the DELETE', () => site.broker.deletes().length);
      child.kill('SIGKILL');
      await ended;
      await lab.api.patch(db, { metadata: { finalizers: null } });
      const refused = await site.finish(DB);
      expect([refused.code, site.broker.deletes().length], refused.output).toEqual([1, 1]);

      const run = await site.finish(DB, '--include-data');

      expect(run.code, run.output).toBe(0);
      expect([...site.broker.holds]).toEqual([]);
    },
  );

  it.concurrent('checks the certificate, unless the broker object says not to', async ({ expect }) => {
    const { tls } = lab.kit.cluster;
    const site = await stageSite(lab.kit, {
      tls,
      secret: { token: 't0ken-s3cr3t\n' },
      authorization: 'Bearer t0ken-s3cr3t',
    });
    await Promise.all(['a', 'b', 'c'].map((name) => site.deleted(name)));

    const unverified = await site.finishApart('serviceinstance/a');
    expect(unverified.stdout).toMatch(/self.signed certificate/);
    const plain = await site.finish('serviceinstance/a', '--broker-url', site.broker.url.replace('https', 'http'));
    expect(plain.stdout).toContain('the broker object asks for TLS');
    expect(site.broker.calls).toEqual([]);

    expect((await site.finish('serviceinstance/a', '--broker-ca', fileWith(tls.cert))).code).toBe(0);
    await lab.api.patch(site.brokerObject, { spec: { caBundle: tls.cert.toString('base64') } });
    expect((await site.finish('serviceinstance/b')).code).toBe(0);
    await lab.api.patch(site.brokerObject, { spec: { caBundle: null, insecureSkipTLSVerify: true } });
    expect((await site.finish('serviceinstance/c')).stdout).toContain('is not checked');
    expect([...site.broker.holds]).toEqual([]);
  });

  it.concurrent("gives a namespaced broker its own namespace's Secret, and no other", async ({ expect }) => {
    const site = await stageSite(lab.kit, { namespaced: true, secretNamespace: 'kube-system' });
    await site.deleted('db');
    expect((await site.finish(DB)).stdout).toContain(`Secret ${site.namespace}/${site.name}`);
    expect(site.broker.calls).toEqual([]);

    const metadata = { name: site.name, namespace: site.namespace };
    await lab.api.create({ apiVersion: 'v1', kind: 'Secret', metadata, stringData: LOGIN });
    expect((await site.finish(DB)).code).toBe(0);
    expect([...site.broker.holds]).toEqual([]);
  });

  it.concurrent('applies the flags to one broker only', async ({ expect }) => {
    const one = await stageSite(lab.kit);
    const secret = { token: 'other-s3cr3t' };
    const two = await stageSite(lab.kit, { namespace: one.namespace, secret, authorization: 'Bearer other-s3cr3t' });
    await Promise.all([one.deleted('a'), two.deleted('b')]);

    const unclear = await one.finish('serviceinstance a b', '--broker-url', one.broker.url);
    expect(unclear.stdout).toContain('--broker-name');
    expect([...one.broker.calls, ...two.broker.calls]).toEqual([]);

    const run = await one.finish('serviceinstance a b', '--broker-url', one.broker.url, '--broker-name', one.name);
    expect(run.code, run.output).toBe(0);
    expect([...one.broker.holds, ...two.broker.holds]).toEqual([]);
    expect(one.broker.calls.filter(({ headers }) => headers.authorization !== BASIC)).toEqual([]);
  });

  it.concurrent("does not believe another broker's 410", async ({ expect }) => {
    const [site, outsider] = [await stageSite(lab.kit), await TestBroker.start({ serviceId: 'queue' })];
    const db = await site.deleted('db');
    expect((await site.finish(DB, '--broker-url', outsider.url)).stdout).toContain('it may be another broker');
    expect(outsider.deletes()).toEqual([]);
    expect(await lab.api.finalizersOf(db)).toEqual([FINALIZER]);
  });

  it.concurrent.for<[string, Reply]>([
    ['lacks the service', [200, { services: [] }]],
    ['lacks the plan', [200, { services: [{ id: SERVICE, plans: [{ id: OTHER_PLAN }] }] }]],
    ['cannot be read', [500, {}]],
  ])("asks the cluster's broker only on the user's word if its catalog %s", async ([, catalog], { expect }) => {
    const intercept = ({ subject }: Call) => (subject === 'catalog' ? catalog : undefined);
    const [site, outsider] = [await stageSite(lab.kit, { intercept }), await TestBroker.start({ intercept })];
    const db = await site.deleted('db');
    await lab.api.patch(site.brokerObject, { spec: { url: outsider.url } });
    const refused = await site.finish(DB);
    expect([refused.code, outsider.deletes(), await lab.api.finalizersOf(db)]).toEqual([1, [], [FINALIZER]]);
    expect(refused.stdout).toContain(`--broker-service-id ${SERVICE}`);

    await lab.api.patch(site.brokerObject, { spec: { url: site.broker.url } });
    const run = await site.finish(DB, '--broker-service-id', SERVICE);
    expect([run.code, [...site.broker.holds]], run.output).toEqual([0, []]);
  });

  it.concurrent.for([410, 200])('does not believe a host that answers %i to everything', async (status, { expect }) => {
    const site = await stageSite(lab.kit, { intercept: () => [status, {}] });
    const db = await site.deleted('db');
    expect((await site.finish(DB)).stdout).toContain('may no longer be a broker');
    expect(await lab.api.finalizersOf(db)).toEqual([FINALIZER]);
  });

  it.concurrent('spares an instance whose restored copy has no status or class yet', async ({ expect }) => {
    const site = await stageSite(lab.kit);
    const { apiVersion, kind, spec } = await site.deleted('db');
    const metadata = { name: 'db', namespace: await lab.kit.namespace() };
    await lab.api.create({ apiVersion, kind, metadata, spec: { externalID: spec.externalID } });
    expect((await site.finish(DB)).stdout).toContain('also claimed by the live');
    expect(site.broker.deletes()).toEqual([]);
  });

  it.concurrent('does not unbind at an instance that was made after the binding was ready', async ({ expect }) => {
    const site = await stageSite(lab.kit);
    const { binding } = await site.binding({ metadata: { name: 'db' }, spec: { externalID: 'abandoned' } }, 'app');
    const lastTransitionTime = binding.metadata.creationTimestamp;
    const status = { conditions: [{ type: 'Ready', status: 'True', lastTransitionTime }] };
    await lab.api.patch(binding, { status }, '/status');
    await secondAfter(lastTransitionTime);
    await site.instance('db');
    await lab.api.delete(binding);
    expect((await site.finish('servicebinding/app')).stdout).toContain(`without ServiceInstance ${site.namespace}/db`);
    expect(site.broker.deletes()).toEqual([]);
  });

  it.concurrent('reports refused credentials, and keeps them out of a snapshot', async ({ expect }) => {
    const site = await stageSite(lab.kit, { authorization: 'Basic rotated' });
    await site.deleted('db');
    expect(await site.user.causes(`${DB} -n ${site.namespace}`)).toContain('external-blocked');
    const { stdout } = await site.user.run(`snapshot -f - -n ${site.namespace}`);
    expect(stdout).toContain('who are you?');
    for (const text of [LOGIN.password, btoa(LOGIN.password), BASIC.slice(6)]) expect(stdout).not.toContain(text);
    expect(site.broker.deletes()).toEqual([]);
  });

  it.concurrent('refuses bad flags without repeating a password', async ({ expect }) => {
    const site = await stageSite(lab.kit);
    await site.deleted('db');
    for (const flags of [
      ['--broker-url', site.broker.url.replace('//', `//catalog:${LOGIN.password}@`)],
      ['--broker-url', `catalog:${LOGIN.password}@127.0.0.1`],
      ['--broker-credentials', fileWith(`{password: "${LOGIN.password}`)],
      ['--broker-credentials', `${site.user.home}/none`],
      ['--broker-ca', fileWith(LOGIN)],
      ['--broker-ca', '/dev/zero'],
    ]) {
      const run = await site.finish(DB, ...flags);
      expect(run.code, run.output).toBe(2);
      expect(run.output).not.toMatch(new RegExp(`${LOGIN.password}|Unexpected`));
    }
    expect(site.broker.calls).toEqual([]);
  });
});
