import { isDeepStrictEqual } from 'node:util';
import pLimit from 'p-limit';
import { statusOf } from '../../diagnose/controllers/controller-status.ts';
import { managersOf } from '../../diagnose/controllers/field-managers.ts';
import { tracesFor } from '../../diagnose/controllers/traces.ts';
import { signOfLeaving } from '../../diagnose/controllers/uninstall-signs.ts';
import { changeOfRecord } from '../../diagnose/helm-finish.ts';
import { holdersOf, usersOf } from '../../diagnose/holders.ts';
import { rescueOf } from '../../diagnose/rescue/rescue.ts';
import { asSharer, customTypesOf, isHidden, signOfUninstall } from '../../diagnose/terminating-crd.ts';
import type { View } from '../../diagnose/view.ts';
import { perform } from '../../kube/write.ts';
import type { Change } from '../../model/change.ts';
import {
  type ExternalResource,
  type ObjectSubject,
  resourcesOf,
  type Subject,
  subjectKey,
} from '../../model/cleanup.ts';
import { describeGap, type Fact, known, type Listing } from '../../model/fact.ts';
import type { Controller } from '../../model/finalizer.ts';
import { isConditionTrue, isDeleting, type KubeObject } from '../../model/object.ts';
import { placedLabel, type Ref, TYPES } from '../../model/ref.ts';
import type { Scope } from '../../model/scope.ts';
import { type Discovery, Snapshot } from '../../model/snapshot.ts';
import type { Grounds, KnownUsers, Outcome, Step } from '../../model/step.ts';
import { ALREADY_GONE, isDestructive, isTouch, outcomeOf } from '../../model/step.ts';
import type { Removal } from '../../providers/contract.ts';
import { clock } from '../../system/clock.ts';
import { ask, rowFor } from '../observe.ts';
import { clusterOf, transportOf, type World } from '../world.ts';
import { claimOn, type List, sharersOf } from './claims.ts';
import { objectionToDataLoss } from './data.ts';
import { objectionToRescue } from './rescue.ts';
import { withRescued } from './rescued-claimants.ts';
import { objectionToScope } from './scope.ts';
import { isUnchanged } from './subject.ts';

/** Calls that start within this time of a read share it. */
const READ_LIFETIME = 1000;
/** More would only queue for the cloud's quota, ahead of other writes. */
const MARKS_AT_ONCE = 4;

type Removing = Extract<Step['action'], { do: 'clean' }>;

/** An object that calls for a removal. */
export interface Caller {
  object: Ref;
  /** Undefined if it still calls for it. `now` is whatever has its name, read again whole. */
  objection(now: KubeObject | undefined, list: List): Promise<string | undefined>;
}

/** Removals that a loop joins into one write. */
export interface Batch {
  subject: Subject;
  scope: Scope;
  removal: Omit<Removal, 'remove'>;
  items: { resource: ExternalResource; callers: Caller[] }[];
}

/** What a fresh read shows to be left of a temporary change: the writes that remove it, and the outcome once they are made. */
export type Remains = (view: View) => Outcome & { writes?: Change[] };

export const changed = (object: Ref): string =>
  `${placedLabel(object)} changed after closeout read it, so the step was not run`;

/**
 * The one check before every destructive call. It trusts nothing that the plan saw, but reads again.
 * One instance serves the calls of one round, and none outlasts a question to the user.
 */
export class Gate {
  readonly #world: World;
  readonly #discovery: Discovery;
  readonly #retained: readonly ObjectSubject[];
  readonly #reads = new Map<string, { validUntil: number; answer: Promise<unknown> }>();

  constructor(world: World, discovery: Discovery, steps: readonly Step[] = []) {
    this.#world = world;
    this.#discovery = discovery;
    this.#retained = steps.flatMap(({ retained }) => retained ?? []);
  }

  /** Throws if another cluster now answers. It is all that an edit needs which destroys nothing. */
  requireSameCluster(): Promise<void> {
    return this.#shared('cluster', async () => this.#world.sameCluster?.require());
  }

  /**
   * Changes one object. The write is conditional on the version that was read, which checks the
   * object at the very instant, and costs no read unless it has changed.
   */
  async change(change: Change, step: Step, isAbandoned: boolean): Promise<Outcome> {
    const { insteadOf, silentNode, knownUsers, grounds, helmRecord } = step;
    const { object } = change;
    const findObjection = (): Promise<string | undefined> =>
      this.#firstOf([
        this.objectionToRescue(step),
        insteadOf && this.#controllerBack(insteadOf),
        step.prompts && this.#controllerLeaving(step.prompts, object),
        step.retained && this.#policyLost(step.retained),
        silentNode ? this.#nodeBack(silentNode) : undefined,
        knownUsers && this.#newUser(object, knownUsers),
        grounds && this.#groundsLost(grounds),
        grounds && this.#namesake(grounds),
        grounds && this.#uninstall(grounds.object, step),
        grounds?.cleanup && this.#dependentLost(change, grounds),
        helmRecord && this.#askShared(`helm ${helmRecord.namespace}`, (view) => changeOfRecord(view, helmRecord)),
        change.op === 'release' && !isAbandoned ? this.#holder({ object, finalizer: change.finalizer }) : undefined,
      ]);
    let objection = await findObjection();
    if (objection) return { status: 'retry', reason: objection };
    const restsOnFinalizers = step.isKept || change.op === 'keep' || (step.rescues && isDeleting(object));
    const isSame = (now: KubeObject): boolean =>
      isUnchanged(object, now) && (!restsOnFinalizers || isDeepStrictEqual(object.finalizers, now.finalizers));
    // Abandoning rests on nothing that the object says.
    const stillHolds = isAbandoned ? undefined : isSame;
    const mayRetry = async (): Promise<boolean> => {
      objection = await findObjection();
      return objection === undefined;
    };
    const verdict = await perform(transportOf(this.#world), change, { dryRun: false, stillHolds, mayRetry });
    return objection ? { status: 'retry', reason: objection } : outcomeOf(verdict);
  }

  /**
   * Removes what closeout, or a controller that it revived, has made for a while. No deletion calls for that, so each
   * write rests on a read of its own, and goes through only on the object as that showed it.
   */
  async putBack(remains: Remains, isInPlace: () => Promise<boolean>): Promise<Outcome> {
    const { writes = [], ...outcome } = await ask(this.#world, this.#snapshot(), remains);
    if (writes.length > 0) await this.#world.sameCluster?.requireOrSee(isInPlace);
    for (const change of writes) {
      const { object } = change;
      const writers = managersOf(object).map(({ name }) => name);
      // Whoever has renewed a Lease since is alive, and a tool that applies the same content has adopted it.
      const stillHolds = (now: KubeObject): boolean =>
        object.type !== TYPES.leases &&
        isUnchanged(object, now) &&
        managersOf(now).every(({ name }) => writers.includes(name));
      const verdict = await perform(transportOf(this.#world), change, { dryRun: false, stillHolds });
      if ('message' in verdict)
        return outcomeOf({ ...verdict, message: `${placedLabel(object)} is left: ${verdict.message}` });
    }
    return outcome;
  }

  /** A rescue releases nothing that is not saved and shielded, and lifts no shield before the new object is complete. */
  async objectionToRescue(step: Step): Promise<string | undefined> {
    const { rescues } = step;
    return rescues && objectionToRescue(await this.#askShared('rescue', (view) => rescueOf(view, rescues)), step);
  }

  /** Removes one resource outside the cluster. Its scope was proved when it was observed, as no other can be planned. */
  async remove(action: Removing, step: Step): Promise<Outcome> {
    const { subject, resource, group } = action;
    const { removal } = await this.#world.cleanup(subject);
    if (!removal) return { status: 'refused', reason: 'closeout can only check whether it is gone' };
    // Marks may queue for the cloud's quota, so the cluster, which changes sooner, is read after them.
    const byMarks = outcomeOfMarks(resource, await removal.marks(resource, subject));
    const objection =
      objectionToDataLoss(resource, subject, removal) ??
      (await this.#firstOf([
        step.insteadOf && this.#controllerBack(step.insteadOf),
        subject.object && this.#groundsLost(subject),
        subject.object && this.#uninstall(subject.object, step),
        subject.object && this.#holder(subject),
        this.#claim(group, subject, removal),
        subject.object && this.#namesake(subject),
        this.#uninstallOfSharers(action, removal, step),
      ]));
    if (objection) return { status: 'retry', reason: objection };
    return byMarks ?? removal.remove(resource, subject);
  }

  /** For each item, why it must stay out of the write. Marks are slow to read, so the cluster is read after them all. */
  async admit({ subject, scope, removal, items }: Batch): Promise<(string | undefined)[]> {
    const objection = objectionToScope(scope);
    if (objection) return items.map(() => objection);
    const byMarks = await pLimit(MARKS_AT_ONCE).map(items, async ({ resource }) =>
      outcomeOfMarks(resource, await removal.marks(resource, subject)),
    );
    const each = items.map(async ({ resource, callers }, index) => {
      const outcome = byMarks[index];
      if (outcome) return outcome.status === 'done' ? 'it is already gone' : outcome.reason;
      return (
        objectionToDataLoss(resource, subject, removal) ??
        this.#firstOf([
          ...callers.map((caller) => this.#readAgain(caller)),
          this.#claim([resource], subject, removal, callers),
        ])
      );
    });
    return Promise.all(each);
  }

  async #firstOf(checks: (Promise<string | undefined> | undefined)[]): Promise<string | undefined> {
    const [, ...objections] = await Promise.all([this.requireSameCluster(), ...checks]);
    return objections.find((objection) => objection !== undefined);
  }

  #groundsLost({ object, finalizer, isReleased }: Grounds): Promise<string | undefined> {
    const objection = async (now: KubeObject | undefined): Promise<string | undefined> => {
      if (isReleased && now?.uid !== object.uid) return undefined;
      const stillCallsForIt =
        now && isDeleting(now) && (isReleased || now.finalizers.includes(finalizer)) && isUnchanged(object, now);
      return stillCallsForIt ? undefined : changed(object);
    };
    return this.#readAgain({ object, objection });
  }

  /** A later object of that name may keep the same resources, even if it is being deleted and so claims none. */
  #namesake({ object, isReleased }: Grounds): Promise<string | undefined> | undefined {
    const objection = async (now: KubeObject | undefined): Promise<string | undefined> =>
      now && now.uid !== object.uid
        ? `there is a new ${placedLabel(now)}, which may keep the same resources`
        : undefined;
    return isReleased ? this.#readAgain({ object, objection }) : undefined;
  }

  async #readAgain({ object, objection }: Caller): Promise<string | undefined> {
    const { type, namespace, name, apiVersion } = object;
    const fact = await this.#shared(`object ${object.uid}`, () =>
      clusterOf(this.#world).object({ type, namespace, name, apiVersion }),
    );
    if (fact.state === 'unknown') return `${placedLabel(object)} could not be read again: ${describeGap(fact.gap)}`;
    return objection(known(fact), this.#list);
  }

  /** A deletion that came from a CRD's is no wish to destroy. */
  async #uninstall(object: KubeObject, step: Step): Promise<string | undefined> {
    if (step.despiteUninstall || !(isDestructive(step) || isTouch(step))) return undefined;
    const cluster = clusterOf(this.#world);
    for (const type of customTypesOf(object, this.#discovery)) {
      const { name } = type;
      const crd = await this.#shared(`crd ${name}`, () => cluster.object({ type: TYPES.crds, name }));
      // The round's own discovery was read before the object, and so maybe before its deletion.
      const { types } = isHidden(crd) ? await this.#shared('discovery', () => cluster.discover()) : this.#discovery;
      const sign = signOfUninstall(object, types.get(name) ?? type, crd);
      if (sign) return sign;
    }
    return undefined;
  }

  async #uninstallOfSharers(
    { resource, subject }: Removing,
    removal: Removal,
    step: Step,
  ): Promise<string | undefined> {
    if (step.despiteUninstall) return undefined;
    for (const sharer of await sharersOf([resource], subject, removal, this.#list)) {
      const sign = await this.#uninstall(sharer, step);
      if (sign) return asSharer(sharer, sign);
    }
    return undefined;
  }

  /** A cleanup with no removal has no search for claimants. Only its own observation can tell who needs its dependents. */
  async #dependentLost(change: Change, subject: ObjectSubject): Promise<string | undefined> {
    if ((await this.#world.cleanup(subject)).removal) return undefined;
    const [now] = await this.#shared(`observation ${subjectKey(subject)}`, () => this.#world.observe([subject]));
    if (now?.state === 'unknown') return now.reason;
    const isMeant = ({ uid }: Ref): boolean => uid === change.object.uid;
    const isOwed =
      change.op === 'scale'
        ? resourcesOf(now).some(({ scale }) => scale && isMeant(scale.target) && scale.from === change.from)
        : now?.dependents?.some(isMeant);
    return resourcesOf(now).find(({ kept }) => kept)?.kept ?? (isOwed ? undefined : changed(change.object));
  }

  /** The round's subjects of one cleanup are observed together, as they share their lists. */
  async #policyLost(subject: ObjectSubject): Promise<string | undefined> {
    const now = await this.#shared(`retained ${subject.cleanup}`, async () => {
      const others = this.#retained.filter((one) => one !== subject && one.cleanup === subject.cleanup);
      const observations = await this.#world.observe([subject, ...others]);
      return new Map([subject, ...others].map((one, index) => [one, observations[index]]));
    });
    return now.get(subject)?.state === 'retained'
      ? undefined
      : `a second read did not show that a policy keeps what ${placedLabel(subject.object)} stands for`;
  }

  #controllerBack(controller: Controller): Promise<string | undefined> {
    return this.#shared(`controller ${JSON.stringify(controller)}`, async () => {
      const { state } = await ask(this.#world, this.#snapshot(), (view) => statusOf(view, controller));
      return state === 'gone' ? undefined : `${controller.name} may be running again`;
    });
  }

  #controllerLeaving(controller: Controller, object: KubeObject): Promise<string | undefined> {
    return this.#askShared(`traces ${JSON.stringify(controller)}`, (view) =>
      signOfLeaving(view, tracesFor(view, controller, object)),
    );
  }

  /** A user who may not read the Node has abandoned it unseen. */
  async #nodeBack(name: string): Promise<string | undefined> {
    const fact = await this.#shared(`node ${name}`, () => clusterOf(this.#world).object({ type: 'nodes', name }));
    if (fact.state === 'unknown' && fact.gap.reason !== 'forbidden')
      return `node ${name} could not be read again: ${describeGap(fact.gap)}`;
    return fact.state === 'present' && isConditionTrue(fact.value, 'Ready') ? `node ${name} is ready again` : undefined;
  }

  /** A protection finalizer only delays a deletion, so it does not save what has come into use. */
  async #newUser(object: KubeObject, seen: KnownUsers): Promise<string | undefined> {
    if (object.finalizers.length === 0) return undefined;
    const { items, gaps } = await this.#askShared(`users ${object.type} ${object.namespace}`, (view) =>
      usersOf(view, object),
    );
    return objectionToUse(object, {
      items: items.filter(({ uid }) => !seen.uids.includes(uid)),
      gaps: gaps.filter(({ resource }) => !seen.gaps.some((gap) => gap.resource === resource)),
    });
  }

  /** What a finalizer waits for may have appeared since. The rules for one finalizer share their lists. */
  async #holder({ object, finalizer }: Grounds): Promise<string | undefined> {
    const entry = rowFor(this.#world, object, finalizer, this.#discovery);
    if (!entry?.heldBy) return undefined;
    const holders = await this.#askShared(`holders ${finalizer} ${object.type} ${object.namespace}`, (view) =>
      holdersOf(view, object, entry),
    );
    return objectionToUse(object, holders);
  }

  #claim(
    group: ExternalResource[],
    subject: Subject,
    removal: Pick<Removal, 'claims'>,
    callers: Caller[] = [],
  ): Promise<string | undefined> {
    return claimOn(group, subject, removal, async (query) => {
      const { items, gaps } = await withRescued(this.#list)(query);
      return { items: items.filter(({ uid }) => !callers.some(({ object }) => object.uid === uid)), gaps };
    });
  }

  readonly #list: List = (query) =>
    this.#shared(`list ${JSON.stringify(query)}`, () => clusterOf(this.#world).list(query));

  /** Rules with the same key share what the first of them has read. */
  async #askShared<T>(key: string, rule: (view: View) => T): Promise<T> {
    const snapshot = await this.#shared(key, async () => {
      const first = this.#snapshot();
      await ask(this.#world, first, rule);
      return first;
    });
    return ask(this.#world, snapshot, rule);
  }

  #snapshot(): Snapshot {
    return new Snapshot(this.#discovery, this.#world.cluster?.now() ?? clock.now(), 'consistent');
  }

  #shared<T>(key: string, read: () => Promise<T>): Promise<T> {
    const earlier = this.#reads.get(key);
    if (earlier && clock.now() < earlier.validUntil) return earlier.answer as Promise<T>;
    const answer = read().finally(() => {
      entry.validUntil = clock.now() + READ_LIFETIME;
    });
    const entry = { validUntil: Infinity, answer };
    this.#reads.set(key, entry);
    return answer;
  }
}

/** Undefined only if complete lists show no user. */
function objectionToUse(object: Ref, { items: [user], gaps: [gap] }: Listing): string | undefined {
  if (user) return `${placedLabel(object)} is in use by ${placedLabel(user)}`;
  return gap && `what uses ${placedLabel(object)} could not be listed again: ${describeGap(gap)}`;
}

/** Undefined if the marks are still those that made it the subject's. */
function outcomeOfMarks({ marks }: ExternalResource, now: Fact<string>): Outcome | undefined {
  if (now.state === 'absent') return { status: 'done', note: ALREADY_GONE };
  if (now.state === 'present')
    return now.value === marks
      ? undefined
      : { status: 'retry', reason: 'its tags or description changed after it was listed, so it was not touched' };
  const reason = `its tags or description could not be read again: ${now.gap.detail ?? now.gap.reason}`;
  return { status: now.gap.reason === 'forbidden' ? 'refused' : 'retry', reason };
}
