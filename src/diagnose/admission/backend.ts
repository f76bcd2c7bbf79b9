import { known } from '../../model/fact.ts';
import { at, objects, text, textMap, texts } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import { hasEnded } from '../../model/pod.ts';
import { fullName } from '../../model/ref.ts';
import { selects } from '../../model/selector.ts';
import { isReady, podLabels, podOf, workloadsIn } from '../controllers/workloads.ts';
import type { View } from '../view.ts';

export interface Backend {
  /** `installed` says nothing of whether it works. */
  state: 'uninstalled' | 'down' | 'installed' | 'unseen';
  evidence: string[];
  /** The Service, and the workloads and pods behind it. */
  parts?: KubeObject[];
  /** What is behind it, if it is down. */
  unready?: { workloads: KubeObject[]; pods: KubeObject[] };
  /** Why one that looks uninstalled may answer all the same. */
  doubt?: string | undefined;
}

/** As for a Service that spans clusters. */
function isFilledByAnother({ labels, body }: KubeObject): boolean {
  const manager = labels['endpointslice.kubernetes.io/managed-by'];
  return manager !== 'endpointslice-controller.k8s.io' && objects(body, 'endpoints[]').length > 0;
}

/** Those that no Deployment stands for, such as an Argo Rollout's. The released roles cannot list them. */
function replicaSetsIn({ aside }: View, namespace: string): KubeObject[] {
  return ['replicasets.apps', 'replicationcontrollers']
    .flatMap((type) => aside.list({ type, namespace }).items)
    .filter(({ owners }) => !owners.some(({ kind }) => kind === 'Deployment'));
}

/** A Service that names its target port sends nothing to a pod that has no port of that name. */
function hasTargetPort(service: KubeObject, port: unknown, object: KubeObject): boolean {
  const name = text(
    objects(service.body, 'spec.ports[]').find((one) => one.port === port),
    'targetPort',
  );
  const named = (field: string): string[] => texts(podOf(object), `spec.${field}[].ports[].name`);
  return name === undefined || ['containers', 'initContainers'].flatMap(named).includes(name);
}

function backendAt(view: View, namespace: string, name: string, port: unknown): Backend {
  const title = `Service ${namespace}/${name}`;
  const service = view.object({ type: 'services', namespace, name });
  if (service.state === 'absent') return { state: 'uninstalled', evidence: [`${title} does not exist`] };
  if (service.state === 'unknown') return { state: 'unseen', evidence: [`${title} could not be read`] };

  const selector = { matchLabels: textMap(service.value.body, 'spec.selector') };
  const elsewhere: Backend = { state: 'installed', evidence: [], parts: [service.value] };
  if (Object.keys(selector.matchLabels).length === 0 || text(service.value.body, 'spec.type') === 'ExternalName')
    return elsewhere;
  const [allWorkloads, allPods] = [workloadsIn(view, namespace), view.list({ type: 'pods', namespace })];
  const isSelected = (workload: KubeObject): boolean => selects(selector, podLabels(workload));
  const workloads = allWorkloads.items.filter(isSelected);
  const pods = allPods.items.filter((pod) => selects(selector, pod.labels) && !hasEnded(pod));
  const ready = [...workloads, ...pods].filter(isReady);
  const withPort = [...workloads, ...pods].filter((one) => hasTargetPort(service.value, port, one));
  if (withPort.some(isReady)) return { state: 'installed', evidence: [], parts: [service.value, ...withPort] };
  const [unready] = withPort;
  if (ready[0] && !unready)
    return {
      state: 'down',
      evidence: [`${title} is backed by ${fullName(ready[0])}, which lacks the port that it names`],
    };
  const behind = unready ?? workloads[0] ?? pods[0] ?? replicaSetsIn(view, namespace).find(isSelected);
  if (behind)
    return {
      state: 'down',
      evidence: [`${title} is backed by ${fullName(behind)}, which is not ready`],
      unready: { workloads, pods },
    };
  if (allWorkloads.gaps.length + allPods.gaps.length > 0)
    return { state: 'unseen', evidence: [`the workloads behind ${title} could not be listed`] };
  // The released roles cannot list these, and must still get past a dead webhook.
  const labelSelector = `kubernetes.io/service-name=${name}`;
  const slices = view.aside.list({ type: 'endpointslices.discovery.k8s.io', namespace, labelSelector });
  if (slices.items.some(isFilledByAnother)) return elsewhere;
  return {
    state: 'uninstalled',
    evidence: [`${title} exists, but has no workload or pod behind it`],
    doubt: slices.gaps[0] && `${title} may have a backend, as its EndpointSlices could not be listed`,
  };
}

/** What stands behind the Service that a webhook, APIService or conversion webhook names. One with a URL counts as installed. */
export function backendOf(view: View, serviceReference: unknown): Backend {
  const [namespace, name] = [text(serviceReference, 'namespace'), text(serviceReference, 'name')];
  if (!namespace || !name) return { state: 'installed', evidence: [] };
  const port = at(serviceReference, 'port') ?? 443;
  return view.once(`backend|${namespace}/${name}:${port}`, () => backendAt(view, namespace, name, port));
}

/** Whether a webhook's `clientConfig` leads to one of these workloads. */
export function isServedBy(view: View, clientConfig: unknown, workloads: readonly KubeObject[]): boolean {
  const [namespace, name] = [text(clientConfig, 'service.namespace'), text(clientConfig, 'service.name')];
  const near = workloads.filter((workload) => workload.namespace === namespace);
  const service = name && near.length > 0 ? known(view.object({ type: 'services', namespace, name })) : undefined;
  const matchLabels = textMap(service?.body, 'spec.selector');
  return Object.keys(matchLabels).length > 0 && near.some((workload) => selects({ matchLabels }, podLabels(workload)));
}
