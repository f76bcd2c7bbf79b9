// npm run build && npx tsx bench/side-by-side.ts OTHER_DIST [ROUNDS]. Times `finish` of 5,000 objects with both builds.
import { resolve } from 'node:path';
import { BUILT_COMMAND } from '../test/lab/cli.ts';
import { startControlPlane } from '../test/lab/control-plane.ts';
import { Kit } from '../test/lab/kit.ts';
import { findPrograms, HOW_TO_GET_PROGRAMS } from '../test/lab/programs.ts';
import { stageCrowd } from './crowd.ts';
import { measure } from './measure.ts';

const CROWD = 5000;
const FINALIZER = 'example.com/usage-report';
// Abandoning skips the gate's check of the controller, so both ways are timed.
const WAYS = { abandoned: ['--abandon', FINALIZER], 'controller gone': ['--catalog', 'examples/finalizers.yaml'] };

const [other, rounds = '3'] = process.argv.slice(2);
if (!other) throw new Error("Give the other build's folder.");
const builds = { this: BUILT_COMMAND, other: resolve(other, 'closeout.js') };
const programs = findPrograms();
if (!programs) throw new Error(`No control plane can be started: ${HOW_TO_GET_PROGRAMS}.`);
const kit = new Kit(await startControlPlane(programs));

async function secondsFor(command: string, flags: string[]): Promise<number> {
  const { namespace, addDeadWebhook } = await stageCrowd(kit, CROWD, FINALIZER);
  const webhook = await addDeadWebhook();
  const words = ['finish', `ns/${namespace}`, '--yes', '-o', 'json', ...flags];
  const { seconds, output } = await measure([process.execPath, command, ...words], kit.user().env);
  if (!JSON.parse(output).complete) throw new Error(`${command} did not finish ${namespace}.`);
  await kit.api.delete(webhook);
  return seconds;
}

process.on('SIGINT', () => process.exit(130));
for (const [way, flags] of Object.entries(WAYS)) {
  const times = { this: [], other: [] };
  for (let round = 0; round < Number(rounds); round++)
    for (const name of round % 2 ? ['this', 'other'] : ['other', 'this'])
      times[name].push(await secondsFor(builds[name], flags));
  const [mine, theirs] = [times.this, times.other].map((all) => all.sort((a, b) => a - b)[all.length >> 1]);
  const each = (all: number[]) => all.map((seconds) => seconds.toFixed(1)).join(', ');
  console.log(
    `${way}: ${each(times.this)} s against ${each(times.other)} s; medians ${(mine / theirs).toFixed(2)} to 1`,
  );
}
process.exit(0);
