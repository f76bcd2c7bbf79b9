import { resolveConnection } from '../kube/connection/connection.ts';
import { loadKubeconfig } from '../kube/connection/kubeconfig.ts';
import { Transport, TurnedAway } from '../kube/connection/transport.ts';
import { LiveSource } from '../kube/live-source.ts';
import type { ClusterSweep } from '../model/options/aws.ts';
import { messageOf } from '../model/words.ts';
import { readClues } from '../providers/aws/cluster-clues.ts';
import { interruptible } from './interruptible.ts';
import type { SessionOptions, Surroundings } from './session.ts';

/** The cluster is usually gone, and its address may swallow requests. */
const PROBE_TIMEOUT = 10_000;

/** The sweep of a whole cluster, with what the current kubeconfig's cluster says about who it is. */
export async function clusterSweep(options: SessionOptions, { env, signal }: Surroundings): Promise<ClusterSweep> {
  const unseen: ClusterSweep = { wholeCluster: true, names: [], instanceIds: [] };
  const isNamed =
    options.context ??
    options.server ??
    loadKubeconfig(options.kubeconfig, env).currentContext ??
    env.KUBERNETES_SERVICE_HOST;
  if (!isNamed || options.evenIfRunning) return unseen;
  let transport: Transport | undefined;
  try {
    transport = new Transport(resolveConnection(options, env), { requestTimeout: PROBE_TIMEOUT, ...options }, env);
    const cluster = new LiveSource(transport, { freshness: 'consistent' });
    const { names, instanceIds, nodesGap } = await interruptible(readClues(cluster), signal);
    const { context, cluster: name } = cluster.identity;
    const silence = nodesGap && `context ${context} answers, but its Nodes could not be listed (${nodesGap.reason}).`;
    return {
      wholeCluster: true,
      context,
      names: [name, ...names.map(({ value }) => value)],
      instanceIds,
      ...(silence && { silence }),
    };
  } catch (error) {
    // A context that was asked for by name and does not exist is a slip, not a dead cluster.
    if (signal?.aborted || (!transport && options.context)) throw error;
    const silence = messageOf(error);
    // A server that turns the user away is running all the same.
    const identity = error instanceof TurnedAway ? transport?.identity : undefined;
    return { ...unseen, silence, ...(identity && { context: identity.context, names: [identity.cluster] }) };
  } finally {
    await transport?.close();
  }
}
