import { at, objects, type TextMap, text } from '../../../model/json.ts';
import type { KubeObject } from '../../../model/object.ts';
import { addressSet } from './traffic.ts';

/** The description of every rule that the controller makes for TargetGroupBindings. It names none of them. */
export const FOR_BINDINGS = 'elbv2.k8s.aws/targetGroupBinding=shared';

export function targetGroupOf({ body }: KubeObject): string {
  return text(body, 'spec.targetGroupARN') ?? '';
}

/** The controller's webhook turns a name into an ARN, so a binding that was made without it has only the name. */
export function bindsTo(binding: KubeObject, arn: string): boolean {
  const own = targetGroupOf(binding);
  if (own) return own === arn;
  const name = text(binding.body, 'spec.targetGroupName');
  return Boolean(name) && arn.includes(`:targetgroup/${name}/`);
}

function isSource(peer: unknown, source: string): boolean {
  const range = text(peer, 'ipBlock.cidr');
  if (!range) return text(peer, 'securityGroup.groupID') === source;
  // AWS stores a range in its canonical form.
  const [address = '', length] = source.split('/');
  return range === source || (range.split('/')[1] === length && Number(length) <= 128 && isWithin(range, address));
}

function isWithin(range: string, address: string): boolean {
  return range.includes(':') === address.includes(':') && addressSet([range])(address);
}

/** The ports that a binding's `spec.networking` opens to a rule's source: numbers, names, or undefined for all. */
export function portsOpenedBy({ body }: KubeObject, { source = '', protocol }: TextMap): unknown[] {
  return objects(body, 'spec.networking.ingress[]')
    .filter((entry) => objects(entry, 'from[]').some((peer) => isSource(peer, source)))
    .flatMap((entry) => {
      const ports = objects(entry, 'ports[]');
      return ports.length > 0 ? ports : [{}];
    })
    .filter((port) => (text(port, 'protocol') ?? 'TCP').toLowerCase() === protocol)
    .map((port) => at(port, 'port') ?? undefined);
}

export function isFromGroup({ source = '' }: TextMap): boolean {
  return source.startsWith('sg-');
}

export function covers({ from, to }: TextMap, port: number): boolean {
  return Number(from) <= port && port <= Number(to);
}

/** The controller joins all ports from one security group into one range, and gives an address range a rule for each. */
export function mayNeedRule(binding: KubeObject, rule: TextMap): boolean {
  if (rule.description !== FOR_BINDINGS) return false;
  const isOnePort = rule.from === rule.to;
  return portsOpenedBy(binding, rule).some((port) => {
    if (isFromGroup(rule)) return typeof port !== 'number' || covers(rule, port);
    if (port === undefined) return !isOnePort;
    return isOnePort && (typeof port !== 'number' || covers(rule, port));
  });
}
