import type { Spared } from '../../model/cleanup.ts';
import { unique } from '../../model/collections.ts';
import type { TextMap } from '../../model/json.ts';
import type { Account } from './account.ts';
import type { Clients } from './clients.ts';

export interface AwsResource {
  type: ResourceType;
  id: string;
  name: string;
  vpc: string | undefined;
  tags: TextMap;
  /** The ids of what cannot go while this exists. */
  uses: string[];
  /** What `remove` needs beside the id, and what only its own type's readers know. */
  details?: TextMap | undefined;
  createdAt?: number | undefined;
  /** It goes by itself with the resource that it serves, so it is waited for, and keeps nothing. */
  isPartOfAnother?: boolean | undefined;
  /** What it is attached to, and whether it stays when that goes. */
  host?: { id: string; isOutlived: boolean } | undefined;
  /** AWS is tearing it down. */
  isGoing?: boolean | undefined;
  /** Why it must not be removed, where its listing shows that. */
  protection?: string | undefined;
  /** It has a public address, and so holds its VPC's internet gateway. */
  isPublic?: boolean | undefined;
  /** An endpoint with private DNS takes traffic from every subnet, and a gateway's route table leads to any. */
  servesWholeVpc?: boolean | undefined;
  /** An Auto Scaling group's instances. It may also use one that is not its own, such as a NAT instance. */
  members?: string[] | undefined;
  /** A network interface's private addresses. */
  addresses?: string[] | undefined;
  /** Whose a network interface is. A shared subnet's owner sees those of other accounts. */
  account?: string | undefined;
  /** A network interface stands for what it serves, as that is not listed. */
  servesUnlisted?: boolean | undefined;
  /** The subnets that a route table or ACL serves, and the gateways that it sends their traffic to. */
  routing?: { subnets: string[]; gateways: string[] } | undefined;
  /** Every gateway that traffic from it may pass. Routes lead back too, so this gives no order, as `uses` does. */
  wayOut?: string[] | undefined;
}

export interface AwsRemoval {
  verb: string;
  /** The error codes that mean that it is gone already. */
  notFound: readonly string[];
  /** Error codes that, for this type alone, mean that it is still in use. */
  inUse?: readonly string[];
  /** Its tags at this instant. Undefined if it is gone. */
  readTags(clients: Clients, id: string, details: TextMap): Promise<TextMap | undefined>;
  remove(clients: Clients, id: string, details: TextMap): Promise<unknown>;
  /** Why it must not be removed, whoever owns it, where that takes a call of its own. */
  protection?(clients: Clients, resource: AwsResource): Promise<string | undefined>;
  /** What holds it, for when AWS says only that something does. */
  holders?(clients: Clients, id: string): Promise<string[]>;
  /** If AWS says that it is in use, waiting will not help. */
  isUseLasting?: boolean;
}

/** All that closeout knows about one kind of AWS resource. */
export interface ResourceType {
  name: string;
  /** A sweep takes these only when asked to. */
  tier?: 'network' | 'data' | undefined;
  list(account: Account): Promise<AwsResource[]>;
  /** The instance ids and addresses that it sends traffic to. */
  healthyTargets?(clients: Clients, resource: AwsResource): Promise<string[]>;
  /** Left out for a type that is only ever named as a blocker. */
  removal?: AwsRemoval;
}

export function title({ type, name }: AwsResource): string {
  return `${type.name} ${name}`;
}

/** The values that are there. */
export function defined(...values: (string | undefined)[]): string[] {
  return values.flatMap((value) => value || []);
}

export function tagMap(tags: readonly { Key?: string | undefined; Value?: string | undefined }[] | undefined): TextMap {
  return Object.fromEntries((tags ?? []).map(({ Key, Value }) => [Key ?? '', Value ?? '']));
}

/** Every item of every page. An empty page does not end a listing; only a missing token does. */
export async function allPages<Page, Item>(
  pages: AsyncIterable<Page>,
  itemsOf: (page: Page) => Item[] | undefined,
): Promise<Item[]> {
  const items: Item[] = [];
  for await (const page of pages) items.push(...(itemsOf(page) ?? []));
  return items;
}

/** An entry for what stays on purpose. */
export function sparing({ type, id, name, createdAt }: AwsResource, reason: string): Spared {
  return { type: type.name, id, name, createdAt, reason };
}

export function vpcsOf(resources: readonly AwsResource[]): string[] {
  return unique(resources.flatMap(({ vpc }) => vpc ?? [])).sort();
}
