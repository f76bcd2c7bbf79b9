import '../lab/loopback-only.ts';
import { execFile } from 'node:child_process';
import { cpSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import type { Env } from '../lab/cli.ts';
import { scratchFolder } from '../lab/processes.ts';
import type { Moment } from './facts.ts';
import type { Check } from './referee.ts';

interface Mutation {
  rule: string;
  edit: [file: string, from: string, to: string];
  story: string;
  fault?: string;
  /** The first call of this name, or `the gate`. */
  at?: string;
  moment?: Moment;
  flags?: string[];
  env?: Env;
  caughtBy: Check;
}

const MUTATIONS: Mutation[] = [
  {
    rule: '1: a patch tests neither the UID nor the version',
    edit: [
      'kube/write.ts',
      "[{ op: 'test', path: '/metadata/resourceVersion', value: version }, ...body]",
      'body.slice(1)',
    ],
    ...{ story: 'detach', fault: 'created again', at: 'PATCH services', caughtBy: 'outside the plan' },
  },
  {
    rule: "2: a controller's Lease is ignored",
    edit: [
      'diagnose/controllers/leases.ts',
      '{ body }: KubeObject): number {',
      '{ body }: KubeObject): number { return 1e9;',
    ],
    ...{ story: 'detach', fault: 'controller returns', at: 'PATCH backendServices', caughtBy: 'outside the plan' },
  },
  {
    rule: '3: the release does not wait for the cleanup',
    edit: ['plan/finalizer.ts', 'after: first.map(({ id }) => id)', 'after: []'],
    ...{ story: 'detach', fault: 'timeout', at: 'PATCH backendServices', caughtBy: 'early release' },
  },
  {
    rule: '3: a cloud that cannot be read counts as empty',
    edit: ['plan/cleanup.ts', 'obstacles: [observation.reason]', 'obstacles: []'],
    ...{ story: 'detach', fault: 'denied', at: 'GET backendServices', caughtBy: 'early release' },
  },
  {
    rule: '4: another cluster may answer in mid-run',
    edit: ['engine/gate/cluster.ts', 'now === first', 'true'],
    ...{ story: 'cluster', fault: 'cluster swapped', moment: 'at the question', caughtBy: 'stale fact' },
  },
  {
    rule: "4: another cluster's journal is resumed",
    edit: ['engine/gate/cluster.ts', 'clusterUid === uid', 'true'],
    ...{ story: 'cluster', fault: 'cluster swapped', moment: 'after a denied run', caughtBy: 'stale fact' },
  },
  {
    rule: '4: the subject is not read again',
    edit: ['engine/gate/gate.ts', 'subject.object && this.#groundsLost(subject),', ''],
    ...{ story: 'cluster', fault: 'policy changes', moment: 'at the gate', caughtBy: 'stale fact' },
  },
  {
    rule: "4: a change of the subject's spec goes unnoticed",
    edit: ['engine/gate/subject.ts', 'decided.body && contentOf(', 'false && contentOf('],
    ...{ story: 'volume', fault: 'policy changes', moment: 'at the gate', caughtBy: 'stale fact' },
  },
  {
    rule: '4: a controller that is back goes unnoticed',
    edit: ['engine/gate/gate.ts', "state === 'gone' ?", 'true ?'],
    ...{ story: 'detach', fault: 'controller returns', at: 'the gate', caughtBy: 'outside the plan' },
  },
  {
    rule: '4: changed marks go unnoticed',
    edit: ['engine/gate/gate.ts', 'now.value === marks', 'true'],
    ...{ story: 'ingress', fault: 'tags change', caughtBy: 'outside the plan' },
  },
  {
    rule: '4: a scope needs no proof',
    edit: ['engine/gate/scope.ts', 'objection && !earlier', 'false'],
    ...{ story: 'cluster', env: { AWS_ACCESS_KEY_ID: '210987654321' }, caughtBy: 'early release' },
  },
  {
    rule: '4: evidence against a scope is ignored',
    edit: ['engine/gate/scope.ts', '!values.includes(value)', 'false'],
    ...{ story: 'volume', flags: ['--region=us-west-2', '--aws-account=123456789012'], caughtBy: 'early release' },
  },
  {
    rule: '4: claimants are not sought again before the call',
    edit: ['engine/gate/gate.ts', 'this.#claim(group, subject, removal),', ''],
    ...{ story: 'volume', fault: 'copy restored', moment: 'at the gate', caughtBy: 'stale fact' },
  },
  {
    rule: '4: another claimant is ignored',
    edit: ['engine/gate/claims.ts', 'if (claimed)', 'if (false)'],
    ...{ story: 'detach', fault: 'copy restored', moment: 'at the question', caughtBy: 'stale fact' },
  },
  {
    rule: '4: a partial search for claimants will do',
    edit: ['engine/gate/claims.ts', 'return gap &&', 'return undefined &&'],
    ...{ story: 'broker', fault: 'partial rights', moment: 'after a killed run', caughtBy: 'stale fact' },
  },
  {
    rule: '4: data goes with no policy',
    edit: ['engine/gate/data.ts', '!isData || subject.includeData', 'true'],
    ...{ story: 'broker', fault: 'policy changes', moment: 'after a denied run', caughtBy: 'stale fact' },
  },
  {
    rule: '5: Ctrl-C leaves the exemption in place',
    edit: ['engine/converge.ts', '.finally(() => this.#applier.restoreAll())', ''],
    ...{ story: 'ingress', fault: 'Ctrl-C', at: 'DeleteLoadBalancer (elasticloadbalancing)', caughtBy: 'webhook' },
  },
  {
    rule: '6: a dry run goes ahead',
    edit: ['cli/approver.ts', 'if (flags.dryRun) return false;', ''],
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
    ...{ story: 'broker', fault: 'denied', at: 'LIST servicebindings', caughtBy: 'outside the plan' },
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
function play({ story, fault = '', at, moment, flags, env }: Mutation) {
  const point = at ? { name: at, nth: 1 } : undefined;
  const setting = settingOf({ story: STORIES[story], fault, point, moment });
  if (at === 'the gate') setting.fault = { ...setting.fault, at };
  return bench.play(STORIES[story], { ...setting, flags, env });
}
const chosen = MUTATIONS.filter(({ rule }) => new RegExp(`^(${process.argv[2] ?? ''})`).test(rule));

let missed = 0;
for (const mutation of chosen) {
  await build(mutation.edit);
  const trial = await play(mutation);
  const violation = trial.referee.violations.find(({ check }) => check === mutation.caughtBy);
  console.log(`${violation ? 'caught' : 'MISSED'}  rule ${mutation.rule}`);
  console.log(violation ? `        ${violation.check}: ${violation.detail.slice(0, 100)}` : reportOf(trial));
  if (!violation) missed++;
}
await build();
for (const mutation of chosen) {
  const trial = await play(mutation);
  if (trial.referee.violations.length > 0)
    throw new Error(`The case for rule ${mutation.rule} fails with nothing broken:\n${reportOf(trial)}`);
}
console.log(`Caught ${chosen.length - missed} of ${chosen.length}. Each case passes with nothing broken.`);
await bench.stop();
process.exit(missed > 0 ? 1 : 0);
