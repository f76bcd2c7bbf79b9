import type { Advice } from './advice.ts';
import type { Change } from './change.ts';
import type { KubeObject } from './object.ts';
import { argumentsFor, type Ref, type Target, targetKey } from './ref.ts';
import type { Bypass, TemporaryChange } from './temporary-change.ts';
import { fingerprint } from './words.ts';

export const CLAIMS = 'persistentvolumeclaims';
export const VOLUMES = 'persistentvolumes';

/** On the new object, for good: the UID of the one whose place it took. */
export const RESCUED_FROM = 'closeout.dev/rescued-from';
/** On the new object, until it has its status or its volume. */
export const RESCUE_PENDING = 'closeout.dev/rescue-pending';
/** On the new object, until the user removes it: the UID of the old one, if the rescue came too late for that. */
export const RESCUED_LATE = 'closeout.dev/rescued-late';

export const COPY_LABEL = 'closeout.dev/rescue';
export const COPY_FORMAT = '1';
/** A key of the copy, with the old object's UID: closeout released it past a running controller, or came too late. */
export type CopyNote = 'released' | 'late';
/** Lists the copies of all open rescues. */
export const COPIES = { type: 'configmaps', namespace: 'kube-system', labelSelector: COPY_LABEL };

/** The ConfigMap with the saved object. It is created with the user's rights, so it must lie where no tenant can write. */
export function copyOf(target: Target): Omit<Ref, 'uid'> {
  const name = `closeout-rescue-${target.name.slice(0, 100).replace(/[^a-z0-9]+/g, '-')}-${fingerprint(targetKey(target))}`;
  return { type: 'configmaps', apiVersion: 'v1', kind: 'ConfigMap', namespace: 'kube-system', name };
}

/** The controller starts on an object that has all its parts, and the copy shows to the last that a rescue is open. */
export const LIFTING_ORDER: Bypass['via'][][] = [['detached', 'retained'], ['match-condition'], ['scale'], ['saved']];

export function rescueCommand(object: Ref): string[] {
  return ['closeout', 'rescue', ...argumentsFor(object)];
}

export interface Obstacle {
  problem: string;
  advice?: Advice[] | undefined;
  /** The object can still be saved and shielded. */
  stopsOnlyRelease?: boolean | undefined;
  /** It should end by itself. */
  mayPass?: boolean | undefined;
}

/** What it takes to keep the object's controllers from their cleanup. */
export interface Stopping {
  /** Those that still have replicas. */
  toStop: KubeObject[];
  /** What has yet to end, in words. */
  running: string[];
  unstoppable: { finalizer: string; problem: string }[];
}

/** A webhook that cannot answer, and does not yet exempt all that the rescue writes to. */
export interface SilentWebhook {
  blocker: KubeObject;
  name: string;
  /** It is not known to be uninstalled, or to be served by the stopped controller. */
  needsConsent: boolean;
}

/** How far a rescue has come. All of it is read from the cluster, so any run can take it up. */
export interface Rescue extends Stopping {
  target: Target;
  /** The object whose deletion is taken back. Missing if nothing is known of one. */
  original?: Ref | undefined;
  /** What has its name and is being deleted. */
  deleting?: KubeObject | undefined;
  /** The new object, before it exists and once it does. */
  toCreate?: KubeObject | undefined;
  successor?: KubeObject | undefined;
  /** Something is lost if the old object goes now, or went, by another hand. Unset if that cannot be read. */
  isExposed?: boolean | undefined;
  /** A run has noted on the copy or the new object that it came too late. */
  isLate?: boolean | undefined;
  /** The finalizers that go only after a controller's cleanup, on the old object or its copy. */
  cleanups: string[];
  /** There is no copy, or the object has changed since. */
  mustSave: boolean;
  /** Those that still name the old object as an owner. */
  toDetach: KubeObject[];
  /** The UIDs of those, and of the ones that are detached. */
  dependents: string[];
  /** The volumes whose reclaim policy would let the disk go, each with the policy that it gets afterwards. */
  toRetain: { volume: KubeObject; policy: string }[];
  webhooks: SilentWebhook[];
  /** What the new object still lacks, in order. */
  repairs: Change[];
  /** What Kubernetes has yet to do for it. */
  awaited: string[];
  /** The shields may be lifted: the new object is complete, or the copy was deleted to give the rescue up. */
  isOver: boolean;
  /** The temporary changes that are in place for it, by whichever run. */
  shields: TemporaryChange[];
  obstacles: Obstacle[];
  warnings: string[];
  followUps: Advice[];
}

export function releaseOf(object: KubeObject): Change {
  // One write, so that a killed run leaves every finalizer or none.
  const operations = [{ op: 'add', path: '/metadata/finalizers', value: [] } as const];
  return { op: 'patch', object, verb: 'release', what: 'every finalizer from', operations };
}
