import type { Transport } from '../kube/connection/transport.ts';
import { SavedSource } from '../kube/files/saved-source.ts';
import type { LiveSource } from '../kube/live-source.ts';
import { ownerKey, type ProviderName } from '../model/external.ts';
import type { FinalizerEntry } from '../model/finalizer.ts';
import type { Provider, ProviderContext } from '../model/provider.ts';
import type { Saved } from '../model/saved.ts';
import type { ClusterSource } from '../model/source.ts';
import { providersFor } from '../providers/index.ts';

/** All that a run can reach. */
export interface World {
  /** Missing for a sweep that has no cluster. */
  cluster?: ClusterSource | undefined;
  /** Missing where nothing can be written, as for a file. */
  transport?: Transport | undefined;
  /** The user's own rows, which come before the built-in catalog's. */
  catalog?: readonly FinalizerEntry[] | undefined;
  provider(name: ProviderName): Promise<Provider>;
}

/** A world that answers from a file, and reaches nothing. */
export function savedWorld(saved: Saved): World {
  const provider: Provider = {
    inventory: async (owners) =>
      owners.map(
        (owner) =>
          saved.inventories.get(ownerKey(owner)) ?? {
            state: 'unknown',
            gap: { resource: owner.provider, reason: 'not-in-file', detail: 'a file does not show it' },
          },
      ),
    remove: () => Promise.reject(new Error('Nothing can be removed through a file.')),
  };
  return { cluster: new SavedSource(saved), provider: async () => provider };
}

export function liveWorld(
  transport: Transport,
  cluster: LiveSource,
  settings: Omit<ProviderContext, 'cluster'>,
): World {
  return { cluster, transport, provider: providersFor({ ...settings, cluster }) };
}

/** For a sweep, which needs no cluster. */
export function cloudWorld(settings: Omit<ProviderContext, 'cluster'>): World {
  return { provider: providersFor(settings) };
}

export function transportOf({ transport }: World): Transport {
  if (!transport) throw new Error('There is no cluster to write to.');
  return transport;
}
