import { loadAll, YAMLException } from 'js-yaml';
import { Failure } from '../../model/failure.ts';
import { isObject } from '../../model/json.ts';
import { redactYamlReason } from '../../model/redaction.ts';

const MAX_DEPTH = 200;
const MAX_ALIASES = 10_000;
const MAX_ALIASED_VALUES = 5_000_000;

export interface Document {
  value: unknown;
  /** Where it starts in its file. */
  line: number;
}

/** Whether a value stays within the limits once its aliases are written out. */
export function isBounded(root: unknown, maxValues: number): boolean {
  let budget = maxValues;
  const fits = (value: unknown, depth: number): boolean => {
    if (--budget < 0 || depth > MAX_DEPTH) return false;
    if (Array.isArray(value)) return value.every((item) => fits(item, depth + 1));
    if (isObject(value)) for (const key in value) if (!fits(value[key], depth + 1)) return false;
    return true;
  };
  return fits(root, 0);
}

/** Parses YAML or JSON. An error gives the line and never quotes it, since it may hold a secret. */
export function parseDocuments(source: string, file: string, nextStep: string, firstLine = 1): Document[] {
  let parsed: unknown[];
  try {
    parsed = loadAll(source, { maxDepth: MAX_DEPTH, maxAliases: MAX_ALIASES });
  } catch (cause) {
    if (!(cause instanceof YAMLException)) throw cause;
    const line = firstLine + (cause.mark?.line ?? 0);
    // The parser's own error holds the whole file, so it is not passed on as the cause.
    throw new Failure(`${file}, line ${line}: not valid YAML or JSON (${redactYamlReason(cause.reason)}).`, nextStep);
  }
  if (source.includes('*') && !isBounded(parsed, source.length + MAX_ALIASED_VALUES)) {
    throw new Failure(`${file}, line ${firstLine}: its YAML aliases expand beyond the limit.`, nextStep);
  }
  return parsed.filter((value) => value !== null && value !== undefined).map((value) => ({ value, line: firstLine }));
}
