import type { ExternalResource } from '../../../model/cleanup.ts';
import { joinListings, type Listing } from '../../../model/fact.ts';
import { text } from '../../../model/json.ts';
import type { ListQuery } from '../../../model/need.ts';
import type { KubeObject } from '../../../model/object.ts';
import { TYPES } from '../../../model/ref.ts';
import { VOLUMES } from '../../../model/rescue.ts';
import { CAPA, parentNameOf } from '../../../providers/aws/capa/workload-cluster.ts';

const KARPENTER = ['nodes', 'nodeclaims.karpenter.sh'];
const CLUSTERS = 'clusters.cluster.x-k8s.io';
const INFRASTRUCTURE = [CAPA.clusters, CAPA.controlPlanes];
const CLUSTER_API = [CLUSTERS, ...Object.values(CAPA), 'machines.cluster.x-k8s.io', 'machinepools.cluster.x-k8s.io'];

function queriesFor({ type, namespace }: KubeObject): ListQuery[] {
  if (Object.values(CAPA).includes(type)) return CLUSTER_API.map((one) => ({ type: one, namespace }));
  if (KARPENTER.includes(type)) return KARPENTER.map((one) => ({ type: one }));
  return type === TYPES.attachments ? [{ type: VOLUMES }] : [];
}

function standsFor(other: KubeObject, object: KubeObject, resources: readonly ExternalResource[]): boolean {
  if (other.type === CLUSTERS) return other.name === parentNameOf(object);
  // A cluster's resources include those of all its machines, whether or not they have recorded an ID.
  const isWhole = [other, object].some(({ type }) => INFRASTRUCTURE.includes(type));
  if (isWhole && parentNameOf(other) === parentNameOf(object)) return true;
  if (other.type === VOLUMES) return other.name === text(object.body, 'spec.source.persistentVolumeName');
  if (other.type === CAPA.pools) return resources.some(({ locator }) => locator.name === other.name);
  const ids = ['spec.providerID', 'status.providerID', 'spec.instanceID'].map((field) =>
    text(other.body, field)?.split('/').at(-1),
  );
  return resources.some(({ id }) => ids.includes(id));
}

/**
 * The objects of other types that stand for the same resources, as a NodeClaim's Node does. The deletion
 * implies the loss, so they are no claimants. But a person who wants them left alone may annotate any of them.
 */
export async function usersOf(
  list: (query: ListQuery) => Promise<Listing>,
  object: KubeObject,
  resources: readonly ExternalResource[],
): Promise<Listing> {
  const { items, gaps } = joinListings(await Promise.all(queriesFor(object).map(list)));
  const direct = items.filter((other) => standsFor(other, object, resources));
  // An AWSMachine or Machine learns its provider ID late, and a restore drops a NodeClaim's.
  const owners = new Set([object, ...direct].flatMap((one) => one.owners.map(({ uid }) => uid)));
  return {
    items: items.filter((other) => direct.includes(other) || owners.has(other.uid)),
    // A role that was narrowed to the listed finalizers' types has to keep working.
    gaps: gaps.filter(({ reason }) => reason !== 'forbidden'),
  };
}
