import type { Cause } from '../../model/cause.ts';
import { reachable } from '../../model/collections.ts';
import { known } from '../../model/fact.ts';
import { at, objects } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import { splitTypeName, TYPES } from '../../model/ref.ts';
import { selects } from '../../model/selector.ts';
import { backendOf } from '../admission/backend.ts';
import { backendOfWebhook, webhooksFor } from '../admission/webhooks.ts';
import { dependenciesOf, missingDependency } from '../controllers/dependencies.ts';
import { adderOf, managersOf } from '../controllers/field-managers.ts';
import { areRelated, domainOf, isCustom, wordsIn, wordsOf } from '../controllers/names.ts';
import {
  grantAllows,
  isAggregated,
  letsUpdate,
  mayUpdate,
  rbacOf,
  UPDATING,
  workloadsWithRights,
} from '../controllers/rbac.ts';
import { tracesFor } from '../controllers/traces.ts';
import { accountOf, isHelper, namesOf } from '../controllers/workloads.ts';
import { controllerFor, entryFor } from '../finalizer-owner.ts';
import { holdersOf } from '../holders.ts';
import type { View } from '../view.ts';
import type { DeletedSet } from './deleted-set.ts';

/** The finalizers that something other than Kubernetes has to remove. */
export function foreignFinalizers(view: View, object: KubeObject): string[] {
  return object.finalizers.filter((finalizer) => entryFor(view, object, finalizer)?.controller?.runs !== 'built-in');
}

/** The workloads and pods of a finalizer's controller, and its Leases. */
export function controllerParts(
  view: View,
  object: KubeObject,
  finalizer: string,
): { running: KubeObject[]; leases: KubeObject[] } {
  const { controller } = controllerFor(view, object, finalizer);
  const { workloads = [], pods = [], leases = [] } = controller ? tracesFor(view, controller, object) : {};
  return { running: [...workloads, ...pods], leases };
}

/** Where too little speaks for any controller: the workloads that may update the object, and are named after its kind. */
export function namedAfterKind({ aside: view }: View, object: KubeObject, finalizer: string): KubeObject[] {
  if (!isCustom(object.type) || controllerFor(view, object, finalizer).controller) return [];
  const [rbac, words] = [rbacOf(view, object.namespace), wordsOf(object.kind.toLowerCase())];
  return view.once(`named-after|${object.type}|${object.namespace}`, () =>
    workloadsWithRights(view, rbac).filter(
      (one) => wordsIn(namesOf(one), words).length > 0 && !isHelper(one) && mayUpdate(rbac, one, object.type),
    ),
  );
}

/** Whether all that ties a finalizer to these workloads is that they serve the object's type, and someone else added it. */
export function isOfAnotherController(
  view: View,
  object: KubeObject,
  finalizer: string,
  running: KubeObject[],
): boolean {
  const adder = adderOf(object, finalizer);
  if (!adder || adder.kind === 'general' || entryFor(view, object, finalizer)) return false;
  const { group } = splitTypeName(object.type);
  const names = [group, object.kind.toLowerCase(), ...running.flatMap(namesOf)];
  const isLike = (text: string): boolean => wordsIn(names, wordsOf(text)).length > 0;
  if (areRelated(domainOf(finalizer), group) || isLike(finalizer)) return false;
  const writesStatus = managersOf(object).some(({ name, ownsStatus }) => ownsStatus && name === adder.name);
  return adder.kind === 'tool' || !(writesStatus || isLike(adder.name));
}

/** The service accounts of a controller, and the bindings and roles that let them update this object. */
export function rightsOf(view: View, object: KubeObject, running: KubeObject[]): KubeObject[] {
  return running.flatMap((part) => {
    const account = accountOf(part);
    return [
      known(view.object({ type: 'serviceaccounts', ...account })) ?? [],
      ...chainsOfRights(view, object, part),
    ].flat();
  });
}

/** The roles from which an aggregated one has its right to update an object. */
function sourcesOf(view: View, role: KubeObject, { type, namespace }: KubeObject): KubeObject[] {
  const selectedBy = ({ body }: KubeObject): KubeObject[] =>
    objects(body, 'aggregationRule.clusterRoleSelectors[]').flatMap((selector) =>
      rbacOf(view, namespace).roles.filter((one) => !one.namespace && selects(selector, one.labels)),
    );
  return view.once(`role-sources|${role.uid}|${type}`, () =>
    [...reachable(selectedBy(role), selectedBy)].filter((one) => !isAggregated(one) && letsUpdate(one, type)),
  );
}

/** For each of a workload's rights to update an object, the binding, roles and account that it rests on. */
export function chainsOfRights(view: View, object: KubeObject, part: KubeObject): KubeObject[][] {
  const account = accountOf(part);
  const { type, namespace } = object;
  // A role for every type counts too: it may be the only one, as Velero's is.
  const grants = rbacOf(view, namespace)
    .grantsOf(account)
    .filter((grant) => UPDATING.some((verb) => grantAllows(grant, { verb, type, namespace })));
  return grants.flatMap(({ binding, role }) => {
    const chain = [binding, role, known(view.aside.object({ type: 'serviceaccounts', ...account })) ?? []].flat();
    const sources = sourcesOf(view, role, object);
    return sources.length > 0 ? sources.map((source) => [...chain, source]) : [chain];
  });
}

/** The hang of an object that loses something to the same deletion. */
export function goesFirst(object: KubeObject, finalizer: string | undefined, what: string, evidence: string): Cause {
  // It has not gone yet, so there is nothing to create again.
  return { ...missingDependency(object, finalizer, what, [evidence]), advice: undefined };
}

/** All that has to be there until an object has gone. */
export function neededBy(view: View, object: KubeObject): KubeObject[] {
  const ofFinalizers = foreignFinalizers(view, object).flatMap((finalizer) => {
    const { running } = controllerParts(view, object, finalizer);
    const dependencies = dependenciesOf(view, object, entryFor(view, object, finalizer)).flatMap(
      (target) => known(view.object(target)) ?? [],
    );
    const webhooks = webhooksFor(view, { op: 'release', object, finalizer });
    const crd = isCustom(object.type) ? known(view.aside.object({ type: TYPES.crds, name: object.type })) : undefined;
    const backends = [
      ...webhooks.map(({ spec }) => backendOfWebhook(view, spec)),
      backendOf(view, at(crd?.body, 'spec.conversion.webhook.clientConfig.service')),
    ].flatMap(({ parts = [] }) => parts);
    return [...running, ...rightsOf(view, object, running), ...dependencies, ...backends];
  });
  return ofFinalizers.filter(({ uid }) => uid !== object.uid);
}

/** What has to go before an object can. */
export function holdersAmong(view: View, object: KubeObject, toDelete: DeletedSet): KubeObject[] {
  return object.finalizers
    .flatMap((finalizer) => holdersOf(view, object, entryFor(view, object, finalizer)).items)
    .flatMap(({ uid }) => toDelete.get(uid) ?? []);
}
