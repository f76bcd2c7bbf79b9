import { beforeAll, expect, it } from 'vitest';
import type { Manifest } from '../lab/api.ts';
import { ANYWHERE, BalancerStory, BINDING, fixed, forward, type StackId } from '../lab/aws/balancer-story.ts';
import { observationOf } from '../lab/aws/in-process.ts';
import { AwsKit, owned } from '../lab/aws/kit.ts';
import { beyond } from '../lab/aws/policy.ts';
import { AwsProxy } from '../lab/aws/proxy.ts';
import { CLUSTER } from '../lab/ingress-story.ts';
import { describeLive, type Lab } from '../lab/live.ts';
import { ownedBy } from '../lab/manifests.ts';

const GATEWAY_API = 'gateway.networking.k8s.io';
const OF_BINDING = 'elbv2.k8s.aws/resources';
const POD = '10.0.9.9';
const ingressStack = (id: string): StackId => ['ingress.k8s.aws', id];

function at(place: string, rest: object = {}) {
  const [namespace, name] = place.split('/');
  return { name, namespace, ...rest };
}

/** With no path, the backend is its default one. */
function ingress(
  place: string,
  group: string,
  path: string,
  port: object = { number: 80 },
  more: object = {},
): Manifest {
  const backend = { service: { name: 'web', port } };
  const pathType = path.endsWith('/') ? 'Prefix' : 'Exact';
  const annotations = Object.fromEntries(
    Object.entries(more).map(([key, value]) => [`alb.ingress.kubernetes.io/${key}`, JSON.stringify(value)]),
  );
  const finalizers = [group ? `group.ingress.k8s.aws/${group}` : 'ingress.k8s.aws/resources'];
  return {
    apiVersion: 'networking.k8s.io/v1',
    kind: 'Ingress',
    metadata: at(place, { annotations, finalizers }),
    spec: path ? { rules: [{ http: { paths: [{ path, pathType, backend }] } }] } : { defaultBackend: backend },
  };
}

const withAction = (place: string, group: string, path: string, action: object) =>
  ingress(place, group, path, { name: 'use-annotation' }, { 'actions.web': action });
const DENY = { type: 'fixed-response', fixedResponseConfig: { contentType: 'text/plain', statusCode: '403' } };

const service = (place: string) => ({
  apiVersion: 'v1',
  kind: 'Service',
  metadata: at(place, { finalizers: ['service.k8s.aws/resources'] }),
  spec: { ports: [{ port: 80 }] },
});

/** The story, and a way to run a command and see what it changed. */
async function stage(lab: Lab, ...kinds: [group: string, kind: string, spec?: object][]) {
  const story = new BalancerStory(lab.kit, lab.moto);
  const proxy = await AwsProxy.start(lab.moto);
  await Promise.all([
    story.start(),
    lab.kit.crd('elbv2.k8s.aws', 'TargetGroupBinding'),
    ...kinds.map((kind) => lab.kit.crd(...kind)),
    ...['shop', 'blog', 'infra'].map((name) => lab.kit.namespace(name)),
  ]);
  const user = lab.kit.user(proxy.env());
  let last: string[] | undefined;
  async function run(line: string, code = 0) {
    const before = last ?? (await story.summary());
    const { output, ...result } = await user.run(line);
    expect(result.code, output).toBe(code);
    const left = await story.summary();
    last = left;
    expect(beyond(proxy.calls, 'read', 'load-balancers')).toEqual([]);
    const [gone, added] = [before.filter((one) => !left.includes(one)), left.filter((one) => !before.includes(one))];
    return { output, gone, added, left };
  }
  return { story, user, run, restaged: () => (last = undefined) };
}

describeLive('what the AWS Load Balancer Controller would leave', { moto: true }, (lab) => {
  let site: Awaited<ReturnType<typeof stage>>;
  const objects = new Map<string, Manifest>();
  const tracked = { apiVersion: 'v1', kind: 'ConfigMap', metadata: at('shop/aws-lbc-targets-user-multi') };
  const create = async (manifest: Manifest) => objects.set(manifest.metadata.name, await lab.api.create(manifest));

  async function finish(...names: string[]) {
    for (const name of names) await lab.api.delete(objects.get(name));
    const targets = names.map((name) => objects.get(name));
    const [namespace, ...others] = new Set(targets.map(({ metadata }) => metadata.namespace));
    // Only --all reaches several namespaces, and it surveys the whole cluster in every round.
    const named = `${targets.map(({ kind, metadata }) => `${kind}/${metadata.name}`).join(' ')} -n ${namespace}`;
    const result = await site.run(`finish ${others.length > 0 ? '--all -A --older-than 0s' : named} --yes`);
    for (const name of names) expect(await lab.api.get(objects.get(name)), result.output).toBeUndefined();
    return result;
  }

  beforeAll(async () => {
    site = await stage(
      lab,
      [GATEWAY_API, 'Gateway'],
      [GATEWAY_API, 'HTTPRoute'],
      [GATEWAY_API, 'GatewayClass', { scope: 'Cluster', plural: 'gatewayclasses' }],
      ['gateway.k8s.aws', 'LoadBalancerConfiguration'],
      ['gateway.k8s.aws', 'TargetGroupConfiguration'],
    );
    const { story } = site;
    const theirs = await story.securityGroup('user');
    await story.open(story.backend, 8080, { to: 32083 });
    await story.open(ANYWHERE, 32084);
    await story.open(theirs, 7000);
    await story.open('192.0.2.0/24', 22, { Description: 'office' });

    for (const [name, groups] of Object.entries({ front: undefined, 'own-sg': [theirs, story.backend] })) {
      const stack = ingressStack(`shop/${name}`);
      const rules = { '/': forward(await story.backendOf(stack, `shop/${name}-web:80`, `shop/${name}`)) };
      const alb = await story.balancer(stack, 'application', { 80: rules }, { groups });
      await create(ingress(`shop/${name}`, '', '/'));
      if (groups) continue;
      const front = forward(await story.targetGroup('FrontendNlb-tg-TCP-80', 80, stack, alb));
      await story.balancer(stack, 'network', { 80: { '': front } }, { groups: [], name: 'frontend-nlb' });
    }

    const mix = ingressStack('mix');
    const member = async (place: string, path: string, port = '80', more = {}) => {
      await create(ingress(place, 'mix', path, port === '80' ? undefined : { name: port }, more));
      return forward(await story.backendOf(mix, `${place}-web:${port}`, place));
    };
    await create(withAction('shop/act', 'mix', '/act', DENY));
    await create(withAction('blog/closed', 'mix', '/closed', DENY));
    const weighted = { type: 'forward', forwardConfig: { targetGroups: [{ serviceName: 'v2', servicePort: 80 }] } };
    await create(withAction('shop/split', 'mix', '/split/', weighted));
    await story.balancer(mix, 'application', {
      80: {
        '': await member('shop/dflt', ''),
        '/keep': await member('blog/keep', '/keep'),
        '/x': await member('blog/x', '/x'),
        '/xc': await member('blog/x-canary', '/xc'),
        '/named': await member('shop/named', '/named', 'http'),
        '/split /split/*': forward(await story.backendOf(mix, 'shop/split-v2:80', 'shop/split')),
        '/act': fixed('403'),
        '/closed': fixed('403'),
      },
      8443: { '/port': await member('shop/port', '/port', '80', { 'listen-ports': [{ HTTP: 8443 }] }) },
    });

    for (const [name, port, groups] of [
      ['nlb', 32083],
      ['nosg', 32084, []],
    ] as [string, number, string[]?][]) {
      const stack: StackId = ['service.k8s.aws', `shop/${name}`];
      const arn = await story.backendOf(stack, `shop/${name}:80`, `shop/${name}`, port, groups && ANYWHERE);
      await story.balancer(stack, 'network', { 80: { '': forward(arn) } }, { groups });
      await create(service(`shop/${name}`));
    }

    const pod = await lab.kit.pod('shop', 'gated', {
      spec: { readinessGates: [{ conditionType: 'target-health.elbv2.k8s.aws/user-ip' }] },
    });
    await lab.api.patch(pod, { status: { podIP: POD, podIPs: [{ ip: POD }] } }, '/status');
    const own = async (name: string, from: [string, number] | undefined, spec: object) =>
      objects.set(
        name,
        await story.binding(`shop/${name}`, await story.targetGroup(name, 7000, undefined, POD), from, { spec }),
      );
    await own('user-ip', [theirs, 7000], { targetType: 'ip' });
    await own('user-multi', undefined, { targetType: 'ip', multiClusterTargetGroup: true });
    await lab.api.create({ ...tracked, data: { targets: `${POD}:7000` } });

    const shared: StackId = ['gateway.k8s.aws.alb', 'infra/shared'];
    const route = await story.backendOf(shared, 'infra/shared:shop-r', 'shop/r', 8080, story.backend, POD);
    await story.balancer(shared, 'application', { 80: { '/*': forward(route) } });
    const make = (group: string, kind: string, metadata: object, spec: object, finalizer?: string) =>
      create({
        apiVersion: `${group}/v1`,
        kind,
        metadata: { ...metadata, finalizers: finalizer && [`gateway.k8s.aws/${finalizer}`] },
        spec,
      });
    const parametersRef = { group: 'gateway.k8s.aws', kind: 'LoadBalancerConfiguration', name: 'public' };
    await make(GATEWAY_API, 'GatewayClass', { name: 'alb' }, {}, 'gatewayclass');
    await make(
      GATEWAY_API,
      'Gateway',
      at('infra/shared'),
      { gatewayClassName: 'alb', infrastructure: { parametersRef } },
      'alb',
    );
    for (const place of ['shop/r', 'default/namesake'])
      await make(GATEWAY_API, 'HTTPRoute', at(place), { rules: [{ backendRefs: [{ name: 'gw' }] }] });
    await make('gateway.k8s.aws', 'LoadBalancerConfiguration', at('infra/public'), {}, 'loadbalancerconfigurations');
    await make(
      'gateway.k8s.aws',
      'TargetGroupConfiguration',
      at('shop/gw'),
      { targetReference: { name: 'gw' } },
      'targetgroupconfigurations',
    );
  });

  it('Ingresses: a frontend network load balancer goes too, and a security group of the user stays', async () => {
    const { gone, added } = await finish('front', 'own-sg');
    expect([gone, added]).toEqual([
      [
        'LB frontend-nlb 80 default FrontendNlb-tg-TCP-80',
        'LB shop/front 80 / shop/front-web:80',
        'LB shop/front 80 default 404',
        'LB shop/own-sg 80 / shop/own-sg-web:80',
        'LB shop/own-sg 80 default 404',
        'SG shop/front',
        'SG shop/front 80-80 from 0.0.0.0/0',
        'TG FrontendNlb-tg-TCP-80',
        'TG shop/front-web:80',
        'TG shop/own-sg-web:80',
        'TGB shop/front',
        'TGB shop/own-sg',
      ],
      [],
    ]);
  });

  it('group members: their rules, actions, default backend and own port go', async () => {
    const { gone, added } = await finish('named', 'dflt', 'act', 'split', 'port', 'x', 'x-canary');
    expect(added).toEqual(['LB mix 80 default 404']);
    expect(gone).toEqual([
      'LB mix 80 /act 403',
      'LB mix 80 /named shop/named-web:http',
      'LB mix 80 /split shop/split-v2:80',
      'LB mix 80 /x blog/x-web:80',
      'LB mix 80 /xc blog/x-canary-web:80',
      'LB mix 80 default shop/dflt-web:80',
      'LB mix 8443 /port shop/port-web:80',
      'LB mix 8443 default 404',
      'SG mix 8443-8443 from 0.0.0.0/0',
      ...['blog/x-canary-web:80', 'blog/x-web:80', 'shop/dflt-web:80', 'shop/named-web:http'].map((tag) => `TG ${tag}`),
      ...['shop/port-web:80', 'shop/split-v2:80'].map((tag) => `TG ${tag}`),
      ...['blog/x', 'blog/x-canary', 'shop/dflt', 'shop/named', 'shop/port', 'shop/split'].map((name) => `TGB ${name}`),
    ]);
  });

  it('Services: a rule that is open to all goes, and a range that is now too wide is named', async () => {
    const { gone, added, output } = await finish('nlb', 'nosg');
    expect([gone, added]).toEqual([
      [
        'LB shop/nlb 80 default shop/nlb:80',
        'LB shop/nosg 80 default shop/nosg:80',
        'SG nodes 32084-32084 from 0.0.0.0/0',
        'SG shop/nlb',
        'SG shop/nlb 80-80 from 0.0.0.0/0',
        'TG shop/nlb:80',
        'TG shop/nosg:80',
        'TGB shop/nlb',
        'TGB shop/nosg',
      ],
      [],
    ]);
    expect(output).toMatch(/inbound rule .* tcp 8080-32083 .* only the controller narrows .* tcp 8080 would do/);
  });

  it("a user's bindings: their targets, rule and ConfigMap go, and a pod that waits on one is named", async () => {
    const { gone, added, output } = await finish('user-ip', 'user-multi');
    expect([gone, added, await lab.api.get(tracked)]).toEqual([
      ['SG nodes 7000-7000 from user', 'TG user-ip', 'TG user-multi', 'TGB shop/user-ip', 'TGB shop/user-multi'],
      ['TG user-ip empty', 'TG user-multi empty'],
      undefined,
    ]);
    expect(output).toMatch(
      /targetgroupbinding\/user-ip\. Run `kubectl patch pod gated -n shop --subresource=status .*'` /,
    );
  });

  it('a Gateway whose route is in another namespace goes, and so does the configuration that it held', async () => {
    for (const name of ['public', 'gw']) await lab.api.delete(objects.get(name));
    expect(await site.user.causes('loadbalancerconfiguration/public -n infra')).toContain('in-use');
    expect(await site.user.causes('targetgroupconfiguration/gw -n shop')).toContain('in-use');
    await lab.api.delete(objects.get('r'));
    const { gone, added } = await finish('shared', 'public');
    expect(await finish('gw')).toMatchObject({ gone: [], added: [] });
    expect([gone, added]).toEqual([
      [
        'LB infra/shared 80 /* infra/shared:shop-r',
        'LB infra/shared 80 default 404',
        'SG infra/shared',
        'SG infra/shared 80-80 from 0.0.0.0/0',
        'TG infra/shared:shop-r',
        'TGB shop/r',
      ],
      [],
    ]);
  });

  it("with the last of them, only the user's own is left", async () => {
    await lab.api.delete(objects.get('keep'));
    await lab.api.delete({ ...BINDING, metadata: at('blog/keep') });
    expect((await finish('closed', 'alb')).left).toEqual([
      'SG nodes',
      'SG nodes 22-22 from 192.0.2.0/24',
      'SG user',
      'TG user-ip empty',
      'TG user-multi empty',
    ]);
  });

  it('a target group that EKS Auto Mode has taken over keeps its targets and its load balancer', async () => {
    const { story, user, run, restaged } = site;
    // It comes last, as a second type of this name makes the short one ambiguous.
    await lab.kit.crd('eks.amazonaws.com', 'TargetGroupBinding');
    const stack = ingressStack('shop/moved');
    const targetGroupARN = await story.backendOf(stack, 'shop/moved-web:80', 'shop/moved');
    const backend = await story.securityGroup('backend', {
      'elbv2.k8s.aws/cluster': CLUSTER,
      'elbv2.k8s.aws/resource': 'backend-sg',
    });
    await story.balancer(stack, 'network', { 80: { '': forward(targetGroupARN) } }, { groups: [backend] });
    await story.aws.elb.addTags({
      ResourceArns: [targetGroupARN],
      Tags: [{ Key: 'eks:eks-cluster-name', Value: CLUSTER }],
    });
    const metadata = at('shop/auto');
    await lab.api.create({ ...BINDING, apiVersion: 'eks.amazonaws.com/v1', metadata, spec: { targetGroupARN } });
    await lab.api.delete({ ...BINDING, metadata: at('shop/moved') });
    const moved = await lab.api.create(ingress('shop/moved', '', '/'));
    await lab.api.delete(moved);
    restaged();
    const { gone, output } = await run('finish targetgroupbinding.elbv2.k8s.aws/moved ingress/moved -n shop --yes', 1);
    const claimed = expect.stringMatching(/claimed by the live \S+\/auto/);
    expect([gone, output]).toEqual([[], claimed]);

    await lab.api.patch(moved, { metadata: { finalizers: null } });
    const { orphans } = (await user.run('orphans --cloud aws --older-than 0s -o json')).json();
    expect(orphans.find(({ resource }) => resource?.id === backend)?.kept).toEqual(claimed);
  });
});

describeLive("the load balancer controller's shared parts", { moto: true }, (lab) => {
  let site: Awaited<ReturnType<typeof stage>>;
  beforeAll(async () => {
    site = await stage(lab, [GATEWAY_API, 'Gateway']);
  });

  it('orphans finds what a stripped member, Service, Gateway and binding left', async () => {
    const { story, run } = site;
    const team = ingressStack('team');
    const member = async (place: string) => forward(await story.backendOf(team, `${place}-web:80`, place));
    await lab.api.create(ingress('blog/b', 'team', '/b'));
    await story.balancer(team, 'application', {
      80: { '/b': await member('blog/b'), '/edited': await member('blog/b-old'), '/act': fixed('403') },
      81: { '/a': await member('shop/a') },
    });
    const stack: StackId = ['gateway.k8s.aws.nlb', 'infra/gone'];
    const arn = await story.backendOf(stack, 'route', 'shop/route', 31000, ANYWHERE);
    await story.balancer(stack, 'network', { 80: { '': forward(arn) } }, { groups: [] });
    for (const port of [31000, 31001]) await story.open(ANYWHERE, port);
    await story.open(story.backend, 8080);

    const { gone, output } = await run('orphans --cloud aws --delete --yes --older-than 0s');
    expect(gone).toEqual([
      'LB infra/gone 80 default route',
      'LB team 81 /a shop/a-web:80',
      'LB team 81 default 404',
      'SG nodes 31000-31000 from 0.0.0.0/0',
      'SG nodes 31001-31001 from 0.0.0.0/0',
      'SG team 81-81 from 0.0.0.0/0',
      'TG route',
      'TG shop/a-web:80',
    ]);
    for (const words of [
      'delete targetgroupbinding/a -n shop',
      'delete targetgroupbinding/route -n shop',
      'may have been made for ingress/b in blog',
      'no member has its hosts and paths',
    ])
      expect(output).toContain(words);
    expect((await run('delete targetgroupbinding/a -n shop --yes')).gone).toEqual(['TGB shop/a']);
  });

  it('a rule goes with its last load balancer, though the bindings went first', async () => {
    const { story, run, restaged } = site;
    await story.open(ANYWHERE, 9000);
    for (const name of ['one', 'two']) {
      const stack: StackId = ['service.k8s.aws', `shop/${name}`];
      const listeners = { 80: { '': forward(await story.targetGroup(name, 9000, stack)) } };
      await story.balancer(stack, 'network', listeners, { groups: [] });
      await lab.api.delete(await lab.api.create(service(`shop/${name}`)));
    }
    restaged();
    const first = await run('finish service/one -n shop --yes');
    expect(first.gone).toEqual(['LB shop/one 80 default one', 'TG one']);
    expect(first.output).toContain('k8s-shop-two sends traffic or health checks to that port');
    expect((await run('finish service/two -n shop --yes')).gone).toContain('SG nodes 9000-9000 from 0.0.0.0/0');
  });

  it("a binding's rule stays for a named port, and in a group that may be another cluster's", async () => {
    const { story } = site;
    const range = '198.51.100.0/24';
    const groups = {
      both: await story.securityGroup('both', { ...owned('prod'), ...owned('green') }),
      namesake: await story.securityGroup('namesake', owned('prod')),
      untagged: await story.securityGroup('untagged'),
      theirs: await story.securityGroup('theirs', owned('green')),
    };
    await story.aws.instance(story.network, owned('prod'), [groups.namesake]);
    for (const GroupId of [story.nodes, ...Object.values(groups)]) await story.open(range, 5000, { GroupId });
    const object = await story.binding('shop/leaving', await story.targetGroup('leaving', 5000), [range, 5000]);
    await lab.api.delete(object);
    const groupsOf = (found: Manifest[]) => found.flatMap(({ id }) => /^sg-\w+/.exec(id) ?? []).sort();

    const alone = await observationOf(lab.kit, lab.moto, object, OF_BINDING);
    expect(groupsOf(alone.resources)).toEqual([story.nodes]);
    expect(groupsOf(alone.spared)).toEqual([groups.both, groups.namesake, groups.untagged].sort());
    await story.binding('blog/named', 'another', [range, 'http']);
    expect(groupsOf((await observationOf(lab.kit, lab.moto, object, OF_BINDING)).resources)).toEqual([]);
  });

  it('a multi-cluster binding is finished by a user who may not delete its ConfigMap, which is named', async () => {
    const { story, run } = site;
    const spec = { multiClusterTargetGroup: true };
    const binding = await story.binding('shop/multi', await story.targetGroup('multi', 80), undefined, { spec });
    const tracked = await lab.kit.configMap('shop', 'aws-lbc-targets-multi');
    const name = await lab.kit.userWith([
      { apiGroups: ['*'], resources: ['*'], verbs: ['get', 'list'] },
      { apiGroups: ['elbv2.k8s.aws'], resources: ['targetgroupbindings'], verbs: ['patch', 'delete'] },
    ]);
    await lab.api.delete(binding);
    const { output } = await run(`finish targetgroupbinding/multi -n shop --yes --as ${name}`, 1);
    expect([await lab.api.get(binding), Boolean(await lab.api.get(tracked))]).toEqual([undefined, true]);
    expect(output).toMatch(/aws-lbc-targets-multi.* is forbidden/);
  });

  it("a multi-cluster binding leaves a target that the controller's ConfigMap does not list", async () => {
    const { story, run } = site;
    const arn = await story.targetGroup('shared', 7001);
    const spec = { multiClusterTargetGroup: true };
    const binding = await story.binding('shop/shared', arn, undefined, { spec });
    const metadata = { name: 'aws-lbc-targets-shared', namespace: 'shop' };
    await lab.api.create({ apiVersion: 'v1', kind: 'ConfigMap', metadata, data: { targets: `${story.instance}:700` } });
    await lab.api.delete(binding);
    const { output } = await run('finish targetgroupbinding/shared -n shop --yes');
    const { TargetHealthDescriptions } = await story.aws.elb.describeTargetHealth({ TargetGroupArn: arn });
    expect(
      TargetHealthDescriptions.map(({ Target }) => Target.Id),
      output,
    ).toEqual([story.instance]);
    expect(output).toContain('does not show that it registered it');
  });

  it("the lab's proxy serves a client that gives subnet mappings, and never lists interfaces", async () => {
    const { network } = site.story;
    const proxy = await AwsProxy.start(lab.moto);
    proxy.interfaces.isFreedByRetries = true;
    const { ec2, elb } = new AwsKit(proxy.url);
    const GroupId = await site.story.aws.securityGroup(network);
    const SubnetMappings = network.subnets.map((SubnetId) => ({ SubnetId }));
    const { LoadBalancers } = await elb.createLoadBalancer({
      Name: 'mapped',
      SubnetMappings,
      SecurityGroups: [GroupId],
    });
    await elb.deleteLoadBalancer({ LoadBalancerArn: LoadBalancers[0].LoadBalancerArn });
    for (const _ of [1, 2]) await expect(ec2.deleteSecurityGroup({ GroupId })).rejects.toThrow('dependent object');
    await ec2.deleteSecurityGroup({ GroupId });
  });

  it('a member takes neither a rule nor a port that a live one may need', async () => {
    const { story, run, restaged } = site;
    const ports = { 'listen-ports': [{ HTTP: 80 }, { HTTP: 81 }, { HTTP: 82 }] };
    const leaving = ingress(
      'shop/leaving',
      'pair',
      '/same',
      { name: 'use-annotation' },
      { 'actions.web': DENY, ...ports },
    );
    await lab.api.create(withAction('blog/staying', 'pair', '/same', DENY));
    await story.balancer(ingressStack('pair'), 'application', {
      80: { '/same': fixed('403') },
      81: { '/same': fixed('403'), '/by-hand': fixed('200') },
    });
    await lab.api.delete(await lab.api.create(leaving));
    restaged();
    const { gone, output } = await run('finish ingress/leaving -n shop --yes');
    expect(gone).toEqual(['LB pair 81 /same 403']);
    expect(output).toMatch(/on port 80 .* may as well have been made for ingress\/staying/);
    expect(output).toMatch(/listener on port 81 .* its port stays open/);
  });

  it('a rule whose path a member has changed is named, and so is a port that only its class opened', async () => {
    const { story, run, restaged } = site;
    await lab.api.create(withAction('blog/steady', 'edited', '/steady', DENY));
    await story.balancer(ingressStack('edited'), 'application', {
      80: { '/steady': fixed('403'), '/before': fixed('403') },
      443: { '/after': fixed('403') },
    });
    await lab.api.delete(await lab.api.create(withAction('shop/edited', 'edited', '/after', DENY)));
    restaged();
    const { gone, output } = await run('finish ingress/edited -n shop --yes');
    expect(gone).toEqual(['LB edited 443 /after 403']);
    expect(output).toMatch(/leaves listener rule 2 .*no member has its hosts and paths/);
    expect(output).not.toContain('listener rule 1 on port 80');
    expect(output).toMatch(/leaves listener on port 443 .*its port stays open/);
  });

  it("a member's target group stays while a live one forwards to it by name", async () => {
    const { story, run, restaged } = site;
    const stack = ingressStack('lent');
    const arn = await story.backendOf(stack, 'shop/lender-web:80', 'shop/lender');
    await story.balancer(stack, 'application', { 80: { '/own': forward(arn), '/borrowed': forward(arn) } });
    const action = { type: 'forward', targetGroupName: arn.split('/')[1] };
    await lab.api.create(withAction('blog/borrower', 'lent', '/borrowed', action));
    await lab.api.delete(await lab.api.create(ingress('shop/lender', 'lent', '/own')));
    restaged();
    const { gone, output } = await run('finish ingress/lender -n shop --yes', 1);
    expect([gone, output]).toEqual([[], expect.stringContaining('claimed by the live ingress/borrower')]);
  });

  it("a group's load balancer stays for a member that goes with its owner's CRD, until the user says otherwise", async () => {
    const { story, run, restaged } = site;
    const crd = await lab.kit.crd('example.com', 'Dashboard');
    const [apiVersion, kind] = ['example.com/v1', 'Dashboard'];
    const metadata = at('blog/board', { finalizers: ['example.com/held'] });
    const dashboard = await lab.api.create({ apiVersion, kind, metadata });
    const owned = ingress('blog/board', 'uninstalled', '/board');
    Object.assign(owned.metadata, ownedBy(dashboard));
    await story.balancer(ingressStack('uninstalled'), 'application', { 80: { '/board': fixed('403') } });
    await lab.api.delete(crd);
    for (const member of [owned, ingress('shop/retired', 'uninstalled', '/retired')])
      await lab.api.delete(await lab.api.create(member));
    restaged();
    const { gone, output } = await run('finish ingress/retired -n shop --yes', 1);
    expect([gone, output]).toEqual([[], expect.stringContaining('ingress/board in blog uses the same resources')]);
    const taken = await run('finish ingress/retired -n shop --yes --take-over group.ingress.k8s.aws/uninstalled');
    expect(taken.gone).toContain('LB uninstalled 80 /board 403');
  });

  it("a member's 503 for a Service that went first is reset, and a frontend that only it asked for is named", async () => {
    const { story, run, restaged } = site;
    const stack = ingressStack('fronted');
    await lab.api.create(ingress('blog/plain', 'fronted', '/plain'));
    const alb = await story.balancer(stack, 'application', { 80: { '': fixed('503'), '/plain': fixed('503') } });
    const front = forward(await story.targetGroup('FrontendNlb-tg-TCP-80', 80, stack, alb));
    await story.balancer(stack, 'network', { 80: { '': front } }, { groups: [], name: 'frontend' });
    const leaving = ingress('shop/fronted', 'fronted', '', undefined, { 'enable-frontend-nlb': true });
    await lab.api.delete(await lab.api.create(leaving));
    restaged();
    const { gone, added, output } = await run('finish ingress/fronted -n shop --yes');
    expect([gone, added]).toEqual([['LB fronted 80 default 503'], ['LB fronted 80 default 404']]);
    expect(output).toMatch(/leaves load balancer k8s-frontend: no live member asks/);
  });

  it('a binding that goes alone, as with its CRD, leaves the targets and rules of a live Ingress or Service', async () => {
    const { story, run, restaged } = site;
    const [range, group] = ['203.0.113.0/24', ingressStack('serving')];
    const nlb: StackId = ['service.k8s.aws', 'shop/serving'];
    for (const port of [6000, 6001, 6002]) await story.open(range, port);
    const backend = async (stack: StackId, tag: string, place: string, port: number) =>
      forward(await story.backendOf(stack, tag, place, port, range));
    await story.balancer(group, 'application', {
      80: {
        '/live': await backend(group, 'blog/live-web:80', 'blog/live', 6000),
        '/former': await backend(group, 'blog/former-web:80', 'blog/former', 6001),
      },
    });
    await story.balancer(
      nlb,
      'network',
      { 80: { '': await backend(nlb, 'serving', 'blog/nlb', 6002) } },
      { groups: [] },
    );
    await lab.api.create(ingress('blog/live', 'serving', '/live'));
    await lab.api.create(service('shop/serving'));
    const names = ['former', 'live', 'nlb'];
    for (const name of names) await lab.api.delete({ ...BINDING, metadata: at(`blog/${name}`) });
    restaged();
    const { gone, added, output } = await run(`finish targetgroupbinding ${names.join(' ')} -n blog --yes`);
    expect([gone, added]).toEqual([
      [`SG nodes 6001-6001 from ${range}`, 'TG blog/former-web:80', ...names.map((name) => `TGB blog/${name}`)],
      ['TG blog/former-web:80 empty'],
    ]);
    expect(output).toContain('it serves the live ingress/live in blog');
  });

  it('a certificate that the controller requested for an Ingress is named', async () => {
    await lab.api.delete(await lab.api.create(ingress('shop/tls', '', '/', undefined, { 'create-acm-cert': true })));
    expect((await site.run('finish ingress/tls -n shop --yes')).output).toContain('ACM certificate');
  });

  it("a binding's targets stay for an Ingress that is made again while the question is open", async () => {
    const { story, user } = site;
    const stack = ingressStack('shop/back');
    const rules = { '/': forward(await story.backendOf(stack, 'shop/back-web:80', 'shop/back')) };
    await story.balancer(stack, 'application', { 80: rules });
    await lab.api.delete({ ...BINDING, metadata: at('shop/back') });
    const { screen } = await user.atTerminal('finish targetgroupbinding/back -n shop', [
      () => lab.api.create(ingress('shop/back', '', '/')).then(() => 'y'),
    ]);
    expect(screen).toContain('deregister');
    expect(await story.summary(), screen).toContain('TG shop/back-web:80');
  });

  it("a member's port closes on the frontend load balancer too, and what it set for the group is named", async () => {
    const { story, run, restaged } = site;
    const stack = ingressStack('faced');
    const shared = { tags: 1 };
    const own = { 'listen-ports': [{ HTTP: 80 }, { HTTP: 81 }], 'inbound-cidrs': 1, 'enable-frontend-nlb': true };
    await lab.api.create(ingress('blog/behind', 'faced', '/b', undefined, shared));
    const alb = await story.balancer(stack, 'application', { 80: {}, 81: {} });
    const to = async (port: number) => ({ '': forward(await story.targetGroup(`front-${port}`, port, stack, alb)) });
    await story.balancer(stack, 'network', { 80: await to(80), 9081: await to(81) }, { groups: [], name: 'front' });
    const leaving = ingress('shop/fronting', 'faced', '/f', undefined, { ...shared, ...own, 'ssl-policy': 1 });
    await lab.api.delete(await lab.api.create(leaving));
    restaged();
    const { gone, output } = await run('finish ingress/fronting -n shop --yes');
    expect(gone).toEqual([
      'LB faced 81 default 404',
      'LB front 9081 default front-81',
      'SG faced 81-81 from 0.0.0.0/0',
      'TG front-81',
    ]);
    expect(output).toMatch(/done +delete target group .*done +delete listener on port 81 /s);
    expect(output.match(/^This leaves .*/gm)).toEqual([
      expect.stringContaining('load balancer k8s-front: no live member asks'),
      expect.stringMatching(/listener on port 80 of k8s-faced: .* with inbound-cidrs\.$/),
    ]);
  });

  it('a range is not said to stay for a binding whose namespace is being deleted', async () => {
    const { story } = site;
    const source = await story.securityGroup('ranged');
    await story.open(source, 6000, { to: 6001 });
    const namespace = await lab.kit.namespace('emptied');
    const object = await story.binding('shop/low', await story.targetGroup('low', 6000), [source, 6000]);
    await story.binding('emptied/high', 'another', [source, 6001]);
    await lab.api.delete(object);
    const observe = () => observationOf(lab.kit, lab.moto, object, OF_BINDING);
    expect(JSON.stringify((await observe()).spared)).toContain('tcp 6001 would do');
    await lab.kit.cluster.stopControllerManager();
    await lab.api.delete(lab.kit.namespaceRef(namespace));
    const { spared, resources } = await observe();
    expect([spared, resources.map(({ type }) => type)]).toEqual([[], ['target']]);
  });

  it("under a terminating CRD, a user's binding keeps its targets, and the rule that another shares", async () => {
    const { story, user } = site;
    const range = '198.51.100.0/24';
    await story.open(range, 7100);
    const rules: Record<string, ReturnType<typeof forward>> = {};
    for (const name of ['up', 'down']) {
      const arn = await story.targetGroup(name, 7100);
      const networking = { ingress: [{ from: [{ ipBlock: { cidr: range } }], ports: [{ port: 7100 }] }] };
      await story.binding(`shop/${name}`, arn, undefined, { spec: { serviceRef: { name, port: 80 }, networking } });
      rules[`/${name}`] = forward(arn);
    }
    // It keeps the CRD served, for the summary.
    await story.binding('infra/other', 'another');
    await story.balancer(['example.com', 'by-hand'], 'application', { 80: rules });
    await lab.api.create({ ...service('shop/up'), metadata: at('shop/up') });
    await lab.api.delete({
      apiVersion: 'apiextensions.k8s.io/v1',
      kind: 'CustomResourceDefinition',
      metadata: { name: 'targetgroupbindings.elbv2.k8s.aws' },
    });
    for (const name of ['up', 'down']) await lab.api.deleting({ ...BINDING, metadata: at(`shop/${name}`) });
    const finish = async (words: string) => {
      const { code } = await user.run(`finish targetgroupbinding ${words} -n shop --yes`);
      return [code, ...(await story.summary()).filter((line) => /^TGB? (shop\/)?(up|down)|7100/.test(line))];
    };
    const rule = `SG nodes 7100-7100 from ${range}`;
    expect(await finish('up down')).toEqual([1, rule, 'TG down', 'TG up', 'TGB shop/down', 'TGB shop/up']);
    expect(await finish(`down --take-over ${OF_BINDING}`)).toEqual([0, rule, 'TG down empty', 'TG up', 'TGB shop/up']);
  });
});
