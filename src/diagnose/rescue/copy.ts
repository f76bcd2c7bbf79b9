import { type Fact, present } from '../../model/fact.ts';
import { at, isObject, type JsonObject, parseJson, text, textMap } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import { redactAnnotations } from '../../model/redaction.ts';
import { type Ref, splitApiVersion, splitTypeName, type Target } from '../../model/ref.ts';
import { COPY_FORMAT, type CopyNote, copyOf } from '../../model/rescue.ts';
import type { TemporaryChange } from '../../model/temporary-change.ts';
import type { View } from '../view.ts';

export interface Copy {
  holder: KubeObject;
  original: Ref;
  /** As the API server sent it, with nothing left out. */
  manifest: JsonObject;
}

/** A copy of any other object than the one that the user named is never used. */
export function savedCopy(view: View, target: Target): Fact<Copy> {
  const fact = view.object(copyOf(target));
  if (fact.state !== 'present') return fact;
  const holder = fact.value;
  const unreadable = (detail: string): Fact<Copy> => ({
    state: 'unknown',
    gap: { resource: 'configmaps', namespace: holder.namespace, reason: 'unreadable', detail },
  });
  const format = text(holder.body, 'data.formatVersion');
  if (format && format !== COPY_FORMAT) return unreadable(`${holder.name} was written by a newer closeout`);
  const manifest = parseJson(text(holder.body, 'data.object') ?? '');
  const [apiVersion = '', kind = '', uid, name, namespace] = [
    ...['apiVersion', 'kind'],
    ...['metadata.uid', 'metadata.name', 'metadata.namespace'],
  ].map((path) => text(manifest, path));
  const isOfTarget =
    name === target.name &&
    namespace === target.namespace &&
    kind === view.type(target.type)?.kind &&
    splitApiVersion(apiVersion).group === splitTypeName(target.type).group;
  if (!format || !isObject(manifest) || !uid || !isOfTarget) return unreadable(`${holder.name} holds no copy of it`);
  return present({ holder, manifest, original: { type: target.type, apiVersion, kind, namespace, name, uid } });
}

export function hasNote(copy: Copy | undefined, note: CopyNote): boolean {
  return copy !== undefined && text(copy.holder.body, `data.${note}`) === copy.original.uid;
}

/** A tenant can forge a shield, so the copy decides. For a user who may not read that, any shield will do. */
export function openRescuesAmong(view: View, changes: readonly TemporaryChange[]): Ref[] {
  return changes.flatMap(({ rescue, bypass }) =>
    rescue && (bypass.via === 'saved' || view.aside.object(copyOf(rescue)).state === 'unknown') ? rescue : [],
  );
}

/** The API server sends keys in one order. Conditions are left out, as they may never stop changing. */
export function isCopyOf({ manifest }: Copy, object: KubeObject): boolean {
  const contentOf = ({ metadata, status, ...fields }: JsonObject): unknown[] => [
    fields,
    { ...(isObject(status) ? status : {}), conditions: undefined },
    ...['uid', 'labels', 'ownerReferences'].map((key) => at(metadata, key)),
    { ...redactAnnotations(object.type, textMap(metadata, 'annotations')) },
  ];
  return JSON.stringify(contentOf(manifest)) === JSON.stringify(contentOf(object.body ?? {}));
}
