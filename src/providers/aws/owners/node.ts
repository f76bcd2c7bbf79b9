import { text } from '../../../model/json.ts';
import type { KubeObject } from '../../../model/object.ts';
import { parseProviderId } from '../cluster-clues.ts';
import {
  Doubt,
  type Findings,
  type ObjectLook,
  requireClusterName,
  requireProvenName,
  requireProvenPlace,
} from '../look.ts';
import { instancesWith } from '../place.ts';
import type { AwsResource } from '../resource.ts';
import { instance } from '../resources/instance.ts';
import { isOwnedBy } from '../tags.ts';
import { termination } from './termination.ts';

const CLAIM_TAG = 'karpenter.sh/nodeclaim';
const KARPENTER_TAGS = [CLAIM_TAG, 'karpenter.sh/nodepool', 'karpenter.sh/provisioner-name'];

function providerIdOf({ body }: KubeObject): string | undefined {
  return text(body, 'spec.providerID') ?? text(body, 'status.providerID');
}

/** The state of the object's instance. One that EC2 no longer lists, in the right place, was terminated long ago. */
async function stateOf(look: ObjectLook): Promise<{ id: string; state: string }> {
  const { account, place, object } = look;
  const { instanceId: id, region = place.region } = parseProviderId(providerIdOf(object));
  if (!id) throw new Doubt('its provider ID names no EC2 instance');
  if (region !== place.region)
    throw new Doubt(`instance ${id} is in ${region}, but closeout looked in ${place.region}`);
  const listed = (await instancesWith(account.clients, { Name: 'instance-id', Values: [id] })).find(
    ({ InstanceId }) => InstanceId === id,
  );
  if (listed) return { id, state: listed.State?.Name ?? 'in an unknown state' };
  requireProvenPlace(look);
  if (place.hasNodesElsewhere)
    throw new Doubt(
      `account ${place.account} has no instance ${id}, but is not shown to hold those of all ready Nodes, so it may be in another account`,
    );
  return { id, state: 'terminated' };
}

/** Nothing is ever removed for this owner. */
export async function proveMachineEnded(look: ObjectLook): Promise<Findings> {
  const { id, state } = await stateOf(look);
  if (state !== 'terminated') throw new Doubt(`instance ${id} is ${state}`);
  return { resources: [] };
}

async function machineBehind(look: ObjectLook): Promise<AwsResource | undefined> {
  const { account, object } = look;
  if (providerIdOf(object)) {
    const { id, state } = await stateOf(look);
    return state === 'terminated' ? undefined : instance.find(account.clients, id);
  }
  // Karpenter may have launched it, and died before writing that down.
  const name = requireClusterName(look);
  const launched = (await account.list(instance)).find(
    ({ tags }) => tags[CLAIM_TAG] === object.name && isOwnedBy(tags, name),
  );
  if (launched) return launched;
  requireProvenPlace(look);
  requireProvenName(look);
  return undefined;
}

/** The instance behind one of Karpenter's Nodes or NodeClaims. */
export async function inventoryOfKarpenterNode(look: ObjectLook): Promise<Findings> {
  const { object } = look;
  const machine = await machineBehind(look);
  if (!machine) return { resources: [] };
  const { tags } = machine;
  const name = requireClusterName(look);
  const claim =
    object.kind === 'NodeClaim' ? object.name : object.owners.find(({ kind }) => kind === 'NodeClaim')?.name;
  const isItsOwn =
    isOwnedBy(tags, name) &&
    KARPENTER_TAGS.some((key) => tags[key]) &&
    (!claim || (tags[CLAIM_TAG] ?? claim) === claim);
  return termination(
    look,
    machine,
    isItsOwn ? undefined : `is not tagged as launched by Karpenter for cluster ${name} and this ${object.kind}`,
  );
}
