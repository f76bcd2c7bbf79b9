import { unique } from '../model/collections.ts';
import type { Diagnosis, Goal } from '../model/diagnosis.ts';
import { indexOf, known, type Unseen } from '../model/fact.ts';
import { at, type JsonObject, objects } from '../model/json.ts';
import type { KubeObject } from '../model/object.ts';
import { type Ref, type Target, TYPES, type TypeName, targetKey } from '../model/ref.ts';
import { revivalOf, type TemporaryChange, temporaryChangesOn } from '../model/temporary-change.ts';
import { isSurveyComing, surveyIfMade } from './surveys.ts';
import type { View } from './view.ts';

/** Of the cluster's survey, if this pass has made one, the objects that may carry a record. */
export function surveyedHolders(view: View): readonly KubeObject[] | undefined {
  if (isSurveyComing(view)) return [];
  const survey = surveyIfMade(view);
  return survey && indexOf(survey).marked();
}

/** The gaps in this pass's lists of the objects that may carry a record. */
export function unsearchedIn(view: View): Set<Unseen> {
  return view.main.once('unsearched', () => new Set());
}

/**
 * The objects of a type that may carry a record. A survey of the cluster keeps them, and a scan of one namespace spends no
 * request on them. Whoever may not list the type has changed none, but may be looking for another's changes.
 */
export function holdersOfRecords(view: View, type: TypeName, labelSelector?: string): readonly KubeObject[] {
  const surveyed = surveyedHolders(view);
  if (surveyed) return surveyed.filter((object) => object.type === type);
  if (view.snapshot.freshness === 'cached') return [];
  const { items, gaps } = view.aside.list({ type, labelSelector, metadataOnly: true });
  for (const gap of gaps) {
    unsearchedIn(view).add(gap);
    if (view.options.seeksRecords || ['failed', 'unavailable'].includes(gap.reason)) view.gaps.add(gap);
  }
  return items;
}

function needsItNoMore(view: View, ref: Ref, { bypass }: TemporaryChange): boolean {
  const [fact, finalizer] = [view.object(ref), revivalOf(bypass)?.finalizer];
  if (fact.state !== 'present') return fact.state === 'absent';
  return fact.value.uid !== ref.uid || (finalizer !== undefined && !fact.value.finalizers.includes(finalizer));
}

/** A revived controller that closeout itself has stopped, in a run that was killed while it put things back. */
function isHalfRestored(view: View, { blocker, bypass }: TemporaryChange): boolean {
  const { body } =
    (revivalOf(bypass) && blocker.type.endsWith('.apps') ? known(view.object(blocker)) : undefined) ?? {};
  const isOurs = (entry: JsonObject): boolean =>
    entry.manager === 'closeout' && at(entry, 'fieldsV1.f:spec.f:replicas') !== undefined;
  return at(body, 'spec.replicas') === 0 && objects(body, 'metadata.managedFields[]').some(isOurs);
}

/** Putting back a revival or a namespace takes a while, and its own run may be at it. A run about other objects leaves it until it expires. */
function isConcern(view: View, { blocker, bypass, objects: served }: TemporaryChange, goals: readonly Goal[]): boolean {
  const mark = revivalOf(bypass);
  if (mark ? mark.finalizer === view.options.revival?.finalizer : blocker.type !== 'namespaces') return true;
  const keys = served.flatMap((ref) =>
    [ref, { type: 'namespaces', name: ref.namespace ?? '' }, { type: TYPES.crds, name: ref.type }].map(targetKey),
  );
  const isAbout = (target: Target): boolean => keys.includes(targetKey(target));
  return goals.some((goal) =>
    goal.kind === 'unstuck'
      ? goal.namespace === undefined || isAbout({ type: 'namespaces', name: goal.namespace })
      : 'target' in goal && isAbout(goal.target),
  );
}

function isSpent(view: View, change: TemporaryChange, goals: readonly Goal[]): boolean {
  const { expires, objects: served } = change;
  if (change.rescue) return false;
  if (view.now >= expires || goals.some((goal) => goal.kind === 'reverted' && goal.run === change.run)) return true;
  if (!isConcern(view, change, goals)) return false;
  const isServed = served.length > 0 && served.map((ref) => needsItNoMore(view, ref, change)).every(Boolean);
  return isServed || isHalfRestored(view, change);
}

/** The temporary changes that runs have made and not restored. Those of a run that a goal undoes are spent whatever they say. */
export function temporaryChangesIn(view: View, goals: readonly Goal[]): Diagnosis['temporaryChanges'] {
  const kinds = view.options.temporaryKinds ?? {};
  return unique(Object.values(kinds))
    .flatMap((kind) =>
      kind
        .find(view)
        .flatMap(temporaryChangesOn)
        .filter(({ bypass }) => kinds[bypass.via] === kind),
    )
    .map((change) => ({ ...change, isDue: isSpent(view, change, goals) }));
}
