import type { TextMap } from '../../../model/json.ts';
import { type AwsResource, defined } from '../resource.ts';
import { instance } from '../resources/instance.ts';
import { networkInterface } from '../resources/network-interface.ts';
import { subnet } from '../resources/subnet.ts';
import { CAPA_PREFIX, clustersNamedBy, isOwnedBy, isShared, KUBERNETES_PREFIX, withClusterRenamed } from '../tags.ts';

export interface ClusterName {
  name: string;
  /** On EKS, Cluster API tags with its own name for the cluster. */
  inClusterApi?: string | undefined;
  /** Where `name` is Cluster API's, the one that EKS and everything inside the cluster use. */
  inEks?: string | undefined;
}

export function allNamesOf({ name, inClusterApi, inEks }: ClusterName): string[] {
  return defined(name, inClusterApi, inEks);
}

/** Its tags, as they would be if the cluster had one name. */
function underOneName({ name, inClusterApi, inEks }: ClusterName, resource: AwsResource): TextMap {
  const rename = (key: string): string => (CAPA_PREFIX + inClusterApi === key ? CAPA_PREFIX + name : key);
  let { tags } = resource;
  if (inClusterApi) tags = Object.fromEntries(Object.entries(tags).map(([key, value]) => [rename(key), value]));
  if (inEks) tags = withClusterRenamed(tags, inEks, name);
  // Before v2.6, Cluster API also tagged the subnets that it made as shared, for the cloud provider to find.
  const isOwnSubnet = resource.type === subnet && tags[CAPA_PREFIX + name] === 'owned';
  return isOwnSubnet && tags[KUBERNETES_PREFIX + name] === 'shared'
    ? { ...tags, [KUBERNETES_PREFIX + name]: 'owned' }
    : tags;
}

export function otherClusters(cluster: ClusterName, resource: AwsResource): string[] {
  return clustersNamedBy(underOneName(cluster, resource)).filter((name) => name !== cluster.name);
}

export function isSharedWith(cluster: ClusterName, resource: AwsResource): boolean {
  return isShared(underOneName(cluster, resource), cluster.name);
}

export function isMadeByClusterApi(cluster: ClusterName, resource: AwsResource): boolean {
  return underOneName(cluster, resource)[CAPA_PREFIX + cluster.name] === 'owned';
}

function isCniInterface({ type, tags, details }: AwsResource): boolean {
  const isMarked = details?.description?.startsWith('aws-K8S-') || 'node.k8s.amazonaws.com/instance_id' in tags;
  return type === networkInterface && isMarked && tags['node.k8s.amazonaws.com/no_manage'] !== 'true';
}

/** All that is the cluster's, in any VPC: by its tags, or for want of any, by what it is part of. */
export function ownedBy(
  cluster: ClusterName,
  everything: readonly AwsResource[],
  foundEarlier: ReadonlySet<string>,
): AwsResource[] {
  const whole = everything.filter(({ isPartOfAnother }) => !isPartOfAnother);
  const isTagged = (resource: AwsResource): boolean => isOwnedBy(underOneName(cluster, resource), cluster.name);
  const tagged = whole.filter(isTagged);
  const untagged = whole.filter(({ tags }) => clustersNamedBy(tags).length === 0);
  const scaled = new Set(tagged.flatMap(({ members = [] }) => members));
  // A member may still be shutting down when its group has gone.
  const members = untagged.filter(
    ({ type, id, isGoing }) => type === instance && (scaled.has(id) || (isGoing && foundEarlier.has(id))),
  );
  const ids = new Set([...tagged, ...members].map(({ id }) => id));
  const unshared = new Set(tagged.flatMap((one) => (otherClusters(cluster, one).length === 0 ? one.id : [])));
  const leaked = untagged.filter(isCniInterface).filter(({ uses, host, details }) => {
    const groups = uses.filter((id) => id.startsWith('sg-'));
    const isFree = host ? ids.has(host.id) : details?.status === 'available';
    return isFree && groups.length > 0 && groups.every((id) => unshared.has(id));
  });
  // What would go with its instance is left behind if that is another's.
  const staying = new Set(
    whole.flatMap(({ type, id, isGoing }) => (type === instance && !isGoing && !ids.has(id) ? id : [])),
  );
  const lent = everything.filter((part) => part.isPartOfAnother && staying.has(part.host?.id ?? '') && isTagged(part));
  return [...tagged, ...members, ...leaked, ...lent];
}
