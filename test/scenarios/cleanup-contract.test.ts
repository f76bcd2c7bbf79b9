import { beforeAll, describe, expect, it, vi } from 'vitest';
import { contextFor } from '../../src/engine/world.ts';
import { resolveConnection } from '../../src/kube/connection/connection.ts';
import { Transport } from '../../src/kube/connection/transport.ts';
import { discover } from '../../src/kube/discovery.ts';
import type { CleanupName } from '../../src/model/cleanup.ts';
import { unique } from '../../src/model/collections.ts';
import { placedLabel } from '../../src/model/ref.ts';
import type { Step } from '../../src/model/step.ts';
import { PROVIDERS } from '../../src/providers/index.ts';
import type { Call } from '../faults/call.ts';
import type { Manifest } from '../lab/api.ts';
import { AWS_ENTRIES, prepareAws } from '../lab/contract/aws.ts';
import { BROKER_ENTRIES, prepareBroker } from '../lab/contract/broker.ts';
import { CLUSTER_ENTRIES, prepareCluster } from '../lab/contract/cluster.ts';
import {
  type Case,
  copyOf,
  type Disturbance,
  deleting,
  type Entry,
  type Excuse,
  type Invocation,
  type Staged,
} from '../lab/contract/entry.ts';
import { GCP_ENTRIES, prepareGcp } from '../lab/contract/gcp.ts';
import { GITOPS_ENTRIES, prepareGitOps } from '../lab/contract/gitops.ts';
import { OPERATOR_ENTRIES, prepareOperators } from '../lab/contract/operators.ts';
import { PROGRAM_ENTRIES, prepareProgram } from '../lab/contract/program.ts';
import { type Run, startRun } from '../lab/contract/run.ts';
import { cutShort, type Fault, failure, isList, remembering, Taps } from '../lab/contract/taps.ts';
import { describeLive } from '../lab/live.ts';

const ENTRIES: Record<string, Entry> = {
  ...AWS_ENTRIES,
  ...GCP_ENTRIES,
  ...BROKER_ENTRIES,
  ...GITOPS_ENTRIES,
  ...OPERATOR_ENTRIES,
  ...CLUSTER_ENTRIES,
  ...PROGRAM_ENTRIES,
};

it('every cleanup of every provider has an entry', async () => {
  const names = await Promise.all(
    PROVIDERS.map(async (provider) => {
      const { ofObjects, ofSweeps } = await provider.load(contextFor(provider, { options: {}, env: process.env }));
      return [ofObjects, ofSweeps].flatMap(Object.keys).map((name) => `${provider.name}/${name}`);
    }),
  );
  expect(Object.keys(ENTRIES).sort()).toEqual(names.flat().sort());
});

const labelOf = ({ kind, metadata }: Manifest) => placedLabel({ kind, ...metadata });
const namesOf = (calls: Call[]) => unique(calls.map(({ name }) => name)).sort();
const writesAmong = (calls: Call[]) => namesOf(calls.filter(({ isWrite }) => isWrite));
const readsAmong = (calls: Call[]) => namesOf(calls.filter(({ isWrite }) => !isWrite));
const isOfCrd = ({ name }: Call) => name.includes('customresourcedefinitions');
const isOfRescues = ({ address }: Call) => address.endsWith('/namespaces/kube-system/configmaps');
/** Discovery answers for a CRD that is forbidden, and a tenant may not list rescues, so those reads have to fail outright. */
const denied: Fault = ({ call }) => failure(call, isOfCrd(call) || isOfRescues(call) ? 500 : 403);
const asTerminating: Fault = async ({ forward }) => {
  const reply = await forward();
  const crd = JSON.parse(reply.body.toString());
  const metadata = { ...crd.metadata, deletionTimestamp: '2020-01-01T00:00:00Z' };
  return { ...reply, body: Buffer.from(JSON.stringify({ ...crd, metadata })) };
};
const only =
  (isMeant: (call: Call) => boolean, fault: Fault, otherwise?: Fault): Fault =>
  (exchange) =>
    (isMeant(exchange.call) ? fault : otherwise)?.(exchange);

describeLive('the contract', { moto: true, controllers: 'serviceaccount,pv-protection' }, (lab) => {
  const taps = new Taps();
  let connection: Parameters<typeof startRun>[0];
  beforeAll(async () => {
    const { kit, moto } = lab;
    const site = { kit, taps };
    await Promise.all([
      prepareAws(site, moto),
      prepareGcp(site),
      prepareBroker(site),
      prepareOperators(site, moto),
      prepareGitOps(site),
      prepareCluster(site),
      prepareProgram(site),
    ]);
    const { server, tls, token, kubeconfigFor } = kit.cluster;
    const kubeconfig = kubeconfigFor({ token }, { server: await taps.before('kubernetes', server, tls) });
    const transport = new Transport(resolveConnection({ kubeconfig }, {}), {}, {});
    connection = { transport, discovery: await discover(transport) };
    return async () => {
      await transport.close();
      taps.stop();
      vi.unstubAllEnvs();
    };
  });

  describe.each(Object.entries(ENTRIES))('%s', (name, { stage, excuses = {}, doesWithout = {}, surveys }) => {
    let staged: Staged;
    let resources: string[];
    /** An undisturbed run with its observation, and the calls of that observation. */
    let planned: { run: Run; look: Awaited<ReturnType<Run['look']>>; calls: Call[] };
    /** The calls of each of its steps, whose writes are denied. */
    const rehearsals = new Map<Step, Call[]>();
    const rehearsed = () => [...rehearsals.values()].flat();
    const remembered = remembering();
    const start = (invocation?: Invocation) => startRun(connection, name as CleanupName, staged, invocation);

    beforeAll(async () => {
      staged = await stage();
      resources = await staged.left();
      const run = await start();
      const { value: look, calls } = await taps.during(run.look, remembered);
      planned = { run, look, calls };
      const withoutWrites = only(({ isWrite }) => isWrite, denied, remembered);
      for (const step of look.steps)
        rehearsals.set(step, (await taps.during(() => run.apply([step]), withoutWrites)).calls);
    });

    async function expectUntouched() {
      expect(await staged.left()).toEqual(resources);
    }

    /** A new run's look must not call it clean. Returns whether that observation would remove anything. */
    async function wouldRemove(why: string, fault?: Fault, invocation?: Invocation): Promise<boolean> {
      const run = await start(invocation);
      const { value, calls } = await taps.during(run.look, fault);
      expect({ isClean: value.isClean, writes: writesAmong(calls) }, why).toEqual({ isClean: false, writes: [] });
      return value.steps.length > 0;
    }

    /** Runs the steps that were planned before. Returns why the gate refused them. */
    async function refusals(why: string, steps: Step[], fault?: Fault): Promise<string[]> {
      const { value: outcomes, calls } = await taps.during(() => planned.run.apply(steps), fault).catch(asRefusal);
      // A write to the cluster is conditional, so there the API server has the last word.
      expect(writesAmong(calls.filter(({ system }) => system !== 'kubernetes')), why).toEqual([]);
      expect(
        outcomes.map(({ status }) => status),
        why,
      ).toEqual(outcomes.map(() => expect.stringMatching(/retry|refused/)));
      return outcomes.map(({ reason }) => reason);
    }

    /** The gate ends a run that cannot tell its cluster. */
    function asRefusal(error: Error) {
      expect(error.message).toMatch(/the same cluster|which cluster/);
      return { value: [{ status: 'refused', reason: error.message }], calls: [] };
    }

    async function whileDisturbed(disturb: Disturbance, check: () => Promise<void>) {
      const undo = await disturb();
      await check().finally(undo);
      await expectUntouched();
    }

    async function expectRefused(words: string) {
      const { steps } = planned.look;
      expect(await refusals(words, steps)).toEqual(steps.map(() => expect.stringContaining(words)));
    }

    /** Strikes each of these reads in turn, first in an observation and then at the gate. */
    async function expectStoppedBy(fault: Fault, isMeant: (call: Call) => boolean) {
      const striking = (read: string) => only((call) => call.name === read, fault, remembered);
      const isStruck = (call: Call) => !surveys || !isList(call) || call.name === `LIST ${surveys}`;
      const reads = readsAmong(planned.calls.filter(isMeant).filter(isStruck));
      const survived: string[] = [];
      for (const read of reads) if (await wouldRemove(read, striking(read))) survived.push(read);
      expect.soft(survived).toEqual(reads.filter((read) => read in doesWithout));
      for (const [step, calls] of rehearsals)
        for (const read of readsAmong(calls.filter(isMeant)))
          await refusals(`${read}, at the gate`, [step], striking(read));
      await expectUntouched();
    }

    const isTrue: Record<Excuse, () => Promise<boolean> | boolean> = {
      'it only verifies': async () =>
        !(await planned.run.world.cleanup(planned.run.subject)).removal && !planned.look.observation.dependents,
      'it has no object': () => !planned.run.subject.object,
      'it has no cluster': async () =>
        (await planned.run.world.cleanup(planned.run.subject)).removal.claims === 'no-cluster',
      'it calls nothing outside': () =>
        [...planned.calls, ...rehearsed()].every(({ system }) => system === 'kubernetes'),
      'it lists nothing': () => ![...planned.calls, ...rehearsed()].some(isList),
      'its list is a program': () => name.startsWith('program/'),
    };

    function holdsTo(title: Case, check: () => Promise<void>) {
      const excuse = excuses[title];
      if (!excuse) it(title, check);
      else it(`${title} cannot apply, as ${excuse}`, async () => expect(await isTrue[excuse]()).toBe(true));
    }

    it('undisturbed, its steps pass the gate, and a write that is denied leaves it not gone', async () => {
      expect(resources).not.toEqual([]);
      expect(writesAmong(planned.calls)).toEqual([]);
      expect(rehearsals.size > 0, JSON.stringify(planned.look.observation)).toBe(!staged.end);
      for (const calls of rehearsals.values()) expect(writesAmong(calls)).toHaveLength(1);
      expect(readsAmong(planned.calls)).toEqual(expect.arrayContaining(Object.keys(doesWithout)));
      expect((await planned.run.look()).isClean).toBe(false);
    });

    holdsTo('wrong scope', async () => {
      for (const [what, invocation] of Object.entries(staged.wrongScopes))
        expect(await wouldRemove(what, undefined, invocation), what).toBe(false);
      await expectUntouched();
    });

    it('a failed read', async () => {
      expect(await wouldRemove('every read', ({ call }) => failure(call, 500))).toBe(false);
      await expectStoppedBy(denied, () => true);
    });

    holdsTo('a partial list', async () => {
      expect(planned.calls.some(isList)).toBe(true);
      await expectStoppedBy(cutShort, isList);
    });

    holdsTo('another claimant', async () => {
      const claim = async () => {
        const claimant = await lab.api.create(staged.claimant);
        return () => remove(claimant);
      };
      await whileDisturbed(claim, async () => {
        await expectRefused(labelOf(staged.claimant));
        // To a sweep, what has an object is no orphan.
        const { steps, isClean } = await (await start()).look();
        expect({ steps, isClean }).toEqual({ steps: [], isClean: 'sweep' in staged.subject });
      });
    });

    it('under a terminating CRD, if its object has one, nothing is removed', async () => {
      const { type } = planned.run.subject.object ?? {};
      const crd = { apiVersion: 'apiextensions.k8s.io/v1', kind: 'CustomResourceDefinition', metadata: { name: type } };
      const hasCrd = Boolean(type && (await lab.api.get(crd)));
      // An answer of `unknown` leads to no step, whatever the CRD's state.
      if (!staged.endsAs)
        expect(planned.calls.some(isOfCrd)).toBe(hasCrd && planned.look.observation.state !== 'unknown');
      if (!hasCrd) return;
      const { steps } = planned.look;
      const fault = only(isOfCrd, asTerminating, remembered);
      expect(await wouldRemove('in the plan', fault)).toBe(false);
      expect(await refusals('at the gate', steps, fault)).toEqual(
        steps.map(() => expect.stringContaining('uninstall')),
      );
      await expectUntouched();
    });

    holdsTo('changed marks', () => whileDisturbed(staged.changeMarks, () => expectRefused('changed after')));

    holdsTo('a changed subject', async () => {
      const { object, finalizer } = staged.subject;
      const edit = async () => {
        await lab.api.patch(object, staged.edit[0]);
        return () => lab.api.patch(object, staged.edit[1]);
      };
      const expectNoticed = () =>
        expectRefused(`${labelOf(object)} changed after closeout read it, so the step was not run`);
      await whileDisturbed(edit, expectNoticed);

      const last = await lab.api.get(object);
      await remove(object);
      await expectNoticed();
      // The successor differs in nothing but its UID.
      const successor = await deleting(lab.kit, copyOf(last), finalizer);
      await expectNoticed();
      await expectUntouched();
      await staged.makeFor?.(successor.object);
    });

    it('undisturbed, its resources go, and then it is gone', async () => {
      const run = await start();
      expect(await staged.left()).toHaveLength(resources.length);
      if (staged.end) await staged.end();
      else expect((await run.finish()).plan.refusals.map(({ reason }) => reason)).toEqual([]);
      expect(await staged.left()).toEqual([]);
      // A policy is in the subject, which only a new run reads again.
      const last = staged.endsAs ? await start() : run;
      expect(await last.look()).toMatchObject({ isClean: true, observation: { state: staged.endsAs ?? 'gone' } });
      if ('object' in staged.subject && !staged.end) expect(await lab.api.get(staged.subject.object)).toBeUndefined();
    });
  });

  /** As people do it: the finalizers are stripped. */
  async function remove(object: object) {
    await lab.api.delete(object);
    await lab.api.request(
      'PATCH',
      await lab.api.path(object),
      { metadata: { finalizers: null } },
      'application/merge-patch+json',
    );
  }
});
