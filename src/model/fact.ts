import type { KubeObject } from './object.ts';
import { indexOver, joinIndexes, type ObjectIndex } from './object-index.ts';

export const UNSEEN_REASONS = [
  'forbidden',
  'unavailable',
  'conversion-failed',
  'unreadable',
  'failed',
  'excluded',
  'not-in-file',
  /** Asked for and not fetched yet. Never left when observing ends. */
  'pending',
] as const;

/** Something that could not be looked at. */
export interface Unseen {
  /** A type name, an API group and version, a provider, the dry run of a type, or the access review of a controller. */
  resource: string;
  namespace?: string | undefined;
  reason: (typeof UNSEEN_REASONS)[number];
  detail?: string | undefined;
}

/** "Could not look" is a state of its own, so that it cannot pass for "not there". */
export type Fact<T> = { state: 'present'; value: T } | { state: 'absent' } | { state: 'unknown'; gap: Unseen };

/** Proves an absence only when `gaps` is empty. */
export interface Listing {
  items: readonly KubeObject[];
  gaps: readonly Unseen[];
  /** Where there is one, reading `items` unpacks them all. `indexOf` asks for less. */
  index?: ObjectIndex | undefined;
}

export function present<T>(value: T): Fact<T> {
  return { state: 'present', value };
}

export function known<T>(fact: Fact<T>): T | undefined {
  return fact.state === 'present' ? fact.value : undefined;
}

export function gapsOf(fact: Fact<unknown>): Unseen[] {
  return fact.state === 'unknown' ? [fact.gap] : [];
}

export function indexed(index: ObjectIndex, gaps: readonly Unseen[]): Listing {
  return {
    get items() {
      return index.all();
    },
    gaps,
    index,
  };
}

export function indexOf(listing: Listing): ObjectIndex {
  return listing.index ?? indexOver(listing.items);
}

export function withGaps(listing: Listing, gaps: readonly Unseen[]): Listing {
  return listing.index ? indexed(listing.index, gaps) : { items: listing.items, gaps };
}

export function joinListings(listings: readonly Listing[]): Listing {
  const gaps = listings.flatMap((listing) => listing.gaps);
  if (listings.some(({ index }) => index)) return indexed(joinIndexes(listings.map(indexOf)), gaps);
  return { items: listings.flatMap(({ items }) => items), gaps };
}

export function describeGap({ resource, namespace, reason }: Unseen): string {
  return `${resource}${namespace ? ` in ${namespace}` : ''} (${reason.replaceAll('-', ' ')})`;
}

/** These API groups compute their answers. Any other aggregated API may have storage of its own. */
export const STORE_NOTHING = ['metrics.k8s.io', 'custom.metrics.k8s.io', 'external.metrics.k8s.io'];

/** Whether a gap is the silence of such an API. */
export function isOfMetricsApi({ resource }: Unseen): boolean {
  return STORE_NOTHING.some((group) => resource.startsWith(`${group}/`));
}

/** Whether a gap is a dry run or an access review that was not made. Those hide no object. */
export function isOfQuestion({ resource }: Unseen): boolean {
  return /^(dry run|access review) of /.test(resource);
}

/** Gaps that the user has not accepted with `--exclude`. */
export function isPartial(unseen: readonly Unseen[]): boolean {
  return unseen.some(({ reason }) => reason !== 'excluded');
}
