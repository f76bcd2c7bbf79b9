import { indexBy } from './collections.ts';
import { at, type JsonObject, objects, type TextMap, text } from './json.ts';
import { type Ref, targetKey } from './ref.ts';

export interface OwnerReference {
  apiVersion: string;
  kind: string;
  name: string;
  uid: string;
  blocksDeletion: boolean;
}

export interface KubeObject extends Ref {
  /** Its resourceVersion. */
  version?: string | undefined;
  createdAt?: number | undefined;
  /** When the grace period ends, so it may lie in the future. */
  deletedAt?: number | undefined;
  labels: TextMap;
  annotations: TextMap;
  finalizers: readonly string[];
  owners: readonly OwnerReference[];
  /** The whole object without secret values. Missing where only metadata was read. */
  body?: JsonObject | undefined;
}

export type WholeObject = KubeObject & { body: JsonObject };

export function isWhole(object: KubeObject): object is WholeObject {
  return object.body !== undefined;
}

export function isDeleting(object: KubeObject): boolean {
  return object.deletedAt !== undefined;
}

/** A manifest has no UID, yet the graph needs one. This one can never match a real object. */
export function standInUid(object: Pick<Ref, 'type' | 'namespace' | 'name'>): string {
  return `unknown:${targetKey(object)}`;
}

export function hasRealUid(ref: Ref): boolean {
  return !ref.uid.startsWith('unknown:');
}

export function condition(object: KubeObject, type: string): JsonObject | undefined {
  return objects(object.body, 'status.conditions[]').find((entry) => at(entry, 'type') === type);
}

export function isConditionTrue(object: KubeObject, type: string): boolean {
  return text(condition(object, type), 'status') === 'True';
}

/** An object of which only the name is known. */
export function standIn(ref: Omit<Ref, 'uid'>): KubeObject {
  return { ...ref, uid: standInUid(ref), labels: {}, annotations: {}, finalizers: [], owners: [] };
}

/** For a UID, those of the objects that name it as an owner. */
export function dependentsAmong(objects: Iterable<KubeObject>): (uid: string) => KubeObject[] {
  return indexBy(objects, ({ owners }) => owners.map(({ uid }) => uid));
}
