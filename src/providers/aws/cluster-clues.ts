import { unique } from '../../model/collections.ts';
import { known, type Unseen } from '../../model/fact.ts';
import { text, texts } from '../../model/json.ts';
import { isConditionTrue, type KubeObject } from '../../model/object.ts';
import type { ClusterIdentity } from '../../model/source.ts';
import type { ProviderCluster } from '../contract.ts';

const REGION = '[a-z]{2,4}(?:-[a-z]+)+-\\d+';

export interface Clue {
  value: string;
  source: string;
}

export interface NodeClue {
  name: string;
  /** One on Fargate has none. */
  instanceId: string | undefined;
  addresses: string[];
}

/** What the cluster says about its place in AWS. Nothing here can be written by a tenant. */
export interface Clues {
  names: Clue[];
  regions: Clue[];
  account: Clue | undefined;
  instanceIds: string[];
  /** Those of Nodes that are ready. */
  readyInstanceIds: string[];
  nodeAddresses: string[];
  unreadyNodes: NodeClue[];
  /** Why the Nodes could not all be listed. */
  nodesGap?: Unseen | undefined;
}

export const NO_CLUES: Clues = {
  names: [],
  regions: [],
  account: undefined,
  instanceIds: [],
  readyInstanceIds: [],
  nodeAddresses: [],
  unreadyNodes: [],
};

export function clue(value: string | undefined, source: string): Clue[] {
  return value ? [{ value, source }] : [];
}

export function regionOfZone(zone = ''): string | undefined {
  return new RegExp(`^${REGION}`).exec(zone)?.[0];
}

/** The region and instance in a provider ID such as `aws:///eu-west-1a/i-0123`. */
export function parseProviderId(providerId = ''): { region: string | undefined; instanceId: string | undefined } {
  return {
    region: new RegExp(`^aws:///?(${REGION})`).exec(providerId)?.[1],
    instanceId: /^aws:\/\/.*\/(i-[0-9a-f]+)$/.exec(providerId)?.[1],
  };
}

export function machineOf(node: KubeObject): ReturnType<typeof parseProviderId> {
  return parseProviderId(text(node.body, 'spec.providerID'));
}

function instanceIdsOf(nodes: readonly KubeObject[]): string[] {
  return nodes.flatMap((node) => machineOf(node).instanceId ?? []);
}

/** What the names and the address in a kubeconfig say. It takes no answer from the cluster. */
export function cluesInKubeconfig({ cluster, context, server }: ClusterIdentity): Clues {
  const patterns = [
    `^arn:aws[a-z-]*:eks:(?<region>${REGION}):(?<account>\\d{12}):cluster/(?<name>.+)$`,
    `^(?:.*@)?(?<name>.+)\\.(?<region>${REGION})\\.eksctl\\.io$`,
  ];
  // With --server the context's name is no longer the cluster's.
  const named = (cluster ? [cluster, context] : [])
    .flatMap((name) => patterns.map((pattern) => new RegExp(pattern).exec(name)?.groups))
    .find(Boolean);
  const endpointRegion = new RegExp(`\\.(${REGION})\\.eks\\.amazonaws\\.com(\\.cn)?(:\\d+)?/?$`).exec(server)?.[1];
  return {
    ...NO_CLUES,
    names: clue(named?.name, 'the kubeconfig'),
    regions: clue(named?.region ?? endpointRegion, 'the kubeconfig'),
    account: clue(named?.account, 'the kubeconfig')[0],
  };
}

export async function readClues(cluster: ProviderCluster | undefined): Promise<Clues> {
  if (!cluster) return NO_CLUES;
  const [nodes, infrastructure] = await Promise.all([
    cluster.list({ type: 'nodes' }),
    cluster.object({ type: 'infrastructures.config.openshift.io', name: 'cluster' }),
  ]);
  const openShift = known(infrastructure)?.body;
  const nodeRegions = unique(nodes.items.flatMap((node) => machineOf(node).region ?? []));
  const { names, regions, account } = cluesInKubeconfig(cluster.identity);
  return {
    names: [...clue(text(openShift, 'status.infrastructureName'), "OpenShift's infrastructure"), ...names],
    regions: [
      ...nodeRegions.flatMap((region) => clue(region, 'the Nodes')),
      ...clue(text(openShift, 'status.platformStatus.aws.region'), "OpenShift's infrastructure"),
      ...regions,
    ],
    account,
    instanceIds: instanceIdsOf(nodes.items),
    readyInstanceIds: instanceIdsOf(nodes.items.filter((node) => isConditionTrue(node, 'Ready'))),
    nodeAddresses: nodes.items.flatMap(({ body }) => texts(body, 'status.addresses[].address')),
    unreadyNodes: nodes.items.flatMap((node) => {
      const { instanceId } = machineOf(node);
      if (isConditionTrue(node, 'Ready')) return [];
      return { name: node.name, instanceId, addresses: texts(node.body, 'status.addresses[].address') };
    }),
    nodesGap: nodes.gaps[0],
  };
}
