import { isIP } from 'node:net';
import { some } from '../../../model/words.ts';
import { addressSet } from '../balancing/traffic.ts';
import type { Clients } from '../clients.ts';
import { type AwsResource, title } from '../resource.ts';
import { instance } from '../resources/instance.ts';
import { loadBalancer } from '../resources/load-balancer.ts';
import { describeTargets, isFunction, targetGroup } from '../resources/target-group.ts';
import type { AwsView } from '../view.ts';

/**
 * A target group with no healthy target sends to all of them, so the unhealthy count too. But an
 * address that does not answer may be a dead pod's, which the VPC has given to another machine.
 */
async function targetsInUse(clients: Clients, resource: AwsResource): Promise<string[]> {
  if (resource.type !== targetGroup) return (await resource.type.healthyTargets?.(clients, resource)) ?? [];
  return (await describeTargets(clients, resource.id)).flatMap(({ Target, TargetHealth: { State, Reason } = {} }) => {
    const answers = State === 'healthy' || Reason === 'Target.ResponseCodeMismatch';
    return Target?.Id && !State?.endsWith('draining') && (answers || !isIP(Target.Id)) ? Target.Id : [];
  });
}

/** Tells why a load balancer or target group may be another cluster's: it serves machines, functions or load balancers that are not the cluster's. */
export function foreignTraffic(
  { account, memory }: AwsView,
  everything: readonly AwsResource[],
  ownIds: ReadonlySet<string>,
): (resource: AwsResource) => Promise<string | undefined> {
  const foreignIds = new Set(
    everything.flatMap(({ type, id, isGoing }) =>
      (type === instance || type === loadBalancer) && !isGoing && !ownIds.has(id) ? id : [],
    ),
  );
  const interfaces = everything.filter(({ addresses }) => addresses);
  const theirs = interfaces.filter(({ host, servesUnlisted }) => servesUnlisted || (host && foreignIds.has(host.id)));
  const addressesOf = (holders: AwsResource[]): ((address: string) => boolean) =>
    addressSet(holders.flatMap(({ addresses = [] }) => addresses));
  const outsiders = async (resource: AwsResource): Promise<string[]> => {
    const targets = await targetsInUse(account.clients, resource);
    if (targets.length === 0) return [];
    // Private addresses repeat from one VPC to the next. One that nothing has in this VPC may be in a peered one.
    const isInVpc = ({ vpc }: AwsResource): boolean => vpc === resource.vpc;
    const isHere = addressesOf(interfaces.filter(isInVpc));
    const [isTheirsHere, isTheirs] = [addressesOf(theirs.filter(isInVpc)), addressesOf(theirs)];
    // Each is judged once, while the cluster's own interfaces still show which addresses are here.
    const judge = (target: string): Promise<boolean> =>
      memory.once(
        `target ${resource.id} ${target}`,
        async () => foreignIds.has(target) || isFunction(target) || (isHere(target) ? isTheirsHere : isTheirs)(target),
      );
    const isForeign = await Promise.all(targets.map(judge));
    return targets.filter((_, index) => isForeign[index]);
  };
  return async (resource) => {
    if (!resource.type.healthyTargets) return undefined;
    const foreign = await account.once(`targets ${resource.id}`, () => outsiders(resource));
    return foreign.length > 0 ? `${title(resource)} has targets outside this cluster: ${some(foreign)}` : undefined;
  };
}
