import { resourceStakes, type Stake } from '../model/abandoned.ts';
import type { Advice } from '../model/advice.ts';
import type { PendingCleanup } from '../model/cause.ts';
import { type ObjectSubject, type Observation, whyNothingIsOwed } from '../model/cleanup.ts';
import { describeGap, type Listing } from '../model/fact.ts';
import type { FinalizerEntry } from '../model/finalizer.ts';
import { isWhole, type KubeObject } from '../model/object.ts';
import { label } from '../model/ref.ts';
import { observed } from './cleanup.ts';
import { isPending, type View } from './view.ts';

function whyNotReleased(seen: Observation | undefined): string | undefined {
  if (seen?.state === 'unknown') return `closeout cannot show that nothing is owed: ${seen.reason}`;
  return seen && 'its cleanup is still owed, and only its controller can do that';
}

function ofCleanup(view: View, subject: ObjectSubject, { onlyVerifies, loses }: FinalizerEntry): PendingCleanup {
  if (!onlyVerifies) {
    const found = view.options.providers ? observed(view, subject) : { observation: undefined, dependents: [] };
    return { kind: 'external', ...found, subject };
  }
  // What it cannot read leaves the work to the controller, which is no gap in the answer.
  const found = view.options.providers ? observed(view.aside, subject) : undefined;
  if (found?.observation.state === 'unknown' && found.observation.gap?.reason === 'not-in-file')
    return { kind: 'unsupported', loses };
  const state = found?.observation.state;
  return found && (state === 'gone' || state === 'retained')
    ? { kind: 'external', ...found, subject }
    : { kind: 'unsupported', loses, seen: found?.observation, because: whyNotReleased(found?.observation) };
}

/** What a finalizer still stands for, and whether closeout can do that or prove it done. */
export function pendingCleanupOf(
  view: View,
  object: KubeObject,
  finalizer: string,
  entry: FinalizerEntry | undefined,
  holders: Listing,
): PendingCleanup {
  const loses = entry?.loses ?? 'whatever its controller would have cleaned up';
  const { unresolved } = entry?.heldBy?.find((rule) => rule.unresolved) ?? {};
  if (unresolved)
    return {
      kind: 'unsupported',
      loses,
      because: `heldBy in its catalog row cannot be checked. ${unresolved.replace(/\.$/, '')}`,
    };
  const [gap] = holders.gaps;
  if (gap)
    return { kind: 'unsupported', loses, because: `the objects that use it could not be listed: ${describeGap(gap)}` };
  // Nothing goes unasked on the strength of metadata alone, or of an inferred controller.
  if (!isWhole(object)) return { kind: 'unsupported', loses };
  const name = entry?.cleanup ?? entry?.optIn;
  if (name && view.options.cleanups?.includes(name) === false)
    return { kind: 'unsupported', loses, because: `the cleanup ${name} is not turned on` };
  if (entry?.cleanup) return ofCleanup(view, { cleanup: entry.cleanup, object, finalizer }, entry);
  if (!entry?.controller) return { kind: 'unsupported', loses };
  if (entry.class === 'bookkeeping') return { kind: 'nothing', because: `only bookkeeping; at stake: ${loses}` };
  return entry.class === 'guard' && entry.heldBy
    ? { kind: 'nothing', because: 'nothing uses it' }
    : { kind: 'unsupported', loses };
}

/** A cleanup looks unsupported until its reads are in, and the searches that follow from that are costly. */
export function isUndecided(pending: PendingCleanup, holders: Listing): boolean {
  const seen = pending.kind === 'unsupported' ? pending.seen : undefined;
  return isPending([...holders.gaps, ...(seen?.state === 'unknown' && seen.gap ? [seen.gap] : [])]);
}

/** What a cleanup that only verifies adds to the explanation. `left` is what it found. */
export function whatWasSeen(
  object: KubeObject,
  pending: PendingCleanup,
  entry: FinalizerEntry | undefined,
): { left?: Stake[]; evidence: string[]; advice: Advice[] } {
  // It names the object, as like causes are shown with the evidence of the first.
  if (pending.kind === 'external' && entry?.onlyVerifies)
    return { evidence: [`nothing is owed for ${label(object)}: ${whyNothingIsOwed(pending.observation)}`], advice: [] };
  const seen = pending.kind === 'unsupported' ? pending.seen : undefined;
  const advice = seen?.advice ?? [];
  if (seen?.state === 'found') return { left: resourceStakes(seen), evidence: seen.warnings ?? [], advice };
  return { evidence: seen?.state === 'unknown' && seen.reason ? [seen.reason] : [], advice };
}
