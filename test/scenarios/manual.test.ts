import { execFile } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { promisify } from 'node:util';
import { beforeAll, expect, it } from 'vitest';
import { RESCUE_CLUSTER, stageDisk } from '../faults/rescue/stories.ts';
import { startTap } from '../faults/tap.ts';
import { AwsKit } from '../lab/aws/kit.ts';
import { User } from '../lab/cli.ts';
import { gitOpsIn, installGitOps } from '../lab/gitops.ts';
import { CONTROLLER, stageIngress, stageSite } from '../lab/ingress-story.ts';
import { secondAfter } from '../lab/kit.ts';
import { describeLive } from '../lab/live.ts';
import { chart, configMap } from '../lab/manifests.ts';
import { Operator } from '../lab/operator.ts';
import { until } from '../lab/processes.ts';

const BLOCK = /(?<=```console\n)\$ closeout (.*)\n([^`]*)(?=```)/g;

/** Without what differs from run to run: ages, times, and the digits of ids and generated names. */
const steady = (text: string) =>
  text
    // An id such as 92510d would pass for an age.
    .replace(/(?<=-)[\da-f]{6}\b(?!-[a-z2-9]{5}\b)/g, '0')
    .replace(/\b(\d+[smhd])+\b/g, 'AGE')
    .replace(/-[bcdfghjklmnpqrstvwxz2-9]{6,10}-[bcdfghjklmnpqrstvwxz2-9]{5}\b/g, '-POD')
    .replace(/\b[\da-f]{4,}\b|\d+/g, '0')
    .replace(/(?<=\S) +/g, ' ');

describeLive('the manual', { ...RESCUE_CLUSTER, controllers: '*,-podgc,-nodelifecycle', moto: true }, (lab) => {
  /** By command. The scenes share a cluster, so each is staged on top of the last. */
  const printed = new Map<string, string>();
  const pages = ['README.md', ...readdirSync('docs').map((name) => `docs/${name}`)]
    .filter((path) => path.endsWith('.md'))
    .map((path) => [path, readFileSync(path, 'utf8')])
    .filter(([, text]) => text.includes('```console'));
  const commands = pages.flatMap(([, text]) => [...text.matchAll(BLOCK)].map(([, command]) => command));

  async function run(pattern: RegExp, user = lab.kit.user()) {
    for (const command of commands.filter((one) => pattern.test(one)))
      printed.set(command, (await user.run(command)).stdout);
  }

  async function ingresses() {
    const { kit, api } = lab;
    const site = await stageSite(kit, lab.moto);
    await kit.lease('kube-system', `${CONTROLLER}-leader`, 76 * 3_600_000);
    const shop = await stageIngress(site, { namespace: 'shop', deleted: false });
    await run(/^orphans --older/);
    await kit.deleteNamespace('shop', shop.ingress);
    await api.waitFor(kit.namespaceRef('shop'), ({ status }) => status.conditions);
    await run(/\bshop\b/, shop.user);

    const { server, tls, token, kubeconfigFor } = kit.cluster;
    const tap = await startTap(
      'kubernetes',
      server,
      async ({ call, forward }) => {
        const reply = await forward();
        if (/^PATCH \w+webhookconfigurations$/.test(call.name) && call.isWrite) killed.child.kill('SIGKILL');
        return reply;
      },
      tls,
    );
    const env = { KUBECONFIG: kubeconfigFor({ token }, { server: tap.url }) };
    const killed = shop.user.spawn('finish ns/shop --yes', { env });
    await killed.ended.finally(tap.stop);
    await run(/^scan/);

    await api.delete(shop.webhookConfig);
    await until('the webhook to go', async () => !(await kit.isBlocked(shop.ingress)));
    await api.patch(shop.ingress, { metadata: { finalizers: null } });
    await run(/^orphans --cloud/, shop.user);

    const { aws, stack, user } = await stageIngress(site, { namespace: 'payments', webhook: false });
    const Attributes = [{ Key: 'deletion_protection.enabled', Value: 'true' }];
    await aws.elb.modifyLoadBalancerAttributes({ LoadBalancerArn: stack.loadBalancer, Attributes });
    await run(/-n payments/, user);

    const other = new AwsKit(shop.proxy.url);
    await other.ingressStack(await other.network(), 'staging', 'shop/web');
    await run(/^sweep/, new User(shop.proxy.env()));
  }

  async function storage() {
    const { kit, api } = lab;
    const node = (name: string, status: string) =>
      api.create({
        ...{ apiVersion: 'v1', kind: 'Node', metadata: { name } },
        status: { conditions: [{ type: 'Ready', status }] },
      });
    await Promise.all([node('node-7', 'Unknown'), node('far', 'True')]);
    const spec = { nodeName: 'node-7', terminationGracePeriodSeconds: 1 };
    const pod = await kit.pod(await kit.namespace('billing'), 'db-0', { spec });
    await api.delete(pod);
    for (const namespace of ['reports', 'ledger'])
      await api.delete((await stageDisk(kit, await kit.namespace(namespace))).claim);
    await secondAfter((await api.get(pod)).metadata.deletionTimestamp);
    await run(/-n (billing|reports|ledger)/);
  }

  async function helmRelease() {
    const { kit, api } = lab;
    const { programs, kubeconfig } = kit.cluster;
    const helm = (...args: string[]) =>
      promisify(execFile)(programs.helm, [...args, '-n', 'addons'], {
        env: { ...new User().env, KUBECONFIG: kubeconfig },
      });
    const [crd] = await Promise.all([kit.crd('extensions.example.com', 'Addon'), kit.namespace('addons')]);
    const addon = { apiVersion: 'extensions.example.com/v1', kind: 'Addon', metadata: { name: 'mysql' } };
    await helm('install', 'db', chart([addon, configMap('settings')]));
    await api.delete(crd);
    await until('the kind to go', async () => (await api.request('GET', `/apis/${addon.apiVersion}`)).status === 404);
    await helm('uninstall', 'db').catch(String);
    await run(/--helm-release/);
  }

  async function argoCd() {
    const { kit } = lab;
    const [home, prod] = await Promise.all([kit.namespace('argocd'), kit.namespace('prod'), installGitOps(kit)]);
    const argo = gitOpsIn(kit, home);
    const spec = { destination: { server: 'https://kubernetes.default.svc' } };
    await argo.create('Application', 'billing', { spec, status: { controllerNamespace: home } });
    await kit.configMap(prod, 'rates', { annotations: argo.trackedTo('billing') });
    const controller = await kit.alive(home, 'argocd-application-controller');
    await lab.api.waitFor(controller, ({ status }) => status.readyReplicas);
    await run(/argocd/);
  }

  async function cloudOperator() {
    const { kit, api } = lab;
    const [namespace] = await Promise.all([kit.namespace('jobs'), kit.crd('sqs.services.k8s.aws', 'Queue')]);
    const annotations = { 'services.k8s.aws/deletion-policy': 'retain' };
    const queue = await api.create(
      {
        ...{ apiVersion: 'sqs.services.k8s.aws/v1', kind: 'Queue' },
        metadata: { name: 'mail', namespace, annotations, finalizers: ['finalizers.sqs.services.k8s.aws/Queue'] },
        status: { ackResourceMetadata: { arn: 'arn:aws:sqs:eu-west-1:123456789012:mail' } },
      },
      'controller',
    );
    await api.delete(queue);
    await run(/-n jobs/);
    await api.patch(queue, { metadata: { finalizers: null } });
  }

  async function operator() {
    const { kit, api } = lab;
    const db = new Operator(kit, 'db-operator');
    await db.install(await kit.namespace('db-system'));
    const database = async (namespace: string, name: string, status?: object) =>
      api.create({ ...db.manifest(await kit.namespace(namespace), name), status }, db.name);

    db.isInBackoff = true;
    await db.become('failing');
    await database('orders', 'main', { conditions: [{ type: 'Ready', status: 'False', message: 'cleanup failed' }] });
    await Promise.all([db.failure(), kit.deleteNamespace('orders')]);
    await api.waitFor(kit.namespaceRef('orders'), ({ status }) => status.conditions);
    await run(/^why ns\/orders/);
    await db.become('healthy');
    await run(/^finish ns\/orders/);

    const invoices = await database('sales', 'invoices');
    await db.become('forbidden');
    await Promise.all([db.failure(), api.delete(invoices)]);
    await run(/^why database/);
    const role = db.installed.find(({ kind }) => kind === 'ClusterRole');
    await api.patch(role, { rules: role.rules });
    await db.become('scaled to zero');
    await run(/--revive/);
    await api.delete(db.crd());
    await api.waitFor(db.crd(), ({ status }) => status.conditions.some(({ type }) => type === 'Terminating'));
    await run(/^why crd/);
  }

  beforeAll(async () => {
    for (const stage of [cloudOperator, ingresses, helmRelease, storage, operator, argoCd]) await stage();
  });

  it.for(pages)('%s shows what its commands print', async ([path, text], { skip }) => {
    skip(lab.kit.cluster.minorVersion < 28 && /^ +exempt +only /m.test(text), 'this server has no matchConditions');
    const current = text.replace(BLOCK, (block, command, shown) => {
      const output = printed.get(command) ?? 'No scene runs this command.\n';
      return steady(output) === steady(shown) ? block : `$ closeout ${command}\n${output}`;
    });
    await expect(current).toMatchFileSnapshot(`../../${path}`);
  });
});
