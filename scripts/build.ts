import { chmodSync, rmSync } from 'node:fs';
import { build } from 'esbuild';

const outdir = process.env.CLOSEOUT_DIST ?? 'dist';
rmSync(outdir, { recursive: true, force: true });

// Every dependency is bundled, so an install cannot drift to an SDK that has dropped Node 20.
// Splitting keeps each dynamic import out of start-up.
await build({
  entryPoints: { closeout: 'src/cli/bin.ts' },
  outdir,
  chunkNames: 'chunks/[name]-[hash]',
  bundle: true,
  splitting: true,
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
chmodSync(`${outdir}/closeout.js`, 0o755);
