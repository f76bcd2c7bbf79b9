import { unique } from '../../../model/collections.ts';
import { text } from '../../../model/json.ts';
import { isDeleting } from '../../../model/object.ts';
import { type Ref, refOf } from '../../../model/ref.ts';
import {
  Doubt,
  type Findings,
  listAll,
  type ObjectLook,
  requireClusterName,
  requireProvenName,
  requireProvenPlace,
} from '../look.ts';
import { ALL_FLAGS, isAnotherCluster } from '../place.ts';
import { type AwsResource, title, vpcsOf } from '../resource.ts';
import { classicLoadBalancer } from '../resources/classic-load-balancer.ts';
import { loadBalancer } from '../resources/load-balancer.ts';
import { describeTargetGroups } from '../resources/target-group.ts';
import { BINDINGS, hostnamesOf } from '../twins.ts';
import { arrangeParts, isBalancer, listStackParts, reasonToKeep, unusedBackendGroups } from './balancing.ts';
import { partsOfService } from './cloud-provider.ts';
import { partsOfMember } from './group-member.ts';
import {
  CLOUD_PROVIDER,
  clustersOf,
  isBindingOf,
  isGroup,
  isHeirOf,
  isOfController,
  isSameStack,
  type Stack,
  stackBehind,
  stackOf,
  stacksOf,
} from './stack-marks.ts';

/** Finding nothing shows that nothing is left only in the right place, and under the right name. */
async function checkNothing(look: ObjectLook, all: AwsResource[], stack: Stack): Promise<void> {
  const { place, options, memory } = look;
  if (memory.found.size > 0) return;
  requireProvenPlace(look);
  const name = requireClusterName(look);
  const isNameInUse = all.some((resource) => clustersOf(stack, resource).includes(name));
  if (!isNameInUse) requireProvenName(look);
  if (options.clusterName || isNameInUse) return;
  // The controller's --cluster-name is free text, and need not be the name on the Nodes.
  for (const rival of unique(
    all.flatMap((resource) => (isSameStack(stackOf(resource), stack) ? clustersOf(stack, resource) : [])),
  )) {
    if (await isAnotherCluster(place, rival)) continue;
    throw new Doubt(
      `nothing is tagged for cluster ${name}, but ${stack.id} has resources tagged for ${rival}; say which is this cluster with --cluster-name`,
    );
  }
}

/** The status cannot prove ownership, but it can show that the search has gone wrong. */
async function checkStatus(
  { account, place, object }: ObjectLook,
  stack: Stack,
  all: AwsResource[],
  found: AwsResource[],
): Promise<void> {
  const hostnames = hostnamesOf(object);
  if (hostnames.length === 0) return;
  const isNamed = ({ details }: AwsResource): boolean => hostnames.includes(details?.hostname ?? '');
  const named = (all.some(isNamed) ? all : await account.wholeRegion().list(loadBalancer, classicLoadBalancer)).filter(
    isNamed,
  );
  // The object may hold a second finalizer, which the load balancer in its status stands behind.
  const siblings = stacksOf(object).filter((other) => !isSameStack(other, stack));
  const missed = named.find(
    (balancer) =>
      !found.some(({ id }) => id === balancer.id) && !siblings.some((other) => isSameStack(stackOf(balancer), other)),
  );
  if (missed)
    throw new Doubt(
      `its status names load balancer ${missed.name}, which exists, but not with the tags of cluster ${place.clusterName} and this ${object.kind}`,
    );
  const stranger = found.find(isBalancer);
  if (!place.isPlaceProven && named.length === 0 && stranger)
    throw new Doubt(
      `${title(stranger)} has the right tags, but is not the one in the status, so this may be a twin's account; if it is not, give ${ALL_FLAGS}`,
    );
}

/** The TargetGroupBindings that the controller made for target groups which are going, or have gone. */
async function bindingsOf(
  look: ObjectLook,
  stack: Stack,
  going: readonly { id: string }[],
  namespace?: string,
): Promise<Ref[]> {
  const existing = new Set((await describeTargetGroups(look.account)).map(({ TargetGroupArn }) => TargetGroupArn));
  const bindings = (await listAll(look, { type: BINDINGS })).filter((binding) => {
    const arn = text(binding.body, 'spec.targetGroupARN');
    const isSpent = !existing.has(arn) || going.some(({ id }) => id === arn);
    return isSpent && isBindingOf(stack, binding) && (namespace ?? binding.namespace) === binding.namespace;
  });
  return bindings.map(refOf);
}

/** What a controller made for an Ingress, a Service or a Gateway. */
export async function inventoryOfStack(look: ObjectLook): Promise<Findings> {
  const { object, finalizer } = look;
  const stack = stackBehind(object, finalizer);
  if (!stack) throw new Doubt(`closeout does not know what ${finalizer} stands for in AWS on a ${object.kind}`);
  const name = requireClusterName(look);
  const all = await listStackParts(look);
  const tagged = all.filter(
    (resource) => isSameStack(stackOf(resource), stack) && clustersOf(stack, resource).includes(name),
  );
  const { parts, spared } =
    stack.maker === CLOUD_PROVIDER ? await partsOfService(look, all, tagged) : { parts: tagged, spared: undefined };

  const vpcs = vpcsOf(parts);
  if (vpcs.length > 1)
    throw new Doubt(`resources with its tags lie in ${vpcs.join(' and ')}; say which is this cluster's with --vpc`);
  await checkStatus(look, stack, all, parts);
  if (parts.length === 0) await checkNothing(look, all, stack);

  const members = isGroup(stack)
    ? (await listAll(look, { type: object.type })).filter((other) => isHeirOf(stack, other))
    : [];
  const others = members.filter((member) => member.uid !== object.uid && !isDeleting(member));
  if (others.length > 0) {
    const resources = await partsOfMember(look, stack, parts, others);
    return { resources, dependents: await bindingsOf(look, stack, resources, object.namespace) };
  }

  const kept = await reasonToKeep(look, stack, parts, object);
  const backend = isOfController(stack) && !kept ? await unusedBackendGroups(look, parts, object) : [];
  const resources = await arrangeParts(
    look,
    [...parts, ...backend].map((resource) => ({ resource, kept })),
  );
  // A live controller gets to the security group last. Until then, no rule is in its way.
  const isEarly = parts.some(isBalancer);
  return {
    resources: resources.map((resource) => ({ ...resource, obstacle: resource.obstacle && !isEarly })),
    spared,
    dependents: kept ? [] : await bindingsOf(look, stack, resources),
  };
}
