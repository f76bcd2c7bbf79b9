import { newcomersIn } from '../diagnose/missing-namespace.ts';
import { closeGuard, inspectGuard, openGuard } from '../kube/guards/guards.ts';
import { perform } from '../kube/write.ts';
import { describeGuard } from '../model/describe.ts';
import { describeGap, known } from '../model/fact.ts';
import { isDeleting, standIn } from '../model/object.ts';
import { encodeOpening, type Opening, openingAnnotation, openingsOn } from '../model/opening.ts';
import { label } from '../model/ref.ts';
import type { Action, Outcome } from '../model/step.ts';
import { outcomeOf } from '../model/step.ts';
import { some } from '../model/words.ts';
import { ask, emptySnapshot } from './observe.ts';
import { transportOf, type World } from './world.ts';

type Open = Extract<Action, { do: 'open' }>;

function managedBy(managers: string[]): string {
  return managers.length > 0 ? `it is managed by ${managers.join(', ')}` : 'nothing on it says who manages it';
}

/** Opens and closes guards, and remembers those that this run must close. */
export class Openings {
  readonly #byStep = new Map<string, Opening>();
  readonly #tookEffect = new Set<Opening>();
  readonly #world: World;
  readonly #run: string;
  #count = 0;

  constructor(world: World, run: string) {
    this.#world = world;
    this.#run = run;
  }

  /** Those that may be on a guard. */
  all(): Opening[] {
    return [...this.#byStep.values()];
  }

  async open(stepId: string, action: Open, expires: number): Promise<Outcome> {
    const { guard, bypass, objects } = action;
    const transport = transportOf(this.#world);
    const reverted = await this.#reversion(action);
    if (reverted) return reverted;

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
    // Noted before the call, as it may take effect though its reply is lost.
    this.#byStep.set(stepId, opening);
    if (bypass.via === 'namespace') return this.#makeNamespace(opening);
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

  async close(opening: Opening): Promise<Outcome> {
    const outcome =
      opening.bypass.via === 'namespace'
        ? await this.#deleteNamespace(opening)
        : outcomeOf(await closeGuard(transportOf(this.#world), opening));
    for (const [stepId, own] of this.#byStep) {
      if (own.id !== opening.id || outcome.status !== 'done') continue;
      this.#byStep.delete(stepId);
      this.#tookEffect.delete(own);
    }
    return outcome;
  }

  /** closeout does not fight a tool that puts a guard back. */
  async #reversion({ guard, bypass }: Open): Promise<Outcome | undefined> {
    const title = describeGuard(guard, bypass);
    for (const earlier of this.#tookEffect) {
      if (label(earlier.guard) !== label(guard) || describeGuard(earlier.guard, earlier.bypass) !== title) continue;
      const { isOpen, managers } = await inspectGuard(transportOf(this.#world), earlier);
      if (isOpen !== false) continue;
      const command = ['kubectl', 'get', label(guard), '-o', 'yaml', '--show-managed-fields'];
      const advice = [{ purpose: 'Remove it where it is defined, or pause that tool', command }];
      return {
        status: 'refused',
        reason: `${title} was opened, and something put it back: ${managedBy(managers)}`,
        advice,
      };
    }
    return undefined;
  }

  async #makeNamespace(opening: Opening): Promise<Outcome> {
    const metadata = {
      name: opening.guard.name,
      annotations: { [openingAnnotation(opening.id)]: encodeOpening(opening) },
    };
    const object = { ...standIn(opening.guard), body: { apiVersion: 'v1', kind: 'Namespace', metadata } };
    const verdict = await perform(transportOf(this.#world), { op: 'create', object }, { dryRun: false });
    // It exists. If someone else made it, it lacks the record, and is never deleted.
    return verdict.kind === 'conflict' ? { status: 'done' } : outcomeOf(verdict);
  }

  /** The record alone is not enough to delete a namespace by: anyone may have begun to use it, or have written the record. */
  async #deleteNamespace({ guard, id, run }: Opening): Promise<Outcome> {
    const { fact, newcomers } = await ask(this.#world, await emptySnapshot(this.#world), (view) => {
      const fact = view.object(guard);
      // Only this run has shown the stranded objects in a plan. Since another's, they may have been taken back into use.
      const since = run === this.#run ? known(fact)?.createdAt : undefined;
      return { fact, newcomers: newcomersIn(view, guard.name, since) };
    });
    if (fact.state === 'unknown') return { status: 'retry', reason: describeGap(fact.gap) };
    const object = known(fact);
    if (!object || !openingsOn(object).some((recorded) => recorded.id === id)) return { status: 'done' };
    if (!isDeleting(object)) {
      const inTheWay = [...newcomers.items.map(label), ...newcomers.gaps.map(describeGap)];
      const advice = [
        {
          purpose: 'To keep the namespace, remove the record',
          command: ['kubectl', 'annotate', label(guard), `${openingAnnotation(id)}-`],
        },
      ];
      if (inTheWay.length > 0)
        return { status: 'refused', reason: `it may be in use again: ${some(inTheWay)}`, advice };
      const verdict = await perform(transportOf(this.#world), { op: 'delete', object }, { dryRun: false });
      if (verdict.kind !== 'accepted') return outcomeOf(verdict);
    }
    return { status: 'wait', reason: 'the namespace controller is at work' };
  }
}
