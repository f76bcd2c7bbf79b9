import { joinListings, type Listing } from '../../model/fact.ts';
import { count, objects, type TextMap, text, textMap, texts } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import type { View } from '../view.ts';

export const WORKLOAD_TYPES = ['deployments.apps', 'statefulsets.apps', 'daemonsets.apps'];
const NAMING_LABELS = ['app.kubernetes.io/name', 'app', 'k8s-app', 'name', 'control-plane'];

/** Deployments, StatefulSets and DaemonSets, in one namespace or all. */
export function workloadsIn(view: View, namespace?: string): Listing {
  return view.once(`workloads|${namespace}`, () =>
    joinListings(WORKLOAD_TYPES.map((type) => view.list({ type, namespace }))),
  );
}

function podSpecPath(object: KubeObject): string {
  return object.type === 'pods' ? 'spec' : 'spec.template.spec';
}

export function podLabels(object: KubeObject): TextMap {
  return object.type === 'pods' ? object.labels : textMap(object.body, 'spec.template.metadata.labels');
}

export function serviceAccountOf(object: KubeObject): string {
  return text(object.body, `${podSpecPath(object)}.serviceAccountName`) ?? 'default';
}

function lastSegment(path: string): string {
  return path.slice(path.lastIndexOf('/') + 1);
}

/** Every name by which a workload or pod may be known: its own, its app labels, its images and its programs. */
export function namesOf(object: KubeObject): string[] {
  const containers = objects(object.body, `${podSpecPath(object)}.containers[]`);
  const labels = podLabels(object);
  return [
    object.name,
    ...NAMING_LABELS.flatMap((key) => [object.labels[key] ?? [], labels[key] ?? []].flat()),
    ...containers.map((container) => lastSegment(text(container, 'image') ?? '').replace(/[:@].*/, '')),
    ...containers.flatMap((container) => texts(container, 'command[]').slice(0, 1).map(lastSegment)),
  ];
}

export function replicasOf(workload: KubeObject): { wanted: number; ready: number } {
  const { body } = workload;
  return workload.type === 'daemonsets.apps'
    ? { wanted: count(body, 'status.desiredNumberScheduled') ?? 0, ready: count(body, 'status.numberReady') ?? 0 }
    : { wanted: count(body, 'spec.replicas') ?? 1, ready: count(body, 'status.readyReplicas') ?? 0 };
}
