import type { PlainCause } from '../../model/cause.ts';
import { indexBy } from '../../model/collections.ts';
import { describeGap, gapsOf, known } from '../../model/fact.ts';
import type { Deletion } from '../../model/forecast.ts';
import { isDeleting, type OwnerReference, standIn } from '../../model/object.ts';
import { argumentsFor, label, type Ref } from '../../model/ref.ts';
import { withStorageVersions } from '../conversion.ts';
import { disown } from '../invalid-owners.ts';
import { isUnresolvable, ownerOf } from '../owners.ts';
import type { View } from '../view.ts';
import type { DeletedSet } from './deleted-set.ts';

function fateOf(view: View, ref: Ref, doomed: ReadonlySet<string>): Pick<PlainCause, 'problem' | 'advice'> | undefined {
  const { type, namespace } = ref;
  const { byUid, gaps } = view.once(`kept|${type}|${namespace ?? ''}`, () => {
    const { items, gaps } = withStorageVersions(view, view.list({ type, namespace, metadataOnly: true }));
    return { byUid: indexBy(items, ({ uid }) => [uid]), gaps };
  });
  // A user may have the right to get it, and not to list it.
  const fact = gaps.length > 0 ? view.object(ref) : undefined;
  const object = byUid(ref.uid)[0] ?? [(fact && known(fact)) ?? []].flat().find(({ uid }) => uid === ref.uid);
  const [gap] = fact ? gapsOf(fact) : [];
  if (!object)
    return {
      problem: `it was to be kept, and ${gap ? `could not be read back: ${describeGap(gap)}` : 'has been deleted'}`,
      advice: [
        gap
          ? { purpose: 'See if it is there', command: ['kubectl', 'get', ...argumentsFor(ref)], ends: true }
          : { purpose: 'closeout cannot bring it back', ends: true },
      ],
    };
  if (isDeleting(object))
    return {
      problem: 'it was to be kept, and is being deleted',
      advice: [{ purpose: 'Take that back', command: ['closeout', 'rescue', ...argumentsFor(object)], ends: true }],
    };
  // One whose CRD has gone with it cannot be looked up.
  const isGone = (one: OwnerReference): boolean =>
    ownerOf(view, object, one).state === 'absent' || (doomed.has(one.uid) && isUnresolvable(view, object, one));
  const [owner] = object.owners;
  // The garbage collector may have orphaned it since the list.
  if (!owner || !object.owners.every(isGone) || known(view.object(ref))?.owners.length === 0) return undefined;
  return {
    problem: `it was to be kept, but still names ${label(owner)} as its owner, so the garbage collector will delete it`,
    advice: [{ purpose: 'Remove the reference at once', command: disown(object, owner), ends: true }],
  };
}

/**
 * The orphan finalizer proves nothing: an operator can adopt a dependent again before its owner has gone. Each cause is
 * about a stand-in, so that no run takes the object for one to finish.
 */
export function notKept(view: View, { targets, early, spared = [] }: Deletion): PlainCause[] {
  const doomed = new Set([...targets, ...early].map(({ uid }) => uid));
  return spared.flatMap((ref) => {
    const fate = fateOf(view.aside, ref, doomed);
    return fate ? { code: 'not-kept', object: standIn(ref), evidence: [], ...fate } : [];
  });
}

/** What a plan has promised to keep never joins the deletion, whatever has become of it or its owners since. */
export function noLongerKept({ spared = [] }: Deletion, destroyed: DeletedSet): PlainCause[] {
  return spared
    .filter(({ uid }) => destroyed.has(uid))
    .map((ref) => ({
      code: 'not-kept',
      object: standIn(ref),
      problem: 'it was to be kept, but has changed since the plan was made, and the deletion would now take it',
      evidence: [],
      advice: [{ purpose: 'Plan again', flags: [], keepsSelection: true, ends: true }],
    }));
}
