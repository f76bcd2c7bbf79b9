import {
  type ExternalResource,
  type OrphanSweep,
  type Spared,
  type SweepSubject,
  withFollowersKept,
} from '../../../model/cleanup.ts';
import { groupBy, unique, uniqueBy } from '../../../model/collections.ts';
import { count, texts } from '../../../model/json.ts';
import { COPIES } from '../../../model/rescue.ts';
import { age, some } from '../../../model/words.ts';
import { clock } from '../../../system/clock.ts';
import type { Claims } from '../../contract.ts';
import { clusterIn } from '../../contract.ts';
import { Unverified } from '../../unknown.ts';
import { external, type Owned } from '../arrange.ts';
import { BALANCING_CLAIMS } from '../balancing/claims.ts';
import { madeForNamesakes, untaggedOrphans } from '../balancing/cloud-provider.ts';
import { type FormerMembers, partsOfFormerMembers } from '../balancing/former-members.ts';
import { orphanedBindings } from '../balancing/generated-bindings.ts';
import { arrangeShare } from '../balancing/group-parts.ts';
import { orphanedNodeRules, withNodeRules } from '../balancing/node-rules.ts';
import {
  arrangeParts,
  heirsOf,
  listStackParts,
  reasonToKeep,
  sparedForHeirs,
  unusedBackendGroups,
} from '../balancing/parts.ts';
import {
  CLOUD_PROVIDER,
  clustersOf,
  describeStack,
  isGroup,
  isOfController,
  stackKey,
  stackOf,
} from '../balancing/stack-marks.ts';
import { type AwsCleanup, answerOf, type Findings } from '../cleanup.ts';
import { type AwsResource, sparing, title, vpcsOf } from '../resource.ts';
import { targetGroup } from '../resources/target-group.ts';
import { instancesHolding, volume } from '../resources/volume.ts';
import { isAnotherCluster, nameInUse } from '../scope.ts';
import { clustersNamedBy, isOwnedBy } from '../tags.ts';
import { type ClusterView, listAll, requireClusterName } from '../view.ts';
import { VOLUME_CLAIMS, volumeIdOf, volumeNameOf } from './volume.ts';

/** The controller's own --cluster-name need not be the name on the Nodes. */
async function requireControllersName(view: ClusterView, all: AwsResource[]): Promise<void> {
  const name = requireClusterName(view);
  const names = all.flatMap((resource) => {
    const stack = stackOf(resource);
    return stack && isOfController(stack) ? clustersOf(stack, resource) : [];
  });
  if (view.options.clusterName || names.includes(name) || view.memory.found.size > 0) return;
  for (const other of unique(names)) {
    if (await isAnotherCluster(view.scope, other)) continue;
    throw new Unverified(`the load balancer controller has tagged nothing for cluster ${name}, but has for ${other}`, {
      advice: [
        { purpose: 'If that is this cluster', flags: ['--cluster-name', other] },
        { purpose: 'If it is another', flags: ['--cluster-name', name] },
      ],
    });
  }
}

/** A listener can forward to a target group that was not made with it, and that outlives the object. */
async function borrowedTraffic(view: ClusterView, own: AwsResource[], all: AwsResource[]): Promise<string | undefined> {
  const used = new Set(own.flatMap(({ uses }) => uses));
  for (const group of all.filter((resource) => used.has(resource.id) && !own.includes(resource))) {
    const healthy = await group.type.healthyTargets?.(view.account.clients, group);
    if (healthy?.length)
      return `its load balancer also serves ${title(group)}, which has healthy targets: ${some(healthy)}`;
  }
  return undefined;
}

async function orphanedStacks(
  view: ClusterView,
  all: AwsResource[],
): Promise<{ orphans: Owned[]; groups: FormerMembers[]; unsure: Spared[] }> {
  const name = requireClusterName(view);
  const marked = all.flatMap((resource) => {
    const stack = stackOf(resource);
    return stack && clustersOf(stack, resource).includes(name) ? { resource, stack } : [];
  });
  const vpcs = vpcsOf(marked.map(({ resource }) => resource));
  if (vpcs.length > 1)
    throw new Unverified(`resources of cluster ${name} lie in ${some(vpcs)}; say which is this cluster's with --vpc`);
  const orphans: Owned[] = [];
  const groups: FormerMembers[] = [];
  const unsure: Spared[] = [];
  for (const parts of groupBy(marked, ({ stack }) => stackKey(stack)).values()) {
    const [{ stack }] = parts;
    const tagged = parts.map(({ resource }) => resource);
    const heirs = await heirsOf(view, stack);
    const [heir] = heirs;
    const unheld = heir ? sparedForHeirs(stack, heirs, tagged) : [];
    unsure.push(...unheld.map((one) => ({ ...one, madeFor: describeStack(stack) })));
    if (heir && isGroup(stack) && unheld.length === 0)
      groups.push(await partsOfFormerMembers(view, stack, tagged, heirs));
    if (heir && stack.maker !== CLOUD_PROVIDER) continue;
    // The cloud provider goes by the UID, so a Service that is made again inherits nothing.
    const resources = heir ? madeForNamesakes(heir, tagged) : tagged;
    const kept = heir
      ? 'a Service of that name exists, but this may not belong to it; delete it in AWS if nothing uses it'
      : ((await reasonToKeep(view, stack, resources)) ?? (await borrowedTraffic(view, resources, all)));
    // AWS dates only the load balancer, which was made with the rest.
    const createdAt = resources.find((resource) => resource.createdAt)?.createdAt;
    orphans.push(
      ...resources.map((resource) => ({
        resource: { ...resource, createdAt },
        kept,
        group: stackKey(stack),
        madeFor: describeStack(stack),
      })),
    );
  }
  const { untagged, spared } = await untaggedOrphans(view, all, orphans);
  return {
    orphans: [...orphans, ...untagged],
    groups,
    unsure: [...unsure, ...spared, ...groups.flatMap((group) => group.spared)],
  };
}

async function orphanedVolumes(view: ClusterView, disks: AwsResource[]): Promise<Owned[]> {
  const name = requireClusterName(view);
  const own = disks.filter((disk) => volumeNameOf(disk) && isOwnedBy(disk.tags, name));
  if (own.length === 0) return [];
  // Listing takes no right to read the copies. The gate insists on them before a disk goes.
  const [volumes, copies] = await Promise.all([
    listAll(view, { type: 'persistentvolumes' }),
    view.cluster.list(COPIES),
  ]);
  const claimed = new Set([...volumes, ...copies.items].map(volumeIdOf));
  return own
    .filter(({ id }) => !claimed.has(id))
    .map((resource) => {
      const holders = instancesHolding(resource);
      const others = clustersNamedBy(resource.tags).filter((cluster) => cluster !== name);
      const [kept] = [
        ...(holders.length > 0 ? [`${title(resource)} is attached to ${some(holders)}`] : []),
        ...(others.length > 0 ? [`${title(resource)} is also tagged for cluster ${some(others)}`] : []),
      ];
      return { resource, kept, madeFor: `PersistentVolume ${volumeNameOf(resource)}` };
    });
}

/** What forwards to a target group answers for its claimants, even if the group was not named, or not made with it. */
function withTargetGroups(resource: ExternalResource, listed: ReadonlyMap<string, AwsResource>): ExternalResource {
  const arns = unique(listed.get(resource.id)?.uses ?? []).filter((id) => listed.get(id)?.type === targetGroup);
  return arns.length > 0 ? { ...resource, locator: { ...resource.locator, forwardsTo: arns.join() } } : resource;
}

function targetGroupsOf(resource: ExternalResource): ExternalResource[] {
  const arns = resource.locator.forwardsTo?.split(',') ?? [];
  return arns.map((id) => ({ ...resource, type: targetGroup.name, id, name: id.split('/')[1] ?? id }));
}

async function findOrphans(view: ClusterView, { olderThan, only }: OrphanSweep): Promise<Findings> {
  const { scope, account } = view;
  const name = requireClusterName(view);
  // AWS is listed first, so that whatever it shows for a new object has that object in the lists that follow.
  const [parts, disks] = await Promise.all([listStackParts(view), account.list(volume)]);
  if (only.length === 0) await requireControllersName(view, parts);
  const isNameInUse = [...parts, ...disks].some(({ tags }) => clustersNamedBy(tags).includes(name));

  const isNamed = ({ resource: { id, name, details } }: Owned): boolean =>
    [id, name, details?.name].some((word) => word && only.includes(word));
  const isMeant = (orphan: Owned): boolean => only.length === 0 || isNamed(orphan);
  const reasonToSpare = (orphan: Owned): string | undefined => {
    const lifetime = clock.now() - (orphan.resource.createdAt ?? -Infinity);
    if (olderThan > 0 && lifetime < olderThan) return `it is only ${age(lifetime)} old, and may still be being created`;
    return orphan.resource.type.tier === 'data' && !isNamed(orphan)
      ? 'it holds data, so it is deleted only if you name it'
      : undefined;
  };
  const stacks = await orphanedStacks(view, parts);
  const orphans = [...stacks.orphans, ...(await orphanedVolumes(view, disks))].filter(isMeant);
  const meant = orphans.filter((orphan) => !reasonToSpare(orphan));
  const going = parts.filter(({ id }) => meant.some(({ resource, kept }) => resource.id === id && !kept));
  const backend = (await unusedBackendGroups(view, going)).map((resource) => ({
    resource,
    madeFor: 'all load balancers',
  }));
  const isDue = (orphan: Owned): boolean => isMeant(orphan) && !reasonToSpare(orphan);
  const arranged = await arrangeParts(view, [...meant, ...backend.filter(isMeant)]);
  // A user who names resources means no others.
  const whole =
    only.length > 0
      ? [{ resources: arranged, spared: [] }]
      : await Promise.all(
          [...groupBy(arranged, ({ group, id }) => group ?? id).values()].map((stack) => withNodeRules(view, stack)),
        );
  const shares = stacks.groups.flatMap((group) => arrangeShare(group.parts, group.orphans.filter(isDue)));
  const madeFor = 'a TargetGroupBinding';
  const rules = await orphanedNodeRules(view);
  const loose = rules.going.map((resource) => ({ resource, madeFor })).filter(isMeant);
  const resources = withFollowersKept(
    uniqueBy(
      [...whole.flatMap((stack) => stack.resources), ...shares, ...loose.map((rule) => external(rule))],
      ({ id }) => id,
    ),
  );
  const unsure = uniqueBy(
    [
      ...stacks.unsure,
      ...whole.flatMap((stack) => stack.spared),
      ...rules.spared.map((rule) => ({ ...rule, madeFor })),
      ...(await orphanedBindings(
        view,
        resources.filter(({ kept }) => !kept),
      )),
    ].filter(({ id }) => !resources.some((resource) => resource.id === id)),
    ({ id }) => id,
  );
  const ofMembers = stacks.groups.flatMap((group) => group.orphans).filter(isMeant);
  const ofGroups = stacks.groups.flatMap((group) => group.orphans).map((one) => one.resource);
  const listed = new Map([...ofGroups, ...parts].map((part) => [part.id, part]));
  return {
    resources: resources.map((resource) => ({
      ...withTargetGroups(resource, listed),
      obstacle: undefined,
    })),
    vpc: vpcsOf([...meant, ...backend, ...ofMembers, ...loose].map(({ resource }) => resource))[0],
    evidence: isNameInUse ? nameInUse(scope) : [],
    spared: [
      ...[...orphans, ...ofMembers].flatMap((orphan) => {
        const reason = reasonToSpare(orphan);
        return reason ? { ...sparing(orphan.resource, reason), madeFor: orphan.madeFor } : [];
      }),
      ...unsure.filter(({ id, name }) => only.length === 0 || only.includes(id) || only.includes(name)),
    ],
  };
}

const claimsFor = ({ isData }: ExternalResource): Claims => (isData ? VOLUME_CLAIMS : BALANCING_CLAIMS);

/** This cluster's resources whose object no longer exists. */
export const orphanSweep: AwsCleanup<SweepSubject> = {
  claims: {
    lists: (resource, subject) => claimsFor(resource).lists(resource, subject),
    isClaimant: (other, resource, ...rest) =>
      [resource, ...targetGroupsOf(resource)].some((one) => claimsFor(one).isClaimant(other, one, ...rest)),
    evenDeleting: true,
  },
  async observe({ sweep }, aws) {
    const view = { ...(await aws.view()), cluster: clusterIn(aws.context) };
    const wanted = { olderThan: count(sweep, 'olderThan') ?? 0, only: texts(sweep, 'only[]') };
    return answerOf(view, await findOrphans(view, wanted), 'by-name');
  },
};
