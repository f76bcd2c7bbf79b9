import type { Observation } from './cleanup.ts';
import { unique } from './collections.ts';
import type { Collected } from './diagnosis.ts';
import type { Unseen } from './fact.ts';
import { placedLabel, type Ref, type Target } from './ref.ts';
import { CLAIMS } from './rescue.ts';
import { some } from './words.ts';

/** One thing that stays behind if a finalizer is abandoned. Journals store this. */
export interface Stake {
  text: string;
  /** One in the cluster. It has no UID if only an inventory names it. */
  object?: (Target & { uid?: string | undefined }) | undefined;
  /** One that a cleanup has seen outside the cluster. */
  resource?: { scope: string; type: string; id: string; name: string } | undefined;
}

export function objectStake(text: string, { type, namespace, name, uid }: Target & { uid?: string }): Stake {
  return { text, object: { type, namespace, name, uid } };
}

export function placedStake(object: Ref): Stake {
  return objectStake(placedLabel(object), object);
}

export function resourceStakes(observation: Observation, suffix = ''): Stake[] {
  if (observation.state !== 'found') return [];
  const scope = observation.scope.name;
  return observation.resources.map(({ type, id, name }) => ({
    text: `${type} ${name}${suffix}`,
    resource: { scope, type, id, name },
  }));
}

/** The types that a plan must say it could not list. The user has accepted what is excluded, and a file justifies no write. */
export function unlistedTypes(gaps: readonly Unseen[]): string[] {
  return gaps.flatMap(({ resource, reason }) => (['excluded', 'not-in-file'].includes(reason) ? [] : resource));
}

/** Claims come first, as the list is cut short. */
export function namesOfTypes(types: readonly string[]): string {
  return some(unique([...types.filter((type) => type === CLAIMS), ...types]));
}

/** Data comes first, as the list is cut short. */
export function namesCollected(all: readonly Omit<Collected, 'objects'>[]): string {
  const seen = some(unique([...all.flatMap(({ data }) => data), ...all.flatMap(({ others }) => others)]), 8);
  const unlisted = namesOfTypes(all.flatMap((one) => one.unlisted));
  return [seen, unlisted && `any dependent among the types that could not be listed: ${unlisted}`]
    .filter(Boolean)
    .join(', and ');
}

/** What one step of an earlier run gave up. */
export interface Abandonment {
  /** For `orphans --dismiss`. */
  id: string;
  run: string;
  at: string;
  object: Ref;
  finalizer: string | undefined;
  leftBy: string | undefined;
  /** `exists` is whether a read has just shown it. Otherwise nothing could tell. */
  items: (Stake & { exists: boolean })[];
  notes: string[];
}

/** What earlier runs in this cluster abandoned, and no read has shown gone. */
export interface Abandoned {
  entries: Abandonment[];
  /** Why there may be more. */
  problems: string[];
}
