import { uniqueBy } from '../model/collections.ts';
import type { Collected } from '../model/diagnosis.ts';
import { known } from '../model/fact.ts';
import { text, textMap } from '../model/json.ts';
import { isDeleting, type KubeObject, type OwnerReference } from '../model/object.ts';
import { placedLabel, TYPES } from '../model/ref.ts';
import { isCustom } from './controllers/names.ts';
import { instancesOf } from './crd.ts';
import { dataAmong, isData } from './data.ts';
import { entryFor } from './finalizer-owner.ts';
import { ownerOf } from './owners.ts';
import { contentsOf, dependentsOf } from './surveys.ts';
import type { View } from './view.ts';

/** Kubernetes derives these from their owner, and would again. */
export const DERIVED = ['replicasets.apps', 'controllerrevisions.apps', 'endpointslices.discovery.k8s.io'];

/** Whether an owner has gone, or is being deleted. */
export function isLeaving({ aside: view }: View, dependent: KubeObject, reference: OwnerReference): boolean {
  const owner = ownerOf(view, dependent, reference);
  return owner.state === 'absent' || (owner.state === 'present' && isDeleting(owner.value));
}

/** What the garbage collector deletes once an object has gone, with the others that are `going` or deleted already. */
export function takenWith(view: View, object: KubeObject, going: { has(uid: string): boolean }): KubeObject[] {
  const taken = new Map([[object.uid, object]]);
  const goes = ({ uid }: { uid: string }): boolean => taken.has(uid) || going.has(uid);
  for (const owner of taken.values()) {
    if (owner.finalizers.includes('orphan')) continue;
    for (const dependent of dependentsOf(view, owner).items)
      if (goes(dependent) || dependent.owners.every((one) => goes(one) || isLeaving(view, dependent, one)))
        taken.set(dependent.uid, dependent);
  }
  return [...taken.values()].filter(({ uid, type }) => uid !== object.uid && !DERIVED.includes(type));
}

/** What Kubernetes deletes with an object that does not own it, and would not make again. */
export function removedWith({ aside: view }: View, { type, namespace, name, uid, body }: KubeObject): KubeObject[] {
  if (type === 'serviceaccounts')
    return view
      .list({ type: 'secrets', namespace, metadataOnly: true })
      .items.filter(({ annotations }) => annotations['kubernetes.io/service-account.uid'] === uid);
  if (type === 'nodes')
    return view
      .list({ type: 'pods', fieldSelector: `spec.nodeName=${name}` })
      .items.filter((pod) => text(pod.body, 'spec.nodeName') === name && pod.owners.length === 0 && !isDeleting(pod))
      .flatMap((pod) => [pod, ...takenWith(view, pod, new Set())]);
  if (type !== 'services' || Object.keys(textMap(body, 'spec.selector')).length > 0) return [];
  return [known(view.object({ type: 'endpoints', namespace, name })) ?? []].flat();
}

/** The finalizers that Kubernetes does not remove by itself. */
function operatorsFinalizers(view: View, object: KubeObject): string[] {
  return object.finalizers.filter(
    (name) =>
      !/^(orphan|foregroundDeletion|customresourcecleanup\..*)$/.test(name) &&
      entryFor(view, object, name)?.controller?.runs !== 'built-in',
  );
}

/** It takes a survey. A scan and the loops leave that out, as do the catalog's finalizers on types that own no data. */
function isWorthFollowing(view: View, object: KubeObject): boolean {
  const { providers, cleanups, isForecast } = view.options;
  if (!providers || cleanups || isForecast || object.finalizers.length === 0) return false;
  if (isCustom(object.type) || object.type.endsWith('.apps')) return true;
  return operatorsFinalizers(view, object).some((name) => !entryFor(view, object, name));
}

function allBelow(view: View, object: KubeObject): KubeObject[] {
  const owned = takenWith(view, object, new Set());
  const instances = owned.flatMap((one) => (one.type === TYPES.crds ? instancesOf(view, one).items : []));
  const going = new Set(instances.map(({ uid }) => uid));
  const taken = [...owned, ...instances.flatMap((one) => [one, ...takenWith(view, one, going)])];
  const contents = taken.flatMap(({ type, name }) => (type === 'namespaces' ? contentsOf(view, name).items : []));
  return uniqueBy([...taken, ...contents], ({ uid }) => uid);
}

function describeHeld(view: View, object: KubeObject): string {
  const [loss] = object.finalizers.flatMap((name) => entryFor(view, object, name)?.revivalDeletes ?? []);
  return `${placedLabel(object)} (${loss ? `whose controller may then delete ${loss}` : 'which then waits for its own finalizer'})`;
}

/** What goes once an object's last finalizer has. One that is deleting already, and that an operator holds, stays as it is. */
export function collectedWith({ aside: view }: View, object: KubeObject): Collected | undefined {
  if (!isWorthFollowing(view, object)) return undefined;
  return view.once(`collected|${object.uid}`, () => {
    const isHeld = (one: KubeObject): boolean => operatorsFinalizers(view, one).length > 0;
    const objects = allBelow(view, object).filter((one) => !isDeleting(one) || !isHeld(one));
    const others = objects.filter((one) => !isData(view, one));
    const named = [
      ...others.filter(isHeld).map((one) => describeHeld(view, one)),
      ...others.filter((one) => !isHeld(one)).map(placedLabel),
    ];
    return objects.length > 0 ? { objects, data: dataAmong(view, objects), others: named } : undefined;
  });
}

/** The data that Kubernetes deletes for an object once it may delete these. */
export function dataBehind({ aside: view }: View, object: KubeObject, blocked: readonly KubeObject[]): string[] {
  if (blocked.length === 0 || !view.options.providers || view.options.cleanups) return [];
  const all =
    object.type === 'namespaces'
      ? contentsOf(view, object.name).items
      : blocked.flatMap((one) => [one, ...allBelow(view, one)]);
  return dataAmong(
    view,
    uniqueBy(all, ({ uid }) => uid).filter((one) => !isDeleting(one)),
  );
}
