import {
  DeleteLoadBalancerCommand,
  DescribeInstanceHealthCommand,
  DescribeTagsCommand,
  paginateDescribeLoadBalancers,
} from '@aws-sdk/client-elastic-load-balancing';
import type { TextMap } from '../../../model/json.ts';
import type { Clients } from '../clients.ts';
import { unlessMissing } from '../errors.ts';
import { allPages, defined, type ResourceType, tagMap } from '../resource.ts';
import { tagsInBatches } from './elb-tags.ts';

const NOT_FOUND = ['LoadBalancerNotFound'];

function tagsOf({ classic }: Clients, names: string[]): Promise<Map<string, TextMap>> {
  return tagsInBatches(names, async (LoadBalancerNames) => {
    const { TagDescriptions = [] } = await classic.send(new DescribeTagsCommand({ LoadBalancerNames }));
    return TagDescriptions.map(({ LoadBalancerName, Tags }) => [LoadBalancerName ?? '', tagMap(Tags)]);
  });
}

/** Its name is its id. */
export const classicLoadBalancer: ResourceType = {
  name: 'classic load balancer',
  async list(account) {
    const pages = paginateDescribeLoadBalancers({ client: account.clients.classic }, { PageSize: 400 });
    const here = (await allPages(pages, (page) => page.LoadBalancerDescriptions)).filter(({ VPCId }) =>
      account.includes(VPCId),
    );
    const tags = await tagsOf(account.clients, defined(...here.map(({ LoadBalancerName }) => LoadBalancerName)));
    return here.flatMap(({ LoadBalancerName: id = '', SecurityGroups = [], Subnets = [], ...balancer }) => {
      const own = tags.get(id);
      if (!own) return [];
      return {
        type: classicLoadBalancer,
        id,
        name: id,
        vpc: balancer.VPCId,
        tags: own,
        uses: [...SecurityGroups, ...Subnets],
        createdAt: balancer.CreatedTime?.getTime(),
        isPublic: balancer.Scheme === 'internet-facing',
        details: { hostname: balancer.DNSName?.toLowerCase() ?? '' },
      };
    });
  },
  async healthyTargets({ classic }, { id }) {
    const reply = await unlessMissing(
      classic.send(new DescribeInstanceHealthCommand({ LoadBalancerName: id })),
      NOT_FOUND,
    );
    return (reply?.InstanceStates ?? []).flatMap(({ InstanceId, State }) =>
      State === 'InService' ? defined(InstanceId) : [],
    );
  },
  removal: {
    verb: 'delete',
    notFound: NOT_FOUND,
    readTags: async (clients, id) => (await tagsOf(clients, [id])).get(id),
    remove: ({ classic }, id) => classic.send(new DeleteLoadBalancerCommand({ LoadBalancerName: id })),
  },
};
