import { type Call, editXml } from './call.ts';
import type { AwsClients } from './clients.ts';

/** Drops the references that moto keeps to what has been deleted. */
export async function repaired(call: Call, xml: string, { ec2, elb }: AwsClients): Promise<string> {
  if (call.action === 'DeleteSubnet') {
    const { RouteTables = [] } = await ec2.describeRouteTables({});
    for (const { SubnetId, RouteTableAssociationId } of RouteTables.flatMap(({ Associations = [] }) => Associations))
      if (SubnetId === call.params.SubnetId)
        await ec2.disassociateRouteTable({ AssociationId: RouteTableAssociationId });
  }
  if (call.action !== 'DescribeTargetGroups' || !xml.includes(':loadbalancer/')) return xml;
  const { LoadBalancers = [] } = await elb.describeLoadBalancers({ PageSize: 400 });
  const live = new Set(LoadBalancers.map(({ LoadBalancerArn }) => LoadBalancerArn));
  return editXml(xml, call, (result) => {
    for (const { LoadBalancerArns: arns } of result.TargetGroups?.member ?? [])
      if (arns?.member) arns.member = arns.member.filter((arn: string) => live.has(arn));
  });
}
