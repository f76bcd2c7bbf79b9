import type { Readable } from 'node:stream';
import type { Listing } from '../model/fact.ts';
import { at, text } from '../model/json.ts';
import type { ListQuery } from '../model/need.ts';
import type { KubeObject } from '../model/object.ts';
import type { ResourceType } from '../model/ref.ts';
import type { Transport } from './connection/transport.ts';
import { parseMetadata, parseObject } from './parse-object.ts';
import { collectionPath } from './paths.ts';
import { gapFrom } from './replies.ts';

const METADATA_ONLY = 'application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json';
/** Inside a JSON string the quotes would be escaped, so this can only stand between two items. */
const BETWEEN_ITEMS = Buffer.from(',{"kind":"PartialObjectMetadata","apiVersion":"meta.k8s.io/v1","metadata":{');
const BATCH_BYTES = 256 * 1024;
const MAX_RESTARTS = 2;

export interface ListOptions {
  /** Reads from the watch cache, which may be behind. */
  cached?: boolean;
  /** Decides on the raw item, before anything is built for it. */
  keep?: ((raw: unknown) => boolean) | undefined;
}

function itemsOf(list: unknown): unknown[] {
  const items = at(list, 'items');
  // An empty metadata list has null here. A reply with no such key is not a list at all.
  if (items === null || Array.isArray(items)) return items ?? [];
  throw new Error('the reply is not a list');
}

/** Parses a list in batches as it arrives, so that a huge reply is never held whole. Returns the continue token. */
export async function readList(body: Readable, onItem: (raw: unknown) => void): Promise<string | undefined> {
  let parts: Buffer[] = [];
  let size = 0;
  let opening = '';
  let token: string | undefined;
  const parse = (bytes: Buffer, closing: string): void => {
    const list: unknown = JSON.parse(opening + bytes.toString() + closing);
    token ??= text(list, 'metadata.continue');
    for (const item of itemsOf(list)) onItem(item);
    opening = '{"items":[';
  };
  for await (const part of body as AsyncIterable<Buffer>) {
    const cut = size + part.length >= BATCH_BYTES ? part.lastIndexOf(BETWEEN_ITEMS) : -1;
    if (cut < 0) {
      parts.push(part);
      size += part.length;
      continue;
    }
    parse(Buffer.concat([...parts, part.subarray(0, cut)]), ']}');
    parts = [part.subarray(cut + 1)];
    size = part.length - cut;
  }
  parse(Buffer.concat(parts), '');
  return token;
}

export async function listObjects(
  transport: Transport,
  served: ResourceType,
  query: ListQuery,
  options: ListOptions = {},
): Promise<Listing> {
  const type = { ...served, apiVersion: query.apiVersion ?? served.apiVersion };
  const namespace = type.namespaced ? query.namespace : undefined;
  const metadataOnly = query.metadataOnly || type.name === 'secrets';
  const parse = metadataOnly ? parseMetadata : parseObject;
  let items: KubeObject[] = [];
  let token: string | undefined;
  let cached = options.cached;
  for (let restarts = 0; ; ) {
    const before = items.length;
    const reply = await transport.send({
      path: collectionPath({ type: type.name, apiVersion: type.apiVersion, namespace }),
      accept: metadataOnly ? METADATA_ONLY : undefined,
      query: {
        limit: metadataOnly ? '5000' : '500',
        continue: token,
        resourceVersion: cached && !token ? '0' : undefined,
        labelSelector: query.labelSelector,
        fieldSelector: query.fieldSelector,
      },
      consume: (body) => {
        items.length = before;
        return readList(body, (raw) => (options.keep?.(raw) ?? true) && items.push(parse(raw, type)));
      },
    });
    if (reply.status === 200) {
      token = typeof reply.body === 'string' ? reply.body : undefined;
      if (!token) return { items, gaps: [] };
      continue;
    }
    // An expired token starts over. So does a cache that is not ready: storage can still answer, or say why not.
    const mayStartOver = reply.status === 410 || (cached && (reply.status === 429 || reply.status >= 500));
    if (!mayStartOver || restarts++ >= MAX_RESTARTS) return { items, gaps: [gapFrom(reply, type.name, namespace)] };
    [items, token, cached] = [[], undefined, false];
  }
}
