import { randomUUID } from 'node:crypto';
import http from 'node:http';
import https from 'node:https';
import { isIP } from 'node:net';
import { checkServerIdentity } from 'node:tls';
import type { LimitFunction } from 'p-limit';
import { isObject, type JsonObject, parseJson, text } from '../../model/json.ts';
import { redactQuote } from '../../model/redaction.ts';
import { messageOf } from '../../model/words.ts';
import type { Endpoint } from './endpoint.ts';

/** Newest first. A broker answers 412 to one that it does not speak. */
const API_VERSIONS = ['2.17', '2.16', '2.15', '2.14', '2.13', '2.12', '2.11'];
const USUAL_TIMEOUT = 60_000;
const MEBIBYTE = 2 ** 20;
const LONGEST_QUOTE = 300;

export interface Call {
  method: 'GET' | 'DELETE';
  /** Already percent-encoded. */
  path: string;
  query?: Record<string, string | undefined>;
  /** The user on whose behalf it is made. */
  identity?: JsonObject | undefined;
  /** The most that is read of the reply. One, by default. */
  mebibytes?: number;
}

export interface Answer {
  /** Zero if no whole reply came. */
  status: number;
  /** Undefined unless it is a JSON object. */
  body: JsonObject | undefined;
  /** The broker's own words, or why there are none. Short, and free of credentials. */
  words: string;
  /** In milliseconds. */
  retryAfter?: number | undefined;
}

export function describeAnswer({ status, words }: Answer): string {
  if (status === 0) return `the broker gave no answer: ${words}`;
  const redirect = status >= 300 && status < 400 ? ', a redirect, which is never followed' : '';
  return `the broker answered ${status}${redirect}${words && `: "${words}"`}`;
}

function parseRetryAfter(header = ''): number | undefined {
  const delay = /^\d+$/.test(header) ? Number(header) * 1000 : Date.parse(header) - Date.now();
  return Number.isNaN(delay) ? undefined : delay;
}

async function readAtMost(response: http.IncomingMessage, mebibytes: number): Promise<string> {
  const parts: Buffer[] = [];
  let size = 0;
  for await (const part of response) {
    size += part.length;
    if (size > mebibytes * MEBIBYTE) throw new Error(`its reply is larger than ${mebibytes} MiB`);
    parts.push(part);
  }
  return Buffer.concat(parts).toString();
}

function tlsOptions({ url, recordedHost, ca, isInsecure }: Endpoint): https.RequestOptions {
  const { hostname } = new URL(url);
  const isForwarded = recordedHost && ['localhost', '127.0.0.1', '[::1]'].includes(hostname);
  const bare = (host: string): string => host.replace(/^\[|\]$/g, '');
  return {
    ca,
    rejectUnauthorized: !isInsecure,
    ...(isForwarded && !isIP(bare(recordedHost)) && { servername: recordedHost }),
    // Either name will do. A mismatch is reported for the recorded one.
    checkServerIdentity: (_, certificate) =>
      checkServerIdentity(bare(hostname), certificate) &&
      checkServerIdentity(bare(recordedHost ?? hostname), certificate),
  };
}

/** Open Service Broker calls to one broker. It never throws, and follows no redirect. */
export class BrokerClient {
  readonly endpoint: Endpoint;
  readonly #limit: LimitFunction;
  readonly #timeout: number;
  #version = 0;

  constructor(endpoint: Endpoint, limit: LimitFunction, timeout: number | undefined) {
    this.endpoint = endpoint;
    this.#limit = limit;
    this.#timeout = timeout || USUAL_TIMEOUT;
  }

  send(call: Call): Promise<Answer> {
    return this.#limit(async () => {
      for (let version = this.#version; ; version++) {
        const answer = await this.#attempt(call, API_VERSIONS[version]);
        if (answer.status !== 412 && answer.status !== 0) this.#version = version;
        if (answer.status !== 412 || version === API_VERSIONS.length - 1) return answer;
      }
    });
  }

  async #attempt(call: Call, version: string | undefined): Promise<Answer> {
    const signal = AbortSignal.timeout(this.#timeout);
    try {
      const response = await this.#open(call, version, signal);
      const raw = await readAtMost(response, call.mebibytes ?? 1);
      const parsed = parseJson(raw);
      const body = isObject(parsed) ? parsed : undefined;
      const said = ['error', 'Error', 'description', 'message'].flatMap((field) => text(body, field) ?? []);
      return {
        status: response.statusCode ?? 0,
        body,
        words: this.#quotable(parsed === undefined ? raw : said.join(': ')),
        retryAfter: parseRetryAfter(response.headers['retry-after']),
      };
    } catch (error) {
      const words = signal.aborted ? 'the request timed out' : this.#quotable(messageOf(error));
      return { status: 0, body: undefined, words };
    }
  }

  #open(call: Call, version: string | undefined, signal: AbortSignal): Promise<http.IncomingMessage> {
    const { url, credentials } = this.endpoint;
    const query = Object.entries(call.query ?? {}).flatMap(([key, value]) =>
      value === undefined ? [] : `${key}=${encodeURIComponent(value)}`,
    );
    const identity = call.identity && Buffer.from(JSON.stringify(call.identity)).toString('base64');
    const headers: http.OutgoingHttpHeaders = {
      accept: 'application/json',
      'user-agent': 'closeout',
      'x-broker-api-version': version,
      'x-broker-api-request-identity': randomUUID(),
      ...(identity && { 'x-broker-api-originating-identity': `kubernetes ${identity}` }),
      ...(credentials && { authorization: credentials.authorization }),
    };
    const target = url + call.path + (query.length > 0 ? `?${query.join('&')}` : '');
    // A connection of its own, so that none that was checked less strictly is used again.
    const options = { method: call.method, headers, signal, agent: false, ...tlsOptions(this.endpoint) };
    return new Promise((done, fail) => {
      (url.startsWith('https:') ? https : http).request(target, options, done).on('error', fail).end();
    });
  }

  /** A broker may repeat what it was sent. */
  #quotable(words: string): string {
    const line = redactQuote(words, this.endpoint.credentials?.secrets).replace(/\s+/g, ' ').trim();
    return line.length > LONGEST_QUOTE ? `${line.slice(0, LONGEST_QUOTE)}…` : line;
  }
}
