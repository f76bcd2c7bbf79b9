import pLimit from 'p-limit';
import type { Advice } from '../../model/advice.ts';
import { cached } from '../../model/collections.ts';
import type { ExternalResource, Inventory, Owner } from '../../model/external.ts';
import { type Fact, present } from '../../model/fact.ts';
import { isDeleting, type KubeObject } from '../../model/object.ts';
import type { Provider, ProviderContext } from '../../model/provider.ts';
import { argumentsFor, fullName } from '../../model/ref.ts';
import type { Outcome } from '../../model/step.ts';
import { Unread } from '../certain.ts';
import { BrokerClient, describeAnswer } from './client.ts';
import { CREDENTIALS_FLAG } from './credentials.ts';
import { Doubt } from './doubt.ts';
import { type Endpoint, endpointOf } from './endpoint.ts';
import { idsOf } from './ids.ts';
import { externalIdOf, finalFailureOf, isAlpha, roleOf, SCOPES, whyNothingIsOwed } from './objects.ts';
import { fetchOfferings, type Offerings } from './offerings.ts';
import { Reads } from './reads.ts';
import { inventoryOfBroker, secretOf, twinOf, whyNotNow } from './relatives.ts';
import { Removal } from './removal.ts';
import { Supplied } from './supplied.ts';
import { followTrail, type Trail } from './trail.ts';

/** Across all brokers of a run. */
const REQUESTS_AT_ONCE = 16;
const RECORDS = "Service Catalog's records";

/** What one object owes its broker, and how far the payment has come. */
interface Debt {
  inventory: Inventory;
  removal: Removal;
  trail: Trail;
  /** From then on it is not worked out again, so a Secret or class that goes meanwhile does no harm. */
  hasBegun: boolean;
}

/** The command names the namespace if that is being deleted, so that it covers all that is stuck there. */
async function adviceFor(reads: Reads, trail: Trail, { first, flags }: Doubt['wayOut']): Promise<Advice[]> {
  const { object, named } = trail;
  const advice = first ? [first] : [];
  if (!flags) return advice;
  const namespace = await reads.object({ type: 'namespaces', name: object.namespace ?? '' }).catch(() => undefined);
  const target = argumentsFor(namespace && isDeleting(namespace) ? namespace : object);
  const command = ['closeout', 'finish', ...target, ...(named ? ['--broker-name', named.name] : []), ...flags];
  return [...advice, { purpose: 'Supply what it needs', command }];
}

/** A broker cannot be listed, only asked. So an inventory is empty once the broker has said so in this run. */
class BrokerProvider implements Provider {
  readonly #context: ProviderContext;
  readonly #supplied: Supplied;
  readonly #limit = pLimit(REQUESTS_AT_ONCE);
  readonly #brokers = new Map<string, { client: BrokerClient; catalog: Promise<Offerings> }>();
  /** By the object's UID. */
  readonly #debts = new Map<string, Debt>();

  constructor(context: ProviderContext) {
    this.#context = context;
    this.#supplied = new Supplied(context.options);
  }

  async inventory(owners: Owner[]): Promise<Fact<Inventory>[]> {
    const reads = this.#freshReads();
    const trails = owners.map(({ object }) => this.#trailOf(reads, object));
    for (const trail of await Promise.allSettled(trails))
      if (trail.status === 'fulfilled' && trail.value) this.#supplied.note(trail.value);
    return Promise.all(
      owners.map(async ({ object }, index): Promise<Fact<Inventory>> => {
        try {
          return present(await this.#inventoryOf(reads, object, await trails[index]));
        } catch (error) {
          if (error instanceof Unread) return { state: 'unknown', gap: error.gap };
          throw error;
        }
      }),
    );
  }

  async remove({ id }: ExternalResource, { object }: Owner): Promise<Outcome> {
    const debt = object && this.#debts.get(object.uid);
    if (!debt || debt.inventory.resources[0]?.id !== id) throw new Error(`No inventory has proved ${id} removable.`);
    try {
      // A later part of the look may have met a second broker.
      this.#supplied.access(debt.trail);
      debt.hasBegun = true;
      return await debt.removal.advance(() => whyNotNow(this.#freshReads(), debt.trail.object));
    } catch (error) {
      if (error instanceof Unread || error instanceof Doubt) return { status: 'retry', reason: error.message };
      throw error;
    }
  }

  #freshReads(): Reads {
    if (!this.#context.cluster) throw new Error('Only the cluster records what a broker holds.');
    return new Reads(this.#context.cluster);
  }

  /** Undefined where no way to a broker has to be found. */
  async #trailOf(reads: Reads, object: KubeObject | undefined): Promise<Trail | undefined> {
    if (!object?.body || isAlpha(object) || object.kind.endsWith('Broker') || whyNothingIsOwed(object))
      return undefined;
    const debt = this.#debts.get(object.uid);
    return debt?.hasBegun ? debt.trail : followTrail(reads, object, this.#context.options.brokerName);
  }

  async #inventoryOf(reads: Reads, object: KubeObject | undefined, trail: Trail | undefined): Promise<Inventory> {
    if (!object?.body) {
      const detail = object ? `${fullName(object)} could not be read in full` : 'a broker has no call that lists';
      throw new Unread({ resource: 'broker', reason: 'failed', detail });
    }
    const scope = SCOPES.find(({ broker }) => broker.type === object.type);
    if (scope && !isAlpha(object)) return inventoryOfBroker(reads, object, scope);
    const common = { ...(await secretOf(reads, object)), isControllerDone: finalFailureOf(object) !== undefined };
    if (trail) return { ...common, ...(await this.#owed(reads, trail)) };
    const because = scope ? undefined : whyNothingIsOwed(object);
    const where = { ...common, place: RECORDS, resources: [] };
    if (because) return { ...where, evidence: [`${because}, so no broker is called`] };
    return {
      ...where,
      evidence: ['its status does not show the cleanup done'],
      doubt: 'its cleanup is still owed, and closeout calls no broker for v1alpha1',
    };
  }

  async #owed(reads: Reads, trail: Trail): Promise<Inventory> {
    const { object } = trail;
    try {
      const earlier = this.#debts.get(object.uid);
      const debt = earlier?.hasBegun ? earlier : await this.#debtOf(reads, trail);
      this.#debts.set(object.uid, debt);
      const { inventory, removal } = debt;
      if (removal.isConfirmed) return { ...inventory, resources: [] };
      const { kept, warnings } = await twinOf(reads, object);
      return {
        ...inventory,
        resources: inventory.resources.map((resource) => ({ ...resource, kept: resource.kept ?? kept })),
        warnings: [...(inventory.warnings ?? []), ...warnings],
      };
    } catch (error) {
      if (!(error instanceof Doubt)) throw error;
      const { missing } = error.wayOut;
      return {
        place: RECORDS,
        evidence: [trail.named ? `the broker is ${trail.named.title}` : 'they no longer name the broker'],
        resources: [],
        doubt: error.message,
        missing: missing?.length ? missing : undefined,
        advice: await adviceFor(reads, trail, error.wayOut),
      };
    }
  }

  async #debtOf(reads: Reads, trail: Trail): Promise<Debt> {
    const { object, broker } = trail;
    const isInCluster = Boolean(this.#context.env.KUBERNETES_SERVICE_HOST);
    const endpoint = await endpointOf(reads, trail, this.#supplied.access(trail), isInCluster);
    const { client, catalog } = this.#brokerAt(endpoint);
    const offerings = await catalog;
    const { answer } = offerings;
    if (answer.status === 0) {
      const flags = /certificate/.test(answer.words) ? ['--broker-ca', 'FILE'] : ['--broker-url', 'URL'];
      throw new Doubt(`at ${endpoint.url}, ${describeAnswer(answer)}`, { flags });
    }
    // A retired host or a catch-all route gives every request one answer, and these two would pass for "gone".
    if (!offerings.offerings && (answer.status === 410 || answer.status === 200))
      throw new Doubt(`${endpoint.url} may no longer be a broker: it answered ${answer.status} with no catalog`, {
        flags: ['--broker-url', 'URL'],
      });
    const source = endpoint.credentials ? `the credentials from ${endpoint.credentials.source}` : 'no credentials';
    const refusal = answer.status === 401 ? `given ${source}, ${describeAnswer(answer)}` : undefined;
    // Without its catalog, nothing shows that a broker which the user pointed to is the right one.
    if (refusal && (trail.missing.length > 0 || endpoint.isUrlSupplied))
      throw new Doubt(refusal, { missing: trail.missing, flags: CREDENTIALS_FLAG });
    const ids = idsOf(trail, this.#supplied, endpoint, offerings);
    const { noun, verb } = roleOf(object);
    const name = `${object.namespace}/${object.name} (${externalIdOf(object)})`;
    const address = endpoint.isUrlSupplied || !broker ? '--broker-url' : fullName(broker);
    const inventory: Inventory = {
      place: `the broker at ${endpoint.url}`,
      evidence: [`the address from ${address}, with ${source}`],
      // Two deleted objects may share an id, and each needs the broker's word.
      resources: [{ type: noun, id: `${object.uid}${ids.path}`, name, verb, after: [], kept: refusal, locator: {} }],
      advice: refusal ? await adviceFor(reads, trail, { flags: CREDENTIALS_FLAG }) : undefined,
      warnings: [
        ...ids.warnings,
        ...(endpoint.isInsecure
          ? [`The certificate of ${endpoint.url} is not checked, as its broker object says.`]
          : []),
      ],
    };
    return { inventory, removal: new Removal(client, ids, object), trail, hasBegun: false };
  }

  #brokerAt(endpoint: Endpoint): { client: BrokerClient; catalog: Promise<Offerings> } {
    return cached(this.#brokers, JSON.stringify(endpoint), () => {
      const client = new BrokerClient(endpoint, this.#limit, this.#context.options.requestTimeout);
      return { client, catalog: fetchOfferings(client) };
    });
  }
}

export function createProvider(context: ProviderContext): Provider {
  return new BrokerProvider(context);
}
