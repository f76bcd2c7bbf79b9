import type { NodeCause } from '../model/cause.ts';
import { MACHINE } from '../model/cleanup.ts';
import { known } from '../model/fact.ts';
import { count, text, texts, time } from '../model/json.ts';
import { condition, isConditionTrue, isDeleting, isWhole, type KubeObject } from '../model/object.ts';
import { hasEnded } from '../model/pod.ts';
import { argumentsFor, TYPES } from '../model/ref.ts';
import { age } from '../model/words.ts';
import { complaintsAbout } from './controllers/complaints.ts';
import { because, combined, type Explanation, inProgress } from './explanation.ts';
import type { View } from './view.ts';

/** How long after the grace period a kubelet may take to report. */
const KUBELET_ALLOWANCE = 2 * 60_000;

function silence(view: View, node: KubeObject): string {
  const ready = condition(node, 'Ready');
  const since = time(ready, 'lastTransitionTime');
  return ready
    ? `its Ready condition is ${text(ready, 'status')}${since ? `, since ${age(view.now - since)} ago` : ''}`
    : 'it has never reported';
}

/** NotReady does not mean powered off. Only the cloud can say that. */
function machineOf(view: View, node: KubeObject): { hasEnded: boolean; evidence: string[] } {
  const cleanup = view.options.machines?.get(text(node.body, 'spec.providerID')?.split('://')[0] ?? '');
  if (!cleanup || !view.options.providers || !isWhole(node)) return { hasEnded: false, evidence: [] };
  const observation = view.observation({ cleanup, object: node, finalizer: MACHINE });
  if (observation.state === 'gone')
    return { hasEnded: true, evidence: [`its instance is terminated in ${observation.scope.name}`] };
  return { hasEnded: false, evidence: observation.state === 'unknown' && !observation.gap ? [observation.reason] : [] };
}

function unreachable(
  view: View,
  object: KubeObject,
  name: string,
  node: KubeObject | undefined,
  finalizer?: string,
): NodeCause {
  const machine = node && machineOf(view, node);
  const taint = ['kubectl', 'taint', `node/${name}`, 'node.kubernetes.io/out-of-service=nodeshutdown:NoExecute'];
  return {
    code: 'node-unreachable',
    object,
    finalizer,
    node: name,
    hasEnded: machine?.hasEnded ?? false,
    evidence: node
      ? [silence(view, node), ...(machine?.evidence ?? [])]
      : ['the grace period is long over, and the node could not be read'],
    advice: [{ purpose: 'Make sure that it is powered off, then let Kubernetes clear it', command: taint }],
    unconfirmed: node
      ? undefined
      : { purpose: 'To confirm, look at the node', command: ['kubectl', 'get', `node/${name}`] },
  };
}

/** A pod with a grace period has no finalizer for it, yet only its kubelet can end the deletion. */
export function waitsForKubelet(pod: KubeObject): boolean {
  // The API server gives none to a pod that has ended.
  const grace = count(pod.body, 'metadata.deletionGracePeriodSeconds') ?? (hasEnded(pod) ? 0 : undefined);
  return pod.type === 'pods' && isDeleting(pod) && text(pod.body, 'spec.nodeName') !== undefined && grace !== 0;
}

function explainKubelet(view: View, pod: KubeObject, name: string): Explanation {
  const fact = view.object({ type: 'nodes', name });
  const node = known(fact);
  const isOverdue = view.now - (pod.deletedAt ?? view.now) > KUBELET_ALLOWANCE;
  const isSilent = node !== undefined && !isConditionTrue(node, 'Ready');
  if (
    fact.state === 'absent' ||
    (isSilent && texts(node.body, 'spec.taints[].key').includes('node.kubernetes.io/out-of-service'))
  ) {
    return inProgress(pod, undefined, 'the pod collector is about to remove it', [
      `node ${name} is ${node ? 'out of service' : 'gone'}`,
    ]);
  }
  if (isSilent || (!node && isOverdue)) return because(unreachable(view, pod, name, node));
  // A scan or a forecast meets many pods that are only stopping, and reads no Events for those.
  const warnings = isOverdue || view.options.logs ? complaintsAbout(view, pod) : [];
  const cannotKill = warnings.some((warning) => warning.includes('FailedKillPod'));
  const force = {
    purpose: 'Once its containers are stopped on the node',
    command: ['kubectl', 'delete', ...argumentsFor(pod), '--force', '--grace-period=0'],
    ends: true,
  };
  if (!isOverdue && !cannotKill)
    return inProgress(pod, undefined, 'its kubelet is stopping it', [`it runs on node ${name}`]);
  return because({
    code: 'controller-failing',
    object: pod,
    problem: `the kubelet on node ${name} is ready, but has not stopped it`,
    evidence: warnings.length > 0 ? warnings : ['usually a container will not die, or a volume will not unmount'],
    advice: [
      { purpose: "Read its events, then the kubelet's log", command: ['kubectl', 'describe', ...argumentsFor(pod)] },
      ...(cannotKill ? [force] : []),
    ],
    mayPass: true,
  });
}

export function explainNode(view: View, object: KubeObject): Explanation {
  const name = text(object.body, 'spec.nodeName');
  if (!name) return {};
  if (waitsForKubelet(object))
    return combined([explainKubelet(view, object, name), { changes: [{ op: 'delete', object, force: true }] }]);
  const finalizer =
    object.type === TYPES.attachments
      ? object.finalizers.find((held) => held.startsWith('external-attacher/'))
      : undefined;
  const node = finalizer ? known(view.object({ type: 'nodes', name })) : undefined;
  const cause = node && !isConditionTrue(node, 'Ready') && unreachable(view, object, name, node, finalizer);
  // An instance's end does not undo what a driver has set up for it, so that is the finalizer's own matter.
  return cause && !cause.hasEnded ? because(cause) : {};
}
