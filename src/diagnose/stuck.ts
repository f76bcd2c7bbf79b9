import type { Cause } from '../model/cause.ts';
import type { Diagnosis, Finding, Goal } from '../model/diagnosis.ts';
import { indexOf, known } from '../model/fact.ts';
import { uninstallingSince } from '../model/helm-release.ts';
import type { KubeObject } from '../model/object.ts';
import { selects } from '../model/selector.ts';
import { latestRecord } from './helm-records.ts';
import { contentsOf, surveyOfCluster } from './surveys.ts';
import type { View } from './view.ts';

type Unstuck = Extract<Goal, { kind: 'unstuck' }>;

const USUAL_TIME = 60_000;
export const USUAL_TIME_WITH_A_RUNNING_CONTROLLER = 10 * 60_000;

function beganAt(object: KubeObject): number | undefined {
  return object.deletedAt ?? uninstallingSince(object);
}

function isOlderThan(view: View, object: KubeObject, limit: number): boolean {
  return view.now - (beganAt(object) ?? Infinity) >= limit;
}

function inScope(view: View, namespace: string | undefined): readonly KubeObject[] {
  if (namespace === undefined) return indexOf(surveyOfCluster(view)).marked();
  const itself = known(view.object({ type: 'namespaces', name: namespace }));
  return [...(itself ? [itself] : []), ...contentsOf(view, namespace).items];
}

/** Every deletion in a scope, and every Helm uninstall, with when it began. */
function underWay(view: View, { namespace, selector }: Unstuck): Diagnosis['tooRecent'] {
  return inScope(view, namespace).flatMap((object) => {
    const since = beganAt(object);
    return since !== undefined && selects(selector, object.labels) ? { object, since } : [];
  });
}

/** A later revision takes the place of one whose uninstall failed. */
export function isUninstalling(view: View, record: KubeObject): boolean {
  return (
    uninstallingSince(record) !== undefined &&
    latestRecord(view, record.labels.name ?? '', record.namespace)?.uid === record.uid
  );
}

/** The deletions that may yet end in their usual time, but for those that the answer shows anyway. Oldest first. */
export function tooRecentIn(view: View, goal: Unstuck, shown: ReadonlySet<string>): Diagnosis['tooRecent'] {
  const limit = goal.olderThan ?? USUAL_TIME_WITH_A_RUNNING_CONTROLLER;
  return underWay(view, goal)
    .filter(({ object }) => !shown.has(object.uid) && !isOlderThan(view, object, limit))
    .sort((a, b) => a.since - b.since);
}

/** The deletions that have lasted long enough to be looked into. */
export function overdue(view: View, goal: Unstuck): KubeObject[] {
  return underWay(view, goal)
    .map(({ object }) => object)
    .filter((object) => isOlderThan(view, object, goal.olderThan ?? USUAL_TIME));
}

function isAtWork(cause: Cause): boolean {
  return cause.code === 'controller-running' || (cause.code === 'release-stuck' && cause.mayPass === true);
}

/** A healthy controller gets more time, unless the user has set the limit. */
export function isStuck(
  view: View,
  rootCauses: (finding: Finding) => Cause[],
  finding: Finding,
  { olderThan }: Unstuck,
): boolean {
  if (olderThan !== undefined || isOlderThan(view, finding.object, USUAL_TIME_WITH_A_RUNNING_CONTROLLER)) return true;
  const causes = rootCauses(finding);
  return causes.length === 0 || causes.some((cause) => !isAtWork(cause));
}
