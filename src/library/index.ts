import { converge, type Operator } from '../engine/converge.ts';
import { journalOnDisk } from '../engine/journal-file.ts';
import { observe } from '../engine/observe.ts';
import { goalsToFinish } from '../engine/resume.ts';
import { DEFAULT_TIMEOUT, inSession, type Session } from '../engine/session.ts';
import { namespaceCheck, requireDeleting, requireReadable, resolveTargets } from '../engine/targets.ts';
import type { Goal } from '../model/diagnosis.ts';
import { Failure } from '../model/failure.ts';
import type { ResultOutput } from '../model/output.ts';
import { placedLabel } from '../model/ref.ts';
import type { Invocation } from '../report/commands.ts';
import { diagnosisJson, resultJson, stepJson } from '../report/json.ts';
import type { ApplyOptions, Cluster, ConnectOptions, PlanRequest, Scope } from './types.ts';

export type { CauseOutput, DiagnosisOutput, ResultOutput, StepOutput } from '../model/output.ts';
export type { ApplyOptions, Cluster, ConnectOptions, Plan, PlanRequest, Progress, Scope } from './types.ts';

function goalsOf({ targets, namespace, olderThan }: Scope, session: Session): Goal[] {
  // An empty list is an error, and never the whole cluster.
  return targets
    ? resolveTargets(targets, namespace, session).map((target) => ({ kind: 'gone', target }))
    : [{ kind: 'unstuck', namespace, olderThan }];
}

function invocationOf({ kubeconfig, context, as }: ConnectOptions): Invocation {
  const connection = Object.entries({ kubeconfig, context, as }).flatMap(([name, value]) =>
    value ? [`--${name}`, value] : [],
  );
  return { program: ['closeout'], connection, carried: [] };
}

async function finish(
  session: Session,
  invocation: Invocation,
  request: PlanRequest,
  options: ApplyOptions,
  approve: Operator['approve'],
): Promise<ResultOutput> {
  const { targets, namespace, abandon = [], takeOver = [] } = request;
  const command = ['finish', ...(targets ?? ['--all']), ...(namespace ? ['-n', namespace] : targets ? [] : ['-A'])];

  const check = targets ? requireDeleting : await namespaceCheck(namespace, session);
  const result = await converge(session.world, {
    goals: targets
      ? await goalsToFinish(resolveTargets(targets, namespace, session), session.world, process.env)
      : goalsOf(request, session),
    consent: { abandon, takeOver },
    timeout: options.timeout ?? DEFAULT_TIMEOUT,
    signal: options.signal,
    journal: journalOnDisk(process.env, command, session.world.transport?.identity),
    operator: {
      inspect: (diagnosis, isFirst) => isFirst && check(diagnosis),
      approve,
      onOutcome: (step, outcome) => options.onProgress?.({ type: 'step', step: stepJson(step, outcome) }),
      onWaiting: (waits) =>
        options.onProgress?.({
          type: 'waiting',
          reasons: waits.map(({ object, reason }) => `${placedLabel(object)}: ${reason}`),
        }),
    },
  });
  return resultJson(result, { invocation, again: ['closeout', ...command, ...invocation.connection] });
}

/** Reaches the cluster that kubectl would. It rejects, with a `nextStep` on the error, if that cannot be done. */
export async function connect(options: ConnectOptions = {}): Promise<Cluster> {
  const invocation = invocationOf(options);
  const within = <T>(signal: AbortSignal | undefined, work: (session: Session) => Promise<T>): Promise<T> =>
    inSession(options, { env: process.env, stdin: process.stdin, signal }, 'consistent', work);
  await within(options.signal, async () => {});
  return {
    diagnose: ({ signal, ...scope } = {}) =>
      within(signal, async (session) => {
        const { diagnosis } = await observe(
          session.world,
          goalsOf(scope, session),
          { dryRuns: true, providers: scope.targets !== undefined },
          signal,
        );
        const check = scope.targets ? requireReadable : await namespaceCheck(scope.namespace, session);
        check(diagnosis);
        return diagnosisJson(diagnosis, invocation);
      }),
    plan: ({ signal, ...request }) =>
      within(signal, async (session) => ({
        ...(await finish(session, invocation, request, { signal }, async () => false)),
        request,
      })),
    async apply({ request, steps }, applyOptions = {}) {
      if (options.from !== undefined) throw new Failure('A file cannot be changed.', 'Connect without `from`.');
      const agreed = new Set(steps.map(({ id }) => id));
      const approve: Operator['approve'] = async (plan) => {
        const added = plan.steps.filter(({ id, action }) => !agreed.has(id) && action.do !== 'close');
        return (
          added.length === 0 ||
          ((await applyOptions.approve?.(added.map((step) => stepJson(step, undefined)))) ?? false)
        );
      };
      return within(applyOptions.signal, (session) => finish(session, invocation, request, applyOptions, approve));
    },
  };
}
