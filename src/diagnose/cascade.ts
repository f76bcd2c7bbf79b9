import { type Cause, deletionsHeldBy } from '../model/cause.ts';
import { uniqueBy } from '../model/collections.ts';
import type { Collected } from '../model/diagnosis.ts';
import { known, type Listing } from '../model/fact.ts';
import { text, textMap } from '../model/json.ts';
import { isDeleting, type KubeObject, type OwnerReference } from '../model/object.ts';
import { placedLabel, TYPES } from '../model/ref.ts';
import { isCustom } from './controllers/names.ts';
import { instancesOf } from './crd.ts';
import { dataAmong, isData } from './data.ts';
import { entryFor } from './finalizer-owner.ts';
import { isLosingItsOwners, ownerOf } from './owners.ts';
import { contentsOf, dependentsOf } from './surveys.ts';
import { couldHideObjects } from './unreadable.ts';
import type { View } from './view.ts';

/** Kubernetes derives these from their owner, and would again. */
export const DERIVED = ['replicasets.apps', 'controllerrevisions.apps', 'endpointslices.discovery.k8s.io'];

/** Whether an owner has gone, is being deleted, or goes with its own owners. */
export function isLeaving({ aside: view }: View, dependent: KubeObject, reference: OwnerReference): boolean {
  const owner = ownerOf(view, dependent, reference);
  if (owner.state !== 'present') return owner.state === 'absent';
  return isDeleting(owner.value) || isLosingItsOwners(view, owner.value);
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

function allBelow(view: View, object: KubeObject): Listing {
  const taken = new Map(takenWith(view, object, new Set()).map((one) => [one.uid, one]));
  const gaps = object.finalizers.includes('orphan') ? [] : [...dependentsOf(view, object).gaps];
  // The loop also visits what it adds, as an instance may own a CRD in turn.
  for (const holder of taken.values()) {
    if (holder.type !== TYPES.crds && holder.type !== 'namespaces') continue;
    const held = holder.type === TYPES.crds ? instancesOf(view, holder) : contentsOf(view, holder.name);
    gaps.push(...held.gaps.filter((gap) => couldHideObjects(view, gap)));
    for (const one of held.items) taken.set(one.uid, one);
    if (holder.type === TYPES.crds)
      for (const one of held.items.flatMap((instance) => takenWith(view, instance, taken))) taken.set(one.uid, one);
  }
  return { items: [...taken.values()], gaps };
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
    const { items, gaps } = allBelow(view, object);
    // The user has accepted what is excluded, and a file justifies no write.
    const unlisted = gaps.flatMap(({ resource, reason }) =>
      ['excluded', 'not-in-file'].includes(reason) ? [] : resource,
    );
    const objects = items.filter((one) => !isDeleting(one) || !isHeld(one));
    const others = objects.filter((one) => !isData(view, one));
    const named = [
      ...others.filter(isHeld).map((one) => describeHeld(view, one)),
      ...others.filter((one) => !isHeld(one)).map(placedLabel),
    ];
    return objects.length + unlisted.length > 0
      ? { objects, data: dataAmong(view, objects), others: named, unlisted }
      : undefined;
  });
}

function liveData(view: View, objects: readonly KubeObject[]): string[] {
  return dataAmong(
    view,
    uniqueBy(objects, ({ uid }) => uid).filter((one) => !isDeleting(one)),
  );
}

/** The data that Kubernetes deletes for an object once these causes are out of its way. */
export function dataBehind({ aside: view }: View, object: KubeObject, causes: readonly Cause[]): string[] {
  if (!view.options.providers || view.options.cleanups) return [];
  const dataIn = (namespace: string): string[] =>
    view.once(`data-in|${namespace}`, () => liveData(view, contentsOf(view, namespace).items));
  const missing = causes.find((cause) => cause.code === 'namespace-missing');
  if (missing) return dataIn(missing.object.namespace ?? '');
  const blocked = causes.flatMap(deletionsHeldBy);
  if (blocked.length === 0) return [];
  return object.type === 'namespaces'
    ? dataIn(object.name)
    : liveData(
        view,
        blocked.flatMap((one) => [one, ...allBelow(view, one).items]),
      );
}
