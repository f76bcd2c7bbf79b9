import { missingRights } from '../../model/advice.ts';
import { failedRead, type Observation, providerOf, type Subject, withFollowersKept } from '../../model/cleanup.ts';
import { cached, groupBy, isNonEmpty, type NonEmpty } from '../../model/collections.ts';
import type { Listing, Unseen } from '../../model/fact.ts';
import type { Cleanup } from '../../providers/contract.ts';
import { claimOn, type List, sharersOf } from './claims.ts';
import { objectionToDataLoss } from './data.ts';
import { withRescued } from './rescued-claimants.ts';
import type { Scopes } from './scope.ts';

/** Marks as kept what the gate would refuse, so that the plan says so, and no step is tried in vain. */
async function withRefusals(
  found: Observation,
  subject: Subject,
  { removal }: Cleanup,
  list: List,
): Promise<Observation> {
  if (found.state !== 'found') return found;
  const groups = groupBy(found.resources, ({ group, id }) => group ?? id);
  const claims = new Map<string, string | undefined>();
  const gaps: Unseen[] = [];
  const noting: List = async (query) => {
    const listing = await list(query);
    gaps.push(...listing.gaps);
    return listing;
  };
  for (const [key, group] of groups)
    if (removal && group.some(({ kept }) => !kept)) claims.set(key, await claimOn(group, subject, removal, noting));

  const advice = [...missingRights(gaps), ...(found.advice ?? [])];
  const judged = found.resources.map((resource) => {
    if (resource.scale) return resource;
    if (!removal) return { ...resource, kept: resource.kept ?? `${resource.type} ${resource.name} still exists` };
    const kept = resource.kept ?? claims.get(resource.group ?? resource.id);
    const dataLoss = kept ? undefined : objectionToDataLoss(resource, subject, removal);
    if (dataLoss) advice.push({ purpose: 'To delete the data permanently', flags: ['--include-data'] });
    return { ...resource, kept: kept ?? dataLoss };
  });
  const resources = withFollowersKept(judged);
  const going = resources.filter(({ kept }) => !kept);
  const sharers = removal && (await sharersOf(going, subject, removal, list));
  return isNonEmpty(resources) ? { ...found, resources, advice, sharers } : found;
}

/** Asks one cleanup about its subjects, and holds each answer to the gate's rules. */
export async function observeThrough(
  cleanup: Cleanup,
  subjects: NonEmpty<Subject>,
  scopes: Scopes,
  list: List,
): Promise<Observation[]> {
  const answers = await cleanup.observe(subjects);
  // Listed after the resources, so that the object of any resource seen is among them.
  const listings = new Map<string, Promise<Listing>>();
  const listOnce = withRescued((query) => cached(listings, JSON.stringify(query), () => list(query)));
  return Promise.all(
    subjects.map(async (subject, index) => {
      const provider = providerOf(subject);
      const answer = answers[index] ?? failedRead(provider, { resource: provider, reason: 'failed' });
      return withRefusals(await scopes.judge(subject, answer), subject, cleanup, listOnce);
    }),
  );
}
