import { uniqueBy } from '../model/collections.ts';
import type { Diagnosis, Goal } from '../model/diagnosis.ts';
import { hasRealUid } from '../model/object.ts';
import { refOf, targetKey } from '../model/ref.ts';

/** Binds the goals to what a look has seen, so that a successor of the same name is left alone, and nothing slips out of a deletion. */
export function pinned(goals: readonly Goal[], { roots, absent, forecasts, orphans }: Diagnosis): Goal[] {
  const uids = new Map([
    ...absent.map((target) => [targetKey(target), 'absent'] as const),
    ...roots.filter(({ object }) => hasRealUid(object)).map(({ object }) => [targetKey(object), object.uid] as const),
  ]);
  const awaited = forecasts.flatMap(({ waves }) => waves).flatMap((wave) => wave.awaited.map(refOf));
  // A leftover is followed until it has gone, though it may stop looking like one on the way.
  const followed = new Set(goals.flatMap((goal) => (goal.kind === 'gone' ? (goal.uid ?? []) : [])));
  const taken = orphans
    .filter(({ object, spared }) => !spared && !followed.has(object.uid))
    .map(({ object }): Goal => ({ kind: 'gone', target: refOf(object), uid: object.uid }));
  return [...goals, ...taken].map((goal) => {
    if (goal.kind === 'gone') return { ...goal, uid: goal.uid ?? uids.get(targetKey(goal.target)) };
    if (goal.kind !== 'deleted') return goal;
    return {
      ...goal,
      deletion: { ...goal.deletion, early: uniqueBy([...goal.deletion.early, ...awaited], ({ uid }) => uid) },
    };
  });
}
