import { text } from '../../../model/json.ts';
import type { KubeObject } from '../../../model/object.ts';
import type { Evidence } from '../../../model/scope.ts';
import { Unverified } from '../../unknown.ts';
import { parseProviderId } from '../cluster-clues.ts';
import { type AwsCleanup, answerOf, lookFor, type ObjectLook } from '../look.ts';
import { instancesWith, seenHere } from '../scope.ts';

export function providerIdOf({ body }: KubeObject): string | undefined {
  return text(body, 'spec.providerID') ?? text(body, 'status.providerID');
}

/** The state of the object's instance. One that EC2 no longer lists, in the right scope, was terminated long ago. */
export async function stateOf(look: ObjectLook): Promise<{ id: string; state: string; evidence: Evidence[] }> {
  const { account, scope, object } = look;
  const { instanceId: id, region } = parseProviderId(providerIdOf(object));
  if (!id) throw new Unverified('its provider ID names no EC2 instance');
  const listed = (await instancesWith(account.clients, { Name: 'instance-id', Values: [id] })).find(
    ({ InstanceId }) => InstanceId === id,
  );
  if (listed)
    return { id, state: listed.State?.Name ?? 'in an unknown state', evidence: seenHere(scope, `instance ${id}`) };
  if (scope.hasNodesElsewhere)
    throw new Unverified(
      `account ${scope.account} has no instance ${id}, but is not shown to hold those of all ready Nodes, so it may be in another account`,
    );
  const evidence: Evidence[] = region
    ? [{ what: 'region', value: region, source: 'its provider ID', from: 'admin' }]
    : [];
  return { id, state: 'terminated', evidence };
}

/** Whether a Node's instance has ended. A stopped one can start again. */
export const machineCheck: AwsCleanup = {
  async observe(subject, aws) {
    const look = await lookFor(subject, aws);
    const { id, state, evidence } = await stateOf(look);
    if (state !== 'terminated') throw new Unverified(`instance ${id} is ${state}`);
    return answerOf(look, { resources: [], evidence }, 'lookup');
  },
};
