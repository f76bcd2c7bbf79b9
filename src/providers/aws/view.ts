import { cached } from '../../model/collections.ts';
import { describeGap, known, type Listing } from '../../model/fact.ts';
import type { ListQuery } from '../../model/need.ts';
import type { KubeObject, WholeObject } from '../../model/object.ts';
import type { Target } from '../../model/ref.ts';
import type { ClusterReader } from '../../model/source.ts';
import type { ProviderCluster } from '../contract.ts';
import { Unverified } from '../unknown.ts';
import type { Account } from './account.ts';
import type { AwsOptions } from './options.ts';
import { type AwsResource, title } from './resource.ts';
import type { AwsScope } from './scope.ts';

/** What a run has learnt about one subject, and keeps from one observation to the next. */
export class Memory {
  /** The ids that an earlier observation proved the subject's. */
  readonly found = new Set<string>();
  readonly #answers = new Map<string, Promise<unknown>>();

  /** For what takes one call for each resource, and so is not asked again in every round. */
  once<T>(key: string, call: () => Promise<T>): Promise<T> {
    const answer = cached(this.#answers, key, call) as Promise<T>;
    answer.catch(() => this.#answers.delete(key));
    return answer;
  }
}

/** One observation on behalf of one subject. */
export interface AwsView {
  account: Account;
  scope: AwsScope;
  memory: Memory;
  options: AwsOptions;
}

export interface ClusterView extends AwsView {
  cluster: ProviderCluster;
}

export interface ObjectView extends ClusterView {
  object: WholeObject;
  finalizer: string;
  /** It has lost the finalizer, so nothing in the cluster waits for it. */
  isReleased?: boolean | undefined;
}

/** Made once for each of an observation's scopes, so that it can follow that scope's listings in AWS. */
export function listingOf({ account, cluster }: ClusterView, query: ListQuery): Promise<Listing> {
  return account.once(JSON.stringify(query), () => cluster.list(query));
}

export async function listAll(view: ClusterView, query: ListQuery): Promise<readonly KubeObject[]> {
  const { items, gaps } = await listingOf(view, query);
  if (gaps[0]) throw new Unverified(`${describeGap(gaps[0])} could not be listed, and may matter to what AWS holds`);
  return items;
}

/** Undefined only if it is proved absent. */
export async function readObject(cluster: ClusterReader, target: Target): Promise<KubeObject | undefined> {
  const fact = await cluster.object(target);
  if (fact.state === 'unknown') throw new Unverified(`${describeGap(fact.gap)} could not be read`);
  return known(fact);
}

export function requireClusterName({ scope }: AwsView): string {
  if (!scope.clusterName) throw new Unverified("the cluster's name in AWS is unknown; give --cluster-name");
  return scope.clusterName;
}

/** Why it must not be removed. AWS enforces a protection that is set later, so one call in a run is mostly enough. */
export async function protectionOf({ account, memory }: AwsView, resource: AwsResource): Promise<string | undefined> {
  if (resource.isGoing) return undefined;
  const ask = async (): Promise<string | undefined> => resource.type.removal?.protection?.(account.clients, resource);
  // Auto Scaling terminates its members whatever protects them, so they are asked in every observation.
  const answers = 'aws:autoscaling:groupName' in resource.tags ? account : memory;
  const protection = resource.protection ?? (await answers.once(`protection ${resource.id}`, ask));
  return protection && `${title(resource)} ${protection}`;
}
