import { type Cause, isControllerCause } from '../../model/cause.ts';
import type { Change } from '../../model/change.ts';
import { reachable, unique, uniqueBy } from '../../model/collections.ts';
import type { Unseen } from '../../model/fact.ts';
import type { Deletion, Forecast } from '../../model/forecast.ts';
import { text } from '../../model/json.ts';
import { isDeleting, type KubeObject } from '../../model/object.ts';
import { isNamespaceOrCrd, label } from '../../model/ref.ts';
import { CLAIMS, VOLUMES } from '../../model/rescue.ts';
import { mayBeBlocked, obstaclesTo } from '../admission/admission.ts';
import { describeDependency } from '../controllers/dependencies.ts';
import { type Examination, examine } from '../examine.ts';
import { contentOfSnapshot, goesWithSnapshot, SNAPSHOTS } from '../snapshots.ts';
import { USUAL_TIME_WITH_A_RUNNING_CONTROLLER } from '../stuck.ts';
import { dependentsOf } from '../surveys.ts';
import type { View } from '../view.ts';
import { changesTo, type DeletedSet, holdingIn, including, statusUpdates } from './deleted-set.ts';
import { isPermanent, isUntried } from './emptied-first.ts';
import { hangsOnBackends } from './lost-backends.ts';
import { lostParameters } from './lost-parameters.ts';
import { controllerParts, dutiesOf, foreignFinalizers, goesFirst, holdersAmong, neededBy } from './needs.ts';
import { obstaclesIn } from './obstacles.ts';
import { Projection } from './projection.ts';
import { type Duty, lostGrant, withoutStandIn } from './rights.ts';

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

/** A snapshot goes only after the content that its controller deletes for it. */
function behindContents(view: View, toDelete: DeletedSet): Forecast['hangs'] {
  const pairs = [...toDelete.values()].flatMap((held) => {
    const content = held.type === SNAPSHOTS && held.finalizers.length > 0 ? contentOfSnapshot(view, held) : undefined;
    return goesWithSnapshot(content) && !toDelete.has(content.uid) ? { held, content } : [];
  });
  if (pairs.length === 0) return [];
  const contents = pairs.map(({ content }) => content);
  const projection = new Projection(view.aside, including(toDelete, contents), { vanished: new Set() });
  return pairs.flatMap(({ held, content }) =>
    hangsIn(projection, [content]).map((cause) => ({ cause, byOrder: false, held })),
  );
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
    ...deadlocks(begun, toDelete, held),
    ...obstaclesIn(view, begun, deletion, toDelete, isWatched || deletion.release ? deletion.targets : []),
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
      ...behindContents(view, toDelete),
      ...byOrder.map((cause) => ({ cause, byOrder: true })),
    ],
    (hang: Forecast['hangs'][number]) => `${keyOf(hang.cause)}|${hang.held?.uid}`,
  );
}
