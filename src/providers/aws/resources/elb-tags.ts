import { DescribeTagsCommand } from '@aws-sdk/client-elastic-load-balancing-v2';
import pLimit from 'p-limit';
import { chunks } from '../../../model/collections.ts';
import type { TextMap } from '../../../model/json.ts';
import type { Clients } from '../clients.ts';
import { unlessMissing } from '../errors.ts';
import { tagMap } from '../resource.ts';

const MOST_IN_ONE_CALL = 20;

async function describe(clients: Clients, arns: string[]): Promise<[string, TextMap][]> {
  const call = clients.elb.send(new DescribeTagsCommand({ ResourceArns: arns }));
  const reply = await unlessMissing(call, ['LoadBalancerNotFound', 'TargetGroupNotFound']);
  if (reply) return (reply.TagDescriptions ?? []).map(({ ResourceArn, Tags }) => [ResourceArn ?? '', tagMap(Tags)]);
  // One member that has vanished fails the whole batch, and the answer does not say which.
  return arns.length === 1 ? [] : (await Promise.all(arns.map((arn) => describe(clients, [arn])))).flat();
}

/** Tags by ARN. What has vanished is left out. */
export async function elbTags(clients: Clients, arns: string[]): Promise<Map<string, TextMap>> {
  return new Map((await pLimit(4).map(chunks(arns, MOST_IN_ONE_CALL), (batch) => describe(clients, batch))).flat());
}
