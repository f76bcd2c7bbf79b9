import { execFile } from 'node:child_process';
import { dirname } from 'node:path';
import { promisify } from 'node:util';
import { describe, it } from 'vitest';
import { View } from '../../src/diagnose/view.ts';
import type { Change } from '../../src/model/change.ts';
import { standIn } from '../../src/model/object.ts';
import { TYPES } from '../../src/model/ref.ts';
import { Snapshot } from '../../src/model/snapshot.ts';
import { startTap } from '../faults/tap.ts';
import type { Manifest } from '../lab/api.ts';
import { User } from '../lab/cli.ts';
import { describeLive } from '../lab/live.ts';
import { chart, configMap, file, ownedBy } from '../lab/manifests.ts';
import { scratchFolder, until } from '../lab/processes.ts';

const ADMISSION = 'admissionregistration.k8s.io/v1';
const PASSWORD = 'hunter2-in-the-chart';
const inNamespace = (namespace: string, manifest: Manifest) => ({
  ...manifest,
  metadata: { ...manifest.metadata, namespace },
});
describeLive('a hang with no deletion timestamp', {}, (lab) => {
  /** With a new home, as Helm would otherwise remember a kind that has gone. */
  async function shell(command: string, env = {}) {
    const { kubeconfig, programs } = lab.kit.cluster;
    const PATH = [dirname(programs.helm), dirname(programs.kubectl), process.env.PATH].join(':');
    const own = { ...new User().env, PATH, HOME: scratchFolder(), KUBECONFIG: kubeconfig, ...env };
    return (await promisify(execFile)('bash', ['--norc', '-c', command], { env: own })).stdout;
  }
  const lastCommand = (output: string, program: string): string =>
    [...output.matchAll(new RegExp(`: {2}(${program} .*)$`, 'gm'))].at(-1)?.[1] ?? 'false';
  const records = async (namespace: string, kind = 'Secret') =>
    (await lab.api.list({ apiVersion: 'v1', kind, metadata: { namespace } })).filter(
      ({ metadata }) => metadata.labels?.owner === 'helm',
    );

  /** Runs a command through a proxy, and returns the requests that it made. */
  async function requestsOf(line: string) {
    const { server, tls, token, kubeconfigFor } = lab.kit.cluster;
    const calls: { name: string; address: string }[] = [];
    const tap = await startTap(
      'kubernetes',
      server,
      ({ call, forward }) => {
        calls.push(call);
        return forward();
      },
      tls,
    );
    const run = await lab.kit.user({ KUBECONFIG: kubeconfigFor({ token }, { server: tap.url }) }).run(line);
    tap.stop();
    return { ...run, calls };
  }

  it('costs a scan no request while nothing is stuck, and new deletions are counted', async ({ expect }) => {
    const namespace = await lab.kit.namespace();
    const empty = await requestsOf('scan');
    await shell(`helm install app ${chart([configMap('settings')])} -n ${namespace}`);
    for (const name of ['a', 'b', 'c', 'd', 'e']) await lab.kit.held(namespace, name, 'example.com/hold');

    const { code, stdout, calls } = await requestsOf('scan');
    expect(code).toBe(0);
    expect(stdout).toMatch(/^Nothing is stuck\.\n\n5 deletions were left out as too recent/);
    expect(calls.length).toBe(empty.calls.length);
    // Discovery, one list of each type, and those that look for temporary changes.
    const addresses = calls.map(({ address }) => address);
    expect(addresses.filter((address) => address.includes('/kube-system/'))).toEqual([]);
    expect(
      calls
        .filter(({ name }) => !name.startsWith('LIST '))
        .map(({ address }) => address)
        .filter((address) => lab.kit.cluster.minorVersion >= 27 || !/^\/(api|apis\/[^/]+)\/v\w+$/.test(address))
        .sort(),
    ).toEqual(['/api', '/apis', '/version']);
    expect(
      [...new Set(addresses.filter((one, index) => addresses.indexOf(one) !== index))]
        .map((one) => one.split('/').at(-1))
        .sort(),
    ).toEqual([
      'customresourcedefinitions',
      'mutatingwebhookconfigurations',
      'namespaces',
      'validatingwebhookconfigurations',
    ]);
    const user = lab.kit.user();
    expect((await user.run('scan -o json')).json().tooRecent).toHaveLength(5);
    expect((await user.run(lastCommand(stdout, 'closeout').slice('closeout '.length))).stdout).toContain(
      '5 objects are stuck',
    );
  });

  // Alone: a type that goes between discovery and its list stops any `delete` beside it, and `scan` reports their exemptions.
  it('names the kind that keeps Helm from uninstalling a release', async ({ expect }) => {
    const [namespace, user] = [await lab.kit.namespace(), lab.kit.user()];
    const crd = await lab.kit.crd('extensions.example.com', 'Addon');
    const secret = { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'login' }, stringData: { a: PASSWORD } };
    const kept = configMap('kept', { annotations: { 'helm.sh/resource-policy': 'keep' } });
    const addon = { apiVersion: 'extensions.example.com/v1', kind: 'Addon', metadata: { name: 'mysql' } };
    await shell(`helm install db ${chart([addon, secret, kept])} -n ${namespace}`);
    const check = `check --helm-release db -n ${namespace}`;
    expect((await user.run(check)).code).toBe(0);
    await lab.api.delete(crd);
    await until(
      'the kind to go',
      async () => (await lab.api.request('GET', '/apis/extensions.example.com/v1')).status === 404,
    );

    const problem = 'Helm cannot uninstall db, as the cluster no longer serves Addon (extensions.example.com/v1)';
    expect(await user.run(check)).toMatchObject({ code: 1, stdout: expect.stringContaining(problem) });
    await expect(shell(`helm uninstall db -n ${namespace}`)).rejects.toThrow('failed to delete release');
    const scan = await user.run(`scan -n ${namespace} --older-than 0s`);
    expect(scan).toMatchObject({ code: 1, stdout: expect.stringContaining(`${problem}  [release-stuck]`) });
    expect((await user.run(`finish --all -n ${namespace} --older-than 0s --yes`)).stdout).toMatch(
      /^secret.* is still uninstalling/,
    );

    const why = await user.run(lastCommand(scan.stdout, 'closeout').slice('closeout '.length));
    expect(why.stdout, scan.stdout + why.stderr).toContain(`Helm release db in ${namespace} has been uninstalling for`);
    expect(why.output + scan.output).not.toContain(PASSWORD);
    expect((await user.follow(why.stdout)).code).toBe(0);
    expect(await records(namespace)).toEqual([]);
    expect(await lab.api.get(inNamespace(namespace, secret))).toBeUndefined();
    expect(await lab.api.get(inNamespace(namespace, kept))).toBeDefined();
  });

  it.concurrent('quotes a failed delete hook, in a release that is stored in ConfigMaps', async ({ expect }) => {
    const [namespace, user, driver] = [await lab.kit.namespace(), lab.kit.user(), { HELM_DRIVER: 'configmap' }];
    const hook = {
      apiVersion: 'batch/v1',
      kind: 'Job',
      metadata: { name: 'cleanup', annotations: { 'helm.sh/hook': 'pre-delete' } },
      spec: {
        backoffLimit: 0,
        template: { spec: { restartPolicy: 'Never', containers: [{ name: 'main', image: 'app' }] } },
      },
    };
    await shell(`helm install app ${chart([hook, configMap('settings')])} -n ${namespace}`, driver);
    const uninstall = shell(`helm uninstall app -n ${namespace}`, driver).catch(String);
    const pod = await until(
      "the hook's pod",
      async () => (await lab.api.list({ apiVersion: 'v1', kind: 'Pod', metadata: { namespace } }))[0],
    );
    const target = `cm/sh.helm.release.v1.app.v1 -n ${namespace}`;
    expect((await user.run(`why ${target}`)).stdout).toContain('hook job/cleanup of app has not finished');

    const state = { terminated: { reason: 'Error', exitCode: 3 } };
    await lab.api.patch(
      pod,
      { status: { phase: 'Failed', containerStatuses: [{ name: 'main', image: 'app', state }] } },
      '/status',
    );
    expect(await uninstall).toContain('cleanup');
    await lab.api.waitFor(inNamespace(namespace, hook), ({ status }) =>
      status.conditions?.some(({ type }) => type === 'Failed'),
    );
    const { findings } = (await user.run(`check --helm-release app -n ${namespace} -o json`)).json();
    expect(findings).toMatchObject([
      { code: 'release-stuck', summary: 'the pre-delete hook job/cleanup of app failed' },
    ]);
    const { stdout } = await user.run(`why ${target} --context lab`);
    expect(stdout).toMatch(/BackoffLimitExceeded[\s\S]*Error, exit code 3/);
    expect(stdout).toMatch(/--no-hooks --kube-context lab\n.*finish it without Helm and its hooks/);

    const lister = await lab.kit.userWith([{ apiGroups: ['*'], resources: ['*'], verbs: ['list'] }]);
    expect((await user.run(`scan -n ${namespace} --older-than 0s --as ${lister}`)).stdout).toContain(
      'could not be read (forbidden)',
    );
    await shell(lastCommand(stdout, 'env'));
    expect(await records(namespace, 'ConfigMap')).toEqual([]);
  });

  it.concurrent('names a dead webhook that refuses the DELETE itself, and Helm with it', async ({ expect }) => {
    const [namespace, user] = [await lab.kit.namespace(), lab.kit.user()];
    const object = inNamespace(namespace, configMap('settings'));
    await shell(`helm install app ${chart([object])} -n ${namespace}`);
    const name = 'validator.example.com';
    await lab.kit.webhook({ resources: ['configmaps'], operations: ['DELETE'], namespace, name, blocks: object });
    await expect(shell(`helm uninstall app -n ${namespace}`)).rejects.toThrow('failed to delete release');
    expect((await user.run(`why secret/sh.helm.release.v1.app.v1 -n ${namespace}`)).stdout).toContain(
      `Helm cannot delete 1 object of app: webhook ${name} blocks`,
    );

    expect(await user.causes(`cm/settings -n ${namespace}`)).toEqual(['delete-refused']);
    const why = await user.run(`why cm/settings -n ${namespace}`);
    expect(why).toMatchObject({ code: 1, stdout: expect.stringContaining(`failed calling webhook "${name}"`) });
    const followed = await user.follow(why.stdout);
    expect(followed.code, followed.output).toBe(0);
    expect(await lab.api.get(object)).toBeUndefined();
    expect((await user.run(`why secret/sh.helm.release.v1.app.v1 -n ${namespace}`)).stdout).toMatch(
      /Helm was interrupted[\s\S]*: {2}helm uninstall app -n \S+\n/,
    );
  });

  it.concurrent('says what a second uninstall would take that is meant to stay', async ({ expect }) => {
    const [namespace, user, keep] = [await lab.kit.namespace(), lab.kit.user(), { 'helm.sh/resource-policy': 'keep' }];
    const [moved, marked, plain] = ['moved', 'marked', 'plain'].map((name) => configMap(name, { namespace }));
    const kept = configMap('kept', { namespace, annotations: keep });
    const other = { apiVersion: 'v1', kind: 'Namespace', metadata: { name: `${namespace}-other` } };
    await shell(`helm install old ${chart([moved, marked, plain, kept, other])} -n ${namespace}`);
    await lab.api.patch(marked, { metadata: { annotations: keep } });
    await lab.api.patch(moved, { metadata: { annotations: { 'meta.helm.sh/release-name': 'heir' } } });
    // As an interrupted uninstall leaves it.
    await lab.api.patch(
      { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'sh.helm.release.v1.old.v1', namespace } },
      { metadata: { labels: { status: 'uninstalling' } } },
    );
    await shell(`helm install heir ${chart([moved])} -n ${namespace}`);

    const { stdout } = await user.run(`why --helm-release old -n ${namespace}`);
    expect
      .soft(stdout)
      .toMatch(
        /also deletes what another release has taken over \(configmap\/moved in \S+\) and what .* \(configmap\/marked in \S+\) and all .* \(namespace\/\S+-other\):\s+helm uninstall old/,
      );
    const { code, output } = await user.run(`finish --helm-release old -n ${namespace} --older-than 0s --yes`);
    const left = await Promise.all([moved, marked, kept, plain].map((one) => lab.api.get(one)));
    expect([code, ...left.map(Boolean)], output).toEqual([0, true, true, true, false]);
  });

  it.concurrent('does not call a release uninstalled while its object in another namespace hangs', async ({
    expect,
  }) => {
    const [namespace, other, user] = [await lab.kit.namespace(), await lab.kit.namespace(), lab.kit.user()];
    const held = configMap('held', { namespace: other, finalizers: ['example.com/hold'] });
    const live = configMap('live', { namespace: other });
    await shell(`helm install far ${chart([held, live])} -n ${namespace}`);
    await lab.api.patch((await records(namespace))[0], { metadata: { labels: { status: 'uninstalling' } } });
    await lab.api.delete(held);
    const finish = `finish --helm-release far -n ${namespace} --older-than 0s --yes`;
    const stuck = await user.run(`${finish} --timeout 2s`);
    expect([stuck.code, (await records(namespace)).length], stuck.output).toEqual([1, 1]);
    const { code, output } = await user.run(`${finish} --abandon example.com/hold`);
    expect([code, await lab.api.get(held), await records(namespace)], output).toEqual([0, undefined, []]);
    expect(await lab.api.get(live)).toBeDefined();
  });

  it.concurrent('quotes a live webhook that denies the DELETE, and leaves what it allows in place', async ({
    expect,
  }) => {
    const [namespace, user] = [await lab.kit.namespace(), lab.kit.user()];
    const [guarded, free] = [await lab.kit.configMap(namespace, 'guarded'), await lab.kit.configMap(namespace, 'free')];
    const { clientConfig, stop } = await lab.kit.webhookServer(({ name }) => ({
      allowed: name === 'free',
      status: { message: 'VMs still exist' },
    }));
    await lab.kit.webhook({
      resources: ['configmaps'],
      operations: ['DELETE'],
      namespace,
      clientConfig,
      blocks: guarded,
    });

    expect((await user.run(`why cm/guarded -n ${namespace}`)).stdout).toMatch(
      /webhook \S+ denies the deletion\n.*VMs still exist/,
    );
    expect(await user.run(`why cm/free -n ${namespace}`)).toMatchObject({
      code: 0,
      stdout: `configmap/free in ${namespace} is not being deleted.\n`,
    });
    const reader = await lab.kit.userWith([{ apiGroups: ['*'], resources: ['*'], verbs: ['get', 'list'] }]);
    expect((await user.run(`why cm/guarded -n ${namespace} --as ${reader}`)).stdout).toContain(
      'allows its deletion was not tried',
    );
    expect(await lab.api.get(free)).toEqual(free);
    stop();
  });

  it.concurrent("names a policy's parameter object that is gone, or that the API server has lost sight of", async ({
    expect,
    skip,
  }) => {
    skip(lab.kit.cluster.minorVersion < 30, 'this server has no admission policies');
    const [namespace, user] = [await lab.kit.namespace(), lab.kit.user()];
    const [live, held] = [
      await lab.kit.configMap(namespace, 'live'),
      await lab.kit.held(namespace, 'held', 'example.com/hold'),
    ];
    const metadata = { name: namespace };
    const matchConstraints = {
      namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': namespace } },
      resourceRules: [
        { apiGroups: [''], apiVersions: ['v1'], operations: ['UPDATE', 'DELETE'], resources: ['configmaps'] },
      ],
    };
    const policy = {
      paramKind: { apiVersion: 'v1', kind: 'ConfigMap' },
      matchConstraints,
      validations: [{ expression: 'true' }],
    };
    const binding = {
      policyName: namespace,
      validationActions: ['Deny'],
      paramRef: { name: 'limits', parameterNotFoundAction: 'Deny' },
    };
    await lab.api.create({ apiVersion: ADMISSION, kind: 'ValidatingAdmissionPolicy', metadata, spec: policy });
    const bind = () =>
      lab.api.create({ apiVersion: ADMISSION, kind: 'ValidatingAdmissionPolicyBinding', metadata, spec: binding });
    const bound = await bind();
    const named = `its parameter, ConfigMap ${namespace}/limits, does not exist`;
    await until('the policy to take effect', () => lab.kit.isBlocked(live, 'DELETE'));

    await expect.poll(async () => (await user.run(`why cm/held -n ${namespace}`)).stdout).toContain(named);
    const { stdout } = await user.run(`why cm/live -n ${namespace}`);
    expect(stdout).toContain(named);

    // From here on this API server follows no ConfigMap for a policy, so no other test may use one as a parameter.
    await lab.api.delete(bound);
    await until('the binding to go', async () => !(await lab.kit.isBlocked(live, 'DELETE')));
    await lab.kit.configMap(namespace, 'limits');
    await bind();
    await expect
      .poll(async () => (await user.run(`why cm/live -n ${namespace}`)).stdout)
      .toContain(`ConfigMap ${namespace}/limits, exists, but the API server does not see it`);

    await shell(lastCommand(stdout, 'kubectl'));
    await until('the policy to let go', async () => !(await lab.kit.isBlocked(held)));
  });

  it.concurrent('says that the collector took an object whose owner is in another namespace', async ({ expect }) => {
    const [home, namespace, user] = [await lab.kit.namespace(), await lab.kit.namespace(), lab.kit.user()];
    const owner = await lab.kit.configMap(home, 'owner');
    await lab.api.deleting(
      await lab.kit.configMap(namespace, 'held', { ...ownedBy(owner), finalizers: ['example.com/hold'] }),
    );
    await lab.api.gone(await lab.kit.configMap(namespace, 'copy', ownedBy(owner)));

    const said = `the garbage collector deleted it, as its owner, ConfigMap ${home}/owner, is in another namespace`;
    await expect.poll(async () => (await user.run(`why cm/copy -n ${namespace}`)).stdout).toContain(said);
    expect((await user.run(`why cm/held -n ${namespace} -o json`)).json().notes).toMatchObject([
      { code: 'owner-invalid', summary: said },
    ]);
    expect((await user.run(`why secret/copy -n ${namespace}`)).stdout).not.toContain('collector');
  });

  it.concurrent('says that the collector never takes a cluster-scoped dependent, and that its owner waits', async ({
    expect,
  }) => {
    const [namespace, user] = [await lab.kit.namespace(), lab.kit.user()];
    const owner = await lab.kit.configMap(namespace, 'owner');
    const metadata = { name: namespace, ...ownedBy(owner, { blockOwnerDeletion: true }) };
    const role = await lab.api.create({ apiVersion: 'rbac.authorization.k8s.io/v1', kind: 'ClusterRole', metadata });
    const why = () => user.run(`why clusterrole/${namespace}`);
    await expect
      .poll(why)
      .toMatchObject({ code: 0, stdout: expect.stringMatching(/will never delete it[\s\S]*OwnerRefInvalidNamespace/) });

    await lab.api.delete(owner, { propagationPolicy: 'Foreground' });
    const ofOwner = await user.run(`why cm/owner -n ${namespace}`);
    expect(ofOwner.stdout).toContain(`it waits for clusterrole/${namespace}, whose owner reference is invalid`);
    await user.follow(ofOwner.stdout);
    const left = await why();
    expect(left).toMatchObject({ code: 1, stdout: expect.stringContaining('has outlived its owner') });
    await user.follow(left.stdout);
    expect(await lab.api.get(role)).toBeUndefined();
  });

  it.concurrent('quotes the kubelet of a ready node that cannot kill a pod', async ({ expect }) => {
    const [namespace, user] = [await lab.kit.namespace(), lab.kit.user()];
    const conditions = [{ type: 'Ready', status: 'True', lastHeartbeatTime: new Date().toISOString() }];
    await lab.api.create({ apiVersion: 'v1', kind: 'Node', metadata: { name: 'ready' }, status: { conditions } });
    const pod = await lab.kit.pod(namespace, 'web', { spec: { nodeName: 'ready' } });
    await lab.api.delete(pod);
    expect(await user.causes(`pod/web -n ${namespace}`)).toEqual(['controller-running']);

    const message = 'error killing pod: failed to "KillContainer" for "main": context deadline exceeded';
    await lab.api.create({
      apiVersion: 'v1',
      kind: 'Event',
      metadata: { name: 'web.1', namespace },
      involvedObject: { apiVersion: 'v1', kind: 'Pod', namespace, name: 'web', uid: pod.metadata.uid },
      ...{ type: 'Warning', reason: 'FailedKillPod', message, source: { component: 'kubelet', host: 'ready' } },
      lastTimestamp: new Date().toISOString(),
    });
    const { stdout } = await user.run(`why pod/web -n ${namespace}`);
    expect(stdout).toContain('the kubelet on node ready is ready, but has not stopped it');
    expect(stdout).toContain(message);
    await shell(lastCommand(stdout, 'kubectl'));
    expect(await lab.api.get(pod)).toBeUndefined();
  });

  it.concurrent('lists a claim with no owner and no user among the orphans, and keeps it', async ({ expect }) => {
    const [namespace, user] = [await lab.kit.namespace(), lab.kit.user()];
    const spec = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } };
    const [unused] = await Promise.all(
      ['unused', 'mounted', 'paused', 'data-db-3'].map((name) =>
        lab.api.create({ apiVersion: 'v1', kind: 'PersistentVolumeClaim', metadata: { name, namespace }, spec }),
      ),
    );
    const mounting = (claimName: string) => ({ volumes: [{ name: 'data', persistentVolumeClaim: { claimName } }] });
    await lab.kit.pod(namespace, 'web', { spec: mounting('mounted') });
    const paused = await lab.kit.deployment(namespace, 'paused', { replicas: 0, pod: mounting('paused') });
    const { selector, template } = paused.spec;
    await lab.api.create({
      apiVersion: 'apps/v1',
      kind: 'StatefulSet',
      metadata: { name: 'db', namespace },
      spec: { replicas: 0, selector, template, volumeClaimTemplates: [{ metadata: { name: 'data' }, spec }] },
    });

    const orphans = async (flags: string) => (await user.run(`orphans -n ${namespace} -o json${flags}`)).json().orphans;
    expect(await orphans('')).toEqual([]);
    expect(await orphans(' --older-than 0s')).toMatchObject([
      { code: 'unused-claim', object: { name: 'unused' }, kept: expect.stringContaining('may hold data') },
    ]);
    await user.run(`orphans -n ${namespace} --older-than 0s --delete --yes`);
    expect((await lab.api.get(unused)).metadata.deletionTimestamp).toBeUndefined();
  });
});

describe('a file', () => {
  const deletedAgo = (duration: number) => new Date(Date.now() - duration).toISOString();

  it('with a namespace that has been deleting for days does not promise an end', async ({ expect }) => {
    const metadata = { name: 'olm', uid: '1', deletionTimestamp: deletedAgo(3 * 86_400_000) };
    const namespace = {
      apiVersion: 'v1',
      kind: 'Namespace',
      metadata,
      spec: { finalizers: ['kubernetes'] },
      status: { phase: 'Terminating' },
    };
    const { code, stdout } = await new User().run(`why ns/olm --from ${file([namespace])}`);
    expect(code).toBe(1);
    expect(stdout).toContain('the file does not show why');
    expect(stdout).not.toMatch(/by itself|is working on it/);
  });

  it('shows an object that the collector will take, and how to keep it', async ({ expect }) => {
    const owner = configMap('owner', { namespace: 'home', uid: '1' });
    const namesake = configMap('owner', { namespace: 'shop', uid: '2' });
    const copy = configMap('copy', { namespace: 'shop', uid: '3', ...ownedBy(owner) });
    const { stdout } = await new User().run(`why cm/copy -n shop --from ${file([owner, namesake, copy])}`);
    expect(stdout).toMatch(/will delete it, as its owner, ConfigMap home\/owner,[\s\S]*kubectl patch configmap\/copy/);
  });
});

describe('an API that may ignore a dry run', () => {
  const apiService = (name: string, spec: object) => ({
    ...standIn({ type: TYPES.apiServices, apiVersion: 'apiregistration.k8s.io/v1', kind: 'APIService', name }),
    body: { spec },
  });
  const service = { name: 'api', namespace: 'kube-system' };
  const forbidden = { items: [], gaps: [{ resource: TYPES.apiServices, reason: 'forbidden' as const }] };
  const listed = (name: string, spec: object) => ({ items: [apiService(name, spec)], gaps: [] });

  it.for([
    ['an aggregated API', 'example.com/v1', listed('v1.example.com', { service }), ['touch']],
    ['one whose group looks built in', 'wardle/v1', listed('v1.wardle', { service }), ['touch']],
    ['one that cannot be told from a CRD', 'example.com/v1', forbidden, ['touch']],
    ['a CRD', 'example.com/v1', listed('v1.example.com', {}), ['delete', 'release', 'touch']],
  ] as const)('is told by its APIService: %s', ([, apiVersion, listing, sent], { expect }) => {
    const snapshot = new Snapshot({ types: new Map(), gaps: [] }, 0, 'consistent');
    snapshot.set({ kind: 'list', query: { type: TYPES.apiServices } }, listing);
    const view = new View(snapshot, { dryRuns: true, providers: false });
    const object = standIn({ type: 'things', apiVersion, kind: 'Thing', name: 'one' });
    const changes: Change[] = [
      { op: 'delete', object },
      { op: 'release', object, finalizer: 'a' },
      { op: 'touch', object },
    ];
    for (const change of changes) view.probe(change);
    expect([...view.needs.values()].map((need) => need.kind === 'probe' && need.query.op)).toEqual(sent);
  });
});
