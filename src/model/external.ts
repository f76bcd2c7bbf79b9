import type { Advice } from './advice.ts';
import type { JsonObject, TextMap } from './json.ts';
import type { KubeObject } from './object.ts';
import type { AwsOptions } from './options/aws.ts';
import type { BrokerOptions } from './options/broker.ts';
import type { GcpOptions } from './options/gcp.ts';
import type { Ref } from './ref.ts';

const PROVIDER_NAMES = ['aws', 'gcp', 'broker'] as const;
export type ProviderName = (typeof PROVIDER_NAMES)[number];

export function isProviderName(name: unknown): name is ProviderName {
  return PROVIDER_NAMES.some((known) => known === name);
}

/** What the user said about the outside systems, by flag name in camel case. */
export type ProviderOptions = AwsOptions & GcpOptions & BrokerOptions;

/** Asked about a Node under this name, a provider lists its machine, unless that is proved to have ended. */
export const MACHINE = 'machine';

/** The sweep that lists this cluster's resources whose object no longer exists. */
export type OrphanSweep = {
  orphans: true;
  /** In milliseconds. What is younger may still be in creation, and is spared. */
  olderThan: number;
  /** Ids or names. Only these are meant, and among them data too. Empty means all but data. */
  only: string[];
};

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
  createdAt?: number | undefined;
  /** The object that it was made for, as its marks say: `Ingress shop/web`. */
  madeFor?: string | undefined;
}

export type Spared = Pick<ExternalResource, 'type' | 'id' | 'name' | 'createdAt' | 'madeFor'> & { reason: string };

/** What is left for one owner. No resources means that nothing is owed, unless there is a doubt. */
export interface Inventory {
  /** Where the provider looked: `123456789012, eu-west-1`. */
  place: string;
  /** Why that is the right place. */
  evidence: string[];
  resources: ExternalResource[];
  /** Why this may be the wrong place or name. Nothing is deleted or released on a doubtful inventory. */
  doubt?: string | undefined;
  /** What the cleanup needs and cannot find, by name: `Secret brokers/auth`. It comes with a doubt. */
  missing?: string[] | undefined;
  /** Ways out of the doubt, or of what is kept. */
  advice?: Advice[] | undefined;
  /** What stays on purpose, such as data. It is listed, and holds nothing up. */
  spared?: Spared[] | undefined;
  /** Shown with the plan. */
  warnings?: string[] | undefined;
  /** Objects in the cluster that the controller would have deleted too. They go after the resources, and before the release. */
  dependents?: Ref[] | undefined;
  /** The resource `before` is the only proof of the place. This annotation goes on the object first, for a later run. */
  receipt?: { key: string; value: string; before: string } | undefined;
  /** The controller has failed for good and will not try again, so closeout may act even while it runs. */
  isControllerDone?: boolean | undefined;
}
