import { type Cause, isControllerCause } from '../../model/cause.ts';
import type { Change } from '../../model/change.ts';
import { uniqueBy } from '../../model/collections.ts';
import type { Forecast } from '../../model/forecast.ts';
import type { KubeObject } from '../../model/object.ts';
import { label, TYPES } from '../../model/ref.ts';
import { mayBeGuarded, obstaclesTo } from '../admission/admission.ts';
import { describeDependency, missing } from '../controllers/dependencies.ts';
import { grantsTo } from '../controllers/inferred-controller.ts';
import { serviceAccountOf } from '../controllers/workloads.ts';
import { examine } from '../examine.ts';
import type { View } from '../view.ts';
import type { Doomed } from './doomed.ts';
import { controllerParts, foreignFinalizers, lostParameters } from './needs.ts';
import { Projection } from './projection.ts';

/** Kubernetes and healthy controllers need only time. Errors that one reports on a live object say nothing of its deletion. */
function isHang(cause: Cause): boolean {
  if (isControllerCause(cause)) return !['running', 'elsewhere'].includes(cause.status?.state ?? '');
  return !('progress' in cause || 'first' in cause);
}

function hangsIn(projection: Projection, objects: KubeObject[]): Cause[] {
  return objects
    .flatMap((object) => examine(projection, projection.projected(object))?.finding.causes ?? [])
    .filter(isHang);
}

/** What nothing holds goes at once. So do, in effect, the Leases of a controller that goes, wherever they lie. */
function vanishing(view: View, doomed: Doomed, finalized: readonly KubeObject[]): Set<string> {
  const isHeld = (object: KubeObject): boolean =>
    object.type === 'namespaces' || object.type === TYPES.crds || foreignFinalizers(view, object).length > 0;
  const leases = finalized.flatMap((object) =>
    foreignFinalizers(view, object).flatMap((finalizer) => {
      const { running, leases } = controllerParts(view, object, finalizer);
      return running.length > 0 && running.every(({ uid }) => doomed.has(uid)) ? leases : [];
    }),
  );
  return new Set([...[...doomed.values()].filter((object) => !isHeld(object)), ...leases].map(({ uid }) => uid));
}

function goesFirst(object: KubeObject, finalizer: string | undefined, what: string, evidence: string): Cause {
  // It has not gone yet, so there is nothing to create again.
  return { ...missing(object, finalizer, what, [evidence]), advice: undefined };
}

/** A controller that stays can still lose its right to update the object. */
function lostRights(view: View, doomed: Doomed, object: KubeObject): Cause[] {
  return foreignFinalizers(view, object).flatMap((finalizer) => {
    const staying = controllerParts(view, object, finalizer).running.filter(({ uid }) => !doomed.has(uid));
    const grants = staying.flatMap((part) =>
      grantsTo(view, object, { namespace: part.namespace ?? '', name: serviceAccountOf(part) }),
    );
    const [grant] = grants;
    return grant && grants.every(({ uid }) => doomed.has(uid))
      ? goesFirst(
          object,
          finalizer,
          describeDependency(view, grant),
          "it is the controller's only right to update the object",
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
export function hangsOf(view: View, doomed: Doomed): Forecast['hangs'] {
  const all = [...doomed.values()];
  const held = all.filter(({ finalizers, type }) => finalizers.length > 0 || type === 'namespaces' || type === 'pods');
  const begun = new Projection(view, doomed, new Set());
  const deletions = all
    .map((object): Change => ({ op: 'delete', object }))
    .filter((change) => mayBeGuarded(view, change));
  const already = [...hangsIn(begun, held), ...deletions.flatMap((change) => obstaclesTo(begun, change).causes)];

  const vanished = vanishing(view, doomed, held);
  const left = held.filter(({ uid }) => !vanished.has(uid));
  const rights = left.flatMap((object) => lostRights(view, doomed, object));
  const hasLostRights = (cause: Cause): boolean =>
    isControllerCause(cause) && rights.some(({ object }) => object.uid === cause.object.uid);
  const byOrder = [
    ...hangsIn(new Projection(view, doomed, vanished), left).filter((cause) => !hasLostRights(cause)),
    ...rights,
    ...lostParameters(view, doomed).flatMap(({ binding, parameter, covered }) =>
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
    [...already.map((cause) => ({ cause, byOrder: false })), ...byOrder.map((cause) => ({ cause, byOrder: true }))],
    ({ cause }) => keyOf(cause),
  );
}
