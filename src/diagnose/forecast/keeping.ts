import { layers, reachable, uniqueBy } from '../../model/collections.ts';
import { COLLECTOR, type Consequence, type Keeping, type KeepPolicy, reachesOutside } from '../../model/consequence.ts';
import { known } from '../../model/fact.ts';
import { at, objects } from '../../model/json.ts';
import { dependentsAmong, isDeleting, type KubeObject } from '../../model/object.ts';
import { isNamespaceOrCrd } from '../../model/ref.ts';
import { findingFor } from '../admission/admission.ts';
import { FOREGROUND } from '../collector.ts';
import { isCustom } from '../controllers/names.ts';
import { inFull } from '../examine.ts';
import { ownerOf } from '../owners.ts';
import type { View } from '../view.ts';
import { intentOf } from './cleanups.ts';
import { type DeletedSet, holdingIn, ownersIn } from './deleted-set.ts';
import { APPLIERS, appliersOf } from './parents.ts';
import { sparedBy, withPolicy } from './spared.ts';

const ORPHAN = 'orphan';

type Edit = Keeping['edits'][number];

/** The operator's policy, and for an owner Kubernetes' own, in one write. Undefined once both are in force. */
function changeFor(object: KubeObject, policy: KeepPolicy | undefined, isOwner: boolean): Edit['change'] | undefined {
  const { text, fields, withoutFinalizers = [], orphans } = policy ?? {};
  // No finalizer can be added to an object that is being deleted.
  const adds = (isOwner || orphans) && !isDeleting(object) && !object.finalizers.includes(ORPHAN) ? [ORPHAN] : [];
  const editsFinalizers = adds.length + withoutFinalizers.length > 0;
  if (!fields && !editsFinalizers) return undefined;
  // The API server allows only one of the garbage collector's two finalizers.
  const dropped = [...withoutFinalizers, ...(adds.length > 0 ? [FOREGROUND] : [])];
  const finalizers = [...object.finalizers.filter((name) => !dropped.includes(name)), ...adds];
  return {
    op: 'keep',
    object,
    policy: [text || [], adds.map((name) => `the ${name} finalizer`)].flat().join(', '),
    patch: { ...fields, metadata: { ...Object(at(fields, 'metadata')), ...(editsFinalizers && { finalizers }) } },
  };
}

/** An operator's object that controls this one, and so would make it again. */
function controllingOwners(view: View, object: KubeObject): KubeObject[] {
  const references = objects(object.body, 'metadata.ownerReferences[]');
  return object.owners
    .filter(({ uid }) => references.some((one) => one.uid === uid && one.controller === true))
    .flatMap((owner) => known(ownerOf(view, object, owner)) ?? [])
    .filter((owner) => isCustom(owner.type) && !isDeleting(owner));
}

/** An Ingress's load balancer is no part of an operator that is removed beside it. */
function isMeantToStay({ object, isUninstall }: Consequence): boolean {
  return isUninstall || isCustom(object.type) || object.type === 'persistentvolumes';
}

/** An Application's policy also covers its hooks, which have finalizers of their own. */
export function canKeep(view: View, toDelete: DeletedSet, { object, finalizer }: Consequence): boolean {
  if (!toDelete.has(object.uid)) return false;
  if (finalizer === COLLECTOR.finalizer) return true;
  const keep = intentOf(view, object)?.keep;
  const isRemoved = keep !== 'set' && keep?.withoutFinalizers?.includes(finalizer);
  return isRemoved || intentOf(view, object, finalizer)?.keep !== undefined;
}

/** The cleanups that `--managed=keep` refuses to set off. One that is unknown may destroy anything. */
export function withoutPolicyAmong(view: View, toDelete: DeletedSet, all: readonly Consequence[]): Consequence[] {
  const mayDestroy = (one: Consequence): boolean => reachesOutside(one) || (!one.isKnown && !isDeleting(one.object));
  // The orphan finalizer holds back the garbage collector, and no operator's cleanup.
  return all
    .map((one) => ({
      ...one,
      objects: uniqueBy([...one.objects, ...sparedBy(view, one.object, toDelete)], ({ uid }) => uid),
    }))
    .filter((one) => mayDestroy(one) && isMeantToStay(one) && !canKeep(view, toDelete, one));
}

/** For a live object, what could take it before its own DELETE: all that is above it, short of an owner that orphans it. */
function takersIn(toDelete: DeletedSet, orphaning: ReadonlySet<string>): (object: KubeObject) => KubeObject[] {
  const holding = holdingIn(toDelete);
  const orphans = (owner: KubeObject): boolean =>
    owner.finalizers.includes(ORPHAN) || (orphaning.has(owner.uid) && !isDeleting(owner));
  const above = (one: KubeObject): KubeObject[] => [
    ...ownersIn(toDelete, one).filter((owner) => !orphans(owner)),
    ...holding(one),
  ];
  // A namespace or CRD goes after its contents, unless it is being deleted already.
  const mayGoFirst = (one: KubeObject): boolean => isDeleting(one) || !isNamespaceOrCrd(one);
  return (object) => (isDeleting(object) ? [] : [...reachable(above(object), above)].filter(mayGoFirst));
}

/** How a deletion keeps what its objects manage: each gets its operator's policy, and goes after its parents. */
export function keepingOf(view: View, toDelete: DeletedSet): Keeping {
  const keepOf = (object: KubeObject): KeepPolicy | 'set' | undefined => intentOf(view, object)?.keep;
  const spared = new Map([...toDelete.values()].map((one) => [one.uid, sparedBy(view, one, toDelete)]));
  const sparedOf = ({ uid }: KubeObject): KubeObject[] => spared.get(uid) ?? [];
  const sparing = [...toDelete.values()].filter((one) => sparedOf(one).length > 0);
  const kept = new Map(
    [
      ...[...toDelete.values()].flatMap((seen) => withPolicy(view, seen) ?? []),
      ...sparing.map((seen) => inFull(view, seen) ?? seen),
    ].map((object) => [object.uid, object]),
  );
  const parents = new Map<string, KubeObject[]>();
  const staying: Keeping['staying'] = [];
  const owners = new Set(sparing.map(({ uid }) => uid));
  for (const child of kept.values()) {
    // The garbage collector would delete the child whether or not its policy is still in force.
    const own = ownersIn(toDelete, child).filter(({ type }) => isCustom(type));
    for (const { uid } of own) owners.add(uid);
    const others = isDeleting(child) ? [] : [...appliersOf(view, child), ...controllingOwners(view, child)];
    const all = uniqueBy([...own, ...others], ({ uid }) => uid);
    const going = all.filter(({ uid }) => toDelete.has(uid));
    parents.set(child.uid, going);
    for (const parent of going) if (!kept.has(parent.uid)) kept.set(parent.uid, inFull(view, parent) ?? parent);
    for (const parent of all.filter(({ uid }) => !toDelete.has(uid)))
      staying.push({ parent, child, stop: APPLIERS.get(parent.type)?.stop });
  }

  const all = [...kept.values()];
  const depths = new Map(
    layers(
      all,
      ({ uid }) => uid,
      ({ uid }) => parents.get(uid)?.map((parent) => parent.uid) ?? [],
    ).flatMap((layer, depth) => layer.map(({ uid }) => [uid, depth] as const)),
  );
  // Parents that apply each other share a depth, and neither waits.
  const mayUndo = (parent: KubeObject, child: KubeObject): boolean =>
    APPLIERS.has(parent.type) &&
    !isDeleting(parent) &&
    !isDeleting(child) &&
    (depths.get(parent.uid) ?? 0) < (depths.get(child.uid) ?? 0);
  const takersOf = takersIn(toDelete, owners);
  const changes = all.flatMap((object) => {
    const policy = keepOf(object);
    const change = changeFor(object, policy === 'set' ? undefined : policy, owners.has(object.uid));
    return change ? { object, change, takers: takersOf(object) } : [];
  });
  const taking = new Set(changes.flatMap(({ takers }) => takers).map(({ uid }) => uid));
  const edits = changes.map(({ object, change, takers }): Edit => {
    const awaitsParent = takers.length === 0 && parents.get(object.uid)?.some((parent) => mayUndo(parent, object));
    // With its policy, one that is being deleted may go at once, and take dependents that have none yet.
    const later = awaitsParent || (isDeleting(object) && taking.has(object.uid));
    return { change, later, finding: findingFor(view, change), dependents: sparedOf(object) };
  });
  const dependentsOf = dependentsAmong(toDelete.values());
  return {
    ...{ objects: all, edits, parents, staying },
    orphaned: all.flatMap((one) => (owners.has(one.uid) && !isDeleting(one) ? dependentsOf(one.uid) : [])),
    spared: sparing.flatMap(sparedOf),
    tooLate: sparing
      .filter((owner) => isDeleting(owner) && !owner.finalizers.includes(ORPHAN))
      .map((owner) => ({ owner, dependents: sparedOf(owner) })),
  };
}
