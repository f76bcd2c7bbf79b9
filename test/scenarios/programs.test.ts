import { cpSync, existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { beforeAll, expect, it } from 'vitest';
import { readCatalog } from '../../src/kube/files/catalog-file.ts';
import { parseList } from '../../src/providers/program/list-output.ts';
import { runProgram } from '../../src/providers/program/run.ts';
import type { Manifest } from '../lab/api.ts';
import { deleting } from '../lab/contract/entry.ts';
import { describeLive } from '../lab/live.ts';
import { eventsOn, installLoop } from '../lab/loops.ts';
import { scratchFolder, until } from '../lab/processes.ts';

const FINALIZER = 'example.com/database';
const EXAMPLE = resolve('examples/databases/catalog.yaml');
const listOf = (...resources: object[]) => JSON.stringify({ formatVersion: 1, scope: 'prod', resources });
const ONE = { id: 'a', type: 'database', name: 'a' };
/** Starts a child that outlives it unless the whole group is ended. */
const HANGS = 'sleep 600 & echo $! > pid.tmp; mv pid.tmp pid; wait';

function catalogWith(cleanup: object) {
  const folder = scratchFolder();
  const controller = { name: 'the operator', runs: 'in-cluster', workloads: ['db-operator'] };
  const row = { finalizers: [FINALIZER], class: 'external', loses: 'the database', controller, cleanup };
  const path = join(folder, 'catalog.yaml');
  writeFileSync(path, JSON.stringify({ formatVersion: 1, finalizers: [row] }));
  return { folder, path, read: (name: string) => readFileSync(join(folder, name), 'utf8') };
}
const sh = (script: string) => ['sh', '-c', script];

function hasEnded(pid: string) {
  try {
    process.kill(Number(pid), 0);
    return /\) Z /.test(readFileSync(`/proc/${Number(pid)}/stat`, 'utf8'));
  } catch (error) {
    return error.code === 'ESRCH';
  }
}

it.each([
  ['', 'printed nothing'],
  [listOf().slice(0, -1), 'one JSON document'],
  [`connecting\n${listOf()}`, 'one JSON document'],
  ['{"formatVersion":1,"scope":"prod"}', 'resources'],
  ['{"formatVersion":1,"scope":" ","resources":[]}', 'scope'],
  ['{"formatVersion":1,"scope":"prod","resources":[],"nextPage":2}', 'nextPage'],
  ['{"formatVersion":2}', 'newer closeout'],
  [listOf({ ...ONE, id: 7 }), 'resources.0.id'],
  [listOf(ONE, ONE), 'same type and id'],
])('the output %j is no list', (output, problem) => {
  expect(parseList(output)).toEqual({ problem: expect.stringContaining(problem) });
});

it('a command in one string is refused, as no shell would split it', () => {
  expect(() => readCatalog(catalogWith({ list: './databases list' }).path)).toThrow('give a list');
});

it.each([
  [['./missing'], 'was not found from'],
  [['catalog.yaml'], 'write ./catalog.yaml'],
  [['./catalog.yaml'], 'is not executable'],
  [
    sh(`echo '${listOf()}'; echo 'login failed, password=hunter2' >&2; exit 3`),
    'status 3: login failed, password=[red',
  ],
  [sh('trap "" PIPE; head -c 2000000 /dev/zero; sleep 600'), 'more than 1 MiB'],
])('%j gives no answer', async (command, problem) => {
  const call = { ...catalogWith({}), command, timeoutSeconds: 600, input: {}, env: process.env, signal: undefined };
  expect(await runProgram(call)).toMatchObject({ problem: expect.stringContaining(problem) });
});

describeLive("a catalog row's programs", {}, (lab) => {
  beforeAll(() => lab.kit.crd('example.com', 'Database').then(() => {}));

  async function stuck(spec = {}, name = 'orders', given?: string) {
    const namespace = given ?? (await lab.kit.namespace());
    const manifest = { apiVersion: 'example.com/v1', kind: 'Database', metadata: { name, namespace }, spec };
    const { object } = await deleting(lab.kit, manifest, FINALIZER);
    return { object, namespace, target: `database/${name} -n ${namespace}` };
  }

  function serverWith({ metadata }: Manifest) {
    const server = scratchFolder();
    for (const name of ['orders.database', 'orders.backup']) writeFileSync(join(server, name), metadata.uid);
    writeFileSync(join(server, 'orders-2.database'), 'another');
    return { env: { DATABASE_SERVER: server, CLOSEOUT_CATALOG: EXAMPLE }, left: () => readdirSync(server).sort() };
  }

  it("the example removes the object's own resources, but for what its policy keeps", async () => {
    const { object, target } = await stuck({ keepBackups: true });
    const { env, left } = serverWith(object);
    const run = await lab.kit.user(env).run(`finish ${target} --yes`);
    expect(run.code, run.output).toBe(0);
    expect([left(), await lab.api.get(object)]).toEqual([['orders-2.database', 'orders.backup'], undefined]);
  });

  it.for([
    ["the garbage collector's", 'upgraded.test', []],
    ["another controller's", 'shared.test', ['example.com/hold']],
  ])('no repair for %s finalizer changes the policy that a cleanup reads', async ([, group, others]) => {
    const { api, kit } = lab;
    const [crd, namespace] = [await kit.crd(group, 'Store'), await kit.namespace()];
    const metadata = { name: 'orders', namespace, finalizers: [...others, FINALIZER] };
    const manifest = { apiVersion: `${group}/v1`, kind: 'Store', metadata, spec: { keepBackups: true } };
    const object = await api.create(manifest);
    const spec = { type: 'object', properties: { keepBackups: { type: 'boolean' }, bucket: { type: 'string' } } };
    const rule = { rule: '!self.spec.keepBackups || has(self.spec.bucket)', message: 'backups need a bucket' };
    const openAPIV3Schema = { type: 'object', properties: { spec }, 'x-kubernetes-validations': [rule] };
    await api.patch(crd, { spec: { versions: [{ ...crd.spec.versions[0], schema: { openAPIV3Schema } }] } });
    await until('the schema to take effect', () => kit.isBlocked(object));
    await api.delete(object, { propagationPolicy: 'Foreground' });
    const { env, left } = serverWith(object);
    const program = resolve('examples/databases/databases.mjs');
    const { path } = catalogWith({ list: [program, 'list'], remove: [program, 'remove'] });
    const user = kit.user({ ...env, CLOSEOUT_CATALOG: path });

    let finish = `finish stores.${group}/orders -n ${namespace} --yes`;
    for (const other of others) {
      finish += ` --abandon ${other}`;
      const refused = await user.run(finish);
      expect([refused.code, left().length, (await api.get(object))?.spec]).toEqual([1, 3, manifest.spec]);
      finish += ` --abandon crd/${crd.metadata.name}`;
    }
    const run = await user.run(finish);
    expect([run.code, left()], run.output).toEqual([0, ['orders-2.database', 'orders.backup']]);
  });

  it('scan, completion and a file run nothing, and a snapshot keeps the answer', async () => {
    const { namespace, target } = await stuck();
    const { path, folder } = catalogWith({ list: sh(`touch ran; echo '${listOf(ONE)}'`), remove: ['false'] });
    const [user, file] = [lab.kit.user({ CLOSEOUT_CATALOG: path }), join(folder, 'saved.json')];
    await user.run(`snapshot -n ${namespace} -f ${file}`);
    const other = catalogWith({ list: sh('touch ran'), remove: sh('touch ran') });
    const env = { CLOSEOUT_CATALOG: other.path };
    expect((await user.run(`scan -n ${namespace} --older-than 0s`, { env })).stdout).toContain('orders');
    expect((await user.run(`why ${target} --from ${file}`, { env })).stdout).toMatch(/database +a\b/);
    await user.run(`__complete finish database/`, { env });
    expect(existsSync(join(other.folder, 'ran'))).toBe(false);
  });

  it("a Secret's values do not reach it, and its words are shown without secrets or control characters", async () => {
    const namespace = await lab.kit.namespace();
    const metadata = { name: 'login', namespace };
    await deleting(lab.kit, { apiVersion: 'v1', kind: 'Secret', metadata, data: { key: 'aHVudGVyMg==' } }, FINALIZER);
    const resource = { id: 'postgres://ann:hunter2@db/x', type: 'database', name: '\u001b[2Jx token=hunter2' };
    const { path, folder, read } = catalogWith({
      list: sh('cat > listed; cat answer'),
      remove: sh(`cat > removed; echo '${listOf()}' > answer; exit 1`),
    });
    writeFileSync(join(folder, 'answer'), listOf(resource));
    const user = lab.kit.user();
    const run = await user.run(`finish secret/login -n ${namespace} --catalog ${path} --yes`);
    expect(run.code, run.output).toBe(0);
    expect(JSON.parse(read('removed'))).toMatchObject({ formatVersion: 1, object: { metadata }, resource });
    expect(read('listed') + read('removed')).not.toContain('aHVudGVyMg');
    const shown = run.output + (await user.run('history -o json')).stdout;
    expect([shown.includes('hunter2'), shown.includes('\u001b')]).toEqual([false, false]);
  });

  it.each([
    ['a remove that only says so', { list: ['echo', listOf(ONE)], remove: ['true'] }, 'shows no effect'],
    ['a list with no remove', { list: ['echo', listOf(ONE)] }, 'database a'],
    ['a list that is silent', { list: ['true'], remove: ['true'] }, 'printed nothing'],
    ['a list that hangs', { list: sh('sleep 600'), timeoutSeconds: 0.05 }, 'was ended after'],
    [
      'an empty list from another scope',
      {
        list: sh(`cat other || echo '${listOf(ONE)}'`),
        remove: sh(`echo '${listOf().replace('prod', 'dev')}' > other`),
      },
      'its first list',
    ],
  ])('%s releases nothing', async (_, cleanup, words) => {
    const { object, target } = await stuck();
    const run = await lab.kit
      .user()
      .run(`finish ${target} --catalog ${catalogWith(cleanup).path} --timeout 500ms --yes`);
    expect([run.code, run.output]).toEqual([1, expect.stringContaining(words)]);
    expect(await lab.api.finalizersOf(object)).toEqual([FINALIZER]);
  });

  it('no program gets a number that has been rounded', async () => {
    const { object, target } = await stuck({ id: 2 ** 60 });
    const { path } = catalogWith({ list: ['echo', listOf()] });
    const { code, output } = await lab.kit.user().run(`finish ${target} --catalog ${path} --yes`);
    expect([code, output]).toEqual([1, expect.stringContaining('too large: spec.id')]);
    expect(await lab.api.finalizersOf(object)).toEqual([FINALIZER]);
  });

  it('a resumed run is not ended by an empty list from another scope', async () => {
    const [{ object, target }, user] = [await stuck(), lab.kit.user()];
    const finish = (cleanup: object) =>
      user.run(`finish ${target} --catalog ${catalogWith(cleanup).path} --timeout 500ms --include-data --yes`);
    await finish({ list: ['echo', listOf(ONE)], remove: ['false'] });
    await lab.api.patch(object, { metadata: { finalizers: null } });
    const { code, output } = await finish({ list: ['echo', listOf().replace('prod', 'dev')] });
    expect([code, output]).toEqual([1, expect.stringContaining('the run that began the cleanup')]);
    expect((await finish({ list: ['echo', listOf()] })).code).toBe(0);
  });

  it('Ctrl-C ends all that the program has started', async () => {
    const { object, target } = await stuck();
    const { path, folder, read } = catalogWith({ list: ['echo', listOf(ONE)], remove: sh(HANGS), timeoutSeconds: 600 });
    const run = lab.kit.user().spawn(`finish ${target} --catalog ${path} --yes`);
    await until('the program', () => existsSync(join(folder, 'pid')));
    run.interrupt();
    await run.ended;
    await until('its child to end', () => hasEnded(read('pid')));
    expect(await lab.api.finalizersOf(object)).toEqual([FINALIZER]);
  });

  it('many objects start at most four lists at once', async () => {
    const namespace = await lab.kit.namespace();
    await Promise.all(Array.from({ length: 12 }, (_, n) => stuck({}, `db-${n}`, namespace)));
    const { path, read } = catalogWith({ list: sh(`echo 1 >> log; sleep 0.03; echo -1 >> log; echo '${listOf()}'`) });
    await lab.kit.user().run(`finish --all -n ${namespace} --older-than 0s --catalog ${path} --dry-run`);
    const changes = read('log').trim().split('\n').map(Number);
    expect(changes).toHaveLength(24);
    expect(Math.max(...changes.map((_, n) => changes.slice(0, n).reduce((a, b) => a + b, 0)))).toBeLessThanOrEqual(4);
  });

  it('once the object has gone, a removal takes --include-data, and a new object of its name stops it', async () => {
    const { object, target } = await stuck();
    const { env, left } = serverWith(object);
    const folder = scratchFolder();
    cpSync('examples/databases', folder, { recursive: true });
    const broken = join(folder, 'catalog.yaml');
    writeFileSync(broken, readFileSync(EXAMPLE, 'utf8').replace('./databases.mjs, remove', './missing'));
    const user = lab.kit.user(env);
    expect((await user.run(`finish ${target} --catalog ${broken} --yes`)).output).toContain('was not found');
    await lab.api.patch(object, { metadata: { finalizers: null } });
    expect((await user.run(`finish ${target} --yes`)).output).toContain('--include-data');

    const { name, namespace } = object.metadata;
    const successor = await lab.api.create({ ...object, metadata: { name, namespace } });
    await user.run(`finish ${target} --include-data --yes`);
    expect(left()).toHaveLength(3);
    await lab.api.delete(successor);
    await user.run(`finish ${target} --include-data --yes`);
    expect(left()).toEqual(['orders-2.database']);
  });

  /** A cleanup that failed, for an object whose finalizer was then stripped. */
  async function unfinished({ isStripped = true } = {}) {
    const first = await stuck();
    const { path, folder } = catalogWith({
      list: sh(`if grep -q keepBackups || test -e removed; then echo '${listOf()}'; else echo '${listOf(ONE)}'; fi`),
      remove: sh('test -e allowed && touch removed'),
    });
    const user = lab.kit.user({ CLOSEOUT_CATALOG: path });
    await user.run(`finish ${first.target} --yes`);
    writeFileSync(join(folder, 'allowed'), '');
    if (isStripped) await lab.api.patch(first.object, { metadata: { finalizers: null } });
    return { ...first, user, isRemoved: () => existsSync(join(folder, 'removed')) };
  }

  it('a resumed run leaves what a later object of the same name keeps', async () => {
    const { object, namespace, target, user, isRemoved } = await unfinished();
    await stuck({ keepBackups: true }, 'orders', namespace);

    for (const when of ['while it is deleting', 'once it has gone']) {
      const run = await user.run(`finish ${target} --include-data --yes`);
      expect([isRemoved(), run.code], `${when}: ${run.output}`).toEqual([false, 1]);
      expect(run.stdout).toMatch(/database\s+a\b/);
      expect(await lab.api.get(object)).toBeUndefined();
    }
  });

  it('a resumed run leaves what a later object kept, which closeout has deleted', async () => {
    const { object, namespace, target, user, isRemoved } = await unfinished();
    await lab.api.create({ ...object, metadata: { name: 'orders', namespace }, spec: { keepBackups: true } });
    expect((await user.run(`delete ${target} --yes`)).code).toBe(0);

    const run = await user.run(`finish ${target} --include-data --yes`);
    expect([isRemoved(), run.code], run.output).toEqual([false, 1]);
    expect(run.stdout).toMatch(/database\s+a\b/);
  });

  it("a resumed run leaves what a later object keeps, which its namespace's deletion has yet to reach", async () => {
    const { object, namespace, user, isRemoved } = await unfinished();
    const metadata = { name: 'orders', namespace };
    const later = await lab.api.create({ ...object, metadata, spec: { keepBackups: true } });
    await lab.kit.webhook({ resources: ['databases'], operations: ['DELETE'], namespace, blocks: later });
    await lab.kit.deleteNamespace(namespace);

    const run = await user.run(`finish namespace/${namespace} --include-data --yes`);
    expect([isRemoved(), run.code, await lab.api.get(later)], run.output).toEqual([false, 1, undefined]);
    expect(run.stdout).toMatch(/database\s+a\b/);
  });

  it.each(['a resumed run', 'a run whose finalizer is stripped'])(
    '%s leaves what a later object keeps that comes while the question is open',
    async (which) => {
      const { object, namespace, target, user, isRemoved } = await unfinished({
        isStripped: which === 'a resumed run',
      });
      const replace = async () => {
        if (await lab.api.get(object)) await lab.api.patch(object, { metadata: { finalizers: null } });
        await stuck({ keepBackups: true }, 'orders', namespace);
        return 'y';
      };
      const { screen } = await user.atTerminal(`finish ${target} --include-data`, [replace, 'y', 'y']);
      expect(isRemoved(), screen).toBe(false);
      expect(screen).toContain('a later object of that name');
    },
  );

  it('a resumed run leaves what a later object keeps that comes just before the removal', async () => {
    const { namespace, target, user } = await unfinished();
    // The first list is the plan's, and the second the gate's.
    const { path, folder } = catalogWith({
      list: sh(`if test -e planned; then touch gate; until test -e go; do sleep 0.05; done; fi
        touch planned; echo '${listOf(ONE)}'`),
      remove: sh('touch removed'),
    });
    const running = user.run(`finish ${target} --include-data --yes`, { env: { CLOSEOUT_CATALOG: path } });
    await until('the gate', async () => existsSync(join(folder, 'gate')));
    await stuck({ keepBackups: true }, 'orders', namespace);
    writeFileSync(join(folder, 'go'), '');
    const run = await running;
    expect([existsSync(join(folder, 'removed')), run.code], run.output).toEqual([false, 1]);
    expect(run.stdout).toMatch(/kubectl get database\S*\/orders/);
  });

  it("a later object's own cleanup leaves nothing to refuse", async () => {
    const { object, namespace, target, user, isRemoved } = await unfinished();
    await stuck({}, 'orders', namespace);
    const run = await user.run(`finish ${target} --include-data --yes`);
    expect([isRemoved(), run.code, await lab.api.get(object)], run.output).toEqual([true, 0, undefined]);
    expect(run.output).not.toContain('is unfinished');
  });

  /** Has the journal of a run end at its release, as after a kill, or with that refused. */
  function cutAtRelease({ home }: { home: string }, status?: 'refused') {
    const paths = readdirSync(join(home, 'closeout')).map((name) => join(home, 'closeout', name));
    const path = paths.find((one) => readFileSync(one, 'utf8').includes('"action":"release"')) ?? '';
    const lines = readFileSync(path, 'utf8').split('\n');
    const at = lines.findIndex((line) => line.includes('"action":"release"'));
    const outcome = status ? [JSON.stringify({ entry: 'outcome', id: JSON.parse(lines[at]).id, status })] : [];
    writeFileSync(path, [...lines.slice(0, at + 1), ...outcome, ''].join('\n'));
    return JSON.parse(lines[0]).run;
  }

  it('a resumed run leaves what a refused --abandon meant to keep, and names that run', async () => {
    const { target, user, isRemoved } = await unfinished({ isStripped: false });
    await user.run(`finish ${target} --abandon ${FINALIZER} --yes`);
    const refused = cutAtRelease(user, 'refused');
    const run = await user.run(`finish ${target} --include-data --yes`);
    expect([isRemoved(), run.code], run.output).toEqual([false, 1]);
    expect(run.stdout).toContain(`closeout history ${refused}`);
    expect(run.stdout).toMatch(/remove them yourself in prod.*finish goes on exiting 1/);
    expect(run.stdout).not.toContain('later object');
  });

  it("a resumed run goes by the policy in the journal's last copy", async () => {
    const { object, target, user, isRemoved } = await unfinished({ isStripped: false });
    await lab.api.patch(object, { spec: { keepBackups: true } });
    await user.run(`finish ${target} --yes`);
    cutAtRelease(user);
    const run = await user.run(`finish ${target} --include-data --yes`);
    expect([isRemoved(), run.code], run.output).toEqual([false, 0]);
  });

  it('without its catalog, an unfinished cleanup does not pass for done', async () => {
    const { target, user } = await unfinished();
    const run = await user.run(`finish ${target} --yes`, { env: { CLOSEOUT_CATALOG: '' } });
    expect([run.code, run.stdout], run.output).toEqual([1, expect.stringContaining(`no program for ${FINALIZER}`)]);
  });

  it('the loops run them only with --finish-cleanups', async () => {
    const { object, namespace } = await stuck();
    const { path, folder } = catalogWith({ list: sh(`touch ran; echo '${listOf()}'`) });
    const own = [
      `finalizers={${FINALIZER}}`,
      'olderThan=0s',
      'resources[0].apiGroups={example.com}',
      'resources[0].resources={databases}',
    ];
    const { start } = await installLoop(lab.kit, 'finish', own, 'loops.report.enabled=true');
    const flags = [`--catalog=${path}`, `--namespaces=${namespace}`, '--leader-elect=false', '--report-older-than=0s'];
    const without = await start({ PATH: process.env.PATH }, ...flags);
    await until('a refusal', async () => (await eventsOn(lab.kit, object, 'FinishRefused')).length > 0);
    await without.stop();
    expect(existsSync(join(folder, 'ran'))).toBe(false);
    const withIt = await start({ PATH: process.env.PATH }, ...flags, '--finish-cleanups=program/catalog');
    await lab.api.gone(object);
    await withIt.stop();
  });
});
