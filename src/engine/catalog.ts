import { resolveType } from '../kube/resolve-type.ts';
import { Failure } from '../model/failure.ts';
import type { FinalizerEntry } from '../model/finalizer.ts';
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

/**
 * The rows that come before the built-in catalog's. The user spells types as on the command line.
 * A built-in row's are exact, so one that is not served is not installed, and has no objects.
 */
export function catalogFor({ catalog = [] }: World, discovery: Discovery): FinalizerEntry[] {
  const own = catalog.map(({ heldBy, needs, ...row }) => ({
    ...row,
    ...(heldBy && { heldBy: heldBy.map((rule) => resolved(rule, discovery)) }),
    ...(needs && { needs: needs.map((rule) => resolved(rule, discovery)) }),
  }));
  return [...own, ...PROVIDER_ROWS];
}
