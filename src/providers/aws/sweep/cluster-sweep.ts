import type { Advice } from '../../../model/advice.ts';
import { unique } from '../../../model/collections.ts';
import type { ClusterSweep } from '../../../model/options/aws.ts';
import { some } from '../../../model/words.ts';
import { describeError } from '../errors.ts';
import { Doubt, type Findings, type Look, requireClusterName } from '../look.ts';
import type { AwsResource } from '../resource.ts';
import { clustersNamedBy } from '../tags.ts';
import { otherTypes } from './other-types.ts';
import { type Survey, survey } from './survey.ts';
import { teardown } from './teardown.ts';

function command({ options }: Look, ...more: string[]): string[] {
  const { includeNetwork, includeData, evenIfRunning, also = [] } = options;
  const switches = {
    '--include-network': includeNetwork,
    '--include-data': includeData,
    '--even-if-running': evenIfRunning,
  };
  const given = Object.entries(switches).flatMap(([flag, isOn]) => (isOn ? flag : []));
  return ['closeout', 'sweep', 'aws', ...given, ...also.flatMap((id) => ['--also', id]), ...more];
}

function signOfLife(
  { cluster, everything, owned, eks, vpc }: Survey,
  { context, names, instanceIds }: ClusterSweep,
): string | undefined {
  if (eks && !eks.isGoing) return `EKS shows it as ${eks.details?.status}`;
  const nodes = everything.filter((resource) => instanceIds.includes(resource.id) && resource.vpc === vpc);
  const own = nodes.filter((node) => owned.includes(node) || clustersNamedBy(node.tags).includes(cluster.name));
  if (own.length > 0)
    return `context ${context} answers, and has its instances as Nodes: ${some(own.map(({ id }) => id))}`;
  // Nodes that all lie elsewhere show that the context is a namesake's.
  const isNamed = names.includes(cluster.name) && (instanceIds.length === 0 || nodes.length > 0);
  return isNamed ? `context ${context} answers, and bears its name` : undefined;
}

/** An empty result may come from a slip in the name or the VPC. Returns what the user should know. */
function aboutNothing({ cluster, everything, vpc, otherVpcs }: Survey): string {
  if (otherVpcs.length > 0 && !everything.some(({ id }) => id === vpc))
    throw new Doubt(`there is no ${vpc}, but cluster ${cluster.name} has resources in ${some(otherVpcs)}; check --vpc`);
  const seen = unique(everything.flatMap(({ tags }) => clustersNamedBy(tags))).sort();
  const summary = `owned by cluster ${cluster.name}${vpc ? ` in ${vpc}` : ''}; the names seen here are: ${some(seen, 30) || 'none'}`;
  const longer = seen.filter((name) => name !== cluster.name && name.startsWith(cluster.name));
  if (longer.length > 0) throw new Doubt(`nothing is ${summary}. If ${some(longer)} is meant, give that whole name`);
  return `Nothing is ${summary}.`;
}

/** All that `sweep aws` covers. */
export async function inventoryOfCluster(look: Look, sweep: ClusterSweep): Promise<Findings> {
  const { options, memory, account } = look;
  const name = requireClusterName(look);
  const found = await survey(look, { name });
  const life = signOfLife(found, sweep);
  if (life && !options.evenIfRunning) {
    const advice: Advice[] = [{ purpose: 'Destroy it all the same', command: command(look, '--even-if-running') }];
    throw new Doubt(`cluster ${name} is running: ${life}`, { advice });
  }
  const isEmpty = found.owned.length + memory.found.size === 0;
  const note = isEmpty ? [aboutNothing(found)] : [];

  const reasonToSpare = ({ type }: AwsResource): string | undefined => {
    if (type.tier === 'network' && !options.includeNetwork) return 'it takes --include-network';
    return type.tier === 'data' && !options.includeData ? 'it takes --include-data' : undefined;
  };
  const { resources, spared = [], nameable } = await teardown(look, found, { reasonToSpare, also: options.also ?? [] });
  const others = await memory.once('other types', () => otherTypes(account.clients, name).catch(describeError));
  const also = command(look, ...nameable.flatMap((id) => ['--also', id]));
  return {
    resources,
    spared: [...spared, ...(typeof others === 'string' ? [] : others)],
    advice: nameable.length > 0 ? [{ purpose: `If nobody needs ${some(nameable)}`, command: also }] : [],
    warnings: [
      ...note,
      ...(life ? [`Cluster ${name} is running: ${life}.`] : []),
      ...(found.eksFailure ? [`EKS could not be asked whether the cluster is running (${found.eksFailure}).`] : []),
      ...(sweep.silence ? [`The kubeconfig could not show whether the cluster is running: ${sweep.silence}`] : []),
      ...(found.otherVpcs.length > 0 ? [`A cluster of the same name in ${some(found.otherVpcs)} is left alone.`] : []),
      ...(typeof others === 'string' ? [`Types that closeout cannot delete were not looked for (${others}).`] : []),
    ],
  };
}
