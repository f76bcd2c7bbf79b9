import { at } from '../model/json.ts';
import type { KubeObject } from '../model/object.ts';
import { splitApiVersion, TYPES } from '../model/ref.ts';
import { isCustom } from './controllers/names.ts';
import type { View } from './view.ts';

function apiServiceFor({ aside: view }: View, apiVersion: string): KubeObject | undefined {
  const { group, version } = splitApiVersion(apiVersion);
  return view.list({ type: TYPES.apiServices }).items.find(({ name }) => name === `${version}.${group}`);
}

/** The APIService through which another server serves an object. */
export function aggregatedApiOf(view: View, { type, apiVersion }: KubeObject): KubeObject | undefined {
  const apiService = isCustom(type) ? apiServiceFor(view, apiVersion) : undefined;
  return at(apiService?.body, 'spec.service') ? apiService : undefined;
}

/** Kubernetes itself or an aggregated API serves a type of the CRD's name, and those objects are not its instances. */
export function isShadowed(view: View, crd: KubeObject): boolean {
  const type = view.type(crd.name);
  const { body, labels = {} } = (type && apiServiceFor(view, type.apiVersion)) ?? {};
  return Boolean(at(body, 'spec.service')) || labels['kube-aggregator.kubernetes.io/automanaged'] === 'onstart';
}
