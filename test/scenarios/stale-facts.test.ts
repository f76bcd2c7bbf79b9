import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, it, vi } from 'vitest';
import { connect } from '../../src/library/index.ts';
import { watchedRescue } from '../faults/rescue/trial.ts';
import { startTap } from '../faults/tap.ts';
import { ACCOUNT, REGION } from '../lab/aws/clients.ts';
import { stageRegion } from '../lab/aws/cluster-story.ts';
import { CLEANED_STACK, owned, WHOLE_STACK } from '../lab/aws/kit.ts';
import { persistentVolume } from '../lab/aws/manifests.ts';
import * as catalog from '../lab/broker/catalog.ts';
import type { User } from '../lab/cli.ts';
import { startControlPlane } from '../lab/control-plane.ts';
import { ComputeSimulator, PROJECT } from '../lab/gcp/simulator.ts';
import * as gke from '../lab/gcp/story.ts';
import { CLUSTER, FINALIZER, type Site, stageIngress, stageSite } from '../lab/ingress-story.ts';
import { secondAfter, uniqueName } from '../lab/kit.ts';
import { describeLive } from '../lab/live.ts';
import { startTunnel } from '../lab/tunnel.ts';

const PROVISIONER = 'external-provisioner.volume.kubernetes.io/finalizer';
const DENIED = { code: 'UnauthorizedOperation', status: 403 };
const STRIPPED = { metadata: { finalizers: null } };
const RETAIN = { spec: { persistentVolumeReclaimPolicy: 'Retain' } };

const nodeClaim = (name: string, instance: string) => ({
  apiVersion: 'karpenter.sh/v1',
  kind: 'NodeClaim',
  metadata: { name, finalizers: ['karpenter.sh/termination'] },
  spec: { nodeClassRef: { kind: 'EC2NodeClass' } },
  status: { providerID: `aws:///${REGION}a/${instance}` },
});

describeLive('facts that are stale or partial', { moto: true }, (lab) => {
  let site: Site;
  beforeAll(async () => {
    site = await stageSite(lab.kit, lab.moto);
    await Promise.all([
      catalog.installCatalog(lab.kit),
      gke.installSvcnegs(lab.kit),
      lab.kit.crd('karpenter.sh', 'NodeClaim', { scope: 'Cluster' }),
      lab.kit.crd('elbv2.k8s.aws', 'TargetGroupBinding'),
      lab.kit.crd('gateway.networking.k8s.io', 'Gateway'),
    ]);
  });

  /** A PersistentVolume that is being deleted, with a disk that its policy says to delete. */
  async function stageDisk() {
    const { aws, direct, env, proxy } = await stageRegion(lab.moto, REGION);
    const name = uniqueName('pv');
    const disk = await aws.volume({ CSIVolumeName: name });
    const volume = await lab.api.create(persistentVolume({ name, finalizers: [PROVISIONER] }, disk));
    await lab.api.delete(volume);
    const user = lab.kit.user(env);
    const line = `finish pv/${name}`;
    return {
      ...{ volume, user, line },
      hasDisk: async () => (await direct.existing([disk])).length === 1,
      /** Leaves a journal of a cleanup that was begun. */
      async runDenied() {
        proxy.before = ({ action }) => (action === 'DeleteVolume' ? DENIED : undefined);
        await user.run(`${line} --yes`);
        proxy.before = undefined;
        if (!proxy.calls.some(({ action }) => action === 'DeleteVolume')) throw new Error('No deletion was tried.');
      },
    };
  }

  const runsOf = async (user: User) => (await user.run('history -o json')).json().runs.map(({ run }) => run);

  /** Takes out of every journal what release 0.1.0 did not write. */
  function ageJournals({ home }: User) {
    for (const name of readdirSync(join(home, 'closeout')).filter((one) => one.endsWith('.jsonl'))) {
      const path = join(home, 'closeout', name);
      const entries = readFileSync(path, 'utf8')
        .trim()
        .split('\n')
        .map((line) => JSON.parse(line));
      const aged = entries.map(({ clusterUid: _uid, subject: _subject, scope: _scope, scopeParts: _parts, ...entry }) =>
        JSON.stringify(entry),
      );
      writeFileSync(path, `${aged.join('\n')}\n`);
    }
  }

  it.concurrent('a disk stays that is set to Retain while the question is open', async ({ expect }) => {
    const { volume, user, line, hasDisk } = await stageDisk();
    const { screen } = await user.atTerminal(line, [() => lab.api.patch(volume, RETAIN).then(() => 'y'), 'y']);
    expect([await hasDisk(), await lab.api.get(volume)], screen).toEqual([true, undefined]);
  });

  it.concurrent('a load balancer stays whose Ingress is created again while the question is open', async ({
    expect,
  }) => {
    const { user, target, ingress, namespace, stack, parts } = await stageIngress(site, { webhook: false });
    const replace = async () => {
      await lab.api.patch(ingress, STRIPPED);
      const status = { loadBalancer: { ingress: [{ hostname: stack.hostname }] } };
      await lab.api.patch(await lab.kit.ingress(namespace, 'web', { finalizers: [FINALIZER] }), { status }, '/status');
      return 'y';
    };
    const { screen } = await user.atTerminal(`finish ${target}`, [replace, 'y']);
    expect([await parts(), await lab.api.finalizersOf(ingress)], screen).toEqual([WHOLE_STACK, [FINALIZER]]);
  });

  it.concurrent("a journal's copy of a policy deletes no disk", async ({ expect }) => {
    const { volume, user, line, hasDisk, runDenied } = await stageDisk();
    await runDenied();
    await lab.api.patch(volume, { ...RETAIN, ...STRIPPED });
    const run = await user.run(`${line} --yes`);
    expect([await hasDisk(), run.code, run.stdout]).toEqual([true, 1, expect.stringContaining('--include-data')]);
    expect([(await user.run(`${line} --yes --include-data`)).code, await hasDisk()]).toEqual([0, false]);
  });

  it.concurrent("a journal's copy of an instance deprovisions nothing", async ({ expect }) => {
    const shop = await catalog.stageSite(lab.kit, { takes: () => 60_000 });
    const db = await shop.deleted('db');
    const { child, ended } = shop.user.spawn(`finish serviceinstance/db -n ${shop.namespace} --yes`);
    await expect.poll(() => shop.broker.deletes()).toHaveLength(1);
    child.kill('SIGKILL');
    await ended;
    await lab.api.patch(db, STRIPPED);
    const run = await shop.finish('serviceinstance/db', '--timeout', '2s');
    expect([shop.broker.deletes().length, run.code], run.output).toEqual([1, 1]);
  });

  it.concurrent('a journal is not resumed or undone, nor a plan applied, in another cluster at the same address', async ({
    expect,
    onTestFinished,
  }) => {
    const [tunnel, other] = await Promise.all([startTunnel(), startControlPlane(lab.kit.cluster.programs)]);
    onTestFinished(() => other.stop());
    const { volume, user, line, hasDisk, runDenied } = await stageDisk();
    user.env.KUBECONFIG = tunnel.leadTo(lab.kit.cluster);
    const held = await lab.kit.held('default', uniqueName('held'), 'example.com/hold');
    await user.run(`finish cm/${held.metadata.name} --yes --abandon example.com/hold`);
    const [abandoning] = await runsOf(user);
    await runDenied();

    user.env.KUBECONFIG = tunnel.leadTo(other);
    const confirmed = `--cluster-name ${CLUSTER} --region ${REGION} --vpc ${site.network.vpc} --aws-account ${ACCOUNT}`;
    const resumed = await user.run(`${line} --yes ${confirmed}`);
    expect(await hasDisk(), resumed.output).toBe(true);
    await user.run(`${line} --yes ${confirmed} --include-data --same-cluster`);
    const undone = await user.run(`undo ${abandoning} --yes`);
    expect([await hasDisk(), await other.api.get(held), undone.code]).toEqual([true, undefined, 2]);
    expect(await lab.api.get(volume)).toBeDefined();

    // Nor does the project that one cluster's run has proved count for the other.
    const cloud = await ComputeSimulator.start();
    const marks = { 'cluster-uid': await gke.clusterUid(lab.kit), namespace: 'gone', 'service-name': 'web' };
    cloud.addNeg('zone-a/leak', marks);
    const [sweeper, orphans] = [lab.kit.user(cloud.env(), cloud.clock), `orphans --cloud gcp --project ${PROJECT}`];
    await sweeper.run(`${orphans} --delete --yes`);
    const there = await sweeper.run(orphans, { env: { KUBECONFIG: other.kubeconfig } });
    expect([cloud.negs.size, there.code, there.stdout]).toEqual([0, 1, expect.stringContaining('may be wrong')]);

    // In another cluster or namespace, all that a plan is about would look gone.
    vi.stubEnv('XDG_STATE_HOME', user.home);
    onTestFinished(() => void vi.unstubAllEnvs());
    const planned = await lab.kit.held('default', uniqueName('planned'), 'example.com/hold');
    const kubeconfig = tunnel.leadTo(lab.kit.cluster);
    const cluster = await connect({ kubeconfig });
    const plan = await cluster.plan({ targets: [`cm/${planned.metadata.name}`], abandon: ['example.com/hold'] });
    const elsewhere = await connect({ kubeconfig: other.kubeconfig });
    await expect.soft(elsewhere.apply(plan)).rejects.toThrow(/another cluster/);
    const config = JSON.parse(readFileSync(kubeconfig, 'utf8'));
    config.contexts[0].context.namespace = 'kube-public';
    writeFileSync(kubeconfig, JSON.stringify(config));
    expect.soft([(await cluster.apply(plan)).complete, await lab.api.get(planned)]).toEqual([true, undefined]);

    const { clusters, users } = JSON.parse(readFileSync(other.kubeconfig, 'utf8'));
    config.clusters.push({ ...clusters[0], name: 'other' });
    config.users.push({ ...users[0], name: 'other' });
    config.contexts.push({ name: 'other', context: { cluster: 'other', user: 'other' } });
    writeFileSync(kubeconfig, JSON.stringify({ ...config, 'current-context': 'other' }));
    const bystander = await other.api.create({
      ...held,
      metadata: { name: 'bystander', namespace: 'default', finalizers: ['example.com/hold'] },
    });
    await other.api.delete(bystander);
    await cluster.apply(
      await cluster.plan({ targets: ['cm/bystander'], namespace: 'default', abandon: ['example.com/hold'] }),
    );
    expect(await other.api.get(bystander)).toBeDefined();
  });

  it("the library names a plan's resources whose finalizer is stripped before it is applied", async ({
    expect,
    onTestFinished,
  }) => {
    const { user, ingress, namespace, proxy, parts } = await stageIngress(site, { webhook: false });
    for (const [name, value] of Object.entries({ ...proxy.env(), XDG_STATE_HOME: user.home })) vi.stubEnv(name, value);
    onTestFinished(() => void vi.unstubAllEnvs());
    const cluster = await connect({ kubeconfig: lab.kit.cluster.kubeconfig });
    const [plan, before] = [await cluster.plan({ targets: ['ingress/web'], namespace }), await parts()];
    await lab.api.patch(ingress, { metadata: { finalizers: null } });
    const { warnings, complete } = await cluster.apply(plan);
    const ids = plan.steps.flatMap(({ resource }) => resource?.id ?? []);
    expect([await parts(), ids.length, complete]).toEqual([before, 4, true]);
    expect(warnings).toEqual(
      ['was not found', 'cloud was not checked', ...ids].map((said) => expect.stringContaining(said)),
    );
  });

  it('the library does not call a scope complete that it could not all list', async ({ expect, onTestFinished }) => {
    const namespace = await lab.kit.namespace();
    await lab.kit.held(namespace, 'hidden', 'example.com/hold');
    vi.stubEnv('XDG_STATE_HOME', lab.kit.user().home);
    onTestFinished(() => void vi.unstubAllEnvs());
    const as = await lab.kit.userWith([{ apiGroups: [''], resources: ['namespaces', 'pods'], verbs: ['*'] }]);
    const cluster = await connect({ kubeconfig: lab.kit.cluster.kubeconfig, as });
    const plan = await cluster.plan({ namespace, olderThan: 0 });
    expect([plan.complete, (await cluster.apply(plan)).complete]).toEqual([false, false]);
  });

  it.concurrent('undo does not call a namesake restored that is created while the question is open', async ({
    expect,
  }) => {
    const [user, name] = [lab.kit.user(), uniqueName('undone')];
    await lab.kit.configMap('default', name);
    const { run } = (await user.run(`delete cm/${name} --yes -o json`)).json();
    const { screen } = await user.atTerminal(`undo ${run}`, [() => lab.kit.configMap('default', name).then(() => 'y')]);
    expect(screen).toContain('exists, and is left as it is');
  });

  it.concurrent('a journal with no cluster UID is resumed and undone only once the user says that it is the same cluster', async ({
    expect,
  }) => {
    const { user, target, ingress, proxy, parts } = await stageIngress(site, { webhook: false });
    const held = await lab.kit.held('default', uniqueName('held'), 'example.com/hold');
    await user.run(`finish cm/${held.metadata.name} --yes --abandon example.com/hold`);
    const [abandoning] = await runsOf(user);
    proxy.before = ({ isWrite }) => (isWrite ? DENIED : undefined);
    await user.run(`finish ${target} --yes`);
    proxy.before = undefined;
    await lab.api.patch(ingress, STRIPPED);
    ageJournals(user);

    for (const line of [`finish ${target}`, `undo ${abandoning}`])
      expect((await user.run(`${line} --yes`)).stderr).toContain('--same-cluster');
    await user.atTerminal(`finish ${target}`, ['n']);
    expect([await parts(), await lab.api.get(held)]).toEqual([WHOLE_STACK, undefined]);

    await user.atTerminal(`finish ${target}`, ['y', 'y']);
    await user.run(`undo ${abandoning} --yes --same-cluster`);
    expect([await parts(), (await lab.api.get(held)).data]).toEqual([CLEANED_STACK, held.data]);
  });

  it.concurrent.for([403, 500])(
    'nothing is done for an Ingress whose GET answers %i',
    async (status, { expect, onTestFinished }) => {
      const { user, namespace, ingress, proxy } = await stageIngress(site, { webhook: false });
      const { server, tls, token, kubeconfigFor } = lab.kit.cluster;
      const body = Buffer.from(JSON.stringify({ kind: 'Status', code: status, message: 'Not this one' }));
      const tap = await startTap(
        'kubernetes',
        server,
        async ({ call, forward }) =>
          call.name === 'GET ingresses' ? { status, headers: { 'content-type': 'application/json' }, body } : forward(),
        tls,
      );
      onTestFinished(() => tap.stop());
      const env = { KUBECONFIG: kubeconfigFor({ token }, { server: tap.url }) };
      const run = await user.run(`finish --all -n ${namespace} --older-than 0s --yes --timeout 2s`, { env });
      expect([proxy.writes(), await lab.api.finalizersOf(ingress), run.code], run.output).toEqual([[], [FINALIZER], 1]);
    },
  );

  it.concurrent('a restored copy of an instance deprovisions nothing for a user who cannot list other namespaces', async ({
    expect,
  }) => {
    const shop = await catalog.stageSite(lab.kit);
    const original = await shop.instance('db');
    const namespace = await lab.kit.namespace();
    const copy = await lab.api.create({
      ...original,
      metadata: { name: 'db', namespace, finalizers: [catalog.FINALIZER] },
    });
    await lab.api.patch(copy, { status: original.status }, '/status');
    await lab.api.delete(copy);
    const read = (apiGroups: string[], resources: string[]) => ({ apiGroups, resources, verbs: ['get', 'list'] });
    const tenant = await lab.kit.userWith([
      read(['', 'apps', 'coordination.k8s.io', 'admissionregistration.k8s.io'], ['*']),
      read([catalog.GROUP], ['clusterservicebrokers', 'clusterserviceclasses', 'clusterserviceplans']),
    ]);
    await lab.kit.cluster.kubectl(
      'create',
      'rolebinding',
      'own',
      '-n',
      namespace,
      '--clusterrole=cluster-admin',
      `--user=${tenant}`,
    );

    const run = await shop.user.run(`finish serviceinstance/db -n ${namespace} --yes --as ${tenant}`);

    expect([shop.broker.deletes(), run.code], run.output).toEqual([[], 1]);
    expect(run.stdout).toContain('another object may claim');
  });

  it.concurrent.for([
    ['holds its NEGs', PROJECT],
    ['is empty', 'staging'],
  ])("a Service's annotation does not prove the project that it names, which %s", async ([, project], { expect }) => {
    const cloud = await ComputeSimulator.start();
    const story = await gke.stageService(lab.kit, cloud, { inherited: true, svcneg: false });
    const attachments = story.ours.map((neg) => ({ port: '80', backendService: story.target, neg }));
    await story.annotate({
      [gke.INTENT]: JSON.stringify({ version: 1, uid: story.service.metadata.uid, project, attachments }),
    });
    await lab.api.delete(story.service);
    const run = await lab.kit.user(cloud.env()).run(`finish ${story.argument} --yes`);
    expect([cloud.writes(), await lab.api.finalizersOf(story.service)], run.output).toEqual([[], [gke.FINALIZER]]);
  });

  it.concurrent('sweep gcp does not call a project clean that only --project names', async ({ expect }) => {
    const user = lab.kit.user((await ComputeSimulator.start()).env());
    const run = await user.run('sweep gcp --project staging --cluster-uid 0f6d2c1e-3c1d-4a7e-9f00-5d2e8a6b4c21 --yes');
    expect([run.code, run.stdout]).toEqual([1, expect.stringContaining('project staging may be wrong')]);
  });

  it.concurrent('sweep aws stops if the context with its ARN answers 401', async ({ expect }) => {
    const { aws, env, name, proxy, region } = await stageRegion(lab.moto);
    await aws.instance(await aws.network(), owned(name));
    proxy.calls.length = 0;
    const KUBECONFIG = lab.kit.cluster.kubeconfigFor(
      { token: 'expired' },
      {},
      `arn:aws:eks:${region}:${ACCOUNT}:cluster/${name}`,
    );
    const run = await lab.kit.user({ ...env, KUBECONFIG }).run(`sweep aws --cluster-name ${name} --yes`);
    expect([proxy.writes(), run.code, run.stdout]).toEqual([[], 1, expect.stringContaining('is running')]);
  });

  it.concurrent("a copy deprovisions nothing that a live instance of another class, or a deleting one's binding, needs", async ({
    expect,
  }) => {
    const shop = await catalog.stageSite(lab.kit);
    const { apiVersion, kind, spec, metadata } = await shop.instance('db');
    const renamed = await lab.api.create({ ...shop.serviceClass, metadata: { name: uniqueName('class') } });
    await shop.binding({ metadata, spec }, 'app');
    const namespace = await lab.kit.namespace();
    await lab.api.delete(
      await lab.api.create({
        ...{ apiVersion, kind, metadata: { name: 'db', namespace, finalizers: [catalog.FINALIZER] } },
        spec: { ...spec, clusterServiceClassRef: { name: renamed.metadata.name } },
      }),
    );
    const finishCopy = async () => (await shop.user.run(`finish serviceinstance/db -n ${namespace} --yes`)).stdout;
    expect(await finishCopy()).toContain('also claimed by the live');
    await lab.api.delete({ apiVersion, kind, metadata });
    expect([await finishCopy(), shop.broker.deletes()]).toEqual([expect.stringContaining('also claimed'), []]);
  });

  it.concurrent("tags do not prove that a neighbour's name is this cluster's", async ({ expect }) => {
    const { aws, direct, env } = await stageRegion(lab.moto, REGION);
    const neighbour = uniqueName('fargate');
    const theirs = await aws.ingressStack(site.network, neighbour, 'shop/web');
    const run = await lab.kit
      .user(env)
      .run(`orphans --cloud aws --cluster-name ${neighbour} --delete --older-than 0s --yes`);
    expect([await direct.partsOf(theirs), run.code], run.output).toEqual([WHOLE_STACK, 1]);
  });

  it.concurrent("a controller's own name for the cluster is proved by the load balancer in the status", async ({
    expect,
  }) => {
    const cluster = uniqueName('prod-lbc');
    const { user, target, parts } = await stageIngress(site, { webhook: false, cluster });
    const run = await user.run(`finish ${target} --yes --cluster-name ${cluster}`);
    expect([await parts(), run.code], run.output).toEqual([CLEANED_STACK, 0]);
  });

  it.concurrent('a journal proves no cluster name but the one that its run went by', async ({ expect }) => {
    const cluster = uniqueName('prod-lbc');
    const { user, target, proxy, ingress } = await stageIngress(site, { webhook: false, cluster });
    proxy.before = ({ action, isWrite }) => (isWrite && action !== 'DeleteLoadBalancer' ? DENIED : undefined);
    await user.run(`finish ${target} --yes --cluster-name ${cluster}`);
    const run = await user.run(`finish ${target} --yes --cluster-name mistyped`);
    expect([await lab.api.finalizersOf(ingress), run.stdout]).toEqual([
      [FINALIZER],
      expect.stringContaining('If you are sure of cluster mistyped'),
    ]);
  });

  it.concurrent('no flags make an Ingress clean whose parts bear the name on the Nodes', async ({ expect }) => {
    const { user, target, ingress, deleteLoadBalancerByHand } = await stageIngress(site, { webhook: false });
    await deleteLoadBalancerByHand();
    const run = await user.run(
      `finish ${target} --yes --cluster-name Prod --region ${REGION} --vpc ${site.network.vpc} --aws-account ${ACCOUNT}`,
    );
    expect([await lab.api.finalizersOf(ingress), run.stdout]).toEqual([
      [FINALIZER],
      expect.stringContaining(`--cluster-name ${CLUSTER}`),
    ]);
  });

  it.concurrent("a disk is not called gone from another region than its volume's zone", async ({ expect }) => {
    const { volume, user, line } = await stageDisk();
    const matchExpressions = [{ key: 'topology.kubernetes.io/zone', operator: 'In', values: ['us-east-2a'] }];
    const nodeAffinity = { required: { nodeSelectorTerms: [{ matchExpressions }] } };
    const metadata = { name: `${volume.metadata.name}-far`, finalizers: volume.metadata.finalizers };
    const far = await lab.api.create(persistentVolume(metadata, 'vol-0123456789abcdef0', { nodeAffinity }));
    await lab.api.delete(far);
    const run = await user.run(`${line}-far --yes`);
    expect([run.code, run.stdout]).toEqual([1, expect.stringContaining('it is us-east-2')]);
  });

  it.concurrent("an instance in a namesake's VPC is not terminated for a restored NodeClaim", async ({ expect }) => {
    const { aws, direct, env } = await stageRegion(lab.moto, REGION);
    const instance = await aws.instance(await aws.network(), {
      ...owned(CLUSTER),
      'karpenter.sh/nodeclaim': 'restored',
    });
    await lab.api.delete(await lab.api.create(nodeClaim('restored', instance)));
    const run = await lab.kit.user(env).run('finish nodeclaim/restored --yes');
    expect([await direct.existing([instance]), run.stdout]).toEqual([
      [instance],
      expect.stringContaining(`is not in ${site.network.vpc}`),
    ]);
  });

  it.concurrent('an attachment is not called gone because its Node goes while the question is open', async ({
    expect,
  }) => {
    const { aws, env } = await stageRegion(lab.moto, REGION);
    const instance = await aws.instance(site.network, owned(CLUSTER));
    const metadata = { name: uniqueName('attached') };
    const node = await lab.api.create({
      apiVersion: 'v1',
      kind: 'Node',
      metadata,
      spec: { providerID: `aws:///${REGION}a/${instance}` },
    });
    await lab.api.create(persistentVolume(metadata, await aws.volume({}, instance)));
    const attachment = await lab.api.create({
      apiVersion: 'storage.k8s.io/v1',
      kind: 'VolumeAttachment',
      metadata: { ...metadata, finalizers: ['external-attacher/ebs-csi-aws-com'] },
      spec: { attacher: 'ebs.csi.aws.com', nodeName: metadata.name, source: { persistentVolumeName: metadata.name } },
    });
    await lab.api.delete(attachment);
    const { code, screen } = await lab.kit
      .user(env)
      .atTerminal(`finish volumeattachment/${metadata.name}`, [() => lab.api.delete(node).then(() => 'y')]);
    expect([code, await lab.api.finalizersOf(attachment)], screen).toEqual([1, attachment.metadata.finalizers]);
  });

  it.concurrent("a terminated instance does not show that another driver's attachment is undone", async ({
    expect,
  }) => {
    const { aws, direct, env } = await stageRegion(lab.moto, REGION);
    const instance = await aws.instance(site.network, owned(CLUSTER));
    await direct.ec2.terminateInstances({ InstanceIds: [instance] });
    const name = uniqueName('terminated');
    const spec = { providerID: `aws:///${REGION}a/${instance}` };
    const node = await lab.api.create({ apiVersion: 'v1', kind: 'Node', metadata: { name }, spec });
    const attachment = await lab.api.create({
      apiVersion: 'storage.k8s.io/v1',
      kind: 'VolumeAttachment',
      metadata: { name, finalizers: ['external-attacher/csi-trident-netapp-io'] },
      spec: { attacher: 'csi.trident.netapp.io', nodeName: name, source: { persistentVolumeName: name } },
    });
    await lab.api.delete(attachment);
    const { code, output } = await lab.kit.user(env).run(`finish volumeattachment/${name} --yes`);
    await lab.api.delete(node);
    expect([code, await lab.api.finalizersOf(attachment)], output).toEqual([1, attachment.metadata.finalizers]);
    expect(output).toContain('--abandon external-attacher/csi-trident-netapp-io');
  });

  it.concurrent('a cleanup is resumed whose finalizer was stripped, though another still holds the object', async ({
    expect,
  }) => {
    const { user, target, ingress, proxy, parts } = await stageIngress(site, {
      webhook: false,
      finalizers: [FINALIZER, 'example.com/hold'],
    });
    proxy.before = ({ isWrite }) => (isWrite ? DENIED : undefined);
    await user.run(`finish ${target} --yes`);
    proxy.before = undefined;
    await lab.api.patch(ingress, { metadata: { finalizers: ['example.com/hold'] } });
    const run = await user.run(`finish ${target} --yes --abandon example.com/hold`);
    expect([await parts(), run.code], run.output).toEqual([CLEANED_STACK, 0]);
  });

  it.concurrent("both sweeps stop if a context that may be the cluster's cannot be read", async ({ expect }) => {
    const { aws, env, name, proxy } = await stageRegion(lab.moto);
    await aws.instance(await aws.network(), owned(name));
    proxy.calls.length = 0;
    const cloud = await ComputeSimulator.start();
    const { marks } = await gke.stageService(lab.kit, cloud, { inherited: true });
    const { kubeconfigFor, token } = lab.kit.cluster;
    for (const KUBECONFIG of [
      kubeconfigFor({ token: 'expired' }),
      kubeconfigFor({ exec: { apiVersion: 'client.authentication.k8s.io/v1beta1', command: 'false' } }, {}, name),
      kubeconfigFor({ token }, { 'tls-server-name': 'other.example' }, name),
    ]) {
      const user = lab.kit.user({ ...env, ...cloud.env(), KUBECONFIG });
      for (const line of [
        `aws --cluster-name ${name}`,
        `gcp --project ${PROJECT} --cluster-uid ${marks['cluster-uid']}`,
      ])
        expect((await user.run(`sweep ${line} --yes`)).stdout).toContain('may point at this cluster');
    }
    expect([proxy.writes(), cloud.writes()]).toEqual([[], []]);
  });

  it.concurrent("a neighbour's name deletes neither its disk nor its instance", async ({ expect }) => {
    const { aws, direct, env, name } = await stageRegion(lab.moto, REGION);
    const instance = await aws.instance(site.network, { ...owned(name), 'karpenter.sh/nodeclaim': name });
    const disk = await aws.volume({ CSIVolumeName: name, ...owned(name) });
    await lab.api.delete(await lab.api.create(persistentVolume({ name, finalizers: [PROVISIONER] }, disk)));
    await lab.api.delete(await lab.api.create(nodeClaim(name, instance)));
    const run = await lab.kit.user(env).run(`finish pv/${name} nodeclaim/${name} --yes --cluster-name ${name}`);
    expect([await direct.existing([disk, instance]), run.code], run.output).toEqual([[disk, instance], 1]);
  });

  /** Runs a command while a rescue is cut off, with its object absent. */
  async function duringRescue(target: string, user: User, line: string): Promise<string> {
    const write = ({ body }: { body: string }) => body.includes('"/metadata/finalizers"');
    await watchedRescue(lab.kit, { target, assertSafe: async () => {} }, { how: 'Ctrl-C', write });
    const { output } = await user.run(`${line} --yes`);
    await user.run(`rescue ${target} --yes`);
    return output;
  }

  it('orphans leaves the load balancer of a Gateway whose rescue is cut off', async ({ expect }) => {
    const { aws, direct, env } = await stageRegion(lab.moto, REGION);
    const stack = await aws.ingressStack(site.network, CLUSTER, 'default/gw', { tag: 'gateway.k8s.aws.alb/stack' });
    const metadata = { name: 'gw', namespace: 'default', finalizers: ['gateway.k8s.aws/alb'] };
    await lab.api.delete(
      await lab.api.create({ apiVersion: 'gateway.networking.k8s.io/v1', kind: 'Gateway', metadata }),
    );
    const output = await duringRescue('gateway/gw', lab.kit.user(env), 'orphans --cloud aws --older-than 0s --delete');
    expect([await direct.partsOf(stack), output]).toEqual([WHOLE_STACK, expect.stringContaining('is being rescued')]);
  });

  it('a disk stays that a second volume names, whose rescue is cut off', async ({ expect }) => {
    const { volume, user, line, hasDisk } = await stageDisk();
    const metadata = { name: 'adopter', finalizers: [PROVISIONER] };
    await lab.api.delete(await lab.api.create(persistentVolume(metadata, volume.spec.csi.volumeHandle, RETAIN.spec)));
    const output = await duringRescue('pv/adopter', user, line);
    expect([await hasDisk(), output]).toEqual([true, expect.stringContaining('is being rescued')]);
  });

  it('a guard stays whose holder is absent, as its rescue is cut off', async ({ expect }) => {
    const [namespace, user] = [await lab.kit.namespace(), lab.kit.user()];
    const [catalogFile, finalizers] = [join(user.home, 'catalog.json'), ['example.com/in-use']];
    const controller = { name: 'the operator', runs: 'in-cluster', workloads: ['no-operator'] };
    const heldBy = [{ type: 'gateways.gateway.networking.k8s.io', field: 'spec.keys' }];
    const row = { finalizers, class: 'guard', loses: 'the keys', controller, heldBy };
    writeFileSync(catalogFile, JSON.stringify({ formatVersion: 1, finalizers: [row] }));
    const keys = await lab.kit.configMap(namespace, 'keys', { finalizers });
    const metadata = { name: 'gw', namespace, finalizers: ['gateway.k8s.aws/alb'] };
    const gateway = { apiVersion: 'gateway.networking.k8s.io/v1', kind: 'Gateway', metadata, spec: { keys: 'keys' } };
    await Promise.all([lab.api.delete(await lab.api.create(gateway)), lab.api.delete(keys)]);
    const line = `finish cm/keys -n ${namespace} --catalog ${catalogFile}`;
    const output = await duringRescue(`gateway/gw -n ${namespace}`, user, line);
    expect(await lab.api.get(keys), output).toBeDefined();
    expect(output).toContain('closeout rescue gateway');
  });

  it('a copy deprovisions nothing while the rescue of its original is cut off', async ({ expect }) => {
    const shop = await catalog.stageSite(lab.kit);
    const { spec } = await shop.deleted('db');
    await shop.deleted('copy', {}, spec);
    const named = (name: string) => `serviceinstance/${name} -n ${shop.namespace}`;
    const output = await duringRescue(named('db'), shop.user, `finish ${named('copy')}`);
    expect([shop.broker.deletes(), output]).toEqual([[], expect.stringContaining('is being rescued')]);
  });

  it("orphans leaves a namesake's load balancer where the Nodes show no single VPC", async ({ expect }) => {
    const { aws, direct, env } = await stageRegion(lab.moto, 'eu-north-1');
    const theirs = await aws.ingressStack(await aws.network(), CLUSTER, 'namesake/web');
    const KUBECONFIG = lab.kit.cluster.kubeconfigFor(
      { token: lab.kit.cluster.token },
      {},
      `arn:aws:eks:eu-north-1:${ACCOUNT}:cluster/${CLUSTER}`,
    );
    const blind = await lab.kit.userWith([
      { apiGroups: [''], resources: ['services', 'pods', 'namespaces', 'persistentvolumes'], verbs: ['get', 'list'] },
      { apiGroups: ['networking.k8s.io', 'elbv2.k8s.aws'], resources: ['*'], verbs: ['get', 'list'] },
    ]);
    const run = await lab.kit
      .user({ ...env, KUBECONFIG })
      .run(`orphans --cloud aws --delete --older-than 0s --yes --as ${blind}`);
    expect(await direct.partsOf(theirs), run.output).toEqual(WHOLE_STACK);
    expect(run.stdout).toMatch(/VPC \S+ may be wrong/);
  });

  it('nothing is called gone from here while a ready Node is elsewhere', async ({ expect, onTestFinished }) => {
    const spec = { providerID: 'aws:///us-east-2a/i-0123456789abcdef0' };
    const status = { conditions: [{ type: 'Ready', status: 'True' }] };
    const node = await lab.api.create({ apiVersion: 'v1', kind: 'Node', metadata: { name: 'zz' }, spec, status });
    onTestFinished(() => lab.api.delete(node));
    const user = lab.kit.user((await stageRegion(lab.moto, REGION)).env);
    const metadata = {
      name: 'elsewhere',
      finalizers: [PROVISIONER],
      labels: { 'topology.kubernetes.io/zone': `${REGION}a` },
    };
    await lab.api.delete(await lab.api.create(persistentVolume(metadata, 'vol-0123456789abcdef1')));
    const ingress = await lab.kit.ingress('default', 'elsewhere', { finalizers: [FINALIZER] });
    await lab.api.patch(
      ingress,
      { status: { loadBalancer: { ingress: [{ hostname: 'k8s-1.us-east-2.elb.amazonaws.com' }] } } },
      '/status',
    );
    await lab.api.delete(ingress);

    expect((await user.run('finish pv/elsewhere --yes')).stdout).toContain('some ready Nodes were not found');
    const confirmed = `--yes --region ${REGION} --aws-account ${ACCOUNT}`;
    expect((await user.run(`finish ingress/elsewhere ${confirmed}`)).stdout).toContain('it is us-east-2');
    expect((await user.run(`finish pv/elsewhere ${confirmed}`)).code).toBe(0);
  });

  it.concurrent("a binding that is not ready is not unbound at its instance's successor", async ({ expect }) => {
    const shop = await catalog.stageSite(lab.kit);
    const db = await shop.instance('db', {}, {}, []);
    const { binding } = await shop.binding(db, 'app', { conditions: [{ type: 'Ready', status: 'False' }] });
    await lab.api.delete(db);
    await secondAfter();
    await shop.instance('db');
    await lab.api.delete(binding);
    const run = await shop.finish('servicebinding/app');
    expect([shop.broker.deletes(), await lab.api.finalizersOf(binding)], run.output).toEqual([[], [catalog.FINALIZER]]);
  });

  it.concurrent('NEGs stay that a live Service of another name has taken on', async ({ expect }) => {
    const cloud = await ComputeSimulator.start();
    const finalizers = ['networking.gke.io/neg-finalizer'];
    const { service, svcneg, namespace, neg } = await gke.stageService(lab.kit, cloud, {
      inherited: true,
      finalizers: [],
      svcneg: { finalizers },
    });
    const metadata = { name: 'renamed', namespace, annotations: service.metadata.annotations };
    await lab.api.create({ apiVersion: 'v1', kind: 'Service', metadata, spec: { ports: [{ port: 80 }] } });
    for (const object of [service, svcneg]) await lab.api.delete(object);
    for (const line of [
      `orphans --cloud gcp --project ${PROJECT} --delete`,
      `finish servicenetworkendpointgroup/${neg} -n ${namespace}`,
    ])
      expect((await lab.kit.user(cloud.env()).run(`${line} --yes`)).stdout).toContain(
        'claimed by the live service/renamed',
      );
    expect(cloud.writes()).toEqual([]);
  });

  it.concurrent('a resumed run deletes the TargetGroupBinding that the first one had planned to', async ({
    expect,
  }) => {
    const { user, target, ingress, namespace, stack, proxy, parts } = await stageIngress(site, { webhook: false });
    const labels = { 'ingress.k8s.aws/stack-namespace': namespace, 'ingress.k8s.aws/stack-name': 'web' };
    const binding = await lab.api.create({
      apiVersion: 'elbv2.k8s.aws/v1',
      kind: 'TargetGroupBinding',
      metadata: { name: 'generated', namespace, labels, finalizers: ['elbv2.k8s.aws/resources'] },
      spec: { targetGroupARN: stack.targetGroup },
    });
    proxy.before = ({ isWrite }) => (isWrite ? DENIED : undefined);
    await user.run(`finish ${target} --yes`);
    proxy.before = undefined;
    await lab.api.patch(ingress, STRIPPED);

    const run = await user.run(`finish ${target} --yes`);

    expect([await lab.api.get(binding), await parts(), run.code], run.output).toEqual([undefined, CLEANED_STACK, 0]);
  });
});
