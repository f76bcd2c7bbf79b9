import { placedStake, resourceStakes, type Stake } from '../model/abandoned.ts';
import { type ControllerCause, isNothingOwed } from '../model/cause.ts';
import type { Change } from '../model/change.ts';
import { type Observation, resourcesOf, scopeOf, whyNothingIsOwed } from '../model/cleanup.ts';
import { groupBy } from '../model/collections.ts';
import { isDeleting, type KubeObject } from '../model/object.ts';
import type { Consent, ConsentRequest, Refusal } from '../model/step.ts';
import { age, some } from '../model/words.ts';
import { type CleanupPlan, planCleanup } from './cleanup.ts';
import { abandonStep, changeStep, type Remedy } from './remedy.ts';

function releaseOf(object: KubeObject, finalizer: string): Change {
  return { op: object.finalizers.includes(finalizer) ? 'release' : 'finalize', object, finalizer };
}

function observationOf({ pending }: ControllerCause): Observation | undefined {
  return pending.kind === 'external' ? pending.observation : undefined;
}

function cleanupOf({ pending }: ControllerCause): CleanupPlan | undefined {
  if (pending.kind !== 'external') return undefined;
  return planCleanup({
    ...pending,
    observation: pending.observation ?? { state: 'unknown', reason: 'it was not checked' },
  });
}

function lossOf({ pending, entry }: ControllerCause): string {
  if (pending.kind === 'unsupported') return pending.loses;
  return entry?.loses ?? 'whatever its controller would have cleaned up';
}

function mayLeak(cause: ControllerCause): Stake[] {
  const [{ pending, stakes, unsearched }, observation] = [cause, observationOf(cause)];
  const named = [...stakes, ...(unsearched ? [{ text: unsearched }] : [])];
  if (pending.kind === 'nothing') return named;
  if (pending.kind === 'unsupported' || !observation || observation.state === 'unknown')
    return [{ text: lossOf(cause) }, ...named];
  return [
    ...resourceStakes(observation, ` in ${scopeOf(observation)?.name}`),
    // The garbage collector takes what has an owner.
    ...pending.dependents.filter(({ owners }) => owners.length === 0).map(placedStake),
    ...named,
  ];
}

/** What stays in the cluster can be thousands of objects, so those with one reason share a line. */
function whatStays({ entry }: ControllerCause, observation: Observation | undefined): string[] {
  const groups = groupBy(observation?.spared ?? [], ({ id, reason }) => (entry?.onlyVerifies ? reason : id + reason));
  return [...groups.values()].map((group) => {
    const names = group.map(({ type, name }) => `${type} ${name}`);
    return `This leaves ${some(names, 8)}: ${group[0].reason}.`;
  });
}

const NOT_GONE = {
  running: 'is running, so closeout leaves the finalizer to it',
  failing: 'is failing but still installed, so closeout leaves the finalizer to it',
  'scaled-to-zero': 'is only scaled to zero, and may come back',
  elsewhere: 'may be running outside this cluster',
  unseen: 'may still be running, as some workloads or Leases could not be listed',
  'not-in-file': 'may be running, as the file does not have every workload and Lease',
  uninstalled: 'is probably uninstalled, and only it knows the cleanup',
  gone: 'is gone',
};

function whyLeft({ status, summary, finalizer, pending }: ControllerCause): string {
  if (summary) return summary;
  if (!status) return `no controller was found for ${finalizer} and its cleanup is unknown`;
  const { controller, state, lapsesIn } = status;
  if (state !== 'uninstalled' || pending.kind === 'unsupported') return `${controller.name} ${NOT_GONE[state]}`;
  const doubt = lapsesIn
    ? `counts as gone only once its Lease lapses, in ${age(lapsesIn)}`
    : 'closeout cannot prove that';
  return `${controller.name} is probably uninstalled, but ${doubt}`;
}

function riskOfTakingOver({ pending, entry }: ControllerCause, controller: string): string {
  if (pending.kind !== 'nothing' && !entry?.onlyVerifies) return `closeout does the cleanup in place of ${controller}`;
  const loss = entry?.class === 'bookkeeping' ? `, and skips this cleanup: ${entry.loses}` : '';
  return `closeout removes the finalizer without waiting for ${controller}${loss}`;
}

/** A live controller keeps its finalizer. Only what stands in its way is cleared. */
function leaveToController(cause: ControllerCause, cleanup: CleanupPlan | undefined, abandon: ConsentRequest): Remedy {
  const { object, finalizer, status, pending } = cause;
  const isAlive = status !== undefined && ['running', 'failing', 'elsewhere'].includes(status.state);
  const name = status?.controller.name ?? 'its controller';
  const takeOver: ConsentRequest = {
    flag: 'takeOver',
    name: finalizer,
    risk: riskOfTakingOver(cause, name),
  };
  const itsOwn = resourcesOf(observationOf(cause)).flatMap(
    ({ kept, needsController }) => (needsController && kept) || [],
  );
  const obstacles = (cleanup?.obstacles ?? []).filter((reason) => !itsOwn.includes(reason));
  const isFutile = obstacles.length > 0 || (itsOwn.length > 0 && !cleanup?.steps.length);
  const refusal: Refusal = {
    object,
    reason: whyLeft(cause),
    consent: pending.kind === 'unsupported' || isFutile ? abandon : takeOver,
    advice: cause.advice,
    mayEndSince: isAlive && !cause.summary ? object.deletedAt : undefined,
  };
  const steps = cleanup?.steps.filter(
    ({ action, after }) => isAlive && action.do === 'clean' && action.resource.obstacle && after.length === 0,
  );
  // With no controller to leave them to, these are why only abandoning is offered.
  const alsoBlocked = (isFutile && !isAlive ? (cleanup?.obstacles ?? []) : obstacles).map(
    (reason): Refusal => ({ object, reason, consent: abandon, advice: observationOf(cause)?.advice }),
  );
  return {
    steps: steps?.map((step) => ({ ...step, clearsWay: true })),
    scopes: steps?.length ? cleanup?.scopes : [],
    refusals: [refusal, ...alsoBlocked],
    expectsWrite: isAlive,
  };
}

/** Clean up, verify, release. */
export function remedyFinalizer(cause: ControllerCause, consent: Consent): Remedy {
  const { object, finalizer, status, pending } = cause;
  const release = releaseOf(object, finalizer);
  const [observation, cleanup] = [observationOf(cause), cleanupOf(cause)];
  if (consent.abandon.includes(finalizer))
    return {
      steps: [{ ...abandonStep(release, mayLeak(cause), status?.controller.name), leaves: observation?.spared }],
    };

  const loses = lossOf(cause);
  const abandon: ConsentRequest = {
    flag: 'abandon',
    name: finalizer,
    risk: `at stake: ${loses}`,
    stakes: pending.kind === 'unsupported' ? cause.stakes.map(({ text }) => text) : [],
    stays: mayLeak(cause).flatMap(({ text }) => (text === loses ? [] : text)),
  };
  const isTakenOver = consent.takeOver.includes(finalizer) || observation?.isControllerDone === true;
  // Its controller would do no more than release it.
  const isOnlyToRelease =
    (observation?.state === 'retained' || isNothingOwed(cause)) && !status?.isSeen && !cleanup?.steps.length;
  const isGone = status?.state === 'gone';
  if (!isGone && !isTakenOver && !isOnlyToRelease)
    return leaveToController(cause, cause.isHeld ? undefined : cleanup, abandon);

  const stepFields = { insteadOf: isGone && !isTakenOver ? status.controller : undefined, later: cause.isHeld };
  if (pending.kind === 'nothing') return { steps: [changeStep(release, pending.because, stepFields)] };
  if (pending.kind === 'unsupported' || !cleanup) {
    const reason =
      (pending.kind === 'unsupported' && pending.because) ||
      `closeout cannot do or verify the cleanup behind ${finalizer}`;
    return { refusals: [{ object, reason, consent: abandon, advice: cause.advice }] };
  }
  const { obstacles, scopes, warnings } = cleanup;
  const first = cleanup.steps.map((step) => ({ ...step, ...stepFields }));
  const spared = whatStays(cause, observation);
  const shown = { scopes, warnings: [...warnings, ...spared] };
  if (obstacles.length > 0) {
    return {
      ...shown,
      steps: first,
      refusals: obstacles.map((reason) => ({ object, reason, consent: abandon, advice: observation?.advice })),
    };
  }
  const because =
    first.length > 0 ? `once ${observation?.proof ?? 'they are confirmed gone'}` : whyNothingIsOwed(observation);
  const later = cause.isHeld || pending.dependents.some(isDeleting);
  const retained = observation?.state === 'retained' && isNothingOwed(cause) ? pending.subject : undefined;
  const fields = { ...stepFields, later, retained, leaves: observation?.spared, after: first.map(({ id }) => id) };
  return { ...shown, steps: [...first, changeStep(release, because, fields)] };
}
