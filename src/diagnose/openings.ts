import type { Diagnosis } from '../model/diagnosis.ts';
import { type Opening, openingsOn } from '../model/opening.ts';
import { type Ref, TYPES } from '../model/ref.ts';
import { webhooksOf } from './admission/webhooks.ts';
import type { View } from './view.ts';

const NAMESPACE_DELETION_TIME = 30_000;

function isGone(view: View, ref: Ref): boolean {
  const fact = view.object(ref);
  return fact.state === 'absent' || (fact.state === 'present' && fact.value.uid !== ref.uid);
}

function isSpent(view: View, { expires, objects }: Opening): boolean {
  return view.now >= expires || (objects.length > 0 && objects.map((ref) => isGone(view, ref)).every(Boolean));
}

/** The guards that runs have opened and not closed. Those of `undoneRuns` are spent whatever they say. */
export function openingsIn(view: View, undoneRuns: readonly string[]): Diagnosis['openings'] {
  const relaxed = view.list({ type: TYPES.crds, metadataOnly: true }).items;
  // Once its deletion has had time to end, a namespace that a run made is stuck like any other.
  const made = view
    .list({ type: 'namespaces', metadataOnly: true })
    .items.filter(({ deletedAt = Infinity }) => view.now - deletedAt < NAMESPACE_DELETION_TIME);
  const fits = ({ guard, bypass }: Opening): boolean => (guard.type === 'namespaces') === (bypass.via === 'namespace');
  return [...webhooksOf(view).guards, ...relaxed, ...made]
    .flatMap(openingsOn)
    .filter(fits)
    .map((opening) => ({ ...opening, spent: undoneRuns.includes(opening.run) || isSpent(view, opening) }));
}
