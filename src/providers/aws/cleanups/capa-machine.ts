import { at, text, texts } from '../../../model/json.ts';
import { condition, isDeleting, type KubeObject } from '../../../model/object.ts';
import { argumentsFor, placedLabel } from '../../../model/ref.ts';
import { isYounger } from '../../age.ts';
import { Unverified } from '../../unknown.ts';
import { hostAndAddressOf } from '../capa/left-to-controller.ts';
import { viewOfWorkload } from '../capa/scope.ts';
import { CAPA, requireHandsOn, type WorkloadCluster } from '../capa/workload-cluster.ts';
import { type AwsCleanup, answerOf, type Findings } from '../cleanup.ts';
import { parseProviderId } from '../cluster-clues.ts';
import type { AwsResource } from '../resource.ts';
import { instance } from '../resources/instance.ts';
import { isMadeByClusterApi, isSharedWith } from '../sweep/ownership.ts';
import { termination } from '../termination.ts';
import { listAll, type ObjectView, readObject } from '../view.ts';

export function instanceIdOf({ body }: KubeObject): string | undefined {
  return parseProviderId(text(body, 'spec.providerID')).instanceId ?? text(body, 'spec.instanceID');
}

/** What a Machine waits for before it gives up its instance: as v1beta1's condition, and as v1beta2's reason. */
const BEFORE_TERMINATION: [type: string, reason: string, words: string][] = [
  ['PreDrainDeleteHookSucceeded', 'WaitingForPreDrainHook', 'waits for a pre-drain hook of'],
  ['DrainingSucceeded', 'DrainingNode', 'has not been drained yet by'],
  ['VolumeDetachSucceeded', 'WaitingForVolumeDetach', 'waits for volumes to be detached from'],
  ['PreTerminateDeleteHookSucceeded', 'WaitingForPreTerminateHook', 'waits for a pre-terminate hook of'],
];

/** The annotation is the hook. A condition shows it only if Cluster API got that far. */
function hookOf({ annotations }: KubeObject): string | undefined {
  return Object.keys(annotations).find((key) =>
    /^pre-(drain|terminate)\.delete\.hook\.machine\.cluster\.x-k8s\.io/.test(key),
  );
}

/** Its Node is in the workload cluster, so only the Machine can tell whether it has been drained. */
function objectionOf(machine: KubeObject | undefined): string | undefined {
  if (!machine) return undefined;
  if (!isDeleting(machine)) return `still serves the live ${placedLabel(machine)}`;
  const hook = hookOf(machine);
  if (hook) return `waits for the hook ${hook} of ${placedLabel(machine)}`;
  // A wait that has timed out leaves v1beta1's condition false.
  if (texts(machine.body, 'status.v1beta2.conditions[].reason').includes('WaitingForInfrastructureDeletion'))
    return undefined;
  const step = BEFORE_TERMINATION.find(
    ([type, reason]) =>
      text(condition(machine, type), 'status') === 'False' || text(condition(machine, 'Deleting'), 'reason') === reason,
  );
  return step && `${step[2]} ${placedLabel(machine)}`;
}

async function findInstance(view: ObjectView, workload: WorkloadCluster): Promise<Findings> {
  const { object, account, scope, cluster } = view;
  const { namespace } = object;
  const machineName = object.owners.find(({ kind }) => kind === 'Machine')?.name;
  const isItsOwn = (candidate: AwsResource): boolean => {
    const { MachineName, Name } = candidate.tags;
    const isNamed =
      machineName && MachineName
        ? MachineName === `${namespace}/${machineName}`
        : Name === object.name && MachineName?.startsWith(`${namespace}/`) === true;
    return isNamed && isMadeByClusterApi(workload, candidate) && !isSharedWith(workload, candidate);
  };
  const id = instanceIdOf(object);
  const [found, second] = id
    ? [await instance.find(account.clients, id)]
    : (await account.wholeRegion().list(instance)).filter(isItsOwn);
  if (second) throw new Unverified('it names no instance, and several are tagged for it');
  if (!found) {
    const { region: value } = parseProviderId(text(object.body, 'spec.providerID'));
    const { infrastructure } = workload;
    return {
      resources: [],
      caveat: isYounger(infrastructure, object)
        ? `${placedLabel(infrastructure)} was made after this AWSMachine, and may be in another account`
        : undefined,
      evidence: value ? [{ what: 'region', value, source: 'its provider ID', from: 'tenant' }] : [],
    };
  }
  if (found.vpc !== scope.vpc) return termination(view, found, `lies in ${found.vpc}, not in ${scope.vpc}`);
  // A restore may not have come to the AWSCluster yet.
  if (workload.infrastructure.uid === object.uid && workload.parent && !isDeleting(workload.parent))
    return termination(view, found, `belongs to the live ${placedLabel(workload.parent)}, which has no AWSCluster`);
  // A restore drops the owner reference.
  const name = machineName ?? found.tags.MachineName?.split('/')[1];
  const machine = name ? await readObject(cluster, { type: 'machines.cluster.x-k8s.io', namespace, name }) : undefined;
  if (machine) requireHandsOn(machine);
  if (!isItsOwn(found))
    return termination(view, found, `is not tagged for cluster ${workload.name} and this AWSMachine`);
  const findings = await termination(view, found, objectionOf(machine));
  const hook = machine && isDeleting(machine) && !found.isGoing && hookOf(machine);
  if (!hook) return findings;
  const command = ['kubectl', 'annotate', ...argumentsFor(machine), `${hook}-`];
  return { ...findings, advice: [{ purpose: "If the hook's work is done, or no longer needed, remove it", command }] };
}

/**
 * Tells the instances that may be this AWSMachine's. If it records none, nothing ties it to one that
 * has been terminated, so any counts that is not known to be another's.
 */
async function instanceTest(view: ObjectView, found: Findings): Promise<(id: string) => boolean> {
  const { object, account } = view;
  const own = instanceIdOf(object);
  if (own || !at(object.body, 'spec.elasticIpPool')) return (id) => id === own;
  const recorded = (await listAll(view, { type: CAPA.machines, namespace: object.namespace })).map(instanceIdOf);
  const existing = (await account.wholeRegion().list(instance)).map(({ id }) => id);
  return (id) => found.resources.some((one) => one.id === id) || ![...recorded, ...existing].includes(id);
}

/** The instance behind an AWSMachine, and what came with it. */
export const capaMachineCleanup: AwsCleanup = {
  claims: { lists: () => [{ type: CAPA.machines }], isClaimant: (other, { id }) => instanceIdOf(other) === id },
  async observe(subject, aws) {
    const [view, workload] = await viewOfWorkload(subject, aws);
    const [found, id] = [await findInstance(view, workload), instanceIdOf(subject.object)];
    const resources = [
      ...found.resources,
      ...(await hostAndAddressOf(view, workload, await instanceTest(view, found))),
    ];
    return answerOf(view, { ...found, resources }, id ? 'lookup' : 'list');
  },
};
