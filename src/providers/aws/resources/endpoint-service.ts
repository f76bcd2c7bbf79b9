import {
  DeleteVpcEndpointServiceConfigurationsCommand,
  paginateDescribeVpcEndpointServiceConfigurations,
} from '@aws-sdk/client-ec2';
import { throwIfUnsuccessful } from '../errors.ts';
import { allPages } from '../resource.ts';
import { ec2Type } from './ec2-type.ts';

export const endpointService = ec2Type({
  name: 'endpoint service',
  tier: 'network',
  describe: (paging, { ids }) =>
    allPages(
      paginateDescribeVpcEndpointServiceConfigurations(paging, { ServiceIds: ids }),
      (page) => page.ServiceConfigurations,
    ),
  read: ({ ServiceId, ServiceState, Tags, NetworkLoadBalancerArns = [], GatewayLoadBalancerArns = [] }) =>
    ServiceState === 'Deleted'
      ? undefined
      : {
          id: ServiceId,
          tags: Tags,
          uses: [...NetworkLoadBalancerArns, ...GatewayLoadBalancerArns],
          isGoing: ServiceState === 'Deleting',
        },
  notFound: ['InvalidVpcEndpointServiceId.NotFound', 'InvalidVpcEndpointService.NotFound'],
  remove: ({ ec2 }, id) =>
    ec2.send(new DeleteVpcEndpointServiceConfigurationsCommand({ ServiceIds: [id] })).then(throwIfUnsuccessful),
});
