import { DeleteNetworkAclCommand, paginateDescribeNetworkAcls } from '@aws-sdk/client-ec2';
import { allPages, defined } from '../resource.ts';
import { ec2Type } from './ec2-type.ts';

export const networkAcl = ec2Type({
  name: 'network ACL',
  tier: 'network',
  describe: (paging, { ids }) =>
    allPages(paginateDescribeNetworkAcls(paging, { NetworkAclIds: ids }), (page) => page.NetworkAcls),
  read: ({ NetworkAclId, VpcId, Tags, IsDefault, Associations = [] }) => ({
    id: NetworkAclId,
    vpc: VpcId,
    tags: Tags,
    isPartOfAnother: IsDefault,
    routing: { subnets: defined(...Associations.map(({ SubnetId }) => SubnetId)), gateways: [] },
  }),
  notFound: ['InvalidNetworkAclID.NotFound'],
  remove: ({ ec2 }, NetworkAclId) => ec2.send(new DeleteNetworkAclCommand({ NetworkAclId })),
});
