import { unique } from '../../model/collections.ts';
import type { Intent } from '../../model/consequence.ts';
import { at, text, texts } from '../../model/json.ts';
import type { WholeObject } from '../../model/object.ts';
import { argumentsFor } from '../../model/ref.ts';
import type { Operator, Policy } from './operator.ts';
import { finalizersOnReferences } from './provider-kubernetes.ts';

const PAUSED = 'crossplane.io/paused';
const ALL_BUT_DELETE = ['Observe', 'Create', 'Update', 'LateInitialize'];

/** Any list but the default outranks deletionPolicy, which a namespaced kind does not have. */
function policyOf({ body }: WholeObject): Policy {
  const actions = at(body, 'spec.managementPolicies') ? texts(body, 'spec.managementPolicies[]') : ['*'];
  if (actions.length === 0) return { effect: 'unknown', because: 'its empty managementPolicies pause it' };
  if (actions.includes('Delete')) return { effect: 'delete', because: 'its managementPolicies include Delete' };
  if (!actions.includes('*')) return { effect: 'keep', because: 'its managementPolicies leave out Delete' };
  const policy = text(body, 'spec.deletionPolicy');
  if (!policy) return { effect: 'delete', because: 'its managementPolicies allow Delete' };
  return { effect: policy === 'Orphan' ? 'keep' : 'delete', because: `its deletionPolicy is ${policy}` };
}

/** A provider with management policies turned off reads only deletionPolicy, so that is set wherever it exists. */
function keepOf(object: WholeObject): Intent['keep'] {
  const { effect } = policyOf(object);
  if (effect !== 'delete') return effect === 'keep' ? 'set' : undefined;
  const actions = texts(object.body, 'spec.managementPolicies[]');
  const hasField = text(object.body, 'spec.deletionPolicy') !== undefined;
  const isDefault = actions.length === 0 || actions.includes('*');
  const others = isDefault ? ALL_BUT_DELETE : unique(['Observe', ...actions.filter((one) => one !== 'Delete')]);
  const spec = {
    ...(hasField && { deletionPolicy: 'Orphan' }),
    ...((!hasField || actions.includes('Delete')) && { managementPolicies: others }),
  };
  const said = Object.entries(spec).map(([field, value]) => `spec.${field}: ${value}`);
  return { text: said.join(', '), fields: { spec } };
}

/** The managed resources of every Crossplane provider. */
export const crossplane: Operator = {
  policyOf: async (object) => policyOf(object),
  keepOf,
  leftBehindBy: finalizersOnReferences,
  idOf: ({ body, annotations }) =>
    text(body, 'status.atProvider.arn') ??
    (annotations['crossplane.io/external-name'] || text(body, 'status.atProvider.id')),
  // Its provider would not release it either.
  async objectionTo(object) {
    if (object.annotations[PAUSED] !== 'true') return undefined;
    const command = ['kubectl', 'annotate', ...argumentsFor(object), `${PAUSED}-`];
    return { reason: 'it is paused', advice: [{ purpose: 'If the pause is no longer meant, lift it', command }] };
  },
};
