import { inspectGuard, openGuard } from '../kube/guards.ts';
import type { Transport } from '../kube/transport.ts';
import type { Verdict } from '../model/change.ts';
import { describeGuard } from '../model/describe.ts';
import type { Opening } from '../model/opening.ts';
import { label } from '../model/ref.ts';
import type { Action, Outcome } from '../model/step.ts';

type Open = Extract<Action, { do: 'open' }>;

function managedBy(managers: string[]): string {
  return managers.length > 0 ? `it is managed by ${managers.join(', ')}` : 'nothing on it says who manages it';
}

export function outcomeOf(verdict: Verdict): Outcome {
  if (verdict.kind === 'accepted') return { status: 'done' };
  if (verdict.kind === 'gone') return { status: 'done', note: 'already gone' };
  // The next look finds the reason for the others, and may have a remedy.
  return { status: verdict.kind === 'forbidden' ? 'refused' : 'retry', reason: verdict.message };
}

/** The guards that one run has opened, and must close. */
export class Openings {
  readonly #byStep = new Map<string, Opening>();
  readonly #tookEffect = new Set<Opening>();
  readonly #run: string;
  #count = 0;

  constructor(run: string) {
    this.#run = run;
  }

  /** Those that may be on a guard. */
  all(): Opening[] {
    return [...this.#byStep.values()];
  }

  async open(
    transport: Transport,
    stepId: string,
    { guard, bypass, objects }: Open,
    expires: number,
  ): Promise<Outcome> {
    const title = describeGuard(guard, bypass);
    for (const earlier of this.#tookEffect) {
      if (label(earlier.guard) !== label(guard) || describeGuard(earlier.guard, earlier.bypass) !== title) continue;
      const { isOpen, managers } = await inspectGuard(transport, earlier);
      if (isOpen !== false) continue;
      const advice = [
        {
          purpose: 'Remove it where it is defined, or pause that tool',
          command: ['kubectl', 'get', label(guard), '-o', 'yaml', '--show-managed-fields'],
        },
      ];
      return {
        status: 'refused',
        reason: `${title} was opened, and something put it back: ${managedBy(managers)}`,
        advice,
      };
    }

    const id = `${this.#run}-${++this.#count}`;
    const opening = this.#byStep.get(stepId) ?? {
      guard,
      id,
      run: this.#run,
      expires,
      bypass,
      objects,
      formerManagers: [],
    };
    // Noted before the call, as the patch may take effect though its reply is lost.
    this.#byStep.set(stepId, opening);
    const verdict = await openGuard(transport, opening);
    if (verdict.kind === 'accepted') this.#tookEffect.add(opening);
    if (verdict.kind !== 'forbidden' && verdict.kind !== 'denied') return outcomeOf(verdict);

    if (!this.#tookEffect.has(opening)) this.#byStep.delete(stepId);
    const { managers } = await inspectGuard(transport, opening);
    const advice = [
      {
        purpose: 'Ask someone who may, or check your rights',
        command: ['kubectl', 'auth', 'can-i', 'patch', label(guard)],
      },
    ];
    return { status: 'refused', reason: `you may not edit ${label(guard)}; ${managedBy(managers)}`, advice };
  }
}
