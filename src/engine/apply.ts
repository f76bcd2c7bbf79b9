import pLimit from 'p-limit';
import { statusOf } from '../diagnose/controllers/controller-status.ts';
import { perform } from '../kube/write.ts';
import type { Controller } from '../model/finalizer.ts';
import { Snapshot } from '../model/snapshot.ts';
import type { Outcome, Step } from '../model/step.ts';
import { outcomeOf } from '../model/step.ts';
import { messageOf } from '../model/words.ts';
import { closeStep } from '../plan/openings.ts';
import type { Journal } from './journal.ts';
import { ask } from './observe.ts';
import { Openings } from './openings.ts';
import { transportOf, type World } from './world.ts';

const STEPS_AT_ONCE = 32;
/** Steps that start within this time of each other share one check of their controller. */
const CHECK_LIFETIME = 1000;

export interface Round {
  /** The look on which the steps rest. */
  snapshot: Snapshot;
  /** When that look is too old to start another step on. */
  staleAt: number;
  /** When any guard opened now may be closed by another run, by the API server's clock. */
  expires: number;
  signal: AbortSignal | undefined;
}

/** Carries out steps: journal, last check, call, journal. */
export class Applier {
  readonly #world: World;
  readonly #journal: Journal;
  readonly #openings: Openings;
  readonly #onOutcome: (step: Step, outcome: Outcome) => void;
  #checks = new Map<string, { validUntil: number; isGone: Promise<boolean> }>();

  constructor(world: World, journal: Journal, onOutcome: (step: Step, outcome: Outcome) => void) {
    this.#world = world;
    this.#journal = journal;
    this.#openings = new Openings(world, journal.run);
    this.#onOutcome = onOutcome;
  }

  /** Runs steps that wait for nothing. It returns only when none is in flight, even if one throws. */
  async run(steps: readonly Step[], round: Round): Promise<void> {
    if (round.snapshot.freshness !== 'consistent') throw new Error('Only a consistent read may justify a write.');
    this.#checks = new Map();
    const limit = pLimit(STEPS_AT_ONCE);
    const errors: unknown[] = [];
    await limit.map(steps, async (step) => {
      if (errors.length > 0 || round.signal?.aborted || Date.now() > round.staleAt) return;
      try {
        await this.#journal.intend(step);
        const outcome = await this.#execute(step, round);
        this.#onOutcome(step, outcome);
        this.#journal.conclude(step, outcome);
      } catch (error) {
        errors.push(error);
      }
    });
    if (errors.length > 0) throw errors[0];
  }

  /** Closes what this run opened. Nothing stops it: not an interrupt, nor a journal that cannot be written. */
  async closeAll(): Promise<void> {
    for (const opening of this.#openings.all()) {
      const step = closeStep(opening);
      const isJournaled = await this.#journal.intend(step).then(
        () => true,
        () => false,
      );
      const outcome = await this.#openings
        .close(opening)
        .catch((error): Outcome => ({ status: 'refused', reason: messageOf(error) }));
      this.#onOutcome(step, outcome);
      if (isJournaled) this.#journal.conclude(step, outcome);
    }
  }

  async #execute({ id, action, insteadOf }: Step, round: Round): Promise<Outcome> {
    if (insteadOf && !(await this.#isStillGone(insteadOf, round.snapshot))) {
      return { status: 'retry', reason: `${insteadOf.name} can no longer be proved gone` };
    }
    switch (action.do) {
      case 'change':
        return outcomeOf(await perform(transportOf(this.#world), action.change, { dryRun: false }));
      case 'open':
        return this.#openings.open(id, action, round.expires);
      case 'close':
        return this.#openings.close(action.opening);
      case 'clean':
        return (await this.#world.provider(action.owner.provider)).remove(action.resource, action.owner);
    }
  }

  #isStillGone(controller: Controller, { discovery }: Snapshot): Promise<boolean> {
    const key = JSON.stringify(controller);
    const earlier = this.#checks.get(key);
    if (earlier && Date.now() < earlier.validUntil) return earlier.isGone;
    const fresh = new Snapshot(discovery, transportOf(this.#world).now(), 'consistent');
    const isGone = ask(this.#world, fresh, (view) => statusOf(view, controller).state === 'gone').finally(() => {
      check.validUntil = Date.now() + CHECK_LIFETIME;
    });
    const check = { validUntil: Infinity, isGone };
    this.#checks.set(key, check);
    return isGone;
  }
}
