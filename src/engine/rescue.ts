import type { Diagnosis, Goal } from '../model/diagnosis.ts';
import { Failure } from '../model/failure.ts';
import { argumentsFor, type Ref, type Target } from '../model/ref.ts';
import { RESCUED_LATE, type Rescue } from '../model/rescue.ts';
import type { Result } from '../model/result.ts';
import type { Refusal } from '../model/step.ts';

/** `rescue`, for the command and the library alike. */
export function rescueGoal([target, ...others]: readonly Target[]): Goal {
  if (!target || others.length > 0)
    throw new Failure(
      'rescue takes one object.',
      'Name it as TYPE/NAME, such as pvc/data. Rescue an owner before what it owns.',
    );
  return { kind: 'rescued', target };
}

function hasReleased({ unstoppable }: Rescue, outcomes: Result['outcomes']): boolean {
  return outcomes.some(({ step: { action }, outcome }) => {
    if (action.do !== 'change' || action.change.op !== 'patch' || action.change.verb !== 'release') return false;
    // A release whose reply was lost has worked, unless a controller was left running.
    return outcome.status === 'done'
      ? !outcome.note
      : outcome.status === 'retry' && outcome.mayHaveWorked && unstoppable.length === 0;
  });
}

/** A rescue is too late if the old object, or one of its finalizers, went by another hand while it was not shielded. */
export class Lateness {
  readonly #cleanups = new Set<string>();
  /** The last observation that had the old object, or else the first. */
  #last: Rescue | undefined;
  #isNoted = false;

  note({ rescue }: Diagnosis): void {
    this.#isNoted ||= rescue?.isLate === true;
    for (const finalizer of rescue?.cleanups ?? []) this.#cleanups.add(finalizer);
    if (rescue?.isExposed !== undefined && (rescue.deleting || !this.#last)) this.#last = rescue;
  }

  #isLate(now: Rescue, outcomes: Result['outcomes']): boolean {
    const last = this.#last;
    const left = last?.deleting?.finalizers;
    if (this.#isNoted || (left && [...this.#cleanups].some((finalizer) => !left.includes(finalizer)))) return true;
    return (
      (now.toCreate ?? now.successor) !== undefined &&
      !now.deleting &&
      last?.isExposed === true &&
      !hasReleased(last, outcomes)
    );
  }

  /** The old object, if its copy has yet to say so. The next steps hide the signs from a run that completes this one. */
  toNote({ rescue }: Diagnosis, outcomes: () => Result['outcomes']): Ref | undefined {
    return rescue && !this.#isNoted && this.#isLate(rescue, outcomes()) ? rescue.original : undefined;
  }

  refusals({ rescue }: Diagnosis, outcomes: Result['outcomes']): Refusal[] {
    const object = rescue?.successor;
    if (!object || !this.#isLate(rescue, outcomes)) return [];
    const reason =
      'the rescue came too late, as far as closeout can tell: the deletion or a cleanup finished first. Only the object is back: what it stood for may be destroyed, whatever its status says. Check that now';
    const command = ['kubectl', 'annotate', ...argumentsFor(object), `${RESCUED_LATE}-`];
    return [
      { object, reason, advice: [{ purpose: 'Once you have checked, clear this warning', command, ends: true }] },
    ];
  }
}

/** This run has lifted the last shields of a rescue whose copy was deleted. To a fresh read, there never was one. */
export function hasGivenUp({ rescue: before }: Diagnosis, { rescue: after }: Diagnosis): boolean {
  return Boolean(before?.shields.length) && after?.isOver === true && !after.original && !after.successor;
}
