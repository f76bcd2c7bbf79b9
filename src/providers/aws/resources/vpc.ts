import { DeleteVpcCommand, paginateDescribeVpcs } from '@aws-sdk/client-ec2';
import { allPages } from '../resource.ts';
import { ec2Type } from './ec2-type.ts';
import { interfacesBy } from './network-interface.ts';

export const vpc = ec2Type({
  name: 'VPC',
  tier: 'network',
  describe: (paging, { ids }) => allPages(paginateDescribeVpcs(paging, { VpcIds: ids }), (page) => page.Vpcs),
  read: ({ VpcId, Tags, IsDefault }) => ({
    id: VpcId,
    vpc: VpcId,
    tags: Tags,
    protection: IsDefault ? "is the region's default VPC" : undefined,
  }),
  notFound: ['InvalidVpcID.NotFound'],
  remove: ({ ec2 }, VpcId) => ec2.send(new DeleteVpcCommand({ VpcId })),
  holders: interfacesBy('vpc-id'),
});
