import type { PlainCause } from '../../model/cause.ts';
import { gapsOf } from '../../model/fact.ts';
import type { Deletion } from '../../model/forecast.ts';
import { isDeleting, standIn } from '../../model/object.ts';
import { argumentsFor, label, type Ref } from '../../model/ref.ts';
import { disown } from '../invalid-owners.ts';
import { ownerOf } from '../owners.ts';
import type { View } from '../view.ts';

function fateOf(view: View, ref: Ref): Pick<PlainCause, 'problem' | 'advice'> | undefined {
  const fact = view.object(ref);
  if (gapsOf(fact).length > 0) return undefined;
  const object = fact.state === 'present' && fact.value.uid === ref.uid ? fact.value : undefined;
  if (!object) return { problem: 'it was to be kept, and has been deleted' };
  if (isDeleting(object))
    return {
      problem: 'it was to be kept, and is being deleted',
      advice: [{ purpose: 'Take that back', command: ['closeout', 'rescue', ...argumentsFor(object)], ends: true }],
    };
  const [owner] = object.owners;
  if (!owner || object.owners.some((one) => ownerOf(view, object, one).state !== 'absent')) return undefined;
  // The garbage collector may have orphaned it between the two reads.
  const later = view.list({
    type: ref.type,
    namespace: ref.namespace,
    metadataOnly: true,
    fieldSelector: `metadata.name=${ref.name}`,
  });
  if (!later.items.some(({ uid, owners }) => uid === ref.uid && owners.length > 0)) return undefined;
  return {
    problem: `it was to be kept, but still names ${label(owner)} as its owner, so the garbage collector will delete it`,
    advice: [{ purpose: 'Remove the reference at once', command: disown(object, owner), ends: true }],
  };
}

/**
 * The orphan finalizer proves nothing: an operator can adopt a dependent again before its owner has gone. Each cause is
 * about a stand-in, so that no run takes the object for one to finish.
 */
export function notKept(view: View, { spared = [] }: Deletion): PlainCause[] {
  return spared.flatMap((ref) => {
    const fate = fateOf(view, ref);
    return fate ? { code: 'not-kept', object: standIn(ref), evidence: [], ...fate } : [];
  });
}
