import { converge } from '../engine/converge.ts';
import { finish, mayHaveMissed } from '../engine/finish.ts';
import { journaling } from '../engine/history.ts';
import { interruptible } from '../engine/interruptible.ts';
import { observe } from '../engine/observe.ts';
import { rescueGoal } from '../engine/rescue.ts';
import { readRevival } from '../engine/revival.ts';
import type { Approver, Run } from '../engine/run.ts';
import { DEFAULT_TIMEOUT, inSession, type Session } from '../engine/session.ts';
import { namespaceCheck, requireReadable, resolvePlacedTargets, resolveTargets } from '../engine/targets.ts';
import type { Goal } from '../model/diagnosis.ts';
import { Failure } from '../model/failure.ts';
import { text } from '../model/json.ts';
import type { ResultOutput } from '../model/output.ts';
import { redactData, redactError } from '../model/redaction.ts';
import { placedLabel } from '../model/ref.ts';
import type { Result } from '../model/result.ts';
import { termsOf } from '../model/step.ts';
import { PROVIDERS } from '../providers/index.ts';
import { flagName } from '../providers/options.ts';
import { closeout, type Invocation } from '../report/commands.ts';
import { diagnosisJson, resultJson, stepJson } from '../report/json.ts';
import { rerunOfFinish } from '../report/rerun.ts';
import { withRestoreCommand } from '../report/temporary.ts';
import { milliseconds, parseRequest } from './request.ts';
import type { ApplyOptions, Cluster, ConnectOptions, Plan, PlanRequest, Scope } from './types.ts';
import { withUnverified } from './unverified.ts';

export type { CauseOutput, DiagnosisOutput, ResultOutput, StepOutput } from '../model/output.ts';
export type { ApplyOptions, Cluster, ConnectOptions, Plan, PlanRequest, Progress, Scope } from './types.ts';

function goalsOf({ targets, namespace, olderThan }: Scope, session: Session): Goal[] {
  // An empty list is an error, and never the whole cluster.
  return targets
    ? resolveTargets(targets, namespace, session).map((target) => ({ kind: 'explained', target }))
    : [{ kind: 'unstuck', namespace, olderThan, withReleases: true }];
}

function invocationOf(options: ConnectOptions): Invocation {
  const flags = (keys: string[]): string[] =>
    keys.flatMap((key) => {
      const value = text(options, key);
      return value ? [flagName(key), value] : [];
    });
  return {
    program: ['closeout'],
    connection: flags(['kubeconfig', 'context', 'as']),
    carried: flags([...PROVIDERS.flatMap((provider) => Object.keys(provider.options)), 'catalog']),
  };
}

async function runFinish(
  session: Session,
  invocation: Invocation,
  request: PlanRequest,
  options: ApplyOptions,
  approver: Approver,
): Promise<ResultOutput> {
  const {
    targets,
    namespace,
    olderThan,
    abandon = [],
    takeOver = [],
    exempt,
    includeData,
    sameCluster,
  } = parseRequest(request);
  const command = [
    request.rescue ? 'rescue' : 'finish',
    ...(targets ?? ['--all']),
    ...(namespace ? ['-n', namespace] : targets ? [] : ['-A']),
  ];

  const named = targets && resolvePlacedTargets(targets, namespace, session);
  const what = named ? { named, sameCluster } : { all: { kind: 'unstuck', namespace, olderThan } as const };
  const start = (run: Omit<Run, 'goals'>): Promise<Result> =>
    request.rescue
      ? converge(session.world, { ...run, goals: [rescueGoal(named ?? [])] })
      : finish(session.world, what, run);
  const result = await start({
    consent: { abandon, takeOver, exempt },
    revival: await readRevival(request, named ?? [], session.discovery, process.stdin),
    includeData,
    timeout: milliseconds('timeout', options.timeout) ?? DEFAULT_TIMEOUT,
    signal: options.signal,
    ...journaling(process.env, command, session.world.transport?.identity),
    approver: {
      ...approver,
      onOutcome: (step, outcome) => options.onProgress?.({ type: 'step', step: redactData(stepJson(step, outcome)) }),
      onWaiting: (waits) =>
        options.onProgress?.({
          type: 'waiting',
          reasons: waits.map(({ object, reason }) => redactData(`${placedLabel(object)}: ${reason}`)),
        }),
    },
  }).catch((error) => Promise.reject(withRestoreCommand(error, invocation)));
  const again = closeout(invocation, ...command);
  const output = resultJson(result, { invocation, again, rerun: rerunOfFinish(again, invocation) });
  return redactData({ ...output, complete: output.complete && !mayHaveMissed(what, result) });
}

async function placeOf({ world: { transport, sameCluster }, defaultNamespace }: Session): Promise<Plan['madeIn']> {
  if (!transport || !sameCluster || !defaultNamespace) return undefined;
  const { context, server } = transport.identity;
  return { context, server, clusterUid: await sameCluster.uid(), namespace: defaultNamespace };
}

/** In another cluster or namespace, all that a plan is about would look gone. */
async function whereItWasMade({ madeIn }: Plan, session: Session): Promise<Session> {
  if (!madeIn) return session;
  if ((await session.world.sameCluster?.isThatOf({ ...madeIn, run: '', startedAt: '', command: [] })) !== 'yes')
    throw new Failure(
      `The plan was made for another cluster, at ${madeIn.server} (context ${madeIn.context}).`,
      'Connect to that one, or make a new plan.',
    );
  return { ...session, defaultNamespace: madeIn.namespace };
}

/** Reaches the cluster that kubectl would. It rejects, with a `nextStep` on the error, if that cannot be done. */
export async function connect(given: ConnectOptions = {}): Promise<Cluster> {
  const options = { ...given };
  const invocation = invocationOf(options);
  const within = <T>(signal: AbortSignal | undefined, work: (session: Session) => Promise<T>): Promise<T> =>
    inSession(options, { env: process.env, stdin: process.stdin, signal }, 'consistent', work).catch((error: unknown) =>
      Promise.reject(redactError(error)),
    );
  const identity = await within(options.signal, async ({ world }) => world.transport?.identity);
  // Each call reads the kubeconfig again, and must not follow `kubectl config use-context`. A pod has no context.
  if (identity?.cluster) options.context = identity.context;
  return {
    diagnose: ({ signal, logs, ...scope } = {}) =>
      within(signal, async (session) => {
        const { diagnosis } = await observe(
          session.world,
          goalsOf(parseRequest(scope), session),
          {
            dryRuns: true,
            accessReviews: true,
            providers: scope.targets !== undefined,
            logs: logs ?? scope.targets !== undefined,
          },
          signal,
        );
        const check = scope.targets ? requireReadable : await namespaceCheck(scope.namespace, session.world);
        check(diagnosis);
        return redactData(diagnosisJson(diagnosis, invocation));
      }),
    plan: ({ signal, ...request }) =>
      within(signal, async (session) => ({
        ...(await runFinish(session, invocation, request, { signal }, { approve: async () => false })),
        request,
        madeIn: await placeOf(session),
      })),
    async apply(made, applyOptions = {}) {
      const { request, steps } = made;
      if (options.from !== undefined)
        throw new Failure('--from reads a saved file, so there is no cluster to change.', 'Connect without `from`.');
      const agreed = new Set(steps.flatMap(termsOf));
      const approve: Approver['approve'] = async (plan) => {
        const added = plan.steps
          .filter(({ action }) => action.do !== 'close')
          .map((step) => redactData(stepJson(step, undefined)))
          .filter((step) => termsOf(step).some((term) => !agreed.has(term)));
        return added.length === 0 || ((await applyOptions.approve?.(added)) ?? false);
      };
      const approver = { approve, isAutomatic: !applyOptions.approve };
      const result = await within(applyOptions.signal, async (session) =>
        runFinish(
          await interruptible(whereItWasMade(made, session), applyOptions.signal),
          invocation,
          request,
          applyOptions,
          approver,
        ),
      );
      return withUnverified(result, made);
    },
  };
}
