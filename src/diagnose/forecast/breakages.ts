import { type Advice, deletions } from '../../model/advice.ts';
import { groupBy, indexBy, reachable, unique, uniqueBy } from '../../model/collections.ts';
import type { Consequence } from '../../model/consequence.ts';
import { known } from '../../model/fact.ts';
import type { Deletion, Effect } from '../../model/forecast.ts';
import { dependentsAmong, isDeleting, type KubeObject } from '../../model/object.ts';
import { argumentsFor, label, targetKey, targetLabel } from '../../model/ref.ts';
import { CLAIMS, VOLUMES } from '../../model/rescue.ts';
import { counted } from '../../model/words.ts';
import { dependenciesOf } from '../controllers/dependencies.ts';
import { RBAC_GROUP } from '../controllers/rbac.ts';
import { WORKLOAD_TYPES } from '../controllers/workloads.ts';
import { inFull } from '../examine.ts';
import { controllerFor, entryFor } from '../finalizer-owner.ts';
import { isMarkedToKeep, isOfRelease, recordsElsewhere } from '../helm.ts';
import { isLosingItsOwners } from '../owners.ts';
import { claimOf, retainAdvice } from '../rescue/storage.ts';
import { ownableFrom, surveyAside, surveyOfCluster } from '../surveys.ts';
import { isTerminating } from '../terminating.ts';
import type { View } from '../view.ts';
import { intentOf } from './cleanups.ts';
import { type DeletedSet, holdingIn, isOwnedOnlyBy } from './deleted-set.ts';
import { keptInVain, leftToHelm, markedInVain, takenOver } from './helms-part.ts';
import { dataLostWith } from './losses.ts';
import { SLICES, withoutBackend } from './lost-backends.ts';
import { lostDisks } from './lost-disks.ts';
import { lostStorage } from './lost-storage.ts';
import { controllerParts, foreignFinalizers, isOfAnotherController, namedAfterKind } from './needs.ts';
import { type Duty, lostGrant, withoutStandIn } from './rights.ts';

/** Anything in the cluster could depend on one of these. */
export const BACKEND_TYPES = [...WORKLOAD_TYPES, 'pods', 'services'];

const CLUSTER_RBAC = ['clusterroles', 'clusterrolebindings'].map((resource) => `${resource}.${RBAC_GROUP}`);

const LOCAL_RBAC = [`roles.${RBAC_GROUP}`, `rolebindings.${RBAC_GROUP}`, 'serviceaccounts'];

/** What is deleting or has a finalizer, as far as the user may list it: in the cluster, or else beside these. */
function around({ aside: view }: View, destroyed: DeletedSet): KubeObject[] {
  const { items, gaps } = surveyAside(view);
  const homes = gaps.length > 0 ? unique([...destroyed.values()].flatMap(({ namespace }) => namespace ?? [])) : [];
  return uniqueBy([...items, ...homes.flatMap((home) => ownableFrom(view, home).items)], ({ uid }) => uid);
}

/** Objects that stay, and whose finalizer nobody would be left to remove. */
function stranded(view: View, all: readonly KubeObject[], toDelete: DeletedSet, destroyed: DeletedSet): Effect[] {
  // Only a whole namespace shows the finalizers in its spec.
  const namespaces = view.aside.list({ type: 'namespaces' }).items;
  const staying = uniqueBy([...namespaces, ...all], ({ uid }) => uid).filter(({ uid }) => !toDelete.has(uid));
  const orphaned = staying.flatMap((seen) => {
    const object = foreignFinalizers(view, seen).length > 0 ? inFull(view, seen) : undefined;
    return (object ? foreignFinalizers(view, object) : []).flatMap((finalizer) => {
      if (!object) return [];
      const { running: traced, leases } = controllerParts(view, object, finalizer);
      const running = [...traced, ...namedAfterKind(view, object, finalizer)];
      const duties = running.map((part) => ({ object, finalizer, part, leases }));
      const stops = (duty: Duty): boolean =>
        destroyed.has(duty.part.uid) || lostGrant(view.aside, duty, destroyed) !== undefined;
      return withoutStandIn(view, duties, stops).length > 0 && !isOfAnotherController(view, object, finalizer, running)
        ? { object, finalizer, controller: controllerFor(view, object, finalizer).controller?.name ?? running[0]?.name }
        : [];
    });
  });
  return [...groupBy(orphaned, ({ finalizer, controller }) => `${finalizer} ${controller}`).values()].map((group) => {
    const [{ finalizer, controller }] = group;
    const objects = group.map(({ object }) => object);
    // A bound volume that is deleted first only hangs, and its disk may leak.
    const claims = objects.flatMap((one) => (one.type === VOLUMES && known(claimOf(view.aside, one))) || []);
    const keepable = objects.filter((object) => intentOf(view.aside, object, finalizer)?.keep);
    const keep = (purpose: string): Advice[] => deletions(purpose, keepable, '--managed=keep');
    return {
      kind: 'breakage',
      code: 'controller-lost',
      summary: `${counted(group.length, 'object')} that ${group.length === 1 ? 'stays' : 'stay'} would be left without ${controller}, and hang on ${finalizer} when deleted`,
      objects,
      advice: [
        {
          purpose: `Delete those first, while the controller runs${claims.length > 0 ? ', and each volume after its claim' : ''}`,
        },
        ...keep('That destroys what they manage. To keep it').slice(0, 3),
      ],
      deleteFirst: {
        reason: `while ${controller} is still running`,
        ways: [
          ...(keepable.length === objects.length ? keep('and keep what they manage') : []),
          ...deletions('and destroy what they manage', [...claims, ...objects]),
        ],
      },
      abandon: finalizer,
      risk: `objects with ${finalizer} stay stuck when they are deleted`,
    };
  });
}

/** Deletions that are under way, and whose cleanup needs something that it takes. */
function interrupted({ aside: view }: View, destroyed: DeletedSet): Effect[] {
  const going = new Set([...destroyed.values()].filter((one) => !isDeleting(one)).map(targetKey));
  if (going.size === 0) return [];
  const all = around(view, destroyed);
  const ownedBy = dependentsAmong(all);
  const due = reachable(all.filter(isDeleting), ({ uid, finalizers }) =>
    finalizers.includes('orphan') ? [] : ownedBy(uid),
  );
  const pending = all.filter(
    (one) =>
      !destroyed.has(one.uid) &&
      foreignFinalizers(view, one).length > 0 &&
      (isDeleting(one) || isTerminating(view, one.namespace) || (due.has(one) && isLosingItsOwners(view, one))),
  );
  return pending.flatMap((seen): Effect[] => {
    const object = inFull(view, seen) ?? seen;
    const needed = foreignFinalizers(view, object)
      .flatMap((finalizer) => dependenciesOf(view, object, entryFor(view, object, finalizer)))
      .find((target) => going.has(targetKey(target)));
    if (!needed) return [];
    return [
      {
        kind: 'breakage',
        code: 'dependency-lost',
        summary: `it is being deleted, and its cleanup may need ${targetLabel(needed)}`,
        objects: [object],
        advice: [{ purpose: 'Finish that first', command: ['closeout', 'finish', ...argumentsFor(object)] }],
        abandon: label(object),
        risk: `the deletion of ${label(object)} hangs`,
      },
    ];
  });
}

/** What is said to stay, and would go with its namespace, CRD or owner all the same. */
function takenAlong(view: View, deletion: Deletion, ownPart: DeletedSet, toDelete: DeletedSet): Effect[] {
  const { release, targets, onlyClearTheWay } = deletion;
  if (!release) return [];
  const byHelm = new Set(leftToHelm(view, deletion).map(({ uid }) => uid));
  const purpose = `Annotate that with helm.sh/resource-policy=keep too${onlyClearTheWay ? ', in the chart, and upgrade' : ''}`;
  const holding = holdingIn(toDelete);
  // What goes with its owners in Helm's part is a controller's copy, and was never meant to stay.
  const elsewhere = release.elsewhere.filter(
    (one) => ownPart.has(one.uid) || (holding(one).length > 0 && !isOwnedOnlyBy(toDelete, one)),
  );
  // A user who may list a type in one namespace alone sees such an object here first.
  const marked = [...toDelete.values()].filter(
    (object) =>
      isMarkedToKeep(object) &&
      // A claim has the mark of its StatefulSet's template, and none of Helm's own annotations.
      (object.type === CLAIMS || isOfRelease(object, release.name, release.namespace)) &&
      !targets.some(({ uid }) => uid === object.uid),
  );
  return uniqueBy([...release.kept, ...elsewhere, ...marked], ({ uid }) => uid)
    .filter(({ uid }) => ownPart.has(uid) || (toDelete.has(uid) && !byHelm.has(uid)))
    .map((object) => ({
      kind: 'breakage',
      code: 'kept-destroyed',
      summary: `an object that ${isMarkedToKeep(object) ? 'is marked to keep' : 'closeout leaves'} would be deleted with its namespace, CRD or owner, which is part of the release`,
      objects: [object],
      advice: [{ purpose }],
      abandon: label(object),
      risk: 'it is deleted too',
    }));
}

/** What is marked to keep and is outside the deletion, but that a controller destroys in answer to it. */
export function takenInTurn(
  view: View,
  toKeep: readonly KubeObject[],
  destroyed: DeletedSet,
  cleanups: Consequence[],
): Effect[] {
  const kept = toKeep.filter((one) => !destroyed.has(one.uid) && !isDeleting(one));
  if (kept.length === 0) return [];
  const data = [...dataLostWith(view, [...destroyed.values()]), ...cleanups.flatMap(({ volumes }) => volumes)];
  const byUid = indexBy(cleanups, ({ objects }) => objects.map(({ uid }) => uid));
  return kept.flatMap((object): Effect[] => {
    const [cleanup] = byUid(object.uid);
    const breakage = (fate: string, advice: Advice): Effect[] => [
      {
        kind: 'breakage',
        code: 'kept-destroyed',
        summary: `an object that is marked to keep ${fate}`,
        objects: [object],
        advice: [advice],
        abandon: label(object),
        risk: 'it is deleted too',
      },
    ];
    if (cleanup)
      return breakage(`${cleanup.isKnown ? 'would' : 'may'} be deleted by the cleanup of ${label(cleanup.object)}`, {
        purpose: 'Have its controller keep it, as --managed=keep does where it knows how',
      });
    if (!data.some(({ uid }) => uid === object.uid)) return [];
    return object.type === VOLUMES
      ? breakage('would lose its data with its claim', retainAdvice(object.name))
      : breakage('would lose its data with its snapshot', { purpose: 'Set its deletionPolicy to Retain' });
  });
}

/** A claim has the mark of its StatefulSet's template, and none of Helm's own annotations. */
function keptByRelease({ release }: Deletion, cleanups: readonly Consequence[]): KubeObject[] {
  const claims = cleanups.flatMap(({ objects }) => objects).filter((one) => one.type === CLAIMS && isMarkedToKeep(one));
  return release ? uniqueBy([...release.kept, ...claims], ({ uid }) => uid) : [];
}

function stillInstalled(view: View, { release, onlyClearTheWay }: Deletion, toDelete: DeletedSet): Effect[] {
  if (!release || onlyClearTheWay || toDelete.size === 0) return [];
  const records = recordsElsewhere(view, release.name, release.namespace);
  if (records.length === 0) return [];
  return [
    {
      kind: 'breakage',
      code: 'release-installed',
      summary: `Helm release ${release.name} may be installed, with its record in another namespace`,
      objects: records,
      advice: [{ purpose: "Uninstall it through what installed it, such as Flux's HelmRelease" }],
      abandon: release.name,
      risk: 'the objects of a release that may be in use are deleted',
    },
  ];
}

/**
 * What a deletion would break in the rest of the cluster, in the order in which to see to it. What is `destroyed`
 * beyond `toDelete` is in no wave, so it may outlast its controller.
 */
export function breakagesOf(
  view: View,
  deletion: Deletion,
  ownPart: DeletedSet,
  toDelete: DeletedSet,
  destroyed: DeletedSet = toDelete,
  cleanups: Consequence[] = [],
): Effect[] {
  const takes = (types: string[]): boolean =>
    [...destroyed.values()].some(({ type }: KubeObject) => types.includes(type));
  const takesWorkloads = takes([...WORKLOAD_TYPES, 'pods']);
  const storage = lostStorage(view, destroyed);
  return [
    ...stillInstalled(view, deletion, ownPart),
    ...takenAlong(view, deletion, ownPart, destroyed),
    ...takenInTurn(view, keptByRelease(deletion, cleanups), destroyed, cleanups),
    ...markedInVain(view, deletion),
    ...takenOver(view, deletion),
    ...keptInVain(view, deletion, ownPart, destroyed),
    ...storage,
    ...lostDisks(view, destroyed, cleanups, storage),
    ...interrupted(view, destroyed),
    ...(takesWorkloads || takes(CLUSTER_RBAC)
      ? stranded(view, surveyOfCluster(view).items, toDelete, destroyed)
      : takes(LOCAL_RBAC)
        ? stranded(view, around(view, destroyed), toDelete, destroyed)
        : []),
    ...(takesWorkloads || takes(['services', SLICES, 'nodes']) ? withoutBackend(view, deletion, destroyed) : []),
  ];
}
