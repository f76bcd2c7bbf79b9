import type { ExternalResource, Subject } from '../../model/cleanup.ts';
import { uniqueBy } from '../../model/collections.ts';
import { describeGap, joinListings, type Listing } from '../../model/fact.ts';
import type { ListQuery } from '../../model/need.ts';
import { isDeleting, type KubeObject } from '../../model/object.ts';
import { placedLabel } from '../../model/ref.ts';
import { RESCUE_PENDING } from '../../model/rescue.ts';
import type { Claims, Removal } from '../../providers/contract.ts';

export type List = (query: ListQuery) => Promise<Listing>;

async function candidatesFor(
  resources: readonly ExternalResource[],
  subject: Subject,
  claims: Claims,
  list: List,
): Promise<Listing> {
  const queries = uniqueBy(
    resources.flatMap((resource) => claims.lists(resource, subject)),
    (query) => JSON.stringify(query),
  );
  return joinListings(await Promise.all(queries.map(list)));
}

function describeClaimant(other: KubeObject): string {
  if (RESCUE_PENDING in other.annotations) return `${placedLabel(other)}, which is being rescued`;
  return `${isDeleting(other) ? '' : 'the live '}${placedLabel(other)}`;
}

/** The one search for another claimant. Undefined only if complete lists show none for any of these resources. */
export async function claimOn(
  resources: readonly ExternalResource[],
  subject: Subject,
  { claims }: Pick<Removal, 'claims'>,
  list: List,
): Promise<string | undefined> {
  if (claims === 'no-cluster') return undefined;
  const { items, gaps } = await candidatesFor(resources, subject, claims, list);
  for (const other of items) {
    if (other.uid === subject.object?.uid || (isDeleting(other) && !claims.evenDeleting)) continue;
    const claimed = resources.find((resource) => claims.isClaimant(other, resource, subject, items));
    if (claimed) return `${claimed.type} ${claimed.name} is also claimed by ${describeClaimant(other)}`;
  }
  const [gap] = gaps;
  return gap && `another object may claim the same resources, as ${describeGap(gap)} could not be listed`;
}

/** The objects that only their own deletion keeps from claiming these resources. The removal is made for them too. */
export async function sharersOf(
  resources: readonly ExternalResource[],
  subject: Subject,
  { claims }: Pick<Removal, 'claims'>,
  list: List,
): Promise<KubeObject[]> {
  if (claims === 'no-cluster' || !subject.object) return [];
  const { items } = await candidatesFor(resources, subject, claims, list);
  return items.filter((other) => {
    if (other.uid === subject.object.uid || !isDeleting(other)) return false;
    const live = { ...other, deletedAt: undefined };
    return resources.some((resource) => claims.isClaimant(live, resource, subject, items));
  });
}
