import { losesData } from '../diagnose/data.ts';
import { lastingFinalizers } from '../diagnose/restoration.ts';
import type { Diagnosis, Goal } from '../model/diagnosis.ts';
import { Failure } from '../model/failure.ts';
import { isDeleting } from '../model/object.ts';
import type { Target } from '../model/ref.ts';
import { CLAIMS, type Rescue, VOLUMES } from '../model/rescue.ts';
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

/** A claim or volume that is being deleted, whose disk goes with it until it has the policy Retain. */
function isDiskExposed({ target, deleting, toRetain }: Rescue): boolean {
  return (
    deleting !== undefined &&
    [CLAIMS, VOLUMES].includes(target.type) &&
    toRetain.some(({ volume }) => losesData(volume))
  );
}

/** The garbage collector takes them if the old object goes before they are detached. A foreground deletion waits for that. */
function areDependentsExposed({ deleting, toDetach }: Rescue): boolean {
  const finalizers = deleting?.finalizers ?? [];
  return (
    lastingFinalizers(finalizers).length > 0 &&
    !finalizers.includes('orphan') &&
    toDetach.some((dependent) => !isDeleting(dependent))
  );
}

/** The object is back, but the old one went by its controller's hand. That must not pass for a rescue. */
export function cameTooLate({ rescue }: Diagnosis, after: Diagnosis, outcomes: Result['outcomes']): Refusal[] {
  const object = after.rescue?.successor;
  if (!object || !rescue) return [];
  const releases = outcomes.filter(
    ({ step: { action } }) =>
      action.do === 'change' && action.change.op === 'patch' && action.change.verb === 'release',
  );
  // A release whose reply was lost has worked, unless a controller was left running.
  const hasReleased = releases.some(({ outcome }) =>
    outcome.status === 'done'
      ? !outcome.note
      : outcome.status === 'retry' && outcome.mayHaveWorked && rescue.unstoppable.length === 0,
  );
  // A release is tried only once the old object has been seen with its disk retained and its dependents detached.
  const isExposed = isDiskExposed(rescue) || areDependentsExposed(rescue);
  const isLate = rescue.mayBeCleanedUp ? !hasReleased : isExposed && releases.length === 0;
  if (!isLate) return [];
  const reason =
    'the rescue came too late, as the deletion finished first. Only the object is back: what it stood for may be destroyed, whatever its status says. Check that now';
  return [{ object, reason }];
}

/** This run has lifted the last shields of a rescue whose copy was deleted. To a fresh read, there never was one. */
export function hasGivenUp({ rescue: before }: Diagnosis, { rescue: after }: Diagnosis): boolean {
  return Boolean(before?.shields.length) && after?.isOver === true && !after.original && !after.successor;
}
