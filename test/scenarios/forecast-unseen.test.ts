import { beforeAll, expect, it } from 'vitest';
import { startTap } from '../faults/tap.ts';
import { AGGREGATOR_FLAGS, startAggregatedCatalog } from '../lab/broker/aggregated.ts';
import { findingsOf } from '../lab/findings.ts';
import { describeLive } from '../lab/live.ts';
import { file, ownedBy } from '../lab/manifests.ts';
import { Operator } from '../lab/operator.ts';

const GROUP = 'unseen.example.com';
const rule = (apiGroups: string[], verbs = ['*'], resources = ['*']) => ({ apiGroups, resources, verbs });

describeLive('what a forecast could not read or try', { apiServerFlags: AGGREGATOR_FLAGS }, (lab) => {
  const findings = findingsOf(lab);
  beforeAll(() => Promise.all(['Vault', 'Stack'].map((kind) => lab.kit.crd(GROUP, kind))).then(() => undefined));

  const create = (kind: string, metadata: object, spec?: object) =>
    lab.api.create({ apiVersion: kind === 'Secret' ? 'v1' : `${GROUP}/v1`, kind, metadata, spec });
  const vault = (namespace: string, metadata = {}) =>
    create(
      'Vault',
      { name: 'a', namespace, finalizers: [`${GROUP}/cleanup`], ...metadata },
      { secretRef: { name: 'creds' } },
    );

  /** Runs with the API server answering `status` to each call of that name. */
  async function failing(name: string, status: number, line: string) {
    const { server, tls, token, kubeconfigFor } = lab.kit.cluster;
    const body = Buffer.from(
      JSON.stringify({ kind: 'Status', code: status, message: 'etcdserver: request timed out' }),
    );
    const failure = { status, headers: { 'content-type': 'application/json' }, body };
    const tap = await startTap(
      'kubernetes',
      server,
      async ({ call, forward }) => (call.name === name ? failure : forward()),
      tls,
    );
    return lab.kit
      .user({ KUBECONFIG: kubeconfigFor({ token }, { server: tap.url }) })
      .run(line)
      .finally(tap.stop);
  }

  it.for([
    ['GET vaults', 500],
    ['LIST vaults', 500],
    ['LIST vaults', 503],
  ] as const)('%s answers %i, and hides a deletion that needs a Secret', async ([name, status]) => {
    const namespace = await lab.kit.namespace();
    const secret = await create('Secret', { name: 'creds', namespace });
    await lab.api.delete(await vault(namespace));
    for (const command of ['check', 'delete --yes']) {
      const { code, output } = await failing(name, status, `${command} secret/creds -n ${namespace}`);
      expect([code, output]).toEqual([1, expect.stringContaining(`vaults.${GROUP}`)]);
    }
    expect(await lab.api.get(secret)).toEqual(secret);
  });

  it('names the types that the user may not read, and passes among the rest', async () => {
    const namespace = await lab.kit.namespace();
    await create('Secret', { name: 'creds', namespace });
    const { code, stdout } = await failing('LIST persistentvolumes', 403, `check secret/creds -n ${namespace}`);
    expect([code, stdout]).toEqual([
      0,
      expect.stringMatching(/among what could be read.*could not look.*persistentvolumes/s),
    ]);
  });

  it("does not pass the loss of an operator's account whose bindings it may not read", async () => {
    const [operator, namespace] = [new Operator(lab.kit), await lab.kit.namespace()];
    const [, account] = await operator.install(namespace);
    await operator.database(namespace, 'a');
    const { code, stdout } = await failing(
      'LIST clusterrolebindings',
      403,
      `check sa/${account.metadata.name} -n ${namespace}`,
    );
    expect([code, stdout]).toEqual([1, expect.stringContaining('clusterrolebindings')]);
  });

  it("does not say that nothing was there, if a gone target's dependents could not be listed", async () => {
    const namespace = await lab.kit.namespace();
    const owner = await create('Stack', { name: 'prod', namespace });
    const dependent = await vault(namespace, ownedBy(owner));
    await lab.api.delete(owner);
    await lab.api.deleting(dependent);
    const line = `delete stack/prod -n ${namespace} --yes`;
    const [failed, forbidden] = [await failing('LIST vaults', 503, line), await failing('LIST vaults', 403, line)];
    expect([failed.code, failed.output]).toEqual([1, expect.stringMatching(/Not seen.*vaults/s)]);
    expect(forbidden.output).toMatch(/could not look for unfinished deletions of dependents among vaults/);
  });

  it('does not pass a namespace that has gone, if what it may have left could not be listed', async () => {
    const line = `check -f ${file([lab.kit.namespaceRef('removed')])}`;
    expect([(await lab.kit.user().run(line)).code, (await failing('LIST configmaps', 500, line)).code]).toEqual([0, 1]);
  });

  it("empties no owner whose own deletion a namespace's user cannot try", async () => {
    const namespace = await lab.kit.namespace();
    const owner = await create('Stack', { name: 'prod', namespace });
    await create('Secret', { name: 'creds', namespace, ...ownedBy(owner) });
    const dependent = await vault(namespace, ownedBy(owner));
    const user = await lab.kit.userWith([rule(['*'], ['get', 'list']), rule([GROUP], ['*'], ['vaults'])], namespace);
    const { code, output } = await lab.kit
      .user()
      .run(`delete stack/prod -n ${namespace} --as ${user} --yes --timeout 2s`);
    expect([code, await lab.api.get(dependent), output]).toEqual([
      1,
      dependent,
      expect.stringContaining('emptied-in-vain'),
    ]);
  });

  it("an aggregated API's objects get no dry run, and need their APIService", async () => {
    const [catalog, namespace] = await Promise.all([startAggregatedCatalog(lab.kit, ['delete']), lab.kit.namespace()]);
    const instance = catalog.deleted('instances', { name: 'a', namespace, deletionTimestamp: undefined }, {});
    const [target, api] = [
      `instances.servicecatalog.k8s.io/a -n ${namespace}`,
      'apiservice/v1alpha1.servicecatalog.k8s.io',
    ];
    expect(await findings(target)).toEqual({ code: 0, found: [] });
    expect(await findings(api)).toEqual({ code: 1, found: ['leak api-removed'] });

    const { clientConfig } = await lab.kit.webhookServer(() => ({ allowed: false }));
    await lab.kit.webhook({ resources: ['instances'], operations: ['DELETE'], namespace, clientConfig });
    const { code, stdout } = await lab.kit.user().run(`check ${target}`);
    expect([code, stdout, catalog.writes]).toEqual([1, expect.stringContaining('dry run of instances'), []]);

    instance.metadata.finalizers = [`${GROUP}/cleanup`];
    expect((await findings(`${api} ${target}`)).found).toContain('hang dependency-missing by order');
  });
});
