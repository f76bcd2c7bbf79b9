import { resolveType } from '../kube/resolve-type.ts';
import { Failure } from '../model/failure.ts';
import type { FinalizerEntry, HolderRule } from '../model/finalizer.ts';
import type { Discovery } from '../model/snapshot.ts';
import { PROVIDER_ROWS } from '../providers/index.ts';
import type { World } from './world.ts';

function resolved<Rule extends { type: string }>(rule: Rule, discovery: Discovery): Rule & { unresolved?: string } {
  try {
    return { ...rule, type: resolveType(discovery, rule.type).name };
  } catch (error) {
    if (error instanceof Failure) return { ...rule, unresolved: error.message };
    throw error;
  }
}

/** Reads kubectl's JSONPath spellings: `{.spec.pools[*].name}` is `spec.pools[].name`. */
function plainPath(path: string): string {
  return path
    .trim()
    .replace(/^\{(.*)\}$/, '$1')
    .replace(/^\$?\./, '')
    .replaceAll('[*]', '[]')
    .replaceAll('\\.', '.');
}

const PATH = /^[^\s.[\]{}*$\\]+(\[\])?(\.[^\s.[\]{}*$\\]+(\[\])?)*$/;

function withPlainPaths({ field, equals, where = {}, ...rule }: HolderRule): HolderRule {
  const odd = [field, equals, ...Object.keys(where)].find((path) => path && !PATH.test(plainPath(path)));
  return {
    ...rule,
    ...(field && { field: plainPath(field) }),
    ...(equals && { equals: plainPath(equals) }),
    ...(odd && { unresolved: `"${odd}" is not a path such as spec.pools[].name.` }),
    where: Object.fromEntries(Object.entries(where).map(([path, value]) => [plainPath(path), value])),
    isUsers: true,
  };
}

/**
 * The rows that come before the built-in catalog's. The user spells types as on the command line.
 * A built-in row's are exact, so one that is not served is not installed, and has no objects.
 */
export function catalogFor({ catalog = [] }: World, discovery: Discovery): FinalizerEntry[] {
  const own = catalog.map(({ heldBy, needs, ...row }) => ({
    ...row,
    ...(heldBy && { heldBy: heldBy.map((rule) => resolved(withPlainPaths(rule), discovery)) }),
    ...(needs && { needs: needs.map((rule) => resolved({ ...rule, field: plainPath(rule.field) }, discovery)) }),
  }));
  return [...own, ...PROVIDER_ROWS];
}
