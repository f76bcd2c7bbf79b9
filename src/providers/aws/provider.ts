import pLimit from 'p-limit';
import { cached } from '../../model/collections.ts';
import { type ExternalResource, type Inventory, type Owner, ownerKey } from '../../model/external.ts';
import { type Fact, present } from '../../model/fact.ts';
import type { Provider, ProviderContext } from '../../model/provider.ts';
import type { Outcome } from '../../model/step.ts';
import { Account } from './account.ts';
import { gapFrom } from './errors.ts';
import { inquiryFor } from './inquiries.ts';
import { Doubt, Memory } from './look.ts';
import type { Place } from './place.ts';
import { remove } from './remove.ts';

/** AWS's rate limits are shared with every live controller in the account. */
const CALLS_AT_ONCE = 8;

class AwsProvider implements Provider {
  readonly #context: ProviderContext;
  readonly #limit = pLimit(CALLS_AT_ONCE);
  /** What all owners share, such as the cluster's own place. */
  readonly #shared = new Memory();
  readonly #memories = new Map<string, Memory>();
  /** Where each owner was last looked for, and so where its resources are removed. */
  readonly #places = new Map<string, Place>();

  constructor(context: ProviderContext) {
    this.#context = context;
  }

  inventory(owners: Owner[]): Promise<Fact<Inventory>[]> {
    const accounts = new Map<Place, Account>();
    return this.#limit.map(owners, (owner) =>
      this.#inventoryOf(owner, accounts).then(
        present,
        (error): Fact<Inventory> => ({ state: 'unknown', gap: gapFrom(error) }),
      ),
    );
  }

  remove(resource: ExternalResource, owner: Owner): Promise<Outcome> {
    const place = this.#places.get(ownerKey(owner));
    if (!place) throw new Error(`No inventory has proved ${resource.id} removable.`);
    return this.#limit(() => remove(place.clients, resource));
  }

  async #inventoryOf(owner: Owner, accounts: Map<Place, Account>): Promise<Inventory> {
    let where: Pick<Inventory, 'place' | 'evidence'> = { place: 'AWS', evidence: [] };
    try {
      const memory = cached(this.#memories, ownerKey(owner), () => new Memory());
      const { place, list } = await inquiryFor(owner, this.#context, this.#shared);
      where = { place: `${place.account}, ${place.region}`, evidence: place.evidence };
      if (place.contradiction) throw new Doubt(place.contradiction);
      const account = accounts.get(place) ?? new Account(place.clients, place.vpc);
      accounts.set(place, account);
      const findings = await list({ account, place, memory, options: this.#context.options });
      for (const { id, kept } of findings.resources) if (!kept) memory.found.add(id);
      this.#places.set(ownerKey(owner), place);
      return { ...where, ...findings };
    } catch (error) {
      if (error instanceof Doubt) return { ...where, resources: [], doubt: error.message, ...error.more };
      throw error;
    }
  }
}

export function createProvider(context: ProviderContext): Provider {
  return new AwsProvider(context);
}
