import { MACHINE, type Owner } from '../../model/external.ts';
import { count, type JsonObject, text, texts } from '../../model/json.ts';
import type { ProviderCluster, ProviderContext } from '../../model/provider.ts';
import { TYPES } from '../../model/ref.ts';
import { inventoryOfCapaCluster } from './capa/cluster.ts';
import { inventoryOfCapaMachine } from './capa/machine.ts';
import { capaPlace } from './capa/place.ts';
import { CAPA, readWorkloadCluster } from './capa/workload-cluster.ts';
import { type Clues, readClues } from './cluster-clues.ts';
import { Doubt, type Findings, type Look, type Memory, type ObjectLook } from './look.ts';
import { inventoryOfBinding } from './owners/binding.ts';
import { inventoryOfKarpenterNode, proveMachineEnded } from './owners/node.ts';
import { inventoryOfOrphans } from './owners/orphans.ts';
import { inventoryOfStack } from './owners/stack.ts';
import { inventoryOfAttachment, inventoryOfVolume } from './owners/volume.ts';
import { findPlace, type Place } from './place.ts';
import { inventoryOfCluster } from './sweep/cluster-sweep.ts';
import { BINDINGS, hostnamesOf } from './twins.ts';

/** Where to look for an owner's resources, and how. */
export interface Inquiry {
  place: Place;
  list(look: Look): Promise<Findings>;
}

const BY_TYPE: Record<string, (look: ObjectLook) => Promise<Findings>> = {
  [BINDINGS]: inventoryOfBinding,
  persistentvolumes: inventoryOfVolume,
  [TYPES.attachments]: inventoryOfAttachment,
  nodes: inventoryOfKarpenterNode,
  'nodeclaims.karpenter.sh': inventoryOfKarpenterNode,
};

function required(cluster: ProviderCluster | undefined): ProviderCluster {
  if (!cluster) throw new Error('this needs a cluster');
  return cluster;
}

function sweepOf(sweep: JsonObject, context: ProviderContext): Inquiry['list'] {
  if (sweep.orphans === true) {
    const wanted = { orphans: true, olderThan: count(sweep, 'olderThan') ?? 0, only: texts(sweep, 'only[]') } as const;
    return (look) => inventoryOfOrphans({ ...look, cluster: required(context.cluster) }, wanted);
  }
  if (sweep.wholeCluster !== true) throw new Error('no such sweep is known');
  return (look) =>
    inventoryOfCluster(look, {
      wholeCluster: true,
      context: text(sweep, 'context'),
      names: texts(sweep, 'names[]'),
      instanceIds: texts(sweep, 'instanceIds[]'),
      silence: text(sweep, 'silence'),
    });
}

export async function inquiryFor(owner: Owner, context: ProviderContext, shared: Memory): Promise<Inquiry> {
  const { options } = context;
  const clues = (): Promise<Clues> => shared.once('clues', () => readClues(context.cluster));
  const ownPlace = (): Promise<Place> =>
    shared.once('place', async () => findPlace(await clues(), options, { mayLackVpc: !context.cluster }));
  if (!owner.object) return { list: sweepOf(owner.sweep, context), place: await ownPlace() };

  const { object, finalizer } = owner;
  const cluster = required(context.cluster);
  const subject = { cluster, object, finalizer };
  if ([CAPA.machines, CAPA.clusters, CAPA.controlPlanes].includes(object.type)) {
    const workload = await readWorkloadCluster(cluster, object);
    const place = await shared.once(`place ${workload.infrastructure.uid}`, () =>
      capaPlace(cluster, workload, options),
    );
    const list = object.type === CAPA.machines ? inventoryOfCapaMachine : inventoryOfCapaCluster;
    return { place, list: (look) => list({ ...look, ...subject }, workload) };
  }

  // Every cloud uses this finalizer, and another cloud's cluster is no reason to call AWS.
  if (finalizer === 'service.kubernetes.io/load-balancer-cleanup') {
    const { regions, instanceIds } = await clues();
    const isAws =
      regions.length + instanceIds.length > 0 ||
      Boolean(options.awsAccount ?? options.vpc) ||
      hostnamesOf(object).some((name) => /\.amazonaws\.com(\.cn)?$/.test(name));
    if (!isAws)
      throw new Doubt(
        'nothing shows that this cluster runs on AWS, the only cloud in which closeout can do this cleanup',
      );
  }
  const list = finalizer === MACHINE ? proveMachineEnded : (BY_TYPE[object.type] ?? inventoryOfStack);
  return { place: await ownPlace(), list: (look) => list({ ...look, ...subject }) };
}
