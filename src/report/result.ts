import { deletions } from '../model/advice.ts';
import { unique } from '../model/collections.ts';
import { adviceToComplete } from '../model/describe.ts';
import { awaitedIn } from '../model/forecast.ts';
import { asSpared } from '../model/inventory-id.ts';
import { placedLabel, type Ref } from '../model/ref.ts';
import type { Result } from '../model/result.ts';
import { counted, some } from '../model/words.ts';
import { adviceLine, commandLine, shell } from './commands.ts';
import { unseenLines } from './gaps.ts';
import { keptLines, mayLeakLines } from './kept.ts';
import { type Line, paragraphs, toned } from './lines.ts';
import { mayLeakOf } from './plan.ts';
import { type RefusalContext, refusalGroups, refusalLines } from './refusals.ts';

export interface ResultContext extends RefusalContext {
  /** This command, as it would go ahead. */
  again: string[];
}

function listed(names: string[], state: string): string {
  return names.length > 3
    ? `${counted(names.length, 'object')} are ${state}: ${some(names)}.`
    : `${some(names)} ${names.length > 1 ? 'are' : 'is'} ${state}.`;
}

/** What has become of the objects that were stuck. */
export function stuckVerdict({ before, after, ending }: Result): Line[] {
  const left = new Set([...after.findings.keys(), ...after.unread.map(({ target }) => target.name)]);
  const gone = before.roots
    .filter(({ object }) => !left.has(object.uid) && !left.has(object.name))
    .map(({ object }) => placedLabel(object));
  const remaining = ending === 'not-approved' ? [] : after.roots.map(({ object }) => placedLabel(object));
  return [
    ...(gone.length > 0 ? [[toned('green', listed(gone, 'gone'))]] : []),
    ...(remaining.length > 0 ? [[toned('red', listed(remaining, 'still there'))]] : []),
  ];
}

/** The same command would pass over a dependent whose owner has gone, and end well. */
function toGoOn(purpose: string, { after: { forecasts } }: Result, { again, rerun }: ResultContext): Line[] {
  const loose = forecasts.flatMap((forecast) => forecast.loose);
  const byName = deletions(purpose, loose).flatMap(({ command = [] }) =>
    rerun.remove ? [rerun.remove(command.slice(2))] : [],
  );
  const isAll = byName.length > 0 && awaitedIn(forecasts).length === loose.length;
  return [...byName, ...(isAll ? [] : [again])].map((command, index) =>
    commandLine(index === 0 ? purpose : 'And then', shell(command)),
  );
}

function endingLines(result: Result, context: ResultContext): Line[] {
  const [{ ending, plan, run, after }, { rerun }] = [result, context];
  if (ending === 'settled') {
    // The commands under the refusals are for their own objects alone.
    const isHeldUp = after.forecasts.length > 0 && plan.refusals.some(({ object }) => object);
    const isMoreToDelete = after.removals.some(({ finding }) =>
      plan.refusals.every(({ object }) => object?.uid !== finding.object.uid),
    );
    return isHeldUp && isMoreToDelete
      ? toGoOn('After that, delete the rest', result, { ...context, again: rerun.whole })
      : [];
  }
  if (ending === 'interrupted') return toGoOn('Interrupted. To continue', result, context);
  if (ending === 'timed-out') {
    const when = ({ uid }: Ref): string => (after.revival?.progress.has(uid) ? ', before the revival was ended' : '');
    const waits = unique(plan.waits.map(({ object, reason }) => `${placedLabel(object)}${when(object)}: ${reason}`));
    return [...waits.slice(0, 5).map((text) => [text]), ...toGoOn('Timed out. To keep waiting', result, context)];
  }
  const state = run ? 'Nothing more was changed' : 'Nothing was changed';
  if (plan.steps.length > 0) return toGoOn(`${state}. To apply the plan`, result, context);
  return plan.waits.length > 0
    ? toGoOn(`${state}. It should end by itself; to wait for it`, result, context)
    : [[`${state}.`]];
}

/** The end of any command that changes things. `verdict` says what became of its goals. */
export function resultLines(result: Result, verdict: Line[], context: ResultContext): Line[] {
  const { plan, outcomes, after, run, isComplete } = result;
  const done = outcomes.filter(({ outcome }) => outcome.status === 'done').map(({ step }) => step);
  const mayLeak = mayLeakOf(done);
  const causes = after.roots.flatMap((root) => root.causes);
  const lost = new Set(causes.flatMap(({ code, object }) => (code === 'not-kept' ? asSpared(object).id : [])));
  return paragraphs(
    [...verdict, ...(run ? [[toned('dim', `Recorded in the journal as run ${run}.`)]] : [])],
    mayLeakLines(mayLeak),
    keptLines(done.flatMap(({ leaves = [] }) => leaves.filter(({ id }) => !lost.has(id)))),
    isComplete ? [] : unseenLines(after.unseen),
    refusalLines(refusalGroups(plan.refusals, after, context)),
    endingLines(result, context),
    // An open rescue is worth knowing of, though this run changed nothing.
    (run ? plan.followUps : adviceToComplete(after.temporaryChanges, after.rescue?.target)).map((advice) =>
      adviceLine(advice, context.invocation),
    ),
  );
}
