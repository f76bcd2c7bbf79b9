import {
  type IpPermission,
  RevokeSecurityGroupEgressCommand,
  RevokeSecurityGroupIngressCommand,
  type SecurityGroup,
} from '@aws-sdk/client-ec2';
import type { AwsResource, ResourceType } from '../resource.ts';
import { describeSecurityGroups, securityGroupTags } from './security-group.ts';

function rulesOf(
  { GroupId: group = '', VpcId }: SecurityGroup,
  direction: 'ingress' | 'egress',
  permissions: IpPermission[] = [],
): AwsResource[] {
  return permissions.flatMap(({ IpProtocol: protocol = '-1', FromPort, ToPort, UserIdGroupPairs = [] }) =>
    UserIdGroupPairs.flatMap(({ GroupId: peer }) => {
      // A rule that names its own group pins nothing.
      if (!peer || peer === group) return [];
      const [from, to] = [String(FromPort ?? ''), String(ToPort ?? '')];
      const traffic = protocol === '-1' ? 'all traffic' : `${protocol} ${from === to ? from : `${from}-${to}`}`.trim();
      return {
        type: securityGroupRule,
        id: [group, direction, protocol, from, to, peer].join('/'),
        name: `in ${group}: ${traffic} ${direction === 'ingress' ? 'from' : 'to'} ${peer}`,
        vpc: VpcId,
        tags: {},
        uses: [peer],
        details: { group, direction, protocol, from, to, peer },
      };
    }),
  );
}

/** A rule that names another group, and so pins it. It belongs to whoever owns the group that it names. */
export const securityGroupRule: ResourceType = {
  name: 'rule',
  async list(account) {
    const groups = await describeSecurityGroups(account);
    return groups.flatMap((group) => [
      ...rulesOf(group, 'ingress', group.IpPermissions),
      ...rulesOf(group, 'egress', group.IpPermissionsEgress),
    ]);
  },
  removal: {
    verb: 'revoke',
    notFound: ['InvalidPermission.NotFound', 'InvalidGroup.NotFound'],
    readTags: (clients, _id, { peer = '' }) => securityGroupTags(clients, peer),
    remove(clients, _id, { group, direction, protocol, from, to, peer }) {
      const ports = from ? { FromPort: Number(from), ToPort: Number(to) } : {};
      const input = {
        GroupId: group,
        IpPermissions: [{ IpProtocol: protocol, ...ports, UserIdGroupPairs: [{ GroupId: peer }] }],
      };
      return direction === 'ingress'
        ? clients.ec2.send(new RevokeSecurityGroupIngressCommand(input))
        : clients.ec2.send(new RevokeSecurityGroupEgressCommand(input));
    },
  },
};
