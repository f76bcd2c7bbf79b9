import { at, isObject, type TextMap } from '../../../model/json.ts';
import { placedLabel } from '../../../model/ref.ts';
import type { Evidence } from '../../../model/scope.ts';
import { Unverified } from '../../unknown.ts';
import { external } from '../arrange.ts';
import { gatedPodsOf, type Tracked, trackedTargetsOf } from '../balancing/binding-leftovers.ts';
import { isOwnerBy, ownerListsFor, ownerOfBinding } from '../balancing/binding-owner.ts';
import { bindsTo, mayNeedRule, targetGroupOf } from '../balancing/binding-spec.ts';
import { bindingListsFor } from '../balancing/claims.ts';
import { rulesOfBinding } from '../balancing/node-rules.ts';
import { foreignAmong } from '../balancing/traffic.ts';
import { type AwsCleanup, answerOf, type Findings, viewFor } from '../cleanup.ts';
import type { AwsResource } from '../resource.ts';
import { sparing } from '../resource.ts';
import { elbTagsOf } from '../resources/elb-tags.ts';
import { targetsOf } from '../resources/target.ts';
import { CONTROLLER_KEYS, clustersNamedBy, isOwnedBy } from '../tags.ts';
import { listAll, type ObjectView } from '../view.ts';

const UNSHOWN = "no Node or pod shows that it is this cluster's";

/** A binding can name any group, such as the API server's or the cloud provider's, whose targets no binding registered. */
function otherKeeper(tags: TextMap): string | undefined {
  if (CONTROLLER_KEYS.some((key) => tags[key])) return undefined;
  const owner = clustersNamedBy(tags).find((name) => isOwnedBy(tags, name));
  return (
    owner && `its target group is tagged as cluster ${owner}'s own, so something else may have registered the targets`
  );
}

async function findTargets(
  view: ObjectView,
  arn: string,
  tracked: Tracked['targets'],
): Promise<Pick<Findings, 'resources' | 'spared'>> {
  const { object, scope, account, memory } = view;
  const tags = await elbTagsOf(account.clients, arn);
  const targets = tags ? await targetsOf(account.clients, { id: arn, tags }) : [];
  if (targets.length === 0) return { resources: [] };
  const { live, marks } = await ownerOfBinding(view, object);
  if (live)
    return { resources: [], spared: targets.map((one) => sparing(one, `it serves the live ${placedLabel(live)}`)) };
  if (scope.machines.length + scope.nodeAddresses.length === 0)
    throw new Unverified("no Node shows which of its target group's targets are this cluster's");

  const addressOf = ({ details }: AwsResource): string => details?.address ?? '';
  // With a part of the pods unseen, their targets would pass for another cluster's.
  await listAll(view, { type: 'pods', namespace: object.namespace });
  const foreign = await foreignAmong(view, targets.map(addressOf), object.namespace);
  const kept = otherKeeper(tags ?? {});
  const isUntracked = ({ details }: AwsResource): boolean =>
    tracked?.some((one) => `${one}:`.startsWith(`${details?.address}:${details?.port}:`)) === false;
  // A Node, a pod or the ConfigMap may go in mid-run, and the target stays registered.
  const isForeign = (target: AwsResource): boolean =>
    (foreign.includes(addressOf(target)) || isUntracked(target)) && !memory.found.has(target.id);
  const reasonFor = (target: AwsResource): string => {
    if (!foreign.includes(addressOf(target))) return "the controller's ConfigMap does not show that it registered it";
    return tracked ? UNSHOWN : `${UNSHOWN}, though the controller would deregister it`;
  };
  return {
    resources: targets
      .filter((target) => !isForeign(target))
      .map((resource) =>
        external({ resource: { ...resource, details: { ...resource.details, ...marks } }, kept, group: arn }),
      ),
    spared: targets.filter(isForeign).map((target) => sparing(target, reasonFor(target))),
  };
}

async function findForBinding(view: ObjectView): Promise<Findings> {
  const { object, scope } = view;
  const arn = targetGroupOf(object);
  const [, region, accountId = ''] =
    /^arn:[a-z-]+:elasticloadbalancing:([a-z0-9-]+):(\d{12}):targetgroup\//.exec(arn) ?? [];
  if (!region) throw new Unverified('it names no target group by ARN');
  const said = { source: 'the ARN of its target group', from: 'controller' } as const;
  const evidence: Evidence[] = [
    { what: 'account', value: accountId, ...said },
    { what: 'region', value: region, ...said },
  ];
  // The gate reports that these disagree. AWS would only call the ARN invalid.
  if (region !== scope.region || accountId !== scope.account) return { resources: [], evidence };

  const [tracked, gated] = await Promise.all([trackedTargetsOf(view), gatedPodsOf(view)]);
  const targets = await findTargets(view, arn, tracked.targets);
  const rules = isObject(at(object.body, 'spec.networking')) ? await rulesOfBinding(view) : undefined;
  // The rules carry the targets' traffic, so they go after them, and stay if they do.
  const after = targets.resources.map(({ id }) => id);
  return {
    resources: [
      ...targets.resources,
      ...(rules?.going ?? []).map((resource) => ({ ...external({ resource }), after })),
    ],
    evidence,
    spared: [targets, rules, tracked, gated].flatMap((found) => found?.spared ?? []),
    warnings: gated.warnings,
    dependents: tracked.dependents,
    areDependentsOptional: true,
  };
}

/** This cluster's targets in a TargetGroupBinding's group, and its rules on the nodes. The group itself may be the user's, and always stays. */
export const targetsCleanup: AwsCleanup = {
  claims: {
    lists: (resource) => [...bindingListsFor(resource), ...ownerListsFor(resource.locator)],
    isClaimant: (other, { locator }, _, listed) =>
      bindsTo(other, locator.group ?? '') || mayNeedRule(other, locator) || isOwnerBy(locator, other, listed),
  },
  async observe(subject, aws) {
    const view = await viewFor(subject, aws);
    return answerOf(view, await findForBinding(view), 'lookup');
  },
};
