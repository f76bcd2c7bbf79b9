import type http from 'node:http';
import type { Readable } from 'node:stream';
import pLimit from 'p-limit';
import { cached } from '../../model/collections.ts';
import type { Environment } from '../../model/environment.ts';
import { Failure } from '../../model/failure.ts';
import { parseJson, text } from '../../model/json.ts';
import { redactQuote } from '../../model/redaction.ts';
import type { ClusterIdentity } from '../../model/source.ts';
import { messageOf } from '../../model/words.ts';
import { Agents } from '../../system/agents.ts';
import { backoff, jittered } from '../../system/backoff.ts';
import { clock } from '../../system/clock.ts';
import {
  type HttpRequest,
  type HttpResponse,
  request as httpRequest,
  REQUEST_TIMEOUT,
  readText,
} from '../../system/http.ts';
import { InvalidProxy } from '../../system/proxy-rules.ts';
import { RateLimit } from '../../system/rate-limit.ts';
import { certificatesIn } from '../../system/trust-store.ts';
import type { Connection, ConnectionOptions } from './connection.ts';
import type { Credential } from './credentials.ts';

const CONNECTIONS = 16;
const REPLIES_FOR_ONE_MORE = 50;
const LONGEST_RETRY_AFTER = 30_000;
const MAX_THROTTLED_ATTEMPTS = 12;
const MAX_FAILED_ATTEMPTS = 3;
/** As in kubectl. */
const MAX_RETRIES_ON_REQUEST = 10;

export interface Request {
  method?: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  path: string;
  query?: Record<string, string | undefined>;
  accept?: string;
  body?: unknown;
  contentType?: string;
  /** Reads a 200 reply in place of buffering it. It is called anew for each attempt. */
  consume?: (body: Readable) => Promise<unknown>;
  /** Ends the request, and lifts the timeout: the caller of a stream keeps its own. */
  signal?: AbortSignal;
  /** Asked after each pause, as a write that was throttled may no longer be wanted. */
  mayRetry?: (() => Promise<boolean>) | undefined;
}

/** Status 0 means that no answer came, so a write may or may not have happened. */
export interface Reply {
  status: number;
  body: unknown;
  message: string;
  retryAfter?: number | undefined;
}

/** The server is there, and will not serve this user. */
export class TurnedAway extends Failure {}

function complaintIn(body: unknown, raw: string): string {
  const message = text(body, 'message');
  return message ? redactQuote(message) : redactQuote(raw.trim()).slice(0, 200);
}

/** Raw JSON over kept-alive connections, as one user, within one limit on concurrency and rate. */
export class Transport {
  readonly identity: ClusterIdentity;
  readonly #connection: Connection;
  readonly #env: Environment;
  /** By client certificate, so that a renewed one gets new connections. */
  readonly #agents = new Map<string, Agents>();
  readonly #options: ConnectionOptions;
  readonly #limit = pLimit(CONNECTIONS);
  readonly #rate: RateLimit;
  #window = CONNECTIONS;
  #clockSkew = 0;

  constructor(connection: Connection, options: ConnectionOptions, env: Environment) {
    this.identity = connection.identity;
    this.#connection = connection;
    this.#options = options;
    this.#rate = new RateLimit(options.qps || Infinity);
    this.#env = env;
  }

  /** The API server's clock, by which Leases and deletions are dated. */
  now(): number {
    return clock.now() + this.#clockSkew;
  }

  get isProxied(): boolean {
    return this.#agentsFor({}).proxyFor(this.#connection.url) !== undefined;
  }

  async close(): Promise<void> {
    this.#limit.clearQueue();
    for (const agents of this.#agents.values()) await agents.close();
  }

  async send(request: Request): Promise<Reply> {
    const isRead = (request.method ?? 'GET') === 'GET';
    let renewed = false;
    for (let attempt = 1; ; attempt++) {
      const { reply, credential } = await this.#limit(async () => {
        await this.#rate.wait();
        const credential = await this.#connection.credentials.current();
        return { credential, reply: await this.#attempt(request, credential) };
      });
      if (reply.status === 401) {
        if (renewed || !this.#connection.credentials.reject(credential)) {
          throw new TurnedAway(
            `${this.identity.server} does not accept the credentials.`,
            'Log in again, or check --context.',
          );
        }
        renewed = true;
        continue;
      }
      // A cache that cannot start answers 429 for ever, so that one is not waited out.
      const throttled = reply.status === 429 && !reply.message.includes('(re)initializing');
      this.#adapt(throttled);
      const lost = isRead && [0, 502, 504].includes(reply.status) && !request.signal;
      // kubectl sends a write again too. It may have happened, so here the caller reads first.
      const isHarmless = (isRead || request.query?.dryRun !== undefined) && !request.signal;
      const postponed = isHarmless && reply.status >= 500 && reply.retryAfter !== undefined;
      if ((throttled && attempt < MAX_THROTTLED_ATTEMPTS) || (postponed && attempt <= MAX_RETRIES_ON_REQUEST))
        await clock.sleep(jittered(Math.min(reply.retryAfter ?? 1000, LONGEST_RETRY_AFTER)));
      else if (lost && attempt < MAX_FAILED_ATTEMPTS) await clock.sleep(backoff(attempt, 100));
      else return reply;
      if ((await request.mayRetry?.()) === false) return reply;
    }
  }

  /** Half as many requests at once after a 429. It recovers slowly, as each 429 makes the server ask for a longer pause. */
  #adapt(wasThrottled: boolean): void {
    this.#window = wasThrottled
      ? Math.max(this.#window / 2, 1)
      : Math.min(this.#window + 1 / REPLIES_FOR_ONE_MORE, CONNECTIONS);
    this.#limit.concurrency = Math.floor(this.#window);
  }

  async #attempt(request: Request, credential: Credential): Promise<Reply> {
    try {
      const url = new URL(this.#connection.url.replace(/\/+$/, '') + request.path);
      for (const [key, value] of Object.entries(request.query ?? {})) if (value) url.searchParams.set(key, value);
      const options = this.#httpRequest(request, credential, await this.#agentsFor(credential).for(url));
      return await httpRequest(url, options, (response) => this.#read(response, request));
    } catch (error) {
      if (error instanceof InvalidProxy)
        throw new Failure(`Cannot connect: ${error.message}.`, 'Check proxy-url in the kubeconfig, and HTTPS_PROXY.');
      return { status: 0, body: undefined, message: messageOf(error) };
    }
  }

  async #read({ status, headers, retryAfter, body: stream }: HttpResponse, { consume }: Request): Promise<Reply> {
    const skew = Date.parse(headers.date ?? '') - Date.now();
    // The header is rounded down to a second, so a smaller difference says nothing.
    if (!Number.isNaN(skew)) this.#clockSkew = Math.abs(skew) > 2000 ? skew : 0;
    if (status === 200 && consume) return { status, body: await consume(stream), message: '' };
    const raw = await readText(stream);
    const body = parseJson(raw);
    if (status < 300 && body === undefined) return { status: 0, body, message: 'the reply is not JSON' };
    return { status, body, message: status < 300 ? '' : complaintIn(body, raw) || `HTTP ${status}`, retryAfter };
  }

  #agentsFor({ cert, key }: Credential): Agents {
    const { ca, insecure: isInsecure, tlsServerName: serverName, proxyUrl: proxy } = this.#connection;
    return cached(this.#agents, cert?.toString() ?? '', () => {
      const authorities = ca && ((): string[] => certificatesIn(ca.toString()));
      return new Agents(this.#env, { authorities, isInsecure, serverName, proxy, cert, key });
    });
  }

  #httpRequest(request: Request, credential: Credential, agent: http.Agent): HttpRequest {
    const { method, accept, body, contentType, signal } = request;
    const { compress, impersonation } = this.#connection;
    return {
      ...{ agent, method, body, signal },
      timeout: signal ? 0 : (this.#options.requestTimeout ?? REQUEST_TIMEOUT),
      headers: {
        ...impersonation,
        ...(accept && { accept }),
        ...(compress && { 'accept-encoding': 'gzip' }),
        ...(credential.authorization && { authorization: credential.authorization }),
        ...(contentType && { 'content-type': contentType }),
      },
    };
  }
}
