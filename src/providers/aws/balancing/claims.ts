import type { ExternalResource } from '../../../model/cleanup.ts';
import { type TextMap, text, values } from '../../../model/json.ts';
import type { ListQuery } from '../../../model/need.ts';
import { isDeleting, type KubeObject } from '../../../model/object.ts';
import { TYPES, targetKey } from '../../../model/ref.ts';
import type { Claims } from '../../contract.ts';
import { targetGroup } from '../resources/target-group.ts';
import { bindsTo, mayNeedRule } from './binding-spec.ts';
import { matchesOf, mayHaveRulesOn, mayNeedPort, targetGroupNames, targetGroupTags } from './ingress-spec.ts';
import {
  AUTO_MODE_KEY,
  BINDINGS,
  classListsFor,
  hostnamesOf,
  isBindingOf,
  isHeirOf,
  isOfController,
  stackNamed,
  stacksOf,
} from './stack-marks.ts';

/** In a locator, these mark the controller's shared security group, and the parts of one member of an Ingress group. */
export const [BACKEND, MEMBER] = ['backend', 'member'];

/** The cloud provider adds no rule where one for that port and range exists, whichever load balancer that names. */
export function reliesOnRule({ body }: KubeObject, nodePorts: string | undefined): boolean {
  if (!nodePorts || text(body, 'spec.type') !== 'LoadBalancer') return false;
  const own = [...values(body, 'spec.ports[].nodePort'), ...values(body, 'spec.healthCheckNodePort')];
  return own.some((port) => nodePorts.split(',').includes(String(port)));
}

/** Whether a member of an Ingress group asks for a part that was taken for another member's. */
function needsPart(member: KubeObject, { tag, closes, match, port = '' }: TextMap): boolean {
  if (tag) return targetGroupTags(member).includes(tag);
  if (closes) return mayNeedPort(member, closes);
  return match ? mayHaveRulesOn(member, port) && matchesOf(member).includes(match) : false;
}

/** EKS Auto Mode can take over a target group that is tagged for it, with a binding of its own type. */
export function bindingListsFor({ marks, group }: ExternalResource): ListQuery[] {
  // On its own stacks, its bindings are generated.
  const mayBeTakenOver =
    marks.includes(`"${AUTO_MODE_KEY}"`) && !stackNamed(group)?.maker.clusterKeys?.includes(AUTO_MODE_KEY);
  return [{ type: BINDINGS }, ...(mayBeTakenOver ? [{ type: 'targetgroupbindings.eks.amazonaws.com' }] : [])];
}

/** A restored or re-created object has the same tags, so tags alone do not show that a load balancer is unused. */
export const BALANCING_CLAIMS: Claims = {
  lists: (resource) => [
    ...[TYPES.ingresses, 'services', TYPES.gateways].map((type) => ({ type })),
    ...bindingListsFor(resource),
    ...classListsFor(stackNamed(resource.group)),
  ],
  isClaimant(other, { type, id, name, group, locator }, { object }, listed) {
    const { role, nodePorts, hostname = id } = locator;
    if (role === BACKEND) return !isDeleting(other) && stacksOf(other).some(isOfController);
    const stack = stackNamed(group);
    if (stack && isBindingOf(stack, other)) return false;
    const isHeir = stack && isHeirOf(stack, other, listed);
    const isSuccessor = object && targetKey(object) === targetKey(other);
    return (
      (role === MEMBER ? isSuccessor || (isHeir && needsPart(other, locator)) : isHeir) ||
      mayNeedRule(other, locator) ||
      reliesOnRule(other, nodePorts) ||
      hostnamesOf(other).includes(hostname) ||
      bindsTo(other, id) ||
      (type === targetGroup.name && targetGroupNames(other).includes(name)) ||
      Object.values(other.annotations).some((value) => value.includes(id))
    );
  },
};
