import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { Journal } from '../../src/engine/journal.ts';
import { resumable } from '../../src/engine/resume.ts';
import { removedByOthers, undoing } from '../../src/engine/undo.ts';
import type { World } from '../../src/engine/world.ts';
import { standIn } from '../../src/model/object.ts';
import { changeStep } from '../../src/plan/remedy.ts';
import { User } from '../lab/cli.ts';

it.for([
  ['persistentvolumeclaims', {}, false],
  ['volumesnapshots.snapshot.storage.k8s.io', {}, false],
  ['persistentvolumes', { persistentVolumeReclaimPolicy: 'Delete' }, false],
  ['persistentvolumes', { persistentVolumeReclaimPolicy: 'Retain' }, true],
  ['persistentvolumes', { persistentVolumeReclaimPolicy: 'Recycle' }, false],
  ['pods', {}, false],
  ['configmaps', {}, true],
] as const)('undo makes %s with %o again only if no data went with it', ([type, spec, isRestored]) => {
  const manifest = { apiVersion: 'v1', kind: 'Thing', metadata: { name: 'a', uid: '1' }, spec };
  const step = { id: '1', at: '', description: '', action: 'delete', status: 'done' };
  const steps = [{ ...step, object: { type, namespaced: false, manifest, isWhole: true } }];
  const { goals, irreversible } = undoing({ run: 'r', startedAt: '', command: [], steps });
  expect([goals.some(({ kind }) => kind === 'restored'), irreversible.length]).toEqual([
    isRestored,
    Number(!isRestored),
  ]);
});

it.for([
  [['a.test/own', 'b.test/other'], 1],
  [['kubernetes.io/pvc-protection', 'b.test/other'], 0],
] as const)(
  'undo counts the cleanups among %o that ended before the run released the last',
  async ([finalizers, count]) => {
    const ref = { type: 'configmaps', apiVersion: 'v1', kind: 'ConfigMap', name: 'a', uid: '1' };
    const manifest = {
      apiVersion: 'v1',
      kind: 'ConfigMap',
      metadata: { name: 'a', uid: '1', finalizers: ['b.test/other'] },
    };
    const step = { id: '1', at: '', description: '', status: 'done' };
    const steps = [
      { ...step, action: 'open', unblocks: [{ ...ref, finalizers }] },
      { ...step, action: 'release', object: { type: ref.type, namespaced: false, manifest, isWhole: true } },
    ];
    expect(await removedByOthers({} as World, { run: 'r', startedAt: '', command: [], steps })).toHaveLength(count);
  },
);

it('undo lists a removal whose reply may have been lost', () => {
  const steps = [{ id: '1', at: '', description: 'delete disk a', action: 'clean', status: 'retry' }];
  const { irreversible } = undoing({ run: 'r', startedAt: '', command: [], steps });
  expect(irreversible).toEqual(['delete disk a (it may not have happened)']);
});

it('resuming reads the objects of one exemption a few times each, however many cleanups were begun', async () => {
  const names = Array.from({ length: 300 }, (_, index) => `o${index}`);
  const [type, common] = ['configmaps', { id: '1', at: '', description: '', status: 'done' }];
  const stepsOf = (action: string) =>
    names.map((name) => {
      const manifest = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name, namespace: 'n', uid: name } };
      return { ...common, action, finalizer: 'a.test/b', object: { type, namespaced: true, manifest, isWhole: true } };
    });
  let reads = 0;
  const unblocks = names.map((uid) => ({
    ...{ type, apiVersion: 'v1', kind: 'ConfigMap', namespace: 'n', uid },
    get name() {
      reads++;
      return uid;
    },
  }));
  const steps = [...stepsOf('clean'), { ...common, action: 'open', unblocks }, ...stepsOf('release')];
  // Every cleanup has ended, so the cluster is not asked.
  const world = { cluster: {}, sameCluster: { isThatOf: async () => 'yes' } } as unknown as World;
  const runs = [{ run: 'r', startedAt: '', command: [], steps }];
  expect(await resumable(world, [{ type: 'namespaces', name: 'n' }], () => runs)).toEqual([]);
  expect(reads).toBeLessThan(5 * names.length);
});

it('a step is written down once while it waits, and again before each later try', async () => {
  const entries = [];
  const journal = new Journal(
    { run: 'r', command: [] },
    { write: (entry) => entries.push(entry), flush: async () => {}, close() {} },
  );
  const object = standIn({ type: 'configmaps', apiVersion: 'v1', kind: 'ConfigMap', name: 'a' });
  const step = changeStep({ op: 'delete', object }, '');
  for (const status of ['wait', 'wait', 'retry', 'done'] as const) {
    await journal.intend(step);
    journal.conclude(step, { status, reason: '' });
  }
  expect(entries.map(({ entry, status }) => status ?? entry)).toEqual(['run', 'step', 'wait', 'retry', 'step', 'done']);
});

it('history passes over the empty file that a full disk leaves, and names a damaged one', async () => {
  const user = new User();
  mkdirSync(join(user.home, 'closeout'));
  writeFileSync(join(user.home, 'closeout', 'empty.jsonl'), '');
  expect((await user.run('history')).code).toBe(0);
  writeFileSync(join(user.home, 'closeout', 'damaged.jsonl'), 'words\n');
  expect(await user.run('history')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('damaged.jsonl, line 1'),
  });
});

it("a password in a Secret's annotation is not written down", async () => {
  const entries = [];
  const journal = new Journal(
    { run: 'r', command: [] },
    { write: (entry) => entries.push(entry), flush: async () => {}, close() {} },
  );
  const annotations = { url: 'postgres://u:hunter2@db/x', dsn: 'host=db password=hunter2' };
  const object = { ...standIn({ type: 'secrets', apiVersion: 'v1', kind: 'Secret', name: 'a' }), annotations };
  await journal.intend(changeStep({ op: 'delete', object }, ''));
  expect(JSON.stringify(entries)).toContain('host=db');
  expect(JSON.stringify(entries)).not.toContain('hunter2');
});
