import { beforeAll, it } from 'vitest';
import { CAPA_FINALIZER, installCapaTypes, stageCapaCluster } from '../lab/aws/capa-story.ts';
import { ACCOUNT } from '../lab/aws/clients.ts';
import { capaOwned, MAKERS, scalingGroup } from '../lab/aws/cluster-story.ts';
import { observationOf } from '../lab/aws/in-process.ts';
import { owned, type Tags } from '../lab/aws/kit.ts';
import { secondAfter } from '../lab/kit.ts';
import { describeLive } from '../lab/live.ts';
import { ownedBy } from '../lab/manifests.ts';

const API = 'infrastructure.cluster.x-k8s.io/v1';
const PLACE = 'closeout.dev/aws-place';
const MACHINE_FINALIZER = 'awsmachine.infrastructure.cluster.x-k8s.io';
const COLLECT = 'aws.cluster.x-k8s.io/external-resource-gc';
const TASKS = 'aws.cluster.x-k8s.io/external-resource-tasks-gc';

describeLive('a Cluster API cluster on AWS', { moto: true }, (lab) => {
  beforeAll(() => installCapaTypes(lab.kit));
  const stage = (options = {}) => stageCapaCluster(lab.kit, lab.moto, options);
  const view = (object) =>
    observationOf(lab.kit, lab.moto, object, `${object.kind.toLowerCase()}.${object.apiVersion.split('/')[0]}`);
  const keptIn = ({ resources }) => resources.map(({ kept }) => kept);

  it('with the controller alive, finish clears what blocks it, and leaves it the rest', async ({
    expect,
    onTestFinished,
  }) => {
    const { direct, user, target, strays, own, awsCluster } = await stage();
    const lease = await lab.kit.lease('default', 'controller-leader-elect-capa');
    onTestFinished(() => lab.api.delete(lease));
    expect((await user.run(`why ${target}`)).stdout).toContain(strays.instance);

    const running = user.start(`finish ${target} --yes`);
    await expect.poll(() => direct.existing(Object.values(strays)), { interval: 1000 }).toEqual([]);
    expect([await direct.existing(own), await lab.api.finalizersOf(awsCluster)]).toEqual([own, [CAPA_FINALIZER]]);
    // This is the controller, which can now finish.
    await lab.api.patch(awsCluster, { metadata: { finalizers: null } });
    expect((await running.ended).code).toBe(0);
  });

  it("does not resume, as a whole cleanup, a run that only cleared the controller's way", async ({
    expect,
    onTestFinished,
  }) => {
    const { direct, user, target, own, awsCluster, proxy } = await stage();
    const lease = await lab.kit.lease('default', 'controller-leader-elect-capa');
    onTestFinished(() => lab.api.delete(lease));
    await user.run(`finish ${target} --yes --timeout 1s`);
    expect(proxy.writes()).not.toEqual([]);
    await lab.api.patch(awsCluster, { metadata: { finalizers: null } });

    const run = await user.run(`finish ${target} --yes`);

    expect(await direct.existing(own), run.output).toEqual(own);
  });

  it.concurrent('with the controller gone, why names what belongs to someone else, and finish then sweeps the network too', async ({
    expect,
  }) => {
    const { aws, direct, user, target, strays, own, network, proxy, namespace } = await stage();
    // The scope annotation is refused, which holds nothing up.
    const { clientConfig } = await lab.kit.webhookServer(({ object }) => ({
      allowed: !object.metadata.annotations?.[PLACE],
    }));
    await lab.kit.webhook({ resources: ['awsclusters'], namespace, clientConfig });
    const outsider = await aws.instance(network, {});
    expect((await user.run(`why ${target}`)).stdout).toContain(`${outsider} is not tagged for any cluster; it holds`);
    proxy.teardown.polls = 0;
    await aws.ec2.terminateInstances({ InstanceIds: [outsider] });

    const run = await user.run(`finish ${target} --yes`);

    expect(run.code, run.output).toBe(0);
    expect(run.stderr).toMatch(/not done +annotate .* denied the request/);
    expect(await direct.existing([...own, ...Object.values(strays)])).toEqual([]);
  });

  it.concurrent('is finished after a kill just behind its VPC, in the account that the user names, as an annotation proves nothing', async ({
    expect,
  }) => {
    const { direct, user, target, proxy, awsCluster, name } = await stage();
    proxy.teardown.polls = 0;
    proxy.interfaces.lingerPolls = 0;
    const killed = user.spawn(`finish ${target} --yes`);
    proxy.after = ({ action }) => void (action === 'DeleteVpc' && killed.child.kill('SIGKILL'));
    await killed.ended;
    const again = (flags = '') => lab.kit.user(proxy.env()).run(`finish ${target} --yes ${flags}`.trim());

    const { AllocationId: address } = await direct.ec2.allocateAddress({ Domain: 'vpc' });
    await direct.tag([address], capaOwned(name));
    expect([(await again()).code, await direct.existing([address])]).toEqual([1, [address]]);
    await direct.ec2.releaseAddress({ AllocationId: address });
    const { annotations } = (await lab.api.get(awsCluster)).metadata;
    const elsewhere = annotations[PLACE].replace(ACCOUNT, '210987654321');
    await lab.api.patch(awsCluster, { metadata: { annotations: { [PLACE]: elsewhere } } });
    expect((await view(awsCluster)).reason).toContain('it is 210987654321');
    await lab.api.patch(awsCluster, { metadata: { annotations } });

    const unproved = await again();
    expect([unproved.code, unproved.stdout]).toEqual([1, expect.stringContaining(`--aws-account ${ACCOUNT}`)]);
    expect([(await again(`--aws-account ${ACCOUNT}`)).code, await lab.api.get(awsCluster)]).toEqual([0, undefined]);
  });

  it.concurrent('is left alone when it is paused, managed elsewhere, being moved, live or claimed twice', async ({
    expect,
  }) => {
    const { awsCluster, cluster, user, target, proxy, name } = await stage({ deleted: false });
    const whyUnknown = async () => (await view(awsCluster)).reason;
    await lab.api.delete(awsCluster);
    expect(await whyUnknown()).toContain('is not being deleted');
    await lab.api.delete(cluster);
    expect(await whyUnknown()).toBeUndefined();
    for (const [key, reason] of [
      ['cluster.x-k8s.io/paused', 'paused'],
      ['cluster.x-k8s.io/managed-by', 'managed from outside'],
      ['clusterctl.cluster.x-k8s.io/delete-for-move', 'being moved'],
      [COLLECT, 'neither true nor false'],
    ]) {
      await lab.api.patch(awsCluster, { metadata: { annotations: { [key]: '' } } });
      expect(await whyUnknown()).toContain(reason);
      await lab.api.patch(awsCluster, { metadata: { annotations: null } });
    }
    const metadata = { name: 'copy', namespace: 'default', labels: { 'cluster.x-k8s.io/cluster-name': name } };
    await lab.api.create({ apiVersion: API, kind: 'AWSCluster', metadata, spec: awsCluster.spec });
    for (const kept of keptIn(await view(awsCluster))) expect(kept).toContain('also claimed');
    await lab.api.patch(cluster, { spec: { paused: true } });

    const run = await user.run(`finish ${target} --yes --take-over ${CAPA_FINALIZER}`);
    expect([run.code, proxy.writes(), run.stdout]).toEqual([1, [], expect.stringContaining('is paused')]);
    expect(run.stdout).toContain(`--type=merge -p '{"spec":{"paused":false}}'`);
  });

  it.concurrent('leaves a machine alone while its AWSCluster or Machine is paused or being moved', async ({
    expect,
  }) => {
    const { aws, awsCluster, name, namespace, network } = await stage({ deleted: false });
    const instanceID = await aws.instance(network, { ...capaOwned(name), MachineName: `${namespace}/m` });
    const metadata = { name: 'm', namespace, labels: { 'cluster.x-k8s.io/cluster-name': name } };
    const machine = await lab.api.create({
      ...{ apiVersion: 'cluster.x-k8s.io/v1', kind: 'Machine' },
      metadata: { ...metadata, finalizers: ['machine.cluster.x-k8s.io'] },
    });
    const awsMachine = await lab.api.create({
      ...{ apiVersion: API, kind: 'AWSMachine', spec: { instanceID } },
      metadata: { ...metadata, finalizers: [MACHINE_FINALIZER], ...ownedBy(machine) },
    });
    await Promise.all([machine, awsMachine].map((one) => lab.api.delete(one)));
    for (const [object, key, reason] of [
      [awsCluster, 'cluster.x-k8s.io/paused', expect.stringContaining('paused')],
      [awsCluster, 'clusterctl.cluster.x-k8s.io/delete-for-move', expect.stringContaining('being moved')],
      [awsCluster, 'cluster.x-k8s.io/managed-by', undefined],
      [machine, 'cluster.x-k8s.io/paused', expect.stringContaining('paused')],
    ]) {
      await lab.api.patch(object, { metadata: { annotations: { [key]: '' } } });
      expect((await view(awsMachine)).reason).toEqual(reason);
      await lab.api.patch(object, { metadata: { annotations: null } });
    }
  });

  it.concurrent('keeps an instance that a live AWSMachine in another namespace names', async ({ expect }) => {
    const { aws, direct, name, namespace, network, user, target } = await stage();
    const instanceID = await aws.instance(network, { ...capaOwned(name), MachineName: `${namespace}/m` });
    const metadata = { name: 'restored', namespace: await lab.kit.namespace() };
    await lab.api.create({ apiVersion: API, kind: 'AWSMachine', metadata, spec: { instanceID } });
    const { code, output } = await user.run(`finish ${target} --yes --timeout 3s`);
    expect([code, await direct.existing([instanceID])], output).toEqual([1, [instanceID]]);
  });

  it.concurrent('is not swept while its AWSCluster is live', async ({ expect }) => {
    const { name, user, region, proxy } = await stage({ deleted: false });
    const { stdout } = await user.run(`sweep aws --cluster-name ${name} --region ${region} --yes`);
    expect([proxy.writes(), stdout]).toEqual([[], expect.stringContaining('has its live awscluster/')]);
    const as = await lab.kit.userWith([{ apiGroups: [''], resources: ['*'], verbs: ['get', 'list'] }]);
    const blind = await user.run(`sweep aws --cluster-name ${name} --region ${region} --yes --as ${as}`);
    expect([proxy.writes(), blind.stdout]).toEqual([[], expect.stringContaining('AWSClusters could not be listed')]);
  });

  it.concurrent('marks as obstacles what the two annotations allow, and never the network', async ({ expect }) => {
    const { awsCluster } = await stage();
    const obstacles = async (annotations: object) => {
      await lab.api.patch(awsCluster, { metadata: { annotations } });
      return (await view(awsCluster)).resources
        .flatMap(({ type, obstacle, kept }) => (obstacle && !kept ? type : []))
        .sort();
    };
    expect(await obstacles({})).toEqual(['classic load balancer', 'instance', 'rule', 'security group']);
    expect(await obstacles({ [TASKS]: 'load-balancer' })).toEqual(['classic load balancer']);
    expect(await obstacles({ [COLLECT]: 'false' })).toEqual([]);
  });

  it.concurrent("spares the API server's load balancer and the security groups that the user supplied", async ({
    expect,
  }) => {
    const { aws, awsCluster, name, network } = await stage({ spec: { controlPlaneLoadBalancer: { name: 'given' } } });
    const group = await aws.securityGroup(network, owned(name));
    const given = [await aws.classicLoadBalancer(network, owned(name), [group], 'given'), group];
    const node = await aws.securityGroup(network, owned(name));
    await lab.api.patch(awsCluster, { spec: { network: { securityGroupOverrides: { node } } } });
    given.push(node);
    const { resources, spared } = await view(awsCluster);
    expect(resources.filter(({ id, kept }) => given.includes(id) && !kept)).toEqual([]);
    expect(spared.map(({ id }) => id)).toEqual(expect.arrayContaining(given));
  });

  it.concurrent("spares an interface that the user supplied, though Cluster API gave it its instance's tags", async ({
    expect,
  }) => {
    const { aws, direct, awsCluster, name, namespace, user, target, proxy } = await stage();
    proxy.teardown.polls = 0;
    const network = await aws.network();
    await lab.api.patch(awsCluster, { spec: { network: { vpc: { id: network.vpc } } } });
    const make = (tags: Tags) => MAKERS['network interface'](aws, network, tags);
    const given = await make({ ...capaOwned(name), ...owned(name), MachineName: `${namespace}/m` });
    const leaked = await make({ 'cluster.k8s.amazonaws.com/name': name });

    const run = await user.run(`finish ${target} --yes`);

    expect([run.code, await direct.existing([given, leaked])], run.output).toEqual([0, [given]]);
    expect(run.output).toContain(`This leaves network interface ${given}`);
  });

  it.concurrent('looks under its identity, if that allows its namespace', async ({ expect }) => {
    const { awsCluster, namespace, user, target, proxy } = await stage({
      spec: { identityRef: { kind: 'AWSClusterRoleIdentity', name: 'role' } },
    });
    expect((await view(awsCluster)).missing).toEqual(['AWSClusterRoleIdentity role']);
    const sourceIdentityRef = { kind: 'AWSClusterStaticIdentity', name: 'static' };
    const spec = {
      roleARN: 'arn:aws:iam::123456789012:role/capa',
      externalID: 'tenant-1',
      sourceIdentityRef,
      allowedNamespaces: { list: ['another'] },
    };
    const role = await lab.api.create({
      apiVersion: API,
      kind: 'AWSClusterRoleIdentity',
      metadata: { name: 'role' },
      spec,
    });
    expect((await view(awsCluster)).reason).toContain('does not allow namespace');
    await lab.api.patch(role, { spec: { allowedNamespaces: { list: [namespace] } } });
    await lab.api.create({
      apiVersion: API,
      kind: sourceIdentityRef.kind,
      metadata: { name: 'static' },
      spec: { secretRef: 'keys', allowedNamespaces: {} },
    });
    expect((await view(awsCluster)).missing).toEqual(['Secret capa-system/keys']);
    const stringData = { AccessKeyID: '210987654321', SecretAccessKey: 'hunter2' };
    await lab.api.create({
      apiVersion: 'v1',
      kind: 'Secret',
      metadata: { name: 'keys', namespace: await lab.kit.namespace('capa-system') },
      stringData,
    });

    const why = await user.run(`why ${target} -o json`);

    expect(proxy.calls[0]).toMatchObject({
      action: 'AssumeRole',
      account: '210987654321',
      params: { RoleArn: spec.roleARN, ExternalId: 'tenant-1' },
    });
    expect(proxy.calls.at(-1).account).toMatch(/^ASIA/);
    expect(why.output).not.toContain('hunter2');
  });

  it.concurrent('an AWSManagedControlPlane is neither swept nor released while its EKS cluster runs', async ({
    expect,
  }) => {
    const { awsCluster, direct, name, network, strays } = await stage({ managed: true });
    await direct.eks.createCluster({
      name,
      roleArn: 'arn:aws:iam::123456789012:role/eks',
      resourcesVpcConfig: { subnetIds: network.subnets },
    });
    expect((await view(awsCluster)).resources).toEqual([
      expect.objectContaining({ type: 'EKS cluster', kept: expect.stringContaining('still exists') }),
    ]);
    await direct.eks.deleteCluster({ name });
    expect((await view(awsCluster)).resources).toContainEqual(
      expect.objectContaining({ id: strays.instance, obstacle: true }),
    );
  });

  it.concurrent("an object that only names another's cluster and VPC gets none of it", async ({ expect }) => {
    const { aws, name, network, region } = await stage({ deleted: false });
    const namespace = await lab.kit.namespace();
    const claim = async (kind: string, cluster: string, { vpc }, spec = {}, objectName = cluster) => {
      const apiVersion = kind === 'AWSManagedControlPlane' ? 'controlplane.cluster.x-k8s.io/v1' : API;
      const metadata = { name: objectName, namespace, labels: { 'cluster.x-k8s.io/cluster-name': cluster } };
      return view(
        await lab.api.create({ apiVersion, kind, metadata, spec: { region, network: { vpc: { id: vpc } }, ...spec } }),
      );
    };
    const reasons = keptIn(await claim('AWSManagedControlPlane', name, network, { eksClusterName: 'mine' }));
    expect(reasons).toContainEqual(expect.stringContaining('also claimed'));
    expect(reasons).not.toContain(undefined);

    const elsewhere = await aws.network();
    await aws.instance(elsewhere, owned('kops'));
    expect((await claim('AWSCluster', 'kops', elsewhere)).reason).toContain('none shows that Cluster API made it');
    await aws.instance(elsewhere, { ...capaOwned('theirs'), MachineName: 'platform/m' });
    expect((await claim('AWSCluster', 'theirs', elsewhere)).reason).toContain('in another namespace');
    const instanceID = await aws.instance(elsewhere, { ...capaOwned('theirs'), Name: 'bastion' });
    const { resources } = await claim('AWSMachine', 'theirs', elsewhere, { instanceID }, 'bastion');
    expect(resources[0].kept).toContain('is not tagged for');
  });

  it.concurrent("an AWSMachine's instance is terminated once its Machine has drained, and never another's", async ({
    expect,
  }) => {
    const { aws, direct, name, namespace, network, user, strays } = await stage({ deleted: false });
    const instance = await aws.instance(network, { ...capaOwned(name), MachineName: `${namespace}/m` });
    const status = { conditions: [{ type: 'DrainingSucceeded', status: 'False' }] };
    const machine = await lab.api.create({
      apiVersion: 'cluster.x-k8s.io/v1',
      kind: 'Machine',
      metadata: { name: 'm', namespace, finalizers: ['example.com/hold'] },
      status,
    });
    const metadata = {
      name: 'm',
      namespace,
      labels: { 'cluster.x-k8s.io/cluster-name': name },
      finalizers: [MACHINE_FINALIZER],
      ...ownedBy(machine),
    };
    const object = await lab.api.create({
      apiVersion: API,
      kind: 'AWSMachine',
      metadata,
      spec: { instanceID: strays.instance },
    });
    const kept = async () => (await view(object)).resources[0].kept;
    await lab.api.delete(object);
    expect(await kept()).toContain('is not tagged for');
    await lab.api.patch(object, { spec: { instanceID: instance } });
    expect(await kept()).toContain('still serves the live');
    await lab.api.delete(machine);
    expect(await kept()).toContain('not been drained yet');
    for (const waiting of [
      { type: 'Deleting', status: 'True', reason: 'WaitingForPreDrainHook' },
      { type: 'PreTerminateDeleteHookSucceeded', status: 'False' },
    ]) {
      await lab.api.patch(machine, { status: { conditions: [waiting] } });
      expect(await kept()).toMatch(/waits for a pre-\w+ hook/);
    }
    const timedOut = {
      conditions: [{ type: 'VolumeDetachSucceeded', status: 'False' }],
      v1beta2: { conditions: [{ type: 'Deleting', status: 'True', reason: 'WaitingForInfrastructureDeletion' }] },
    };
    await lab.api.patch(machine, { status: timedOut });
    expect(await kept()).toBeUndefined();
    const hook = 'pre-terminate.delete.hook.machine.cluster.x-k8s.io/etcd';
    await lab.api.patch(machine, { metadata: { annotations: { [hook]: '' } }, status: null });
    expect(await kept()).toContain(hook);
    await lab.api.patch(machine, { metadata: { annotations: null } });

    const run = await user.run(`finish awsmachine/m -n ${namespace} --yes`);

    expect([run.code, await direct.existing([instance, strays.instance])], run.output).toEqual([0, [strays.instance]]);
  });

  it.concurrent("an AWSMachine's dedicated host and pool address hold it until they are released", async ({
    expect,
  }) => {
    const { aws, direct, name, namespace, network, region, user, proxy } = await stage({ deleted: false });
    proxy.teardown.polls = 0;
    const instanceID = await aws.instance(network, { ...capaOwned(name), Name: 'm', MachineName: `${namespace}/m` });
    const { HostIds } = await aws.ec2.allocateHosts({
      AvailabilityZone: `${region}a`,
      InstanceType: 'm5.large',
      Quantity: 1,
    });
    const { AllocationId } = await aws.ec2.allocateAddress({ Domain: 'vpc' });
    await aws.tag([AllocationId], {
      ...capaOwned(name),
      'sigs.k8s.io/cluster-api-provider-aws/role': `ec2-${instanceID}`,
    });
    const labels = { 'cluster.x-k8s.io/cluster-name': name };
    const object = await lab.api.create({
      apiVersion: API,
      kind: 'AWSMachine',
      metadata: { name: 'm', namespace, labels, finalizers: [MACHINE_FINALIZER] },
      spec: { instanceID, dynamicHostAllocation: {}, elasticIpPool: { publicIpv4Pool: 'ipv4pool-ec2-1' } },
      status: { dedicatedHost: { id: HostIds[0] } },
    });
    await lab.api.delete(object);

    const { code, stdout } = await user.run(`finish awsmachine/m -n ${namespace} --yes`);

    expect([code, await direct.existing([instanceID, AllocationId])], stdout).toEqual([1, [AllocationId]]);
    for (const id of [HostIds[0], AllocationId]) expect(stdout).toContain(id);
    await aws.ec2.releaseHosts({ HostIds });
    await aws.ec2.releaseAddress({ AllocationId });
    expect(await view(object)).toMatchObject({ state: 'gone' });
  });

  it.concurrent('an AWSMachine that records no instance is held by its pool address, and by no other', async ({
    expect,
  }) => {
    const { aws, direct, name, namespace, network, user, proxy } = await stage({ deleted: false });
    proxy.teardown.polls = 0;
    const launch = async (Name: string) => {
      const instance = await aws.instance(network, { ...capaOwned(name), Name, MachineName: `${namespace}/${Name}` });
      const { AllocationId } = await aws.ec2.allocateAddress({ Domain: 'vpc' });
      const role = { 'sigs.k8s.io/cluster-api-provider-aws/role': `ec2-${instance}` };
      await aws.tag([AllocationId], { ...capaOwned(name), ...role });
      return [instance, AllocationId];
    };
    const [[instance, address], others] = [await launch('m'), await launch('other')];
    const labels = { 'cluster.x-k8s.io/cluster-name': name };
    const object = await lab.api.create({
      apiVersion: API,
      kind: 'AWSMachine',
      metadata: { name: 'm', namespace, labels, finalizers: [MACHINE_FINALIZER] },
      spec: { elasticIpPool: { publicIpv4Pool: 'ipv4pool-ec2-1' } },
    });
    await lab.api.delete(object);

    const { code, stdout } = await user.run(`finish awsmachine/m -n ${namespace} --yes`);

    expect([code, await direct.existing([instance, address, ...others])], stdout).toEqual([1, [address, ...others]]);
    expect(stdout).toContain(address);
    await aws.ec2.releaseAddress({ AllocationId: address });
    expect(await view(object)).toMatchObject({ state: 'gone' });
  });

  it("an AWSManagedControlPlane's role and OIDC provider block no live controller, and go only by --abandon", async ({
    expect,
  }) => {
    const { awsCluster, cluster, direct, user, target, own, proxy } = await stage({ managed: true });
    proxy.teardown.polls = 0;
    proxy.interfaces.lingerPolls = 0;
    const [roleName, arn] = [`${cluster.metadata.name}-iam-service-role`, `arn:aws:iam::${ACCOUNT}:oidc-provider/eks`];
    await lab.api.patch(awsCluster, { spec: { roleName: 'platform' } });
    expect((await view(awsCluster)).spared).toEqual([expect.objectContaining({ type: 'IAM role', id: 'platform' })]);
    await lab.api.patch(awsCluster, {
      spec: { roleName, associateOIDCProvider: true },
      status: { oidcProvider: { arn } },
    });
    const lease = await lab.kit.lease('default', 'controller-leader-elect-capa');
    const causes = await user.causes(target);
    await lab.api.delete(lease);
    expect(causes).toEqual(['controller-running']);

    const run = await user.run(`finish ${target} --yes`);
    expect([run.code, await direct.existing(own)], run.output).toEqual([1, []]);
    for (const id of [roleName, arn]) expect(run.stdout).toContain(id);
    const abandoned = await user.follow(run.stdout);
    expect(await lab.api.get(awsCluster), abandoned.output).toBeUndefined();
    expect(abandoned.stdout).toContain('IAM role and OIDC provider');
  });

  it.concurrent('a live Machine keeps its instance when a restore has dropped the owner references', async ({
    expect,
  }) => {
    const { aws, name, namespace, network, region, awsCluster, cluster } = await stage({ deleted: false });
    const instance = await aws.instance(network, { ...capaOwned(name), Name: 'm', MachineName: `${namespace}/m` });
    const labels = { 'cluster.x-k8s.io/cluster-name': name };
    await lab.api.create({ apiVersion: 'cluster.x-k8s.io/v1', kind: 'Machine', metadata: { name: 'm', namespace } });
    const object = await lab.api.create({
      apiVersion: API,
      kind: 'AWSMachine',
      metadata: { name: 'm', namespace, labels },
      spec: { providerID: `aws:///${region}a/${instance}` },
    });
    expect(keptIn(await view(object))).toEqual([expect.stringContaining('still serves the live machine/m')]);

    await lab.api.patch(awsCluster, { metadata: { ownerReferences: null, labels } });
    await lab.api.patch(cluster, { metadata: { finalizers: null } });
    await lab.api.delete(cluster);
    expect((await view(awsCluster)).reason).toContain('still serves the live awsmachine/m');

    await lab.api.patch(object, { spec: { providerID: 'aws:///me-south-1a/i-0123456789abcdef0' } });
    expect((await view(object)).reason).toContain('according to its provider ID it is me-south-1');

    const pool = await scalingGroup(aws, network, capaOwned(name));
    await lab.api.create({ apiVersion: API, kind: 'AWSMachinePool', metadata: { name: pool, namespace, labels } });
    expect((await view(awsCluster)).reason).toContain(`still serves the live awsmachinepool/${pool}`);
  });

  it("an empty answer under an identity does not count without the cluster's VPC", async ({ expect }) => {
    const identityRef = { kind: 'AWSClusterStaticIdentity', name: 'other-account' };
    const { awsCluster } = await stage({ spec: { identityRef } });
    const namespace = 'capa-system';
    await lab.api.apply({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace } }, 'lab');
    const { kind, name } = identityRef;
    await lab.api.create({
      apiVersion: API,
      kind,
      metadata: { name },
      spec: { secretRef: name, allowedNamespaces: {} },
    });
    const stringData = { AccessKeyID: '210987654321', SecretAccessKey: 'dummy' };
    await lab.api.create({ apiVersion: 'v1', kind: 'Secret', metadata: { name, namespace }, stringData });
    expect((await view(awsCluster)).reason).toContain('account 210987654321 may be wrong');
  });

  it.concurrent('an AWSMachine is not called gone by the account of an AWSCluster that was made again', async ({
    expect,
  }) => {
    const { aws, name, namespace, region, awsCluster } = await stage({ deleted: false });
    const metadata = { name: 'm', namespace, labels: { 'cluster.x-k8s.io/cluster-name': name } };
    const spec = { providerID: `aws:///${region}a/i-0123456789abcdef0` };
    const machine = await lab.api.create({ apiVersion: API, kind: 'AWSMachine', metadata, spec });
    const again = {
      apiVersion: API,
      kind: 'AWSCluster',
      metadata: { ...metadata, name: 'again' },
      spec: { region, network: { vpc: { id: (await aws.network()).vpc } } },
    };
    // Creation is dated to the second.
    await secondAfter(machine.metadata.creationTimestamp);
    await lab.api.create(again);
    expect((await view(machine)).scope.parts).toContain(`VPC ${awsCluster.spec.network.vpc.id}`);

    await lab.api.patch(awsCluster, { metadata: { finalizers: null } });
    await lab.api.delete(awsCluster);

    expect(await view(machine)).toMatchObject({
      state: 'unknown',
      reason: expect.stringContaining('was made after'),
      advice: [{ flags: expect.arrayContaining(['--aws-account', ACCOUNT]) }],
    });
  });

  it.concurrent('an AWSMachine whose AWSCluster went first is looked for by its provider ID', async ({ expect }) => {
    const { aws, direct, name, namespace, network, region, user, strays, cluster, awsCluster } = await stage({
      deleted: false,
    });
    const instance = await aws.instance(network, { ...capaOwned(name), Name: 'm', MachineName: `${namespace}/m` });
    await lab.api.patch(awsCluster, { metadata: { finalizers: null } });
    await lab.api.delete(awsCluster);
    const [machine, absent] = await Promise.all(
      Object.entries({ m: instance, absent: 'i-0fedcba9876543210', stranger: strays.instance }).map(
        async ([title, id]) => {
          const labels = { 'cluster.x-k8s.io/cluster-name': name };
          const metadata = { name: title, namespace, labels, finalizers: [MACHINE_FINALIZER] };
          const spec = { providerID: `aws:///${region}a/${id}` };
          const object = await lab.api.create({ apiVersion: API, kind: 'AWSMachine', metadata, spec });
          await lab.api.delete(object);
          return object;
        },
      ),
    );
    expect((await view(machine)).resources[0].kept).toContain('which has no AWSCluster');
    await lab.api.delete(cluster);

    const run = await user.run(`finish awsmachine m absent stranger -n ${namespace} --yes`);
    expect(await direct.existing([instance, strays.instance]), run.output).toEqual([strays.instance]);
    expect([await lab.api.get(machine), await lab.api.finalizersOf(absent)]).toEqual([undefined, [MACHINE_FINALIZER]]);
    const sure = await user.run(
      `finish awsmachine/absent -n ${namespace} --yes --aws-account ${ACCOUNT} --region ${region}`,
    );
    expect(sure.code, sure.output).toBe(0);
  });

  it.concurrent('is not called gone by a --vpc that is not its own, or by a VPC that is shared with the account', async ({
    expect,
  }) => {
    const { aws, name, namespace, network, user, target, proxy, awsCluster } = await stage({ spec: { network: {} } });
    const instance = await aws.instance(network, { ...capaOwned(name), Name: 'm', MachineName: `${namespace}/m` });
    const labels = { 'cluster.x-k8s.io/cluster-name': name };
    const metadata = { name: 'm', namespace, labels, finalizers: [MACHINE_FINALIZER] };
    const machine = await lab.api.create({ apiVersion: API, kind: 'AWSMachine', metadata, spec: {} });
    await lab.api.delete(machine);
    const finalizers = () => Promise.all([awsCluster, machine].map((object) => lab.api.finalizersOf(object)));
    const line = `finish ${target} awsmachine/m --yes`;

    const run = await user.run(`${line} --vpc ${(await aws.network()).vpc}`);
    expect(await finalizers(), run.output).toEqual([[CAPA_FINALIZER], [MACHINE_FINALIZER]]);
    expect(run.stdout).toContain(`--vpc ${network.vpc}`);
    expect(run.stdout).toContain(`${instance} (m) lies in ${network.vpc}`);

    // Every account that a VPC is shared with can describe it.
    proxy.before = (call) => void (call.action === 'DescribeVpcs' && Object.assign(call, { account: ACCOUNT }));
    await lab.api.patch(awsCluster, { spec: { network: { vpc: { id: (await aws.network()).vpc } } } });
    const shared = await user.run(line, { env: proxy.env('210987654321') });
    expect(await finalizers(), shared.output).toEqual([[CAPA_FINALIZER], [MACHINE_FINALIZER]]);
    expect(shared.stdout).toContain(`is shared by account ${ACCOUNT}`);
  });

  it.concurrent("a Service's load balancer is not looked for in AWS when nothing shows that the cluster is there", async ({
    expect,
  }) => {
    const { user, proxy, namespace } = await stage({ deleted: false });
    const finalizer = 'service.kubernetes.io/load-balancer-cleanup';
    await lab.api.delete(
      await lab.api.create({
        apiVersion: 'v1',
        kind: 'Service',
        metadata: { name: 'web', namespace, finalizers: [finalizer] },
        spec: { ports: [{ port: 80 }] },
      }),
    );
    const run = await user.run(`finish service/web -n ${namespace} --yes --take-over ${finalizer}`);
    expect([run.code, proxy.calls, run.stdout]).toEqual([
      1,
      [],
      expect.stringContaining('no sign that this cluster runs there'),
    ]);
  });
});
