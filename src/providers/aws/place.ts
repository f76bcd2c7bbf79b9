import { DescribeVpcsCommand, type Filter, type Instance } from '@aws-sdk/client-ec2';
import { GetCallerIdentityCommand } from '@aws-sdk/client-sts';
import { chunks, unique } from '../../model/collections.ts';
import type { ProviderOptions } from '../../model/external.ts';
import { counted } from '../../model/words.ts';
import { type Clients, type Credentials, createClients } from './clients.ts';
import type { Clue, Clues } from './cluster-clues.ts';
import { tagMap } from './resource.ts';
import { describeInstances } from './resources/instance.ts';
import { clustersOfMachine } from './tags.ts';

export const ALL_FLAGS = '--cluster-name, --region, --vpc and --aws-account';

/** Where the cluster is in AWS, and how sure that is. */
export interface Place {
  clients: Clients;
  account: string;
  region: string;
  vpc: string | undefined;
  clusterName: string | undefined;
  evidence: string[];
  /** Whether an empty listing here can be believed. */
  isPlaceProven: boolean;
  isNameProven: boolean;
  /** What speaks against it. */
  contradiction: string | undefined;
  /** The Nodes' instances. */
  machines: Instance[];
  nodeAddresses: string[];
  /** The cluster may reach beyond this account and region: a Node that is ready has no instance here, or was not seen. */
  hasNodesElsewhere: boolean;
}

export function instancesWith({ ec2 }: Clients, filter: Filter): Promise<Instance[]> {
  return describeInstances({ client: ec2, pageSize: 1000 }, { Filters: [filter] });
}

/** Whether machines that are not this cluster's Nodes go by that name. */
export async function isAnotherCluster(
  { clients, machines }: Pick<Place, 'clients' | 'machines'>,
  name: string,
): Promise<boolean> {
  const key = `kubernetes.io/cluster/${name}`;
  const tagged = await instancesWith(clients, { Name: 'tag-key', Values: [key] });
  const own = new Set(machines.map(({ InstanceId }) => InstanceId));
  return tagged.some(
    ({ InstanceId, Tags, State }) => !own.has(InstanceId) && key in tagMap(Tags) && State?.Name !== 'terminated',
  );
}

export async function vpcExists(clients: Clients, vpc: string): Promise<boolean> {
  const { Vpcs = [] } = await clients.ec2.send(
    new DescribeVpcsCommand({ Filters: [{ Name: 'vpc-id', Values: [vpc] }] }),
  );
  return Vpcs.some(({ VpcId }) => VpcId === vpc);
}

export function givesAll({ clusterName, region, vpc, awsAccount }: ProviderOptions): boolean {
  return [clusterName, region, vpc, awsAccount].every(Boolean);
}

async function contradictionOf(
  place: Omit<Place, 'contradiction'>,
  options: ProviderOptions,
  clues: Clues,
  names: Clue[],
): Promise<string | undefined> {
  const { clients, account, region, machines } = place;
  const expected = options.awsAccount ? { value: options.awsAccount, source: '--aws-account' } : clues.account;
  if (expected && expected.value !== account)
    return `the credentials are for account ${account}, but ${expected.source} says ${expected.value}`;
  const [elsewhere] = clues.regions;
  if (elsewhere && !clues.regions.some(({ value }) => value === region))
    return `the region is ${region}, but by ${elsewhere.source} it is ${elsewhere.value}`;
  if (clues.instanceIds.length > 0 && machines.length === 0 && !givesAll(options)) {
    return `none of the Nodes' instances is in account ${account}, ${region}, so these may be the wrong credentials; if they are right, give ${ALL_FLAGS}`;
  }
  const vpcs = unique(machines.flatMap(({ VpcId }) => VpcId ?? []));
  if (options.vpc && vpcs.length > 0 && !vpcs.includes(options.vpc))
    return `--vpc is ${options.vpc}, but the Nodes are in ${vpcs.join(', ')}`;
  if (options.vpc && !(await vpcExists(clients, options.vpc)))
    return `there is no ${options.vpc} in account ${account}, ${region}`;
  const isNameForeign =
    options.clusterName && machines.length > 0 && !names.some(({ value }) => value === options.clusterName);
  if (isNameForeign && (await isAnotherCluster(place, options.clusterName ?? ''))) {
    return `--cluster-name is ${options.clusterName}, but the machines of that name are not this cluster's Nodes`;
  }
  return undefined;
}

function only(clues: Clue[]): Clue | undefined {
  return unique(clues.map(({ value }) => value)).length === 1 ? clues[0] : undefined;
}

function flag(value: string | undefined, source: string): Clue | undefined {
  return value ? { value, source } : undefined;
}

/** Who the credentials are, and where. */
export async function signIn(
  wanted: string | undefined,
  credentials?: Credentials,
): Promise<Pick<Place, 'clients' | 'account' | 'region'>> {
  const clients = createClients(wanted, credentials);
  const region = await clients.sts.config
    .region()
    .catch(() => Promise.reject(new Error('no region is known; give --region')));
  const { Account: account = '' } = await clients.sts.send(new GetCallerIdentityCommand({}));
  return { clients, account, region };
}

/** `mayLackVpc` is for a sweep, which may have deleted it. */
export async function findPlace(clues: Clues, options: ProviderOptions, { mayLackVpc = false } = {}): Promise<Place> {
  const regionClue = flag(options.region, '--region') ?? clues.regions[0];
  const { clients, account, region } = await signIn(regionClue?.value);
  const batches = chunks(clues.instanceIds, 200).map((ids) =>
    instancesWith(clients, { Name: 'instance-id', Values: ids }),
  );
  const machines = (await Promise.all(batches))
    .flat()
    .filter(({ InstanceId }) => clues.instanceIds.includes(InstanceId ?? ''));

  const tagged = machines
    .flatMap(({ Tags }) => clustersOfMachine(tagMap(Tags)))
    .map((value) => ({ value, source: "the Nodes' tags" }));
  const names = [...tagged, ...clues.names];
  const name = flag(options.clusterName, '--cluster-name') ?? only(tagged) ?? clues.names[0];
  const vpc = flag(options.vpc, '--vpc') ?? only(machines.flatMap(({ VpcId }) => flag(VpcId, 'the Nodes') ?? []));
  const accountSource =
    machines.length > 0
      ? `it holds ${counted(machines.length, 'instance')} of the Nodes`
      : options.awsAccount
        ? 'from --aws-account'
        : clues.account && 'from the kubeconfig';
  const place = {
    clients,
    account,
    region,
    vpc: vpc?.value,
    clusterName: name?.value,
    evidence: [
      ...(name ? [`cluster ${name.value} (from ${name.source})`] : []),
      `account ${account} (${accountSource ?? 'from the credentials alone'})`,
      `region ${region} (from ${regionClue?.source ?? 'the AWS settings alone'})`,
      ...(vpc ? [`VPC ${vpc.value} (from ${vpc.source})`] : []),
    ],
    isPlaceProven: machines.length > 0 || clues.account !== undefined || givesAll(options),
    isNameProven: names.some(({ value }) => value === name?.value) || givesAll(options),
    machines,
    nodeAddresses: clues.nodeAddresses,
    hasNodesElsewhere:
      clues.nodesGap !== undefined ||
      clues.readyInstanceIds.some((id) => !machines.some(({ InstanceId }) => InstanceId === id)),
  };
  return {
    ...place,
    contradiction: await contradictionOf(place, mayLackVpc ? { ...options, vpc: undefined } : options, clues, names),
  };
}
