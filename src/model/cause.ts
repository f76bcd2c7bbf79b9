import type { Advice } from './advice.ts';
import type { Change } from './change.ts';
import type { Inventory, Owner } from './external.ts';
import type { Fact } from './fact.ts';
import type { Controller, FinalizerEntry } from './finalizer.ts';
import type { KubeObject } from './object.ts';
import type { Ref } from './ref.ts';

export interface ControllerStatus {
  controller: Controller;
  /** `unseen`: no sign of it, but lists were incomplete. `elsewhere`: no sign of it, but it needs no pod. */
  state: 'gone' | 'scaled-to-zero' | 'failing' | 'running' | 'unseen' | 'elsewhere';
  evidence: string[];
  advice: Advice[];
}

/** What a finalizer still stands for. */
export type Debt =
  | { kind: 'nothing'; because: string }
  | { kind: 'external'; owner: Owner; inventory: Fact<Inventory> | undefined }
  /** Work that closeout can neither do nor verify. */
  | { kind: 'unpayable'; loses: string };

interface Common {
  object: KubeObject;
  finalizer?: string | undefined;
  evidence: string[];
  advice?: Advice[] | undefined;
  /** The view was too partial to be sure. This says what would confirm it. */
  unconfirmed?: Advice | undefined;
}

/** A finalizer that its controller has not removed. */
export interface ControllerCause extends Common {
  code: 'controller-gone' | 'controller-failing' | 'controller-running' | 'finalizer-unknown';
  finalizer: string;
  entry?: FinalizerEntry | undefined;
  status?: ControllerStatus | undefined;
  debt: Debt;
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
  guard: KubeObject | undefined;
  webhook: string;
  /** Uninstalled or answering 404, and not merely down. */
  dead: boolean;
}

export interface DeniedCause extends Common {
  code: 'admission-denied';
  blocks: Change['op'];
  by: 'webhook' | 'policy';
  name: string;
  guard?: Ref | undefined;
}

export interface ExternalCause extends Common {
  code: 'external-blocked';
  reason: string;
}

export type Cause = ControllerCause | ProgressCause | WebhookCause | DeniedCause | ExternalCause;

export function isControllerCause(cause: Cause): cause is ControllerCause {
  return 'debt' in cause;
}
