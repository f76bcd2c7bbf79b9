import { randomUUID } from 'node:crypto';
import { createServer } from 'node:https';
import type { Manifest } from '../api.ts';
import type { Kit } from '../kit.ts';
import { listen, until } from '../processes.ts';
import { GROUP } from './catalog.ts';

const apiVersion = `${GROUP}/v1alpha1`;
const KINDS = { instances: 'Instance', bindings: 'Binding' };

/** Endpoints cannot be on loopback, and only without this routing may a Service name 127.0.0.1 instead. */
export const AGGREGATOR_FLAGS = ['--enable-aggregator-routing=false'];

/** How the main resource takes a patch. `/status` always takes one. */
type Manner = 'accepts' | 'invalid' | 'ignores' | 'forbids';

/**
 * A stand-in for Service Catalog's own API server, behind the lab's real aggregator. Like the
 * oldest releases, it takes no notice of `dryRun`.
 */
export async function startAggregatedCatalog(kit: Kit, moreVerbs: string[] = []) {
  const stored = new Map<string, { object: Manifest; manner: Manner }>();
  const failure = (code: number, message: string, details = {}): [number, object] => [
    code,
    { apiVersion: 'v1', kind: 'Status', status: 'Failure', code, message, details },
  ];

  const writes: string[] = [];

  function answer(method: string, path: string, body: string): [number, object] {
    if (path === `/apis/${apiVersion}`) {
      const verbs = ['get', 'list', 'patch', ...moreVerbs];
      const resources = Object.entries(KINDS).map(([name, kind]) => ({ name, kind, namespaced: true, verbs }));
      return [200, { apiVersion: 'v1', kind: 'APIResourceList', groupVersion: apiVersion, resources }];
    }
    const [, namespace, plural, name, status] =
      /v1alpha1(?:\/namespaces\/([^/]+))?\/(instances|bindings)(?:\/([^/]+))?(\/status)?$/.exec(path) ?? [];
    if (!plural) return failure(404, 'no such route');
    if (!name) {
      const prefix = `${plural}/${namespace ? `${namespace}/` : ''}`;
      const items = [...stored].flatMap(([key, { object }]) => (key.startsWith(prefix) ? object : []));
      return [200, { apiVersion, kind: `${KINDS[plural]}List`, metadata: {}, items }];
    }
    const key = `${plural}/${namespace}/${name}`;
    const { object, manner } = stored.get(key) ?? {};
    if (!object) return failure(404, 'not found', { name, kind: plural });
    if (method !== 'GET') writes.push(`${method} ${name}`);
    if (method === 'DELETE') return [stored.delete(key) ? 200 : 404, object];
    if (method === 'GET' || (manner === 'ignores' && !status)) return [200, object];
    if (manner === 'forbids' && !status) return failure(403, 'forbidden');
    if (manner === 'invalid' && !status) {
      const causes = [{ field: 'spec', reason: 'FieldValueForbidden', message: 'Forbidden: the spec is frozen' }];
      return failure(422, `${object.kind} "${name}" is invalid: spec: Forbidden`, { name, causes });
    }
    for (const { op, path } of JSON.parse(body))
      if (op === 'remove') object.metadata.finalizers.splice(Number(path.split('/').at(-1)), 1);
    if (object.metadata.finalizers.length === 0) stored.delete(key);
    return [200, object];
  }

  const server = createServer(kit.cluster.tls, async (request, response) => {
    const body = Buffer.concat(await request.toArray()).toString();
    const [status, reply] = answer(request.method ?? '', request.url?.split('?')[0] ?? '', body);
    response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(reply));
  }).unref();
  const service = { name: 'catalog-api', namespace: 'kube-system' };
  const port = await listen(server);
  await kit.api.create({
    apiVersion: 'v1',
    kind: 'Service',
    metadata: service,
    spec: { type: 'ExternalName', externalName: '127.0.0.1' },
  });
  await kit.api.create({
    apiVersion: 'apiregistration.k8s.io/v1',
    kind: 'APIService',
    metadata: { name: `v1alpha1.${GROUP}` },
    spec: {
      group: GROUP,
      version: 'v1alpha1',
      service: { ...service, port },
      insecureSkipTLSVerify: true,
      groupPriorityMinimum: 100,
      versionPriority: 1,
    },
  });
  await until('the aggregated API to be discovered', () =>
    kit.cluster.kubectl('api-resources', `--api-group=${GROUP}`, '-o', 'name').then(
      (names) => /^instances\./m.test(names),
      () => false,
    ),
  );

  return {
    /** Every request to change an object, dry run or not. */
    writes,
    /** Stores an object whose deletion has begun. */
    deleted(plural: keyof typeof KINDS, metadata: Manifest, status: object, manner: Manner = 'accepts'): Manifest {
      const deletionTimestamp = new Date(Date.now() - 3_600_000).toISOString();
      const object = {
        apiVersion,
        kind: KINDS[plural],
        metadata: { uid: randomUUID(), deletionTimestamp, ...metadata },
        spec: { externalID: randomUUID() },
        status,
      };
      stored.set(`${plural}/${metadata.namespace}/${metadata.name}`, { object, manner });
      return object;
    },
  };
}
