import pLimit from 'p-limit';
import type { Advice } from '../../../model/advice.ts';
import type { ExternalResource, Notes, ObjectSubject, Subject } from '../../../model/cleanup.ts';
import { cached } from '../../../model/collections.ts';
import { type Fact, present } from '../../../model/fact.ts';
import { isDeleting, type KubeObject } from '../../../model/object.ts';
import { argumentsFor } from '../../../model/ref.ts';
import type { Scope } from '../../../model/scope.ts';
import type { Outcome } from '../../../model/step.ts';
import { type Answer, byRecords, type Claims, type Cleanup, listed, type ProviderContext } from '../../contract.ts';
import { Unverified, unknownFrom } from '../../unknown.ts';
import { BrokerClient, describeAnswer } from '../client.ts';
import { CREDENTIALS_FLAG } from '../credentials.ts';
import { Doubt } from '../doubt.ts';
import { type Endpoint, endpointOf } from '../endpoint.ts';
import { idsOf } from '../ids.ts';
import {
  BINDINGS,
  externalIdOf,
  finalFailureOf,
  instanceNameOf,
  isAlpha,
  isInstance,
  roleOf,
  whyNothingIsOwed,
} from '../objects.ts';
import { fetchOfferings, type Offerings } from '../offerings.ts';
import type { BrokerOptions } from '../options.ts';
import { Reads } from '../reads.ts';
import { Removal } from '../removal.ts';
import { secretOf } from '../secret.ts';
import { Supplied } from '../supplied.ts';
import { followTrail, type Trail } from '../trail.ts';

/** Across all brokers of a run. */
const REQUESTS_AT_ONCE = 16;

/** What one object owes its broker, and how far the payment has come. */
interface Debt {
  scope: Scope;
  resource: ExternalResource;
  notes: Notes;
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

/** A restored copy has the same id as its original, and stands for the same thing at the broker. */
const CLAIMS: Claims = {
  lists: (_, { object }) =>
    object ? [{ type: object.type }, ...(isInstance(object) ? [{ type: BINDINGS }] : [])] : [],
  // Its class says little: a restore drops that, and two classes can stand for one service.
  isClaimant: (other, { marks }, { object }, listed) =>
    other.type === object?.type &&
    externalIdOf(other) === marks &&
    (!isDeleting(other) ||
      listed.some((one) => one.namespace === other.namespace && instanceNameOf(one) === other.name)),
  // One that is being deleted still needs its instance while it has bindings.
  evenDeleting: true,
};

/** An instance or a binding. A broker cannot be listed, only asked, so it is gone once the broker has said so in this run. */
export class ServiceCleanup implements Cleanup<ObjectSubject> {
  readonly removal = {
    claims: CLAIMS,
    // A broker keeps no marks. The id in the object stands in for them.
    marks: async (_: ExternalResource, { object }: Subject): Promise<Fact<string>> =>
      present((object && externalIdOf(object)) ?? ''),
    // Service Catalog has no policy that keeps an instance: deleting the object is the request to deprovision.
    deletesData: isDeleting,
    remove: (resource: ExternalResource, subject: Subject): Promise<Outcome> => this.#remove(resource, subject),
  };
  readonly #context: ProviderContext<BrokerOptions>;
  readonly #supplied: Supplied;
  readonly #limit = pLimit(REQUESTS_AT_ONCE);
  readonly #brokers = new Map<string, { client: BrokerClient; catalog: Promise<Offerings> }>();
  /** By the object's UID. */
  readonly #debts = new Map<string, Debt>();

  constructor(context: ProviderContext<BrokerOptions>) {
    this.#context = context;
    this.#supplied = new Supplied(context.options);
  }

  async observe(subjects: ObjectSubject[]): Promise<Answer[]> {
    const reads = new Reads(this.#context.cluster);
    const trails = subjects.map(({ object }) => this.#trailOf(reads, object));
    for (const trail of await Promise.allSettled(trails))
      if (trail.status === 'fulfilled' && trail.value) this.#supplied.note(trail.value);
    return Promise.all(
      subjects.map(async ({ object }, index) => {
        try {
          return await this.#answerFor(reads, object, await trails[index]);
        } catch (error) {
          return unknownFrom('broker', error);
        }
      }),
    );
  }

  async #remove({ id }: ExternalResource, { object }: Subject): Promise<Outcome> {
    const debt = object && this.#debts.get(object.uid);
    if (debt?.resource.id !== id) throw new Error(`${id} was never observed.`);
    try {
      // A later part of the look may have met a second broker.
      this.#supplied.access(debt.trail);
    } catch (error) {
      if (error instanceof Doubt) return { status: 'retry', reason: error.message };
      throw error;
    }
    debt.hasBegun = true;
    return debt.removal.advance();
  }

  /** What was worked out for an object that has been given another id since is of no use. */
  #begunFor(object: KubeObject): Debt | undefined {
    const debt = this.#debts.get(object.uid);
    return debt?.hasBegun && debt.resource.marks === externalIdOf(object) ? debt : undefined;
  }

  /** Undefined where no way to a broker has to be found. */
  async #trailOf(reads: Reads, object: KubeObject): Promise<Trail | undefined> {
    if (isAlpha(object) || whyNothingIsOwed(object)) return undefined;
    return this.#begunFor(object)?.trail ?? followTrail(reads, object, this.#context.options.brokerName);
  }

  async #answerFor(reads: Reads, object: KubeObject, trail: Trail | undefined): Promise<Answer> {
    const common = { ...(await secretOf(reads, object)), isControllerDone: finalFailureOf(object) !== undefined };
    if (trail) return { ...common, ...(await this.#owed(reads, object, trail)) };
    const because = whyNothingIsOwed(object);
    if (!because) throw new Unverified('its cleanup is still owed, and closeout calls no broker for v1alpha1');
    const scope = byRecords("Service Catalog's records", 'no broker is called:', because, 'its status');
    return { ...common, state: 'gone', scope, by: 'never-created' };
  }

  async #owed(reads: Reads, object: KubeObject, trail: Trail): Promise<Answer> {
    try {
      const debt = this.#begunFor(object) ?? (await this.#debtOf(reads, trail));
      this.#debts.set(object.uid, debt);
      const { scope, resource, notes, removal } = debt;
      return listed(scope, { ...notes, resources: removal.isConfirmed ? [] : [resource] }, 'reply');
    } catch (error) {
      if (!(error instanceof Doubt)) throw error;
      const { missing } = error.wayOut;
      return { state: 'unknown', reason: error.message, missing, advice: await adviceFor(reads, trail, error.wayOut) };
    }
  }

  async #debtOf(reads: Reads, trail: Trail): Promise<Debt> {
    const { object } = trail;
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
    const resource: ExternalResource = {
      // Two deleted objects may share an id, and each needs the broker's word.
      ...{ type: noun, id: `${object.uid}${ids.path}`, name, verb, after: [], locator: {} },
      marks: externalIdOf(object) ?? '',
      isData: isInstance(object),
      kept: refusal,
    };
    const notes: Notes = {
      advice: refusal ? await adviceFor(reads, trail, { flags: CREDENTIALS_FLAG }) : undefined,
      warnings: [
        ...ids.warnings,
        ...(endpoint.isInsecure
          ? [`The certificate of ${endpoint.url} is not checked, as its broker object says.`]
          : []),
      ],
    };
    const evidence = ids.scope.evidence.map((entry) => ({ ...entry, source: `${entry.source}, with ${source}` }));
    const scope = { ...ids.scope, evidence };
    return { scope, resource, notes, removal: new Removal(client, ids, object), trail, hasBegun: false };
  }

  #brokerAt(endpoint: Endpoint): { client: BrokerClient; catalog: Promise<Offerings> } {
    return cached(this.#brokers, JSON.stringify(endpoint), () => {
      const client = new BrokerClient(endpoint, this.#limit, this.#context.requestTimeout);
      return { client, catalog: fetchOfferings(client) };
    });
  }
}
