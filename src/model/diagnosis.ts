import type { Stake } from './abandoned.ts';
import type { Cause, PlainCause } from './cause.ts';
import type { Change, Rejection } from './change.ts';
import type { ObjectSubject, Observation, Subject } from './cleanup.ts';
import { reachable, sortBy } from './collections.ts';
import type { Unseen } from './fact.ts';
import type { FinalizerEntry } from './finalizer.ts';
import type { Deletion, Forecast, Orphan } from './forecast.ts';
import type { JsonObject } from './json.ts';
import type { KubeObject } from './object.ts';
import { type Ref, type Target, targetKey } from './ref.ts';
import type { Rescue } from './rescue.ts';
import type { Revival } from './revival.ts';
import type { LabelSelector } from './selector.ts';
import type { KnownUsers } from './step.ts';
import type { TemporaryChange } from './temporary-change.ts';

/** For each object that a run has planned to delete, by `targetKey`: what spoke against that at the time. */
export type Planned = ReadonlyMap<string, readonly string[]>;

/** What a command wants to be true. */
export type Goal =
  /** This object is gone. `uid` keeps a successor of the same name out of it. */
  | { kind: 'gone'; target: Target; uid?: string | undefined }
  /** As `gone`, for an answer alone: it also asks why an object is not being deleted, or why it was. */
  | { kind: 'explained'; target: Target }
  /** Nothing here is stuck. Without `olderThan`, the cause decides how long is too long. */
  | {
      kind: 'unstuck';
      namespace?: string | undefined;
      olderThan?: number | undefined;
      selector?: LabelSelector | undefined;
      /** A Helm release left `uninstalling` counts as stuck. Otherwise it is a note, and its record is not read. */
      withReleases?: boolean | undefined;
    }
  /** This subject's outside resources are gone. An object counts for as long as it has the finalizer. */
  | { kind: 'swept'; subject: Subject }
  /** A cleanup that was begun is done, even if someone has removed its finalizer meanwhile. */
  | { kind: 'seen-through'; subject: ObjectSubject }
  /** This object, as the journal has it, exists again. */
  | { kind: 'restored'; object: KubeObject }
  /** This object's deletion is taken back, and all that shielded it meanwhile is put back. */
  | { kind: 'rescued'; target: Target }
  /** These objects are deleted, in the order that works. `accepted` is what was at stake in the first plan. */
  | { kind: 'deleted'; deletion: Deletion; planned?: Planned | undefined; accepted?: ReadonlySet<string> | undefined }
  /** Past deletions have left nothing, or none of the things in `only`. What is younger than `olderThan` is spared. */
  | {
      kind: 'no-orphans';
      namespace?: string | undefined;
      only?: Target[] | undefined;
      olderThan: number;
      planned?: Planned | undefined;
    }
  /** No temporary change of this run is still in place. */
  | { kind: 'reverted'; run: string };

export interface Wait {
  finalizer?: string | undefined;
  /** The UID of a finding. */
  on: string;
  /** Read from owners, references or an inventory, and not known. A flag's consent does not follow it. */
  isInferred?: boolean | undefined;
}

/** A CRD whose own deletion may be what deleted an object. */
export interface UninstallSign {
  /** The one that is to be finished, or another that shares its resources. */
  object: KubeObject;
  crd: string;
  reason: string;
}

/** What the garbage collector deletes, all the way down, once an object has gone. */
export interface Collected {
  objects: KubeObject[];
  /** The same in words: those that are data, and the rest. */
  data: string[];
  others: string[];
  /** The types that could not be listed, among which there may be more. */
  unlisted: string[];
}

/** Why one object is still there. It may not be deleting yet, if its turn is still to come. */
export interface Finding {
  object: KubeObject;
  waits: Wait[];
  causes: Cause[];
  /** By finalizer, what stays behind if that is abandoned, where no cause says so. */
  stakes?: ReadonlyMap<string, Stake[]>;
  /** Dry runs that failed for a reason that is not the object's, such as the user's rights. */
  rejections: { change: Change; rejection: Rejection }[];
  /** The catalog's row for each of its finalizers. */
  entries: ReadonlyMap<string, FinalizerEntry | undefined>;
  /** Why its deletion may be no more than an uninstall. */
  uninstall?: UninstallSign[] | undefined;
  /** For an object that is created again: the references that it loses, as their owners could not be read. */
  unreadOwners?: JsonObject[] | undefined;
  collected?: Collected | undefined;
  /** For a claim whose disk does not outlast it. */
  disk?: string | undefined;
  /** The data that goes with the deletions which Kubernetes has not got done for it. */
  dataHeldBack?: string[] | undefined;
  /** Why `rescue` is offered for it. */
  mayBeMistake?: string | undefined;
  /** For a namespace: how much is left in it, and where more could be. */
  contents?: { left: number; gaps: readonly Unseen[] } | undefined;
}

/** A live object to delete, with what blocks that. */
export interface Removal {
  finding: Finding;
  /** Only wave 0 is due. */
  wave: number;
  /** What speaks against it. */
  reasons: string[];
  /** What has come up since it was planned, and keeps it from being deleted. */
  change: string | undefined;
  /** Those of the reasons that name a user which stays, and why a named leftover had to be named, and what it destroys. */
  uses: string[];
  knownUsers: KnownUsers;
  /** Helm's record of the uninstall that it is part of. */
  helmRecord?: KubeObject | undefined;
  /** The dependents that go with it. */
  takes?: KubeObject[];
  /** The data among those, as the plan words it. */
  dataAtStake?: string[] | undefined;
  /** For a leftover: what could hide data, or what others depend on, among its dependents. */
  unseenBelow?: Unseen[];
  /** An earlier wave deletes what it holds or owns, so its own deletion must be seen to pass before that. */
  isEmptiedFirst?: boolean;
  /** Its deletion rests on a keep policy. */
  isKept?: boolean;
}

/** A target that was not found. */
export type Absent = Target & { isNamespaceMissing?: boolean };

export interface Sweep {
  subject: Subject;
  observation: Observation;
  /** The objects in the cluster that the cleanup takes too, as they are now. */
  dependents: readonly KubeObject[];
  /** The change for each resource that is to be scaled. */
  scalings?: readonly Change[] | undefined;
  /** Why its object's deletion may be no more than an uninstall. */
  uninstall?: UninstallSign[] | undefined;
}

export interface Diagnosis {
  now: number;
  minorVersion: number | undefined;
  /** What the goals point at. */
  roots: Finding[];
  /** The roots and all that they wait for, by UID. */
  findings: ReadonlyMap<string, Finding>;
  /** Targets that exist and are not being deleted, and restored objects. */
  live: KubeObject[];
  absent: Absent[];
  /** What is worth knowing about an object, and holds nothing up. */
  notes: PlainCause[];
  /** Deletions that have not lasted long enough to count, oldest first. */
  tooRecent: { object: KubeObject; since: number }[];
  /** Targets that could not be read. */
  unread: { target: Target; gap: Unseen }[];
  sweeps: Sweep[];
  /** Objects to restore that do not exist yet, with what blocks their creation. */
  restorations: Finding[];
  forecasts: Forecast[];
  removals: Removal[];
  orphans: Orphan[];
  /** One is due to be restored once it has expired, its objects are gone, or a run that answers for it has reached its goals. */
  temporaryChanges: (TemporaryChange & { isDue: boolean; isInherited?: boolean })[];
  revival?: Revival | undefined;
  rescue?: Rescue | undefined;
  /** The objects that a rescue has saved, and not completed. */
  openRescues?: Ref[] | undefined;
  unseen: Unseen[];
  /** Where a temporary change could not be looked for. Most users may not list those types, so it need not be in `unseen`. */
  unsearched: Unseen[];
}

export function awaited(findings: Diagnosis['findings'], finding: Finding): Finding[] {
  return finding.waits.flatMap(({ on }) => findings.get(on) ?? []);
}

/** Gives all of an object's root causes, reached through whatever it waits for. It remembers, so the findings must be final. */
export function rootCausesIn(findings: Diagnosis['findings']): (finding: Finding) => Cause[] {
  const known = new Map<Finding, Cause[]>();
  const next = (finding: Finding): Finding[] => awaited(findings, finding);
  return (finding) => {
    // A link that has no cause and waits for one thing has that thing's causes, so a chain is walked once.
    const links = reachable([finding], (link) =>
      link.causes.length === 0 && link.waits.length === 1 && !known.has(link) ? next(link) : [],
    );
    const last = [...links].at(-1) ?? finding;
    const causes =
      known.get(last) ??
      sortBy(reachable([last], next), ({ object }) => targetKey(object)).flatMap((reached) => reached.causes);
    for (const link of links) known.set(link, causes);
    return causes;
  };
}

export function findingsOf({ roots, findings }: Diagnosis): Finding[] {
  return [...reachable(roots, (finding) => awaited(findings, finding))];
}

/** What `--abandon` and `--take-over` cover: the roots, and all that they are known to wait for. */
export function reachedByFlags({ roots, findings }: Pick<Diagnosis, 'roots' | 'findings'>): Set<Finding> {
  return reachable(roots, ({ waits }) =>
    waits.flatMap(({ on, isInferred }) => (!isInferred && findings.get(on)) || []),
  );
}

/** What a run may act on. A tenant can write anything in an inventory, so an inferred wait is followed only within its namespace. */
export function reachedBySteps({ roots, findings }: Diagnosis): Set<Finding> {
  return reachable(roots, ({ object: { namespace }, waits }) =>
    waits.flatMap(({ on, isInferred }) => {
      const next = findings.get(on);
      return next && (!isInferred || namespace === undefined || next.object.namespace === namespace) ? next : [];
    }),
  );
}

export function observationsOf({ sweeps }: Diagnosis): Observation[] {
  return sweeps.map(({ observation }) => observation);
}
