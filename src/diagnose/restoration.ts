import type { Finding } from '../model/diagnosis.ts';
import type { Unseen } from '../model/fact.ts';
import { lastingFinalizers } from '../model/finalizer.ts';
import { type JsonObject, objects } from '../model/json.ts';
import type { KubeObject, OwnerReference } from '../model/object.ts';
import { recordAnnotation, temporaryChangesOn } from '../model/temporary-change.ts';
import { findingFor } from './admission/admission.ts';
import { ownerOf } from './owners.ts';
import { outlookOf, passingGaps } from './rescue/going.ts';
import type { View } from './view.ts';

function referencesTo(owners: readonly OwnerReference[], { body }: KubeObject): JsonObject[] {
  return objects(body, 'metadata.ownerReferences[]').filter(({ uid }) => owners.some((owner) => owner.uid === uid));
}

/** With a reference to an owner that is going or gone, an object would be collected again at once. */
export function lastingOwners(
  view: View,
  saved: KubeObject,
): { owners: OwnerReference[]; ownerReferences: JsonObject[]; unread: OwnerReference[]; gaps: Unseen[] } {
  const outlooks = saved.owners.map((reference) => {
    const fact = ownerOf(view, saved, reference);
    if (fact.state === 'unknown') return fact.gap;
    return fact.state === 'present' ? outlookOf(view, fact.value) : 'goes';
  });
  const owners = saved.owners.filter((_, index) => outlooks[index] === 'stays');
  const unread = saved.owners.filter((_, index) => typeof outlooks[index] !== 'string');
  return { owners, ownerReferences: referencesTo(owners, saved), unread, gaps: outlooks.flatMap(passingGaps) };
}

/** The object as it can be created again, with what would block that. */
export function restorationOf(view: View, saved: KubeObject): Finding {
  const { owners, ownerReferences, unread } = lastingOwners(view, saved);
  const finalizers = lastingFinalizers(saved.finalizers);
  const { name, namespace, labels } = saved;
  // With the record that closeout had made it again, a namespace would be deleted as soon as it is restored.
  const records = temporaryChangesOn(saved).flatMap(({ bypass, id }) =>
    bypass.via === 'namespace' ? recordAnnotation(id) : [],
  );
  const annotations = Object.fromEntries(Object.entries(saved.annotations).filter(([key]) => !records.includes(key)));
  const { status: _status, ...fields } = saved.body ?? {};
  const body = { ...fields, metadata: { name, namespace, labels, annotations, finalizers, ownerReferences } };
  const object = { ...saved, deletedAt: undefined, annotations, finalizers, owners, body };
  return { ...findingFor(view, { op: 'create', object }), unreadOwners: referencesTo(unread, saved) };
}
