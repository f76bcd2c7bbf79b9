import { uniqueBy } from '../../model/collections.ts';
import { known } from '../../model/fact.ts';
import { text } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import type { ProviderContext } from '../../model/provider.ts';
import { recordsOf } from './autoneg/records.ts';
import { listedNegs, negStatusOf, SVCNEG } from './gke.ts';
import { isProject } from './names.ts';

/** Something that says which project the cluster is in. */
export interface Clue {
  project: string;
  source: string;
}

type Cluster = ProviderContext['cluster'];

export function instanceOf(node: KubeObject): { project: string; zone: string; name: string } | undefined {
  const [, project, zone, name] =
    /^gce:\/\/([^/]+)\/([^/]+)\/([^/]+)$/.exec(text(node.body, 'spec.providerID') ?? '') ?? [];
  return project && zone && name ? { project, zone, name } : undefined;
}

function sound(clues: { project: string | undefined; source: string }[]): Clue[] {
  const named = clues.flatMap(({ project, source }) => (project && isProject(project) ? { project, source } : []));
  return uniqueBy(named, ({ project }) => project);
}

export async function cluesInCluster(cluster: Cluster): Promise<Clue[]> {
  if (!cluster) return [];
  const nodes = (await cluster.list({ type: 'nodes' })).items;
  return sound([
    ...nodes.map((node) => ({ project: instanceOf(node)?.project, source: `node ${node.name}` })),
    { project: /^gke_([^_]+)_/.exec(cluster.identity.cluster)?.[1], source: "the cluster's name in the kubeconfig" },
  ]);
}

async function svcnegsAround(object: KubeObject | undefined, cluster: Cluster): Promise<readonly KubeObject[]> {
  if (!cluster) return [];
  if (!object) return (await cluster.list(SVCNEG)).items;
  if (object.type === SVCNEG.type) return [object];
  const names = [...negStatusOf(object.annotations).names.values()];
  const facts = await Promise.all(
    names.map((name) => cluster.object({ ...SVCNEG, namespace: object.namespace, name })),
  );
  return facts.flatMap((fact) => known(fact) ?? []);
}

/** With no object, those of every ServiceNetworkEndpointGroup. */
export async function cluesAround(object: KubeObject | undefined, cluster: Cluster): Promise<Clue[]> {
  return sound([
    { project: object && recordsOf(object).project, source: "closeout's record on the Service" },
    ...(await svcnegsAround(object, cluster)).flatMap((svcneg) =>
      listedNegs(svcneg.body).map(({ project }) => ({ project, source: `ServiceNetworkEndpointGroup ${svcneg.name}` })),
    ),
  ]);
}
