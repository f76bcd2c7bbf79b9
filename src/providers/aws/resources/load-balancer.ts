import {
  DeleteLoadBalancerCommand,
  DescribeLoadBalancerAttributesCommand,
  type LoadBalancer,
  paginateDescribeLoadBalancers,
} from '@aws-sdk/client-elastic-load-balancing-v2';
import type { Account } from '../account.ts';
import { unlessMissing } from '../errors.ts';
import { allPages, type ResourceType } from '../resource.ts';
import { elbTags } from './elb-tags.ts';
import { describeTargetGroups } from './target-group.ts';

const NOT_FOUND = ['LoadBalancerNotFound'];

/** Those of the whole region: the API has no filter. */
export function describeLoadBalancers(account: Account): Promise<LoadBalancer[]> {
  return account.once('DescribeLoadBalancers', () =>
    allPages(
      paginateDescribeLoadBalancers({ client: account.clients.elb, pageSize: 400 }, {}),
      (page) => page.LoadBalancers,
    ),
  );
}

export const loadBalancer: ResourceType = {
  name: 'load balancer',
  async list(account) {
    const [all, targetGroups] = await Promise.all([describeLoadBalancers(account), describeTargetGroups(account)]);
    const here = all.filter(({ VpcId }) => account.includes(VpcId));
    const tags = await elbTags(
      account.clients,
      here.flatMap(({ LoadBalancerArn }) => LoadBalancerArn ?? []),
    );
    return here.flatMap(({ LoadBalancerArn: id = '', LoadBalancerName, VpcId, SecurityGroups = [], DNSName = '' }) => {
      // Read from this side, a target group's stale reference to a deleted load balancer counts for nothing.
      const attached = targetGroups.filter(({ LoadBalancerArns }) => LoadBalancerArns?.includes(id));
      const uses = [...SecurityGroups, ...attached.flatMap(({ TargetGroupArn }) => TargetGroupArn ?? [])];
      const own = tags.get(id);
      return own
        ? {
            type: loadBalancer,
            id,
            name: LoadBalancerName ?? id,
            vpc: VpcId,
            tags: own,
            uses,
            details: { hostname: DNSName },
          }
        : [];
    });
  },
  removal: {
    verb: 'delete',
    notFound: NOT_FOUND,
    readTags: async (clients, id) => (await elbTags(clients, [id])).get(id),
    remove: (clients, id) => clients.elb.send(new DeleteLoadBalancerCommand({ LoadBalancerArn: id })),
    async protection(clients, { id }) {
      const reply = await unlessMissing(
        clients.elb.send(new DescribeLoadBalancerAttributesCommand({ LoadBalancerArn: id })),
        NOT_FOUND,
      );
      const isOn = reply?.Attributes?.some(
        ({ Key, Value }) => Key === 'deletion_protection.enabled' && Value === 'true',
      );
      return isOn ? 'has deletion protection, which closeout never lifts' : undefined;
    },
  },
};
