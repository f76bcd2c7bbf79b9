import {
  DeleteInternetGatewayCommand,
  DetachInternetGatewayCommand,
  paginateDescribeInternetGateways,
} from '@aws-sdk/client-ec2';
import { unlessMissing } from '../errors.ts';
import { allPages } from '../resource.ts';
import { ec2Type } from './ec2-type.ts';

export const internetGateway = ec2Type({
  name: 'internet gateway',
  tier: 'network',
  describe: (paging, { ids }) =>
    allPages(paginateDescribeInternetGateways(paging, { InternetGatewayIds: ids }), (page) => page.InternetGateways),
  read({ InternetGatewayId, Tags, Attachments }) {
    const vpc = Attachments?.[0]?.VpcId;
    return { id: InternetGatewayId, vpc, tags: Tags, details: { vpc: vpc ?? '' } };
  },
  notFound: ['InvalidInternetGatewayID.NotFound'],
  async remove({ ec2 }, InternetGatewayId, { vpc }) {
    if (vpc)
      await unlessMissing(ec2.send(new DetachInternetGatewayCommand({ InternetGatewayId, VpcId: vpc })), [
        'Gateway.NotAttached',
      ]);
    await ec2.send(new DeleteInternetGatewayCommand({ InternetGatewayId }));
  },
});
