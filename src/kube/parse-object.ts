import { at, isObject, type JsonObject, objects, type TextMap, text, textMap, texts, time } from '../model/json.ts';
import { type KubeObject, type OwnerReference, standInUid } from '../model/object.ts';
import type { ResourceType } from '../model/ref.ts';

type TypeInfo = Pick<ResourceType, 'name' | 'apiVersion' | 'kind' | 'namespaced'>;

/** These annotations hold a copy of the whole object, Secret values included. */
const COPIES_OF_THE_OBJECT = [
  'kubectl.kubernetes.io/last-applied-configuration',
  'kapp.k14s.io/original',
  'kapp.k14s.io/original-diff',
  'objectset.rio.cattle.io/applied',
  'banzaicloud.com/last-applied',
  'openshift.io/token-secret.value',
];

const NONE: readonly never[] = Object.freeze([]);

function safeAnnotations(metadata: unknown, type: TypeInfo): TextMap {
  const annotations = textMap(metadata, 'annotations');
  // Any tool may copy a Secret into an annotation of its own, so of these only short ones are kept.
  const isSafe = ([key, value]: [string, string]): boolean =>
    !COPIES_OF_THE_OBJECT.includes(key) && (type.name !== 'secrets' || (value.length <= 253 && !/[{\n]/.test(value)));
  const entries = Object.entries(annotations);
  return entries.every(isSafe) ? annotations : Object.fromEntries(entries.filter(isSafe));
}

function parseOwner(raw: JsonObject): OwnerReference {
  return {
    apiVersion: text(raw, 'apiVersion') ?? '',
    kind: text(raw, 'kind') ?? '',
    name: text(raw, 'name') ?? '',
    uid: text(raw, 'uid') ?? '',
    blocksDeletion: raw.blockOwnerDeletion === true,
  };
}

export function parseMetadata(raw: unknown, type: TypeInfo): KubeObject {
  const metadata = at(raw, 'metadata');
  const name = text(metadata, 'name') ?? '';
  const namespace = type.namespaced ? text(metadata, 'namespace') : undefined;
  return {
    type: type.name,
    apiVersion: type.apiVersion,
    kind: type.kind,
    namespace,
    name,
    uid: text(metadata, 'uid') ?? standInUid({ type: type.name, namespace, name }),
    version: text(metadata, 'resourceVersion'),
    createdAt: time(metadata, 'creationTimestamp'),
    deletedAt: time(metadata, 'deletionTimestamp'),
    labels: textMap(metadata, 'labels'),
    annotations: safeAnnotations(metadata, type),
    finalizers: at(metadata, 'finalizers') ? texts(metadata, 'finalizers[]') : NONE,
    owners: at(metadata, 'ownerReferences') ? objects(metadata, 'ownerReferences[]').map(parseOwner) : NONE,
  };
}

/** Every object enters the program here, and a Secret's values stop here. */
export function parseObject(raw: unknown, type: TypeInfo): KubeObject {
  const object = parseMetadata(raw, type);
  const fields = isObject(raw) ? raw : {};
  const metadata = { ...(isObject(fields.metadata) ? fields.metadata : {}) };
  if (Object.keys(object.annotations).length > 0) metadata.annotations = object.annotations;
  else delete metadata.annotations;
  const content = type.name === 'secrets' ? { type: fields.type } : fields;
  object.body = { ...content, apiVersion: type.apiVersion, kind: type.kind, metadata };
  return object;
}
