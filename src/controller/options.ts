import type { ConnectionOptions } from '../kube/connection/connection.ts';
import type { ProviderOptions } from '../providers/index.ts';
import type { NegOptions } from './loops/neg/options.ts';
import type { PipelineOptions } from './loops/pipeline/options.ts';

export interface Address {
  /** Left out for every interface. */
  host?: string | undefined;
  port: number;
}

/** The controller's flags, in camel case. Durations are in milliseconds. */
export interface ControllerOptions extends ConnectionOptions, ProviderOptions, NegOptions, PipelineOptions {
  loops: string[];
  /** Where its own Lease is. */
  namespace?: string | undefined;
  /** Empty means all. */
  namespaces: string[];
  reconcilePeriod: number;
  dryRun?: boolean | undefined;
  leaderElect: boolean;
  leaderElectLeaseDuration: number;
  leaderElectRenewDeadline: number;
  healthProbeBindAddress: Address | false;
  metricsBindAddress: Address | false;
  metricsCertDir?: string | undefined;
  metricsAuthorization?: boolean | undefined;
  logLevel: string;
}

export const DEFAULTS: ControllerOptions = {
  loops: ['report'],
  namespaces: [],
  reconcilePeriod: 5 * 60_000,
  leaderElect: true,
  leaderElectLeaseDuration: 30_000,
  leaderElectRenewDeadline: 20_000,
  healthProbeBindAddress: { port: 8081 },
  metricsBindAddress: { port: 8080 },
  logLevel: 'info',
};
