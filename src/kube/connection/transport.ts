import http from 'node:http';
import https from 'node:https';
import { pipeline, type Readable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { createSecureContext, type SecureContext } from 'node:tls';
import { createGunzip } from 'node:zlib';
import pLimit from 'p-limit';
import type { Environment } from '../../model/environment.ts';
import { Failure } from '../../model/failure.ts';
import { parseJson, text } from '../../model/json.ts';
import { redactQuote } from '../../model/redaction.ts';
import type { ClusterIdentity } from '../../model/source.ts';
import { messageOf } from '../../model/words.ts';
import { createAgent } from './agent.ts';
import type { Connection, ConnectionOptions } from './connection.ts';
import type { Credential } from './credentials.ts';

const CONNECTIONS = 16;
const REPLIES_FOR_ONE_MORE = 50;
/** Longer than the 30 s that a dead webhook may take to fail. */
const DEFAULT_TIMEOUT = 60_000;
const MAX_THROTTLED_ATTEMPTS = 12;
const MAX_FAILED_ATTEMPTS = 3;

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

async function readAll(body: Readable): Promise<string> {
  const parts: Buffer[] = [];
  for await (const part of body) parts.push(part);
  return Buffer.concat(parts).toString();
}

function complaintIn(body: unknown, raw: string): string {
  const message = text(body, 'message');
  return message ? redactQuote(message) : redactQuote(raw.trim()).slice(0, 200);
}

/** Raw JSON over kept-alive connections, as one user, within one limit on concurrency and rate. */
export class Transport {
  readonly identity: ClusterIdentity;
  readonly #connection: Connection;
  readonly #agent: Promise<http.Agent>;
  readonly #options: ConnectionOptions;
  readonly #limit = pLimit(CONNECTIONS);
  #secure: { cert: Buffer | undefined; context: SecureContext } | undefined;
  #window = CONNECTIONS;
  #clockSkew = 0;
  #nextSlot = 0;

  constructor(connection: Connection, options: ConnectionOptions, env: Environment) {
    this.identity = connection.identity;
    this.#connection = connection;
    this.#options = options;
    this.#agent = createAgent(connection, env);
  }

  /** The API server's clock, by which Leases and deletions are dated. */
  now(): number {
    return Date.now() + this.#clockSkew;
  }

  async close(): Promise<void> {
    this.#limit.clearQueue();
    (await this.#agent.catch(() => undefined))?.destroy();
  }

  async send(request: Request): Promise<Reply> {
    const isRead = (request.method ?? 'GET') === 'GET';
    let renewed = false;
    for (let attempt = 1; ; attempt++) {
      const { reply, credential } = await this.#limit(async () => {
        await this.#pace();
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
      if (throttled && attempt < MAX_THROTTLED_ATTEMPTS)
        await sleep((reply.retryAfter ?? 1000) * (1 + Math.random() / 4));
      else if (lost && attempt < MAX_FAILED_ATTEMPTS) await sleep(100 * attempt);
      else return reply;
    }
  }

  /** Half as many requests at once after a 429. It recovers slowly, as each 429 makes the server ask for a longer pause. */
  #adapt(wasThrottled: boolean): void {
    this.#window = wasThrottled
      ? Math.max(this.#window / 2, 1)
      : Math.min(this.#window + 1 / REPLIES_FOR_ONE_MORE, CONNECTIONS);
    this.#limit.concurrency = Math.floor(this.#window);
  }

  async #pace(): Promise<void> {
    if (!this.#options.qps) return;
    const now = performance.now();
    const slot = Math.max(now, this.#nextSlot);
    this.#nextSlot = slot + 1000 / this.#options.qps;
    if (slot > now) await sleep(slot - now);
  }

  async #attempt(request: Request, credential: Credential): Promise<Reply> {
    const agent = await this.#agent;
    const timeout = this.#options.requestTimeout ?? DEFAULT_TIMEOUT;
    const signal = request.signal ?? (timeout > 0 ? AbortSignal.timeout(timeout) : undefined);
    try {
      const response = await this.#open(request, credential, agent, signal);
      const serverTime = Date.parse(response.headers.date ?? '');
      // The header is rounded down to a second, so a smaller difference says nothing.
      if (!Number.isNaN(serverTime))
        this.#clockSkew = Math.abs(serverTime - Date.now()) > 2000 ? serverTime - Date.now() : 0;
      const stream =
        response.headers['content-encoding'] === 'gzip'
          ? pipeline(response, createGunzip({ chunkSize: 65_536 }), () => {})
          : response;
      const status = response.statusCode ?? 0;
      if (status === 200 && request.consume) return { status, body: await request.consume(stream), message: '' };
      const raw = await readAll(stream);
      const body = parseJson(raw);
      if (status < 300 && body === undefined) return { status: 0, body, message: 'the reply is not JSON' };
      const message = status < 300 ? '' : complaintIn(body, raw) || `HTTP ${status}`;
      const seconds = Number(response.headers['retry-after']);
      return { status, body, message, retryAfter: seconds >= 0 ? Math.min(seconds, 30) * 1000 : undefined };
    } catch (error) {
      return { status: 0, body: undefined, message: signal?.aborted ? 'the request timed out' : messageOf(error) };
    }
  }

  /** Node would make one for each connection. */
  #secureContextFor({ cert, key }: Credential): SecureContext {
    if (!this.#secure || this.#secure.cert !== cert)
      this.#secure = { cert, context: createSecureContext({ ca: this.#connection.ca, cert, key }) };
    return this.#secure.context;
  }

  #open(
    request: Request,
    credential: Credential,
    agent: http.Agent,
    signal?: AbortSignal,
  ): Promise<http.IncomingMessage> {
    const { tlsServerName, insecure, compress, impersonation } = this.#connection;
    const url = new URL(this.#connection.url.replace(/\/+$/, '') + request.path);
    for (const [key, value] of Object.entries(request.query ?? {})) if (value) url.searchParams.set(key, value);
    const payload = request.body === undefined ? undefined : Buffer.from(JSON.stringify(request.body));
    const headers: http.OutgoingHttpHeaders = {
      ...impersonation,
      accept: request.accept ?? 'application/json',
      // The API server names the field manager after this.
      'user-agent': 'closeout',
      ...(compress && { 'accept-encoding': 'gzip' }),
      ...(credential.authorization && { authorization: credential.authorization }),
      ...(payload && { 'content-type': request.contentType ?? 'application/json', 'content-length': payload.length }),
    };
    const tls = {
      secureContext: this.#secureContextFor(credential),
      // The agent pools connections by this, so a renewed certificate gets new ones.
      cert: credential.cert,
      servername: tlsServerName,
      rejectUnauthorized: !insecure,
    };
    return new Promise((done, fail) => {
      const client = url.protocol === 'http:' ? http : https;
      client
        .request(url, { method: request.method, headers, agent, signal, ...tls }, done)
        .on('error', fail)
        .end(payload);
    });
  }
}
