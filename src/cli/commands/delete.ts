import type { Selection } from '../../engine/selection.ts';
import { isPartial } from '../../model/fact.ts';
import { placedLabel, targetLabel } from '../../model/ref.ts';
import type { Result } from '../../model/result.ts';
import { counted, some } from '../../model/words.ts';
import { commandLine, shell } from '../../report/commands.ts';
import { unseenLines } from '../../report/gaps.ts';
import { type Line, toned } from '../../report/lines.ts';
import { runChange } from '../change.ts';
import { checkSelectors, selectionOf, uninstallCommand } from '../deletion.ts';
import type { Request } from '../request.ts';
import { withSession } from '../session.ts';

function verdict(
  { deletion, absent, notes, gaps }: Selection,
  lastCommand: string[] | undefined,
  { isComplete, before, after, ending }: Result,
): Line[] {
  const left = after.forecasts.flatMap(({ waves }) => waves).flatMap(({ awaited }) => awaited);
  const gone =
    deletion.targets.length > 0
      ? `Deleted ${counted(deletion.targets.length, 'object')}: ${some(deletion.targets.map(placedLabel))}.`
      : 'Nothing was there to delete.';
  return [
    ...absent.map((target): Line => [`${targetLabel(target)} was not found.`]),
    ...notes.map(({ summary, objects }): Line => [`Note: ${summary}: ${some(objects.map(placedLabel))}.`]),
    ...(isComplete
      ? [lastCommand ? commandLine('The way is clear. Now', shell(lastCommand)) : [toned('green', gone)]]
      : []),
    ...unseenLines([...gaps, ...(isComplete ? before.unseen : [])]),
    ...(left.length > 0 && ending !== 'not-approved'
      ? [[toned('red', `Still there: ${some(left.map(placedLabel))}.`)]]
      : []),
  ];
}

export function run(request: Request): Promise<number> {
  checkSelectors(request);
  return withSession(request, 'consistent', async (session) => {
    const selection = await selectionOf(request, session);
    return runChange(request, session.world, {
      goals: [{ kind: 'deleted', deletion: selection.deletion }],
      // These deletions are new, so a running controller gets all the time there is.
      patience: Infinity,
      isLacking: () => isPartial(selection.gaps),
      verdict: (result) => verdict(selection, uninstallCommand(request, selection), result),
    });
  });
}
