import { uniqueBy } from '../../model/collections.ts';
import type { Deletion, Forecast } from '../../model/forecast.ts';
import { hasRealUid } from '../../model/object.ts';
import { targetKey } from '../../model/ref.ts';
import { forceRemoved } from '../missing-namespace.ts';
import type { View } from '../view.ts';
import type { DeletedSet } from './deleted-set.ts';
import { noLongerKept, notKept } from './not-kept.ts';

export function mishapsOf(
  view: View,
  deletion: Deletion,
  destroyed: DeletedSet,
): Pick<Forecast, 'mishaps' | 'isStopped'> {
  const seen = uniqueBy([...deletion.targets, ...deletion.early], targetKey).filter(hasRealUid);
  const lost = [...seen.flatMap((target) => forceRemoved(view.aside, target)), ...notKept(view, deletion)];
  const atRisk = noLongerKept(deletion, destroyed);
  return {
    mishaps: uniqueBy([...lost, ...atRisk], ({ object }) => object.uid),
    // Pods come and go, so the loss of one is reported, but stops nothing.
    isStopped: atRisk.length > 0 || lost.some(({ object }) => object.type !== 'pods'),
  };
}
