import { indexBy, reachable, sortBy, unique, uniqueBy } from '../../model/collections.ts';
import { COLLECTOR, type Consequence } from '../../model/consequence.ts';
import { describeGap, type Unseen } from '../../model/fact.ts';
import type { Deletion } from '../../model/forecast.ts';
import { dependentsAmong, isDeleting, type KubeObject, standIn } from '../../model/object.ts';
import { holderKeys, placedLabel, type Ref, TYPES, targetKey } from '../../model/ref.ts';
import { CLAIMS } from '../../model/rescue.ts';
import { some } from '../../model/words.ts';
import { isDerived } from '../cascade.ts';
import { isCustom } from '../controllers/names.ts';
import { grantsTo } from '../controllers/rbac.ts';
import { accountOf, workloadsIn } from '../controllers/workloads.ts';
import { isData } from '../data.ts';
import { inFull } from '../examine.ts';
import { isMarkedToKeep } from '../helm.ts';
import { dependentsOf, everythingInCluster } from '../surveys.ts';
import { couldHideObjects } from '../unreadable.ts';
import type { View } from '../view.ts';
import { type Cleanup, cleanupsOf, isAbsent } from './cleanups.ts';
import { type DeletedSet, deletedBy, goesWithOwners, ownersIn, typesDeleted } from './deleted-set.ts';
import { claimsData, dataLostWith, holdsMore, unreadPolicies } from './losses.ts';
import { controllerParts } from './needs.ts';
import { sparedBy } from './spared.ts';

interface Cluster {
  find(ref: Ref): KubeObject;
  /** What Kubernetes may delete with an object. */
  under(object: KubeObject): KubeObject[];
  gaps: Unseen[];
}

/** A prune can reach any namespace, so one survey serves them all. */
function clusterIn(view: View): Cluster {
  return view.once('whole-cluster', () => {
    const { items, gaps } = everythingInCluster(view);
    const byKey = indexBy(items, (one) => [one.uid, ...holderKeys(one)]);
    const dependents = dependentsAmong(items);
    return {
      find: (ref) => byKey(ref.uid)[0] ?? { ...standIn(ref), uid: ref.uid },
      under: ({ uid, type, name, finalizers }) => [
        ...byKey(`${type}/${name}`),
        ...(finalizers.includes('orphan') ? [] : dependents(uid)),
      ],
      gaps: gaps.filter((gap) => couldHideObjects(view, gap)),
    };
  });
}

/** Follows a cleanup through Kubernetes' own cascades and further cleanups. What is in the deletion answers for itself. */
function followed(
  view: View,
  first: Cleanup,
  toDelete: DeletedSet,
): { cleanups: Cleanup[]; objects: KubeObject[]; unread: KubeObject[] } {
  const cleanups = [first];
  const going = new Map<string, KubeObject>();
  const named = new Set<string>();
  const unread: KubeObject[] = [];
  const add = (object: KubeObject): void => {
    if (!toDelete.has(object.uid) && !going.has(object.uid) && !isDeleting(object)) going.set(object.uid, object);
  };
  const addNamedBy = ({ objects }: Cleanup): void => {
    for (const ref of objects.filter(({ uid }) => !toDelete.has(uid))) {
      named.add(ref.uid);
      add(clusterIn(view).find(ref));
    }
  };
  addNamedBy(first);
  for (const object of going.values()) {
    const holdsAll = object.type === 'namespaces' || object.type === TYPES.crds;
    // A controller's DELETE has a propagation policy of its own, which removes the orphan finalizer.
    for (const next of clusterIn(view).under(named.has(object.uid) ? { ...object, finalizers: [] } : object))
      if (holdsAll || next.owners.every(({ uid }) => going.has(uid) || toDelete.has(uid))) add(next);
    const whole = object.finalizers.length > 0 ? inFull(view, object) : undefined;
    if (whole && !whole.body) unread.push(whole);
    for (const cleanup of whole ? cleanupsOf(view, whole) : []) {
      named.add(object.uid);
      cleanups.push(cleanup);
      addNamedBy(cleanup);
    }
  }
  // A namespace's name speaks for its contents, except what was meant to stay. A CRD's instances may be anyone's.
  const crds = typesDeleted(going);
  const isNamed = (one: KubeObject): boolean =>
    named.has(one.uid) || holdsMore(one) || isData(view, one) || crds.has(one.type) || isMarkedToKeep(one);
  return { cleanups, objects: [...going.values()].filter(isNamed), unread };
}

/** A chart can give a controller any name, and it prunes all the same. Its role gives it away. */
function byRights(view: View, object: KubeObject, toDelete: DeletedSet): KubeObject[] {
  const going = view.once('workloads-to-delete', () => workloadsIn(view).items.filter(({ uid }) => toDelete.has(uid)));
  return going.filter((workload) => grantsTo(view, object, accountOf(workload)).length > 0);
}

function consequenceOf(view: View, object: KubeObject, cleanup: Cleanup, toDelete: DeletedSet): Consequence {
  const { finalizer, controller, isDown, isKnown, status } = cleanup;
  const { cleanups, objects, unread } = followed(view, cleanup, toDelete);
  const stores = objects
    .filter((one) => claimsData(one) || one.type === 'persistentvolumes')
    .flatMap((one) => inFull(view, one) ?? []);
  const gaps = objects.length > 0 ? clusterIn(view).gaps : [];
  const found = status ? controllerParts(view, object, finalizer).running : [];
  const isUnfound = found.length === 0 && isKnown && isCustom(object.type);
  const running = isUnfound ? byRights(view, object, toDelete) : found;
  // One of two installations counts, and one pod of a workload that stays does not.
  const isAllPods = running.every(({ type }) => type === 'pods');
  const goesForGood = ({ type, owners }: KubeObject): boolean =>
    type !== 'pods' || owners.every(({ uid }) => isAllPods && toDelete.has(uid));
  const workloads = running.filter((one) => toDelete.has(one.uid) && goesForGood(one));
  const crds = view.once('crds-to-delete', () => typesDeleted(toDelete));
  // The CRD of an ApplicationSet takes its Applications as surely as their own does.
  const lineage = reachable([object], (one) => ownersIn(toDelete, one));
  const dependents = isKnown || !isCustom(object.type) ? [] : dependentsOf(view, object).items;
  return {
    ...{ object, finalizer, controller, isKnown, workloads },
    isDown: isDown && !(isUnfound && running.length > 0),
    objects: sortBy(objects, (one) => `${Number(!['namespaces', CLAIMS].includes(one.type))}${targetKey(one)}`),
    resources: uniqueBy(
      cleanups.flatMap(({ resources }) => resources),
      ({ type, id }) => `${type} ${id}`,
    ),
    volumes: dataLostWith(view, stores),
    unnamed: unique(cleanups.flatMap(({ unnamed }) => unnamed)),
    doubts: unique([
      ...cleanups.flatMap(({ doubt }) => doubt ?? []),
      ...unreadPolicies(view, stores).map((note) => `${note.summary}: ${some(note.objects.map(placedLabel))}`),
      ...(unread.length > 0 ? [`these could not be read: ${some(unread.map(placedLabel))}`] : []),
      ...(gaps.length > 0 ? [`these could not be listed: ${some(unique(gaps.map(describeGap)))}`] : []),
    ]),
    dependents: dependents.filter((dependent) => !isDerived(dependent)),
    isUninstall: workloads.length > 0 || ([...lineage].some(({ type }) => crds.has(type)) && !isAbsent(status)),
  };
}

/**
 * What controllers will destroy because of a deletion. What could not be read is a doubt.
 * An object that is being deleted already is no step of it, and counts only where its resources can still be kept.
 */
export function consequencesOf({ aside: view }: View, toDelete: DeletedSet, isKeeping: boolean): Consequence[] {
  const objects = [...toDelete.values()].filter((one) => one.finalizers.length > 0 && (isKeeping || !isDeleting(one)));
  return sortBy(objects, targetKey).flatMap((object) =>
    cleanupsOf(view, object).flatMap((cleanup) => {
      const consequence = consequenceOf(view, object, cleanup, toDelete);
      // A finalizer that nothing is seen to serve is a hang, and no cleanup.
      const isServed = cleanup.status !== undefined && !cleanup.isKnown;
      // Unless all must stay: its controller may run unseen.
      const mayBeServed = !cleanup.isKnown && isKeeping && isCustom(object.type);
      const { objects, resources, unnamed } = consequence;
      return isServed || mayBeServed || objects.length + resources.length + unnamed.length > 0 ? consequence : [];
    }),
  );
}

/** What the garbage collector deletes outside the targets, once a CRD has taken instances that nobody named. */
export function collectedWithCrds({ aside: view }: View, deletion: Deletion, toDelete: DeletedSet): Consequence[] {
  const all = [...toDelete.values()];
  const crds = typesDeleted(toDelete);
  const named = new Set(deletion.targets.map(({ uid }) => uid));
  if (deletion.managed === 'keep') return [];
  const unnamed = all
    .filter((one) => crds.has(one.type) && !named.has(one.uid) && !isDeleting(one))
    .filter((one) => dependentsOf(view, one).items.length > 0 && !goesWithOwners(view, one, toDelete));
  if (unnamed.length === 0) return [];
  // Keeping would spare a CRD whose owner has data, and so hide its instances.
  const types = new Set(unnamed.map(({ type }) => type));
  const theirCrds = all.filter(({ type, name }) => type === TYPES.crds && types.has(name));
  const inside = deletedBy(view, { ...deletion, targets: [...deletion.targets, ...theirCrds], managed: 'keep' });
  const dependents = dependentsAmong(inside.values());
  return sortBy(unnamed, targetKey).flatMap((object) => {
    const objects = [...reachable([object], ({ uid }) => dependents(uid))].flatMap((owner) =>
      owner.finalizers.includes('orphan') ? [] : sparedBy(view, owner, inside),
    );
    if (objects.length === 0) return [];
    const cleanup = {
      ...COLLECTOR,
      status: undefined,
      isDown: false,
      isKnown: true,
      objects,
      resources: [],
      unnamed: [],
    };
    return { ...consequenceOf(view, object, cleanup, inside), workloads: [], isUninstall: true };
  });
}
