import type { Policy } from '../../../engine/run.ts';
import { type Cause, isControllerCause, sharersAmong } from '../../../model/cause.ts';
import { type ExternalResource, resourcesOf } from '../../../model/cleanup.ts';
import { cached, indexBy, unique } from '../../../model/collections.ts';
import { describeAction, sentence } from '../../../model/describe.ts';
import type { Diagnosis, Finding } from '../../../model/diagnosis.ts';
import { describeGap, type Listing } from '../../../model/fact.ts';
import type { ListQuery } from '../../../model/need.ts';
import type { KubeObject } from '../../../model/object.ts';
import type { ClusterReader } from '../../../model/source.ts';
import { type Plan, type Refusal, releasedBy, type Step } from '../../../model/step.ts';
import { objectionBySharers, optOutsIn } from '../pipeline/hands-off.ts';
import type { HourlyCap } from './hourly-cap.ts';
import { usersOf } from './users.ts';

/** Any other takes its own opt-in, so that an upgrade never widens what a listed finalizer allows. */
const USUAL_CLEANUPS = [
  ...['load-balancer', 'service-load-balancer', 'targets', 'volume', 'attachment'].map((name) => `aws/${name}`),
  ...['aws/karpenter', 'aws/capa-cluster', 'aws/capa-machine', 'gcp/backends', 'gcp/negs'],
  ...['broker/service', 'broker/classes'],
];

export interface Rules {
  finalizers: readonly string[];
  /** Those that the user has opted into. */
  cleanups: readonly string[];
  /** Empty means the whole cluster. */
  namespaces: readonly string[];
  olderThan: number;
}

function isInScope({ namespaces }: Rules, { type, namespace, name }: KubeObject): boolean {
  return namespaces.length === 0 || namespaces.includes(type === 'namespaces' ? name : (namespace ?? ''));
}

export function isCovered(rules: Rules, object: KubeObject, now: number): boolean {
  return (
    isInScope(rules, object) &&
    now - (object.deletedAt ?? Infinity) >= rules.olderThan &&
    object.finalizers.some((finalizer) => rules.finalizers.includes(finalizer))
  );
}

/** Restoring another kind of temporary change would edit a CRD or delete a namespace. */
export function mayRestore({ isDue, bypass }: Diagnosis['temporaryChanges'][number]): boolean {
  return isDue && 'webhook' in bypass;
}

/** A person may act on a provider's word that a live controller has given up. Here that would be a take-over. */
function withoutTakeOver(cause: Cause): Cause {
  if (!isControllerCause(cause) || cause.pending.kind !== 'external' || !cause.pending.observation) return cause;
  const observation = { ...cause.pending.observation, isControllerDone: false };
  return { ...cause, pending: { ...cause.pending, observation } };
}

/** A finalizer whose controller deletes something as soon as it is the last one. */
function knockOn({ entries }: Finding, released: string): string | undefined {
  return [...entries].find(([finalizer, entry]) => finalizer !== released && entry?.deletesOnceAlone)?.[0];
}

function resourcesAmong(causes: readonly Cause[]): ExternalResource[] {
  return causes
    .filter(isControllerCause)
    .flatMap(({ pending }) => (pending.kind === 'external' ? resourcesOf(pending.observation) : []));
}

/** The objects that a cleanup would delete or scale. */
function dependentsOf(causes: readonly Cause[]): KubeObject[] {
  return causes.filter(isControllerCause).flatMap(({ pending }) => {
    if (pending.kind !== 'external') return [];
    return [...pending.dependents, ...(pending.scalings ?? []).map(({ object }) => object)];
  });
}

/** What the finish loop may do. */
export class FinishPolicy implements Policy {
  /** The UIDs of the objects that the cap has held back. */
  readonly capped = new Set<string>();
  readonly cleanups: readonly string[];
  readonly #rules: Rules;
  readonly #cluster: ClusterReader;
  readonly #cap: HourlyCap | undefined;
  readonly #listings = new Map<string, Promise<Listing>>();
  #optOutOf: ReturnType<typeof optOutsIn>;

  /** With no cap nothing is counted, as in a dry run. */
  constructor(rules: Rules, cluster: ClusterReader, cap: HourlyCap | undefined) {
    this.cleanups = [...USUAL_CLEANUPS, ...rules.cleanups];
    this.#rules = rules;
    this.#cluster = cluster;
    this.#cap = cap;
    this.#optOutOf = optOutsIn(cluster);
  }

  async narrow(diagnosis: Diagnosis): Promise<Diagnosis> {
    this.#optOutOf = optOutsIn(this.#cluster);
    this.#listings.clear();
    const findings = new Map<string, Finding>();
    for (const [uid, finding] of diagnosis.findings) {
      if (!isCovered(this.#rules, finding.object, diagnosis.now) || (await this.#optOutOf(finding.object))) continue;
      const causes = finding.causes.filter((cause) => this.#bearsOn(cause, uid));
      findings.set(uid, { ...finding, causes: causes.map(withoutTakeOver) });
    }
    const roots = diagnosis.roots.flatMap(({ object }) => findings.get(object.uid) ?? []);
    // Whoever strips a finalizer in the middle of its cleanup may mean to stop it, and is not there to be asked.
    return {
      ...diagnosis,
      findings,
      roots,
      sweeps: [],
      temporaryChanges: diagnosis.temporaryChanges.filter(mayRestore),
    };
  }

  async screen(plan: Plan, { findings }: Diagnosis): Promise<Plan> {
    const refusals: Refusal[] = [];
    const allowed: Step[] = [];
    // A step that two objects need is planned for only one of them.
    const waitingFor = indexBy([...findings.values()], ({ causes }) => resourcesAmong(causes).map(({ id }) => id));
    const heldBy = ({ action, serves, grounds }: Step): string[] =>
      unique([
        ...serves,
        ...(grounds?.object ? [grounds.object.uid] : []),
        ...(action.do === 'clean' ? waitingFor(action.resource.id) : []).map(({ object }) => object.uid),
      ]);
    for (const step of plan.steps) {
      const objection = await this.#objectionTo(step, findings);
      const reason = `the finish loop will not ${sentence(describeAction(step.action))}: ${objection}`;
      if (objection) refusals.push(...heldBy(step).map((uid) => ({ object: findings.get(uid)?.object, reason })));
      else allowed.push(step);
    }
    // Nothing but its own steps is worth a run's time. The next pass sees the rest.
    return { ...plan, steps: await this.#withinCap(allowed), refusals: [...plan.refusals, ...refusals], waits: [] };
  }

  #isListed(finalizer: string): boolean {
    return this.#rules.finalizers.includes(finalizer);
  }

  /** Admission checks block any write, so they count. Yet nothing is exempted for what an object merely waits for. */
  #bearsOn(cause: Cause, uid: string): boolean {
    if ('dead' in cause && cause.dead) return cause.object.uid === uid;
    return 'blocks' in cause || !cause.finalizer || this.#isListed(cause.finalizer);
  }

  /** Whether it releases what an object's policy keeps, by a cleanup that the user has opted into. */
  #releasesRetained(step: Step, findings: Diagnosis['findings']): boolean {
    return (findings.get(step.serves[0] ?? '')?.causes ?? [])
      .filter(isControllerCause)
      .some(
        ({ finalizer, pending }) =>
          finalizer === releasedBy(step) &&
          pending.kind === 'external' &&
          pending.observation?.state === 'retained' &&
          this.#rules.cleanups.includes(pending.subject.cleanup),
      );
  }

  async #reasonToLeave(object: KubeObject): Promise<string | undefined> {
    return isInScope(this.#rules, object) ? this.#optOutOf(object) : 'it is outside --namespaces';
  }

  /** One that has opted out holds the whole cleanup, as an instance needs its network. */
  async #objectionByUsers(object: KubeObject, causes: readonly Cause[]): Promise<string | undefined> {
    const list = (query: ListQuery): Promise<Listing> =>
      cached(this.#listings, JSON.stringify(query), () => this.#cluster.list(query));
    const { items, gaps } = await usersOf(list, object, resourcesAmong(causes));
    if (gaps[0]) return `${describeGap(gaps[0])} could not be listed, and one of them may have opted out`;
    return objectionBySharers(items, this.#optOutOf);
  }

  /** One that has to stay holds the finalizer, so the rest would go in vain. Nor is a Secret of use once it is revoked. */
  #objectionByDependents(causes: readonly Cause[]): Promise<string | undefined> {
    return objectionBySharers(dependentsOf(causes), (dependent) => this.#reasonToLeave(dependent));
  }

  async #objectionTo(step: Step, findings: Diagnosis['findings']): Promise<string | undefined> {
    const { action, insteadOf, serves } = step;
    if (action.do === 'close') return undefined;
    if (action.do === 'open')
      return 'webhook' in action.bypass ? undefined : 'it bypasses only webhooks that are uninstalled';
    const isObstacle = action.do === 'clean' && action.resource.obstacle;
    if (!insteadOf && !isObstacle && !this.#releasesRetained(step, findings))
      return 'it acts only for a controller that is proved gone';
    if (action.do === 'clean') {
      const causes = serves.flatMap((uid) => findings.get(uid)?.causes ?? []);
      const objection =
        (await objectionBySharers(sharersAmong(causes), (sharer) => this.#reasonToLeave(sharer))) ??
        (await this.#objectionByDependents(causes));
      return objection ?? (action.subject.object && this.#objectionByUsers(action.subject.object, causes));
    }
    const { change } = action;
    if (change.op === 'annotate') return undefined;
    if (change.op === 'delete') {
      const causes = findings.get(step.grounds?.object?.uid ?? '')?.causes ?? [];
      return (await this.#reasonToLeave(change.object)) ?? this.#objectionByDependents(causes);
    }
    if (change.op === 'scale' && this.#rules.cleanups.includes(step.grounds?.cleanup ?? ''))
      return this.#reasonToLeave(change.object);
    if (change.op !== 'release' || !this.#isListed(change.finalizer)) return 'it releases listed finalizers only';
    const finding = findings.get(change.object.uid);
    const other = finding && knockOn(finding, change.finalizer);
    return other && `the controller of ${other} would then delete more`;
  }

  async #withinCap(steps: Step[]): Promise<Step[]> {
    const cap = this.#cap;
    if (!cap) return steps;
    const ready = steps.filter(({ action, after, later }) => action.do !== 'close' && after.length === 0 && !later);
    const uids = unique(ready.flatMap(({ serves }) => serves));
    await cap.charge(uids);
    for (const uid of uids) if (!cap.covers(uid)) this.capped.add(uid);
    return steps.filter(({ action, serves }) => action.do === 'close' || serves.some((uid) => !this.capped.has(uid)));
  }
}
