import { unique } from '../../model/collections.ts';
import type { Inventory } from '../../model/external.ts';
import type { KubeObject } from '../../model/object.ts';
import type { ClusterReader } from '../../model/source.ts';
import type { Account } from './account.ts';
import { arrange, type Owned, title } from './arrange.ts';
import { ALL_FLAGS, isAnotherCluster, type Place } from './place.ts';
import type { AwsResource } from './resource.ts';
import { describeLoadBalancers, loadBalancer } from './resources/load-balancer.ts';
import { networkInterface } from './resources/network-interface.ts';
import { securityGroup } from './resources/security-group.ts';
import { securityGroupRule } from './resources/security-group-rule.ts';
import { targetGroup } from './resources/target-group.ts';
import { isShared } from './tags.ts';
import { hostnamesOf, signOfUse } from './twins.ts';

const STACK_TAG = 'ingress.k8s.aws/stack';
/** The controller's second major version, and its first. */
const CLUSTER_TAGS = ['elbv2.k8s.aws/cluster', 'ingress.k8s.aws/cluster'];

export interface IngressLook {
  account: Account;
  place: Place;
  cluster: ClusterReader;
  ingress: KubeObject;
  /** An earlier look in this run found its resources here, which proves both the place and the name. */
  wasFoundHere: boolean;
  isNameGiven: boolean;
}

function clusterOf({ tags }: AwsResource): string | undefined {
  return CLUSTER_TAGS.map((key) => tags[key]).find(Boolean);
}

/** Why finding nothing does not show that nothing is left. */
async function doubtAboutNothing(
  { place, isNameGiven }: IngressLook,
  everything: AwsResource[],
  stack: string,
): Promise<string | undefined> {
  const { clusterName, isPlaceProven, isNameProven } = place;
  if (!isPlaceProven)
    return `nothing was found in account ${place.account}, ${place.region}, but nothing shows that the cluster is there; give ${ALL_FLAGS}`;
  const isNameInUse = everything.some((resource) => clusterOf(resource) === clusterName);
  if (!isNameProven && !isNameInUse)
    return `nothing was found, but nothing shows that the cluster is called ${clusterName}; check the name, or give ${ALL_FLAGS}`;
  if (isNameGiven || isNameInUse) return undefined;
  // The controller's --cluster-name is free text, and need not be the name on the Nodes.
  for (const rival of unique(
    everything.flatMap((resource) => (resource.tags[STACK_TAG] === stack ? (clusterOf(resource) ?? []) : [])),
  )) {
    if (await isAnotherCluster(place, rival)) continue;
    return `nothing is tagged for cluster ${clusterName}, but ${stack} has resources tagged for ${rival}; say which is this cluster with --cluster-name`;
  }
  return undefined;
}

/** The status cannot prove ownership, but it can show that the search has gone wrong. */
async function doubtFromStatus(
  { account, place, ingress }: IngressLook,
  found: AwsResource[],
): Promise<string | undefined> {
  const hostnames = hostnamesOf(ingress);
  const named = (await describeLoadBalancers(account)).filter(({ DNSName }) =>
    hostnames.includes(DNSName?.toLowerCase() ?? ''),
  );
  const missed = named.find(({ LoadBalancerArn }) => !found.some(({ id }) => id === LoadBalancerArn));
  if (missed)
    return `its status names load balancer ${missed.LoadBalancerName}, which exists, but not with the tags of cluster ${place.clusterName} and this Ingress`;
  const stranger = found.find(({ type }) => type === loadBalancer);
  if (place.isPlaceProven || hostnames.length === 0 || named.length > 0 || !stranger) return undefined;
  return `${title(stranger)} has the right tags, but is not the one in the status, so this may be a twin's account; if it is not, give ${ALL_FLAGS}`;
}

async function reasonToKeep(look: IngressLook, found: AwsResource[]): Promise<string | undefined> {
  for (const resource of found) {
    if (isShared(resource.tags, look.place.clusterName ?? '')) return `${title(resource)} is tagged as shared`;
    const protection = await resource.type.removal?.protection?.(look.account.clients, resource);
    if (protection) return `${title(resource)} ${protection}`;
  }
  return signOfUse({ ...look, owner: look.ingress, resources: found });
}

/** What the AWS Load Balancer Controller made for one Ingress. Each type is found by its own tags, so none hides another. */
export async function inventoryOfIngress(look: IngressLook): Promise<Pick<Inventory, 'resources' | 'doubt'>> {
  const { account, place, ingress, wasFoundHere } = look;
  const { clusterName } = place;
  if (!clusterName) return { resources: [], doubt: "nothing shows the cluster's name in AWS; give --cluster-name" };
  const stack = `${ingress.namespace}/${ingress.name}`;
  const taggable = await account.list(loadBalancer, targetGroup, securityGroup);
  const found = taggable.filter(
    (resource) => resource.tags[STACK_TAG] === stack && clusterOf(resource) === clusterName,
  );

  const vpcs = unique(found.map(({ vpc }) => vpc));
  const doubt =
    (vpcs.length > 1
      ? `resources with its tags lie in ${vpcs.join(' and ')}; say which is this cluster's with --vpc`
      : undefined) ??
    (await doubtFromStatus(look, found)) ??
    (found.length === 0 && !wasFoundHere ? await doubtAboutNothing(look, taggable, stack) : undefined);
  if (doubt || found.length === 0) return { resources: [], doubt };

  // If one part has to stay, the load balancer is still meant to work, and so all its parts stay.
  const kept = await reasonToKeep(look, found);
  const owned = found.map((resource): Owned => {
    const clusterTag = CLUSTER_TAGS.find((key) => resource.tags[key]) ?? '';
    return { resource, marks: { [STACK_TAG]: stack, [clusterTag]: clusterName }, kept };
  });
  const hasLoadBalancer = found.some(({ type }) => type === loadBalancer);
  const resources = arrange(owned, [...taggable, ...(await account.list(securityGroupRule, networkInterface))]);
  // A live controller gets to the security group last. Until then, no rule is in its way.
  return { resources: resources.map((resource) => ({ ...resource, obstacle: resource.obstacle && !hasLoadBalancer })) };
}
