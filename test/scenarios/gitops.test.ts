import { beforeAll, expect, it } from 'vitest';
import { resolveConnection } from '../../src/kube/connection/connection.ts';
import { Transport } from '../../src/kube/connection/transport.ts';
import { LiveSource } from '../../src/kube/live-source.ts';
import { known } from '../../src/model/fact.ts';
import { gitops } from '../../src/providers/gitops/index.ts';
import type { Manifest } from '../lab/api.ts';
import { Taps } from '../lab/contract/taps.ts';
import { FLUX, gitOpsIn, installGitOps } from '../lab/gitops.ts';
import { describeLive } from '../lab/live.ts';
import { installLoop } from '../lab/loops.ts';
import { CONTROLLING, ownedBy } from '../lab/manifests.ts';

/** What `finish` should do: release and keep these, or leave the finalizer for these, or for this reason. */
type Expected = { keeps: string[] } | { owes: string[] } | { unknown: string };
/** `stage` returns the subject, and then the objects that must survive. */
type Row = [name: string, expected: Expected, stage: (name: string) => Promise<Manifest>[]];

const HOLD = { finalizers: ['example.com/hold'] };
const SYNC_OPTIONS = 'argocd.argoproj.io/sync-options';

// With no namespace controller, what is in a terminating namespace stays to be read.
describeLive('nothing is owed', { controllers: 'serviceaccount,garbagecollector' }, (lab) => {
  let going: string;
  beforeAll(async () => {
    [going] = await Promise.all([lab.kit.namespace(), installGitOps(lab.kit)]);
  });

  async function site() {
    const namespace = await lab.kit.namespace();
    const staging = gitOpsIn(lab.kit, namespace);
    const configMap = (name: string, metadata: object = {}) => lab.kit.configMap(namespace, name, metadata);
    /** A Kustomization, and the one ConfigMap that it applied. */
    const applied = (name: string, spec: object, { labels, ...metadata }: Manifest = {}) => [
      staging.kustomization(name, spec, [`${namespace}_${name}__ConfigMap`]),
      configMap(name, { labels: { ...staging.labelsOf('kustomize', name), ...labels }, ...metadata }),
    ];
    return { ...staging, namespace, configMap, applied };
  }

  async function deleted(staged: Promise<Manifest>[]) {
    const all = await Promise.all(staged);
    await lab.api.delete(all[0]);
    return all;
  }

  /** One `finish` and one `why` for all the rows. Names are compared without the namespace. */
  async function expectRows(kind: string, namespace: string, rows: Row[], then?: () => Promise<unknown>) {
    const staged = await Promise.all(rows.map(([name, , stage]) => deleted(stage(name))));
    await then?.();
    const user = lab.kit.user();
    const targets = `${rows.map(([name]) => `${kind}/${name}`).join(' ')} -n ${namespace}`;
    const { steps, refusals } = (await user.run(`finish ${targets} --yes -o json`)).json();
    const short = (text: string) => text.replaceAll(`${namespace}/`, '');
    for (const [index, [name, expected]] of rows.entries()) {
      const [subject, ...survivors] = staged[index];
      const step = steps.find(({ object }) => object.name === name);
      const refusal = refusals.find(({ objects }) => objects.some((object) => object.name === name));
      const isHeld = Boolean(await lab.api.get(subject));
      const kept = (step?.kept ?? []).map((one) => short(`${one.type} ${one.name}`)).sort();
      const said = short(refusal?.reason ?? '');
      expect.soft({ isHeld, kept, said }, name).toEqual({
        isHeld: !('keeps' in expected),
        kept: 'keeps' in expected ? expected.keeps : [],
        said:
          'keeps' in expected
            ? ''
            : 'owes' in expected
              ? expect.stringContaining('still owed')
              : expect.stringContaining(expected.unknown),
      });
      for (const survivor of survivors) expect.soft(await lab.api.get(survivor), name).toBeDefined();
    }
    const owed = rows.flatMap(([, expected]) => ('owes' in expected ? expected.owes : []));
    const held = rows.flatMap(([name, expected]) => ('owes' in expected ? `${kind}/${name}` : []));
    if (held.length > 0) {
      const { wouldLeak } = (await user.run(`why ${held.join(' ')} -n ${namespace} -o json`)).json();
      expect(wouldLeak.map(({ type, name }) => short(`${type} ${name}`)).sort()).toEqual(owed.sort());
    }
    return refusals;
  }

  it('does not take an inventory for gone whose CRD serves no version', async () => {
    const [{ namespace, kustomization }, crd] = [await site(), await lab.kit.crd('hidden.example.com', 'Widget')];
    await lab.api.patch(crd, { spec: { versions: [{ ...crd.spec.versions[0], served: false }] } });
    await expect.poll(async () => (await lab.api.request('GET', '/apis/hidden.example.com/v1')).status).toBe(404);
    const [app] = await deleted([kustomization('app', {}, [`${namespace}_w_hidden.example.com_Widget`])]);
    const { code, output } = await lab.kit.user().run(`finish kustomization/app -n ${namespace} --yes`);
    expect([code, await lab.api.finalizersOf(app)], output).toEqual([1, [FLUX]]);
    expect(output).toContain('its CRD serves no version');
  });

  it("follows a Kustomization's rules", async () => {
    const { kit, api } = lab;
    const { namespace, applied, kustomization, labelsOf, configMap } = await site();
    const keeps = (name: string, spec: object, metadata?: object): Row => [
      name,
      { keeps: [`ConfigMap ${name}`] },
      () => applied(name, spec, metadata),
    ];
    const owes = (name: string, spec: object, metadata?: object): Row => [
      name,
      { owes: [`ConfigMap ${name}`] },
      () => applied(name, spec, metadata),
    ];
    const unknown = (name: string, spec: object, unknown: string): Row => [
      name,
      { unknown },
      () => applied(name, spec),
    ];
    const rows: Row[] = [
      keeps('no-prune', { prune: false }),
      keeps('suspended', { suspend: true, deletionPolicy: 'Delete' }),
      keeps('orphan', { deletionPolicy: 'Orphan' }),
      keeps('annotated', {}, { annotations: { 'kustomize.toolkit.fluxcd.io/prune': 'Disabled' } }),
      keeps('labelled', {}, { labels: { 'kustomize.toolkit.fluxcd.io/reconcile': 'Disabled' } }),
      owes('ignored', {}, { annotations: { 'kustomize.toolkit.fluxcd.io/ssa': 'Ignore' } }),
      keeps('adopted', {}, { labels: { 'kustomize.toolkit.fluxcd.io/namespace': 'another' } }),
      owes('prunes', {}),
      owes('deletes', { prune: false, deletionPolicy: 'Delete' }),
      owes('waits', { prune: false, deletionPolicy: 'WaitForTermination' }),
      unknown('remote', { prune: false, kubeConfig: { secretRef: { name: 'edge' } } }, 'spec.kubeConfig'),
      unknown('newer', { prune: false, deletionPolicy: 'Archive' }, 'deletionPolicy Archive'),
      unknown('no-account', { serviceAccountName: 'deployer' }, 'without ServiceAccount deployer'),
      ['garbled', { unknown: 'cannot be read' }, (name) => [kustomization(name, {}, ['settings'])]],
      ['empty', { keeps: [] }, (name) => [kustomization(name, {}, [])]],
      [
        'pruned',
        { keeps: [] },
        (name) => [kustomization(name, {}, [`${namespace}_none__ConfigMap`, '_none_unserved.example.com_Thing'])],
      ],
      [
        'going',
        { keeps: [] },
        (name) => [
          kustomization(name, {}, [`_${going}__Namespace`, `${going}_app__ConfigMap`]),
          kit.configMap(going, 'app', { labels: labelsOf('kustomize', name) }),
        ],
      ],
      [
        'role',
        { owes: ['ClusterRole app:reader'] },
        (name) => [
          kustomization(name, {}, ['_app__reader_rbac.authorization.k8s.io_ClusterRole']),
          api.create({
            apiVersion: 'rbac.authorization.k8s.io/v1',
            kind: 'ClusterRole',
            metadata: { name: 'app:reader', labels: labelsOf('kustomize', name) },
          }),
        ],
      ],
      [
        'collected',
        { unknown: 'the garbage collector deletes ConfigMap collected' },
        (name) => {
          const subject = kustomization(name, { prune: false }, [`${namespace}_${name}__ConfigMap`]);
          const between = subject.then((owner) => configMap('between', ownedBy(owner, CONTROLLING)));
          return [subject, between.then((owner) => configMap(name, ownedBy(owner, CONTROLLING)))];
        },
      ],
    ];
    await expectRows('kustomization', namespace, rows, () => kit.deleteNamespace(going));
  });

  it("follows a HelmRelease's rules", async () => {
    const { namespace, helmRelease, helmRecord, configMap, labelsOf, create } = await site();
    const installed = (name: string) => [helmRecord(name, [name]), configMap(name, { labels: labelsOf('helm', name) })];
    const goingRecord = async (name: string, hooks: object[]) =>
      (await deleted([helmRecord(name, [], { hooks, metadata: HOLD })]))[0];
    const hook = { events: ['pre-delete'], manifest: 'apiVersion: batch/v1\nkind: Job\nmetadata: {name: backup}' };
    await expectRows('helmrelease', namespace, [
      ['app', { owes: ['Helm release app', 'ConfigMap app'] }, (name) => [helmRelease(name), ...installed(name)]],
      [
        'suspended',
        { keeps: ['ConfigMap suspended', 'Helm release suspended'] },
        (name) => [helmRelease(name, { suspend: true }), ...installed(name)],
      ],
      [
        'renamed',
        { owes: ['Helm release renamed'] },
        (name) => [helmRelease(name, { releaseName: 'new', storageNamespace: 'default' }), helmRecord(name, [])],
      ],
      [
        'unrecorded',
        { unknown: 'its status does not record it' },
        (name) => [create('HelmRelease', name), ...installed(name)],
      ],
      [
        'record-lost',
        { keeps: ['ConfigMap record-lost'] },
        (name) => [helmRelease(name), configMap(name, { labels: labelsOf('helm', name) })],
      ],
      [
        'history',
        { keeps: ['Secret sh.helm.release.v1.history.v1'] },
        (name) => [
          helmRelease(name, { uninstall: { keepHistory: true } }),
          helmRecord(name, [], { status: 'uninstalled' }),
        ],
      ],
      [
        'chart',
        { owes: ['HelmChart chart'] },
        (name) => [helmRelease(name, {}, { helmChart: `${namespace}/${name}` }), create('HelmChart', name)],
      ],
      ['going', { keeps: [] }, (name) => [helmRelease(name), goingRecord(name, [])]],
      ['hooked', { owes: ['Helm release hooked'] }, (name) => [helmRelease(name), goingRecord(name, [hook])]],
      ['remote', { unknown: 'spec.kubeConfig' }, (name) => [helmRelease(name, { kubeConfig: { secretRef: {} } })]],
    ]);
    await Promise.all([helmRelease('live'), helmRecord('live', [], { hooks: [hook] })]);
    expect((await lab.kit.user().run(`check helmrelease/live -n ${namespace}`)).stdout).toContain('delete hooks');
  });

  it("follows an Application's rules", async () => {
    const { api } = lab;
    const { namespace, application, configMap, trackedTo, create, secret } = await site();
    const synced = (name: string, spec: object, annotations: object = {}) => [
      application(name, spec),
      configMap(name, { annotations: { ...trackedTo(name), ...annotations } }),
    ];
    const row = (name: string, fate: 'keeps' | 'owes', spec: object, annotations?: object): Row => [
      name,
      { [fate]: [`ConfigMap ${name}`] } as Expected,
      () => synced(name, spec, annotations),
    ];
    const [keepAll, destinations] = [{ syncPolicy: { syncOptions: ['Delete=false'] } }, [{ namespace: '*' }]];
    const byLabel = await lab.kit.namespace();
    const inheriting = await lab.kit.namespace();
    await Promise.all([
      gitOpsIn(lab.kit, inheriting).create('AppProject', 'default', {
        spec: { destinations, namespaceResourceWhitelist: [{ group: 'apps', kind: '*' }] },
      }),
      api.create({
        ...{ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'argocd-cm', namespace: inheriting } },
        data: { globalProjects: '- {projectName: base, labelSelector: {}}' },
      }),
      create('AppProject', 'default', { spec: { destinations } }),
      create('AppProject', 'scoped', { spec: {} }),
      secret(
        'scoped',
        { labels: { 'argocd.argoproj.io/secret-type': 'cluster' } },
        { name: 'own', server: 'https://kubernetes.default.svc', project: 'scoped' },
      ),
      create('AppProject', 'narrow', {
        spec: { destinations, namespaceResourceBlacklist: [{ group: '', kind: 'Config*' }] },
      }),
      secret(
        'edge',
        { labels: { 'argocd.argoproj.io/secret-type': 'cluster' } },
        { name: 'edge', server: 'https://x' },
      ),
      api.create({
        apiVersion: 'v1',
        kind: 'ConfigMap',
        metadata: { name: 'argocd-cm', namespace: byLabel },
        data: { 'application.resourceTrackingMethod': 'label', 'application.instanceLabelKey': 'team/app' },
      }),
    ]);
    const listing = (name: string) => ({ resources: [{ kind: 'ConfigMap', version: 'v1', namespace, name }] });
    await expectRows('application', namespace, [
      row('unlisted', 'owes', {}),
      row('no-prune', 'owes', {}, { [SYNC_OPTIONS]: 'Prune=false' }),
      row('overridden', 'owes', keepAll, { [SYNC_OPTIONS]: 'Delete=confirm' }),
      row('by-name', 'owes', { destination: { name: 'in-cluster' } }),
      row('scoped-cluster', 'owes', { project: 'scoped' }),
      row('no-delete', 'keeps', {}, { [SYNC_OPTIONS]: 'Prune=false, Delete=false' }),
      row('helm-keep', 'keeps', {}, { 'helm.sh/resource-policy': 'keep' }),
      row('keep-all', 'keeps', keepAll),
      row('not-permitted', 'keeps', { project: 'narrow' }),
      [
        'global-project',
        { owes: ['ConfigMap global-project'] },
        (name) => [
          application(name, {}, { controllerNamespace: inheriting }),
          configMap(name, { annotations: trackedTo(`${namespace}_${name}`) }),
        ],
      ],
      ['deleted', { keeps: [] }, (name) => [application(name, {}, listing(name))]],
      [
        'untracked',
        { keeps: ['ConfigMap untracked'] },
        (name) => [application(name, {}, listing(name)), configMap(name)],
      ],
      [
        'settings-lost',
        { unknown: 'ConfigMap settings-lost if it tracks by label' },
        (name) => [application(name), configMap(name, { labels: { 'team/app': name } })],
      ],
      [
        'by-label',
        { owes: ['ConfigMap by-label'] },
        (name) => [
          application(name, {}, { controllerNamespace: byLabel }),
          configMap(name, { labels: { 'team/app': `${namespace}_${name}` } }),
        ],
      ],
      [
        'remote',
        { unknown: 'another cluster' },
        (name) => [application(name, { destination: { server: 'https://x' } })],
      ],
      ['named', { unknown: 'another cluster' }, (name) => [application(name, { destination: { name: 'edge' } })]],
    ]);
    const refusals = await expectRows('applicationset', namespace, [
      ['empty', { keeps: [] }, (name) => [create('ApplicationSet', name)]],
      [
        'parent',
        { unknown: 'the garbage collector deletes Application child' },
        (name) => {
          const set = create('ApplicationSet', name, { spec: { syncPolicy: { applicationsSync: 'create-only' } } });
          return [set, set.then((owner) => create('Application', 'child', { metadata: ownedBy(owner, CONTROLLING) }))];
        },
      ],
    ]);
    expect(JSON.stringify(refusals)).toContain('anyway (the garbage collector then deletes application/');
  });

  it("follows an ExternalSecret's rules", async () => {
    const staging = ({ create, secret }: Awaited<ReturnType<typeof site>>, deletionPolicy: string, isOwner: boolean) =>
      function stage(name: string) {
        const subject = create('ExternalSecret', name, { spec: { target: { deletionPolicy } } });
        return [subject, subject.then((owner) => secret(name, isOwner ? ownedBy(owner, CONTROLLING) : {}))];
      };
    const [shop, ending] = await Promise.all([site(), site()]);
    await expectRows('externalsecret', shop.namespace, [
      ['deletes', { owes: ['Secret deletes'] }, staging(shop, 'Delete', true)],
      ['not-owner', { keeps: ['Secret not-owner'] }, staging(shop, 'Delete', false)],
      ['orphan', { keeps: ['Secret orphan'] }, staging(shop, 'Retain', false)],
      ['owner', { unknown: 'the garbage collector deletes Secret owner' }, staging(shop, 'Retain', true)],
    ]);
    const abandon = '--abandon externalsecrets.external-secrets.io/externalsecret-cleanup --dry-run';
    const plan = await lab.kit.user().run(`finish externalsecret/owner -n ${shop.namespace} ${abandon}`);
    expect(plan.stdout).toContain(`the garbage collector deletes secret/owner in ${shop.namespace}.`);
    const [subject] = await deleted(staging(ending, 'Delete', true)('db'));
    await lab.kit.deleteNamespace(ending.namespace);
    const { stdout } = await lab.kit.user().run(`finish externalsecret/db -n ${ending.namespace} --yes`);
    expect([stdout, await lab.api.get(subject)]).toEqual([expect.stringContaining('with its namespace'), undefined]);
  });

  it('says that nothing is owed, and lists what stays: a few in the text, and all in JSON and the journal', async () => {
    const { namespace, kustomization, configMap } = await site();
    const names = Array.from({ length: 22 }, (_, index) => `part-${index + 10}`);
    const ids = names.map((name) => `${namespace}_${name}__ConfigMap`);
    await deleted([kustomization('app', { prune: false }, ids), ...names.map((name) => configMap(name))]);
    const [user, target] = [lab.kit.user(), `kustomization/app -n ${namespace}`];
    const why = (await user.run(`why ${target}`)).stdout;
    expect(why).toContain('nothing is owed for kustomization/app: spec.prune is false');
    expect(why).toContain('/part-17 and 14 more: spec.prune is false.');
    expect((await user.follow(why)).stdout).toMatch(/Kept:\n( {2}ConfigMap .*\n){20} {2}and 2 more/);
    const [{ run, steps }] = (await user.run('history -o json')).json().runs;
    expect(steps[0].kept.map(({ name }) => name)).toEqual(names.map((name) => `${namespace}/${name}`));
    expect((await user.run(`history ${run}`)).stdout).toContain('Kept:');
  });

  it('names once what an abandoned Kustomization leaves', async () => {
    const { namespace, applied } = await site();
    await deleted(applied('app', {}));
    const user = lab.kit.user();
    await user.run(`finish kustomization/app -n ${namespace} --abandon ${FLUX} --yes`);
    const [{ items }] = (await user.run(`orphans -n ${namespace} -o json`)).json().abandoned;
    expect(items.filter(({ exists }) => exists)).toMatchObject([{ text: `ConfigMap ${namespace}/app` }]);
  });

  it('names what a pruned object owns, as the prune drops its orphan finalizer', async () => {
    const { namespace, applied, configMap } = await site();
    const [, app] = await Promise.all(applied('app', {}));
    await lab.api.patch(app, { metadata: { finalizers: ['orphan'] } });
    const { apiVersion, kind, metadata } = app;
    const ownerReferences = [{ apiVersion, kind, name: metadata.name, uid: metadata.uid }];
    await configMap('owned', { ownerReferences, annotations: { 'helm.sh/resource-policy': 'keep' } });
    expect((await lab.kit.user().run(`check kustomization/app -n ${namespace}`)).stdout).toContain('configmap/owned');
  });

  it('finds what a live object would prune', async () => {
    const { namespace, applied } = await site();
    await Promise.all(applied('app', {}));
    const transport = new Transport(resolveConnection({ kubeconfig: lab.kit.cluster.kubeconfig }, {}), {}, {});
    const cluster = new LiveSource(transport, { freshness: 'consistent' });
    const type = 'kustomizations.kustomize.toolkit.fluxcd.io';
    const object = known(await cluster.object({ type, namespace, name: 'app' }));
    const { ofObjects } = await gitops.load({ cluster, options: {}, env: {} });
    const answers = await ofObjects.kustomization.observe([
      { cleanup: 'gitops/kustomization', object, finalizer: FLUX },
    ]);
    await transport.close();
    expect(answers).toMatchObject([{ state: 'found', resources: [{ type: 'ConfigMap', name: `${namespace}/app` }] }]);
  });

  it('keeps the finalizer if the policy changes at the question, or between the last read and the write', async () => {
    const { kit, api } = lab;
    const { namespace, applied } = await site();
    const [subject] = await deleted(applied('app', { prune: false }));
    const finish = `finish kustomization/app -n ${namespace}`;
    const setPrune = (prune: boolean) => api.patch(subject, { spec: { prune } });
    const { screen } = await kit.user().atTerminal(finish, [() => setPrune(true).then(() => 'y'), 'n']);
    expect([screen, await api.finalizersOf(subject)]).toEqual([expect.stringContaining('spec.prune is false'), [FLUX]]);

    const { resourceVersion } = (await setPrune(false)).metadata;
    const [taps, { server, tls, token, kubeconfigFor }] = [new Taps(), kit.cluster];
    const user = kit.user({
      KUBECONFIG: kubeconfigFor({ token }, { server: await taps.before('kubernetes', server, tls) }),
    });
    const { calls } = await taps.during(
      () => user.run(`${finish} --yes`),
      ({ call, forward }) => (call.isWrite ? setPrune(true).then(() => forward()) : undefined),
    );
    taps.stop();
    expect(calls.filter(({ isWrite }) => isWrite).map(({ body }) => JSON.parse(body)[0])).toEqual([
      { op: 'test', path: '/metadata/resourceVersion', value: resourceVersion },
    ]);
    expect(await api.finalizersOf(subject)).toEqual([FLUX]);
  });

  it("is left alone by the finish loop until its cleanup is named, under the chart's ServiceAccount", async () => {
    const { kit, api } = lab;
    const { namespace, applied, helmRelease, create } = await site();
    const others = [[helmRelease('other', { suspend: true })], [create('Alert', 'alert')]];
    const [[kept, survivor], [owing], [other], [alert]] = await Promise.all(
      [applied('kept', { prune: false }), applied('owing', {}), ...others].map(deleted),
    );
    const own = [`finalizers={${FLUX}}`, 'olderThan=0s', 'resources[0].apiGroups={*}'];
    const types = 'resources[0].resources={kustomizations,helmreleases,alerts}';
    const chart = await installLoop(
      kit,
      'finish',
      [...own, types],
      `namespaces={${namespace}}`,
      'reconcilePeriod=200ms',
    );
    const held = () => Promise.all([kept, owing, other, survivor].map(async (one) => Boolean(await api.get(one))));

    const before = await chart.start();
    await before.passes(0);
    await before.stop();
    expect([before.steps(), await held()]).toEqual([[], [true, true, true, true]]);

    const after = await chart.start({}, '--finish-cleanups=gitops/kustomization,gitops/notification');
    await Promise.all([api.gone(kept), api.gone(alert)]);
    await after.passes(0);
    await after.stop();
    expect(await held()).toEqual([false, true, true, true]);
    expect(after.steps().flatMap((step) => step.kept ?? [])).toMatchObject([{ name: `${namespace}/kept` }]);
  });

  it('waits for a running controller even so, and never prunes in its place', async () => {
    const { kit, api } = lab;
    const { namespace, applied } = await site();
    const [[kept], [owing, survivor]] = await Promise.all(
      [applied('kept', { prune: false }), applied('owing', {})].map(deleted),
    );
    await Promise.all([
      kit.deployment(namespace, 'kustomize-controller'),
      kit.lease(namespace, 'kustomize-controller-leader-election'),
    ]);
    const finish = `finish kustomization/kept kustomization/owing -n ${namespace} --yes --timeout 1s`;
    await kit.user().run(finish);
    expect(await api.finalizersOf(kept)).toEqual([FLUX]);
    await kit.user().run(`${finish} --take-over ${FLUX}`);
    expect(await Promise.all([kept, owing, survivor].map((one) => api.finalizersOf(one)))).toEqual([
      undefined,
      [FLUX],
      [],
    ]);
  });
});
