import type { Cause } from '../model/cause.ts';
import { describeAction, sentence } from '../model/describe.ts';
import { awaited, type Diagnosis, rootCauses } from '../model/diagnosis.ts';
import type { RunRecord } from '../model/journal-record.ts';
import { hasRealUid } from '../model/object.ts';
import type { Ref } from '../model/ref.ts';
import type { Result } from '../model/result.ts';
import type { Outcome, Step } from '../model/step.ts';
import { commandOf, type Invocation } from './commands.ts';
import { leaksOf } from './leaks.ts';
import { refusalGroups } from './refusals.ts';
import type { ResultContext } from './result.ts';
import { summaryOf } from './wording.ts';

// Programs rely on these shapes. Fields may be added, and none may change or go.
export const SCHEMA_VERSION = 1;

export function refJson(ref: Ref): object {
  const { apiVersion, kind, namespace, name, uid } = ref;
  return { apiVersion, kind, namespace, name, uid: hasRealUid(ref) ? uid : undefined };
}

export function stamp(time: number | undefined): string | undefined {
  return time === undefined ? undefined : new Date(time).toISOString().replace('.000Z', 'Z');
}

function causeJson(cause: Cause, invocation: Invocation): object {
  const { code, object, finalizer, evidence, advice = [], unconfirmed } = cause;
  return {
    code,
    object: refJson(object),
    finalizer,
    summary: summaryOf(cause),
    evidence,
    confirmed: !unconfirmed,
    advice: [...advice, ...(unconfirmed ? [unconfirmed] : [])].map((entry) => ({
      purpose: entry.purpose,
      command: commandOf(entry, invocation),
    })),
  };
}

export function diagnosisJson(diagnosis: Diagnosis, invocation: Invocation): object {
  const { roots, findings, unseen } = diagnosis;
  return {
    schemaVersion: SCHEMA_VERSION,
    stuck: roots.map((root) => ({
      object: refJson(root.object),
      deletionTimestamp: stamp(root.object.deletedAt),
      waitsFor: awaited(findings, root).map(({ object }) => refJson(object)),
      causes: rootCauses(findings, root).map((cause) => causeJson(cause, invocation)),
    })),
    wouldLeak: leaksOf(diagnosis).found.map(({ place, resource: { type, id, name } }) => ({ place, type, id, name })),
    openGuards: openGuardsJson(diagnosis),
    unseen,
  };
}

function stepJson({ id, action, after }: Step, outcome: Outcome | undefined): object {
  const { verb } = describeAction(action);
  return {
    id,
    action: verb,
    description: sentence(describeAction(action)),
    after,
    object:
      action.do === 'change' ? refJson(action.change.object) : action.do === 'open' ? refJson(action.guard) : undefined,
    resource:
      action.do === 'clean'
        ? { provider: action.owner.provider, type: action.resource.type, id: action.resource.id }
        : undefined,
    mayLeak: action.do === 'change' ? action.mayLeak : undefined,
    status: outcome?.status ?? 'planned',
    reason: outcome && 'reason' in outcome ? outcome.reason : undefined,
  };
}

export function resultJson(
  { ending, isComplete, run, plan, outcomes, after }: Result,
  { again, invocation }: ResultContext,
): object {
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
    refusals: refusalGroups(plan.refusals, again, invocation).map(({ reason, refusals, waysOut }) => ({
      reason,
      objects: refusals.flatMap(({ object }) => (object ? refJson(object) : [])),
      advice: waysOut,
    })),
    remaining: after.roots.map(({ object }) => refJson(object)),
    warnings: plan.warnings,
    followUps: plan.followUps.map((advice) => ({ purpose: advice.purpose, command: commandOf(advice, invocation) })),
    unseen: after.unseen,
  };
}

export function historyJson(runs: readonly RunRecord[]): object {
  return {
    schemaVersion: SCHEMA_VERSION,
    runs: runs.map(({ steps, ending, ...header }) => ({
      ...header,
      ending: ending ?? 'unfinished',
      steps: steps.map(({ at, action, description, finalizer, mayLeak, resource, status, reason }) => ({
        at,
        action,
        description,
        finalizer,
        mayLeak,
        resource,
        status: status ?? 'unknown',
        reason,
      })),
    })),
  };
}

export function openGuardsJson({ openings }: Diagnosis): object[] {
  return openings.map(({ guard, bypass, run, expires }) => ({
    guard: refJson(guard),
    webhook: 'webhook' in bypass ? bypass.webhook : undefined,
    run,
    expires: stamp(expires),
  }));
}
