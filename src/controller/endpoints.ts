import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import { join } from 'node:path';
import type { Logger } from 'pino';
import type { Registry } from 'prom-client';
import type { Transport } from '../kube/connection/transport.ts';
import { readNamedFile } from '../kube/files/named-file.ts';
import { Failure } from '../model/failure.ts';
import { at, text } from '../model/json.ts';
import { messageOf } from '../model/words.ts';
import type { Address, ControllerOptions } from './options.ts';

type Answer = [status: number, body: string, contentType?: string];
type Routes = Record<string, (request: http.IncomingMessage) => Answer | Promise<Answer>>;

interface Served {
  options: ControllerOptions;
  transport: Transport;
  metrics: Registry;
  log: Logger;
  isReady(): boolean;
}

/** Asks the API server who bears the token, and whether they may get /metrics. */
async function refusalOf(request: http.IncomingMessage, transport: Transport): Promise<Answer | undefined> {
  const review = async (path: string, spec: object): Promise<unknown> => {
    const reply = await transport.send({ method: 'POST', path, body: { spec } });
    if (reply.status !== 201) throw new Error(reply.message);
    return at(reply.body, 'status');
  };
  const token = /^Bearer (.+)$/i.exec(request.headers.authorization ?? '')?.[1];
  const bearer = token && (await review('/apis/authentication.k8s.io/v1/tokenreviews', { token }));
  if (at(bearer, 'authenticated') !== true) return [401, 'unauthorized'];
  const access = await review('/apis/authorization.k8s.io/v1/subjectaccessreviews', {
    user: text(bearer, 'user.username'),
    groups: at(bearer, 'user.groups'),
    nonResourceAttributes: { path: '/metrics', verb: 'get' },
  });
  return at(access, 'allowed') === true ? undefined : [403, 'forbidden'];
}

async function listen(server: http.Server, address: Address, routes: Routes, log: Logger): Promise<void> {
  server.on('request', async (request, response) => {
    const path = request.url?.split('?')[0] ?? '';
    let answer: Answer;
    try {
      answer = (Object.hasOwn(routes, path) && (await routes[path]?.(request))) || [404, 'not found'];
    } catch (error) {
      log.warn({ path, error: messageOf(error) }, 'a request could not be answered');
      answer = [500, 'failed'];
    }
    const [status, body, contentType = 'text/plain'] = answer;
    response.writeHead(status, { 'content-type': contentType }).end(body);
  });
  await once(server.listen(address), 'listening').catch((error: unknown) => {
    throw new Failure(
      `Port ${address.port} cannot be opened: ${messageOf(error)}.`,
      'Change --metrics-bind-address or --health-probe-bind-address. 0 turns one off.',
    );
  });
  log.info({ paths: Object.keys(routes), address: server.address() }, 'listening');
}

function metricsServer(folder: string | undefined): http.Server {
  if (!folder) return http.createServer();
  const read = (): https.ServerOptions => ({
    cert: readNamedFile(join(folder, 'tls.crt'), 'certificate'),
    key: readNamedFile(join(folder, 'tls.key'), 'key'),
  });
  const server = https.createServer(read());
  const renew = (): void => {
    try {
      server.setSecureContext(read());
    } catch {
      // Caught in the middle of a rotation. The old pair serves until the next minute.
    }
  };
  setInterval(renew, 60_000).unref();
  return server;
}

/** Serves /healthz, /readyz and /metrics, and returns what closes them. */
export async function serveEndpoints({ options, transport, metrics, log, isReady }: Served): Promise<() => void> {
  const health: Routes = {
    '/healthz': () => [200, 'ok'],
    '/readyz': () => (isReady() ? [200, 'ok'] : [503, 'not ready']),
  };
  const scrape: Routes = {
    '/metrics': async (request) =>
      (options.metricsAuthorization && (await refusalOf(request, transport))) || [
        200,
        await metrics.metrics(),
        metrics.contentType,
      ],
  };
  const servers = [http.createServer(), metricsServer(options.metricsCertDir)] as const;
  const close = (): void => {
    for (const server of servers) server.close().closeAllConnections();
  };
  try {
    if (options.healthProbeBindAddress) await listen(servers[0], options.healthProbeBindAddress, health, log);
    if (options.metricsBindAddress) await listen(servers[1], options.metricsBindAddress, scrape, log);
  } catch (error) {
    close();
    throw error;
  }
  return close;
}
