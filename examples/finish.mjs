// Finishes one stuck namespace: node examples/finish.mjs NAMESPACE
import { connect } from 'kubectl-closeout';

const targets = [`ns/${process.argv[2]}`];
const cluster = await connect();

const { stuck } = await cluster.diagnose({ targets });
for (const { code, summary } of stuck.flatMap(({ causes }) => causes)) console.log(`${code}: ${summary}`);

const plan = await cluster.plan({ targets });
const result = await cluster.apply(plan, {
  signal: AbortSignal.timeout(5 * 60_000),
  onProgress: (event) => event.type === 'step' && console.log(`${event.step.status}: ${event.step.description}`),
});

for (const { reason } of result.refusals) console.log(`refused: ${reason}`);
process.exitCode = result.complete ? 0 : 1;
