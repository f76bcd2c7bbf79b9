import { User } from '../cli.ts';
import { uniqueName } from '../kit.ts';
import { ACCOUNT } from './clients.ts';
import { AwsKit, type Network, owned, type Tags, tagList } from './kit.ts';
import type { Moto } from './moto.ts';
import { AwsProxy } from './proxy.ts';

export const capaOwned = (cluster: string): Tags => ({
  [`sigs.k8s.io/cluster-api-provider-aws/cluster/${cluster}`]: 'owned',
});

const REGIONS = [
  'us-east-1',
  'us-east-2',
  'us-west-2',
  'eu-central-1',
  'eu-west-2',
  'eu-west-3',
  'eu-north-1',
  'ap-south-1',
  'ap-southeast-1',
  'ap-southeast-2',
  'ap-northeast-2',
  'ca-central-1',
  'sa-east-1',
];
let regionsTaken = 0;

/** A sweep lists a whole region, so each test takes the next, behind a proxy of its own. */
export async function stageRegion(moto: Moto, region = REGIONS[regionsTaken++ % REGIONS.length]) {
  const proxy = await AwsProxy.start(moto);
  const env = proxy.env(ACCOUNT, region);
  const name = `${uniqueName('c')}x`;
  const user = new User(env);
  return {
    proxy,
    env,
    region,
    name,
    user,
    aws: new AwsKit(proxy.url, region),
    direct: new AwsKit(moto.url, region),
    /** Runs a sweep, with a call log that holds nothing else. */
    sweep(flags = '') {
      proxy.calls.length = 0;
      return user.run(`sweep aws --cluster-name ${name} --yes ${flags}`.trim());
    },
  };
}

/** A VPC whose first subnet goes out through a NAT gateway in its second. */
export async function stageNetwork(aws: AwsKit, tags: Tags) {
  const { ec2 } = aws;
  const network = await aws.network();
  const { vpc: VpcId, subnets } = network;
  const gateway = (await ec2.createInternetGateway({})).InternetGateway?.InternetGatewayId as string;
  await ec2.attachInternetGateway({ InternetGatewayId: gateway, VpcId });
  const address = (await ec2.allocateAddress({ Domain: 'vpc' })).AllocationId as string;
  const nat = (await ec2.createNatGateway({ SubnetId: subnets[1], AllocationId: address })).NatGateway
    ?.NatGatewayId as string;
  const tables: string[] = [];
  for (const [SubnetId, target] of [
    [subnets[0], { NatGatewayId: nat }],
    [subnets[1], { GatewayId: gateway }],
  ] as const) {
    const RouteTableId = (await ec2.createRouteTable({ VpcId })).RouteTable?.RouteTableId as string;
    await ec2.createRoute({ RouteTableId, DestinationCidrBlock: '0.0.0.0/0', ...target });
    await ec2.associateRouteTable({ RouteTableId, SubnetId });
    tables.push(RouteTableId);
  }
  // As for NAT64, the gateway's own subnet routes back to it.
  await ec2.createRoute({ RouteTableId: tables[1], DestinationCidrBlock: '192.0.0.0/29', NatGatewayId: nat });
  const ids = [VpcId, ...subnets, gateway, address, nat, ...tables];
  await aws.tag(ids, tags);
  return { ...network, ids };
}

type Maker = (aws: AwsKit, network: Network, tags: Tags) => Promise<string>;

const tagged =
  (make: (aws: AwsKit, network: Network) => Promise<string | undefined>): Maker =>
  async (aws, network, tags) => {
    const id = (await make(aws, network)) as string;
    await aws.tag([id], tags);
    return id;
  };

async function launchTemplate({ ec2 }: AwsKit, _network: Network, tags: Tags) {
  const { LaunchTemplate } = await ec2.createLaunchTemplate({
    LaunchTemplateName: uniqueName('template'),
    LaunchTemplateData: { ImageId: 'ami-12345678', InstanceType: 't3.small' },
    TagSpecifications: [{ ResourceType: 'launch-template', Tags: tagList(tags) }],
  });
  return LaunchTemplate?.LaunchTemplateId as string;
}

export async function scalingGroup(aws: AwsKit, network: Network, tags: Tags, template?: string) {
  const AutoScalingGroupName = uniqueName('nodes');
  await aws.scaling.createAutoScalingGroup({
    AutoScalingGroupName,
    LaunchTemplate: {
      LaunchTemplateId: template ?? (await launchTemplate(aws, network, { purpose: 'lab' })),
      Version: '1',
    },
    MinSize: template ? 1 : 0,
    MaxSize: 1,
    VPCZoneIdentifier: network.subnets[0],
    Tags: tagList(tags).map((tag) => ({ ...tag, PropagateAtLaunch: false })),
  });
  return AutoScalingGroupName;
}

/** Makes one resource of each type that a sweep deletes, by the type's name. */
export const MAKERS: Record<string, Maker> = {
  'Auto Scaling group': scalingGroup,
  instance: (aws, network, tags) => aws.instance(network, tags),
  'launch template': launchTemplate,
  'load balancer': (aws, network, tags) => aws.networkLoadBalancer(network, tags),
  'classic load balancer': (aws, network, tags) => aws.classicLoadBalancer(network, tags, []),
  'target group': (aws, network, tags) => aws.targetGroup(network, tags),
  'network interface': tagged(
    async ({ ec2 }, { subnets }) =>
      (await ec2.createNetworkInterface({ SubnetId: subnets[0] })).NetworkInterface?.NetworkInterfaceId,
  ),
  'security group': (aws, network, tags) => aws.securityGroup(network, tags),
  'endpoint service': tagged(async (aws, network) => {
    const NetworkLoadBalancerArns = [await aws.networkLoadBalancer(network, { purpose: 'lab' })];
    return (await aws.ec2.createVpcEndpointServiceConfiguration({ NetworkLoadBalancerArns })).ServiceConfiguration
      ?.ServiceId;
  }),
  endpoint: tagged(async ({ ec2, region }, { vpc, subnets }) => {
    const input = { VpcId: vpc, ServiceName: `com.amazonaws.${region}.sts`, SubnetIds: [subnets[0]] };
    return (await ec2.createVpcEndpoint({ ...input, VpcEndpointType: 'Interface' })).VpcEndpoint?.VpcEndpointId;
  }),
  'NAT gateway': tagged(async ({ ec2 }, { subnets }) => {
    const { AllocationId } = await ec2.allocateAddress({ Domain: 'vpc' });
    return (await ec2.createNatGateway({ SubnetId: subnets[1], AllocationId })).NatGateway?.NatGatewayId;
  }),
  address: tagged(async ({ ec2 }) => (await ec2.allocateAddress({ Domain: 'vpc' })).AllocationId),
  'internet gateway': tagged(
    async ({ ec2 }) => (await ec2.createInternetGateway({})).InternetGateway?.InternetGatewayId,
  ),
  'egress-only gateway': async ({ ec2 }, { vpc }, tags) => {
    const TagSpecifications = [{ ResourceType: 'egress-only-internet-gateway' as const, Tags: tagList(tags) }];
    return (await ec2.createEgressOnlyInternetGateway({ VpcId: vpc, TagSpecifications })).EgressOnlyInternetGateway
      ?.EgressOnlyInternetGatewayId as string;
  },
  'route table': tagged(
    async ({ ec2 }, { vpc }) => (await ec2.createRouteTable({ VpcId: vpc })).RouteTable?.RouteTableId,
  ),
  'network ACL': tagged(
    async ({ ec2 }, { vpc }) => (await ec2.createNetworkAcl({ VpcId: vpc })).NetworkAcl?.NetworkAclId,
  ),
  subnet: tagged(
    async ({ ec2 }, { vpc }) =>
      (await ec2.createSubnet({ VpcId: vpc, CidrBlock: `10.0.${100 + subnetsMade++}.0/24` })).Subnet?.SubnetId,
  ),
  VPC: tagged(async ({ ec2 }) => (await ec2.createVpc({ CidrBlock: '10.1.0.0/16' })).Vpc?.VpcId),
  volume: (aws, _network, tags) => aws.volume(tags),
  snapshot: tagged(async (aws) => (await aws.ec2.createSnapshot({ VolumeId: await aws.volume({}) })).SnapshotId),
};
let subnetsMade = 0;

/** A cluster with every type that a sweep deletes, under every family of tags. */
export async function stageCluster(aws: AwsKit, name: string) {
  const network = await stageNetwork(aws, capaOwned(name));
  const make = (type: string, tags: Tags) => MAKERS[type](aws, network, tags);
  const nodes = await aws.securityGroup(network, owned(name));
  const elbGroup = await aws.securityGroup(network, { KubernetesCluster: name }, uniqueName('k8s-elb-a'));
  await aws.allow(nodes, elbGroup);
  await aws.allow(elbGroup, nodes);
  const instance = await aws.instance(network, { 'eks:eks-cluster-name': name, 'karpenter.sh/nodepool': 'default' }, [
    nodes,
  ]);
  const cni = async () => {
    const input = { SubnetId: network.subnets[0], Groups: [nodes], Description: `aws-K8S-${instance}` };
    return (await aws.ec2.createNetworkInterface(input)).NetworkInterface?.NetworkInterfaceId as string;
  };
  const [attached, leaked] = [await cni(), await cni()];
  await aws.ec2.attachNetworkInterface({ NetworkInterfaceId: attached, InstanceId: instance, DeviceIndex: 1 });
  const template = await make('launch template', owned(name));
  const stack = await aws.ingressStack(network, name, 'shop/web');
  await aws.tag([stack.nodeGroup], capaOwned(name));
  const workloads = [
    ...[
      nodes,
      elbGroup,
      instance,
      attached,
      leaked,
      template,
      stack.loadBalancer,
      stack.targetGroup,
      stack.group,
      stack.nodeGroup,
    ],
    await scalingGroup(aws, network, { 'eks:cluster-name': name }, template),
    await aws.classicLoadBalancer(network, owned(name), [elbGroup]),
    await make('load balancer', { 'ingress.k8s.aws/cluster': name }),
    await make('network interface', { 'cluster.k8s.amazonaws.com/name': name }),
  ];
  for (const type of ['endpoint', 'egress-only gateway', 'network ACL'])
    network.ids.push(await make(type, capaOwned(name)));
  const data = [
    await aws.volume({ 'ebs.csi.aws.com/cluster-name': name }, instance),
    await make('snapshot', owned(name)),
  ];
  return { network, workloads, data, instance, nodes, elbGroup, all: [...network.ids, ...workloads, ...data] };
}
