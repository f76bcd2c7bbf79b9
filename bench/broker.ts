// One `finish` of a namespace with 100 bound instances, at an asynchronous broker. Build first.
import { installCatalog, stageSite } from '../test/lab/broker/catalog.ts';
import { startControlPlane } from '../test/lab/control-plane.ts';
import { Kit } from '../test/lab/kit.ts';
import { findPrograms } from '../test/lab/programs.ts';

const INSTANCES = 100;

const programs = findPrograms();
if (!programs) throw new Error("The lab's programs are missing.");
const cluster = await startControlPlane(programs);
try {
  const kit = new Kit(cluster);
  await installCatalog(kit);
  // An unbind takes 2 s, and a deprovision from 1 to 10 s.
  const takes = (subject: string) => (subject.includes('/') ? 2000 : 1000 * (1 + (Number(subject) % 10)));
  const site = await stageSite(kit, { secretNamespace: 'kube-system', takes, latency: 30 });
  const staged = await Promise.all(
    Array.from({ length: INSTANCES }, async (_, n) =>
      site.binding(await site.instance(`db-${n}`, {}, { externalID: String(n) }), `app-${n}`),
    ),
  );
  await kit.deleteNamespace(site.namespace, staged[0]?.binding);

  const started = Date.now();
  const { code } = await site.finish(`ns/${site.namespace}`);
  const { holds, calls, mostInFlight } = site.broker;
  console.log({
    code,
    seconds: (Date.now() - started) / 1000,
    secondsToLastBrokerCall: ((calls.at(-1)?.at ?? started) - started) / 1000,
    leftAtBroker: holds.size,
    requests: calls.length,
    mostInFlight,
  });
} finally {
  await cluster.stop();
}
