import type { ControllerStatus } from '../../model/cause.ts';
import { unique } from '../../model/collections.ts';
import { describeGap } from '../../model/fact.ts';
import type { Controller } from '../../model/finalizer.ts';
import { texts } from '../../model/json.ts';
import { isConditionTrue, type KubeObject } from '../../model/object.ts';
import { fullName, splitTypeName } from '../../model/ref.ts';
import { age, some } from '../../model/words.ts';
import type { View } from '../view.ts';
import { deploymentHolding, describeLease, isCurrent, isHeldBy, LEASE_WINDOW, sinceRenewal } from './leases.ts';
import { isFailing, troubleOf } from './pod-trouble.ts';
import { type Traces, tracesFor, tracesOf } from './traces.ts';
import { containersOf, replicasOf } from './workloads.ts';

type State = ControllerStatus['state'];

function mayBeHosted(view: View, { runs, hostedWith }: Controller): boolean {
  if (runs !== 'anywhere' || !hostedWith) return runs === 'anywhere';
  const group = `${splitTypeName(hostedWith).group}/`;
  const isSilent = view.snapshot.discovery.gaps.some(({ resource }) => resource.startsWith(group));
  return isSilent || view.type(hostedWith) !== undefined;
}

function lapsesIn(view: View, { leases }: Traces): number {
  return Math.max(0, ...leases.map((lease) => LEASE_WINDOW - sinceRenewal(view, lease)));
}

function stateOf(view: View, controller: Controller, traces: Traces): State {
  const { workloads, pods, leases, gaps, helpers } = traces;
  const isReady =
    workloads.some((workload) => replicasOf(workload).ready > 0) || pods.some((pod) => isConditionTrue(pod, 'Ready'));
  if (isReady) return 'running';
  if (pods.some(isFailing)) return 'failing';
  const current = leases.filter((lease) => isCurrent(view, lease));
  if (current.length > 0 && (pods.length > 0 || gaps.length > 0)) return 'running';
  const isHosted = mayBeHosted(view, controller);
  const wasPods = (lease: KubeObject): boolean =>
    deploymentHolding(lease) !== undefined || workloads.some((workload) => isHeldBy(lease, workload));
  if (current.some((lease) => isHosted || !wasPods(lease))) return 'elsewhere';
  if (pods.length > 0 || workloads.some((workload) => replicasOf(workload).wanted > 0)) return 'failing';
  if (workloads.length > 0) return 'scaled-to-zero';
  if (isHosted) return 'elsewhere';
  if (gaps.length > 0) return gaps.some(({ reason }) => reason === 'not-in-file') ? 'not-in-file' : 'unseen';
  const isProved = !controller.inferred && helpers.length === 0;
  return isProved && lapsesIn(view, traces) === 0 ? 'gone' : 'uninstalled';
}

function evidenceFor(view: View, controller: Controller, state: State, traces: Traces): string[] {
  const { workloads, pods, leases, gaps, helpers } = traces;
  const unlisted = `could not be listed: ${some(unique(gaps.map(describeGap)), 5)}`;
  if (state === 'not-in-file') return [unlisted];
  const replicas = workloads.slice(0, 3).map((workload) => {
    const { wanted, ready } = replicasOf(workload);
    return `${fullName(workload)} ${wanted === 0 ? 'is scaled to zero' : `has ${ready} of ${wanted} replicas ready`}`;
  });
  const where = gaps.length > 0 ? 'in the namespaces that could be read' : 'in any namespace';
  const isInstalled = workloads.length + pods.length > 0;
  const absence = `no workload or pod${leases.length === 0 ? ' and no Lease' : ''} ${where}`;
  const lapse = state === 'uninstalled' && !controller.inferred ? lapsesIn(view, traces) : 0;
  const outside = leases.some((lease) => isCurrent(view, lease))
    ? 'so it has only just stopped, or runs outside the cluster'
    : 'it may run on a managed control plane or in another cluster, where it cannot be seen';
  return [
    ...(isInstalled || controller.inferred?.uids.length === 0 ? [] : [absence]),
    ...(!isInstalled && helpers.length > 0 ? [`of its operator, only ${some(helpers.map(fullName))} is left`] : []),
    ...replicas,
    ...(workloads.length === 0 && pods.length > 0 ? [`it runs as ${some(pods.map(fullName))}`] : []),
    ...unique([...pods, ...workloads].flatMap((part) => troubleOf(view, part))).slice(0, 3),
    ...leases.slice(0, 3).map((lease) => describeLease(view, lease)),
    ...(lapse > 0 ? [`the Lease lapses in ${age(lapse)}, and the controller then counts as gone`] : []),
    ...(state === 'elsewhere' ? [outside] : []),
    ...(state === 'unseen' ? [unlisted] : []),
  ];
}

/** A pod stays ready while it waits to lead. A Lease that was left when election was turned off shows nothing. */
function hasLostLead(view: View, { leases, pods, workloads }: Traces): boolean {
  if (leases.length === 0 || leases.some((lease) => sinceRenewal(view, lease) < LEASE_WINDOW)) return false;
  const flags = workloads.flatMap(containersOf).flatMap((container) => texts(container, 'args[]'));
  return (
    flags.some((flag) => /^--?(enable-)?leader-elect(ion)?(=true)?$/.test(flag)) ||
    leases.some((lease) => pods.some((pod) => isHeldBy(lease, pod)))
  );
}

const STATUSES = new WeakMap<Traces, ControllerStatus>();

/** With an object, the status of the installation that watches it. `gone` is the same with or without. */
export function statusOf(view: View, controller: Controller, object?: KubeObject): ControllerStatus {
  if (controller.runs === 'built-in')
    return { controller, state: 'running', isSeen: true, evidence: ['it is part of Kubernetes'] };
  const traces = object ? tracesFor(view, controller, object) : tracesOf(view, controller);
  const known = STATUSES.get(traces);
  if (known) return known;
  const state = stateOf(view, controller, traces);
  const lapse = state === 'uninstalled' ? lapsesIn(view, traces) : 0;
  const isRenewed = traces.leases.some((lease) => isCurrent(view, lease));
  const status = {
    controller,
    state,
    isSeen: ['running', 'failing'].includes(state) || (state === 'elsewhere' && isRenewed),
    hasLapsed:
      (state === 'elsewhere'
        ? traces.leases.length > 0 && !isRenewed
        : state === 'running' && hasLostLead(view, traces)) || undefined,
    evidence: evidenceFor(view, controller, state, traces),
    lapsesIn: lapse || undefined,
  };
  STATUSES.set(traces, status);
  return status;
}
