import { converge } from '../engine/converge.ts';
import { type FinishRequest, finish } from '../engine/finish.ts';
import { journaling } from '../engine/history.ts';
import type { Run } from '../engine/run.ts';
import { DEFAULT_TIMEOUT } from '../engine/session.ts';
import type { World } from '../engine/world.ts';
import { unique } from '../model/collections.ts';
import { Failure } from '../model/failure.ts';
import type { ResultOutput } from '../model/output.ts';
import type { Result } from '../model/result.ts';
import { resultJson } from '../report/json.ts';
import { type Line, toned } from '../report/lines.ts';
import { resultLines } from '../report/result.ts';
import { withRestoreCommand } from '../report/temporary.ts';
import { type ApproverOptions, approverFor } from './approver.ts';
import { reportOnInterrupt } from './interrupts.ts';
import { EXIT, print } from './io.ts';
import { emit } from './output.ts';
import { Progress } from './progress.ts';
import { canAsk } from './prompt.ts';
import type { Request } from './request.ts';
import { commandAgain, rerunOf } from './rerun.ts';

/** `finish` works out its own goals. */
type Work = Pick<Run, 'goals' | 'checkFirst'> | { finish: FinishRequest };

export interface ChangeCommand extends ApproverOptions {
  patience?: number;
  revival?: Run['revival'];
  /** What became of the goals, in words. */
  verdict(result: Result): Line[];
  /** Further fields of the JSON output, and further warnings. */
  data?(result: Result): Partial<ResultOutput>;
  /** Whether something is left although the run is complete. */
  isLacking?(result: Result): boolean;
}

/** What every command that changes things does: say where, plan, ask, converge, report. */
export async function runChange(request: Request, world: World, command: ChangeCommand & Work): Promise<number> {
  const { io, flags, invocation } = request;
  if ((flags.output === 'html' || flags.output === 'markdown') && !flags.dryRun)
    throw new Failure(`-o ${flags.output} shows a plan.`, 'Add --dry-run, or use -o json.');
  const identity = world.transport?.identity;
  if (identity) print(io, io.stderr, [[toned('dim', `Context ${identity.context}, server ${identity.server}`)], []]);

  const progress = new Progress(io);
  const journals = journaling(io.env, request.without(), identity);
  const run = {
    consent: { abandon: flags.abandon ?? [], takeOver: flags.takeOver ?? [], exempt: flags.exempt },
    includeData: flags.includeData,
    timeout: (flags.timeout ?? DEFAULT_TIMEOUT) || Infinity,
    patience: command.patience,
    revival: command.revival,
    ...journals,
    approver: {
      ...approverFor(request, progress, command),
      onTemporary: reportOnInterrupt(request, progress, journals.journal.run),
    },
    signal: io.signal,
  };
  const running =
    'finish' in command
      ? finish(world, command.finish, run)
      : converge(world, { ...run, goals: command.goals, checkFirst: command.checkFirst });
  const result = await running
    .catch((error) => Promise.reject(withRestoreCommand(error, invocation)))
    .finally(() => progress.stop());
  if (progress.hasSpoken) print(io, io.stderr, [[]]);

  const needsYes = !flags.yes && !flags.dryRun && !canAsk(io);
  const again = [...commandAgain(request, '--dry-run', '--from', '--output'), ...(needsYes ? ['--yes'] : [])];
  const context = { invocation, again, rerun: rerunOf(request) };
  const complete = result.isComplete && !command.isLacking?.(result);
  await emit<ResultOutput>(request, {
    about: identity,
    page: (pages) => pages.planPage(result, context, complete),
    text: () => resultLines(result, command.verdict(result), context),
    data: () => {
      const [common, own] = [resultJson(result, context), command.data?.(result)];
      return { ...common, complete, ...own, warnings: unique([...common.warnings, ...(own?.warnings ?? [])]) };
    },
  });
  if (result.ending === 'interrupted') return EXIT.interrupted;
  return complete ? EXIT.clean : EXIT.stuck;
}
