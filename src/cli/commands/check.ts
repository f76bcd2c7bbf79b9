import { forecastOf } from '../../diagnose/forecast/forecast.ts';
import { interruptible } from '../../engine/interruptible.ts';
import { ask, emptySnapshot } from '../../engine/observe.ts';
import { sortBy, uniqueBy } from '../../model/collections.ts';
import { describeGap, isPartial } from '../../model/fact.ts';
import { Failure } from '../../model/failure.ts';
import { targetLabel } from '../../model/ref.ts';
import { type Check, checkJson, checkLines, isHarmless } from '../../report/check.ts';
import { closeout } from '../../report/commands.ts';
import { checkSelectors, selectionOf } from '../deletion.ts';
import { EXIT } from '../io.ts';
import { emit } from '../output.ts';
import type { Request } from '../request.ts';
import { type Session, withSession } from '../session.ts';

async function checkOf(request: Request, session: Session): Promise<Check> {
  const { invocation, arguments: words } = request;
  const { deletion, notes, gaps, absent, lastCommand } = await selectionOf(request, session);
  // A mistyped name must not pass a gate. A manifest may well list what is not installed.
  if (words.length > 0 && absent[0])
    throw new Failure(`${targetLabel(absent[0])} was not found.`, 'Check the name and -n.');
  const { forecast, unseen } = await ask(
    session.world,
    await emptySnapshot(session.world),
    (view) => ({ forecast: forecastOf(view, deletion), unseen: [...gaps, ...view.gaps] }),
    { dryRuns: true, providers: false },
  );
  return {
    forecast: { ...forecast, effects: [...forecast.effects, ...notes] },
    unseen: sortBy(uniqueBy(unseen, describeGap), describeGap),
    lastCommand,
    deleteCommand: closeout(
      invocation,
      'delete',
      ...words,
      ...request.given('--filename', '--helm-release', '--namespace'),
    ),
    invocation,
  };
}

export function run(request: Request): Promise<number> {
  checkSelectors(request);
  return withSession(request, 'consistent', async (session) => {
    const check = await interruptible(checkOf(request, session), request.io.signal);
    await emit(request, {
      page: (pages) => pages.checkPage(check),
      text: () => checkLines(check),
      data: () => checkJson(check),
    });
    return isHarmless(check.forecast) && !isPartial(check.unseen) ? EXIT.clean : EXIT.stuck;
  });
}
