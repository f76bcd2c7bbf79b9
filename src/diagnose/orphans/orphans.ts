import { groupBy, sortBy } from '../../model/collections.ts';
import type { Goal } from '../../model/diagnosis.ts';
import type { Orphan } from '../../model/forecast.ts';
import { TYPES, targetKey } from '../../model/ref.ts';
import { age } from '../../model/words.ts';
import { aroundConverters } from '../conversion.ts';
import { isMarkedToKeep } from '../helm.ts';
import { everythingInCluster } from '../surveys.ts';
import { isPending, type View } from '../view.ts';
import {
  helmLeftovers,
  type Leftover,
  releasedVolumes,
  strandedObjects,
  uncollectable,
  withDeadBackends,
} from './leftovers.ts';

const DATA = ['persistentvolumes', 'persistentvolumeclaims', 'namespaces', 'secrets', 'statefulsets.apps'];

/** Why something goes only when it is named. */
function precious(view: View, { code, object }: Leftover): string | undefined {
  if (code === 'stranded') return 'it is stranded';
  if (isMarkedToKeep(object)) return 'it is marked to keep';
  if (DATA.includes(object.type) || object.type.endsWith('snapshot.storage.k8s.io')) return 'it may hold data';
  if (object.type !== TYPES.crds) return undefined;
  const { items, gaps } = aroundConverters(view, view.list({ type: object.name, metadataOnly: true }));
  return items.length > 0 ? 'it has instances' : gaps.length > 0 ? 'it may have instances' : undefined;
}

/** What past deletions left in the cluster, and which of it `--delete` takes. */
export function orphansIn(view: View, { namespace, only, olderThan }: Extract<Goal, { kind: 'no-orphans' }>): Orphan[] {
  const everything = everythingInCluster(view);
  if (isPending(everything.gaps)) return [];
  const leftovers = [
    ...strandedObjects(view, everything),
    ...withDeadBackends(view),
    ...releasedVolumes(view),
    ...uncollectable(view, everything),
    ...helmLeftovers(view, everything),
  ];
  const named = only && new Set(only.map(targetKey));
  const orphans = [...groupBy(leftovers, ({ object }) => object.uid).values()]
    .map(([first]) => first)
    .filter(({ object }) =>
      named ? named.has(targetKey(object)) : (namespace ?? object.namespace) === object.namespace,
    )
    .map((leftover): Orphan => {
      const { unsure, ...orphan } = leftover;
      const lifetime = view.now - (orphan.object.createdAt ?? view.now);
      const young = lifetime < olderThan ? `it is only ${age(lifetime)} old, and may be in creation` : undefined;
      const reason = precious(view, leftover);
      return {
        ...orphan,
        spared: unsure ?? (named ? undefined : ((reason && `${reason}, so it goes only by name`) ?? young)),
      };
    });
  return sortBy(orphans, ({ code, object }) => code + targetKey(object));
}
