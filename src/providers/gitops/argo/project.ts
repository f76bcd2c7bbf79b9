import { matchesGlob } from '../../../model/collections.ts';
import { namedOf } from '../../../model/inventory-id.ts';
import { at, type JsonObject, objects, text } from '../../../model/json.ts';
import type { KubeObject } from '../../../model/object.ts';
import type { Reads } from '../../reads.ts';

/** Undefined for a pattern with more than `*` in it, from which nothing is concluded. */
function matches(pattern: string, value: string): boolean | undefined {
  return /[?[\]{}\\!]/.test(pattern) ? undefined : matchesGlob(pattern, value);
}

function covers(rule: JsonObject, object: KubeObject): boolean | undefined {
  const { group, kind, name, namespace } = namedOf(object);
  const parts = [
    matches(text(rule, 'group') ?? '', group),
    matches(text(rule, 'kind') ?? '', kind),
    namespace ? true : matches(text(rule, 'name') ?? '*', name),
  ];
  if (parts.includes(false)) return false;
  return parts.includes(undefined) ? undefined : true;
}

export interface Project {
  object: KubeObject;
  /** A global project may permit more than it does itself. */
  mayInherit: boolean;
}

/**
 * Argo CD deletes only what the AppProject permits. True only where it certainly does not, which its destinations
 * cannot show: a cluster's Secret can add to those.
 */
export function isOutsideProject(object: KubeObject, { object: { body }, mayInherit }: Project): boolean {
  const { namespace } = object;
  const lists = namespace ? 'spec.namespaceResource' : 'spec.clusterResource';
  if (objects(body, `${lists}Blacklist[]`).some((rule) => covers(rule, object))) return true;
  if (mayInherit) return false;
  const allowsAll = namespace !== undefined && !at(body, `${lists}Whitelist`);
  return !allowsAll && objects(body, `${lists}Whitelist[]`).every((rule) => covers(rule, object) === false);
}

export async function projectIn(reads: Reads, home: string, name: string): Promise<Project | undefined> {
  const [object, config] = await Promise.all([
    reads.object({ type: 'appprojects.argoproj.io', namespace: home, name }),
    reads.object({ type: 'configmaps', namespace: home, name: 'argocd-cm' }),
  ]);
  return object && { object, mayInherit: Boolean(text(config?.body, 'data.globalProjects')) };
}
