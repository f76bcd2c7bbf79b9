import { type Cause, isControllerCause } from '../../model/cause.ts';
import type { Change } from '../../model/change.ts';
import { reachable, unique, uniqueBy } from '../../model/collections.ts';
import type { Unseen } from '../../model/fact.ts';
import type { Deletion, Forecast } from '../../model/forecast.ts';
import { text } from '../../model/json.ts';
import { isDeleting, type KubeObject } from '../../model/object.ts';
import { isNamespaceOrCrd, label, placedLabel, type Ref } from '../../model/ref.ts';
import { CLAIMS, VOLUMES } from '../../model/rescue.ts';
import { mayBeBlocked, obstaclesTo } from '../admission/admission.ts';
import { childrenOf } from '../children.ts';
import { FOREGROUND } from '../collector.ts';
import { describeDependency, missingDependency } from '../controllers/dependencies.ts';
import { conversionCause } from '../conversion.ts';
import { type Examination, examine } from '../examine.ts';
import { entryFor } from '../finalizer-owner.ts';
import { inUse } from '../holders.ts';
import { USUAL_TIME_WITH_A_RUNNING_CONTROLLER } from '../stuck.ts';
import { dependentsOf } from '../surveys.ts';
import type { View } from '../view.ts';
import { changesTo, type DeletedSet, holdingIn, including, statusUpdates } from './deleted-set.ts';
import { isPermanent, isUntried } from './emptied-first.ts';
import { hangsOnBackends } from './lost-backends.ts';
import { lostParameters } from './lost-parameters.ts';
import { controllerParts, dutiesOf, foreignFinalizers, goesFirst, holdersAmong, neededBy } from './needs.ts';
import { timingOf } from './outlasting.ts';
import { Projection } from './projection.ts';
import { type Duty, lostAccount, lostGrant, withoutStandIn } from './rights.ts';

/** Errors that a controller reports on a live object say nothing of its deletion, unless that is a volume without a claim. */
function hasStalled({ now }: View, { code, object }: Cause): boolean {
  const lasted = now - (object.deletedAt ?? now);
  const isUnderWay = lasted > 0 || (object.type === VOLUMES && text(object.body, 'status.phase') === 'Released');
  return (
    (isUnderWay && ['controller-failing', 'dependents-recreated'].includes(code)) ||
    lasted >= USUAL_TIME_WITH_A_RUNNING_CONTROLLER
  );
}

/** Kubernetes and healthy controllers need only time. A hindrance that could not be confirmed is noted as a gap. */
function isHang(view: View, cause: Cause): boolean {
  if (!isControllerCause(cause)) return 'first' in cause ? hasStalled(view, cause) : !('progress' in cause);
  if (cause.summary && cause.unconfirmed) {
    const reason = view.snapshot.freshness === 'saved' ? 'not-in-file' : 'forbidden';
    view.gaps.add({ resource: `access review of ${cause.status?.controller.name ?? cause.finalizer}`, reason });
  }
  if (hasStalled(view, cause) || cause.status?.hasLapsed) return true;
  return cause.summary
    ? !cause.unconfirmed
    : !['running', 'elsewhere', 'not-in-file'].includes(cause.status?.state ?? '');
}

function examined(projection: Projection, object: KubeObject): Examination | undefined {
  return projection.once(`examined|${object.uid}`, () => examine(projection, projection.projected(object)));
}

function hangsIn(projection: Projection, objects: KubeObject[]): Cause[] {
  return objects
    .flatMap((object) => examined(projection, object)?.finding.causes ?? [])
    .filter((cause) => isHang(projection, cause));
}

/** An object hangs for as long as an earlier deletion that it waits for, as a claim does for a pod on a silent node. */
function behindOthers(projection: Projection, toDelete: DeletedSet, held: KubeObject): Forecast['hangs'] {
  const awaitedBy = (object: KubeObject): KubeObject[] =>
    examined(projection, object)?.next.filter((one) => isDeleting(one) && !toDelete.has(one.uid)) ?? [];
  const others = [...reachable(awaitedBy(held), awaitedBy)];
  return hangsIn(projection, others).map((cause) => ({ cause, byOrder: false, held }));
}

/** A claim and a pod that owns it can wait for each other, and neither has a cause. Deleting their namespace ends that. */
function deadlocks(projection: Projection, toDelete: DeletedSet, held: readonly KubeObject[]): Cause[] {
  const holding = holdingIn(toDelete);
  const next = (object: KubeObject): KubeObject[] => examined(projection, object)?.next.filter(isDeleting) ?? [];
  const isInRing = (claim: KubeObject): boolean =>
    [...reachable(next(claim), next)].some(({ uid }) => uid === claim.uid);
  return [...reachable(held, next)]
    .filter((one) => one.type === CLAIMS && holding(one).length === 0 && isInRing(one))
    .map((object) => ({
      code: 'owner-cycle',
      object,
      problem: 'it waits for a pod, whose deletion in the foreground waits for it in turn',
      evidence: [],
    }));
}

/** A dependent goes only after its owner, so a claim or volume that its own dependent uses never goes. */
function heldByDependents(view: View, deletion: Deletion, toDelete: DeletedSet): Cause[] {
  const { waitsFor } = timingOf(view, deletion, toDelete);
  const stores = [...toDelete.values()].filter(
    ({ type, finalizers }) => [CLAIMS, VOLUMES].includes(type) && !finalizers.includes(FOREGROUND),
  );
  return stores.flatMap((object) =>
    holdersAmong(view, object, toDelete)
      .filter((holder) => !isDeleting(holder) && waitsFor(holder, object))
      .map((holder) => ({
        code: 'in-use',
        object,
        problem: `it is in use by ${placedLabel(holder)}, which it owns, and which goes only after it`,
        evidence: [],
      })),
  );
}

/** Where the catalog has no rule for a protection finalizer's holders, they are the operator's objects that refer to it. */
function heldByReferrers(projection: Projection, object: KubeObject): Cause[] {
  return object.finalizers.flatMap((finalizer) => {
    const entry = entryFor(projection, object, finalizer);
    if (entry?.class !== 'guard' || entry.heldBy || entry.cleanup || entry.controller?.runs === 'built-in') return [];
    return inUse(projection, projection.projected(object), finalizer, childrenOf(projection, object).referrers);
  });
}

/** The parts of these objects' controllers that are stopping, and all that is left of one whose working parts go. */
function stopping(view: View, finalized: readonly KubeObject[], goes: (part: KubeObject) => boolean): string[] {
  return finalized.flatMap((object) =>
    foreignFinalizers(view, object).flatMap((finalizer) => {
      const { running, leases } = controllerParts(view, object, finalizer);
      const lost = withoutStandIn(
        view,
        dutiesOf(view, object, finalizer),
        ({ part }) => isDeleting(part) || goes(part),
      );
      return (lost.length > 0 ? [...running, ...leases] : running.filter(isDeleting)).map(({ uid }) => uid);
    }),
  );
}

function isHeld(view: View, object: KubeObject): boolean {
  return isNamespaceOrCrd(object) || foreignFinalizers(view, object).length > 0;
}

/**
 * What nothing holds goes at once. So may what a cleanup needs, unless its own finalizer is known to wait for that.
 * So do, in effect, the Leases of a controller that goes, wherever they lie.
 */
function vanishing(view: View, toDelete: DeletedSet, finalized: readonly KubeObject[]): Set<string> {
  const free = [...toDelete.values()].filter((object) => !isHeld(view, object));
  const waitsFor = (needed: KubeObject, user: KubeObject): boolean =>
    view
      .once(`holders|${needed.uid}`, () => new Set(holdersAmong(view, needed, toDelete).map(({ uid }) => uid)))
      .has(user.uid);
  const sooner = finalized.flatMap((user) =>
    neededBy(view, user)
      .flatMap(({ uid }) => toDelete.get(uid) ?? [])
      .filter((needed) => isHeld(view, needed) && !waitsFor(needed, user)),
  );
  const uids = [...free, ...sooner].map(({ uid }) => uid);
  return new Set([...uids, ...stopping(view, finalized, ({ uid }) => toDelete.has(uid))]);
}

/** A controller that could run outside the cluster does not, if it is seen inside. So nothing is left once that goes. */
function lostInside(view: View, vanished: ReadonlySet<string>, later: Projection, object: KubeObject): Cause[] {
  return (examined(later, object)?.finding.causes ?? []).filter(isControllerCause).flatMap((cause): Cause[] => {
    const { status, finalizer } = cause;
    if (status?.state !== 'elsewhere' || status.isSeen || !finalizer) return [];
    const { running } = controllerParts(view, object, finalizer);
    const isLost = running.length > 0 && running.every(({ uid }) => vanished.has(uid));
    return isLost ? [{ ...cause, code: 'controller-gone', status: { ...status, state: 'gone' } }] : [];
  });
}

/** A controller that stays can still lose a right that it needs. */
function lostRights(view: View, toDelete: DeletedSet, object: KubeObject): Cause[] {
  return foreignFinalizers(view, object).flatMap((finalizer) => {
    const lost = (duty: Duty): KubeObject[] =>
      toDelete.has(duty.part.uid) ? [] : [lostGrant(view, duty, toDelete) ?? []].flat();
    const stops = (duty: Duty): boolean => toDelete.has(duty.part.uid) || lost(duty).length > 0;
    const [grant] = withoutStandIn(view, dutiesOf(view, object, finalizer), stops).flatMap(lost);
    return grant
      ? goesFirst(
          object,
          finalizer,
          describeDependency(view, grant),
          'without it the controller lacks a right that it needs',
        )
      : [];
  });
}

/**
 * kubectl, controllers and the garbage collector ask for the version that cannot be converted, whereas closeout and a CRD's own
 * finalizer go by the stored one. A namespace answers for its contents, and Helm's record for a release's objects.
 */
function unconvertible(view: View, toDelete: DeletedSet, exempt: readonly Ref[]): Cause[] {
  const [holding, own] = [holdingIn(toDelete), new Set(exempt.map(({ uid }) => uid))];
  const isLeftToCrd = (one: KubeObject): boolean =>
    holding(one).length > 0 && one.finalizers.length + dependentsOf(view, one).items.length === 0;
  return [...toDelete.values()]
    .filter((one) => !own.has(one.uid) && !holding(one).some(({ type }) => type === 'namespaces'))
    .flatMap((one) => conversionCause(view, one, one.type) ?? [])
    .filter(({ object }) => !isLeftToCrd(object));
}

function withoutAccount(view: View, object: KubeObject): Cause[] {
  return foreignFinalizers(view, object).flatMap((finalizer) => {
    const account = lostAccount(view, dutiesOf(view, object, finalizer));
    const evidence = ['its controller runs as that account'];
    return account ? missingDependency(object, finalizer, `ServiceAccount ${account}`, evidence) : [];
  });
}

function neverDeleted(object: KubeObject): Cause {
  return { code: 'delete-refused', object, problem: 'Kubernetes never lets it be deleted', evidence: [] };
}

/** A file cannot show whether a webhook or policy would let a request pass. Nor can an aggregated API, of a DELETE. */
function untried(view: View, all: readonly KubeObject[]): Unseen[] {
  if (view.snapshot.freshness !== 'saved')
    return unique(all.filter((one) => isUntried(view, one)).map(({ type }) => type)).map((type) => ({
      resource: `dry run of ${type}`,
      reason: 'unavailable',
      detail: 'its API may be aggregated, and ignore dryRun',
    }));
  const orphaning = (owner: KubeObject): Change[] =>
    (owner.finalizers.includes('orphan') ? dependentsOf(view, owner).items : []).map((object) => ({
      op: 'disown',
      object,
      ownerUid: owner.uid,
    }));
  const changes = all.flatMap((object) => [...changesTo(object), ...orphaning(object)]);
  const types = unique(changes.filter((change) => mayBeBlocked(view, change)).map(({ object }) => object.type));
  return types.map((type) => ({ resource: `dry run of ${type}`, reason: 'not-in-file' }));
}

const keyOf = (cause: Cause): string =>
  [
    cause.object.uid,
    cause.finalizer,
    isControllerCause(cause) ? 'controller' : cause.code,
    'webhook' in cause ? cause.webhook : 'problem' in cause ? cause.problem : '',
  ].join('|');

/** The rules of `why`, run on the deletion just begun, and again once all that nothing holds has gone. */
export function hangsOf(
  view: View,
  deletion: Deletion,
  toDelete: DeletedSet,
  others: readonly KubeObject[],
  helmRecord: KubeObject | undefined,
): Forecast['hangs'] {
  const all = [...toDelete.values()];
  // Helm's uninstall ends by deleting its record.
  const requested = helmRecord ? [...all, helmRecord] : all;
  const held = all.filter(({ finalizers, type }) => finalizers.length > 0 || type === 'namespaces' || type === 'pods');
  // A run that makes the deletion sees it end. Any other forecast is the last word, so a sample will not do.
  const isWatched = view.options.providers && !deletion.onlyClearTheWay;
  const begun = new Projection(view, toDelete, {
    vanished: new Set(stopping(view, held, () => false).filter((uid) => !toDelete.has(uid))),
    isStart: true,
    alwaysProbe: isWatched ? undefined : new Set(requested.map(({ uid }) => uid)),
  });
  const deletions = requested
    .flatMap((object): Change[] => [{ op: 'delete', object }, ...statusUpdates(object)])
    .filter((change) => !isPermanent(change.object) && mayBeBlocked(view, change));
  const already = [
    ...hangsIn(begun, held),
    ...deletions.flatMap((change) => obstaclesTo(begun, change).causes),
    ...heldByDependents(view, deletion, toDelete),
    ...held.flatMap((object) => heldByReferrers(begun, object)),
    ...held.flatMap((object) => withoutAccount(view, object)),
    ...deadlocks(begun, toDelete, held),
    ...unconvertible(view, toDelete, isWatched || deletion.release ? deletion.targets : []),
    ...all.filter(isPermanent).map(neverDeleted),
  ];
  if (!isWatched) for (const gap of untried(view, requested)) view.gaps.add(gap);

  const vanished = vanishing(view, including(toDelete, others), held);
  const later = new Projection(view, toDelete, { vanished, isStart: vanished.size === 0 });
  const left = held.filter((object) => isHeld(view, object));
  const rights = left.flatMap((object) => lostRights(view, toDelete, object));
  const hasLostRights = (cause: Cause): boolean =>
    isControllerCause(cause) && rights.some(({ object }) => object.uid === cause.object.uid);
  const byOrder = [
    ...hangsIn(later, left).filter((cause) => !hasLostRights(cause)),
    ...left.flatMap((object) => lostInside(view, vanished, later, object)),
    ...hangsOnBackends(view, deletion, toDelete),
    ...rights,
    ...lostParameters(view, deletion, toDelete).flatMap(({ binding, parameter, covered }) =>
      covered.map((object) =>
        goesFirst(
          object,
          undefined,
          describeDependency(view, parameter),
          `${label(binding)} denies the request without it`,
        ),
      ),
    ),
  ];
  return uniqueBy(
    [
      ...already.map((cause) => ({ cause, byOrder: false })),
      ...held.flatMap((object) => behindOthers(begun, toDelete, object)),
      ...byOrder.map((cause) => ({ cause, byOrder: true })),
    ],
    (hang: Forecast['hangs'][number]) => `${keyOf(hang.cause)}|${hang.held?.uid}`,
  );
}
