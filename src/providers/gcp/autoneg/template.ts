import { createHash } from 'node:crypto';

const LONGEST_NAME = 63;
const HASH_LENGTH = 8;

export function shortHash(source: string): string {
  return createHash('sha256').update(source).digest('hex').slice(0, HASH_LENGTH);
}

/** Each field loses in proportion to its length, and what that leaves over goes to the first ones. */
function fitted(fields: string[], budget: number): string[] {
  const total = fields.join('').length;
  if (total <= budget) return fields;
  const lengths = fields.map(({ length }) => length - Math.floor((length * (total - budget)) / total) - 1);
  const spare = budget - lengths.reduce((sum, length) => sum + length, 0);
  return fields.map((field, n) => field.slice(0, (lengths[n] ?? 0) + (n < spare ? 1 : 0)));
}

/** The name that autoneg gives a backend service, from a template such as `{name}-{port}`. */
export function nameFromTemplate(template: string, namespace: string, name: string, port: string): string {
  const values: Record<string, string> = { '{namespace}': namespace, '{name}': name, '{port}': port };
  const tokens = template.split('-');
  const fields = tokens.flatMap((token) => values[token] ?? []);
  const kept = fitted(fields, LONGEST_NAME - HASH_LENGTH * (tokens.length - fields.length) - (tokens.length - 1));
  return tokens
    .map((token) => (token === '{hash}' ? shortHash(`${namespace};${name};${port}`) : kept.shift()))
    .join('-');
}
