import type { Manifest } from '../lab/api.ts';
import type { Kit } from '../lab/kit.ts';

/** The stories' webhooks carry this, so that a race can get past them and the command cannot. */
export const EXEMPT_OWNER = { name: 'not-the-owner', expression: 'request.userInfo.username != "owner"' };
const AS_OWNER = { 'impersonate-user': 'owner', 'impersonate-group': 'system:masters' };

/** Someone else at work in the cluster. */
export function ownerIn({ api }: Kit) {
  async function send(method: string, path: string, body: object) {
    const type = method === 'PATCH' ? 'application/merge-patch+json' : 'application/json';
    const reply = await api.request(method, path, body, type, AS_OWNER);
    if (reply.status >= 300 && reply.status !== 404) throw new Error(`${method} ${path}: ${reply.body.message}`);
    return reply.body;
  }
  return {
    /** Takes an object away, finalizers and all. */
    async remove(object: Manifest) {
      await send('DELETE', await api.path(object), {});
      await send('PATCH', await api.path(object), { metadata: { finalizers: null } });
    },
    /** Clears away every namespace that was staged, so that the thousandth case lists no more than the first. */
    async removeNamespaces() {
      for (const namespace of await api.list({ apiVersion: 'v1', kind: 'Namespace' })) {
        if (/^(default|kube-.*)$/.test(namespace.metadata.name)) continue;
        const path = await api.path(namespace);
        await send('PUT', `${path}/finalize`, { ...(await send('DELETE', path, {})), spec: {} });
      }
    },
    /** As a restore from backup would. */
    async createAgain(object: Manifest): Promise<Manifest> {
      const { name, namespace, annotations, finalizers, ownerReferences } = object.metadata;
      const metadata = { name, namespace, annotations, finalizers, ownerReferences };
      await send('POST', await api.collection(object), { ...object, metadata });
      await send('PATCH', `${await api.path(object)}/status`, { status: object.status });
      return api.get(object);
    },
  };
}
