import { constructFromEvents, parseEvents, YAMLException } from 'js-yaml';
import { Failure } from '../../model/failure.ts';
import { isObject, parseJson } from '../../model/json.ts';
import { redactYamlReason } from '../../model/redaction.ts';
import { type Limits, MIB } from './limits.ts';
import { type Dialect, yamlSchema } from './yaml-schema.ts';

const MAX_DEPTH = 200;
const MAX_ALIASES = 10_000;
const MAX_ALIASED_VALUES = 5_000_000;
/** Each line that is indented for the parser costs another parse. */
const MAX_INDENTED_LINES = 1000;
const MAX_REPARSED = 32 * MIB;
const DEEP_INDENT = ' '.repeat(100);

export interface Document {
  value: unknown;
  /** Where it starts in its file. */
  line: number;
}

export type FileDocument = Document & { file: string };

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

/** JSON values that follow each other, as `jq` or `kubectl get --raw` leaves them. */
export function adjoiningJson(source: string): unknown[] | undefined {
  if (!/^\s*\{/.test(source)) return undefined;
  const values: unknown[] = [];
  let [depth, start, isInString] = [0, 0, false];
  for (let index = 0; index < source.length; index++) {
    const character = source[index];
    if (isInString) {
      if (character === '\\') index++;
      else if (character === '"') isInString = false;
    } else if (character === '"') isInString = true;
    else if (character === '{') depth++;
    else if (character === '}' && --depth === 0) {
      const value = parseJson(source.slice(start, index + 1));
      if (value === undefined) return undefined;
      values.push(value);
      start = index + 1;
    }
  }
  return source.slice(start).trim() === '' ? values : undefined;
}

/** Within brackets and quotes, indentation means nothing. kubectl takes any, while js-yaml wants more than the key's. */
export function leniently(written: string): { source: string; events: ReturnType<typeof parseEvents>; parses: number } {
  for (let [source, parses] = [written, 1]; ; parses++) {
    try {
      return { source, events: parseEvents(source, { maxDepth: MAX_DEPTH }), parses };
    } catch (error) {
      const isShallow = error instanceof YAMLException && error.reason === 'deficient indentation';
      if (!isShallow || !error.mark || parses > MAX_INDENTED_LINES || parses * source.length > MAX_REPARSED)
        throw error;
      const start = error.mark.position - error.mark.column;
      // At the end of the text, the bracket or quote was never closed.
      if (error.mark.position >= source.length) throw error;
      source = source.slice(0, start) + DEEP_INDENT + source.slice(start);
    }
  }
}

/** Parses the YAML or JSON of one file. An error gives the line and never quotes it, since it may hold a secret. */
export function yamlParser(
  file: string,
  nextStep: string,
  limits: Limits,
  dialect: Dialect,
): (source: string, firstLine?: number) => Document[] {
  const schema = yamlSchema(dialect, (keys) => limits.countMerged(keys, file));
  return (source, firstLine = 1) => {
    limits.countYaml(source, file);
    let parsed: unknown[];
    try {
      const { events, source: indented } = leniently(source);
      parsed = constructFromEvents(events, { source: indented, schema, maxAliases: MAX_ALIASES });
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
  };
}
