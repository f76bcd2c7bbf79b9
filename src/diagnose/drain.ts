import type { Cause } from '../model/cause.ts';
import { groupBy } from '../model/collections.ts';
import { known } from '../model/fact.ts';
import { count, text } from '../model/json.ts';
import { isDeleting, type KubeObject } from '../model/object.ts';
import { isDrained, isUnderBudget } from '../model/pod.ts';
import { argumentsFor, placedLabel } from '../model/ref.ts';
import { some } from '../model/words.ts';
import { combined, type Explanation, waitingFor } from './explanation.ts';
import type { View } from './view.ts';

const KARPENTER = 'karpenter.sh/termination';
const DO_NOT_DISRUPT = 'karpenter.sh/do-not-disrupt';
const DRAINING = [KARPENTER, 'machine.cluster.x-k8s.io', 'machine.machine.openshift.io'];

function nodeOf(view: View, object: KubeObject): string | undefined {
  if (object.type === 'nodes') return object.name;
  if (Object.keys(object.annotations).some((key) => key.endsWith('/exclude-node-draining'))) return undefined;
  const name = text(object.body, 'status.nodeName') ?? text(object.body, 'status.nodeRef.name');
  const node = name ? known(view.object({ type: 'nodes', name })) : undefined;
  // A Machine's node is often in another cluster, and may have a namesake here. EC2 also reuses a name with its address.
  const own = text(object.body, 'spec.providerID') ?? text(object.body, 'status.providerID');
  const its = text(node?.body, 'spec.providerID');
  return own && its && own !== its ? undefined : node?.name;
}

function exhaustedBudgets(view: View, pod: KubeObject): KubeObject[] {
  return view
    .list({ type: 'poddisruptionbudgets.policy', namespace: pod.namespace })
    .items.filter((budget) => isUnderBudget(pod, budget) && !count(budget.body, 'status.disruptionsAllowed'));
}

/** A drain waits for pods to go, and cannot evict those that a budget or an annotation protects. */
export function explainDrain(view: View, object: KubeObject, finalizer: string): Explanation {
  const node = DRAINING.includes(finalizer) ? nodeOf(view, object) : undefined;
  if (!node) return {};
  const { items } = view.list({ type: 'pods', fieldSelector: `spec.nodeName=${node}` });
  const pods = items.filter((pod) => text(pod.body, 'spec.nodeName') === node && isDrained(pod));
  const live = pods.filter((pod) => !isDeleting(pod));
  const common = { code: 'eviction-blocked', object, finalizer } as const;

  const covered = groupBy(
    live.flatMap((pod) => exhaustedBudgets(view, pod).map((budget) => ({ pod, budget }))),
    ({ budget }) => budget.uid,
  );
  const budgets = [...covered.values()].map((group): Cause => {
    const { budget } = group[0];
    const health = `${count(budget.body, 'status.currentHealthy') ?? 0} healthy, ${count(budget.body, 'status.desiredHealthy') ?? 0} wanted`;
    return {
      ...common,
      problem: `${placedLabel(budget)} allows no eviction`,
      evidence: [`it covers ${some(group.map(({ pod }) => pod.name))} on node ${node} (${health})`],
      advice: [
        {
          purpose: 'Add healthy replicas elsewhere, or relax the budget',
          command: ['kubectl', 'edit', ...argumentsFor(budget)],
        },
      ],
    };
  });
  const pinned = live
    .filter(({ annotations }) => finalizer === KARPENTER && annotations[DO_NOT_DISRUPT] === 'true')
    .map(
      (pod): Cause => ({
        ...common,
        problem: `${placedLabel(pod)} may not be disrupted`,
        evidence: [`it runs on node ${node}, with ${DO_NOT_DISRUPT}=true`],
        advice: [
          {
            purpose: 'Wait for it, or let it be evicted',
            command: ['kubectl', 'annotate', ...argumentsFor(pod), `${DO_NOT_DISRUPT}-`],
          },
        ],
      }),
    );
  return combined([{ causes: [...budgets, ...pinned] }, waitingFor(pods.filter(isDeleting), finalizer)]);
}
