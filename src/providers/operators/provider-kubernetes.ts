import type { Spared } from '../../model/cleanup.ts';
import { uniqueBy } from '../../model/collections.ts';
import { objects, text } from '../../model/json.ts';
import type { WholeObject } from '../../model/object.ts';
import { fullName, splitApiVersion } from '../../model/ref.ts';
import type { Reads } from '../reads.ts';

const TYPES = ['objects.kubernetes.crossplane.io', 'objects.kubernetes.m.crossplane.io'];
const STAYS = 'once the Object has gone, only --abandon removes it';

/** Crossplane's provider-kubernetes puts a finalizer on all that an Object references, and takes it off with the Object's own. */
export async function finalizersOnReferences(object: WholeObject, reads: Reads): Promise<Spared[]> {
  if (!TYPES.includes(object.type)) return [];
  const finalizer = `kubernetes.crossplane.io/referred-by-object-${object.uid}`;
  const found = objects(object.body, 'spec.references[]').map(async (entry): Promise<Spared[]> => {
    const reference = entry.patchesFrom ?? entry.dependsOn;
    const name = text(reference, 'name');
    if (!name) return [];
    const named = {
      group: splitApiVersion(text(reference, 'apiVersion') ?? object.apiVersion).group,
      kind: text(reference, 'kind') ?? object.kind,
      namespace: text(reference, 'namespace') || object.namespace,
      name,
    };
    const reason = await reads.named(named).then(
      (one) => one?.finalizers.includes(finalizer) && STAYS,
      () => 'that object could not be read, and may still have it',
    );
    const place = `${finalizer} on ${fullName(named)}`;
    return reason ? [{ type: 'finalizer', id: place, name: place, reason }] : [];
  });
  return uniqueBy((await Promise.all(found)).flat(), ({ id }) => id);
}
