import { at } from '../model/json.ts';
import type { KubeObject } from '../model/object.ts';
import { splitApiVersion, TYPES } from '../model/ref.ts';
import { isCustom } from './controllers/names.ts';
import type { View } from './view.ts';

/** The APIService through which another server serves an object. */
export function aggregatedApiOf(
  { aside: view }: View,
  { type, apiVersion }: Pick<KubeObject, 'type' | 'apiVersion'>,
): KubeObject | undefined {
  const { group, version } = splitApiVersion(apiVersion);
  const all = isCustom(type) ? view.list({ type: TYPES.apiServices }).items : [];
  return all.find(({ name, body }) => name === `${version}.${group}` && at(body, 'spec.service'));
}
