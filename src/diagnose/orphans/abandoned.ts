import type { Abandonment, Stake } from '../../model/abandoned.ts';
import { type CleanupName, resourcesOf, scopeOf } from '../../model/cleanup.ts';
import { known } from '../../model/fact.ts';
import { isWhole, type KubeObject } from '../../model/object.ts';
import { placedLabel } from '../../model/ref.ts';
import { observed } from '../cleanup.ts';
import { entryFor } from '../finalizer-owner.ts';
import { gapOfUnservedType } from '../unserved.ts';
import type { View } from '../view.ts';
import { leftBy } from './left-by.ts';

/** A step as the journal has it. */
export interface Journaled extends Omit<Abandonment, 'object' | 'items'> {
  object: KubeObject;
  stakes: Stake[];
  /** Otherwise the run ended before it learnt whether the step had happened. */
  isDone: boolean;
}

/** Why a cleanup is not to be asked, if so. */
export type WhyNotAsk = (cleanup: CleanupName) => string | undefined;

type State = 'exists' | 'gone' | 'unknown';

function stateInCluster(view: View, target: NonNullable<Stake['object']>): State {
  const fact = view.object(target);
  if (fact.state === 'unknown' || gapOfUnservedType(view, target.type)) return 'unknown';
  return fact.state === 'present' && (target.uid ?? fact.value.uid) === fact.value.uid ? 'exists' : 'gone';
}

/** What the finalizer's cleanup says now. It only ever takes items off the list. */
function outside(
  view: View,
  { object, finalizer, stakes }: Journaled,
  whyNotAsk: WhyNotAsk,
): { stateOf(stake: Stake): State; note?: string } {
  const unchecked = (why?: string): ReturnType<typeof outside> => ({
    stateOf: () => 'unknown',
    ...(why && { note: `Not checked: ${why}.` }),
  });
  const cleanup = finalizer && entryFor(view, object, finalizer)?.cleanup;
  if (!finalizer || !cleanup || !isWhole(object) || stakes.every((stake) => stake.object)) return unchecked();
  const objection = whyNotAsk(cleanup);
  if (objection) return unchecked(objection);
  const { observation, dependents } = observed(view, { cleanup, object, finalizer, isReleased: true });
  if (observation.state === 'unknown') return unchecked(observation.reason);
  const scope = scopeOf(observation)?.name;
  const other = stakes.find(({ resource }) => resource && resource.scope !== scope)?.resource;
  if (!scope || other) return unchecked(scope && `its cleanup now looks in ${scope}, not in ${other?.scope}`);
  const left = new Set([...resourcesOf(observation), ...(observation.spared ?? [])].map(({ id }) => id));
  return {
    stateOf({ resource }) {
      if (resource) return left.has(resource.id) ? 'exists' : 'gone';
      return left.size + dependents.length === 0 ? 'gone' : 'unknown';
    },
  };
}

/** What no read shows gone. Undefined if the step never happened. */
export function stillLeft(view: View, journaled: Journaled, whyNotAsk: WhyNotAsk): Abandonment | undefined {
  const { stakes, isDone, ...entry } = journaled;
  const { object, finalizer } = entry;
  const now = known(view.object({ type: object.type, namespace: object.namespace, name: object.name }));
  if (!isDone && now?.uid === object.uid && (!finalizer || now.finalizers.includes(finalizer))) return undefined;
  const { stateOf, note } = outside(view, journaled, whyNotAsk);
  const items = stakes.flatMap((stake) => {
    const state = stake.object ? stateInCluster(view, stake.object) : stateOf(stake);
    return state === 'gone' ? [] : { ...stake, exists: state === 'exists' };
  });
  const controller =
    finalizer && (entryFor(view, object, finalizer)?.controller?.name ?? `the controller of ${finalizer}`);
  return {
    ...entry,
    leftBy: entry.leftBy ?? (controller && !controller.includes('{') ? controller : leftBy(object)),
    items,
    notes: [
      ...entry.notes,
      ...(now && now.uid !== object.uid ? [`There is a new ${placedLabel(now)}, which may use these.`] : []),
      ...(note ? [note] : []),
    ],
  };
}
