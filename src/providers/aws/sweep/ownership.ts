import type { TextMap } from '../../../model/json.ts';
import type { AwsResource } from '../resource.ts';
import { instance } from '../resources/instance.ts';
import { networkInterface } from '../resources/network-interface.ts';
import { scalingGroup } from '../resources/scaling-group.ts';
import { CAPA_PREFIX, clustersNamedBy, isOwnedBy, isShared } from '../tags.ts';

export interface ClusterName {
  name: string;
  /** On EKS, Cluster API tags with its own name for the cluster. */
  inClusterApi?: string | undefined;
}

function underOneName({ name, inClusterApi }: ClusterName, tags: TextMap): TextMap {
  if (!inClusterApi) return tags;
  const rename = (key: string): string => (CAPA_PREFIX + inClusterApi === key ? CAPA_PREFIX + name : key);
  return Object.fromEntries(Object.entries(tags).map(([key, value]) => [rename(key), value]));
}

export function otherClusters(cluster: ClusterName, { tags }: AwsResource): string[] {
  return clustersNamedBy(underOneName(cluster, tags)).filter((name) => name !== cluster.name);
}

export function isSharedWith(cluster: ClusterName, { tags }: AwsResource): boolean {
  return isShared(underOneName(cluster, tags), cluster.name);
}

export function isMadeByClusterApi(cluster: ClusterName, { tags }: AwsResource): boolean {
  return underOneName(cluster, tags)[CAPA_PREFIX + cluster.name] === 'owned';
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
  const tagged = whole.filter(({ tags }) => isOwnedBy(underOneName(cluster, tags), cluster.name));
  const untagged = whole.filter(({ tags }) => clustersNamedBy(tags).length === 0);
  const scaled = new Set(tagged.flatMap(({ type, uses }) => (type === scalingGroup ? uses : [])));
  // A member may still be shutting down when its group has gone.
  const members = untagged.filter(
    ({ type, id, isGoing }) => type === instance && (scaled.has(id) || (isGoing && foundEarlier.has(id))),
  );
  const ids = new Set([...tagged, ...members].map(({ id }) => id));
  const leaked = untagged.filter(isCniInterface).filter(({ uses, host, details }) => {
    const groups = uses.filter((id) => id.startsWith('sg-'));
    const isFree = host ? ids.has(host.id) : details?.status === 'available';
    return isFree && groups.length > 0 && groups.every((id) => ids.has(id));
  });
  return [...tagged, ...members, ...leaked];
}
