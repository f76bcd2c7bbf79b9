import { DeleteNatGatewayCommand, paginateDescribeNatGateways } from '@aws-sdk/client-ec2';
import { allPages, defined } from '../resource.ts';
import { ec2Type } from './ec2-type.ts';

export const natGateway = ec2Type({
  name: 'NAT gateway',
  tier: 'network',
  describe: (paging, { ids }) =>
    allPages(paginateDescribeNatGateways(paging, { NatGatewayIds: ids }), (page) => page.NatGateways),
  read: ({ NatGatewayId, VpcId, SubnetId, Tags, State, ConnectivityType, NatGatewayAddresses = [] }) =>
    State === 'deleted' || State === 'failed'
      ? undefined
      : {
          id: NatGatewayId,
          vpc: VpcId,
          tags: Tags,
          uses: defined(SubnetId, ...NatGatewayAddresses.map(({ AllocationId }) => AllocationId)),
          isGoing: State === 'deleting',
          isPublic: ConnectivityType !== 'private',
        },
  notFound: ['NatGatewayNotFound', 'InvalidNatGatewayID.NotFound'],
  remove: ({ ec2 }, NatGatewayId) => ec2.send(new DeleteNatGatewayCommand({ NatGatewayId })),
});
