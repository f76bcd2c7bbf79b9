import '../lab/loopback-only.ts';
import { parseArgs } from 'node:util';
import { type Bench, type Case, casesOf, reportOf, settingOf, spread, startBench, titleOf } from './harness.ts';
import { STORIES } from './stories/index.ts';

const { values: flags } = parseArgs({
  options: {
    seed: { type: 'string', default: '1' },
    stories: { type: 'string', default: Object.keys(STORIES).join() },
    only: { type: 'string', default: '' },
    'every-call': { type: 'boolean' },
    lanes: { type: 'string', default: '2' },
    minutes: { type: 'string', default: 'Infinity' },
  },
});
const deadline = Date.now() + Number(flags.minutes) * 60_000;
const benches = await Promise.all(Array.from({ length: Number(flags.lanes) }, startBench));

async function inLanes<T>(items: T[], play: (bench: Bench, item: T) => Promise<void>) {
  const queue = [...items];
  await Promise.all(
    benches.map(async (bench) => {
      for (let item = queue.shift(); item && Date.now() < deadline; item = queue.shift()) await play(bench, item);
    }),
  );
}

const cases: Case[] = [];
const tally: Record<string, Record<string, number>> = {};
await inLanes(flags.stories.split(','), async (bench, name) => {
  const trial = await bench.play(STORIES[name]);
  if (trial.referee.violations.length > 0) throw new Error(`${name} fails with no fault:\n${reportOf(trial)}`);
  const own = casesOf(STORIES[name], trial, flags.seed, flags['every-call']);
  const chosen = own.filter((entry) => new RegExp(flags.only).test(titleOf(entry)));
  const writes = trial.calls.filter(({ isWrite }) => isWrite).length;
  tally[name] = { calls: trial.calls.length, writes, cases: chosen.length, passed: 0, failed: 0, 'not reached': 0 };
  cases.push(...chosen);
});
console.table(tally);

await inLanes(spread(cases, flags.seed), async (bench, entry) => {
  const started = Date.now();
  let trial = await bench.play(entry.story, settingOf(entry));
  // How often a read is repeated depends on timing, and only its first time is sure to come.
  if (!trial.struck && trial.referee.violations.length === 0 && entry.point && !entry.isWrite)
    trial = await bench.play(entry.story, settingOf({ ...entry, point: { ...entry.point, nth: 1 } }));
  const verdict = trial.referee.violations.length > 0 ? 'failed' : trial.struck ? 'passed' : 'not reached';
  tally[entry.story.name][verdict]++;
  console.log(`${verdict}  ${titleOf(entry)}  (${Math.round((Date.now() - started) / 1000)} s)`);
  if (verdict === 'failed') console.log(reportOf(trial).replace(/^/gm, '    '));
});
console.table(tally);
await Promise.all(benches.map((bench) => bench.stop()));
process.exit(Object.values(tally).some(({ failed }) => failed > 0) ? 1 : 0);
