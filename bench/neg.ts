// The neg loop with 1,000 Services on 50 backend services. Run `npm run build`, then `npx tsx bench/neg.ts`. Linux only.
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { startControlPlane } from '../test/lab/control-plane.ts';
import { startController } from '../test/lab/controller.ts';
import { ComputeSimulator, PROJECT } from '../test/lab/gcp/simulator.ts';
import { installSvcnegs, STATUS, stageService } from '../test/lab/gcp/story.ts';
import { Kit } from '../test/lab/kit.ts';
import { until } from '../test/lab/processes.ts';
import { findPrograms } from '../test/lab/programs.ts';

const [SERVICES, TARGETS, PERIOD, PERIODS] = [1000, 50, 10_000, 3];

const programs = findPrograms();
if (!programs) throw new Error("The lab's programs are not installed. Run the tests once.");
const cluster = await startControlPlane(programs, { controllers: 'serviceaccount-controller' });
try {
  const [kit, cloud] = [new Kit(cluster), await ComputeSimulator.start()];
  cloud.operationTime = 1000;
  await installSvcnegs(kit);
  const namespace = await kit.namespace();
  await pLimit(8).map(Array.from({ length: SERVICES }), (_, n) =>
    stageService(kit, cloud, { namespace, target: `global/shared-${n % TARGETS}` }),
  );

  const started = Date.now();
  const words = ['controller', '--loops=neg', `--project-id=${PROJECT}`, `--reconcile-period=${PERIOD}ms`];
  const controller = await startController(kit, words, cloud.env());
  const isConverged = async () => {
    await sleep(1000);
    if ([...cloud.services.keys()].flatMap((id) => cloud.backends(id)).length < 2 * SERVICES) return false;
    const services = await kit.api.list({ apiVersion: 'v1', kind: 'Service', metadata: { namespace } });
    return services.every(({ metadata }) => metadata.annotations[STATUS]);
  };
  await until('every status', isConverged, 600_000);
  const [seconds, writes] = [Math.round((Date.now() - started) / 1000), cloud.writes().length];

  await sleep(PERIOD);
  cloud.calls.length = 0;
  await sleep(PERIODS * PERIOD);
  const peak = Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${controller.child.pid}/status`, 'utf8'))?.[1]);
  await controller.stop();

  const rows = [
    { figure: 'writes to converge', value: writes, limit: 200 },
    { figure: 'reads in a period at rest', value: Math.ceil(cloud.calls.length / PERIODS), limit: TARGETS },
    { figure: 'writes at rest', value: cloud.writes().length, limit: 0 },
    { figure: 'peak resident MB', value: Math.round((peak * 1024) / 1e6), limit: 150 },
  ];
  console.table(rows);
  console.log(`Converged in ${seconds} s.`);
  process.exitCode = rows.every(({ value, limit }) => value <= limit) ? 0 : 1;
} finally {
  await cluster.stop();
}
