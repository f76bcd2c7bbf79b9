import { some } from '../../../model/words.ts';
import { Unverified } from '../../unknown.ts';
import { describeError } from '../errors.ts';
import type { AwsResource } from '../resource.ts';
import { vpcsOf } from '../resource.ts';
import { SWEPT_TYPES } from '../resources/index.ts';
import type { AwsView } from '../view.ts';
import { findEksCluster, isMadeByEks } from './eks.ts';
import { withAllNeeds } from './graph.ts';
import { type ClusterName, ownedBy } from './ownership.ts';
import { withUnlistedHosts } from './unlisted.ts';

/** A region's resources, and which of them are one cluster's. */
export interface Survey {
  cluster: ClusterName;
  everything: AwsResource[];
  owned: AwsResource[];
  /** They bear the name and lie in no VPC, while a namesake lives in another. */
  ambiguous: AwsResource[];
  vpc: string | undefined;
  /** Where a cluster of the same name has resources. */
  otherVpcs: string[];
  eks: AwsResource | undefined;
  /** Why EKS could not be asked, where nothing suggests that the cluster is one of its. */
  eksFailure: string | undefined;
}

export async function survey(view: AwsView, cluster: ClusterName): Promise<Survey> {
  const { account, scope, memory } = view;
  // The whole region, since a namesake in another VPC bears on what lies in none.
  const listed = await withUnlistedHosts(view, await account.wholeRegion().list(...SWEPT_TYPES));
  let eksFailure: string | undefined;
  const eks = await findEksCluster(account.clients, cluster.inEks ?? cluster.name, scope.vpc).catch((error) => {
    if (ownedBy(cluster, listed, memory.found).some(isMadeByEks)) throw error;
    eksFailure = describeError(error);
    return undefined;
  });
  const everything = withAllNeeds(eks ? [...listed, eks] : listed);
  const named = ownedBy(cluster, everything, memory.found);
  const vpcs = vpcsOf(named);
  if (!scope.vpc && vpcs.length > 1)
    throw new Unverified(`resources of cluster ${cluster.name} lie in ${some(vpcs, 5)}; say which is meant with --vpc`);
  const vpc = scope.vpc ?? vpcs[0];
  const otherVpcs = vpcs.filter((id) => id !== vpc);

  const inside = named.filter((resource) => resource.vpc !== undefined && resource.vpc === vpc);
  const usedInside = new Set(inside.flatMap(({ uses }) => uses));
  const usedOutside = new Set(
    named.flatMap((resource) => (otherVpcs.includes(resource.vpc ?? '') ? resource.uses : [])),
  );
  const isOurs = ({ id }: AwsResource): boolean =>
    otherVpcs.length === 0 || (!usedOutside.has(id) && (usedInside.has(id) || memory.found.has(id)));
  const loose = named.filter((resource) => resource.vpc === undefined);
  return {
    cluster,
    everything,
    owned: [...inside, ...loose.filter(isOurs)],
    ambiguous: loose.filter((resource) => !isOurs(resource)),
    vpc,
    otherVpcs,
    eks: everything.find(({ id }) => id === eks?.id),
    eksFailure,
  };
}

export function namesakeWarnings({ otherVpcs }: Survey): string[] {
  return otherVpcs.length > 0 ? [`A cluster of the same name in ${some(otherVpcs)} is left alone.`] : [];
}
