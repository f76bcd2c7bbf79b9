import '../lab/loopback-only.ts';
import { execFile } from 'node:child_process';
import { cpSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { scratchFolder } from '../lab/processes.ts';
import type { Check } from './referee.ts';

interface Mutation {
  rule: string;
  edit: [file: string, from: string, to: string];
  story: string;
  fault?: string;
  /** The first call of this name. */
  at?: string;
  flags?: string[];
  caughtBy: Check;
}

const MUTATIONS: Mutation[] = [
  {
    rule: '1: a patch does not test the UID',
    edit: ['kube/write.ts', "{ op: 'test', path: '/metadata/uid', value: object.uid }, ", ''],
    ...{ story: 'detach', fault: 'created again', at: 'PATCH services', caughtBy: 'outside the plan' },
  },
  {
    rule: "2: a controller's Lease is ignored",
    edit: ['diagnose/controllers/controller-status.ts', 'leases.some(isHeld)', 'false'],
    ...{ story: 'detach', fault: 'controller returns', at: 'PATCH backendServices', caughtBy: 'outside the plan' },
  },
  {
    rule: '3: the release does not wait for the cleanup',
    edit: ['plan/finalizer.ts', 'after: first.map(({ id }) => id)', 'after: []'],
    ...{ story: 'detach', fault: 'timeout', at: 'PATCH backendServices', caughtBy: 'early release' },
  },
  {
    rule: '4: tags are not read again before the call',
    edit: ['providers/aws/remove.ts', 'marksOf(tags) !== locator.marks', 'false'],
    ...{ story: 'ingress', fault: 'tags change', caughtBy: 'outside the plan' },
  },
  {
    rule: '4: a cloud that cannot be read counts as empty',
    edit: ['plan/external.ts', 'obstacles: [`', 'obstacles: [], dropped: [`'],
    ...{ story: 'detach', fault: 'denied', at: 'GET backendServices', caughtBy: 'early release' },
  },
  {
    rule: '5: Ctrl-C leaves the guard open',
    edit: ['engine/converge.ts', 'await this.#applier.closeAll();', ''],
    ...{ story: 'ingress', fault: 'Ctrl-C', at: 'DeleteLoadBalancer (elasticloadbalancing)', caughtBy: 'guard' },
  },
  {
    rule: '6: a dry run goes ahead',
    edit: ['cli/operator.ts', 'if (flags.dryRun) return false;', ''],
    ...{ story: 'detach', flags: ['--dry-run'], caughtBy: 'outside the plan' },
  },
  {
    rule: '7: a step runs before it is written down',
    edit: ['engine/apply.ts', 'await this.#journal.intend(step);', ''],
    ...{ story: 'detach', caughtBy: 'journal' },
  },
  {
    rule: '8: a denied listing counts as empty',
    edit: ['kube/list.ts', 'gaps: [gapFrom(reply, type.name, namespace)]', 'gaps: []'],
    ...{ story: 'broker', fault: 'denied', at: 'LIST servicebindings', caughtBy: 'early release' },
  },
];

// The lab reads this as it loads.
const copy = scratchFolder();
process.env.CLOSEOUT_DIST = join(copy, 'dist');
const { reportOf, settingOf, startBench } = await import('./harness.ts');
const { STORIES } = await import('./stories/index.ts');

/** Runs the project's own build on a copy of the source. */
async function build(edit?: Mutation['edit']) {
  cpSync('src', join(copy, 'src'), { recursive: true });
  if (edit) {
    const [file, from, to] = edit;
    const parts = readFileSync(join('src', file), 'utf8').split(from);
    if (parts.length !== 2) throw new Error(`src/${file} must hold this exactly once: ${from}`);
    writeFileSync(join(copy, 'src', file), parts.join(to));
  }
  const words = ['--import=tsx', resolve('scripts/build.ts')];
  await promisify(execFile)(process.execPath, words, { cwd: copy });
}

for (const name of ['node_modules', 'package.json', 'tsconfig.json']) symlinkSync(resolve(name), join(copy, name));
const bench = await startBench();
function play({ story, fault = '', at, flags }: Mutation) {
  const point = at ? { name: at, nth: 1 } : undefined;
  return bench.play(STORIES[story], { ...settingOf({ story: STORIES[story], fault, point }), flags });
}
const chosen = MUTATIONS.filter(({ rule }) => rule.startsWith(process.argv[2] ?? ''));

await build();
for (const mutation of chosen) {
  const trial = await play(mutation);
  if (trial.referee.violations.length > 0)
    throw new Error(`The case for rule ${mutation.rule} fails with nothing broken:\n${reportOf(trial)}`);
}
let missed = 0;
for (const mutation of chosen) {
  await build(mutation.edit);
  const trial = await play(mutation);
  const violation = trial.referee.violations.find(({ check }) => check === mutation.caughtBy);
  console.log(`${violation ? 'caught' : 'MISSED'}  rule ${mutation.rule}`);
  console.log(violation ? `        ${violation.check}: ${violation.detail.slice(0, 100)}` : reportOf(trial));
  if (!violation) missed++;
}
await bench.stop();
process.exit(missed > 0 ? 1 : 0);
