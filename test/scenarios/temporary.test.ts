import { readFileSync } from 'node:fs';
import { it, onTestFinished } from 'vitest';
import type { Call } from '../faults/call.ts';
import { type Exchange, type Reply, startTap } from '../faults/tap.ts';
import type { Manifest } from '../lab/api.ts';
import { describeLive } from '../lab/live.ts';
import { until } from '../lab/processes.ts';

const HOLD = 'example.com/hold';
const TOO_MANY_TO_RECORD = 21;

const isRelease = ({ name }: Call) => name === 'PATCH configmaps';
const isEdit = ({ name }: Call) => /^PATCH \w+webhookconfigurations$/.test(name);
const isRestore = (call: Call) => isEdit(call) && call.body.includes('"remove"');
const answer = (status: number, body: object = { kind: 'Status' }): Reply => ({
  status,
  headers: { 'content-type': 'application/json' },
  body: Buffer.from(JSON.stringify(body)),
});

// One run may restore what another has left, so these run one at a time.
describeLive('temporary changes', { controllers: 'namespace,serviceaccount' }, (lab) => {
  /** Stuck ConfigMaps behind a dead webhook, and a user whose calls pass through `intercept`. */
  async function stage(count = 1) {
    const { kit, api } = lab;
    const namespace = await kit.namespace();
    const held = await Promise.all(Array.from({ length: count }, (_, n) => kit.held(namespace, `c${n}`, HOLD)));
    const webhook = await kit.webhook({ resources: ['configmaps'], namespace, blocks: held[0] });
    const tap = await startTap('kubernetes', kit.cluster.server, (one) => story.intercept(one), kit.cluster.tls);
    onTestFinished(async () => {
      tap.stop();
      await api.delete(webhook);
    });
    const story = {
      namespace,
      held,
      webhook,
      before: await kit.settled(webhook),
      user: kit.user({ KUBECONFIG: kit.cluster.kubeconfigFor({ token: kit.cluster.token }, { server: tap.url }) }),
      finish: `finish --all -n ${namespace} --older-than 0s --abandon ${HOLD} --yes`,
      intercept: ({ forward }: Exchange): Promise<Reply | undefined> => forward(),
      now: () => kit.settled(webhook),
      left: async () => (await Promise.all(held.map((object) => api.get(object)))).filter(Boolean).length,
      heal() {
        story.intercept = ({ forward }) => forward();
      },
      async killAt(isLast: (call: Call) => boolean, command?: string) {
        const { child, ended } = story.user.spawn(command ?? story.finish);
        story.intercept = async ({ call, forward }) => {
          if (isLast(call)) child.kill('SIGKILL');
          return child.killed ? undefined : forward();
        };
        await ended;
        story.heal();
      },
    };
    return story;
  }

  it.for([
    ['before its first release', isRelease, TOO_MANY_TO_RECORD],
    ['after its last release', isRestore, 0],
  ] as const)(
    'restores, with no journal, the exemption of many objects by a run that was killed %s',
    async ([, isLast, left], { expect }) => {
      const story = await stage(TOO_MANY_TO_RECORD);
      await story.killAt(isLast);
      expect(await story.left()).toBe(left);
      expect(await story.now()).not.toEqual(story.before);

      const run = await lab.kit.user().run(story.finish);

      expect(run.code, run.output).toBe(0);
      expect(await story.left()).toBe(0);
      expect(await story.now()).toEqual(story.before);
    },
  );

  it("leaves another run's exemption for other objects, and exits 1 while it cannot restore that of the run it completes", async ({
    expect,
  }) => {
    const story = await stage(TOO_MANY_TO_RECORD);
    await story.killAt(isRelease);
    const exempt = await story.now();
    expect((await story.user.run('finish cm/other -n default --yes')).code).toBe(0);
    expect(await story.now()).toEqual(exempt);

    story.intercept = async ({ call, forward }) => (isRestore(call) ? answer(403) : forward());
    const run = await story.user.run(story.finish);

    expect([run.code, await story.left()], run.output).toEqual([1, 0]);
    story.heal();
    expect((await story.user.follow(run.stdout)).code).toBe(0);
    expect(await story.now()).toEqual(story.before);
  });

  it('restores the exemption by a killed run of the same command, although its object is still there', async ({
    expect,
  }) => {
    const story = await stage();
    const command = `${story.finish} -l !spared`;
    await story.killAt(isRelease, command);
    await lab.api.patch(story.held[0], { metadata: { labels: { spared: 'yes' } } });

    expect((await story.user.run(command)).code).toBe(0);

    expect([await story.now(), await story.left()]).toEqual([story.before, 1]);
  });

  it('exits 1 while it may not list a policy that a killed run has changed', async ({ expect, skip }) => {
    skip(lab.kit.cluster.minorVersion < 30, 'this server has no admission policies');
    const story = await stage();
    await lab.api.patch(story.webhook, { webhooks: [] });
    const [name, [held]] = [story.namespace, story.held];
    const common = { apiVersion: 'admissionregistration.k8s.io/v1', metadata: { name } };
    const resourceRules = [{ apiGroups: [''], apiVersions: ['*'], operations: ['UPDATE'], resources: ['configmaps'] }];
    const validations = [{ expression: `request.namespace != '${name}'` }];
    await lab.api.create({
      ...{ ...common, kind: 'ValidatingAdmissionPolicy' },
      spec: { matchConstraints: { resourceRules }, validations },
    });
    await lab.api.create({
      ...{ ...common, kind: 'ValidatingAdmissionPolicyBinding' },
      spec: { policyName: name, validationActions: ['Deny'] },
    });
    const line = `finish cm/c0 -n ${name} --abandon ${HOLD} --exempt validatingadmissionpolicy/${name}`;
    await until('the policy to take effect', async () =>
      (await story.user.run(`${line} --dry-run`)).stdout.includes(`policy ${name}`),
    );
    const isPolicy = ({ address }: Call) => address.includes('validatingadmissionpolicies');
    await story.killAt((call) => isPolicy(call) && call.body.includes('"remove"'), `${line} --yes`);
    await lab.api.gone(held);

    story.intercept = async ({ call, forward }) => (isPolicy(call) ? answer(403) : forward());
    const { code, stdout } = await story.user.run(`${line} --yes`);
    expect([code, stdout]).toEqual([1, expect.stringContaining('may have left a temporary change')]);
    story.heal();
    expect((await story.user.run(`${line} --yes`)).code).toBe(0);
  });

  it('exits 1 while it cannot read a webhook that the journal shows a killed run to have changed', async ({
    expect,
  }) => {
    const story = await stage();
    await story.killAt(isRestore);
    const [run] = /\d{8}-\d{6}-\w{6}/.exec((await story.user.run('history')).stdout) ?? [];
    const blind = ({ call, forward }: Exchange) =>
      call.address.includes('webhookconfigurations') ? Promise.resolve(answer(403)) : forward();
    story.intercept = blind;

    for (const line of [story.finish, `undo ${run} --dry-run`]) {
      const { code, stdout } = await story.user.run(line);
      expect([code, stdout]).toEqual([1, expect.stringContaining(`${run} may have left a temporary change`)]);
    }

    story.heal();
    await story.user.run(`undo ${run} --temporary --yes`);
    expect(await story.now()).toEqual(story.before);
    story.intercept = blind;
    expect((await story.user.run(story.finish)).stdout).not.toContain('may have left');
  });

  it('names what it could not restore, though Ctrl-C follows a failure', async ({ expect }) => {
    const story = await stage();
    const run = story.user.start(story.finish);
    let isExempt = false;
    story.intercept = async ({ call, forward }) => {
      if (isRestore(call)) run.interrupt();
      if (isRestore(call) || (isExempt && call.address === '/apis')) return answer(403);
      isExempt ||= isEdit(call);
      return forward();
    };
    const { code, stderr } = await run.ended;
    expect([code, stderr]).toEqual([130, expect.stringMatching(/Not restored: .*\n.*Then restore it: +closeout undo/)]);
  });

  it('says at the first Ctrl-C that it is restoring, and at the second what is still open and how to restore it', async ({
    expect,
  }) => {
    const story = await stage();
    const { child, seen, ended } = story.user.spawn(story.finish);
    story.intercept = async ({ call, forward, abandoned }) => {
      if (isRestore(call)) {
        child.kill('SIGINT');
        return abandoned.then(() => undefined);
      }
      const reply = await forward();
      if (isEdit(call)) child.kill('SIGINT');
      return reply;
    };
    await ended;
    story.heal();

    const { name } = story.webhook.webhooks[0];
    expect(seen.stderr).toContain(`Restoring webhook ${name}`);
    expect(seen.stderr).toContain(`webhook ${name} still has closeout's exemption`);
    expect((await lab.kit.user().follow(seen.stderr)).code).toBe(0);
    expect([await story.now(), await story.left()]).toEqual([story.before, 1]);
  });

  it.for([
    ['a 401', async () => answer(401)],
    ['an outage', async () => undefined],
    [
      'a change of cluster',
      async ({ call, forward }: Exchange) =>
        call.address.endsWith('/namespaces/kube-system')
          ? answer(200, { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'kube-system', uid: 'another' } })
          : forward(),
    ],
  ] as const)('says what is still in place, and how to restore it, after %s', async ([, fault], { expect }) => {
    const story = await stage();
    story.intercept = async ({ call, forward }) => {
      if (isEdit(call)) story.intercept = fault;
      return forward();
    };

    const run = await story.user.run(story.finish);

    expect(run.code).toBe(2);
    expect(run.stderr).toContain(`webhook ${story.webhook.webhooks[0].name} still has closeout's exemption`);
    expect(await story.now()).not.toEqual(story.before);
    story.heal();
    expect((await story.user.follow(run.stderr)).code).toBe(0);
    expect([await story.now(), await story.left()]).toEqual([story.before, 1]);
  });

  it.for(['/namespaces/kube-system', '/apis'])(
    'restores although %s can no longer be read',
    async (path, { expect }) => {
      const story = await stage();
      const deny = async ({ call, forward }: Exchange) => (call.address.endsWith(path) ? answer(403) : forward());
      story.intercept = async ({ call, forward }) => {
        if (isEdit(call)) story.intercept = deny;
        return forward();
      };

      const run = await story.user.run(story.finish);

      expect([run.code, await story.now(), await story.left()]).toEqual([2, story.before, 1]);
    },
  );

  it('leaves a namespace that a killed run made again, once a tool has adopted it', async ({ expect }) => {
    const record = {
      formatVersion: 1,
      run: 'r',
      expires: '2020-01-01T00:00:00Z',
      bypass: { via: 'namespace' },
      objects: [],
    };
    const key = 'closeout.dev/opening-r-1';
    const namespace = lab.kit.namespaceRef('adopted');
    const made = { name: 'adopted', annotations: { [key]: JSON.stringify(record) } };
    await lab.api.create({ ...namespace, metadata: made }, 'closeout');
    await lab.api.apply({ ...namespace, metadata: { name: 'adopted', labels: { team: 'a' } } }, 'argocd-controller');
    const { output } = await lab.kit.user().run('finish cm/none -n default --yes');
    expect((await lab.api.get(namespace))?.status.phase, output).toBe('Active');
    await lab.api.patch(namespace, { metadata: { annotations: { [key]: null } } });
  });

  it('reports and restores a change whose record does not say where its objects are', async ({ expect }) => {
    const [namespace, user] = [await lab.kit.namespace(), lab.kit.user()];
    const deployment = await lab.kit.deployment(namespace, 'app', { replicas: 0 });
    const record = {
      formatVersion: 1,
      run: 'r',
      expires: '2100-01-01T00:00:00Z',
      bypass: { via: 'scale', from: 0, to: 1 },
    };
    const object = { type: 'configmaps', namespace, name: 'a', uid: '1' };
    const annotations = {
      'closeout.dev/opening-r-1': JSON.stringify({ ...record, objects: [object] }),
      'closeout.dev/opening-r-2': JSON.stringify({
        ...record,
        objects: [{ ...object, apiVersion: '../v1', kind: 'A' }],
      }),
    };
    await lab.api.patch(deployment, { metadata: { annotations } });
    const [scan, orphans] = [await user.run('scan'), await user.run('orphans')];
    expect([scan.code, scan.output]).toEqual([1, expect.stringContaining('closeout undo r --temporary')]);
    expect(orphans.code, orphans.output).not.toBe(2);
    expect((await user.run('undo r --temporary --yes')).code).toBe(0);
    expect(JSON.stringify((await lab.api.get(deployment)).metadata.annotations ?? {})).not.toContain('closeout');
  });

  it('restores in reverse order', async ({ expect }) => {
    const story = await stage();
    const second = await lab.kit.webhook({ resources: ['configmaps'], namespace: story.namespace, mutating: true });
    onTestFinished(() => lab.api.delete(second));
    const restored: string[] = [];
    story.intercept = ({ call, forward }) => {
      if (isRestore(call)) restored.push(/opening-[\w-]+-(\d+)"/.exec(call.body)?.[1] ?? '');
      return forward();
    };
    expect((await story.user.run(story.finish)).code).toBe(0);
    expect(restored.filter(Boolean)).toEqual(['2', '1']);
    expect(await story.now()).toEqual(story.before);
  });

  /** What a killed run leaves on a server that has no matchConditions. */
  async function leaveWideExemption(webhook: Manifest, bypass: object, patch: object) {
    const record = { formatVersion: 1, run: 'r', expires: '2100-01-01T00:00:00Z', objects: [], formerManagers: [] };
    const value = JSON.stringify({ ...record, bypass: { ...bypass, webhook: webhook.webhooks[0].name } });
    const body = [patch, { op: 'add', path: '/metadata/annotations', value: { 'closeout.dev/opening-r-1': value } }];
    const path = `${await lab.api.path(webhook)}?fieldManager=closeout`;
    await lab.api.request('PATCH', path, body, 'application/json-patch+json');
  }

  it('restores the exemption of a whole namespace, although other objects there are stuck', async ({ expect }) => {
    const story = await stage(2);
    const selector = { key: 'kubernetes.io/metadata.name', values: [story.namespace] };
    await leaveWideExemption(
      story.webhook,
      { via: 'selector', field: 'namespaceSelector', ...selector },
      {
        op: 'add',
        path: '/webhooks/0/namespaceSelector/matchExpressions',
        value: [{ ...selector, operator: 'NotIn' }],
      },
    );
    await until('the exemption to take effect', async () => !(await lab.kit.isBlocked(story.held[0])));

    const run = await story.user.run(`finish cm/c0 -n ${story.namespace} --abandon ${HOLD} --yes`);

    expect([run.code, await story.left()], run.output).toEqual([0, 1]);
    expect((await story.now()).webhooks).toEqual(story.before.webhooks);
  });

  it('leaves a failurePolicy that its owner has applied since', async ({ expect }) => {
    const { webhook, user, now } = await stage();
    const ignore = { op: 'add', path: '/webhooks/0/failurePolicy', value: 'Ignore' };
    await leaveWideExemption(webhook, { via: 'failure-policy' }, ignore);
    const webhooks = [{ ...webhook.webhooks[0], failurePolicy: 'Ignore' }];
    await lab.api.apply({ ...webhook, metadata: { name: webhook.metadata.name }, webhooks }, 'helm');

    expect((await user.run('undo r --temporary --yes')).code).toBe(0);

    const after = await now();
    expect([after.webhooks, after.metadata.annotations]).toEqual([webhooks, undefined]);
    expect((await user.run('undo r --temporary --yes')).code).toBe(2);
  });

  it('reports and restores the exemption that release 0.1.0 stored', async ({ expect }) => {
    const stored = JSON.parse(readFileSync('test/released/fixtures/0.1.0/annotated.json', 'utf8')).webhookConfiguration;
    const { uid: _uid, resourceVersion: _version, ...metadata } = stored.metadata;
    const webhook = await lab.api.create({ ...stored, metadata });
    const { matchConditions: _exemption, ...original } = stored.webhooks[0];
    const user = lab.kit.user();

    const scan = await user.run('scan -n default -o json');
    expect(scan.code).toBe(1);
    expect(scan.json().openGuards).toMatchObject([{ run: '20261226-085635-b04d62', webhook: original.name }]);
    expect((await user.run('finish --all -n default --yes')).code).toBe(0);

    const after = await lab.api.get(webhook);
    expect([after.webhooks, after.metadata.annotations]).toEqual([[original], undefined]);
    expect(after.metadata.managedFields.map(({ manager }: Manifest) => manager)).not.toContain('closeout');
  });
});
