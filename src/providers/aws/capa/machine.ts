import { text } from '../../../model/json.ts';
import { condition, isDeleting, type KubeObject } from '../../../model/object.ts';
import { placedLabel } from '../../../model/ref.ts';
import { parseProviderId } from '../cluster-clues.ts';
import { Doubt, type Findings, type ObjectLook, readObject, requireProvenPlace } from '../look.ts';
import { termination } from '../owners/termination.ts';
import type { AwsResource } from '../resource.ts';
import { instance } from '../resources/instance.ts';
import { isMadeByClusterApi, isSharedWith } from '../sweep/ownership.ts';
import type { WorkloadCluster } from './workload-cluster.ts';

export function instanceIdOf({ body }: KubeObject): string | undefined {
  return parseProviderId(text(body, 'spec.providerID')).instanceId ?? text(body, 'spec.instanceID');
}

/** Its Node is in the workload cluster, so only the Machine can tell whether it has been drained. */
function objectionOf(machine: KubeObject | undefined): string | undefined {
  if (!machine) return undefined;
  if (!isDeleting(machine)) return `still serves the live ${placedLabel(machine)}`;
  const isDraining =
    text(condition(machine, 'DrainingSucceeded'), 'status') === 'False' ||
    text(condition(machine, 'Deleting'), 'reason') === 'DrainingNode';
  return isDraining ? `has yet to be drained by ${placedLabel(machine)}` : undefined;
}

/** The instance behind an AWSMachine. */
export async function inventoryOfCapaMachine(look: ObjectLook, workload: WorkloadCluster): Promise<Findings> {
  const { object, account, place, cluster } = look;
  const { namespace } = object;
  const machineName = object.owners.find(({ kind }) => kind === 'Machine')?.name;
  const isItsOwn = (candidate: AwsResource): boolean => {
    const { MachineName, Name } = candidate.tags;
    const isNamed =
      machineName && MachineName
        ? MachineName === `${namespace}/${machineName}`
        : Name === object.name && MachineName?.startsWith(`${namespace}/`) === true;
    return (
      isNamed &&
      candidate.vpc === place.vpc &&
      isMadeByClusterApi(workload, candidate) &&
      !isSharedWith(workload, candidate)
    );
  };
  const id = instanceIdOf(object);
  const [found, second] = id
    ? [await instance.find(account.clients, id)]
    : (await account.list(instance)).filter(isItsOwn);
  if (second) throw new Doubt('it names no instance, and several are tagged for it');
  if (!found) {
    requireProvenPlace(look);
    return { resources: [] };
  }
  const machine = machineName
    ? await readObject(cluster, { type: 'machines.cluster.x-k8s.io', namespace, name: machineName })
    : undefined;
  return termination(
    look,
    found,
    isItsOwn(found) ? objectionOf(machine) : `is not tagged for cluster ${workload.name} and this AWSMachine`,
  );
}
