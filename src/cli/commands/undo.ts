import { readRun } from '../../engine/history.ts';
import { journalFolder } from '../../engine/journal.ts';
import { undoing } from '../../engine/journal-goals.ts';
import type { World } from '../../engine/world.ts';
import { Failure } from '../../model/failure.ts';
import { isDeleting } from '../../model/object.ts';
import { placedLabel } from '../../model/ref.ts';
import type { Result } from '../../model/result.ts';
import { shell } from '../../report/commands.ts';
import { indented, type Line, toned } from '../../report/lines.ts';
import { runChange } from '../change.ts';
import type { Request } from '../request.ts';
import { withSession } from '../session.ts';

function cannotUndo({ after }: Result, irreversible: string[]): string[] {
  const deleting = after.live.filter(isDeleting);
  return [
    ...irreversible,
    ...deleting.map(
      (object) => `${placedLabel(object)} is still being deleted, and Kubernetes lets no finalizer be put back`,
    ),
  ];
}

function verdict(result: Result, irreversible: string[]): Line[] {
  const wasThere = new Set(result.before.live.map(({ uid }) => uid));
  const left = cannotUndo(result, irreversible);
  const lines = [
    ...result.after.live
      .filter((object) => !isDeleting(object))
      .map(
        (object): Line =>
          wasThere.has(object.uid)
            ? [`${placedLabel(object)} exists, and is left as it is.`]
            : [toned('green', `${placedLabel(object)} is restored, with a new UID.`)],
      ),
    ...(left.length > 0 ? [[toned('yellow', 'This cannot be undone:')], ...indented(left.map((text) => [text]))] : []),
  ];
  return lines.length === 0 && result.isComplete ? [['Nothing of that run is left to undo.']] : lines;
}

export function run(request: Request): Promise<number> {
  const record = readRun(journalFolder(request.io.env), request.arguments[0] ?? '');
  const { goals, irreversible } = undoing(record);
  const undoIn = (world: World): Promise<number> =>
    runChange(request, world, {
      goals,
      verdict: (result) => verdict(result, irreversible),
      data: (result) => ({ irreversible: cannotUndo(result, irreversible) }),
      isLacking: (result) => cannotUndo(result, irreversible).length > 0,
    });
  if (!record.server) return undoIn({ provider: () => Promise.reject(new Error('Undo reaches no provider.')) });
  return withSession(request, 'consistent', ({ world }) => {
    const server = world.transport?.identity.server;
    if (server === record.server) return undoIn(world);
    throw new Failure(
      `Run ${record.run} changed ${record.server}, but this is ${server}.`,
      `Add: ${shell(['--context', record.context ?? ''])}`,
    );
  });
}
