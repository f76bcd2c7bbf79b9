import { requireConfirmed } from '../../engine/gate/journal.ts';
import { readRun } from '../../engine/history.ts';
import { journalFolder } from '../../engine/journal-file.ts';
import { undoing } from '../../engine/undo.ts';
import type { World } from '../../engine/world.ts';
import { cloudWorld } from '../../engine/world.ts';
import { Failure } from '../../model/failure.ts';
import type { RunRecord } from '../../model/journal-record.ts';
import { isDeleting } from '../../model/object.ts';
import { placedLabel } from '../../model/ref.ts';
import type { Result } from '../../model/result.ts';
import { shell } from '../../report/commands.ts';
import { indented, type Line, toned } from '../../report/lines.ts';
import { runChange } from '../change.ts';
import { journalConsent } from '../operator.ts';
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

async function requireSameCluster(
  record: RunRecord,
  { sameCluster, transport }: World,
  request: Request,
): Promise<void> {
  const { run, server, context, clusterUid } = record;
  const match = await sameCluster?.isThatOf(record);
  if (match === 'likely') await requireConfirmed(record, journalConsent(request));
  if (match === 'unnamed' && request.flags.context === undefined)
    throw new Failure(
      `Run ${run} is the controller's, and does not say which cluster it changed.`,
      'Name that cluster with --context.',
    );
  if (match !== 'no') return;
  const here = transport?.identity;
  if (context !== undefined && (server !== here?.server || context !== here?.context))
    throw new Failure(
      `Run ${run} changed ${server} (context ${context}), but this is ${here?.server} (context ${here?.context}).`,
      `Add: ${shell(['--context', context])}`,
    );
  throw new Failure(
    `Run ${run} changed another cluster than the one that now answers at ${here?.server}.`,
    `Connect to the one whose namespace kube-system has the UID ${clusterUid}.`,
  );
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
  // A sweep changes nothing in a cluster, and may have had none.
  if (!record.server && record.steps.every(({ action }) => action === 'clean'))
    return undoIn(cloudWorld({ options: {}, env: request.io.env }));
  return withSession(request, 'consistent', async ({ world }) => {
    await requireSameCluster(record, world, request);
    return undoIn(world);
  });
}
