import { namesOfTypes, unlistedTypes } from '../model/abandoned.ts';
import { type Cause, deletionsHeldBy } from '../model/cause.ts';
import { indexBy, uniqueBy } from '../model/collections.ts';
import type { Collected } from '../model/diagnosis.ts';
import { gapsOf, known, type Listing, present } from '../model/fact.ts';
import { text, textMap } from '../model/json.ts';
import { isDeleting, type KubeObject, type OwnerReference } from '../model/object.ts';
import { holderKeys, isNamespaceOrCrd, placedLabel, TYPES } from '../model/ref.ts';
import { FOREGROUND } from './collector.ts';
import { isCustom } from './controllers/names.ts';
import { instancesOf } from './crd.ts';
import { dataAmong, isData } from './data.ts';
import { entryFor } from './finalizer-owner.ts';
import { isSpent, isUnresolvable, type Outlook, outlookByOwners, ownerOf } from './owners.ts';
import { contentsOf, dependentsOf } from './surveys.ts';
import { couldHideObjects } from './unreadable.ts';
import { isPending, type View } from './view.ts';

/** Kubernetes derives these from their owner, and would again. */
export function isDerived({ type, labels }: KubeObject): boolean {
  if (type !== 'endpointslices.discovery.k8s.io')
    return ['replicasets.apps', 'controllerrevisions.apps'].includes(type);
  return /^endpointslice(mirroring)?-controller\.k8s\.io$/.test(labels['endpointslice.kubernetes.io/managed-by'] ?? '');
}

function outlookOfOwner(view: View, dependent: KubeObject, reference: OwnerReference): Outlook {
  if (isUnresolvable(view, dependent, reference)) return 'stays';
  const fact = ownerOf(view, dependent, reference);
  if (fact.state !== 'present') return fact.state === 'absent' ? 'goes' : fact.gap;
  const owner = fact.value;
  if (isDeleting(owner)) return 'goes';
  return owner.owners.some((above) => isUnresolvable(view, owner, above)) ? 'stays' : outlookByOwners(view, owner);
}

/** The owners that are seen to stay. One that could not be read may have gone. A read still to come leads to no others. */
function stayingOwners({ aside: view }: View, dependent: KubeObject): OwnerReference[] {
  return view.once(`staying-owners|${dependent.uid}`, () =>
    dependent.owners.filter((reference) => {
      const outlook = outlookOfOwner(view, dependent, reference);
      return typeof outlook === 'string' ? outlook === 'stays' : isPending([outlook]);
    }),
  );
}

/** `orphan` removes one reference, and the dependent then goes with any owner that is left. */
function isLeftToOthers({ aside: view }: View, dependent: KubeObject): boolean {
  const holds = (reference: OwnerReference): boolean =>
    !isSpent(view, dependent, reference) && !known(ownerOf(view, dependent, reference))?.finalizers.includes('orphan');
  return dependent.owners.length > 1 && dependent.owners.some(holds);
}

/** Those of a cascade that count as going only because an owner outside it could not be read. */
export function withUnreadOwner(
  { aside: view }: View,
  objects: readonly KubeObject[],
  going: { has(uid: string): boolean },
): KubeObject[] {
  return objects.filter(
    (one) =>
      one.owners.some(({ uid }) => going.has(uid)) &&
      one.owners.some((owner) => !going.has(owner.uid) && typeof outlookOfOwner(view, one, owner) !== 'string'),
  );
}

/** What Kubernetes deletes with an object that does not own it, and would not make again. */
function removedWith({ aside: view }: View, object: KubeObject): KubeObject[] {
  const { type, namespace, name, uid } = object;
  if (type === 'serviceaccounts')
    return view
      .once(`tokens|${namespace}`, () =>
        indexBy(view.list({ type: 'secrets', namespace, metadataOnly: true }).items, ({ annotations }) =>
          [annotations['kubernetes.io/service-account.name'] ?? []].flat(),
        ),
      )(name)
      .filter(({ annotations }) => (annotations['kubernetes.io/service-account.uid'] || uid) === uid);
  if (type === 'nodes')
    return view
      .list({ type: 'pods', fieldSelector: `spec.nodeName=${name}` })
      .items.filter((pod) => text(pod.body, 'spec.nodeName') === name && !isDeleting(pod))
      .filter((pod) => pod.owners.length === 0 || dependentsOf(view, pod).items.length > 0);
  if (type !== 'services') return [];
  // One that could not be read may have no selector.
  const service = object.body ? present(object) : view.object(object);
  if (service.state === 'absent' || isPending(gapsOf(service))) return [];
  const { body } = known(service) ?? {};
  if (Object.keys(textMap(body, 'spec.selector')).length > 0 && text(body, 'spec.type') !== 'ExternalName') return [];
  const endpoints = view.object({ type: 'endpoints', namespace, name });
  if (endpoints.state !== 'unknown' || isPending([endpoints.gap])) return [known(endpoints) ?? []].flat();
  return view.list({ type: 'endpoints', namespace, metadataOnly: true }).items.filter((one) => one.name === name);
}

function heldIn(view: View, object: KubeObject): Listing {
  if (object.type === TYPES.crds) return instancesOf(view, object);
  return object.type === 'namespaces' ? contentsOf(view, object.name) : { items: [], gaps: [] };
}

interface Reach {
  /** What else is being deleted. */
  going?: { has(uid: string): boolean };
  /** A dependent that stays though its owners go. */
  spares?: ((dependent: KubeObject) => boolean) | undefined;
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
  // Below an owner that is deleted in the foreground, so is each dependent, which drops its orphan finalizer.
  const inForeground = new Set<string>();
  const follow = (object: KubeObject): void => {
    const isOverridden = !isDeleting(object) && object.owners.some(({ uid }) => inForeground.has(uid));
    if (isOverridden || object.finalizers.includes(FOREGROUND)) inForeground.add(object.uid);
    const orphans = object.finalizers.includes('orphan') && !isOverridden;
    if (object.type === 'namespaces' && !withoutContents) emptied.add(object.name);
    const next = [
      ...dependentsOf(view, object).items.filter((one) => (!orphans || isLeftToOthers(view, one)) && isCollected(one)),
      ...(withoutContents ? [] : heldIn(view, object).items),
      ...(emptied.has(object.namespace) ? [] : removedWith(view, object)),
    ];
    for (const one of next) if (!taken.has(one.uid)) taken.set(one.uid, one);
  };
  // An object can be met before the owner that takes it in the foreground.
  for (let before = -1; before < inForeground.size; ) {
    before = inForeground.size;
    for (const object of taken.values()) follow(object);
  }
  return [...taken.values()].slice(rootCount);
}

/** Whether its loss is worth a word. */
export const isWorthNaming = (object: KubeObject): boolean =>
  !isDerived(object) && !/^events(\.events\.k8s\.io)?$/.test(object.type);

/** What a plan names as going with an object. The name of a namespace or CRD speaks for what it holds. */
export function takenWith(
  view: View,
  object: KubeObject,
  going: { has(uid: string): boolean },
  spares?: Reach['spares'],
): KubeObject[] {
  return cascadeFrom(view, [object], { going, spares, withoutContents: true }).filter(isWorthNaming);
}

/** As `takenWith`, for a deletion that is yet to be made: also what the instances of a CRD among those take. */
export function takenByDeleting(
  view: View,
  object: KubeObject,
  going: { has(uid: string): boolean },
  spares?: Reach['spares'],
): KubeObject[] {
  const direct = takenWith(view, object, going, spares);
  if (![object, ...direct].some(({ type }) => type === TYPES.crds)) return direct;
  const all = cascadeFrom(view, [object], { going, spares });
  const holders = new Set([object, ...all].filter(isNamespaceOrCrd).map(({ type, name }) => `${type}/${name}`));
  const outside = all.filter((one) => isWorthNaming(one) && !holderKeys(one).some((key) => holders.has(key)));
  return uniqueBy([...direct, ...outside], ({ uid }) => uid);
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
    if (objects.length + unlisted.length === 0) return undefined;
    const doubtful = withUnreadOwner(view, objects, new Set([object, ...items].map(({ uid }) => uid)));
    const certain = objects.filter((one) => !doubtful.includes(one));
    const named = (namesOf: (group: KubeObject[]) => string[]): string[] => [
      ...namesOf(certain),
      ...namesOf(doubtful).map((name) => `${name} unless an owner that could not be read stays`),
    ];
    const others = named((group) => {
      const rest = group.filter((one) => !isData(view, one));
      return [
        ...rest.filter(isHeld).map((one) => describeHeld(view, one)),
        ...rest.filter((one) => !isHeld(one)).map(placedLabel),
      ];
    });
    return { objects, data: named((group) => dataAmong(view, group)), others, unlisted };
  });
}

/** Names the data among these that is not being deleted yet. */
export function liveData(view: View, objects: readonly KubeObject[]): string[] {
  return dataAmong(
    view,
    uniqueBy(objects, ({ uid }) => uid).filter((one) => !isDeleting(one)),
  );
}

/** What could not be listed goes too, and may be data. */
function dataIn(view: View, { items, gaps }: Listing): string[] {
  const unlisted = namesOfTypes(unlistedTypes(gaps.filter((gap) => couldHideObjects(view, gap))));
  return [...liveData(view, items), ...(unlisted ? [`any among the types that could not be listed: ${unlisted}`] : [])];
}

/** The data that Kubernetes deletes for an object once these causes are out of its way. */
export function dataBehind({ aside: view }: View, object: KubeObject, causes: readonly Cause[]): string[] {
  if (!view.options.providers || view.options.cleanups) return [];
  const missing = causes.find((cause) => cause.code === 'namespace-missing');
  const { namespace = '' } = missing?.object ?? {};
  if (missing) return view.once(`data-in|${namespace}`, () => dataIn(view, contentsOf(view, namespace)));
  const blocked = causes.flatMap(deletionsHeldBy);
  if (blocked.length === 0) return [];
  // A namespace's finding has the gaps in its contents.
  if (object.type === 'namespaces') return liveData(view, contentsOf(view, object.name).items);
  const below = blocked.map((one) => allBelow(view, one));
  return dataIn(view, {
    items: [...blocked, ...below.flatMap(({ items }) => items)],
    gaps: [...new Set(below.flatMap(({ gaps }) => gaps))],
  });
}
