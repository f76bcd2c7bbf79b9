import {
  DeleteEgressOnlyInternetGatewayCommand,
  paginateDescribeEgressOnlyInternetGateways,
} from '@aws-sdk/client-ec2';
import { allPages } from '../resource.ts';
import { ec2Type } from './ec2-type.ts';

export const egressOnlyGateway = ec2Type({
  name: 'egress-only gateway',
  tier: 'network',
  pageSize: 255,
  describe: (paging, { ids }) =>
    allPages(
      paginateDescribeEgressOnlyInternetGateways(paging, { EgressOnlyInternetGatewayIds: ids }),
      (page) => page.EgressOnlyInternetGateways,
    ),
  read: ({ EgressOnlyInternetGatewayId, Tags, Attachments }) => ({
    id: EgressOnlyInternetGatewayId,
    vpc: Attachments?.[0]?.VpcId,
    tags: Tags,
  }),
  notFound: ['InvalidGatewayID.NotFound', 'InvalidEgressOnlyInternetGatewayId.NotFound'],
  remove: ({ ec2 }, EgressOnlyInternetGatewayId) =>
    ec2.send(new DeleteEgressOnlyInternetGatewayCommand({ EgressOnlyInternetGatewayId })),
});
