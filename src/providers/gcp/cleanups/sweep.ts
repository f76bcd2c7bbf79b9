import type { SweepSubject } from '../../../model/cleanup.ts';
import { counted, isNear, some } from '../../../model/words.ts';
import type { CurrentContext } from '../../contract.ts';
import { Reads } from '../../reads.ts';
import { Unverified } from '../../unknown.ts';
import type { GcpCleanup } from '../cleanup.ts';
import type { Neg } from '../resources.ts';
import { clusterUidOf, evidenceOfKubeconfig, evidenceOfNegs, projectScope } from '../scope.ts';

async function signOfLife(
  project: string,
  uid: string,
  negs: Neg[],
  current: CurrentContext | undefined,
): Promise<string | undefined> {
  // Endpoints go with their machines, so a dead cluster's NEGs are empty.
  const serving = negs.filter(({ endpoints }) => endpoints > 0).map(({ id }) => id);
  if (serving.length > 0)
    return `there are endpoints in ${counted(serving.length, 'NEG')} of its own: ${some(serving)}`;
  if (negs.length === 0 || !current) return undefined;
  const { context } = current.identity;
  const reply = await current.read((cluster) => clusterUidOf(new Reads(cluster)));
  if ('value' in reply) return reply.value === uid ? `context ${context} answers, and has its UID` : undefined;
  const isElsewhere = evidenceOfKubeconfig(current.identity).some(({ value }) => value !== project);
  if (reply.answers === false || isElsewhere) return undefined;
  return `context ${context} may point at this cluster, and could not be read (${reply.error})`;
}

/** GKE starts the names that it makes with an id of the cluster, which is not its UID. */
const prefixOf = ({ id }: Neg): string | undefined => /\/(k8s[12]-\w+)-/.exec(id)?.[1];

/** GKE's NEGs with no description, less those that are named like another cluster's. */
function mayBeOf(uid: string, all: Neg[]): Neg[] {
  const others = new Set(all.filter(({ marks }) => marks && marks.clusterUid !== uid).map(prefixOf));
  return all.filter((neg) => !neg.marks && prefixOf(neg) && !others.has(prefixOf(neg)));
}

/** All the NEGs of a cluster that is gone. */
export const clusterSweep: GcpCleanup<SweepSubject> = {
  claims: 'no-cluster',
  async observe(_, gcp) {
    const { currentContext, options } = gcp.context;
    const { project: value = '', clusterUid: uid = '', evenIfServing } = options;
    const project = { value, source: '--project' };
    // The kubeconfig may well be another cluster's, so it counts only if it agrees.
    const evidence = (currentContext ? evidenceOfKubeconfig(currentContext.identity) : []).filter(
      (entry) => entry.value === value,
    );
    const view = gcp.view(projectScope(project, evidence));
    const all = await view.negs();
    const negs = all.filter(({ marks }) => marks?.clusterUid === uid);
    const life = evenIfServing ? undefined : await signOfLife(value, uid, negs, currentContext);
    if (life) {
      const advice = [{ purpose: 'If it is gone for good', flags: ['--even-if-serving'] }];
      throw new Unverified(`the cluster may be alive, as ${life}`, { advice });
    }
    const near = all.flatMap(({ marks }) => marks?.clusterUid ?? []).find((other) => isNear(other, uid));
    if (near && negs.length === 0) {
      const advice = [{ purpose: 'If that one is meant, see its plan', flags: ['--cluster-uid', near, '--dry-run'] }];
      throw new Unverified(`no NEG names the cluster ${uid}, but some name ${near}`, { advice });
    }
    const listing = { purpose: 'List the clusters that the NEGs there name', command: ['closeout', 'sweep', 'gcp'] };
    if (negs.length > 0) evidence.push(...evidenceOfNegs(value));
    else if (!/^[\da-f-]{36}$/.test(uid))
      throw new Unverified(`no NEG names the cluster ${uid}, and that is not a UID`, { advice: [listing] });
    return gcp.answer(projectScope(project, evidence), {
      resources: (await Promise.all(negs.map((neg) => view.teardown(neg)))).flat(),
      spared: mayBeOf(uid, all).map((neg) => ({
        ...view.group(neg),
        reason: 'it has no description that names its cluster',
      })),
      advice: negs.length === 0 ? [listing] : [],
    });
  },
};
