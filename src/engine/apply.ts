import pLimit from 'p-limit';
import type { Snapshot } from '../model/snapshot.ts';
import type { Outcome, Step } from '../model/step.ts';
import { messageOf } from '../model/words.ts';
import { closeStep } from '../plan/openings.ts';
import { Gate } from './gate/gate.ts';
import type { Journal } from './journal.ts';
import { Openings } from './openings.ts';
import type { World } from './world.ts';

const STEPS_AT_ONCE = 32;

export interface Round {
  /** The look on which the steps rest. */
  snapshot: Snapshot;
  /** When that look is too old to start another step on. */
  staleAt: number;
  /** When any guard opened now may be closed by another run, by the API server's clock. */
  expires: number;
  signal: AbortSignal | undefined;
}

/** Carries out steps: journal, gate, call, journal. */
export class Applier {
  readonly #world: World;
  readonly #journal: Journal;
  readonly #openings: Openings;
  readonly #onOutcome: (step: Step, outcome: Outcome) => void;

  constructor(world: World, journal: Journal, onOutcome: (step: Step, outcome: Outcome) => void) {
    this.#world = world;
    this.#journal = journal;
    this.#openings = new Openings(world, journal.run);
    this.#onOutcome = onOutcome;
  }

  /** Runs steps that wait for nothing. It returns only when none is in flight, even if one throws. */
  async run(steps: readonly Step[], round: Round): Promise<void> {
    if (round.snapshot.freshness !== 'consistent') throw new Error('Only a consistent read may justify a write.');
    const gate = new Gate(this.#world, round.snapshot.discovery);
    const limit = pLimit(STEPS_AT_ONCE);
    const errors: unknown[] = [];
    await limit.map(steps, async (step) => {
      if (errors.length > 0 || round.signal?.aborted || Date.now() > round.staleAt) return;
      try {
        await this.#journal.intend(step);
        const outcome = await this.#execute(step, gate, round);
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

  async #execute(step: Step, gate: Gate, { expires }: Round): Promise<Outcome> {
    const { action } = step;
    if (action.do === 'change') return gate.change(action.change, step, action.mayLeak !== undefined);
    if (action.do === 'clean') return gate.remove(action, step);
    await gate.requireSameCluster();
    return action.do === 'open' ? this.#openings.open(step.id, action, expires) : this.#openings.close(action.opening);
  }
}
