import { surveyOfCluster } from '../../diagnose/surveys.ts';
import type { View } from '../../diagnose/view.ts';
import type { Diagnosis } from '../../model/diagnosis.ts';
import { indexOf } from '../../model/fact.ts';
import { isDeleting, type KubeObject, standIn } from '../../model/object.ts';
import { targetKey } from '../../model/ref.ts';
import type { TemporaryChange } from '../../model/temporary-change.ts';
import { TEMPORARY_KINDS } from './kinds.ts';

/** Nothing in the cluster is left for the run to change. */
export function isReached({ roots, restorations, removals, unread, rescue }: Diagnosis): boolean {
  return !rescue && roots.length + restorations.length + removals.length + unread.length === 0;
}

function objectsOf(view: View, { findings, removals, restorations, live, absent }: Diagnosis): KubeObject[] {
  return [
    ...[...findings.values(), ...removals.map(({ finding }) => finding), ...restorations].map(({ object }) => object),
    ...live,
    ...absent.map((target) => standIn({ apiVersion: '', kind: view.type(target.type)?.kind ?? '', ...target })),
  ];
}

/**
 * Of other runs' changes, those that serve this run's objects. It takes no journal to tell. A run that
 * finds nothing to do may follow one that was killed after its last release, whose objects have all
 * gone: it inherits a change that names none and serves no pending deletion.
 */
export function inheritedAmong(
  view: View,
  changes: TemporaryChange[],
  diagnosis: Diagnosis,
  isFirst: boolean,
): TemporaryChange[] {
  const own = objectsOf(view, diagnosis);
  return changes.filter((change) => {
    // A namespace that was made again stands in for the one that the run is about.
    if (change.bypass.via === 'namespace' && diagnosis.absent.map(targetKey).includes(targetKey(change.blocker)))
      return true;
    const named = new Set(change.objects.map(({ uid }) => uid));
    if (named.size > 0) return own.some(({ uid }) => named.has(uid));
    const serves = TEMPORARY_KINDS[change.bypass.via].serves?.(view, change) ?? (() => false);
    if (own.some(serves)) return true;
    return isFirst && isReached(diagnosis) && !indexOf(surveyOfCluster(view)).marked().filter(isDeleting).some(serves);
  });
}
