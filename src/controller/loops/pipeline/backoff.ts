const MOST_PERIODS = 12;

/** Spaces out the tries at each object that a pass could not get on with. */
export class Backoff {
  readonly #period: number;
  readonly #entries = new Map<string, { failures: number; notBefore: number }>();

  constructor(period: number) {
    this.#period = period;
  }

  isDue(uid: string): boolean {
    return (this.#entries.get(uid)?.notBefore ?? 0) <= performance.now();
  }

  /** Progress is followed up in the next period. Without it, the pause doubles. */
  record(uid: string, hasMoved: boolean): void {
    const failures = hasMoved ? 0 : (this.#entries.get(uid)?.failures ?? 0) + 1;
    const periods = Math.min(2 ** Math.max(failures - 1, 0), MOST_PERIODS);
    this.#entries.set(uid, { failures, notBefore: performance.now() + (periods - 0.5) * this.#period });
  }

  keepOnly(objects: readonly { uid: string }[]): void {
    const kept = new Set(objects.map(({ uid }) => uid));
    for (const uid of this.#entries.keys()) if (!kept.has(uid)) this.#entries.delete(uid);
  }
}
