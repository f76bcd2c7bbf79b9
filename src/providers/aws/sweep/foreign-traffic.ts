import { some } from '../../../model/words.ts';
import { addressSet } from '../balancing/traffic.ts';
import type { Look } from '../look.ts';
import { type AwsResource, title } from '../resource.ts';
import { instance } from '../resources/instance.ts';

/** Tells why a load balancer or target group may be a twin's: it serves machines that are not the cluster's. */
export function foreignTraffic(
  { account, memory }: Look,
  everything: readonly AwsResource[],
  ownIds: ReadonlySet<string>,
): (resource: AwsResource) => Promise<string | undefined> {
  const strangers = new Set(
    everything.flatMap(({ type, id, isGoing }) => (type === instance && !isGoing && !ownIds.has(id) ? id : [])),
  );
  const interfaces = everything.filter(({ host }) => host && strangers.has(host.id));
  return async (resource) => {
    const { type, id, vpc } = resource;
    if (!type.healthyTargets || strangers.size === 0) return undefined;
    const targets = await memory.once(`targets ${id}`, async () => type.healthyTargets?.(account.clients, resource));
    if (!targets?.length) return undefined;
    // Private addresses repeat from one VPC to the next.
    const isTheirs = addressSet(interfaces.flatMap((eni) => (eni.vpc === vpc ? (eni.addresses ?? []) : [])));
    const foreign = targets.filter((target) => strangers.has(target) || isTheirs(target));
    return foreign.length > 0
      ? `${title(resource)} has healthy targets outside this cluster: ${some(foreign)}`
      : undefined;
  };
}
