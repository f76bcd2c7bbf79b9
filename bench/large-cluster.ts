// Fills a control plane with a large, healthy cluster, for the benchmarks.
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { cached, chunks } from '../src/model/collections.ts';
import type { Manifest } from '../test/lab/api.ts';
import type { Kit } from '../test/lab/kit.ts';

export interface Sizes {
  objects: number;
  crds: number;
  namespaces: number;
  /** Of each object's payload. */
  bytes: number;
  /** How many of the objects have an owner and labels. A survey keeps those in memory. */
  owned: number;
}

const USUAL_SIZES: Sizes = { objects: 50_000, crds: 200, namespaces: 50, bytes: 2048, owned: 0 };
const GROUPS = 20;
const PUTS_IN_A_TRANSACTION = 128;
const METADATA = 'application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1';

const range = (length: number) => Array.from({ length }, (_, n) => n);

/** Half of the objects are ConfigMaps and Secrets, and half are spread over the CRDs. None is being deleted. */
export async function buildLargeCluster(kit: Kit, sizes: Partial<Sizes> = {}) {
  const { objects, crds, namespaces: namespaceCount, bytes, owned } = { ...USUAL_SIZES, ...sizes };
  const limit = pLimit(16);
  const namespaces = await limit.map(range(namespaceCount), (n) => kit.namespace(`team-${n}`));
  const types = await limit.map(range(crds), async (n) => {
    const [group, kind] = [`group${n % GROUPS}.example.com`, `Thing${n}x`];
    await kit.crd(group, kind);
    return { apiVersion: `${group}/v1`, kind };
  });
  const payload = 'x'.repeat(bytes);
  const contentOf = (n: number): Manifest => {
    if (n % 2 === 1 && crds > 0) return { ...types[(n >> 1) % crds], spec: { payload } };
    return n % 10 === 0
      ? { apiVersion: 'v1', kind: 'Secret', stringData: { payload } }
      : { apiVersion: 'v1', kind: 'ConfigMap', data: { payload } };
  };
  const owners = await limit.map(namespaces, (name) => kit.api.get(kit.namespaceRef(name)));
  const ownedBy = ({ apiVersion, kind, metadata: { name, uid } }: Manifest) => ({
    ownerReferences: [{ apiVersion, kind, name, uid }],
    labels: { 'app.kubernetes.io/name': 'app', 'app.kubernetes.io/instance': name },
  });
  const patterns = new Map<string, Promise<Manifest>>();
  const entryFor = async (n: number) => {
    const owner = owners[Math.floor((n * namespaceCount) / objects)];
    const { name: namespace } = owner.metadata;
    const content = contentOf(n);
    const pattern = await cached(patterns, `${content.kind}|${n < owned}`, async () => {
      const metadata = { name: `pattern-${n}`, namespace, ...(n < owned && ownedBy(owner)) };
      const made = await kit.api.create({ ...content, metadata });
      await kit.api.delete(made);
      return made;
    });
    const identity = { name: `object-${n}`, namespace, uid: randomUUID(), resourceVersion: undefined };
    const object = { ...pattern, metadata: { ...pattern.metadata, ...identity, ...(n < owned && ownedBy(owner)) } };
    const group = content.apiVersion.replace(/v1$/, '');
    const key = `/registry/${group}${content.kind.toLowerCase()}s/${namespace}/${identity.name}`;
    return { requestPut: { key: btoa(key), value: btoa(JSON.stringify(object)) } };
  };
  // The API server makes one object of each type, and its copies go straight into etcd, which spares a request for each.
  await pLimit(2).map(chunks(range(objects), PUTS_IN_A_TRANSACTION), async (batch) => {
    const body = JSON.stringify({ success: await Promise.all(batch.map(entryFor)) });
    const reply = await fetch(`${kit.cluster.etcdUrl}/v3/kv/txn`, { method: 'POST', body });
    const answer = await reply.text();
    if (!reply.ok) throw new Error(answer);
  });
  await allServed(kit, objects, [...patterns.values()]);
  return { namespaces, types };
}

/** Returns once the watch cache has every object, so that no figure rests on a cluster that is still filling. */
async function allServed({ api }: Kit, objects: number, patterns: Promise<Manifest>[]) {
  const paths = await Promise.all(
    patterns.map(async (pattern) => api.collection({ ...(await pattern), metadata: {} })),
  );
  const countIn = async (path: string) => {
    const { items } = (
      await api.request('GET', `${path}?resourceVersion=0`, undefined, undefined, { accept: METADATA })
    ).body;
    return (items ?? []).filter(({ metadata }: Manifest) => metadata.name.startsWith('object-')).length;
  };
  for (let served = 0; served !== objects; await sleep(1000))
    served = (await pLimit(4).map(new Set(paths), countIn)).reduce((sum, amount) => sum + amount, 0);
}
