import type { Change } from './change.ts';
import type { CleanupName, ExternalResource } from './cleanup.ts';
import type { Finding } from './diagnosis.ts';
import type { JsonObject } from './json.ts';
import type { KubeObject, WholeObject } from './object.ts';
import { label, placedLabel, type Ref } from './ref.ts';

/** What becomes of the things that the deleted objects' operators manage. */
export type Managed = 'keep' | 'delete';

export type ManagedResource = Pick<ExternalResource, 'type' | 'id' | 'name'>;

/** The edit of an object after which its operator deletes nothing for it. */
export interface KeepPolicy {
  /** For the plan: `spec.suspend: true`. */
  text: string;
  /** A merge patch. */
  fields?: JsonObject | undefined;
  withoutFinalizers?: string[] | undefined;
  /** Its dependents must not go with it. */
  orphans?: boolean | undefined;
}

export interface IntentQuery {
  cleanup: CleanupName;
  object: WholeObject;
}

/** What an operator would do if one object were deleted, by the cluster's records alone. */
export interface Intent {
  objects: Ref[];
  resources: ManagedResource[];
  /** Why that is not certain, or not all. */
  doubt?: string | undefined;
  /** `set` if the object's own fields keep everything already. Undefined if no edit would. */
  keep: KeepPolicy | 'set' | undefined;
}

/** All that controllers destroy beyond a deletion, because one of its objects goes. */
export interface Consequence {
  object: KubeObject;
  finalizer: string;
  controller: string;
  /** It is gone or scaled to zero, and acts only once it is back. */
  isDown: boolean;
  /** False where closeout knows only what the object owns, and not what its cleanup does with that. */
  isKnown: boolean;
  objects: KubeObject[];
  resources: ManagedResource[];
  /** The volumes and snapshot contents whose data goes. */
  volumes: Ref[];
  /** What has no name or id here: `the pools and their data`. */
  unnamed: string[];
  doubts: string[];
  /** Its dependents, which are part of the deletion anyway. */
  dependents: Ref[];
  /** The controller's workloads that the deletion takes. */
  workloads: KubeObject[];
  /** The deletion takes such a workload or the CRD of the object or an owner, and the controller is there to act on it. */
  isUninstall: boolean;
}

/** Stands for the operator where a CRD's own finalizer deletes an instance, and its dependents follow. */
export const COLLECTOR = {
  finalizer: 'customresourcecleanup.apiextensions.k8s.io',
  controller: 'the garbage collector',
};

/** What `--managed=keep` takes. */
export interface Keeping {
  /** The objects whose DELETE rests on a keep policy, or that would undo one. */
  objects: KubeObject[];
  /**
   * The policies that are not in force yet. One is `later` while a parent could undo it, or while it would let the
   * object take another that has none. Its `dependents` stay.
   */
  edits: { change: Extract<Change, { op: 'keep' }>; finding: Finding; later: boolean; dependents: KubeObject[] }[];
  /** By UID, the parents in the deletion, which go first. */
  parents: ReadonlyMap<string, KubeObject[]>;
  /** The dependents that outlast their owner, to be deleted by name. */
  orphaned: KubeObject[];
  /** The dependents that are to stay. */
  spared: KubeObject[];
  /** Owners that are being deleted already, and so cannot be given the orphan finalizer. */
  tooLate: { owner: KubeObject; dependents: KubeObject[] }[];
  /** Parents outside the deletion. `stop` is the merge patch that stops one. */
  staying: { parent: KubeObject; child: KubeObject; stop: JsonObject | undefined }[];
}

export type Losses = Pick<Consequence, 'object' | 'objects' | 'resources' | 'unnamed' | 'volumes'>;

/** Data and cloud resources come first, as lists are cut short. */
export function lossesIn({ volumes, resources, unnamed, objects }: Losses): string[] {
  return [
    ...volumes.map((volume) => `the data of ${label(volume)}`),
    ...resources.map(({ type, name }) => `${type} ${name}`),
    ...unnamed,
    ...objects.map(placedLabel),
  ];
}

export function reachesOutside(consequence: Consequence): boolean {
  return lossesIn(consequence).length > 0;
}

/** Those for which `delete` has to be told what is meant. */
export function undecidedAmong(consequences: readonly Consequence[]): Consequence[] {
  return consequences.filter((one) => one.isUninstall && reachesOutside(one));
}
