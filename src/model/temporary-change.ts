import { count, isObject, type JsonObject, objects, parseJson, text, texts, time } from './json.ts';
import type { KubeObject } from './object.ts';
import type { Ref } from './ref.ts';
import { rescueCommand } from './rescue.ts';

export const ANNOTATION_PREFIX = 'closeout.dev/opening-';

/** One constraint of a CRD's schema, lifted. */
export interface Relaxation {
  /** From `openAPIV3Schema` to the node that has it. */
  path: string[];
  /** `rule`, `required`, or a keyword that is taken out whole. */
  keyword: string;
  /** The rule, the required name, or the keyword's value. */
  original: unknown;
  /** For a rule: the CEL condition under which it no longer applies. */
  exemption?: string | undefined;
  /** For a required name: its place in the list. */
  index?: number | undefined;
}

/** What a temporary change does. Records store this. For a webhook the narrowest comes first, and the next two are for older servers. */
export type Bypass =
  | { via: 'match-condition'; webhook: string; expressions: string[] }
  | { via: 'selector'; webhook: string; field: 'namespaceSelector' | 'objectSelector'; key: string; values: string[] }
  | { via: 'failure-policy'; webhook: string }
  | { via: 'policy-condition'; expressions: string[] }
  /** `mark` stands in the schema's title until something replaces the schema. Release 0.1.0 made none. */
  | { via: 'schema'; version: string; edits: Relaxation[]; mark?: string | undefined }
  /** The namespace is missing. It is created again, and deleted afterwards. */
  | { via: 'namespace' }
  /** A workload has `to` replicas in place of `from`. */
  | { via: 'scale'; from: number; to: number; revival?: RevivalMark | undefined }
  /** The ConfigMap holds the object that is being rescued. */
  | { via: 'saved' }
  /** The dependent with this UID lacks these owner references. */
  | { via: 'detached'; uid: string; references: JsonObject[] }
  /** The volume has the reclaim policy Retain in place of this one. */
  | { via: 'retained'; policy: string }
  /** The object is closeout's own. `key` tells it from a copy elsewhere. */
  | { via: 'created'; key: string; revival: RevivalMark };

/** Says that a change is part of a controller's revival: for which finalizer, and since when. */
export interface RevivalMark {
  finalizer: string;
  since: number;
}

export function revivalOf(bypass: Bypass): RevivalMark | undefined {
  return 'revival' in bypass ? bypass.revival : undefined;
}

/** It is recorded on `blocker`, the object that it changes, so any later run can restore it. */
export interface TemporaryChange {
  blocker: Ref;
  /** The run's id, a dash and a number. */
  id: string;
  run: string;
  expires: number;
  bypass: Bypass;
  /** What it is for. Empty if there were too many to record, and then only the expiry ends it. */
  objects: Ref[];
  /** The field managers to whom an edited field goes back. */
  formerManagers: JsonObject[];
  /** The object whose rescue it shields. It then never expires, and only that rescue restores it. */
  rescue?: Ref | undefined;
}

/** What a fresh read shows of a temporary change, and who manages the object that it was made on. */
export interface Presence {
  /** `reverted`: its record is there without it. `absent`: neither is. */
  state: 'in-place' | 'reverted' | 'absent' | 'unknown';
  managers: string[];
}

/** A run's id sorts by time, and its changes are numbered in order. */
export function newestFirst(a: TemporaryChange, b: TemporaryChange): number {
  return a.run === b.run ? b.id.length - a.id.length || (a.id < b.id ? 1 : -1) : a.run < b.run ? 1 : -1;
}

/** It needs no journal, and neither resumes the run nor brings back what it removed. */
export function restoreCommand(run: string): string[] {
  return ['closeout', 'undo', run, '--temporary'];
}

export function restoreCommandFor({ run, rescue }: TemporaryChange): string[] {
  return rescue ? rescueCommand(rescue) : restoreCommand(run);
}

export function hasMatchConditions(minorVersion = Infinity): boolean {
  return minorVersion >= 28;
}

/** What the names of an exemption's matchConditions start with. */
export function conditionPrefix(id: string): string {
  return `closeout.dev/${id}.`;
}

/** How a matchCondition names an object that has no UID yet. */
export function creationKey({ kind, namespace, name }: Ref): string {
  return `${kind}/${namespace ?? ''}/${name}`;
}

export function recordAnnotation(id: string): string {
  return ANNOTATION_PREFIX + id;
}

export function encodeRecord({ run, expires, bypass, objects, formerManagers, rescue }: TemporaryChange): string {
  // The expressions stand on the webhook or policy already, and may be larger than an annotation can be.
  const recorded = 'expressions' in bypass ? { ...bypass, expressions: [] } : bypass;
  const expiry = new Date(expires).toISOString();
  // A release that knows no rescue would lift a shield once it had expired, but leaves another version alone.
  const formatVersion = rescue ? 2 : 1;
  return JSON.stringify({ formatVersion, run, expires: expiry, bypass: recorded, objects, formerManagers, rescue });
}

function decodeRelaxation(raw: JsonObject): Relaxation {
  const keyword = text(raw, 'keyword') ?? '';
  return {
    path: texts(raw, 'path[]'),
    keyword,
    original: raw.original,
    exemption: text(raw, 'exemption'),
    index: count(raw, 'index'),
  };
}

function decodeBypass(raw: unknown): Bypass | undefined {
  const via = text(raw, 'via');
  const webhook = text(raw, 'webhook');
  const [field, key] = [text(raw, 'field'), text(raw, 'key')];
  if (via === 'namespace' || via === 'saved') return { via };
  if (via === 'detached') return { via, uid: text(raw, 'uid') ?? '', references: objects(raw, 'references[]') };
  if (via === 'retained') return { via, policy: text(raw, 'policy') ?? 'Retain' };
  const [finalizer, since] = [text(raw, 'revival.finalizer'), count(raw, 'revival.since')];
  const revival = finalizer && since !== undefined ? { finalizer, since } : undefined;
  const [from, to] = [count(raw, 'from'), count(raw, 'to')];
  if (via === 'scale') return from === undefined || to === undefined ? undefined : { via, from, to, revival };
  if (via === 'created') return key && revival ? { via, key, revival } : undefined;
  if (via === 'policy-condition') return { via, expressions: [] };
  if (via === 'schema')
    return {
      via,
      version: text(raw, 'version') ?? '',
      edits: objects(raw, 'edits[]').map(decodeRelaxation),
      mark: text(raw, 'mark'),
    };
  if (!webhook) return undefined;
  if (via === 'match-condition') return { via, webhook, expressions: [] };
  if (via === 'failure-policy') return { via, webhook };
  if (via !== 'selector' || !key || (field !== 'namespaceSelector' && field !== 'objectSelector')) return undefined;
  return { via, webhook, field, key, values: texts(raw, 'values[]') };
}

/** Anyone who may annotate an object can write a record, so it may name nothing that a request could ask for. */
function decodeRef(raw: JsonObject): Ref | undefined {
  const field = (key: string): string => text(raw, key) ?? '';
  const isWellFormed = /^(\w[\w.-]*\/)?\w[\w-]*$/.test(field('apiVersion')) && /^\w[\w-]*$/.test(field('kind'));
  if (!isWellFormed || !field('type') || !field('name')) return undefined;
  return {
    type: field('type'),
    apiVersion: field('apiVersion'),
    kind: field('kind'),
    namespace: text(raw, 'namespace'),
    name: field('name'),
    uid: field('uid'),
  };
}

/** The temporary changes that are recorded on an object. One in a format that this release does not know is left to its writer. */
export function temporaryChangesOn(blocker: KubeObject): TemporaryChange[] {
  return Object.entries(blocker.annotations).flatMap(([key, value]): TemporaryChange[] => {
    const raw = key.startsWith(ANNOTATION_PREFIX) ? parseJson(value) : undefined;
    if (!isObject(raw)) return [];
    const rescue = raw.formatVersion === 2 && isObject(raw.rescue) ? decodeRef(raw.rescue) : undefined;
    if (raw.formatVersion !== 1 && !rescue) return [];
    const [bypass, run, expires] = [decodeBypass(raw.bypass), text(raw, 'run'), time(raw, 'expires')];
    if (!bypass || !run || expires === undefined) return [];
    if (!rescue && ['saved', 'detached', 'retained'].includes(bypass.via)) return [];
    const id = key.slice(ANNOTATION_PREFIX.length);
    const formerManagers = objects(raw, 'formerManagers[]');
    const refs = objects(raw, 'objects[]').map(decodeRef);
    // A part of the list could end the change while the rest still need it.
    const served = refs.every((ref) => ref !== undefined) ? refs : [];
    return [{ blocker, id, run, expires, bypass, objects: served, formerManagers, ...(rescue && { rescue }) }];
  });
}
