/**
 * Total readers for outside data. A path is dotted, and `[]` fans out over a list:
 * `spec.volumes[].name`. A value of the wrong type reads as missing.
 */
export type JsonObject = { [key: string]: unknown };

export function isObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

function child(parent: unknown, key: string): unknown {
  return isObject(parent) && Object.hasOwn(parent, key) ? parent[key] : undefined;
}

/** Nearly all paths are literals, and are read once for each of many objects. */
const MOST_PATHS = 2000;
const PATHS = new Map<string, Step[]>();

interface Step {
  segment: string;
  key: string;
  fansOut: boolean;
}

function stepsOf(path: string): Step[] {
  const known = PATHS.get(path);
  if (known) return known;
  const steps = path.split('.').map((segment) => {
    const fansOut = segment.endsWith('[]');
    return { segment, key: fansOut ? segment.slice(0, -2) : segment, fansOut };
  });
  if (PATHS.size < MOST_PATHS) PATHS.set(path, steps);
  return steps;
}

export function at(root: unknown, path: string): unknown {
  let value = root;
  for (const { segment } of stepsOf(path)) value = child(value, segment);
  return value;
}

export function text(root: unknown, path: string): string | undefined {
  const value = at(root, path);
  return typeof value === 'string' && value !== '' ? value : undefined;
}

export function count(root: unknown, path: string): number | undefined {
  const value = at(root, path);
  return typeof value === 'number' ? value : undefined;
}

export function time(root: unknown, path: string): number | undefined {
  const parsed = Date.parse(text(root, path) ?? '');
  return Number.isNaN(parsed) ? undefined : parsed;
}

export function values(root: unknown, path: string): unknown[] {
  let found: unknown[] = [root];
  for (const { key, fansOut } of stepsOf(path)) {
    const next: unknown[] = [];
    for (const parent of found) {
      const value = child(parent, key);
      if (!fansOut && value !== undefined && value !== null) next.push(value);
      if (fansOut && Array.isArray(value)) for (const element of value) next.push(element);
    }
    found = next;
  }
  return found;
}

export function texts(root: unknown, path: string): string[] {
  return values(root, path).filter((value) => typeof value === 'string');
}

export function objects(root: unknown, path: string): JsonObject[] {
  return values(root, path).filter(isObject);
}

export type TextMap = Readonly<Record<string, string>>;
const EMPTY: TextMap = Object.freeze({});

export function textMap(root: unknown, path: string): TextMap {
  const value = at(root, path);
  if (!isObject(value)) return EMPTY;
  if (Object.values(value).every((one) => typeof one === 'string')) return value as TextMap;
  return Object.fromEntries(
    Object.entries(value).filter((pair): pair is [string, string] => typeof pair[1] === 'string'),
  );
}

export function parseJson(source: string): unknown {
  try {
    return JSON.parse(source);
  } catch {
    return undefined;
  }
}

export interface PatchOperation {
  op: 'test' | 'add' | 'remove' | 'replace';
  path: string;
  value?: unknown;
}

export function pointer(...segments: (string | number)[]): string {
  return segments.map((segment) => `/${String(segment).replaceAll('~', '~0').replaceAll('/', '~1')}`).join('');
}

/** The fields whose value may have lost digits when it was parsed. */
export function roundedIn(value: unknown, path: string[] = []): string[] {
  if (typeof value === 'number') return Math.abs(value) > Number.MAX_SAFE_INTEGER ? [path.join('.')] : [];
  return Object.entries(typeof value === 'object' ? (value ?? {}) : {}).flatMap(([key, inner]) =>
    roundedIn(inner, [...path, key]),
  );
}
