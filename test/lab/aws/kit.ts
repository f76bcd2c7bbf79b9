import { uniqueName } from '../kit.ts';
import { type AwsClients, clientsAt, REGION } from './clients.ts';

export type Network = Awaited<ReturnType<AwsKit['network']>>;
export type Stack = Awaited<ReturnType<AwsKit['ingressStack']>>;

export function tagList(tags: Record<string, string>) {
  return Object.entries(tags).map(([Key, Value]) => ({ Key, Value }));
}

/** Stages what controllers leave in an account, and reads back what is still there. */
export class AwsKit {
  readonly ec2: AwsClients['ec2'];
  readonly elb: AwsClients['elb'];

  constructor(endpoint: string) {
    ({ ec2: this.ec2, elb: this.elb } = clientsAt(endpoint));
  }

  async network() {
    const vpc = (await this.ec2.createVpc({ CidrBlock: '10.0.0.0/16' })).Vpc?.VpcId as string;
    const subnet = async (zone: string, n: number) =>
      (await this.ec2.createSubnet({ VpcId: vpc, CidrBlock: `10.0.${n * 16}.0/20`, AvailabilityZone: REGION + zone }))
        .Subnet?.SubnetId as string;
    return { vpc, subnets: [await subnet('a', 0), await subnet('b', 1)] };
  }

  async securityGroup(
    { vpc }: Network,
    tags: Record<string, string> = {},
    name = uniqueName('group'),
  ): Promise<string> {
    const TagSpecifications =
      Object.keys(tags).length > 0 ? [{ ResourceType: 'security-group' as const, Tags: tagList(tags) }] : undefined;
    return (await this.ec2.createSecurityGroup({ VpcId: vpc, GroupName: name, Description: name, TagSpecifications }))
      .GroupId as string;
  }

  async instance({ subnets }: Network, tags: Record<string, string>): Promise<string> {
    const TagSpecifications = [{ ResourceType: 'instance' as const, Tags: tagList(tags) }];
    const { Instances } = await this.ec2.runInstances({
      ImageId: 'ami-12345678',
      MinCount: 1,
      MaxCount: 1,
      SubnetId: subnets[0],
      TagSpecifications,
    });
    return Instances?.[0]?.InstanceId as string;
  }

  /** What the AWS Load Balancer Controller makes for one Ingress, and a node group with one rule that is its, and one that is not. */
  async ingressStack(network: Network, cluster: string, stack: string) {
    const tags = { 'elbv2.k8s.aws/cluster': cluster, 'ingress.k8s.aws/stack': stack };
    const Name = uniqueName(`k8s-${stack.replace('/', '-').slice(0, 20)}`);
    const group = await this.securityGroup(network, tags, Name);
    const nodeGroup = await this.securityGroup(network, {}, uniqueName('nodes'));
    const ports = { IpProtocol: 'tcp', FromPort: 8080, ToPort: 8080 };
    await this.ec2.authorizeSecurityGroupIngress({
      GroupId: nodeGroup,
      IpPermissions: [{ ...ports, UserIdGroupPairs: [{ GroupId: group }], IpRanges: [{ CidrIp: '10.9.0.0/16' }] }],
    });
    const { TargetGroups } = await this.elb.createTargetGroup({
      Name,
      Protocol: 'HTTP',
      Port: 80,
      VpcId: network.vpc,
      Tags: tagList(tags),
    });
    const { LoadBalancers } = await this.elb.createLoadBalancer({
      Name,
      Subnets: network.subnets,
      SecurityGroups: [group],
      Tags: tagList(tags),
    });
    const [targetGroup, loadBalancer] = [
      TargetGroups?.[0]?.TargetGroupArn as string,
      LoadBalancers?.[0]?.LoadBalancerArn as string,
    ];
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
