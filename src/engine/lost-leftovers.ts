import { resourcesOf, type Spared } from '../model/cleanup.ts';
import { type Diagnosis, type Goal, observationsOf } from '../model/diagnosis.ts';
import { texts } from '../model/json.ts';
import { targetKey } from '../model/ref.ts';
import type { Result } from '../model/result.ts';
import type { Refusal } from '../model/step.ts';

type Ended = Pick<Result, 'before' | 'after' | 'outcomes'>;

const LOST = 'was not deleted, as a later read did not show it to be a leftover';
const PLAN_AGAIN = [{ purpose: 'Plan again', flags: [] }];

/** The ids of the cloud resources that the run has removed, or last saw on their way out. */
export function removedResources({ outcomes }: Pick<Result, 'outcomes'>): string[] {
  return outcomes.flatMap(({ step: { action }, outcome }) =>
    action.do === 'clean' && (outcome.status === 'done' || action.resource.locator.going) ? action.resource.id : [],
  );
}

function inCluster({ before, after }: Ended): Refusal[] {
  const listed = new Set(after.orphans.map(({ object }) => object.uid));
  const live = new Set(after.live.map(({ uid }) => uid));
  const absent = new Set(after.absent.map(targetKey));
  // One that was kept is not followed, so nothing shows that it is still there.
  const lost = before.orphans.filter(
    ({ object, spared }) => !listed.has(object.uid) && (spared ? !absent.has(targetKey(object)) : live.has(object.uid)),
  );
  return [
    ...after.orphans.flatMap(({ object, spared, advice }) =>
      spared ? { object, reason: `it is kept: ${spared}`, advice } : [],
    ),
    ...lost.map(({ object }) => ({ object, reason: `it ${LOST}`, gaps: after.unseen, advice: PLAN_AGAIN })),
  ];
}

function inCloud(names: readonly string[], ended: Ended): Refusal[] {
  const listedIn = (diagnosis: Diagnosis): Omit<Spared, 'reason'>[] =>
    observationsOf(diagnosis).flatMap((seen) => [...resourcesOf(seen), ...(seen.spared ?? [])]);
  const observations = observationsOf(ended.after);
  // That is a refusal already.
  if (observations.some(({ state }) => state === 'unknown')) return [];
  const accountedFor = new Set([...listedIn(ended.after).map(({ id }) => id), ...removedResources(ended)]);
  const lost = listedIn(ended.before).filter(
    ({ id, name }) => !accountedFor.has(id) && (names.includes(id) || names.includes(name)),
  );
  // The names are checked at the start only if the cloud answers then.
  const tried = ended.outcomes.flatMap(({ step: { action } }) => (action.do === 'clean' ? action.resource : []));
  const seen = [...listedIn(ended.before), ...listedIn(ended.after), ...tried].flatMap(({ id, name }) => [id, name]);
  return [
    ...names.filter((word) => !seen.includes(word)).map((word) => ({ reason: `"${word}" is not among the leftovers` })),
    ...observations
      .flatMap(({ spared = [] }) => spared)
      .map(({ type, name, reason }) => ({ reason: `${type} ${name} is kept: ${reason}` })),
    ...lost.map(({ type, name }) => ({ reason: `${type} ${name} ${LOST}`, advice: PLAN_AGAIN })),
  ];
}

/** The named leftovers that may still be there. One also leaves the list if a read fails, or if it is wanted again. */
export function lostLeftovers(goals: readonly Goal[], ended: Ended): Refusal[] {
  if (!goals.some((goal) => goal.kind === 'no-orphans' && goal.only)) return [];
  const names = goals.flatMap((goal) =>
    goal.kind === 'swept' && !goal.subject.object ? texts(goal.subject.sweep, 'only[]') : [],
  );
  return [...inCluster(ended), ...(names.length > 0 ? inCloud(names, ended) : [])];
}
