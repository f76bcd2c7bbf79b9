import type { Diagnosis, Goal } from '../model/diagnosis.ts';
import { Failure } from '../model/failure.ts';
import type { Target } from '../model/ref.ts';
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

/** The object is back, but the old one went by its controller's hand. That must not pass for a rescue. */
export function cameTooLate(before: Diagnosis, after: Diagnosis, outcomes: Result['outcomes']): Refusal[] {
  const object = after.rescue?.successor;
  // A release that is not known to have worked has lost its reply, unless a controller was left running.
  const wasStopped = before.rescue?.unstoppable.length === 0;
  const hasReleased = outcomes.some(
    ({ step: { action }, outcome }) =>
      action.do === 'change' &&
      action.change.op === 'patch' &&
      action.change.verb === 'release' &&
      (outcome.status === 'done' ? !outcome.note : wasStopped),
  );
  if (!object || !before.rescue?.mayBeCleanedUp || hasReleased) return [];
  const reason =
    'the rescue came too late, as the deletion finished first. Only the object is back: what it stood for may be destroyed, whatever its status says. Check that now';
  return [{ object, reason }];
}

/** This run has lifted the last shields of a rescue whose copy was deleted. To a fresh read, there never was one. */
export function hasGivenUp({ rescue: before }: Diagnosis, { rescue: after }: Diagnosis): boolean {
  return Boolean(before?.shields.length) && after?.isOver === true && !after.original && !after.successor;
}
