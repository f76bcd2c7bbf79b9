import { beforeAll, it } from 'vitest';
import type { Manifest } from '../lab/api.ts';
import { ACCOUNT, REGION } from '../lab/aws/clients.ts';
import { MAKERS, scalingGroup, stageRegion } from '../lab/aws/cluster-story.ts';
import { observationOf, sweepInProcess } from '../lab/aws/in-process.ts';
import { CLEANED_STACK, owned, tagList, WHOLE_STACK } from '../lab/aws/kit.ts';
import { balancerNameOf, node, persistentVolume, providerId } from '../lab/aws/manifests.ts';
import { beyond } from '../lab/aws/policy.ts';
import { CLUSTER, type Site, stageSite } from '../lab/ingress-story.ts';
import { uniqueName } from '../lab/kit.ts';
import { describeLive } from '../lab/live.ts';
import { chart } from '../lab/manifests.ts';
import { startTunnel } from '../lab/tunnel.ts';

const CLEANUP = 'service.kubernetes.io/load-balancer-cleanup';
const RETAIN = { persistentVolumeReclaimPolicy: 'Retain' };
const PROVISIONER = 'external-provisioner.volume.kubernetes.io/finalizer';

describeLive('the other AWS finalizers', { moto: true }, (lab) => {
  let site: Site;
  beforeAll(async () => {
    site = await stageSite(lab.kit, lab.moto);
    await Promise.all([
      lab.kit.crd('elbv2.k8s.aws', 'TargetGroupBinding'),
      lab.kit.crd('elbv2.k8s.aws', 'IngressClassParams', { scope: 'Cluster', plural: 'ingressclassparams' }),
      lab.kit.crd('gateway.networking.k8s.io', 'Gateway'),
      lab.kit.crd('karpenter.sh', 'NodeClaim', { scope: 'Cluster' }),
    ]);
  });

  async function stage() {
    const story = await stageRegion(lab.moto, REGION);
    const namespace = await lab.kit.namespace();
    const user = lab.kit.user(story.env);
    const finish = ({ kind, metadata }: Manifest, flags = '') => {
      story.proxy.calls.length = 0;
      return user.run(`finish ${kind}/${metadata.name} -n ${metadata.namespace ?? 'default'} --yes ${flags}`.trim());
    };
    return { ...story, namespace, user, finish };
  }

  async function deleting(manifest: Manifest, ...finalizers: string[]) {
    const object = await lab.api.create({ ...manifest, metadata: { ...manifest.metadata, finalizers } });
    await lab.api.delete(object);
    return object;
  }

  const service = (namespace: string) => ({
    apiVersion: 'v1',
    kind: 'Service',
    metadata: { name: 'web', namespace },
    spec: { ports: [{ port: 80 }] },
  });
  const mtuRule = (CidrIp = '0.0.0.0/0') => ({
    IpProtocol: 'icmp',
    FromPort: 3,
    ToPort: 4,
    IpRanges: [{ CidrIp, Description: 'kubernetes.io/rule/nlb/mtu' }],
  });
  const binding = (namespace: string, name: string, targetGroupARN: string, labels = {}) => ({
    apiVersion: 'elbv2.k8s.aws/v1',
    kind: 'TargetGroupBinding',
    metadata: { name, namespace, labels },
    spec: { targetGroupARN },
  });

  it('a Service and a Gateway: the backend group goes with its last user, and generated bindings go too', async ({
    expect,
  }) => {
    const { aws, direct, namespace, finish, proxy } = await stage();
    const backend = await aws.securityGroup(site.network, {
      'elbv2.k8s.aws/cluster': CLUSTER,
      'elbv2.k8s.aws/resource': 'backend-sg',
    });
    const stack = (tag: string) =>
      aws.ingressStack(site.network, CLUSTER, `${namespace}/web`, { tag, groups: [backend] });
    const [ofService, ofGateway] = [await stack('service.k8s.aws/stack'), await stack('gateway.k8s.aws.alb/stack')];
    const generated = binding(namespace, 'generated', ofService.targetGroup, {
      'service.k8s.aws/stack-namespace': namespace,
      'service.k8s.aws/stack-name': 'web',
    });
    await lab.api.create({
      ...generated,
      metadata: { ...generated.metadata, finalizers: ['elbv2.k8s.aws/resources'] },
    });
    const gateway = {
      apiVersion: 'gateway.networking.k8s.io/v1',
      kind: 'Gateway',
      metadata: { name: 'web', namespace },
    };

    const first = await finish(await deleting(service(namespace), 'service.k8s.aws/resources'));
    expect(first.code, first.output).toBe(0);
    expect([
      await direct.partsOf(ofService),
      await direct.partsOf(ofGateway),
      await direct.existing([backend]),
    ]).toEqual([CLEANED_STACK, WHOLE_STACK, [backend]]);
    expect(await lab.api.get(generated)).toBeUndefined();

    expect((await finish(await deleting(gateway, 'gateway.k8s.aws/alb'))).code).toBe(0);
    expect([await direct.partsOf(ofGateway), await direct.existing([backend])]).toEqual([CLEANED_STACK, []]);
    expect(beyond(proxy.calls, 'read', 'load-balancers')).toEqual([]);
  });

  it.concurrent("a group's load balancer goes only with its last member, in any namespace", async ({ expect }) => {
    const { aws, direct, namespace, finish } = await stage();
    const [group, elsewhere] = [uniqueName('g'), await lab.kit.namespace()];
    const finalizers = [`group.ingress.k8s.aws/${group}`];
    const stack = await aws.ingressStack(site.network, CLUSTER, group);
    const mark = (tag: string) => ({
      'elbv2.k8s.aws/cluster': CLUSTER,
      'ingress.k8s.aws/stack': group,
      'ingress.k8s.aws/resource': tag,
    });
    await aws.elb.addTags({ ResourceArns: [stack.targetGroup], Tags: tagList(mark(`${elsewhere}/last-app:80`)) });
    const own = await aws.targetGroup(site.network, mark(`${namespace}/web-app:80`));
    const unclear = await aws.targetGroup(site.network, mark(`${namespace}/web-2-app:80`));
    await aws.listenerRule(stack.loadBalancer, own, 1);
    const theirRule = await aws.listenerRule(stack.loadBalancer, stack.targetGroup, 2);
    const [leaving, last] = [
      await lab.kit.ingress(namespace, 'web', { finalizers }),
      await lab.kit.ingress(elsewhere, 'last', { finalizers }),
    ];
    await lab.api.delete(leaving);

    expect((await finish(leaving)).stdout).toContain('nothing proves which member');
    await aws.elb.deleteTargetGroup({ TargetGroupArn: unclear });
    const run = await finish(leaving);
    expect(run.code, run.output).toBe(0);
    expect([await direct.existing([own]), await direct.partsOf(stack)]).toEqual([[], WHOLE_STACK]);
    expect((await direct.elb.describeRules({ RuleArns: [theirRule] })).Rules).toHaveLength(1);

    await lab.api.delete(last);
    expect([(await finish(last)).code, await direct.partsOf(stack)]).toEqual([0, CLEANED_STACK]);
  });

  it.concurrent("an object's own deletion protection keeps its parts, in a group too, whatever AWS says", async ({
    expect,
  }) => {
    const { aws, namespace, finish, proxy } = await stage();
    const attributes = 'idle_timeout.timeout_seconds=60, deletion_protection.enabled=true';
    const annotations = { 'alb.ingress.kubernetes.io/load-balancer-attributes': attributes };
    const group = uniqueName('g');
    const finalizers = [`group.ingress.k8s.aws/${group}`];
    const { loadBalancer, targetGroup } = await aws.ingressStack(site.network, CLUSTER, group);
    const mark = (name: string) => ({ 'ingress.k8s.aws/resource': `${namespace}/${name}-app:80` });
    await aws.elb.addTags({ ResourceArns: [targetGroup], Tags: tagList(mark('other')) });
    const tags = { 'elbv2.k8s.aws/cluster': CLUSTER, 'ingress.k8s.aws/stack': group, ...mark('web') };
    await aws.listenerRule(loadBalancer, await aws.targetGroup(site.network, tags), 1);
    const protect = (Value: string) =>
      aws.elb.modifyLoadBalancerAttributes({
        LoadBalancerArn: loadBalancer,
        Attributes: [{ Key: 'deletion_protection.enabled', Value }],
      });
    const member = await lab.kit.ingress(namespace, 'web', { finalizers, annotations });
    const other = await lab.kit.ingress(namespace, 'other', { finalizers });
    const keptFor = async (object: Manifest) =>
      (await observationOf(lab.kit, lab.moto, object, object.metadata.finalizers[0])).resources[0].kept;

    await protect('true');
    await lab.api.delete(member);
    const run = await finish(member);
    expect([run.code, proxy.writes()], run.output).toEqual([1, []]);
    await protect('false');
    await lab.api.delete(other);
    expect(await keptFor(other)).toMatch(/ingress\/web .*has deletion protection/);

    await aws.ingressStack(site.network, CLUSTER, `${namespace}/web`, { tag: 'service.k8s.aws/stack' });
    const key = 'service.beta.kubernetes.io/aws-load-balancer-attributes';
    const metadata = { name: 'web', namespace, annotations: { [key]: attributes } };
    const object = await deleting({ ...service(namespace), metadata }, 'service.k8s.aws/resources');
    expect(await keptFor(object)).toMatch(/has deletion protection/);
    await lab.api.patch(object, { metadata: { annotations: { [key]: 'deletion_protection.enabled=false' } } });
    expect(await keptFor(object)).toBeUndefined();
  });

  it.concurrent("another cloud's load balancer is not called gone because some Nodes are in AWS", async ({
    expect,
  }) => {
    const { namespace, finish } = await stage();
    const spec = { type: 'LoadBalancer', ports: [{ port: 80 }] };
    const object = await deleting({ ...service(namespace), spec }, CLEANUP);
    await lab.api.patch(object, { status: { loadBalancer: { ingress: [{ ip: '192.0.2.7' }] } } }, '/status');
    const run = await finish(object, `--take-over ${CLEANUP}`);
    expect([run.code, await lab.api.finalizersOf(object)], run.output).toEqual([1, [CLEANUP]]);
  });

  it.concurrent("the cloud provider's load balancers take --take-over, and a namesake's stay", async ({ expect }) => {
    const { aws, direct, namespace, finish, user } = await stage();
    const object = await deleting(service(namespace), CLEANUP);
    const name = balancerNameOf(object);
    const tags = { ...owned(CLUSTER), 'kubernetes.io/service-name': `${namespace}/web` };
    const [group, GroupId] = [
      await aws.securityGroup(site.network, owned(CLUSTER), `k8s-elb-${name}`),
      await aws.securityGroup(site.network, { [`kubernetes.io/cluster/${CLUSTER}`]: 'shared' }),
    ];
    await aws.allow(GroupId, group);
    const range = (port: number, balancer: string, CidrIp = '0.0.0.0/0') => ({
      IpProtocol: 'tcp',
      FromPort: port,
      ToPort: port,
      IpRanges: [{ CidrIp, Description: `kubernetes.io/rule/nlb/client=${balancer}` }],
    });
    const office = '192.0.2.0/24';
    const IpPermissions = [
      range(1, name),
      range(1, name, office),
      range(2, 'another', office),
      mtuRule(),
      mtuRule(office),
    ];
    await aws.ec2.authorizeSecurityGroupIngress({ GroupId, IpPermissions });
    const own = [
      group,
      await aws.classicLoadBalancer(site.network, tags, [group], name),
      await aws.networkLoadBalancer(site.network, tags, [], name),
      await aws.targetGroup(site.network, tags),
    ];
    const namesake = await aws.classicLoadBalancer(site.network, tags, []);

    const refusal = await finish(object, '--timeout 1s');
    expect(refusal.stdout).toContain(`--take-over ${CLEANUP}`);
    expect(await direct.existing(own)).toEqual(own);
    const run = await user.run(`finish service/web -n ${namespace} --yes --take-over ${CLEANUP}`);

    expect(run.code, run.output).toBe(0);
    expect(await direct.existing([...own, namesake])).toEqual([namesake]);
    const rules = (await direct.ec2.describeSecurityGroups({ GroupIds: [GroupId] })).SecurityGroups[0].IpPermissions;
    expect(
      rules
        .filter(({ IpRanges, UserIdGroupPairs }) => IpRanges.length + UserIdGroupPairs.length > 0)
        .map(({ FromPort, IpRanges }) => `${FromPort} ${IpRanges.map(({ CidrIp }) => CidrIp)}`),
    ).toEqual([`2 ${office}`, `3 ${office}`]);
  });

  it.concurrent('a Service is not called clean while a load balancer with other tags is named for its UID', async ({
    expect,
  }) => {
    const { aws, namespace, finish, proxy } = await stage();
    const object = await deleting(service(namespace), CLEANUP);
    const name = await aws.classicLoadBalancer(site.network, owned(CLUSTER), [], balancerNameOf(object));
    const run = await finish(object, `--take-over ${CLEANUP}`);
    expect([proxy.writes(), await lab.api.finalizersOf(object)], run.output).toEqual([[], [CLEANUP]]);
    expect(run.stdout).toContain(`${name} is named for its UID`);
  });

  it.concurrent('a network load balancer that an endpoint service holds keeps its parts and the finalizer', async ({
    expect,
  }) => {
    const { aws, namespace, finish, proxy } = await stage();
    const tags = { 'elbv2.k8s.aws/cluster': CLUSTER, 'service.k8s.aws/stack': `${namespace}/web` };
    const nlb = await aws.networkLoadBalancer(site.network, tags, [await aws.securityGroup(site.network, tags)]);
    await aws.ec2.createVpcEndpointServiceConfiguration({ NetworkLoadBalancerArns: [nlb] });
    const object = await deleting(service(namespace), 'service.k8s.aws/resources');
    expect((await finish(object)).stdout).toContain('is used by endpoint service');
    expect([proxy.writes(), await lab.api.finalizersOf(object)]).toEqual([[], ['service.k8s.aws/resources']]);
  });

  it.concurrent('orphans marks as kept the parts behind a load balancer that an endpoint service holds', async ({
    expect,
  }) => {
    const { aws, namespace, user } = await stage();
    const tags = { 'elbv2.k8s.aws/cluster': CLUSTER, 'service.k8s.aws/stack': `${namespace}/gone` };
    const group = await aws.securityGroup(site.network, tags);
    await aws.allow(await aws.securityGroup(site.network), group);
    const nlb = await aws.networkLoadBalancer(site.network, tags, [group]);
    await aws.ec2.createVpcEndpointServiceConfiguration({ NetworkLoadBalancerArns: [nlb] });

    const { orphans } = (await user.run('orphans --cloud aws --older-than 0s -o json')).json();

    expect(orphans.filter(({ reason }) => reason.includes(`${namespace}/gone`)).map(({ kept }) => kept)).toEqual(
      Array(3).fill(expect.stringContaining('is used by endpoint service')),
    );
  });

  it.concurrent('a TargetGroupBinding that has only the name of a target group claims it, and its targets', async ({
    expect,
  }) => {
    const { aws, direct, namespace, finish } = await stage();
    const stack = await aws.ingressStack(site.network, CLUSTER, `${namespace}/web`, { tag: 'service.k8s.aws/stack' });
    const TargetGroupArn = stack.targetGroup;
    await aws.elb.registerTargets({ TargetGroupArn, Targets: [{ Id: site.instance, Port: 80 }] });
    const spec = { targetGroupName: TargetGroupArn.split('/')[1] };
    await lab.api.create({ ...binding(namespace, 'by-name', ''), spec });

    const first = await finish(await deleting(binding(namespace, 'old', TargetGroupArn), 'elbv2.k8s.aws/resources'));
    const { TargetHealthDescriptions } = await direct.elb.describeTargetHealth({ TargetGroupArn });
    const second = await finish(await deleting(service(namespace), 'service.k8s.aws/resources'));

    expect([TargetHealthDescriptions.length, await direct.partsOf(stack)], second.output).toEqual([1, WHOLE_STACK]);
    for (const { stdout } of [first, second])
      expect(stdout).toContain('claimed by the live targetgroupbinding/by-name');
  });

  it.concurrent("names the nodes' rule for a security group that the user gave a classic load balancer", async ({
    expect,
  }) => {
    const { aws, direct, namespace, finish } = await stage();
    const object = await deleting(service(namespace), CLEANUP);
    const tags = { ...owned(CLUSTER), 'kubernetes.io/service-name': `${namespace}/web` };
    const [given, GroupId] = [
      await aws.securityGroup(site.network),
      await aws.securityGroup(site.network, owned(CLUSTER)),
    ];
    const IpPermissions = [{ IpProtocol: '-1', UserIdGroupPairs: [{ GroupId: given }] }];
    await aws.ec2.authorizeSecurityGroupIngress({ GroupId, IpPermissions });
    const balancer = await aws.classicLoadBalancer(site.network, tags, [given], balancerNameOf(object));

    const run = await finish(object, `--take-over ${CLEANUP}`);

    expect([run.code, await direct.existing([balancer, given])], run.output).toEqual([0, [given]]);
    expect(run.output).toContain(`in ${GroupId}: all traffic from ${given}`);
  });

  it.concurrent("a TargetGroupBinding: only this cluster's targets go, even as a Node leaves, and never the group", async ({
    expect,
  }) => {
    const { aws, direct, namespace, finish, user } = await stage();
    const [TargetGroupArn, theirs] = [
      await aws.targetGroup(site.network, { team: 'edge' }),
      await aws.instance(site.network, owned('green')),
    ];
    await aws.elb.registerTargets({ TargetGroupArn, Targets: [site.instance, theirs].map((Id) => ({ Id, Port: 80 })) });
    const object = await deleting(binding(namespace, 'old', TargetGroupArn), 'elbv2.k8s.aws/resources');
    const claimant = await lab.api.create(binding(namespace, 'new', TargetGroupArn));
    expect((await finish(object)).stdout).toContain('also claimed by the live');
    await lab.api.delete(claimant);

    const leaving = await aws.instance(site.network, owned(CLUSTER));
    await aws.elb.registerTargets({ TargetGroupArn, Targets: [{ Id: leaving, Port: 80 }] });
    const leavingNode = await lab.api.create(node(leaving));

    const run = await user.atTerminal(`finish targetgroupbinding/old -n ${namespace}`, [
      () => lab.api.delete(leavingNode).then(() => 'y'),
    ]);

    const { TargetHealthDescriptions } = await direct.elb.describeTargetHealth({ TargetGroupArn });
    expect([run.code, TargetHealthDescriptions.map(({ Target }) => Target.Id)]).toEqual([0, [theirs]]);
    expect(run.screen).toMatch(new RegExp(`This leaves target ${theirs}:80 .* the controller would deregister it`));
  });

  it.concurrent("a TargetGroupBinding that names the API server's or a Service's group empties neither", async ({
    expect,
  }) => {
    const { aws, namespace } = await stage();
    const keptIn = async (tags: Record<string, string>) => {
      const TargetGroupArn = await aws.targetGroup(site.network, tags);
      await aws.elb.registerTargets({ TargetGroupArn, Targets: [{ Id: site.instance, Port: 6443 }] });
      const object = await deleting(binding(namespace, uniqueName('b'), TargetGroupArn), 'elbv2.k8s.aws/resources');
      return (await observationOf(lab.kit, lab.moto, object, 'elbv2.k8s.aws/resources')).resources[0].kept;
    };
    expect(await keptIn(owned(CLUSTER))).toContain('something else may have registered');
    expect(await keptIn({ ...owned(CLUSTER), 'elbv2.k8s.aws/cluster': CLUSTER })).toBeUndefined();
  });

  it.concurrent("a TargetGroupBinding leaves a target at a finished pod's or lost Node's address, which another cluster may have", async ({
    expect,
  }) => {
    const { aws, namespace } = await stage();
    const target = { Name: uniqueName('ip'), Protocol: 'HTTP', Port: 80, TargetType: 'ip' } as const;
    const [{ TargetGroupArn }] = (await aws.elb.createTargetGroup({ ...target, VpcId: site.network.vpc })).TargetGroups;
    for (const [phase, ip] of Object.entries({ Running: '10.0.200.1', Succeeded: '10.0.200.2' })) {
      const pod = await lab.kit.pod(namespace, phase.toLowerCase());
      await lab.api.patch(pod, { status: { phase, podIP: ip, podIPs: [{ ip }] } }, '/status');
      await aws.elb.registerTargets({ TargetGroupArn, Targets: [{ Id: ip, Port: 80 }] });
    }
    const [address, ip] = ['10.0.200.3', '10.0.200.4'];
    const status = { conditions: [{ type: 'Ready', status: 'Unknown' }], addresses: [{ type: 'InternalIP', address }] };
    const lost = await lab.api.create(node('i-0fedcba9876543210', { status }));
    const stranded = await lab.kit.pod(namespace, 'stranded', { spec: { nodeName: lost.metadata.name } });
    await lab.api.patch(stranded, { status: { phase: 'Running', podIP: ip, podIPs: [{ ip }] } }, '/status');
    const onFargate = '10.0.200.5';
    const addresses = [{ type: 'InternalIP', address: onFargate }];
    await lab.api.create(node('0a1b2c/fargate-ip-10-0-200-5', { status: { ...status, addresses } }));
    const Targets = [address, ip, onFargate].map((Id) => ({ Id, Port: 80 }));
    await aws.elb.registerTargets({ TargetGroupArn, Targets });
    const object = await deleting(binding(namespace, 'shared', TargetGroupArn), 'elbv2.k8s.aws/resources');
    const { resources } = await observationOf(lab.kit, lab.moto, object, 'elbv2.k8s.aws/resources');
    expect(resources.map(({ locator }) => locator.address)).toEqual(['10.0.200.1']);
  });

  it.concurrent('a volume goes as the reclaim policy says, and only if it was made for that PersistentVolume', async ({
    expect,
  }) => {
    const { aws, direct, namespace, user } = await stage();
    const spec = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } };
    const claim = await lab.api.create({
      apiVersion: 'v1',
      kind: 'PersistentVolumeClaim',
      metadata: { name: 'data', namespace },
      spec,
    });
    await lab.api.create({
      ...claim,
      metadata: { name: 'again', namespace },
      spec: { ...spec, volumeName: 'wanted' },
    });
    const cases = {
      deleted: {},
      retained: RETAIN,
      borrowed: {},
      bound: { claimRef: { namespace, name: 'data', uid: claim.metadata.uid } },
      // As a copy from another cluster is, until its claim is made.
      reserved: { claimRef: { namespace, name: 'not-yet-made' } },
      wanted: { claimRef: { namespace, name: 'again', uid: 'earlier' } },
    };
    const disks = {};
    for (const [name, rest] of Object.entries(cases)) {
      disks[name] = await aws.volume({ CSIVolumeName: name === 'borrowed' ? 'another' : name });
      await deleting(persistentVolume({ name }, disks[name], rest), PROVISIONER);
    }

    const run = await user.run(
      `finish ${Object.keys(cases)
        .map((name) => `pv/${name}`)
        .join(' ')} --yes -o json`,
    );

    expect(run.json().kept.map(({ id }) => id)).toEqual([disks.retained]);
    expect(run.json().warnings).toEqual([expect.stringContaining(`This leaves volume ${disks.retained}`)]);
    expect(await direct.existing(Object.values(disks)), run.output).toEqual(Object.values(disks).slice(1));
    const finalizers = await Promise.all(
      Object.keys(cases).map((name) => lab.api.finalizersOf(persistentVolume({ name }, ''))),
    );
    expect(finalizers.map((list) => list?.includes(PROVISIONER) ?? false)).toEqual([
      false,
      false,
      true,
      true,
      true,
      true,
    ]);
  });

  it.concurrent("a migrated in-tree volume is its CSI driver's", async ({ expect }) => {
    const { aws, direct, user } = await stage();
    const disk = await aws.volume({ 'kubernetes.io/created-for/pv/name': 'gp2' });
    const migrated = (name: string, plugin: string, driver: string, source: object) => {
      const volume = persistentVolume({ name }, '');
      const annotations = { 'pv.kubernetes.io/provisioned-by': plugin, 'pv.kubernetes.io/migrated-to': driver };
      const spec = { ...volume.spec, csi: undefined, ...source };
      return deleting({ ...volume, metadata: { name, annotations }, spec }, PROVISIONER);
    };
    const ebs = await migrated('gp2', 'kubernetes.io/aws-ebs', 'ebs.csi.aws.com', {
      awsElasticBlockStore: { volumeID: `aws://${REGION}a/${disk}` },
    });
    const gce = await migrated('standard', 'kubernetes.io/gce-pd', 'pd.csi.storage.gke.io', {
      gcePersistentDisk: { pdName: 'standard' },
    });

    const { output } = await user.run('finish pv/gp2 pv/standard --yes --timeout 20s');

    expect([await direct.existing([disk]), await lab.api.get(ebs)], output).toEqual([[], undefined]);
    expect(await lab.api.finalizersOf(gce)).toContain(PROVISIONER);
    expect(output).toContain('csi-provisioner of pd.csi.storage.gke.io may be running outside');
  });

  it.concurrent('a VolumeAttachment is detached, once its node has unmounted the volume', async ({ expect }) => {
    const { aws, direct, finish } = await stage();
    const instance = await aws.instance(site.network, owned(CLUSTER));
    const disk = await aws.volume({}, instance);
    const host = await lab.api.create(
      node(instance, {
        status: {
          volumesInUse: [`kubernetes.io/csi/ebs.csi.aws.com^${disk}`],
          conditions: [{ type: 'Ready', status: 'True' }],
        },
      }),
    );
    await lab.api.create(persistentVolume({ name: 'attached' }, disk, RETAIN));
    const spec = {
      attacher: 'ebs.csi.aws.com',
      nodeName: host.metadata.name,
      source: { persistentVolumeName: 'attached' },
    };
    const object = await deleting(
      { apiVersion: 'storage.k8s.io/v1', kind: 'VolumeAttachment', metadata: { name: 'csi-1' }, spec },
      'external-attacher/ebs-csi-aws-com',
    );
    const state = async () => (await direct.ec2.describeVolumes({ VolumeIds: [disk] })).Volumes[0].State;

    expect((await finish(object)).code).toBe(1);
    expect(await state()).toBe('in-use');
    await lab.api.patch(host, { status: { volumesInUse: null } }, '/status');
    const run = await finish(object);
    expect([run.code, await state()], run.output).toEqual([0, 'available']);
  });

  it.concurrent("a VolumeAttachment stays while an earlier instance of its Node's name holds the disk", async ({
    expect,
  }) => {
    const { aws, finish } = await stage();
    const [earlier, current] = await Promise.all([1, 2].map(() => aws.instance(site.network, owned(CLUSTER))));
    const host = await lab.api.create(node(current));
    await lab.api.create(persistentVolume({ name: 'reused' }, await aws.volume({}, earlier), RETAIN));
    const spec = {
      attacher: 'ebs.csi.aws.com',
      nodeName: host.metadata.name,
      source: { persistentVolumeName: 'reused' },
    };
    const madeFor = (id: string) => ({ name: 'csi-2', annotations: { 'csi.alpha.kubernetes.io/node-id': id } });
    const object = await deleting(
      { apiVersion: 'storage.k8s.io/v1', kind: 'VolumeAttachment', metadata: madeFor(earlier), spec },
      'external-attacher/ebs-csi-aws-com',
    );

    const held = await finish(object);
    expect([held.code, held.stdout], held.output).toEqual([1, expect.stringContaining(`is attached to ${earlier}`)]);
    await lab.api.patch(object, { metadata: madeFor(current) });
    expect((await finish(object)).code).toBe(0);
  });

  it.concurrent("Karpenter's instance is terminated, but not under a protected pod, nor another owner's", async ({
    expect,
  }) => {
    const { aws, direct, namespace, finish, user } = await stage();
    const instance = await aws.instance(site.network, { ...owned(CLUSTER), 'karpenter.sh/nodeclaim': 'claim' });
    const claim = (name: string) => ({
      apiVersion: 'karpenter.sh/v1',
      kind: 'NodeClaim',
      metadata: { name },
      spec: { nodeClassRef: { kind: 'EC2NodeClass' } },
      status: { providerID: providerId(instance), nodeName: 'launched' },
    });
    const metadata = { name: 'launched', finalizers: ['karpenter.sh/termination'] };
    const host = await lab.api.create(node(instance, { metadata }));
    const pod = await lab.kit.pod(namespace, 'db', {
      metadata: { labels: { app: 'db' }, annotations: { 'karpenter.sh/do-not-disrupt': 'true' } },
      spec: { nodeName: host.metadata.name },
    });
    const object = await deleting(claim('claim'), 'karpenter.sh/termination');
    const keptFor = async (subject: Manifest) =>
      (await observationOf(lab.kit, lab.moto, subject, 'karpenter.sh/termination')).resources[0].kept;

    expect([(await finish(object)).code, await direct.existing([instance])]).toEqual([1, [instance]]);
    expect(await keptFor(object)).toContain('do-not-disrupt');
    await lab.api.patch(pod, { metadata: { annotations: null } });
    const budget = await lab.api.create({
      apiVersion: 'policy/v1',
      kind: 'PodDisruptionBudget',
      metadata: { name: 'db', namespace },
      spec: { minAvailable: 1, selector: { matchLabels: { app: 'db' } } },
    });
    expect(await keptFor(object)).toContain('disruption budget db');
    await lab.api.delete(budget);
    const stopping = await lab.kit.pod(namespace, 'job', {
      metadata: { annotations: { 'karpenter.sh/do-not-disrupt': 'true' } },
      spec: { nodeName: host.metadata.name, terminationGracePeriodSeconds: 3600 },
    });
    await lab.api.delete(stopping);
    expect([(await finish(object)).code, await direct.existing([instance])]).toEqual([1, [instance]]);
    await lab.api.delete(stopping, { gracePeriodSeconds: 0 });
    const impostor = await lab.api.create(claim('impostor'));
    expect(await keptFor(impostor)).toContain('is not tagged as launched by Karpenter');
    await lab.api.delete(impostor);

    const run = await finish(object);
    expect([run.code, await direct.existing([instance, site.instance])], run.output).toEqual([0, [site.instance]]);
    expect(run.stdout).toContain('run closeout delete node/launched');
    const next = await user.run('delete node/launched --yes');
    expect([next.code, await lab.api.get(host)], next.output).toEqual([0, undefined]);
  });

  it.concurrent.for(['restored', 'without its Node', 'with a namesake'])(
    'a pod that is stopping, and a NodeClaim that is %s',
    async (how, { expect }) => {
      const { aws, direct, namespace, user } = await stage();
      const name = how.toLowerCase().replaceAll(' ', '-');
      const instance = await aws.instance(site.network, { ...owned(CLUSTER), 'karpenter.sh/nodeclaim': name });
      const isAnothers = how === 'with a namesake';
      const hostId = isAnothers ? await aws.instance(site.network, owned(CLUSTER)) : instance;
      const host = await lab.api.create(
        node(hostId, { metadata: { name }, status: { conditions: [{ type: 'Ready', status: 'True' }] } }),
      );
      await lab.api.delete(
        await lab.kit.pod(namespace, 'db', { spec: { nodeName: name, terminationGracePeriodSeconds: 3600 } }),
      );
      if (how === 'without its Node') await lab.api.delete(host);
      const status = how === 'restored' ? undefined : { providerID: providerId(instance), nodeName: name };
      const claim = await deleting(
        { apiVersion: 'karpenter.sh/v1', kind: 'NodeClaim', metadata: { name }, status },
        'karpenter.sh/termination',
      );
      const { code, output } = await user.run(`finish nodeclaim/${name} --yes --timeout 30s`);
      expect([code, await direct.existing([instance])], output).toEqual(isAnothers ? [0, []] : [1, [instance]]);
      if (!isAnothers) await lab.api.patch(claim, { metadata: { finalizers: null } });
    },
  );

  it.concurrent('a NodeClaim with no provider ID waits for an instance of its pool that no other names', async ({
    expect,
  }) => {
    const { aws, direct, finish } = await stage();
    const launch = (pool: string) =>
      aws.instance(site.network, {
        ...owned(CLUSTER),
        'eks:eks-cluster-name': CLUSTER,
        'karpenter.sh/nodepool': pool,
        'karpenter.k8s.aws/ec2nodeclass': 'default',
      });
    const claim = (name: string, providerID?: string) => ({
      apiVersion: 'karpenter.sh/v1',
      kind: 'NodeClaim',
      metadata: { name, labels: { 'karpenter.sh/nodepool': 'batch' } },
      spec: { nodeClassRef: { kind: 'EC2NodeClass', name: 'default' } },
      status: providerID && { providerID },
    });
    const [launched, ...others] = await Promise.all(['batch', 'batch', 'web'].map(launch));
    await lab.api.create(claim('sibling', providerId(others[0])));
    const unrecorded = await deleting(claim('unrecorded'), 'karpenter.sh/termination');

    const held = await finish(unrecorded);
    expect([held.code, await direct.existing([launched])], held.output).toEqual([1, [launched]]);
    expect(held.stdout).toContain(`--resources ${launched} --tags Key=karpenter.sh/nodeclaim,Value=unrecorded`);
    expect((await finish(unrecorded, '--cluster-name mistyped')).stdout).toContain('cluster mistyped may be wrong');

    await aws.tag([launched], { 'karpenter.sh/nodeclaim': 'unrecorded' });
    const run = await finish(unrecorded);
    expect([run.code, await direct.existing([launched, ...others])], run.output).toEqual([0, others]);
  });

  it.concurrent('a pod on a silent node is finished once EC2 shows its instance terminated', async ({ expect }) => {
    const { aws, namespace, finish, proxy, user } = await stage();
    const instance = await aws.instance(site.network, owned(CLUSTER));
    const host = await lab.api.create(
      node(instance, { status: { conditions: [{ type: 'Ready', status: 'Unknown' }] } }),
    );
    const pod = await lab.kit.pod(namespace, 'db-0', { spec: { nodeName: host.metadata.name } });
    await lab.api.delete(pod, { gracePeriodSeconds: 1 });
    await aws.ec2.stopInstances({ InstanceIds: [instance] });
    await expect
      .poll(async () => (await user.run(`why pod/db-0 -n ${namespace}`)).stdout)
      .toContain(`instance ${instance} is stopped`);
    expect((await finish(pod)).code).toBe(1);
    expect([proxy.writes(), await lab.api.finalizersOf(pod)]).toEqual([[], []]);

    proxy.teardown.polls = 0;
    await aws.ec2.terminateInstances({ InstanceIds: [instance] });
    const run = await finish(pod);
    expect([run.code, await lab.api.get(pod)], run.output).toEqual([0, undefined]);
  });

  it.concurrent('takes an unlisted instance for terminated only if it can list the Nodes', async ({ expect }) => {
    const { namespace, finish } = await stage();
    const silent = { status: { conditions: [{ type: 'Ready', status: 'Unknown' }] } };
    const host = await lab.api.create(node('i-0123456789abcdef0', silent));
    const pod = await lab.kit.pod(namespace, 'db-0', { spec: { nodeName: host.metadata.name } });
    await lab.api.delete(pod, { gracePeriodSeconds: 1 });
    const place = `--cluster-name ${CLUSTER} --region ${REGION} --vpc ${site.network.vpc} --aws-account ${ACCOUNT}`;
    const halfBlind = await lab.kit.userWith([
      { apiGroups: ['*'], resources: ['*'], verbs: ['get', 'delete'] },
      { apiGroups: ['admissionregistration.k8s.io'], resources: ['*'], verbs: ['list'] },
    ]);
    expect((await finish(pod, `${place} --as ${halfBlind}`)).stdout).toContain('but may still be running');
    expect([(await finish(pod, place)).code, await lab.api.get(pod)]).toEqual([0, undefined]);
  });

  it.concurrent('sweep refuses a cluster that the kubeconfig shows to be running', async ({ expect }) => {
    const { user, proxy } = await stage();
    const run = await user.run(`sweep aws --cluster-name ${CLUSTER} --yes`);
    expect([run.code, proxy.writes()]).toEqual([1, []]);
    expect(run.stdout).toMatch(/is running: context lab answers[\s\S]*--even-if-running/);
    const expired = lab.kit.cluster.kubeconfigFor({ token: 'expired' }, {}, CLUSTER);
    const turnedAway = await user.run(`sweep aws --cluster-name ${CLUSTER} --yes --kubeconfig ${expired}`);
    expect([turnedAway.code, proxy.writes(), turnedAway.stdout]).toEqual([
      1,
      [],
      expect.stringContaining("has this cluster's name"),
    ]);
    const behindDeadProxy = lab.kit.cluster.kubeconfigFor(
      { token: 'x' },
      { 'proxy-url': 'http://127.0.0.1:9' },
      CLUSTER,
    );
    const unknown = await user.run(`sweep aws --cluster-name ${CLUSTER} --yes --kubeconfig ${behindDeadProxy}`);
    expect([unknown.code, proxy.writes()]).toEqual([1, []]);
    expect(unknown.stdout).toContain('may point at this cluster, and could not be read');
    const dead = await user.run(
      `sweep aws --cluster-name ${CLUSTER} --vpc ${site.network.vpc} --dry-run --server https://127.0.0.1:9`,
    );
    expect(dead.stdout).toMatch(/Plan:[\s\S]*could not show whether the cluster is running/);
  });

  it("sweep knows a running cluster by its group's untagged member, and says when Nodes are hidden", async ({
    expect,
  }) => {
    const { aws, name, user } = await stage();
    const network = await aws.network();
    const group = await scalingGroup(
      aws,
      network,
      owned(name),
      await MAKERS['launch template'](aws, network, owned(name)),
    );
    const { AutoScalingGroups } = await aws.scaling.describeAutoScalingGroups({ AutoScalingGroupNames: [group] });
    const host = await lab.api.create(node(AutoScalingGroups[0].Instances[0].InstanceId));
    const sweep = `sweep aws --cluster-name ${name} --dry-run`;
    const [seen, hidden] = await Promise.all([user.run(sweep), user.run(`${sweep} --as nobody`)]);
    await lab.api.delete(host);
    expect(seen.stdout).toContain('has its instances as Nodes');
    expect(hidden.output).toContain('its Nodes could not be listed');
  });

  it("sweep takes no volume from the kubeconfig's cluster, which bears the name or has adopted it", async ({
    expect,
  }) => {
    const { aws, direct, name, user } = await stage();
    const [adopted, unused] = [await aws.volume(owned(name)), await aws.volume(owned(name))];
    await lab.api.create(persistentVolume({ name: 'adopted' }, adopted, RETAIN));
    const sweep = `sweep aws --cluster-name ${name} --include-data --yes`;

    const named = await user.run(
      `${sweep} --kubeconfig ${lab.kit.cluster.kubeconfigFor({ token: lab.kit.cluster.token }, {}, name)}`,
    );
    expect([named.code, await direct.existing([unused])], named.output).toEqual([1, [unused]]);
    const run = await user.run(sweep);
    expect(await direct.existing([adopted, unused]), run.output).toEqual([adopted]);
    expect(run.output).toContain('persistentvolume/adopted');
  });

  it('sweep still keeps an adopted volume once the tunnel to its cluster has dropped', async ({ expect }) => {
    const { aws, direct, name, proxy, user } = await stage();
    const [adopted, unused] = [await aws.volume(owned(name)), await aws.volume(owned(name))];
    await lab.api.create(persistentVolume({ name }, adopted, RETAIN));
    const tunnel = await startTunnel();
    const kubeconfig = tunnel.leadTo(lab.kit.cluster);
    proxy.after = ({ action }) => void (action === 'DeleteVolume' && tunnel.close());

    const run = await user.run(`sweep aws --cluster-name ${name} --include-data --yes --kubeconfig ${kubeconfig}`);

    expect([run.code, await direct.existing([adopted, unused])], run.output).toEqual([0, [adopted]]);
  });

  it('orphans: what has no object goes, unless it is young, data, serving or another cluster’s', async ({ expect }) => {
    const { aws, direct, namespace } = await stage();
    const stack = (name: string, cluster = CLUSTER) => aws.ingressStack(site.network, cluster, `${namespace}/${name}`);
    const [orphan, live, serving, theirs] = [
      await stack('gone'),
      await stack('live'),
      await stack('twin'),
      await stack('gone', 'other'),
    ];
    await lab.kit.ingress(namespace, 'live');
    await aws.elb.registerTargets({
      TargetGroupArn: serving.targetGroup,
      Targets: [{ Id: await aws.instance(site.network, owned(CLUSTER)) }],
    });
    const disks = [
      await aws.volume({ ...owned(CLUSTER), CSIVolumeName: 'lost' }),
      await aws.volume({ ...owned(CLUSTER), CSIVolumeName: 'held' }),
      await aws.volume({ ...owned(CLUSTER), CSIVolumeName: 'rescued' }),
    ];
    await lab.api.create(persistentVolume({ name: 'held' }, disks[1], RETAIN));
    // In the middle of its rescue, a volume exists only as the saved copy.
    await lab.api.create({
      apiVersion: 'v1',
      kind: 'ConfigMap',
      metadata: { name: 'closeout-rescue-x', namespace: 'kube-system', labels: { 'closeout.dev/rescue': 'true' } },
      data: { object: JSON.stringify(persistentVolume({ name: 'rescued' }, disks[2], RETAIN)) },
    });
    const sweep = (olderThan: number, only: string[] = []) => sweepInProcess(lab.kit, lab.moto, { olderThan, only });

    const young = await sweep(600_000);
    expect(young.spared).toContainEqual(
      expect.objectContaining({
        id: orphan.group,
        madeFor: `Ingress ${namespace}/gone`,
        createdAt: expect.any(Number),
      }),
    );
    expect(await direct.partsOf(orphan)).toEqual(WHOLE_STACK);

    expect((await sweep(0)).spared).toEqual([
      expect.objectContaining({ id: disks[0], madeFor: 'PersistentVolume lost' }),
    ]);
    expect(await Promise.all([orphan, live, serving, theirs].map((parts) => direct.partsOf(parts)))).toEqual([
      CLEANED_STACK,
      WHOLE_STACK,
      WHOLE_STACK,
      WHOLE_STACK,
    ]);
    await sweep(0, disks);
    expect(await direct.existing(disks)).toEqual(disks.slice(1));
  });

  it("orphans: a class's group and a borrowed target group keep a load balancer, and a namesake Service hides none", async ({
    expect,
  }) => {
    const { aws, direct, namespace, user, finish } = await stage();
    const [metadata, apiGroup, kind] = [{ name: 'alb' }, 'elbv2.k8s.aws', 'IngressClassParams'];
    await lab.api.create({ apiVersion: `${apiGroup}/v1`, kind, metadata, spec: { group: { name: 'by-class' } } });
    const spec = { controller: 'ingress.k8s.aws/alb', parameters: { apiGroup, kind, ...metadata } };
    await lab.api.create({ apiVersion: 'networking.k8s.io/v1', kind: 'IngressClass', metadata, spec });
    await lab.kit.ingress(namespace, 'made-again');
    const grouped = await aws.ingressStack(site.network, CLUSTER, 'by-class');

    const lending = await aws.ingressStack(site.network, CLUSTER, `${namespace}/gone`);
    const TargetGroupArn = await aws.targetGroup(site.network, { team: 'edge' });
    await aws.listenerRule(lending.loadBalancer, TargetGroupArn, 1);
    await aws.elb.registerTargets({ TargetGroupArn, Targets: [{ Id: site.instance }] });

    const { uid } = (await lab.api.create(service(namespace))).metadata;
    const tags = { ...owned(CLUSTER), 'kubernetes.io/service-name': `${namespace}/web` };
    const [earlier, current] = [`a${'0'.repeat(31)}`, `a${uid.replaceAll('-', '')}`.slice(0, 32)];
    for (const name of [earlier, current]) await aws.classicLoadBalancer(site.network, tags, [], name);

    const { output } = await user.run('orphans --cloud aws --delete --yes --older-than 0s');
    expect([await direct.partsOf(grouped), await direct.partsOf(lending)]).toEqual([WHOLE_STACK, WHOLE_STACK]);
    expect([output.includes(earlier), output.includes(current)], output).toEqual([true, false]);
    expect(await direct.existing([earlier, current])).toEqual([earlier, current]);

    const leaving = await lab.kit.ingress(namespace, 'leaving', { finalizers: ['group.ingress.k8s.aws/by-class'] });
    await lab.api.delete(leaving);
    await aws.elb.addTags({
      ResourceArns: [grouped.targetGroup],
      Tags: tagList({ 'ingress.k8s.aws/resource': `${namespace}/made-again-app:80` }),
    });
    expect([(await finish(leaving)).code, await direct.partsOf(grouped)]).toEqual([0, WHOLE_STACK]);
  });

  it("names a group's load balancer that stays for an Ingress which holds no finalizer for it", async ({ expect }) => {
    const { aws, namespace } = await stage();
    const group = uniqueName('g');
    const finalizer = `group.ingress.k8s.aws/${group}`;
    const stack = await aws.ingressStack(site.network, CLUSTER, group);
    const Tags = tagList({ 'ingress.k8s.aws/resource': `${namespace}/last-app:80` });
    await aws.elb.addTags({ ResourceArns: [stack.targetGroup], Tags });
    const annotations = { 'alb.ingress.kubernetes.io/group.name': group };
    const moved = await lab.kit.ingress(namespace, 'moved', { annotations });
    await lab.api.patch(moved, { spec: { ingressClassName: 'nginx' } });
    const last = await lab.kit.ingress(namespace, 'last', { annotations, finalizers: [finalizer] });
    await lab.api.delete(last);
    const named = expect.objectContaining({ id: stack.loadBalancer, reason: expect.stringContaining('ingress/moved') });

    expect((await observationOf(lab.kit, lab.moto, last, finalizer)).spared).toContainEqual(named);
    await lab.api.patch(last, { metadata: { finalizers: null } });
    const { spared } = await sweepInProcess(lab.kit, lab.moto, { olderThan: 0, only: [stack.loadBalancer] });
    expect(spared).toContainEqual(named);
  });

  it("orphans: an earlier Service's rule stays while a live one has its node port", async ({ expect }) => {
    const { aws, direct, namespace } = await stage();
    const spec = { type: 'LoadBalancer', ports: [{ port: 80, nodePort: 30080 }] };
    await lab.api.create({ ...service(namespace), spec });
    const GroupId = await aws.securityGroup(site.network, owned(CLUSTER));
    const rules = [30080, 30081].map((port) => ({
      IpProtocol: 'tcp',
      FromPort: port,
      ToPort: port,
      IpRanges: [{ CidrIp: '0.0.0.0/0', Description: `kubernetes.io/rule/nlb/client=a${'3'.repeat(31)}` }],
    }));
    await aws.ec2.authorizeSecurityGroupIngress({ GroupId, IpPermissions: [...rules, mtuRule()] });

    const { spared } = await sweepInProcess(lab.kit, lab.moto, { olderThan: 0, only: [] });

    const [nodes] = (await direct.ec2.describeSecurityGroups({ GroupIds: [GroupId] })).SecurityGroups;
    expect(nodes.IpPermissions.map(({ FromPort }) => FromPort)).toEqual([30080, 3]);
    expect(spared).toContainEqual(expect.objectContaining({ reason: expect.stringContaining('service/web') }));

    // The same holds for finish, where the earlier Service has given the port up and is still being deleted.
    const earlier = await deleting({ ...service(namespace), metadata: { name: 'earlier', namespace } }, CLEANUP);
    const Description = `kubernetes.io/rule/nlb/client=${balancerNameOf(earlier)}`;
    const IpPermissions = [{ ...rules[0], IpRanges: [{ CidrIp: '192.0.2.0/24', Description }] }];
    await aws.ec2.authorizeSecurityGroupIngress({ GroupId, IpPermissions });
    const { resources } = await observationOf(lab.kit, lab.moto, earlier, CLEANUP);
    expect(resources.map(({ kept }) => kept)).toEqual([expect.stringContaining('service/web')]);
  });

  it("a rule for health checks stays while another Service's load balancer checks the same port", async ({
    expect,
  }) => {
    const { aws, direct, namespace, finish } = await stage();
    const balance = async (object: Manifest, HealthCheckPort: string) => {
      const tags = { ...owned(CLUSTER), 'kubernetes.io/service-name': `${namespace}/${object.metadata.name}` };
      const LoadBalancerArn = await aws.networkLoadBalancer(site.network, tags, [], balancerNameOf(object));
      const TargetGroupArn = await aws.targetGroup(site.network, tags);
      await aws.elb.modifyTargetGroup({ TargetGroupArn, HealthCheckPort });
      const DefaultActions = [{ Type: 'forward' as const, TargetGroupArn }];
      await aws.elb.createListener({ LoadBalancerArn, Protocol: 'TCP', Port: 80, DefaultActions });
      return LoadBalancerArn;
    };
    const live = await lab.api.create({ ...service(namespace), spec: { type: 'LoadBalancer', ports: [{ port: 80 }] } });
    const first = await deleting({ ...service(namespace), metadata: { name: 'first', namespace } }, CLEANUP);
    const balancers = [await balance(live, '10256'), await balance(first, '10256')];
    const GroupId = await aws.securityGroup(site.network, owned(CLUSTER));
    const IpPermissions = [10256, 10254].map((port) => ({
      IpProtocol: 'tcp',
      FromPort: port,
      ToPort: port,
      IpRanges: [{ CidrIp: '10.0.0.0/20', Description: `kubernetes.io/rule/nlb/health=${balancerNameOf(first)}` }],
    }));
    await aws.ec2.authorizeSecurityGroupIngress({ GroupId, IpPermissions });
    const openPorts = async () =>
      (await direct.ec2.describeSecurityGroups({ GroupIds: [GroupId] })).SecurityGroups[0].IpPermissions.map(
        ({ FromPort }) => FromPort,
      );

    const run = await finish(first, `--take-over ${CLEANUP}`);
    expect([run.code, await direct.existing(balancers), await openPorts()], run.output).toEqual([
      0,
      [balancers[0]],
      [10256],
    ]);
    expect(run.output).toContain(balancerNameOf(live));
    await sweepInProcess(lab.kit, lab.moto, { olderThan: 0, only: [] });
    expect(await openPorts()).toEqual([10256]);
  });

  it("orphans: the cloud provider's untagged parts go with their load balancer, and a lone target group is named", async ({
    expect,
  }) => {
    const { aws, direct, namespace } = await stage();
    const tags = (name: string) => ({ ...owned(CLUSTER), 'kubernetes.io/service-name': `${namespace}/${name}` });
    const { uid } = (await lab.api.create(service(namespace))).metadata;
    const [gone, live, theirs] = ['1'.repeat(32), uid, '2'.repeat(32)].map((id) =>
      `a${id.replaceAll('-', '')}`.slice(0, 32),
    );
    const { GroupId: managed } = await aws.ec2.createSecurityGroup({
      VpcId: site.network.vpc,
      GroupName: uniqueName('k8s-gone'),
      Description: '[k8s] Managed SecurityGroup for LoadBalancer',
    });
    await aws.tag([managed], owned(CLUSTER));
    const balancers = [
      await aws.networkLoadBalancer(site.network, tags('gone'), [managed], gone),
      await aws.networkLoadBalancer(site.network, owned('other'), [], theirs),
    ];
    const GroupId = await aws.securityGroup(site.network, owned(CLUSTER));
    const IpPermissions = [gone, live, theirs].map((name, port) => ({
      IpProtocol: 'tcp',
      FromPort: 30000 + port,
      ToPort: 30000 + port,
      IpRanges: [{ CidrIp: '0.0.0.0/0', Description: `kubernetes.io/rule/nlb/client=${name}` }],
    }));
    await aws.ec2.authorizeSecurityGroupIngress({ GroupId, IpPermissions });
    const lone = await aws.targetGroup(site.network, tags('web'));

    const { resources } = await sweepInProcess(lab.kit, lab.moto, { olderThan: 0, only: [] });

    const [nodes] = (await direct.ec2.describeSecurityGroups({ GroupIds: [GroupId] })).SecurityGroups;
    expect(nodes.IpPermissions.map(({ FromPort }) => FromPort)).toEqual([30001, 30002]);
    expect(await direct.existing([...balancers, managed, lone])).toEqual([balancers[1], lone]);
    expect(resources).toContainEqual(expect.objectContaining({ id: lone, kept: expect.any(String) }));
  });

  // It gives the cluster's name a second VPC, so it comes after the sweeps.
  it("names what has an Ingress's tags in another VPC than the Nodes', and leaves it", async ({ expect }) => {
    const { aws, direct, namespace, finish } = await stage();
    const stack = await aws.ingressStack(await aws.network(), CLUSTER, `${namespace}/web`);
    const ingress = await lab.kit.ingress(namespace, 'web', { finalizers: ['ingress.k8s.aws/resources'] });
    await lab.api.delete(ingress);
    const report = (loadBalancer: object | null) => lab.api.patch(ingress, { status: { loadBalancer } }, '/status');
    await report({ ingress: [{ hostname: stack.hostname }] });
    const refused = await finish(ingress);
    expect([refused.code, refused.stdout]).toEqual([1, expect.stringContaining(`not in ${site.network.vpc}`)]);
    await report(null);

    const run = await finish(ingress, '-o json');

    expect([run.code, await direct.partsOf(stack)], run.output).toEqual([0, WHOLE_STACK]);
    expect(run.json().kept.map(({ id }) => id)).toEqual([stack.loadBalancer, stack.targetGroup, stack.group]);
  });

  it('a resumed run keeps the instance of a Node that has registered again', async ({ expect }) => {
    const { aws, direct, finish, proxy } = await stage();
    const instance = await aws.instance(site.network, { ...owned(CLUSTER), 'karpenter.sh/nodeclaim': 'resumed' });
    const status = { providerID: providerId(instance) };
    const manifest = { apiVersion: 'karpenter.sh/v1', kind: 'NodeClaim', metadata: { name: 'resumed' }, status };
    const claim = await deleting(manifest, 'karpenter.sh/termination');
    proxy.before = ({ isWrite }) =>
      isWrite ? { code: 'UnauthorizedOperation', message: 'no', status: 403 } : undefined;
    await finish(claim);
    proxy.before = () => undefined;
    await lab.api.patch(claim, { metadata: { finalizers: null } });
    const host = await lab.api.create(node(instance));

    const held = await finish(claim);
    expect([held.code, await direct.existing([instance])], held.output).toEqual([1, [instance]]);
    expect(held.stdout).toContain(`claimed by the live node/${host.metadata.name}`);
    await lab.api.delete(host);
    const run = await finish(claim);
    expect([run.code, await direct.existing([instance, site.instance])], run.output).toEqual([0, [site.instance]]);
  });

  it.for(['stripped', 'rescued', 'recreated'])(
    'no run resumes what is abandoned, on a NodeClaim that was %s',
    async (name, { expect }) => {
      const { aws, direct, finish, proxy, user } = await stage();
      const instance = await aws.instance(site.network, { ...owned(CLUSTER), 'karpenter.sh/nodeclaim': name });
      const status = { providerID: providerId(instance) };
      const manifest = { apiVersion: 'karpenter.sh/v1', kind: 'NodeClaim', metadata: { name }, status };
      const claim = await deleting(manifest, 'karpenter.sh/termination');
      proxy.before = ({ isWrite }) =>
        isWrite ? { code: 'UnauthorizedOperation', message: 'no', status: 403 } : undefined;
      await finish(claim);
      proxy.before = () => undefined;
      if (name !== 'rescued') await lab.api.patch(claim, { metadata: { finalizers: null } });
      if (name === 'recreated') await deleting(manifest, 'karpenter.sh/termination');
      if (name === 'rescued') {
        const rescue = await user.run(`rescue nodeclaim/${name} --take-over karpenter.sh/termination --yes`);
        expect(rescue.code, rescue.output).toBe(0);
        await lab.api.delete(manifest);
      }

      const run = await user.run(`finish nodeclaim/${name} --abandon karpenter.sh/termination --yes`);

      expect(await direct.existing([instance]), run.output).toEqual([instance]);
      expect(run.code, run.output).toBe(name === 'rescued' ? 0 : 1);
      expect(run.stdout).toContain(instance);
      expect(run.stdout.includes('without --abandon')).toBe(name === 'stripped');
      expect(run.stdout).not.toMatch(/without --abandon.*Then:/s);
      const next = await finish(claim);
      expect([next.code, await direct.existing([instance])], next.output).toEqual([
        // The first object's cleanup is still unfinished, and its instance still there.
        name === 'recreated' ? 1 : 0,
        name === 'stripped' ? [] : [instance],
      ]);
    },
  );

  it('a NodeClaim that goes with its CRD keeps its instance, until the user says otherwise', async ({ expect }) => {
    const { aws, direct, finish, namespace, user } = await stage();
    const launch = async (name: string) => {
      const instance = await aws.instance(site.network, { ...owned(CLUSTER), 'karpenter.sh/nodeclaim': name });
      const claim = await lab.api.create({
        apiVersion: 'karpenter.sh/v1',
        kind: 'NodeClaim',
        metadata: { name, finalizers: ['karpenter.sh/termination'] },
        status: { providerID: providerId(instance) },
      });
      return { instance, claim };
    };
    const all = await Promise.all(['taken', 'ended', 'named', 'kept', 'last'].map(launch));
    const [taken, ended, named, kept, last] = all;
    const left = () => direct.existing(all.map(({ instance }) => instance));
    await aws.ec2.terminateInstances({ InstanceIds: [ended.instance] });
    const crd = {
      apiVersion: 'apiextensions.k8s.io/v1',
      kind: 'CustomResourceDefinition',
      metadata: { name: 'nodeclaims.karpenter.sh' },
    };
    const annotations = { 'meta.helm.sh/release-name': 'crds', 'meta.helm.sh/release-namespace': namespace };
    const labels = { 'app.kubernetes.io/managed-by': 'Helm' };
    const { spec } = await lab.api.patch(crd, { metadata: { labels, annotations } });
    await lab.kit.cluster.helm('install', 'crds', chart([{ ...crd, spec }]), '-n', namespace);
    await lab.api.delete(crd);
    for (const { claim } of all) await lab.api.deleting(claim);

    const whole = await finish(crd);
    expect([whole.code, await left(), await lab.api.get(ended.claim)], whole.output).toEqual([
      1,
      [taken, named, kept, last].map(({ instance }) => instance),
      undefined,
    ]);
    // As `helm uninstall --wait` leaves it when it is interrupted.
    const record = { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'sh.helm.release.v1.crds.v1', namespace } };
    await lab.api.patch(record, { metadata: { labels: { status: 'uninstalling' } } });
    const release = `--helm-release crds -n ${namespace}`;
    for (const line of [`finish ${release} --older-than 0s`, `delete ${release}`]) {
      const { code, output } = await user.run(`${line} --yes`);
      expect([code, (await left()).length], output).toEqual([1, 4]);
      expect(output).toContain('--take-over karpenter.sh/termination');
      await lab.api.delete(record).catch(() => undefined);
    }
    expect((await user.run(`delete ${release} --managed=delete --dry-run`)).stdout).toContain(last.instance);
    const groups = ['', 'apps', 'coordination.k8s.io', 'policy', 'karpenter.sh'];
    const narrow = await lab.kit.userWith([{ apiGroups: groups, resources: ['*'], verbs: ['*'] }]);
    for (const flags of ['', `--as ${narrow}`]) {
      const { code, stdout } = await finish(taken.claim, flags);
      expect([code, stdout]).toEqual([1, expect.stringContaining('its CRD nodeclaims.karpenter.sh is being deleted')]);
      expect(stdout).toMatch(/finish nodeclaim\S*\/taken .*--take-over karpenter.sh\/termination/);
    }
    await finish(taken.claim, '--take-over karpenter.sh/termination');
    await finish(kept.claim, '--abandon karpenter.sh/termination');
    const deleted = await user.run('delete nodeclaim/named --yes');
    expect(await left(), deleted.output).toEqual([kept.instance, last.instance]);
    const run = await user.run('delete crd/nodeclaims.karpenter.sh --yes');
    expect([run.code, await left()], run.output).toEqual([0, [kept.instance]]);
  });
});
