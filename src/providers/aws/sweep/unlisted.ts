import type { AwsResource } from '../resource.ts';
import { describeInstances } from '../resources/instance.ts';
import type { AwsView } from '../view.ts';

const TERMINATED = [{ Name: 'instance-state-name', Values: ['terminated'] }];

/** An interface that serves what is not listed here, such as another account's instance, holds its network by itself. */
export async function withUnlistedHosts(
  { account, scope, memory }: AwsView,
  listed: readonly AwsResource[],
): Promise<AwsResource[]> {
  const known = new Set([...listed.map(({ id }) => id), ...memory.found]);
  const isAnothers = ({ account: owner = scope.account }: AwsResource): boolean => owner !== scope.account;
  const lacksInstance = ({ addresses, host }: AwsResource): boolean =>
    Boolean(addresses && host?.id.startsWith('i-') && !known.has(host.id));
  // An interface may still show an instance that has just ended.
  if (listed.some((one) => lacksInstance(one) && !isAnothers(one))) {
    const ended = await describeInstances({ client: account.clients.ec2, pageSize: 1000 }, { Filters: TERMINATED });
    for (const { InstanceId = '' } of ended) known.add(InstanceId);
  }
  return listed.map((one) => {
    if (!isAnothers(one) && !lacksInstance(one)) return one;
    const protection = isAnothers(one)
      ? `belongs to account ${one.account}`
      : `is attached to ${one.host?.id}, which is not listed`;
    return { ...one, host: undefined, isPartOfAnother: false, servesUnlisted: true, protection };
  });
}
