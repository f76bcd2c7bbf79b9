import type { ResultOutput } from '../model/output.ts';
import type { Scope } from './types.ts';

/** As for `finish --all`: something may be stuck among the types that could not be listed. */
export function unlessPartial(result: ResultOutput, { targets }: Scope): ResultOutput {
  return !targets && result.unseen.length > 0 ? { ...result, complete: false } : result;
}
