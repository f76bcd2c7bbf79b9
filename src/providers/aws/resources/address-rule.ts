import { RevokeSecurityGroupIngressCommand } from '@aws-sdk/client-ec2';
import { type AwsResource, type ResourceType, tagMap } from '../resource.ts';
import { describeSecurityGroups, securityGroupTags } from './security-group.ts';
import { portsOf, trafficOf } from './security-group-rule.ts';

/** A rule that the cloud provider put on the nodes' group for a network load balancer, which its description names. */
export const addressRule: ResourceType = {
  name: 'address rule',
  async list(account) {
    const groups = (await describeSecurityGroups(account)).filter(({ VpcId }) => account.includes(VpcId));
    return groups.flatMap(({ GroupId: group = '', VpcId, Tags, IpPermissions = [] }) =>
      IpPermissions.flatMap(({ IpRanges = [], Ipv6Ranges = [], ...permission }) =>
        [...IpRanges, ...Ipv6Ranges.map(({ CidrIpv6, Description }) => ({ CidrIp: CidrIpv6, Description }))].flatMap(
          ({ CidrIp: range = '', Description = '' }): AwsResource[] => {
            const balancer = /^kubernetes\.io\/rule\/nlb\/(?:client|health)=(.+)$/.exec(Description)?.[1];
            if (!balancer) return [];
            const { words, ...traffic } = trafficOf(permission);
            const id = [group, ...Object.values(traffic), range].join('/');
            const details = { group, ...traffic, range, balancer };
            return [
              {
                type: addressRule,
                id,
                name: `in ${group}: ${words} from ${range}`,
                vpc: VpcId,
                tags: tagMap(Tags),
                uses: [],
                details,
              },
            ];
          },
        ),
      ),
    );
  },
  removal: {
    verb: 'revoke',
    notFound: ['InvalidPermission.NotFound', 'InvalidGroup.NotFound'],
    readTags: (clients, _id, { group = '' }) => securityGroupTags(clients, group),
    remove({ ec2 }, _id, details) {
      const { group, range = '' } = details;
      const ranges = range.includes(':') ? { Ipv6Ranges: [{ CidrIpv6: range }] } : { IpRanges: [{ CidrIp: range }] };
      return ec2.send(
        new RevokeSecurityGroupIngressCommand({ GroupId: group, IpPermissions: [{ ...portsOf(details), ...ranges }] }),
      );
    },
  },
};
