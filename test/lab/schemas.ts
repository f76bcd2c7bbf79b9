import { readFileSync } from 'node:fs';
import Ajv from 'ajv';

/** The field by which each output is known. */
const SCHEMAS = {
  stuck: 'diagnosis',
  contexts: 'fleet',
  steps: 'result',
  harmless: 'check',
  orphans: 'orphans',
  runs: 'history',
  clusters: 'clusters',
};
const ajv = new Ajv();

/** Every JSON output that a test reads is held against its published schema, here with no room for a field that it lacks. */
export function validated<T extends object>(output: T): T {
  const name = Object.entries(SCHEMAS).find(([field]) => field in output)?.[1] ?? 'unknown';
  if (!ajv.getSchema(name)) {
    const closed = (_: string, node: { type?: unknown } | null) =>
      node?.type === 'object' ? { ...node, additionalProperties: false } : node;
    ajv.addSchema(JSON.parse(readFileSync(`schemas/${name}.json`, 'utf8'), closed), name);
  }
  if (!ajv.validate(name, output))
    throw new Error(`The output breaks schemas/${name}.json: ${JSON.stringify(ajv.errors)}`);
  return output;
}
