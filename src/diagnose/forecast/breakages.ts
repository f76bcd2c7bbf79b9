import { type Advice, deletions } from '../../model/advice.ts';
import { groupBy, indexBy, reachable, unique, uniqueBy } from '../../model/collections.ts';
import type { Consequence } from '../../model/consequence.ts';
import { known } from '../../model/fact.ts';
import type { Deletion, Effect } from '../../model/forecast.ts';
import { objects as objectsAt, texts } from '../../model/json.ts';
import { isDeleting, type KubeObject } from '../../model/object.ts';
import { argumentsFor, label, TYPES, targetKey, targetLabel } from '../../model/ref.ts';
import { VOLUMES } from '../../model/rescue.ts';
import { counted } from '../../model/words.ts';
import { backendOf } from '../admission/backend.ts';
import { type ServiceUser, serviceUsers } from '../admission/service-users.ts';
import { dependenciesOf } from '../controllers/dependencies.ts';
import { RBAC_GROUP } from '../controllers/rbac.ts';
import { replicasOf, WORKLOAD_TYPES } from '../controllers/workloads.ts';
import { inFull } from '../examine.ts';
import { controllerFor, entryFor } from '../finalizer-owner.ts';
import { isMarkedToKeep, isOfRelease, recordsElsewhere } from '../helm.ts';
import { isLosingItsOwners } from '../owners.ts';
import { claimOf, retainAdvice } from '../rescue/storage.ts';
import { ownableFrom, surveyOfCluster } from '../surveys.ts';
import type { View } from '../view.ts';
import { intentOf } from './cleanups.ts';
import { type DeletedSet, holdingIn, isOwnedOnlyBy, outlasting, ownersIn } from './deleted-set.ts';
import { keptInVain, leftToHelm, markedInVain, takenOver } from './helms-part.ts';
import { dataLostWith } from './losses.ts';
import { lostStorage } from './lost-storage.ts';
import { chainsOfRights, controllerParts, foreignFinalizers, isOfAnotherController, namedAfterKind } from './needs.ts';
import { Projection } from './projection.ts';

/** Anything in the cluster could depend on one of these. */
export const BACKEND_TYPES = [...WORKLOAD_TYPES, 'pods', 'services'];

const CLUSTER_RBAC = ['clusterroles', 'clusterrolebindings'].map((resource) => `${resource}.${RBAC_GROUP}`);

function losesRights(view: View, destroyed: DeletedSet, object: KubeObject, part: KubeObject): boolean {
  const chains = chainsOfRights(view.aside, object, part);
  return chains.length > 0 && chains.every((chain) => chain.some(({ uid }) => destroyed.has(uid)));
}

/** Objects that stay, and whose finalizer nobody would be left to remove. */
function stranded(view: View, toDelete: DeletedSet, destroyed: DeletedSet): Effect[] {
  const staying = surveyOfCluster(view).items.filter(
    (object) => !toDelete.has(object.uid) && object.finalizers.length > 0,
  );
  const orphaned = staying.flatMap((seen) => {
    const object = foreignFinalizers(view, seen).length > 0 ? inFull(view, seen) : undefined;
    return (object ? foreignFinalizers(view, object) : []).flatMap((finalizer) => {
      if (!object) return [];
      const running = [...controllerParts(view, object, finalizer).running, ...namedAfterKind(view, object, finalizer)];
      const stops = (part: KubeObject): boolean =>
        destroyed.has(part.uid) || losesRights(view, destroyed, object, part);
      const loses = running.some(stops) && running.every((part) => stops(part) || replicasOf(part).wanted === 0);
      return loses && !isOfAnotherController(view, object, finalizer, running)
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

/** Deletions that are under way beside this one, and whose cleanup needs something that it takes. */
function interrupted({ aside: view }: View, destroyed: DeletedSet): Effect[] {
  const going = new Set([...destroyed.values()].filter((one) => !isDeleting(one)).map(targetKey));
  const pending = unique([...destroyed.values()].flatMap(({ namespace }) => namespace ?? []))
    .flatMap((namespace) => ownableFrom(view, namespace).items)
    .filter((one) => isDeleting(one) && !destroyed.has(one.uid) && foreignFinalizers(view, one).length > 0);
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

const WITHOUT_BACKEND: Record<ServiceUser['role'], (name: string) => string> = {
  webhook: (name) => `every request that ${name} checks fails`,
  'aggregated API': (name) => `${name} fails, and holds up the deletion of every namespace`,
  'conversion webhook': () => 'custom resources cannot be converted between versions',
};

const SLICES = 'endpointslices.discovery.k8s.io';

/** As those of a Service with no selector. An EndpointSlice whose owner stays comes back. */
function losesEndpoints({ aside: view }: View, toDelete: DeletedSet, { namespace, name }: KubeObject): boolean {
  const { items } = view.list({ type: SLICES, namespace, labelSelector: `kubernetes.io/service-name=${name}` });
  const filled = items.filter(({ body }) => objectsAt(body, 'endpoints[]').length > 0);
  return filled.length > 0 && filled.every((slice) => [slice, ...slice.owners].every(({ uid }) => toDelete.has(uid)));
}

/** What stays behind a Service and is not ready is no backend. A pod whose owner stays comes back. */
function losesBackend(view: View, after: View, toDelete: DeletedSet, { service }: ServiceUser): boolean {
  const { state, parts = [] } = backendOf(view, service);
  if (state === 'uninstalled') return false;
  if (parts.length === 1 && parts.some((one) => losesEndpoints(view, toDelete, one))) return true;
  const goesForGood = ({ uid, type, owners }: KubeObject): boolean =>
    toDelete.has(uid) && (type !== 'pods' || owners.every((owner) => toDelete.has(owner.uid)));
  const later = backendOf(after, service).state;
  return later === 'uninstalled' || (later === 'down' && parts.some(goesForGood));
}

/**
 * A CRD's deletion reads its instances, and takes conversion if they are stored at several versions. Those with a
 * finalizer go in an earlier wave. The rest do not, as an operator that still runs might act on their deletion.
 */
function unconverted(view: View, after: View, toDelete: DeletedSet): Effect[] {
  const goesEarly = (object: KubeObject): boolean =>
    isLosingItsOwners(view, object) ||
    [...reachable([object], (one) => ownersIn(toDelete, one))].some((one) => foreignFinalizers(view, one).length > 0);
  return serviceUsers(view).flatMap((user): Effect[] => {
    const { object: crd } = user;
    if (!toDelete.has(crd.uid) || texts(crd.body, 'status.storedVersions[]').length < 2) return [];
    const objects = [...toDelete.values()].filter(
      (one) => one.type === crd.name && !isDeleting(one) && !goesEarly(one),
    );
    if (objects.length === 0 || !losesBackend(view, after, toDelete, user)) return [];
    return [
      {
        kind: 'breakage',
        code: 'backend-lost',
        summary: `the conversion webhook of ${label(crd)} would go before these, which may not be deletable without it`,
        objects,
        advice: deletions('Delete those first, which their operator may act on', objects),
        deleteFirst: {
          reason: 'before their conversion webhook',
          ways: deletions('which their operator may act on', objects),
        },
        abandon: label(crd),
        risk: `the deletion of ${label(crd)} hangs`,
      },
    ];
  });
}

function withoutBackend(view: View, deletion: Deletion, toDelete: DeletedSet): Effect[] {
  const after = new Projection(view, toDelete, new Set(toDelete.keys()));
  // No namespace goes while an API is silent, not even the one that owns it.
  const apis = outlasting(deletion, toDelete, [TYPES.apiServices]);
  const users = serviceUsers(view).filter(({ object: { uid } }) => !toDelete.has(uid) || apis.has(uid));
  const failing = new Set(users.flatMap(({ object, failsClosed }) => (failsClosed ? object.uid : [])));
  const lost = users.filter((user) => failing.has(user.object.uid) && losesBackend(view, after, toDelete, user));
  const staying = [...groupBy(lost, ({ object }) => object.uid).values()].flatMap((group): Effect[] => {
    const [{ object, role }] = group;
    if (!group.some(({ failsClosed }) => failsClosed)) return [];
    // A CRD would take its instances, and a configuration its other webhooks.
    const isUseless = role !== 'conversion webhook' && group.length >= objectsAt(object.body, 'webhooks[]').length;
    const ways = deletions(`remove the ${role}`, [object]);
    return [
      {
        kind: 'breakage',
        code: 'backend-lost',
        summary: `the ${role} would be left without its backend`,
        objects: [object],
        advice: [{ purpose: `Delete ${label(object)} too, or point it elsewhere` }],
        deleteFirst: isUseless ? { reason: 'before its backend', ways } : undefined,
        abandon: label(object),
        risk: WITHOUT_BACKEND[role](label(object)),
      },
    ];
  });
  return [...staying, ...unconverted(view, after, toDelete)];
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
      isOfRelease(object, release.name, release.namespace) &&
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
function takenInTurn(view: View, { release }: Deletion, destroyed: DeletedSet, cleanups: Consequence[]): Effect[] {
  const kept = release?.kept.filter((one) => !destroyed.has(one.uid) && !isDeleting(one)) ?? [];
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
  return [
    ...stillInstalled(view, deletion, ownPart),
    ...takenAlong(view, deletion, ownPart, destroyed),
    ...takenInTurn(view, deletion, destroyed, cleanups),
    ...markedInVain(view, deletion),
    ...takenOver(view, deletion),
    ...keptInVain(view, deletion, ownPart, destroyed),
    ...lostStorage(view, destroyed),
    ...interrupted(view, destroyed),
    ...(takesWorkloads || takes(CLUSTER_RBAC) ? stranded(view, toDelete, destroyed) : []),
    ...(takesWorkloads || takes(['services', SLICES]) ? withoutBackend(view, deletion, destroyed) : []),
  ];
}
