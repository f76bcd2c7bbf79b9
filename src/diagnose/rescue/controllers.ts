import { unique, uniqueBy } from '../../model/collections.ts';
import { describeGap } from '../../model/fact.ts';
import { at, count, text } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import { hasEnded } from '../../model/pod.ts';
import { fullName, placedLabel } from '../../model/ref.ts';
import { type Rescue, type Stopping, VOLUMES } from '../../model/rescue.ts';
import { some } from '../../model/words.ts';
import { statusOf } from '../controllers/controller-status.ts';
import { holderOf, isCurrent, isHeldBy } from '../controllers/leases.ts';
import { tracesFor } from '../controllers/traces.ts';
import { isPodOf, podOf, replicasOf, workloadsIn } from '../controllers/workloads.ts';
import { controllerFor, entryFor } from '../finalizer-owner.ts';
import { SCALABLE } from '../revival/choice.ts';
import type { View } from '../view.ts';

/** The policy Retain keeps a provisioner from the disk, and an attacher only waits. */
const OF_STORAGE = /^(external-provisioner\.volume\.kubernetes\.io|external-attacher|kubernetes\.io)\//;
/** Most holders begin with their host's name. Others, such as a CSI sidecar's, say nothing of where they run. */
const NAMES_A_HOST = /._.|.-external-./;

function whyNotScalable(workload: KubeObject): string | undefined {
  if (!SCALABLE.includes(workload.type)) return `it runs as ${fullName(workload)}, which cannot be scaled`;
  const policy = text(workload.body, 'spec.persistentVolumeClaimRetentionPolicy.whenScaled');
  return policy === 'Delete' ? `scaling ${fullName(workload)} down would delete its claims` : undefined;
}

/** Pods that run may be only standbys. One on the host's network, or with a hostname, leads under another name than its own. */
function namesAnotherHost(view: View, lease: KubeObject, own: readonly KubeObject[]): boolean {
  return (
    NAMES_A_HOST.test(holderOf(lease)) &&
    !own.some(
      (one) => at(podOf(one), 'spec.hostNetwork') || (one.type !== 'pods' && at(podOf(one), 'spec.hostname')),
    ) &&
    ![...own, ...workloadsIn(view).items].some((one) => isHeldBy(lease, one))
  );
}

function controllerOf(
  view: View,
  object: KubeObject,
  finalizer: string,
  stopped: readonly KubeObject[],
): { workloads: KubeObject[]; problem?: string | undefined } {
  const entry = entryFor(view, object, finalizer);
  const onlyWaits = entry?.class === 'guard' && !object.type.includes('.');
  if (onlyWaits || entry?.class === 'bookkeeping' || (object.type === VOLUMES && OF_STORAGE.test(finalizer)))
    return { workloads: [] };
  const { controller } = controllerFor(view, object, finalizer);
  if (!controller) return { workloads: [], problem: 'closeout cannot tell which controller that is' };
  if (controller.runs === 'built-in') return { workloads: [] };
  const { workloads, pods, leases, gaps } = tracesFor(view, controller, object);
  const { state } = statusOf(view, controller, object);
  const bare = pods.filter((pod) => !workloads.some((workload) => isPodOf(workload, pod)));
  // The Lease of what this rescue has stopped stays current for a while, whatever its holder is called.
  const isLedFromOutside =
    !workloads.some((workload) => stopped.some(({ uid }) => uid === workload.uid)) &&
    leases.some(
      (lease) =>
        isCurrent(view, lease) &&
        (state === 'elsewhere'
          ? !workloads.some((workload) => isHeldBy(lease, workload))
          : namesAnotherHost(view, lease, [...workloads, ...pods])),
    );
  const [problem] = [
    ...(gaps.length > 0 ? [`these could not be listed: ${some(unique(gaps.map(describeGap)))}`] : []),
    ...workloads.flatMap((workload) => whyNotScalable(workload) ?? []),
    ...bare.map((pod) => `it runs as ${fullName(pod)}, which no Deployment or StatefulSet manages`),
    ...(isLedFromOutside || (workloads.length === 0 && !['gone', 'uninstalled'].includes(state))
      ? [`${controller.name} may run outside the cluster`]
      : []),
  ];
  return { workloads: workloads.filter((workload) => !whyNotScalable(workload)), problem };
}

/** Until its own controller has seen the zero, a workload may start another pod. */
function stillRunning(view: View, workload: KubeObject): string[] {
  const { items, gaps } = view.list({ type: 'pods', namespace: workload.namespace });
  const pods = items.filter((pod) => isPodOf(workload, pod) && !hasEnded(pod));
  if (pods.length > 0) return pods.map((pod) => `${placedLabel(pod)} has yet to stop`);
  const field = (path: string): number => count(workload.body, path) ?? 0;
  const isSettled =
    field('status.observedGeneration') >= field('metadata.generation') && field('status.replicas') === 0;
  return isSettled && gaps.length === 0 ? [] : [`${placedLabel(workload)} is not yet seen to have stopped`];
}

/** `stopped` are the workloads that this rescue has scaled, which count whatever the evidence says now. */
export function stoppingFor(
  view: View,
  object: KubeObject,
  stopped: KubeObject[],
): Stopping & Pick<Rescue, 'cleanups'> & { workloads: KubeObject[] } {
  const found = object.finalizers.map((finalizer) => ({
    finalizer,
    ...controllerOf(view, object, finalizer, stopped),
  }));
  const workloads = uniqueBy([...stopped, ...found.flatMap((one) => one.workloads)], ({ uid }) => uid);
  return {
    workloads,
    cleanups: found.flatMap((one) => (one.problem || one.workloads.length > 0 ? one.finalizer : [])),
    toStop: workloads.filter((workload) => replicasOf(workload).wanted > 0),
    running: workloads.flatMap((workload) => stillRunning(view, workload)),
    unstoppable: found.flatMap(({ finalizer, problem }) => (problem ? { finalizer, problem } : [])),
  };
}
