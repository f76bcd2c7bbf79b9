import type { Stake } from './abandoned.ts';
import type { Advice } from './advice.ts';
import type { Change } from './change.ts';
import { type ObjectSubject, type Observation, sharersIn } from './cleanup.ts';
import type { Listing, Unseen } from './fact.ts';
import type { Controller, FinalizerEntry } from './finalizer.ts';
import type { PatchOperation } from './json.ts';
import type { KubeObject } from './object.ts';
import type { Ref, TypeName } from './ref.ts';
import type { Bypass } from './temporary-change.ts';

export interface ControllerStatus {
  controller: Controller;
  /**
   * Only `gone` is proved. `uninstalled`: the signs say so. `unseen`: no sign of it, but lists were incomplete.
   * `not-in-file`: a file cannot show it. `elsewhere`: it has no pod, and may need none.
   */
  state: 'gone' | 'uninstalled' | 'scaled-to-zero' | 'failing' | 'running' | 'unseen' | 'not-in-file' | 'elsewhere';
  evidence: string[];
  /** It has a pod, is meant to have one, or renews a Lease. */
  isSeen: boolean;
  /** It is ready or may run `elsewhere`, but nobody renews its Lease. */
  hasLapsed?: boolean | undefined;
  /** In milliseconds, how long its Lease still counts as held though it has no pod. */
  lapsesIn?: number | undefined;
}

/** Why a controller that runs cannot finish with an object. */
export interface Hindrance {
  code:
    | 'controller-paused'
    | 'controller-forbidden'
    | 'controller-not-watching'
    | 'finalizer-unserved'
    | 'namespace-terminating';
  summary: string;
  evidence: string[];
  advice: Advice[];
  unconfirmed?: Advice | undefined;
}

/** What a finalizer still stands for. */
export type PendingCleanup =
  | { kind: 'nothing'; because: string }
  | {
      kind: 'external';
      subject: ObjectSubject;
      observation: Observation | undefined;
      dependents: readonly KubeObject[];
      scalings?: readonly Change[] | undefined;
    }
  /** Work that closeout cannot do. `seen` is what a cleanup that only verifies has answered. */
  | { kind: 'unsupported'; loses: string; because?: string | undefined; seen?: Observation | undefined };

interface Common {
  object: KubeObject;
  finalizer?: string | undefined;
  evidence: string[];
  advice?: Advice[] | undefined;
  /** The view was too partial to be sure. This says what would confirm it. */
  unconfirmed?: Advice | undefined;
}

/** How a running controller is made to try again. */
export interface Retry {
  /** The value for the touch. */
  at: string;
  restart: string[] | undefined;
  /** Why its controller seems to be on its way out. It is then not made to try again. */
  uninstall: string | undefined;
  /** The cause's advice, but for the touch and the restart. */
  otherAdvice: Advice[];
}

/** A finalizer that its controller has not removed. */
export interface ControllerCause extends Common {
  code: 'controller-gone' | 'controller-failing' | 'controller-running' | 'finalizer-unknown' | Hindrance['code'];
  /** Says more than the controller's state does. */
  summary?: string | undefined;
  /** The likely reason why a running controller is silent. It changes only the wording. */
  likelyReason?: string | undefined;
  finalizer: string;
  entry?: FinalizerEntry | undefined;
  status?: ControllerStatus | undefined;
  pending: PendingCleanup;
  /** Other objects have to go first. */
  isHeld: boolean;
  /** What stays behind if it is abandoned, by id or name. */
  stakes: Stake[];
  /** What the search for those could not cover. */
  unsearched?: string | undefined;
  /** Set if its controller runs, and may be waiting out a back-off. */
  retry?: Retry | undefined;
}

/** Kubernetes itself is at work, and needs only time. */
export interface ProgressCause extends Common {
  code: 'controller-running';
  progress: string;
}

export interface WebhookCause extends Common {
  code: 'webhook-unreachable';
  blocks: Change['op'];
  /** The webhook configuration, if it could be read. */
  blocker: KubeObject | undefined;
  webhook: string;
  /** Uninstalled or answering 404, and not merely down. */
  dead: boolean;
}

export interface DeniedCause extends Common {
  code: 'admission-denied';
  blocks: Change['op'];
  by: 'webhook' | 'policy';
  name: string;
  blocker?: Ref | undefined;
  /** The webhook configuration or policy, if a matchCondition on it would let this request past. */
  exemptable?: KubeObject | undefined;
}

export interface ExternalCause extends Common {
  code: 'external-blocked';
  reason: string;
}

/** The garbage collector has left something undone, or cannot do it. */
export interface CollectorCause extends Common {
  code: 'collector-idle' | 'owner-cycle' | 'dependents-recreated';
  /** What the collector would do before it released. */
  first: Change[];
  mayRelease: boolean;
  /** Where a dependent could be hiding. */
  gaps: readonly Unseen[];
}

export interface InvalidCause extends Common {
  code: 'object-invalid';
  /** Mutating webhooks that may be what makes it invalid. */
  mutators: string[];
  /** A patch that a dry run has shown to make it valid. */
  repair: PatchOperation[] | undefined;
  relax: { crd: KubeObject; bypass: Extract<Bypass, { via: 'schema' }> } | undefined;
}

export interface MissingNamespaceCause extends Common {
  code: 'namespace-missing';
  namespace: string;
  stranded: Listing;
}

export interface ApiServiceCause extends Common {
  code: 'apiservice-unavailable';
  apiService: string;
  storesNothing: boolean;
}

export interface ConversionCause extends Common {
  code: 'conversion-unavailable';
  type: TypeName;
  /** Why the storage version is no way around it. */
  obstacle: string | undefined;
  toDelete: KubeObject[];
}

export interface NodeCause extends Common {
  code: 'node-unreachable';
  node: string;
  /** Its cloud has shown that the machine is no more. */
  hasEnded: boolean;
}

/** The causes that have no type of their own. The last three need no deletion timestamp. */
type PlainCode =
  | 'in-use'
  | 'eviction-blocked'
  | 'dependency-missing'
  | 'storage-unreadable'
  | 'release-stuck'
  | 'delete-refused'
  | 'not-kept'
  | 'owner-invalid';

/**
 * A cause that closeout only names, with the way out. It brings its own words, so `plan/` and `report/` need not know it.
 * Any code can be one, where a partial view gives only a hint of it.
 */
export interface PlainCause extends Common {
  code: PlainCode | ActionableCause['code'];
  problem: string;
  /** It may end without anyone's doing. */
  mayPass?: boolean | undefined;
  /** No write to the object can go through. */
  stopsAll?: boolean | undefined;
}

/** What a temporary change can get past. */
export type AdmissionCause = WebhookCause | DeniedCause | InvalidCause | MissingNamespaceCause;

type ActionableCause =
  | ControllerCause
  | ProgressCause
  | AdmissionCause
  | ExternalCause
  | CollectorCause
  | ApiServiceCause
  | ConversionCause
  | NodeCause;

export type Cause = ActionableCause | PlainCause;

export function isControllerCause(cause: Cause): cause is ControllerCause {
  return 'pending' in cause;
}

/** A cleanup that only verifies has answered `gone` or `retained`. Its other answers are not `external`. */
export function isNothingOwed({ pending, entry }: Pick<ControllerCause, 'pending' | 'entry'>): boolean {
  return pending.kind === 'external' && entry?.onlyVerifies === true;
}

/** The objects that Kubernetes would have deleted by now, but for this cause. */
export function deletionsHeldBy(cause: Cause): KubeObject[] {
  if ('dead' in cause) return cause.blocks === 'delete' ? [cause.object] : [];
  if ('toDelete' in cause) return cause.toDelete;
  return 'first' in cause && cause.finalizer
    ? cause.first.flatMap(({ op, object }) => (op === 'delete' ? object : []))
    : [];
}

/** The deleting objects whose resources the cleanups behind these causes would remove too. */
export function sharersAmong(causes: readonly Cause[]): KubeObject[] {
  return causes
    .filter(isControllerCause)
    .flatMap(({ pending }) => (pending.kind === 'external' ? sharersIn(pending.observation) : []));
}
