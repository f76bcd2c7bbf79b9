import { DescribeVpcsCommand, type Filter, type Instance, type Vpc } from '@aws-sdk/client-ec2';
import { GetCallerIdentityCommand } from '@aws-sdk/client-sts';
import { chunks, unique } from '../../model/collections.ts';
import type { Evidence, Scope, ScopePart } from '../../model/scope.ts';
import { flagsFor } from '../options.ts';
import { type Clients, type Credentials, createClients } from './clients.ts';
import type { Clue, Clues } from './cluster-clues.ts';
import { clue } from './cluster-clues.ts';
import type { AwsOptions } from './options.ts';
import { tagMap } from './resource.ts';
import { describeInstances } from './resources/instance.ts';
import { clustersOfMachine } from './tags.ts';

const MACHINES = "the Nodes' instances";

/** Where closeout looks in AWS. */
export interface AwsScope {
  clients: Clients;
  account: string;
  region: string;
  vpc: string | undefined;
  clusterName: string | undefined;
  /** What the Nodes and the kubeconfig call the cluster, if none of them has `clusterName`. */
  otherNames: string[];
  /** They could not all be listed, so any name may be a neighbour's. */
  areNodesUnseen: boolean;
  /** The account, region and VPC, as the gate takes them. Its evidence covers the cluster's name too. */
  stated: Scope;
  /** The Nodes' instances. */
  machines: Instance[];
  nodeAddresses: string[];
  /** They are not ready, and no instance here shows that they still have their addresses. */
  lostNodes: Clues['unreadyNodes'];
  /** The cluster may reach beyond this account and region: a Node that is ready has no instance here, or was not seen. */
  hasNodesElsewhere: boolean;
  /** Why what shows the account and region may not hold for all of the cluster. */
  caveat: string | undefined;
}

export function instancesWith({ ec2 }: Clients, filter: Filter): Promise<Instance[]> {
  return describeInstances({ client: ec2, pageSize: 1000 }, { Filters: [filter] });
}

/** Whether machines that are not this cluster's Nodes go by that name. */
export async function isAnotherCluster(
  { clients, machines }: Pick<AwsScope, 'clients' | 'machines'>,
  name: string,
): Promise<boolean> {
  const key = `kubernetes.io/cluster/${name}`;
  const tagged = await instancesWith(clients, { Name: 'tag-key', Values: [key] });
  const own = new Set(machines.map(({ InstanceId }) => InstanceId));
  return tagged.some(
    ({ InstanceId, Tags, State }) => !own.has(InstanceId) && key in tagMap(Tags) && State?.Name !== 'terminated',
  );
}

export async function findVpc(clients: Clients, vpc: string): Promise<Vpc | undefined> {
  const { Vpcs = [] } = await clients.ec2.send(
    new DescribeVpcsCommand({ Filters: [{ Name: 'vpc-id', Values: [vpc] }] }),
  );
  return Vpcs.find(({ VpcId }) => VpcId === vpc);
}

/** What the user's flags say. A name is easily mistyped, so it counts only beside all the others. */
export function evidenceOfFlags(
  { clusterName, region, vpc, awsAccount }: AwsOptions,
  isNameConfirmed: boolean,
): Evidence[] {
  const given = [
    { what: 'account', value: awsAccount, source: '--aws-account' },
    { what: 'region', value: region, source: '--region' },
    { what: 'VPC', value: vpc, source: '--vpc' },
    { what: 'cluster', value: isNameConfirmed ? clusterName : undefined, source: '--cluster-name' },
  ];
  return given.flatMap(({ value, ...rest }) => (value ? { ...rest, value, from: 'flag' } : []));
}

/** Something that can only be this cluster's was seen here, which shows the account and the region. */
export function seenHere({ account, region }: Pick<AwsScope, 'account' | 'region'>, source: string): Evidence[] {
  return [
    { what: 'account', value: account, source, from: 'admin' },
    { what: 'region', value: region, source, from: 'admin' },
  ];
}

export function nameProvedBy({ clusterName = '' }: AwsScope, source: string): Evidence[] {
  return [{ what: 'cluster', value: clusterName, source, from: 'admin' }];
}

/** Tags show that the name is no slip of the keyboard. If this cluster goes by another, it may be a neighbour's. */
export function nameInUse(scope: AwsScope): Evidence[] {
  return scope.otherNames.length > 0 || scope.areNodesUnseen ? [] : nameProvedBy(scope, 'the tags of its resources');
}

/** A search of the whole region may have found a namesake's, so the VPC in which it found something needs proof too. */
export function withClusterName(scope: AwsScope, options: AwsOptions, foundIn: string | undefined): Scope {
  const { stated, clusterName = '', vpc = foundIn ?? 'VPC' } = scope;
  const name: ScopePart = {
    what: 'cluster',
    value: clusterName,
    source: options.clusterName ? '--cluster-name' : 'the cluster',
  };
  const found = foundIn && !scope.vpc ? [{ what: 'VPC', value: foundIn, source: 'the resources with its tags' }] : [];
  const flags = [...flagsFor({ clusterName, vpc }, options), ...(stated.flags ?? [])];
  return { ...stated, parts: [name, ...stated.parts, ...found], flags };
}

/** That some of the cluster is here does not show that all of it is. What agrees then proves nothing. */
export function forEmptyAnswer(stated: Scope, caveat: string | undefined): Scope {
  if (!caveat) return stated;
  const evidence = stated.evidence.map((entry): Evidence => {
    const isPartial = entry.from === 'admin' && ['account', 'region'].includes(entry.what);
    return isPartial ? { ...entry, from: 'part' } : entry;
  });
  return { ...stated, evidence, caveat };
}

/** The parts that every scope in AWS has. */
export function statedScope(
  { account, region }: Pick<AwsScope, 'account' | 'region'>,
  { regionSource, vpc, evidence }: { regionSource: string; vpc: Clue | undefined; evidence: Evidence[] },
  options: AwsOptions,
): Scope {
  return {
    name: `${account}, ${region}`,
    parts: [
      { what: 'account', value: account, source: 'the credentials' },
      { what: 'region', value: region, source: regionSource },
      ...(vpc ? [{ what: 'VPC', ...vpc }] : []),
    ],
    evidence,
    flags: flagsFor({ region, awsAccount: account }, options),
  };
}

function only(clues: Clue[]): Clue | undefined {
  return unique(clues.map(({ value }) => value)).length === 1 ? clues[0] : undefined;
}

/** Who the credentials are, and where. */
export async function signIn(
  wanted: string | undefined,
  credentials?: Credentials,
): Promise<Pick<AwsScope, 'clients' | 'account' | 'region'>> {
  const clients = createClients(wanted, credentials);
  const region = await clients.sts.config
    .region()
    .catch(() => Promise.reject(new Error('no region is known; give --region')));
  const { Account: account = '' } = await clients.sts.send(new GetCallerIdentityCommand({}));
  return { clients, account, region };
}

async function machinesOf(clients: Clients, { instanceIds }: Clues): Promise<Instance[]> {
  const batches = chunks(instanceIds, 200).map((ids) => instancesWith(clients, { Name: 'instance-id', Values: ids }));
  return (await Promise.all(batches)).flat().filter(({ InstanceId }) => instanceIds.includes(InstanceId ?? ''));
}

/** Where the cluster is, by its own Nodes, its kubeconfig and the flags. `mayLackVpc` is for a sweep, which may have deleted it. */
export async function scopeOfCluster(
  clues: Clues,
  options: AwsOptions,
  { mayLackVpc = false } = {},
): Promise<AwsScope> {
  const regionClue = clue(options.region, '--region')[0] ?? clues.regions[0];
  const signedIn = await signIn(regionClue?.value);
  const { clients, account, region } = signedIn;
  const machines = await machinesOf(clients, clues);
  const tagged = machines
    .flatMap(({ Tags }) => clustersOfMachine(tagMap(Tags)))
    .map((value) => ({ value, source: "the Nodes' tags" }));
  const vpcs = machines.flatMap(({ VpcId }) => clue(VpcId, 'the Nodes'));
  const names = [...tagged, ...clues.names];
  const clusterName = options.clusterName ?? (only(tagged) ?? clues.names[0])?.value;
  const vpc = clue(options.vpc, '--vpc')[0] ?? only(vpcs);
  const givesAll = [options.clusterName, options.region, options.vpc, options.awsAccount].every(Boolean);

  // The name in a controller's tags is free text, so another on the Nodes counts against it only if it is another cluster's.
  const matching = names.filter(({ value }) => value === clusterName);
  const isAnothers =
    clusterName &&
    matching.length === 0 &&
    machines.length + names.length > 0 &&
    (await isAnotherCluster({ clients, machines }, clusterName));
  const anothers = isAnothers ? [{ value: "another cluster's", source: 'the instances tagged with that name' }] : [];
  // In the wrong region, their absence says nothing about the account.
  const isNodesRegion = clues.regions.length === 0 || clues.regions.some(({ value }) => value === region);
  const areElsewhere = clues.instanceIds.length > 0 && machines.length === 0 && isNodesRegion && !givesAll;
  const accounts = [
    ...(clues.account ? [clues.account] : []),
    ...(areElsewhere ? [{ value: 'another one, as this account has none of them', source: MACHINES }] : []),
  ];
  const byAdmin = (what: string, said: Clue[]): Evidence[] => said.map((one) => ({ what, ...one, from: 'admin' }));
  const evidence = [
    ...(machines.length > 0 ? seenHere(signedIn, MACHINES) : []),
    ...byAdmin('account', accounts),
    ...byAdmin('region', clues.regions),
    ...byAdmin('VPC', vpcs),
    ...byAdmin('cluster', [...matching, ...anothers]),
    ...evidenceOfFlags(options, givesAll),
  ];
  if (options.vpc && !mayLackVpc && !(await findVpc(clients, options.vpc)))
    evidence.push({ what: 'VPC', value: 'not there', source: `account ${account}, ${region}`, from: 'admin' });
  const regionSource = regionClue?.source ?? 'the AWS settings';
  const hasNodesElsewhere =
    clues.nodesGap !== undefined ||
    clues.readyInstanceIds.some((id) => !machines.some(({ InstanceId }) => InstanceId === id));
  return {
    ...signedIn,
    vpc: vpc?.value,
    clusterName,
    otherNames: matching.length > 0 ? [] : unique(names.map(({ value }) => value)),
    areNodesUnseen: clues.nodesGap !== undefined,
    stated: statedScope(signedIn, { regionSource, vpc, evidence }, options),
    machines,
    nodeAddresses: clues.nodeAddresses,
    lostNodes: clues.unreadyNodes.filter(
      ({ instanceId }) =>
        !machines.some(({ InstanceId, State }) => InstanceId === instanceId && State?.Name !== 'terminated'),
    ),
    hasNodesElsewhere,
    caveat: hasNodesElsewhere ? 'some ready Nodes were not found in this account and region' : undefined,
  };
}
