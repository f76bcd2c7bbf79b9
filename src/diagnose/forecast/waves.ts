import { groupBy, indexBy, layers, reachable, sortBy, unique, uniqueBy } from '../../model/collections.ts';
import type { Keeping } from '../../model/consequence.ts';
import type { Deletion, Forecast, Wave } from '../../model/forecast.ts';
import { isDeleting, type KubeObject } from '../../model/object.ts';
import { holderKeys, isNamespaceOrCrd, splitApiVersion, TYPES, targetKey, WEBHOOK_TYPES } from '../../model/ref.ts';
import { mayBeBlocked } from '../admission/admission.ts';
import { isDefaultContent } from '../missing-namespace.ts';
import { isUncollectable } from '../owners.ts';
import { isTerminating } from '../terminating.ts';
import type { View } from '../view.ts';
import { isDown, statusFor } from './cleanups.ts';
import { type DeletedSet, existing, holdingIn, ownersIn, typesDeleted } from './deleted-set.ts';
import { awaitsReclaim } from './losses.ts';
import { type LostParameter, lostParameters } from './lost-parameters.ts';
import { foreignFinalizers, holdersAmong, neededBy } from './needs.ts';

/** The order of the targets that are left once the finalizers are done. */
const LATER: { reason: string; takes(object: KubeObject): boolean }[] = [
  {
    reason: 'webhooks and APIs, before their backends',
    takes: ({ type }) => [...WEBHOOK_TYPES, TYPES.apiServices].includes(type),
  },
  { reason: 'the rest', takes: ({ type }) => !['namespaces', TYPES.crds, 'persistentvolumes'].includes(type) },
  { reason: 'namespaces and CRDs, after their contents', takes: ({ type }) => type !== 'persistentvolumes' },
  { reason: 'volumes, after their claims', takes: () => true },
];

function reasonFor(view: View, awaited: readonly KubeObject[], kept: ReadonlySet<string>): string {
  if (awaited.every(({ uid }) => kept.has(uid))) return 'first, with its keep policy in force';
  const areDown = awaited.flatMap((object) =>
    foreignFinalizers(view, object).map((finalizer) => {
      const status = statusFor(view, object, finalizer);
      return !status || isDown(status);
    }),
  );
  if (!areDown.includes(true)) return 'first, while its controller is still running';
  return areDown.includes(false)
    ? 'first, though not all their controllers are seen running'
    : 'first, though its controller is not seen running';
}

/** Once its APIService has gone, an object reads as absent, though its server still has it. */
function servedAmong(toDelete: DeletedSet): { user: KubeObject; needed: KubeObject }[] {
  const all = [...toDelete.values()];
  const byName = indexBy(all, ({ type, name }) => (type === TYPES.apiServices ? [name] : []));
  return all.flatMap((user) => {
    const { group, version } = splitApiVersion(user.apiVersion);
    return byName(`${version}.${group}`).map((needed) => ({ user, needed }));
  });
}

/** What has to go while the rest still stands, in layers. */
function earlyWaves(
  view: View,
  targets: readonly KubeObject[],
  toDelete: DeletedSet,
  keeping: Keeping | undefined,
  lost: readonly LostParameter[],
): Wave[] {
  const finalized = [...toDelete.values()].filter(
    (object) => object.type !== 'namespaces' && foreignFinalizers(view, object).length > 0 && !awaitsReclaim(object),
  );
  // The API server makes a namespace's default objects again until the namespace is deleted.
  const parameters = lost.flatMap(({ parameter, covered }) =>
    covered
      .filter(
        (object) =>
          !isNamespaceOrCrd(object) && (!isDefaultContent(view, object) || isTerminating(view, object.namespace)),
      )
      .map((user) => ({ user, needed: parameter })),
  );
  const edges = [
    ...finalized.flatMap((user) => neededBy(view, user).map((needed) => ({ user, needed }))),
    ...parameters,
    ...servedAmong(toDelete),
  ];
  const usersOf = groupBy(edges, ({ needed }) => needed.uid);

  const holding = holdingIn(toDelete);
  const parentsOf = (one: KubeObject): KubeObject[] => [...ownersIn(toDelete, one), ...holding(one)];
  const needed = new Set(
    [
      ...reachable(
        edges.flatMap(({ needed }) => toDelete.get(needed.uid) ?? []),
        parentsOf,
      ),
    ].map(({ uid }) => uid),
  );
  // Each of these gets a DELETE of its own, which is conditional on its keep policy.
  const kept = new Set(keeping?.objects.map(({ uid }) => uid));
  const early = [
    ...reachable(
      [...finalized, ...edges.map(({ user }) => user), ...[...kept].flatMap((uid) => toDelete.get(uid) ?? [])],
      (object) => holdersAmong(view, object, toDelete),
    ),
  ];

  // An owner would make the object again, so the deletion starts at the top, short of anything that is still needed.
  const mayGo = (owner: KubeObject): boolean => !needed.has(owner.uid) && !isNamespaceOrCrd(owner);
  const goesWhoeverOwnsIt = (object: KubeObject): boolean =>
    targets.some(
      ({ uid, type, name }) =>
        uid === object.uid ||
        (type === 'namespaces' && name === object.namespace) ||
        (type === TYPES.crds && name === object.type),
    );
  // Until a deleting owner has gone, its controller may use a dependent or keep it, unless the owner waits for that.
  const waitsFor = (owner: KubeObject, object: KubeObject): boolean =>
    isDeleting(owner) &&
    (owner.finalizers.includes('foregroundDeletion') ||
      (goesWhoeverOwnsIt(object) && holdersAmong(view, owner, toDelete).some(({ uid }) => uid === object.uid)));
  const above = (object: KubeObject): KubeObject[] =>
    ownersIn(toDelete, object).filter((owner) => !kept.has(object.uid) && mayGo(owner) && !waitsFor(owner, object));
  const topsOf = (object: KubeObject): KubeObject[] => {
    const tops = [...reachable([object], above)].filter((next) => above(next).length === 0);
    return tops.length > 0 ? tops : [object];
  };
  const childrenOf = indexBy(toDelete.values(), (one) => parentsOf(one).map(({ uid }) => uid));
  const before = (object: KubeObject): KubeObject[] => [
    ...holdersAmong(view, object, toDelete),
    ...(keeping?.parents.get(object.uid) ?? []),
    ...[...reachable([object], ({ uid }) => childrenOf(uid))].flatMap(
      ({ uid }) => usersOf.get(uid)?.map(({ user }) => user) ?? [],
    ),
  ];
  const earlier = new Map(early.map((object) => [object.uid, before(object).map(({ uid }) => uid)]));
  // An owner's controller may keep its namespace or CRD, so what that holds waits, unless it must go before an owner.
  const withController = new Set(finalized.map(({ uid }) => uid));
  const keepersOf = (object: KubeObject): string[] => {
    const holders = [...reachable([object], (one) => ownersIn(toDelete, one))].flatMap(holding);
    const owners = holders.filter((one) => !isDeleting(one)).flatMap((one) => ownersIn(toDelete, one));
    if (owners.length === 0 || goesWhoeverOwnsIt(object)) return [];
    return [...reachable(owners, parentsOf)].map(({ uid }) => uid).filter((uid) => withController.has(uid));
  };
  const keepers = new Map(early.map((object) => [object.uid, keepersOf(object)]));
  const needsFirst = (uid: string): string[] => earlier.get(uid) ?? [];
  const ahead = new Set(reachable(unique([...keepers.values()].flat()).flatMap(needsFirst), needsFirst));
  return layers(
    early,
    ({ uid }) => uid,
    ({ uid }) => [...needsFirst(uid), ...(ahead.has(uid) ? [] : (keepers.get(uid) ?? []))],
  ).map((awaited) => {
    const objects = uniqueBy(awaited.flatMap(topsOf), ({ uid }) => uid);
    return { reason: reasonFor(view, awaited, kept), objects, awaited };
  });
}

/**
 * A namespace that goes with its owner, and has a controller's finalizer, ends before the rest goes. Only the topmost
 * owner is deleted, as its controller may keep the namespace. If that would take the controller too, no order helps.
 */
function ownedNamespaceWaves(
  view: View,
  targets: readonly KubeObject[],
  toDelete: DeletedSet,
  earlier: readonly Wave[],
): Wave[] {
  const holding = holdingIn(toDelete);
  const lineageOf = (object: KubeObject): KubeObject[] => [...reachable([object], (one) => ownersIn(toDelete, one))];
  const canGoFirst = (namespace: KubeObject): boolean => {
    const needs = reachable(neededBy(view, namespace), (one) => [...ownersIn(toDelete, one), ...holding(one)]);
    const needed = new Set([...needs].map(({ uid }) => uid));
    return lineageOf(namespace).every((one) => !needed.has(one.uid) && (one === namespace || !isNamespaceOrCrd(one)));
  };
  const awaited = finalizedNamespaces(view, toDelete).filter(
    (one) => one.owners.length > 0 && !targets.some(({ uid }) => uid === one.uid) && canGoFirst(one),
  );
  const placed = new Set(earlier.flatMap(({ objects }) => objects).map(({ uid }) => uid));
  const objects = uniqueBy(awaited.flatMap(lineageOf), ({ uid }) => uid).filter(
    (one) => one.type !== 'namespaces' && ownersIn(toDelete, one).length === 0 && !placed.has(one.uid),
  );
  return awaited.length > 0
    ? [{ reason: reasonFor(view, awaited, new Set()), objects, awaited, isCollected: objects.length === 0 }]
    : [];
}

function finalizedNamespaces(view: View, toDelete: DeletedSet): KubeObject[] {
  return [...toDelete.values()].filter((one) => one.type === 'namespaces' && foreignFinalizers(view, one).length > 0);
}

/**
 * An owner goes at once, so its absence says nothing of a dependent. Whatever could hold one up, it is followed to its
 * end, as a forecast can miss a hang. But a pod that only has to stop is not waited for.
 */
function hangingWaves(
  view: View,
  { early, onlyClearTheWay }: Deletion,
  waves: readonly Wave[],
  toDelete: DeletedSet,
  hangs: Forecast['hangs'],
): Wave[] {
  if (onlyClearTheWay) return [];
  const keys = new Set(
    waves
      .flatMap(({ objects, awaited }) => [...objects, ...awaited])
      .flatMap(({ uid, type, name }) => [uid, `${type}/${name}`]),
  );
  const isAwaited = (one: KubeObject): boolean => [one.uid, ...holderKeys(one)].some((key) => keys.has(key));
  const hanging = new Set(hangs.map(({ cause, held }) => (held ?? cause.object).uid));
  const followed = new Set(early.map(({ uid }) => uid));
  const crds = typesDeleted(toDelete);
  const mayStay = (object: KubeObject): boolean =>
    hanging.has(object.uid) ||
    object.finalizers.length > 0 ||
    // Once its owner's CRD has gone, the garbage collector may never get to it.
    ownersIn(toDelete, object).some(({ type }) => crds.has(type)) ||
    isNamespaceOrCrd(object) ||
    (followed.has(object.uid) && (object.type === 'pods' || isUncollectable(view, object))) ||
    (!isDeleting(object) && mayBeBlocked(view, { op: 'delete', object }));
  const staying = [...toDelete.values()].filter((object) => !isAwaited(object) && mayStay(object));
  const holders = new Set(staying.map(({ uid }) => uid));
  const holding = holdingIn(toDelete);
  const awaited = staying.filter((object) => !holding(object).some(({ uid }) => holders.has(uid)));
  return awaited.length > 0
    ? [{ reason: 'dependents, after their owners', objects: [], awaited, isCollected: true }]
    : [];
}

/** The latest goes last: a run that is killed must not leave an earlier revision looking installed. */
function recordWaves(view: View, { release }: Deletion): Wave[] {
  if (!release?.uninstall) return [];
  const { earlier, record } = release.uninstall;
  return [
    { reason: "Helm's records of earlier revisions", objects: existing(view, earlier) },
    { reason: "Helm's record, once all else has gone", objects: existing(view, [record]) },
  ].flatMap((wave) => (wave.objects.length > 0 ? { ...wave, awaited: wave.objects } : []));
}

/** The order that works. */
export function wavesOf(
  view: View,
  deletion: Deletion,
  targets: readonly KubeObject[],
  toDelete: DeletedSet,
  keeping: Keeping | undefined,
  hangs: Forecast['hangs'],
): Wave[] {
  const lost = lostParameters(view, deletion, toDelete);
  const waves = earlyWaves(view, targets, toDelete, keeping, lost);
  if (!deletion.onlyClearTheWay) waves.push(...ownedNamespaceWaves(view, targets, toDelete, waves));
  const placed = new Set(waves.flatMap(({ objects }) => objects).map(({ uid }) => uid));
  let left = deletion.onlyClearTheWay ? [] : targets.filter(({ uid }) => !placed.has(uid));
  const holding = holdingIn(toDelete);
  const parameters = lost
    .filter(({ parameter, covered }) => covered.some(isNamespaceOrCrd) && holding(parameter).length === 0)
    .map(({ parameter }) => parameter.uid);
  const last = left.filter(({ uid }) => parameters.includes(uid));
  left = left.filter((object) => !last.includes(object));
  for (const { reason, takes } of LATER) {
    const objects = left.filter(takes);
    left = left.filter((object) => !takes(object));
    if (objects.length > 0)
      waves.push({ reason, objects: objects.filter((object) => !awaitsReclaim(object)), awaited: objects });
  }
  if (last.length > 0)
    waves.push({ reason: "policies' parameters, after what they check", objects: last, awaited: last });
  return [...waves, ...hangingWaves(view, deletion, waves, toDelete, hangs), ...recordWaves(view, deletion)].map(
    (wave) => ({
      ...wave,
      objects: sortBy(wave.objects, targetKey),
    }),
  );
}
