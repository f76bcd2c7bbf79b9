import { unique } from '../../model/collections.ts';
import type { Unseen } from '../../model/fact.ts';
import { TYPES } from '../../model/ref.ts';
import { instancesOf } from '../crd.ts';
import { gapsHiding, ownableFrom } from '../surveys.ts';
import type { View } from '../view.ts';
import { BACKEND_TYPES } from './breakages.ts';
import type { Doomed } from './doomed.ts';

/** Where a deletion could take data, or what others depend on, without its forecast showing it. */
export function gapsInCascade(view: View, doomed: Doomed): Unseen[] {
  const all = [...doomed.values()];
  const ofDependents = unique(all.map(({ namespace }) => namespace)).flatMap((namespace) => {
    const listing = ownableFrom(view, namespace);
    return [
      ...gapsHiding(view, listing, (type) => type === 'persistentvolumeclaims'),
      ...listing.gaps.filter(({ resource }) => BACKEND_TYPES.includes(resource)),
    ];
  });
  const ofInstances = all.filter(({ type }) => type === TYPES.crds).flatMap((crd) => instancesOf(view, crd).gaps);
  return [...ofDependents, ...ofInstances];
}
