import type { Cause } from '../../model/cause.ts';
import { known } from '../../model/fact.ts';
import { at } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import { splitTypeName, TYPES } from '../../model/ref.ts';
import { backendOf } from '../admission/backend.ts';
import { backendOfWebhook, webhooksFor } from '../admission/webhooks.ts';
import { aggregatedApiOf } from '../aggregated.ts';
import { dependenciesOf, missingDependency } from '../controllers/dependencies.ts';
import { adderOf, managersOf } from '../controllers/field-managers.ts';
import { areRelated, domainOf, isCustom, wordsIn, wordsOf } from '../controllers/names.ts';
import { mayUpdate, rbacOf, workloadsWithRights } from '../controllers/rbac.ts';
import { tracesFor } from '../controllers/traces.ts';
import { isHelper, namesOf } from '../controllers/workloads.ts';
import { controllerFor, entryFor } from '../finalizer-owner.ts';
import { holdersOf } from '../holders.ts';
import { specFinalizers } from '../namespace.ts';
import type { View } from '../view.ts';
import type { DeletedSet } from './deleted-set.ts';
import { type Duty, grantsFor } from './rights.ts';

/** The finalizers that something other than Kubernetes has to remove. */
export function foreignFinalizers(view: View, object: KubeObject): string[] {
  return [...object.finalizers, ...specFinalizers(object).filter((finalizer) => finalizer !== 'kubernetes')].filter(
    (finalizer) => entryFor(view, object, finalizer)?.controller?.runs !== 'built-in',
  );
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

export function dutiesOf(view: View, object: KubeObject, finalizer: string): Duty[] {
  const { running, leases } = controllerParts(view, object, finalizer);
  return running.map((part) => ({ object, finalizer, part, leases }));
}

/** Where too little speaks for any controller: the workloads that may update the object, and are named after its kind. */
export function namedAfterKind({ aside: view }: View, object: KubeObject, finalizer: string): KubeObject[] {
  if (!isCustom(object.type) || controllerFor(view, object, finalizer).controller) return [];
  const [rbac, words] = [rbacOf(view, object.namespace), wordsOf(object.kind.toLowerCase())];
  return view.once(`named-after|${object.type}|${object.namespace ?? ''}`, () =>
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

/** The hang of an object that loses something to the same deletion. */
export function goesFirst(object: KubeObject, finalizer: string | undefined, what: string, evidence: string): Cause {
  // It has not gone yet, so there is nothing to create again.
  return { ...missingDependency(object, finalizer, what, [evidence]), advice: undefined };
}

/** All that has to be there until an object has gone. */
export function neededBy(view: View, object: KubeObject): KubeObject[] {
  const ofFinalizers = foreignFinalizers(view, object).flatMap((finalizer) => {
    const ofController = dutiesOf(view, object, finalizer).flatMap((duty) => [duty.part, ...grantsFor(view, duty)]);
    const dependencies = dependenciesOf(view, object, entryFor(view, object, finalizer)).flatMap(
      (target) => known(view.object(target)) ?? [],
    );
    const webhooks = webhooksFor(view, { op: 'release', object, finalizer });
    const crd = isCustom(object.type) ? known(view.aside.object({ type: TYPES.crds, name: object.type })) : undefined;
    const api = aggregatedApiOf(view, object);
    const backends = [
      backendOf(view, at(api?.body, 'spec.service')),
      ...webhooks.map(({ spec }) => backendOfWebhook(view, spec)),
      backendOf(view, at(crd?.body, 'spec.conversion.webhook.clientConfig.service')),
    ].flatMap(({ parts = [] }) => parts);
    return [...ofController, ...dependencies, ...backends, ...(api ? [api] : [])];
  });
  return ofFinalizers.filter(({ uid }) => uid !== object.uid);
}

/** What has to be deleted before an object can go. A snapshot's content goes only once the snapshot is deleted. */
export function holdersAmong(view: View, object: KubeObject, toDelete: DeletedSet): KubeObject[] {
  return object.finalizers
    .flatMap((finalizer) => entryFor(view, object, finalizer) ?? [])
    .map((entry) => ({ ...entry, heldBy: entry.heldBy?.filter(({ isDeletedWithIt }) => !isDeletedWithIt) ?? [] }))
    .flatMap((entry) => holdersOf(view, object, entry).items)
    .flatMap(({ uid }) => toDelete.get(uid) ?? []);
}
