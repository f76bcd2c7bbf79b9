import { beforeAll, expect, it } from 'vitest';
import { KINDS } from '../../src/providers/aws/ack/kinds.ts';
import type { Manifest } from '../lab/api.ts';
import { ackObject, ackQueue, createQueue, inMoto, queueArn, queueNames, queueUrl } from '../lab/aws/ack.ts';
import { ACCOUNT, REGION } from '../lab/aws/clients.ts';
import { json, type MotoRequest, query } from '../lab/aws/cloud-control.ts';
import { beyond } from '../lab/aws/policy.ts';
import { AwsProxy } from '../lab/aws/proxy.ts';
import type { Env } from '../lab/cli.ts';
import { Taps } from '../lab/contract/taps.ts';
import { describeLive } from '../lab/live.ts';
import { rulesFor } from '../lab/workload.ts';

const ACK_POLICY = 'services.k8s.aws/deletion-policy';
const CROSSPLANE = 'finalizer.managedresource.crossplane.io';
const [KCC, DEFENDER] = ['cnrm.cloud.google.com/finalizer', 'cnrm.cloud.google.com/deletion-defender'];
const KCC_POLICY = 'cnrm.cloud.google.com/deletion-policy';
const AZURE_POLICY = 'serviceoperator.azure.com/reconcile-policy';

describeLive('cloud operators', { moto: true, controllers: 'serviceaccount' }, (lab) => {
  let proxy: AwsProxy;
  beforeAll(async () => {
    const { kit } = lab;
    proxy = await AwsProxy.start(lab.moto);
    await Promise.all([
      kit.crd('sqs.services.k8s.aws', 'Queue'),
      kit.crd('s3.aws.m.upbound.io', 'Bucket'),
      kit.crd('kubernetes.m.crossplane.io', 'Object'),
      kit.crd('storage.cnrm.cloud.google.com', 'StorageBucket'),
      kit.crd('resources.azure.com', 'ResourceGroup'),
      kit.crd('storage.azure.com', 'StorageAccount'),
    ]);
  });

  async function deleted(...manifests: Manifest[]): Promise<Manifest[]> {
    const objects = await Promise.all(manifests.map((manifest) => lab.api.create(manifest)));
    await Promise.all(objects.map((object) => lab.api.delete(object)));
    return objects;
  }

  async function annotated(annotations: object): Promise<string> {
    const namespace = await lab.kit.namespace();
    await lab.api.patch(lab.kit.namespaceRef(namespace), { metadata: { annotations } });
    return namespace;
  }

  const targetsOf = (objects: Manifest[]) =>
    objects.map(({ apiVersion, kind, metadata }) => `${kind}.${apiVersion.split('/')[0]}/${metadata.name}`).join(' ');
  const line = (verb: string, objects: Manifest[]) =>
    `${verb} ${targetsOf(objects)} -n ${objects[0].metadata.namespace}`;

  /** One run for all of them. `left` has the names of those that are still there. */
  async function finish(objects: Manifest[], env: Env = {}, flags = '') {
    const user = lab.kit.user(env);
    const run = await user.run(`${line('finish', objects)} --yes${flags}`);
    const now = await Promise.all(objects.map((object) => lab.api.get(object)));
    return { ...run, user, left: now.flatMap((object) => object?.metadata.name ?? []) };
  }
  const why = async (objects: Manifest[], env: Env = {}) => (await lab.kit.user(env).run(line('why', objects))).stdout;

  const bucket = (namespace: string, name: string, spec: object, annotations = {}) => ({
    apiVersion: 's3.aws.m.upbound.io/v1',
    kind: 'Bucket',
    metadata: {
      ...{ name, namespace, finalizers: [CROSSPLANE] },
      annotations: { 'crossplane.io/external-name': `acme-${name}`, ...annotations },
    },
    spec,
  });

  it("follows Crossplane's two policies, and lists what stays in why, the plan, the result and the journal", async () => {
    const ns = await lab.kit.namespace();
    const objects = await deleted(
      bucket(ns, 'orphan', { deletionPolicy: 'Orphan', managementPolicies: ['*'] }),
      bucket(ns, 'old', { deletionPolicy: 'Orphan' }),
      bucket(ns, 'observed', { deletionPolicy: 'Delete', managementPolicies: ['Observe'] }),
      bucket(ns, 'usual', { deletionPolicy: 'Delete', managementPolicies: ['*'] }),
      bucket(ns, 'namespaced', { managementPolicies: ['*'] }),
      bucket(ns, 'outranked', { deletionPolicy: 'Orphan', managementPolicies: ['Observe', 'Delete'] }),
      bucket(ns, 'empty', { managementPolicies: [] }),
      bucket(ns, 'paused', { deletionPolicy: 'Orphan' }, { 'crossplane.io/paused': 'true' }),
    );
    await lab.kit.deleteNamespace(ns);
    const { stdout } = await lab.kit.user().run(`why ns/${ns}`);
    expect(stdout).toMatch(/3 Bucket objects \(observed, old, orphan\).*\n.*; nothing is owed\n.* leave out Delete/);
    expect(stdout.match(/; nothing is owed/g)).toHaveLength(1);

    const { code, left, output, user } = await finish(objects);
    expect([code, left], output).toEqual([1, ['usual', 'namespaced', 'outranked', 'empty', 'paused']]);
    expect(output).toContain('This leaves Bucket acme-orphan: its deletionPolicy is Orphan.');
    const kept = /Kept:\n( +Bucket +acme-(orphan|old|observed) .*\n){3}/;
    expect(output).toMatch(kept);
    const [run] = (await user.run('history -o json')).json().runs;
    expect(run.steps.map((step) => step.kept[0].id).sort()).toEqual(['acme-observed', 'acme-old', 'acme-orphan']);
    expect((await user.run(`history ${run.run}`)).stdout).toMatch(kept);
  });

  it("names the finalizers that provider-kubernetes would have taken off an Object's references", async () => {
    const namespace = await lab.kit.namespace();
    const references = [
      { patchesFrom: { apiVersion: 'v1', kind: 'ConfigMap', namespace, name: 'held' } },
      { dependsOn: { apiVersion: 'v1', kind: 'ConfigMap', namespace, name: 'held' } },
      { dependsOn: { apiVersion: 'v1', kind: 'ConfigMap', namespace, name: 'free' } },
      { dependsOn: { apiVersion: 'v1', kind: 'ConfigMap', namespace, name: 'missing' } },
    ];
    const objects = await deleted({
      ...bucket(namespace, 'copy', { managementPolicies: ['Observe'], references }),
      ...{ apiVersion: 'kubernetes.m.crossplane.io/v1', kind: 'Object' },
    });
    const finalizer = `kubernetes.crossplane.io/referred-by-object-${objects[0].metadata.uid}`;
    const configMap = (name: string, finalizers: string[]) =>
      lab.api.create({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name, namespace, finalizers } });
    const [held] = [await configMap('held', [finalizer]), await configMap('free', [])];

    const { code, left, output, json } = await finish(objects, {}, ' -o json');

    expect([code, left, await lab.api.finalizersOf(held)], output).toEqual([0, [], [finalizer]]);
    expect(
      json().kept.map(({ name }) => name),
      output,
    ).toEqual(['acme-copy', `${finalizer} on ConfigMap ${namespace}/held`]);

    await lab.api.delete(held);
    const later = await lab.kit.user().run(`finish configmap/held -n ${namespace} --yes --abandon ${finalizer}`);
    expect(await lab.api.get(held), later.output).toBeUndefined();
  });

  it('releases nothing whose policy changed while it was asking', async () => {
    const objects = await deleted(bucket(await lab.kit.namespace(), 'turned', { deletionPolicy: 'Orphan' }));
    const change = () => lab.api.patch(objects[0], { spec: { deletionPolicy: 'Delete' } }).then(() => 'y');
    const { code, screen } = await lab.kit.user().atTerminal(line('finish', objects), [change]);
    expect([code, await lab.api.finalizersOf(objects[0])], screen).toEqual([1, [CROSSPLANE]]);
  });

  it("keeps Config Connector's defender in place for as long as its release would delete", async () => {
    const namespace = await annotated({ [KCC_POLICY]: 'abandon' });
    const storage = (name: string, policy?: string, finalizers = [KCC, DEFENDER]) => ({
      apiVersion: 'storage.cnrm.cloud.google.com/v1',
      kind: 'StorageBucket',
      metadata: { name, namespace, finalizers, annotations: { [KCC_POLICY]: policy } },
      status: { selfLink: `https://www.googleapis.com/storage/v1/b/${name}` },
    });
    const objects = await deleted(
      storage('unset'),
      storage('typo', 'Abandon'),
      storage('undefended', undefined, [KCC]),
      storage('abandoned', 'abandon'),
    );
    const first = await finish(objects);
    expect(first.left, first.output).toEqual(['unset', 'typo', 'undefended']);
    expect(first.output).toMatch(/Kept:\n +StorageBucket +\S+\/b\/abandoned /);
    expect(await lab.api.finalizersOf(objects[0])).toEqual([KCC, DEFENDER]);

    const metadata = { name: 'storagebuckets.storage.cnrm.cloud.google.com' };
    await lab.api.delete({ apiVersion: 'apiextensions.k8s.io/v1', kind: 'CustomResourceDefinition', metadata });
    const { left, output, user } = await finish(objects.slice(0, 3));
    expect(left, output).toEqual(['undefended']);
    const [{ steps }] = (await user.run('history -o json')).json().runs;
    expect(steps.map(({ finalizer }) => finalizer)).toEqual([KCC, KCC, DEFENDER, DEFENDER]);
  });

  it("follows Azure's policy on the object and the namespace, unless an owner or a dependent is not kept", async () => {
    const namespace = await annotated({ [AZURE_POLICY]: 'detach-on-delete' });
    const azure = (name: string, policy?: string, owner?: Manifest) => ({
      apiVersion: owner ? 'storage.azure.com/v1' : 'resources.azure.com/v1',
      kind: owner ? 'StorageAccount' : 'ResourceGroup',
      metadata: {
        ...{ name, namespace, finalizers: ['serviceoperator.azure.com/finalizer'] },
        annotations: { [AZURE_POLICY]: policy, 'serviceoperator.azure.com/resource-id': `/subscriptions/1/${name}` },
        ownerReferences: owner && [
          { apiVersion: owner.apiVersion, kind: owner.kind, name: owner.metadata.name, uid: owner.metadata.uid },
        ],
      },
    });
    const groups = await deleted(
      azure('skipped', 'skip'),
      azure('inherits'),
      azure('managed', 'manage'),
      azure('typo', 'detach'),
      azure('parent', 'skip'),
    );
    await lab.api.create(azure('also-kept', undefined, groups[0]));
    await lab.api.create(azure('child', 'manage', groups[4]));
    const objects = [...groups, ...(await deleted(azure('inside', 'skip', groups[2])))];
    expect(await why([groups[4]])).toContain('the garbage collector would then delete storageaccount/child');
    const { left, output } = await finish(objects);
    expect(left, output).toEqual(['managed', 'typo', 'parent', 'inside']);
    expect(output).toMatch(/Kept:\n( +ResourceGroup +\/subscriptions\/1\/(skipped|inherits) .*\n){2}/);
  });

  it("follows ACK's policy on the object and the namespace, with no credentials", async () => {
    const ns = await annotated({ [`sqs.${ACK_POLICY}`]: 'retain' });
    const objects = await deleted(
      ackQueue(ns, 'inherits'),
      ackQueue(ns, 'typo', { [ACK_POLICY]: 'Delete' }),
      ackQueue(ns, 'blank', { [ACK_POLICY]: '' }),
      ackQueue(ns, 'read-only', { [ACK_POLICY]: 'delete', 'services.k8s.aws/read-only': 'True' }),
      ackQueue(ns, 'own', { [ACK_POLICY]: 'delete' }),
    );
    const { left, json } = await finish(objects, {}, ' -o json');
    expect(left).toEqual(['own']);
    const ids = json().kept.map(({ id }) => id);
    expect(ids.sort()).toEqual(['blank', 'inherits', 'read-only', 'typo'].map(queueArn));
  });

  it("reads a namespace's policy again just before the release", async () => {
    const ns = await annotated({ [`sqs.${ACK_POLICY}`]: 'retain' });
    const objects = await deleted(ackQueue(ns, 'turned'));
    const [taps, { server, tls, token, kubeconfigFor }] = [new Taps(), lab.kit.cluster];
    const KUBECONFIG = kubeconfigFor({ token }, { server: await taps.before('kubernetes', server, tls) });
    const running = lab.kit.user({ KUBECONFIG }).start(`${line('finish', objects)} --yes`);
    let turned: Promise<unknown>;
    const turn = () => (turned ??= lab.api.patch(lab.kit.namespaceRef(ns), { metadata: { annotations: null } }));
    await taps.during(
      () => running.ended,
      ({ forward }) => (running.seen.stdout.includes('Plan:') ? turn().then(() => forward()) : undefined),
    );
    taps.stop();
    expect(running.seen.stdout).toContain('is retain');
    expect(await lab.api.get(objects[0])).toBeDefined();
  });

  it("reads ACK's flag only from a controller that an administrator installed, and leaves a running one its work", async () => {
    const { kit, api } = lab;
    const [ns, home] = await Promise.all([annotated({ [ACK_POLICY]: 'retain' }), kit.namespace()]);
    const objects = await deleted(ackQueue(ns, 'by-flag'));
    const container = {
      name: 'controller',
      image: 'lab.test/aws-controllers-k8s/sqs-controller:1',
      args: ['--watch-namespace', '$(ACK_WATCH_NAMESPACE)', '--deletion-policy', '$(DELETION_POLICY)'],
      env: [
        { name: 'ACK_WATCH_NAMESPACE', value: ns },
        { name: 'DELETION_POLICY', value: 'retain' },
      ],
    };
    const deployment = await kit.deployment(home, 'ack-sqs-controller', { pod: { containers: [container] } });
    expect(await why(objects)).not.toContain('nothing is owed');

    const [apiVersion, metadata] = ['rbac.authorization.k8s.io/v1', { name: 'ack-sqs-controller' }];
    await api.create({ apiVersion, kind: 'ClusterRole', metadata, rules: rulesFor('sqs.services.k8s.aws', 'queues') });
    await api.create({
      ...{ apiVersion, kind: 'ClusterRoleBinding', metadata },
      roleRef: { kind: 'ClusterRole', ...metadata },
      subjects: [{ kind: 'ServiceAccount', name: 'default', namespace: home }],
    });
    await api.patch(deployment, { status: { replicas: 1, readyReplicas: 1 } }, '/status');
    const running = await finish(objects, {}, ' --timeout 1s');
    expect(running.left, running.output).toEqual(['by-flag']);
    expect(running.output).toContain('--take-over');

    await api.patch(deployment, { spec: { replicas: 0 } });
    await api.patch(deployment, { status: { replicas: 0, readyReplicas: 0 } }, '/status');
    const { left, output } = await finish(objects);
    expect(left, output).toEqual([]);
    expect(output).toMatch(/--deletion-policy of .*ack-sqs-controller is retain/);
    await api.delete(deployment);
  });

  it('releases an ACK object only if Cloud Control does not find it where the object says', async () => {
    const ns = await lab.kit.namespace();
    const queue = (name: string, { spec, status, recorded }: Manifest = {}) => {
      const usual = ackQueue(ns, name);
      const ackResourceMetadata = JSON.parse(JSON.stringify({ ...usual.status.ackResourceMetadata, ...recorded }));
      return { ...usual, spec: spec ?? usual.spec, status: { ...usual.status, ...status, ackResourceMetadata } };
    };
    await createQueue(lab.moto, 'there');
    const errors = { denied: 'AccessDeniedException', 'no-type': 'TypeNotFoundException' };
    proxy.before = ({ params }) => {
      const code = Object.entries(errors).find(([name]) => params.body?.includes(queueUrl(name)))?.[1];
      return code && { code };
    };
    const [gone, ...others] = await deleted(
      ...['gone', 'there', 'denied', 'no-type'].map((name) => queue(name)),
      queue('no-arn', { recorded: { arn: undefined } }),
      queue('other-account', { recorded: { ownerAccountID: '999999999999' } }),
      queue('other-region', { recorded: { region: 'us-east-2' } }),
      queue('other-url', { status: { queueURL: queueUrl('another') } }),
      queue('renamed', { spec: { queueName: 'there' } }),
    );
    const env = proxy.env(ACCOUNT, 'us-west-1');
    expect(await why([gone], proxy.env('999999999999'))).toContain(
      `the account is 999999999999 (from the credentials), but according to its status it is ${ACCOUNT}`,
    );
    const elsewhere = await annotated({ 'services.k8s.aws/endpoint-url': 'http://127.0.0.1:9324' });
    expect(await why(await deleted(ackQueue(elsewhere, 'local')), env)).toContain('may lead outside AWS');
    const { left, output } = await finish([gone, ...others], env);
    expect(left, output).toEqual(others.map(({ metadata }) => metadata.name));
    expect(output).toContain(`none of its resources remain in ${ACCOUNT}, ${REGION}`);
    expect(output).toContain(`Queue ${queueArn('there')}`);
    expect([await queueNames(lab.moto), proxy.writes(), beyond(proxy.calls, 'ack')]).toEqual([['there'], [], []]);
  });

  it('lists an abandoned AWS resource until a read shows it gone', async () => {
    await createQueue(lab.moto, 'left');
    const objects = await deleted(ackQueue(await lab.kit.namespace(), 'left'));
    const { user } = await finish(objects, proxy.env(), ` --abandon ${objects[0].metadata.finalizers[0]}`);
    const listed = async (flags: string) =>
      (await user.run(`orphans -o json${flags}`)).json().abandoned.flatMap(({ items }) => items.at(-1));
    expect(await listed(' --cloud aws')).toMatchObject([{ exists: true, resource: { id: queueArn('left') } }]);
    await inMoto(lab.moto, json('sqs', 'DeleteQueue', { QueueUrl: queueUrl('left') }));
    expect(await listed('')).toMatchObject([{ exists: false }]);
    expect(await listed(' --cloud aws')).toEqual([]);
  });

  it('tells a resource that exists from one that is gone, for every kind', async () => {
    const ns = await lab.kit.namespace();
    const made = async (request: MotoRequest, id = /./) => id.exec(await inMoto(lab.moto, request))[0];
    const VpcId = await made(query('ec2', 'CreateVpc', { CidrBlock: '10.0.0.0/16' }), /vpc-[0-9a-f]{8,}/);
    const [subnet, group, key, secret] = await Promise.all([
      made(query('ec2', 'CreateSubnet', { VpcId, CidrBlock: '10.0.0.0/24' }), /subnet-[0-9a-f]{8,}/),
      made(query('ec2', 'CreateSecurityGroup', { VpcId, GroupName: 'app', GroupDescription: 'app' }), /sg-\w+/),
      made(json('kms', 'CreateKey', {}), /[0-9a-f-]{36}/),
      made(json('secretsmanager', 'CreateSecret', { Name: 'app', SecretString: 'x' }), /(?<=:app-)\w{6}/),
    ]);
    const policy = JSON.stringify({ Version: '2012-10-17', Statement: { Effect: 'Deny', Action: '*', Resource: '*' } });
    const login = { MasterUsername: 'app', MasterUserPassword: 'not-a-secret' };
    const location = `<CreateBucketConfiguration><LocationConstraint>${REGION}</LocationConstraint></CreateBucketConfiguration>`;
    const creations: MotoRequest[] = [
      json('dynamodb', 'CreateTable', {
        ...{ TableName: 'app', BillingMode: 'PAY_PER_REQUEST', KeySchema: [{ AttributeName: 'id', KeyType: 'HASH' }] },
        AttributeDefinitions: [{ AttributeName: 'id', AttributeType: 'S' }],
      }),
      json('ecr', 'CreateRepository', { repositoryName: 'team/app' }),
      {
        service: 'eks',
        path: '/clusters',
        body: JSON.stringify({
          name: 'app',
          roleArn: `arn:aws:iam::${ACCOUNT}:role/app`,
          resourcesVpcConfig: { subnetIds: [subnet] },
        }),
      },
      query('iam', 'CreatePolicy', { PolicyName: 'app', Path: '/team/', PolicyDocument: policy }),
      query('iam', 'CreateRole', { RoleName: 'app', Path: '/team/', AssumeRolePolicyDocument: '{}' }),
      query('rds', 'CreateDBCluster', { DBClusterIdentifier: 'app', Engine: 'aurora-mysql', ...login }),
      query('rds', 'CreateDBInstance', {
        DBInstanceIdentifier: 'app',
        Engine: 'mysql',
        DBInstanceClass: 'db.t3.micro',
      }),
      query('rds', 'CreateDBSubnetGroup', {
        DBSubnetGroupName: 'app',
        DBSubnetGroupDescription: 'app',
        'SubnetIds.SubnetIdentifier.1': subnet,
      }),
      { service: 's3', method: 'PUT', path: '/app', body: location },
      query('sns', 'CreateTopic', { Name: 'app' }),
      json('sqs', 'CreateQueue', { QueueName: 'app' }),
    ];
    await Promise.all(creations.map((request) => made(request)));

    const [here, global] = [`${REGION}:${ACCOUNT}`, `:${ACCOUNT}`];
    const rows: [kind: string, arn: string, there?: string, gone?: string][] = [
      ['dynamodb/Table', `${here}:table/%`],
      ['ec2/SecurityGroup', `${here}:security-group/%`, group, 'sg-0123456789abcdef0'],
      ['ec2/Subnet', `${here}:subnet/%`, subnet, 'subnet-0123456789abcdef0'],
      ['ecr/Repository', `${here}:repository/%`, 'team/app'],
      ['eks/Cluster', `${here}:cluster/%`],
      ['iam/Policy', `${global}:policy/team/%`],
      ['iam/Role', `${global}:role/team/%`],
      ['kms/Key', `${here}:key/%`, key, '11111111-2222-4333-8444-555555555555'],
      ['rds/DBCluster', `${here}:cluster:%`],
      ['rds/DBInstance', `${here}:db:%`],
      ['rds/DBSubnetGroup', `${here}:subgrp:%`],
      ['s3/Bucket', '::%'],
      ['secretsmanager/Secret', `${here}:secret:%-${secret}`],
      ['sns/Topic', `${here}:%`],
      ['sqs/Queue', `${here}:%`],
    ];
    expect(rows.map(([kind]) => kind)).toEqual(Object.keys(KINDS));
    const staged = rows.map(async ([name, arn, there = 'app', gone = 'lost']) => {
      const [service, kind] = name.split('/');
      if (service !== 'sqs') await lab.kit.crd(`${service}.services.k8s.aws`, kind);
      const manifests = Object.entries({ there, gone }).map(([name, id]) =>
        ackObject(service, kind, `arn:aws:${service}:${arn.replace('%', id)}`, {
          metadata: { name, namespace: ns },
          status: service === 'sqs' ? { queueURL: queueUrl(id) } : {},
        }),
      );
      return deleted(...manifests);
    });
    const { left, output } = await finish((await Promise.all(staged)).flat(), proxy.env());
    expect(left, output).toEqual(rows.map(() => 'there'));
    expect(output).toMatch(/Key \S+ may still be scheduled for deletion/);
  });
});
