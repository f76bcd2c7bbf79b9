import type { Diagnosis } from '../model/diagnosis.ts';
import { type Opening, openingsOn } from '../model/opening.ts';
import type { Ref } from '../model/ref.ts';
import type { View } from './view.ts';
import { webhooksOf } from './webhooks.ts';

function isGone(view: View, ref: Ref): boolean {
  const fact = view.object(ref);
  return fact.state === 'absent' || (fact.state === 'present' && fact.value.uid !== ref.uid);
}

function isSpent(view: View, { expires, objects }: Opening): boolean {
  return view.now >= expires || (objects.length > 0 && objects.map((ref) => isGone(view, ref)).every(Boolean));
}

/** The guards that runs have opened and not closed. Those of `undoneRuns` are spent whatever they say. */
export function openingsIn(view: View, undoneRuns: readonly string[]): Diagnosis['openings'] {
  return webhooksOf(view)
    .guards.flatMap(openingsOn)
    .map((opening) => ({ ...opening, spent: undoneRuns.includes(opening.run) || isSpent(view, opening) }));
}
