import type { Environment } from './environment.ts';
import type { ExternalResource, Inventory, Owner, ProviderOptions } from './external.ts';
import type { Fact } from './fact.ts';
import type { TextMap } from './json.ts';
import type { ClusterIdentity, ClusterReader } from './source.ts';
import type { Outcome } from './step.ts';

export interface ProviderCluster extends ClusterReader {
  identity: ClusterIdentity;
  /** A Secret's decoded values. They must go nowhere but to the system that they are for. */
  secretData(namespace: string, name: string): Promise<Fact<TextMap>>;
}

export interface ProviderContext {
  /** Consistent reads. A provider reads for itself, so that nothing secret enters a snapshot. */
  cluster?: ProviderCluster | undefined;
  options: ProviderOptions;
  env: Environment;
}

/** An outside system in which cleanup can be owed. One instance serves one run. */
export interface Provider {
  /** A fresh look for each owner, in order. It changes nothing. A failed look is `unknown`, never empty. */
  inventory(owners: Owner[]): Promise<Fact<Inventory>[]>;
  /**
   * Removes one resource, after reading its marks again. It does not wait or retry: it says so,
   * and is called again after the next look. Only an inventory can prove that it worked.
   */
  remove(resource: ExternalResource, owner: Owner): Promise<Outcome>;
}
