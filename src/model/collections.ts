export type NonEmpty<T> = [T, ...T[]];

export function isNonEmpty<T>(items: T[]): items is NonEmpty<T> {
  return items.length > 0;
}

export function groupBy<T>(items: Iterable<T>, keyOf: (item: T) => string): Map<string, [T, ...T[]]> {
  const groups = new Map<string, [T, ...T[]]>();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return groups;
}

export function uniqueBy<T>(items: Iterable<T>, keyOf: (item: T) => string): T[] {
  return [...groupBy(items, keyOf).values()].map(([first]) => first);
}

export function unique<T>(items: Iterable<T>): T[] {
  return [...new Set(items)];
}

export function sortBy<T>(items: Iterable<T>, keyOf: (item: T) => string): T[] {
  return [...items]
    .map((item) => ({ item, key: keyOf(item) }))
    .sort((a, b) => Number(a.key > b.key) - Number(a.key < b.key))
    .map(({ item }) => item);
}

export function chunks<T>(items: readonly T[], size: number): T[][] {
  return Array.from({ length: Math.ceil(items.length / size) }, (_, n) => items.slice(n * size, (n + 1) * size));
}

/** Everything that `next` leads to, the starts included. Iterative, so depth and cycles are harmless. */
export function reachable<T>(starts: Iterable<T>, next: (item: T) => Iterable<T>): Set<T> {
  const seen = new Set(starts);
  for (const item of seen) for (const following of next(item)) seen.add(following);
  return seen;
}

export function cached<T>(cache: Map<string, T>, key: string, compute: () => T): T {
  if (!cache.has(key)) cache.set(key, compute());
  return cache.get(key) as T;
}

/** `*` stands for any run of characters. */
export function matchesGlob(pattern: string, value: string): boolean {
  if (!pattern.includes('*')) return pattern === value;
  const [head = '', ...rest] = pattern.split('*');
  const tail = rest.pop() ?? '';
  if (!value.startsWith(head)) return false;
  let position = head.length;
  for (const part of rest) {
    const found = value.indexOf(part, position);
    if (found < 0) return false;
    position = found + part.length;
  }
  return value.length - position >= tail.length && value.endsWith(tail);
}

/** A look-up for items that each have any number of keys. */
export function indexBy<T>(items: Iterable<T>, keysOf: (item: T) => Iterable<string>): (key: string) => T[] {
  const index = new Map<string, T[]>();
  for (const item of items) for (const key of keysOf(item)) cached(index, key, () => []).push(item);
  return (key) => index.get(key) ?? [];
}

/** Of keys that all wait for another, those in a cycle that waits for nothing outside itself. */
function firstCycles(keys: readonly string[], waitsFor: (key: string) => string[]): Set<string> {
  const waiters = indexBy(keys, waitsFor);
  const rootOf = new Map<string, string>();
  const unplaced = (key: string): string[] => waiters(key).filter((one) => !rootOf.has(one));
  for (const key of keys) if (!rootOf.has(key)) for (const one of reachable([key], unplaced)) rootOf.set(one, key);
  return new Set(
    unique(rootOf.values()).flatMap((root) => {
      const awaited = [...reachable([root], waitsFor)];
      return awaited.every((key) => rootOf.get(key) === root) ? awaited : [];
    }),
  );
}

/** Peels off, again and again, what waits for nothing that is left. A cycle comes together, before what waits for it. */
export function layers<T>(
  items: readonly T[],
  keyOf: (item: T) => string,
  waitsFor: (item: T) => readonly string[],
): T[][] {
  const found: T[][] = [];
  for (const left = new Map(items.map((item) => [keyOf(item), item])); left.size > 0; ) {
    const free = [...left].filter(([key, item]) => !waitsFor(item).some((other) => other !== key && left.has(other)));
    const next = (key: string): string[] => waitsFor(left.get(key) as T).filter((other) => left.has(other));
    const cycles = free.length > 0 ? undefined : firstCycles([...left.keys()], next);
    const layer = cycles ? [...left].filter(([key]) => cycles.has(key)) : free;
    for (const [key] of layer) left.delete(key);
    found.push(layer.map(([, item]) => item));
  }
  return found;
}
