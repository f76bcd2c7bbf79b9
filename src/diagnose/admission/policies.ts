import type { Change } from '../../model/change.ts';
import { at, objects } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import type { View } from '../view.ts';
import { namespaceSelected, ruleCovers } from './webhooks.ts';

export const BINDINGS = 'validatingadmissionpolicybindings.admissionregistration.k8s.io';

/** By its rules and namespace selector. Its exclusions and conditions may still leave the change out. */
export function policyCovers(view: View, { body }: KubeObject, change: Change): boolean {
  return (
    objects(body, 'spec.matchConstraints.resourceRules[]').some((rule) => ruleCovers(rule, change, false)) &&
    namespaceSelected(view, at(body, 'spec.matchConstraints.namespaceSelector'), change.object)
  );
}
