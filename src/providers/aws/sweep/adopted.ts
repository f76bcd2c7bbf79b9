import { describeGap, joinListings } from '../../../model/fact.ts';
import { placedLabel } from '../../../model/ref.ts';
import { COPIES } from '../../../model/rescue.ts';
import type { CurrentContext } from '../../contract.ts';
import { volumeIdOf } from '../cleanups/volume.ts';
import type { Memory } from '../view.ts';
import type { Probe } from './running.ts';

export interface Adopted {
  /** By a volume's id, why it stays. */
  reasons: Map<string, string>;
  warnings: string[];
}

/** A volume keeps its first cluster's tags when a successor takes it over, and is free whenever no pod has it. */
export async function adoptedVolumes(
  { identity: { context }, read }: CurrentContext,
  seen: Probe,
  memory: Memory,
): Promise<Adopted> {
  // They last for the run, as a cluster that stops answering still has its volumes.
  const reasons = await memory.once('adopted', async () => new Map<string, string>());
  if (!seen.answers) return { reasons, warnings: [] };
  const reply = await read(async (cluster) =>
    joinListings(await Promise.all([cluster.list({ type: 'persistentvolumes' }), cluster.list(COPIES)])),
  );
  const mayUse = `Context ${context} may use some of the volumes, as`;
  if ('error' in reply) return { reasons, warnings: [`${mayUse} it could not be read.`] };
  const { items, gaps } = reply.value;
  for (const object of items) {
    const id = volumeIdOf(object);
    if (id) reasons.set(id, `${placedLabel(object)} in context ${context} names it`);
  }
  const warnings = gaps.map((gap) => `${mayUse} ${describeGap(gap)} could not be listed.`);
  return { reasons, warnings };
}
