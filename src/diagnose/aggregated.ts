import { at } from '../model/json.ts';
import type { KubeObject } from '../model/object.ts';
import { isCustom } from './controllers/names.ts';
import type { View } from './view.ts';

/** The APIService through which another server serves an object. */
export function aggregatedApiOf(view: View, { type, apiVersion }: KubeObject): KubeObject | undefined {
  const apiService = isCustom(type) ? view.aside.apiService(apiVersion).found : undefined;
  return at(apiService?.body, 'spec.service') ? apiService : undefined;
}

/** Kubernetes itself or an aggregated API serves a type of the CRD's name, and those objects are not its instances. */
export function isShadowed(view: View, crd: KubeObject): boolean {
  const type = view.type(crd.name);
  const { body, labels = {} } = (type && view.aside.apiService(type.apiVersion).found) ?? {};
  return Boolean(at(body, 'spec.service')) || labels['kube-aggregator.kubernetes.io/automanaged'] === 'onstart';
}
