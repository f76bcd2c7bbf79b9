import type { AwsError, Call } from './call.ts';
import type { AwsClients } from './clients.ts';

type Refusal = (params: Call['params'], moto: AwsClients) => Promise<AwsError | undefined>;

/** What AWS refuses and moto would allow, worked out from moto's own listings. */
export const REFUSALS: Record<string, Refusal> = {
  async DeleteSecurityGroup({ GroupId = '' }, { ec2, elb }) {
    const [{ SecurityGroups = [] }, { NetworkInterfaces = [] }, { LoadBalancers = [] }] = await Promise.all([
      ec2.describeSecurityGroups({}),
      ec2.describeNetworkInterfaces({ Filters: [{ Name: 'group-id', Values: [GroupId] }] }),
      elb.describeLoadBalancers({ PageSize: 400 }),
    ]);
    if (SecurityGroups.find((group) => group.GroupId === GroupId)?.GroupName === 'default')
      return { code: 'CannotDelete' };
    const rules = SecurityGroups.filter((group) => group.GroupId !== GroupId).flatMap((group) => [
      ...(group.IpPermissions ?? []),
      ...(group.IpPermissionsEgress ?? []),
    ]);
    const isUsed =
      NetworkInterfaces.length > 0 ||
      LoadBalancers.some((balancer) => balancer.SecurityGroups?.includes(GroupId)) ||
      rules.some((rule) => rule.UserIdGroupPairs?.some((pair) => pair.GroupId === GroupId));
    return isUsed ? { code: 'DependencyViolation', message: `resource ${GroupId} has a dependent object` } : undefined;
  },

  async DeleteLoadBalancer({ LoadBalancerArn }, { elb }) {
    const { Attributes = [] } = await elb
      .describeLoadBalancerAttributes({ LoadBalancerArn })
      .catch(() => ({ Attributes: [] }));
    const isProtected = Attributes.some(({ Key, Value }) => Key === 'deletion_protection.enabled' && Value === 'true');
    return isProtected ? { code: 'OperationNotPermitted', message: 'deletion protection is enabled' } : undefined;
  },

  async DescribeTags(params) {
    return 'ResourceArns.member.21' in params
      ? { code: 'ValidationError', message: 'at most 20 resources' }
      : undefined;
  },
};
