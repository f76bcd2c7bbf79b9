import type { Spared } from '../../../model/cleanup.ts';
import { unique } from '../../../model/collections.ts';
import { isDeleting } from '../../../model/object.ts';
import type { Evidence } from '../../../model/scope.ts';
import { Unverified } from '../../unknown.ts';
import { BALANCING_CLAIMS } from '../balancing/claims.ts';
import { bindingsOf } from '../balancing/generated-bindings.ts';
import { partsOfMember } from '../balancing/group-member.ts';
import { certificatesOf } from '../balancing/ingress-spec.ts';
import { withNodeRules } from '../balancing/node-rules.ts';
import {
  arrangeParts,
  heirsOf,
  isBalancer,
  listStackParts,
  protectionByAnnotation,
  reasonToKeep,
  sparedForHeirs,
  unusedBackendGroups,
} from '../balancing/parts.ts';
import {
  clustersOf,
  hostnamesOf,
  isGroup,
  isOfController,
  isSameStack,
  type Stack,
  stackBehind,
  stackKey,
  stackOf,
  stacksOf,
} from '../balancing/stack-marks.ts';
import { type AwsCleanup, answerOf, type Findings, viewFor } from '../cleanup.ts';
import { regionOfZone } from '../cluster-clues.ts';
import { type AwsResource, sparing, vpcsOf } from '../resource.ts';
import { classicLoadBalancer } from '../resources/classic-load-balancer.ts';
import { loadBalancer } from '../resources/load-balancer.ts';
import { isAnotherCluster, nameInUse, nameProvedBy, seenHere } from '../scope.ts';
import { type ObjectView, requireClusterName } from '../view.ts';

/** Of what is tagged for a stack, its own parts. */
export type Sifter = (
  view: ObjectView,
  all: AwsResource[],
  tagged: AwsResource[],
) => Promise<{ parts: AwsResource[] } & Pick<Findings, 'spared' | 'evidence'>>;

/** What the tags say of the cluster's name. The controller's own --cluster-name need not be the name on the Nodes. */
async function evidenceOfName(view: ObjectView, all: AwsResource[], stack: Stack): Promise<Evidence[]> {
  const { scope, options, memory } = view;
  const names = all.flatMap((resource) => (isSameStack(stackOf(resource), stack) ? clustersOf(stack, resource) : []));
  const own = names.find((name) => scope.otherNames.includes(name));
  if (own)
    throw new Unverified(`${stack.id} has resources tagged for ${own}, which is what this cluster calls itself`, {
      advice: [{ purpose: 'To use that name', flags: ['--cluster-name', own] }],
    });
  if (all.some((resource) => clustersOf(stack, resource).includes(requireClusterName(view)))) return nameInUse(scope);
  if (options.clusterName || memory.found.size > 0) return [];
  for (const value of unique(names)) {
    if (await isAnotherCluster(scope, value)) continue;
    throw new Unverified(
      `nothing is tagged for cluster ${scope.clusterName}, but ${stack.id} has resources tagged for ${value}`,
      {
        advice: [{ purpose: 'If that is this cluster', flags: ['--cluster-name', value] }],
      },
    );
  }
  return [];
}

/** The status cannot prove ownership. It can show that the search has gone wrong, or that the account and name are right. */
async function evidenceOfStatus(
  { account, scope, object }: ObjectView,
  stack: Stack,
  all: AwsResource[],
  found: AwsResource[],
): Promise<Evidence[]> {
  const hostnames = hostnamesOf(object);
  if (hostnames.length === 0) return [];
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
  if (missed && !account.includes(missed.vpc))
    throw new Unverified(
      `its status names load balancer ${missed.name}, which lies in ${missed.vpc}, not in ${account.vpc}`,
    );
  if (missed)
    throw new Unverified(
      `its status names load balancer ${missed.name}, which exists, but not with the tags of cluster ${scope.clusterName} and this ${object.kind}`,
    );
  const source = 'the load balancer in its status';
  const own = found.find(isNamed);
  if (own) {
    const vpc: Evidence[] = own.vpc ? [{ what: 'VPC', value: own.vpc, source, from: 'admin' }] : [];
    return [...seenHere(scope, source), ...nameProvedBy(scope, source), ...vpc];
  }
  // In a cluster that is all here, another region's name is what a restore left.
  const regions = scope.hasNodesElsewhere ? hostnames.flatMap((name) => name.split('.').slice(1)) : [];
  return regions
    .filter((label) => regionOfZone(label) === label)
    .map((value) => ({ what: 'region', value, source, from: 'tenant' }));
}

/** The controller's --aws-vpc-id need not be the Nodes' VPC. But a cluster of the same name leaves the same tags there. */
async function inOtherVpcs(view: ObjectView, isTagged: (resource: AwsResource) => boolean): Promise<Spared[]> {
  const all = await listStackParts({ ...view, account: view.account.wholeRegion() });
  return all
    .filter(isTagged)
    .map((one) => sparing(one, `it lies outside ${view.scope.vpc}, so it may belong to a cluster of the same name`));
}

export async function findStack(view: ObjectView, sift?: Sifter): Promise<Findings> {
  const { object, finalizer } = view;
  const stack = stackBehind(object, finalizer);
  if (!stack) throw new Unverified(`closeout does not know what ${finalizer} stands for in AWS on a ${object.kind}`);
  const name = requireClusterName(view);
  const all = await listStackParts(view);
  const isTagged = (resource: AwsResource): boolean =>
    isSameStack(stackOf(resource), stack) && clustersOf(stack, resource).includes(name);
  const tagged = all.filter(isTagged);
  const { parts, spared, evidence: sifted = [] } = (await sift?.(view, all, tagged)) ?? { parts: tagged };

  const vpcs = vpcsOf(parts);
  if (vpcs.length > 1)
    throw new Unverified(
      `resources with its tags lie in ${vpcs.join(' and ')}; say which is this cluster's with --vpc`,
    );
  const evidence = [
    ...sifted,
    ...(await evidenceOfStatus(view, stack, all, parts)),
    ...(await evidenceOfName(view, all, stack)),
  ];

  const isUnseen = isOfController(stack) && tagged.length + view.memory.found.size === 0;
  const elsewhere = isUnseen ? await inOtherVpcs(view, isTagged) : [];

  const members = isGroup(stack) ? await heirsOf(view, stack) : [];
  const others = members.filter((member) => member.uid !== object.uid);
  const live = others.filter((member) => !isDeleting(member));
  if (live.length > 0) {
    const { resources, spared: unproved } = await partsOfMember(view, stack, parts, others);
    const staying = parts.filter((part) => !resources.some(({ id }) => id === part.id));
    return {
      resources,
      spared: [...unproved, ...elsewhere, ...sparedForHeirs(stack, live, staying), ...certificatesOf(object)],
      evidence,
      vpc: vpcs[0],
      dependents: await bindingsOf(view, stack, resources, object.namespace),
    };
  }

  const kept = protectionByAnnotation(stack, [object, ...members], parts) ?? (await reasonToKeep(view, stack, parts));
  const backend = isOfController(stack) && !kept ? await unusedBackendGroups(view, parts, object) : [];
  const arranged = await arrangeParts(
    view,
    [...parts, ...backend].map((resource) => ({ resource, kept, group: stackKey(stack) })),
  );
  const { resources, spared: rules } = await withNodeRules(view, arranged);
  // A live controller gets to the security group last. Until then, no rule is in its way.
  const isEarly = parts.some(isBalancer);
  return {
    resources: resources.map((resource) => ({ ...resource, obstacle: resource.obstacle && !isEarly })),
    spared: [...(spared ?? []), ...elsewhere, ...rules, ...certificatesOf(object)],
    evidence,
    vpc: vpcs[0],
    dependents: kept ? [] : await bindingsOf(view, stack, resources),
  };
}

/** What the AWS Load Balancer Controller or EKS Auto Mode made for an Ingress, a Service or a Gateway. */
export const loadBalancerCleanup: AwsCleanup = {
  claims: BALANCING_CLAIMS,
  async observe(subject, aws) {
    const view = await viewFor(subject, aws);
    return answerOf(view, await findStack(view), 'by-name');
  },
};
