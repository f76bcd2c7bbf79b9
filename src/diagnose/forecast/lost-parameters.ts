import type { Change } from '../../model/change.ts';
import { known } from '../../model/fact.ts';
import type { Deletion } from '../../model/forecast.ts';
import { at, text } from '../../model/json.ts';
import { isDeleting, type KubeObject } from '../../model/object.ts';
import { splitApiVersion, TYPES } from '../../model/ref.ts';
import { selects } from '../../model/selector.ts';
import { BINDINGS, policyCovers } from '../admission/policies.ts';
import { namespaceSelected } from '../admission/webhooks.ts';
import type { View } from '../view.ts';
import { changesTo, type DeletedSet } from './deleted-set.ts';
import { timingOf } from './outlasting.ts';

export interface LostParameter {
  binding: KubeObject;
  parameter: KubeObject;
  /** The doomed objects that the policy will refuse once its parameter has gone. */
  covered: KubeObject[];
}

/** Policies that deny when their parameter is missing, where the deletion takes the parameter. A dry run cannot show these. */
export function lostParameters(view: View, deletion: Deletion, toDelete: DeletedSet): LostParameter[] {
  const bindings = view.list({ type: BINDINGS }).items;
  if (bindings.length === 0) return [];
  const { isLate, isNamed } = timingOf(view, deletion, toDelete);
  const goesAtOnce = (object: KubeObject): boolean => toDelete.has(object.uid) && !isLate(object);
  return bindings.flatMap((binding) => {
    const reference = at(binding.body, 'spec.paramRef');
    if (text(reference, 'parameterNotFoundAction') !== 'Deny') return [];
    const policy = known(
      view.object({
        type: TYPES.policies,
        name: text(binding.body, 'spec.policyName') ?? '',
      }),
    );
    const kind = at(policy?.body, 'spec.paramKind');
    const type = view.typeOfKind(splitApiVersion(text(kind, 'apiVersion') ?? '').group, text(kind, 'kind') ?? '');
    if (!policy || text(policy.body, 'spec.failurePolicy') === 'Ignore') return [];

    const covers = (object: KubeObject): boolean => {
      const once: Change[] =
        isNamed(object) && object.type !== BINDINGS && object.type !== TYPES.policies ? [{ op: 'delete', object }] : [];
      return (
        ([binding, policy].some(goesAtOnce) ? once : changesTo(object)).some((change) =>
          policyCovers(view, policy, change),
        ) && namespaceSelected(view, at(binding.body, 'spec.matchResources.namespaceSelector'), object)
      );
    };
    const home = text(reference, 'namespace');
    const all = [...toDelete.values()];
    const selector = at(reference, 'selector');
    const isParameter = (object: KubeObject): boolean =>
      object.type === type?.name &&
      (selector ? selects(selector, object.labels) : object.name === text(reference, 'name')) &&
      (home ?? object.namespace) === object.namespace;
    // Any one of those that a selector picks is enough for the policy.
    const anotherStays = ({ type, namespace }: KubeObject): boolean =>
      Boolean(selector) &&
      view.aside
        .list({ type, namespace, metadataOnly: true })
        .items.some((one) => isParameter(one) && !toDelete.has(one.uid) && !isDeleting(one));
    return all
      .filter((object) => isParameter(object) && !anotherStays(object))
      .map((parameter) => {
        // Without a namespace of its own, the parameter is looked for in each request's.
        const uses = (object: KubeObject): boolean =>
          home !== undefined || !parameter.namespace || object.namespace === parameter.namespace;
        return {
          binding,
          parameter,
          covered: all.filter((object) => !isParameter(object) && uses(object) && covers(object)),
        };
      })
      .filter(({ covered }) => covered.length > 0);
  });
}
