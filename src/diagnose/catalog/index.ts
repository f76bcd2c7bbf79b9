import { matchesGlob } from '../../model/collections.ts';
import type { FinalizerEntry } from '../../model/finalizer.ts';
import { values } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import type { TypeName } from '../../model/ref.ts';
import { DELIVERY } from './delivery.ts';
import { INFRASTRUCTURE } from './infrastructure.ts';
import { KUBERNETES } from './kubernetes.ts';
import { OPERATORS } from './operators.ts';
import { STORAGE } from './storage.ts';

/** The rows that need no provider. The first that matches wins. */
export const CATALOG: readonly FinalizerEntry[] = [
  ...KUBERNETES,
  ...STORAGE,
  ...INFRASTRUCTURE,
  ...DELIVERY,
  ...OPERATORS,
];

/** The rows that may apply to a finalizer on a type. */
export function rowsFor(finalizer: string, type: TypeName, extra: readonly FinalizerEntry[] = []): FinalizerEntry[] {
  return [...extra, ...CATALOG].filter(
    (entry) =>
      entry.finalizers.some((pattern) => matchesGlob(pattern, finalizer)) &&
      (entry.types?.some((pattern) => matchesGlob(pattern, type)) ?? true),
  );
}

export function appliesTo({ when = {} }: FinalizerEntry, object: KubeObject): boolean {
  return Object.entries(when).every(([field, pattern]) =>
    values(object.body, field).some((value) => matchesGlob(pattern, String(value))),
  );
}
