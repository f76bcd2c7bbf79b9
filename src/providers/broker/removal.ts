import type { Advice } from '../../model/advice.ts';
import { at, isObject, type JsonObject, text } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import type { Outcome } from '../../model/step.ts';
import { age } from '../../model/words.ts';
import { clock } from '../../system/clock.ts';
import { type BrokerClient, describeReply, type Reply } from './client.ts';
import type { Ids } from './ids.ts';
import { finalFailureOf, mayBeInTheMaking, recordedOperationOf } from './objects.ts';

const SHORTEST_PAUSE = 1000;
const LONGEST_PAUSE = 15_000;
const MOST_UNCLEAR_POLLS = 3;
const BUSY = 'the broker is busy with another operation on it';

/** A removal that the broker has accepted and not finished. */
interface Operation {
  token: string | undefined;
  startedAt: number;
  /** The controller began it, perhaps so long ago that the broker has forgotten. */
  isInherited: boolean;
  /** Polls in a row whose answer had no state. */
  unclearPolls?: number;
}

export interface Doubt {
  reason: string;
  advice: Advice[];
}

function quoted(state: string, { words }: Reply): string {
  return words ? `${state}: "${words}"` : state;
}

function stateOf({ status, body }: Reply): string | undefined {
  return status === 200 ? text(body, 'state') : undefined;
}

function mayPass({ status }: Reply): boolean {
  return status === 408 || status >= 500 || status < 300;
}

/** One unbind or deprovision. Each `advance` takes it a step further, and only the broker's word ends it. */
export class BrokerRemoval {
  readonly #client: BrokerClient;
  readonly #ids: Ids;
  readonly #identity: JsonObject | undefined;
  /** That of whatever the controller last began. */
  readonly #recordedToken: string | undefined;
  /** Why a 410 may come from another broker with the same catalog. A broker that accepts the removal ends it. */
  #doubt: Doubt | undefined;
  #operation: Operation | undefined;
  #earlierFailure: string | undefined;
  #firstAskedAt: number | undefined;
  /** The controller left it being made or changed, and no poll has shown the end of that. */
  #mayBeInTheMaking: boolean;
  isConfirmed = false;

  constructor(client: BrokerClient, ids: Ids, object: KubeObject, doubt: Doubt | undefined) {
    const [user, recorded] = [at(object.body, 'spec.userInfo'), recordedOperationOf(object)];
    this.#client = client;
    this.#ids = ids;
    this.#doubt = doubt;
    this.#identity = isObject(user) ? user : undefined;
    this.#recordedToken = recorded?.token;
    this.#earlierFailure = finalFailureOf(object);
    this.#mayBeInTheMaking = mayBeInTheMaking(object);
    if (recorded?.isRemoval)
      this.#operation = { token: recorded.token, startedAt: recorded.startedAt ?? clock.now(), isInherited: true };
  }

  async advance(): Promise<Outcome> {
    this.#firstAskedAt ??= clock.now();
    const polled = this.#operation && (await this.#follow(this.#operation));
    return polled ?? this.#delete();
  }

  async #delete(): Promise<Outcome> {
    const reply = await this.#send('DELETE', '', { accepts_incomplete: 'true' });
    const { status, body } = reply;
    const reason = describeReply(reply);
    if (status === 410) {
      if (this.#doubt) return { status: 'refused', ...this.#doubt };
      if (this.#mayBeInTheMaking) return this.#deleteOnceMade();
      // Some brokers forget an instance whose removal failed, and a restore drops the record of an operation.
      const last = await this.#noteLastOperation();
      this.#mayBeInTheMaking = stateOf(last) === 'in progress';
      if (this.#mayBeInTheMaking) return this.#wait(BUSY, last);
      return this.#confirmed('the broker says that it does not exist');
    }
    if (status === 200 && body) return this.#confirmed();
    if (status === 202 && body) {
      this.#doubt = undefined;
      this.#operation = { token: text(body, 'operation'), startedAt: clock.now(), isInherited: false };
      return this.#wait('the broker is working on it', reply);
    }
    if (status === 422 && text(body, 'error') === 'ConcurrencyError') {
      // Some brokers end an operation only when it is polled. It may not be a removal, so its success proves nothing.
      const last = await this.#noteLastOperation();
      return this.#wait(BUSY, last);
    }
    if (status === 429) return this.#wait(reason, reply);
    if (status === 200 || status === 202) return { status: 'retry', reason: `${reason}, which is not a JSON object` };
    return { status: mayPass(reply) ? 'retry' : 'refused', reason };
  }

  /** A broker may not know what it is still making, so only a 410 from after that counts. */
  async #deleteOnceMade(): Promise<Outcome> {
    const last = await this.#noteLastOperation();
    const state = stateOf(last);
    const isOpen = state !== undefined && state !== 'succeeded' && state !== 'failed';
    if (isOpen || last.status === 429) return this.#wait(BUSY, last);
    // A poll that fails shows no end. These three say that the broker has no such operation.
    if (!state && ![400, 404, 410].includes(last.status)) {
      const reason = `it may still be provisioning or updating, and when polled, ${describeReply(last)}`;
      return { status: mayPass(last) ? 'retry' : 'refused', reason };
    }
    this.#mayBeInTheMaking = false;
    return this.#delete();
  }

  /** Undefined if the operation came to nothing, and a DELETE of closeout's own is due. */
  async #follow(operation: Operation): Promise<Outcome | undefined> {
    const reply = await this.#poll(operation.token);
    const state = stateOf(reply);
    if (reply.status === 410 && this.#doubt) return { status: 'refused', ...this.#doubt };
    if (reply.status === 410 || state === 'succeeded') return this.#confirmed();
    if (reply.status === 401 || reply.status === 403) return { status: 'refused', reason: describeReply(reply) };
    operation.unclearPolls = state || reply.status === 429 ? 0 : (operation.unclearPolls ?? 0) + 1;
    if (reply.status === 400 || reply.status === 404 || operation.unclearPolls >= MOST_UNCLEAR_POLLS) {
      // It cannot be polled. Asking again is the only other way to learn its end.
      this.#operation = undefined;
      return operation.isInherited ? undefined : this.#wait(`when polled, ${describeReply(reply)}`, reply);
    }
    const limit = this.#ids.pollingLimit ?? Infinity;
    const timeLeft = operation.startedAt + limit - clock.now();
    const progress = state
      ? quoted(`the broker says ${state === 'failed' ? 'that it failed' : 'it is in progress'}`, reply)
      : `when polled, ${describeReply(reply)}`;
    if (state !== 'failed' && timeLeft > 0) return this.#wait(progress, reply, timeLeft);

    this.#operation = undefined;
    this.#earlierFailure = state === 'failed' ? progress : `the plan's limit of ${age(limit)} ran out, and ${progress}`;
    return operation.isInherited ? undefined : { status: 'refused', reason: this.#earlierFailure };
  }

  async #noteLastOperation(): Promise<Reply> {
    const reply = await this.#poll(this.#recordedToken);
    if (stateOf(reply) === 'failed') this.#earlierFailure ??= quoted('its last operation failed', reply);
    return reply;
  }

  #poll(operation: string | undefined): Promise<Reply> {
    return this.#send('GET', '/last_operation', { operation });
  }

  #send(method: 'GET' | 'DELETE', suffix: string, query: Record<string, string | undefined>): Promise<Reply> {
    const { path, serviceId, planId } = this.#ids;
    return this.#client.send({
      method,
      path: path + suffix,
      query: { service_id: serviceId, plan_id: planId, ...query },
      identity: this.#identity,
    });
  }

  #wait(reason: string, { retryAfter }: Reply, atMost = Infinity): Outcome {
    const usual = Math.min((clock.now() - (this.#firstAskedAt ?? 0)) / 4, LONGEST_PAUSE);
    return { status: 'wait', reason, delay: Math.min(Math.max(retryAfter ?? usual, SHORTEST_PAUSE), atMost) };
  }

  #confirmed(how?: string): Outcome {
    this.isConfirmed = true;
    const notes = [how, this.#earlierFailure && `earlier, ${this.#earlierFailure}`].filter(Boolean);
    return { status: 'done', note: notes.join('; ') || undefined };
  }
}
