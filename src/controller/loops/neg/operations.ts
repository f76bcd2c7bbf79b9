import { setTimeout as sleep } from 'node:timers/promises';
import { type Compute, type Operation, UnreadableOperation } from '../../../providers/gcp/compute.ts';
import { ComputeError } from '../../../providers/gcp/errors.ts';

const PATIENCE = 10 * 60_000;
const BLIND_PATIENCE = 30_000;
const LONGEST_PAUSE = 5000;

/** The operation may not be read, and has shown no effect. It has failed, or is slow. */
export class NoEffect extends ComputeError {}

/**
 * Returns when the operation has succeeded, and throws its error if it has not. autoneg's role
 * grants no right to read operations, and then `hasEffect` is asked instead.
 */
export async function completion(
  compute: Compute,
  started: Operation,
  hasEffect: () => Promise<boolean>,
  signal: AbortSignal,
): Promise<void> {
  const since = performance.now();
  let [operation, isBlind] = [started, false];
  for (let pause = 250; !operation.isDone; pause = Math.min(pause * 2, LONGEST_PAUSE)) {
    const waited = performance.now() - since;
    if (isBlind && waited > BLIND_PATIENCE)
      throw new NoEffect('rejected', 'the write has shown no effect, and its operation may not be read');
    if (waited > PATIENCE) throw new ComputeError('failed', `${operation.path} has not ended`);
    await sleep(pause, undefined, { signal });
    try {
      if (!isBlind) operation = await compute.refresh(operation);
    } catch (error) {
      if (!(error instanceof UnreadableOperation)) throw error;
      isBlind = error.fault === 'forbidden' || error.fault === 'missing';
    }
    if (isBlind && (await hasEffect().catch(() => false))) return;
  }
}
