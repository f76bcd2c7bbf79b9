import {
  DeleteRouteTableCommand,
  DisassociateRouteTableCommand,
  paginateDescribeRouteTables,
  type Route,
} from '@aws-sdk/client-ec2';
import { unlessMissing } from '../errors.ts';
import { allPages, defined } from '../resource.ts';
import { ec2Type } from './ec2-type.ts';

/** A narrower route to a machine is how some networks reach a node's pods, and must not keep that node. */
function natInstanceOf({ DestinationCidrBlock, DestinationIpv6CidrBlock, ...route }: Route): string[] {
  const isWayOut = /\/0$|^64:ff9b::/.test(DestinationCidrBlock ?? DestinationIpv6CidrBlock ?? '');
  return isWayOut ? defined(route.InstanceId, route.NetworkInterfaceId) : [];
}

export const routeTable = ec2Type({
  name: 'route table',
  tier: 'network',
  pageSize: 100,
  describe: (paging, { ids }) =>
    allPages(paginateDescribeRouteTables(paging, { RouteTableIds: ids }), (page) => page.RouteTables),
  read: ({ RouteTableId, VpcId, Tags, Associations = [], Routes = [] }) => ({
    id: RouteTableId,
    vpc: VpcId,
    tags: Tags,
    isPartOfAnother: Associations.some(({ Main }) => Main),
    servesWholeVpc: Associations.some(({ GatewayId }) => GatewayId),
    routing: {
      subnets: defined(...Associations.map(({ SubnetId }) => SubnetId)),
      gateways: Routes.flatMap((route) =>
        defined(route.GatewayId, route.NatGatewayId, route.EgressOnlyInternetGatewayId, ...natInstanceOf(route)),
      ),
    },
    details: {
      associations: defined(...Associations.map(({ RouteTableAssociationId }) => RouteTableAssociationId)).join(),
    },
  }),
  notFound: ['InvalidRouteTableID.NotFound'],
  async remove({ ec2 }, RouteTableId, { associations = '' }) {
    // What it served has gone by now, so what the observation still showed serves nothing.
    for (const AssociationId of defined(...associations.split(',')))
      await unlessMissing(ec2.send(new DisassociateRouteTableCommand({ AssociationId })), [
        'InvalidAssociationID.NotFound',
      ]);
    await ec2.send(new DeleteRouteTableCommand({ RouteTableId }));
  },
});
