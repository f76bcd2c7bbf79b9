import type { Spared } from './cleanup.ts';
import { type Ref, splitTypeName, typeName } from './ref.ts';

/** An object as an inventory or a manifest names it. */
export interface Named {
  group: string;
  kind: string;
  namespace: string | undefined;
  name: string;
}

/** Flux and cli-utils write `namespace_name_group_Kind`, with two underscores for a colon. */
export function parseInventoryId(id: string): Named | undefined {
  const [namespace, ...rest] = id.split('_');
  const [kind, group = '', name] = [rest.pop(), rest.pop(), rest.join('_').replaceAll('__', ':')];
  return name && kind && /^\w+$/.test(kind) ? { group, kind, namespace: namespace || undefined, name } : undefined;
}

export function describeNamed({ group, kind, namespace, name }: Named): Pick<Spared, 'type' | 'id' | 'name'> {
  const placed = namespace ? `${namespace}/${name}` : name;
  return { type: kind, id: `${typeName(kind, group)}/${placed}`, name: placed };
}

export function namedOf({ type, kind, namespace, name }: Ref): Named {
  return { group: splitTypeName(type).group, kind, namespace, name };
}

/** An object as a list of what is kept shows it. */
export const asSpared = (object: Ref): Pick<Spared, 'type' | 'id' | 'name'> => describeNamed(namedOf(object));
