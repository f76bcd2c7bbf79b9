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
  /** What `remove` needs beside the id. */
  details?: TextMap;
  /** It goes by itself some time after the resource that it serves, so it is waited for, and keeps nothing. */
  isPartOfAnother?: boolean;
}

/** All that closeout knows about one kind of AWS resource. */
export interface ResourceType {
  name: string;
  list(account: Account): Promise<AwsResource[]>;
  /** Left out for a type that is only ever named as a blocker. */
  removal?: {
    verb: string;
    /** The error codes that mean that it is gone already. */
    notFound: readonly string[];
    /** Its tags at this instant. Undefined if it is gone. */
    readTags(clients: Clients, id: string, details: TextMap): Promise<TextMap | undefined>;
    remove(clients: Clients, id: string, details: TextMap): Promise<unknown>;
    /** Why it must not be removed, whoever owns it. */
    protection?(clients: Clients, resource: AwsResource): Promise<string | undefined>;
    /** What holds it, for when AWS says only that something does. */
    holders?(clients: Clients, id: string): Promise<string[]>;
  };
}

export function tagMap(tags: readonly { Key?: string | undefined; Value?: string | undefined }[] | undefined): TextMap {
  return Object.fromEntries((tags ?? []).map(({ Key, Value }) => [Key ?? '', Value ?? '']));
}

export function hasTags(tags: TextMap, marks: TextMap): boolean {
  return Object.entries(marks).every(([key, value]) => tags[key] === value);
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
