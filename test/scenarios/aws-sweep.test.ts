import { it } from 'vitest';
import { ACCOUNT } from '../lab/aws/clients.ts';
import { capaOwned, MAKERS, scalingGroup, stageCluster, stageNetwork, stageRegion } from '../lab/aws/cluster-story.ts';
import { CLEANED_STACK, owned, tagList, WHOLE_STACK } from '../lab/aws/kit.ts';
import { beyond } from '../lab/aws/policy.ts';
import { describeLive } from '../lab/live.ts';

describeLive('sweep aws', { moto: true, cluster: false }, (lab) => {
  it.concurrent('sweeps every type in one run, with no tagging API, tiny pages and throttling, and spares the neighbour', async ({
    expect,
  }) => {
    const { aws, direct, name, proxy, sweep } = await stageRegion(lab.moto);
    const cluster = await stageCluster(aws, name);
    const next = await stageNetwork(aws, capaOwned(`${name}-2`));
    const neighbour = [...next.ids, await aws.instance(next, owned(`${name}-2`)), await aws.volume(owned(`${name}-2`))];
    proxy.pageSize = 4;
    proxy.teardown.holdsTargetGroups = true;
    proxy.before = ({ service }) => {
      if (service === 'tagging') return { code: 'AccessDeniedException' };
      return proxy.calls.length % 5 === 0
        ? { code: service === 'ec2' ? 'RequestLimitExceeded' : 'Throttling' }
        : undefined;
    };

    const run = await sweep('--include-network --include-data');

    expect(run.code, run.output).toBe(0);
    expect(await direct.existing([...cluster.all, ...neighbour])).toEqual(neighbour);
    expect(
      proxy.writes().filter(({ params }) => Object.values(params).some((value) => neighbour.includes(value))),
    ).toEqual([]);
    expect(run.stdout).not.toContain('which adds these steps');
    expect(run.stdout).toContain('were not looked for');
    expect(beyond(proxy.calls, 'read', 'load-balancers', 'machines', 'network', 'data')).toEqual([]);
  });

  it.concurrent('by default keeps the network and the data, and lists them', async ({ expect }) => {
    const { aws, direct, name, proxy, sweep } = await stageRegion(lab.moto);
    const cluster = await stageCluster(aws, name);
    const queue = new URLSearchParams({
      Action: 'CreateQueue',
      QueueName: name,
      'Tag.1.Key': 'KubernetesCluster',
      'Tag.1.Value': name,
    });
    const authorization = `AWS4-HMAC-SHA256 Credential=lab/20260101/${aws.region}/sqs/aws4_request`;
    await fetch(lab.moto.url, { method: 'POST', headers: { authorization }, body: queue });

    const dry = await sweep('--dry-run');
    expect([dry.code, beyond(proxy.calls, 'read')]).toEqual([1, []]);
    const run = await sweep('-o json');

    expect(run.code, run.output).toBe(0);
    expect(await direct.existing(cluster.all)).toEqual([...cluster.network.ids, ...cluster.data]);
    expect(run.json().kept).toContainEqual(
      expect.objectContaining({ id: cluster.data[0], reason: 'it takes --include-data' }),
    );
    expect(run.json().kept).toContainEqual(
      expect.objectContaining({ type: 'sqs', reason: 'closeout cannot delete this type' }),
    );
    expect(beyond(proxy.calls, 'read', 'load-balancers', 'machines')).toEqual([]);
  });

  it.concurrent("finds a group without its load balancer, and a group's untagged member, but no subnet by its selector", async ({
    expect,
  }) => {
    const { aws, direct, name, proxy, sweep } = await stageRegion(lab.moto);
    const network = await aws.network();
    await aws.tag([network.vpc], { 'karpenter.sh/discovery': name });
    await aws.tag([network.subnets[0]], owned(name));
    await aws.tag([network.subnets[1]], { 'karpenter.sh/discovery': name });
    const template = await MAKERS['launch template'](aws, network, owned(name));
    const ids = [
      network.subnets[0],
      template,
      await scalingGroup(aws, network, owned(name), template),
      await aws.securityGroup(network, owned(name), 'k8s-elb-a1'),
    ];
    proxy.teardown.polls = 4;

    const run = await sweep('--include-network');

    expect(run.code, run.output).toBe(0);
    expect(await direct.existing([...ids, network.vpc, network.subnets[1]])).toEqual([network.vpc, network.subnets[1]]);
  });

  it.concurrent.for([
    { given: 'eks', subnetTag: 'owned', region: 'eu-south-1' },
    { given: 'capi', subnetTag: 'shared', region: 'ap-northeast-3' },
  ])(
    "knows both names of Cluster API's EKS cluster from its $given name, with subnets that say $subnetTag",
    async ({ given, subnetTag, region }, { expect }) => {
      const { aws, direct, proxy, user } = await stageRegion(lab.moto, region);
      proxy.teardown.polls = 0;
      const sweep = (name: string) => user.run(`sweep aws --cluster-name ${name} --include-network --yes`);
      const [{ vpc: VpcId, subnets }, host] = [await aws.network(), await aws.network()];
      const table = (await aws.ec2.createRouteTable({ VpcId })).RouteTable.RouteTableId;
      await aws.tag([VpcId, table, ...subnets], capaOwned('capi'));
      await aws.tag([table], owned('eks'));
      await aws.tag(subnets, { 'kubernetes.io/cluster/eks': subnetTag });
      const own = [VpcId, table, ...subnets, await aws.securityGroup({ vpc: VpcId, subnets }, owned('eks'))];
      // Being a guest in another cluster's subnets makes them no part of this one.
      await aws.tag([host.vpc, ...host.subnets], capaOwned('host'));
      await aws.tag(host.subnets, { ...owned('host'), 'kubernetes.io/cluster/eks': 'shared' });
      const roleArn = `arn:aws:iam::${ACCOUNT}:role/eks`;
      await direct.eks.createCluster({ name: 'eks', roleArn, resourcesVpcConfig: { subnetIds: subnets } });
      expect([(await sweep(given)).stdout, proxy.writes().filter(({ action }) => /^Delete/.test(action))]).toEqual([
        expect.stringContaining('is running'),
        [],
      ]);
      await direct.eks.deleteCluster({ name: 'eks' });

      const run = await sweep(given);

      const spared = [host.vpc, ...host.subnets];
      expect([run.code, await direct.existing([...own, ...spared])], run.output).toEqual([0, spared]);
    },
  );

  it.concurrent('names an untagged instance, keeps all that it needs, and deletes it when told to', async ({
    expect,
  }) => {
    const { aws, direct, name, user, sweep } = await stageRegion(lab.moto);
    const network = await stageNetwork(aws, owned(name));
    const [group, peer, unused] = [
      await aws.securityGroup(network, owned(name)),
      await aws.securityGroup(network, owned(name)),
      await aws.securityGroup(network, owned(name)),
    ];
    await aws.allow(group, peer);
    const outsider = await aws.instance(network, { Name: 'jump', Owner: 'team-db' }, [group]);
    const bystander = await aws.volume({});

    expect((await sweep(`--also ${bystander}`)).stdout).toContain('does not block this sweep');
    const run = await sweep('--include-network');

    expect(run.code).toBe(1);
    expect(run.stdout).toContain(`${outsider} (jump) probably belongs to team-db; it holds`);
    const needed = [...network.ids, group, peer, outsider, bystander];
    expect(await direct.existing([...needed, unused])).toEqual(needed);
    const also = await user.run(`${/: {2}closeout (.*--also.*)/.exec(run.stdout)?.[1]} --yes`);
    expect(also.code, also.output).toBe(0);
    expect(await direct.existing(needed)).toEqual([bystander]);
  });

  it.concurrent("keeps a NAT instance, its group and an endpoint for as long as another's instance needs them", async ({
    expect,
  }) => {
    const { aws, direct, name, proxy, sweep } = await stageRegion(lab.moto);
    proxy.teardown.polls = 0;
    const network = await aws.network();
    const { vpc: VpcId, subnets } = network;
    const group = await scalingGroup(aws, network, owned(name));
    const nat = await aws.instance(network, { ...owned(name), 'aws:autoscaling:groupName': group });
    const worker = await aws.instance(network, owned(name));
    const RouteTableId = (await aws.ec2.createRouteTable({ VpcId })).RouteTable.RouteTableId;
    await aws.ec2.createRoute({ RouteTableId, DestinationCidrBlock: '0.0.0.0/0', InstanceId: nat });
    // A route to a node's pods keeps nothing.
    await aws.ec2.createRoute({ RouteTableId, DestinationCidrBlock: '100.96.1.0/24', InstanceId: worker });
    for (const SubnetId of subnets) await aws.ec2.associateRouteTable({ RouteTableId, SubnetId });
    const { VpcEndpoint } = await aws.ec2.createVpcEndpoint({
      ...{ VpcId, ServiceName: `com.amazonaws.${aws.region}.sts`, SubnetIds: [subnets[0]] },
      ...{ VpcEndpointType: 'Interface', PrivateDnsEnabled: true },
    });
    const needed = [group, nat, VpcEndpoint.VpcEndpointId, RouteTableId];
    await aws.tag(needed.slice(2), owned(name));
    const outsider = await aws.instance({ vpc: VpcId, subnets: subnets.slice(1) }, { Owner: 'team-db' });

    const run = await sweep('--include-network');

    expect([run.code, await direct.existing([...needed, worker])], run.output).toEqual([1, needed]);
    await aws.ec2.terminateInstances({ InstanceIds: [outsider] });
    const next = await sweep('--include-network');
    expect(await direct.existing(needed), next.output).toEqual([RouteTableId]);
  });

  it.concurrent("a spared endpoint's interface keeps neither a NAT instance nor its group", async ({ expect }) => {
    const { aws, direct, name, proxy, sweep } = await stageRegion(lab.moto);
    proxy.teardown.polls = 0;
    const network = await aws.network();
    const { vpc: VpcId, subnets } = network;
    const group = await scalingGroup(aws, network, owned(name));
    const nat = await aws.instance(network, { ...owned(name), 'aws:autoscaling:groupName': group });
    const RouteTableId = await MAKERS['route table'](aws, network, owned(name));
    await aws.ec2.createRoute({ RouteTableId, DestinationCidrBlock: '0.0.0.0/0', InstanceId: nat });
    await aws.ec2.associateRouteTable({ RouteTableId, SubnetId: subnets[1] });
    const used = await aws.securityGroup(network, owned(name));
    const { VpcEndpointId, NetworkInterfaceIds } = (
      await aws.ec2.createVpcEndpoint({
        ...{ VpcId, ServiceName: `com.amazonaws.${aws.region}.sts`, SubnetIds: [subnets[1]] },
        ...{ VpcEndpointType: 'Interface', SecurityGroupIds: [used], PrivateDnsEnabled: false },
      })
    ).VpcEndpoint;
    await aws.tag([VpcEndpointId], owned(name));
    proxy.edits = {
      DescribeNetworkInterfaces({ networkInterfaceSet }) {
        for (const item of networkInterfaceSet.item ?? [])
          if (NetworkInterfaceIds.includes(item.networkInterfaceId))
            Object.assign(item, { requesterManaged: true, description: `VPC Endpoint Interface ${VpcEndpointId}` });
      },
    };

    const run = await sweep();

    expect([run.code, await direct.existing([group, nat, used])], run.output).toEqual([1, [used]]);
    expect(run.stdout).toContain(`is kept (it takes --include-network); it holds security group ${used}`);
    expect(run.stdout).not.toContain('--also');
  });

  it.concurrent("keeps the NAT instance behind another's firewall", async ({ expect }) => {
    const { aws, direct, name, proxy, sweep } = await stageRegion(lab.moto);
    proxy.teardown.polls = 0;
    const network = await aws.network();
    const { vpc: VpcId, subnets } = network;
    const nat = await aws.instance(network, owned(name));
    const firewall = await aws.instance({ vpc: VpcId, subnets: subnets.slice(1) }, { Owner: 'team-net' });
    const tableTo = async (InstanceId: string) => {
      const { RouteTableId } = (await aws.ec2.createRouteTable({ VpcId })).RouteTable;
      await aws.ec2.createRoute({ RouteTableId, DestinationCidrBlock: '0.0.0.0/0', InstanceId });
      return RouteTableId;
    };
    await tableTo(firewall);
    const RouteTableId = await tableTo(nat);
    await aws.tag([RouteTableId], owned(name));
    await aws.ec2.associateRouteTable({ RouteTableId, SubnetId: subnets[1] });

    const run = await sweep();

    expect([run.code, await direct.existing([nat])], run.output).toEqual([1, [nat]]);
  });

  it.concurrent("keeps the NAT gateway behind a firewall's endpoint while another's instance needs it", async ({
    expect,
  }) => {
    const { aws, direct, name, proxy, sweep } = await stageRegion(lab.moto);
    proxy.teardown.polls = 0;
    const network = await stageNetwork(aws, owned(name));
    const { vpc: VpcId, subnets, ids } = network;
    const { VpcEndpointId } = (
      await aws.ec2.createVpcEndpoint({
        ...{ VpcId, ServiceName: `com.amazonaws.${aws.region}.sts`, SubnetIds: [subnets[0]] },
        ...{ VpcEndpointType: 'Interface', PrivateDnsEnabled: false },
      })
    ).VpcEndpoint;
    const { SubnetId } = (await aws.ec2.createSubnet({ VpcId, CidrBlock: '10.0.200.0/24' })).Subnet;
    const { RouteTableId } = (await aws.ec2.createRouteTable({ VpcId })).RouteTable;
    await aws.ec2.associateRouteTable({ RouteTableId, SubnetId });
    await aws.tag([VpcEndpointId, SubnetId, RouteTableId], owned(name));
    proxy.edits = {
      // AWS shows a route to an endpoint as one to a gateway. The NAT gateway's subnet has one for the replies.
      DescribeRouteTables({ routeTableSet }) {
        for (const { routeTableId, routeSet } of routeTableSet.item ?? [])
          if ([RouteTableId, ids.at(-1)].includes(routeTableId)) routeSet.item.push({ gatewayId: VpcEndpointId });
      },
    };
    const outsider = await aws.instance({ vpc: VpcId, subnets: [SubnetId] }, { Owner: 'team-db' });

    const run = await sweep('--include-network');

    expect([run.code, await direct.existing(ids)], run.output).toEqual([1, ids]);
    await aws.ec2.terminateInstances({ InstanceIds: [outsider] });
    const next = await sweep('--include-network');
    expect([next.code, await direct.existing(ids)], next.output).toEqual([0, []]);
  });

  it.concurrent("keeps the NAT instance behind a firewall's endpoint while another's instance needs it", async ({
    expect,
  }) => {
    const { aws, direct, name, proxy, sweep } = await stageRegion(lab.moto);
    proxy.teardown.polls = 0;
    const network = await aws.network();
    const { vpc: VpcId, subnets } = network;
    const nat = await aws.instance(network, owned(name));
    const firewall = await MAKERS.endpoint(aws, { vpc: VpcId, subnets: subnets.slice(1) }, owned(name));
    const { SubnetId: inner } = (await aws.ec2.createSubnet({ VpcId, CidrBlock: '10.0.200.0/24' })).Subnet;
    const tables: string[] = [];
    for (const SubnetId of [...subnets, inner]) {
      const RouteTableId = await MAKERS['route table'](aws, network, owned(name));
      await aws.ec2.associateRouteTable({ RouteTableId, SubnetId });
      tables.push(RouteTableId);
    }
    await aws.ec2.createRoute({ RouteTableId: tables[1], DestinationCidrBlock: '0.0.0.0/0', InstanceId: nat });
    proxy.edits = {
      DescribeRouteTables({ routeTableSet }) {
        for (const { routeTableId, routeSet } of routeTableSet.item ?? [])
          if ([tables[0], tables[2]].includes(routeTableId)) routeSet.item.push({ gatewayId: firewall });
      },
    };
    const outsider = await aws.instance({ vpc: VpcId, subnets: [inner] }, { Owner: 'team-db' });

    const run = await sweep();

    expect([run.code, await direct.existing([nat])], run.output).toEqual([1, [nat]]);
    await aws.ec2.terminateInstances({ InstanceIds: [outsider] });
    const next = await sweep();
    expect([next.code, await direct.existing([nat])], next.output).toEqual([0, []]);
  });

  it.concurrent("keeps the route table of a gateway while another's instance or load balancer lies behind it", async ({
    expect,
  }) => {
    const { aws, direct, name, proxy, sweep } = await stageRegion(lab.moto);
    proxy.teardown.polls = 0;
    const network = await stageNetwork(aws, owned(name));
    const RouteTableId = await MAKERS['route table'](aws, network, owned(name));
    await aws.ec2.associateRouteTable({ RouteTableId, GatewayId: network.ids.find((id) => id.startsWith('igw-')) });
    const outsider = await aws.instance(network, { Owner: 'team-db' });

    const run = await sweep('--include-network');

    expect([run.code, await direct.existing([RouteTableId])], run.output).toEqual([1, [RouteTableId]]);
    await aws.ec2.terminateInstances({ InstanceIds: [outsider] });
    const balancer = await aws.networkLoadBalancer(network, { Owner: 'team-db' });
    const held = await sweep('--include-network');
    expect([held.code, await direct.existing([RouteTableId])], held.output).toEqual([1, [RouteTableId]]);
    const next = await sweep(`--include-network --also ${balancer}`);
    expect([next.code, await direct.existing([RouteTableId, ...network.ids])], next.output).toEqual([0, []]);
  });

  it.concurrent('keeps the way out that other VPCs reach through a transit gateway', async ({ expect }) => {
    const { aws, direct, name, proxy, sweep } = await stageRegion(lab.moto);
    const network = await stageNetwork(aws, owned(name));
    // AWS puts one in each subnet of an attachment, and moto does not.
    const entry = await MAKERS['network interface'](aws, network, {});
    const description = 'Network Interface for Transit Gateway Attachment tgw-attach-0a1';
    proxy.edits = {
      DescribeNetworkInterfaces({ networkInterfaceSet }) {
        for (const item of networkInterfaceSet.item ?? [])
          if (item.networkInterfaceId === entry)
            Object.assign(item, { description, requesterManaged: 'true', status: 'in-use', groupSet: '' });
      },
    };

    const run = await sweep(`--include-network --also ${entry}`);

    expect([run.code, await direct.existing(network.ids)], run.output).toEqual([1, network.ids]);
    expect(run.stdout).toContain('tgw-attach-0a1');
  });

  it.concurrent("names a volume and an interface that would go only with another's instance", async ({ expect }) => {
    const { aws, direct, name, proxy, sweep } = await stageRegion(lab.moto);
    proxy.teardown.polls = 0;
    const network = await aws.network();
    const group = await aws.securityGroup(network, owned(name));
    const InstanceId = await aws.instance(network, { Owner: 'team-db' });
    const [{ Instances }] = (await aws.ec2.describeInstances({ InstanceIds: [InstanceId] })).Reservations;
    const { VolumeId: volume } = Instances[0].BlockDeviceMappings[0].Ebs;
    await aws.tag([volume], owned(name));
    proxy.edits = {
      // moto lists every attachment as one that outlives its instance.
      DescribeVolumes({ volumeSet }) {
        for (const { attachmentSet } of volumeSet.item ?? [])
          for (const item of attachmentSet?.item ?? []) item.deleteOnTermination = 'true';
      },
      DescribeNetworkInterfaces({ networkInterfaceSet }) {
        for (const { attachment } of networkInterfaceSet.item ?? [])
          if (attachment) attachment.deleteOnTermination = 'true';
      },
    };

    const run = await sweep('--include-data');

    const ids = [InstanceId, volume];
    expect([run.code, await direct.existing([group, ...ids])], run.output).toEqual([1, ids]);
    expect(run.stdout).toContain(`it holds volume ${volume}`);
    const [{ NetworkInterfaceId }] = Instances[0].NetworkInterfaces;
    await aws.tag([NetworkInterfaceId], owned(name));
    const { stdout } = await sweep();
    for (const id of [NetworkInterfaceId, volume]) expect(stdout).toContain(id);
    const also = await sweep(`--also ${InstanceId}`);
    expect([also.code, await direct.existing(ids)], also.output).toEqual([0, []]);
    expect(also.stdout).not.toContain('it takes --include-data');
  });

  it.concurrent("names a primary interface that will outlive another's instance", async ({ expect }) => {
    const { aws, direct, name, proxy, sweep } = await stageRegion(lab.moto);
    const network = await aws.network();
    const group = await aws.securityGroup(network, owned(name));
    const InstanceIds = [await aws.instance(network, { Owner: 'team-db' })];
    const [{ Instances }] = (await aws.ec2.describeInstances({ InstanceIds })).Reservations;
    const [{ NetworkInterfaceId }] = Instances[0].NetworkInterfaces;
    await aws.tag([NetworkInterfaceId], owned(name));
    proxy.edits.DescribeInstances = ({ reservationSet }) => {
      for (const { instancesSet } of reservationSet.item ?? [])
        for (const item of instancesSet.item)
          if (InstanceIds.includes(item.instanceId)) item.instanceState = { code: '32', name: 'shutting-down' };
    };

    const run = await sweep();

    expect([run.code, await direct.existing([group, NetworkInterfaceId])], run.output).toEqual([
      1,
      [NetworkInterfaceId],
    ]);
    expect(run.stdout).toContain(`it holds network interface ${NetworkInterfaceId}`);
  });

  it.concurrent("keeps a CNI interface that may be another cluster's, and the way out of its main route table", async ({
    expect,
  }) => {
    const { aws, direct, name, proxy, sweep } = await stageRegion(lab.moto);
    proxy.teardown.polls = 0;
    const network = await aws.network();
    const guest = { 'kubernetes.io/cluster/guest': 'shared' };
    const nat = await aws.instance(network, owned(name));
    const Filters = [{ Name: 'vpc-id', Values: [network.vpc] }];
    const [{ RouteTableId: main }] = (await aws.ec2.describeRouteTables({ Filters })).RouteTables;
    await aws.ec2.createRoute({ RouteTableId: main, DestinationCidrBlock: '0.0.0.0/0', InstanceId: nat });
    await aws.tag([main], guest);
    // With a table of its own, the interface's subnet does not keep the NAT instance.
    const [, SubnetId] = network.subnets;
    await aws.ec2.associateRouteTable({ RouteTableId: await MAKERS['route table'](aws, network, {}), SubnetId });
    const Groups = [await aws.securityGroup(network, { ...owned(name), ...guest })];
    const { NetworkInterface } = await aws.ec2.createNetworkInterface({ SubnetId, Groups, Description: 'aws-K8S-i-1' });

    const run = await sweep();

    const ids = [nat, NetworkInterface.NetworkInterfaceId];
    expect([run.code, await direct.existing(ids)], run.output).toEqual([1, ids]);
  });

  it.concurrent('takes no untagged NAT instance for a member of the group behind it', async ({ expect }) => {
    const { aws, direct, name, proxy, sweep } = await stageRegion(lab.moto);
    proxy.teardown.polls = 0;
    const network = await aws.network();
    const { vpc: VpcId, subnets } = network;
    const group = await scalingGroup(aws, network, owned(name));
    const nat = await aws.instance({ vpc: VpcId, subnets: subnets.slice(1) }, { Owner: 'team-net' });
    const { RouteTableId } = (await aws.ec2.createRouteTable({ VpcId })).RouteTable;
    await aws.ec2.createRoute({ RouteTableId, DestinationCidrBlock: '0.0.0.0/0', InstanceId: nat });
    await aws.ec2.associateRouteTable({ RouteTableId, SubnetId: subnets[0] });
    await aws.tag([RouteTableId], owned(name));

    const run = await sweep();

    expect([run.code, await direct.existing([group, nat])], run.output).toEqual([0, [nat]]);
    expect(run.stdout).not.toContain(nat);
  });

  it.concurrent("keeps a NAT instance's group that itself lies behind another's firewall", async ({ expect }) => {
    const { aws, direct, name, proxy, sweep } = await stageRegion(lab.moto);
    proxy.teardown.polls = 0;
    const network = await aws.network();
    const { vpc: VpcId, subnets } = network;
    const { SubnetId: edge } = (await aws.ec2.createSubnet({ VpcId, CidrBlock: '10.0.200.0/24' })).Subnet;
    const group = await scalingGroup(aws, network, owned(name));
    const VPCZoneIdentifier = subnets.join();
    await aws.scaling.updateAutoScalingGroup({ AutoScalingGroupName: group, VPCZoneIdentifier });
    const nat = await aws.instance(network, { ...owned(name), 'aws:autoscaling:groupName': group });
    const firewall = await aws.instance({ vpc: VpcId, subnets: [edge] }, { Owner: 'team-net' });
    for (const [SubnetId, InstanceId] of [
      [subnets[1], firewall],
      [edge, nat],
    ]) {
      const { RouteTableId } = (await aws.ec2.createRouteTable({ VpcId })).RouteTable;
      await aws.ec2.createRoute({ RouteTableId, DestinationCidrBlock: '0.0.0.0/0', InstanceId });
      await aws.ec2.associateRouteTable({ RouteTableId, SubnetId });
      await aws.tag([RouteTableId], owned(name));
    }

    const run = await sweep();

    expect([run.code, await direct.existing([group, nat])], run.output).toEqual([1, [group, nat]]);
  });

  it.concurrent.for([
    { whose: "another's", isOwn: false },
    { whose: 'a protected', isOwn: true },
  ])('keeps the NAT instance of $whose firewall, though a route leads back to that', async ({ isOwn }, { expect }) => {
    const { aws, direct, name, proxy, sweep } = await stageRegion(lab.moto);
    proxy.teardown.polls = 0;
    const network = await aws.network();
    const { vpc: VpcId, subnets } = network;
    const edge = await MAKERS.subnet(aws, network, {});
    const nat = await aws.instance(network, owned(name));
    const firewall = await aws.instance({ vpc: VpcId, subnets: [edge] }, isOwn ? owned(name) : {});
    await aws.ec2.modifyInstanceAttribute({ InstanceId: firewall, DisableApiTermination: { Value: isOwn } });
    const NatGatewayId = await MAKERS['NAT gateway'](aws, network, {});
    for (const [SubnetId, route] of [
      [subnets[1], { DestinationCidrBlock: '0.0.0.0/0', InstanceId: firewall }],
      [edge, { DestinationCidrBlock: '0.0.0.0/0', InstanceId: nat }],
      [subnets[0], { DestinationCidrBlock: '192.168.0.0/16', NatGatewayId }],
    ] as const) {
      const RouteTableId = await MAKERS['route table'](aws, network, owned(name));
      await aws.ec2.createRoute({ RouteTableId, ...route });
      await aws.ec2.associateRouteTable({ RouteTableId, SubnetId });
    }

    const run = await sweep();

    expect([run.code, await direct.existing([nat])], run.output).toEqual([1, [nat]]);
  });

  it.concurrent.for(['subnet', 'rtb'])(
    'keeps the way out of a %s that is also tagged for another cluster',
    async (kind, { expect }) => {
      const { aws, direct, name, proxy, sweep } = await stageRegion(lab.moto);
      proxy.teardown.polls = 0;
      const { ids } = await stageNetwork(aws, owned(name));
      await aws.tag([ids.find((id) => id.startsWith(kind))], { 'kubernetes.io/cluster/guest': 'shared' });

      const run = await sweep('--include-network');

      const gateways = ids.filter((id) => /^(igw|eipalloc|nat)-/.test(id));
      expect([run.code, await direct.existing(gateways)], run.output).toEqual([1, gateways]);
      expect(run.stdout).toMatch(/also tagged for cluster guest; it holds .*NAT gateway/);
    },
  );

  it.concurrent("keeps what serves another's empty group, or an instance or security group of two clusters", async ({
    expect,
  }) => {
    const { aws, direct, name, proxy, sweep } = await stageRegion(lab.moto);
    proxy.teardown.polls = 0;
    const network = await aws.network();
    const both = { ...owned(name), ...owned('other') };
    const [idle, serving] = [
      await aws.ingressStack(network, name, 'shop/idle'),
      await aws.ingressStack(network, name, 'shop/serving'),
    ];
    const AutoScalingGroupName = await scalingGroup(aws, network, owned('other'));
    await aws.scaling.attachLoadBalancerTargetGroups({ AutoScalingGroupName, TargetGroupARNs: [idle.targetGroup] });
    const Targets = [{ Id: await aws.instance(network, both) }];
    await aws.elb.registerTargets({ TargetGroupArn: serving.targetGroup, Targets });
    const pinned = await aws.securityGroup(network, owned(name));
    await aws.allow(await aws.securityGroup(network, both), pinned);

    const run = await sweep();

    const needed = [idle.loadBalancer, serving.loadBalancer, pinned];
    expect([run.code, await direct.existing(needed)], run.output).toEqual([1, needed]);
  });

  it.concurrent.for([
    { whose: "another cluster's", tags: owned('other'), ownsVpc: true, stays: true },
    { whose: 'an untagged', tags: { team: 'net' }, ownsVpc: false, stays: false },
    { whose: "an empty subnet's", tags: { team: 'net' }, ownsVpc: false, stays: true, hasSubnet: true },
  ])('lets a gateway go only with $whose route table that --also names', async (row, { expect }) => {
    const { aws, direct, name, proxy, sweep } = await stageRegion(lab.moto);
    proxy.teardown.polls = 0;
    const network = await aws.network();
    const nat = await aws.instance(network, owned(name));
    const { RouteTableId } = (await aws.ec2.createRouteTable({ VpcId: network.vpc })).RouteTable;
    await aws.ec2.createRoute({ RouteTableId, DestinationCidrBlock: '0.0.0.0/0', InstanceId: nat });
    await aws.tag([RouteTableId], row.tags);
    if (row.ownsVpc) await aws.tag([network.vpc], owned(name));
    if (row.hasSubnet) await aws.ec2.associateRouteTable({ RouteTableId, SubnetId: network.subnets[1] });

    const run = await sweep(`--include-network --also ${RouteTableId}`);

    const ids = [nat, RouteTableId];
    expect([run.code, await direct.existing(ids)], run.output).toEqual(row.stays ? [1, ids] : [0, []]);
  });

  it.concurrent("never deletes what is protected, shared or another cluster's, nor edits another cluster's group", async ({
    expect,
  }) => {
    const { aws, direct, name, proxy, sweep } = await stageRegion(lab.moto);
    const network = await aws.network();
    const [used, pinned, theirGroup] = [
      await aws.securityGroup(network, owned(name)),
      await aws.securityGroup(network, owned(name)),
      await aws.securityGroup(network, owned('other')),
    ];
    await aws.allow(theirGroup, pinned);
    const [theirs, guarded] = [
      await aws.instance(network, owned('other'), [used]),
      await aws.instance(network, {}, [used]),
    ];
    const template = await MAKERS['launch template'](aws, network, owned(name));
    const group = await scalingGroup(aws, network, owned(name), template);
    const member = (await aws.scaling.describeAutoScalingGroups({ AutoScalingGroupNames: [group] }))
      .AutoScalingGroups[0].Instances[0].InstanceId;
    for (const InstanceId of [guarded, member])
      await aws.ec2.modifyInstanceAttribute({ InstanceId, DisableApiTermination: { Value: true } });
    const shared = await aws.securityGroup(network, {
      [`kubernetes.io/cluster/${name}`]: 'shared',
      KubernetesCluster: name,
    });
    const both = await aws.securityGroup(network, { ...owned(name), ...owned('other') });
    const serving = await aws.ingressStack(network, name, 'shop/twin');
    await aws.elb.registerTargets({ TargetGroupArn: serving.targetGroup, Targets: [{ Id: theirs }] });
    const lending = await aws.ingressStack(network, name, 'shop/weighted');
    const borrowed = await aws.targetGroup(network, { team: 'edge' });
    await aws.listenerRule(lending.loadBalancer, borrowed, 1);
    await aws.elb.registerTargets({ TargetGroupArn: borrowed, Targets: [{ Id: theirs }] });
    const peer = await aws.network();
    const peered = await aws.instance({ ...peer, subnets: peer.subnets.slice(1) }, owned('green'));
    const [{ Instances }] = (await aws.ec2.describeInstances({ InstanceIds: [peered] })).Reservations;
    const byAddress = { Name: name, Protocol: 'HTTP', Port: 80, TargetType: 'ip', VpcId: network.vpc } as const;
    const [{ TargetGroupArn }] = (await aws.elb.createTargetGroup({ ...byAddress, Tags: tagList(owned(name)) }))
      .TargetGroups;
    const Targets = [{ Id: Instances[0].PrivateIpAddress, AvailabilityZone: 'all' }];
    await aws.elb.registerTargets({ TargetGroupArn, Targets });
    const cni = (
      await aws.ec2.createNetworkInterface({
        SubnetId: network.subnets[0],
        Groups: [used, theirGroup],
        Description: 'aws-K8S-i-1',
      })
    ).NetworkInterface.NetworkInterfaceId;

    const run = await sweep(`--also ${theirs} --also ${guarded}`);

    expect([run.code, proxy.writes()]).toEqual([1, []]);
    for (const reason of [
      `${theirs} is tagged for cluster other`,
      `${guarded} has termination protection`,
      `would take instance ${member}`,
      `has targets outside this cluster: ${theirs}`,
      cni,
    ])
      expect(run.stdout).toContain(reason);
    expect(await direct.existing([shared, both])).toEqual([shared, both]);
  });

  it.concurrent("keeps a backup, which bears the cluster's tags only because its volume did", async ({ expect }) => {
    const { aws, direct, name, sweep } = await stageRegion(lab.moto);
    const make = (tags: Record<string, string>) => MAKERS.snapshot(aws, undefined, { ...owned(name), ...tags });
    const own = await make({ CSIVolumeSnapshotName: 'snapshot-1' });
    const backups = [await make({ 'velero.io/backup': 'nightly' }), await make({ 'dlm:managed': 'true' })];
    const run = await sweep('--include-data');
    expect([run.code, await direct.existing([own, ...backups])], run.output).toEqual([1, backups]);
  });

  it.concurrent('keeps what gains protection or foreign traffic while the question is open', async ({ expect }) => {
    const { aws, direct, name, proxy, user } = await stageRegion(lab.moto);
    const network = await aws.network();
    const template = await MAKERS['launch template'](aws, network, { purpose: 'lab' });
    const group = await scalingGroup(aws, network, owned(name), template);
    const [{ InstanceId }] = (await aws.scaling.describeAutoScalingGroups({ AutoScalingGroupNames: [group] }))
      .AutoScalingGroups[0].Instances;
    const { loadBalancer, targetGroup } = await aws.ingressStack(network, name, 'shop/web');
    const theirs = await aws.instance(network, owned('green'));

    const run = await user.atTerminal(`sweep aws --cluster-name ${name}`, [
      async () => {
        await aws.ec2.modifyInstanceAttribute({ InstanceId, DisableApiTermination: { Value: true } });
        await aws.elb.registerTargets({ TargetGroupArn: targetGroup, Targets: [{ Id: theirs }] });
        proxy.calls.length = 0;
        return name;
      },
    ]);

    const needed = [group, InstanceId, loadBalancer, targetGroup];
    expect([run.code, await direct.existing(needed)], run.screen).toEqual([1, needed]);
    // AWS would terminate the protected member, where moto refuses.
    expect(proxy.writes()).toEqual([]);
  });

  it.concurrent.for([
    { to: "another cluster's load balancer", isOwn: false },
    { to: "another cluster's instance through one of its own", isOwn: true },
  ])('keeps a network load balancer that leads to $to', async ({ isOwn }, { expect }) => {
    const { aws, direct, name, user } = await stageRegion(lab.moto);
    const network = await aws.network();
    const behind = await aws.ingressStack(network, isOwn ? name : 'green', 'shop/web');
    const Targets = isOwn && [{ Id: await aws.instance(network, owned('green')) }];
    if (Targets) await aws.elb.registerTargets({ TargetGroupArn: behind.targetGroup, Targets });
    const LoadBalancerArn = await aws.networkLoadBalancer(network, owned(name));
    const port = { Protocol: 'TCP', Port: 80 } as const;
    const group = {
      ...port,
      Name: 'front',
      TargetType: 'alb',
      VpcId: network.vpc,
      Tags: tagList(owned(name)),
    } as const;
    const [{ TargetGroupArn }] = (await aws.elb.createTargetGroup(group)).TargetGroups;
    await aws.elb.createListener({ ...port, LoadBalancerArn, DefaultActions: [{ Type: 'forward', TargetGroupArn }] });
    await aws.elb.registerTargets({ TargetGroupArn, Targets: [{ Id: behind.loadBalancer, Port: 80 }] });

    const run = await user.run(`sweep aws --cluster-name ${name} --yes`);

    const front = [LoadBalancerArn, TargetGroupArn];
    expect([run.code, await direct.existing(front)], run.output).toEqual([1, front]);
  });

  it.concurrent('keeps a group that would take a protected instance of its warm pool with it', async ({ expect }) => {
    const { aws, name, proxy, user } = await stageRegion(lab.moto);
    const network = await aws.network();
    const template = await MAKERS['launch template'](aws, network, { purpose: 'lab' });
    const group = await scalingGroup(aws, network, owned(name), template);
    const InstanceId = await aws.instance(network, { ...owned(name), 'aws:autoscaling:groupName': group });
    await aws.ec2.modifyInstanceAttribute({ InstanceId, DisableApiTermination: { Value: true } });
    proxy.calls.length = 0;

    const run = await user.run(`sweep aws --cluster-name ${name} --yes`);

    expect([run.code, proxy.writes()], run.output).toEqual([1, []]);
  });

  it.concurrent('keeps the load balancer of every group that stays, whoever owns the target group', async ({
    expect,
  }) => {
    const { aws, direct, name, sweep } = await stageRegion(lab.moto);
    const network = await aws.network();
    const guarded = await aws.ingressStack(network, name, 'shop/guarded');
    const lending = await aws.ingressStack(network, name, 'shop/lending');
    const borrowed = await aws.targetGroup(network, { team: 'edge' });
    await aws.listenerRule(lending.loadBalancer, borrowed, 1);
    const [own, theirs] = [
      await scalingGroup(aws, network, owned(name)),
      await scalingGroup(aws, network, owned('other')),
    ];
    for (const [AutoScalingGroupName, arn] of [
      [own, guarded.targetGroup],
      [theirs, borrowed],
    ])
      await aws.scaling.attachLoadBalancerTargetGroups({ AutoScalingGroupName, TargetGroupARNs: [arn] });
    const InstanceId = await aws.instance(network, { ...owned(name), 'aws:autoscaling:groupName': own });
    await aws.ec2.modifyInstanceAttribute({ InstanceId, DisableApiTermination: { Value: true } });

    const run = await sweep();

    const needed = [guarded.loadBalancer, lending.loadBalancer];
    expect([run.code, await direct.existing(needed)], run.output).toEqual([1, needed]);
  });

  it.concurrent("keeps a load balancer whose targets are another's and unhealthy, but not for a stale address", async ({
    expect,
  }) => {
    const { aws, direct, name, proxy, sweep } = await stageRegion(lab.moto);
    const network = await aws.network();
    const theirs = await aws.instance(network, owned('green'));
    const [{ Instances }] = (await aws.ec2.describeInstances({ InstanceIds: [theirs] })).Reservations;
    const { loadBalancer, targetGroup } = await aws.ingressStack(network, name, 'shop/web');
    await aws.elb.registerTargets({ TargetGroupArn: targetGroup, Targets: [{ Id: theirs }] });
    const byAddress = async (Port: number) => {
      const group = { Name: `ip-${Port}`, Protocol: 'HTTP', Port, TargetType: 'ip', VpcId: network.vpc } as const;
      const [{ TargetGroupArn }] = (await aws.elb.createTargetGroup({ ...group, Tags: tagList(owned(name)) }))
        .TargetGroups;
      await aws.elb.registerTargets({ TargetGroupArn, Targets: [{ Id: Instances[0].PrivateIpAddress, Port }] });
      return TargetGroupArn;
    };
    const [answering, stale] = [await byAddress(81), await byAddress(82)];
    proxy.edits.DescribeTargetHealth = ({ TargetHealthDescriptions }) => {
      for (const one of TargetHealthDescriptions.member ?? []) {
        const Reason = Number(one.Target.Port) === 81 ? 'Target.ResponseCodeMismatch' : 'Target.Timeout';
        one.TargetHealth = { State: 'unhealthy', Reason };
      }
    };

    const run = await sweep();

    const needed = [loadBalancer, targetGroup, answering];
    expect([run.code, await direct.existing([...needed, stale])], run.output).toEqual([1, needed]);
  });

  it.concurrent('keeps the way out of an interface whose instance is not listed', async ({ expect }) => {
    const { aws, direct, name, proxy, sweep } = await stageRegion(lab.moto);
    proxy.teardown.polls = 0;
    const network = await stageNetwork(aws, owned(name));
    const guest = await aws.instance(network, {});
    // An interface can be attached to another account's instance.
    proxy.edits.DescribeInstances = ({ reservationSet }) => {
      if (reservationSet.item)
        reservationSet.item = reservationSet.item.filter((one: unknown) => !JSON.stringify(one).includes(guest));
    };

    const run = await sweep('--include-network');

    expect([run.code, await direct.existing(network.ids)], run.output).toEqual([1, network.ids]);
    expect(run.stdout).toContain(`is attached to ${guest}, which is not listed`);
  });

  it.concurrent("keeps the network and target group of another account's instance, and a template that a foreign group's override names", async ({
    expect,
  }) => {
    const { aws, direct, name, proxy, sweep } = await stageRegion(lab.moto, 'eu-south-1');
    const network = await stageNetwork(aws, owned(name));
    const guest = await aws.instance(network, {});
    const [{ Instances }] = (await aws.ec2.describeInstances({ InstanceIds: [guest] })).Reservations;
    const byAddress = { Name: name, Protocol: 'HTTP', Port: 80, TargetType: 'ip', VpcId: network.vpc } as const;
    const [{ TargetGroupArn }] = (await aws.elb.createTargetGroup({ ...byAddress, Tags: tagList(owned(name)) }))
      .TargetGroups;
    await aws.elb.registerTargets({ TargetGroupArn, Targets: [{ Id: Instances[0].PrivateIpAddress }] });
    const template = await MAKERS['launch template'](aws, network, owned(name));
    const group = await scalingGroup(aws, await aws.network(), { team: 'edge' });
    proxy.edits = {
      // A shared subnet's owner sees a participant's interfaces, but not its instances.
      DescribeInstances({ reservationSet }) {
        if (reservationSet.item)
          reservationSet.item = reservationSet.item.filter((one: unknown) => !JSON.stringify(one).includes(guest));
      },
      DescribeNetworkInterfaces({ networkInterfaceSet }) {
        for (const item of networkInterfaceSet.item ?? [])
          if (item.attachment?.instanceId === guest) item.ownerId = '210987654321';
      },
      DescribeAutoScalingGroups({ AutoScalingGroups }) {
        const Overrides = { member: [{ LaunchTemplateSpecification: { LaunchTemplateId: template } }] };
        for (const one of AutoScalingGroups.member ?? [])
          if (one.AutoScalingGroupName === group) one.MixedInstancesPolicy = { LaunchTemplate: { Overrides } };
      },
    };

    const run = await sweep('--include-network');

    const needed = [...network.ids, template, TargetGroupArn];
    expect([run.code, await direct.existing(needed)], run.output).toEqual([1, needed]);
    expect(run.stdout).toContain('belongs to account 210987654321');
  });

  it.concurrent('goes on past a denied call, and keeps what the survivor needs', async ({ expect }) => {
    const { aws, direct, name, proxy, sweep } = await stageRegion(lab.moto);
    const network = await stageNetwork(aws, owned(name));
    const [group, peer] = [
      await aws.securityGroup(network, owned(name)),
      await aws.securityGroup(network, owned(name)),
    ];
    await aws.allow(group, peer);
    const needed = [...network.ids, group, peer, await aws.instance(network, owned(name), [group])];
    const targets = await aws.targetGroup(network, owned(name));
    proxy.before = ({ action }) =>
      action === 'TerminateInstances' ? { code: 'UnauthorizedOperation', status: 403 } : undefined;

    const run = await sweep('--include-network');

    expect(run.code).toBe(1);
    expect(run.stdout).toMatch(/ould not terminate instance .*UnauthorizedOperation/);
    expect(await direct.existing([...needed, targets])).toEqual(needed);
  });

  it.concurrent('revokes a pinning rule, and leaves held or protected load balancers whole', async ({ expect }) => {
    const { aws, direct, name, sweep } = await stageRegion(lab.moto);
    const network = await aws.network();
    const [free, guarded] = [
      await aws.ingressStack(network, name, 'shop/free'),
      await aws.ingressStack(network, name, 'shop/guarded'),
    ];
    await aws.elb.modifyLoadBalancerAttributes({
      LoadBalancerArn: guarded.loadBalancer,
      Attributes: [{ Key: 'deletion_protection.enabled', Value: 'true' }],
    });
    const nlb = await aws.networkLoadBalancer(network, owned(name));
    await aws.ec2.createVpcEndpointServiceConfiguration({ NetworkLoadBalancerArns: [nlb] });

    const run = await sweep();

    expect(run.code).toBe(1);
    expect(run.stdout).toMatch(/ndpoint service vpce-svc-\w+ .* it holds load balancer nlb/);
    expect([await direct.partsOf(free), await direct.partsOf(guarded), await direct.existing([nlb])]).toEqual([
      CLEANED_STACK,
      WHOLE_STACK,
      [nlb],
    ]);
  });

  it.concurrent("refuses while EKS runs the cluster, and leaves EKS's own group until it is gone", async ({
    expect,
  }) => {
    const { aws, direct, name, proxy, sweep } = await stageRegion(lab.moto);
    const network = await aws.network();
    const ids = [
      await aws.securityGroup(network, { ...owned(name), 'aws:eks:cluster-name': name }),
      await aws.securityGroup(network, owned(name)),
    ];
    await direct.eks.createCluster({
      name,
      roleArn: 'arn:aws:iam::123456789012:role/eks',
      resourcesVpcConfig: { subnetIds: network.subnets },
    });

    const refusal = await sweep();
    expect([refusal.code, proxy.writes()]).toEqual([1, []]);
    expect(refusal.stdout).toMatch(/is running: EKS shows it as ACTIVE[\s\S]*--even-if-running/);

    await sweep('--even-if-running');
    expect(await direct.existing(ids)).toEqual([ids[0]]);
    await direct.eks.deleteCluster({ name });
    expect([(await sweep()).code, await direct.existing(ids)]).toEqual([0, []]);
  });

  it.concurrent.for([
    ['denied', { code: 'AccessDeniedException', status: 403 }],
    ['throttled', { code: 'ThrottlingException', status: 429 }],
  ] as const)('stops if EKS is %s, as the cluster may be running', async ([, fault], { expect }) => {
    const { aws, name, proxy, sweep } = await stageRegion(lab.moto);
    await aws.instance(await aws.network(), owned(name));
    proxy.before = ({ service }) => (service === 'eks' ? fault : undefined);
    const run = await sweep();
    expect([run.code, proxy.writes(), run.stdout]).toEqual([1, [], expect.stringContaining('may be running')]);
  });

  it.concurrent('believes an empty answer only in a scope that is confirmed, and with no near name in it', async ({
    expect,
  }) => {
    const { aws, name, region, user, sweep } = await stageRegion(lab.moto);
    const confirmed = `--aws-account ${ACCOUNT} --region ${region}`;
    const codes = await Promise.all(
      ['', `--region ${region}`, confirmed].map(async (flags) => (await sweep(flags)).code),
    );
    expect(codes).toEqual([1, 1, 0]);
    await aws.securityGroup(await aws.network(), owned(name));
    const otherCase = await user.run(`sweep aws --cluster-name ${name.toUpperCase()} --yes ${confirmed}`);
    expect([otherCase.code, otherCase.stdout]).toEqual([1, expect.stringContaining(`--cluster-name ${name}`)]);
    // The second is confirmed by the journal of the first.
    expect([(await sweep()).code, (await sweep()).code]).toEqual([0, 0]);
  });

  it.concurrent('asks for --vpc between namesakes, and then leaves what may be either one’s', async ({ expect }) => {
    const { aws, direct, name, sweep } = await stageRegion(lab.moto);
    const [blue, green] = [await aws.network(), await aws.network()];
    const ids = [
      await aws.securityGroup(blue, owned(name)),
      await aws.securityGroup(green, owned(name)),
      await aws.volume(owned(name)),
    ];

    const unsure = await sweep();
    expect([unsure.code, unsure.stdout]).toEqual([1, expect.stringContaining('say which is meant with --vpc')]);
    expect((await sweep('--vpc vpc-0000')).code).toBe(1);
    expect((await sweep(`--vpc ${blue.vpc} --include-data`)).code).toBe(0);
    expect(await direct.existing(ids)).toEqual(ids.slice(1));
  });

  it.concurrent('with no match lists the names that it saw, and exits 1', async ({ expect }) => {
    const { aws, name, user, sweep } = await stageRegion(lab.moto);
    await aws.securityGroup(await aws.network(), owned(`${name}-x7k2p`));
    const [near, far] = [await sweep(), await user.run('sweep aws --cluster-name * --yes')];
    expect([near.code, far.code, (await user.run('sweep aws')).code]).toEqual([1, 1, 2]);
    for (const { stdout } of [near, far]) expect(stdout).toContain(`${name}-x7k2p`);
  });

  it.concurrent("shows the account, region and running instances, and takes only the cluster's name", async ({
    expect,
  }) => {
    const { aws, direct, name, region, user } = await stageRegion(lab.moto);
    const instance = await aws.instance(await aws.network(), owned(name));
    const declined = await user.atTerminal(`sweep aws --cluster-name ${name}`, ['yes']);
    expect(declined.screen).toContain(`account 123456789012, ${region}, with 1 running instance: ${instance}`);
    expect([declined.code, await direct.existing([instance])]).toEqual([1, [instance]]);
    const agreed = await user.atTerminal(`sweep aws --cluster-name ${name}`, [name]);
    expect([agreed.code, await direct.existing([instance])]).toEqual([0, []]);
  });
});
