import type { CleanupName } from './cleanup.ts';
import type { Account } from './need.ts';
import type { TypeName } from './ref.ts';

/** How to recognise a controller. */
export interface Controller {
  name: string;
  /**
   * Only one that is known to run `in-cluster` can be proved gone. `anywhere` may have no pod,
   * as on a managed control plane. `built-in` is part of Kubernetes.
   */
  runs: 'in-cluster' | 'anywhere' | 'built-in';
  /** Globs, held against a workload's name, its app labels, and its containers' names, images and programs. */
  workloads: string[];
  /** Globs, held against Lease names. */
  leases: string[];
  /** Its workloads look the same for every driver, so only those beside its own Lease count. `{field}` in the name and the Leases stands for the object's field. */
  isOneOfMany?: boolean;
  /** A DaemonSet cannot be revived. */
  isDaemonSet?: boolean;
  /** One that runs `anywhere` goes without a pod only in clusters that serve this type. In any other it can be proved gone. */
  hostedWith?: TypeName;
  /** Set if the cluster's evidence points to it, and not the catalog. Such a one is never proved gone. */
  inferred?: { uids: string[]; account?: Account | undefined } | undefined;
}

/** A controller that can only run as a workload of the cluster. */
export function inCluster(name: string, workload: string, ...leases: string[]): Controller {
  return { name, runs: 'in-cluster', workloads: [workload], leases };
}

export type FinalizerClass = 'guard' | 'external' | 'in-cluster' | 'bookkeeping';

/** Objects that a protection finalizer waits for: those of `type` whose `field` names the protected object. */
export interface HolderRule {
  type: TypeName;
  /** Leave it out if any object of that type counts. */
  field?: string;
  /** `field` leads to a name with a namespace, which is the holder's own if left out. */
  isReference?: boolean;
  /** The protected object's field that holds the same value. Its name, by default. */
  equals?: string;
  /** Fields that a holder must have: a value, `*` for any, or `!value` for anything else. */
  where?: Record<string, string>;
  /** Holders may be in any namespace, though the protected object is in one. */
  anyNamespace?: boolean;
  /** The controller deletes the holder itself, so a deletion that has not begun will not hang on it. */
  isDeletedWithIt?: boolean;
  /** Why the user's spelling of `type` names no one served type, or that of a path cannot be read. */
  unresolved?: string;
  /** The user wrote it, so a path that leads to no value may be mistyped. */
  isUsers?: boolean;
}

/** An object that the cleanup reads, named by a field of the finalized object. */
export interface DependencyRule {
  type: TypeName;
  field: string;
  /** The field that names its namespace, if that is not the object's own. */
  namespaceField?: string;
  /** One of that name in any namespace will do. */
  anyNamespace?: boolean;
}

/** The user's own programs for a cleanup, each as a file and its arguments. */
export interface Programs {
  /** The catalog's, in which they run. */
  folder: string;
  list: string[];
  remove?: string[] | undefined;
  /** What the list must give as its scope. */
  scope?: string | undefined;
  timeoutSeconds: number;
}

/** One row of the catalog. */
export interface FinalizerEntry {
  /** Globs. */
  finalizers: string[];
  /** Globs over type names. Leave it out if the finalizer means the same on every type. */
  types?: string[];
  /** Globs that fields of the object must match, such as a volume's driver. */
  when?: Record<string, string>;
  /** Left out where the string does not tell, and the owner is inferred. */
  controller?: Controller;
  class: FinalizerClass;
  /** What is lost if it is stripped. */
  loses: string;
  /** Fields whose values say what that is, by the word to print before each. Ids and inventories are found without it. */
  shows?: Record<string, string>;
  /** Advice that holds whatever state the controller is in. */
  remedy?: string | undefined;
  /** What can do the owed work, and prove it done. */
  cleanup?: CleanupName;
  /** That cleanup can only show that nothing is owed. Any other answer leaves the work to the controller. */
  onlyVerifies?: boolean | undefined;
  /** Its provider can say what the controller would delete, as it can for every cleanup that only verifies. */
  hasIntent?: boolean | undefined;
  /** Its controller only waits for the holders, and deletes nothing. */
  onlyWaits?: boolean | undefined;
  /** For a row with no cleanup that release 0.1.0 did not release: the finish loop does so only if it is given this name. */
  optIn?: CleanupName | undefined;
  /** Only a catalog that the user named has these. */
  programs?: Programs | undefined;
  heldBy?: HolderRule[];
  /** Fields that refer, by kind and name, to objects whose deletion it waits for. */
  waitsFor?: string[];
  needs?: DependencyRule[];
  /** What the cleanup has to create, and the field that names the namespace if that is not the object's own. */
  creates?: { what: string; namespaceField?: string | undefined } | undefined;
  /** Its controller finishes a deletion though the object is paused. */
  ignoresPause?: boolean | undefined;
  /** What its controller deletes as soon as the other finalizers have gone. */
  deletesOnceAlone?: string;
  /** What the controller deletes elsewhere as soon as it is back. */
  revivalDeletes?: string;
}

/** Without those of the garbage collector, which belong to the deletion. */
export function lastingFinalizers(finalizers: readonly string[]): string[] {
  return finalizers.filter((name) => name !== 'foregroundDeletion' && name !== 'orphan');
}
