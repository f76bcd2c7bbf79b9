import pLimit from 'p-limit';
import type { Kit } from '../test/lab/kit.ts';

/** A terminating namespace, whose ConfigMaps one finalizer holds. */
export async function stageCrowd(kit: Kit, size: number, finalizer: string) {
  const namespace = await kit.namespace();
  const names = Array.from({ length: size }, (_, n) => `held-${n}`);
  const objects = await pLimit(16).map(names, (name) => kit.configMap(namespace, name, { finalizers: [finalizer] }));
  const last = objects.toSorted((a, b) => a.metadata.name.localeCompare(b.metadata.name)).at(-1);
  await kit.deleteNamespace(namespace, last);
  return {
    namespace,
    names,
    addDeadWebhook: () => kit.webhook({ resources: ['configmaps'], namespace, blocks: objects[0] }),
  };
}
