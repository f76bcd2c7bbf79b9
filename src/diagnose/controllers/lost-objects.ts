import type { Cause } from '../../model/cause.ts';
import { unique, uniqueBy } from '../../model/collections.ts';
import type { KubeObject } from '../../model/object.ts';
import { targetKey } from '../../model/ref.ts';
import { isExplicit, referencesOf, targetOf, typeOf } from '../references.ts';
import type { View } from '../view.ts';
import type { Case } from './case.ts';
import {
  type Dependency,
  dependenciesOf,
  describeDependency,
  missingAmong,
  missingDependency,
} from './dependencies.ts';
import { kindsNotFound, notFoundIn, unservedKinds } from './error-messages.ts';
import type { Hint } from './hints.ts';
import { isCustom } from './names.ts';

function ownersAmong(view: View, { owners, namespace }: KubeObject): Dependency[] {
  return owners.flatMap((owner) => {
    const target = namespace || !typeOf(view, owner)?.namespaced ? targetOf(view, owner, namespace) : undefined;
    return target ? { ...target, namedBy: 'an owner reference' } : [];
  });
}

/** An operator often finalizes a built-in object only while it works on that object's owner. */
function ownerWentFirst(view: View, { object, types = [], log }: Case, owner: Dependency): Hint {
  const evidence = `its owner ${describeDependency(view, owner)} is gone`;
  if (isCustom(object.type) || !types.includes(owner.type) || log.namesIt) return { evidence };
  const purpose = 'If it removes this finalizer only as it cleans up for the owner, waiting will not help';
  return { evidence, likelyReason: "the object's owner went first", advice: [{ purpose }] };
}

/** What a cluster-scoped object has passed on to this one, such as an issuer's Secret, is read in the operator's namespace. */
function mayBeElsewhere(view: View, { object, traces }: Case, dependency: Dependency): boolean {
  if (dependency.type !== 'secrets' || view.present.object(dependency).state !== 'absent') return false;
  const homes = traces.workloads.map(({ namespace }) => namespace);
  if (homes.length === 0)
    return referencesOf(view, object).some(({ namespace }) => !namespace) && dependency.namespace === object.namespace;
  return (
    dependency.namespace === object.namespace &&
    homes.some((namespace) => view.aside.object({ ...dependency, namespace }).state === 'present')
  );
}

/** What it refers to may have held all that it stands for, as a server holds a database. A scan reads none of those. */
function lostParents({ aside: view, options }: View, object: KubeObject, told: Dependency[]): Hint[] {
  if (options.isForecast || !options.providers || options.cleanups) return [];
  return referencesOf(view, object)
    .filter((one) => isCustom(one.type) && !one.namedBy.endsWith('Name'))
    .filter((one) => !told.some((other) => targetKey(other) === targetKey(one)) && view.object(one).state === 'absent')
    .map((one) => ({ evidence: `it refers to ${describeDependency(view, one)}, which is gone` }));
}

/**
 * What the cleanup may need, and is gone. Owners and references often go first and do no harm,
 * so they are causes only where the controller's errors name them.
 */
export function lostObjects(view: View, given: Case, canCleanUp: boolean): { causes: Cause[]; hints: Hint[] } {
  const { object, finalizer, entry, status, complaints, traces } = given;
  const needed = (canCleanUp ? [] : dependenciesOf(view, object, entry)).filter(
    (one) => !mayBeElsewhere(view, given, one),
  );
  const isAtWork =
    ['running', 'failing', 'elsewhere', undefined].includes(status?.state) && status?.controller.runs !== 'built-in';
  if (view.options.isForecast || !isAtWork)
    return { causes: missingAmong(view, object, finalizer, needed), hints: lostParents(view, object, needed) };

  const isAbsent = (dependency: Dependency): boolean => view.aside.object(dependency).state === 'absent';
  const owners = ownersAmong(view, object).filter(isAbsent);
  const kinds = kindsNotFound(view, complaints, object);
  const references = referencesOf(view, object, kinds).filter(isAbsent);
  const isNamed = ({ name }: Dependency): boolean =>
    complaints.some(
      ({ text, isError, isOld }) => isError && !isOld && name !== object.name && text.split(/[^\w.-]+/).includes(name),
    );
  const reported = notFoundIn(view, complaints, object, traces.workloads[0]?.namespace);
  const suspected = [...owners, ...references];
  const isReported = (one: Dependency): boolean =>
    isNamed(one) ||
    (isExplicit(one) && kinds.some(({ name }) => name === one.type)) ||
    reported.some((other) => targetKey(other) === targetKey(one));
  const lost = uniqueBy([...needed, ...suspected.filter(isReported), ...reported], targetKey);
  const isUntold = (one: Dependency): boolean => !lost.some((other) => targetKey(other) === targetKey(one));
  return {
    causes: [
      ...missingAmong(view, object, finalizer, lost),
      ...unique(unservedKinds(view, complaints)).map((kind) => ({
        ...missingDependency(object, finalizer, `the CRD of ${kind}`, ["it is named by the controller's error"]),
        advice: [{ purpose: `Install the CRD of ${kind} again` }],
      })),
    ],
    hints: [
      ...owners.filter(isUntold).map((owner) => ownerWentFirst(view, given, owner)),
      ...references
        .filter(isExplicit)
        .filter(isUntold)
        .map((one) => ({ evidence: `it refers to ${describeDependency(view, one)}, which is gone` })),
    ],
  };
}
