import type { ExternalResource, ObjectSubject, Spared } from '../../../model/cleanup.ts';
import { text } from '../../../model/json.ts';
import type { GcpCleanup } from '../cleanup.ts';
import { isAwaitingGke, listedNegs, mayBeInExtraSubnet, namesNeg, negStatusOf } from '../gke.ts';
import { splitId } from '../names.ts';
import { clusterUidOf, evidenceOfNegs, evidenceOfSvcnegs, projectFrom, projectScope } from '../scope.ts';

/** GKE names the NEG of a passthrough load balancer so. Its Service asks for it by its type, with no annotation. */
function isOfLoadBalancer({ neg }: ExternalResource['locator']): boolean {
  return neg !== undefined && splitId(neg).name.startsWith('k8s2-');
}

/** Behind GKE's finalizer: the NEGs. GKE never detaches one, so what holds it is an obstacle. */
export const negsCleanup: GcpCleanup<ObjectSubject> = {
  claims: {
    lists: ({ locator }) => [
      { type: 'services', metadataOnly: true },
      ...(isOfLoadBalancer(locator) ? [{ type: 'services', namespace: locator.namespace }] : []),
    ],
    // GKE's status omits the NEGs of extra subnets. They go by their ServiceNetworkEndpointGroup's name.
    isClaimant: ({ namespace, name, annotations, body }, { locator }, { object }) =>
      [...negStatusOf(annotations).names.values()].some((one) => one === object?.name) ||
      namesNeg(annotations, locator.neg ?? '') ||
      (namespace === locator.namespace &&
        name === locator.service &&
        (isAwaitingGke(annotations) || (isOfLoadBalancer(locator) && text(body, 'spec.type') === 'LoadBalancer'))),
  },
  async observe({ object: svcneg }, gcp) {
    const evidence = [...(await gcp.evidence()), ...evidenceOfSvcnegs([svcneg])];
    const project = projectFrom(gcp.context.options.project, evidence);
    const view = gcp.view(projectScope(project, evidence));
    const [uid, all] = await Promise.all([clusterUidOf(gcp.reads()), view.negs()]);
    const listed = new Set(listedNegs(svcneg.body).map(({ neg }) => neg));
    const [resources, spared]: [ExternalResource[], Spared[]] = [[], []];
    for (const neg of all) {
      const { marks } = neg;
      const isOurs = marks?.clusterUid === uid && marks.namespace === svcneg.namespace;
      if (!listed.has(neg.id) && splitId(neg.id).name !== svcneg.name) {
        // GKE's list can be incomplete, but a like name may also be another NEG's own.
        if (isOurs && mayBeInExtraSubnet(neg.id, svcneg.name))
          spared.push({ ...view.group(neg), reason: "it may be an extra subnet's, but GKE does not list it" });
      } else if (isOurs)
        resources.push(
          ...(await view.teardown(neg)).map((part) => ({
            ...part,
            group: svcneg.uid,
            obstacle: part.verb === 'detach',
          })),
        );
      else if (listed.has(neg.id) && marks)
        spared.push({ ...view.group(neg), reason: 'its description names another owner' });
      else if (listed.has(neg.id))
        resources.push({ ...view.group(neg), kept: `the NEG ${neg.id} has no description that names its owner` });
      else if (!marks) spared.push({ ...view.group(neg), reason: 'it has no description that names its owner' });
    }
    if (all.some(({ marks }) => marks?.clusterUid === uid)) evidence.push(...evidenceOfNegs(project.value));
    return gcp.answer(projectScope(project, evidence), { resources, spared });
  },
};
