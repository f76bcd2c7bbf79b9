import { requireConfirmed } from '../../engine/gate/journal.ts';
import { hasRun, readRun } from '../../engine/history.ts';
import { journalFolder } from '../../engine/journal-file.ts';
import { isOfCloudAlone, removedByOthers, undoing } from '../../engine/undo.ts';
import type { World } from '../../engine/world.ts';
import { cloudWorld } from '../../engine/world.ts';
import type { Diagnosis } from '../../model/diagnosis.ts';
import { isPartial } from '../../model/fact.ts';
import { Failure } from '../../model/failure.ts';
import type { RunRecord } from '../../model/journal-record.ts';
import { isDeleting } from '../../model/object.ts';
import { placedLabel, targetKey } from '../../model/ref.ts';
import type { Result } from '../../model/result.ts';
import { shell } from '../../report/commands.ts';
import { unseenLines } from '../../report/gaps.ts';
import { indented, type Line, toned } from '../../report/lines.ts';
import { journalConsent } from '../approver.ts';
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

function verdict(result: Result, irreversible: string[], released: ReadonlySet<string>): Line[] {
  // Something else may have taken the name since the plan.
  const created = new Set(
    result.outcomes.flatMap(({ step: { action }, outcome }) =>
      action.do === 'change' && outcome.status === 'done' ? targetKey(action.change.object) : [],
    ),
  );
  const left = cannotUndo(result, irreversible);
  const mayLackDependents = result.after.live.some(
    (object) => created.has(targetKey(object)) && released.has(targetKey(object)),
  );
  const lines = [
    ...result.after.live
      .filter((object) => !isDeleting(object))
      .map(
        (object): Line =>
          created.has(targetKey(object))
            ? [toned('green', `${placedLabel(object)} is restored, with a new UID.`)]
            : [`${placedLabel(object)} exists, and is left as it is.`],
      ),
    ...(mayLackDependents ? [['Dependents that the garbage collector deleted, if any, are not restored.']] : []),
    ...(left.length > 0 ? [[toned('yellow', 'This cannot be undone:')], ...indented(left.map((text) => [text]))] : []),
  ];
  return lines.length === 0 && result.isComplete ? [['That run has nothing left to undo.']] : lines;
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
      `Run ${run} was made by the controller, and its journal does not say which cluster it changed.`,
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

/** The records in the cluster say all that this needs, so anyone can run it, on any machine. */
function restoreTemporary(request: Request, run: string): Promise<number> {
  const folder = journalFolder(request.io.env);
  const isFound = ({ temporaryChanges }: Diagnosis): boolean => temporaryChanges.some((change) => change.run === run);
  return withSession(request, 'consistent', async ({ world }) => {
    const record = hasRun(folder, run) ? readRun(folder, run) : undefined;
    const isItsCluster = record !== undefined && (await world.sameCluster?.isThatOf(record)) === 'yes';
    return runChange(request, world, {
      goals: [{ kind: 'reverted', run }],
      // Finding nothing proves nothing in another cluster, or under a mistyped id.
      checkFirst(diagnosis) {
        if (!isItsCluster && !isFound(diagnosis) && !isPartial(diagnosis.unseen))
          throw new Failure(
            `This cluster has no temporary change of run "${run}", and no journal shows that it ran here.`,
            'Check the id and the context. To list what runs have left in place: kubectl closeout scan',
          );
      },
      verdict: ({ isComplete, after }) => {
        if (!isComplete) return [];
        return isPartial(after.unseen)
          ? unseenLines(after.unseen)
          : [[`No temporary change of run ${run} is in place.`]];
      },
      isLacking: ({ after }) => isPartial(after.unseen),
    });
  });
}

export function run(request: Request): Promise<number> {
  if (request.flags.temporary) return restoreTemporary(request, request.arguments[0] ?? '');
  const record = readRun(journalFolder(request.io.env), request.arguments[0] ?? '');
  const { goals, irreversible, released } = undoing(record);
  const undoIn = (world: World): Promise<number> =>
    runChange(request, world, {
      goals,
      verdict: (result) => verdict(result, irreversible, released),
      // As released: complete once all that can be restored has been, whatever cannot.
      data: (result) => ({ complete: result.isComplete, irreversible: cannotUndo(result, irreversible) }),
      isLacking: (result) => cannotUndo(result, irreversible).length > 0,
    });
  if (isOfCloudAlone(record)) return undoIn(cloudWorld({ options: {}, env: request.io.env }));
  return withSession(request, 'consistent', async ({ world }) => {
    await requireSameCluster(record, world, request);
    irreversible.push(...(await removedByOthers(world, record)));
    return undoIn(world);
  });
}
