import { reachable, sortBy } from '../../../model/collections.ts';
import { some } from '../../../model/words.ts';
import { isRule, usersIn } from '../arrange.ts';
import { type AwsResource, title } from '../resource.ts';
import { type ClusterName, isSharedWith, otherClusters } from './ownership.ts';

/** Tags by which other tools sign their work, and what follows from each. */
const SIGNATURES: [key: string, owner: (value: string) => string][] = [
  ['aws:cloudformation:stack-name', (stack) => `CloudFormation stack ${stack}`],
  ['aws:autoscaling:groupName', (group) => `Auto Scaling group ${group}`],
  ['GuardDutyManaged', () => 'GuardDuty'],
  ['Owner', String],
  ['owner', String],
];

export function likelyOwner(cluster: ClusterName, resource: AwsResource): string {
  const others = otherClusters(cluster, resource);
  if (others.length > 0) return `is tagged for cluster ${some(others)}`;
  if (isSharedWith(cluster, resource)) return 'is tagged as shared';
  const [owner] = SIGNATURES.flatMap(([key, describe]) => (resource.tags[key] ? describe(resource.tags[key]) : []));
  return resource.protection ?? (owner ? `probably belongs to ${owner}` : 'is not tagged for any cluster');
}

/** Who holds what, among a region's resources. */
export class Holds {
  readonly #byId: Map<string, AwsResource>;
  readonly #usersOf: (id: string) => AwsResource[];
  readonly #cluster: ClusterName;

  constructor(cluster: ClusterName, everything: readonly AwsResource[]) {
    this.#cluster = cluster;
    this.#byId = new Map(everything.map((resource) => [resource.id, resource]));
    this.#usersOf = usersIn(everything);
  }

  /** What stays, and uses what is to be deleted. */
  blockersOf(toDelete: ReadonlyMap<string, AwsResource>): AwsResource[] {
    const users = new Set([...toDelete.keys()].flatMap(this.#usersOf));
    const blockers = [...users].flatMap((user) => {
      if (toDelete.has(user.id)) return [];
      return isRule(user) ? this.#ruleThatStays(user) : user;
    });
    return sortBy(blockers, ({ id }) => id);
  }

  /** What of `toDelete` has to stay for its sake. */
  describe(holder: AwsResource, toDelete: ReadonlyMap<string, AwsResource>): string {
    const reached = reachable([this.#byId.get(holder.id) ?? holder], ({ uses }) =>
      uses.flatMap((id) => toDelete.get(id) ?? []),
    );
    const held = [...reached].filter(({ id }) => id !== holder.id).map(title);
    return held.length > 0 ? `; it holds ${some(held, 8)}` : '';
  }

  /** A rule is revoked, unless it lies in another cluster's group. */
  #ruleThatStays(rule: AwsResource): AwsResource[] {
    const group = this.#byId.get(rule.details?.group ?? '');
    if (!group || otherClusters(this.#cluster, group).length === 0) return [];
    return [{ ...rule, tags: group.tags }];
  }
}
