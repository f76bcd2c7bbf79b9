import { groupBy, sortBy, unique } from '../../model/collections.ts';
import type { ClustersOutput } from '../../model/output.ts';
import { messageOf, some } from '../../model/words.ts';
import type { ClusterListing, ProviderContext } from '../contract.ts';
import { accessFrom } from './access.ts';
import { CLI_QPS, Compute } from './compute.ts';
import { splitId } from './names.ts';
import type { GcpOptions } from './options.ts';
import type { Neg } from './resources.ts';

/** The clusters that a project's NEGs name. */
function clustersNamedBy(negs: Neg[]): ClustersOutput['clusters'] {
  const marked = negs.flatMap(({ marks, ...neg }) => (marks ? { ...neg, ...marks } : []));
  const clusters = [...groupBy(marked, ({ clusterUid }) => clusterUid)].map(([clusterUid, own]) => ({
    clusterUid,
    negs: own.length,
    endpoints: own.reduce((sum, { endpoints }) => sum + endpoints, 0),
    zones: unique(own.map(({ id }) => splitId(id).scope)).sort(),
    services: unique(own.map(({ namespace, service }) => `${namespace}/${service}`)).sort(),
  }));
  return sortBy(clusters, ({ clusterUid }) => clusterUid);
}

export async function listClusters({
  options: { project = '' },
  env,
}: ProviderContext<GcpOptions>): Promise<ClusterListing> {
  const negs = await new Compute(project, accessFrom(env), { qps: CLI_QPS }).negs().catch((error: unknown) => {
    throw new Error(`Project ${project} could not be listed: ${messageOf(error)}`);
  });
  const clusters = clustersNamedBy(negs);
  const data: ClustersOutput = { schemaVersion: 1, project, clusters };
  if (clusters.length === 0)
    return { data, table: [], notes: [{ text: `No NEG in project ${project} names a cluster` }] };
  const rows = clusters.map(({ clusterUid, negs, endpoints, zones, services }) => [
    clusterUid,
    `${negs}`,
    `${endpoints}`,
    some(zones),
    some(services),
  ]);
  return {
    data,
    table: [['CLUSTER UID', 'NEGS', 'ENDPOINTS', 'ZONES', 'SERVICES'], ...rows],
    notes: [
      { text: "A live cluster's UID is that of its namespace kube-system" },
      { text: 'To sweep one that is gone', command: ['sweep', 'gcp', '--project', project, '--cluster-uid', 'UID'] },
    ],
  };
}
