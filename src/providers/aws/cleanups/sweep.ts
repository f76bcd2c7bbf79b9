import type { SweepSubject } from '../../../model/cleanup.ts';
import { unique } from '../../../model/collections.ts';
import { isNear, some } from '../../../model/words.ts';
import { Unverified } from '../../unknown.ts';
import { type Aws, type AwsCleanup, answerOf, type Findings } from '../cleanup.ts';
import { type Clues, cluesInKubeconfig, NO_CLUES } from '../cluster-clues.ts';
import { describeError } from '../errors.ts';
import { type AwsResource, title } from '../resource.ts';
import { evidenceOfFlags, nameInUse, scopeOfCluster, seenHere } from '../scope.ts';
import { type Adopted, adoptedVolumes } from '../sweep/adopted.ts';
import { otherTypes } from '../sweep/other-types.ts';
import { allNamesOf } from '../sweep/ownership.ts';
import { type Probe, probe, signOfLife, whyItMayBeRunning } from '../sweep/running.ts';
import { withSecondName } from '../sweep/second-name.ts';
import { namesakeWarnings, type Survey, survey } from '../sweep/survey.ts';
import { teardown } from '../sweep/teardown.ts';
import { clustersNamedBy } from '../tags.ts';
import { type AwsView, requireClusterName } from '../view.ts';

/** The kubeconfig says where the cluster was only if it bears its name. Once the flags say so, it may be a namesake's. */
function cluesOf({ context: { currentContext, options } }: Aws): Clues {
  const clues = currentContext && cluesInKubeconfig(currentContext.identity);
  const isOverruled = options.awsAccount && options.region;
  return !isOverruled && clues?.names.some(({ value }) => value === options.clusterName) ? clues : NO_CLUES;
}

/** Returns what the user should know, if they have overruled it. */
function requireStopped({ options }: AwsView, found: Survey, seen: Probe | undefined): string[] {
  const [life, reason] = [signOfLife(found, seen), whyItMayBeRunning(found, seen)];
  const { name } = found.cluster;
  const objection = life
    ? `cluster ${name} is running: ${life}`
    : reason && `cluster ${name} may be running, as ${reason}`;
  if (!objection) return [];
  if (options.evenIfRunning) return [`Going on, though ${objection}.`];
  const purpose = life ? 'Destroy it anyway' : 'If you know that it is gone';
  throw new Unverified(objection, { advice: [{ purpose, flags: ['--even-if-running'] }] });
}

/** An empty result may come from a slip in the name or the VPC. Returns what the user should know. */
function aboutNothing({ cluster, everything, vpc, otherVpcs }: Survey): string {
  if (otherVpcs.length > 0 && !everything.some(({ id }) => id === vpc))
    throw new Unverified(
      `there is no ${vpc}, but cluster ${cluster.name} has resources in ${some(otherVpcs)}; check --vpc`,
    );
  const seen = unique(everything.flatMap(({ tags }) => clustersNamedBy(tags))).sort();
  const summary = `owned by cluster ${cluster.name}${vpc ? ` in ${vpc}` : ''}; the names seen here are: ${some(seen, 30) || 'none'}`;
  const near = seen.filter((name) => isNear(name, cluster.name));
  if (near.length === 0) return `Nothing is ${summary}.`;
  const advice = near.slice(0, 3).map((name) => ({
    purpose: `If ${name} is meant, see its plan`,
    flags: ['--cluster-name', name, '--dry-run'],
  }));
  throw new Unverified(`nothing is ${summary}`, { advice });
}

async function findCluster(view: AwsView, seen: Probe | undefined, adopted: Adopted | undefined): Promise<Findings> {
  const { options, memory, account, scope } = view;
  const name = requireClusterName(view);
  // What shows the second name goes before the VPC does.
  const cluster = await memory.once('names', () => withSecondName(view, name));
  const [, second] = allNamesOf(cluster);
  const found = await survey(view, cluster);
  const overruled = requireStopped(view, found, seen);
  const note = found.owned.length + memory.found.size === 0 ? [aboutNothing(found)] : [];

  const adoptedParts = found.everything.filter(({ id, host }) => host && !host.isOutlived && adopted?.reasons.has(id));
  const reasonToSpare = ({ type, id }: AwsResource): string | undefined => {
    if (type.tier === 'network' && !options.includeNetwork) return 'it takes --include-network';
    if (type.tier === 'data' && !options.includeData) return 'it takes --include-data';
    const part = adoptedParts.find(({ host }) => host?.id === id);
    return part ? `${title(part)} would go with it, and ${adopted?.reasons.get(part.id)}` : adopted?.reasons.get(id);
  };
  const { resources, spared, nameable } = await teardown(view, found, { reasonToSpare, also: options.also ?? [] });
  const others = await memory.once('other types', () =>
    otherTypes(account.clients, allNamesOf(cluster)).catch(describeError),
  );
  const also = [...(options.also ?? []), ...nameable].flatMap((id) => ['--also', id]);
  return {
    resources,
    spared: [...spared, ...(typeof others === 'string' ? [] : others)],
    // The user has named the cluster, and here it is.
    evidence: [
      ...evidenceOfFlags(options, Boolean(options.awsAccount && options.region)),
      ...(found.owned.length > 0 ? [...seenHere(scope, "the cluster's resources there"), ...nameInUse(scope)] : []),
    ],
    advice: nameable.length > 0 ? [{ purpose: `If nobody needs ${some(nameable)}`, flags: also }] : [],
    warnings: [
      ...note,
      ...(second
        ? [`Its network shows that Cluster API made it on EKS, so what is tagged for ${second} is its own too.`]
        : []),
      ...overruled,
      ...((options.includeData && adopted?.warnings) || []),
      ...(seen?.silence ? [`The kubeconfig could not show whether the cluster is running: ${seen.silence}`] : []),
      ...namesakeWarnings(found),
      ...(typeof others === 'string' ? [`Types that closeout cannot delete were not looked for (${others}).`] : []),
    ],
  };
}

/** All that `sweep aws` covers. */
export const clusterSweep: AwsCleanup<SweepSubject> = {
  claims: 'no-cluster',
  async observe(_, aws) {
    const { currentContext, options } = aws.context;
    const [view, seen] = await Promise.all([
      aws.view('sweep', () => scopeOfCluster(cluesOf(aws), options, { mayLackVpc: true })),
      currentContext && !options.evenIfRunning ? probe(currentContext) : undefined,
    ]);
    const adopted = currentContext && seen ? await adoptedVolumes(currentContext, seen, view.memory) : undefined;
    const answer = answerOf(view, await findCluster(view, seen, adopted), 'by-name');
    // A dead cluster may have no VPC left to name.
    return 'scope' in answer && answer.scope
      ? { ...answer, scope: { ...answer.scope, flags: view.scope.stated.flags } }
      : answer;
  },
};
