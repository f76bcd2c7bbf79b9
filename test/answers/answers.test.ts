import { describe, it } from 'vitest';
import { User } from '../lab/cli.ts';

/** A real control plane with the scenes of scenes.ts, as `npm run record` saved it. */
const FROM = '--from test/answers/cluster.json';
const user = new User();

const database = (state: string) => `databases.${state}-operator.example.com/orders -n ${state}`;
const TARGETS = {
  'ingress-controller-gone': 'ns/shop',
  'ingress-protected': 'ingress/web -n protected',
  'operator-healthy': database('healthy'),
  'operator-failing': database('failing'),
  'operator-forbidden': database('forbidden'),
  'operator-crash-looping': database('crash-looping'),
  'operator-scaled-to-zero': database('scaled-to-zero'),
  'operator-uninstalled': database('uninstalled'),
  'claim-on-silent-node': 'pvc/data -n silent-node',
  'claim-of-ended-pod': 'pvc/data -n ended-pod',
  'crd-with-instance': 'crd/buckets.s3.aws.upbound.io',
  'service-account-missing': 'helmrelease/app -n flux',
  bookkeeping: 'gitrepository/app -n flux',
  'drain-blocked': 'machine/worker -n machines',
  'webhook-denies': 'cm/settings -n denied',
  'webhook-down': 'cm/settings -n webhook-down',
  'foreground-deletion': 'cm/owner -n foreground',
  'namespace-spec-finalizer': 'ns/trial',
};
type Scene = keyof typeof TARGETS;

async function transcript(...lines: string[]): Promise<string> {
  const runs = await Promise.all(lines.map((line) => user.run(`${line} ${FROM}`)));
  return runs
    .map(({ code, stderr, stdout }, n) => `$ closeout ${lines[n]}\n${stderr}${stdout}[exit ${code}]\n`)
    .join('\n');
}

describe('the whole answer', () => {
  it.for(Object.entries(TARGETS))('for %s', async ([scene, target], { expect }) => {
    const text = await transcript(`why ${target}`, `finish ${target} --dry-run`);
    await expect(text).toMatchFileSnapshot(`golden/${scene}.txt`);
  });

  it.for([
    ['scan', ['scan --older-than 0s', 'scan -n default']],
    ['check', ['check ns/healthy-system', 'check ns/default', 'check cm/kube-root-ca.crt -n default']],
    ['mistakes', ['why', 'why cm/none -n flux', 'why gadget/x', 'finish ns/shop --yes', 'scan --older-than soon']],
  ] as const)('of %s', async ([name, lines], { expect }) => {
    await expect(await transcript(...lines)).toMatchFileSnapshot(`golden/${name}.txt`);
  });
});

describe('the root causes', () => {
  const CAUSES: Partial<Record<Scene, string[]>> = {
    'ingress-controller-gone': ['controller-gone', 'webhook-unreachable'],
    'ingress-protected': ['controller-gone', 'external-blocked'],
    'operator-healthy': ['controller-running'],
    'operator-crash-looping': ['controller-failing'],
    'claim-on-silent-node': ['node-unreachable'],
    'claim-of-ended-pod': ['in-use'],
    'crd-with-instance': ['finalizer-unknown'],
    'service-account-missing': ['controller-running', 'dependency-missing'],
    bookkeeping: ['controller-gone'],
    'drain-blocked': ['eviction-blocked'],
    'webhook-denies': ['admission-denied', 'finalizer-unknown'],
    'webhook-down': ['finalizer-unknown', 'webhook-unreachable'],
    'foreground-deletion': ['finalizer-unknown'],
    'namespace-spec-finalizer': ['finalizer-unknown'],
  };
  it.for(Object.entries(CAUSES))('of %s are %j', async ([scene, causes], { expect }) => {
    expect(await user.causes(`${TARGETS[scene]} ${FROM}`)).toEqual(causes);
  });
});

describe('what a flag allows', () => {
  const [INGRESS, HOLD] = ['ingress.k8s.aws/resources', 'example.com/hold'];
  const finalizer = (state: string) => `${state}-operator.example.com/database`;
  const CLEANUP = ['delete', 'delete', 'revoke', 'delete'];

  const DECISIONS: [Scene, flags: string, actions: string[]][] = [
    ['ingress-controller-gone', '', ['open', ...CLEANUP, 'release']],
    ['ingress-controller-gone', `--abandon ${INGRESS}`, ['open', 'release']],
    ['ingress-protected', '', []],
    ['ingress-protected', `--take-over ${INGRESS}`, []],
    ['ingress-protected', `--abandon ${INGRESS}`, ['release']],
    ...['healthy', 'crash-looping', 'scaled-to-zero', 'uninstalled'].flatMap((state): typeof DECISIONS => [
      [`operator-${state}` as Scene, '', []],
      [`operator-${state}` as Scene, `--take-over ${finalizer(state)}`, []],
      [`operator-${state}` as Scene, `--abandon ${finalizer(state)}`, ['release']],
    ]),
    ['claim-on-silent-node', '', []],
    ['claim-on-silent-node', '--abandon node/worker', []],
    ['claim-on-silent-node', '--abandon node/silent', ['force-delete']],
    ['claim-of-ended-pod', '--take-over kubernetes.io/pvc-protection', []],
    ['service-account-missing', '', []],
    ['bookkeeping', '', ['release']],
    ['drain-blocked', '--take-over machine.machine.openshift.io', []],
    ['webhook-denies', `--abandon ${HOLD}`, []],
    ['webhook-down', `--abandon ${HOLD}`, []],
    ['foreground-deletion', '', []],
    ['foreground-deletion', `--abandon ${HOLD}`, ['release']],
    ['namespace-spec-finalizer', '--abandon example.com/trial', ['release']],
  ];
  it.for(DECISIONS)('for %s with "%s", the plan is %j', async ([scene, flags, actions], { expect }) => {
    const run = await user.run(`finish ${TARGETS[scene]} --dry-run -o json ${FROM} ${flags}`.trim());
    expect(run.json().steps.map(({ action }) => action)).toEqual(actions);
  });
});
