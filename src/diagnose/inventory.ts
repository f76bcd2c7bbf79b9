import { type Named, parseInventoryId } from '../model/inventory-id.ts';
import { at, isObject, type JsonObject, text } from '../model/json.ts';
import type { KubeObject } from '../model/object.ts';
import { splitApiVersion } from '../model/ref.ts';
import { groupOf, isCustom } from './controllers/names.ts';

/** The lists in which operators record what they have applied. */
const LIST =
  /^(inventory|entries|(applied|managed|owned|composed)?_?(resources|objects)|resourceRefs|children|dependents)$/i;
const MOST_DEPTH = 2;

function parseEntry(entry: JsonObject): Named[] {
  const [kind, name] = [text(entry, 'kind'), text(entry, 'name')];
  if (!kind || !name) return [parseInventoryId((text(entry, 'id') ?? '').slice(0, 600)) ?? []].flat();
  const group =
    text(entry, 'group') ?? text(entry, 'apiGroup') ?? splitApiVersion(text(entry, 'apiVersion') ?? '').group;
  return [{ group, kind, namespace: text(entry, 'namespace'), name }];
}

function listsIn(fields: unknown, depth: number): Named[] {
  if (!isObject(fields) || depth > MOST_DEPTH) return [];
  return Object.entries(fields).flatMap(([key, value]) => {
    if (Array.isArray(value)) return LIST.test(key) ? value.filter(isObject).flatMap(parseEntry) : [];
    return /^(last|operation|history|desired)/i.test(key) ? [] : listsIn(value, depth + 1);
  });
}

/** The objects that an operator's object says it has made. */
export function inventoryOf({ type, body }: KubeObject): Named[] {
  if (!isCustom(type)) return [];
  const resourceRefs = at(body, 'spec.resourceRefs') ?? at(body, 'spec.crossplane.resourceRefs');
  return [...listsIn(body?.status, 0), ...listsIn({ resourceRefs }, 0)];
}

/** How it names the other cluster that its inventory is of, if any. */
export function remoteClusterOf({ body }: KubeObject): string | undefined {
  if (at(body, 'spec.kubeConfig'))
    return `kubeConfig ${text(body, 'spec.kubeConfig.secretRef.name') ?? text(body, 'spec.kubeConfig.configMapRef.name')}`;
  const destination = text(body, 'spec.destination.server') ?? text(body, 'spec.destination.name') ?? 'in-cluster';
  return /^(in-cluster|https:\/\/kubernetes\.default\.svc\b.*)$/.test(destination) ? undefined : destination;
}

/** Whether its inventory is of another cluster, where the same names mean other objects. */
export const isRemote = (object: KubeObject): boolean => remoteClusterOf(object) !== undefined;

/** The same for an entry of an inventory and for the object that it lists. */
export function inventoryKey(one: Named | KubeObject): string {
  return ['type' in one ? groupOf(one.type) : one.group, one.kind, one.namespace, one.name].join('/');
}

/** What it has made in this cluster. */
export function localInventoryOf(object: KubeObject): Named[] {
  return isRemote(object) ? [] : inventoryOf(object);
}
