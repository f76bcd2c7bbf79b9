import type { Advice } from './advice.ts';
import type { KubeObject } from './object.ts';
import type { Target } from './ref.ts';

/** Marks what closeout has created for a revival, so that it can be listed cheaply. */
export const REVIVED_LABEL = 'closeout.dev/revived';

/** Under names of their own, its namespace, roles and bindings meet nothing that exists, and hinder no later install. */
export const REVIVED_PREFIX = 'closeout-revive-';

export interface RevivalRequest {
  finalizer: string;
  /** The user's, without hooks or Secrets' values, and only of the kinds that a controller needs to run. */
  manifests: readonly KubeObject[] | undefined;
  /** Strikes those values from a text, such as the controller's log. */
  conceal(text: string): string;
  /** When it was made. What is older is not this run's work. */
  at: number;
  includeLive: boolean;
  /** The targets that the user named one by one. */
  named: readonly Target[];
}

/** One object to create or scale up, with what the plan says of it. */
export interface RevivalPart {
  object: KubeObject;
  isNew: boolean;
  /** It waits for every part with a lower one. */
  order: number;
  details: string[];
}

export interface RevivalProblem {
  problem: string;
  advice: Advice[];
}

/** What it takes to run one finalizer's controller for a while, or how far that has come. */
export interface Revival {
  finalizer: string;
  /** By UID, for each object that waits for it: what to wait for, or why that is in vain. */
  progress: ReadonlyMap<string, string | RevivalProblem>;
  /** Empty once it runs, and if anything speaks against it. */
  parts: RevivalPart[];
  /** Why it is not begun. */
  obstacles: RevivalProblem[];
  /** The object under which those are reported. */
  first?: KubeObject | undefined;
  /** The webhooks that are down only until it runs. */
  webhooks: string[];
  /** The data that would go with its work on other objects. */
  dataAtStake?: string[] | undefined;
  warnings: string[];
}
