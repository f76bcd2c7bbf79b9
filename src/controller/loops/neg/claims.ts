import { cached, groupBy } from '../../../model/collections.ts';
import type { Settings } from '../../../providers/gcp/autoneg/backend.ts';
import { type Attachment, attachmentKey } from '../../../providers/gcp/autoneg/records.ts';
import type { BackendServiceId, NegId } from '../../../providers/gcp/names.ts';
import { clock } from '../../../system/clock.ts';
import { type DesiredState, isOurFinalizer } from './desired-state.ts';
import type { Service } from './service.ts';

/** A Service that the loop looks after. One that lost its finalizer stays here until it is detached. */
export interface Member {
  key: string;
  service: Service;
  isGone: boolean;
  desired: DesiredState;
  /** What may be attached for it, though its annotations do not say so. */
  unrecorded: Attachment[];
  claims: Map<BackendServiceId, Claim>;
}

/**
 * What one Service asks of one backend service, and what a read then showed. A new desired state makes
 * a new claim, so no reading is ever taken for the answer to another question.
 */
export interface Claim {
  member: Member;
  wanted: Map<NegId, Settings>;
  held: Set<NegId>;
  dropped: Set<NegId>;
  /** Of `wanted`, what the last read showed. Undefined before the first. */
  attached?: Set<NegId>;
  /** Of `dropped`, what is proved to be out, or is another Service's now. */
  cleared: Set<NegId>;
  /** When that read was made, by `clock.elapsed()`. Undefined if a later one has failed. */
  readAt?: number | undefined;
  /** Why the search for NEGs that it has no record of failed. Nothing is cleared until one succeeds. */
  searchError?: string | undefined;
  problem?: string | undefined;
}

/** An older read lets no finalizer go. */
export const ANSWER_LIFETIME = 10_000;

export const isExpired = ({ readAt }: Claim): boolean =>
  readAt !== undefined && clock.elapsed() - readAt > ANSWER_LIFETIME;

/** For each NEG, its settings, or undefined if it must go. */
export type Goal = Map<NegId, Settings | undefined>;

/** A Service that wants or holds a NEG outweighs one that drops it. Of two that want it, the first by name decides. */
export function goalOf(claims: Claim[]): Goal {
  const goal: Goal = new Map();
  for (const { dropped } of claims) for (const neg of dropped) goal.set(neg, undefined);
  for (const { held } of claims) for (const neg of held) goal.delete(neg);
  for (const { wanted } of claims.toSorted((a, b) => (a.member.key < b.member.key ? 1 : -1)))
    for (const [neg, settings] of wanted) goal.set(neg, settings);
  return goal;
}

function claimsOf(member: Member, needsRecord: boolean): Map<BackendServiceId, Claim> {
  const { wanted, held, dropped, records } = member.desired;
  const intended = new Set(member.service.finalizers.some(isOurFinalizer) ? records.intended.map(attachmentKey) : []);
  // Nothing is attached until the finalizer and the intent are on the Service.
  const isReady = (attachment: Attachment): boolean => !needsRecord || intended.has(attachmentKey(attachment));
  const targets = groupBy([...wanted, ...held, ...dropped], ({ target }) => target).keys();
  return new Map(
    [...targets].map((target) => {
      const here = <T extends Attachment>(list: T[]): T[] => list.filter((attachment) => attachment.target === target);
      const negs = (list: Attachment[]): Set<NegId> => new Set(here(list).map(({ neg }) => neg));
      const claim: Claim = {
        member,
        wanted: new Map(
          here(wanted)
            .filter(isReady)
            .map(({ neg, settings }) => [neg, settings]),
        ),
        held: negs([...held, ...wanted.filter((attachment) => !isReady(attachment))]),
        dropped: negs(dropped),
        cleared: new Set(),
      };
      return [target, claim];
    }),
  );
}

function asksNothingNew(claim: Claim, earlier: Claim): boolean {
  const asked = ({ wanted, held }: Claim): string => JSON.stringify([[...wanted], [...held]]);
  return asked(claim) === asked(earlier) && [...claim.dropped].every((neg) => earlier.dropped.has(neg));
}

/** Every claim, by backend service. */
export class Claims {
  readonly #byTarget = new Map<BackendServiceId, Map<string, Claim>>();
  readonly #needsRecord: boolean;

  constructor(needsRecord: boolean) {
    this.#needsRecord = needsRecord;
  }

  on(target: BackendServiceId): Claim[] {
    return [...(this.#byTarget.get(target)?.values() ?? [])];
  }

  /** Brings a member's claims into line with its desired state. Returns the backend services that have something new to answer. */
  update(member: Member): BackendServiceId[] {
    const claims = claimsOf(member, this.#needsRecord);
    const changed: BackendServiceId[] = [];
    for (const [target, claim] of claims) {
      const earlier = member.claims.get(target);
      if (earlier && asksNothingNew(claim, earlier))
        claims.set(target, Object.assign(earlier, { dropped: claim.dropped }));
      else changed.push(target);
    }
    this.withdraw(member);
    member.claims = claims;
    for (const [target, claim] of claims) cached(this.#byTarget, target, () => new Map()).set(member.key, claim);
    return changed;
  }

  withdraw({ key, claims }: Member): void {
    for (const target of claims.keys()) {
      const here = this.#byTarget.get(target);
      here?.delete(key);
      if (here?.size === 0) this.#byTarget.delete(target);
    }
  }
}
