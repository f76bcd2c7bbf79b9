import { WORKLOAD_TYPES } from '../diagnose/controllers/workloads.ts';
import { forecastOf } from '../diagnose/forecast/forecast.ts';
import type { DiagnoseOptions } from '../diagnose/view.ts';
import type { Diagnosis } from '../model/diagnosis.ts';
import { known } from '../model/fact.ts';
import { TYPES } from '../model/ref.ts';
import type { Snapshot } from '../model/snapshot.ts';
import { ask, observe } from './observe.ts';
import type { World } from './world.ts';

/** Saved in full whether or not anything is stuck, so that the file can answer questions about other objects too. */
const ALWAYS_SAVED = [...WORKLOAD_TYPES, TYPES.leases, TYPES.apiServices, 'services'];

/** Everything that diagnosing this scope or checking a deletion in it reads, and the metadata of all that is in it. */
export async function capture(
  world: World,
  namespace: string | undefined,
  options: DiagnoseOptions,
): Promise<{ diagnosis: Diagnosis; snapshot: Snapshot }> {
  const { diagnosis, snapshot } = await observe(world, [{ kind: 'unstuck', namespace, olderThan: -Infinity }], options);
  await ask(world, snapshot, (view) => {
    const { items } = view.survey({ namespace, keep: 'all' });
    const itself = namespace === undefined ? undefined : known(view.object({ type: 'namespaces', name: namespace }));
    const targets = [
      ...(itself ? [itself] : []),
      ...items.filter((object) => object.type === 'namespaces' || object.finalizers.length > 0),
    ];
    forecastOf(view, { targets, early: [], onlyClearTheWay: false });
    for (const type of ALWAYS_SAVED) view.list({ type });
  });
  return { diagnosis, snapshot };
}
