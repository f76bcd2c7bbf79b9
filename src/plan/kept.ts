import { type Cause, isControllerCause } from '../model/cause.ts';
import type { Spared } from '../model/cleanup.ts';
import type { Finding } from '../model/diagnosis.ts';
import { type Forecast, keptButDestroyed } from '../model/forecast.ts';
import { fullName } from '../model/ref.ts';

/** Tells whether what a policy spares stays. The deletion may take it by another route, as with its namespace. */
export function stayingDespite(forecasts: readonly Forecast[]): (spared: Pick<Spared, 'type' | 'name'>) => boolean {
  const going = forecasts.flatMap(({ destroyed, effects }) => [...destroyed, ...keptButDestroyed(effects)]);
  const names = new Set(going.map(fullName));
  return ({ type, name }) => !names.has(`${type} ${name}`);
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
