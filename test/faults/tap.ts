import { once } from 'node:events';
import http, { type IncomingHttpHeaders, type IncomingMessage, type ServerResponse } from 'node:http';
import https from 'node:https';
import { pipeline } from 'node:stream';
import type { ControlPlane } from '../lab/control-plane.ts';
import { listen, stopListening } from '../lab/processes.ts';
import { type Call, callFrom, type System } from './call.ts';

export interface Reply {
  status: number;
  headers: IncomingHttpHeaders;
  /** A watch has a stream. */
  body: Buffer | IncomingMessage;
}

/** Where a call to Kubernetes really ends up, and as whom. */
export interface Route {
  cluster?: ControlPlane;
  user?: string;
}

export interface Exchange {
  call: Call;
  /** Hands the request to the real server. */
  forward(route?: Route): Promise<Reply>;
  /** Resolves once the caller has stopped waiting. */
  abandoned: Promise<unknown>;
}

/** Undefined drops the connection. */
export type Interceptor = (exchange: Exchange) => Promise<Reply | undefined>;

type Tls = { cert: Buffer; key: Buffer };

/** A proxy on loopback, in front of one of the lab's servers. It answers nothing by itself. */
export async function startTap(system: System, upstream: string, intercept: Interceptor, tls?: Tls) {
  const client = tls ? https : http;
  const agent = new client.Agent({ keepAlive: true });

  async function serve(request: IncomingMessage, response: ServerResponse) {
    const abandoned = new Promise((done) => response.on('close', done));
    const sent = Buffer.concat(await request.toArray());
    const call = callFrom(system, request, sent.toString());
    const forward = async ({ cluster, user }: Route = {}): Promise<Reply> => {
      const { host: _host, 'accept-encoding': _encoding, ...headers } = request.headers;
      if (cluster) headers.authorization = `Bearer ${cluster.token}`;
      if (user) headers['impersonate-user'] = user;
      const options = { method: request.method, headers, agent, ca: (cluster?.tls ?? tls)?.cert };
      const outgoing = client.request((cluster?.server ?? upstream) + request.url, options);
      const [incoming] = await once(outgoing.on('error', () => {}).end(sent), 'response');
      const { 'content-length': _length, connection: _connection, ...kept } = incoming.headers;
      const body = call.name.startsWith('WATCH') ? incoming : Buffer.concat(await incoming.toArray());
      return { status: incoming.statusCode, headers: kept, body };
    };
    const reply = await intercept({ call, forward, abandoned });
    if (!reply) return void response.destroy();
    response.writeHead(reply.status, reply.headers);
    if (Buffer.isBuffer(reply.body)) return void response.end(reply.body);
    response.flushHeaders();
    pipeline(reply.body, response, () => {});
  }

  const handle = (request: IncomingMessage, response: ServerResponse) =>
    serve(request, response).catch(() => response.destroy());
  const server = tls ? https.createServer(tls, handle) : http.createServer(handle);
  const url = `${tls ? 'https' : 'http'}://127.0.0.1:${await listen(server)}`;
  return {
    url,
    stop() {
      stopListening(url);
      agent.destroy();
    },
  };
}
