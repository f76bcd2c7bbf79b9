import { DeleteSubnetCommand, paginateDescribeSubnets } from '@aws-sdk/client-ec2';
import { allPages } from '../resource.ts';
import { ec2Type } from './ec2-type.ts';
import { interfacesBy } from './network-interface.ts';

export const subnet = ec2Type({
  name: 'subnet',
  tier: 'network',
  describe: (paging, { ids }) => allPages(paginateDescribeSubnets(paging, { SubnetIds: ids }), (page) => page.Subnets),
  read: ({ SubnetId, VpcId, Tags }) => ({ id: SubnetId, vpc: VpcId, tags: Tags }),
  notFound: ['InvalidSubnetID.NotFound'],
  remove: ({ ec2 }, SubnetId) => ec2.send(new DeleteSubnetCommand({ SubnetId })),
  holders: interfacesBy('subnet-id'),
});
