import type { Cause } from '../model/cause.ts';
import type { Change } from '../model/change.ts';
import { groupBy, uniqueBy } from '../model/collections.ts';
import type { Finding } from '../model/diagnosis.ts';
import { texts } from '../model/json.ts';
import { isDeleting, isWhole, type KubeObject } from '../model/object.ts';
import { argumentsFor } from '../model/ref.ts';
import { counted } from '../model/words.ts';
import { mayBeBlocked } from './admission/admission.ts';
import { conversionCause } from './conversion.ts';
import { because, combined, type Explanation, inProgress, waitingFor } from './explanation.ts';
import { explainFinalizer } from './finalizer.ts';
import { deletionFailures, hintsFrom } from './namespace-conditions.ts';
import { contentsOf } from './surveys.ts';
import { causeOfGap } from './unreadable.ts';
import { isPending, type View } from './view.ts';

const OBJECTS_IN_A_COMMAND = 30;
/** The namespace controller needs seconds for an empty namespace, and minutes for a full one. */
const CONTROLLERS_TIME = 10 * 60_000;

export function specFinalizers(object: KubeObject): string[] {
  return object.type === 'namespaces' ? texts(object.body, 'spec.finalizers[]') : [];
}

/** What stands between a namespace and being known as empty, but for silent APIs, which are causes of their own. */
export function remainderOf(view: View, namespace: KubeObject): Finding['contents'] {
  const { items, gaps } = contentsOf(view, namespace.name);
  return {
    left: items.length,
    gaps: gaps.filter((gap) => causeOfGap(view, namespace, gap)?.code !== 'apiservice-unavailable'),
  };
}

/** The namespace controller skips a namespace whose spec has no finalizer, though one in its metadata keeps it there. */
function skipped({ present }: View, namespace: KubeObject): Cause[] {
  if (!isWhole(namespace) || specFinalizers(namespace).length > 0) return [];
  const untouched = contentsOf(present, namespace.name).items.filter((object) => !isDeleting(object));
  if (untouched.length === 0) return [];
  const names = untouched.slice(0, OBJECTS_IN_A_COMMAND).flatMap((object) => argumentsFor(object).slice(0, 1));
  return [
    {
      code: 'collector-idle',
      object: namespace,
      problem: `its spec.finalizers was emptied, so Kubernetes will not delete the ${counted(untouched.length, 'object')} left in it`,
      evidence: [],
      advice: [
        { purpose: 'Delete them', command: ['kubectl', 'delete', ...names, '-n', namespace.name, '--wait=false'] },
      ],
    },
  ];
}

/** In a cluster, the controller may just have been freed to go on. A file shows only that it has not ended. */
function atWork(view: View, namespace: KubeObject, left: string): Explanation {
  const lasted = view.now - (namespace.deletedAt ?? view.now);
  if (view.snapshot.freshness !== 'saved' || lasted < CONTROLLERS_TIME)
    return inProgress(namespace, 'kubernetes', 'the namespace controller is working on it', [left]);
  return because({
    code: 'controller-failing',
    object: namespace,
    finalizer: 'kubernetes',
    problem: 'the namespace controller has not finished, and the file does not show why',
    evidence: [left, 'usually an aggregated API does not answer, or something in it waits for a finalizer'],
    advice: [
      { purpose: 'Look for an API that is not available', command: ['kubectl', 'get', 'apiservices'] },
      { purpose: 'Or ask the cluster itself', command: ['closeout', 'why', `ns/${namespace.name}`], ends: true },
    ],
  });
}

/** A namespace waits for its contents. Its conditions can be false, so the objects are read instead. */
export function explainNamespace(view: View, namespace: KubeObject): Explanation {
  const { items, gaps } = contentsOf(view, namespace.name);
  if (isPending(gaps)) return {};
  // Pods go first, and nothing else is touched while one remains.
  const isHeldByPods = items.some((object) => object.type === 'pods' && isDeleting(object));
  const untouched = items.filter((object) => !isDeleting(object));
  const conversions = [...groupBy(items, ({ type }) => type)].flatMap(
    ([type, group]) =>
      conversionCause(view, namespace, type, isHeldByPods ? [] : group.filter((object) => !isDeleting(object))) ?? [],
  );
  const fromGaps = gaps.map((gap) => causeOfGap(view, namespace, gap));
  const unreadable = uniqueBy(
    fromGaps.filter((cause) => cause !== undefined),
    (cause) => JSON.stringify([cause.code, cause.evidence, cause.advice]),
  );
  const isPartial = fromGaps.includes(undefined);
  const hints = isPartial ? hintsFrom(view, namespace, new Set(items.flatMap(({ finalizers }) => finalizers))) : [];
  const failures = untouched.length > 0 || isPartial ? deletionFailures(namespace) : [];

  const finalizers = specFinalizers(namespace);
  const isAtWork = untouched.length > 0 ? !isHeldByPods : items.length + unreadable.length + hints.length === 0;
  const left =
    untouched.length > 0
      ? `${counted(untouched.length, 'object')} still to be deleted`
      : `it is empty${isPartial ? ', among what could be read' : ''}`;
  return combined([
    waitingFor(items),
    { causes: [...conversions, ...unreadable, ...hints, ...failures, ...skipped(view, namespace)] },
    {
      changes: untouched
        .map((object): Change => ({ op: 'delete', object }))
        .filter((change) => mayBeBlocked(view, change)),
    },
    { changes: finalizers.map((finalizer): Change => ({ op: 'finalize', object: namespace, finalizer })) },
    isAtWork && failures.length === 0 && finalizers.includes('kubernetes') ? atWork(view, namespace, left) : {},
    ...finalizers
      .filter((finalizer) => finalizer !== 'kubernetes')
      .map((finalizer) => explainFinalizer(view, namespace, finalizer)),
  ]);
}
