import type { ResultOutput } from '../model/output.ts';

/**
 * If a finalizer is stripped between `plan` and `apply`, its object goes and its resources stay. A stored plan
 * authorises no removal, so they can only be named.
 */
export function withUnverified(result: ResultOutput, { steps }: ResultOutput): ResultOutput {
  if (!result.complete) return result;
  const tried = new Set(result.steps.map(({ id }) => id));
  // A release follows only a read that shows its resources gone.
  const verified = new Set(steps.flatMap(({ id, after }) => (tried.has(id) ? after : [])));
  const unverified = steps.flatMap(({ id, resource }) =>
    resource && !tried.has(id) && !verified.has(id)
      ? `${resource.type} ${resource.id} was in the plan, but this run did not remove it or see it gone, so it may be left.`
      : [],
  );
  return { ...result, warnings: [...result.warnings, ...unverified] };
}
