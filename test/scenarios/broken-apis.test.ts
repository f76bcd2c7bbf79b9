import { expect, it } from 'vitest';
import type { Manifest } from '../lab/api.ts';
import { findingsOf } from '../lab/findings.ts';
import { secondAfter, uniqueName } from '../lab/kit.ts';
import { describeLive } from '../lab/live.ts';
import { chart, ownedBy } from '../lab/manifests.ts';
import { until } from '../lab/processes.ts';

const HOLD = 'example.com/hold';
const ADMISSION = 'admissionregistration.k8s.io/v1';
const deadService = { namespace: 'kube-system', name: 'uninstalled' };

describeLive(
  'a cluster with broken parts',
  { controllerManagerFlags: ['--use-service-account-credentials'] },
  (lab) => {
    const exists = async (namespace: string) => (await lab.api.get(lab.kit.namespaceRef(namespace))) !== undefined;

    async function deny(namespace: string, expression: string) {
      const matchConstraints = {
        resourceRules: [{ apiGroups: [''], apiVersions: ['v1'], operations: ['DELETE'], resources: ['configmaps'] }],
      };
      const matchResources = { namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': namespace } } };
      const metadata = { name: `keep-${namespace}` };
      await lab.api.create({
        apiVersion: ADMISSION,
        kind: 'ValidatingAdmissionPolicy',
        metadata,
        spec: { matchConstraints, validations: [{ expression }] },
      });
      await lab.api.create({
        apiVersion: ADMISSION,
        kind: 'ValidatingAdmissionPolicyBinding',
        metadata,
        spec: { policyName: metadata.name, validationActions: ['Deny'], matchResources },
      });
    }

    async function terminating(...names: string[]) {
      const namespace = await lab.kit.namespace();
      const objects = await Promise.all(
        names.map((name) => lab.kit.configMap(namespace, name, { finalizers: name === 'stuck' ? [HOLD] : [] })),
      );
      await lab.api.delete(objects[0]);
      await lab.kit.deleteNamespace(namespace);
      return { namespace, objects };
    }

    async function forceRemove({ namespace, objects }: Awaited<ReturnType<typeof terminating>>) {
      await lab.api.must('PUT', `/api/v1/namespaces/${namespace}/finalize`, {
        ...(await lab.api.get(lab.kit.namespaceRef(namespace))),
        spec: {},
      });
      await until(
        'updates to answer 404',
        async () =>
          (
            await lab.api.request(
              'PATCH',
              `${await lab.api.path(objects[0])}?dryRun=All`,
              {},
              'application/merge-patch+json',
            )
          ).status === 404,
      );
      return { namespace, objects };
    }

    const strand = async (...names: string[]) => forceRemove(await terminating(...names));

    async function twoVersions(group: string) {
      const namespace = await lab.kit.namespace();
      const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
      const versions = (stored: string) =>
        ['v1', 'v2'].map((name) => ({ name, served: true, storage: name === stored, schema }));
      const crd = await lab.kit.crd(group, 'Thing', { versions: versions('v1') });
      const thing = (name: string, home: string, finalizers: string[] = []) =>
        lab.api.create({ apiVersion: `${group}/v1`, kind: 'Thing', metadata: { name, namespace: home, finalizers } });
      const things = [
        await thing('plain', namespace),
        await thing('held', namespace, [HOLD]),
        await thing('elsewhere', 'default'),
      ];
      const killConverter = async () => {
        const webhook = { conversionReviewVersions: ['v1'], clientConfig: { service: deadService } };
        const broken = await lab.api.patch(crd, { spec: { conversion: { strategy: 'Webhook', webhook } } });
        await until(
          'conversion to fail',
          async () => (await lab.api.request('GET', `/apis/${group}/v2/things?limit=9`)).status >= 429,
        );
        await lab.kit.deleteNamespace(namespace);
        return broken;
      };
      return { namespace, crd, things, versions, killConverter };
    }

    // First, as a policy that selects by namespace refuses every DELETE in a missing one.
    it('does not make a namespace again to detach a dependent that is to stay', async () => {
      const { kit, api } = lab;
      const namespace = await kit.namespace();
      const owner = await kit.configMap(namespace, 'owner');
      // The garbage collector takes its 404 for a dependent that has gone, and could collect one with no other owner.
      const kept = await kit.configMap(namespace, 'kept', ownedBy([owner, await kit.configMap(namespace, 'other')]));
      await kit.deleteNamespace(namespace);
      await forceRemove({ namespace, objects: [owner] });
      await until("the server to forget the last file's policies", () =>
        api.delete(owner, { propagationPolicy: 'Orphan' }).then(
          () => true,
          () => false,
        ),
      );
      const line = `finish cm/owner -n ${namespace} --yes`;
      const refused = await kit.user().run(line);
      expect([refused.code, await api.get(kept), await exists(namespace)], refused.output).toEqual([1, kept, false]);
      expect(refused.stdout).toContain(`kubectl create namespace ${namespace}`);

      await kit.namespace(namespace);
      const { code, output } = await kit.user().run(line);
      expect([code, await api.get(owner), (await api.get(kept))?.metadata.uid], output).toEqual([
        0,
        undefined,
        kept.metadata.uid,
      ]);
    });

    it('delete takes only what it is given from a force-removed namespace', async () => {
      const { kit, api } = lab;
      const namespace = await kit.namespace();
      const [named, other] = [
        await kit.configMap(namespace, 'named', { finalizers: [HOLD] }),
        await api.create({ apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: 'deployer', namespace } }),
      ];
      await kit.deleteNamespace(namespace);
      await forceRemove({ namespace, objects: [named] });
      const line = `delete cm/named -n ${namespace} --abandon ${HOLD} --yes`;
      const { code, output } = await kit.user().run(line);
      expect([code, await api.get(other), output]).toEqual([
        1,
        other,
        expect.stringContaining(`kubectl create namespace ${namespace}`),
      ]);
      const both = await kit.user().run(`${line} sa/deployer`);
      expect([both.code, await api.get(named), await api.get(other)], both.output).toEqual([0, undefined, undefined]);
    });

    it.concurrent.for([
      ['everyone', "oldObject.metadata.name != 'b'"],
      ['the namespace controller alone', "!request.userInfo.username.endsWith('namespace-controller')"],
    ])('names the policy that denies DELETE to %s, and changes nothing', async ([, expression], { expect, skip }) => {
      skip(lab.kit.cluster.minorVersion < 30, 'this server has no admission policies');
      const namespace = await lab.kit.namespace();
      const kept = await lab.kit.configMap(namespace, 'b');
      await deny(namespace, expression);
      await lab.kit.deleteNamespace(namespace);
      await expect.poll(() => lab.kit.user().causes(`ns/${namespace}`)).toEqual(['admission-denied']);
      const run = await lab.kit.user().run(`finish ns/${namespace} --yes --timeout 1s`);
      expect([run.code, await lab.api.get(kept)]).toEqual([1, kept]);
      expect(run.stdout).toContain(`policy keep-${namespace}`);
    });

    it.concurrent('makes a missing namespace again, finishes the object, and says what else goes', async ({
      expect,
    }) => {
      const { namespace, objects } = await strand('stuck', 'sibling');
      expect(await lab.kit.user().causes(`cm/stuck -n ${namespace}`)).toContain('namespace-missing');
      await lab.kit.user().run(`finish cm/stuck -n ${namespace} --yes`);
      expect(await exists(namespace)).toBe(false);

      const user = lab.kit.user();
      const run = await user.run(`finish cm/stuck -n ${namespace} --yes --abandon ${HOLD}`);
      expect(run.code, run.output).toBe(0);
      expect(run.stdout).toMatch(/also deletes .*configmap\/sibling/);
      expect([await lab.api.get(objects[0]), await exists(namespace)]).toEqual([undefined, false]);

      await lab.kit.namespace(namespace);
      const undone = await user.run(`undo ${/as run (\S+)\./.exec(run.stdout)?.[1]} --yes`);
      expect([undone.code, undone.stdout]).toEqual([1, expect.stringMatching(/sibling.*went with its namespace/)]);
    });

    it.concurrent('does not take a force-removed namespace for finished while a deletion in it is not', async ({
      expect,
    }) => {
      const { namespace, objects } = await strand('stuck');
      expect(await lab.kit.user().causes(`ns/${namespace}`)).toContain('finalizer-unknown');
      const deleted = await lab.kit.user().run(`delete ns/${namespace} --yes`);
      expect([deleted.code, deleted.stderr]).toEqual([2, expect.stringContaining(`finish namespace/${namespace}`)]);
      const refused = await lab.kit.user().run(`finish ns/${namespace} --yes`);
      expect([refused.code, await lab.api.finalizersOf(objects[0])], refused.output).toEqual([1, [HOLD]]);
      const { code, output } = await lab.kit.user().follow(refused.output);
      expect([code, await lab.api.get(objects[0]), await exists(namespace)], output).toEqual([0, undefined, false]);
    });

    it.concurrent.for(['force-removed', 'force-removed and made again'])(
      'goes on with the deletions in a namespace that is %s during the run',
      async (how, { expect }) => {
        const staged = await terminating('stuck');
        const { namespace, objects } = staged;
        const newer: Manifest[] = [];
        const meanwhile = async () => {
          await forceRemove(staged);
          if (how === 'force-removed') return 'y';
          await secondAfter();
          await lab.kit.namespace(namespace);
          newer.push(await lab.kit.configMap(namespace, 'newer', { finalizers: [HOLD] }));
          await lab.api.delete(newer[0]);
          return 'y';
        };
        const line = `finish ns/${namespace} --abandon ${HOLD}`;
        const { code, screen } = await lab.kit.user().atTerminal(line, [meanwhile, 'y']);
        expect([code, await lab.api.get(objects[0])], screen).toEqual([0, undefined]);
        for (const one of newer) expect(await lab.api.finalizersOf(one)).toEqual([HOLD]);
      },
    );

    it.concurrent('leaves alone a deletion that began after someone made the namespace again', async ({ expect }) => {
      const { namespace, objects } = await strand('stuck', 'reused');
      const meanwhile = async () => {
        await secondAfter();
        await lab.kit.namespace(namespace);
        await lab.api.patch(objects[1], { metadata: { finalizers: [HOLD] } });
        await lab.api.delete(objects[1]);
        return 'y';
      };
      const line = `finish ns/${namespace} --abandon ${HOLD}`;
      const { code, screen } = await lab.kit.user().atTerminal(line, [meanwhile, 'y']);
      expect([code, await lab.api.get(objects[0]), await exists(namespace)], screen).toEqual([0, undefined, true]);
      expect((await lab.api.get(objects[1]))?.metadata.finalizers, screen).toEqual([HOLD]);
    });

    it.concurrent('finishes what gets stuck as the namespace that it made is deleted', async ({ expect }) => {
      const namespace = await lab.kit.namespace();
      const objects = await Promise.all(
        ['stuck', 'next'].map((name) => lab.kit.configMap(namespace, name, { finalizers: [HOLD] })),
      );
      await lab.api.delete(objects[0]);
      await lab.kit.deleteNamespace(namespace);
      await forceRemove({ namespace, objects });
      await secondAfter();
      const { code, output } = await lab.kit.user().run(`finish ns/${namespace} --yes --abandon ${HOLD}`);
      expect([code, await lab.api.get(objects[1]), await exists(namespace)], output).toEqual([0, undefined, false]);
    });

    it.concurrent.for([
      ['nothing', true],
      ['an object outside it', true],
      ['another namespace', true],
      ['a stranded object', false],
    ] as const)(
      'judges an object that is created at once in the namespace that it made, and that %s owns',
      async ([whose, stays], { expect, onTestFinished }) => {
        const name = uniqueName('outside');
        const role = { apiVersion: 'rbac.authorization.k8s.io/v1', kind: 'ClusterRole', metadata: { name } };
        const outside = await lab.api.create(role);
        const staged = await terminating('stuck', 'sibling');
        const { namespace, objects } = staged;
        const owners = {
          nothing: [],
          'an object outside it': [outside],
          'another namespace': [await lab.api.get(lab.kit.namespaceRef('default'))],
          'a stranded object': [objects[1]],
        }[whose];
        const ownerReferences = owners.map(({ apiVersion, kind, metadata: { name, uid } }) => ({
          ...{ apiVersion, kind, name, uid },
        }));
        let [isCalled, made]: [boolean, Manifest] = [false, undefined];
        // The release comes between the making of the namespace and its deletion.
        const { clientConfig, stop } = await lab.kit.webhookServer(async ({ dryRun, name }) => {
          isCalled = true;
          if (!dryRun && name === 'stuck') made ??= await lab.kit.configMap(namespace, 'new', { ownerReferences });
          return { allowed: true };
        });
        onTestFinished(() => void stop());
        await lab.kit.webhook({ resources: ['configmaps'], namespace, clientConfig });
        await until('the webhook to take effect', () => lab.kit.isBlocked(objects[0]).then(() => isCalled));
        await forceRemove(staged);
        await secondAfter();
        const { code, output } = await lab.kit.user().run(`finish cm/stuck -n ${namespace} --yes --abandon ${HOLD}`);
        expect([code, await lab.api.get(made)], output).toEqual(stays ? [1, made] : [0, undefined]);
        // Any later run would name its record.
        if (stays) await lab.api.patch(lab.kit.namespaceRef(namespace), { metadata: { annotations: null } });
      },
    );

    it.concurrent('names what a force-removed namespace left, whose deletion never began', async ({ expect }) => {
      const { namespace, objects } = await strand('first', 'sibling', 'deployer');
      for (const line of [
        `why ns/${namespace}`,
        `finish ns/${namespace} --yes`,
        `finish ns/${namespace} -o json`,
        `delete ns/${namespace} --yes`,
      ])
        expect((await lab.kit.user().run(line)).output).toContain('configmap/deployer, configmap/sibling');
      expect([await lab.api.get(objects[1]), await exists(namespace)]).toEqual([objects[1], false]);
      expect((await lab.kit.user().run(`delete ns/${namespace} --yes`)).code).toBe(1);
    });

    it.concurrent('delete has not ended if its namespace is force-removed and made again', async ({ expect }) => {
      const namespace = await lab.kit.namespace();
      const old = await lab.kit.configMap(namespace, 'old');
      await lab.kit.pod(namespace, 'slow', { spec: { nodeName: 'slow', terminationGracePeriodSeconds: 600 } });
      const meanwhile = async () => {
        await lab.kit.deleteNamespace(namespace);
        await lab.api.waitFor(lab.kit.namespaceRef(namespace), ({ status }) => status.conditions);
        await forceRemove({ namespace, objects: [old] });
        await lab.kit.namespace(namespace);
        return 'y';
      };
      const { code, screen } = await lab.kit.user().atTerminal(`delete ns/${namespace}`, [meanwhile]);
      expect([code, screen]).toEqual([1, expect.stringMatching(/force-removed.*configmap\/old/)]);
      expect(await lab.api.get(old)).toEqual(old);
    });

    it.concurrent.for([
      ['a live object', false],
      ['a deletion', true],
    ] as const)('delete has not ended if its namespace is force-removed over %s', async ([, isHeld], { expect }) => {
      const namespace = await lab.kit.namespace();
      const sibling = await lab.kit.configMap(namespace, 'sibling');
      const pod = await lab.kit.pod(namespace, 'slow', {
        spec: { nodeName: 'slow', terminationGracePeriodSeconds: 600 },
      });
      const running = lab.kit.user().run(`delete ns/${namespace} --yes --timeout 30s`);
      await lab.api.waitFor(lab.kit.namespaceRef(namespace), ({ status }) => status.conditions);
      await forceRemove({ namespace, objects: [sibling] });
      if (!isHeld) await lab.api.delete(pod, { gracePeriodSeconds: 0 });
      const { code, output } = await running;
      expect([code, output]).toEqual([1, expect.stringContaining('it was force-removed')]);
      expect(await lab.api.get(sibling)).toEqual(sibling);
      if (isHeld) await lab.api.delete(pod, { gracePeriodSeconds: 0 });
    });

    it.concurrent('says what it could not list in a namespace that has gone', async ({ expect }) => {
      const { namespace } = await strand('stuck');
      const as = await lab.kit.userWith([{ apiGroups: [''], resources: ['namespaces'], verbs: ['get', 'list'] }]);
      const line = `finish ns/${namespace} --yes --as ${as}`;
      const [text, json] = [await lab.kit.user().run(line), await lab.kit.user().run(`${line} -o json`)];
      for (const said of [text.stdout, json.json().warnings.join(' ')])
        expect.soft(said).toMatch(/was not found.*cloud was not checked.*could not be listed: .*configmaps/s);
      const { stdout } = await lab.kit.user().run(line.replace('finish', 'delete'));
      expect(stdout).toMatch(/if it was force-removed.*configmaps/);
    });

    // Alone, as every other run would name the record.
    it.for([
      ['its release', false, ['stuck'], false],
      ['the deletion of that', true, ['stuck'], false],
      ['the deletion of that, and says if that gets stuck', true, ['stuck'], true],
      ['its release, and keeps what lives there', false, ['stuck', 'sibling'], false],
    ] as const)(
      'completes a run that made the namespace and was killed before %s',
      async ([, isLate, names, isHeld]) => {
        const staged = await terminating(...names);
        const { namespace, objects } = staged;
        let [isCalled, kill]: [boolean, (() => Promise<unknown>) | undefined] = [false, undefined];
        const { clientConfig, stop } = await lab.kit.webhookServer(async ({ dryRun }) => {
          isCalled = true;
          if (dryRun || !kill) return { allowed: true };
          await kill();
          kill = undefined;
          return { allowed: false };
        });
        await lab.kit.webhook({ resources: ['configmaps'], namespace, clientConfig });
        await until('the webhook to take effect', () => lab.kit.isBlocked(objects[0]).then(() => isCalled));
        await forceRemove(staged);
        await secondAfter();
        const line = `finish ns/${namespace} --yes --abandon ${HOLD}`;
        const { child, ended } = lab.kit.user().spawn(line);
        kill = async () => child.kill('SIGKILL');
        await ended;
        // The server may drop the request of a client that has died, so the release is made here.
        if (isLate) await lab.api.patch(objects[0], { metadata: { finalizers: null } });
        for (const other of ['cm/other -n default', '--all -n default']) {
          const { code, output } = await lab.kit.user().run(`finish ${other} --yes`);
          expect([code, (await lab.api.get(lab.kit.namespaceRef(namespace)))?.status.phase], output).toEqual([
            0,
            'Active',
          ]);
        }
        if (isHeld) await lab.api.delete(await lab.kit.configMap(namespace, 'newer', { finalizers: [HOLD] }));
        const { code, output } = await lab.kit.user().run(line).finally(stop);
        if (!isLate) expect.soft(output).toContain(`closeout will then delete namespace/${namespace}`);
        const [stays, left] = [await exists(namespace), await Promise.all(objects.map((one) => lab.api.get(one)))];
        if (objects[1]) {
          const user = lab.kit.user();
          const deleted = await user.run(`delete ns/${namespace} --yes`);
          const undone = await user.run(`undo ${/as run (\S+)\./.exec(deleted.stdout)?.[1]} --yes --timeout 2s`);
          expect.soft(undone.output, deleted.output).toContain('is restored');
          expect.soft((await lab.api.get(lab.kit.namespaceRef(namespace)))?.status.phase, undone.output).toBe('Active');
        }
        if (stays) await lab.api.patch(lab.kit.namespaceRef(namespace), { metadata: { annotations: null } });
        expect([code, stays, left], output).toEqual(
          objects[1] ? [1, true, [undefined, objects[1]]] : [isHeld ? 1 : 0, isHeld, [undefined]],
        );
      },
    );

    it.concurrent('works at the storage version, and leaves the CRD alone', async ({ expect }) => {
      const { namespace, things, killConverter } = await twoVersions('one.example.com');
      const crd = await killConverter();
      expect(await lab.kit.user().causes(`ns/${namespace}`)).toContain('conversion-unavailable');
      const run = await lab.kit.user().run(`finish ns/${namespace} --yes --abandon ${HOLD}`);
      expect(run.code, run.output).toBe(0);
      expect([await lab.api.get(things[1]), await lab.api.get(things[2])]).toEqual([undefined, things[2]]);
      expect((await lab.api.get(crd)).spec).toEqual(crd.spec);
    });

    it('forecasts no deletion as harmless that needs a dead conversion webhook', async () => {
      const { killConverter } = await twoVersions('needed.example.com');
      const [namespace, findings] = [await lab.kit.namespace(), findingsOf(lab)];
      const thing = (name: string, version: string, metadata = {}) => ({
        ...{ apiVersion: `needed.example.com/${version}`, kind: 'Thing' },
        metadata: { name, namespace, ...metadata },
      });
      await lab.kit.cluster.helm('install', 'app', chart([thing('charted', 'v2')]), '-n', namespace);
      const named = await lab.api.create(thing('named', 'v1'));
      await lab.api.create(thing('child', 'v1', ownedBy(await lab.kit.configMap(namespace, 'parent'))));
      await killConverter();
      const hang = { code: 1, found: ['hang conversion-unavailable'] };
      const target = `things.needed.example.com/named -n ${namespace}`;
      expect([await findings(`cm/parent -n ${namespace}`), await findings(target)]).toEqual([hang, hang]);
      expect((await findings(`--helm-release app -n ${namespace}`)).found).toEqual(['hang release-stuck']);

      expect((await findings(`${target} crd/things.needed.example.com`)).found).toContain(
        'hang conversion-unavailable',
      );

      const user = lab.kit.user();
      const deleted = await user.run(`delete ${target} --yes`);
      expect([deleted.code, await lab.api.get(named)], deleted.output).toEqual([0, undefined]);
      const left = await user.run(`delete cm/parent -n ${namespace} --yes --timeout 2s`);
      expect([left.code, left.stdout]).toEqual([1, expect.stringContaining('Still there: thing/child')]);
    });

    it.concurrent('refuses when the stored versions are mixed', async ({ expect }) => {
      const { namespace, crd, things, versions, killConverter } = await twoVersions('mixed.example.com');
      await lab.api.patch(crd, { spec: { versions: versions('v2') } });
      await lab.api.patch(crd, { spec: { versions: versions('v1') } });
      await killConverter();
      const run = await lab.kit.user().run(`finish ns/${namespace} --yes --abandon ${HOLD} --timeout 2s`);
      expect(run.stdout).toContain('stored as v1 and v2');
      expect([await lab.api.get(things[0]), await lab.api.get(things[1])]).toEqual(things.slice(0, 2));
    });

    it('does not delete a namespace that is in use on the word of a record on it', async () => {
      const record = {
        formatVersion: 1,
        run: 'r',
        expires: '2020-01-01T00:00:00Z',
        bypass: { via: 'namespace' },
        objects: [],
      };
      const namespace = await lab.kit.namespace('forged');
      await lab.kit.configMap(namespace, 'precious');
      await lab.api.patch(lab.kit.namespaceRef(namespace), {
        metadata: { annotations: { 'closeout.dev/opening-r-1': JSON.stringify(record) } },
      });
      const run = await lab.kit.user().run('finish cm/none -n default --yes');
      expect(run.stdout).toContain('it may be in use again: configmap/precious');
      expect((await lab.api.get(lab.kit.namespaceRef(namespace))).status.phase).toBe('Active');
      await lab.api.patch(lab.kit.namespaceRef(namespace), { metadata: { annotations: null } });
    });

    it('finalizes one namespace past an API that stores nothing, and past another only when told to', async () => {
      const apiService = async (group: string) => {
        const spec = {
          group,
          version: 'v1beta1',
          service: deadService,
          groupPriorityMinimum: 100,
          versionPriority: 100,
          insecureSkipTLSVerify: true,
        };
        const created = await lab.api.create({
          apiVersion: 'apiregistration.k8s.io/v1',
          kind: 'APIService',
          metadata: { name: `v1beta1.${group}` },
          spec,
        });
        await until('the API to fail', async () =>
          (await lab.kit.user().run('scan -n default')).stdout.includes(`${group}/v1beta1`),
        );
        return created;
      };
      const metrics = await apiService('metrics.k8s.io');
      const [first, second] = [await lab.kit.namespace(), await lab.kit.namespace()];
      const content = await lab.kit.configMap(first, 'a', { finalizers: [HOLD] });
      await lab.kit.deleteNamespace(second);
      await lab.kit.deleteNamespace(first, content);
      await expect.poll(() => lab.kit.user().causes(`ns/${second}`)).toEqual(['apiservice-unavailable']);
      expect((await lab.kit.user().run('scan -n default --exclude metrics.k8s.io')).code).toBe(0);

      expect((await lab.kit.user().run(`finish ns/${first} --yes`)).code).toBe(1);
      expect((await lab.kit.user().run(`finish ns/${first} --yes --abandon ${HOLD}`)).code).toBe(0);
      expect([await exists(first), await exists(second), await lab.api.get(content)]).toEqual([false, true, undefined]);

      const catalog = await apiService('catalog.example.com');
      const refused = await lab.kit.user().run(`finish ns/${second} --yes`);
      expect(await exists(second)).toBe(true);
      expect((await lab.kit.user().follow(refused.stdout)).code).toBe(0);
      for (const flag of ['--exclude catalog.example.com', '--abandon unseen']) {
        const plain = await lab.kit.configMap('default', 'plain');
        const remove = (more = '') => lab.kit.user().run(`delete cm/plain --yes ${more}`.trim());
        expect([(await remove()).code, await lab.api.get(plain)]).toEqual([1, plain]);
        expect([(await remove(flag)).code, await lab.api.get(plain)]).toEqual([0, undefined]);
      }
      for (const kept of [metrics, catalog]) await lab.api.delete(kept);
    });

    it('names the key that cannot be read, and scans on past it', async () => {
      const [namespace, healthy] = [await lab.kit.namespace(), await lab.kit.namespace()];
      await lab.api.delete(
        await lab.api.create({
          apiVersion: 'v1',
          kind: 'Secret',
          metadata: { name: 'fine', namespace: healthy, finalizers: [HOLD] },
        }),
      );
      const key = `/registry/secrets/${namespace}/lost`;
      const body = JSON.stringify({ key: btoa(key), value: btoa('k8s:enc:aescbc:v1:lost:zzzz') });
      expect((await fetch(`${lab.kit.cluster.etcdUrl}/v3/kv/put`, { method: 'POST', body })).ok).toBe(true);
      await lab.kit.deleteNamespace(namespace);

      await expect.poll(() => lab.kit.user().causes(`ns/${namespace}`)).toContain('storage-unreadable');
      expect(await lab.kit.user().causes(`secret/lost -n ${namespace}`)).toEqual(['storage-unreadable']);
      const run = await lab.kit.user().run(`finish ns/${namespace} --yes --timeout 1s`);
      expect([run.code, await exists(namespace)]).toEqual([1, true]);
      // An old server does not say which key it cannot decode.
      expect(run.stdout).toMatch(new RegExp(lab.kit.cluster.minorVersion > 26 ? key : 'cannot read .* from storage'));
      const { stuck } = (await lab.kit.user().run('scan --older-than 0s -o json')).json();
      expect(stuck.map(({ object }) => object.name)).toEqual(expect.arrayContaining(['fine', namespace]));
    });
  },
);
