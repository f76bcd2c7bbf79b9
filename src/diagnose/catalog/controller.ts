import type { Controller } from '../../model/finalizer.ts';

/** A controller that can only run as a workload of the cluster. */
export function inCluster(name: string, workload: string, ...leases: string[]): Controller {
  return { name, runs: 'in-cluster', workloads: [workload], leases };
}
