import { groupBy, indexBy, uniqueBy } from '../model/collections.ts';
import { indexOf, known } from '../model/fact.ts';
import { isDeleting, type KubeObject } from '../model/object.ts';
import { type TypeName, targetKey } from '../model/ref.ts';
import { areRelated, groupOf, isCustom } from './controllers/names.ts';
import { localInventoryOf } from './inventory.ts';
import { referencesOf, targetOf } from './references.ts';
import { dependentsOf, ownableFrom } from './surveys.ts';
import type { View } from './view.ts';

/** Each type in each namespace of an inventory takes a request. */
const MOST_LISTS = 40;

/** The objects that an operator may wait for before it lets one of its own go. */
export interface Children {
  /** By an owner reference, or in its inventory. */
  own: KubeObject[];
  /** The same operator's objects that refer to it. */
  referrers: KubeObject[];
}

function inInventory(view: View, object: KubeObject): KubeObject[] {
  const listed = localInventoryOf(object).flatMap((one) => targetOf(view, one, object.namespace) ?? []);
  const groups = [...groupBy(listed, ({ type, namespace }) => `${type}|${namespace}`).values()];
  return groups.slice(0, MOST_LISTS).flatMap((group) => {
    const [{ type, namespace }] = group;
    const keys = new Set(group.map(targetKey));
    return view.list({ type, namespace, metadataOnly: true }).items.filter((found) => keys.has(targetKey(found)));
  });
}

/** The objects of one operator's types that lie in a namespace, in full. */
function neighboursIn(view: View, group: string, namespace: string | undefined): KubeObject[] {
  const index = indexOf(ownableFrom(view, namespace));
  const isRelated = (type: TypeName): boolean => isCustom(type) && areRelated(groupOf(type), group);
  // A scan would make a request for each type in each namespace. It has read the deleting ones anyway.
  if (!view.options.providers && !view.options.isForecast)
    return index.marked().flatMap((one) => (isDeleting(one) && isRelated(one.type) && known(view.object(one))) || []);
  const types = index.types().filter(isRelated).slice(0, MOST_LISTS);
  // Two types may serve the same objects.
  return uniqueBy(
    types.flatMap((type) => view.list({ type, namespace }).items),
    ({ uid }) => uid,
  );
}

function referrersOf(view: View, object: KubeObject): KubeObject[] {
  const [group, { namespace }] = [groupOf(object.type), object];
  const byTarget = view.once(`referrers|${group}|${namespace ?? ''}`, () =>
    indexBy(neighboursIn(view, group, namespace), (other) => referencesOf(view, other).map(targetKey)),
  );
  // An owner refers to what it owns, and does not hold it.
  return byTarget(targetKey(object)).filter(({ uid }) => !object.owners.some((owner) => owner.uid === uid));
}

export function childrenOf({ aside: view }: View, object: KubeObject): Children {
  // Kubernetes' own types have dependents that only the garbage collector waits for.
  if (!isCustom(object.type)) return { own: [], referrers: [] };
  const isOther = ({ uid, type, name }: KubeObject): boolean =>
    uid !== object.uid && !(type === 'namespaces' && name === object.namespace) && name !== object.type;
  const own = uniqueBy([...dependentsOf(view, object).items, ...inInventory(view, object)], ({ uid }) => uid).filter(
    isOther,
  );
  const uids = new Set(own.map(({ uid }) => uid));
  return { own, referrers: referrersOf(view, object).filter((other) => isOther(other) && !uids.has(other.uid)) };
}

/** Whether it is being deleted, and something holds it. */
export function isHeldUp(object: KubeObject): boolean {
  return isDeleting(object) && (object.finalizers.length > 0 || object.type === 'pods' || object.type === 'namespaces');
}
