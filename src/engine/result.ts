import type { Advice } from '../model/advice.ts';
import type { Spared } from '../model/cleanup.ts';
import { unique, uniqueBy } from '../model/collections.ts';
import { adviceToComplete, describeTemporary } from '../model/describe.ts';
import type { Goal } from '../model/diagnosis.ts';
import { awaitedIn } from '../model/forecast.ts';
import type { Result } from '../model/result.ts';
import type { Refusal } from '../model/step.ts';
import { restoreCommand, type TemporaryChange } from '../model/temporary-change.ts';
import { restoreStep } from '../plan/temporary.ts';
import { lostLeftovers, removedResources } from './lost-leftovers.ts';
import { hasGivenUp, type Lateness } from './rescue.ts';
import type { StepResults } from './step-results.ts';
import type { TemporaryChanges } from './temporary/temporary.ts';

/** What a run has gathered by its end. `plan` is the last one, and `warnings` and `followUps` are those of all. */
interface Ended extends Pick<Result, 'ending' | 'before' | 'after' | 'plan' | 'warnings'> {
  run: string;
  goals: readonly Goal[];
  followUps: Advice[];
  results: StepResults;
  temporary: TemporaryChanges;
  lateness: Lateness;
}

/** A policy that is set after the call keeps nothing, though the cleanup then answers by it. */
function keptTooLate(outcomes: Result['outcomes']): Spared[] {
  const removed = new Set(removedResources({ outcomes }));
  return outcomes.flatMap(({ step }) => step.leaves ?? []).filter(({ id }) => removed.has(id));
}

function refusalsOf({ ending, goals, before, after, plan, results, temporary, lateness }: Ended): Refusal[] {
  const tried = ending === 'interrupted' ? [] : plan.steps;
  const failed = uniqueBy([...tried, ...temporary.own().map(restoreStep)], ({ id }) => id);
  const isUndone = ({ run }: TemporaryChange): boolean =>
    goals.some((goal) => goal.kind === 'reverted' && goal.run === run);
  return [
    ...(hasGivenUp(before, after) ? [] : plan.refusals),
    ...failed.flatMap((step) => results.refusalFor(step) ?? []),
    ...keptTooLate(results.outcomes()).map(({ type, name, reason }) => ({
      reason: `${type} ${name} is not kept: closeout had deleted it before it read that ${reason}`,
    })),
    ...temporary.unverified(after),
    ...lostLeftovers(goals, { before, after, outcomes: results.outcomes() }),
    ...lateness.refusals(after, results.outcomes()),
    ...adviceToComplete(temporary.shields().filter(isUndone)).map(({ command }) => ({
      reason: 'that run is a rescue, and lifting its shields could lose the disk or the dependents',
      advice: [{ purpose: 'Complete the rescue', command }],
    })),
  ];
}

function followUpsOf({ followUps, results, temporary }: Ended): Advice[] {
  const all = [
    ...adviceToComplete(temporary.shields()),
    ...temporary.inherited().map((change) => ({
      purpose: `From run ${change.run}, ${describeTemporary(change)}. If that run has ended, restore it`,
      command: restoreCommand(change.run),
    })),
    ...results.outcomes().flatMap(({ outcome }) => (outcome.status === 'done' && outcome.followUps) || []),
    ...followUps,
  ];
  return uniqueBy(all, (advice) => JSON.stringify(advice));
}

export function resultOf(ended: Ended): Result {
  const { ending, run, before, after, plan, warnings, results, temporary } = ended;
  const [lost, refusals] = [new Set(keptTooLate(results.outcomes())), refusalsOf(ended)];
  const outcomes = results.outcomes().map(({ step, outcome }) => ({
    step: { ...step, leaves: step.leaves?.filter((one) => !lost.has(one)) },
    outcome,
  }));
  const open = [
    after.roots,
    awaitedIn(after.forecasts),
    after.restorations,
    plan.refusals,
    refusals,
    plan.steps,
    plan.waits,
    temporary.inherited(),
  ];
  return {
    ...{ ending, before, after, outcomes },
    isComplete: ending !== 'interrupted' && open.every(({ length }) => length === 0),
    run: outcomes.length > 0 ? run : undefined,
    plan: { ...plan, refusals, followUps: followUpsOf(ended) },
    warnings: unique([...warnings, ...plan.warnings]),
  };
}
