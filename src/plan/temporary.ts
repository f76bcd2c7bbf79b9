import { unique } from '../model/collections.ts';
import { describeRestoring, sentence } from '../model/describe.ts';
import type { Diagnosis } from '../model/diagnosis.ts';
import { label } from '../model/ref.ts';
import type { Step } from '../model/step.ts';
import { newestFirst, revivalOf, type TemporaryChange } from '../model/temporary-change.ts';
import { some } from '../model/words.ts';

export function restoreStep(temporary: TemporaryChange): Step {
  return {
    id: `close:${label(temporary.blocker)}:${temporary.id}`,
    action: { do: 'close', temporary },
    serves: [],
    after: [],
  };
}

/** What a revived controller needs stays until it has stopped, and a namespace until it is empty. */
function turnOf({ blocker: { type } }: TemporaryChange): number {
  return type.endsWith('.apps') ? 0 : type === 'namespaces' ? 2 : 1;
}

/** Puts temporary changes back, newest first. */
export function restoreSteps(changes: readonly TemporaryChange[]): Step[] {
  const sorted = changes.toSorted(newestFirst);
  const revived = sorted.filter(({ bypass }) => revivalOf(bypass));
  return sorted.map((change) => {
    if (!revived.includes(change)) {
      // A namespace that was made again would look in use.
      const within = revived.filter(
        ({ blocker }) => change.bypass.via === 'namespace' && blocker.namespace === change.blocker.name,
      );
      return { ...restoreStep(change), after: within.map((other) => restoreStep(other).id) };
    }
    const earlier = revived.filter((other) => turnOf(other) < turnOf(change));
    return { ...restoreStep(change), after: earlier.map((other) => restoreStep(other).id), isOptional: true };
  });
}

/** Another run's changes become steps only at the end, when nobody is asked again. */
export function inheritedWarnings(changes: Diagnosis['temporaryChanges']): string[] {
  const left = changes.filter(({ isInherited, isDue }) => isInherited && !isDue);
  const phrases = unique(left.map(({ blocker, bypass }) => sentence(describeRestoring(blocker, bypass))));
  return phrases.length > 0 ? [`To undo what an earlier run left, closeout will then ${some(phrases, 10)}.`] : [];
}
