import { converge } from '../../../src/engine/converge.ts';
import { journalOnDisk } from '../../../src/engine/journal-file.ts';
import { liveWorld, type World } from '../../../src/engine/world.ts';
import { resolveConnection } from '../../../src/kube/connection/connection.ts';
import { Transport } from '../../../src/kube/connection/transport.ts';
import { LiveSource } from '../../../src/kube/live-source.ts';
import type { Inventory, OrphanSweep } from '../../../src/model/external.ts';
import type { Fact } from '../../../src/model/fact.ts';
import type { Manifest } from '../api.ts';
import type { Kit } from '../kit.ts';
import { scratchFolder } from '../processes.ts';
import type { Moto } from './moto.ts';
import { AwsProxy } from './proxy.ts';

const proxies = new Map<Moto, Promise<AwsProxy>>();

/** The SDK reads the process's environment, so all that runs in this process shares one proxy. */
async function withWorld<T>(kit: Kit, moto: Moto, work: (world: World) => Promise<T>): Promise<T> {
  if (!proxies.has(moto)) proxies.set(moto, AwsProxy.start(moto));
  Object.assign(process.env, (await proxies.get(moto))?.env());
  const transport = new Transport(resolveConnection({ kubeconfig: kit.cluster.kubeconfig }, {}), {}, {});
  const world = liveWorld(transport, new LiveSource(transport, { freshness: 'consistent' }), { options: {}, env: {} });
  return work(world).finally(() => transport.close());
}

function seen(fact: Fact<Inventory> | undefined): Inventory {
  if (fact?.state !== 'present') throw new Error(`The look failed: ${JSON.stringify(fact)}`);
  return fact.value;
}

/** What the provider says that a finalizer on this object stands for. */
export function inventoryOf(kit: Kit, moto: Moto, { kind, metadata }: Manifest, finalizer: string) {
  return withWorld(kit, moto, async ({ cluster, provider }) => {
    const type = [...(await cluster.discover()).types.values()].find((candidate) => candidate.kind === kind);
    const { value: object } = await cluster.object({
      type: type.name,
      namespace: metadata.namespace,
      name: metadata.name,
    });
    return seen((await (await provider('aws')).inventory([{ provider: 'aws', object, finalizer }]))[0]);
  });
}

/** Carries a sweep through, and returns its last inventory. */
export function sweepInProcess(kit: Kit, moto: Moto, sweep: OrphanSweep) {
  return withWorld(kit, moto, async (world) => {
    const { after } = await converge(world, {
      goals: [{ kind: 'swept', owner: { provider: 'aws', sweep } }],
      consent: { abandon: [], takeOver: [] },
      timeout: 60_000,
      journal: journalOnDisk({ XDG_STATE_HOME: scratchFolder() }, [], undefined),
      operator: { approve: async () => true },
    });
    return seen(after.sweeps[0]?.inventory);
  });
}
