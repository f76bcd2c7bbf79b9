import { unlistedTypes } from '../model/abandoned.ts';
import { type Cause, deletionsHeldBy } from '../model/cause.ts';
import { indexBy, uniqueBy } from '../model/collections.ts';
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

/** The owners that have not gone, and that no deletion is taking yet. */
function stayingOwners({ aside: view }: View, dependent: KubeObject): OwnerReference[] {
  return view.once(`staying-owners|${dependent.uid}`, () =>
    dependent.owners.filter((reference) => {
      const owner = ownerOf(view, dependent, reference);
      if (owner.state !== 'present') return owner.state === 'unknown';
      return !isDeleting(owner.value) && !isLosingItsOwners(view, owner.value);
    }),
  );
}

/** What Kubernetes deletes with an object that does not own it, and would not make again. */
function removedWith({ aside: view }: View, object: KubeObject): KubeObject[] {
  const { type, namespace, name, uid } = object;
  if (type === 'serviceaccounts')
    return view.once(`tokens|${namespace}`, () =>
      indexBy(view.list({ type: 'secrets', namespace, metadataOnly: true }).items, ({ annotations }) =>
        [annotations['kubernetes.io/service-account.uid'] ?? []].flat(),
      ),
    )(uid);
  if (type === 'nodes')
    return view
      .list({ type: 'pods', fieldSelector: `spec.nodeName=${name}` })
      .items.filter((pod) => text(pod.body, 'spec.nodeName') === name && !isDeleting(pod))
      .filter((pod) => pod.owners.length === 0 || dependentsOf(view, pod).items.some((one) => isData(view, one)));
  const body = type === 'services' ? (object.body ?? known(view.object(object))?.body) : undefined;
  if (!body || Object.keys(textMap(body, 'spec.selector')).length > 0) return [];
  return [known(view.object({ type: 'endpoints', namespace, name })) ?? []].flat();
}

function heldIn(view: View, object: KubeObject): Listing {
  if (object.type === TYPES.crds) return instancesOf(view, object);
  return object.type === 'namespaces' ? contentsOf(view, object.name) : { items: [], gaps: [] };
}

interface Reach {
  /** What else is being deleted. */
  going?: { has(uid: string): boolean };
  /** A dependent that stays though its owners go. */
  spares?(dependent: KubeObject): boolean;
  /** Whether to leave out what a namespace or CRD holds. */
  withoutContents?: boolean;
}

/** All that Kubernetes deletes because of these objects, by whichever route. */
export function cascadeFrom(view: View, roots: readonly KubeObject[], reach: Reach = {}): KubeObject[] {
  const { going, spares, withoutContents } = reach;
  const taken = new Map(roots.map((root) => [root.uid, root]));
  const rootCount = taken.size;
  const goes = ({ uid }: { uid: string }): boolean => taken.has(uid) || going?.has(uid) === true;
  const isCollected = (one: KubeObject): boolean =>
    goes(one) || (!spares?.(one) && (one.owners.every(goes) || stayingOwners(view, one).every(goes)));
  const emptied = new Set<string | undefined>();
  for (const object of taken.values()) {
    if (object.type === 'namespaces' && !withoutContents) emptied.add(object.name);
    const next = [
      ...(object.finalizers.includes('orphan') ? [] : dependentsOf(view, object).items.filter(isCollected)),
      ...(withoutContents ? [] : heldIn(view, object).items),
      ...(emptied.has(object.namespace) ? [] : removedWith(view, object)),
    ];
    for (const one of next) if (!taken.has(one.uid)) taken.set(one.uid, one);
  }
  return [...taken.values()].slice(rootCount);
}

/** Whether its loss is worth a word. */
export const isWorthNaming = ({ type }: KubeObject): boolean =>
  !DERIVED.includes(type) && !/^events(\.events\.k8s\.io)?$/.test(type);

/** What a plan names as going with an object. The name of a namespace or CRD speaks for what it holds. */
export function takenWith(view: View, object: KubeObject, going: { has(uid: string): boolean }): KubeObject[] {
  return cascadeFrom(view, [object], { going, withoutContents: true }).filter(isWorthNaming);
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
  // Releasing a namespace's or CRD's own finalizer deletes nothing that it holds.
  const taken = takenWith(view, object, new Set());
  const further = cascadeFrom(view, taken, { going: new Set([object.uid]) }).filter(isWorthNaming);
  const items = [...taken, ...further].filter(({ uid }) => uid !== object.uid);
  const gaps = [
    ...(object.finalizers.includes('orphan') ? [] : dependentsOf(view, object).gaps),
    ...items.flatMap((one) => heldIn(view, one).gaps).filter((gap) => couldHideObjects(view, gap)),
  ];
  return { items, gaps };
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
    const unlisted = unlistedTypes(gaps);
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

/** Names the data among these that is not being deleted yet. */
export function liveData(view: View, objects: readonly KubeObject[]): string[] {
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
