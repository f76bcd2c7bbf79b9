import type { DiagnosisOutput, ResultOutput, StepOutput } from '../model/output.ts';
import type { ProviderOptions } from '../providers/index.ts';

/** As the flags of the same names. */
export interface ConnectOptions extends ProviderOptions {
  kubeconfig?: string;
  context?: string;
  as?: string;
  /** A snapshot or dump to read in place of a cluster. Nothing can then be applied. */
  from?: string;
  /** A YAML file of your own finalizers. */
  catalog?: string;
  signal?: AbortSignal;
}

export interface Scope {
  /** As kubectl spells them: `ns/shop`. Without any, all that is stuck in the namespace, or in the cluster. */
  targets?: string[];
  namespace?: string;
  /** In milliseconds. It applies where there are no targets. */
  olderThan?: number;
}

export interface PlanRequest extends Scope {
  /** Takes back the deletion of the one target, in place of finishing it. */
  rescue?: boolean;
  abandon?: string[];
  takeOver?: string[];
  exempt?: string[];
  revive?: string;
  /** A file or folder of manifests. It is read again by `apply`. */
  reviveFrom?: string;
  includeLive?: boolean;
  includeData?: boolean;
  sameCluster?: boolean;
}

/** Plain data, so it can be stored, shown for approval, and applied later by the same release. */
export interface Plan extends ResultOutput {
  request: PlanRequest;
  /** Where it was made, with the context's namespace and the UID of kube-system. A file has none. */
  madeIn?: { context: string; server: string; clusterUid: string | null; namespace: string };
}

export type Progress = { type: 'step'; step: StepOutput } | { type: 'waiting'; reasons: string[] };

export interface ApplyOptions {
  /** Ends the run. Its temporary changes are restored first. */
  signal?: AbortSignal;
  /** In milliseconds. Ten minutes, by default. */
  timeout?: number;
  onProgress?(event: Progress): void;
  /** Is asked about steps that were not in the plan, or that put other data at stake. Without it, the run ends there. */
  approve?(steps: StepOutput[]): boolean | Promise<boolean>;
}

/** It holds no connection between calls, so there is nothing to close. */
export interface Cluster {
  /** It reads the controllers' logs if there are targets, unless `logs` says otherwise. */
  diagnose(request?: Scope & { logs?: boolean; signal?: AbortSignal }): Promise<DiagnosisOutput>;
  /** Changes nothing. */
  plan(request: PlanRequest & { signal?: AbortSignal }): Promise<Plan>;
  /** Looks again before each step, and journals as the command does. */
  apply(plan: Plan, options?: ApplyOptions): Promise<ResultOutput>;
}
