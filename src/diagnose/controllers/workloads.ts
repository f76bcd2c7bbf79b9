import { joinListings, type Listing } from '../../model/fact.ts';
import { at, count, type JsonObject, objects, type TextMap, text, textMap, texts } from '../../model/json.ts';
import type { Account } from '../../model/need.ts';
import { isConditionTrue, type KubeObject } from '../../model/object.ts';
import { selects } from '../../model/selector.ts';
import type { View } from '../view.ts';

export const WORKLOAD_TYPES = ['deployments.apps', 'statefulsets.apps', 'daemonsets.apps'];
const NAMING_LABELS = ['app.kubernetes.io/name', 'app', 'k8s-app', 'name', 'control-plane'];
const SIDECAR = /(rbac|istio|linkerd|oauth|auth)-proxy|liveness-?probe|config-?reloader/;
const HELPER =
  /(^|-)(webhooks?(-server)?|admission(-controller)?|cainjector|cert-controller|rbac-manager|metrics(-api)?-?server|exporter|dashboard|ui|console)$/;

/** Deployments, StatefulSets and DaemonSets, in one namespace or all. */
export function workloadsIn(view: View, namespace?: string): Listing {
  // A scan asks who has written to none but a stuck one.
  const fewManagers = view.snapshot.freshness === 'cached' || undefined;
  return view.once(`workloads|${namespace ?? ''}`, () =>
    joinListings(WORKLOAD_TYPES.map((type) => view.list({ type, namespace, fewManagers }))),
  );
}

/** The pod itself, or a workload's template. */
export function podOf({ type, body }: KubeObject): unknown {
  return type === 'pods' ? body : at(body, 'spec.template');
}

export function podLabels(object: KubeObject): TextMap {
  return object.type === 'pods' ? object.labels : textMap(podOf(object), 'metadata.labels');
}

export function isPodOf({ type, namespace, body }: KubeObject, pod: KubeObject): boolean {
  const selector = type === 'pods' ? undefined : at(body, 'spec.selector');
  return namespace === pod.namespace && Boolean(selector) && selects(selector, pod.labels);
}

export function accountOf(object: KubeObject): Account {
  return { namespace: object.namespace ?? '', name: text(podOf(object), 'spec.serviceAccountName') ?? 'default' };
}

export function accountName({ namespace, name }: Account): string {
  return `${namespace}/${name}`;
}

/** Without the proxies and probes that run beside a controller. */
export function containersOf(object: KubeObject): JsonObject[] {
  const all = objects(podOf(object), 'spec.containers[]');
  const own = all.filter((container) => !SIDECAR.test(text(container, 'name') ?? ''));
  return own.length > 0 ? own : all;
}

export function imagesOf(object: KubeObject): string[] {
  return containersOf(object).flatMap((container) => text(container, 'image') ?? []);
}

function lastSegment(path: string): string {
  return path.slice(path.lastIndexOf('/') + 1);
}

/** Its name and its app labels. */
export function ownNamesOf(object: KubeObject): string[] {
  const both = [object.labels, podLabels(object)];
  const names = [object.name];
  for (const key of NAMING_LABELS) for (const labels of both) if (labels[key] !== undefined) names.push(labels[key]);
  return names;
}

/** The names of its containers, their images and their programs. Several workloads may share these. */
export function programNamesOf(object: KubeObject): string[] {
  return objects(podOf(object), 'spec.containers[]').flatMap((container) => [
    text(container, 'name') ?? '',
    lastSegment(text(container, 'image') ?? '').replace(/[:@].*/, ''),
    ...texts(container, 'command[]').slice(0, 1).map(lastSegment),
  ]);
}

export function namesOf(object: KubeObject): string[] {
  return [...ownNamesOf(object), ...programNamesOf(object)];
}

/** A part of an operator that often has its image and its account, and removes no finalizer. */
export function isHelper({ name }: KubeObject): boolean {
  return HELPER.test(name);
}

export function replicasOf(workload: KubeObject): { wanted: number; ready: number } {
  const { body } = workload;
  return workload.type === 'daemonsets.apps'
    ? { wanted: count(body, 'status.desiredNumberScheduled') ?? 0, ready: count(body, 'status.numberReady') ?? 0 }
    : { wanted: count(body, 'spec.replicas') ?? 1, ready: count(body, 'status.readyReplicas') ?? 0 };
}

export function isReady(object: KubeObject): boolean {
  return object.type === 'pods' ? isConditionTrue(object, 'Ready') : replicasOf(object).ready > 0;
}

/** Whether a workload or pod is ready, and has the flag by which a CSI sidecar takes a Lease. */
export function isElecting(object: KubeObject): boolean {
  const flags = texts(podOf(object), 'spec.containers[].args[]');
  return isReady(object) && flags.some((flag) => /^--?(enable-)?leader-election(=true)?$/.test(flag));
}
