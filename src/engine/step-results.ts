import type { Advice } from '../model/advice.ts';
import { describeAction, describeRestoring, describeTemporary, sentence } from '../model/describe.ts';
import { label } from '../model/ref.ts';
import { isTouch, type Outcome, type Refusal, type Step } from '../model/step.ts';
import { restoreCommandFor, type TemporaryChange } from '../model/temporary-change.ts';
import { backoff } from '../system/backoff.ts';
import { clock } from '../system/clock.ts';

const MAX_TRIES = 5;
/** A cloud may go on listing what it has deleted. It is given this long before it is told again. */
const LISTING_LAG = 15_000;

interface Entry {
  step: Step;
  outcome: Outcome;
  tries: number;
  notBefore: number;
}

function notRestored(change: TemporaryChange, why: string, isUnderWay: boolean, advice: Advice[] = []): Refusal {
  const next = isUnderWay
    ? { purpose: 'See what holds it', command: ['closeout', 'why', label(change.blocker)] }
    : { purpose: 'Once that is fixed, restore it', command: restoreCommandFor(change) };
  const attempt = sentence(describeRestoring(change.blocker, change.bypass));
  return {
    reason: `could not ${attempt}: ${why}. Not restored: ${describeTemporary(change)}`,
    advice: [...advice, next],
  };
}

/** What has become of each step, across the rounds of one run. */
export class StepResults {
  readonly #entries = new Map<string, Entry>();
  /** The objects for which something has been done. */
  readonly helped = new Set<string>();
  /** The objects for which a write has failed. */
  readonly troubled = new Set<string>();
  /** The objects whose touch is done, or has been given up. */
  readonly touched = new Set<string>();
  doneCount = 0;

  record(step: Step, outcome: Outcome): void {
    const tries = (this.#entries.get(step.id)?.tries ?? 0) + (outcome.status === 'wait' ? 0 : 1);
    let delay = backoff(tries, 250);
    if (outcome.status === 'wait') delay = outcome.delay ?? 0;
    if (outcome.status === 'done' && step.action.do === 'clean') delay = LISTING_LAG;
    if (outcome.status === 'done') this.doneCount++;
    this.#entries.set(step.id, { step, outcome, tries, notBefore: clock.elapsed() + delay });
    const isDone = outcome.status === 'done';
    for (const uid of step.serves) {
      // A touch clears nothing, so it is no reason to wait long.
      if (isTouch(step) && (isDone || this.isGivenUp(step))) this.touched.add(uid);
      else if (isDone) this.helped.add(uid);
      else this.troubled.add(uid);
    }
  }

  isGivenUp({ id }: Step): boolean {
    const entry = this.#entries.get(id);
    return entry !== undefined && (entry.outcome.status === 'refused' || entry.tries >= MAX_TRIES);
  }

  /** The steps that wait for nothing, and are still worth a try. */
  readyAmong(steps: readonly Step[]): Step[] {
    const forgone = new Set(steps.flatMap((step) => (step.isOptional && this.isGivenUp(step) ? step.id : [])));
    return steps.filter((step) => step.after.every((id) => forgone.has(id)) && !step.later && !this.isGivenUp(step));
  }

  /** Whether a step that is planned again should run now. */
  isDue({ id }: Step): boolean {
    return (this.#entries.get(id)?.notBefore ?? 0) <= clock.elapsed();
  }

  outcomes(): { step: Step; outcome: Outcome }[] {
    return [...this.#entries.values()].map(({ step, outcome }) => ({ step, outcome }));
  }

  /** Why a step that was tried is still planned. */
  refusalFor(step: Step): Refusal | undefined {
    const outcome = this.#entries.get(step.id)?.outcome;
    // One that has worked can be planned again for later, as a namespace's last DELETE is.
    if (!outcome || (step.later && outcome.status === 'done')) return undefined;
    const { action } = step;
    const object =
      action.do === 'change' ? action.change.object : action.do === 'clean' ? action.subject.object : undefined;
    const why = outcome.status === 'done' ? 'the call succeeded, but reading it back shows no effect' : outcome.reason;
    const advice = outcome.status === 'refused' ? outcome.advice : undefined;
    if (action.do === 'close') return notRestored(action.temporary, why, outcome.status === 'wait', advice);
    const owed =
      action.do === 'clean' && action.subject.object && !action.subject.isReleased
        ? action.subject.finalizer
        : undefined;
    const consent = owed
      ? ({ flag: 'abandon', name: owed, risk: 'its remaining resources are not deleted' } as const)
      : undefined;
    return { object, reason: `could not ${sentence(describeAction(action))}: ${why}`, advice, consent };
  }
}
