import {
  DeleteRuleCommand,
  DescribeRulesCommand,
  paginateDescribeListeners,
  paginateDescribeRules,
  type Rule,
} from '@aws-sdk/client-elastic-load-balancing-v2';
import { unique } from '../../../model/collections.ts';
import type { Clients } from '../clients.ts';
import { unlessMissing } from '../errors.ts';
import { type AwsResource, allPages, defined, type ResourceType } from '../resource.ts';
import { elbTags } from './elb-tags.ts';
import { loadBalancer } from './load-balancer.ts';

const NOT_FOUND = ['RuleNotFound'];

function forwardsOf({ Actions = [] }: Rule): string[] {
  const arns = Actions.flatMap(({ TargetGroupArn, ForwardConfig }) =>
    defined(TargetGroupArn, ...(ForwardConfig?.TargetGroups ?? []).map((group) => group.TargetGroupArn)),
  );
  return unique(arns).sort();
}

/** Each bears its load balancer's tags. */
export async function rulesOf({ elb: client }: Clients, balancer: AwsResource): Promise<AwsResource[]> {
  const listeners = await allPages(
    paginateDescribeListeners({ client }, { LoadBalancerArn: balancer.id }),
    (page) => page.Listeners,
  );
  const each = listeners.map(async ({ ListenerArn, Port }) => {
    const rules = await allPages(paginateDescribeRules({ client }, { ListenerArn }), (page) => page.Rules);
    return rules.map(
      (rule): AwsResource => ({
        type: listenerRule,
        id: rule.RuleArn ?? '',
        name: `${rule.Priority} on port ${Port} of ${balancer.name}`,
        vpc: balancer.vpc,
        tags: balancer.tags,
        uses: forwardsOf(rule),
        protection: rule.IsDefault ? 'serves the whole group' : undefined,
        details: { balancer: balancer.id, forwards: forwardsOf(rule).join() },
      }),
    );
  });
  return (await Promise.all(each)).flat();
}

export const listenerRule: ResourceType = {
  name: 'listener rule',
  list: async (account) =>
    (
      await Promise.all((await account.list(loadBalancer)).map((balancer) => rulesOf(account.clients, balancer)))
    ).flat(),
  removal: {
    verb: 'delete',
    notFound: NOT_FOUND,
    async readTags(clients, id, { balancer = '', forwards }) {
      const rule = (await unlessMissing(clients.elb.send(new DescribeRulesCommand({ RuleArns: [id] })), NOT_FOUND))
        ?.Rules?.[0];
      if (!rule) return undefined;
      // The controller rewrites rules in place, so one that forwards elsewhere now has lost its marks.
      return forwardsOf(rule).join() === forwards ? (await elbTags(clients, [balancer])).get(balancer) : {};
    },
    remove: ({ elb }, RuleArn) => elb.send(new DeleteRuleCommand({ RuleArn })),
  },
};
