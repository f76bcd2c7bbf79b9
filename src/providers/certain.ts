import type { Fact, Listing, Unseen } from '../model/fact.ts';
import { describeGap, known } from '../model/fact.ts';
import type { KubeObject } from '../model/object.ts';

/** A read failed, so the look that needed it is unknown. */
export class Unread extends Error {
  readonly gap: Unseen;

  constructor(gap: Unseen) {
    super(`${describeGap(gap)} could not be read${gap.detail ? `: ${gap.detail}` : ''}`);
    this.gap = gap;
  }
}

/** Undefined only if it is proved absent. */
export function mustKnow<T>(fact: Fact<T>): T | undefined {
  if (fact.state === 'unknown') throw new Unread(fact.gap);
  return known(fact);
}

export function mustBeWhole({ items, gaps: [gap] }: Listing): readonly KubeObject[] {
  if (gap) throw new Unread(gap);
  return items;
}
