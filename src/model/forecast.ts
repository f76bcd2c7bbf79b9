import type { Advice } from './advice.ts';
import type { Cause, PlainCause } from './cause.ts';
import type { Consequence, Keeping, Managed } from './consequence.ts';
import type { Unseen } from './fact.ts';
import type { KubeObject } from './object.ts';
import { placedLabel, type Ref, TYPES } from './ref.ts';
import { some } from './words.ts';

/** A deletion that has not been made yet. */
export interface Deletion {
  targets: Ref[];
  /** What earlier observations awaited, and its owners. An object stays part of the deletion though its owner has gone. */
  early: Ref[];
  /** Only what has to go before the rest is deleted. The rest is left to Helm. */
  onlyClearTheWay: boolean;
  managed?: Managed | undefined;
  /** Dependents that a keep policy has parted from their owner. They are still part of the deletion. */
  orphaned?: Ref[] | undefined;
  /** What earlier observations were to keep. */
  spared?: Ref[] | undefined;
  /** The Helm release that the targets were chosen by, and the objects with its annotations that are no targets. */
  release?:
    | { name: string; namespace: string; kept: KubeObject[]; elsewhere: KubeObject[]; uninstall?: Uninstall }
    | undefined;
}

/** What the user has asked to destroy. To name a release is to ask for an uninstall, which does not say that of a CRD. */
export function namedIn({ targets, release, managed }: Deletion): Ref[] {
  return release && managed !== 'delete' ? targets.filter(({ type }) => type !== TYPES.crds) : targets;
}

/** An uninstall that Helm began and closeout ends. Its records go after all else. */
interface Uninstall {
  /** That of the latest revision, which says `uninstalling`. */
  record: KubeObject;
  earlier: Ref[];
  /** What is skipped, and what stays. */
  notes: Effect[];
}

/** Something that a deletion does beside deleting. */
export interface Effect {
  kind: 'breakage' | 'leak' | 'note';
  code: string;
  summary: string;
  objects: KubeObject[];
  advice?: Advice[] | undefined;
  /** The summary says what follows from deleting the objects, and not what they are. */
  isOfDeleting?: boolean | undefined;
  /** For a breakage: what it is about. `--abandon CODE:NAME` accepts it, and nothing else. */
  abandon?: string | undefined;
  /** For a breakage: what accepting it does. */
  risk?: string | undefined;
  /** For a breakage that deleting its objects first avoids: why, and the commands to choose from. */
  deleteFirst?: { reason: string; ways: Advice[] } | undefined;
}

export function noteOf({ summary, objects, isOfDeleting }: Effect): string {
  const names = some(objects.map(placedLabel));
  return isOfDeleting ? `Note: for ${names}, ${summary}.` : `Note: ${summary}: ${names}.`;
}

/** What is to be kept, and would go all the same. */
export function keptButDestroyed(effects: readonly Effect[]): KubeObject[] {
  return effects.flatMap(({ code, objects }) => (code === 'kept-destroyed' ? objects : []));
}

/** The notes on what stays, without what a breakage says would go all the same. */
export function withoutDestroyed(notes: readonly Effect[], effects: readonly Effect[]): Effect[] {
  const going = new Set(keptButDestroyed(effects).map(({ uid }) => uid));
  return notes
    .map((note) => ({ ...note, objects: note.objects.filter(({ uid }) => !going.has(uid)) }))
    .filter(({ objects }) => objects.length > 0);
}

export interface Wave {
  reason: string;
  /** What is deleted. */
  objects: KubeObject[];
  /** What goes as a result, and must be gone before the next wave. */
  awaited: KubeObject[];
  /** It only waits for dependents, which the garbage collector deletes. */
  isCollected?: boolean | undefined;
}

export interface Forecast {
  /** The targets and all that goes with them. */
  destroyed: KubeObject[];
  /** It takes a workload or a Service, on which anything in the cluster could depend. */
  mayBreakOthers: boolean;
  /** Where it could take a claim, a workload, a Service, a CRD's instances or what a release keeps unseen. */
  gaps: Unseen[];
  /** Something is yet to be deleted, by closeout or by Helm. */
  isDue: boolean;
  /** `byOrder`: nothing is wrong yet, and the right order avoids it. `held` waits for an earlier deletion, which has the cause. */
  hangs: { cause: Cause; byOrder: boolean; held?: KubeObject }[];
  effects: Effect[];
  /** What has gone wrong since the deletion began: an object that is not kept, or a namespace that was force-removed. */
  mishaps: PlainCause[];
  /** After such a mishap, nothing more is changed. */
  isStopped: boolean;
  /** In a run: the data, namespaces and outside resources that go, in words. */
  stakes?: string[];
  managed: Managed | undefined;
  /** What controllers would destroy as the objects are now, before any keep policy is set. */
  consequences: Consequence[];
  /** Those of them that no keep policy prevents. */
  unkeepable: Consequence[];
  /** What `--managed=keep` refuses for, where it is given or is a choice. */
  withoutPolicy: Consequence[];
  /** The way to keep those all the same. */
  operatorAlone: Advice[];
  keeping: Keeping | undefined;
  /** The release whose uninstall it finishes. */
  uninstall: Deletion['release'];
  waves: Wave[];
  /** What goes too, and is in no wave. */
  alsoDeleted: KubeObject[];
  /** What the waves await, and the owners, namespaces and CRDs through which the deletion reaches it. */
  followed: Ref[];
  /** What keep policies are to leave in the cluster. */
  spared: Ref[];
  /** Targets whose name another object has taken since. */
  replaced: Ref[];
  /** Dependents that the same command would not find again, as their owners have gone. */
  loose: Ref[];
}

/** What these deletions have yet to see go. */
export function awaitedIn(forecasts: readonly Forecast[]): KubeObject[] {
  return forecasts.flatMap(({ waves }) => waves).flatMap(({ awaited }) => awaited);
}

/** What a past deletion left in the cluster. */
export interface Orphan {
  code:
    | 'dead-webhook'
    | 'dead-apiservice'
    | 'dead-converter'
    | 'stranded'
    | 'uncollectable'
    | 'released-volume'
    | 'unused-claim'
    | 'helm-leftover'
    | 'dangling-binding';
  object: KubeObject;
  reason: string;
  /** The release or operator that it came from. */
  leftBy?: string | undefined;
  /** Why `--delete` leaves it. */
  spared: string | undefined;
  /** Why it goes only when it is named. */
  onlyByName?: string | undefined;
  advice?: Advice[] | undefined;
}
