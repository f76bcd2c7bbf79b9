import type { Listing } from '../model/fact.ts';
import type { ListQuery } from '../model/need.ts';
import type { KubeObject } from '../model/object.ts';
import type { ResourceType } from '../model/ref.ts';
import type { Transport } from './connection/transport.ts';
import { readList } from './list-stream.ts';
import { parseMetadata, parseObject } from './parse-object.ts';
import { collectionPath } from './paths.ts';
import { gapFrom } from './replies.ts';

const METADATA_ONLY = 'application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json';
const MAX_RESTARTS = 2;

export interface ListOptions {
  /** Reads from the watch cache, which may be behind. */
  cached?: boolean;
  /** `keeps` decides on the raw item, before anything is built for it. The JSON of whatever it keeps holds one of `words`. */
  filter?: { words: readonly string[]; keeps(raw: unknown): boolean } | undefined;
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
  let { cached } = options;
  const { filter } = options;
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
        return readList(body, (raw) => (filter?.keeps(raw) ?? true) && items.push(parse(raw, type)), filter?.words);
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
