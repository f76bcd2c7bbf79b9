import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Readable, Writable } from 'node:stream';
import { InvalidArgumentError } from 'commander';
import { dump } from 'js-yaml';
import { parseDuration } from '../../../src/cli/flags.ts';
import { main } from '../../../src/cli/main.ts';
import { parseJournal } from '../../../src/engine/history.ts';
import { resolveConnection } from '../../../src/kube/connection/connection.ts';
import { bypassPatches } from '../../../src/kube/exemptions/bypass-patches.ts';
import { readList } from '../../../src/kube/list-stream.ts';
import { rejectionFrom } from '../../../src/kube/replies.ts';
import { parseJson } from '../../../src/model/json.ts';
import { standIn } from '../../../src/model/object.ts';
import { parseSelector } from '../../../src/model/selector.ts';
import { recordAnnotation, temporaryChangesOn } from '../../../src/model/temporary-change.ts';
import { AUTONEG_DEFAULTS, readConfig } from '../../../src/providers/gcp/autoneg/config.ts';
import { recordsOf } from '../../../src/providers/gcp/autoneg/records.ts';
import { negsNamedIn, parseNegLink } from '../../../src/providers/gcp/names.ts';
import { CONFIG, INTENT, NEG_STATUS, STATUS } from '../../lab/gcp/story.ts';
import { SEALED_ENV } from '../../lab/loopback-only.ts';
import { scratchFolder } from '../../lab/processes.ts';

interface Target {
  samples: (string | object)[];
  /** May throw a Failure, and nothing else. */
  read(input: string): unknown;
}

const folder = scratchFolder();

/** The whole command in this process, with no cluster to reach. */
async function command(words: string[], input: string) {
  let output = '';
  const sink = new Writable({
    write(chunk, _encoding, done) {
      output += chunk;
      done();
    },
  });
  const env = { ...SEALED_ENV, HOME: folder, CLOSEOUT_DEBUG: '1' };
  const { signal } = new AbortController();
  const stdin = Readable.from([Buffer.from(input)]);
  await main(words, { program: ['closeout'], env, stdin, stdout: sink, stderr: sink, signal, forced: signal });
  assert(!output.includes('Unexpected fault'), output.slice(0, 600));
  assert(!output.includes('\u001b'), 'An escape sequence reached the terminal.');
}

const deleted = { deletionTimestamp: '2020-01-01T00:00:00Z', creationTimestamp: '2019-01-01T00:00:00Z' };
const condition = (type: string, message: string) => ({ type, status: 'True', message });
const webhook = {
  name: 'hook.example.com',
  failurePolicy: 'Fail',
  clientConfig: { service: { namespace: 'system', name: 'hook' } },
  rules: [{ apiGroups: ['*'], apiVersions: ['*'], operations: ['UPDATE'], resources: ['ingresses'] }],
  namespaceSelector: { matchExpressions: [{ key: 'a', operator: 'NotIn', values: ['b'] }] },
};
const objects = [
  {
    apiVersion: 'v1',
    kind: 'Namespace',
    metadata: { name: 'shop', uid: '1', ...deleted },
    spec: { finalizers: ['kubernetes'] },
    status: {
      conditions: [
        condition('NamespaceContentRemaining', 'Some resources are remaining: pods. has 2 resource instances'),
        condition(
          'NamespaceFinalizersRemaining',
          'Some content has finalizers remaining: a.io/b in 2 resource instances',
        ),
        condition('NamespaceDeletionDiscoveryFailure', 'Discovery failed: metrics.k8s.io/v1beta1: stale GroupVersion'),
        condition('NamespaceDeletionContentFailure', 'Failed to delete: failed calling webhook "hook.example.com"'),
      ],
    },
  },
  {
    apiVersion: 'networking.k8s.io/v1',
    kind: 'Ingress',
    metadata: {
      ...{ name: 'web', namespace: 'shop', uid: '2', ...deleted, labels: { app: 'web' } },
      finalizers: ['ingress.k8s.aws/resources', 'foregroundDeletion'],
      ownerReferences: [{ apiVersion: 'v1', kind: 'Namespace', name: 'shop', uid: '1', blockOwnerDeletion: true }],
    },
  },
  {
    apiVersion: 'admissionregistration.k8s.io/v1',
    kind: 'ValidatingWebhookConfiguration',
    metadata: { name: 'guard' },
    webhooks: [webhook],
  },
];
const list = { apiVersion: 'v1', kind: 'List', items: objects };
const snapshot = JSON.parse(readFileSync(new URL('../../demo/snapshot.json', import.meta.url), 'utf8'));

const listed = (name: string) => ({
  kind: 'PartialObjectMetadata',
  apiVersion: 'meta.k8s.io/v1',
  metadata: {
    name,
    annotations: { copy: ',{"kind":"PartialObjectMetadata","apiVersion":"meta.k8s.io/v1","metadata":{' },
  },
});

const entry = { name: 'web-80', region: 'europe-west1', max_rate_per_endpoint: 100, initial_capacity: 10 };
const negStatus = { network_endpoint_groups: { 80: 'neg' }, zones: ['zone-a'] };
const annotations = {
  [CONFIG]: { backend_services: { 80: [entry] } },
  [NEG_STATUS]: negStatus,
  [STATUS]: { backend_services: { 80: { 'web-80': entry } }, ...negStatus },
  [INTENT]: {
    version: 1,
    project: 'p',
    attachments: [{ port: '80', backendService: 'global/web', neg: 'zone-a/neg' }],
  },
};

const temporary = (bypass: object) => ({
  ...{ formatVersion: 1, run: 'r', expires: deleted.deletionTimestamp, bypass },
  objects: [{ type: 'pods', apiVersion: 'v1', kind: 'Pod', name: 'a', uid: '1' }],
});
const schema = {
  openAPIV3Schema: { properties: { spec: { required: ['a'], 'x-kubernetes-validations': [{ rule: 'a' }] } } },
};
const webhookConfig = { webhooks: [webhook], spec: { versions: [{ name: 'v1', schema }] } };

export const TARGETS: Record<string, Target> = {
  dump: {
    samples: [
      list,
      dump(list),
      `$ kubectl get all\n${objects.map((object) => dump(object)).join('')}`,
      objects.map((object) => JSON.stringify(object)).join(''),
    ],
    read: (input) => command(['finish', '--all', '-A', '--dry-run', '--from', '-'], input),
  },
  snapshot: {
    samples: [
      { ...snapshot, types: snapshot.types.filter(({ name }) => snapshot.objects.some(({ type }) => type === name)) },
    ],
    read: (input) => command(['finish', '--all', '-A', '--dry-run', '--from', '-'], input),
  },
  'command line': {
    samples: [
      'why ing/web -nshop -o json',
      'finish --all -An=shop --dry-run=server -l app=web --older-than 1h30m --abandon a/b',
    ],
    read: (input) => command(['--from', '-', ...input.split(' ', 1000)], JSON.stringify(list)),
  },
  'list reply': {
    samples: [
      { kind: 'PartialObjectMetadataList', metadata: { continue: 'next' }, items: ['a', 'b', 'c'].map(listed) },
    ],
    // However it is cut into batches, it must agree with one plain parse, and refuse what that refuses.
    async read(input) {
      const bytes = Buffer.from(input.replace('"kind"', `"padding":"${' '.repeat(256 * 1024)}","kind"`));
      const parts = [bytes.subarray(0, -300), bytes.subarray(-300, -100), bytes.subarray(-100)];
      const items: unknown[] = [];
      const read = await readList(Readable.from(parts), (item) => items.push(item)).then(
        () => items,
        () => undefined,
      );
      const whole = parseJson(bytes.toString())?.items;
      if (read || Array.isArray(whole)) assert.deepEqual(read, whole === null ? [] : whole);
    },
  },
  'error reply': {
    samples: [
      {
        message: 'admission webhook "a" denied the request: no',
        details: { causes: [{ field: 'spec.a', reason: 'FieldValueRequired' }] },
      },
      { message: `ValidatingAdmissionPolicy 'a' with binding 'b' denied request: failed calling webhook "c"` },
    ],
    read: (input) => rejectionFrom({ status: 422, body: parseJson(input), message: input }),
  },
  journal: {
    samples: [
      [
        { entry: 'run', formatVersion: 1, run: 'r', startedAt: 't', command: ['finish'] },
        {
          entry: 'step',
          id: 's',
          at: 't',
          description: 'd',
          action: 'clean',
          resource: { type: 'a', id: 'b', name: 'c' },
        },
        { entry: 'outcome', id: 's', status: 'done' },
        { entry: 'end', ending: 'complete' },
      ]
        .map((line) => `${JSON.stringify(line)}\n`)
        .join(''),
    ],
    read: (input) => parseJournal(input, 'journal'),
  },
  kubeconfig: {
    samples: [
      {
        'current-context': 'a',
        contexts: [{ name: 'a', context: { cluster: 'a', user: 'a', namespace: 'shop' } }],
        clusters: [{ name: 'a', cluster: { server: 'https://127.0.0.1:9', 'certificate-authority-data': 'YQ==' } }],
        users: [{ name: 'a', user: { token: 'a', as: 'b', 'as-groups': ['c'], 'as-user-extra': { d: ['e'] } } }],
      },
    ],
    // This only reads the file. It connects to nothing.
    read(input) {
      writeFileSync(join(folder, 'kubeconfig'), input);
      resolveConnection({ kubeconfig: join(folder, 'kubeconfig') }, {});
    },
  },
  temporary: {
    samples: [
      temporary({ via: 'selector', webhook: webhook.name, field: 'namespaceSelector', key: 'a', values: ['b'] }),
      temporary({
        via: 'schema',
        version: 'v1',
        edits: [
          { path: ['properties', 'spec'], keyword: 'rule', original: 'a', exemption: 'b' },
          { path: ['properties', 'spec'], keyword: 'required', original: 'b', index: 0 },
        ],
      }),
    ],
    read(input) {
      const object = standIn({ type: 'guards', apiVersion: 'v1', kind: 'Guard', name: 'guard' });
      for (const found of temporaryChangesOn({ ...object, annotations: { [recordAnnotation('r-1')]: input } }))
        bypassPatches(webhookConfig, found);
    },
  },
  'NEG annotations': {
    samples: Object.values(annotations),
    read(input) {
      const good = Object.fromEntries(Object.entries(annotations).map(([key, value]) => [key, JSON.stringify(value)]));
      for (const key of Object.keys(good)) {
        const service = { namespace: 'shop', name: 'web', annotations: { ...good, [key]: input } };
        readConfig(service, AUTONEG_DEFAULTS);
        recordsOf(service);
      }
    },
  },
  'NEG link': {
    samples: ['https://127.0.0.1/compute/v1/projects/lab-project/zones/zone-a/networkEndpointGroups/neg'],
    read: (input) => [parseNegLink(input), negsNamedIn(input)],
  },
  selector: { samples: ['app=web,tier!=db,!old,env in (a, b)'], read: parseSelector },
  duration: {
    samples: ['1h30m', '1.5s', '20ms'],
    read(input) {
      try {
        assert(parseDuration(input) >= 0);
      } catch (error) {
        if (!(error instanceof InvalidArgumentError)) throw error;
      }
    },
  },
};
