import { join } from 'node:path';
import { it } from 'vitest';
import type { Manifest } from '../lab/api.ts';
import { TestClock } from '../lab/clock.ts';
import { findingsOf } from '../lab/findings.ts';
import { uniqueName } from '../lab/kit.ts';
import { describeLive } from '../lab/live.ts';
import { chart, configMap, file } from '../lab/manifests.ts';
import { Operator } from '../lab/operator.ts';

describeLive('check and delete', {}, (lab) => {
  const findings = findingsOf(lab);

  /** Each stages one cluster. It returns what to delete in kubectl's words, and what the cleanup needs that goes with it. */
  type Stage = (operator: Operator, namespace: string) => Promise<{ target: string; needed: Manifest }>;
  const HANGS_BY_ORDER: Record<string, [string, Stage]> = {
    'the operator is in the namespace': [
      'controller-gone',
      async (operator, namespace) => {
        await operator.install(namespace);
        await operator.database(namespace, 'a');
        return { target: `ns/${namespace}`, needed: await operator.pod() };
      },
    ],
    'the credentials are in the namespace': [
      'dependency-missing',
      async (operator, namespace) => {
        await operator.install(await lab.kit.namespace());
        const needed = await lab.api.create({
          apiVersion: 'v1',
          kind: 'Secret',
          metadata: { name: 'creds', namespace },
        });
        await operator.database(namespace, 'a', { secretRef: { name: 'creds' } });
        return { target: `ns/${namespace}`, needed };
      },
    ],
    "the operator's rights are in the namespace": [
      'dependency-missing',
      async (operator, namespace) => {
        const manifests = await operator.install(await lab.kit.namespace(), namespace);
        await operator.database(namespace, 'a');
        return {
          target: `ns/${namespace}`,
          needed: manifests.find(({ metadata }) => metadata.namespace === namespace),
        };
      },
    ],
    'one manifest has the operator and its CRD, and an owner holds the instance': [
      'controller-gone',
      async (operator, namespace) => {
        const manifests = await operator.install(namespace);
        const owner = await lab.kit.configMap(namespace, 'owner');
        await operator.database(
          namespace,
          'a',
          {},
          { ownerReferences: [{ apiVersion: 'v1', kind: 'ConfigMap', name: 'owner', uid: owner.metadata.uid }] },
        );
        const target = `-f ${file([...manifests, operator.crd(), configMap('owner', { namespace })])}`;
        return { target, needed: await operator.pod() };
      },
    ],
  };

  it.concurrent.for(Object.entries(HANGS_BY_ORDER))('%s', async ([, [code, stage]], { expect }) => {
    const staged = async () => {
      const [operator, namespace] = [new Operator(lab.kit), await lab.kit.namespace()];
      return { operator, namespace, ...(await stage(operator, namespace)) };
    };
    const [careless, careful] = await Promise.all([staged(), staged()]);
    await expect.poll(() => findings(careful.target)).toEqual({ code: 1, found: [`hang ${code} by order`] });

    const [resumeCareless, resumeCareful] = [careless.operator.holdCleanups(), careful.operator.holdCleanups()];
    await lab.kit.cluster.kubectl('delete', ...careless.target.split(' '), '--wait=false');
    // The cleanup lasts until closeout has nothing more to do but wait.
    const run = await lab.kit.user({}, new TestClock(resumeCareful)).run(`delete ${careful.target} --yes`);

    expect(run.code, run.output).toBe(0);
    expect(careful.operator.databases.size).toBe(0);
    expect(
      await lab.kit.cluster.kubectl('get', ...careful.target.split(' '), '--ignore-not-found').catch(() => ''),
    ).toBe('');
    const stuck = careless.operator.manifest(careless.namespace, 'a');
    await lab.api.deleting(stuck);
    await lab.api.gone(careless.needed);
    resumeCareless();
    if (careless.needed.kind !== 'Pod') await careless.operator.failure();
    expect(await lab.api.finalizersOf(stuck)).toEqual([careless.operator.finalizer]);
  });

  it.concurrent('refuses to strand objects or a webhook elsewhere, and deletes nothing', async ({ expect }) => {
    const [operator, home, elsewhere] = [new Operator(lab.kit), await lab.kit.namespace(), await lab.kit.namespace()];
    await operator.install(home);
    const [own, other] = [await operator.database(home, 'a'), await operator.database(elsewhere, 'b')];
    await lab.api.create({
      apiVersion: 'v1',
      kind: 'Service',
      metadata: { name: 'hook', namespace: home },
      spec: { selector: { 'app.kubernetes.io/name': operator.name }, ports: [{ port: 443 }] },
    });
    await lab.kit.webhook({
      resources: ['ingresses'],
      namespace: elsewhere,
      clientConfig: { service: { namespace: home, name: 'hook' } },
    });
    expect((await findings(`ns/${home}`)).found).toEqual([
      'hang controller-gone by order',
      'breakage controller-lost',
      'breakage backend-lost',
    ]);
    expect((await findings(`crd/databases.${operator.group}`)).found).toEqual(['leak instances-destroyed']);

    const user = lab.kit.user();
    const snapshot = join(user.home, 'snapshot.json');
    await user.run(`snapshot -f ${snapshot}`);
    expect(await findings(`ns/${home} --from ${snapshot}`)).toEqual(await findings(`ns/${home}`));

    const blind = await lab.kit.userWith([{ apiGroups: ['', 'apps'], resources: ['*'], verbs: ['*'] }]);
    expect((await user.run(`delete deploy/${operator.name} -n ${home} --yes --as ${blind}`)).stdout).toContain(
      '--abandon unseen',
    );

    const refused = await user.run(`delete ns/${home} --yes`);
    expect([refused.code, await lab.api.get(own)]).toEqual([1, own]);
    expect(refused.stdout).toMatch(
      /anyway \(.* stay stuck when they are deleted; every request that \S+ checks fails\)/,
    );
    expect((await user.follow(refused.stdout)).code).toBe(0);
    expect(await lab.api.get(other)).toEqual(other);
  });

  it.concurrent("undo says that it cannot bring back what a controller's cleanup removed", async ({ expect }) => {
    const [operator, namespace, user] = [new Operator(lab.kit), await lab.kit.namespace(), lab.kit.user()];
    await operator.install(await lab.kit.namespace());
    await operator.database(namespace, 'a');
    const deleted = await user.run(`delete ${operator.crd().metadata.name}/a -n ${namespace} --yes -o json`);
    const undone = await user.run(`undo ${deleted.json().run} --yes -o json`);
    expect([undone.code, undone.json().irreversible]).toEqual([1, [expect.stringContaining(operator.finalizer)]]);
  });

  it.concurrent('stops before the operator if a wave cannot end', async ({ expect }) => {
    const [operator, namespace] = [new Operator(lab.kit), await lab.kit.namespace()];
    const [deployment] = await operator.install(namespace);
    operator.holdCleanups();
    await operator.database(namespace, 'a');
    const run = await lab.kit.user().run(`delete ns/${namespace} --yes --timeout 3s`);
    expect(run.code).toBe(1);
    expect(run.stdout).toMatch(/is running, so closeout leaves the finalizer to it[\s\S]*Timed out/);
    expect((await lab.api.get(lab.kit.namespaceRef(namespace))).status.phase).toBe('Active');
    expect(await lab.api.get(deployment)).toBeDefined();
  });

  it.concurrent.for(['behind a dead webhook', 'after 25 others'])(
    'does not empty a namespace that is protected %s',
    async (where, { expect }) => {
      const [isBehind, prefix] = [where.includes('dead'), uniqueName('preview')];
      const names = Array.from({ length: isBehind ? 1 : 26 }, (_, n) => `${prefix}-${10 + n}`);
      const namespace = (await Promise.all(names.map((name) => lab.kit.namespace(name)))).at(-1);
      const content = await lab.kit.configMap(namespace, 'a', { finalizers: ['results.tekton.dev/taskrun'] });
      const check = { resources: ['namespaces'], operations: ['DELETE'], namespace };
      const dead = isBehind ? await lab.kit.webhook({ ...check, mutating: true }) : undefined;
      const { clientConfig } = await lab.kit.webhookServer(() => ({ allowed: false }));
      const guard = await lab.kit.webhook({ ...check, clientConfig, blocks: lab.kit.namespaceRef(namespace) });
      const line = `delete ns ${names.join(' ')} --yes`;

      const run = await lab.kit.user().run(line);

      expect([run.code, await lab.api.get(content)], run.output).toEqual([1, content]);
      expect(run.stdout).toContain('denies the request');
      await lab.api.delete(guard);
      if (!dead) return;
      expect((await lab.kit.user().run(line)).code).toBe(0);
      expect((await lab.api.get(dead)).webhooks).toEqual(dead.webhooks);
      await lab.api.delete(dead);
    },
  );

  it.concurrent('predicts a controller and a webhook that are dead already, and finishes what hangs on them', async ({
    expect,
  }) => {
    const namespace = await lab.kit.namespace();
    const object = await lab.kit.configMap(namespace, 'a', { finalizers: ['results.tekton.dev/taskrun'] });
    const webhookConfig = await lab.kit.webhook({
      resources: ['configmaps'],
      operations: ['UPDATE', 'DELETE'],
      namespace,
      blocks: object,
    });
    expect(new Set((await findings(`cm/a -n ${namespace}`)).found)).toEqual(
      new Set(['hang controller-gone', 'hang webhook-unreachable']),
    );
    expect(await lab.api.get(object)).toEqual(object);
    const run = await lab.kit.user().run(`delete cm/a -n ${namespace} --yes`);
    expect([run.code, await lab.api.get(object), (await lab.api.get(webhookConfig)).webhooks], run.output).toEqual([
      0,
      undefined,
      webhookConfig.webhooks,
    ]);
  });

  it.concurrent('has one line and a note for a healthy namespace and release, with an operator that stays', async ({
    expect,
  }) => {
    const [operator, namespace] = [new Operator(lab.kit), await lab.kit.namespace()];
    await operator.install(await lab.kit.namespace());
    const [deployment] = new Operator(lab.kit).manifests(namespace);
    await lab.kit.cluster.helm(
      'install',
      'app',
      chart([deployment, configMap('settings'), operator.manifest(namespace, 'a')]),
      '-n',
      namespace,
    );
    for (const target of [`ns/${namespace}`, `--helm-release app -n ${namespace}`]) {
      const run = await lab.kit.user().run(`check ${target}`);
      expect([run.code, run.stdout]).toEqual([
        0,
        expect.stringMatching(
          /^Deleting \d+ objects shows no sign of a hang, breakage or leak.\n\nNotes:\n.* will run its cleanup for \S+\n$/,
        ),
      ]);
    }
  });

  it.concurrent('clears the way for Helm, and finds a release that is uninstalled by its annotations', async ({
    expect,
  }) => {
    const [operator, namespace] = [new Operator(lab.kit), await lab.kit.namespace()];
    await operator.prepare();
    const kept = configMap('kept', {
      namespace,
      annotations: { 'helm.sh/resource-policy': 'keep' },
      finalizers: ['example.com/x'],
    });
    const [deployment, ...rest] = operator.manifests(namespace);
    await lab.kit.cluster.helm(
      'install',
      'db',
      chart([deployment, ...rest, kept, operator.manifest(namespace, 'a')]),
      '-n',
      namespace,
    );
    await lab.kit.cluster.helm('install', 'db-2', chart([configMap('other')]), '-n', namespace);
    await operator.leading(namespace);
    const release = `--helm-release db -n ${namespace}`;
    expect((await findings(release)).found).toEqual(['hang controller-gone by order', 'note kept']);

    // A person's copy of a member, and an operator's, as Velero makes a Backup from its Schedule.
    const { labels, annotations } = (await lab.api.get(operator.manifest(namespace, 'a'))).metadata;
    const { spec } = await lab.kit.crd(`${uniqueName('backups')}.example.com`, 'Backup');
    const copies = await Promise.all([
      lab.api.create(
        configMap('copy', { namespace, labels, annotations, finalizers: ['results.tekton.dev/taskrun'] }),
        'kubectl-create',
      ),
      lab.api.create(
        {
          ...{ apiVersion: `${spec.group}/v1`, kind: 'Backup', status: { phase: 'Completed' } },
          metadata: { name: 'nightly', namespace, labels, annotations },
        },
        'velero-server',
      ),
    ]);
    const cleared = await lab.kit.user().run(`delete ${release} --yes`);
    expect.soft(await lab.api.get(copies[0]), cleared.output).toEqual(copies[0]);
    expect(cleared.stdout).toContain(`helm uninstall db -n ${namespace}`);
    expect([cleared.code, operator.databases.size, (await lab.api.get(deployment)).metadata.deletionTimestamp]).toEqual(
      [0, 0, undefined],
    );

    await lab.api.delete({
      apiVersion: 'v1',
      kind: 'Secret',
      metadata: { namespace, name: 'sh.helm.release.v1.db.v1' },
    });
    expect((await lab.kit.user().run(`delete ${release} --yes`)).code).toBe(0);
    expect(await lab.api.get(deployment)).toBeUndefined();
    expect(await lab.api.get(copies[1])).toEqual(copies[1]);
    for (const survivor of [kept, configMap('other', { namespace })])
      expect((await lab.api.get(survivor)).metadata.deletionTimestamp).toBeUndefined();
  });

  it.concurrent('puts what a breakage calls for in the order, and each command works in its turn', async ({
    expect,
  }) => {
    const [operator, home, user] = [new Operator(lab.kit), await lab.kit.namespace(), lab.kit.user()];
    await operator.install(home);
    await operator.database(await lab.kit.namespace(), 'a');
    const { stdout } = await user.run(`check ns/${home}`);
    expect(stdout).toMatch(/1\. delete database\/a .*\n +2\. delete namespace/);
    for (const start of ['Step 1', 'After step 1']) {
      const { code, output } = await user.follow(stdout.split('\n').find((line) => line.startsWith(start)));
      expect(code, output).toBe(0);
    }
    expect(operator.databases.size).toBe(0);
  });

  it.concurrent('deletes an object before the APIService without which it would only look gone', async ({ expect }) => {
    const [group, namespace] = [`${uniqueName('served')}.example.com`, await lab.kit.namespace()];
    await lab.kit.crd(group, 'Widget');
    await lab.api.create({ apiVersion: `${group}/v1`, kind: 'Widget', metadata: { name: 'a', namespace } });
    const line = `delete apiservice/v1.${group} widgets.${group}/a -n ${namespace} --dry-run`;
    expect((await lab.kit.user().run(line)).stdout).toMatch(/widget\/a .*wave 1.*\n.*apiservice.*wave 2/);
  });

  it.concurrent('says if the namespace of a manifest is missing', async ({ expect }) => {
    const { code, output } = await lab.kit.user().run(`check -f ${file([configMap('a')])} -n mistyped`);
    expect([code, output]).toEqual([0, expect.stringMatching(/was not found.*namespace/)]);
  });

  // Alone, as its group fails to answer for a moment.
  it('a CRD that serves no version is not taken for empty', async ({ expect }) => {
    const { kit, api } = lab;
    const group = `${uniqueName('hidden')}.example.com`;
    const crd = await kit.crd(group, 'Widget');
    await api.create({ apiVersion: `${group}/v1`, kind: 'Widget', metadata: { name: 'a', namespace: 'default' } });
    await api.patch(crd, { spec: { versions: [{ ...crd.spec.versions[0], served: false }] } });
    await expect.poll(async () => (await api.request('GET', `/apis/${group}`)).status).toBe(404);
    for (const line of [`check crd/${crd.metadata.name}`, `delete crd/${crd.metadata.name} --yes`]) {
      const { code, output } = await kit.user().run(line);
      expect([code, output]).toEqual([1, expect.stringContaining(`widgets.${group}`)]);
    }
    expect((await api.get(crd))?.metadata.deletionTimestamp).toBeUndefined();
    const { code, output } = await kit.user().run(`delete crd/${crd.metadata.name} --yes --abandon unseen`);
    expect([code, await api.get(crd)], output).toEqual([0, undefined]);
  });

  it.concurrent('takes no project for a namespace, where the cluster has no projects', async ({ expect }) => {
    const name = await lab.kit.namespace();
    for (const target of [`project/${name}`, `projects -l kubernetes.io/metadata.name=${name}`]) {
      const { output } = await lab.kit.user().run(`delete ${target} --yes`);
      expect.soft(output).toContain('There is no resource type "project');
    }
    expect(await lab.api.get(lab.kit.namespaceRef(name))).toMatchObject({ status: { phase: 'Active' } });
  });

  it.concurrent("names a chart's pre-delete hook", async ({ expect }) => {
    const namespace = await lab.kit.namespace();
    const hook = {
      ...{ apiVersion: 'v1', kind: 'Pod', spec: { containers: [{ name: 'main', image: 'app' }] } },
      metadata: { name: 'tidy', annotations: { 'helm.sh/hook': 'pre-delete' } },
    };
    await lab.kit.cluster.helm('install', 'hooked', chart([configMap('settings'), hook]), '-n', namespace);
    const { code, stdout } = await lab.kit.user().run(`check --helm-release hooked -n ${namespace}`);
    expect([code, stdout]).toEqual([0, expect.stringContaining('runs the pre-delete hook pod/tidy')]);
  });
});
