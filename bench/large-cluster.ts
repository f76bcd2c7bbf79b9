// Fills a control plane with a large, healthy cluster, for the benchmarks.
import pLimit from 'p-limit';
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
  await limit.map(range(objects), async (n) => {
    const owner = owners[Math.floor((n * namespaceCount) / objects)];
    const metadata = { name: `object-${n}`, namespace: owner.metadata.name, ...(n < owned && ownedBy(owner)) };
    await kit.api.create({ ...contentOf(n), metadata });
  });
  return { namespaces, types };
}
