import { unique } from '../../model/collections.ts';
import { known, type Unseen } from '../../model/fact.ts';
import { text, texts } from '../../model/json.ts';
import { isConditionTrue, type KubeObject } from '../../model/object.ts';
import type { ProviderContext } from '../../model/provider.ts';

const REGION = '[a-z]{2,4}(?:-[a-z]+)+-\\d+';

export interface Clue {
  value: string;
  source: string;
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
  /** Why the Nodes could not all be listed. */
  nodesGap?: Unseen | undefined;
}

function clue(value: string | undefined, source: string): Clue[] {
  return value ? [{ value, source }] : [];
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

export async function readClues(cluster: ProviderContext['cluster']): Promise<Clues> {
  if (!cluster)
    return { names: [], regions: [], account: undefined, instanceIds: [], readyInstanceIds: [], nodeAddresses: [] };
  const [nodes, infrastructure] = await Promise.all([
    cluster.list({ type: 'nodes' }),
    cluster.object({ type: 'infrastructures.config.openshift.io', name: 'cluster' }),
  ]);
  const openShift = known(infrastructure)?.body;
  const nodeRegions = unique(nodes.items.flatMap((node) => machineOf(node).region ?? []));

  const { cluster: name, server } = cluster.identity;
  const eks = new RegExp(`^arn:aws[a-z-]*:eks:(?<region>${REGION}):(?<account>\\d{12}):cluster/(?<name>.+)$`).exec(
    name,
  )?.groups;
  const eksctl = new RegExp(`^(?<name>.+)\\.(?<region>${REGION})\\.eksctl\\.io$`).exec(name)?.groups;
  const endpointRegion = new RegExp(`\\.(${REGION})\\.eks\\.amazonaws\\.com(\\.cn)?$`).exec(
    new URL(server).hostname,
  )?.[1];
  return {
    names: [
      ...clue(text(openShift, 'status.infrastructureName'), "OpenShift's infrastructure"),
      ...clue((eks ?? eksctl)?.name, 'the kubeconfig'),
    ],
    regions: [
      ...nodeRegions.flatMap((region) => clue(region, 'the Nodes')),
      ...clue(text(openShift, 'status.platformStatus.aws.region'), "OpenShift's infrastructure"),
      ...clue((eks ?? eksctl)?.region ?? endpointRegion, 'the kubeconfig'),
    ],
    account: clue(eks?.account, 'the kubeconfig')[0],
    instanceIds: instanceIdsOf(nodes.items),
    readyInstanceIds: instanceIdsOf(nodes.items.filter((node) => isConditionTrue(node, 'Ready'))),
    nodeAddresses: nodes.items.flatMap(({ body }) => texts(body, 'status.addresses[].address')),
    nodesGap: nodes.gaps[0],
  };
}
