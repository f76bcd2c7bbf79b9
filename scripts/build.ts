import { chmodSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { build } from 'esbuild';
import ts from 'typescript';
import { PROVIDERS } from '../src/providers/index.ts';

const outdir = process.env.CLOSEOUT_DIST ?? 'dist';
/** The library's whole public surface. Beside each other, these refer only to the providers' options. */
const DECLARED = ['library/index', 'library/types', 'model/output'];

function writeDeclaration(name: string, source: string): void {
  const { outputText } = ts.transpileDeclaration(source, {});
  mkdirSync(dirname(join(outdir, 'types', name)), { recursive: true });
  writeFileSync(join(outdir, 'types', `${name}.d.ts`), outputText.replaceAll(".ts';", ".js';"));
}

function writeDeclarations(): void {
  for (const name of DECLARED) writeDeclaration(name, readFileSync(`src/${name}.ts`, 'utf8'));
  const fields = PROVIDERS.flatMap(({ title, options }) =>
    Object.entries(options).map(([key, { description }]) => `/** ${title}: ${description}. */\n${key}?: string;`),
  );
  writeDeclaration('providers/index', `export interface ProviderOptions {\n${fields.join('\n')}\n}`);
}

/** Bundled code must come with its licences. */
function writeLicences(inputs: string[]): void {
  const folders = new Set(inputs.flatMap((input) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(input)?.[0] ?? []));
  const notices = [...folders].sort().map((folder) => {
    const { name, version, license } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
    const files = readdirSync(folder).filter((file) => /^(licen[cs]e|notice)/i.test(file));
    return [`${name} ${version} (${license})`, ...files.map((file) => readFileSync(join(folder, file), 'utf8'))].join(
      '\n\n',
    );
  });
  writeFileSync(join(outdir, 'THIRD-PARTY-LICENSES'), notices.join(`\n${'-'.repeat(80)}\n`));
}

rmSync(outdir, { recursive: true, force: true });
// Every dependency is bundled, so an install cannot drift to an SDK that has dropped Node 20.
// Splitting keeps each dynamic import out of start-up.
const { metafile } = await build({
  entryPoints: { closeout: 'src/cli/bin.ts', complete: 'src/cli/complete.ts', index: 'src/library/index.ts' },
  outdir,
  chunkNames: 'chunks/[name]-[hash]',
  bundle: true,
  splitting: true,
  metafile: true,
  format: 'esm',
  platform: 'node',
  target: 'node20',
  mainFields: ['module', 'main'],
  minifyWhitespace: true,
  minifySyntax: true,
  banner: {
    js: "import{createRequire as __createRequire}from'node:module';const require=__createRequire(import.meta.url);",
  },
  logLevel: 'warning',
});
for (const program of ['closeout', 'complete']) chmodSync(join(outdir, `${program}.js`), 0o755);
writeDeclarations();
writeLicences(Object.keys(metafile.inputs));
