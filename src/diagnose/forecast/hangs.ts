import { type Cause, isControllerCause } from '../../model/cause.ts';
import type { Change } from '../../model/change.ts';
import { reachable, uniqueBy } from '../../model/collections.ts';
import type { Deletion, Forecast } from '../../model/forecast.ts';
import { isDeleting, type KubeObject } from '../../model/object.ts';
import { label, TYPES, WEBHOOK_TYPES } from '../../model/ref.ts';
import { mayBeBlocked, obstaclesTo } from '../admission/admission.ts';
import { describeDependency, missingDependency } from '../controllers/dependencies.ts';
import { type Examination, examine } from '../examine.ts';
import type { View } from '../view.ts';
import { type DeletedSet, outlasting } from './deleted-set.ts';
import { isPermanent } from './emptied-first.ts';
import { lostParameters } from './lost-parameters.ts';
import { chainsOfRights, controllerParts, foreignFinalizers } from './needs.ts';
import { Projection } from './projection.ts';

/** Kubernetes and healthy controllers need only time. Errors that one reports on a live object say nothing of its deletion. */
function isHang(cause: Cause): boolean {
  if (isControllerCause(cause))
    return cause.summary
      ? !cause.unconfirmed
      : !['running', 'elsewhere', 'not-in-file'].includes(cause.status?.state ?? '');
  return !('progress' in cause || 'first' in cause);
}

function examined(projection: Projection, object: KubeObject): Examination | undefined {
  return projection.once(`examined|${object.uid}`, () => examine(projection, projection.projected(object)));
}

function hangsIn(projection: Projection, objects: KubeObject[]): Cause[] {
  return objects.flatMap((object) => examined(projection, object)?.finding.causes ?? []).filter(isHang);
}

/** An object hangs for as long as an earlier deletion that it waits for, as a claim does for a pod on a silent node. */
function behindOthers(projection: Projection, toDelete: DeletedSet, held: KubeObject): Forecast['hangs'] {
  const awaitedBy = (object: KubeObject): KubeObject[] =>
    examined(projection, object)?.next.filter((one) => isDeleting(one) && !toDelete.has(one.uid)) ?? [];
  const others = [...reachable(awaitedBy(held), awaitedBy)];
  return hangsIn(projection, others).map((cause) => ({ cause, byOrder: false, held }));
}

/** What nothing holds goes at once. So do, in effect, the Leases of a controller that goes, wherever they lie. */
function vanishing(view: View, toDelete: DeletedSet, finalized: readonly KubeObject[]): Set<string> {
  const isHeld = (object: KubeObject): boolean =>
    object.type === 'namespaces' || object.type === TYPES.crds || foreignFinalizers(view, object).length > 0;
  const leases = finalized.flatMap((object) =>
    foreignFinalizers(view, object).flatMap((finalizer) => {
      const { running, leases } = controllerParts(view, object, finalizer);
      return running.length > 0 && running.every(({ uid }) => toDelete.has(uid)) ? leases : [];
    }),
  );
  return new Set([...[...toDelete.values()].filter((object) => !isHeld(object)), ...leases].map(({ uid }) => uid));
}

/** A controller that could run outside the cluster does not, if it is seen inside. So nothing is left once that goes. */
function lostInside(view: View, toDelete: DeletedSet, later: Projection, object: KubeObject): Cause[] {
  return (examined(later, object)?.finding.causes ?? []).filter(isControllerCause).flatMap((cause): Cause[] => {
    const { status, finalizer } = cause;
    if (status?.state !== 'elsewhere' || status.isSeen || !finalizer) return [];
    const { running } = controllerParts(view, object, finalizer);
    const isLost = running.length > 0 && running.every(({ uid }) => toDelete.has(uid));
    return isLost ? [{ ...cause, code: 'controller-gone', status: { ...status, state: 'gone' } }] : [];
  });
}

function goesFirst(object: KubeObject, finalizer: string | undefined, what: string, evidence: string): Cause {
  // It has not gone yet, so there is nothing to create again.
  return { ...missingDependency(object, finalizer, what, [evidence]), advice: undefined };
}

/** A controller that stays can still lose its right to update the object. */
function lostRights(view: View, toDelete: DeletedSet, object: KubeObject): Cause[] {
  return foreignFinalizers(view, object).flatMap((finalizer) => {
    const staying = controllerParts(view, object, finalizer).running.filter(({ uid }) => !toDelete.has(uid));
    const lost = staying
      .flatMap((part) => chainsOfRights(view, object, part))
      .map((chain) => chain.find(({ uid }) => toDelete.has(uid)));
    const [grant] = lost;
    return grant && lost.every(Boolean)
      ? goesFirst(
          object,
          finalizer,
          describeDependency(view, grant),
          'without it the controller may not update the object',
        )
      : [];
  });
}

const keyOf = (cause: Cause): string =>
  [
    cause.object.uid,
    cause.finalizer,
    isControllerCause(cause) ? 'controller' : cause.code,
    'webhook' in cause ? cause.webhook : 'problem' in cause ? cause.problem : '',
  ].join('|');

/** The rules of `why`, run on the deletion just begun, and again once all that nothing holds has gone. */
export function hangsOf(view: View, deletion: Deletion, toDelete: DeletedSet): Forecast['hangs'] {
  const all = [...toDelete.values()];
  const held = all.filter(({ finalizers, type }) => finalizers.length > 0 || type === 'namespaces' || type === 'pods');
  // A run that makes the deletion sees it end. Any other forecast is the last word, so a sample will not do.
  const isWatched = view.options.providers && !deletion.onlyClearTheWay;
  const begun = new Projection(view, toDelete, new Set(), isWatched ? undefined : new Set(toDelete.keys()));
  const deletions = all
    .map((object): Change => ({ op: 'delete', object }))
    .filter((change) => mayBeBlocked(view, change) || isPermanent(change.object));
  const already = [...hangsIn(begun, held), ...deletions.flatMap((change) => obstaclesTo(begun, change).causes)];

  const vanished = vanishing(view, toDelete, held);
  const webhooks = outlasting(deletion, toDelete, WEBHOOK_TYPES);
  for (const uid of webhooks) vanished.delete(uid);
  const later = new Projection(view, toDelete, vanished);
  const refused = (webhooks.size > 0 ? deletions : [])
    .filter(({ object }) => object.namespace !== undefined)
    .flatMap((change) => obstaclesTo(later, change).causes)
    .filter((cause) => 'webhook' in cause && webhooks.has(cause.blocker?.uid ?? ''));
  const left = held.filter(({ uid }) => !vanished.has(uid));
  const rights = left.flatMap((object) => lostRights(view, toDelete, object));
  const hasLostRights = (cause: Cause): boolean =>
    isControllerCause(cause) && rights.some(({ object }) => object.uid === cause.object.uid);
  const byOrder = [
    ...hangsIn(later, left).filter((cause) => !hasLostRights(cause)),
    ...left.flatMap((object) => lostInside(view, toDelete, later, object)),
    ...refused,
    ...rights,
    ...lostParameters(view, toDelete).flatMap(({ binding, parameter, covered }) =>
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
