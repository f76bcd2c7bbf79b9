import { BlockList, isIPv4 } from 'node:net';
import { describeGap } from '../../model/fact.ts';
import { text, texts } from '../../model/json.ts';
import { isDeleting, type KubeObject } from '../../model/object.ts';
import { placedLabel, TYPES } from '../../model/ref.ts';
import type { ClusterReader } from '../../model/source.ts';
import { some } from '../../model/words.ts';
import type { Account } from './account.ts';
import { title } from './arrange.ts';
import type { Place } from './place.ts';
import type { AwsResource } from './resource.ts';
import { healthyTargets, targetGroup } from './resources/target-group.ts';

/** Restores and blue/green twins carry the same tags, so tags alone do not show that a resource is unused. */
export interface Suspicion {
  account: Account;
  place: Place;
  cluster: ClusterReader;
  owner: KubeObject;
  resources: AwsResource[];
}

export function hostnamesOf(object: KubeObject): string[] {
  return texts(object.body, 'status.loadBalancer.ingress[].hostname').map((name) => name.toLowerCase());
}

function isOnOwnMachine({ machines, nodeAddresses }: Place, target: string): boolean {
  if (nodeAddresses.includes(target) || machines.some(({ InstanceId }) => InstanceId === target)) return true;
  const interfaces = machines.flatMap(({ NetworkInterfaces }) => NetworkInterfaces ?? []);
  const addresses = interfaces.flatMap(({ PrivateIpAddresses = [], Ipv6Addresses = [] }) => [
    ...PrivateIpAddresses.map(({ PrivateIpAddress }) => PrivateIpAddress),
    ...Ipv6Addresses.map(({ Ipv6Address }) => Ipv6Address),
  ]);
  const prefixes = new BlockList();
  for (const { Ipv4Prefix = '' } of interfaces.flatMap(({ Ipv4Prefixes }) => Ipv4Prefixes ?? [])) {
    const [network = '', length] = Ipv4Prefix.split('/');
    if (isIPv4(network)) prefixes.addSubnet(network, Number(length));
  }
  return addresses.includes(target) || (isIPv4(target) && prefixes.check(target));
}

async function foreignTargets({ account, place, cluster, owner, resources }: Suspicion): Promise<string | undefined> {
  for (const group of resources.filter(({ type }) => type === targetGroup)) {
    const unknown = (await healthyTargets(account.clients, group.id)).filter(
      (target) => !isOnOwnMachine(place, target),
    );
    if (unknown.length === 0) continue;
    // A pod on Fargate, or with its own security group, has an address that no instance lists.
    const pods = await account.once(`pods in ${owner.namespace}`, () =>
      cluster.list({ type: 'pods', namespace: owner.namespace }),
    );
    const podAddresses = pods.items.flatMap(({ body }) => texts(body, 'status.podIPs[].ip'));
    const foreign = unknown.filter((target) => !podAddresses.includes(target));
    if (foreign.length > 0) return `${title(group)} has healthy targets outside this cluster: ${some(foreign)}`;
  }
  return undefined;
}

async function liveClaim({ account, cluster, owner, resources }: Suspicion): Promise<string | undefined> {
  const listings = await account.once('claimants', () =>
    Promise.all([cluster.list({ type: TYPES.ingresses }), cluster.list({ type: 'targetgroupbindings.elbv2.k8s.aws' })]),
  );
  const [gap] = listings.flatMap(({ gaps }) => gaps);
  if (gap) return `a live object may claim them, as ${describeGap(gap)} could not be listed`;
  // The controller makes these for the Ingress itself.
  const isOwnBinding = ({ labels, namespace }: KubeObject): boolean =>
    namespace === owner.namespace &&
    labels['ingress.k8s.aws/stack-namespace'] === owner.namespace &&
    labels['ingress.k8s.aws/stack-name'] === owner.name;
  for (const other of listings.flatMap(({ items }) => items)) {
    if (other.uid === owner.uid || isDeleting(other) || isOwnBinding(other)) continue;
    const isSuccessor = other.type === owner.type && other.namespace === owner.namespace && other.name === owner.name;
    const claimed = resources.find(
      ({ id, details }) =>
        isSuccessor ||
        hostnamesOf(other).includes(details?.hostname?.toLowerCase() ?? id) ||
        text(other.body, 'spec.targetGroupARN') === id ||
        Object.values(other.annotations).some((value) => value.includes(id)),
    );
    if (claimed) return `${title(claimed)} is also claimed by the live ${placedLabel(other)}`;
  }
  return undefined;
}

/** Why these resources may be serving someone else. */
export async function signOfUse(suspicion: Suspicion): Promise<string | undefined> {
  if (suspicion.resources.length === 0) return undefined;
  return (await liveClaim(suspicion)) ?? (await foreignTargets(suspicion));
}
