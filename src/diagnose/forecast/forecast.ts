import type { Finding } from '../../model/diagnosis.ts';
import type { Deletion, Forecast } from '../../model/forecast.ts';
import { isDeleting, type KubeObject } from '../../model/object.ts';
import { obstaclesTo } from '../admission/admission.ts';
import { WORKLOAD_TYPES } from '../controllers/workloads.ts';
import { inFull } from '../examine.ts';
import type { View } from '../view.ts';
import { breakagesOf } from './breakages.ts';
import { doomedBy, existing } from './doomed.ts';
import { hangsOf } from './hangs.ts';
import { lossesOf } from './losses.ts';
import { wavesOf } from './waves.ts';

/** What a deletion would do, and the order that works. */
export function forecastOf(view: View, deletion: Deletion): Forecast {
  const doomed = doomedBy(view, deletion);
  const targets = existing(view, deletion.targets);
  return {
    size: doomed.size,
    mayBreakOthers: [...doomed.values()].some(({ type }) => [...WORKLOAD_TYPES, 'pods', 'services'].includes(type)),
    hangs: hangsOf(view, doomed),
    effects: [...breakagesOf(view, doomed), ...lossesOf(view, targets, doomed)],
    waves: wavesOf(view, deletion, targets, doomed),
  };
}

/** An object that is about to be deleted, with what would block that. It is read in full, for the journal. */
export function removalOf(view: View, seen: KubeObject): Finding[] {
  const object = isDeleting(seen) ? undefined : inFull(view, seen);
  return object && !isDeleting(object)
    ? [{ object, waits: [], entries: new Map(), ...obstaclesTo(view, { op: 'delete', object }) }]
    : [];
}
