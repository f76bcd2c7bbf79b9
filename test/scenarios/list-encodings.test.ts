import fc from 'fast-check';
import pLimit from 'p-limit';
import { beforeAll, expect, it, onTestFinished, vi } from 'vitest';
import { type PageOptions, readPage } from '../../src/kube/list-page.ts';
import { indexOf } from '../../src/model/fact.ts';
import { type Interceptor, startTap } from '../faults/tap.ts';
import { command } from '../lab/in-process.ts';
import { describeLive } from '../lab/live.ts';
import { inParts } from '../lab/parts.ts';

const AS_METADATA = 'as=PartialObjectMetadataList;g=meta.k8s.io;v=v1';
const [PROTOBUF, JSON_TYPE] = ['application/vnd.kubernetes.protobuf', 'application/json'];
const TYPES = [
  { name: 'secrets', apiVersion: 'v1', kind: 'Secret', namespaced: true },
  { name: 'widgets.encodings.example.com', apiVersion: 'encodings.example.com/v1', kind: 'Widget', namespaced: true },
];
const NAMESPACES = ['left', 'right'];
const OWNERS = ['a', 'b', 'c', 'é'].map((letter) => `uid-${letter}`);
const HOLD = 'example.com/hold';

const optional = { requiredKeys: [] };
const owner = fc.record({
  apiVersion: fc.constant('apps/v1'),
  kind: fc.constant('Deployment'),
  name: fc.string({ minLength: 1, unit: 'grapheme' }),
  uid: fc.constantFrom(...OWNERS),
  blockOwnerDeletion: fc.constantFrom(true, false, undefined),
});
const value = fc.oneof(fc.string({ unit: 'grapheme' }), fc.constantFrom('{"a":1}', 'k8s', 'é'.repeat(9000)));
const keys = ['note', 'closeout.dev/opening-1', 'kubectl.kubernetes.io/last-applied-configuration', '7'];
const metadata = fc.record(
  {
    labels: fc.dictionary(fc.constantFrom('status', 'status2', 'app'), fc.constantFrom('', 'uninstalling', 'web')),
    annotations: fc.dictionary(fc.constantFrom(...keys), value, { maxKeys: 2 }),
    ownerReferences: fc.uniqueArray(owner, { selector: ({ uid }) => uid, maxLength: 2 }),
    finalizers: fc.subarray([HOLD, 'example.com/other']),
  },
  optional,
);

describeLive('lists as protobuf', { controllers: 'serviceaccount' }, (lab) => {
  async function replyTo(type: object, encoding: string, query = ''): Promise<Buffer> {
    const path = await lab.api.collection(type);
    return lab.api.bytes(`${path}${query}`, `${encoding};${AS_METADATA}`);
  }

  async function scanThrough(intercept: Interceptor) {
    const { cluster } = lab.kit;
    const tap = await startTap('kubernetes', cluster.server, intercept, cluster.tls);
    const KUBECONFIG = cluster.kubeconfigFor({ token: cluster.token }, { server: tap.url });
    const scan = await lab.kit.user({ KUBECONFIG }).run('scan --older-than 0s -o json');
    tap.stop();
    const { stuck, unseen } = scan.json();
    return { stuck: stuck.map(({ object }) => object.uid), unseen };
  }

  beforeAll(async () => {
    await Promise.all([lab.kit.crd('encodings.example.com', 'Widget'), ...NAMESPACES.map((n) => lab.kit.namespace(n))]);
    // More than one of the packed store's batches.
    const samples = fc.sample(metadata, { seed: 1, numRuns: 400 });
    for (const { apiVersion, kind } of TYPES)
      await pLimit(8).map(samples, async (fields, n) => {
        const identity = { name: `object-${n}`, namespace: NAMESPACES[n % 2] };
        const made = await lab.api.create({ apiVersion, kind, metadata: { ...fields, ...identity } });
        if (n % 25 === 0) await lab.api.delete(made);
      });
  });

  it.each(TYPES)("reads the server's $name as it does their JSON, however they arrive", async (type) => {
    const [binary, json] = await Promise.all([replyTo(type, PROTOBUF), replyTo(type, JSON_TYPE)]);
    expect(binary.subarray(0, 3).toString()).toBe('k8s');
    const wholes = fc.option(fc.subarray(NAMESPACES), { nil: undefined });
    await fc.assert(
      fc.asyncProperty(fc.integer({ min: 50, max: 70_000 }), wholes, async (size, whole) => {
        const options: PageOptions = { metadataOnly: true, relevant: whole && { whole: new Set(whole) } };
        const read = async (bytes: Buffer) => indexOf((await readPage(inParts(bytes, size), type, options)).listing);
        const [got, wanted] = [await read(binary), await read(json)];
        for (const uid of [...OWNERS, 'nobody']) expect(got.ownedBy(uid)).toEqual(wanted.ownedBy(uid));
        for (const namespace of [...NAMESPACES, 'nowhere', undefined]) {
          expect(got.types(namespace)).toEqual(wanted.types(namespace));
          expect(got.all(namespace)).toEqual(wanted.all(namespace));
        }
        const isMarked = ({ deletedAt, labels, annotations }) =>
          deletedAt || labels.status === 'uninstalling' || keys[1] in annotations;
        expect(got.marked().filter(isMarked)).toEqual(wanted.all().filter(isMarked));
      }),
      { seed: 1, numRuns: 12 },
    );
  });

  it('gives the continue token, and refuses a reply that is cut anywhere in its list', async () => {
    const [type] = TYPES;
    const reply = await replyTo(type, PROTOBUF, '?limit=2&labelSelector=app%3Dweb');
    const read = (bytes: Buffer, size: number) => readPage(inParts(bytes, size), type, { metadataOnly: true });
    const { listing, token } = await read(reply, 1);
    expect(listing.items).toHaveLength(2);
    expect(JSON.parse(Buffer.from(token, 'base64url').toString()).start).toContain(listing.items[1].name);
    // Two empty fields of the envelope follow the list.
    const listEnd = reply.length - 4;
    const step = Math.ceil(listEnd / 3000);
    for (let end = listEnd - 1; end >= 0; end -= end < 200 ? 1 : step)
      await expect(read(reply.subarray(0, end), 4096)).rejects.toThrow();
  });

  it('scans alike where protobuf is refused, and has a gap where a list is cut', async () => {
    const direct = await scanThrough(({ forward }) => forward());
    expect(direct.stuck.length).toBeGreaterThan(0);
    expect(direct.unseen).toEqual([]);

    const isProtobuf = ({ headers }) => headers['content-type'].startsWith(PROTOBUF);
    const refusing = await scanThrough(async ({ forward }) => {
      const reply = await forward();
      return isProtobuf(reply) ? { status: 406, headers: {}, body: Buffer.from('not acceptable') } : reply;
    });
    expect(refusing).toEqual(direct);

    const cutting = await scanThrough(async ({ call, forward }) => {
      const { body, ...reply } = await forward();
      return { ...reply, body: call.name === 'LIST secrets' ? (body as Buffer).subarray(0, -5) : body };
    });
    expect(cutting.unseen).toMatchObject([{ resource: 'secrets', reason: 'failed' }]);
  });

  it('unpacks for a scan only what is asked for', async () => {
    const all = vi.spyOn(command.PackedObjects.prototype, 'all');
    onTestFinished(() => all.mockRestore());
    expect((await lab.kit.user().run('scan --older-than 0s -o json')).json().stuck.length).toBeGreaterThan(0);
    expect(all).not.toHaveBeenCalled();
  });

  it("keeps the server's words for a list that it denies", async () => {
    const guest = await lab.kit.userWith([{ apiGroups: [''], resources: ['namespaces'], verbs: ['list'] }]);
    const scan = await lab.kit.user().run(`scan --as ${guest} -o json`);
    const gap = scan.json().unseen.find(({ resource }) => resource === 'secrets');
    expect(gap).toMatchObject({ reason: 'forbidden', detail: expect.stringMatching(/^secrets is forbidden/) });
  });
});
