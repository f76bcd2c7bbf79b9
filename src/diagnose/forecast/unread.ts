import { sortBy, unique } from '../../model/collections.ts';
import type { Unseen } from '../../model/fact.ts';
import type { Effect } from '../../model/forecast.ts';
import type { KubeObject } from '../../model/object.ts';
import { some } from '../../model/words.ts';
import { isCustom } from '../controllers/names.ts';
import { couldHideObjects } from '../unreadable.ts';
import type { View } from '../view.ts';

/** Another try may succeed. An API that is missing from discovery, by its group and version, can be dead for years. */
const isFailure = ({ reason, resource }: Unseen): boolean =>
  (reason === 'failed' || reason === 'unavailable') && !resource.includes('/');

export const failedAside = (view: View): Unseen[] =>
  [...view.aside.gaps].filter((gap) => isFailure(gap) && couldHideObjects(view, gap));

/**
 * What the reads that a forecast can do without did not see. Each could have shown a hang or a breakage, so one that
 * failed is a gap. What the user can never read is a note, or most users could delete nothing.
 */
export function unreadAside(view: View, objects: KubeObject[], sought: string): { gaps: Unseen[]; notes: Effect[] } {
  const all = [...view.aside.gaps].filter(
    (gap) => gap.reason !== 'pending' && gap.reason !== 'excluded' && couldHideObjects(view, gap),
  );
  const said = new Set([...view.gaps].map(({ resource }) => resource));
  const types = unique(all.filter((gap) => !isFailure(gap)).map(({ resource }) => resource)).filter(
    (type) => !said.has(type),
  );
  // Custom types come first, as they have most of the finalizers.
  const names = some(
    sortBy(types, (type) => `${Number(!isCustom(type))}${type}`),
    5,
  );
  const summary = `closeout could not look for ${sought} among ${names}`;
  return {
    gaps: failedAside(view),
    notes:
      types.length > 0 && objects.length > 0
        ? [{ kind: 'note', code: 'not-seen', summary, objects, isOfDeleting: true }]
        : [],
  };
}
