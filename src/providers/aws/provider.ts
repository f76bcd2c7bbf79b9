import pLimit from 'p-limit';
import { type ExternalResource, type Inventory, type Owner, ownerKey } from '../../model/external.ts';
import { type Fact, present } from '../../model/fact.ts';
import { parseJson, textMap } from '../../model/json.ts';
import type { Provider, ProviderContext } from '../../model/provider.ts';
import type { Outcome } from '../../model/step.ts';
import { some } from '../../model/words.ts';
import { Account } from './account.ts';
import { gapFrom, isInUse, outcomeFrom, unlessMissing } from './errors.ts';
import { inventoryOfIngress } from './ingress.ts';
import { findPlace, type Place } from './place.ts';
import { hasTags } from './resource.ts';
import { RESOURCE_TYPES } from './resources/index.ts';

/** AWS's rate limits are shared with every live controller in the account. */
const CALLS_AT_ONCE = 8;

class AwsProvider implements Provider {
  readonly #context: ProviderContext;
  readonly #limit = pLimit(CALLS_AT_ONCE);
  readonly #foundHere = new Set<string>();
  #place: Place | undefined;

  constructor(context: ProviderContext) {
    this.#context = context;
  }

  async inventory(owners: Owner[]): Promise<Fact<Inventory>[]> {
    const unknown = (error: unknown): Fact<Inventory> => ({ state: 'unknown', gap: gapFrom(error) });
    try {
      this.#place ??= await findPlace(this.#context);
    } catch (error) {
      return owners.map(() => unknown(error));
    }
    const place = this.#place;
    const account = new Account(place.clients, place.vpc);
    return this.#limit.map(owners, (owner) => this.#inventoryOf(owner, place, account).then(present, unknown));
  }

  remove({ type, id, locator }: ExternalResource): Promise<Outcome> {
    const removal = RESOURCE_TYPES.find(({ name }) => name === type)?.removal;
    const marks = textMap({ marks: parseJson(locator.marks ?? '') }, 'marks');
    const clients = this.#place?.clients;
    if (!removal || !clients || Object.keys(marks).length === 0)
      throw new Error(`No inventory has proved ${id} removable.`);
    return this.#limit(async (): Promise<Outcome> => {
      try {
        const tags = await removal.readTags(clients, id, locator);
        if (!tags) return { status: 'done', note: 'already gone' };
        if (!hasTags(tags, marks)) return { status: 'retry', reason: 'its tags have changed since it was listed' };
        await unlessMissing(removal.remove(clients, id, locator), removal.notFound);
        return { status: 'done' };
      } catch (error) {
        const holders = isInUse(error) ? await removal.holders?.(clients, id).catch(() => []) : undefined;
        return holders?.length
          ? { status: 'wait', reason: `it is still used by ${some(holders)}` }
          : outcomeFrom(error);
      }
    });
  }

  async #inventoryOf(owner: Owner, place: Place, account: Account): Promise<Inventory> {
    const where = { place: `${place.account}, ${place.region}`, evidence: place.evidence };
    const { cluster, options } = this.#context;
    if (place.contradiction) return { ...where, resources: [], doubt: place.contradiction };
    if (!owner.object || !cluster) throw new Error('AWS resources can be listed only for an object in a cluster');
    const wasFoundHere = this.#foundHere.has(ownerKey(owner));
    const found = await inventoryOfIngress({
      account,
      place,
      cluster,
      ingress: owner.object,
      wasFoundHere,
      isNameGiven: Boolean(options.clusterName),
    });
    if (found.resources.length > 0) this.#foundHere.add(ownerKey(owner));
    return { ...where, ...found };
  }
}

export function createProvider(context: ProviderContext): Provider {
  return new AwsProvider(context);
}
