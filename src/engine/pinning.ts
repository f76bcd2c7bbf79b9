import { subjectKey } from '../model/cleanup.ts';
import { uniqueBy } from '../model/collections.ts';
import type { Diagnosis, Goal } from '../model/diagnosis.ts';
import { hasRealUid } from '../model/object.ts';
import { type Ref, refOf, targetKey } from '../model/ref.ts';

/** Binds the goals to what an observation has seen, so that a successor of the same name is left alone, and nothing slips out of a deletion. */
export function pinned(goals: readonly Goal[], { roots, absent, forecasts, orphans, removals }: Diagnosis): Goal[] {
  const uids = new Map([
    ...absent.map((target) => [targetKey(target), 'absent'] as const),
    ...roots.filter(({ object }) => hasRealUid(object)).map(({ object }) => [targetKey(object), object.uid] as const),
  ]);
  const awaited = forecasts.flatMap(({ followed }) => followed);
  const orphaned = forecasts.flatMap(({ keeping }) => keeping?.orphaned.map(refOf) ?? []);
  const spared = forecasts.flatMap((forecast) => forecast.spared);
  // What a run has taken on is followed until it has gone, though it may stop looking stuck or left over on the way.
  const followed = new Set(
    goals.flatMap((goal) => (goal.kind === 'gone' ? (goal.uid ?? uids.get(targetKey(goal.target)) ?? []) : [])),
  );
  const taken = [...roots, ...orphans.filter(({ spared }) => !spared)]
    .filter(({ object }) => hasRealUid(object) && !followed.has(object.uid))
    .map(({ object }): Goal => ({ kind: 'gone', target: refOf(object), uid: object.uid }));
  const reasons = removals.map(({ finding, reasons }) => [targetKey(finding.object), reasons] as const);
  return [...goals, ...taken].map((goal) => {
    if (goal.kind === 'gone') return { ...goal, uid: goal.uid ?? uids.get(targetKey(goal.target)) };
    if (goal.kind !== 'deleted' && goal.kind !== 'no-orphans') return goal;
    const planned = new Map([...reasons, ...(goal.planned ?? [])]);
    if (goal.kind === 'no-orphans') return { ...goal, planned };
    const promised = new Set(goal.deletion.spared?.map(({ uid }) => uid));
    const joining = (refs: Ref[]): Ref[] => refs.filter(({ uid }) => !promised.has(uid));
    return {
      ...goal,
      planned,
      accepted: goal.accepted ?? new Set(forecasts.flatMap(({ stakes = [] }) => stakes)),
      deletion: {
        ...goal.deletion,
        early: uniqueBy([...goal.deletion.early, ...joining(awaited)], ({ uid }) => uid),
        orphaned: uniqueBy([...(goal.deletion.orphaned ?? []), ...joining(orphaned)], ({ uid }) => uid),
        spared: uniqueBy([...(goal.deletion.spared ?? []), ...spared], ({ uid }) => uid),
      },
    };
  });
}

/** A cleanup stays superseded for the rest of the run, though the later object may go. */
export function withSuperseded(goals: readonly Goal[], { sweeps }: Diagnosis): Goal[] {
  const subjects = sweeps.flatMap(({ subject }) => (subject.object && subject.superseded ? subject : []));
  const keys = new Set(subjects.map(subjectKey));
  return [
    ...goals.filter((goal) => goal.kind !== 'seen-through' || !keys.has(subjectKey(goal.subject))),
    ...subjects.map((subject): Goal => ({ kind: 'seen-through', subject })),
  ];
}
