import { describeGap } from '../../../model/fact.ts';
import { at, text } from '../../../model/json.ts';
import type { KubeObject } from '../../../model/object.ts';
import { argumentsFor, placedLabel } from '../../../model/ref.ts';
import type { ClusterReader } from '../../../model/source.ts';
import { isYounger } from '../../age.ts';
import { Unverified } from '../../unknown.ts';
import { parseProviderId } from '../cluster-clues.ts';
import type { ClusterName } from '../sweep/ownership.ts';
import { readObject } from '../view.ts';

export const CAPA = {
  clusters: 'awsclusters.infrastructure.cluster.x-k8s.io',
  controlPlanes: 'awsmanagedcontrolplanes.controlplane.cluster.x-k8s.io',
  machines: 'awsmachines.infrastructure.cluster.x-k8s.io',
  pools: 'awsmachinepools.infrastructure.cluster.x-k8s.io',
};

const PAUSED = 'cluster.x-k8s.io/paused';
const MANAGED_BY = 'cluster.x-k8s.io/managed-by';
const HANDS_OFF = {
  [PAUSED]: 'is paused',
  [MANAGED_BY]: 'is managed from outside Cluster API',
  'clusterctl.cluster.x-k8s.io/delete-for-move': 'is being moved by clusterctl, and lives on elsewhere',
};

/** A cluster that Cluster API runs in AWS. */
export interface WorkloadCluster extends ClusterName {
  /** Its AWSCluster or AWSManagedControlPlane. An AWSMachine that has outlived that stands in for it. */
  infrastructure: KubeObject;
  /** Its Cluster, unless that is gone. */
  parent: KubeObject | undefined;
}

export function parentNameOf({ owners, labels }: KubeObject): string | undefined {
  return owners.find(({ kind }) => kind === 'Cluster')?.name ?? labels['cluster.x-k8s.io/cluster-name'];
}

/** The name in its cloud tags. */
export function cloudNameOf(infrastructure: KubeObject): string | undefined {
  return infrastructure.type === CAPA.controlPlanes
    ? text(infrastructure.body, 'spec.eksClusterName')
    : parentNameOf(infrastructure);
}

export function vpcOf({ body }: KubeObject): string | undefined {
  return text(body, 'spec.network.vpc.id');
}

export function requireHandsOn(object: KubeObject): void {
  const [key, reason] = Object.entries(HANDS_OFF).find(([one]) => one in object.annotations) ?? [];
  if (!key && at(object.body, 'spec.paused') !== true) return;
  const lift = key
    ? ['annotate', ...argumentsFor(object), `${key}-`]
    : ['patch', ...argumentsFor(object), '--type=merge', '-p', '{"spec":{"paused":false}}'];
  const advice = [
    { purpose: 'If the pause is no longer meant, and no move is under way, lift it', command: ['kubectl', ...lift] },
  ];
  const isHeldOtherwise = Object.keys(HANDS_OFF).some((one) => one !== PAUSED && one in object.annotations);
  throw new Unverified(`${placedLabel(object)} ${reason ?? 'is paused'}`, isHeldOtherwise ? {} : { advice });
}

/** A Cluster can be made again under its name, in another account, and inherit the old one's machines by their label. */
async function infrastructureOf(cluster: ClusterReader, machine: KubeObject, parentName: string): Promise<KubeObject> {
  for (const type of [CAPA.clusters, CAPA.controlPlanes]) {
    const { items, gaps } = await cluster.list({ type, namespace: machine.namespace });
    if (gaps[0]) throw new Unverified(`${describeGap(gaps[0])} could not be listed`);
    const youngestFirst = items
      .filter((candidate) => parentNameOf(candidate) === parentName)
      .sort((a, b) => (b.createdAt ?? 0) - (a.createdAt ?? 0));
    const found = youngestFirst.find((candidate) => !isYounger(candidate, machine)) ?? youngestFirst[0];
    if (found) return found;
  }
  if (parseProviderId(text(machine.body, 'spec.providerID')).region) return machine;
  throw new Unverified('no AWSCluster was found to give its region and identity', {
    missing: [`the AWSCluster of Cluster ${machine.namespace}/${parentName}`],
  });
}

/** Reads afresh, on every observation, what an object's cluster is and whether it may be touched. */
export async function readWorkloadCluster(cluster: ClusterReader, object: KubeObject): Promise<WorkloadCluster> {
  requireHandsOn(object);
  const parentName = parentNameOf(object);
  if (!parentName) throw new Unverified('the Cluster that it belongs to is unknown');
  const parent = await readObject(cluster, {
    type: 'clusters.cluster.x-k8s.io',
    namespace: object.namespace,
    name: parentName,
  });
  if (parent) requireHandsOn(parent);
  const infrastructure = object.type === CAPA.machines ? await infrastructureOf(cluster, object, parentName) : object;
  // Where only the network is managed from outside, the machines are still Cluster API's.
  const { [MANAGED_BY]: _manager, ...annotations } = infrastructure.annotations;
  requireHandsOn({ ...infrastructure, annotations });
  const name = cloudNameOf(infrastructure);
  if (!name) throw new Unverified(`${placedLabel(infrastructure)} names no EKS cluster`);
  return { name, inClusterApi: name === parentName ? undefined : parentName, infrastructure, parent };
}
