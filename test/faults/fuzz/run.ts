import { writeFileSync } from 'node:fs';
import { parseArgs } from 'node:util';
import fc from 'fast-check';
import { Failure } from '../../../src/model/failure.ts';
import { damaged } from './inputs.ts';
import { TARGETS } from './targets.ts';

/** Processor time for one input, which a busy machine does not inflate. */
const MOST_SECONDS = 3;

const { values: flags, positionals: names } = parseArgs({
  allowPositionals: true,
  options: {
    seed: { type: 'string', default: '1' },
    runs: { type: 'string', default: '150' },
    save: { type: 'string' },
  },
});

const abridged = (input: string) =>
  JSON.stringify(input.replace(/(.{1,12}?)\1{50,}/gs, (all, unit) => `⟨${unit}×${all.length / unit.length}⟩`)).slice(
    0,
    2000,
  );

for (const name of names.length > 0 ? names : Object.keys(TARGETS)) {
  const { samples, read } = TARGETS[name];
  // A sample that is refused would leave all behind the refusal untried.
  for (const sample of samples) await read(typeof sample === 'string' ? sample : JSON.stringify(sample));
  const property = fc.asyncProperty(damaged(samples), async (input) => {
    if (flags.save) writeFileSync(flags.save, input);
    const before = process.cpuUsage();
    try {
      await read(input);
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
    }
    const seconds = process.cpuUsage(before).user / 1e6;
    if (seconds > MOST_SECONDS) throw new Error(`It took ${seconds.toFixed(1)} s.`);
  });
  const result = await fc.check(property, {
    seed: Number(flags.seed),
    numRuns: Number(flags.runs),
    endOnFailure: true,
  });
  console.log(`${result.failed ? 'failed' : 'passed'}  ${name}, ${result.numRuns} inputs`);
  if (!result.failed) continue;
  console.log(
    `  ${abridged(result.counterexample?.[0] ?? '')}\n  ${String(result.errorInstance?.stack).slice(0, 900)}`,
  );
  process.exitCode = 1;
}
