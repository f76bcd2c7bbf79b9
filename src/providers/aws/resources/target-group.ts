import {
  DeleteTargetGroupCommand,
  DescribeTargetHealthCommand,
  paginateDescribeTargetGroups,
  type TargetGroup,
  type TargetHealthDescription,
} from '@aws-sdk/client-elastic-load-balancing-v2';
import type { Account } from '../account.ts';
import type { Clients } from '../clients.ts';
import { unlessMissing } from '../errors.ts';
import { allPages, type ResourceType } from '../resource.ts';
import { elbTags, elbTagsOf } from './elb-tags.ts';

const NOT_FOUND = ['TargetGroupNotFound'];

export function describeTargetGroups(account: Account): Promise<TargetGroup[]> {
  return account.once('DescribeTargetGroups', () =>
    allPages(
      paginateDescribeTargetGroups({ client: account.clients.elb, pageSize: 400 }, {}),
      (page) => page.TargetGroups,
    ),
  );
}

/** None, if the group is gone. */
export async function describeTargets(clients: Clients, arn: string): Promise<TargetHealthDescription[]> {
  const call = clients.elb.send(new DescribeTargetHealthCommand({ TargetGroupArn: arn }));
  return (await unlessMissing(call, NOT_FOUND))?.TargetHealthDescriptions ?? [];
}

/** A Lambda function is no cluster's own, and by default has no health check. */
export const isFunction = (target: string): boolean => /^arn:[^:]+:lambda:/.test(target);

export const targetGroup: ResourceType = {
  name: 'target group',
  async list(account) {
    // One for a Lambda function lies in no VPC.
    const here = (await describeTargetGroups(account)).filter(({ VpcId }) => !VpcId || account.includes(VpcId));
    const tags = await elbTags(
      account.clients,
      here.flatMap(({ TargetGroupArn }) => TargetGroupArn ?? []),
    );
    const each = here.map(async ({ TargetGroupArn: id = '', TargetGroupName, TargetType, VpcId }) => {
      const own = tags.get(id);
      if (!own) return [];
      // A network load balancer can have an application load balancer as its target, which must outlast it.
      const targets = TargetType === 'alb' ? await describeTargets(account.clients, id) : [];
      const uses = targets.flatMap(({ Target }) => Target?.Id ?? []);
      const port = targets[0]?.Target?.Port;
      const details = port ? { details: { port: String(port) } } : {};
      return { type: targetGroup, id, name: TargetGroupName ?? id, vpc: VpcId, tags: own, uses, ...details };
    });
    return (await Promise.all(each)).flat();
  },
  healthyTargets: async (clients, { id }) =>
    (await describeTargets(clients, id)).flatMap(({ Target: { Id } = {}, TargetHealth }) =>
      Id && (TargetHealth?.State === 'healthy' || isFunction(Id)) ? Id : [],
    ),
  removal: {
    verb: 'delete',
    notFound: NOT_FOUND,
    readTags: elbTagsOf,
    remove: (clients, id) => clients.elb.send(new DeleteTargetGroupCommand({ TargetGroupArn: id })),
  },
};
