import pLimit from 'p-limit';
import { TurnedAway } from '../kube/connection/transport.ts';
import type { Ref } from '../model/ref.ts';
import type { CopyNote } from '../model/rescue.ts';
import type { Snapshot } from '../model/snapshot.ts';
import type { Outcome, Step } from '../model/step.ts';
import { revivalOf, type TemporaryChange } from '../model/temporary-change.ts';
import { messageOf } from '../model/words.ts';
import { changeStep } from '../plan/remedy.ts';
import { noteOn } from '../plan/rescue.ts';
import { restoreStep } from '../plan/temporary.ts';
import { clock } from '../system/clock.ts';
import { Gate } from './gate/gate.ts';
import type { Journal } from './journal.ts';
import { editCopy } from './temporary/saved.ts';
import type { TemporaryChanges } from './temporary/temporary.ts';
import { transportOf, type World } from './world.ts';

const STEPS_AT_ONCE = 32;
/** The last attempt to restore a change outlasts an outage of this length. */
const RESTORE_PATIENCE = 3000;
/** A revived controller's pod has a grace period, and its namespace takes a while to go. */
const REVIVAL_PATIENCE = 120_000;
const RESTORE_PAUSE = 500;

export interface Round {
  /** The observation on which the steps rest. */
  snapshot: Snapshot;
  /** When that observation is too old to start another step on. */
  staleAt: number;
  /** When an exemption made now may be restored by another run, by the API server's clock. */
  expires: number;
  signal: AbortSignal | undefined;
}

/** Carries out steps: journal, gate, call, journal. */
export class Applier {
  readonly #world: World;
  readonly #journal: Journal;
  readonly #temporary: TemporaryChanges;
  readonly #onOutcome: (step: Step, outcome: Outcome) => void;

  constructor(
    world: World,
    journal: Journal,
    temporary: TemporaryChanges,
    onOutcome: (step: Step, outcome: Outcome) => void,
  ) {
    this.#world = world;
    this.#journal = journal;
    this.#temporary = temporary;
    this.#onOutcome = onOutcome;
  }

  /** Runs steps that wait for nothing. It returns only when none is in flight, even if one throws. */
  async run(steps: readonly Step[], round: Round): Promise<void> {
    if (round.snapshot.freshness !== 'consistent') throw new Error('Only a consistent read may justify a write.');
    const gate = new Gate(this.#world, round.snapshot.discovery, steps);
    const limit = pLimit(STEPS_AT_ONCE);
    const errors: unknown[] = [];
    const carryOut = async (step: Step): Promise<void> => {
      if (errors.length > 0 || round.signal?.aborted || clock.now() > round.staleAt) return;
      try {
        await this.#journal.intend(step);
        const outcome = await this.#execute(step, gate, round);
        this.#onOutcome(step, outcome);
        this.#journal.conclude(step, outcome);
      } catch (error) {
        errors.push(error);
      }
    };
    // Changes are restored one at a time, in the plan's order, since a later one may rest on an earlier.
    const inOrder = pLimit(1);
    // An edit of an object would overtake the gate's read of it, for the removals that rest on that read.
    const subjects = new Set(
      steps.flatMap(({ action }) => (action.do === 'clean' && action.subject.object?.uid) || []),
    );
    const isLate = ({ action }: Step): boolean => action.do === 'change' && subjects.has(action.change.object.uid);
    for (const some of [steps.filter((step) => !isLate(step)), steps.filter(isLate)])
      await Promise.all(some.map((step) => (step.action.do === 'close' ? inOrder : limit)(carryOut, step)));
    if (errors.length > 0) throw errors[0];
  }

  /** Tells a later run what the cluster will no longer show of the old object. A rescue goes on if that fails. */
  async note(original: Ref, note: CopyNote): Promise<void> {
    const change = noteOn(original, note);
    const step = changeStep(change, 'for a run that completes this one');
    await this.#journal.intend(step);
    await this.#world.sameCluster?.require();
    this.#journal.conclude(step, await editCopy(transportOf(this.#world), change));
  }

  /** Restores this run's temporary changes. Nothing stops it: not an interrupt, nor a journal that cannot be written. */
  async restoreAll(): Promise<void> {
    for (const change of this.#temporary.own()) {
      const step = restoreStep(change);
      const isJournaled = await this.#journal.intend(step).then(
        () => true,
        () => false,
      );
      const outcome = await this.#restore(change);
      this.#onOutcome(step, outcome);
      if (isJournaled) this.#journal.conclude(step, outcome);
    }
  }

  /** Waits for what is under way, and outlasts a short outage at any point of that. */
  async #restore(change: TemporaryChange): Promise<Outcome> {
    const start = clock.elapsed();
    for (let answeredAt = start; ; await clock.sleep(RESTORE_PAUSE)) {
      const outcome = await this.#tryToRestore(change);
      const now = clock.elapsed();
      if (outcome.status === 'wait' && revivalOf(change.bypass) && now - start < REVIVAL_PATIENCE) answeredAt = now;
      else if (outcome.status !== 'retry' || now - answeredAt >= RESTORE_PATIENCE) return outcome;
    }
  }

  async #tryToRestore(change: TemporaryChange): Promise<Outcome> {
    try {
      await this.#world.sameCluster?.requireOrSee(() => this.#temporary.isInPlace(change));
      return await this.#temporary.restore(change);
    } catch (error) {
      return { status: error instanceof TurnedAway ? 'refused' : 'retry', reason: messageOf(error).replace(/\.$/, '') };
    }
  }

  async #execute(step: Step, gate: Gate, { expires }: Round): Promise<Outcome> {
    const { action } = step;
    if (action.do === 'change') {
      const outcome = await gate.change(action.change, step, action.mayLeak !== undefined);
      // Within the step, so that a Ctrl-C cannot come between the two.
      if (step.isNoted && outcome.status === 'done' && !outcome.note) await this.note(action.change.object, 'released');
      return outcome;
    }
    if (action.do === 'clean') return gate.remove(action, step);
    await gate.requireSameCluster();
    const objection = await gate.objectionToRescue(step);
    if (objection) return { status: 'retry', reason: objection };
    return action.do === 'open'
      ? this.#temporary.make(step, action, expires)
      : this.#temporary.restore(action.temporary);
  }
}
