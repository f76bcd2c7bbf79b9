import { groupBy } from '../../model/collections.ts';
import type { RunRecord } from '../../model/journal-record.ts';
import { label, type Ref } from '../../model/ref.ts';
import { objectBefore } from '../history.ts';

/** A guard that a run opened, and that the journal shows no run to have closed. */
export interface Unclosed {
  run: RunRecord;
  guard: Ref;
}

export function unclosedIn(runs: readonly RunRecord[], isMeant: (run: string) => boolean): Unclosed[] {
  const closes = runs
    .flatMap(({ steps }) => steps)
    .filter(({ action, status }) => action === 'close' && status === 'done');
  return runs.flatMap((run) => {
    const opens = run.steps.flatMap((step) => {
      // A step with no outcome may have happened.
      const guard = step.action === 'open' && step.status !== 'refused' ? objectBefore(step) : undefined;
      return guard ? [{ guard, at: step.at }] : [];
    });
    if (opens.length === 0 || !isMeant(run.run)) return [];
    return [...groupBy(opens, ({ guard }) => label(guard))].flatMap(([name, group]) => {
      const own = closes.filter(({ id }) => id.startsWith(`close:${name}:${run.run}-`));
      const isClosed = own.length >= group.length && group.every((open) => own.some(({ at }) => at >= open.at));
      return isClosed ? [] : [{ run, guard: group[0].guard }];
    });
  });
}
