import { reachable } from '../model/collections.ts';
import { type Fact, known, type Unseen } from '../model/fact.ts';
import { isDeleting, type KubeObject, type OwnerReference } from '../model/object.ts';
import { splitApiVersion } from '../model/ref.ts';
import { typeOf } from './references.ts';
import type { View } from './view.ts';

const MAX_GENERATIONS = 4;
const MOST_OWNERS = 8;

/** As for the collector, only a 404 or another UID proves an owner gone. A kind that is not served does not. */
export function ownerOf(view: View, dependent: KubeObject, owner: OwnerReference): Fact<KubeObject> {
  const type = typeOf(view, owner);
  if (!type) return { state: 'unknown', gap: { resource: owner.apiVersion, reason: 'unavailable' } };
  // The reference does not say in which namespace to look.
  if (type.namespaced && !dependent.namespace)
    return { state: 'unknown', gap: { resource: type.name, reason: 'unreadable' } };
  const fact = view.object({
    type: type.name,
    namespace: type.namespaced ? dependent.namespace : undefined,
    name: owner.name,
  });
  return fact.state === 'present' && fact.value.uid !== owner.uid ? { state: 'absent' } : fact;
}

/** The collector cannot look such an owner up, and so never takes the dependent. No read has failed. */
export function isUnresolvable(view: View, dependent: KubeObject, owner: OwnerReference): boolean {
  const type = typeOf(view, owner);
  if (type) return type.namespaced && !dependent.namespace;
  const { group } = splitApiVersion(owner.apiVersion);
  return !view.snapshot.discovery.gaps.some(({ resource }) => splitApiVersion(resource).group === group);
}

/** The garbage collector looks an owner's kind up at the reference's version, and leaves the dependent if it cannot. */
export function isUncollectable(view: View, { owners, namespace }: KubeObject): boolean {
  const { served, gaps } = view.snapshot.discovery;
  if (!served) return false;
  const kinds = view.once(
    'served-kinds',
    () =>
      new Set(
        served.flatMap(({ apiVersion, kind }) => [kind, kind.toLowerCase()].map((one) => `${apiVersion} ${one}`)),
      ),
  );
  return owners.some((owner) => {
    if (!namespace && typeOf(view, owner)?.namespaced) return true;
    // It reads `/v1` as the core group, and a kind as it is served or all in lower case.
    const apiVersion = owner.apiVersion.replace(/^\//, '');
    return !kinds.has(`${apiVersion} ${owner.kind}`) && !gaps.some(({ resource }) => resource === apiVersion);
  });
}

/** The collector drops such a reference from a dependent that has another owner. */
export function isSpent(view: View, dependent: KubeObject, reference: OwnerReference): boolean {
  const fact = ownerOf(view, dependent, reference);
  if (fact.state !== 'present') return fact.state === 'absent';
  return isDeleting(fact.value) && fact.value.finalizers.includes('foregroundDeletion');
}

/** A gap is the read that would tell. */
export type Outlook = 'stays' | 'goes' | Unseen;

/** The collector comes for an object once every line of its owners is going or gone. One with `orphan` leaves it. */
export function outlookByOwners(
  view: View,
  object: KubeObject,
  isGoing: (owner: KubeObject) => boolean = isDeleting,
  generation = 0,
): Outlook {
  if (object.owners.length === 0 || generation === MAX_GENERATIONS) return 'stays';
  const under = (owner: KubeObject): Outlook => {
    if (!isGoing(owner)) return outlookByOwners(view, owner, isGoing, generation + 1);
    return owner.finalizers.includes('orphan') ? 'stays' : 'goes';
  };
  let outlook: Outlook = 'goes';
  for (const reference of object.owners) {
    const fact = ownerOf(view, object, reference);
    if (fact.state === 'absent') continue;
    const above = fact.state === 'present' ? under(fact.value) : fact.gap;
    if (above === 'stays') return above;
    if (above !== 'goes') outlook = above;
  }
  return outlook;
}

export function isLosingItsOwners(view: View, object: KubeObject, isGoing?: (owner: KubeObject) => boolean): boolean {
  return outlookByOwners(view, object, isGoing) === 'goes';
}

/** Its owners and theirs, nearest first. */
export function ownersOf(view: View, object: KubeObject): KubeObject[] {
  let left = MOST_OWNERS;
  const above = (next: KubeObject): KubeObject[] =>
    next.owners.flatMap((owner) => (left-- > 0 ? (known(ownerOf(view.aside, next, owner)) ?? []) : []));
  return [...reachable([object], above)].slice(1);
}
