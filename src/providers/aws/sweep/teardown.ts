import pLimit from 'p-limit';
import type { ExternalResource, Spared } from '../../../model/cleanup.ts';
import { reachable } from '../../../model/collections.ts';
import { some } from '../../../model/words.ts';
import { Unverified } from '../../unknown.ts';
import { arrange, isRule, type Owned } from '../arrange.ts';
import { type AwsResource, sparing, title } from '../resource.ts';
import { loadBalancer } from '../resources/load-balancer.ts';
import { scalingGroup } from '../resources/scaling-group.ts';
import { targetGroup } from '../resources/target-group.ts';
import { type AwsView, protectionOf } from '../view.ts';
import { Holds, likelyOwner } from './blockers.ts';
import { isMadeByEks } from './eks.ts';
import { foreignTraffic } from './foreign-traffic.ts';
import { otherClusters } from './ownership.ts';
import type { Survey } from './survey.ts';

export interface Limits {
  /** Why one of the cluster's resources is not meant. */
  reasonToSpare(resource: AwsResource): string | undefined;
  /** The ids or names of blockers that the user wants deleted too. */
  also: readonly string[];
}

export interface Teardown {
  resources: ExternalResource[];
  spared: Spared[];
  /** The blockers that `--also` would take. */
  nameable: string[];
}

type DeletedSet = Map<string, AwsResource>;

function sparedBy({ owned, ambiguous, otherVpcs, eks }: Survey, limits: Limits): Map<AwsResource, string> {
  const spared = new Map(
    ambiguous.map((resource) => [resource, `it may belong to the cluster of the same name in ${some(otherVpcs)}`]),
  );
  for (const resource of owned) {
    const reason = eks && isMadeByEks(resource) ? 'it goes with the EKS cluster' : limits.reasonToSpare(resource);
    if (reason) spared.set(resource, reason);
  }
  return spared;
}

function isNameable({ cluster }: Survey, blocker: AwsResource): boolean {
  return !blocker.protection && !isRule(blocker) && otherClusters(cluster, blocker).length === 0;
}

/**
 * An attached interface stands behind its host. What stays keeps its whole way out, and so does all
 * that it holds. But of the network, only someone else's route table does, and what another cluster has tagged.
 */
function asHolders(
  { cluster, everything, owned }: Survey,
  toDelete: DeletedSet,
  kept: ReadonlyMap<string, string> = new Map(),
): AwsResource[] {
  const ownIds = new Set(owned.map(({ id }) => id));
  const isAnothers = (resource: AwsResource): boolean => otherClusters(cluster, resource).length > 0;
  const wayOutOf = (resource: AwsResource): string[] => {
    const { id, type, routing, wayOut = [] } = resource;
    return type.tier !== 'network' || (routing && !ownIds.has(id)) || isAnothers(resource) ? wayOut : [];
  };
  const heldBy = (resource: AwsResource): AwsResource[] =>
    [...resource.uses, ...wayOutOf(resource)].flatMap((id) => toDelete.get(id) ?? []);
  return everything.map((resource) => {
    const { id, uses, routing } = resource;
    if (!toDelete.has(id) && resource.host && resource.addresses) return { ...resource, isPartOfAnother: true };
    if (toDelete.has(id) && !kept.has(id)) return resource;
    return {
      ...resource,
      uses: [...uses, ...[...reachable([resource], heldBy)].flatMap(wayOutOf)],
      // A main route table goes with its VPC, but another cluster can rely on it like on any other.
      isPartOfAnother: resource.isPartOfAnother && !(routing && isAnothers(resource)),
    };
  });
}

/** Adds the blockers that the user named. One may come to light only behind another. */
function admit(view: AwsView, found: Survey, holds: Holds, toDelete: DeletedSet, also: readonly string[]): void {
  const named = found.everything.filter(
    ({ id, name }) => !toDelete.has(id) && (also.includes(id) || also.includes(name)),
  );
  for (let left = named; left.length > 0; ) {
    const blocking = new Set(holds.blockersOf(toDelete).map(({ id }) => id));
    const next = left.filter(({ id }) => blocking.has(id) || view.memory.found.has(id));
    if (next.length === 0)
      throw new Unverified(`--also names ${some(left.map(title))}, which does not block this sweep`);
    for (const blocker of next) if (isNameable(found, blocker)) toDelete.set(blocker.id, blocker);
    left = left.filter((resource) => !next.includes(resource));
  }
}

/** What else has to stay, since deleting it would end or cut off something that does. */
function keptForOthers(
  { everything }: Survey,
  toDelete: DeletedSet,
  blockers: AwsResource[],
  kept: ReadonlyMap<string, string>,
): Map<string, string> {
  const byId = new Map(everything.map((resource) => [resource.id, resource]));
  // What a part needs, its host has among its own needs.
  const usedBy = ({ isPartOfAnother, uses }: AwsResource): AwsResource[] =>
    isPartOfAnother ? [] : uses.flatMap((id) => byId.get(id) ?? []);
  const forwardsTo = (resource: AwsResource): AwsResource[] =>
    usedBy(resource).filter(({ type }) => type === targetGroup || type === loadBalancer);
  // Another's group need not be a blocker: the target group that it fills may be another's too.
  const staying = everything.filter(
    ({ id, type, isGoing }) => kept.has(id) || (type === scalingGroup && !isGoing && !toDelete.has(id)),
  );
  const needed = reachable([...blockers, ...staying], usedBy);
  const reasons = new Map<string, string>();
  for (const resource of toDelete.values()) {
    if (kept.has(resource.id)) continue;
    // Deleting a group terminates its members, whatever protects them.
    const members = (resource.members ?? []).flatMap((id) => byId.get(id) ?? []);
    const member =
      members.find(({ id }) => kept.has(id) || !toDelete.has(id)) ?? members.find((one) => needed.has(one));
    if (member) reasons.set(resource.id, `${title(resource)} would take ${title(member)} with it`);
    // A network load balancer may stand in front of another, and be the only way to it.
    const behind = resource.type === loadBalancer ? [...reachable([resource], forwardsTo)] : [];
    const served = behind.find((one) => kept.has(one.id) || (needed.has(one) && !needed.has(resource)));
    if (served) reasons.set(resource.id, `${title(resource)} serves ${title(served)}, which stays`);
  }
  return reasons;
}

/** Why each resource of `toDelete` has to stay after all. */
async function reasonsToKeep(
  view: AwsView,
  found: Survey,
  toDelete: DeletedSet,
  blockers: AwsResource[],
): Promise<Map<string, string>> {
  const ours = [...found.owned, ...toDelete.values()].filter((one) => otherClusters(found.cluster, one).length === 0);
  const trafficOf = foreignTraffic(view, found.everything, new Set(ours.map(({ id }) => id)));
  const borrowed = found.everything.filter(({ type, id }) => type === targetGroup && !toDelete.has(id));
  // A listener can forward to anyone's target group, as when traffic is shifted to the next cluster.
  const trafficThrough = async (resource: AwsResource): Promise<string | undefined> => {
    const groups = resource.type === loadBalancer ? borrowed.filter(({ id }) => resource.uses.includes(id)) : [];
    const reason = (await Promise.all(groups.map(trafficOf))).find(Boolean);
    return reason ? `${title(resource)} is in use: its ${reason}` : trafficOf(resource);
  };
  const reasons = new Map<string, string>();
  await pLimit(8).map(toDelete.values(), async (resource) => {
    const others = otherClusters(found.cluster, resource);
    const reason =
      others.length > 0
        ? `${title(resource)} is also tagged for cluster ${some(others)}`
        : ((await protectionOf(view, resource)) ?? (await trafficThrough(resource)));
    if (reason) reasons.set(resource.id, reason);
  });
  // Each that stays for another's sake may keep more.
  for (let before = -1; before < reasons.size; ) {
    before = reasons.size;
    for (const [id, reason] of keptForOthers(found, toDelete, blockers, reasons)) reasons.set(id, reason);
  }
  return reasons;
}

/** What of a cluster goes, in which order, and what stands in the way. */
export async function teardown(view: AwsView, found: Survey, limits: Limits): Promise<Teardown> {
  const spared = sparedBy(found, limits);
  const toDelete: DeletedSet = new Map(
    found.owned.flatMap((resource) => (spared.has(resource) ? [] : [[resource.id, resource]])),
  );
  admit(view, found, new Holds(found.cluster, asHolders(found, toDelete)), toDelete, limits.also);
  const blockers = new Holds(found.cluster, asHolders(found, toDelete)).blockersOf(toDelete);
  const reasons = await reasonsToKeep(view, found, toDelete, blockers);

  const everything = asHolders(found, toDelete, reasons);
  const holds = new Holds(found.cluster, everything);
  // A blocker is a copy of what was spared.
  const sparedFor = new Map([...spared].map(([{ id }, reason]) => [id, reason]));
  const whose = (blocker: AwsResource): string => {
    const reason = sparedFor.get(blocker.id);
    return reason ? `is kept (${reason})` : likelyOwner(found.cluster, blocker);
  };
  const entries: Owned[] = [
    ...[...toDelete.values()].map((resource) => {
      const reason = reasons.get(resource.id);
      return { resource, kept: reason && reason + holds.describe(resource, toDelete) };
    }),
    ...blockers.map((resource) => ({
      resource,
      kept: `${title(resource)} ${whose(resource)}${holds.describe(resource, toDelete)}`,
      isBlocker: true,
    })),
  ];
  for (const id of toDelete.keys()) view.memory.found.add(id);
  const nameable = await pLimit(8).map(blockers, async (blocker) =>
    isNameable(found, blocker) && !sparedFor.has(blocker.id) && !(await protectionOf(view, blocker)) ? blocker.id : [],
  );
  const goes = ({ id, host }: AwsResource): boolean => toDelete.has(host && !host.isOutlived ? host.id : id);
  return {
    resources: arrange(entries, everything),
    spared: [...spared].flatMap(([resource, reason]) => (goes(resource) ? [] : sparing(resource, reason))),
    nameable: nameable.flat(),
  };
}
