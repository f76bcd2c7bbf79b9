import { cached } from '../../model/collections.ts';
import type { Inventory, ProviderOptions } from '../../model/external.ts';
import { describeGap, known } from '../../model/fact.ts';
import type { ListQuery } from '../../model/need.ts';
import type { KubeObject } from '../../model/object.ts';
import type { ProviderCluster } from '../../model/provider.ts';
import type { Target } from '../../model/ref.ts';
import type { ClusterReader } from '../../model/source.ts';
import type { Account } from './account.ts';
import { ALL_FLAGS, type Place } from './place.ts';
import { type AwsResource, title } from './resource.ts';

export type Findings = Omit<Inventory, 'place' | 'evidence'>;

/** Ends a look that has no answer which can be trusted. */
export class Doubt extends Error {
  readonly more: Pick<Inventory, 'missing' | 'advice'>;

  constructor(message: string, more: Doubt['more'] = {}) {
    super(message);
    this.more = more;
  }
}

/** What a run has learnt about one owner, and keeps from look to look. */
export class Memory {
  /** The ids that an earlier look proved the owner's. Any at all proves the place and the name. */
  readonly found = new Set<string>();
  readonly #answers = new Map<string, Promise<unknown>>();

  /** For what takes one call for each resource, and so is not asked again in every round. */
  once<T>(key: string, call: () => Promise<T>): Promise<T> {
    const answer = cached(this.#answers, key, call) as Promise<T>;
    answer.catch(() => this.#answers.delete(key));
    return answer;
  }
}

/** One look on behalf of one owner. */
export interface Look {
  account: Account;
  place: Place;
  memory: Memory;
  options: ProviderOptions;
}

export interface ClusterLook extends Look {
  cluster: ProviderCluster;
}

export interface ObjectLook extends ClusterLook {
  object: KubeObject;
  finalizer: string;
}

/** A complete list, made once in a look. */
export async function listAll({ account, cluster }: ClusterLook, query: ListQuery): Promise<readonly KubeObject[]> {
  const { items, gaps } = await account.once(JSON.stringify(query), () => cluster.list(query));
  if (gaps[0]) throw new Doubt(`${describeGap(gaps[0])} could not be listed, and may matter to what AWS holds`);
  return items;
}

/** Undefined only if it is proved absent. */
export async function readObject(cluster: ClusterReader, target: Target): Promise<KubeObject | undefined> {
  const fact = await cluster.object(target);
  if (fact.state === 'unknown') throw new Doubt(`${describeGap(fact.gap)} could not be read`);
  return known(fact);
}

export function requireClusterName({ place }: Look): string {
  if (!place.clusterName) throw new Doubt("nothing shows the cluster's name in AWS; give --cluster-name");
  return place.clusterName;
}

/** An empty answer counts only from the right account and region. */
export function requireProvenPlace({ place, memory }: Look): void {
  if (place.isPlaceProven || memory.found.size > 0) return;
  throw new Doubt(
    `nothing was found in account ${place.account}, ${place.region}, but nothing shows that the cluster is there; give ${ALL_FLAGS}`,
  );
}

/** Nor does it count under a name that nothing bears out. */
export function requireProvenName(look: Look): void {
  if (look.place.isNameProven || look.memory.found.size > 0) return;
  throw new Doubt(
    `nothing was found, but nothing shows that the cluster is called ${requireClusterName(look)}; check the name, or give ${ALL_FLAGS}`,
  );
}

/** Why it must not be removed. AWS enforces a protection that is set later, so one call in a run is enough. */
export async function protectionOf({ account, memory }: Look, resource: AwsResource): Promise<string | undefined> {
  if (resource.isGoing) return undefined;
  const ask = async (): Promise<string | undefined> => resource.type.removal?.protection?.(account.clients, resource);
  const protection = resource.protection ?? (await memory.once(`protection ${resource.id}`, ask));
  return protection && `${title(resource)} ${protection}`;
}
