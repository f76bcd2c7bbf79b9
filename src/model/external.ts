import type { JsonObject, TextMap } from './json.ts';
import type { KubeObject } from './object.ts';

const PROVIDER_NAMES = ['aws'] as const;
export type ProviderName = (typeof PROVIDER_NAMES)[number];

export function isProviderName(name: unknown): name is ProviderName {
  return PROVIDER_NAMES.some((known) => known === name);
}

/** What the user said about the outside systems, by flag name in camel case. */
export interface ProviderOptions {
  clusterName?: string | undefined;
  region?: string | undefined;
  vpc?: string | undefined;
  awsAccount?: string | undefined;
}

/** Whose outside resources are meant: those behind one finalizer, or all that a sweep covers. */
export type Owner =
  | { provider: ProviderName; object: KubeObject; finalizer: string }
  | { provider: ProviderName; object?: undefined; sweep: JsonObject };

export function ownerKey(owner: Owner): string {
  return `${owner.provider}:${owner.object ? `${owner.object.uid}:${owner.finalizer}` : JSON.stringify(owner.sweep)}`;
}

/** One thing outside the cluster that an owner is answerable for. */
export interface ExternalResource {
  /** As people say it: `load balancer`. */
  type: string;
  /** Unique within the provider, and the same on every look. */
  id: string;
  name: string;
  /** What removing it is called: `delete`, `revoke`, `detach`. */
  verb: string;
  /** The ids of resources that must be gone first. */
  after: string[];
  /** Why it must stay. */
  kept?: string | undefined;
  /** It stands in the way of the owner's controller, so it is cleared even while that runs. */
  obstacle?: boolean | undefined;
  /** What the provider needs to find it again. It is journaled, so never a secret. */
  locator: TextMap;
}

/** What is left for one owner. No resources means that nothing is owed, unless there is a doubt. */
export interface Inventory {
  /** Where the provider looked: `123456789012, eu-west-1`. */
  place: string;
  /** Why that is the right place. */
  evidence: string[];
  resources: ExternalResource[];
  /** Why this may be the wrong place or name. Nothing is deleted or released on a doubtful inventory. */
  doubt?: string | undefined;
}
