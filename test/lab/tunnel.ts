import { connect, createServer, type Socket } from 'node:net';
import type { ControlPlane } from './control-plane.ts';
import { listen } from './processes.ts';

/** One address on loopback, behind which one cluster can take another's place. */
export async function startTunnel() {
  const open = new Set<Socket>();
  let port = 0;
  const tunnel = createServer((near) => {
    const far = connect(port, '127.0.0.1');
    for (const socket of [near, far]) open.add(socket.on('error', () => [near, far].map((one) => one.destroy())));
    near.pipe(far).pipe(near);
  }).unref();
  const server = `https://127.0.0.1:${await listen(tunnel)}`;
  return {
    server,
    /** Returns a kubeconfig, whose context and server are the same for every cluster. */
    leadTo(cluster: ControlPlane): string {
      for (const socket of open) socket.destroy();
      port = Number(new URL(cluster.server).port);
      return cluster.kubeconfigFor({ token: cluster.token }, { server });
    },
    close() {
      tunnel.close();
      for (const socket of open) socket.destroy();
    },
  };
}
