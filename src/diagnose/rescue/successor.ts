import type { Change } from '../../model/change.ts';
import { lastingFinalizers } from '../../model/finalizer.ts';
import {
  at,
  isObject,
  type JsonObject,
  objects,
  type PatchOperation,
  pointer,
  text,
  textMap,
  texts,
} from '../../model/json.ts';
import { isDeleting, type KubeObject, standIn } from '../../model/object.ts';
import type { Ref } from '../../model/ref.ts';
import { CLAIMS, RESCUE_PENDING, RESCUED_FROM, RESCUED_LATE, VOLUMES } from '../../model/rescue.ts';
import { lastingOwners } from '../restoration.ts';
import type { View } from '../view.ts';

/** With these, a claim whose volume still names the old UID would be Lost, and not Pending. */
const BIND_ANNOTATIONS = ['pv.kubernetes.io/bind-completed', 'pv.kubernetes.io/bound-by-controller'];

/** A new object is at generation 1. A controller that saw a higher one recorded would ignore the next edits. */
function atFirstGeneration(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(atFirstGeneration);
  if (!isObject(value)) return value;
  const { observedGeneration, conditions } = value;
  return {
    ...value,
    ...(typeof observedGeneration === 'number' && { observedGeneration: Math.min(observedGeneration, 1) }),
    ...(Array.isArray(conditions) && { conditions: atFirstGeneration(conditions) }),
  };
}

/** The saved object with its owners, as far as rules read it. */
export function asSaved(original: Ref, manifest: JsonObject): KubeObject {
  const owners = objects(manifest, 'metadata.ownerReferences[]').map((owner) => {
    const [apiVersion = '', kind = '', name = '', uid = ''] = ['apiVersion', 'kind', 'name', 'uid'].map((key) =>
      text(owner, key),
    );
    return { apiVersion, kind, name, uid, blocksDeletion: owner.blockOwnerDeletion === true };
  });
  const [labels, annotations] = [textMap(manifest, 'metadata.labels'), textMap(manifest, 'metadata.annotations')];
  return {
    ...original,
    labels,
    annotations,
    owners,
    finalizers: lastingFinalizers(texts(manifest, 'metadata.finalizers[]')),
    body: manifest,
  };
}

export function successorOf(view: View, saved: KubeObject): KubeObject {
  const { type, apiVersion, kind, name, namespace, labels, finalizers } = saved;
  const { owners, ownerReferences } = lastingOwners(view, saved);
  const kept = Object.entries(saved.annotations).filter(([key]) => type !== CLAIMS || !BIND_ANNOTATIONS.includes(key));
  const annotations = { ...Object.fromEntries(kept), [RESCUED_FROM]: saved.uid, [RESCUE_PENDING]: 'true' };
  const { status, ...fields } = saved.body ?? {};
  const body = {
    ...fields,
    metadata: { name, namespace, labels, annotations, finalizers, ownerReferences },
    ...(type === VOLUMES && { spec: { ...Object(fields.spec), persistentVolumeReclaimPolicy: 'Retain' } }),
    ...(![CLAIMS, VOLUMES].includes(type) && { status: atFirstGeneration(status) }),
  };
  return { ...standIn({ type, apiVersion, kind, namespace, name }), labels, annotations, finalizers, owners, body };
}

/** A type with a status subresource ignores the status in a create. */
export function statusRepair(object: KubeObject, saved: KubeObject): Change[] {
  const value = atFirstGeneration(saved.body?.status);
  const isWritten = objects(object.body, 'metadata.managedFields[]').some(
    ({ manager, subresource }) => manager === 'closeout' && subresource === 'status',
  );
  const isNew = object.uid !== saved.uid && !isDeleting(object);
  if (!value || (isNew && (isWritten || JSON.stringify(at(object.body, 'status')) === JSON.stringify(value))))
    return [];
  const operations: PatchOperation[] = [{ op: 'add', path: '/status', value }];
  return [{ op: 'patch', object, verb: 'restore', what: 'the status of', operations, subresource: 'status' }];
}

/** A create makes closeout the manager of every field, and the next server-side apply would conflict with it. */
export function lastRepair(object: KubeObject, saved: KubeObject, isLate: boolean): Change {
  const managers = objects(saved.body, 'metadata.managedFields[]');
  const operations: PatchOperation[] = [
    { op: 'remove', path: pointer('metadata', 'annotations', RESCUE_PENDING) },
    // The copy, which says so until now, is about to go.
    ...(isLate
      ? [{ op: 'add', path: pointer('metadata', 'annotations', RESCUED_LATE), value: saved.uid } as const]
      : []),
    // An empty list would mean no change.
    { op: 'add', path: '/metadata/managedFields', value: managers.length > 0 ? managers : [{}] },
  ];
  return { op: 'patch', object, verb: 'restore', what: 'the field managers of', operations };
}
