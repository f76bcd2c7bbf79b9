import { unique } from '../../model/collections.ts';
import { text } from '../../model/json.ts';
import { isDeleting } from '../../model/object.ts';
import { isDrained, isUnderBudget } from '../../model/pod.ts';
import { placedLabel } from '../../model/ref.ts';
import { clock } from '../../system/clock.ts';
import { external } from './arrange.ts';
import type { Findings } from './cleanup.ts';
import { machineOf } from './cluster-clues.ts';
import { type AwsResource, defined, title } from './resource.ts';
import { listAll, type ObjectView, protectionOf } from './view.ts';

/** Terminating an instance asks no disruption budget, so any pod under one holds it, whatever the budget allows now. */
async function protectedPod(view: ObjectView, node: string, isAwaited: boolean): Promise<string | undefined> {
  const listed = await listAll(view, { type: 'pods', fieldSelector: `spec.nodeName=${node}` });
  const budgets = await listAll(view, { type: 'poddisruptionbudgets.policy' });
  const pods = listed.filter((pod) => text(pod.body, 'spec.nodeName') === node && isDrained(pod));
  const stopping = isAwaited ? undefined : pods.find(({ deletedAt = 0 }) => deletedAt > clock.now());
  if (stopping) return `${placedLabel(stopping)}, which is within its grace period`;
  for (const pod of pods.filter((candidate) => !isDeleting(candidate))) {
    const desired = pod.annotations['karpenter.sh/do-not-disrupt'] ?? pod.annotations['karpenter.sh/do-not-evict'];
    if (desired !== undefined && desired !== 'false') return `${placedLabel(pod)}, which is marked do-not-disrupt`;
    const budget = budgets.find((candidate) => isUnderBudget(pod, candidate));
    if (budget) return `${placedLabel(pod)}, which disruption budget ${budget.name} protects`;
  }
  return undefined;
}

/** One instance to terminate. `objection` is the caller's own reason to keep it. */
export async function termination(
  view: ObjectView,
  machine: AwsResource,
  objection: string | undefined,
): Promise<Findings> {
  const keep = (kept: string | undefined): Findings => ({ resources: [external({ resource: machine, kept })] });
  if (machine.isGoing) return keep(undefined);
  if (objection) return keep(`${title(machine)} ${objection}`);
  const group = machine.tags['aws:autoscaling:groupName'];
  if (group) return keep(`${title(machine)} belongs to Auto Scaling group ${group}, which would replace it`);
  const [{ object, isReleased }, all] = [view, await listAll(view, { type: 'nodes' })];
  const nodes = all.filter((node) => machineOf(node).instanceId === machine.id).map(({ name }) => name);
  const recorded = object.type === 'nodes' ? object.name : text(object.body, 'status.nodeName');
  // A NodeClaim's Node may have gone before its pods, and another instance's may have its name.
  const isAnothers = all.some(
    (node) => node.name === recorded && (machineOf(node).instanceId ?? machine.id) !== machine.id,
  );
  for (const name of unique(defined(...nodes, isAnothers ? undefined : recorded))) {
    // The finalizer's own diagnosis waits for the pods of the Node that its object names.
    const pod = await protectedPod(view, name, !isReleased && name === recorded && nodes.includes(name));
    if (!pod) continue;
    const advice = [{ purpose: 'Drain the node', command: ['kubectl', 'drain', name, '--ignore-daemonsets'] }];
    return { ...keep(`${title(machine)} still runs ${pod}`), advice };
  }
  return keep(await protectionOf(view, machine));
}
