import { isObject, type JsonObject } from '../../model/json.ts';
import { splitTypeName, type TypeName } from '../../model/ref.ts';

const REDACTED = '(redacted)';
const SENSITIVE =
  /passw|passphrase|secret|token|credential|private|cert|auth|key$|^values?$|^(args|env|headers|httpHeaders|parameters)$/i;
/** What says which object is meant, which is all that a rule takes from under a sensitive key. */
const NAMING = /^(name|namespace|kind|apiGroup|apiVersion|uid|[a-z]*SecretName|secretName)$/;
/** A name, a number or a time. Settings, scripts, keys and addresses with a password are not. */
const WORD = /^(?!.*\/\/[^/]*@)[\w.:/@*+-]{0,253}$/;
/** The rules read these whole, and they hold nothing but names. */
const KEPT_FIELDS = ['managedFields', 'labels', 'finalizers', 'ownerReferences', 'selector', 'conditions', 'taints'];
const KEPT_GROUPS = [
  'apiextensions.k8s.io',
  'admissionregistration.k8s.io',
  'rbac.authorization.k8s.io',
  'coordination.k8s.io',
];

function scrubbed(value: unknown, key: string, isSensitive: boolean): unknown {
  if (KEPT_FIELDS.includes(key)) return value;
  const hidden = isSensitive || SENSITIVE.test(key);
  if (Array.isArray(value))
    return (key === 'command' ? value.slice(0, 1) : value).map((item) => scrubbed(item, key, hidden));
  if (isObject(value))
    return Object.fromEntries(Object.entries(value).map(([name, child]) => [name, scrubbed(child, name, hidden)]));
  if (typeof value !== 'string') return hidden && typeof value === 'number' ? 0 : value;
  return WORD.test(value) && (!hidden || NAMING.test(key)) ? value : REDACTED;
}

/** A snapshot gets passed around, and people put secrets where they should not. So only what looks like a name is kept. */
export function redacted(type: TypeName, manifest: JsonObject): JsonObject {
  if (type === 'events' || KEPT_GROUPS.includes(splitTypeName(type).group)) return manifest;
  const { data: _data, binaryData: _binaryData, metadata, ...content } = manifest;
  const { annotations, ...identity } = isObject(metadata) ? metadata : {};
  const fields = Object.entries(content).map(([key, value]) => [key, scrubbed(value, key, false)]);
  const marks = Object.entries(isObject(annotations) ? annotations : {}).map(([key, value]) => [
    key,
    key.startsWith('closeout.dev/') ? value : scrubbed(value, key, false),
  ]);
  return { ...Object.fromEntries(fields), metadata: { ...identity, annotations: Object.fromEntries(marks) } };
}
