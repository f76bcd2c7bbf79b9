import { interruptible } from '../../engine/interruptible.ts';
import { forecastFor } from '../../engine/selection.ts';
import type { Session } from '../../engine/session.ts';
import { isPartial } from '../../model/fact.ts';
import { Failure } from '../../model/failure.ts';
import { type Check, checkJson, checkLines } from '../../report/check.ts';
import { closeout } from '../../report/commands.ts';
import { toned } from '../../report/lines.ts';
import { isHarmless } from '../../report/predictions.ts';
import { notFound } from '../../report/wording.ts';
import { checkSelectors, selectionOf, uninstallCommand } from '../deletion.ts';
import { EXIT, print } from '../io.ts';
import { emit } from '../output.ts';
import type { Request } from '../request.ts';
import { withSession } from '../session.ts';

async function checkOf(request: Request, session: Session): Promise<Check> {
  const { invocation, arguments: words } = request;
  const selection = await selectionOf(request, session);
  const [absent] = selection.absent;
  // A mistyped name must not pass a gate. A manifest may well list what is not installed.
  if (words.length > 0 && absent) throw new Failure(notFound(absent), 'Check the name and -n.');
  const misplaced = selection.absent.find(({ isNamespaceMissing }) => isNamespaceMissing);
  if (misplaced) print(request.io, request.io.stderr, [[toned('yellow', notFound(misplaced))]]);
  return {
    ...(await forecastFor(selection, session)),
    lastCommand: uninstallCommand(request, selection),
    deleteCommand: closeout(
      invocation,
      'delete',
      ...words,
      ...request.given('--filename', '--recursive', '--selector', '--helm-release', '--namespace'),
    ),
    invocation,
  };
}

export function run(request: Request): Promise<number> {
  checkSelectors(request);
  return withSession(request, 'consistent', async (session) => {
    const check = await interruptible(checkOf(request, session), request.io.signal);
    await emit(request, {
      about: session.world.transport?.identity,
      page: (pages) => pages.checkPage(check),
      text: () => checkLines(check),
      data: () => checkJson(check),
    });
    return isHarmless(check.forecast) && !isPartial(check.unseen) ? EXIT.clean : EXIT.stuck;
  });
}
