import { cached } from '../../model/collections.ts';
import { describeBlocker, managedBy } from '../../model/describe.ts';
import type { Diagnosis } from '../../model/diagnosis.ts';
import { isPartial, type Unseen } from '../../model/fact.ts';
import { label, type Ref, shortArgumentsFor } from '../../model/ref.ts';
import { type Discovery, Snapshot } from '../../model/snapshot.ts';
import type { Action, Outcome, Refusal, Step } from '../../model/step.ts';
import { newestFirst, type Presence, restoreCommand, type TemporaryChange } from '../../model/temporary-change.ts';
import { Gate } from '../gate/gate.ts';
import { ask, emptySnapshot } from '../observe.ts';
import type { Run } from '../run.ts';
import { transportOf, type World } from '../world.ts';
import { inheritedAmong, isReached } from './inherited.ts';
import type { Access, TemporaryKind } from './kind.ts';
import { TEMPORARY_KINDS } from './kinds.ts';
import { type Unrestored, unrestoredIn } from './unrestored.ts';

type Open = Extract<Action, { do: 'open' }>;

export interface TemporaryOptions {
  run: string;
  /** Whether the journal shows that run to have had the same command. */
  repeats?: ((run: string) => boolean) | undefined;
  /** The runs whose changes this one is to restore. */
  undoes: readonly string[];
  /** Read only on a partial view, for what those runs may have left in place. */
  earlierRuns?: Run['earlierRuns'];
  secretValues?: Access['secretValues'];
  onChange?: ((inPlace: TemporaryChange[]) => void) | undefined;
}

const kindOf = ({ bypass }: TemporaryChange): TemporaryKind => TEMPORARY_KINDS[bypass.via];

const gapsIn = ({ unseen, unsearched }: Diagnosis): Unseen[] => [...unseen, ...unsearched];

const isUnread = (diagnosis: Diagnosis, blocker: Ref): boolean =>
  isPartial(gapsIn(diagnosis).filter(({ resource }) => resource === blocker.type));

/** Makes and restores temporary changes of every kind, and knows which of them a run answers for. */
export class TemporaryChanges {
  /** By step. */
  readonly #own = new Map<string, TemporaryChange>();
  /** By id: those of the runs whose work this one takes up. */
  readonly #inherited = new Map<string, TemporaryChange>();
  /** Those of rescues, by whichever run. No ending of a run restores them: only a rescue's own plan does. */
  #shields: TemporaryChange[] = [];
  /** By id, for this run's own. */
  readonly #planned = new Map<string, ReadonlySet<string>>();
  readonly #tookEffect = new Set<TemporaryChange>();
  readonly #madeAgain = new Set<string>();
  /** Those of the targets that have gone. */
  readonly #namespaces = new Set<string | undefined>();
  readonly #repeats = new Map<string, boolean>();
  readonly #world: World;
  readonly #options: TemporaryOptions;
  #unrestored: Unrestored[] | undefined;
  #discovery: Discovery | undefined;
  #count = 0;

  constructor(world: World, options: TemporaryOptions) {
    this.#world = world;
    this.#options = options;
  }

  /** This run's changes that may be in place, in the order in which to restore them. */
  own(): TemporaryChange[] {
    return [...this.#own.values()].filter(({ rescue }) => !rescue).sort(newestFirst);
  }

  shields(): TemporaryChange[] {
    return this.#shields;
  }

  inherited(): TemporaryChange[] {
    return [...this.#inherited.values()];
  }

  inPlace(): TemporaryChange[] {
    return [...this.own(), ...this.inherited(), ...this.#shields];
  }

  /**
   * Takes note of an observation. Once the goals are reached, all that the run answers for is due, so that the
   * plan restores it. Until then an inherited change stays: its run may be alive.
   */
  async review(diagnosis: Diagnosis, snapshot: Snapshot, isFirst: boolean): Promise<Diagnosis> {
    this.#discovery = snapshot.discovery;
    for (const { type, name, namespace } of diagnosis.absent)
      this.#namespaces.add(type === 'namespaces' ? name : namespace);
    if (isPartial(gapsIn(diagnosis))) this.#unrestored ??= await this.#readUnrestored();
    const seen = new Set(diagnosis.temporaryChanges.map(({ id }) => id));
    const unread = this.inherited().filter(({ id, blocker }) => !seen.has(id) && isUnread(diagnosis, blocker));
    this.#shields = [
      ...(diagnosis.rescue?.shields ?? diagnosis.temporaryChanges.filter(({ rescue }) => rescue)),
      ...this.#shields.filter(({ id, blocker }) => !seen.has(id) && isUnread(diagnosis, blocker)),
    ];
    const others = diagnosis.temporaryChanges.filter(({ run, rescue }) => run !== this.#options.run && !rescue);
    const known = others.filter(({ id, run }) => this.#inherited.has(id) || this.#isRepeated(run));
    const unjudged = others.filter((change) => !change.isDue && !known.includes(change));
    const found =
      unjudged.length > 0
        ? await ask(this.#world, snapshot, (view) => inheritedAmong(view, unjudged, diagnosis, isFirst))
        : [];
    this.#inherited.clear();
    for (const change of [...unread, ...known, ...found]) this.#inherited.set(change.id, change);
    this.#tell();
    if (!isReached(diagnosis)) {
      const temporaryChanges = diagnosis.temporaryChanges.map((one) => ({
        ...one,
        isInherited: this.#inherited.has(one.id),
      }));
      return { ...diagnosis, temporaryChanges };
    }

    const due = new Set([...this.own(), ...this.inherited()].map(({ id }) => id));
    const temporaryChanges = [...diagnosis.temporaryChanges, ...unread.map((one) => ({ ...one, isDue: true }))];
    return {
      ...diagnosis,
      temporaryChanges: temporaryChanges.map((one) => (due.has(one.id) ? { ...one, isDue: true } : one)),
    };
  }

  /** What the journal shows to be open, where this observation cannot tell. */
  unverified(diagnosis: Diagnosis): Refusal[] {
    return (this.#unrestored ?? [])
      .filter(({ blocker }) => isUnread(diagnosis, blocker))
      .map(({ run: { run }, blocker }) => ({
        reason: `run ${run} may have left a temporary change on ${label(blocker)}, which could not be read`,
        advice: [{ purpose: 'Restore it, as a user with the right to edit it', command: restoreCommand(run) }],
      }));
  }

  async make({ id: stepId, serves, takes = [] }: Step, action: Open, expires: number): Promise<Outcome> {
    const reverted = await this.#reversion(action);
    if (reverted) return reverted;

    const { blocker, bypass, objects, rescue } = action;
    const { run } = this.#options;
    const isNew = !this.#own.has(stepId);
    // Noted before the call, as it may take effect though its reply is lost.
    const change = cached(this.#own, stepId, () => ({
      ...{ blocker, bypass, objects, run, expires, rescue },
      id: `${run}-${++this.#count}`,
      formerManagers: [],
    }));
    cached(this.#planned, change.id, () => new Set([...serves, ...takes.map(({ uid }) => uid)]));
    if (rescue && !this.#shields.some(({ id }) => id === change.id)) this.#shields.push(change);
    this.#tell();
    const outcome = await kindOf(change).make(this.#access(change), change);
    if (outcome.status === 'done') this.#tookEffect.add(change);
    if (outcome.status === 'refused' && isNew && !(await this.isInPlace(change))) this.#forget(change);
    return outcome;
  }

  /** It is done only once a fresh read no longer shows the change. The caller has checked the cluster. */
  async restore(change: TemporaryChange): Promise<Outcome> {
    const outcome = await kindOf(change).restore(this.#access(change), change);
    // A namespace that stays terminating drops out of the observations, so a run about it answers for it.
    const isAbout = change.bypass.via === 'namespace' && this.#namespaces.has(change.blocker.name);
    if (outcome.status === 'wait' && isAbout && !this.own().some(({ id }) => id === change.id))
      this.#own.set(change.id, change);
    if (outcome.status !== 'done') return outcome;
    const state = await this.#inspect(change);
    if (state === 'in-place') return { status: 'retry', reason: 'reading it back still shows the change' };
    if (state === 'unknown') return { status: 'retry', reason: `${label(change.blocker)} could not be read back` };
    this.#forget(change);
    return outcome;
  }

  async isInPlace(change: TemporaryChange): Promise<boolean> {
    return (await this.#inspect(change)) === 'in-place';
  }

  /** closeout does not fight a tool that puts a change back. */
  async #reversion({ blocker, bypass }: Open): Promise<Outcome | undefined> {
    const title = describeBlocker(blocker, bypass);
    for (const earlier of this.#tookEffect) {
      if (label(earlier.blocker) !== label(blocker) || describeBlocker(earlier.blocker, earlier.bypass) !== title)
        continue;
      const { state, managers } = await kindOf(earlier).inspect(this.#access(earlier), earlier);
      if (state === 'in-place' || state === 'unknown') continue;
      // With its record gone too, another run may have taken it for a killed run's.
      if (state === 'absent' && !this.#madeAgain.has(title)) {
        this.#madeAgain.add(title);
        this.#tookEffect.delete(earlier);
        continue;
      }
      const command = ['kubectl', 'get', ...shortArgumentsFor(blocker), '-o', 'yaml', '--show-managed-fields'];
      return {
        status: 'refused',
        reason: `${title} was changed by closeout, and something reverted the change: ${managedBy(managers)}`,
        advice: [{ purpose: 'Remove it in the tool that manages it, or pause that tool', command }],
      };
    }
    return undefined;
  }

  async #readUnrestored(): Promise<Unrestored[]> {
    const { earlierRuns, undoes, run: own } = this.#options;
    const isMeant = (run: string): boolean => run !== own && (undoes.includes(run) || this.#isRepeated(run));
    const unrestored = unrestoredIn(earlierRuns?.(['open', 'close']) ?? [], isMeant);
    const matches = await Promise.all(unrestored.map(({ run }) => this.#world.sameCluster?.isThatOf(run)));
    return unrestored.filter((_, index) => matches[index] !== 'no');
  }

  async #inspect(change: TemporaryChange): Promise<Presence['state']> {
    return (await kindOf(change).inspect(this.#access(change), change)).state;
  }

  #isRepeated(run: string): boolean {
    return cached(this.#repeats, run, () => this.#options.repeats?.(run) ?? false);
  }

  #forget({ id }: TemporaryChange): void {
    this.#inherited.delete(id);
    this.#shields = this.#shields.filter((shield) => shield.id !== id);
    for (const [stepId, own] of this.#own) {
      if (own.id !== id) continue;
      this.#own.delete(stepId);
      this.#tookEffect.delete(own);
    }
    this.#tell();
  }

  #tell(): void {
    this.#options.onChange?.(this.inPlace());
  }

  /** A failed discovery ends a run, which must still put its changes back. */
  #snapshot(): Promise<Snapshot> {
    return emptySnapshot(this.#world).catch((error: unknown) => {
      if (!this.#discovery) throw error;
      return new Snapshot(this.#discovery, transportOf(this.#world).now(), 'consistent');
    });
  }

  #access(change: TemporaryChange): Access {
    const world = this.#world;
    return {
      planned: this.#planned.get(change.id),
      transport: transportOf(world),
      secretValues: this.#options.secretValues,
      ask: async (rule) => ask(world, await this.#snapshot(), rule),
      putBack: async (remains) =>
        new Gate(world, (await this.#snapshot()).discovery).putBack(remains, () => this.isInPlace(change)),
    };
  }
}
