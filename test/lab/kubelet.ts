import { createServer } from 'node:https';
import type { Api, Manifest } from './api.ts';
import type { ControlPlane } from './control-plane.ts';
import { atEndOfFile, listen } from './processes.ts';

export const NODE = 'lab-node';
/** An image whose program does nothing until it is stopped. */
export const IDLE_IMAGE = 'lab.test/idle';
/** An image that cannot be pulled. */
export const MISSING_IMAGE = 'lab.test/missing';
const HEARTBEAT = 10_000;

/** What a program has of its pod. */
export interface Container {
  pod: Manifest;
  /** As the pod's ServiceAccount. */
  api: Api;
  log(line: string): void;
  /** Aborts when the container is stopped. */
  signal: AbortSignal;
}

/** What an image runs. To throw is to crash. */
export type Program = (container: Container) => Promise<void>;

interface Running {
  pod: Manifest;
  stop: AbortController;
  restartCount: number;
  isUp: boolean;
  log: LogLine[];
  /** That of the last container that ended. */
  previous?: LogLine[];
}

interface LogLine {
  at: Date;
  text: string;
}

const stamp = () => `${new Date().toISOString().slice(0, 19)}Z`;

/** The options of `kubectl logs`, applied in the real kubelet's order. */
function logText(lines: LogLine[], query: URLSearchParams): Buffer {
  const tail = query.has('tailLines') ? lines.slice(Math.max(lines.length - Number(query.get('tailLines')), 0)) : lines;
  const since = query.has('sinceSeconds')
    ? Date.now() - Number(query.get('sinceSeconds')) * 1000
    : Date.parse(query.get('sinceTime') ?? '1970');
  const text = tail
    .filter(({ at }) => at.getTime() >= since)
    .map(({ at, text }) => `${query.get('timestamps') === 'true' ? `${at.toISOString()} ` : ''}${text}\n`);
  return Buffer.from(text.join('')).subarray(0, Number(query.get('limitBytes') ?? Infinity));
}

/**
 * Stands in for a scheduler and a kubelet. It takes the pods whose first image it knows, and runs that
 * image's program in this process. All other pods stay pending, for a test to stage as it likes.
 * Its pods start, end, crash-loop and log, and it serves `pods/log` through the real API server.
 */
export class Kubelet {
  readonly #api: Api;
  readonly #programs = new Map<string, Program>([[IDLE_IMAGE, async () => {}]]);
  /** By UID. */
  readonly #pods = new Map<string, Running>();
  readonly #stop = new AbortController();

  private constructor(api: Api) {
    this.#api = api;
  }

  static async start({ api, tls }: ControlPlane): Promise<Kubelet> {
    const kubelet = new Kubelet(api);
    const server = createServer(tls, (request, response) => {
      const [status, body] = kubelet.#serveLog(new URL(request.url, 'https://kubelet'));
      response.writeHead(status, { 'content-type': 'text/plain' }).end(body);
    });
    const node = await api.create({
      apiVersion: 'v1',
      kind: 'Node',
      metadata: { name: NODE },
      status: {
        addresses: [{ type: 'InternalIP', address: '127.0.0.1' }],
        daemonEndpoints: { kubeletEndpoint: { Port: await listen(server) } },
        conditions: [{ type: 'Ready', status: 'True', reason: 'KubeletReady', lastHeartbeatTime: stamp() }],
      },
    });
    const beat = () => [{ op: 'add', path: '/status/conditions/0/lastHeartbeatTime', value: stamp() }];
    const heartbeat = setInterval(() => void api.patch(node, beat(), '/status').catch(() => {}), HEARTBEAT);
    const following = kubelet.#follow();
    atEndOfFile(() => {
      clearInterval(heartbeat);
      server.close().closeAllConnections();
      kubelet.#stop.abort();
      for (const { stop } of kubelet.#pods.values()) stop.abort();
      return following;
    });
    return kubelet;
  }

  /** Call it before a pod asks for the image. */
  pull(image: string, program: Program) {
    this.#programs.set(image, program);
  }

  /** Ends the pod's container with this last line. It stays in CrashLoopBackOff until `restart`. */
  async crash(pod: Manifest, lastLine: string): Promise<void> {
    const running = this.#pods.get(pod.metadata.uid);
    running.stop.abort();
    running.log.push({ at: new Date(), text: lastLine });
    Object.assign(running, { isUp: false, previous: running.log, restartCount: running.restartCount + 1 });
    await this.#report(running);
  }

  /** Ends the back-off. */
  restart(pod: Manifest): Promise<void> {
    return this.#run(this.#pods.get(pod.metadata.uid));
  }

  async #follow(): Promise<void> {
    const itsOwn = 'fieldSelector=spec.schedulerName%3Ddefault-scheduler';
    for await (const { type, object: pod } of this.#api.watch('/api/v1/pods', this.#stop.signal, itsOwn)) {
      if (type === 'LISTED') continue;
      const { uid, deletionTimestamp } = pod.metadata;
      const running = this.#pods.get(uid);
      if (running && (deletionTimestamp || type === 'DELETED')) await this.#end(running);
      else if (!running && !deletionTimestamp && type !== 'DELETED') await this.#admit(pod);
    }
  }

  async #admit(pod: Manifest): Promise<void> {
    if (pod.spec.containers[0].image === MISSING_IMAGE) return this.#failToPull(pod);
    if (!this.#programs.has(pod.spec.containers[0].image) || (pod.spec.nodeName ?? NODE) !== NODE) return;
    const running = { pod, stop: new AbortController(), restartCount: 0, isUp: false, log: [] };
    this.#pods.set(pod.metadata.uid, running);
    const binding = { metadata: { name: pod.metadata.name }, target: { name: NODE } };
    await this.#api.request('POST', `${await this.#api.path(pod)}/binding`, binding);
    await this.#run(running);
  }

  async #failToPull(pod: Manifest): Promise<void> {
    const [{ name, image }] = pod.spec.containers;
    const state = {
      waiting: { reason: 'ErrImagePull', message: `failed to pull and unpack image "${image}": not found` },
    };
    const status = { containerStatuses: [{ name, image, imageID: '', ready: false, restartCount: 0, state }] };
    await this.#api.request('PATCH', `${await this.#api.path(pod)}/status`, { status }, 'application/merge-patch+json');
  }

  async #run(running: Running): Promise<void> {
    const { pod } = running;
    const { namespace, name, uid } = pod.metadata;
    const account = `/api/v1/namespaces/${namespace}/serviceaccounts/${pod.spec.serviceAccountName ?? 'default'}`;
    const { body } = await this.#api.request('POST', `${account}/token`, {
      spec: { boundObjectRef: { apiVersion: 'v1', kind: 'Pod', name, uid } },
    });
    const [stop, log] = [new AbortController(), [] as LogLine[]];
    const api = this.#api.as(body.status?.token ?? 'none');
    stop.signal.addEventListener('abort', () => api.close());
    Object.assign(running, { stop, log, isUp: true });
    await this.#report(running);
    const program = this.#programs.get(pod.spec.containers[0].image);
    // A program outlives its container here, but must not add to its last words.
    const write = (text: string) => void (stop.signal.aborted || log.push({ at: new Date(), text }));
    program({ pod, api, signal: stop.signal, log: write }).catch(
      (error) => stop.signal.aborted || this.crash(pod, error.message),
    );
  }

  async #report({ pod, isUp, restartCount, previous }: Running): Promise<void> {
    const ready = isUp ? { status: 'True', reason: null } : { status: 'False', reason: 'ContainersNotReady' };
    const containerStatuses = pod.spec.containers.map(({ name, image }) => {
      const message = `back-off 10s restarting failed container=${name} pod=${pod.metadata.name}_${pod.metadata.namespace}(${pod.metadata.uid})`;
      return {
        ...{ name, image, imageID: image, restartCount, ready: isUp, started: isUp },
        state: isUp ? { running: { startedAt: stamp() } } : { waiting: { reason: 'CrashLoopBackOff', message } },
        lastState: previous ? { terminated: { exitCode: 1, reason: 'Error', finishedAt: stamp() } } : {},
      };
    });
    const conditions = ['Ready', 'ContainersReady'].map((type) => ({ type, ...ready, lastTransitionTime: stamp() }));
    const path = `${await this.#api.path(pod)}/status`;
    const status = { phase: 'Running', conditions, containerStatuses };
    await this.#api.request('PATCH', path, { status }, 'application/merge-patch+json');
  }

  async #end({ pod, stop }: Running): Promise<void> {
    stop.abort();
    this.#pods.delete(pod.metadata.uid);
    const path = await this.#api.path(pod);
    await this.#api.request('DELETE', path, { gracePeriodSeconds: 0, preconditions: { uid: pod.metadata.uid } });
  }

  #serveLog({ pathname, searchParams }: URL): [status: number, body: string | Buffer] {
    const [, route, namespace, name, container] = pathname.split('/');
    const running = [...this.#pods.values()].find(
      ({ pod: { metadata } }) => metadata.namespace === namespace && metadata.name === name,
    );
    if (route !== 'containerLogs' || !running) return [404, `pod "${name}" does not exist`];
    const lines = searchParams.get('previous') === 'true' ? running.previous : running.log;
    if (!lines) return [400, `previous terminated container "${container}" in pod "${name}" not found`];
    return [200, logText(container === running.pod.spec.containers[0].name ? lines : [], searchParams)];
  }
}
