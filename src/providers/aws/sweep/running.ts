import { isDeleting, type KubeObject } from '../../../model/object.ts';
import { placedLabel } from '../../../model/ref.ts';
import { some } from '../../../model/words.ts';
import type { CurrentContext } from '../../contract.ts';
import { CAPA, cloudNameOf, vpcOf } from '../capa/workload-cluster.ts';
import { type Clues, cluesInKubeconfig, readClues } from '../cluster-clues.ts';
import { defined } from '../resource.ts';
import { instance } from '../resources/instance.ts';
import { clustersNamedBy } from '../tags.ts';
import { allNamesOf } from './ownership.ts';
import type { Survey } from './survey.ts';

/** What the kubeconfig's cluster says about who it is. */
export interface Probe extends Pick<Clues, 'instanceIds'> {
  context: string;
  /** Undefined if it could not be asked. */
  answers: boolean | undefined;
  names: string[];
  /** The kubeconfig says which cluster in AWS it is. */
  isIdentified: boolean;
  /** The live AWSClusters, if it is a management cluster. */
  managed: readonly KubeObject[];
  /** Why it could not show whether the cluster is running. */
  silence: string | undefined;
}

export async function probe({ identity, read }: CurrentContext): Promise<Probe> {
  const { context, cluster } = identity;
  const reply = await read(readClues);
  const listed = 'value' in reply ? await read((reader) => reader.list({ type: CAPA.clusters })) : reply;
  const { names, instanceIds, nodesGap } = 'value' in reply ? reply.value : cluesInKubeconfig(identity);
  const failure = 'value' in listed ? listed.value.gaps[0]?.reason : listed.error;
  const unlisted = nodesGap
    ? `its Nodes could not be listed: ${nodesGap.reason}`
    : failure && `its AWSClusters could not be listed: ${failure}`;
  return {
    context,
    // A server that turns the user away is running all the same.
    answers: 'value' in reply || reply.answers,
    names: [cluster, context, ...names.map(({ value }) => value)],
    isIdentified: names.length > 0,
    instanceIds,
    managed: 'value' in listed ? listed.value.items.filter((one) => !isDeleting(one)) : [],
    silence: 'error' in reply ? reply.error : unlisted,
  };
}

const isAmong = (names: string[], cluster: Survey['cluster']): boolean =>
  allNamesOf(cluster).some((name) => names.includes(name));

export function signOfLife(
  { cluster, everything, owned, eks, vpc }: Survey,
  seen: Probe | undefined,
): string | undefined {
  if (eks && !eks.isGoing) return `EKS shows it as ${eks.details?.status}`;
  if (!seen?.answers) return undefined;
  const { context, names, instanceIds, managed } = seen;
  const manager = managed.find((one) => vpc && vpcOf(one) === vpc && isAmong(defined(cloudNameOf(one)), cluster));
  if (manager) return `context ${context} has its live ${placedLabel(manager)}`;
  // Where all that bears the name lies in no VPC, as volumes do, no Node can be said to lie elsewhere.
  const nodes = everything.filter(
    (resource) => instanceIds.includes(resource.id) && resource.vpc === (vpc ?? resource.vpc),
  );
  const own = nodes.filter((node) => owned.includes(node) || isAmong(clustersNamedBy(node.tags), cluster));
  if (own.length > 0)
    return `context ${context} answers, and has its instances as Nodes: ${some(own.map(({ id }) => id))}`;
  // Nodes that all lie elsewhere show that the context is a namesake's.
  const isNamed = isAmong(names, cluster) && (instanceIds.length === 0 || nodes.length > 0);
  return isNamed ? `context ${context} answers, and has this cluster's name` : undefined;
}

/** Why it may be running, though nothing shows that it is. */
export function whyItMayBeRunning({ cluster, owned, eksFailure }: Survey, seen: Probe | undefined): string | undefined {
  if (owned.length === 0) return undefined;
  if (eksFailure) return `EKS could not be asked (${eksFailure})`;
  if (!seen?.silence || seen.answers === false) return undefined;
  const hasMachines = owned.some(({ type, details }) => type === instance && details?.state === 'running');
  const mayBeIt = isAmong(seen.names, cluster) || (hasMachines && !seen.isIdentified);
  return mayBeIt
    ? `context ${seen.context} may point at this cluster, and could not be read (${seen.silence})`
    : undefined;
}
