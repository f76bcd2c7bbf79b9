import { type Diagnosis, type Finding, type Goal, rootCauses } from '../model/diagnosis.ts';
import { known } from '../model/fact.ts';
import { isDeleting, type KubeObject } from '../model/object.ts';
import { selects } from '../model/selector.ts';
import { contentsOf, surveyOfCluster } from './surveys.ts';
import type { View } from './view.ts';

type Unstuck = Extract<Goal, { kind: 'unstuck' }>;

const USUAL_TIME = 60_000;
const USUAL_TIME_WITH_A_RUNNING_CONTROLLER = 10 * 60_000;

function isOlderThan(view: View, object: KubeObject, limit: number): boolean {
  return view.now - (object.deletedAt ?? Infinity) >= limit;
}

function inScope(view: View, namespace: string | undefined): readonly KubeObject[] {
  if (namespace === undefined) return surveyOfCluster(view).items;
  const itself = known(view.object({ type: 'namespaces', name: namespace }));
  return [...(itself ? [itself] : []), ...contentsOf(view, namespace).items];
}

/** The deletions that have lasted long enough to be looked into. */
export function overdue(view: View, { namespace, olderThan, selector }: Unstuck): KubeObject[] {
  return inScope(view, namespace).filter(
    (object) =>
      isDeleting(object) && isOlderThan(view, object, olderThan ?? USUAL_TIME) && selects(selector, object.labels),
  );
}

/** A healthy controller gets more time, unless the user has set the limit. */
export function isStuck(
  view: View,
  findings: Diagnosis['findings'],
  finding: Finding,
  { olderThan }: Unstuck,
): boolean {
  if (olderThan !== undefined || isOlderThan(view, finding.object, USUAL_TIME_WITH_A_RUNNING_CONTROLLER)) return true;
  const causes = rootCauses(findings, finding);
  return causes.length === 0 || causes.some(({ code }) => code !== 'controller-running');
}
