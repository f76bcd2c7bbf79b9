import { beforeAll, expect, it } from 'vitest';
import { startTap } from '../faults/tap.ts';
import { ACCOUNT, REGION } from '../lab/aws/clients.ts';
import { CLEANED_STACK, WHOLE_STACK } from '../lab/aws/kit.ts';
import { CLUSTER, CONTROLLER, FINALIZER, type Site, stageIngress, stageSite } from '../lab/ingress-story.ts';
import { describeLive } from '../lab/live.ts';

type Story = Awaited<ReturnType<typeof stageIngress>>;

describeLive('what closeout refuses to do for an Ingress', { moto: true }, (lab) => {
  let site: Site;
  beforeAll(async () => {
    site = await stageSite(lab.kit, lab.moto);
  });

  async function expectRefusal(story: Story, reason: RegExp, { flags = '', env = {} } = {}) {
    const run = await story.user.run(`finish ${story.target} --yes ${flags}`.trim(), { env });
    expect(run.stdout).toMatch(reason);
    expect(run.code).toBe(1);
    expect(story.proxy.writes()).toEqual([]);
    expect(await lab.api.finalizersOf(story.ingress)).toEqual([FINALIZER]);
    if (story.webhookConfig) expect(await lab.kit.settled(story.webhookConfig)).toEqual(story.webhookConfigBefore);
    return run;
  }

  it('without credentials, and why still explains', async () => {
    const story = await stageIngress(site);
    const env = { AWS_ACCESS_KEY_ID: undefined, AWS_SECRET_ACCESS_KEY: undefined };
    await expectRefusal(story, /no AWS credentials/, { env });
    const why = await story.user.run(`why ${story.target}`, { env });
    expect(why.stdout).toMatch(/Controller is gone[\s\S]*Not seen:\n.*aws.*no AWS credentials/);
  });

  it('in the wrong account, region or VPC, or under the wrong name', async () => {
    const story = await stageIngress(site);
    await story.aws.instance(site.network, { 'kubernetes.io/cluster/staging': 'owned' });
    await expectRefusal(story, /account is 999999999999 .* this account has none of them/, {
      env: story.proxy.env('999999999999'),
    });
    await expectRefusal(story, /account is 123456789012 .* according to --aws-account it is 999999999999/, {
      flags: '--aws-account 999999999999',
    });
    await expectRefusal(story, /region is us-east-1 .* but according to the Nodes/, { flags: '--region us-east-1' });
    await expectRefusal(story, /VPC is .* but according to the Nodes/, {
      flags: `--vpc ${(await story.aws.network()).vpc}`,
    });
    await expectRefusal(story, /its status names load balancer/, { flags: '--cluster-name typo' });
    await story.deleteLoadBalancerByHand();
    await expectRefusal(story, /tagged for prod[\s\S]*-n \S+ --cluster-name prod\n/, { flags: '--cluster-name typo' });
    const bare = await lab.kit.ingress(await lab.kit.namespace(), 'bare', { finalizers: [FINALIZER] });
    await lab.api.delete(bare);
    const withNoParts = { ...story, ingress: bare, target: `ingress/bare -n ${bare.metadata.namespace}` };
    await expectRefusal(withNoParts, /cluster is staging .* another cluster's/, { flags: '--cluster-name staging' });
    await expectRefusal(withNoParts, /cluster typo may be wrong/, { flags: '--cluster-name typo' });
  });

  it('when any one listing is denied', async () => {
    const story = await stageIngress(site, { webhook: false });
    await story.user.run(`why ${story.target}`);
    const listings = new Set(story.proxy.calls.map(({ action }) => action));
    expect(listings.size).toBeGreaterThan(7);
    for (const denied of listings) {
      story.proxy.before = ({ action }) => (action === denied ? { code: 'AccessDenied', status: 403 } : undefined);
      await expectRefusal(story, /aws could not be checked: AccessDenied/);
    }
  });

  it('for a protected load balancer, or any of its parts', async () => {
    const story = await stageIngress(site);
    const Attributes = [{ Key: 'deletion_protection.enabled', Value: 'true' }];
    await story.aws.elb.modifyLoadBalancerAttributes({ LoadBalancerArn: story.stack.loadBalancer, Attributes });
    await expectRefusal(story, /deletion protection/);
    expect(await story.user.causes(story.target)).toContain('external-blocked');
  });

  it("with healthy targets on another cluster's machines, though not on its own", async () => {
    const story = await stageIngress(site);
    const namesake = await story.aws.instance(site.network, { [`kubernetes.io/cluster/${CLUSTER}`]: 'owned' });
    const TargetGroupArn = story.stack.targetGroup;
    await story.aws.elb.registerTargets({ TargetGroupArn, Targets: [{ Id: namesake }, { Id: site.instance }] });
    await expectRefusal(story, new RegExp(`healthy targets outside this cluster: ${namesake}\\.`));
    await story.aws.elb.deregisterTargets({ TargetGroupArn, Targets: [{ Id: namesake }] });
    expect((await story.user.run(`finish ${story.target} --yes`)).code).toBe(0);
  });

  it('when a live object claims a part', async () => {
    const story = await stageIngress(site, { webhook: false });
    await lab.kit.ingress('default', 'borrower', {
      annotations: { 'alb.ingress.kubernetes.io/security-groups': story.stack.group },
    });
    await expectRefusal(story, /also claimed by the live ingress\/borrower/);
  });

  it("to a security group that something else uses, or to that group's rules", async () => {
    const story = await stageIngress(site);
    await story.aws.ec2.createNetworkInterface({
      SubnetId: site.network.subnets[0],
      Groups: [story.stack.group],
      Description: 'a database',
    });
    const run = await story.user.run(`finish ${story.target} --yes`);
    expect(run.stdout).toMatch(/used by network interface eni-\w+ \(a database\)/);
    expect(await story.parts()).toEqual(['security group', 'node rule', 'unrelated rule']);
    expect(await lab.api.finalizersOf(story.ingress)).toEqual([FINALIZER]);
  });

  it('past a webhook that says no, even behind a dead one', async () => {
    const { clientConfig } = await lab.kit.webhookServer(() => ({
      allowed: false,
      status: { message: 'IngressClass alb not found' },
    }));
    const story = await stageIngress(site, { webhook: { mutating: true } });
    const live = await lab.kit.webhook({ resources: ['ingresses'], namespace: story.namespace, clientConfig });
    await expectRefusal(story, /denies the request/, {
      flags: `--abandon validatingwebhookconfiguration/${live.metadata.name}`,
    });
  });

  it('past a webhook that is merely down, until it is abandoned', async () => {
    const server = await lab.kit.webhookServer(() => ({ allowed: true }));
    server.stop();
    const story = await stageIngress(site, { webhook: { clientConfig: server.clientConfig } });
    const refusal = await expectRefusal(story, /down but not uninstalled/);
    expect((await story.user.follow(refusal.stdout)).code).toBe(0);
    expect(await lab.kit.settled(story.webhookConfig)).toEqual(story.webhookConfigBefore);
  });

  it('past a webhook whose Service selects no pod, but has endpoints from another controller', async () => {
    const [namespace, name] = [await lab.kit.namespace(), 'spanning'];
    await lab.api.create({
      ...{ apiVersion: 'v1', kind: 'Service', metadata: { name, namespace } },
      spec: { selector: { app: name }, ports: [{ port: 443 }] },
    });
    await lab.api.create({
      ...{ apiVersion: 'discovery.k8s.io/v1', kind: 'EndpointSlice', addressType: 'FQDN' },
      metadata: { name, namespace, labels: { 'kubernetes.io/service-name': name } },
      endpoints: [{ addresses: ['backend.invalid'], conditions: { ready: false } }],
    });
    const story = await stageIngress(site, { webhook: { clientConfig: { service: { namespace, name } } } });
    await expectRefusal(story, /down but not uninstalled/);
  });

  it.for([
    ['apps/v1', 'ReplicaSet', { matchLabels: { app: 'bare' } }],
    ['v1', 'ReplicationController', { app: 'bare' }],
  ] as const)('past a webhook whose only workload is a %s %s with no pod', async ([apiVersion, kind, selector]) => {
    const service = { namespace: await lab.kit.namespace(), name: 'bare' };
    const labels = { app: 'bare' };
    const template = { metadata: { labels }, spec: { containers: [{ name: 'main', image: 'lab.test/bare' }] } };
    await lab.api.create({ apiVersion, kind, metadata: service, spec: { replicas: 0, selector, template } });
    const spec = { selector: labels, ports: [{ port: 443 }] };
    await lab.api.create({ apiVersion: 'v1', kind: 'Service', metadata: service, spec });
    const story = await stageIngress(site, { webhook: { clientConfig: { service } } });
    await expectRefusal(story, /down but not uninstalled/);
  });

  it('when it may not edit the webhook or patch the Ingress', async () => {
    const story = await stageIngress(site);
    const read = { apiGroups: ['*'], resources: ['*'], verbs: ['get', 'list'] };
    const patcher = await lab.kit.userWith([read, { apiGroups: ['*'], resources: ['ingresses'], verbs: ['patch'] }]);
    await expectRefusal(story, /you may not edit .* managed by field manager helm/, { flags: `--as ${patcher}` });
    await expectRefusal(story, /a dry run to release .* forbidden/, {
      flags: `--as ${await lab.kit.userWith([read])}`,
    });
  });

  it('when something puts the webhook back', async () => {
    const story = await stageIngress(site);
    story.proxy.after = async ({ action }) => {
      if (action === 'DeleteLoadBalancer')
        await lab.api.patch(story.webhookConfig, { webhooks: story.webhookConfig.webhooks });
    };
    const run = await story.user.run(`finish ${story.target} --yes`);
    expect(run.stdout).toMatch(/something reverted the change: it is managed by field manager helm/);
    expect(await lab.api.finalizersOf(story.ingress)).toEqual([FINALIZER]);
    expect(await story.parts()).toContain('security group');
    const webhookConfig = await lab.kit.settled(story.webhookConfig);
    // Where the exemption is an edit of a selector, whoever puts that back owns it from then on.
    if (lab.kit.cluster.minorVersion < 28) {
      expect(webhookConfig.metadata.managedFields.map(({ manager }) => manager)).toEqual(['helm', 'lab']);
      webhookConfig.metadata.managedFields = story.webhookConfigBefore.metadata.managedFields;
    }
    expect(webhookConfig).toEqual(story.webhookConfigBefore);
  });

  it('while a fresh Lease shows a controller, in any namespace, until it is taken over', async ({ onTestFinished }) => {
    const story = await stageIngress(site, { webhook: false });
    const lease = await lab.kit.lease('default', `${CONTROLLER}-leader`, 4 * 60_000);
    onTestFinished(() => lab.api.delete(lease));
    expect(await story.user.causes(story.target)).toEqual(['controller-gone']);
    await expectRefusal(story, new RegExp(`once its Lease lapses[\\s\\S]*--take-over ${FINALIZER}`), {
      flags: '--timeout 1s',
    });
    expect((await story.user.run(`finish ${story.target} --yes --take-over ${FINALIZER}`)).code).toBe(0);
    expect(await story.parts()).toEqual(CLEANED_STACK);
  });

  it('while the controller is restarting or scaled to zero, or cannot be seen', async () => {
    const story = await stageIngress(site, { webhook: false });
    const tenant = await lab.kit.userWith([{ apiGroups: ['*'], resources: ['*'], verbs: ['*'] }], story.namespace);
    await expectRefusal(story, /may still be running, as some workloads or Leases could not be listed/, {
      flags: `--as ${tenant} --cluster-name ${CLUSTER}`,
    });

    await lab.kit.grantAll('default');
    const deployment = await lab.kit.deployment('default', `my-release-${CONTROLLER}`);
    expect(await story.user.causes(story.target)).toEqual(['controller-failing']);
    await lab.api.patch(deployment, { spec: { replicas: 0 } });
    await expect.poll(() => story.user.causes(story.target)).toEqual(['controller-gone']);
    await expectRefusal(story, /scaled to zero[\s\S]*kubectl scale deployment.apps\/my-release/);

    const declined = await story.user.atTerminal(`finish ${story.target}`, ['']);
    expect(declined.screen).toContain(`Take over ${FINALIZER} for 1 object?`);
    expect([declined.code, await story.parts()]).toEqual([1, WHOLE_STACK]);
    await lab.kit.uninstall(deployment);
  });

  it('once the controller returns in mid-run', async ({ onTestFinished }) => {
    const story = await stageIngress(site, { webhook: false });
    story.proxy.after = async ({ action }) => {
      // By now this observation has already found the controller gone.
      if (action !== 'DescribeNetworkInterfaces') return;
      story.proxy.after = undefined;
      const lease = await lab.kit.lease('kube-system', `${CONTROLLER}-leader`);
      onTestFinished(() => lab.api.delete(lease));
    };
    await expectRefusal(story, /may be running outside this cluster/, { flags: '--timeout 2s' });
  });

  it("to a live controller's finalizer, though it clears the pinning rule and the dead webhook", async ({
    onTestFinished,
  }) => {
    const story = await stageIngress(site);
    await story.deleteLoadBalancerByHand();
    const deployment = await lab.kit.alive('kube-system', CONTROLLER);
    onTestFinished(() => lab.kit.uninstall(deployment));

    const running = story.user.start(`finish ${story.target} --yes`);
    await expect.poll(() => running.seen.stderr).toContain('has not finished yet');
    expect(await story.parts()).toEqual(['target group', 'security group', 'unrelated rule']);
    // This is the controller, which can now finish.
    await lab.api.patch(story.ingress, { metadata: { finalizers: null } });

    expect((await running.ended).code).toBe(0);
    expect(story.proxy.writes().map(({ action }) => action)).toEqual(['RevokeSecurityGroupIngress']);
    expect(await lab.kit.settled(story.webhookConfig)).toEqual(story.webhookConfigBefore);
  });

  it('on an empty answer with no Nodes to confirm the account and region, unless the flags or the kubeconfig do', async () => {
    await lab.api.delete({ apiVersion: 'v1', kind: 'Node', metadata: { name: 'node-1' } });
    const story = await stageIngress(site, { webhook: false });
    await expectRefusal(story, /give --cluster-name/);
    await expectRefusal(story, /account 123456789012 may be wrong, as nothing confirms them/, {
      flags: `--cluster-name ${CLUSTER} --region us-east-1`,
    });

    const finishEmpty = async (name: string, flags: string) => {
      await lab.api.delete(await lab.kit.ingress(story.namespace, name, { finalizers: [FINALIZER] }));
      return (await story.user.run(`finish ingress/${name} -n ${story.namespace} --yes ${flags}`)).code;
    };
    const eks = lab.kit.cluster.kubeconfigFor(
      { token: lab.kit.cluster.token },
      {},
      `arn:aws:eks:${REGION}:${ACCOUNT}:cluster/${CLUSTER}`,
    );
    expect(
      await finishEmpty(
        'a',
        `--cluster-name ${CLUSTER} --region ${REGION} --vpc ${site.network.vpc} --aws-account ${ACCOUNT}`,
      ),
    ).toBe(0);
    expect(
      await finishEmpty(
        'b',
        `--cluster-name ${CLUSTER} --region us-east-1 --vpc ${site.network.vpc} --aws-account ${ACCOUNT}`,
      ),
    ).toBe(1);
    expect(await finishEmpty('c', `--kubeconfig ${eks}`)).toBe(0);
    expect((await story.user.run(`finish ${story.target} --yes --cluster-name ${CLUSTER}`)).code).toBe(0);
  });

  it.for([403, 500])(
    "to another cluster's load balancer, with no Nodes, when a GET that answers %i hides the status",
    async (status, { onTestFinished }) => {
      for (const node of await lab.api.list({ apiVersion: 'v1', kind: 'Node', metadata: {} }))
        await lab.api.delete({ apiVersion: 'v1', kind: 'Node', metadata: node.metadata });
      const { aws, user, namespace, ingress, parts } = await stageIngress(site, { webhook: false });
      const theirs = await aws.ingressStack(site.network, 'neighbour', `${namespace}/web`);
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
      // The flags prove the scope, so only the Ingress's status can show that the name is wrong.
      const scope = `--cluster-name neighbour --region ${REGION} --vpc ${site.network.vpc} --aws-account ${ACCOUNT}`;
      const env = { KUBECONFIG: kubeconfigFor({ token }, { server: tap.url }) };

      const run = await user.run(`finish --all -n ${namespace} --older-than 0s --yes ${scope}`, { env });

      expect([await aws.partsOf(theirs), await parts()], run.output).toEqual([WHOLE_STACK, WHOLE_STACK]);
      expect([run.code, await lab.api.finalizersOf(ingress)]).toEqual([1, [FINALIZER]]);
    },
  );
});
