import { type ConnectionOptions, resolveConnection } from '../kube/connection/connection.ts';
import { loadKubeconfig } from '../kube/connection/kubeconfig.ts';
import { Transport, TurnedAway } from '../kube/connection/transport.ts';
import { LiveSource } from '../kube/live-source.ts';
import type { Environment } from '../model/environment.ts';
import { messageOf } from '../model/words.ts';
import type { CurrentContext } from '../providers/contract.ts';

/** The cluster is usually gone, and its address may swallow requests. */
const PROBE_TIMEOUT = 10_000;

function answers(transport: Transport): Promise<boolean> {
  return transport.send({ path: '/version', signal: AbortSignal.timeout(PROBE_TIMEOUT) }).then(
    ({ status }) => status > 0,
    (error) => error instanceof TurnedAway,
  );
}

/** The cluster that kubectl would reach, if the kubeconfig names one. */
export function currentContext(options: ConnectionOptions, env: Environment): CurrentContext | undefined {
  const isNamed =
    options.context ??
    options.server ??
    loadKubeconfig(options.kubeconfig, env).currentContext ??
    env.KUBERNETES_SERVICE_HOST;
  if (!isNamed) return undefined;
  let connection: ReturnType<typeof resolveConnection>;
  try {
    connection = resolveConnection(options, env);
  } catch (error) {
    // A context that was asked for by name and does not exist is a slip, not a dead cluster.
    if (options.context) throw error;
    const identity = { context: isNamed, cluster: '', server: '' };
    return { identity, read: async () => ({ answers: false, error: messageOf(error) }) };
  }
  let silence: { answers: false; error: string } | undefined;
  return {
    identity: connection.identity,
    async read(work) {
      if (silence) return silence;
      const transport = new Transport(connection, { requestTimeout: PROBE_TIMEOUT, ...options }, env);
      try {
        return { value: await work(new LiveSource(transport, { freshness: 'consistent' })) };
      } catch (error) {
        if (await answers(transport)) return { answers: true, error: messageOf(error) };
        silence = { answers: false, error: messageOf(error) };
        return silence;
      } finally {
        await transport.close();
      }
    },
  };
}
