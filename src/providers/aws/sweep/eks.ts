import { DescribeClusterCommand } from '@aws-sdk/client-eks';
import type { Clients } from '../clients.ts';
import { unlessMissing } from '../errors.ts';
import type { AwsResource, ResourceType } from '../resource.ts';
import { securityGroup } from '../resources/security-group.ts';

/** Only ever named as a blocker. */
const eksCluster: ResourceType = { name: 'EKS cluster', list: async () => [] };

/** The EKS cluster of this name, unless it lies in another VPC. */
export async function findEksCluster(
  { eks }: Clients,
  name: string,
  vpc: string | undefined,
): Promise<AwsResource | undefined> {
  const found = (await unlessMissing(eks.send(new DescribeClusterCommand({ name })), ['ResourceNotFoundException']))
    ?.cluster;
  if (!found) return undefined;
  const { vpcId, subnetIds = [], securityGroupIds = [] } = found.resourcesVpcConfig ?? {};
  if (vpc && vpcId && vpcId !== vpc) return undefined;
  return {
    type: eksCluster,
    id: found.arn ?? name,
    name,
    vpc: vpcId,
    tags: {},
    uses: [...subnetIds, ...securityGroupIds],
    isGoing: found.status === 'DELETING',
    protection: 'still exists, and closeout never deletes one',
    details: { status: found.status ?? '' },
  };
}

/** EKS deletes these itself, with the cluster or with a node group. */
export function isMadeByEks({ type, tags }: AwsResource): boolean {
  return 'eks:nodegroup-name' in tags || (type === securityGroup && 'aws:eks:cluster-name' in tags);
}
