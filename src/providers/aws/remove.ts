import type { ExternalResource } from '../../model/cleanup.ts';
import { type Fact, present } from '../../model/fact.ts';
import type { Outcome } from '../../model/step.ts';
import { some } from '../../model/words.ts';
import type { Clients } from './clients.ts';
import { codeOf, describeError, gapFrom, isInUse, outcomeFrom, unlessMissing } from './errors.ts';
import type { AwsRemoval } from './resource.ts';
import { RESOURCE_TYPES } from './resources/index.ts';
import { marksOf } from './tags.ts';

function removalOf({ type, id }: ExternalResource): AwsRemoval {
  const removal = RESOURCE_TYPES.find(({ name }) => name === type)?.removal;
  if (!removal) throw new Error(`${type} ${id} cannot be deleted by closeout.`);
  return removal;
}

export async function readMarks(clients: Clients, resource: ExternalResource): Promise<Fact<string>> {
  const [removal, { id, locator }] = [removalOf(resource), resource];
  // No call follows for what AWS is tearing down, and its tags may go before it does.
  if (locator.going) return present(resource.marks);
  try {
    const tags = await removal.readTags(clients, id, locator);
    return tags ? present(marksOf(tags)) : { state: 'absent' };
  } catch (error) {
    return { state: 'unknown', gap: gapFrom(error) };
  }
}

export async function remove(clients: Clients, resource: ExternalResource): Promise<Outcome> {
  const [removal, { id, locator }] = [removalOf(resource), resource];
  if (locator.going) return { status: 'wait', reason: 'AWS is tearing it down', delay: 5000 };
  try {
    await unlessMissing(removal.remove(clients.withoutRetries(), id, locator), removal.notFound);
    return { status: 'done' };
  } catch (error) {
    if (!isInUse(error) && !removal.inUse?.includes(codeOf(error))) return outcomeFrom(error);
    if (removal.isUseLasting) return { status: 'refused', reason: describeError(error) };
    const holders = await removal.holders?.(clients, id).catch(() => []);
    return { status: 'wait', reason: holders?.length ? `it is still used by ${some(holders)}` : describeError(error) };
  }
}
