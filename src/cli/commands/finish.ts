import { mayHaveMissed } from '../../engine/finish.ts';
import { readRevival } from '../../engine/revival.ts';
import { resolvePlacedTargets } from '../../engine/targets.ts';
import type { World } from '../../engine/world.ts';
import type { PlainCause } from '../../model/cause.ts';
import { isPartial } from '../../model/fact.ts';
import { Failure } from '../../model/failure.ts';
import type { Result } from '../../model/result.ts';
import { closeout, commandLine, shell } from '../../report/commands.ts';
import { unseenLines } from '../../report/gaps.ts';
import type { Line } from '../../report/lines.ts';
import { noteLines, tooRecentLines } from '../../report/notes.ts';
import { stuckVerdict } from '../../report/result.ts';
import { cloudUnchecked, notFound } from '../../report/wording.ts';
import { journalConsent } from '../approver.ts';
import { runChange } from '../change.ts';
import { finishRelease, recordOfFlag, recordOfName } from '../helm-release.ts';
import { EXIT, print } from '../io.ts';
import { canAsk } from '../prompt.ts';
import type { Request } from '../request.ts';
import { withSession } from '../session.ts';
import { unstuckGoal } from '../targets.ts';

function checkUsage({ flags, arguments: words }: Request): void {
  if (flags.from !== undefined && !flags.dryRun)
    throw new Failure(
      '--from reads a saved file, so there is no cluster to change.',
      'Add --dry-run to see the plan, or drop --from.',
    );
  if (flags.all) {
    if (words.length > 0) throw new Failure('--all takes no names.', 'Give one or the other.');
    if (flags.namespace === undefined && !flags.allNamespaces)
      throw new Failure('--all needs a namespace.', 'Add -n NAMESPACE, or -A for the whole cluster.');
    if (flags.namespace !== undefined && flags.allNamespaces)
      throw new Failure('-n and -A contradict each other.', 'Give one of them.');
  } else if (
    flags.allNamespaces ||
    flags.selector !== undefined ||
    (flags.olderThan !== undefined && !flags.helmRelease)
  ) {
    throw new Failure('-A, -l and --older-than only apply to --all.', 'Add --all, or drop them and name the objects.');
  }
}

function verdict({ invocation, flags, given }: Request, result: Result): Line[] {
  const { absent, sweeps, roots, notes, unseen } = result.before;
  const resumed =
    sweeps.length > 0 && result.isComplete
      ? [['The cleanup that an earlier run left unfinished is now complete.']]
      : [];
  const scope = given('--namespace', '--selector', '--exclude', '--from');
  const missing = absent.map((target): Line => [notFound(target)]);
  const unchecked = commandLine(
    `${cloudUnchecked(result.before)}. To look for leftovers`,
    shell(closeout(invocation, 'orphans')),
  );
  return [
    ...stuckVerdict(result),
    ...(absent.length > 0 ? [...missing, ...resumed, unchecked] : []),
    ...(flags.all && roots.length + notes.length === 0
      ? [[`Nothing is stuck${isPartial(unseen) ? ', among what could be read' : ''}.`]]
      : []),
    ...noteLines(result.after, invocation),
    ...tooRecentLines(result.after, invocation, scope),
    ...(flags.all && result.isComplete ? unseenLines(result.after.unseen) : []),
  ];
}

/**
 * Each release gets its own plan and question. Without a person to ask, they are only named: a tenant can
 * write a record, and a script's `--yes` was not given for live objects.
 */
async function finishReleases(request: Request, world: World, notes: readonly PlainCause[]): Promise<number> {
  const { flags, io } = request;
  const records = notes.flatMap(({ code, object }) => (code === 'release-stuck' ? object : []));
  let worst: number = EXIT.clean;
  for (const record of flags.yes || flags.output || !canAsk(io) ? [] : records) {
    if (io.signal?.aborted) return EXIT.interrupted;
    print(io, io.stderr, [[]]);
    worst = Math.max(worst, await finishRelease(request, world, record));
  }
  return worst;
}

export function run(request: Request): Promise<number> {
  checkUsage(request);
  const { all } = request.flags;
  return withSession(request, 'consistent', async (session) => {
    const record = (await recordOfFlag(request, session)) ?? (all ? undefined : await recordOfName(request, session));
    if (record) return finishRelease(request, session.world, record);
    const named = all ? [] : resolvePlacedTargets(request.arguments, request.flags.namespace, session);
    const finish = all ? { all: unstuckGoal(request) } : { named, ...journalConsent(request) };
    let notes: PlainCause[] = [];
    const code = await runChange(request, session.world, {
      revival: await readRevival(request.flags, named, session.discovery, request.io.stdin),
      finish,
      verdict(result) {
        notes = result.after.notes;
        return verdict(request, result);
      },
      isLacking: (result) => mayHaveMissed(finish, result),
    });
    return Math.max(code, await finishReleases(request, session.world, notes));
  });
}
