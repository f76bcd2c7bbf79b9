import type { Advice } from '../model/advice.ts';
import { isControllerCause } from '../model/cause.ts';
import { groupBy, uniqueBy } from '../model/collections.ts';
import type { Effect, Forecast } from '../model/forecast.ts';
import { placedLabel } from '../model/ref.ts';
import { summaryOf } from './wording.ts';

/** One thing that `check` foresees, however many objects it concerns. */
export type Prediction = Omit<Effect, 'kind'> & { kind: Effect['kind'] | 'hang'; evidence: string[]; byOrder: boolean };

function hangSummary({ cause, byOrder, held }: Forecast['hangs'][number]): string {
  if (held) return `it waits for ${placedLabel(cause.object)}, which is stuck: ${summaryOf(cause)}`;
  if (isControllerCause(cause) && cause.status?.hasLapsed && !cause.summary)
    return `${cause.status.controller.name} no longer renews its Lease, so nothing may be left to remove ${cause.finalizer}`;
  if (!byOrder) return summaryOf(cause);
  if (isControllerCause(cause) && !cause.summary)
    return `${cause.status?.controller.name ?? 'its controller'} goes in the same deletion, and nothing is left to remove ${cause.finalizer}`;
  return 'webhook' in cause
    ? `the backend of webhook ${cause.webhook} goes in the same deletion`
    : `once the deletion is under way, ${summaryOf(cause)}`;
}

/** No order helps, and `delete` would stop at it. */
export function isControllerDown({ cause, byOrder }: Forecast['hangs'][number]): boolean {
  if (byOrder || !isControllerCause(cause) || cause.summary) return false;
  const state = cause.status?.state;
  return state === 'scaled-to-zero' || state === 'failing' || cause.pending.kind === 'unsupported';
}

export function predictionsOf({ hangs, effects }: Forecast): Prediction[] {
  const hanging = [...groupBy(hangs, hangSummary)].map(([summary, group]): Prediction => {
    const { cause, byOrder } = group[0];
    const objects = uniqueBy(
      group.map((hang) => hang.held ?? hang.cause.object),
      ({ uid }) => uid,
    );
    // The evidence of a projection is of a cluster that does not exist yet.
    return {
      kind: 'hang',
      code: cause.code,
      summary,
      objects,
      evidence: byOrder && !('problem' in cause) ? [] : cause.evidence,
      advice: isControllerDown({ cause, byOrder }) ? cause.advice : undefined,
      byOrder,
    };
  });
  return [
    ...hanging,
    ...effects.map((effect) => ({ ...effect, evidence: [], byOrder: effect.code === 'volume-before-claim' })),
  ];
}

export function isHarmless(forecast: Forecast): boolean {
  return predictionsOf(forecast).every(({ kind }) => kind === 'note');
}

/** What takes the place of a plain `helm uninstall`, where that will fail. */
export function wayPastHelm({ hangs }: Forecast): Advice[] {
  const advice = hangs.flatMap(({ cause }) => (cause.code === 'release-stuck' ? (cause.advice ?? []) : []));
  return uniqueBy(advice, ({ command }) => String(command));
}

/** No order helps against Helm's own failure, or Kubernetes' refusal. */
export function needsOrder(forecast: Forecast): boolean {
  return predictionsOf(forecast).some(
    ({ kind, code }) => kind !== 'note' && !['release-stuck', 'delete-refused'].includes(code),
  );
}
