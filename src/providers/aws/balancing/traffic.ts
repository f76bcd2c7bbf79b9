import { BlockList, isIP, isIPv6 } from 'node:net';
import { text, texts } from '../../../model/json.ts';
import { hasEnded } from '../../../model/pod.ts';
import { some } from '../../../model/words.ts';
import { type AwsResource, title } from '../resource.ts';
import { loadBalancer } from '../resources/load-balancer.ts';
import { addressesOf } from '../resources/network-interface.ts';
import { isFunction } from '../resources/target-group.ts';
import type { AwsScope } from '../scope.ts';
import type { ClusterView } from '../view.ts';
import { listingOf } from '../view.ts';

const isBalancer = (target: string): boolean => target.startsWith('arn:') && !isFunction(target);

/** Tests against addresses and CIDR ranges. */
export function addressSet(entries: readonly string[]): (address: string) => boolean {
  const family = (address: string): 'ipv4' | 'ipv6' => (isIPv6(address) ? 'ipv6' : 'ipv4');
  const [single, ranges] = [new Set(entries), new BlockList()];
  for (const [network = '', length] of entries.map((entry) => entry.split('/')))
    if (length && isIP(network)) ranges.addSubnet(network, Number(length), family(network));
  return (address) => single.has(address) || (isIP(address) > 0 && ranges.check(address, family(address)));
}

function onOwnMachines({ machines, nodeAddresses, lostNodes }: AwsScope): (target: string) => boolean {
  const addresses = machines.flatMap(({ NetworkInterfaces = [] }) => NetworkInterfaces.flatMap(addressesOf));
  const stale = new Set(lostNodes.flatMap((node) => node.addresses));
  const current = nodeAddresses.filter((address) => !stale.has(address));
  return addressSet([...current, ...machines.flatMap(({ InstanceId }) => InstanceId ?? []), ...addresses]);
}

/** The instance ids and addresses that are neither this cluster's machines nor its pods. */
export async function foreignAmong(
  view: ClusterView,
  targets: string[],
  namespace: string | undefined,
): Promise<string[]> {
  if (targets.length === 0) return [];
  const isOwn = await view.account.once('own machines', async () => onOwnMachines(view.scope));
  const unknown = targets.filter((target) => !isOwn(target));
  if (unknown.length === 0) return [];
  // A pod on Fargate, or with its own security group, has an address that no instance lists.
  const pods = await listingOf(view, { type: 'pods', namespace });
  // One that has ended, or lost its Node, still shows its address, which the VPC may have given to another.
  const lost = new Set(view.scope.lostNodes.map(({ name }) => name));
  const podAddresses = new Set(
    pods.items
      .filter((pod) => !hasEnded(pod) && !lost.has(text(pod.body, 'spec.nodeName') ?? ''))
      .flatMap(({ body }) => texts(body, 'status.podIPs[].ip')),
  );
  return unknown.filter((target) => !podAddresses.has(target));
}

/**
 * A restored or blue/green cluster's resources carry the same tags, and only their traffic tells them apart.
 * `namespace` is where the pods that they serve run, or undefined for any.
 */
export async function foreignTargets(
  view: ClusterView,
  resources: AwsResource[],
  namespace: string | undefined,
): Promise<string | undefined> {
  for (const resource of resources) {
    const healthy = (await resource.type.healthyTargets?.(view.account.clients, resource)) ?? [];
    // An Ingress may put a network load balancer in front of its own, which stays a target once it is deleted.
    const balancers = healthy.some(isBalancer) ? await view.account.list(loadBalancer) : [];
    const outside = healthy
      .filter((target) => !isBalancer(target) || balancers.some(({ id }) => id === target))
      .filter((target) => !resources.some(({ id }) => id === target));
    const foreign = await foreignAmong(view, outside, namespace);
    if (foreign.length > 0) return `${title(resource)} has healthy targets outside this cluster: ${some(foreign)}`;
  }
  return undefined;
}
