import type { ExternalResource } from '../../model/external.ts';
import type { Outcome } from '../../model/step.ts';
import { some } from '../../model/words.ts';
import type { Clients } from './clients.ts';
import { codeOf, describeError, isInUse, outcomeFrom, unlessMissing } from './errors.ts';
import { RESOURCE_TYPES } from './resources/index.ts';
import { marksOf } from './tags.ts';

/** One try at removing a resource, if its marks are still those that the look saw. */
export async function remove(clients: Clients, { type, id, locator, kept }: ExternalResource): Promise<Outcome> {
  const removal = RESOURCE_TYPES.find(({ name }) => name === type)?.removal;
  if (!removal || kept || !locator.marks) throw new Error(`No inventory has proved ${id} removable.`);
  if (locator.going) return { status: 'wait', reason: 'AWS is tearing it down', delay: 5000 };
  try {
    const tags = await removal.readTags(clients, id, locator);
    if (!tags) return { status: 'done', note: 'already gone' };
    if (marksOf(tags) !== locator.marks)
      return { status: 'retry', reason: 'its tags have changed since it was listed' };
    await unlessMissing(removal.remove(clients, id, locator), removal.notFound);
    return { status: 'done' };
  } catch (error) {
    if (!isInUse(error) && !removal.inUse?.includes(codeOf(error))) return outcomeFrom(error);
    if (removal.isUseLasting) return { status: 'refused', reason: describeError(error) };
    const holders = await removal.holders?.(clients, id).catch(() => []);
    return { status: 'wait', reason: holders?.length ? `it is still used by ${some(holders)}` : describeError(error) };
  }
}
