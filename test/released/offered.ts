import { readdirSync, readFileSync } from 'node:fs';
import type { Option } from 'commander';
import { COMMANDS } from '../../src/cli/definitions.ts';
import { globalFlags } from '../../src/cli/flags.ts';

/** Each way to write a flag: `-n <>`, `--yes`, `--output=json`. */
function spellings(options: Option[]): string[] {
  return options.flatMap(({ long, short, required, argChoices = [] }) => [
    ...[long, short].flatMap((name) => (name ? `${name}${required ? ' <>' : ''}` : [])),
    ...argChoices.map((choice) => `${long}=${choice}`),
  ]);
}

function metrics(): string[] {
  const files = readdirSync('src/controller', { recursive: true }).filter((name) => String(name).endsWith('.ts'));
  const source = files.map((name) => readFileSync(`src/controller/${name}`, 'utf8')).join('\n');
  const names = [...source.matchAll(/'closeout_(\w+)'|(?:gauge|named)\(\s*'(?!closeout_)(\w+)'/g)].map(
    ([, whole, part]) => whole ?? part,
  );
  return [...new Set(names)].map((name) => `closeout_${name}`).sort();
}

/** What this build offers to programs, in the form in which a release's is kept. */
export async function offered() {
  const manifest = JSON.parse(readFileSync('package.json', 'utf8'));
  return {
    programs: Object.keys(manifest.bin),
    entryPoints: Object.keys(manifest.exports),
    exports: Object.keys(await import('../../src/library/index.ts')),
    metrics: metrics(),
    flags: {
      global: spellings(globalFlags()),
      ...Object.fromEntries(COMMANDS.map(({ name, flags }) => [name, spellings(flags())])),
    },
    requiredFlags: COMMANDS.flatMap(({ name, flags }) =>
      flags().flatMap(({ mandatory, long }) => (mandatory ? `${name} ${long}` : [])),
    ),
  };
}
