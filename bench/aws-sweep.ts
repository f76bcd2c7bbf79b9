import { groupBy } from '../src/model/collections.ts';
import { MAKERS, stageRegion } from '../test/lab/aws/cluster-story.ts';
import { owned } from '../test/lab/aws/kit.ts';
import { startMoto } from '../test/lab/aws/moto.ts';
import { findPrograms, HOW_TO_GET_PROGRAMS } from '../test/lab/programs.ts';

/** Of each 20 resources. */
const MIX = {
  instance: 2,
  'load balancer': 1,
  'classic load balancer': 1,
  'target group': 4,
  'security group': 4,
  'network interface': 4,
  'launch template': 2,
  volume: 2,
};
const sets = Math.ceil(Number(process.argv[2] ?? 1000) / 20);

const programs = findPrograms();
if (!programs) throw new Error(`To run this, ${HOW_TO_GET_PROGRAMS}.`);
const moto = await startMoto(programs);
try {
  const { aws, direct, name, proxy, sweep } = await stageRegion(moto);
  proxy.isStrict = false;
  const network = await aws.network();
  const ids: string[] = [];
  for (const [type, share] of Object.entries(MIX))
    for (let made = 0; made < share * sets; made++) ids.push(await MAKERS[type](aws, network, owned(name)));

  const started = performance.now();
  const { code, output } = await sweep('--include-data');
  const seconds = (performance.now() - started) / 1000;

  const left = await direct.existing(ids);
  if (code !== 0 || left.length > 0)
    throw new Error(`${left.length} are left, and the exit status is ${code}:\n${output}`);
  const known = new Set(ids);
  const calls = groupBy(proxy.calls, ({ isWrite, params }) => {
    if (isWrite) return 'writes';
    return Object.values(params).filter((value) => known.has(value)).length === 1
      ? 'reads of one resource'
      : 'listing calls';
  });
  console.table({
    resources: ids.length,
    seconds: Number(seconds.toFixed(1)),
    looks: proxy.calls.filter(({ action }) => action === 'DescribeAddresses').length,
    ...Object.fromEntries([...calls].map(([kind, { length }]) => [kind, length])),
  });
} finally {
  await moto.stop();
}
// The proxy is still listening.
process.exit(0);
