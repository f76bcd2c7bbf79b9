import type { Manifest } from '../api.ts';
import { uniqueName } from '../kit.ts';
import { type AwsClients, clientsAt, REGION } from './clients.ts';

const KEYS_BY_PREFIX: Record<string, string> = {
  i: 'InstanceId',
  sg: 'GroupId',
  nat: 'NatGatewayId',
  eipalloc: 'AllocationId',
  igw: 'InternetGatewayId',
  rtb: 'RouteTableId',
  subnet: 'SubnetId',
  vpc: 'VpcId',
  vol: 'VolumeId',
};

export type Network = Awaited<ReturnType<AwsKit['network']>>;
export type Stack = Awaited<ReturnType<AwsKit['ingressStack']>>;

export type Tags = Record<string, string>;

export const owned = (cluster: string): Tags => ({ [`kubernetes.io/cluster/${cluster}`]: 'owned' });

export function tagList(tags: Tags) {
  return Object.entries(tags).map(([Key, Value]) => ({ Key, Value }));
}

/** Stages what controllers leave in an account, and reads back what is still there. */
export class AwsKit {
  readonly ec2: AwsClients['ec2'];
  readonly elb: AwsClients['elb'];
  readonly classic: AwsClients['classic'];
  readonly scaling: AwsClients['scaling'];
  readonly eks: AwsClients['eks'];
  readonly region: string;

  constructor(endpoint: string, region = REGION) {
    ({
      ec2: this.ec2,
      elb: this.elb,
      classic: this.classic,
      scaling: this.scaling,
      eks: this.eks,
    } = clientsAt(endpoint, region));
    this.region = region;
  }

  async tag(ids: (string | undefined)[], tags: Tags) {
    if (Object.keys(tags).length > 0) await this.ec2.createTags({ Resources: ids as string[], Tags: tagList(tags) });
  }

  /** Lets `peer`'s members into `group`. */
  async allow(group: string, peer: string) {
    const IpPermissions = [{ IpProtocol: 'tcp', FromPort: 443, ToPort: 443, UserIdGroupPairs: [{ GroupId: peer }] }];
    await this.ec2.authorizeSecurityGroupIngress({ GroupId: group, IpPermissions });
  }

  async volume(tags: Tags, instance?: string): Promise<string> {
    const { VolumeId = '' } = await this.ec2.createVolume({ AvailabilityZone: `${this.region}a`, Size: 1 });
    await this.tag([VolumeId], tags);
    if (instance) await this.ec2.attachVolume({ VolumeId, InstanceId: instance, Device: '/dev/sdf' });
    return VolumeId;
  }

  async targetGroup({ vpc }: Network, tags: Tags, Name = uniqueName('targets')): Promise<string> {
    const { TargetGroups } = await this.elb.createTargetGroup({
      Name,
      Protocol: 'HTTP',
      Port: 80,
      VpcId: vpc,
      Tags: tagList(tags),
    });
    return TargetGroups?.[0]?.TargetGroupArn as string;
  }

  async classicLoadBalancer({ subnets }: Network, tags: Tags, groups: string[], name = uniqueName('classic')) {
    const Listeners = [{ Protocol: 'TCP', LoadBalancerPort: 80, InstancePort: 30080 }];
    await this.classic.createLoadBalancer({
      LoadBalancerName: name,
      Listeners,
      Subnets: subnets,
      SecurityGroups: groups,
      Tags: tagList(tags),
    });
    return name;
  }

  async networkLoadBalancer({ subnets }: Network, tags: Tags, groups: string[] = [], Name = uniqueName('nlb')) {
    const { LoadBalancers } = await this.elb.createLoadBalancer({
      Name,
      Type: 'network',
      Subnets: subnets,
      SecurityGroups: groups,
      Tags: tagList(tags),
    });
    return LoadBalancers?.[0]?.LoadBalancerArn as string;
  }

  async listenerRule(LoadBalancerArn: string, TargetGroupArn: string, Priority: number): Promise<string> {
    const { Listeners } = await this.elb.describeListeners({ LoadBalancerArn });
    const { Rules } = await this.elb.createRule({
      ListenerArn: Listeners?.[0]?.ListenerArn,
      Priority,
      Conditions: [{ Field: 'path-pattern', Values: [`/${Priority}`] }],
      Actions: [{ Type: 'forward', TargetGroupArn }],
    });
    return Rules?.[0]?.RuleArn as string;
  }

  /** Those of these ids that still exist, read with no help from the product. */
  async existing(ids: string[]): Promise<string[]> {
    const { ec2, elb } = this;
    const isAlive = ({ State }: Manifest) => !['terminated', 'deleted'].includes(State?.Name ?? State);
    const lists: Record<string, () => Promise<Manifest[] | undefined>> = {
      InstanceId: async () =>
        (await ec2.describeInstances({})).Reservations?.flatMap(({ Instances = [] }) => Instances),
      LaunchTemplateId: async () => (await ec2.describeLaunchTemplates({})).LaunchTemplates,
      NetworkInterfaceId: async () => (await ec2.describeNetworkInterfaces({})).NetworkInterfaces,
      GroupId: async () => (await ec2.describeSecurityGroups({})).SecurityGroups,
      VpcEndpointId: async () => (await ec2.describeVpcEndpoints({})).VpcEndpoints,
      ServiceId: async () => (await ec2.describeVpcEndpointServiceConfigurations({})).ServiceConfigurations,
      NatGatewayId: async () => (await ec2.describeNatGateways({})).NatGateways,
      AllocationId: async () => (await ec2.describeAddresses({})).Addresses,
      InternetGatewayId: async () => (await ec2.describeInternetGateways({})).InternetGateways,
      EgressOnlyInternetGatewayId: async () =>
        (await ec2.describeEgressOnlyInternetGateways({})).EgressOnlyInternetGateways,
      RouteTableId: async () => (await ec2.describeRouteTables({})).RouteTables,
      NetworkAclId: async () => (await ec2.describeNetworkAcls({})).NetworkAcls,
      SubnetId: async () => (await ec2.describeSubnets({})).Subnets,
      VpcId: async () => (await ec2.describeVpcs({})).Vpcs,
      VolumeId: async () => (await ec2.describeVolumes({})).Volumes,
      SnapshotId: async () => (await ec2.describeSnapshots({ OwnerIds: ['self'] })).Snapshots,
      LoadBalancerArn: async () => (await elb.describeLoadBalancers({ PageSize: 400 })).LoadBalancers,
      TargetGroupArn: async () => (await elb.describeTargetGroups({})).TargetGroups,
      LoadBalancerName: async () => (await this.classic.describeLoadBalancers({})).LoadBalancerDescriptions,
      AutoScalingGroupName: async () => (await this.scaling.describeAutoScalingGroups({})).AutoScalingGroups,
    };
    // Each listing costs moto some milliseconds, and an EC2 id shows its type.
    const keys = ids.flatMap((id) => KEYS_BY_PREFIX[id.replace(/-[0-9a-f]+$/, '')] ?? Object.keys(lists));
    const there = await Promise.all(
      Object.entries(lists)
        .filter(([key]) => keys.includes(key))
        .map(async ([key, list]) => ((await list()) ?? []).filter(isAlive).map((item) => item[key])),
    );
    const all = new Set(there.flat());
    return ids.filter((id) => all.has(id));
  }

  async network() {
    const vpc = (await this.ec2.createVpc({ CidrBlock: '10.0.0.0/16' })).Vpc?.VpcId as string;
    const subnet = async (zone: string, n: number) =>
      (
        await this.ec2.createSubnet({
          VpcId: vpc,
          CidrBlock: `10.0.${n * 16}.0/20`,
          AvailabilityZone: this.region + zone,
        })
      ).Subnet?.SubnetId as string;
    return { vpc, subnets: [await subnet('a', 0), await subnet('b', 1)] };
  }

  async securityGroup({ vpc }: Network, tags: Tags = {}, name = uniqueName('group')): Promise<string> {
    const TagSpecifications =
      Object.keys(tags).length > 0 ? [{ ResourceType: 'security-group' as const, Tags: tagList(tags) }] : undefined;
    return (await this.ec2.createSecurityGroup({ VpcId: vpc, GroupName: name, Description: name, TagSpecifications }))
      .GroupId as string;
  }

  async instance({ subnets }: Network, tags: Tags, groups?: string[]): Promise<string> {
    const TagSpecifications = [{ ResourceType: 'instance' as const, Tags: tagList({ purpose: 'lab', ...tags }) }];
    const { Instances } = await this.ec2.runInstances({
      ImageId: 'ami-12345678',
      MinCount: 1,
      MaxCount: 1,
      SubnetId: subnets[0],
      SecurityGroupIds: groups,
      TagSpecifications,
    });
    return Instances?.[0]?.InstanceId as string;
  }

  /** What the AWS Load Balancer Controller makes for one Ingress, and a node group with one rule that is its, and one that is not. */
  async ingressStack(
    network: Network,
    cluster: string,
    stack: string,
    { tag = 'ingress.k8s.aws/stack', groups = [] as string[] } = {},
  ) {
    const tags = { 'elbv2.k8s.aws/cluster': cluster, [tag]: stack };
    const Name = uniqueName(`k8s-${stack.replace('/', '-').slice(0, 20)}`);
    const group = await this.securityGroup(network, tags, Name);
    const nodeGroup = await this.securityGroup(network, {}, uniqueName('nodes'));
    const ports = { IpProtocol: 'tcp', FromPort: 8080, ToPort: 8080 };
    await this.ec2.authorizeSecurityGroupIngress({
      GroupId: nodeGroup,
      IpPermissions: [{ ...ports, UserIdGroupPairs: [{ GroupId: group }], IpRanges: [{ CidrIp: '10.9.0.0/16' }] }],
    });
    const targetGroup = await this.targetGroup(network, tags, Name);
    const { LoadBalancers } = await this.elb.createLoadBalancer({
      Name,
      Subnets: network.subnets,
      SecurityGroups: [group, ...groups],
      Tags: tagList(tags),
    });
    const loadBalancer = LoadBalancers?.[0]?.LoadBalancerArn as string;
    await this.elb.createListener({
      LoadBalancerArn: loadBalancer,
      Protocol: 'HTTP',
      Port: 80,
      DefaultActions: [{ Type: 'forward', TargetGroupArn: targetGroup }],
    });
    return { loadBalancer, targetGroup, group, nodeGroup, hostname: LoadBalancers?.[0]?.DNSName as string };
  }

  /** Which parts of a stack still exist. */
  async partsOf(stack: Stack): Promise<string[]> {
    const [{ LoadBalancers = [] }, { TargetGroups = [] }, { SecurityGroups = [] }] = await Promise.all([
      this.elb.describeLoadBalancers({ PageSize: 400 }),
      this.elb.describeTargetGroups({}),
      this.ec2.describeSecurityGroups({ Filters: [{ Name: 'group-id', Values: [stack.group, stack.nodeGroup] }] }),
    ]);
    const rules = SecurityGroups.find(({ GroupId }) => GroupId === stack.nodeGroup)?.IpPermissions ?? [];
    const exists = {
      'load balancer': LoadBalancers.some(({ LoadBalancerArn }) => LoadBalancerArn === stack.loadBalancer),
      'target group': TargetGroups.some(({ TargetGroupArn }) => TargetGroupArn === stack.targetGroup),
      'security group': SecurityGroups.some(({ GroupId }) => GroupId === stack.group),
      'node rule': rules.some(({ UserIdGroupPairs }) => UserIdGroupPairs?.length),
      'unrelated rule': rules.some(({ IpRanges }) => IpRanges?.length),
    };
    return Object.entries(exists).flatMap(([part, isThere]) => (isThere ? part : []));
  }
}

export const WHOLE_STACK = ['load balancer', 'target group', 'security group', 'node rule', 'unrelated rule'];
export const CLEANED_STACK = ['unrelated rule'];
