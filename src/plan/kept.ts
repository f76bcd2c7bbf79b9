import { type Cause, isControllerCause } from '../model/cause.ts';
import type { Spared } from '../model/cleanup.ts';
import type { Finding } from '../model/diagnosis.ts';
import { type Forecast, keptButDestroyed } from '../model/forecast.ts';
import { asSpared } from '../model/inventory-id.ts';

/** Tells whether what a policy spares stays. The deletion may take it by another route, as with its namespace. */
export function outlasting(forecasts: readonly Forecast[]): (spared: Pick<Spared, 'id'>) => boolean {
  const going = forecasts.flatMap(({ destroyed, effects }) => [...destroyed, ...keptButDestroyed(effects)]);
  const ids = new Set(going.map((object) => asSpared(object).id));
  return ({ id }) => !ids.has(id);
}

/** So that no release is said to leave what does not stay. */
export function sparingOnly(finding: Finding, stays: (spared: Spared) => boolean): Finding {
  const causes = finding.causes.map((cause): Cause => {
    if (!isControllerCause(cause) || cause.pending.kind !== 'external') return cause;
    const { observation } = cause.pending;
    if (!observation?.spared || observation.spared.every(stays)) return cause;
    const spared = observation.spared.filter(stays);
    return { ...cause, pending: { ...cause.pending, observation: { ...observation, spared } } };
  });
  return { ...finding, causes };
}
