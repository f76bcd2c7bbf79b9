import { execFile } from 'node:child_process';
import { createHash } from 'node:crypto';
import { copyFileSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { load } from 'js-yaml';
import { beforeAll, expect, it } from 'vitest';
import type { Manifest } from '../lab/api.ts';
import { CLEANED_STACK } from '../lab/aws/kit.ts';
import { installCatalog, stageSite as stageBroker } from '../lab/broker/catalog.ts';
import { type Site, stageIngress, stageSite } from '../lab/ingress-story.ts';
import { describeLive } from '../lab/live.ts';
import { scratchFolder } from '../lab/processes.ts';
import { nodeFolder } from '../lab/programs.ts';

function run(program: string, args: string[], options: object = {}) {
  const running = promisify(execFile)(program, args, { encoding: 'utf8', ...options });
  running.child.stdin?.end('\n');
  return running;
}

async function npm(args: string[], cwd: string) {
  // If npm starts a build, it goes to a folder of its own, not to the one that other tests run.
  const env = { ...process.env, CLOSEOUT_DIST: scratchFolder() };
  return (await run('npm', [...args, '--offline', '--no-audit', '--no-fund', '--silent'], { cwd, env })).stdout.trim();
}

async function packed() {
  const folder = scratchFolder();
  return join(folder, await npm(['pack', process.cwd(), '--ignore-scripts'], folder));
}

async function installed(tarball: string) {
  const folder = scratchFolder();
  await npm(['install', '--global', '--prefix', folder, tarball], folder);
  return { bin: join(folder, 'bin'), lib: join(folder, 'lib') };
}

describeLive('once installed', { moto: true }, (lab) => {
  let site: Site;
  let fromTarball: Awaited<ReturnType<typeof installed>>;
  beforeAll(async () => {
    [site, fromTarball] = await Promise.all([stageSite(lab.kit, lab.moto), packed().then(installed)]);
  });

  const within = (env: object, ...folders: string[]) => ({
    cwd: scratchFolder(),
    env: {
      ...env,
      CLOSEOUT_COMPLETION_MS: '60000',
      PATH: [...folders, join(lab.kit.cluster.programs.kubectl, '..'), process.env.PATH].join(':'),
    },
  });

  async function finishesTheStory(bin: string, nodeVersion: string) {
    const story = await stageIngress(site);
    const options = within(story.user.env, bin, nodeFolder(nodeVersion) ?? '');
    const { stdout } = await run('kubectl', ['closeout', 'finish', ...story.target.split(' '), '--yes'], options);
    return [
      (await run('node', ['--version'], options)).stdout.split('.')[0],
      stdout.includes('is gone'),
      await story.parts(),
    ];
  }

  it.concurrent('runs the Ingress story from the tarball, on Node 22', async ({ expect, skip }) => {
    skip(!nodeFolder('22'));
    expect(await finishesTheStory(fromTarball.bin, '22')).toEqual(['v22', true, CLEANED_STACK]);
  });

  // Packing from git installs the build tools, which takes the registry, so .ci/run does that part.
  it.concurrent('runs it from a git URL, on Node 24', async ({ expect, skip }) => {
    skip(!nodeFolder('24') || !process.env.LAB_GIT_TARBALL);
    const { bin } = await installed(process.env.LAB_GIT_TARBALL ?? '');
    expect(await finishesTheStory(bin, '24')).toEqual(['v24', true, CLEANED_STACK]);
  });

  it.concurrent("runs the library's example, which also passes a type check", async ({ expect }) => {
    const story = await stageIngress(site, { deleted: false });
    await lab.kit.deleteNamespace(story.namespace, story.ingress);
    const example = join(fromTarball.lib, 'finish.mjs');
    copyFileSync('examples/finish.mjs', example);
    const { stdout } = await run('node', [example, story.namespace], within(story.user.env));
    expect(stdout).toMatch(/controller-gone: [\s\S]*done: delete load balancer/);
    expect([await lab.api.get(lab.kit.namespaceRef(story.namespace)), await story.parts()]).toEqual([
      undefined,
      CLEANED_STACK,
    ]);
    const flags =
      '--ignoreConfig --noEmit --strict --checkJs --allowJs --module nodenext --skipLibCheck --types node'.split(' ');
    await run('node', ['node_modules/typescript/bin/tsc', ...flags, example]);
  });

  it('applies no more than the plan through the library, and stops when aborted', async () => {
    const namespace = await lab.kit.namespace();
    const planned = await lab.kit.held(namespace, 'planned', 'example.com/x');
    const { connect } = await import(join(fromTarball.lib, 'node_modules/kubectl-closeout/dist/index.js'));
    process.env.XDG_STATE_HOME = scratchFolder();
    const cluster = await connect({ kubeconfig: lab.kit.cluster.kubeconfig });
    const plan = JSON.parse(
      JSON.stringify(await cluster.plan({ namespace, olderThan: 0, abandon: ['example.com/x'] })),
    );
    const later = await lab.kit.held(namespace, 'later', 'example.com/x');

    await expect(cluster.apply(plan, { signal: AbortSignal.abort() })).rejects.toThrow(/abort/);
    await expect(cluster.plan({ targets: [] })).rejects.toThrow(/No object was named/);
    await expect(cluster.diagnose({ namespace: 'mistyped' })).rejects.toThrow(/There is no namespace/);
    await expect(cluster.plan({ namespace: 'mistyped' })).rejects.toThrow(/There is no namespace/);
    expect((await cluster.apply(plan)).ending).toBe('not-approved');
    expect([await lab.api.finalizersOf(planned), await lab.api.finalizersOf(later)]).toEqual([
      ['example.com/x'],
      ['example.com/x'],
    ]);
    expect((await cluster.apply(plan, { approve: () => true })).complete).toBe(true);
  });

  it("takes any provider's options through the library", async () => {
    await installCatalog(lab.kit);
    const shop = await stageBroker(lab.kit, { spec: { url: 'http://asb.brokers.svc' } });
    await shop.deleted('db');
    const { connect } = await import(join(fromTarball.lib, 'node_modules/kubectl-closeout/dist/index.js'));
    process.env.XDG_STATE_HOME = scratchFolder();
    const { kubeconfig } = lab.kit.cluster;
    await expect(connect({ kubeconfig, awsAccount: '12' })).rejects.toThrow(/--aws-account/);
    const cluster = await connect({ kubeconfig, brokerUrl: shop.broker.url });
    const result = await cluster.apply(
      await cluster.plan({ targets: ['serviceinstance/db'], namespace: shop.namespace }),
    );
    expect([result.complete, [...shop.broker.holds]]).toEqual([true, []]);
  });

  it('completes commands, flags and stuck objects through kubectl', async () => {
    const namespace = await lab.kit.namespace();
    await lab.kit.held(namespace, 'stuck', 'example.com/x');
    await lab.kit.configMap(namespace, 'live');
    const complete = async (line: string) =>
      (
        await run(
          'kubectl',
          ['__complete', 'closeout', ...line.split(' ')],
          within(lab.kit.user().env, fromTarball.bin),
        )
      ).stdout
        .split('\n')
        .map((row) => row.split('\t')[0])
        .slice(0, -1);
    expect(await complete('fi')).toEqual(['finish', ':4']);
    expect(await complete('sweep ')).toEqual(['aws', 'gcp', ':4']);
    expect(await complete('finish --ta')).toEqual(['--take-over', ':4']);
    expect(await complete(`why -n ${namespace} con`)).toEqual(['configmaps/stuck', ':4']);
    expect(await complete(`finish -n ${namespace} cm/`)).toEqual(['cm/stuck', ':4']);
    expect(await complete(`why -n ${namespace} cm `)).toEqual(['stuck', ':4']);
    expect(await complete('why --context nope ')).toEqual([':4']);
  });

  it("runs from krew's archive, with the arguments that k9s gives it", async () => {
    const folder = scratchFolder();
    await run('node', ['node_modules/tsx/dist/cli.mjs', 'scripts/krew.ts', 'https://downloads.example.com/v', folder]);
    const [{ uri, sha256, bin }] = (load(readFileSync(join(folder, 'closeout.yaml'), 'utf8')) as Manifest).spec
      .platforms;
    const archive = join(folder, uri.split('/').at(-1));
    expect(createHash('sha256').update(readFileSync(archive)).digest('hex')).toBe(sha256);
    await run('tar', ['-xzf', archive, '-C', folder]);
    symlinkSync(join(folder, bin), join(folder, 'kubectl-closeout'));

    const NAMESPACE = await lab.kit.namespace();
    await lab.kit.held(NAMESPACE, 'stuck', 'example.com/x');
    const values = { RESOURCE_NAME: 'configmaps', RESOURCE_GROUP: '', NAME: 'stuck', NAMESPACE, CONTEXT: 'lab' };
    for (const { command, args } of Object.values<Manifest>(
      (load(readFileSync('contrib/k9s/closeout.yaml', 'utf8')) as Manifest).plugins,
    )) {
      const filled = args.map((arg: string) => arg.replace(/\$([A-Z_]+)/g, (_, name) => values[name]));
      expect((await run(command, filled, within(lab.kit.user().env, folder))).stdout).toMatch(
        /kubectl closeout finish .*--abandon example.com\/x[\s\S]*Press Enter/,
      );
    }
  });

  it("takes the example's own finalizers, and refuses a mistyped row", async () => {
    const namespace = await lab.kit.namespace();
    const object = await lab.kit.held(namespace, 'a', 'example.com/usage-report');
    const finish = `finish cm/a -n ${namespace} --yes`;
    const mistyped = join(scratchFolder(), 'finalizers.yaml');
    writeFileSync(mistyped, readFileSync('examples/finalizers.yaml', 'utf8').replace('heldBy', 'heldby'));
    expect((await lab.kit.user().run(`${finish} --catalog ${mistyped}`)).stderr).toMatch(
      /finalizers\.1: Unrecognized key: "heldby"/,
    );
    expect((await lab.kit.user().run(finish)).code).toBe(1);
    expect((await lab.kit.user({ CLOSEOUT_CATALOG: 'examples/finalizers.yaml' }).run(finish)).code).toBe(0);
    expect(await lab.api.get(object)).toBeUndefined();
  });

  it('scans a fleet, past a cluster that cannot be reached', async () => {
    const dead = join(scratchFolder(), 'config');
    writeFileSync(
      dead,
      JSON.stringify({
        clusters: [{ name: 'dead', cluster: { server: 'https://127.0.0.1:9' } }],
        contexts: [{ name: 'dead', context: { cluster: 'dead' } }],
      }),
    );
    await lab.kit.held(await lab.kit.namespace(), 'a', 'example.com/x');
    const user = lab.kit.user({ KUBECONFIG: `${dead}:${lab.kit.cluster.kubeconfig}` });
    const scan = await user.run('scan --all-contexts --older-than 0s -o json');
    expect([scan.code, scan.json().contexts]).toMatchObject([
      1,
      [
        { context: 'dead', error: expect.stringContaining('ECONNREFUSED') },
        { context: 'lab', diagnosis: { stuck: expect.arrayContaining([expect.anything()]) } },
      ],
    ]);
    expect((await user.run('scan --all-contexts --older-than 0s')).stdout).toMatch(
      /^dead\n[\s\S]*\nlab\n[\s\S]*Next: .* --context lab/,
    );
  });
});
