import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { beforeAll, it } from 'vitest';
import type { Manifest } from '../lab/api.ts';
import { deleting } from '../lab/contract/entry.ts';
import { renderChart } from '../lab/controller.ts';
import { csvOf, hpaFor, installKedaAndOlm, KEDA, OLM, stageCsv, stageScaled } from '../lab/in-cluster.ts';
import { describeLive } from '../lab/live.ts';
import { eventsOn, installLoop } from '../lab/loops.ts';
import { configMap } from '../lab/manifests.ts';

const KEEP = { 'helm.sh/resource-policy': 'keep' };

describeLive('cleanups inside the cluster', {}, (lab) => {
  beforeAll(() => installKedaAndOlm(lab.kit).then(() => {}));
  const namesIn = async (namespace: string) =>
    (await lab.api.list({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { namespace } }))
      .map(({ metadata }) => metadata.name)
      .filter((name) => name !== 'kube-root-ca.crt');

  /** Helm's record in a ConfigMap, last written an hour ago. */
  function record(namespace: string, version: number, status: string, manifests: Manifest[], more = {}) {
    const manifest = manifests.map((one) => JSON.stringify(one)).join('\n---\n');
    const release = gzipSync(JSON.stringify({ name: 'db', namespace, manifest, ...more })).toString('base64');
    const modifiedAt = String(Math.floor(Date.now() / 1000) - 3600);
    const labels = { owner: 'helm', name: 'db', version: String(version), status, modifiedAt };
    return lab.api.create({
      ...configMap(`sh.helm.release.v1.db.v${version}`, { namespace, labels }),
      data: { release },
    });
  }
  const member = (namespace: string, name: string, annotations = {}) =>
    lab.kit.configMap(namespace, name, {
      labels: { 'app.kubernetes.io/managed-by': 'Helm' },
      annotations: { 'meta.helm.sh/release-name': 'db', 'meta.helm.sh/release-namespace': namespace, ...annotations },
    });

  it.concurrent('scales back for KEDA, but not to zero, nor by a status that the spec contradicts', async ({
    expect,
  }) => {
    const [namespace, user] = [await lab.kit.namespace(), lab.kit.user()];
    const [asleep, toZero, forged] = await Promise.all([
      stageScaled(lab.kit, namespace, 'asleep', 0, 2),
      stageScaled(lab.kit, namespace, 'to-zero', 1, 0),
      stageScaled(lab.kit, namespace, 'forged', 1, 3),
    ]);
    await lab.api.patch(forged.subject.object, { spec: { scaleTargetRef: { kind: 'StatefulSet' } } });
    const hpa = await lab.api.create(hpaFor(asleep.target, asleep.subject.object));

    expect((await user.run(`why scaledobject/asleep -n ${namespace}`)).stdout).toContain('at 0 replicas in place of 2');
    const { code, output } = await user.run(`finish scaledobject asleep to-zero forged -n ${namespace} --yes`);
    expect([code, ...(await Promise.all([asleep, toZero, forged].map(({ replicas }) => replicas())))]).toEqual([
      1, 2, 1, 1,
    ]);
    expect([await lab.api.get(asleep.subject.object), await lab.api.get(hpa)]).toEqual([undefined, undefined]);
    for (const { subject } of [toZero, forged]) expect(await lab.api.finalizersOf(subject.object)).toEqual([KEDA]);
    expect(output).toContain(`kubectl scale deployment.apps/to-zero -n ${namespace} --replicas=0`);
    const undo = await user.run(`undo ${/as run (\S+)\./.exec(output)[1]} --dry-run`);
    expect(undo.stdout).toContain(`cannot be undone:\n  scale deployment/asleep in ${namespace} from 0 to 2 replicas`);
  });

  it.concurrent("does not scale down for KEDA where that deletes a StatefulSet's claims", async ({ expect }) => {
    const namespace = await lab.kit.namespace();
    const stage = async (name: string, whenScaled: string, originalReplicaCount: number) => {
      const labels = { app: name };
      const template = { metadata: { labels }, spec: { containers: [{ name, image: name }] } };
      const policy = { persistentVolumeClaimRetentionPolicy: { whenScaled } };
      const set = await lab.api.create({
        ...{ apiVersion: 'apps/v1', kind: 'StatefulSet', metadata: { name, namespace } },
        spec: { replicas: 2, serviceName: name, selector: { matchLabels: labels }, template, ...policy },
      });
      const scaled = {
        ...{ apiVersion: 'keda.sh/v1alpha1', kind: 'ScaledObject', metadata: { name, namespace } },
        spec: { scaleTargetRef: { kind: 'StatefulSet', name }, advanced: { restoreToOriginalReplicaCount: true } },
        status: { scaleTargetGVKR: { group: 'apps', resource: 'statefulsets' }, originalReplicaCount },
      };
      await deleting(lab.kit, scaled, KEDA);
      return set;
    };
    const sets = await Promise.all([stage('down', 'Delete', 1), stage('up', 'Delete', 3), stage('kept', 'Retain', 1)]);

    const { code, output } = await lab.kit.user().run(`finish scaledobject down up kept -n ${namespace} --yes`);
    const replicas = await Promise.all(sets.map(async (set) => (await lab.api.get(set)).spec.replicas));
    expect([code, ...replicas], output).toEqual([1, 2, 3, 1]);
    expect(output).toContain('would delete the claims');
  });

  it.concurrent("holds a snapshot's every finalizer while its content is to be deleted", async ({ expect }) => {
    const group = 'snapshot.storage.k8s.io';
    const [namespace] = await Promise.all([
      lab.kit.namespace(),
      lab.kit.crd(group, 'VolumeSnapshot'),
      lab.kit.crd(group, 'VolumeSnapshotContent', { scope: 'Cluster' }),
    ]);
    const finalizerOf = (name: string) => `snapshot.storage.kubernetes.io/volumesnapshot-${name}-protection`;
    const stage = async (name: string, finalizer: string, deletionPolicy: string) => {
      const snapshot = { apiVersion: `${group}/v1`, kind: 'VolumeSnapshot', metadata: { name, namespace } };
      const { object } = await deleting(lab.kit, snapshot, finalizerOf(finalizer));
      await lab.api.create({
        ...{ apiVersion: `${group}/v1`, kind: 'VolumeSnapshotContent', metadata: { name: `of-${name}` } },
        spec: { deletionPolicy, volumeSnapshotRef: { namespace, name, uid: object.metadata.uid } },
      });
      return object;
    };
    const snapshots = await Promise.all([
      stage('new', 'as-source', 'Delete'),
      stage('member', 'in-group', 'Delete'),
      stage('kept', 'as-source', 'Retain'),
    ]);

    const flags = ['as-source', 'in-group'].map((name) => `--take-over ${finalizerOf(name)}`).join(' ');
    const { code, output } = await lab.kit
      .user()
      .run(`finish volumesnapshot new member kept -n ${namespace} --yes ${flags}`);
    const areLeft = await Promise.all(snapshots.map(async (one) => Boolean(await lab.api.get(one))));
    expect([code, ...areLeft], output).toEqual([1, true, true, false]);
    expect(output).toContain('volumesnapshotcontent/of-new');

    const abandon = `finish volumesnapshot/new -n ${namespace} --dry-run --abandon ${finalizerOf('as-source')} -o json`;
    const { steps } = (await lab.kit.user().run(abandon)).json();
    expect(JSON.stringify(steps)).toContain('volumesnapshotcontent/of-new');
  });

  it.concurrent("deletes what OLM made for a CSV, once no CRD converts through it, and not a namesake's", async ({
    expect,
  }) => {
    const [namespace, user] = [await lab.kit.namespace(), lab.kit.user()];
    const webhook = { conversionReviewVersions: ['v1'], clientConfig: { service: { namespace, name: 'db-service' } } };
    const crd = await lab.kit.crd('db.example.com', 'Backup', { conversion: { strategy: 'Webhook', webhook } });
    const webhookdefinitions = [{ type: 'ConversionWebhook', conversionCRDs: [crd.metadata.name] }];
    const { subject, left } = await stageCsv(lab.kit, namespace, { webhookdefinitions });
    const namesake = await stageCsv(lab.kit, await lab.kit.namespace(), {}, 2);
    await lab.api.create(csvOf(namespace, 'unrelated.v1', {}));
    const finish = () => user.run(`finish clusterserviceversion/db.v1.0.0 -n ${namespace} --yes`);

    const { stdout } = await finish();
    expect(await left()).toHaveLength(5);
    await lab.api.patch(crd, JSON.parse(/kubectl patch crd\S+ --type=merge -p '(.*)'/.exec(stdout)[1]));
    expect((await finish()).code).toBe(0);
    expect([await left(), await lab.api.get(subject.object)]).toEqual([[], undefined]);
    expect(await namesake.left()).toHaveLength(2);
  });

  it.concurrent('deletes nothing for the new CSV of an upgrade until the old one goes too', async ({ expect }) => {
    const [namespace, user] = [await lab.kit.namespace(), lab.kit.user()];
    const old = await lab.api.create(csvOf(namespace, 'db.v0.9.0', {}));
    const { subject, left } = await stageCsv(lab.kit, namespace, { replaces: 'db.v0.9.0' }, 2);
    const finish = () => user.run(`finish clusterserviceversion/db.v1.0.0 -n ${namespace} --yes`);

    const { code, output } = await finish();
    expect([code, (await left()).length, await lab.api.finalizersOf(subject.object)], output).toEqual([1, 2, [OLM]]);
    await lab.api.delete(old);
    expect([(await finish()).code, await left()]).toEqual([0, []]);
  });

  it.concurrent('deletes nothing for a CSV whose upgrade leads through a deleted one to a live one', async ({
    expect,
  }) => {
    const namespace = await lab.kit.namespace();
    const { left } = await stageCsv(lab.kit, namespace, {}, 2);
    const between = await lab.api.create(csvOf(namespace, 'db.v2.0.0', { replaces: 'db.v1.0.0' }));
    await lab.api.patch(between, { metadata: { finalizers: [OLM] } });
    await lab.api.delete(between);
    await lab.api.create(csvOf(namespace, 'db.v3.0.0', { replaces: 'db.v2.0.0' }));
    const { code, output } = await lab.kit.user().run(`finish clusterserviceversion/db.v1.0.0 -n ${namespace} --yes`);
    expect([code, (await left()).length, output]).toEqual([1, 2, expect.stringContaining('db.v3.0.0')]);
  });

  // The rest run alone, as `finish` lists every type for a release.
  it("finishes a release only when asked, and only what its record and the objects' annotations agree on", async ({
    expect,
  }) => {
    const [namespace, user] = [await lab.kit.namespace(), lab.kit.user()];
    await Promise.all([
      ...['settings', 'kept-by-chart', 'unlisted'].map((name) => member(namespace, name)),
      member(namespace, 'kept-by-hand', KEEP),
      member(namespace, 'adopted', { 'meta.helm.sh/release-name': 'other' }),
    ]);
    const manifests = ['settings', 'kept-by-hand', 'adopted'].map((name) => configMap(name));
    const hooks = [{ events: ['post-delete'], manifest: JSON.stringify(configMap('farewell')) }];
    await record(namespace, 1, 'superseded', []);
    const latest = await record(
      namespace,
      2,
      'uninstalling',
      [...manifests, configMap('kept-by-chart', { annotations: KEEP })],
      { hooks },
    );
    const [before, command] = [await namesIn(namespace), `closeout finish --helm-release db -n ${namespace}\n`];

    expect((await user.run(`scan -n ${namespace}`)).stdout).toContain(command);
    expect((await user.run(`finish --all -n ${namespace} --yes`)).stdout).toContain(command);
    expect(await namesIn(namespace)).toEqual(before);

    const { code, screen } = await user.atTerminal(`finish --all -n ${namespace}`, ['y']);
    expect([code, await namesIn(namespace)], screen).toEqual([
      0,
      ['adopted', 'kept-by-chart', 'kept-by-hand', 'unlisted'],
    ]);
    expect(screen).toContain('delete hooks: configmap/farewell');
    const folder = join(user.home, 'closeout');
    const journal = readdirSync(folder)
      .map((name) => readFileSync(join(folder, name), 'utf8'))
      .join();
    expect(journal.match(/(?<="description":"delete configmap\/)\S+/g)).toEqual([
      'settings',
      'sh.helm.release.v1.db.v1',
      'sh.helm.release.v1.db.v2',
    ]);
    expect(journal).not.toContain(latest.data.release);
  });

  it('finishes a release whose Ingress has changed its group, and names what is stuck and not listed', async ({
    expect,
  }) => {
    const namespace = await lab.kit.namespace();
    const dropped = await member(namespace, 'dropped');
    const { labels, annotations } = dropped.metadata;
    const ingress = await lab.kit.ingress(namespace, 'web', { labels, annotations });
    await lab.api.patch(dropped, { metadata: { finalizers: ['example.com/x'] } });
    await lab.api.delete(dropped);
    const old = { apiVersion: 'extensions/v1beta1', kind: 'Ingress', metadata: { name: 'web' } };
    await record(namespace, 1, 'uninstalling', [old]);

    const release = `--helm-release db -n ${namespace}`;
    expect.soft((await lab.kit.user().run(`why ${release}`)).stdout).toContain('now serves networking.k8s.io/v1');
    const { code, stdout } = await lab.kit.user().run(`finish ${release} --yes`);
    expect
      .soft([code, await lab.api.get(ingress), await namesIn(namespace)], stdout)
      .toEqual([0, undefined, ['dropped']]);
    expect(stdout).toMatch(/Left in place: configmap\/dropped.*\n.*closeout finish configmap\/dropped/);
  });

  it("does not say that it left another release's instance of a CRD that it deleted", async ({ expect }) => {
    const [namespace, other] = [await lab.kit.namespace(), await lab.kit.namespace()];
    const marksOf = async (home: string) => {
      const { labels, annotations } = (await member(home, 'settings')).metadata;
      return { labels, annotations };
    };
    const crd = await lab.kit.crd('charted.example.com', 'Widget', { metadata: await marksOf(namespace) });
    const metadata = { name: 'theirs', namespace: other, ...(await marksOf(other)) };
    const widget = await lab.api.create({ apiVersion: 'charted.example.com/v1', kind: 'Widget', metadata });
    await record(other, 1, 'deployed', [widget]);
    await record(namespace, 1, 'uninstalling', [crd, configMap('settings')]);
    const { code, stdout } = await lab.kit
      .user()
      .run(`finish --helm-release db -n ${namespace} --abandon release-stranded:db --yes`);
    expect([code, await lab.api.get(crd), stdout]).toEqual([0, undefined, expect.stringContaining('widget/theirs')]);
    expect(stdout).not.toContain('Left in place');
  });

  it('leaves a release that Helm is at work on, that is installed again, or that a record elsewhere names', async ({
    expect,
  }) => {
    const [namespace, tenant, user] = [await lab.kit.namespace(), await lab.kit.namespace(), lab.kit.user()];
    const settings = await member(namespace, 'settings');
    const forged = await record(tenant, 1, 'uninstalling', [configMap('settings')], { namespace });
    expect((await user.run(`finish --helm-release db -n ${tenant} --older-than 0s --yes`)).code).toBe(1);
    await lab.api.delete(forged);

    const first = await record(namespace, 1, 'uninstalling', [configMap('settings')]);
    await lab.api.patch(first, { metadata: { labels: { modifiedAt: String(Math.floor(Date.now() / 1000)) } } });
    const finish = `finish cm/${first.metadata.name} -n ${namespace}`;
    expect((await user.run(`${finish} --yes`)).stdout).toMatch(/If Helm has stopped.* --older-than 0s/);

    const install = () => record(namespace, 2, 'deployed', [configMap('settings')]).then(() => 'y');
    const { screen } = await user.atTerminal(`finish --helm-release db -n ${namespace} --older-than 0s`, [install]);
    expect(screen).toContain('revision 2 is now deployed');
    expect((await user.run(`${finish} --yes`)).stderr).toContain('has a newer revision');
    expect([await lab.api.get(settings), (await namesIn(namespace)).length]).toEqual([settings, 3]);
  });

  it('the finish loop has the right and the leave for only the cleanups that it has opted into', async ({ expect }) => {
    const namespace = await lab.kit.namespace();
    const { subject, replicas } = await stageScaled(lab.kit, namespace, 'web', 1, 2);
    const csv = await stageCsv(lab.kit, namespace, {}, 2);
    const optedOut = await Promise.all(
      ['hpa', 'target'].map(async (marked) => {
        const staged = await stageScaled(lab.kit, namespace, marked, 3, 1);
        const hpa = await lab.api.create(hpaFor(staged.target, staged.subject.object));
        const annotations = { 'closeout.dev/hands-off': 'true' };
        await lab.api.patch(marked === 'hpa' ? hpa : staged.target, { metadata: { annotations } });
        return { ...staged, hpa };
      }),
    );
    const values = [
      ...[`finalizers={${KEDA},${OLM}}`, 'olderThan=0s', 'resources[0].apiGroups={keda.sh,operators.coreos.com}'],
      'resources[0].resources={scaledobjects,clusterserviceversions}',
    ];
    const flags = ['enabled=true', ...values].flatMap((value) => ['--set', `loops.finish.${value}`]);
    expect(JSON.stringify(await renderChart(lab.kit, ...flags))).not.toMatch(/finish-(keda|olm)/);

    const loop = await installLoop(lab.kit, 'finish', [...values, 'cleanups={cluster/keda,cluster/olm}']);
    const first = await loop.start({}, '--finish-cleanups=cluster/keda', '--leader-elect=false');
    await lab.api.gone(subject.object);
    await expect.poll(() => eventsOn(lab.kit, csv.subject.object, 'FinishRefused')).toHaveLength(1);
    for (const one of optedOut)
      await expect.poll(() => eventsOn(lab.kit, one.subject.object, 'FinishRefused')).not.toEqual([]);
    await first.stop();
    expect([await replicas(), (await csv.left()).length]).toEqual([2, 2]);
    const states = optedOut.map(async (one) => [await one.replicas(), Boolean(await lab.api.get(one.hpa))]);
    expect(await Promise.all(states)).toEqual([
      [3, true],
      [3, true],
    ]);

    const second = await loop.start({}, '--leader-elect=false');
    await lab.api.gone(csv.subject.object);
    await second.stop();
    expect(await csv.left()).toEqual([]);
  });
});
