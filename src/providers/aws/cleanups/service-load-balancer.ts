import { texts } from '../../../model/json.ts';
import { Unverified } from '../../unknown.ts';
import { BALANCING_CLAIMS } from '../balancing/claims.ts';
import { balancerNameOf, partsOfService } from '../balancing/cloud-provider.ts';
import { isBalancer, listStackParts } from '../balancing/parts.ts';
import { hostnamesOf } from '../balancing/stack-marks.ts';
import { type AwsCleanup, answerOf, viewFor } from '../cleanup.ts';
import { findStack } from './load-balancer.ts';

/** What Kubernetes' cloud provider made for a Service. */
export const serviceLoadBalancerCleanup: AwsCleanup = {
  claims: BALANCING_CLAIMS,
  async observe(subject, aws) {
    // Every cloud uses this finalizer, and another cloud's cluster is no reason to call AWS.
    const [{ regions, instanceIds }, { awsAccount, vpc }] = [await aws.clues(), aws.context.options];
    const isAws =
      regions.length + instanceIds.length > 0 ||
      Boolean(awsAccount ?? vpc) ||
      hostnamesOf(subject.object).some((name) => /\.amazonaws\.com(\.cn)?$/.test(name));
    if (!isAws)
      throw new Unverified('closeout can do this cleanup only on AWS, and found no sign that this cluster runs there');
    // Nodes may lie in several clouds. AWS's cloud provider always writes a host name.
    const [address] = texts(subject.object.body, 'status.loadBalancer.ingress[].ip');
    if (address && hostnamesOf(subject.object).length === 0)
      throw new Unverified(`its load balancer at ${address} has no host name, so AWS's cloud provider did not make it`);
    const view = await viewFor(subject, aws);
    const found = await findStack(view, partsOfService);
    // The cloud provider finds it by this name, whatever its tags say.
    const name = balancerNameOf(subject.object);
    const named = (await listStackParts(view)).find((one) => isBalancer(one) && one.name === name);
    if (named && !found.resources.some(({ id }) => id === named.id))
      throw new Unverified(
        `load balancer ${name} is named for its UID, but lacks the tags of cluster ${view.scope.clusterName} and this Service`,
      );
    return answerOf(view, found, 'by-name');
  },
};
