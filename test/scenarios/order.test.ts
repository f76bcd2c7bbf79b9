import { join } from 'node:path';
import { it } from 'vitest';
import type { Manifest } from '../lab/api.ts';
import { TestClock } from '../lab/clock.ts';
import { uniqueName } from '../lab/kit.ts';
import { describeLive } from '../lab/live.ts';
import { chart, configMap, file, ownedBy } from '../lab/manifests.ts';
import { Operator } from '../lab/operator.ts';
import { until } from '../lab/processes.ts';

describeLive('check and delete', {}, (lab) => {
  const findings = async (line: string) => {
    const run = await lab.kit.user().run(`check ${line} -o json`);
    return {
      code: run.code,
      found: run
        .json()
        .findings.filter(({ code }) => code !== 'cleanup-runs')
        .map(({ kind, code, byOrder }) => `${kind} ${code}${byOrder ? ' by order' : ''}`),
    };
  };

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

  it.concurrent("a policy's parameter is in the namespace", async ({ expect, skip }) => {
    skip(lab.kit.cluster.minorVersion < 30, 'this server has no admission policies');
    const labels = { role: 'rules' };
    const stage = async (reference: object = { name: 'a-rules' }) => {
      const namespace = await lab.kit.namespace();
      // Not a ConfigMap: once a policy with those has gone, the API server never follows them again.
      const rules = { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'a-rules', namespace, labels } };
      await lab.api.create(rules);
      const guarded = await lab.kit.configMap(namespace, 'z');
      const [apiVersion, metadata] = ['admissionregistration.k8s.io/v1', { name: namespace }];
      const namespaceSelector = { matchLabels: { 'kubernetes.io/metadata.name': namespace } };
      const matchConstraints = {
        namespaceSelector,
        resourceRules: [
          {
            apiGroups: [''],
            apiVersions: ['v1'],
            operations: ['DELETE'],
            resources: ['configmaps', 'serviceaccounts', 'secrets'],
          },
        ],
      };
      await lab.api.create({
        apiVersion,
        kind: 'ValidatingAdmissionPolicy',
        metadata,
        spec: {
          paramKind: { apiVersion: 'v1', kind: 'Secret' },
          matchConstraints,
          validations: [{ expression: 'true' }],
        },
      });
      await lab.api.create({
        apiVersion,
        kind: 'ValidatingAdmissionPolicyBinding',
        metadata,
        spec: {
          policyName: namespace,
          validationActions: ['Deny'],
          paramRef: { ...reference, parameterNotFoundAction: 'Deny' },
        },
      });
      return { namespace, guarded, rules };
    };
    const [careless, careful] = [await stage(), await stage()];
    await expect
      .poll(() => findings(`ns/${careful.namespace}`))
      .toEqual({ code: 1, found: ['hang dependency-missing by order'] });
    // The namespace controller takes the types in any order, and this is the bad one.
    await lab.api.delete(careless.rules);
    await until('the policy to miss its parameter', () => lab.kit.isBlocked(careless.guarded, 'DELETE'));
    await lab.kit.deleteNamespace(careless.namespace);

    const run = await lab.kit.user().run(`delete ns/${careful.namespace} --yes`);
    expect(run.code, run.output).toBe(0);
    await expect.poll(() => lab.kit.user().causes(`ns/${careless.namespace}`)).toContain('admission-denied');

    const owned = await stage();
    const binding = {
      apiVersion: 'admissionregistration.k8s.io/v1',
      kind: 'ValidatingAdmissionPolicyBinding',
      metadata: { name: owned.namespace },
    };
    await lab.api.patch(binding, { metadata: ownedBy(await lab.api.get(lab.kit.namespaceRef(owned.namespace))) });
    await expect
      .poll(async () => (await findings(`ns/${owned.namespace}`)).found)
      .toEqual(['hang dependency-missing by order']);

    const { namespace, rules } = await stage({ selector: { matchLabels: labels } });
    await lab.api.create({ ...rules, metadata: { ...rules.metadata, name: 'more-rules' } });
    await expect
      .poll(() => findings(`ns/${namespace}`))
      .toEqual({ code: 1, found: Array(2).fill('hang dependency-missing by order') });
    expect(await findings(`secret/a-rules configmap/z -n ${namespace}`)).toEqual({ code: 0, found: [] });
    const selected = await lab.kit.user().run(`delete ns/${namespace} --yes`);
    expect([selected.code, await lab.api.get(rules)], selected.output).toEqual([0, undefined]);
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

  it.concurrent('never deletes a volume ahead of its reclaim, and notes one that is retained', async ({ expect }) => {
    const namespace = await lab.kit.namespace();
    const bound = async (name: string, persistentVolumeReclaimPolicy: string) => {
      const common = { accessModes: ['ReadWriteOnce'], storageClassName: '' };
      const metadata = {
        name: uniqueName('pv'),
        annotations: { 'pv.kubernetes.io/provisioned-by': 'disk.example.com' },
      };
      const volume = await lab.api.create({
        apiVersion: 'v1',
        kind: 'PersistentVolume',
        metadata,
        spec: {
          ...common,
          persistentVolumeReclaimPolicy,
          capacity: { storage: '1Gi' },
          csi: { driver: 'disk.example.com', volumeHandle: name },
        },
      });
      const claim = await lab.api.create({
        apiVersion: 'v1',
        kind: 'PersistentVolumeClaim',
        metadata: { name, namespace },
        spec: { ...common, volumeName: metadata.name, resources: { requests: { storage: '1Gi' } } },
      });
      await lab.api.waitFor(volume, ({ status }) => status.phase === 'Bound');
      return { volume, claim };
    };
    const [{ volume, claim }] = [await bound('data', 'Delete'), await bound('kept', 'Retain')];
    const targets = `pv/${volume.metadata.name} pvc/data -n ${namespace}`;
    expect(await findings(`pvc/kept -n ${namespace}`)).toEqual({ code: 0, found: ['note volume-retained'] });
    expect(await findings(targets)).toEqual({ code: 1, found: ['leak volume-before-claim by order'] });

    expect((await lab.kit.user().run(`delete pv/${volume.metadata.name} --yes`)).stdout).toContain(
      'in use by persistentvolumeclaim/data',
    );
    const running = lab.kit.user().start(`delete ${targets} --yes`);
    await running.printed('left to its provisioner');
    expect([await lab.api.get(claim), (await lab.api.get(volume)).metadata.deletionTimestamp]).toEqual([
      undefined,
      undefined,
    ]);
    // This is the provisioner, having deleted the disk.
    await lab.api.delete(volume);
    expect((await running.ended).code).toBe(0);
  });

  it.concurrent('advises deleting a claim before the bound volume that would lose its controller', async ({
    expect,
  }) => {
    const [home, namespace, name] = [await lab.kit.namespace(), await lab.kit.namespace(), uniqueName('disk')];
    const workload = await lab.kit.alive(home, name);
    const finalizers = [`${name}.example.com/disk`];
    const controller = { name, runs: 'in-cluster', workloads: [name] };
    const env = {
      CLOSEOUT_CATALOG: file([
        { formatVersion: 1, finalizers: [{ finalizers, controller, class: 'external', loses: 'it' }] },
      ]),
    };
    const [common, size] = [{ accessModes: ['ReadWriteOnce'], storageClassName: '' }, { storage: '1Gi' }];
    const claim = await lab.api.create({
      ...{ apiVersion: 'v1', kind: 'PersistentVolumeClaim', metadata: { name: 'data', namespace } },
      spec: { ...common, volumeName: name, resources: { requests: size } },
    });
    await lab.api.create({
      ...{ apiVersion: 'v1', kind: 'PersistentVolume', metadata: { name, finalizers } },
      spec: {
        ...common,
        capacity: size,
        hostPath: { path: '/none' },
        claimRef: { name: 'data', namespace, uid: claim.metadata.uid },
      },
    });
    const { output } = await lab.kit.user(env).run(`check deploy/${workload.metadata.name} -n ${home}`);
    expect(output).toMatch(/closeout delete persistentvolumeclaim\/data .*\n.*closeout delete persistentvolume\//);
  });

  it.concurrent('passes no claim whose disk nothing would be left to delete', async ({ expect }) => {
    const [namespace, driver] = [await lab.kit.namespace(), uniqueName('driver')];
    const common = { accessModes: ['ReadWriteOnce'], storageClassName: '' };
    const [csiDriver, volume, claim] = await Promise.all([
      lab.api.create({ apiVersion: 'storage.k8s.io/v1', kind: 'CSIDriver', metadata: { name: driver }, spec: {} }),
      lab.api.create({
        ...{ apiVersion: 'v1', kind: 'PersistentVolume', metadata: { name: driver } },
        spec: {
          ...{ ...common, capacity: { storage: '1Gi' }, persistentVolumeReclaimPolicy: 'Delete' },
          csi: { driver, volumeHandle: 'disk' },
        },
      }),
      lab.api.create({
        ...{ apiVersion: 'v1', kind: 'PersistentVolumeClaim', metadata: { name: 'data', namespace } },
        spec: { ...common, volumeName: driver, resources: { requests: { storage: '1Gi' } } },
      }),
    ]);
    const { metadata } = await lab.api.waitFor(volume, ({ status }) => status.phase === 'Bound');
    const both = `csidriver/${driver} pvc/data -n ${namespace}`;
    expect.soft(await findings(both)).toEqual({ code: 1, found: ['breakage driver-lost', 'note volume-deleted'] });

    const finalizers = [...metadata.finalizers, 'external-provisioner.volume.kubernetes.io/finalizer'];
    await lab.api.patch(volume, { metadata: { finalizers } });
    expect
      .soft(await findings(`pvc/data -n ${namespace}`))
      .toEqual({ code: 1, found: ['leak provisioner-gone', 'note volume-deleted'] });
    await lab.kit.lease(namespace, driver, 120_000);
    expect.soft((await findings(`pvc/data -n ${namespace}`)).found).toContain('leak provisioner-gone');
    await lab.api.patch(volume, { metadata: { finalizers: metadata.finalizers } });

    const { code } = await lab.kit.user().run(`delete ${both} --yes`);
    const left = await Promise.all([csiDriver, claim].map((one) => lab.api.get(one)));
    expect([code, left.map((one) => one && !one.metadata.deletionTimestamp)]).toEqual([1, [true, true]]);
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

  it.concurrent('names the claim and pod that lose their disk or driver, and what loses its operator', async ({
    expect,
  }) => {
    const { kit, api } = lab;
    const [home, namespace, user] = [await kit.namespace(), await kit.namespace(), kit.user()];
    const [name, driver] = [uniqueName('pvc'), 'driver.shorthorn.io'];
    const common = { accessModes: ['ReadWriteOnce'], storageClassName: '' };
    const rbac = { apiVersion: 'rbac.authorization.k8s.io/v1', metadata: { name } };
    await kit.crd('shorthorn.io', 'Disk');
    const [disk, volume] = await Promise.all([
      api.create({ apiVersion: 'shorthorn.io/v1', kind: 'Disk', metadata: { name, namespace: home } }),
      api.create({
        ...{ apiVersion: 'v1', kind: 'PersistentVolume', metadata: { name } },
        spec: { ...common, capacity: { storage: '1Gi' }, csi: { driver, volumeHandle: name } },
      }),
      api.create({ apiVersion: 'storage.k8s.io/v1', kind: 'CSIDriver', metadata: { name: driver }, spec: {} }),
      kit.deployment(home, 'shorthorn'),
      api.create({
        ...{ ...rbac, kind: 'ClusterRole' },
        rules: [{ apiGroups: ['shorthorn.io'], resources: ['disks', 'disks/status'], verbs: ['*'] }],
      }),
      api.create({
        ...{ ...rbac, kind: 'ClusterRoleBinding' },
        subjects: [{ kind: 'ServiceAccount', name: 'default', namespace: home }],
        roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'ClusterRole', name },
      }),
    ]);
    await api.create({
      ...{ apiVersion: 'v1', kind: 'PersistentVolumeClaim', metadata: { name: 'data', namespace } },
      spec: { ...common, volumeName: name, resources: { requests: { storage: '1Gi' } } },
    });
    await kit.pod(namespace, 'app', {
      spec: { volumes: [{ name: 'data', persistentVolumeClaim: { claimName: 'data' } }] },
    });
    await api.waitFor(volume, ({ status }) => status.phase === 'Bound');

    const users = `persistentvolumeclaim/data in ${namespace}, pod/app in ${namespace}`;
    expect((await user.run(`check csidriver/${driver}`)).stdout).toMatch(new RegExp(`${users}: .* CSI driver`));
    const refused = await user.run(`delete disks.shorthorn.io/${name} -n ${home} --yes`);
    expect([refused.code, await api.get(disk)]).toEqual([1, disk]);
    expect(refused.stdout).toContain(users);
    expect((await user.run(`check deploy/shorthorn -n ${home}`)).stdout).toContain(
      `disk/${name} in ${home}: these stay, and lose their operator, deployment/shorthorn`,
    );
    expect((await user.follow(refused.stdout)).code).toBe(0);
  });

  it.concurrent('deletes an object before the APIService without which it would only look gone', async ({ expect }) => {
    const [group, namespace] = [`${uniqueName('served')}.example.com`, await lab.kit.namespace()];
    await lab.kit.crd(group, 'Widget');
    await lab.api.create({ apiVersion: `${group}/v1`, kind: 'Widget', metadata: { name: 'a', namespace } });
    const line = `delete apiservice/v1.${group} widgets.${group}/a -n ${namespace} --dry-run`;
    expect((await lab.kit.user().run(line)).stdout).toMatch(/widget\/a .*wave 1.*\n.*apiservice.*wave 2/);
  });

  it.concurrent('a copy that is scaled to zero stands in for no controller or backend', async ({ expect }) => {
    const { kit, api } = lab;
    const [home, elsewhere] = [await kit.namespace(), await kit.namespace()];
    const [{ spec }] = await Promise.all([kit.alive(home, 'velero'), kit.crd('velero.io', 'Restore')]);
    const metadata = { name: 'old-velero', namespace: home };
    await api.create({ apiVersion: 'apps/v1', kind: 'Deployment', metadata, spec: { ...spec, replicas: 0 } });
    const selector = spec.selector.matchLabels;
    await api.create({ apiVersion: 'v1', kind: 'Service', metadata, spec: { selector, ports: [{ port: 443 }] } });
    await kit.webhook({ resources: ['ingresses'], namespace: elsewhere, clientConfig: { service: metadata } });
    await api.create({
      ...{ apiVersion: 'velero.io/v1', kind: 'Restore' },
      metadata: { name: 'a', namespace: home, finalizers: ['restores.velero.io/external-resources-finalizer'] },
    });
    expect([await findings(`deploy/velero -n ${home}`), await findings(`deploy/old-velero -n ${home}`)]).toEqual([
      { code: 1, found: ['breakage controller-lost', 'breakage backend-lost'] },
      { code: 0, found: [] },
    ]);
  });

  it.concurrent("an operator's role or account goes with its object", async ({ expect }) => {
    const [operator, namespace] = [new Operator(lab.kit), await lab.kit.namespace()];
    const [, account, role] = await operator.install(namespace);
    await operator.database(namespace, 'a');
    for (const needed of [account, role])
      expect.soft(await findings(`-f ${file([operator.manifest(namespace, 'a'), needed])}`), needed.kind).toEqual({
        code: 1,
        found: ['hang dependency-missing by order'],
      });
    expect(await findings(`-f ${file([role])}`)).toEqual({ code: 1, found: ['breakage controller-lost'] });
  });

  it.concurrent('a conversion webhook does not go before objects that are stored at two versions', async ({
    expect,
  }) => {
    const { kit, api } = lab;
    const [group, namespace] = [`${uniqueName('converted')}.example.com`, await kit.namespace()];
    const [crd, backend] = await Promise.all([kit.crd(group, 'Widget'), kit.alive(namespace, 'converter')]);
    const metadata = { name: 'converter', namespace };
    const spec = { selector: backend.spec.selector.matchLabels, ports: [{ port: 443 }] };
    await api.create({ apiVersion: 'v1', kind: 'Service', metadata, spec });
    const widget = await api.create({ apiVersion: `${group}/v1`, kind: 'Widget', metadata });
    // The object is at the version in use, so that the lab needs no working webhook.
    const [version] = crd.spec.versions;
    const webhook = { conversionReviewVersions: ['v1'], clientConfig: { service: metadata } };
    const versions = [version, { ...version, name: 'v1alpha1', storage: false, served: false }];
    await api.patch(crd, { spec: { versions, conversion: { strategy: 'Webhook', webhook } } });
    const targets = `deploy/converter crd/${crd.metadata.name} widgets.${group}/converter -n ${namespace}`;
    expect(await findings(targets)).toEqual({ code: 0, found: [] });
    await api.patch(crd, { status: { storedVersions: ['v1alpha1', 'v1'] } }, '/status');
    const { code, stdout } = await kit.user().run(`delete ${targets} --yes`);
    expect([code, stdout]).toEqual([1, expect.stringMatching(/conversion webhook.*widget\/converter/)]);
    expect(await api.get(backend)).toBeDefined();

    await kit.alive(await kit.namespace(), group.split('.')[0]);
    await api.patch(widget, { metadata: { finalizers: [`${group}/cleanup`] } });
    expect((await findings(targets.replace('deploy/', 'svc/'))).found).toContain('hang dependency-missing by order');
  });

  it.concurrent("a pod without the port that a Service names is not a webhook's backend", async ({ expect }) => {
    const { kit, api } = lab;
    const namespace = await kit.namespace();
    const containers = (name) => [{ name: 'main', image: 'app', ports: [{ name, containerPort: 9443 }] }];
    const labels = { release: 'shop' };
    for (const [name, port] of Object.entries({ hook: 'https', worker: 'metrics' }))
      await kit.pod(namespace, name, {
        metadata: { labels },
        spec: { containers: containers(port) },
        status: { phase: 'Running', conditions: [{ type: 'Ready', status: 'True' }] },
      });
    const metadata = { name: 'hook', namespace };
    const spec = { selector: labels, ports: [{ port: 443, targetPort: 'https' }] };
    await api.create({ apiVersion: 'v1', kind: 'Service', metadata, spec });
    await api.create(kit.webhookManifest({ resources: ['ingresses'], namespace, clientConfig: { service: metadata } }));
    expect([await findings(`pod/hook -n ${namespace}`), await findings(`pod/worker -n ${namespace}`)]).toEqual([
      { code: 1, found: ['breakage backend-lost'] },
      { code: 0, found: [] },
    ]);
  });

  it.concurrent('a namespace whose spec.finalizers was emptied would hang', async ({ expect }) => {
    const name = await lab.kit.namespace();
    await lab.kit.configMap(name, 'settings');
    await lab.api.must('PUT', `/api/v1/namespaces/${name}/finalize`, lab.kit.namespaceRef(name));
    expect(await findings(`ns/${name}`)).toEqual({ code: 1, found: ['hang collector-idle'] });
  });

  it.concurrent.for([
    ['the last of many', "oldObject.metadata.name != 'part-39'", ['hang admission-denied']],
    [
      'only to the garbage collector',
      "oldObject.metadata.name != 'part-39' || request.userInfo.username.startsWith('user')",
      [],
    ],
  ])('a dependent is waited for if its deletion is denied: %s', async ([, expression, found], { expect }) => {
    const { kit, api } = lab;
    const namespace = await kit.namespace();
    const owner = await kit.configMap(namespace, 'owner');
    const parts = await Promise.all(
      Array.from({ length: 30 }, (_, index) => kit.configMap(namespace, `part-${10 + index}`, ownedBy(owner))),
    );
    const probe = await kit.configMap(namespace, 'probe');
    const common = { apiVersion: 'admissionregistration.k8s.io/v1', metadata: { name: namespace } };
    const matchConstraints = {
      namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': namespace } },
      resourceRules: [{ apiGroups: [''], apiVersions: ['v1'], operations: ['DELETE'], resources: ['configmaps'] }],
    };
    const validations = [{ expression }, { expression: "oldObject.metadata.name != 'probe'" }];
    await api.create({ ...common, kind: 'ValidatingAdmissionPolicy', spec: { matchConstraints, validations } });
    const spec = { policyName: namespace, validationActions: ['Deny'] };
    await api.create({ ...common, kind: 'ValidatingAdmissionPolicyBinding', spec });
    await until('the policy to take effect', () => kit.isBlocked(probe, 'DELETE'));
    const line = `cm/owner -n ${namespace} --as ${await kit.userWith([{ apiGroups: ['*'], resources: ['*'], verbs: ['*'] }])}`;
    expect((await findings(line)).found).toEqual(found);

    const { code, output } = await kit.user().run(`delete ${line} --yes --timeout 2s`);
    expect([code, output]).toEqual([1, expect.stringMatching(/Still there:.*configmap\/part-/)]);
    expect([await api.get(owner), await api.get(parts.at(-1))]).toEqual([undefined, expect.anything()]);
  });

  it.concurrent.for([
    ['its namespace owns', 'DELETE', false, undefined],
    ['has conditions', 'DELETE', false, [{ name: 'all', expression: 'true' }]],
    ["checks the removal of Kubernetes' own finalizer", 'UPDATE', false, undefined],
    ['an object with a finalizer owns', 'UPDATE', true, undefined],
  ] as const)(
    'a webhook that %s outlasts its backend',
    async ([, operation, isOfObject, matchConditions], { expect }) => {
      const { kit, api } = lab;
      const [namespace, user] = [await kit.namespace(), kit.user()];
      const backend = await kit.alive(namespace, 'hook');
      const metadata = { name: 'hook', namespace };
      const spec = { selector: backend.spec.selector.matchLabels, ports: [{ port: 443 }] };
      await api.create({ apiVersion: 'v1', kind: 'Service', metadata, spec });
      const checked = await api.create({
        ...{ apiVersion: 'networking.k8s.io/v1', kind: 'IngressClass', spec: { controller: 'example.com/web' } },
        metadata: { name: namespace, finalizers: isOfObject ? ['foregroundDeletion'] : [] },
      });
      await kit.ingress(namespace, 'web', { finalizers: operation === 'UPDATE' ? ['orphan'] : [] });
      const clientConfig = { service: metadata };
      const hook = kit.webhookManifest({ resources: ['ingresses'], operations: [operation], namespace, clientConfig });
      Object.assign(hook.metadata, ownedBy(isOfObject ? checked : await api.get(kit.namespaceRef(namespace))));
      Object.assign(hook.webhooks[0], { matchConditions });
      await api.create(hook);
      // No Service answers in the lab, so only a file shows this one as healthy.
      const snapshot = join(user.home, 'snapshot.json');
      await user.run(`snapshot -f ${snapshot}`);
      const line = `ns/${namespace} ingressclass/${namespace} --from ${snapshot}`;
      expect((await findings(line)).found).toEqual(['hang webhook-unreachable by order']);

      // Nor does a file show what the webhook would answer.
      const named = await user.run(`check ${hook.kind}/${hook.metadata.name} ${line} -o json`);
      expect([named.code, named.json().findings, named.json().unseen]).toEqual([
        1,
        [],
        [{ resource: 'dry run of ingresses.networking.k8s.io', reason: 'not-in-file' }],
      ]);
    },
  );

  // Alone, as other tests need that controller to be gone.
  it('a pod that is stopping is neither a backend nor a controller', async ({ expect }) => {
    const { kit, api } = lab;
    const [namespace, name] = [await kit.namespace(), uniqueName('gizmo-operator')];
    const labels = { 'app.kubernetes.io/name': name };
    const status = { phase: 'Running', conditions: [{ type: 'Ready', status: 'True' }] };
    await Promise.all([kit.crd(`${name}.example.com`, 'Gizmo'), kit.grantAll(namespace)]);
    const [old, current] = await Promise.all(
      ['old', 'current'].map((suffix) =>
        kit.pod(namespace, `${name}-${suffix}`, {
          metadata: { labels },
          spec: { nodeName: 'stopping', terminationGracePeriodSeconds: 600 },
          status,
        }),
      ),
    );
    const metadata = { name: 'hook', namespace };
    await api.create({
      apiVersion: 'v1',
      kind: 'Service',
      metadata,
      spec: { selector: labels, ports: [{ port: 443 }] },
    });
    await api.create(kit.webhookManifest({ resources: ['ingresses'], namespace, clientConfig: { service: metadata } }));
    await api.delete(old);
    expect((await findings(`pod/${name}-current -n ${namespace}`)).found).toContain('breakage backend-lost');

    await kit.configMap(namespace, 'run', { finalizers: ['results.tekton.dev/taskrun'] });
    const watcher = await kit.pod(namespace, 'tekton-results-watcher', {
      metadata: { labels: { 'app.kubernetes.io/name': 'tekton-results-watcher' } },
      spec: { nodeName: 'stopping', terminationGracePeriodSeconds: 600 },
      status,
    });
    expect(await findings(`cm/run -n ${namespace}`)).toEqual({ code: 0, found: [] });
    await api.delete(watcher);
    expect(await findings(`cm/run -n ${namespace}`)).toEqual({ code: 1, found: ['hang controller-gone'] });
    await Promise.all([old, current, watcher].map((pod) => api.delete(pod, { gracePeriodSeconds: 0 })));
  });

  it.concurrent("objects that stay need their controller's RoleBinding and account", async ({ expect }) => {
    const [operator, home, namespace] = [new Operator(lab.kit), await lab.kit.namespace(), await lab.kit.namespace()];
    const [, account, , binding, , ofLease] = await operator.install(home, namespace);
    await operator.database(namespace, 'a');
    const lost = { code: 1, found: ['breakage controller-lost'] };
    const role = { ...ofLease, kind: 'Role' };
    await lab.api.patch(role, [{ op: 'add', path: '/rules/0/resourceNames', value: [`5f1c2d9e.${operator.group}`] }]);
    for (const needed of [account, binding, ofLease]) expect(await findings(`-f ${file([needed])}`)).toEqual(lost);

    const subjects = [{ kind: 'Group', name: `system:serviceaccounts:${home}` }];
    const ofGroup = await lab.api.create({ ...binding, metadata: { name: 'group', namespace }, subjects });
    expect([await findings(`-f ${file([binding])}`), await findings(`-f ${file([binding, ofGroup])}`)]).toEqual([
      { code: 0, found: [] },
      lost,
    ]);
  });

  it.concurrent('a Secret stays while a cluster-scoped deletion may need it', async ({ expect }) => {
    const { kit, api } = lab;
    const [namespace] = await Promise.all([
      kit.namespace(),
      kit.crd('wide.example.com', 'Bucket', { scope: 'Cluster' }),
    ]);
    await api.create({ apiVersion: 'v1', kind: 'Secret', metadata: { name: 'creds', namespace } });
    const metadata = { name: 'a', finalizers: ['wide.example.com/cleanup'] };
    const spec = { secretRef: { name: 'creds', namespace } };
    await api.delete(await api.create({ apiVersion: 'wide.example.com/v1', kind: 'Bucket', metadata, spec }));
    expect(await findings(`secret/creds -n ${namespace}`)).toEqual({ code: 1, found: ['breakage dependency-lost'] });
  });

  it.concurrent('delete waits for a namespace that goes with its owner, though no hang is forecast', async ({
    expect,
  }) => {
    const { kit, api } = lab;
    const name = uniqueName('team');
    const owner = await api.create({
      apiVersion: 'rbac.authorization.k8s.io/v1',
      kind: 'ClusterRole',
      metadata: { name },
    });
    await api.create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name, ...ownedBy(owner) } });
    const { code, output } = await kit.user().run(`delete clusterrole/${name} --yes`);
    expect([code, await api.get(kit.namespaceRef(name))], output).toEqual([0, undefined]);
  });

  it.concurrent('says that a ClusterRole stays, whose only owner is in a namespace', async ({ expect }) => {
    const namespace = await lab.kit.namespace();
    const metadata = { name: namespace, ...ownedBy(await lab.kit.configMap(namespace, 'owner')) };
    await lab.api.create({ apiVersion: 'rbac.authorization.k8s.io/v1', kind: 'ClusterRole', metadata });
    for (const target of [`cm/owner -n ${namespace}`, `ns/${namespace}`])
      expect(await findings(target)).toEqual({ code: 1, found: ['leak dependents-stay'] });
  });

  // Alone, as a silent API holds up every namespace.
  it('an aggregated API that its namespace owns outlasts its backend', async ({ expect, onTestFinished }) => {
    const { kit, api } = lab;
    const namespace = await kit.namespace();
    const backend = await kit.alive(namespace, 'api');
    const service = { name: 'api', namespace };
    const spec = { selector: backend.spec.selector.matchLabels, ports: [{ port: 443 }] };
    await api.create({ apiVersion: 'v1', kind: 'Service', metadata: service, spec });
    const [group, version] = ['custom.metrics.k8s.io', 'v1beta1'];
    const owned = await api.create({
      ...{ apiVersion: 'apiregistration.k8s.io/v1', kind: 'APIService' },
      metadata: { name: `${version}.${group}`, ...ownedBy(await api.get(kit.namespaceRef(namespace))) },
      spec: { group, version, service, groupPriorityMinimum: 100, versionPriority: 100, insecureSkipTLSVerify: true },
    });
    onTestFinished(async () => void (await api.delete(owned)));
    expect((await findings(`ns/${namespace}`)).found).toContain('breakage backend-lost');
    expect((await findings(`ns/${namespace} apiservice/${owned.metadata.name}`)).found).not.toContain(
      'breakage backend-lost',
    );
  });

  it.concurrent('says if the namespace of a manifest is missing', async ({ expect }) => {
    const { code, output } = await lab.kit.user().run(`check -f ${file([configMap('a')])} -n mistyped`);
    expect([code, output]).toEqual([0, expect.stringMatching(/was not found.*namespace/)]);
  });

  it.concurrent('delete goes on with the stuck dependent of a target that has gone', async ({ expect }) => {
    const [{ kit, api }, namespace] = [lab, await lab.kit.namespace()];
    const [owner, other] = await Promise.all(['owner', 'other'].map((name) => kit.configMap(namespace, name)));
    const finalizers = ['example.com/hold'];
    const [child, stranger] = await Promise.all(
      [owner, other].map((one) => kit.configMap(namespace, `of-${one.metadata.name}`, { finalizers, ...ownedBy(one) })),
    );
    for (const one of [owner, other, child, stranger]) await api.delete(one);
    const line = `delete cm/owner -n ${namespace} --yes`;
    const again = await kit.user().run(line);
    expect([again.code, again.stdout]).toEqual([1, expect.stringContaining('configmap/of-owner')]);
    const { code, output } = await kit.user().run(`${line} --abandon example.com/hold`);
    expect([code, await api.get(child), await api.finalizersOf(stranger)], output).toEqual([0, undefined, finalizers]);
  });

  it.concurrent('a Secret stays while a deletion beside it may need it', async ({ expect }) => {
    const { kit, api } = lab;
    const [namespace] = await Promise.all([kit.namespace(), kit.crd('pending.example.com', 'Vault')]);
    const [needed, idle] = await Promise.all(
      ['creds', 'idle'].map((name) => api.create({ apiVersion: 'v1', kind: 'Secret', metadata: { name, namespace } })),
    );
    const metadata = { name: 'a', namespace, finalizers: ['pending.example.com/cleanup'] };
    const spec = { secretRef: { name: 'creds' } };
    await api.delete(await api.create({ apiVersion: 'pending.example.com/v1', kind: 'Vault', metadata, spec }));
    const { output } = await kit.user().run(`delete secret/creds -n ${namespace} --yes`);
    await kit.user().run(`delete secret/idle -n ${namespace} --yes`);
    expect([await api.get(needed), await api.get(idle)], output).toEqual([needed, undefined]);
  });

  it.concurrent("knows a driver's DaemonSet by a hint in its socket's folder", async ({ expect }) => {
    const { kit, api } = lab;
    const [namespace, driver] = [await kit.namespace(), 'nfs.csi.k8s.io'];
    await api.create({ apiVersion: 'storage.k8s.io/v1', kind: 'CSIDriver', metadata: { name: driver }, spec: {} });
    await kit.pod(namespace, 'web', { spec: { volumes: [{ name: 'files', csi: { driver } }] } });
    const found = [];
    for (const name of ['csi-smbplugin', 'other-nfs', 'csi-nfsplugin']) {
      const volumes = [{ name: 'socket', hostPath: { path: `/var/lib/kubelet/plugins/${name}` } }];
      const template = { metadata: { labels: { name } }, spec: { containers: [{ name, image: name }], volumes } };
      const spec = { selector: { matchLabels: { name } }, template };
      await api.create({ apiVersion: 'apps/v1', kind: 'DaemonSet', metadata: { name, namespace }, spec });
      found.push((await findings(`ds/${name} -n ${namespace}`)).found);
    }
    expect(found).toEqual([[], ['breakage driver-lost'], ['breakage driver-lost']]);
  });

  it.concurrent.for([['creds'], [{ secretName: 'creds' }]])(
    'reads a secretRef of %j',
    async ([secretRef], { expect }) => {
      const { kit, api } = lab;
      const [operator, namespace] = [new Operator(kit), await kit.namespace()];
      const home = await kit.namespace();
      await operator.install(home);
      for (const one of [namespace, home])
        await api.create({ apiVersion: 'v1', kind: 'Secret', metadata: { name: 'creds', namespace: one } });
      await operator.database(namespace, 'a', { auth: { secretRef } });
      expect(await findings(`ns/${namespace}`)).toEqual({ code: 1, found: ['hang dependency-missing by order'] });
    },
  );

  it.concurrent('a token that a cleanup needs goes with its ServiceAccount', async ({ expect }) => {
    const { kit, api } = lab;
    const [operator, namespace] = [new Operator(kit), await kit.namespace()];
    await operator.install(await kit.namespace());
    const metadata = { name: 'robot', namespace };
    const { uid } = (await api.create({ apiVersion: 'v1', kind: 'ServiceAccount', metadata })).metadata;
    const annotations = { 'kubernetes.io/service-account.name': 'robot', 'kubernetes.io/service-account.uid': uid };
    const type = 'kubernetes.io/service-account-token';
    await api.create({ apiVersion: 'v1', kind: 'Secret', type, metadata: { ...metadata, annotations } });
    await operator.database(namespace, 'a', { secretRef: { name: 'robot' } });
    const { found } = await findings(`databases.${operator.group}/a sa/robot -n ${namespace}`);
    expect(found).toContain('hang dependency-missing by order');
  });

  it.concurrent("a file does not show that a controller's other copy stands in", async ({ expect }) => {
    const { kit } = lab;
    const [home, other, user] = [await kit.namespace(), await kit.namespace(), kit.user()];
    await kit.crd('twinned.example.com', 'Crank');
    for (const one of await Promise.all([kit.alive(home, 'crank-operator'), kit.alive(other, 'crank-operator')]))
      await lab.api.waitFor(one, ({ status }) => status.readyReplicas);
    const metadata = { name: 'a', namespace: other, finalizers: ['twinned.example.com/cleanup'] };
    await lab.api.create({ apiVersion: 'twinned.example.com/v1', kind: 'Crank', metadata });
    const snapshot = join(user.home, 'snapshot.json');
    await user.run(`snapshot -A -f ${snapshot}`);
    const { code, stdout } = await user.run(`check deploy/crank-operator -n ${home} --from ${snapshot}`);
    expect([code, stdout]).toEqual([
      1,
      expect.stringContaining(`the settings of deployment/crank-operator in ${other}`),
    ]);
  });

  it.concurrent("a policy's parameter goes after a CRD that it checks", async ({ expect }) => {
    const { kit, api } = lab;
    const [namespace, crd] = await Promise.all([
      kit.namespace(),
      kit.crd(`${uniqueName('guarded')}.example.com`, 'Widget'),
    ]);
    const [name, apiVersion] = [crd.metadata.name, 'admissionregistration.k8s.io/v1'];
    await api.create({ apiVersion: 'v1', kind: 'Secret', metadata: { name: 'rules', namespace } });
    const rule = { apiGroups: ['apiextensions.k8s.io'], apiVersions: ['v1'], operations: ['DELETE'] };
    const matchConstraints = {
      resourceRules: [{ ...rule, resources: ['customresourcedefinitions'], resourceNames: [name] }],
    };
    const policy = {
      paramKind: { apiVersion: 'v1', kind: 'Secret' },
      matchConstraints,
      validations: [{ expression: 'true' }],
    };
    await api.create({ apiVersion, kind: 'ValidatingAdmissionPolicy', metadata: { name }, spec: policy });
    const paramRef = { name: 'rules', namespace, parameterNotFoundAction: 'Deny' };
    const spec = { policyName: name, validationActions: ['Deny'], paramRef };
    await api.create({ apiVersion, kind: 'ValidatingAdmissionPolicyBinding', metadata: { name }, spec });
    const line = `secret/rules crd/${name} -n ${namespace}`;
    await expect.poll(() => findings(line)).toEqual({ code: 1, found: ['hang dependency-missing by order'] });
    const { order } = (await kit.user().run(`check ${line} -o json`)).json();
    expect(order.map((wave) => wave.delete[0].name)).toEqual([name, 'rules']);
  });

  it.concurrent('a deletion on which a running controller fails is a hang, and its earlier errors are none', async ({
    expect,
  }) => {
    const [operator, namespace] = [new Operator(lab.kit), await lab.kit.namespace()];
    await operator.install(await lab.kit.namespace());
    await operator.become('failing');
    const database = await operator.database(namespace, 'a');
    const report = () => {
      const failure = { type: 'Ready', status: 'False', reason: 'DeleteFailed', message: 'AccessDenied' };
      return lab.api.patch(database, {
        status: { conditions: [{ ...failure, lastTransitionTime: new Date().toISOString() }] },
      });
    };
    await report();
    expect(await findings(`ns/${namespace}`)).toEqual({ code: 0, found: [] });
    await lab.api.delete(database);
    await report();
    await expect.poll(() => findings(`ns/${namespace}`)).toEqual({ code: 1, found: ['hang controller-failing'] });
  });

  it.concurrent("a controller's missing right that cannot be confirmed makes the view partial", async ({ expect }) => {
    const [operator, namespace] = [new Operator(lab.kit), await lab.kit.namespace()];
    await operator.install(await lab.kit.namespace());
    await operator.database(namespace, 'a');
    await operator.become('forbidden');
    const reader = await lab.kit.userWith([{ apiGroups: ['*'], resources: ['*'], verbs: ['get', 'list', 'patch'] }]);
    const { code, stdout } = await lab.kit
      .user()
      .run(`check databases.${operator.group}/a -n ${namespace} --as ${reader}`);
    expect([code, stdout]).toEqual([1, expect.stringMatching(/Not seen.*whether .*may not/s)]);
  });

  it.concurrent('a Secret stays while a terminating namespace has yet to get to its user', async ({ expect }) => {
    const { kit, api } = lab;
    const [home, namespace] = await Promise.all([
      kit.namespace(),
      kit.namespace(),
      kit.crd('slow.example.com', 'Vault'),
    ]);
    await api.create({ apiVersion: 'v1', kind: 'Secret', metadata: { name: 'creds', namespace: home } });
    const metadata = { name: 'a', namespace, finalizers: ['slow.example.com/cleanup'] };
    const spec = { secretRef: { name: 'creds', namespace: home } };
    await api.create({ apiVersion: 'slow.example.com/v1', kind: 'Vault', metadata, spec });
    await kit.deleteNamespace(
      namespace,
      await kit.pod(namespace, 'slow', { metadata: { finalizers: ['example.com/hold'] } }),
    );
    expect(await findings(`secret/creds -n ${home}`)).toEqual({ code: 1, found: ['breakage dependency-lost'] });
  });

  it.concurrent('says that a dependent stays whose other owner is of a kind that is not served', async ({ expect }) => {
    const namespace = await lab.kit.namespace();
    const retired = { apiVersion: 'retired.example.com/v1', kind: 'Gadget', metadata: { name: 'a', uid: '1' } };
    await lab.kit.configMap(namespace, 'data', ownedBy([await lab.kit.configMap(namespace, 'owner'), retired]));
    expect(await findings(`cm/owner -n ${namespace}`)).toEqual({ code: 1, found: ['leak dependents-stay'] });
  });

  it.concurrent('a claim and the pod that owns it wait for each other', async ({ expect }) => {
    const { kit, api } = lab;
    const namespace = await kit.namespace();
    const volumes = [{ name: 'data', persistentVolumeClaim: { claimName: 'data' } }];
    const pod = await kit.pod(namespace, 'driver', { spec: { nodeName: 'spark', volumes } });
    const claim = await api.create({
      ...{ apiVersion: 'v1', kind: 'PersistentVolumeClaim' },
      metadata: { name: 'data', namespace, ...ownedBy(pod, { blockOwnerDeletion: true }) },
      spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } },
    });
    expect((await findings(`pod/driver -n ${namespace}`)).code).toBe(0);
    await api.delete(pod, { propagationPolicy: 'Foreground', gracePeriodSeconds: 0 });
    await api.deleting(claim);
    for (const target of ['pvc/data', 'pod/driver'])
      expect((await findings(`${target} -n ${namespace}`)).found).toContain('hang owner-cycle');
  });

  it.concurrent('a webhook does not outlast a backend that has the same owner', async ({ expect }) => {
    const { kit, api } = lab;
    const namespace = await kit.namespace();
    const owner = await api.create({
      ...{ apiVersion: 'rbac.authorization.k8s.io/v1', kind: 'ClusterRole' },
      metadata: { name: namespace, finalizers: ['foregroundDeletion'] },
    });
    const metadata = { name: 'hook', namespace };
    const spec = { ports: [{ port: 443 }] };
    await api.create({ apiVersion: 'v1', kind: 'Service', metadata: { ...metadata, ...ownedBy(owner) }, spec });
    await kit.ingress(namespace, 'web', ownedBy(owner));
    const clientConfig = { service: metadata };
    const hook = kit.webhookManifest({ resources: ['ingresses'], operations: ['DELETE'], namespace, clientConfig });
    await api.create({ ...hook, metadata: { ...hook.metadata, ...ownedBy(owner) } });
    const snapshot = join(kit.user().home, 'snapshot.json');
    await kit.user().run(`snapshot -A -f ${snapshot}`);
    const line = `clusterrole/${namespace} -n ${namespace} --from ${snapshot}`;
    expect([(await findings(line)).found, (await findings(`svc/hook ${line}`)).found]).toEqual([
      [],
      ['hang webhook-unreachable by order'],
    ]);
  });

  it.concurrent('a pod with an inline volume needs its driver', async ({ expect }) => {
    const [namespace, driver] = [await lab.kit.namespace(), uniqueName('driver')];
    await lab.api.create({ apiVersion: 'storage.k8s.io/v1', kind: 'CSIDriver', metadata: { name: driver }, spec: {} });
    expect(await findings(`csidriver/${driver}`)).toEqual({ code: 0, found: [] });
    await lab.kit.pod(namespace, 'web', { spec: { volumes: [{ name: 'keys', csi: { driver } }] } });
    expect(await findings(`csidriver/${driver}`)).toEqual({ code: 1, found: ['breakage driver-lost'] });
  });

  it.concurrent('an in-tree volume needs the CSI driver that Kubernetes hands it to', async ({ expect }) => {
    const { kit, api } = lab;
    const [namespace, name, driver] = [await kit.namespace(), uniqueName('disk'), 'cinder.csi.openstack.org'];
    const common = { accessModes: ['ReadWriteOnce'], storageClassName: '' };
    const spec = { ...common, capacity: { storage: '1Gi' }, persistentVolumeReclaimPolicy: 'Delete' };
    const [volume] = await Promise.all([
      api.create({
        ...{ apiVersion: 'v1', kind: 'PersistentVolume', metadata: { name } },
        spec: { ...spec, cinder: { volumeID: name } },
      }),
      api.create({
        ...{ apiVersion: 'v1', kind: 'PersistentVolumeClaim', metadata: { name, namespace } },
        spec: { ...common, volumeName: name, resources: { requests: { storage: '1Gi' } } },
      }),
      api.create({ apiVersion: 'storage.k8s.io/v1', kind: 'CSIDriver', metadata: { name: driver }, spec: {} }),
    ]);
    await api.waitFor(volume, ({ status }) => status.phase === 'Bound');
    for (const claim of ['', ` pvc/${name} -n ${namespace}`])
      expect((await findings(`csidriver/${driver}${claim}`)).found).toContain('breakage driver-lost');
  });

  it.concurrent.for(['aggregated', 'broad'])('a controller needs its %s role', async (shape, { expect }) => {
    const { kit, api } = lab;
    const [namespace, name] = [await kit.namespace(), uniqueName('gizmos')];
    const [group, apiVersion] = [`${name}.example.com`, 'rbac.authorization.k8s.io/v1'];
    const role = (name: string, rest: object, labels = {}) =>
      api.create({ apiVersion, kind: 'ClusterRole', metadata: { name, labels }, ...rest });
    const rules = (verb: string) => [{ apiGroups: [group], resources: ['gizmos'], verbs: [verb] }];
    const aggregationRule = { clusterRoleSelectors: [{ matchLabels: { of: name } }] };
    await Promise.all([
      kit.crd(group, 'Gizmo'),
      role(`${name}-writer`, { rules: rules('update') }, { of: name }),
      role(`${name}-reader`, { rules: rules('get') }, { of: name }),
      api.create({ apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name, namespace } }),
    ]);
    await role(name, { aggregationRule, rules: [...rules('get'), ...rules('update')] });
    await api.create({
      ...{ apiVersion, kind: 'ClusterRoleBinding', metadata: { name } },
      roleRef: { kind: 'ClusterRole', name: shape === 'broad' ? 'cluster-admin' : name },
      subjects: [{ kind: 'ServiceAccount', name, namespace }],
    });
    await kit.alive(namespace, `${name}-operator`, { serviceAccountName: name });
    const metadata = { name, namespace, finalizers: [`${group}/cleanup`] };
    await api.create({ apiVersion: `${group}/v1`, kind: 'Gizmo', metadata });
    const needed = shape === 'broad' ? `clusterrolebinding/${name}` : `clusterrole/${name}-writer`;
    expect(await findings(needed)).toEqual({ code: 1, found: ['breakage controller-lost'] });
    // Not the exit code: another test's silent API can make the view partial.
    expect((await findings(`clusterrole/${name}-reader`)).found).toEqual([]);
  });

  it.concurrent('a controller that could be hosted is lost with its only workload', async ({ expect }) => {
    const namespace = await lab.kit.namespace();
    await lab.kit.alive(namespace, 'rancher');
    await lab.kit.configMap(namespace, 'a', { finalizers: ['controller.cattle.io/cleanup'] });
    expect((await findings(`cm/a -n ${namespace}`)).found).toEqual([]);
    const { code, found } = await findings(`ns/${namespace}`);
    expect([code, found]).toEqual([1, expect.arrayContaining(['hang controller-gone by order'])]);
  });

  it.concurrent('passes nothing that Kubernetes refuses to delete', async ({ expect }) => {
    for (const target of ['ns/kube-public', 'priorityclass/system-node-critical'])
      expect(await findings(target)).toEqual({ code: 1, found: ['hang delete-refused'] });
  });

  it.concurrent.for([
    ['Deployment', 'controller-gone'],
    ['Secret', 'dependency-missing'],
  ])("another controller's finalizer does not keep a %s that a cleanup needs", async ([kind, code], { expect }) => {
    const { kit, api } = lab;
    const [operator, other, namespace] = [new Operator(kit), new Operator(kit), await kit.namespace()];
    const [[deployment]] = await Promise.all([
      operator.install(kind === 'Secret' ? await kit.namespace() : namespace),
      other.install(await kit.namespace()),
    ]);
    const secret = { apiVersion: 'v1', kind, metadata: { name: 'creds', namespace } };
    const needed = kind === 'Secret' ? await api.create(secret) : deployment;
    await api.patch(needed, { metadata: { finalizers: [other.finalizer] } });
    await operator.database(
      namespace,
      'a',
      kind === 'Secret' ? { credentials: [{ secretRef: { name: 'creds' } }] } : {},
    );
    expect((await findings(`ns/${namespace}`)).found).toContain(`hang ${code} by order`);
  });

  it.concurrent('a copy that is not ready does not stand in for a controller', async ({ expect }) => {
    const { kit } = lab;
    const [home, other] = [await kit.namespace(), await kit.namespace()];
    await Promise.all([kit.crd('copied.example.com', 'Lever'), kit.grantAll(other)]);
    const [working] = await Promise.all([kit.alive(home, 'lever-operator'), kit.deployment(other, 'lever-operator')]);
    await lab.api.waitFor(working, ({ status }) => status.readyReplicas);
    const metadata = { name: 'a', namespace: other, finalizers: ['copied.example.com/cleanup'] };
    await lab.api.create({ apiVersion: 'copied.example.com/v1', kind: 'Lever', metadata });
    expect([
      await findings(`deploy/lever-operator -n ${home}`),
      await findings(`deploy/lever-operator -n ${other}`),
    ]).toEqual([
      { code: 1, found: ['breakage controller-lost'] },
      { code: 0, found: [] },
    ]);
  });

  it.concurrent.for([
    [1, 'Deployment', 'controller-gone'],
    [0, 'ClusterRoleBinding', 'dependency-missing'],
  ] as const)(
    'nor does a copy with %i replicas, when a %s goes with the object',
    async ([replicas, kind, code], { expect }) => {
      const { kit } = lab;
      const [operator, home, other] = [new Operator(kit), await kit.namespace(), await kit.namespace()];
      const [installed] = await Promise.all([operator.install(home), kit.grantAll(other)]);
      await kit.deployment(other, operator.name, { replicas });
      await operator.database(home, 'a');
      const manifests = [operator.manifest(home, 'a'), installed.find((one) => one.kind === kind)];
      expect(await findings(`-f ${file(manifests)}`)).toEqual({ code: 1, found: [`hang ${code} by order`] });
    },
  );

  it.concurrent('a CRD hangs on a webhook that checks its status', async ({ expect }) => {
    const { kit, api } = lab;
    const crd = await kit.crd(`${uniqueName('watched')}.example.com`, 'Widget');
    const labels = { guarded: crd.spec.group };
    await api.patch(crd, { metadata: { labels } });
    const hook = kit.webhookManifest({ resources: ['customresourcedefinitions/status'], operations: ['UPDATE'] });
    Object.assign(hook.webhooks[0], { objectSelector: { matchLabels: labels }, namespaceSelector: {} });
    await api.create(hook);
    await expect
      .poll(() => findings(`crd/${crd.metadata.name}`))
      .toEqual({ code: 1, found: ['hang webhook-unreachable'] });
    await api.delete(hook);
  });

  it.concurrent("a namespace that stays needs the controller of its spec's finalizer", async ({ expect }) => {
    const [operator, home] = [new Operator(lab.kit), await lab.kit.namespace()];
    const [deployment] = await operator.install(home);
    await lab.kit.namespace(undefined, { spec: { finalizers: [operator.finalizer] } });
    expect(await findings(`-f ${file([deployment])}`)).toEqual({ code: 1, found: ['breakage controller-lost'] });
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

  it.concurrent("knows an operator by its kind's name, where its role covers every type", async ({ expect }) => {
    const { kit, api } = lab;
    const [home, namespace] = await Promise.all([
      kit.namespace(),
      kit.namespace(),
      kit.crd('gizmos.hooli.io', 'Gizmo'),
    ]);
    await Promise.all([kit.alive(home, 'gizmo-operator'), kit.alive(home, 'backups')]);
    const metadata = { name: 'a', namespace, finalizers: ['gizmos.hooli.io/cleanup'] };
    await api.create({ apiVersion: 'gizmos.hooli.io/v1', kind: 'Gizmo', metadata }, 'manager');
    expect([await findings(`deploy/gizmo-operator -n ${home}`), await findings(`deploy/backups -n ${home}`)]).toEqual([
      { code: 1, found: ['breakage controller-lost'] },
      { code: 0, found: [] },
    ]);
  });

  it.concurrent.for([
    ['keeps the controller', false],
    ['goes on with the controller', true],
  ])('waits for the finalizer of a namespace that goes with its owner, and %s', async ([, isOwned], { expect }) => {
    const { kit, api } = lab;
    const name = isOwned ? 'squads' : 'tenancy';
    const manager = await kit.alive(await kit.namespace(), `${name}-controller-manager`);
    // The garbage collector is slow to learn of a new CRD.
    const type = { apiVersion: 'rbac.authorization.k8s.io/v1', kind: 'ClusterRole' };
    const tenant = await api.create({ ...type, metadata: { name } });
    const ownerReferences = [{ ...type, name, uid: tenant.metadata.uid }];
    if (isOwned) await api.patch(manager, { metadata: { ownerReferences } });
    const metadata = { name, ownerReferences, finalizers: [`${name}.io/cleanup`] };
    const namespace = await api.create({ apiVersion: 'v1', kind: 'Namespace', metadata }, manager.metadata.name);

    const run = await kit.user().run(`delete -f ${file([manager, tenant])} --yes --timeout 10s`);

    expect([run.code, run.output]).toEqual([1, expect.stringContaining(`Still there: namespace/${name}`)]);
    expect(await api.get(tenant), run.output).toBeUndefined();
    await api.deleting(namespace);
    await expect.poll(async () => Boolean(await api.get(manager))).toBe(!isOwned);
  });

  it.concurrent("counts the Endpoints of a Service with no selector as a webhook's backend", async ({ expect }) => {
    const { kit, api } = lab;
    const [namespace, ports] = [await kit.namespace(), [{ port: 443 }]];
    for (const name of ['hook', 'other']) {
      const metadata = { name, namespace };
      await api.create({ apiVersion: 'v1', kind: 'Service', metadata, spec: { ports } });
      const subsets = [{ addresses: [{ ip: '192.0.2.1' }], ports }];
      await api.create({ apiVersion: 'v1', kind: 'Endpoints', metadata, subsets });
    }
    // It covers no type, so it is never called.
    await kit.webhook({ resources: ['nothings'], namespace, clientConfig: { service: { namespace, name: 'hook' } } });
    await expect
      .poll(() => findings(`endpoints/hook -n ${namespace}`))
      .toEqual({ code: 1, found: ['breakage backend-lost'] });
    expect(await findings(`endpoints/other -n ${namespace}`)).toEqual({ code: 0, found: [] });
  });

  it.concurrent('says that a dependent stays if its owner reference has a retired version', async ({ expect }) => {
    const namespace = await lab.kit.namespace();
    const { metadata } = await lab.kit.deployment(namespace, 'web', { replicas: 0 });
    const owner = { apiVersion: 'apps/v1beta2', kind: 'Deployment', name: 'web', uid: metadata.uid };
    await lab.kit.configMap(namespace, 'old', { ownerReferences: [owner] });
    expect(await findings(`deploy/web -n ${namespace}`)).toEqual({ code: 1, found: ['leak dependents-stay'] });
    for (const target of [`deploy/web cm/old -n ${namespace}`, `ns/${namespace}`])
      expect(await findings(target)).toEqual({ code: 0, found: [] });
  });

  it.concurrent.for([
    ['/v1', 'ConfigMap', true],
    ['v1', 'configmap', true],
    ['v1', 'Configmap', false],
  ] as const)('reads an owner of %s %s as the garbage collector does', async ([apiVersion, kind, goes], { expect }) => {
    const { kit, api } = lab;
    const namespace = await kit.namespace();
    const { uid } = (await kit.configMap(namespace, 'owner')).metadata;
    const dependent = await kit.configMap(namespace, 'data', {
      ownerReferences: [{ apiVersion, kind, name: 'owner', uid }],
    });
    const { output } = await kit.user().run(`delete cm/owner -n ${namespace} --yes`);
    expect([output.includes('also deletes: configmap/data'), output.includes('these stay')]).toEqual([goes, !goes]);
    if (goes) await api.gone(dependent);
    else expect(await api.get(dependent)).toBeDefined();
  });

  it.concurrent('names a dependent whose other owner, in lower case, is being deleted', async ({ expect }) => {
    const { kit } = lab;
    const namespace = await kit.namespace();
    const owners = [await kit.configMap(namespace, 'owner'), await kit.held(namespace, 'other', 'example.com/hold')];
    const ownerReferences = owners.map(({ metadata: { name, uid } }) => ({
      apiVersion: 'v1',
      kind: 'configmap',
      name,
      uid,
    }));
    await kit.configMap(namespace, 'data', { ownerReferences });
    const { output } = await kit.user().run(`delete cm/owner -n ${namespace} --dry-run`);
    expect(output).toContain('also deletes: configmap/data');
  });

  it.concurrent('says that a cluster-scoped dependent with a namespaced owner stays', async ({ expect }) => {
    const { kit, api } = lab;
    const [namespace, type] = [
      await kit.namespace(),
      { apiVersion: 'rbac.authorization.k8s.io/v1', kind: 'ClusterRole' },
    ];
    const owners = [
      await api.create({ ...type, metadata: { name: namespace } }),
      await kit.configMap(namespace, 'owner'),
    ];
    const ownerReferences = owners.flatMap((one) => ownedBy(one).ownerReferences);
    const dependent = await api.create({ ...type, metadata: { name: `of-${namespace}`, ownerReferences } });
    const { output } = await kit.user().run(`delete clusterrole/${namespace} cm/owner -n ${namespace} --yes`);
    expect([output.includes('also deletes'), output.includes('these stay')], output).toEqual([false, true]);
    expect(await api.get(dependent)).toBeDefined();
  });

  it("leaves a dependent whose owner's version is served only for other kinds", async ({ expect }) => {
    const { kit, api } = lab;
    const [namespace] = await Promise.all([
      kit.namespace(),
      kit.crd('promoted.example.com', 'Mill'),
      kit.crd('promoted.example.com', 'Kiln', { version: 'v1beta1' }),
    ]);
    const mill = await api.create({
      apiVersion: 'promoted.example.com/v1',
      kind: 'Mill',
      metadata: { name: 'main', namespace },
    });
    const owner = { apiVersion: 'promoted.example.com/v1beta1', kind: 'Mill', name: 'main', uid: mill.metadata.uid };
    const old = await kit.configMap(namespace, 'old', { ownerReferences: [owner] });
    expect(await findings(`mill/main -n ${namespace}`)).toEqual({ code: 1, found: ['leak dependents-stay'] });

    await api.patch(old, { metadata: { finalizers: ['nobody.example.com/cleanup'] } });
    const { code, output } = await kit.user().run(`delete mill/main -n ${namespace} --yes`);
    expect([code, output]).toEqual([0, expect.stringContaining('these stay unless you name them')]);
    expect(output).not.toContain('also deletes');
    expect(await api.get(mill)).toBeUndefined();
    expect((await api.get(old)).metadata.deletionTimestamp).toBeUndefined();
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
