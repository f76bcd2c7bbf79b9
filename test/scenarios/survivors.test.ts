import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { it } from 'vitest';
import { type Interceptor, startTap } from '../faults/tap.ts';
import type { Manifest } from '../lab/api.ts';
import { gitOpsIn } from '../lab/gitops.ts';
import { uniqueName } from '../lab/kit.ts';
import { describeLive } from '../lab/live.ts';
import { BLOCKING, chart, configMap, file, ownedBy } from '../lab/manifests.ts';
import { Operator, stageOperator } from '../lab/operator.ts';
import { until } from '../lab/processes.ts';

const POLICY = 'helm.sh/resource-policy';

const ofRelease = (namespace: string) => ({
  labels: { 'app.kubernetes.io/managed-by': 'Helm' },
  annotations: { 'meta.helm.sh/release-name': namespace, 'meta.helm.sh/release-namespace': namespace },
});
describeLive('what must survive a deletion in the cluster', {}, (lab) => {
  const run = (line: string) => lab.kit.user().run(line);
  const claim = (namespace: string, metadata = {}, manager = 'helm') =>
    lab.api.create(
      {
        apiVersion: 'v1',
        kind: 'PersistentVolumeClaim',
        metadata: { name: 'data', namespace, ...metadata },
        spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } },
      },
      manager,
    );
  const isLive = async (object: Manifest) => {
    const now = await lab.api.get(object);
    return now !== undefined && !now.metadata.deletionTimestamp;
  };
  const live = (...objects: Manifest[]) => Promise.all(objects.map(isLive));
  const install = (namespace: string, manifests: Manifest[]) =>
    lab.kit.cluster.helm('install', namespace, chart(manifests), '-n', namespace);
  let kustomizations: Promise<Manifest> | undefined;
  const withFlux = (namespace: string) => {
    kustomizations ??= lab.kit.crd('kustomize.toolkit.fluxcd.io', 'Kustomization');
    return Promise.all([kustomizations, lab.kit.lease(namespace, 'kustomize-controller-leader-election')]);
  };
  const leftoverRole = () =>
    lab.api.create({
      apiVersion: 'rbac.authorization.k8s.io/v1',
      kind: 'ClusterRole',
      metadata: { name: uniqueName('leftover'), ...ofRelease('gone') },
    });
  const userWithoutClaims = async () => {
    const core = (await lab.api.must('GET', '/api/v1')).resources.map(({ name }) => name);
    const groups = (await lab.api.must('GET', '/apis')).groups.map(({ name }) => name);
    return lab.kit.userWith([
      { apiGroups: [''], resources: core.filter((name) => !name.startsWith('persistentvolumeclaims')), verbs: ['*'] },
      { apiGroups: groups, resources: ['*'], verbs: ['*'] },
    ]);
  };

  // It takes every leftover in the cluster, so it runs alone.
  it('orphans --delete leaves what might own a claim that it cannot see', async ({ expect }) => {
    const [namespace, role] = [await lab.kit.namespace(), await leftoverRole()];
    const between = await lab.kit.configMap(namespace, 'between', ownedBy(role));
    const data = await claim(namespace, ownedBy(between));
    for (const blind of [`--as ${await userWithoutClaims()}`, '--exclude pvc', '--exclude configmaps']) {
      const { output } = await run(`orphans --delete --yes --older-than 0s ${blind}`);
      expect(await live(role, data), output).toEqual([true, true]);
      expect(output).toMatch(/it may own objects that could not be listed: (persistentvolumeclaims|configmaps)/);
    }
    await lab.api.patch(data, { metadata: { ownerReferences: null } });
    await run('orphans --delete --yes --older-than 0s --exclude configmaps');
    expect(await live(role, data)).toEqual([false, true]);
  });

  // So does this.
  it('orphans --delete leaves what a controller would act on, still applies or still watches', async ({ expect }) => {
    const [namespace, operator] = [await lab.kit.namespace(), new Operator(lab.kit)];
    await operator.install(namespace);
    const retired = { apiVersion: 'retired.example.com/v1', kind: 'Stack', metadata: { name: 'a', uid: 'gone' } };
    const owner = await leftoverRole();
    const databases = [
      await operator.database(namespace, 'uncollectable', {}, ownedBy(retired)),
      await operator.database(namespace, 'dependent', {}, ownedBy(owner)),
    ];

    const adopt = async (metadata: object, manager: string) => {
      const { apiVersion, kind, metadata: role } = await leftoverRole();
      return lab.api.apply({ apiVersion, kind, metadata: { name: role.name, ...metadata } }, manager);
    };
    const adopted = [
      await adopt({ labels: { 'kustomize.toolkit.fluxcd.io/name': 'app' } }, 'kustomize-controller'),
      await adopt({ labels: { 'app.kubernetes.io/instance': 'app' } }, 'argocd-controller'),
    ];

    // kubebuilder's placeholder, which charts ship by mistake. With one version it is never called.
    const clientConfig = { service: { namespace: 'system', name: 'webhook-service' } };
    const conversion = { strategy: 'Webhook', webhook: { conversionReviewVersions: ['v1'], clientConfig } };
    const [watched, unwatched] = await Promise.all(
      ['Backup', 'Retired'].map((kind) => lab.kit.crd(operator.group, kind, { conversion })),
    );
    const role = operator.installed.find(({ kind }) => kind === 'ClusterRole');
    const rule = { apiGroups: [operator.group], resources: ['backups'], verbs: ['list', 'watch', 'update'] };
    await lab.api.patch(role, { rules: [...role.rules, rule] });

    const bookkept = await lab.kit.configMap(await lab.kit.namespace(), 'run', {
      ...ownedBy(retired),
      finalizers: ['chains.tekton.dev/pipelinerun'],
    });
    const { code, output } = await run('orphans --delete --yes --older-than 0s');
    const spared = [...databases, owner, ...adopted, watched];
    expect([code, operator.databases.size, await live(...spared)], output).toEqual([0, 2, spared.map(() => true)]);
    expect(await live(unwatched, bookkept)).toEqual([false, false]);

    const roles = [owner, ...adopted].map(({ metadata }) => `clusterrole/${metadata.name}`).join(' ');
    const named = await run(
      `orphans --delete --yes -n ${namespace} databases.${operator.group}/uncollectable crd/${watched.metadata.name} ${roles}`,
    );
    expect.soft(named.output).toContain('is to be deleted, though Flux may have adopted it');
    expect([named.code, await live(databases[0], watched, ...adopted)], named.output).toEqual([
      0,
      [false, false, false, false],
    ]);
  });

  it.concurrent('a namespace whose spec was emptied by hand keeps its last finalizer until it is empty', async ({
    expect,
  }) => {
    const [name, rancher] = [uniqueName('rancher'), 'controller.cattle.io/namespace-auth'];
    const namespace = await lab.api.create({
      ...lab.kit.namespaceRef(name),
      metadata: { name, finalizers: [rancher] },
    });
    await lab.kit.configMap(name, 'untouched');
    const stuck = await lab.kit.held(name, 'stuck', 'example.com/x');
    // In this order the namespace controller never gets to the contents, as when a pod holds it up.
    await lab.api.must('PUT', `/api/v1/namespaces/${name}/finalize`, { ...namespace, spec: {} });
    await lab.kit.deleteNamespace(name);

    const finish = `finish ns/${name} --yes --abandon ${rancher}`;
    const refused = await run(finish);
    expect([refused.code, (await lab.api.get(namespace))?.metadata.finalizers], refused.output).toEqual([1, [rancher]]);
    const [, words = ''] = /kubectl (delete .*configmap\/untouched.*)/.exec(refused.output) ?? [];
    await lab.kit.cluster.kubectl(...words.split(' '));

    const { code, output } = await run(`${finish} --abandon example.com/x`);
    expect([code, await lab.api.get(stuck), await lab.api.get(namespace)], output).toEqual([0, undefined, undefined]);
  });

  it.concurrent('a namespace with no finalizer at all gets its last DELETE only once it is empty', async ({
    expect,
  }) => {
    const name = await lab.kit.namespace();
    const namespace = await lab.api.get(lab.kit.namespaceRef(name));
    await lab.kit.configMap(name, 'untouched');
    await lab.api.must('PUT', `/api/v1/namespaces/${name}/finalize`, { ...namespace, spec: {} });
    await lab.kit.deleteNamespace(name);

    const refused = await run(`finish ns/${name} --yes`);
    expect([refused.code, (await lab.api.get(namespace))?.status.phase], refused.output).toEqual([1, 'Terminating']);
    const [, words = ''] = /kubectl (delete .*configmap\/untouched.*)/.exec(refused.output) ?? [];
    await lab.kit.cluster.kubectl(...words.split(' '));
    const { code, output } = await run(`finish ns/${name} --yes`);
    expect([code, await lab.api.get(namespace)], output).toEqual([0, undefined]);
  });

  it.concurrent('a namespace that Kubernetes has emptied loses its last finalizer on a partial view', async ({
    expect,
  }) => {
    const [name, rancher] = [uniqueName('rancher'), 'controller.cattle.io/namespace-auth'];
    const namespace = await lab.api.create({
      ...lab.kit.namespaceRef(name),
      metadata: { name, finalizers: [rancher] },
    });
    await lab.kit.deleteNamespace(name);
    await lab.api.waitFor(namespace, ({ spec }) => !spec.finalizers);
    const { output } = await run(`finish ns/${name} --yes --abandon ${rancher} --as ${await userWithoutClaims()}`);
    expect(await lab.api.get(namespace), output).toBeUndefined();
  });

  it.concurrent('delete refuses what might take a claim or a workload that it cannot see', async ({ expect }) => {
    const namespace = await lab.kit.namespace();
    const owner = await lab.kit.configMap(namespace, 'owner');
    const data = await claim(namespace, ownedBy(owner));
    let refusal = '';
    for (const line of [
      `ns/${namespace} --exclude deployments`,
      `cm/owner -n ${namespace} --as ${await userWithoutClaims()}`,
      `cm/owner -n ${namespace} --exclude pvc`,
    ]) {
      const { code, stdout } = await run(`delete ${line} --yes`);
      expect([code, ...(await live(owner, data))], stdout).toEqual([1, true, true]);
      refusal = stdout;
    }
    expect([(await lab.kit.user().follow(refusal)).code, await isLive(owner)]).toEqual([0, false]);
  });

  it.concurrent("a restored claim with a release's annotations goes only by name", async ({ expect }) => {
    const namespace = await lab.kit.namespace();
    const restored = lab.kit.namespaceRef(await lab.kit.namespace());
    const [own, copy] = [
      await claim(namespace, ofRelease(namespace)),
      await claim(restored.metadata.name, ofRelease(namespace)),
    ];
    const release = `delete --helm-release ${namespace} -n ${namespace} --yes`;
    const { code, stdout } = await run(release);
    expect([code, ...(await live(own, copy))], stdout).toEqual([0, false, true]);

    await lab.api.patch(restored, { metadata: ofRelease(namespace) });
    const { followUps } = (await run(`${release} -o json`)).json();
    expect([followUps.length, ...(await live(restored, copy))]).toEqual([2, true, true]);

    const command = /: {2}closeout (.*)$/m.exec(stdout)?.[1];
    expect(command).toBe(`delete persistentvolumeclaim/data -n ${restored.metadata.name}`);
    await run(`${command} --yes`);
    expect(await isLive(copy)).toBe(false);
  });

  it.concurrent("what Helm's uninstall leaves by its resource policy stays, however that is spelt", async ({
    expect,
  }) => {
    const namespace = await lab.kit.namespace();
    const kept = ['Keep', ' keep ', 'retain'].map((value, index) =>
      configMap(`kept-${index}`, { namespace, annotations: { [POLICY]: value } }),
    );
    await install(namespace, kept);
    await lab.kit.cluster.helm('uninstall', namespace, '-n', namespace);
    expect(await live(...kept)).toEqual([true, true, true]);
    const missed = await lab.kit.configMap(namespace, 'missed', ofRelease(namespace));
    const release = `delete --helm-release ${namespace} -n ${namespace} --yes`;
    await run(release);
    expect(await live(...kept, missed)).toEqual([true, true, true, false]);

    await lab.api.patch(lab.kit.namespaceRef(namespace), { metadata: ofRelease(namespace) });
    const { code, stdout } = await run(release);
    expect([code, await isLive(lab.kit.namespaceRef(namespace))], stdout).toEqual([1, true]);
  });

  it.concurrent("a copy of a release's annotations does not take what a staying owner has", async ({ expect }) => {
    const namespace = await lab.kit.namespace();
    const labels = { app: 'db', 'app.kubernetes.io/managed-by': 'Helm' };
    const template = { metadata: { labels }, spec: { containers: [{ name: 'main', image: 'db' }] } };
    const set = await lab.api.create({
      apiVersion: 'apps/v1',
      kind: 'StatefulSet',
      metadata: { name: 'db', namespace, ...ofRelease(namespace) },
      spec: { replicas: 0, selector: { matchLabels: labels }, template },
    });
    const revision = await until('its revision', async () =>
      (await lab.api.list({ ...set, kind: 'ControllerRevision' })).at(0),
    );
    await lab.api.patch(set, { metadata: { annotations: { 'meta.helm.sh/release-name': 'successor' } } });
    const member = await lab.kit.configMap(namespace, 'member', ofRelease(namespace));
    const copy = await lab.kit.configMap(namespace, 'copy', { ...ofRelease(namespace), ...ownedBy(member) });

    const { output } = await run(`delete --helm-release ${namespace} -n ${namespace} --yes`);
    expect((await lab.api.get(revision))?.metadata.uid, output).toBe(revision.metadata.uid);
    await lab.api.gone(copy);
    expect(await live(set, member, copy), output).toEqual([true, false, false]);
    expect(output).toMatch(/an owner that stays.*controllerrevision/);
  });

  it.concurrent("a release's deletion names and leaves what is relabelled, or a copy that a stranger owns", async ({
    expect,
  }) => {
    const namespace = await lab.kit.namespace();
    const marks = ofRelease(namespace);
    const member = await lab.kit.configMap(namespace, 'member', marks, 'helm');
    const labels = { 'app.kubernetes.io/managed-by': 'Terraform' };
    const relabelled = await lab.kit.configMap(namespace, 'relabelled', { ...marks, labels }, 'helm');
    const stranger = await lab.kit.held(namespace, 'stranger', 'example.com/retain');
    const copy = await claim(namespace, { ...marks, ...ownedBy(stranger) }, 'store-operator');
    const owned = await lab.kit.configMap(namespace, 'owned', { ...marks, ...ownedBy(stranger) }, 'helm');

    const { stdout } = await run(`delete --helm-release ${namespace} -n ${namespace} --yes`);
    expect.soft(await live(member, owned, relabelled, copy), stdout).toEqual([false, false, true, true]);
    expect(stdout).toMatch(/label is not Helm: configmap\/relabelled.*\n.*closeout delete configmap\/relabelled/);
    expect(stdout).toMatch(/no part of it: persistentvolumeclaim\/data/);
  });

  it.concurrent.for(['labels', 'annotations'])(
    "check sees the uninstall take an operator that has lost Helm's %s",
    async (field, { expect }) => {
      const [namespace, operator] = [await lab.kit.namespace(), new Operator(lab.kit)];
      await operator.prepare();
      const manifests = operator.manifests(namespace);
      await install(namespace, manifests);
      await operator.leading(namespace);
      await operator.database(await lab.kit.namespace(), 'a');
      const key = field === 'labels' ? 'app.kubernetes.io/managed-by' : 'meta.helm.sh/release-name';
      await lab.api.patch(manifests[0], { metadata: { [field]: { [key]: null } } });
      const { code, stdout } = await run(`check --helm-release ${namespace} -n ${namespace}`);
      expect([code, stdout]).toEqual([1, expect.stringMatching(/database\/a .*would be left without/)]);
    },
  );

  it.concurrent("one failed read does not make an operator's copy a release's own", async ({ expect }) => {
    const [namespace, group] = [await lab.kit.namespace(), `${uniqueName('backups')}.example.com`];
    await lab.kit.crd(group, 'Backup');
    const metadata = { name: 'nightly', namespace, ...ofRelease(namespace) };
    const copy = await lab.api.create(
      { apiVersion: `${group}/v1`, kind: 'Backup', metadata, status: { phase: 'Completed' } },
      'velero-server',
    );
    let reads = 0;
    const { code, output } = await tapped(
      `delete --helm-release ${namespace} -n ${namespace} --yes`,
      ({ call, forward }) =>
        forward(call.address.endsWith('/backups/nightly') && reads++ === 0 ? { user: 'nobody' } : {}),
    );
    expect([code, await isLive(copy)], output).toEqual([1, true]);
  });

  it.concurrent("a copy of a release's annotations does not take the data that an operator has kept", async ({
    expect,
  }) => {
    const namespace = await lab.kit.namespace();
    const secret = (name: string, manager: string) =>
      lab.api.create(
        { apiVersion: 'v1', kind: 'Secret', metadata: { name, namespace, ...ofRelease(namespace) } },
        manager,
      );
    // Both operators copy their object's labels and annotations, and set no owner on what is to outlive it.
    const copies = [
      await secret('orphaned', 'externalsecrets.external-secrets.io/db'),
      await claim(namespace, ofRelease(namespace), 'clickhouse-operator'),
      // As --managed=keep leaves a dependent.
      await lab.kit.configMap(namespace, 'kept', ofRelease(namespace), 'manager'),
    ];
    const members = [
      await secret('by-flux', 'helm-controller'),
      await secret('adopted', 'kubectl-annotate'),
      await lab.kit.configMap(namespace, 'by-fleet', ofRelease(namespace), 'fleetagent'),
    ];

    const { output } = await run(`delete --helm-release ${namespace} -n ${namespace} --yes`);
    expect(await live(...copies, ...members), output).toEqual([true, true, true, false, false, false]);
    expect(output).toMatch(/closeout delete .*secret\/orphaned/);
  });

  it.concurrent('what is marked to keep does not go with a Deployment that has come to own it', async ({ expect }) => {
    const namespace = await lab.kit.namespace();
    const marks = ofRelease(namespace);
    const app = await lab.api.patch(await lab.kit.deployment(namespace, 'app', { replicas: 0 }), { metadata: marks });
    const annotations = { ...marks.annotations, [POLICY]: 'keep' };
    const kept = await lab.kit.configMap(namespace, 'keys', { ...marks, annotations, ...ownedBy(app) }, 'helm');

    const { code, output } = await run(`delete --helm-release ${namespace} -n ${namespace} --yes`);
    expect([code, await live(app, kept)], output).toEqual([1, [true, true]]);
    expect(output).toMatch(/marked to keep would be deleted.*configmap\/keys/);
  });

  it.concurrent('the uninstall is not offered for a record that names another namespace', async ({ expect }) => {
    const [home, storage] = [await lab.kit.namespace(), await lab.kit.namespace()];
    await install(home, [configMap('a')]);
    const name = `sh.helm.release.v1.${home}.v1`;
    const record = await lab.api.get({ apiVersion: 'v1', kind: 'Secret', metadata: { name, namespace: home } });
    await lab.api.create({ ...record, metadata: { name, namespace: storage, labels: record.metadata.labels } });
    const marks = ofRelease(home);
    const annotations = { ...marks.annotations, 'meta.helm.sh/release-namespace': storage };
    const namesake = await lab.kit.configMap(storage, 'a', { ...marks, annotations }, 'helm');
    const line = `delete --helm-release ${home} -n ${storage} --abandon other-release:${home} --yes`;

    expect(await run(line)).toMatchObject({ code: 2, stderr: expect.stringContaining('may be a restored copy') });
    await lab.api.delete(record);
    expect(await run(line)).toMatchObject({ code: 2, stderr: expect.stringContaining(`Run it with -n ${home}`) });
    expect(await isLive(namesake)).toBe(true);
  });

  it.concurrent('a record that only Helm can parse makes the view partial', async ({ expect }) => {
    const [namespace, folder] = [await lab.kit.namespace(), chart([])];
    const manifest = 'apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\nbinaryData: {b: !!binary YUdrPQ==}';
    writeFileSync(join(folder, 'templates', 'all.yaml'), manifest);
    await lab.kit.cluster.helm('install', namespace, folder, '-n', namespace);

    expect((await run(`check --helm-release ${namespace} -n ${namespace}`)).code).toBe(1);
    const { code, stdout } = await run(`delete --helm-release ${namespace} -n ${namespace} --yes`);
    expect([code, stdout]).toEqual([1, expect.stringContaining('may still block the uninstall')]);
  });

  it.concurrent.for(['--managed=keep', 'its controller'])(
    "a copy of a release's annotations does not take a dependent that %s keeps",
    async (keeper, { expect }) => {
      const [namespace, group] = [await lab.kit.namespace(), `${uniqueName('stores')}.example.com`];
      await lab.kit.crd(group, 'Store');
      const finalizers = keeper === 'its controller' ? [`${group}/retain`] : [];
      const metadata = { name: 'db', namespace, finalizers, ...ofRelease(namespace) };
      const store = await lab.api.create({ apiVersion: `${group}/v1`, kind: 'Store', metadata }, 'helm');
      const data = await claim(namespace, { ...ofRelease(namespace), ...ownedBy(store) }, 'store-operator');
      if (finalizers.length > 0) await lab.api.delete(store);

      const flag = finalizers.length > 0 ? `--abandon ${finalizers[0]}` : keeper;
      const { code, screen } = await lab.kit
        .user()
        .atTerminal(`delete --helm-release ${namespace} -n ${namespace} ${flag}`, [
          async () => {
            if (finalizers.length === 0) return 'y';
            await lab.api.patch(data, { metadata: { ownerReferences: null } });
            await lab.api.patch(store, { metadata: { finalizers: null } });
            return 'y';
          },
          'y',
        ]);
      expect([code, await live(store, data)], screen).toEqual([0, [false, true]]);
    },
  );

  it.concurrent("--managed=keep does not leave a claim's owner in another namespace to Helm", async ({ expect }) => {
    const [namespace, other, user] = [await lab.kit.namespace(), await lab.kit.namespace(), lab.kit.user()];
    const group = `${uniqueName('stores')}.example.com`;
    await lab.kit.crd(group, 'Store');
    const manifest = { apiVersion: `${group}/v1`, kind: 'Store', metadata: { name: 'db', namespace: other } };
    await lab.kit.cluster.helm('install', namespace, chart([manifest]), '-n', namespace);
    const data = await claim(other, ownedBy(await lab.api.get(manifest)));

    const line = `delete --helm-release ${namespace} -n ${namespace} --managed=keep --yes`;
    const { code, stdout } = await user.run(line);
    expect([code, stdout]).toEqual([1, expect.stringMatching(/no keep policy.*store\/db/)]);
    const advised = /keep what they manage: {2}closeout (.*)/.exec(stdout)?.[1];
    const kept = await user.run(`${advised} --dry-run`);
    expect(kept.stdout, kept.output).toMatch(/orphan finalizer/);
    await lab.api.patch(manifest, { metadata: { finalizers: ['orphan'] } });
    expect([(await user.run(line)).stdout, await isLive(data)]).toEqual([
      expect.not.stringContaining('no keep policy'),
      true,
    ]);
  });

  it.concurrent.for([false, true])(
    'an orphan finalizer is not left to Helm, which drops it; in another namespace: %s',
    async (isApart, { expect }) => {
      const namespace = await lab.kit.namespace();
      const owner = configMap('owner', { namespace: isApart ? await lab.kit.namespace() : namespace });
      await install(namespace, [{ ...owner, metadata: { ...owner.metadata, finalizers: ['orphan'] } }]);
      const data = await claim((await lab.api.get(owner)).metadata.namespace, ownedBy(await lab.api.get(owner)));

      const line = `delete --helm-release ${namespace} -n ${namespace} --yes`;
      const { code, stdout } = await run(line);
      expect([code, stdout]).toEqual([1, expect.stringMatching(/orphan finalizer.*claim\/data.*configmap\/owner/)]);
      await run(`${/what they own: {2}closeout (.*)/.exec(stdout)?.[1]} --yes`);
      expect((await run(line)).code).toBe(0);
      await lab.kit.cluster.helm('uninstall', namespace, '-n', namespace);
      expect([await lab.api.get(owner), (await lab.api.get(data)).metadata.ownerReferences]).toEqual([
        undefined,
        undefined,
      ]);
    },
  );

  it.concurrent('what Flux or Argo CD has adopted stays, once the record has gone', async ({ expect }) => {
    const namespace = await lab.kit.namespace();
    const [flux, argo, left] = ['flux', 'argo', 'left'].map((name) => configMap(name, { namespace }));
    await install(namespace, [flux, argo, left]);
    await lab.api.patch(flux, { metadata: { labels: { 'kustomize.toolkit.fluxcd.io/name': 'apps' } } });
    await lab.api.patch(argo, {
      metadata: { annotations: { 'argocd.argoproj.io/tracking-id': `app:/ConfigMap:${namespace}/argo` } },
    });
    await lab.api.delete({
      apiVersion: 'v1',
      kind: 'Secret',
      metadata: { namespace, name: `sh.helm.release.v1.${namespace}.v1` },
    });
    const { output } = await run(`delete --helm-release ${namespace} -n ${namespace} --yes`);
    const after = await Promise.all([flux, argo, left].map(async (one) => (await lab.api.get(one))?.metadata.name));
    expect([after, output]).toEqual([['flux', 'argo', undefined], expect.stringContaining('has adopted them')]);
  });

  it.concurrent('with no record, what Argo CD has applied or a person has copied stays', async ({ expect }) => {
    const namespace = await lab.kit.namespace();
    const marks = ofRelease(namespace);
    const made = (name: string, manager = 'helm') => lab.kit.configMap(namespace, name, marks, manager);
    const [server, client, status] = await Promise.all(['server', 'client', 'status'].map((name) => made(name)));
    await lab.api.apply({ ...configMap('server', { namespace }), data: { a: 'b' } }, 'argocd-controller');
    const writeAsArgo = async (object: Manifest, key: string) =>
      lab.api.must(
        'PATCH',
        `${await lab.api.path(object)}?fieldManager=argocd-application-controller`,
        { metadata: { annotations: { [key]: '{}' } } },
        'application/merge-patch+json',
      );
    await writeAsArgo(client, 'kubectl.kubernetes.io/last-applied-configuration');
    await writeAsArgo(status, 'argocd.argoproj.io/refresh');
    const copies = await Promise.all(
      ['kubectl', 'kubectl-create', 'kubectl-client-side-apply'].map((name) => made(name, name)),
    );
    const adopted = await made('adopted', 'kubectl-annotate');
    const { output } = await run(`delete --helm-release ${namespace} -n ${namespace} --yes`);
    expect(await live(server, client, ...copies), output).toEqual([true, true, true, true, true]);
    expect(await live(status, adopted), output).toEqual([false, false]);
  });

  it.concurrent('what Flux adopts while the question is open is planned again by its release', async ({ expect }) => {
    const namespace = await lab.kit.namespace();
    const member = await lab.kit.configMap(namespace, 'settings', ofRelease(namespace), 'helm');
    const labels = { 'kustomize.toolkit.fluxcd.io/name': 'apps' };
    const adopt = () => lab.api.patch(member, { metadata: { labels } }).then(() => 'y');
    const line = `delete --helm-release ${namespace} -n ${namespace}`;
    const { screen } = await lab.kit.user().atTerminal(line, [adopt]);
    expect(screen).toContain(`Plan again:  closeout ${line}`);
    expect(await lab.api.get(member)).toBeDefined();
  });

  it.concurrent("one storage driver's record is not taken for the other's", async ({ expect }) => {
    const namespace = await lab.kit.namespace();
    await install(namespace, [configMap('settings')]);
    const name = `sh.helm.release.v1.${namespace}.v2`;
    const labels = { owner: 'helm', name: namespace, version: '2', status: 'uninstalled' };
    const data = { release: btoa(JSON.stringify({ namespace, manifest: '' })) };
    const other = await lab.api.create({ ...configMap(name, { namespace, labels }), data });
    const check = `check --helm-release ${namespace} -n ${namespace}`;
    expect((await run(check)).stdout).toContain('Deleting 1 object');
    await lab.api.patch(other, { metadata: { labels: { status: 'deployed' } } });
    expect(await run(check)).toMatchObject({ code: 2, stderr: expect.stringContaining('both Secrets and ConfigMaps') });
    await lab.api.delete({ apiVersion: 'v1', kind: 'Secret', metadata: { namespace, name: name.replace(/2$/, '1') } });
    const { stdout } = await run(`delete --helm-release ${namespace} -n ${namespace} --yes`);
    expect(stdout).toContain(`env HELM_DRIVER=configmap helm uninstall ${namespace}`);
  });

  it.concurrent("--managed=keep does not leave an owner to Helm because its operator's policy is set", async ({
    expect,
  }) => {
    const [namespace, other] = [await lab.kit.namespace(), await lab.kit.namespace()];
    await lab.kit.crd('storage.azure.com', 'StorageAccount');
    await lab.kit.alive(other, 'azureserviceoperator-controller-manager');
    const metadata = {
      ...{ name: 'files', namespace: other, finalizers: ['serviceoperator.azure.com/finalizer'] },
      annotations: { 'serviceoperator.azure.com/reconcile-policy': 'detach-on-delete' },
    };
    const account = { apiVersion: 'storage.azure.com/v1', kind: 'StorageAccount', metadata };
    await install(namespace, [account]);
    await lab.kit.configMap(other, 'address', ownedBy(await lab.api.get(account)));
    const { code, stdout } = await run(`delete --helm-release ${namespace} -n ${namespace} --managed=keep --yes`);
    expect([code, stdout]).toEqual([1, expect.stringMatching(/no keep policy.*storageaccount\/files/)]);
  });

  it.concurrent.for(['kubectl-annotate', 'Terraform'])(
    'a resource policy from %s, and not in the chart, is not said to survive the uninstall',
    async (manager, { expect }) => {
      const namespace = await lab.kit.namespace();
      const [byChart, byHand] = ['by-chart', 'by-hand'].map((name) => ({
        apiVersion: 'v1',
        kind: 'ConfigMap',
        metadata: { name, namespace, annotations: name === 'by-chart' ? { [POLICY]: 'keep' } : {} },
      }));
      await install(namespace, [byChart, byHand]);
      await lab.kit.cluster.kubectl(
        'annotate',
        'cm/by-hand',
        '-n',
        namespace,
        `${POLICY}=keep`,
        `--field-manager=${manager}`,
      );

      const { code, output } = await run(`delete --helm-release ${namespace} -n ${namespace} --yes`);
      await lab.kit.cluster.helm('uninstall', namespace, '-n', namespace);
      expect(await live(byChart, byHand)).toEqual([true, false]);
      expect(code, output).toBe(1);
      expect(output).toMatch(/not by the chart: configmap\/by-hand/);
    },
  );

  it.concurrent('a resource policy on an item of a List is not said to survive the uninstall', async ({ expect }) => {
    const namespace = await lab.kit.namespace();
    const metadata = { name: 'item', namespace, annotations: { [POLICY]: 'keep' } };
    const item = { apiVersion: 'v1', kind: 'ConfigMap', metadata };
    await install(namespace, [{ apiVersion: 'v1', kind: 'List', metadata: { name: 'all' }, items: [item] }]);

    const { code, output } = await run(`check --helm-release ${namespace} -n ${namespace}`);
    await lab.kit.cluster.helm('uninstall', namespace, '-n', namespace);
    expect([code, ...(await live(item))], output).toEqual([1, false]);
    expect(output).toContain('configmap/item');
  });

  /** Helm then has a record that lists only these, and has deleted nothing. */
  const failUpgrade = (namespace: string, manifests: Manifest[]) => {
    const invalid = {
      apiVersion: 'v1',
      kind: 'Service',
      metadata: { name: 'bad' },
      spec: { ports: [{ port: 99999 }] },
    };
    return lab.kit.cluster.helm('upgrade', namespace, chart([...manifests, invalid]), '-n', namespace).catch(() => {});
  };

  it.concurrent("clearing the way leaves a namesake of another group than Helm's record lists", async ({ expect }) => {
    const namespace = await lab.kit.namespace();
    const [dropped, listed] = await Promise.all(
      ['old', 'new'].map(async (age) => {
        const group = `${uniqueName(age)}.example.com`;
        await lab.kit.crd(group, 'Store');
        const metadata = { name: 'db', namespace, finalizers: ['results.tekton.dev/taskrun'] };
        return { apiVersion: `${group}/v1`, kind: 'Store', metadata };
      }),
    );
    await install(namespace, [dropped]);
    await failUpgrade(namespace, [listed]);
    const { output } = await run(`delete --helm-release ${namespace} -n ${namespace} --yes`);
    expect(await isLive(dropped), output).toBe(true);
  });

  it.concurrent("check does not count on the uninstall to take what Helm's record does not list", async ({
    expect,
  }) => {
    const namespace = await lab.kit.namespace();
    const metadata = { name: 'hook', namespace };
    const service = { apiVersion: 'v1', kind: 'Service', metadata, spec: { ports: [{ port: 443 }] } };
    const hook = lab.kit.webhookManifest({ resources: ['ingresses'], namespace, clientConfig: { service: metadata } });
    await install(namespace, [service, hook]);
    await failUpgrade(namespace, [service]);
    const { code, stdout } = await run(`check --helm-release ${namespace} -n ${namespace}`);
    await lab.kit.cluster.helm('uninstall', namespace, '-n', namespace);
    expect(await live(service, hook)).toEqual([false, true]);
    expect([code, stdout]).toEqual([1, expect.stringContaining('left without its backend')]);
  });

  it.concurrent('check sees the uninstall hang, and destroy data, in another namespace', async ({ expect }) => {
    const [namespace, other, volumeName] = [await lab.kit.namespace(), await lab.kit.namespace(), uniqueName('disk')];
    const [accessModes, size] = [['ReadWriteOnce'], { storage: '1Gi' }];
    await lab.api.create({
      apiVersion: 'v1',
      kind: 'PersistentVolume',
      metadata: { name: volumeName },
      spec: { accessModes, capacity: size, persistentVolumeReclaimPolicy: 'Delete', hostPath: { path: '/none' } },
    });
    const spec = { accessModes, volumeName, resources: { requests: size } };
    const data = {
      apiVersion: 'v1',
      kind: 'PersistentVolumeClaim',
      metadata: { name: 'data', namespace: other },
      spec,
    };
    await install(namespace, [data, configMap('held', { namespace: other, finalizers: ['example.com/nobody'] })]);
    const { code, stdout } = await run(`check --helm-release ${namespace} -n ${namespace}`);
    expect([code, stdout]).toEqual([1, expect.stringMatching(/Would hang:\s+configmap\/held/)]);
    expect(stdout).toContain(`${volumeName}: these volumes and their data go with their claims`);
  });

  it.concurrent("a user with rights in one namespace finds a release's objects there", async ({ expect }) => {
    const namespace = await lab.kit.namespace();
    const user = await lab.kit.userWith([{ apiGroups: ['*'], resources: ['*'], verbs: ['*'] }], namespace);
    const [held, bystander] = [
      configMap('held', { namespace, finalizers: ['results.tekton.dev/taskrun'] }),
      await lab.kit.configMap(namespace, 'bystander'),
    ];
    await install(namespace, [held]);
    const { stdout } = await run(`delete --helm-release ${namespace} -n ${namespace} --as ${user} --dry-run`);
    expect(stdout).toMatch(/delete +configmap\/held/);
    expect(stdout).not.toMatch(new RegExp(`do not name the release|${bystander.metadata.name}`));
  });

  it.concurrent.for([
    { name: 'no finalizer', finalizers: [] },
    { name: 'a finalizer', finalizers: ['controller.cattle.io/namespace-auth'] },
  ])(
    "check sees what the uninstall takes with a release's other namespace, with $name",
    async ({ finalizers }, { expect }) => {
      const [namespace, other] = [await lab.kit.namespace(), uniqueName('tenant')];
      const kept = configMap('kept', { namespace: other, annotations: { [POLICY]: 'keep' } });
      await install(namespace, [lab.kit.namespaceRef(other), kept]);
      await lab.api.patch(lab.kit.namespaceRef(other), { metadata: { finalizers } });
      const metadata = { name: 'hook', namespace: other };
      await lab.api.create({ apiVersion: 'v1', kind: 'Service', metadata, spec: { ports: [{ port: 443 }] } });
      await lab.kit.webhook({ resources: ['ingresses'], namespace, clientConfig: { service: metadata } });

      const check = `check --helm-release ${namespace} -n ${namespace}`;
      const { code, output } = await run(check);
      expect(code, output).toBe(1);
      expect(output).toContain('marked to keep would be deleted with its namespace');
      expect(output).toContain('left without its backend');
      expect(output).toMatch(/service\/hook .* is part of the release, and takes 1 other object/);
      expect(output).toContain(`namespace/${other}: closeout leaves these to Helm, whose uninstall deletes them`);

      await lab.kit.configMap(other, 'held', { finalizers: ['example.com/nobody'] });
      expect((await run(check)).output).toContain('example.com/nobody');
    },
  );

  it.concurrent('delete says what the uninstall takes, though it has no way to clear', async ({ expect }) => {
    const [namespace, other] = [await lab.kit.namespace(), uniqueName('tenant')];
    await install(namespace, [lab.kit.namespaceRef(other)]);
    const kept = configMap('kept', { namespace: other, annotations: { [POLICY]: 'keep' } });
    await install(other, [kept]);
    for (const flag of ['--dry-run', '--yes']) {
      const { stdout } = await run(`delete --helm-release ${namespace} -n ${namespace} ${flag}`);
      expect(stdout).toMatch(/configmap\/kept .* takes 2 other objects.*helm uninstall/s);
    }
    expect(await live(kept)).toEqual([true]);
  });

  it.concurrent("the uninstall is not left to prune for what is in a release's other namespace", async ({ expect }) => {
    const [namespace, other, flux] = [await lab.kit.namespace(), uniqueName('tenant'), await lab.kit.namespace()];
    await Promise.all([withFlux(flux), install(namespace, [lab.kit.namespaceRef(other)])]);
    const { kustomization, labelsOf } = gitOpsIn(lab.kit, other);
    await lab.kit.configMap(flux, 'rates', { labels: labelsOf('kustomize', 'apps') });
    await kustomization('apps', {}, [`${flux}_rates__ConfigMap`]);

    const release = `--helm-release ${namespace} -n ${namespace}`;
    expect.soft((await run(`check ${release}`)).stdout).toContain('will delete configmap/rates');
    const { code, stdout } = await run(`delete ${release} --managed=keep --yes`);
    expect([code, stdout]).toEqual([1, expect.stringMatching(/no keep policy.*kustomization\/apps/)]);
  });

  it.concurrent('the uninstall is not left to take what a cleanup in another namespace needs', async ({ expect }) => {
    const [namespace, other, user] = [await lab.kit.namespace(), await lab.kit.namespace(), lab.kit.user()];
    const operator = await stageOperator(lab.kit, 'healthy');
    const secret = { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'creds', namespace: other } };
    const database = operator.manifest(other, 'a', { secretRef: { name: 'creds' } });
    await install(namespace, [secret, database]);

    const release = `--helm-release ${namespace} -n ${namespace}`;
    const kept = await run(`delete ${release} --managed=keep --yes --abandon order-ignored:${namespace}`);
    expect.soft([kept.code, kept.stdout]).toEqual([1, expect.stringContaining('no known keep policy for database/a')]);
    const check = await run(`check ${release}`);
    expect.soft([check.code, check.stdout]).toEqual([1, expect.stringMatching(/Would hang:\s+database\/a.*creds/)]);
    const { code, stdout } = await user.run(`delete ${release} --yes`);
    expect([code, ...(await live(secret, database))], stdout).toEqual([1, true, true]);
    await user.run(`${/Delete those first.*: {2}closeout (.*)/.exec(stdout)?.[1]} --yes`);
    expect((await user.run(`delete ${release} --yes`)).stdout).toContain('Nothing blocks the uninstall');
    expect([...operator.databases]).toEqual([]);
  });

  it.concurrent('clearing the way does not take what a cleanup that is left to Helm needs', async ({ expect }) => {
    const [namespace, user] = [await lab.kit.namespace(), lab.kit.user()];
    const operator = await stageOperator(lab.kit, 'healthy');
    const metadata = { name: 'creds', namespace, finalizers: ['results.tekton.dev/taskrun'] };
    const secret = { apiVersion: 'v1', kind: 'Secret', metadata };
    const database = operator.manifest(namespace, 'a', { secretRef: { name: 'creds' } });
    await install(namespace, [secret, database]);
    await lab.api.patch(database, { metadata: { labels: { 'app.kubernetes.io/managed-by': 'other' } } });

    const clear = `delete --helm-release ${namespace} -n ${namespace} --yes`;
    const { code, stdout } = await user.run(clear);
    expect([code, ...(await live(secret, database))], stdout).toEqual([1, true, true]);
    await user.run(`${/Delete those first.*: {2}closeout (.*)/.exec(stdout)?.[1]} --yes`);
    expect((await user.run(clear)).stdout).toContain('Nothing blocks the uninstall');
    expect([...operator.databases, ...(await live(secret))]).toEqual([false]);
  });

  it.concurrent('what goes with its namespace is not said to be kept', async ({ expect }) => {
    const [namespace, other] = [await lab.kit.namespace(), uniqueName('tenant')];
    const annotations = { [POLICY]: 'keep' };
    const [taken, kept] = [configMap('taken', { namespace: other, annotations }), configMap('kept', { annotations })];
    await install(namespace, [lab.kit.namespaceRef(other), taken, kept]);
    const release = `--helm-release ${namespace} -n ${namespace}`;
    for (const line of [`check ${release}`, `delete ${release} --yes`, `delete ${release} --yes -o json`]) {
      const { stdout } = await run(line);
      const note = stdout.split('\n').find((one) => one.includes('keeps these'));
      expect.soft(note, stdout).toContain('configmap/kept');
      expect.soft(note, stdout).not.toContain('configmap/taken');
    }
  });

  it.concurrent('what is being deleted already is not said to be kept', async ({ expect }) => {
    const namespace = await lab.kit.namespace();
    const held = configMap('held', { namespace, annotations: { [POLICY]: 'keep' }, finalizers: ['example.com/x'] });
    await install(namespace, [held]);
    await lab.kit.cluster.kubectl('delete', 'configmap/held', '-n', namespace, '--wait=false');
    const { stdout } = await run(`delete --helm-release ${namespace} -n ${namespace} --yes`);
    expect(stdout).not.toContain('keeps these');
    expect(stdout).toContain('being deleted already: configmap/held');
  });

  it.concurrent('a volume that is marked to keep does not lose its data with its claim', async ({ expect }) => {
    const [namespace, accessModes, size] = [await lab.kit.namespace(), ['ReadWriteOnce'], { storage: '1Gi' }];
    const { labels, annotations } = ofRelease(namespace);
    const volume = await lab.api.create({
      apiVersion: 'v1',
      kind: 'PersistentVolume',
      metadata: { name: namespace, labels, annotations: { ...annotations, [POLICY]: 'keep' } },
      spec: {
        ...{ accessModes, capacity: size, claimRef: { namespace, name: 'data' } },
        csi: { driver: 'disk.example.com', volumeHandle: namespace },
        persistentVolumeReclaimPolicy: 'Delete',
      },
    });
    const data = await claim(namespace, ofRelease(namespace));
    await lab.api.waitFor(data, ({ spec }) => spec.volumeName);

    const line = `delete --helm-release ${namespace} -n ${namespace} --yes`;
    const { code, stdout } = await run(line);
    expect([code, await isLive(data), stdout.includes('keeps these')], stdout).toEqual([1, true, false]);
    await lab.api.patch(volume, { spec: { persistentVolumeReclaimPolicy: 'Retain' } });
    expect((await run(line)).stdout).toContain(`keeps these: persistentvolume/${namespace}`);
    expect(await live(data, volume)).toEqual([false, true]);
  });

  it.concurrent.for([
    ['another release', { annotations: { 'meta.helm.sh/release-name': 'heir' } }],
    ['another tool', { labels: { 'app.kubernetes.io/managed-by': 'kustomize' } }],
  ] as const)(
    'clearing the way empties no CRD that %s has taken over since the plan',
    async ([, metadata], { expect }) => {
      const namespace = await lab.kit.namespace();
      const group = `${namespace}.example.com`;
      const crd = await lab.kit.crd(group, 'Database', { metadata: ofRelease(namespace) });
      await install(namespace, [{ ...crd, metadata: { name: crd.metadata.name }, status: undefined }]);
      const database = await lab.api.create({
        ...{ apiVersion: `${group}/v1`, kind: 'Database' },
        metadata: { name: 'orders', namespace, finalizers: [`${group}/cleanup`] },
      });
      const takeOver = () => lab.api.patch(crd, { metadata }).then(() => 'y');
      const line = `delete --helm-release ${namespace} -n ${namespace} --managed=delete`;
      const { code, screen } = await lab.kit.user().atTerminal(line, [takeOver]);
      expect([code, await isLive(database)], screen).toEqual([1, true]);
      expect(screen).toContain('has left Helm release');
    },
  );

  it.concurrent('the uninstall is not left to delete what has been taken out of the release', async ({ expect }) => {
    const [namespace, heir] = [await lab.kit.namespace(), uniqueName('heir')];
    const [moved, parted, plain] = ['moved', 'parted', 'plain'].map((name) => configMap(name, { namespace }));
    const annotate = (object: Manifest, annotations: object) => lab.api.patch(object, { metadata: { annotations } });
    await install(namespace, [moved, parted, plain]);
    await annotate(moved, { 'meta.helm.sh/release-name': heir });
    await annotate(parted, { 'meta.helm.sh/release-name': null, [POLICY]: 'keep' });
    await annotate(plain, { 'meta.helm.sh/release-name': null });
    await lab.kit.cluster.helm('install', heir, chart([moved]), '-n', namespace);

    const release = `--helm-release ${namespace} -n ${namespace}`;
    const check = await run(`check ${release}`);
    expect.soft(check.stdout).toMatch(/configmap\/moved.*another release has taken over/);
    expect.soft(check.stdout).toMatch(/configmap\/parted.*marked to keep in the cluster/);
    expect.soft(check.stdout).toMatch(/configmap\/plain.*whose uninstall deletes them/);
    const refused = await run(`delete ${release} --yes`);
    expect([check.code, refused.code], refused.output).toEqual([1, 1]);

    await annotate(moved, { [POLICY]: 'keep' });
    await lab.kit.cluster.helm('upgrade', namespace, chart([plain]), '-n', namespace);
    const { code, output } = await run(`delete ${release} --yes`);
    await lab.kit.cluster.helm('uninstall', namespace, '-n', namespace);
    expect([code, ...(await live(moved, parted, plain))], output).toEqual([0, true, true, false]);
  });

  it.concurrent('what is marked to keep is not left for a controller to prune', async ({ expect }) => {
    const [namespace, other] = [await lab.kit.namespace(), uniqueName('tenant')];
    await withFlux(namespace);
    const { kustomization, labelsOf } = gitOpsIn(lab.kit, namespace);
    await lab.api.create({
      ...lab.kit.namespaceRef(other),
      metadata: { name: other, labels: labelsOf('kustomize', 'apps') },
    });
    const { labels, annotations } = ofRelease(namespace);
    await lab.kit.configMap(other, 'kept', { labels, annotations: { ...annotations, [POLICY]: 'keep' } });
    const { apiVersion, kind } = await kustomization('apps', {}, [`_${other}__Namespace`]);
    const metadata = { name: 'apps', namespace, labels, annotations };
    const apps = await lab.api.apply({ apiVersion, kind, metadata }, 'helm');

    const release = `--helm-release ${namespace} -n ${namespace}`;
    const check = await run(`check ${release}`);
    expect.soft(check.stdout).toMatch(/configmap\/kept.*marked to keep would be deleted by/);
    expect.soft(check.stdout).not.toContain('keeps these');
    const { code, stdout } = await run(`delete ${release} --yes --timeout 5s`);
    expect([code, await isLive(apps)], stdout).toEqual([1, true]);
    const kept = await run(`delete ${release} --managed=keep --dry-run`);
    expect(kept.stdout).toContain('keeps these: configmap/kept');
  });

  it.concurrent("check sees the uninstall take what Helm's record does not list, with its namespace", async ({
    expect,
  }) => {
    const [namespace, other] = [await lab.kit.namespace(), uniqueName('tenant')];
    await install(namespace, [lab.kit.namespaceRef(other), configMap('dropped', { namespace: other })]);
    await failUpgrade(namespace, [lab.kit.namespaceRef(other)]);
    const { code, stdout } = await run(`check --helm-release ${namespace} -n ${namespace}`);
    expect([code, stdout]).toEqual([1, expect.stringMatching(/configmap\/dropped.*deleted with its namespace/)]);
    expect(stdout).not.toContain('If they may go');
  });

  it.concurrent('check sees the uninstall hang on what is marked to keep in vain', async ({ expect }) => {
    const namespace = await lab.kit.namespace();
    const held = configMap('held', { namespace, finalizers: ['example.com/nobody'] });
    await install(namespace, [held]);
    await lab.api.patch(held, { metadata: { annotations: { [POLICY]: 'keep' } } });
    const { code, stdout } = await run(
      `delete --helm-release ${namespace} -n ${namespace} --yes --abandon policy-ignored:${namespace}`,
    );
    expect([code, await isLive(held), stdout]).toEqual([1, true, expect.stringContaining('still has 1 problem')]);
  });

  it.concurrent('check does not pass a release by the namespace that has only its record', async ({ expect }) => {
    const [namespace, storage] = [await lab.kit.namespace(), await lab.kit.namespace()];
    await lab.kit.configMap(namespace, 'held', { ...ofRelease(namespace), finalizers: ['example.com/nobody'] });
    await lab.kit.configMap(storage, 'record', { labels: { owner: 'helm', name: namespace, status: 'deployed' } });

    const { code, output } = await run(`check --helm-release ${namespace} -n ${storage}`);
    expect(code, output).not.toBe(0);
    expect(output).toContain(`-n ${namespace}`);
  });

  it.concurrent('check counts the instances of a CRD that goes with its owner', async ({ expect }) => {
    const owner = await lab.api.create({
      apiVersion: 'rbac.authorization.k8s.io/v1',
      kind: 'ClusterRole',
      metadata: { name: uniqueName('package') },
    });
    const group = `${uniqueName('owned')}.example.com`;
    await lab.kit.crd(group, 'Database', { metadata: ownedBy(owner) });
    const namespace = await lab.kit.namespace();
    await lab.api.create({ apiVersion: `${group}/v1`, kind: 'Database', metadata: { name: 'orders', namespace } });

    const { code, output } = await run(`check clusterrole/${owner.metadata.name}`);
    expect(code, output).toBe(1);
    expect(output).toContain(`takes 1 instance with it, in ${namespace}`);

    // Only the first would go with its owners anyway.
    const staying = await lab.kit.configMap(namespace, 'staying');
    for (const [name, owners] of Object.entries({ own: [owner], shared: [owner, staying] })) {
      const metadata = { name, namespace, ...ownedBy(owners) };
      await lab.api.create({ apiVersion: `${group}/v1`, kind: 'Database', metadata });
    }
    const { stdout } = await run(`check clusterrole/${owner.metadata.name}`);
    expect(stdout).toMatch(/database\/shared.*takes 2 instances with it/);

    // An owner that orphans its dependents takes none of them.
    await lab.api.patch(owner, { metadata: { finalizers: ['orphan'] } });
    const orphaning = await run(`check clusterrole/${owner.metadata.name} crd/databases.${group}`);
    expect(orphaning.stdout).toContain('takes 3 instances with it');
  });

  it.concurrent('a cluster-scoped dependent stays whose other owner is in a namespace', async ({ expect }) => {
    const role = (metadata = {}) =>
      lab.api.create({
        apiVersion: 'rbac.authorization.k8s.io/v1',
        kind: 'ClusterRole',
        metadata: { name: uniqueName('role'), ...metadata },
      });
    const [owner, other] = [await role(), await lab.kit.configMap(await lab.kit.namespace(), 'other')];
    const shared = await role(ownedBy([owner, other], BLOCKING));
    await lab.api.delete(owner, { propagationPolicy: 'Foreground' });

    const { output } = await run(`finish clusterrole/${owner.metadata.name} --yes`);
    expect(await live(shared), output).toEqual([true]);
    expect(await lab.api.get(owner), output).toBeUndefined();
  });

  it.concurrent('delete refuses whatever check says would break', async ({ expect }) => {
    const namespace = await lab.kit.namespace();
    const service = {
      apiVersion: 'v1',
      kind: 'Service',
      metadata: { name: 'hook', namespace },
      spec: { ports: [{ port: 443 }] },
    };
    await install(namespace, [service]);
    await lab.kit.webhook({
      resources: ['ingresses'],
      namespace: await lab.kit.namespace(),
      clientConfig: { service: { namespace, name: 'hook' } },
    });
    const refusalOf = async (target: string) => {
      const [check, deletion] = await Promise.all([run(`check ${target}`), run(`delete ${target} --yes`)]);
      expect([check.code, check.stdout]).toEqual([1, expect.stringContaining('Would break')]);
      expect([deletion.code, deletion.stdout]).toEqual([1, expect.stringContaining('left without its backend')]);
      return deletion.stdout;
    };
    const refusal = await refusalOf(`--helm-release ${namespace} -n ${namespace}`);
    expect((await lab.kit.user().follow(refusal)).stdout).toContain('Nothing blocks the uninstall');
    for (const target of [`ns/${namespace}`, `-f ${file([service])}`]) await refusalOf(target);
    expect(await isLive(service)).toBe(true);

    const finalizers = ['results.tekton.dev/taskrun'];
    await lab.api.delete(await lab.api.patch(service, { metadata: { finalizers } }));
    await refusalOf(`svc/hook -n ${namespace}`);
    expect(await lab.api.finalizersOf(service)).toEqual(finalizers);
  });

  it.concurrent('the way is not called clear for an uninstall that would hang', async ({ expect }) => {
    const namespace = await lab.kit.namespace();
    const settings = configMap('settings', { namespace });
    await install(namespace, [settings]);
    await lab.kit.webhook({ resources: ['configmaps'], operations: ['DELETE'], namespace, blocks: settings });
    const { code, stdout } = await run(`delete --helm-release ${namespace} -n ${namespace} --yes`);
    expect([code, stdout]).toEqual([1, expect.stringContaining('The uninstall still has 1 problem')]);
    const { complete, warnings } = (
      await run(`delete --helm-release ${namespace} -n ${namespace} --yes -o json`)
    ).json();
    expect([complete, warnings.join()]).toEqual([false, expect.stringContaining('still has a problem')]);
  });

  it("a catalog's heldBy takes a type as the command line does, and one that is not served releases nothing", async ({
    expect,
  }) => {
    const namespace = await lab.kit.namespace();
    await lab.kit.crd('db.example.com', 'Login');
    const holder = await lab.api.create({
      apiVersion: 'db.example.com/v1',
      kind: 'Login',
      metadata: { name: 'app', namespace },
      spec: { settings: 'a' },
    });
    const held = await lab.kit.held(namespace, 'a', 'example.com/in-use');
    const catalog = (type: string) => {
      const row = {
        finalizers: ['example.com/in-use'],
        class: 'guard',
        loses: 'the wait for its logins',
        controller: { name: 'the login operator', runs: 'in-cluster', workloads: ['login-operator'] },
        heldBy: [{ type, field: 'spec.settings' }],
      };
      return `--catalog ${file([{ formatVersion: 1, finalizers: [row] }])}`;
    };
    const finish = (type: string) => run(`finish cm/a -n ${namespace} --yes ${catalog(type)}`);
    for (const [type, reason] of [
      ['login.db.example.com', 'in use by login/app'],
      ['logins', 'in use by login/app'],
      ['loggins.db.example.com', 'no resource type "loggins.db.example.com"'],
    ]) {
      const { code, stdout } = await finish(type);
      expect([code, await lab.api.finalizersOf(held)], stdout).toEqual([1, ['example.com/in-use']]);
      expect(stdout).toContain(reason);
    }

    const snapshot = join(lab.kit.user().home, 'snapshot.json');
    await run(`snapshot -f ${snapshot} ${catalog('Login')}`);
    const saved = async (type: string) =>
      (await run(`finish cm/a -n ${namespace} --dry-run --from ${snapshot} ${catalog(type)}`)).stdout;
    expect(await saved('Login')).toContain('in use by login/app');
    expect(await saved('loggins')).toContain('no resource type "loggins"');

    await lab.api.delete(holder);
    expect([(await finish('Login')).code, await lab.api.get(held)]).toEqual([0, undefined]);
  });

  it.concurrent('a path in heldBy is read as it was meant, or releases nothing', async ({ expect }) => {
    const namespace = await lab.kit.namespace();
    await lab.kit.crd('pools.example.com', 'Tenant');
    await lab.api.create({
      apiVersion: 'pools.example.com/v1',
      kind: 'Tenant',
      metadata: { name: 'app', namespace, labels: { 'example.com/pool': 'a' } },
      spec: { pools: [{ name: 'a' }] },
    });
    const finalizers = ['example.com/in-use'];
    const held = await lab.kit.held(namespace, 'a', finalizers[0]);
    const controller = { name: 'the pool operator', runs: 'in-cluster', workloads: ['pool-operator'] };
    for (const [rule, reason] of [
      [{ field: '{.spec.pools[*].name}' }, 'in use by tenant/app'],
      [{ field: 'spec.pools.name', where: { '.metadata.labels.example.com/pool': 'a' } }, 'in use by tenant/app'],
      [{ field: 'spec.pools[0].name' }, 'is not a path'],
      [{ field: 'spec.pools' }, 'a value at spec.pools of tenant/app'],
      [{ field: 'spec.pools[].name', equals: 'metadata.nmae' }, 'a value at metadata.nmae'],
      [{ field: 'spec.pools[].nmae' }, 'spec.pools[].nmae, which no Tenant sets'],
      [{ field: 'spec.pools[].name', where: { 'spec.teir': '*' } }, 'spec.teir, which no Tenant sets'],
    ] as const) {
      const row = { finalizers, class: 'guard', loses: 'a wait', controller, heldBy: [{ type: 'tenants', ...rule }] };
      const catalog = file([{ formatVersion: 1, finalizers: [row] }]);
      const { stdout } = await run(`finish cm/a -n ${namespace} --yes --catalog ${catalog}`);
      expect([await lab.api.finalizersOf(held), stdout]).toEqual([finalizers, expect.stringContaining(reason)]);
    }
  });

  it.concurrent("a heldBy field that no object sets counts as unset only if the type's schema has it", async ({
    expect,
  }) => {
    const namespace = await lab.kit.namespace();
    await lab.kit.pod(namespace, 'app');
    const finalizers = ['example.com/in-use'];
    const held = await lab.kit.held(namespace, 'a', finalizers[0]);
    const controller = { name: 'the pool operator', runs: 'in-cluster', workloads: ['pool-operator'] };
    for (const [field, left] of [
      ['spec.volumes[].configmap.name', finalizers],
      ['spec.volumes[].configMap.name', undefined],
    ] as const) {
      const row = { finalizers, class: 'guard', loses: 'a wait', controller, heldBy: [{ type: 'pods', field }] };
      const catalog = file([{ formatVersion: 1, finalizers: [row] }]);
      const { output } = await run(`finish cm/a -n ${namespace} --yes --catalog ${catalog}`);
      expect((await lab.api.get(held))?.metadata.finalizers, output).toEqual(left);
    }
  });

  it.concurrent('delete -f takes each object from the namespace that its manifest gives', async ({ expect }) => {
    const [here, there] = [await lab.kit.namespace(), await lab.kit.namespace()];
    await lab.kit.crd('queues.example.com', 'Queue');
    const queue = (name: string, namespace?: unknown) => ({
      apiVersion: 'queues.example.com/v1',
      kind: 'Queue',
      metadata: { name, namespace },
    });
    const namesake = await lab.api.create(queue('b', here));
    const meant = await lab.api.create(queue('b', there));
    for (const manifests of [[queue('a'), queue('b', there)], [queue('b', 2024)]]) {
      const { code, output } = await run(`delete -f ${file(manifests)} -n ${here} --yes`);
      expect([code, ...(await live(namesake, meant))], output).toEqual([2, true, true]);
    }
  });

  it.concurrent('delete -f does not call an object absent whose manifest has a retired group', async ({ expect }) => {
    const namespace = await lab.kit.namespace();
    await lab.kit.deployment(namespace, 'web', { replicas: 0 });
    const old = { apiVersion: 'extensions/v1beta1', kind: 'Deployment', metadata: { name: 'web', namespace } };
    const { code, output } = await run(`delete -f ${file([old])} --yes`);
    expect([code, output]).toEqual([2, expect.stringContaining('apps/v1')]);
  });

  async function tapped(line: string, intercept: Interceptor) {
    const { server, tls, token, kubeconfigFor } = lab.kit.cluster;
    const tap = await startTap('kubernetes', server, intercept, tls);
    const env = { KUBECONFIG: kubeconfigFor({ token }, { server: tap.url }) };
    return lab.kit
      .user(env)
      .run(line)
      .finally(() => tap.stop());
  }

  /** Runs a command, and makes a change once its first observation has read an object or list of this kind. */
  function overtaken(line: string, kind: string, change: () => Promise<unknown>) {
    let isChanged = false;
    return tapped(`${line} --yes --timeout 1s`, async ({ forward }) => {
      const reply = await forward();
      if (String(reply.body).startsWith(`{"kind":"${kind}"`) && !isChanged) {
        isChanged = true;
        await change();
      }
      return reply;
    });
  }

  /** Runs a command, and changes a ConfigMap's metadata between the list that shows it and its first read. */
  function torn(line: string, object: Manifest, metadata: object) {
    const { namespace, name } = object.metadata;
    let change: Promise<unknown> | undefined;
    return tapped(`${line} --yes`, async ({ call, forward }) => {
      if (call.address.endsWith(`/${namespace}/configmaps/${name}`)) change ??= lab.api.patch(object, { metadata });
      await change;
      return forward();
    });
  }

  it.concurrent('delete looks again if what it waits for goes in the middle of a look', async ({ expect }) => {
    const namespace = await lab.kit.namespace();
    const [held, next] = [
      await lab.kit.held(namespace, 'held', 'example.com/x'),
      await lab.kit.configMap(namespace, 'a'),
    ];
    const { code, output } = await torn(`delete ns/${namespace}`, held, { finalizers: null });
    expect([code, await lab.api.get(next)], output).toEqual([0, undefined]);
  });

  it.concurrent('nor does it then pass over a later wave that is stuck', async ({ expect }) => {
    const name = await lab.kit.namespace(uniqueName('stuck'), { spec: { finalizers: ['example.com/legacy'] } });
    const held = await lab.kit.held(name, 'held', 'example.com/x');
    await lab.kit.deleteNamespace(name);
    const { code, output } = await torn(`delete ns/${name} --timeout 3s`, held, { finalizers: null });
    expect([code, output.includes('Deleted')], output).toEqual([1, false]);
  });

  it.concurrent('a dependent stays that is parted from its owner in the middle of a look', async ({ expect }) => {
    const namespace = await lab.kit.namespace();
    const parent = await lab.kit.configMap(namespace, 'parent');
    const finalizers = ['results.tekton.dev/taskrun'];
    const kept = await lab.kit.configMap(namespace, 'kept', { ...ownedBy(parent), finalizers });
    const { code, output } = await torn(`delete cm/parent -n ${namespace}`, kept, { ownerReferences: null });
    expect([code, await live(parent, kept)], output).toEqual([0, [false, true]]);
  });

  it.concurrent('delete says what its last look could not see', async ({ expect }) => {
    const namespace = await lab.kit.namespace();
    await lab.kit.configMap(namespace, 'a');
    let isDeleted = false;
    const { stdout } = await tapped(`delete cm/a -n ${namespace} --yes`, ({ call, forward }) => {
      isDeleted ||= call.name === 'DELETE configmaps';
      return forward(isDeleted && call.name.startsWith('LIST') ? { user: 'nobody' } : {});
    });
    expect(stdout).toMatch(/Deleted 1 object.*Not seen/s);
  });

  it.concurrent('delete takes a deletion whose reply was lost for its own', async ({ expect }) => {
    const namespace = await lab.kit.namespace();
    await lab.kit.configMap(namespace, 'a');
    const { code, stdout } = await tapped(`delete cm/a -n ${namespace} --yes`, async ({ call, forward }) => {
      const reply = await forward();
      return call.name === 'DELETE configmaps' ? undefined : reply;
    });
    expect([code, stdout]).toEqual([0, expect.stringContaining('Deleted 1 object')]);
  });

  it.concurrent('a claim stays that is mounted just after the look', async ({ expect }) => {
    const namespace = await lab.kit.namespace();
    const retired = { apiVersion: 'old.example.com/v1', kind: 'Retired', metadata: { name: 'owner', uid: 'gone' } };
    const data = await claim(namespace, ownedBy(retired));
    const { output } = await overtaken(`orphans --delete pvc/data -n ${namespace}`, 'PodList', () => mount(data));
    expect([await isLive(data), output]).toEqual([true, expect.stringContaining('in use by pod/app')]);
    const again = await run(`orphans --delete pvc/data -n ${namespace} --dry-run`);
    expect(again.stdout).toContain('though it is in use by pod/app');
  });

  it.concurrent.for([
    ['delete', 1],
    ['orphans --delete', 0],
  ] as const)(
    '%s leaves a claim if the list of pods fails after %i answers',
    async ([command, times], { expect, onTestFinished }) => {
      const namespace = await lab.kit.namespace();
      const retired = { apiVersion: 'old.example.com/v1', kind: 'Retired', metadata: { name: 'owner', uid: 'gone' } };
      const data = await claim(namespace, ownedBy(retired));
      const { server, tls, token, kubeconfigFor } = lab.kit.cluster;
      const body = Buffer.from(JSON.stringify({ kind: 'Status', code: 500, message: 'etcdserver: request timed out' }));
      let lists = 0;
      const tap = await startTap(
        'kubernetes',
        server,
        async ({ forward }) => {
          const reply = await forward();
          if (!String(reply.body).startsWith('{"kind":"PodList"')) return reply;
          return ++lists > times ? { status: 500, headers: { 'content-type': 'application/json' }, body } : reply;
        },
        tls,
      );
      const env = { KUBECONFIG: kubeconfigFor({ token }, { server: tap.url }) };
      onTestFinished(() => tap.stop());
      const line = `${command} pvc/data -n ${namespace} --yes --timeout 1s`;
      const { code, output } = await lab.kit.user(env).run(line);
      expect([await isLive(data), code], output).toEqual([true, 1]);
      const accepted = await lab.kit.user(env).run(`${line} --abandon unseen`);
      expect(await isLive(data), accepted.output).toBe(false);
    },
  );

  it.concurrent("undo says that a released owner's dependents are not restored", async ({ expect }) => {
    const [namespace, user] = [await lab.kit.namespace(), lab.kit.user()];
    await lab.kit.held(namespace, 'owner', 'example.com/hold');
    await user.run(`finish cm/owner -n ${namespace} --yes --abandon example.com/hold`);
    const [{ run: id }] = (await user.run('history -o json')).json().runs;
    expect((await user.run(`undo ${id} --yes`)).stdout).toContain('if any, are not restored');
  });

  it.concurrent('undo does not call a released namespace restored without its contents', async ({ expect }) => {
    const [namespace, user] = [await lab.kit.namespace(), lab.kit.user()];
    const object = lab.kit.namespaceRef(namespace);
    await lab.api.patch(object, { metadata: { finalizers: ['example.com/hold'] } });
    await lab.api.delete(object);
    await lab.api.waitFor(object, ({ spec }) => !spec.finalizers?.length);
    const finished = await user.run(`finish ns/${namespace} --yes --abandon example.com/hold -o json`);
    const { code, stdout } = await user.run(`undo ${finished.json().run} --yes`);
    expect([code, stdout], finished.output).toEqual([
      1,
      expect.stringContaining(`everything in namespace/${namespace}`),
    ]);
  });

  it.concurrent('a pod is not forced whose abandoned Node reports just after the look', async ({ expect }) => {
    const namespace = await lab.kit.namespace();
    const node = await lab.api.create({ apiVersion: 'v1', kind: 'Node', metadata: { name: namespace } });
    const pod = await lab.kit.pod(namespace, 'db', { spec: { nodeName: namespace } });
    await lab.api.delete(pod);
    const status = { conditions: [{ type: 'Ready', status: 'True' }] };
    const { output } = await overtaken(`finish pod/db -n ${namespace} --abandon node/${namespace}`, 'Node', () =>
      lab.api.patch(node, { status }, '/status'),
    );
    expect(await lab.api.get(pod), output).toBeDefined();
  });

  it.concurrent('--take-over leaves a VolumeAttributesClass that a volume is being changed to', async ({
    expect,
    skip,
  }) => {
    const [apiVersion, finalizer] = ['storage.k8s.io/v1', 'kubernetes.io/vac-protection'];
    if ((await lab.api.request('GET', `/apis/${apiVersion}/volumeattributesclasses`)).status !== 200) skip();
    const name = await lab.kit.namespace();
    const modifyVolumeStatus = { targetVolumeAttributesClassName: name, status: 'InProgress' };
    await lab.api.patch(await claim(name), { status: { modifyVolumeStatus } }, '/status');
    const fast = await lab.api.create({
      apiVersion,
      kind: 'VolumeAttributesClass',
      metadata: { name, finalizers: [finalizer] },
      driverName: 'disk.example.com',
      parameters: { iops: '9000' },
    });
    await lab.api.delete(fast);
    const { output } = await run(`finish vac/${name} --take-over ${finalizer} --yes`);
    expect([await lab.api.finalizersOf(fast), output]).toEqual([[finalizer], expect.stringContaining('in use by')]);
  });

  it.concurrent('the uninstall is handed over with the same connection, and with what was not seen', async ({
    expect,
  }) => {
    const namespace = await lab.kit.namespace();
    await install(namespace, [configMap('settings')]);
    const release = `delete --helm-release ${namespace} -n ${namespace} --yes --abandon unseen`;
    const [user, { server }] = [await userWithoutClaims(), lab.kit.cluster];
    const partial = await run(`${release} --as ${user} -s ${server}`);
    expect(partial.stdout).toContain(
      `helm uninstall ${namespace} -n ${namespace} --kube-apiserver ${server} --kube-as-user ${user}`,
    );
    expect([partial.code, partial.stdout.includes('Nothing blocks the uninstall')]).toEqual([1, false]);

    const { stdout } = await run(`${release} --as ${user} --as-uid 1`);
    expect(stdout).toContain('cannot be passed on');
    expect(stdout).not.toContain('helm uninstall');
  });

  it.concurrent('the plan and undo both name what goes with its owner', async ({ expect }) => {
    const [namespace, user] = [await lab.kit.namespace(), lab.kit.user()];
    const parent = await lab.kit.configMap(namespace, 'parent');
    const other = await lab.kit.configMap(namespace, 'other');
    await claim(namespace, ownedBy(await lab.kit.configMap(namespace, 'between', ownedBy(parent))));
    await lab.kit.configMap(namespace, 'shared', ownedBy([parent, other]));
    const { stdout } = await user.run(`delete cm/parent -n ${namespace} --yes`);
    expect(stdout).toMatch(/also deletes: persistentvolumeclaim\/data.*configmap\/between/);
    const undone = await user.run(`undo ${/as run (\S+)\./.exec(stdout)?.[1]} --yes -o json`);
    expect([undone.code, await isLive(parent), undone.json().irreversible]).toEqual([
      1,
      true,
      [expect.stringContaining('persistentvolumeclaim/data'), expect.stringContaining('configmap/between')],
    ]);
  });

  it.concurrent("the plan and undo both name an account's token, and the Endpoints of a Service with no selector", async ({
    expect,
  }) => {
    const [namespace, user] = [await lab.kit.namespace(), lab.kit.user()];
    const create = (kind: string, rest = {}, metadata = {}) =>
      lab.api.create({ apiVersion: 'v1', kind, metadata: { name: 'db', namespace, ...metadata }, ...rest });
    const ports = [{ port: 5432 }];
    const owned = ownedBy(await create('ConfigMap'));
    await Promise.all([create('ServiceAccount', {}, owned), create('Service', { spec: { ports } }, owned)]);
    const annotations = { 'kubernetes.io/service-account.name': 'db' };
    const token = await create('Secret', { type: 'kubernetes.io/service-account-token' }, { annotations });
    const endpoints = await create('Endpoints', { subsets: [{ addresses: [{ ip: '10.9.9.9' }], ports }] });
    await lab.api.waitFor(token, ({ data }) => data?.token);
    const byOwner = (await user.run(`delete cm/db -n ${namespace} --dry-run`)).stdout;
    for (const type of ['secret', 'endpoints']) expect.soft(byOwner).toMatch(new RegExp(`also deletes: .*${type}/db`));
    const { stdout } = await user.run(`delete sa/db svc/db -n ${namespace} --yes`);
    await Promise.all([lab.api.gone(token), lab.api.gone(endpoints)]);
    const undone = await user.run(`undo ${/as run (\S+)\./.exec(stdout)?.[1]} --yes -o json`);
    expect([undone.code, undone.json().irreversible.sort()]).toEqual([
      1,
      [expect.stringContaining('endpoints/db'), expect.stringContaining('secret/db')],
    ]);
    expect(stdout).toMatch(/also deletes: secret\/db.*also deletes: endpoints\/db/s);
  });

  it.concurrent('delete does not end well while a dependent hangs', async ({ expect }) => {
    const namespace = await lab.kit.namespace();
    const data = await claim(namespace, ownedBy(await lab.kit.configMap(namespace, 'parent')));
    const backup = await lab.kit.pod(namespace, 'backup', {
      spec: { nodeName: uniqueName('node'), volumes: [{ name: 'data', persistentVolumeClaim: { claimName: 'data' } }] },
    });
    const { code, stdout } = await run(`delete cm/parent -n ${namespace} --yes`);
    expect([code, await live(data, backup)], stdout).toEqual([1, [false, true]]);
    expect(stdout).toContain('Still there: persistentvolumeclaim/data');
  });

  it.concurrent('nor while a dependent waits for an earlier deletion that is stuck', async ({ expect }) => {
    const [namespace, nodeName] = [await lab.kit.namespace(), uniqueName('node')];
    const data = await claim(namespace, ownedBy(await lab.kit.configMap(namespace, 'parent')));
    const backup = await lab.kit.pod(namespace, 'backup', {
      metadata: { finalizers: ['example.com/hold'] },
      spec: { nodeName, volumes: [{ name: 'data', persistentVolumeClaim: { claimName: 'data' } }] },
    });
    const node = await lab.api.create({ apiVersion: 'v1', kind: 'Node', metadata: { name: nodeName } });
    await lab.api.delete(backup);
    const checked = await run(`check pvc/data -n ${namespace}`);
    expect([checked.code, checked.stdout]).toEqual([1, expect.stringMatching(/claim\/data.*waits for pod\/backup/)]);
    const { code, stdout } = await run(`delete cm/parent -n ${namespace} --yes --timeout 5s`);
    expect([code, await live(data), await lab.api.finalizersOf(backup)], stdout).toEqual([
      1,
      [false],
      ['example.com/hold'],
    ]);
    expect(stdout).toContain('Still there: persistentvolumeclaim/data');
    await lab.api.delete(node);
  });

  it.concurrent('nor while a webhook blocks the deletion of a dependent with no finalizer', async ({ expect }) => {
    const namespace = await lab.kit.namespace();
    const child = await lab.kit.ingress(namespace, 'child', ownedBy(await lab.kit.configMap(namespace, 'parent')));
    await lab.kit.webhook({ resources: ['ingresses'], operations: ['DELETE'], namespace, blocks: child });
    const { code, stdout } = await run(`delete cm/parent -n ${namespace} --yes --timeout 5s`);
    expect([code, await isLive(child)], stdout).toEqual([1, true]);
    expect(stdout).toContain('Still there: ingress/child');
    const next = await lab.kit.user().follow(stdout);
    expect([next.code, await lab.api.get(child)], next.output).toEqual([0, undefined]);
  });

  it.concurrent('nor while a namespace hangs that goes with its owner', async ({ expect }) => {
    const [apiVersion, name] = ['rbac.authorization.k8s.io/v1', uniqueName('tenant')];
    const owner = await lab.api.create({ apiVersion, kind: 'ClusterRole', metadata: { name } });
    await lab.kit.namespace(name, {
      metadata: { name, ...ownedBy(owner) },
      spec: { finalizers: ['example.com/legacy'] },
    });
    const { code, stdout } = await run(`delete clusterrole/${name} --yes --timeout 5s`);
    expect([code, await lab.api.get(owner)], stdout).toEqual([1, undefined]);
    expect(stdout).toContain(`Still there: namespace/${name}`);
  });

  it.concurrent('nor while a later wave is in a namespace whose owner has gone', async ({ expect }) => {
    const [apiVersion, name] = ['rbac.authorization.k8s.io/v1', uniqueName('tenant')];
    const finalizers = ['results.tekton.dev/taskrun'];
    const owner = await lab.api.create({ apiVersion, kind: 'ClusterRole', metadata: { name } });
    await lab.kit.namespace(name, { metadata: { name, ...ownedBy(owner) } });
    // This puts the owner in the first wave, beside the pod.
    await lab.kit.configMap(name, 'run', { ...ownedBy(owner), finalizers });
    await claim(name, { finalizers: ['kubernetes.io/pvc-protection', 'example.com/hold'] });
    const pod = await lab.kit.pod(name, 'backup', {
      spec: { nodeName: name, volumes: [{ name: 'data', persistentVolumeClaim: { claimName: 'data' } }] },
    });
    await lab.api.patch(pod, { status: { phase: 'Succeeded' } }, '/status');
    const { code, stdout } = await run(`delete clusterrole/${name} --yes --timeout 20s`);
    expect([code, await lab.api.get(owner)], stdout).toEqual([1, undefined]);
    expect(stdout).toContain('Still there: persistentvolumeclaim/data');
  });

  it.concurrent('undo does not run a Job again', async ({ expect }) => {
    const namespace = await lab.kit.namespace();
    const template = { spec: { restartPolicy: 'Never', containers: [{ name: 'main', image: 'migrate' }] } };
    const metadata = { name: 'migrate', namespace, finalizers: ['example.com/hold'] };
    const job = await lab.api.create({
      apiVersion: 'batch/v1',
      kind: 'Job',
      metadata,
      spec: { suspend: true, template },
    });
    await lab.api.delete(job, { propagationPolicy: 'Background' });
    const user = lab.kit.user();
    const finished = await user.run(`finish job/migrate -n ${namespace} --abandon example.com/hold --yes -o json`);

    const undone = await user.run(`undo ${finished.json().run} --yes`);

    expect([undone.code, await lab.api.get(job)], undone.output).toEqual([1, undefined]);
    expect(undone.stdout).toContain('it would run again');
  });

  it.concurrent('undo does not run a PipelineRun again', async ({ expect }) => {
    const [namespace, user] = [await lab.kit.namespace(), lab.kit.user()];
    await lab.kit.crd('tekton.dev', 'PipelineRun');
    const pipelineRun = await lab.api.create({
      apiVersion: 'tekton.dev/v1',
      kind: 'PipelineRun',
      metadata: { name: 'destroy', namespace, finalizers: ['chains.tekton.dev/pipelinerun'] },
      status: { startTime: '2024-05-01T10:00:00Z', completionTime: '2024-05-01T10:05:00Z' },
    });
    await lab.api.delete(pipelineRun);
    const finished = await user.run(`finish pipelinerun/destroy -n ${namespace} --yes -o json`);
    const undone = await user.run(`undo ${finished.json().run} --yes`);
    expect([undone.code, await lab.api.get(pipelineRun)], undone.output).toEqual([1, undefined]);
  });

  it.concurrent('undo does not restore an old backup over a database again', async ({ expect }) => {
    const [namespace, user] = [await lab.kit.namespace(), lab.kit.user()];
    await lab.kit.crd('pxc.percona.com', 'PerconaXtraDBClusterRestore');
    const restore = await lab.api.create({
      apiVersion: 'pxc.percona.com/v1',
      kind: 'PerconaXtraDBClusterRestore',
      metadata: { name: 'may', namespace },
      spec: { pxcCluster: 'ledger', backupName: 'april' },
      status: { state: 'Succeeded', completed: '2024-05-01T10:05:00Z' },
    });
    const deleted = await user.run(`delete perconaxtradbclusterrestore/may -n ${namespace} --yes -o json`);
    const undone = await user.run(`undo ${deleted.json().run} --yes`);
    expect([undone.code, await lab.api.get(restore)], undone.output).toEqual([1, undefined]);
  });

  it.concurrent('undo does not attach a disk again', async ({ expect }) => {
    const [name, finalizer, user] = [uniqueName('csi'), 'external-attacher/csi-example-com', lab.kit.user()];
    const attachment = await lab.api.create({
      ...{ apiVersion: 'storage.k8s.io/v1', kind: 'VolumeAttachment', metadata: { name, finalizers: [finalizer] } },
      spec: { attacher: 'csi.example.com', nodeName: 'former', source: { persistentVolumeName: name } },
    });
    await lab.api.delete(attachment);
    const finished = await user.run(`finish volumeattachment/${name} --abandon ${finalizer} --yes -o json`);
    const undone = await user.run(`undo ${finished.json().run} --yes`);
    expect([undone.code, await lab.api.get(attachment)], undone.output).toEqual([1, undefined]);
  });

  it.concurrent('a running controller gets its turn before delete offers to take over', async ({ expect }) => {
    const namespace = await lab.kit.namespace();
    await claim(namespace, { finalizers: ['kubernetes.io/pvc-protection'] });
    const { code, screen } = await lab.kit.user().atTerminal(`delete ns/${namespace}`, ['y']);
    expect([code, screen.includes('Take over')], screen).toEqual([0, false]);
  });

  it.concurrent('orphans spares a pod, and a dependent whose gone owner has a namesake', async ({ expect }) => {
    const namespace = await lab.kit.namespace();
    const owner = await lab.kit.configMap(namespace, uniqueName('app'));
    await lab.api.delete(owner);
    await lab.kit.configMap(namespace, owner.metadata.name);
    const metadata = { name: uniqueName('app'), ...ownedBy(owner) };
    await lab.api.create({ apiVersion: 'rbac.authorization.k8s.io/v1', kind: 'ClusterRole', metadata });
    const { stdout } = await run(`orphans clusterrole/${metadata.name}`);
    expect(stdout).toContain(`configmap/${owner.metadata.name} in ${namespace} exists with another UID`);

    const ownerReferences = [
      { apiVersion: 'uninstalled.example.com/v1', kind: 'Job', name: 'x', uid: owner.metadata.uid },
    ];
    await lab.kit.pod(namespace, 'worker', { metadata: { ownerReferences } });
    const all = await run('orphans --older-than 0s');
    for (const reason of ['its owner may have been restored', 'it may be at work'])
      expect(all.stdout).toContain(`${reason}, so it is deleted only if you name it`);
  });

  it.concurrent('a built-in row needs no CRD of its holders to be installed', async ({ expect }) => {
    const namespace = await lab.kit.namespace();
    const data = await claim(namespace, { finalizers: ['snapshot.storage.kubernetes.io/pvc-as-source-protection'] });
    await lab.api.delete(data);
    const { code, output } = await run(
      `finish pvc/data -n ${namespace} --yes --take-over snapshot.storage.kubernetes.io/pvc-as-source-protection`,
    );
    expect([code, await lab.api.get(data)], output).toEqual([0, undefined]);
  });

  it.concurrent.for(['finish', 'delete', 'check'])(
    '%s says that the namespace is missing',
    async (command, { expect }) => {
      const { output } = await run(`${command} cm/c -n mistyped`);
      expect(output).toContain('there is no namespace mistyped');
    },
  );

  it.concurrent("a dependent is its owner's controller's to keep until the owner has gone", async ({ expect }) => {
    const [operator, namespace] = [new Operator(lab.kit), await lab.kit.namespace()];
    await operator.install(namespace);
    operator.holdCleanups();
    const main = await operator.database(namespace, 'main');
    const [kept, taken] = [
      await operator.database(namespace, 'kept', {}, ownedBy(main)),
      await operator.database(namespace, 'taken', {}, ownedBy(main)),
    ];
    const release = (object: Manifest) => lab.api.patch(object, { metadata: { finalizers: null } });
    const running = lab.kit.user().start(`delete databases.${operator.group}/main -n ${namespace} --yes`);
    await running.printed('has not finished yet');
    expect(await live(main, kept, taken)).toEqual([false, true, true]);
    await lab.api.patch(kept, { metadata: { ownerReferences: null } });
    await release(main);
    await until('the cascade', async () => !(await isLive(taken)));
    await release(taken);
    const { code, output } = await running.ended;
    expect([code, await isLive(kept)], output).toEqual([0, true]);
  });

  /** A Tenant whose finalizer the test stands in for, and a namespace that it owns. */
  async function tenantWithNamespace() {
    const name = uniqueName('tenant');
    const operator = new Operator(lab.kit);
    await operator.install(await lab.kit.namespace());
    operator.holdCleanups();
    const role = operator.installed.find(({ kind }) => kind === 'ClusterRole');
    const rule = { apiGroups: [operator.group], resources: ['tenants', 'tenants/status'], verbs: ['*'] };
    await lab.api.patch(role, { rules: [...role.rules, rule] });
    const metadata = { name, finalizers: [operator.finalizer] };
    await lab.kit.crd(operator.group, 'Tenant', { scope: 'Cluster' });
    const tenant = await lab.api.create({ apiVersion: `${operator.group}/v1`, kind: 'Tenant', metadata });
    const namespace = await lab.kit.namespace(name, { metadata: { name, ...ownedBy(tenant) } });
    return { operator, tenant, namespace, line: `delete tenants.${operator.group}/${name}` };
  }

  it.concurrent("an owned namespace's contents are left until its owner's controller has had its turn", async ({
    expect,
  }) => {
    const { operator, tenant, namespace, line } = await tenantWithNamespace();
    const database = await operator.database(namespace, 'orders');
    const running = lab.kit.user().start(`${line} --yes`);
    await running.printed('has not finished yet');
    expect(await live(tenant, database)).toEqual([false, true]);
    await lab.api.patch(lab.kit.namespaceRef(namespace), { metadata: { ownerReferences: null } });
    await lab.api.patch(tenant, { metadata: { finalizers: null } });
    const { code, output } = await running.ended;
    expect([code, await isLive(database)], output).toEqual([0, true]);
  });

  it.concurrent("an object goes before the owner of a namespace that has its cleanup's credentials", async ({
    expect,
  }) => {
    const { operator, namespace, line } = await tenantWithNamespace();
    await lab.api.create({ apiVersion: 'v1', kind: 'Secret', metadata: { name: 'creds', namespace } });
    await operator.database(namespace, 'orders', { secretRef: { name: 'creds' } });
    expect((await run(`${line} --dry-run`)).stdout).toMatch(/database\/orders .*wave 1.*\n.*tenant\/.*wave 2/);
  });

  it.concurrent('accepting a breakage as suggested gives up no cleanup', async ({ expect }) => {
    const [operator, home, elsewhere] = [new Operator(lab.kit), await lab.kit.namespace(), await lab.kit.namespace()];
    await operator.install(home);
    for (const namespace of [home, elsewhere]) await operator.database(namespace, 'a');
    const line = `delete deploy/${operator.name} databases.${operator.group}/a -n ${home}`;
    expect((await run(`${line} --dry-run --abandon ${operator.finalizer}`)).output).not.toContain('left without');
    const { code, output } = await lab.kit.user().follow((await run(`${line} --yes`)).stdout);
    expect([code, [...operator.databases]], output).toEqual([0, [`${elsewhere}/a`]]);
  });

  it.concurrent("a release's namespace stays while it may hold a kept object unseen", async ({ expect }) => {
    const namespace = await lab.kit.namespace();
    await lab.kit.crd('vault.example.com', 'Vault');
    const { labels, annotations } = ofRelease(namespace);
    const vault = await lab.api.create({
      apiVersion: 'vault.example.com/v1',
      kind: 'Vault',
      metadata: { name: 'keys', namespace, labels, annotations: { ...annotations, [POLICY]: 'keep' } },
    });
    const home = await lab.api.patch(lab.kit.namespaceRef(namespace), { metadata: { labels, annotations } });
    const groups = (await lab.api.must('GET', '/apis')).groups.map(({ name }) => name);
    const apiGroups = ['', ...groups.filter((name) => name !== 'vault.example.com')];
    const blind = await lab.kit.userWith([{ apiGroups, resources: ['*'], verbs: ['*'] }]);
    for (const [flags, offer] of [
      [` --as ${blind}`, '--abandon unseen'],
      ['', 'anyway (it is deleted too)'],
    ]) {
      const { code, stdout } = await run(`delete --helm-release ${namespace} -n ${namespace} --yes${flags}`);
      expect([code, ...(await live(home, vault))], stdout).toEqual([1, true, true]);
      expect(stdout).toContain(offer);
    }
  });

  it.concurrent("a release stays whose record is in another namespace, unless that is a namesake's", async ({
    expect,
  }) => {
    const [namespace, storage] = [await lab.kit.namespace(), await lab.kit.namespace()];
    const { labels, annotations } = ofRelease(namespace);
    const data = await claim(namespace, { labels, annotations });
    await lab.api.create({
      apiVersion: 'v1',
      kind: 'Secret',
      metadata: {
        name: `sh.helm.release.v1.${namespace}.v1`,
        namespace: storage,
        labels: { owner: 'helm', name: namespace, status: 'deployed', version: '1' },
      },
    });
    const line = `delete --helm-release ${namespace} -n ${namespace} --yes`;
    const { code, stdout } = await run(line);
    expect([code, await isLive(data)], stdout).toEqual([1, true]);
    expect(stdout).toContain('its record in another namespace');

    const namesake = await lab.kit.configMap(storage, 'settings', {
      labels,
      annotations: { ...annotations, 'meta.helm.sh/release-namespace': storage },
    });
    const { output } = await run(line);
    expect(await live(data, namesake), output).toEqual([false, true]);
  });

  /** Each stages a deletion, and gives its target, what to name, and what raises its stakes. */
  const RAISED: Record<string, (namespace: string) => Promise<[Manifest, string, () => Promise<unknown>]>> = {
    'a namespace that gains a claim': async (namespace) => [
      lab.kit.namespaceRef(namespace),
      `ns/${namespace}`,
      () => claim(namespace),
    ],
    'a CRD that gains an instance': async (namespace) => {
      const group = `${namespace}.example.com`;
      await lab.kit.crd(group, 'Topic');
      const name = `topics.${group}`;
      return [
        { apiVersion: 'apiextensions.k8s.io/v1', kind: 'CustomResourceDefinition', metadata: { name } },
        `crd/${name}`,
        () => lab.api.create({ apiVersion: `${group}/v1`, kind: 'Topic', metadata: { name: 'a', namespace } }),
      ];
    },
    'an owner whose dependent is marked to keep': async (namespace) => {
      const owner = await lab.kit.configMap(namespace, 'owner');
      const dependent = await lab.kit.configMap(namespace, 'dependent', ownedBy(owner));
      return [owner, 'cm/owner', () => annotate(dependent)];
    },
    "an unknown operator's object whose policy becomes Delete": async (namespace) => {
      const group = `${namespace}.example.com`;
      await lab.kit.crd(group, 'Store');
      const store = await lab.api.create({
        ...{ apiVersion: `${group}/v1`, kind: 'Store', spec: { cleanupPolicy: 'Retain' } },
        metadata: { name: 'a', namespace, finalizers: [`${group}/cleanup`] },
      });
      return [store, `stores.${group}/a`, () => lab.api.patch(store, { spec: { cleanupPolicy: 'Delete' } })];
    },
    "a claim whose volume's policy becomes Delete": async (namespace) => {
      const volume = await lab.api.create({
        apiVersion: 'v1',
        kind: 'PersistentVolume',
        metadata: { name: namespace },
        spec: {
          accessModes: ['ReadWriteOnce'],
          capacity: { storage: '1Gi' },
          claimRef: { namespace, name: 'data' },
          csi: { driver: 'disk.example.com', volumeHandle: namespace },
          persistentVolumeReclaimPolicy: 'Retain',
        },
      });
      const data = await claim(namespace);
      await lab.api.waitFor(data, ({ spec }) => spec.volumeName);
      return [data, 'pvc/data', () => lab.api.patch(volume, { spec: { persistentVolumeReclaimPolicy: 'Delete' } })];
    },
  };

  it.concurrent.for(Object.entries(RAISED))(
    'delete leaves %s while the question is open',
    async ([, stage], { expect }) => {
      const namespace = await lab.kit.namespace();
      const [target, name, raise] = await stage(namespace);
      const answers = [() => raise().then(() => 'y'), 'y'];
      const { screen } = await lab.kit.user().atTerminal(`delete ${name} -n ${namespace} --timeout 5s`, answers);
      expect([screen.includes('the deletion would take'), await isLive(target)], screen).toEqual([true, true]);
    },
  );

  const annotate = (object: Manifest) => lab.api.patch(object, { metadata: { annotations: { [POLICY]: 'keep' } } });
  const adopt = async (object: Manifest) =>
    lab.api.patch(object, { metadata: ownedBy(await lab.kit.configMap(object.metadata.namespace, 'owner')) });
  const mount = ({ metadata }: Manifest) =>
    lab.kit.pod(metadata.namespace, 'app', {
      spec: { volumes: [{ name: 'data', persistentVolumeClaim: { claimName: metadata.name } }] },
    });
  const replace = async (object: Manifest) => {
    await lab.api.delete(object);
    await lab.api.gone(object);
    const { labels, annotations, ownerReferences } = object.metadata;
    await claim(object.metadata.namespace, { labels, annotations, ownerReferences });
  };
  const reinstall = ({ metadata: { namespace } }: Manifest) => install(namespace, [configMap('settings')]);
  const COMMANDS = {
    delete: 'delete pvc/data',
    'delete --helm-release': 'delete --helm-release NAME',
    'orphans --delete': 'orphans --delete pvc/data',
  };

  it.concurrent.for([
    ['delete', 'is replaced', replace],
    ['delete', 'gains an owner', adopt],
    ['delete', 'is mounted', mount],
    ['delete', 'is marked to keep', annotate],
    ['delete --helm-release', 'is marked to keep', annotate],
    ['delete --helm-release', 'has its release installed again', reinstall],
    ['orphans --delete', 'is replaced', replace],
    ['orphans --delete', 'gains an owner', adopt],
    ['orphans --delete', 'is mounted', mount],
    ['orphans --delete', 'is marked to keep', annotate],
  ] as const)('%s leaves a claim that %s while the question is open', async ([command, , change], { expect }) => {
    const namespace = await lab.kit.namespace();
    const retired = { apiVersion: 'old.example.com/v1', kind: 'Retired', metadata: { name: 'owner', uid: 'gone' } };
    const data = await claim(namespace, command === 'orphans --delete' ? ownedBy(retired) : ofRelease(namespace));
    const answers = [() => change(data).then(() => 'y'), 'y'];
    const { screen } = await lab.kit
      .user()
      .atTerminal(`${COMMANDS[command].replace('NAME', namespace)} -n ${namespace} --timeout 5s`, answers);
    expect([screen.includes('Go ahead?'), await isLive(data)], screen).toEqual([true, true]);
    expect(screen).not.toMatch(/Removed|Deleted 1 object/);
    expect(screen.includes('something has created'), screen).toBe(command === 'delete' && change === replace);
  });
});
