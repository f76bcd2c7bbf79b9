import type { Diagnosis, Goal } from '../model/diagnosis.ts';
import { isPartial } from '../model/fact.ts';
import type { Refusal } from '../model/step.ts';

/** A failed list hides a leftover just as its deletion does. So a named one that has left the list must be seen to be gone. */
export function lostLeftovers(goals: readonly Goal[], before: Diagnosis, after: Diagnosis): Refusal[] {
  if (!goals.some((goal) => goal.kind === 'no-orphans' && goal.only)) return [];
  const listed = new Set(after.orphans.map(({ object }) => object.uid));
  const live = new Set(after.live.map(({ uid }) => uid));
  const reason = 'it was not deleted, as a later read did not show it to be a leftover';
  return before.orphans
    .filter(
      ({ object, spared }) => !listed.has(object.uid) && (spared ? isPartial(after.unseen) : live.has(object.uid)),
    )
    .map(({ object }) => ({ object, reason, gaps: after.unseen, advice: [{ purpose: 'Plan again', flags: [] }] }));
}
