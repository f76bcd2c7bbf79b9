import { placedStake } from '../model/abandoned.ts';
import type { Advice } from '../model/advice.ts';
import type { Cause, ControllerCause, ControllerStatus, PendingCleanup } from '../model/cause.ts';
import type { Change } from '../model/change.ts';
import { type Observation, resourcesOf } from '../model/cleanup.ts';
import { unique } from '../model/collections.ts';
import type { Listing } from '../model/fact.ts';
import { isDeleting, type KubeObject } from '../model/object.ts';
import { some } from '../model/words.ts';
import { type Children, childrenOf, isHeldUp } from './children.ts';
import { adviceFor, adviceToRetry, retryOf, warningsOfCleanup } from './controllers/advice.ts';
import { type Case, likeliestCase } from './controllers/case.ts';
import { quoted } from './controllers/complaints.ts';
import { missingDependency } from './controllers/dependencies.ts';
import { saysAbsent } from './controllers/error-messages.ts';
import { hintsFor } from './controllers/hints.ts';
import { lostObjects } from './controllers/lost-objects.ts';
import { workloadsIn } from './controllers/workloads.ts';
import { explainDrain } from './drain.ts';
import { combined, type Explanation, waitingFor } from './explanation.ts';
import { controllerFor, entryFor } from './finalizer-owner.ts';
import { hindranceIn } from './hindrances/index.ts';
import { holdersOf, inUse } from './holders.ts';
import { isUndecided, pendingCleanupOf, whatWasSeen } from './pending-cleanup.ts';
import { externalIdsOf, idStakes, stakesOf, withWhatWasMade } from './stakes.ts';
import { isTerminating } from './terminating.ts';
import type { View } from './view.ts';

const CODES: Record<ControllerStatus['state'], ControllerCause['code']> = {
  gone: 'controller-gone',
  uninstalled: 'controller-gone',
  unseen: 'controller-gone',
  'not-in-file': 'finalizer-unknown',
  'scaled-to-zero': 'controller-gone',
  failing: 'controller-failing',
  running: 'controller-running',
  elsewhere: 'controller-running',
};

const LOOK_FOR_THE_CONTROLLER: Advice = {
  purpose: 'To confirm, look for the controller in every namespace',
  command: ['kubectl', 'get', 'deployments,statefulsets,daemonsets,pods,leases', '-A'],
};

/** The advice for what is lost ends in another try. */
const LOST_FIRST: Advice = { purpose: 'Its cleanup needs something that is gone, so bring that back first' };

/** What the cleanup found in the way. */
function fromObservation(
  object: KubeObject,
  finalizer: string,
  observation: Observation | undefined,
  isGone: boolean,
): Cause[] {
  const advice = observation?.advice;
  if (observation?.state === 'unknown')
    return (observation.missing ?? []).map((what) => ({
      ...missingDependency(object, finalizer, what, [observation.reason]),
      advice,
    }));
  if (observation?.state !== 'found') return [];
  const evidence = [`in ${observation.scope.name}`];
  const blocking = observation.resources.filter(({ needsController }) => isGone || !needsController);
  return unique(blocking.flatMap(({ kept }) => kept ?? [])).map(
    (reason): Cause => ({ code: 'external-blocked', object, finalizer, reason, evidence, advice }),
  );
}

function obstaclesIn(observation: Observation | undefined): string[] {
  const names = resourcesOf(observation)
    .filter(({ obstacle, kept }) => obstacle && !kept)
    .map(({ type, name }) => `${type} ${name}`);
  return names.length > 0 ? [`blocked by: ${some(names, 10)}`] : [];
}

const NO_CHILDREN: Children = { own: [], referrers: [] };

/** A controller that cannot find what it should delete often takes that for an error, and tries for ever. */
function goneAlready(view: View, { object, complaints }: Case): string[] {
  const [id] = saysAbsent(view, complaints, object) ? externalIdsOf(object) : [];
  return id ? [`the resource with ${id} seems to be gone already`] : [];
}

/** What stays behind if the finalizer is abandoned. `children` is set where only its controller can do the cleanup. */
function stakesFor(
  view: View,
  given: Case,
  pending: PendingCleanup,
  holders: Listing,
  children: Children | undefined,
): Pick<ControllerCause, 'stakes' | 'unsearched'> {
  const { object, entry } = given;
  if (children) {
    const left = whatWasSeen(object, pending, entry).left ?? stakesOf(view, object, entry, children);
    return withWhatWasMade(view, given, [...holders.items.map(placedStake), ...left]);
  }
  if (pending.kind === 'nothing') return { stakes: holders.items.map(placedStake) };
  const ids = pending.kind === 'external' && pending.observation?.state === 'unknown' ? idStakes(object) : [];
  // A built-in cleanup knows what its controller makes. A user's program may know only what is outside.
  return entry?.programs && isDeleting(object) ? withWhatWasMade(view, given, ids) : { stakes: ids };
}

/** Why a controller has not removed its finalizer, and what that finalizer still stands for. */
export function explainFinalizer(view: View, object: KubeObject, finalizer: string): Explanation {
  const inference = controllerFor(view, object, finalizer);
  const entry = entryFor(view, object, finalizer);
  const holders = holdersOf(view, object, entry);
  const held = combined([
    waitingFor(
      holders.items.filter((holder) => isDeleting(holder) || isTerminating(view, holder.namespace)),
      finalizer,
    ),
    { causes: inUse(view, object, finalizer, holders.items) },
    explainDrain(view, object, finalizer),
  ]);
  const isHeld = held.waits.length + held.causes.length > 0;
  const whileHeld: Explanation = {
    ...held,
    stakes: [[finalizer, [...holders.items.map(placedStake), ...idStakes(object)]]],
  };
  if (isHeld && inference.controller?.runs === 'built-in') return whileHeld;
  const [given, { evidence: whyItIs }] = likeliestCase(view, object, finalizer, inference);
  const { status, complaints, hasErrors, log } = given;
  const hindrance = status?.controller.runs === 'built-in' ? undefined : hindranceIn(view, given);
  // A healthy controller that waits for something else is not itself a cause.
  const isHealthy = !hindrance && status?.state === 'running';
  if (isHeld && (isHealthy || (!status && entry?.class === 'guard'))) return whileHeld;

  const pending = pendingCleanupOf(view, object, finalizer, entry, holders);
  // Though nothing is owed, a running controller keeps its finalizer, so what holds it up is still the cause.
  const canCleanUp = pending.kind !== 'unsupported' && !(entry?.onlyVerifies && status?.isSeen);
  const isLeftToController = !canCleanUp && isDeleting(object) && !view.options.isForecast;
  const children = isLeftToController && !isUndecided(pending, holders) ? childrenOf(view, object) : undefined;
  const seen = whatWasSeen(object, pending, entry);
  const { stakes, unsearched } = stakesFor(view, given, pending, holders, children);
  const code = status ? CODES[status.state] : 'finalizer-unknown';
  const awaited = (code !== 'controller-gone' && children) || NO_CHILDREN;
  const waits = [...awaited.own, ...awaited.referrers]
    .filter((child) => isHeldUp(child) && !holders.items.some(({ uid }) => uid === child.uid))
    .map((on) => ({ finalizer, on, isInferred: true }));
  if (waits.length > 0 && isHealthy && !hasErrors) return { waits, stakes: [[finalizer, stakes]] };

  const { observation, dependents = [], scalings = [] } = pending.kind === 'external' ? pending : {};
  const isGone = status?.state === 'gone';
  const lost = lostObjects(view, given, canCleanUp);

  const isUnsure =
    ['unseen', 'not-in-file'].includes(status?.state ?? '') || (!status && workloadsIn(view).gaps.length > 0);
  const remedy = entry?.remedy && !canCleanUp && !hindrance ? [{ purpose: entry.remedy.replace(/\.$/, '') }] : [];
  const hints = [...lost.hints, ...(hindrance ? [] : hintsFor(view, given, awaited))];
  const likelyReason = isHealthy && !hasErrors ? hints.find((hint) => hint.likelyReason)?.likelyReason : undefined;
  const fixes = hindrance?.advice ?? [
    ...remedy,
    ...seen.advice,
    ...(status?.state === 'running' || status?.state === 'elsewhere' ? hints.flatMap((hint) => hint.advice ?? []) : []),
    ...adviceFor(view, given, pending),
  ];
  // What cannot come back makes another try futile. It is told first, so that the answer ends in the way out.
  const lostForGood = lost.causes.filter((one) => one.advice?.some(({ ends }) => ends));
  const mayGoOn = hindrance
    ? !['finalizer-unserved', 'namespace-terminating'].includes(hindrance.code)
    : status?.isSeen && status.controller.runs !== 'built-in' && !view.options.isForecast;
  const advice = [...fixes, ...(mayGoOn ? warningsOfCleanup(view, given, pending) : [])];
  const retry =
    hindrance || isHeld || lostForGood.length > 0 || view.options.isForecast ? undefined : retryOf(view, given);
  const cause: ControllerCause = {
    code: hindrance?.code ?? (code === 'controller-running' && hasErrors ? 'controller-failing' : code),
    summary: hindrance?.summary,
    likelyReason,
    ...{ object, finalizer, entry, status, pending, isHeld, stakes, unsearched },
    evidence: [
      ...(hindrance?.evidence ?? []),
      ...quoted(view, complaints),
      ...(seen.left ? [] : goneAlready(view, given)),
      ...seen.evidence,
      ...hints.map(({ evidence }) => evidence),
      ...(isGone ? [] : obstaclesIn(observation)),
      ...whyItIs,
      ...(status?.evidence ?? []),
      ...log.notes,
    ],
    advice: [
      ...advice,
      ...(!retry ? [] : lost.causes.length > 0 ? [LOST_FIRST] : adviceToRetry(given, retry, likelyReason)),
    ],
    retry: retry && { ...retry, otherAdvice: advice },
    unconfirmed: hindrance?.unconfirmed ?? (isUnsure ? LOOK_FOR_THE_CONTROLLER : undefined),
  };
  const deletions = dependents
    .filter((dependent) => !isDeleting(dependent) && !observation?.areDependentsOptional)
    .map((dependent): Change => ({ op: 'delete', object: dependent }));
  return combined([
    held,
    {
      causes: unique([
        ...lostForGood,
        cause,
        ...fromObservation(object, finalizer, observation, isGone),
        ...lost.causes,
      ]),
      changes: isGone ? [...deletions, ...scalings] : [],
      waits,
    },
    waitingFor(dependents.filter(isDeleting), finalizer),
  ]);
}
