import type { ObjectSubject } from '../model/cleanup.ts';
import type { Goal } from '../model/diagnosis.ts';
import { isDeleting } from '../model/object.ts';
import { releasedBy, type Step } from '../model/step.ts';

/** The cleanup that a step is part of. Clearing a live controller's way takes none on. */
function cleanupOf({ action, grounds, later }: Step): ObjectSubject | undefined {
  const subject = action.do === 'clean' && !action.resource.obstacle ? action.subject : grounds;
  return !later && subject?.cleanup && subject.object && isDeleting(subject.object) ? subject : undefined;
}

/**
 * The cleanups that a run has taken on. If someone strips such a finalizer, the object goes and its
 * resources stay, so the object's going must not pass for the end of the work.
 */
export class BegunCleanups {
  readonly #subjects = new Map<string, ObjectSubject>();

  /** Takes the steps of a plan that has been agreed to. */
  note(steps: readonly Step[]): void {
    // A release with no cleanup before it is verified or abandoned, and either way nothing is left to see through.
    for (const step of steps)
      if (releasedBy(step) && !step.later) this.#subjects.delete(`${step.serves[0]}:${releasedBy(step)}`);
    for (const subject of steps.flatMap((step) => cleanupOf(step) ?? []))
      this.#subjects.set(`${subject.object.uid}:${subject.finalizer}`, subject);
  }

  goals(): Goal[] {
    return [...this.#subjects.values()].map((subject) => ({ kind: 'seen-through', subject }));
  }
}
