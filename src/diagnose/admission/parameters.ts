import type { Advice } from '../../model/advice.ts';
import type { Rejection } from '../../model/change.ts';
import { known } from '../../model/fact.ts';
import { at, text, textMap } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import { fullName, label, splitApiVersion, TYPES } from '../../model/ref.ts';
import type { View } from '../view.ts';
import { BINDINGS } from './policies.ts';

const ALLOW = JSON.stringify({ spec: { paramRef: { parameterNotFoundAction: 'Allow' } } });
const PASS = 'the policy pass every request whose parameter is missing';

/** The API server says that a policy's parameter is missing, but not which object that is. */
export function missingParameter(
  view: View,
  object: KubeObject,
  { by, name, binding: bindingName, message }: Extract<Rejection, { kind: 'denied' }>,
): { evidence: string; advice: Advice } | undefined {
  if (by !== 'policy' || !bindingName || !message.includes('no params found')) return undefined;
  const policy = known(view.object({ type: TYPES.policies, name }));
  const binding = known(view.object({ type: BINDINGS, name: bindingName }));
  const kind = text(policy?.body, 'spec.paramKind.kind');
  if (!binding || !kind) return undefined;
  const reference = at(binding.body, 'spec.paramRef');
  const type = view.typeOfKind(splitApiVersion(text(policy?.body, 'spec.paramKind.apiVersion') ?? '').group, kind);
  // Without a namespace of its own, the parameter is looked for in the request's.
  const ofRequest = object.type === 'namespaces' ? object.name : object.namespace;
  const namespace = type?.namespaced === false ? undefined : (text(reference, 'namespace') ?? ofRequest);
  const parameter = text(reference, 'name');
  const labels = Object.entries(textMap(reference, 'selector.matchLabels')).map((pair) => pair.join('='));
  const what = parameter
    ? fullName({ kind, namespace, name: parameter })
    : `a ${kind}${labels.length > 0 ? ` labelled ${labels.join(',')}` : ''}${namespace ? ` in ${namespace}` : ''}`;
  const command = ['kubectl', 'patch', label(binding), '--type', 'merge', '-p', ALLOW];
  // The API server stops following a built-in type when its last binding goes, and never starts again.
  if (type && parameter && known(view.aside.object({ type: type.name, namespace, name: parameter })))
    return {
      evidence: `its parameter, ${what}, exists, but the API server does not see it, as can happen once a binding has been deleted and created again`,
      advice: { purpose: `Restart the API server, or let ${PASS}`, command },
    };
  const home = namespace ? known(view.object({ type: 'namespaces', name: namespace })) : undefined;
  const [again, skip] =
    home?.deletedAt === undefined
      ? ['Create it again, or', 'let']
      : [`It cannot be created again while ${namespace} is terminating.`, 'Let'];
  return {
    evidence: `its parameter, ${what}, does not exist`,
    advice: { purpose: `${again} ${skip} ${PASS}`, command },
  };
}
