import type { Cause } from '../model/cause.ts';
import { providerOf } from '../model/cleanup.ts';
import { sortBy } from '../model/collections.ts';
import { describeAction, sentence } from '../model/describe.ts';
import { awaited, type Diagnosis, rootCausesIn } from '../model/diagnosis.ts';
import type { RunRecord } from '../model/journal-record.ts';
import { hasRealUid } from '../model/object.ts';
import type {
  CauseOutput,
  DiagnosisOutput,
  HistoryOutput,
  ObjectOutput,
  OpenGuardOutput,
  ResultOutput,
  StepOutput,
} from '../model/output.ts';
import type { Ref } from '../model/ref.ts';
import { placedLabel, targetKey } from '../model/ref.ts';
import type { Result } from '../model/result.ts';
import { type Action, keptBy, type Outcome, type Step } from '../model/step.ts';
import { adviceOutput, type Invocation } from './commands.ts';
import { leaksOf } from './leaks.ts';
import { refusalGroups } from './refusals.ts';
import { rescueOffer } from './rescue.ts';
import type { ResultContext } from './result.ts';
import { sparedOf } from './sweep.ts';
import { cloudUnchecked, notFound, summaryOf } from './wording.ts';

export const SCHEMA_VERSION = 1;

export function refJson(ref: Ref): ObjectOutput {
  const { apiVersion, kind, namespace, name, uid } = ref;
  return { apiVersion, kind, namespace, name, uid: hasRealUid(ref) ? uid : undefined };
}

export function stamp(time: number | undefined): string | undefined {
  return time === undefined ? undefined : new Date(time).toISOString().replace('.000Z', 'Z');
}

function causeJson(cause: Cause, invocation: Invocation): CauseOutput {
  const { code, object, finalizer, evidence, advice = [], unconfirmed } = cause;
  return {
    code,
    object: refJson(object),
    finalizer,
    summary: summaryOf(cause),
    evidence,
    confirmed: !unconfirmed,
    advice: [...advice, ...(unconfirmed ? [unconfirmed] : [])].map((entry) => adviceOutput(entry, invocation)),
  };
}

export function diagnosisJson(diagnosis: Diagnosis, invocation: Invocation): DiagnosisOutput {
  const { roots, findings, notes, tooRecent, unseen } = diagnosis;
  const rootCauses = rootCausesIn(findings);
  return {
    schemaVersion: SCHEMA_VERSION,
    stuck: roots.map((root) => ({
      object: refJson(root.object),
      deletionTimestamp: stamp(root.object.deletedAt),
      waitsFor: sortBy(awaited(findings, root), ({ object }) => targetKey(object)).map(({ object }) => refJson(object)),
      causes: rootCauses(root).map((cause) => causeJson(cause, invocation)),
      rescue: rescueOffer(root, diagnosis).map((advice) => adviceOutput(advice, invocation))[0],
    })),
    notes: notes.length > 0 ? notes.map((note) => causeJson(note, invocation)) : undefined,
    tooRecent: tooRecent.length > 0 ? tooRecent.map(({ object }) => refJson(object)) : undefined,
    wouldLeak: leaksOf(diagnosis).found.map(({ place, resource: { type, id, name } }) => ({ place, type, id, name })),
    openGuards: temporaryChangesJson(diagnosis),
    unseen,
  };
}

/** The step's verb. Programs know the two steps of a webhook's exemption by the names that were released. */
function actionName(action: Action): string {
  const isWebhook =
    action.do === 'open' ? 'webhook' in action.bypass : action.do === 'close' && 'webhook' in action.temporary.bypass;
  return isWebhook ? action.do : describeAction(action).verb;
}

export function stepJson({ id, action, after, leaves, dataAtStake }: Step, outcome: Outcome | undefined): StepOutput {
  return {
    id,
    action: actionName(action),
    description: sentence(describeAction(action)),
    after,
    object:
      action.do === 'change'
        ? refJson(action.change.object)
        : action.do === 'open'
          ? refJson(action.blocker)
          : undefined,
    resource:
      action.do === 'clean'
        ? { provider: providerOf(action.subject), type: action.resource.type, id: action.resource.id }
        : undefined,
    details: action.do === 'open' && action.details?.length ? action.details.map((line) => line.trim()) : undefined,
    mayLeak: action.do === 'change' ? action.mayLeak : undefined,
    dataAtStake: dataAtStake && [...dataAtStake],
    kept: keptBy({ leaves }),
    status: outcome?.status ?? 'planned',
    reason: outcome && 'reason' in outcome ? outcome.reason : undefined,
  };
}

export function resultJson(result: Result, context: ResultContext): ResultOutput {
  const { ending, isComplete, run, plan, warnings, outcomes, before, after } = result;
  const tried = new Set(outcomes.map(({ step }) => step.id));
  return {
    schemaVersion: SCHEMA_VERSION,
    complete: isComplete,
    ending,
    run,
    steps: [
      ...outcomes.map(({ step, outcome }) => stepJson(step, outcome)),
      ...plan.steps.filter(({ id }) => !tried.has(id)).map((step) => stepJson(step, undefined)),
    ],
    refusals: refusalGroups(plan.refusals, after, context).map(({ reason, refusals, waysOut }) => ({
      reason,
      objects: refusals.flatMap(({ object }) => (object ? refJson(object) : [])),
      advice: waysOut,
    })),
    remaining: after.roots.map(({ object }) => refJson(object)),
    kept: sparedOf(result).map(({ type, id, name, reason }) => ({ type, id, name, reason })),
    warnings: [
      ...before.absent.map(notFound),
      ...(before.absent.length > 0 ? [`${cloudUnchecked(before)}.`] : []),
      ...warnings,
      ...after.notes.map(({ object, problem }) => `${placedLabel(object)}: ${problem}.`),
    ],
    followUps: plan.followUps.map((advice) => adviceOutput(advice, context.invocation)),
    unseen: after.unseen,
  };
}

export function historyJson(runs: readonly RunRecord[]): HistoryOutput {
  return {
    schemaVersion: SCHEMA_VERSION,
    runs: runs.map(({ steps, ending, clusterUid: _clusterUid, ...header }) => ({
      ...header,
      ending: ending ?? 'unfinished',
      steps: steps.map(({ at, action, description, finalizer, mayLeak, kept, resource, status, reason }) => ({
        at,
        action,
        description,
        finalizer,
        mayLeak,
        kept,
        resource,
        status: status ?? 'unknown',
        reason,
      })),
    })),
  };
}

export function temporaryChangesJson({ temporaryChanges }: Diagnosis): OpenGuardOutput[] {
  return temporaryChanges.map(({ blocker, bypass, run, expires, rescue }) => ({
    guard: refJson(blocker),
    webhook: 'webhook' in bypass ? bypass.webhook : undefined,
    run,
    expires: rescue ? undefined : stamp(expires),
    rescue: rescue && refJson(rescue),
  }));
}
