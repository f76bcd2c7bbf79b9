import { groupBy, indexBy, reachable, unique } from '../../../model/collections.ts';
import { isRule } from '../arrange.ts';
import { type AwsResource, defined } from '../resource.ts';
import { instance } from '../resources/instance.ts';
import { internetGateway } from '../resources/internet-gateway.ts';
import { networkInterface } from '../resources/network-interface.ts';
import { routeTable } from '../resources/route-table.ts';
import { scalingGroup } from '../resources/scaling-group.ts';
import { subnet } from '../resources/subnet.ts';
import { targetGroup } from '../resources/target-group.ts';

const MACHINES = [instance, scalingGroup, networkInterface];

function byVpc(resources: AwsResource[]): (vpc: string | undefined) => AwsResource[] {
  const groups = groupBy(resources, ({ vpc }) => vpc ?? '');
  return (vpc) => (vpc ? (groups.get(vpc) ?? []) : []);
}

/**
 * Adds to each resource what it needs and its own listing does not show: its attachments, its
 * subnet's routes and gateways, and its VPC with its endpoints and the routes into it. So whatever
 * stays keeps working.
 */
export function withAllNeeds(listed: readonly AwsResource[]): AwsResource[] {
  const all = listed.map((resource) => ({ ...resource, uses: [...resource.uses] }));
  const byId = new Map(all.map((resource) => [resource.id, resource]));
  for (const part of all) {
    if (!part.host) continue;
    const host = byId.get(part.host.id);
    host?.uses.push(part.id, ...part.uses);
    if (host && part.isPublic) host.isPublic = true;
    if (!part.host.isOutlived) part.isPartOfAnother = true;
  }

  // A group does not list its warm pool, which goes with it all the same.
  const membersOf = indexBy(all, ({ type, tags }) =>
    type === instance ? defined(tags['aws:autoscaling:groupName']) : [],
  );
  const groups = all.filter(({ type }) => type === scalingGroup);
  for (const group of groups) {
    group.uses = unique([...group.uses, ...membersOf(group.name).map(({ id }) => id)]);
    group.members = group.uses.filter((id) => byId.get(id)?.type === instance);
  }

  // A NAT instance would go with its group.
  const groupsOf = indexBy(groups, ({ uses }) => uses);
  const withGroup = (id: string): string[] => [id, ...groupsOf(id).map((group) => group.id)];
  for (const table of all)
    if (table.routing) table.routing = { ...table.routing, gateways: table.routing.gateways.flatMap(withGroup) };

  const gatewaysOf = new Map<string, string[]>();
  const mainTables = byVpc(all.filter(({ type, isPartOfAnother }) => type === routeTable && isPartOfAnother));
  for (const { id, vpc } of all.filter(({ type }) => type === subnet))
    gatewaysOf.set(id, mainTables(vpc)[0]?.routing?.gateways ?? []);
  for (const { id, type, routing } of all) {
    for (const served of routing?.subnets ?? []) {
      byId.get(served)?.uses.push(id);
      if (type === routeTable) gatewaysOf.set(served, routing?.gateways ?? []);
    }
  }

  const internetGateways = byVpc(all.filter(({ type }) => type === internetGateway));
  const vpcWide = byVpc(all.filter(({ servesWholeVpc }) => servesWholeVpc));
  const needsOf = ({ isPartOfAnother, uses }: AwsResource): AwsResource[] =>
    isPartOfAnother ? [] : uses.flatMap((id) => byId.get(id) ?? []);
  const hops = new Set([...gatewaysOf.values()].flat());
  const firstHops = ({ id: own, uses, routing }: AwsResource): AwsResource[] =>
    (routing?.gateways ?? [own, ...uses].flatMap((id) => gatewaysOf.get(id) ?? [])).flatMap((id) => byId.get(id) ?? []);
  for (const resource of all) {
    const wayOut = [...reachable(firstHops(resource), firstHops)];
    resource.wayOut = wayOut.map(({ id }) => id);
    const isInSubnet = resource.uses.some((id) => byId.get(id)?.type === subnet);
    // The network only passes traffic on, and may be spared, so it must not keep a machine. The sender does that.
    const isOnItsWay = ({ type }: AwsResource): boolean =>
      resource.type.tier !== 'network' ||
      type === internetGateway ||
      (hops.has(resource.id) && type.tier === 'network');
    // It needs every gateway that its traffic may pass, unless that already needs it: routes lead back too.
    for (const gateway of isInSubnet ? wayOut : [])
      if (isOnItsWay(gateway) && !reachable([gateway], needsOf).has(resource)) resource.uses.push(gateway.id);
    for (const { id, type } of vpcWide(resource.vpc))
      if (type === routeTable ? isInSubnet : MACHINES.includes(resource.type)) resource.uses.push(id);
    if (resource.isPublic) resource.uses.push(...internetGateways(resource.vpc).map(({ id }) => id));
    const holdsVpc = resource.type !== targetGroup && !isRule(resource) && resource.vpc !== resource.id;
    if (holdsVpc) resource.uses.push(...defined(resource.vpc));
    // A target group outlives its VPC, and then lies in none.
    if (resource.type === targetGroup && !byId.has(resource.vpc ?? '')) resource.vpc = undefined;
  }
  return all;
}
