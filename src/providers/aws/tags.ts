import type { TextMap } from '../../model/json.ts';

const CLUSTER_PREFIXES = ['kubernetes.io/cluster/', 'sigs.k8s.io/cluster-api-provider-aws/cluster/'];
const CLUSTER_KEYS = ['aws:eks:cluster-name', 'eks:cluster-name', 'eks:eks-cluster-name', 'KubernetesCluster'];

/** The clusters that a machine's tags say it belongs to. */
export function clustersNamedBy(tags: TextMap): string[] {
  return Object.entries(tags).flatMap(([key, value]) => {
    const prefix = CLUSTER_PREFIXES.find((candidate) => key.startsWith(candidate));
    if (prefix) return key.slice(prefix.length);
    return CLUSTER_KEYS.includes(key) && value ? value : [];
  });
}

export function isShared(tags: TextMap, cluster: string): boolean {
  return CLUSTER_PREFIXES.some((prefix) => tags[prefix + cluster] === 'shared');
}
