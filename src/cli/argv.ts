import type { Option } from 'commander';
import { Failure } from '../model/failure.ts';

/** A flag with its value, or one other word. */
export interface Word {
  option: Option | undefined;
  words: string[];
}

const SWITCH_VALUES: Record<string, boolean> = { true: true, false: false };
const DRY_RUN_VALUES: Record<string, boolean> = { ...SWITCH_VALUES, server: true, client: true, none: false };

function switchFrom(option: Option, value: string): boolean {
  const values = option.long === '--dry-run' ? DRY_RUN_VALUES : SWITCH_VALUES;
  if (Object.hasOwn(values, value.toLowerCase())) return values[value.toLowerCase()] === true;
  throw new Failure(`"${value}" is not a value for ${option.long}.`, `Give one of: ${Object.keys(values).join(', ')}.`);
}

/**
 * Rewrites kubectl's spellings (`-n=shop`, `-nshop`, `-An`, `--all=true`, `--dry-run=server`) into
 * one form. No flag has an optional value, so `--dry-run ns/x` cannot swallow its target.
 */
export function normalise(argv: readonly string[], options: readonly Option[]): Word[] {
  const rest = [...argv];
  let result: Word[] = [];
  for (let word = rest.shift(); word !== undefined; word = rest.shift()) {
    if (word === '--') return [...result, ...[word, ...rest].map((other) => ({ option: undefined, words: [other] }))];
    // Go's flag package, which controllers use, takes long names after one dash too.
    if (/^-[a-z][a-z-]+(=|$)/.test(word) && options.some(({ long }) => long === `-${word?.split('=')[0]}`))
      word = `-${word}`;
    const [, name, attached] = /^(--[^=]+|-[^-])(.*)$/s.exec(word) ?? [];
    const option = name === undefined ? undefined : options.find(({ long, short }) => long === name || short === name);
    if (!option || name === undefined) result.push({ option: undefined, words: [word] });
    else if (option.required) {
      const value = attached ? attached.replace(/^=/, '') : rest.shift();
      if (value === undefined || (!attached && /^--?[a-zA-Z]/.test(value)))
        throw new Failure(`${name} needs a value.`, `Write: ${option.flags}`);
      result.push({
        option,
        words: value.startsWith('-') && value !== '-' ? [`${option.long}=${value}`] : [name, value],
      });
    } else if (attached?.startsWith('=')) {
      result = result.filter((earlier) => earlier.option !== option);
      const negation = `--no-${name.slice(2)}`;
      if (switchFrom(option, attached.slice(1))) result.push({ option, words: [name] });
      else if (options.some(({ long }) => long === negation)) result.push({ option, words: [negation] });
    } else {
      result.push({ option, words: [name] });
      if (attached) rest.unshift(`-${attached}`);
    }
  }
  return result;
}
