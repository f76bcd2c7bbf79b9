import { matchesGlob } from '../../model/collections.ts';
import type { FinalizerEntry } from '../../model/finalizer.ts';
import type { TypeName } from '../../model/ref.ts';
import { AWS } from './aws.ts';

/** The first row that matches wins. */
export const CATALOG: readonly FinalizerEntry[] = [...AWS];

export function entryFor(
  finalizer: string,
  type: TypeName,
  extra: readonly FinalizerEntry[] = [],
): FinalizerEntry | undefined {
  return [...extra, ...CATALOG].find(
    (entry) =>
      entry.finalizers.some((pattern) => matchesGlob(pattern, finalizer)) &&
      (entry.types?.some((pattern) => matchesGlob(pattern, type)) ?? true),
  );
}
