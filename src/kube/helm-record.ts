import { gunzipSync } from 'node:zlib';
import { constructFromEvents } from 'js-yaml';
import type { ChartObject, DeleteHook, ReleaseContent } from '../model/helm-release.ts';
import { at, type JsonObject, objects, text, texts, time } from '../model/json.ts';
import type { TypeName } from '../model/ref.ts';
import { leniently } from './files/documents.ts';
import { yamlSchema } from './files/yaml-schema.ts';

const MAX_BYTES = 64 * 1024 * 1024;
const MAX_MERGED = 1_000_000;
const DELETE_EVENTS = ['pre-delete', 'post-delete'] as const;

type Parser = (manifest: string) => unknown[];

/** All the manifests of a record share its limits. */
function recordParser(): Parser {
  let [merged, reparsed] = [0, 0];
  // Helm follows `<<`, which can give an object its name, namespace or policy.
  const schema = yamlSchema('YAML 1.2', (keys) => {
    merged += keys;
    if (merged > MAX_MERGED) throw new Error('Too many merged keys.');
  });
  const parse = (written: string): unknown[] => {
    const { events, source, parses } = leniently(written);
    reparsed += (parses - 1) * source.length;
    if (reparsed > MAX_BYTES) throw new Error('Too many under-indented lines.');
    return constructFromEvents(events, { source, json: true, schema });
  };
  return (manifest) =>
    manifest
      .split(/^---/m)
      .filter((source) => /^\s*[^\s#]/m.test(source))
      .flatMap(parse);
}

/** An item of a typed list, such as a RoleList, need not repeat its kind. */
function itemsOf(list: unknown): JsonObject[] {
  const implied = { apiVersion: text(list, 'apiVersion'), kind: text(list, 'kind')?.replace(/List$/, '') };
  return objects(list, 'items[]').map((item) =>
    text(item, 'kind') || text(item, 'apiVersion') ? item : { ...item, ...implied },
  );
}

/** Helm looks for it on the document, and not on the items of a List. One with no value counts. */
function hasPolicy(document: unknown): boolean {
  return Object.hasOwn(Object(at(document, 'metadata.annotations')), 'helm.sh/resource-policy');
}

function identityOf(document: unknown): ChartObject[] {
  if (Array.isArray(at(document, 'items'))) return itemsOf(document).flatMap(identityOf);
  const [apiVersion, kind, name] = ['apiVersion', 'kind', 'metadata.name'].map((path) => text(document, path));
  return apiVersion && kind && name
    ? [{ apiVersion, kind, name, namespace: text(document, 'metadata.namespace') }]
    : [];
}

function hooksOf(hook: unknown, documentsOf: Parser): DeleteHook[] {
  const event = DELETE_EVENTS.find((one) => texts(hook, 'events[]').includes(one));
  if (!event) return [];
  // Helm stores a hook as running before it starts it, and does not store its failure.
  const isUnfinished = ['Running', 'Failed', 'Unknown'].includes(text(hook, 'last_run.phase') ?? '');
  const unfinishedSince = isUnfinished ? time(hook, 'last_run.started_at') : undefined;
  return documentsOf(text(hook, 'manifest') ?? '')
    .flatMap(identityOf)
    .map((object) => ({ ...object, event, unfinishedSince }));
}

/** Only kinds and names leave here. Undefined if it is no record of Helm's. */
export function parseRecord(raw: unknown, type: TypeName): ReleaseContent | undefined {
  const stored = text(raw, 'data.release') ?? '';
  const bytes = Buffer.from(type === 'secrets' ? Buffer.from(stored, 'base64').toString() : stored, 'base64');
  try {
    const isZipped = bytes[0] === 0x1f && bytes[1] === 0x8b;
    const release: unknown = JSON.parse(String(isZipped ? gunzipSync(bytes, { maxOutputLength: MAX_BYTES }) : bytes));
    const documentsOf = recordParser();
    return {
      namespace: text(release, 'namespace'),
      objects: documentsOf(text(release, 'manifest') ?? '')
        .filter((document) => !hasPolicy(document))
        .flatMap(identityOf),
      hooks: objects(release, 'hooks[]').flatMap((hook) => hooksOf(hook, documentsOf)),
    };
  } catch {
    // A parser's error quotes its input.
    return undefined;
  }
}
