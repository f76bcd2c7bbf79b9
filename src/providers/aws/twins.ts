import { BlockList, isIP, isIPv6 } from 'node:net';
import { describeGap } from '../../model/fact.ts';
import { text, texts } from '../../model/json.ts';
import { isDeleting, type KubeObject } from '../../model/object.ts';
import { placedLabel, TYPES } from '../../model/ref.ts';
import { some } from '../../model/words.ts';
import type { ClusterLook } from './look.ts';
import type { Place } from './place.ts';
import { type AwsResource, defined, title } from './resource.ts';

export const BINDINGS = 'targetgroupbindings.elbv2.k8s.aws';

/** Restores and blue/green twins carry the same tags, so tags alone do not show that a resource is unused. */
export interface Suspicion {
  resources: AwsResource[];
  /** Where the pods that it serves run. Undefined for any namespace. */
  namespace: string | undefined;
  /** Whether an object's claim is part of this deletion. */
  isOwn(object: KubeObject): boolean;
  /** Whether an object would be given these resources by their tags. */
  isHeir(object: KubeObject): boolean;
}

export function hostnamesOf({ body }: KubeObject): string[] {
  return [...texts(body, 'status.loadBalancer.ingress[].hostname'), ...texts(body, 'status.addresses[].value')].map(
    (name) => name.toLowerCase(),
  );
}

/** Tests against addresses and CIDR ranges. */
export function addressSet(entries: readonly string[]): (address: string) => boolean {
  const family = (address: string): 'ipv4' | 'ipv6' => (isIPv6(address) ? 'ipv6' : 'ipv4');
  const [single, ranges] = [new Set(entries), new BlockList()];
  for (const [network = '', length] of entries.map((entry) => entry.split('/')))
    if (length && isIP(network)) ranges.addSubnet(network, Number(length), family(network));
  return (address) => single.has(address) || (isIP(address) > 0 && ranges.check(address, family(address)));
}

function onOwnMachines({ machines, nodeAddresses }: Place): (target: string) => boolean {
  const addresses = machines
    .flatMap(({ NetworkInterfaces }) => NetworkInterfaces ?? [])
    .flatMap(({ PrivateIpAddresses = [], Ipv6Addresses = [], Ipv4Prefixes = [], Ipv6Prefixes = [] }) => [
      ...PrivateIpAddresses.map(({ PrivateIpAddress }) => PrivateIpAddress),
      ...Ipv6Addresses.map(({ Ipv6Address }) => Ipv6Address),
      ...Ipv4Prefixes.map(({ Ipv4Prefix }) => Ipv4Prefix),
      ...Ipv6Prefixes.map(({ Ipv6Prefix }) => Ipv6Prefix),
    ]);
  return addressSet(
    [...nodeAddresses, ...machines.map(({ InstanceId }) => InstanceId), ...addresses].flatMap((entry) =>
      defined(entry),
    ),
  );
}

/** The instance ids and addresses that are neither this cluster's machines nor its pods. */
export async function foreignAmong(
  { account, place, cluster }: ClusterLook,
  targets: string[],
  namespace: string | undefined,
): Promise<string[]> {
  if (targets.length === 0) return [];
  const isOwn = await account.once('own machines', async () => onOwnMachines(place));
  const unknown = targets.filter((target) => !isOwn(target));
  if (unknown.length === 0) return [];
  // A pod on Fargate, or with its own security group, has an address that no instance lists.
  const pods = await account.once(`pods in ${namespace}`, () => cluster.list({ type: 'pods', namespace }));
  const podAddresses = new Set(pods.items.flatMap(({ body }) => texts(body, 'status.podIPs[].ip')));
  return unknown.filter((target) => !podAddresses.has(target));
}

async function foreignTargets(look: ClusterLook, { resources, namespace }: Suspicion): Promise<string | undefined> {
  for (const resource of resources) {
    const healthy = (await resource.type.healthyTargets?.(look.account.clients, resource)) ?? [];
    // An Ingress may put a network load balancer in front of its own.
    const outside = healthy.filter((target) => !resources.some(({ id }) => id === target));
    const foreign = await foreignAmong(look, outside, namespace);
    if (foreign.length > 0) return `${title(resource)} has healthy targets outside this cluster: ${some(foreign)}`;
  }
  return undefined;
}

async function liveClaim(
  { account, cluster }: ClusterLook,
  { resources, isOwn, isHeir }: Suspicion,
): Promise<string | undefined> {
  const listings = await Promise.all(
    [TYPES.ingresses, 'services', TYPES.gateways, BINDINGS].map((type) =>
      account.once(JSON.stringify({ type }), () => cluster.list({ type })),
    ),
  );
  const [gap] = listings.flatMap(({ gaps }) => gaps);
  if (gap) return `a live object may claim them, as ${describeGap(gap)} could not be listed`;
  for (const other of listings.flatMap(({ items }) => items)) {
    if (isDeleting(other) || isOwn(other)) continue;
    const claimed = resources.find(
      ({ id, details }) =>
        isHeir(other) ||
        hostnamesOf(other).includes(details?.hostname ?? id) ||
        text(other.body, 'spec.targetGroupARN') === id ||
        Object.values(other.annotations).some((value) => value.includes(id)),
    );
    if (claimed) return `${title(claimed)} is also claimed by the live ${placedLabel(other)}`;
  }
  return undefined;
}

/** Why these resources may be serving someone else. */
export async function signOfUse(look: ClusterLook, suspicion: Suspicion): Promise<string | undefined> {
  if (suspicion.resources.length === 0) return undefined;
  return (await liveClaim(look, suspicion)) ?? (await foreignTargets(look, suspicion));
}
