import type { Advice } from '../model/advice.ts';
import { unique } from '../model/collections.ts';
import type { Diagnosis, Goal } from '../model/diagnosis.ts';
import { NotRestored } from '../model/failure.ts';
import { awaitedIn, namedIn } from '../model/forecast.ts';
import type { Result } from '../model/result.ts';
import type { Snapshot } from '../model/snapshot.ts';
import { type Consent, isTouch, type Plan, type Refusal, termsOf, USUAL_PATIENCE } from '../model/step.ts';
import { revivalOf } from '../model/temporary-change.ts';
import { some } from '../model/words.ts';
import { plan } from '../plan/plan.ts';
import { backoff } from '../system/backoff.ts';
import { clock } from '../system/clock.ts';
import { Applier } from './apply.ts';
import { BegunCleanups } from './begun.ts';
import { interruptible } from './interruptible.ts';
import { observe } from './observe.ts';
import { pinned, withSuperseded } from './pinning.ts';
import { Lateness } from './rescue.ts';
import { resultOf } from './result.ts';
import type { Run } from './run.ts';
import { StepResults } from './step-results.ts';
import { TemporaryChanges } from './temporary/temporary.ts';
import type { World } from './world.ts';

/** No step starts on an observation older than this, or than three times what the observation took. */
const OBSERVATION_LIFETIME = 10_000;
const FIRST_PAUSE = 250;
const LONGEST_PAUSE = 5000;
const MOST_RECHECKS = 3;
const LONGEST_EXEMPTION = 6 * 3_600_000;
const EXPIRY_MARGIN = 2 * 60_000;
/** In place of the time at which an observation goes stale, once the user has been asked. */
const ASKED = -Infinity;

interface Observed {
  diagnosis: Diagnosis;
  snapshot: Snapshot;
  plan: Plan;
  took: number;
  /** When it is too old to start a step on. A question ends it at once. */
  staleAt: number;
}

class Convergence {
  readonly #world: World;
  readonly #run: Run;
  readonly #results = new StepResults();
  readonly #temporary: TemporaryChanges;
  readonly #applier: Applier;
  readonly #approved = new Set<string>();
  readonly #warnings = new Set<string>();
  readonly #followUps: Advice[] = [];
  readonly #begun = new BegunCleanups();
  readonly #lateness = new Lateness();
  #goals: readonly Goal[];
  #consent: Consent;
  #first: Observed | undefined;
  #last: Observed | undefined;
  #deadline = Infinity;
  #rechecks = 0;
  /** What the last observation awaited, if it left nothing to do or to wait for. */
  #idleOn: string | undefined;
  #seeksRecords: boolean;
  /** When something last went or was touched, which may set a controller going. */
  #lastProgress = -Infinity;

  constructor(world: World, run: Run) {
    this.#world = world;
    this.#run = run;
    this.#goals = run.goals;
    this.#seeksRecords = run.revival !== undefined || run.goals.some(({ kind }) => kind === 'reverted');
    const deleted = run.goals.flatMap((goal) => (goal.kind === 'deleted' ? namedIn(goal.deletion) : []));
    // Nobody watches what a loop's touch would set off.
    this.#consent = { ...run.consent, deleted, touched: run.policy ? undefined : this.#results.touched };
    this.#temporary = new TemporaryChanges(world, {
      run: run.journal.run,
      repeats: run.repeats,
      undoes: run.goals.flatMap((goal) => (goal.kind === 'reverted' ? goal.run : [])),
      earlierRuns: run.earlierRuns,
      secretValues: run.revival?.secretValues,
      onChange: (inPlace) => run.approver.onTemporary?.(inPlace),
    });
    this.#applier = new Applier(world, run.journal, this.#temporary, (step, outcome) => {
      this.#results.record(step, outcome);
      if (isTouch(step) && outcome.status === 'done') this.#lastProgress = clock.elapsed();
      run.approver.onOutcome?.(step, outcome);
    });
  }

  async toTheEnd(): Promise<Result> {
    try {
      const ending = await this.#rounds()
        .catch((error): Result['ending'] => {
          if (!this.#run.signal?.aborted || !this.#last) throw error;
          return 'interrupted';
        })
        .finally(() => this.#applier.restoreAll());
      return this.#result(ending);
    } catch (error) {
      const inPlace = this.#temporary.inPlace();
      throw inPlace.length > 0 ? new NotRestored(error, inPlace) : error;
    }
  }

  async #rounds(): Promise<Result['ending']> {
    this.#run.journal.setCluster(
      await interruptible(Promise.resolve(this.#world.sameCluster?.uid()), this.#run.signal),
    );
    for (let idleRounds = 0; ; ) {
      const observation = await this.#observation();
      if (!(await this.#isApproved(observation))) return 'not-approved';
      this.#deadline = Math.min(this.#deadline, clock.elapsed() + this.#run.timeout);
      this.#begun.note(observation.plan.steps);
      if (observation.staleAt === ASKED && observation.plan.steps.length > 0) continue;

      const ready = this.#results.readyAmong(observation.plan.steps);
      const waits = this.#waits(observation);
      if (ready.length + waits.length > 0) this.#idleOn = undefined;
      else if (!this.#mayBeTorn(observation) && !this.#isWorthARecheck(observation)) return 'settled';
      if (clock.elapsed() >= this.#deadline) return 'timed-out';

      const doneBefore = this.#results.doneCount;
      const due = ready.filter((step) => this.#results.isDue(step));
      const expires =
        observation.snapshot.now + Math.min(this.#deadline - clock.elapsed(), LONGEST_EXEMPTION) + EXPIRY_MARGIN;
      const late = this.#lateness.toNote(observation.diagnosis, () => this.#results.outcomes());
      if (late) await this.#applier.note(late, 'late');
      await this.#applier.run(due, {
        snapshot: observation.snapshot,
        staleAt: observation.staleAt,
        expires,
        signal: this.#run.signal,
      });
      idleRounds = this.#results.doneCount > doneBefore ? 0 : idleRounds + 1;
      if (idleRounds === 0) continue;
      this.#run.approver.onWaiting?.(waits);
      const pause = Math.max(backoff(Math.ceil(idleRounds / 2), FIRST_PAUSE), observation.took);
      await clock.sleep(Math.min(pause, LONGEST_PAUSE, this.#deadline - clock.elapsed()), this.#run.signal);
    }
  }

  async #observation(): Promise<Observed> {
    const { approver, checkFirst, policy, signal, includeData, skipsDryRuns, revival } = this.#run;
    const started = clock.elapsed();
    const options = {
      dryRuns: !skipsDryRuns,
      accessReviews: !policy,
      providers: true,
      cleanups: policy?.cleanups,
      alwaysProbe: this.#results.troubled,
      includeData,
      revival: revival?.request,
      // An error that is only in the log calls for a touch, as `why` says.
      logs: revival !== undefined || (!policy && this.#goals.some(({ kind }) => kind === 'gone' || kind === 'unstuck')),
      seeksRecords: this.#seeksRecords,
      mayAbandon: this.#mayAbandon(),
    };
    const goals = [...this.#goals, ...this.#begun.goals()];
    const { diagnosis: seen, snapshot } = await observe(this.#world, goals, options, signal);
    // In another cluster, all that the run is about would look gone.
    if (this.#first) await interruptible(Promise.resolve(this.#world.sameCluster?.require()), signal);
    const diagnosis = await interruptible(this.#temporary.review(seen, snapshot, !this.#first), signal);
    const took = clock.elapsed() - started;
    let staleAt = clock.now() + Math.max(OBSERVATION_LIFETIME, 3 * took);
    if (!this.#first) checkFirst?.(diagnosis);
    this.#lateness.note(diagnosis);
    this.#seeksRecords ||= diagnosis.temporaryChanges.some(({ bypass }) => revivalOf(bypass));
    this.#goals = withSuperseded(pinned(this.#goals, diagnosis), diagnosis);
    if (this.#last && diagnosis.findings.size < this.#last.diagnosis.findings.size)
      this.#lastProgress = clock.elapsed();
    const allowed = (await policy?.narrow(diagnosis)) ?? diagnosis;
    let planned = plan(allowed, this.#consent);
    const toAsk = ({ refusals, waits, steps }: Plan): Refusal[] => {
      const toTouch = new Set(steps.filter(isTouch).flatMap(({ serves }) => serves));
      return refusals.filter(
        (one) => !toTouch.has(one.object?.uid ?? '') && !this.#isControllersTurn(one, waits, diagnosis),
      );
    };
    for (let granted = await approver.grant?.(toAsk(planned), this.#consent); granted; ) {
      staleAt = ASKED;
      this.#consent = granted;
      planned = plan(allowed, granted);
      granted = await approver.grant?.(toAsk(planned), granted);
    }
    planned = (await policy?.screen(planned, allowed)) ?? planned;
    this.#last = { diagnosis, snapshot, plan: planned, took, staleAt };
    this.#first ??= this.#last;
    this.#followUps.push(...planned.followUps);
    return this.#last;
  }

  #mayAbandon(): boolean {
    const { abandon, granted = [] } = this.#consent;
    return !this.#run.approver.isAutomatic || abandon.length > 0 || granted.some(({ flag }) => flag === 'abandon');
  }

  /** Once the run has changed something, a running controller gets its turn before anyone is asked to take over. */
  #isControllersTurn(
    { object, consent, mayEndSince }: Refusal,
    waits: Plan['waits'],
    { now, findings }: Diagnosis,
  ): boolean {
    if (!object || this.#results.doneCount === 0) return false;
    // The deletion may have yet to reach the object, as in a namespace.
    if (mayEndSince === undefined)
      return (
        consent?.flag === 'takeOver' && waits.length > 0 && findings.get(object.uid)?.object.deletedAt === undefined
      );
    const waited = Math.min(now - mayEndSince, clock.elapsed() - this.#lastProgress);
    return waited < Math.min(this.#run.patience ?? USUAL_PATIENCE, USUAL_PATIENCE);
  }

  async #isApproved(observation: Observed): Promise<boolean> {
    const isFirst = observation === this.#first;
    const steps = observation.plan.steps.filter((step) => termsOf(step).some((term) => !this.#approved.has(term)));
    // Restoring only puts things back, so it needs no second question.
    const needsAsking = isFirst || steps.some(({ action }) => action.do !== 'close' || this.#approved.size === 0);
    // A plan cuts its lists short, which could hide the reason for asking again.
    const added = isFirst
      ? []
      : unique(steps.flatMap(({ dataAtStake = [] }) => dataAtStake)).filter((term) => !this.#approved.has(term));
    const news = added.length > 0 ? [`Since the last plan, this is at stake: ${some(added, 8)}.`] : [];
    const shown = { ...observation.plan, steps, warnings: [...observation.plan.warnings, ...news] };
    if (needsAsking && !(await this.#run.approver.approve(shown, observation.diagnosis, isFirst))) return false;
    if (needsAsking && !this.#run.approver.isAutomatic) observation.staleAt = ASKED;
    for (const term of steps.flatMap(termsOf)) this.#approved.add(term);
    for (const warning of observation.plan.steps.length > 0 ? observation.plan.warnings : []) {
      if (!needsAsking && !this.#warnings.has(warning)) this.#run.approver.onWarning?.(warning);
      this.#warnings.add(warning);
    }
    return true;
  }

  /** What is worth waiting for. A running controller is, if the deletion is new or its way was just cleared. */
  #waits({ plan, diagnosis }: Observed): Plan['waits'] {
    const patience = this.#run.patience ?? USUAL_PATIENCE;
    const isMoving = clock.elapsed() - this.#lastProgress < patience;
    const controllers = plan.refusals.flatMap(({ object, mayEndSince }) => {
      if (!object || mayEndSince === undefined) return [];
      const isWorthIt = isMoving || this.#results.helped.has(object.uid) || diagnosis.now - mayEndSince < patience;
      return isWorthIt ? [{ object, reason: 'its controller has not finished yet' }] : [];
    });
    // If the exemption cannot be made, Kubernetes stays blocked too.
    const isExemptionRefused = plan.steps.some((step) => step.action.do === 'open' && this.#results.isGivenUp(step));
    return isExemptionRefused ? [] : [...plan.waits, ...controllers];
  }

  /**
   * An observation is many reads, and an object that goes between two of them can leave its wave looking stuck. So
   * unless it is refused at the start, a deletion is given up only once two in a row await the same.
   */
  #mayBeTorn(observation: Observed): boolean {
    const { diagnosis, plan } = observation;
    const awaited = awaitedIn(diagnosis.forecasts).map(({ uid, deletedAt }) => `${uid} ${deletedAt}`);
    const before = this.#idleOn;
    this.#idleOn = awaited.sort().join();
    const isRefusedAtOnce = observation === this.#first && plan.refusals.length > 0;
    return awaited.length > 0 && this.#idleOn !== before && !isRefusedAtOnce && clock.elapsed() < this.#deadline;
  }

  /**
   * A read can fail for a moment on what the run itself has done: discovery still lists the type of a
   * deleted CRD. And an object that nothing is seen to hold was most likely caught as it went.
   */
  #isWorthARecheck({ diagnosis, plan }: Observed): boolean {
    const isDeleting = diagnosis.forecasts.length > 0 || this.#goals.some(({ kind }) => kind === 'no-orphans');
    const mayMatter = isDeleting || plan.refusals.length > 0;
    const gaps = [...diagnosis.unread.map(({ gap }) => gap), ...(mayMatter ? diagnosis.unseen : [])];
    const hasFailed = gaps.some(({ reason }) => reason === 'failed');
    const isUnexplained = diagnosis.roots.length > 0 && plan.refusals.length + plan.steps.length === 0;
    return (hasFailed || isUnexplained) && this.#results.doneCount > 0 && this.#rechecks++ < MOST_RECHECKS;
  }

  #result(ending: Result['ending']): Result {
    const [first, last] = [this.#first, this.#last];
    if (!first || !last) throw new Error('A run cannot end before its first observation.');
    return resultOf({
      ...{ ending, run: this.#run.journal.run, goals: this.#goals },
      ...{ before: first.diagnosis, after: last.diagnosis, plan: last.plan },
      ...{ warnings: [...this.#warnings], followUps: this.#followUps },
      ...{ results: this.#results, temporary: this.#temporary, lateness: this.#lateness },
    });
  }
}

/**
 * The one loop behind every command that changes things: observe, plan, ask, run what is ready, observe
 * again. A step runs only when a fresh observation plans it with nothing before it, so no step rests on
 * another's word that it worked.
 */
export async function converge(world: World, run: Run): Promise<Result> {
  let ending = 'failed';
  try {
    const result = await new Convergence(world, run).toTheEnd();
    ending = result.isComplete ? 'complete' : result.ending === 'settled' ? 'refused' : result.ending;
    return result;
  } finally {
    run.journal.end(ending);
  }
}
