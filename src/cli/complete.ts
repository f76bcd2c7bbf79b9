#!/usr/bin/env node
import { candidatesFor } from './completion.ts';

/** It runs at every Tab, so a slow cluster gets no answer rather than a frozen shell. */
const TIME_LIMIT = 3000;
const NO_FILES = ':4\n';

const timeout = new Promise<string[]>((done) =>
  setTimeout(done, Number(process.env.CLOSEOUT_COMPLETION_MS) || TIME_LIMIT, []),
);
const candidates = await Promise.race([candidatesFor(process.argv.slice(2), process.env).catch(() => []), timeout]);
process.stdout.write(
  candidates === undefined ? ':0\n' : candidates.map((line) => `${line}\n`).join('') + NO_FILES,
  () => process.exit(),
);
