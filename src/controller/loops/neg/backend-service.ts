import { isDeepStrictEqual } from 'node:util';
import { unique } from '../../../model/collections.ts';
import type { JsonObject } from '../../../model/json.ts';
import { messageOf } from '../../../model/words.ts';
import { backendWith, hasSettings, type Settings } from '../../../providers/gcp/autoneg/backend.ts';
import type { Compute } from '../../../providers/gcp/compute.ts';
import { faultOf } from '../../../providers/gcp/errors.ts';
import { type BackendServiceId, type NegId, negLink, negsNamedIn } from '../../../providers/gcp/names.ts';
import { type BackendService, backendsWithout, negOf, negsIn } from '../../../providers/gcp/resources.ts';
import { clock } from '../../../system/clock.ts';
import { ANSWER_LIFETIME, type Claim, type Goal, goalOf, type Member } from './claims.ts';
import type { Detach, Refusal } from './detaches.ts';
import { completion, NoEffect } from './operations.ts';

/** How long a write of unknown fate, ours or an earlier leader's, is taken to be able to land. */
const LONGEST_FLIGHT = 15 * 60_000;

export interface Edit {
  action: 'attach' | 'update' | 'detach';
  neg: NegId;
  settings: Settings | undefined;
}

/** What the reconciler of one backend service needs from the loop. */
export interface ReconcilerContext {
  compute: Compute;
  signal: AbortSignal;
  /** When this replica began to lead, by `clock.elapsed()`. */
  since: number;
  isDryRun: boolean;
  claimsOn(target: BackendServiceId): Claim[];
  /** Reads these Services afresh, in case the watch is behind. */
  reread(members: Member[]): Promise<void>;
  /** Looks among the attached NEGs for those that these Services have no record of. What it finds makes a new claim. */
  search(target: BackendServiceId, claims: Claim[], attached: Set<NegId>): Promise<void>;
  /** Asks the gate. */
  refusals(target: BackendServiceId, detaches: Detach[]): Promise<Refusal[]>;
  backoff(failures: number): number;
  onOursSeen(): void;
  onEdits(target: BackendServiceId, member: Member, edits: Edit[]): void;
  onForeign(target: BackendServiceId, refusal: Refusal): void;
  onAnswer(member: Member): void;
}

function editsFor(service: BackendService | undefined, goal: Goal, project: string): Edit[] {
  if (!service) return [];
  const current = new Map(service.backends.map((backend) => [negOf(backend, project), backend]));
  return [...goal].flatMap(([neg, settings]): Edit[] => {
    const backend = current.get(neg);
    if (!settings) return backend ? [{ action: 'detach', neg, settings }] : [];
    if (!backend) return [{ action: 'attach', neg, settings }];
    return hasSettings(backend, settings) ? [] : [{ action: 'update', neg, settings }];
  });
}

function edited(service: BackendService, edits: Edit[], project: string): JsonObject[] {
  const settings = new Map(edits.map((edit) => [edit.neg, edit.settings]));
  const leaving = new Set(edits.flatMap(({ action, neg }) => (action === 'detach' ? neg : [])));
  const staying = backendsWithout(service, project, leaving).map((backend) => {
    const wanted = settings.get(negOf(backend, project) ?? '');
    return wanted ? backendWith(wanted, '', backend) : backend;
  });
  const present = negsIn(service, project);
  const joining = edits.flatMap(({ neg, settings }) =>
    settings && !present.has(neg) ? [backendWith(settings, negLink(project, neg), undefined)] : [],
  );
  return [...staying, ...joining];
}

const concerns = ({ wanted, dropped }: Claim, { neg, action }: Edit): boolean =>
  (action === 'detach' ? dropped : wanted).has(neg);

/** The one writer of one backend service, for all the Services that share it. */
export class BackendServiceReconciler {
  readonly #target: BackendServiceId;
  readonly #shared: ReconcilerContext;
  /** Edits that Compute or the gate refused. They are left out until `#retryAt`, so that they hold up no other. */
  readonly #shelved = new Map<NegId, { edit: Edit; reason: string }>();
  #retryAt = 0;
  #failures = 0;
  /** Until then an attach may still land, so a read that lacks a NEG proves nothing. */
  #unsettledUntil: number;
  #service: BackendService | undefined;
  #readAt = 0;

  constructor(target: BackendServiceId, shared: ReconcilerContext) {
    this.#target = target;
    this.#shared = shared;
    this.#unsettledUntil = shared.since + LONGEST_FLIGHT;
  }

  /** Reads, writes what differs, reads back and answers the claims. Returns how soon to try again, if anything is amiss. */
  async pass(): Promise<number | undefined> {
    const { compute, claimsOn, isDryRun, backoff } = this.#shared;
    await this.#read().catch((error: unknown) => {
      for (const claim of claimsOn(this.#target)) {
        claim.readAt = undefined;
        this.#tell(claim, `it could not be read: ${messageOf(error)}`);
      }
      throw error;
    });
    const claims = claimsOn(this.#target);
    await this.#shared.search(this.#target, claims, negsIn(this.#service, compute.project));
    const goal = goalOf(claims);
    const edits = editsFor(this.#service, goal, compute.project);
    this.#noteOurs(claims);
    if (isDryRun) this.#shelved.clear();
    if (isDryRun) this.#report(claims, await this.#admitted(edits, claims, goal));
    else await this.#apply(claims, goal, edits);
    await this.#readIfOld();

    const isMissing = !this.#service && claims.some(({ wanted }) => wanted.size > 0);
    this.#answer(claims, goal, isMissing ? `it does not exist in the project ${compute.project}` : undefined);
    const isUnsearched = claims.some(({ searchError, dropped }) => searchError && dropped.size > 0);
    const isAmiss =
      isMissing || isUnsearched || (!isDryRun && editsFor(this.#service, goal, compute.project).length > 0);
    this.#service = undefined;
    if (!isAmiss) this.#failures = 0;
    else if (clock.elapsed() >= this.#retryAt) this.#retryAt = clock.elapsed() + backoff(++this.#failures);
    return isAmiss ? Math.max(this.#retryAt - clock.elapsed(), 0) + 5 : undefined;
  }

  async #read(): Promise<void> {
    this.#service = await this.#shared.compute.backendService(this.#target);
    this.#readAt = clock.elapsed();
  }

  /** A slow pass must not end in answers that have expired. */
  async #readIfOld(): Promise<void> {
    if (clock.elapsed() - this.#readAt > ANSWER_LIFETIME / 2) await this.#read();
  }

  async #apply(claims: Claim[], goal: Goal, edits: Edit[]): Promise<void> {
    const isDue = clock.elapsed() >= this.#retryAt;
    for (const [neg, { edit }] of this.#shelved)
      if (isDue || !edits.some((asked) => isDeepStrictEqual(asked, edit))) this.#shelved.delete(neg);
    const fresh = edits.filter(({ neg }) => !this.#shelved.has(neg));
    try {
      // The gate reads those that detach.
      const others = fresh.filter(({ action }) => action !== 'detach');
      await this.#shared.reread(
        claims.filter((claim) => others.some((edit) => concerns(claim, edit))).map(({ member }) => member),
      );
      await this.#write(fresh, claims, goal);
      await this.#fence(claims, goal);
    } catch (error) {
      if (faultOf(error) === 'contended') throw error;
      await this.#readIfOld();
      this.#answer(claims, goal, messageOf(error));
      throw error;
    }
  }

  /** The edits, less the detaches that the gate refuses. Another owner's NEG leaves the goal. */
  async #admitted(edits: Edit[], claims: Claim[], goal: Goal): Promise<Edit[]> {
    const detaches = edits
      .filter(({ action }) => action === 'detach')
      .map((edit) => ({
        neg: edit.neg,
        members: claims.filter((claim) => concerns(claim, edit)).map(({ member }) => member),
      }));
    const refusals = await this.#shared.refusals(this.#target, detaches);
    for (const refusal of refusals) {
      const { neg, reason, isForeign } = refusal;
      const edit: Edit = { action: 'detach', neg, settings: undefined };
      if (isForeign) {
        goal.delete(neg);
        this.#shared.onForeign(this.#target, refusal);
      } else this.#shelved.set(neg, { edit, reason: `${neg} stays attached, as ${reason}` });
    }
    // The watch may be behind what the gate saw. A Service that cannot be read has been refused for that.
    await this.#shared.reread(unique(refusals.flatMap(({ members }) => members))).catch(() => {});
    return edits.filter((edit) => !refusals.some(({ neg }) => neg === edit.neg));
  }

  /** One write for all. If Compute refuses it, what it names is set aside, or else each half is tried. */
  async #write(asked: Edit[], claims: Claim[], goal: Goal): Promise<void> {
    const { compute, claimsOn } = this.#shared;
    const admitted = await this.#admitted(asked, claims, goal);
    const latest = goalOf(claimsOn(this.#target));
    const edits = admitted.filter(
      ({ neg, settings }) => latest.has(neg) && isDeepStrictEqual(latest.get(neg), settings),
    );
    const before = this.#service;
    if (edits.length === 0 || !before) return;
    try {
      await this.#set(before, edited(before, edits, compute.project));
    } catch (error) {
      const [fault, reason] = [faultOf(error), messageOf(error)];
      const named = edits.filter(({ neg }) => negsNamedIn(reason).includes(neg));
      if (fault !== 'rejected' && !(fault === 'missing' && named.length > 0)) throw error;
      const culprits = edits.length === 1 ? edits : named;
      for (const edit of culprits) this.#shelved.set(edit.neg, { edit, reason });
      const rest = edits.filter((edit) => !culprits.includes(edit));
      const middle = culprits.length > 0 ? 0 : Math.ceil(rest.length / 2);
      for (const part of [rest.slice(0, middle), rest.slice(middle)]) await this.#write(part, claims, goal);
      return;
    }
    await this.#read();
    const left = new Set(editsFor(this.#service, goal, compute.project).map(({ neg }) => neg));
    if (this.#service)
      this.#report(
        claims,
        edits.filter(({ neg }) => !left.has(neg)),
      );
  }

  async #set(before: BackendService, backends: JsonObject[]): Promise<void> {
    const { compute, signal } = this.#shared;
    const hasEffect = async (): Promise<boolean> =>
      backends === before.backends || (await compute.backendService(this.#target))?.fingerprint !== before.fingerprint;
    try {
      await completion(compute, await compute.setBackends(before, backends), hasEffect, signal);
      this.#unsettledUntil = 0;
    } catch (error) {
      if (error instanceof NoEffect || faultOf(error) === 'failed')
        this.#unsettledUntil = clock.elapsed() + LONGEST_FLIGHT;
      throw error;
    }
  }

  /** Compute refuses a write while another is in flight, so one that changes nothing shows that no attach can still land. */
  async #fence(claims: Claim[], goal: Goal): Promise<void> {
    const service = this.#service;
    if (!service || clock.elapsed() >= this.#unsettledUntil) return;
    const present = negsIn(service, this.#shared.compute.project);
    const restsOnAbsence = ({ dropped, cleared }: Claim): boolean =>
      [...dropped].some((neg) => !cleared.has(neg) && !present.has(neg) && goal.has(neg) && !goal.get(neg));
    if (!claims.some(restsOnAbsence)) return;
    try {
      await this.#set(service, service.backends);
    } catch (error) {
      // Whoever may not write, or cannot, has no write in flight either.
      if (!['forbidden', 'rejected', 'missing'].includes(faultOf(error))) throw error;
      this.#unsettledUntil = 0;
    }
    await this.#read();
  }

  #noteOurs(claims: Claim[]): void {
    const present = negsIn(this.#service, this.#shared.compute.project);
    if (claims.some(({ wanted }) => [...wanted.keys()].some((neg) => present.has(neg)))) this.#shared.onOursSeen();
  }

  #report(claims: Claim[], edits: Edit[]): void {
    for (const claim of claims) {
      const own = edits.filter((edit) => concerns(claim, edit));
      if (own.length > 0) this.#shared.onEdits(this.#target, claim.member, own);
    }
  }

  #answer(claims: Claim[], goal: Goal, trouble: string | undefined): void {
    const service = this.#service;
    const left = new Set(editsFor(service, goal, this.#shared.compute.project).map(({ neg }) => neg));
    const isSettled = !service || clock.elapsed() >= this.#unsettledUntil;
    this.#noteOurs(claims);
    for (const claim of claims) {
      const isCleared = (neg: NegId): boolean =>
        !goal.has(neg) || goal.get(neg) !== undefined || (!left.has(neg) && (isSettled || claim.cleared.has(neg)));
      claim.attached = new Set([...claim.wanted.keys()].filter((neg) => service && !left.has(neg)));
      claim.cleared = new Set(claim.searchError ? [] : [...claim.dropped].filter(isCleared));
      claim.readAt = this.#readAt;
      const open = [
        ...[...claim.wanted.keys()].filter((neg) => !claim.attached?.has(neg)),
        ...[...claim.dropped].filter((neg) => !claim.cleared.has(neg)),
      ];
      const refusal = open.map((neg) => this.#shelved.get(neg)?.reason).find(Boolean);
      this.#tell(claim, open.length > 0 ? (refusal ?? trouble ?? claim.searchError) : undefined);
    }
  }

  #tell(claim: Claim, problem: string | undefined): void {
    claim.problem = problem && `Backend service ${this.#target}: ${problem}.`;
    this.#shared.onAnswer(claim.member);
  }
}
