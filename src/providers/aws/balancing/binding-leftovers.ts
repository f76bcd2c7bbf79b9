import type { Notes, Spared } from '../../../model/cleanup.ts';
import { describeGap } from '../../../model/fact.ts';
import { at, objects, text, texts } from '../../../model/json.ts';
import { isDeleting } from '../../../model/object.ts';
import { hasEnded } from '../../../model/pod.ts';
import { label, refOf } from '../../../model/ref.ts';
import type { ObjectView } from '../view.ts';
import { listingOf } from '../view.ts';

export interface Tracked extends Pick<Notes, 'dependents' | 'spared'> {
  /** As `ADDRESS:PORT`. Undefined unless the group is shared. */
  targets?: string[];
}

/** The ConfigMap in which the controller tracks this cluster's share of a multi-cluster target group. */
export async function trackedTargetsOf({ object, cluster }: ObjectView): Promise<Tracked> {
  if (at(object.body, 'spec.multiClusterTargetGroup') !== true) return {};
  const name = `aws-lbc-targets-${object.name}`;
  const fact = await cluster.object({ type: 'configmaps', namespace: object.namespace, name });
  if (fact.state === 'absent') return { targets: [] };
  if (fact.state === 'present')
    return { dependents: [refOf(fact.value)], targets: text(fact.value.body, 'data.targets')?.split(',') ?? [] };
  if (fact.gap.reason !== 'forbidden') throw new Error(`${describeGap(fact.gap)} could not be read`);
  const spared = [{ type: 'ConfigMap', id: `${object.namespace}/${name}`, name, reason: 'you may not read it' }];
  return { spared, targets: [] };
}

/** The controller would mark them ready for good. closeout writes no pod's status, so it gives the command. */
export async function gatedPodsOf(view: ObjectView): Promise<Pick<Notes, 'spared' | 'warnings'>> {
  const { object } = view;
  if (text(object.body, 'spec.targetType') !== 'ip') return {};
  const type = `target-health.elbv2.k8s.aws/${object.name}`;
  const { items, gaps } = await listingOf(view, { type: 'pods', namespace: object.namespace });
  const patch = JSON.stringify({ status: { conditions: [{ type, status: 'True' }] } });
  const spared = items
    .filter((pod) => texts(pod.body, 'spec.readinessGates[].conditionType').includes(type))
    .filter((pod) => !isDeleting(pod) && !hasEnded(pod))
    .filter(
      ({ body }) => !objects(body, 'status.conditions[]').some((one) => one.type === type && one.status === 'True'),
    )
    .map(
      ({ uid, name, namespace }): Spared => ({
        type: 'pod',
        id: uid,
        name,
        reason: `it waits on the readiness gate of ${label(object)}. Run \`kubectl patch pod ${name} -n ${namespace} --subresource=status -p '${patch}'\` to let it become ready`,
      }),
    );
  return {
    spared,
    warnings: gaps.map((gap) => `Pods may wait on readiness gate ${type}: ${describeGap(gap)} could not be listed.`),
  };
}
