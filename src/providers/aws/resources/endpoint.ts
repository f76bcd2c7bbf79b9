import { DeleteVpcEndpointsCommand, paginateDescribeVpcEndpoints } from '@aws-sdk/client-ec2';
import { throwIfUnsuccessful } from '../errors.ts';
import { allPages, defined } from '../resource.ts';
import { ec2Type } from './ec2-type.ts';

export const endpoint = ec2Type({
  name: 'endpoint',
  tier: 'network',
  describe: (paging, { ids }) =>
    allPages(paginateDescribeVpcEndpoints(paging, { VpcEndpointIds: ids }), (page) => page.VpcEndpoints),
  read: ({ VpcEndpointId, ServiceName, VpcId, Tags, State, PrivateDnsEnabled, SubnetIds = [], Groups = [] }) =>
    State?.toLowerCase() === 'deleted'
      ? undefined
      : {
          id: VpcEndpointId,
          label: ServiceName,
          vpc: VpcId,
          tags: Tags,
          uses: defined(...SubnetIds, ...Groups.map(({ GroupId }) => GroupId)),
          isGoing: State?.toLowerCase() === 'deleting',
          servesWholeVpc: PrivateDnsEnabled,
        },
  notFound: ['InvalidVpcEndpointId.NotFound', 'InvalidVpcEndpoint.NotFound'],
  remove: ({ ec2 }, id) => ec2.send(new DeleteVpcEndpointsCommand({ VpcEndpointIds: [id] })).then(throwIfUnsuccessful),
});
