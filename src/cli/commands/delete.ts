import type { Selection } from '../../engine/selection.ts';
import { uniqueBy } from '../../model/collections.ts';
import { describeGap, isOfMetricsApi, isPartial, type Unseen } from '../../model/fact.ts';
import { awaitedIn, type Deletion, type Effect, noteOf, withoutDestroyed } from '../../model/forecast.ts';
import { placedLabel } from '../../model/ref.ts';
import type { Result } from '../../model/result.ts';
import { ALREADY_GONE } from '../../model/step.ts';
import { counted, some } from '../../model/words.ts';
import { consequencesJson } from '../../report/check.ts';
import { adviceLine, adviceOutput, commandLine, type Invocation, shell } from '../../report/commands.ts';
import { unseenLines } from '../../report/gaps.ts';
import { indented, type Line, toned } from '../../report/lines.ts';
import { type Prediction, predictionsOf, wayPastHelm } from '../../report/predictions.ts';
import { notFound } from '../../report/wording.ts';
import { runChange } from '../change.ts';
import { checkSelectors, selectionOf, skippedWarnings, uninstallCommand } from '../deletion.ts';
import type { Request } from '../request.ts';
import { withSession } from '../session.ts';

const leaksIn = ({ notes }: Selection): boolean => notes.some(({ kind }) => kind === 'leak');

function notesIn({ notes }: Selection, { before }: Result): Effect[] {
  const effects = before.forecasts.flatMap((forecast) => forecast.effects);
  return withoutDestroyed(notes, effects);
}

function replacedNotes({ after }: Result): string[] {
  const names = after.forecasts.flatMap(({ replaced }) => replaced).map(placedLabel);
  return names.length > 0
    ? [`Note: something has created ${some(names)} again, and closeout has left that alone.`]
    : [];
}

/** What `check` would still say of the uninstall. A breakage has been accepted by then. */
function problemsLeft({ installed }: Selection, { after }: Result): Prediction[] {
  return installed
    ? after.forecasts.flatMap(predictionsOf).filter(({ kind }) => kind === 'hang' || kind === 'leak')
    : [];
}

const describeProblem = ({ objects, summary }: Prediction): string => `${some(objects.map(placedLabel))}: ${summary}`;

/** A plan shows these, but there is none when the way is clear already. */
function uninstallNotes({ installed }: Selection, { after, outcomes, isComplete }: Result): Line[] {
  const all = installed && isComplete && outcomes.length === 0 ? after.forecasts.flatMap(predictionsOf) : [];
  return all.filter(({ kind }) => kind === 'note').map((note) => [toned('yellow', `Note: ${describeProblem(note)}.`)]);
}

function handOver(
  problems: Prediction[],
  isAllSeen: boolean,
  uninstall: string[] | undefined,
  instead: Line[],
): Line[] {
  const next = (purpose: string): Line =>
    uninstall
      ? commandLine(purpose, shell(uninstall))
      : [
          `${purpose}, run Helm with a kubeconfig for this cluster and user: these connection flags cannot be passed on.`,
        ];
  if (problems.length === 0)
    return [
      next(
        isAllSeen
          ? 'Nothing blocks the uninstall any more. Now run'
          : 'What could not be read may still block the uninstall. To uninstall anyway',
      ),
    ];
  return [
    [toned('red', `The uninstall still has ${counted(problems.length, 'problem')}:`)],
    ...indented(problems.map((problem) => [describeProblem(problem)])),
    ...(instead.length > 0 ? instead : [next('To uninstall anyway')]),
  ];
}

/** A target that the run has neither deleted nor helped to go is not its work. */
function goneLines({ targets, early }: Deletion, { outcomes }: Result): Line[] {
  if (targets.length === 0) {
    const text =
      early.length > 0 ? `Its dependents have gone: ${some(early.map(placedLabel))}.` : 'Nothing was there to delete.';
    return [[toned('green', text)]];
  }
  const own = new Set(
    outcomes
      .filter(({ outcome }) =>
        outcome.status === 'retry' ? outcome.mayHaveWorked : outcome.status === 'done' && outcome.note !== ALREADY_GONE,
      )
      .flatMap(({ step: { serves, takes = [] } }) => [...serves, ...takes.map(({ uid }) => uid)]),
  );
  const deleted = targets.filter(({ uid }) => own.has(uid)).map(placedLabel);
  const others = targets.filter(({ uid }) => !own.has(uid)).map(placedLabel);
  return [
    ...(deleted.length > 0 ? [`Deleted ${counted(deleted.length, 'object')}: ${some(deleted)}.`] : []),
    ...(others.length > 0 ? [`Deleted by something other than closeout: ${some(others)}.`] : []),
  ].map((text) => [toned('green', text)]);
}

/** The choice of targets, the plan and the word that they have gone each rest on reads of their own. */
function unseenIn({ gaps }: Selection, { before, after }: Result): Unseen[] {
  return uniqueBy([...after.unseen, ...before.unseen, ...gaps], describeGap);
}

function verdict(
  selection: Selection,
  lastCommand: string[] | undefined,
  result: Result,
  invocation: Invocation,
): Line[] {
  const [{ deletion, absent, gaps }, { isComplete, after, ending }] = [selection, result];
  const left = awaitedIn(after.forecasts);
  const unseen = isComplete ? unseenIn(selection, result).filter((gap) => !isOfMetricsApi(gap)) : gaps;
  const pastHelm = after.forecasts.flatMap(wayPastHelm).map((advice) => adviceLine(advice, invocation));
  return [
    ...absent.map((target): Line => [notFound(target)]),
    ...replacedNotes(result).map((note): Line => [toned('yellow', note)]),
    ...uninstallNotes(selection, result),
    ...notesIn(selection, result).flatMap((note): Line[] => [
      [noteOf(note)],
      ...indented((note.advice ?? []).map((advice) => adviceLine(advice, invocation))),
    ]),
    ...(isComplete
      ? selection.installed
        ? handOver(problemsLeft(selection, result), unseen.length === 0, lastCommand, pastHelm)
        : leaksIn(selection) && deletion.targets.length === 0
          ? []
          : goneLines(deletion, result)
      : []),
    ...unseenLines(unseen),
    ...(left.length > 0 && ending !== 'not-approved'
      ? [[toned('red', `Still there: ${some(left.map(placedLabel))}.`)]]
      : []),
  ];
}

export async function run(request: Request): Promise<number> {
  checkSelectors(request);
  return withSession(request, 'consistent', async (session) => {
    const selection = await selectionOf(request, session);
    return runChange(request, session.world, {
      goals: [{ kind: 'deleted', deletion: { ...selection.deletion, managed: request.flags.managed } }],
      // These deletions are new, so a running controller gets all the time there is.
      patience: Infinity,
      isLacking: (result) =>
        isPartial(selection.gaps) || leaksIn(selection) || problemsLeft(selection, result).length > 0,
      verdict: (result) => verdict(selection, uninstallCommand(request, selection), result, request.invocation),
      data: (result) => ({
        consequences: result.before.forecasts.flatMap(consequencesJson),
        unseen: unseenIn(selection, result),
        warnings: [
          ...skippedWarnings(selection),
          ...notesIn(selection, result).map(noteOf),
          ...replacedNotes(result),
          ...(result.isComplete ? problemsLeft(selection, result) : []).map(
            (problem) => `The uninstall still has a problem: ${describeProblem(problem)}.`,
          ),
        ],
        followUps: [...result.plan.followUps, ...notesIn(selection, result).flatMap(({ advice = [] }) => advice)].map(
          (advice) => adviceOutput(advice, request.invocation),
        ),
      }),
    });
  });
}
