import { interruptible } from '../../engine/interruptible.ts';
import { cloudWorld } from '../../engine/world.ts';
import type { Diagnosis } from '../../model/diagnosis.ts';
import { Failure } from '../../model/failure.ts';
import type { ClustersOutput } from '../../model/output.ts';
import { messageOf, some } from '../../model/words.ts';
import { accessFrom } from '../../providers/gcp/access.ts';
import { Compute } from '../../providers/gcp/compute.ts';
import { CLI_QPS } from '../../providers/gcp/provider.ts';
import { clustersNamedBy, type NamedCluster } from '../../providers/gcp/sweeps.ts';
import { commandLine, shell } from '../../report/commands.ts';
import { columns, type Line } from '../../report/lines.ts';
import { sweepVerdict } from '../../report/sweep.ts';
import { runChange } from '../change.ts';
import { EXIT } from '../io.ts';
import { emit } from '../output.ts';
import type { Request } from '../request.ts';

function unreadable(project: string, detail: string | undefined): Failure {
  return new Failure(
    `Project ${project} could not be listed: ${detail}.`,
    'Check --project, and log in with: gcloud auth application-default login',
  );
}

function clusterLines(clusters: NamedCluster[], project: string, program: string[]): Line[] {
  if (clusters.length === 0) return [[`No NEG in project ${project} names a cluster.`]];
  const rows = clusters.map(({ clusterUid, negs, endpoints, zones, services }) => [
    clusterUid,
    `${negs}`,
    `${endpoints}`,
    some(zones),
    some(services),
  ]);
  return [
    ...columns([['CLUSTER UID', 'NEGS', 'ENDPOINTS', 'ZONES', 'SERVICES'], ...rows]),
    [],
    ['A live cluster tells its UID with:  kubectl get namespace kube-system -o jsonpath={.metadata.uid}'],
    ['To sweep one that is gone:  ', shell([...program, 'sweep', 'gcp', '--project', project, '--cluster-uid', 'UID'])],
  ];
}

async function listClusters(request: Request, project: string): Promise<number> {
  const compute = new Compute(project, accessFrom(request.io.env), { qps: CLI_QPS });
  const negs = await interruptible(compute.negs(), request.io.signal).catch((error: unknown) => {
    throw unreadable(project, messageOf(error));
  });
  const clusters = clustersNamedBy(negs);
  await emit<ClustersOutput>(request, {
    text: () => clusterLines(clusters, project, request.io.program),
    data: () => ({ schemaVersion: 1, project, clusters }),
  });
  return EXIT.clean;
}

export function run(request: Request): Promise<number> {
  const { project = '', clusterUid, evenIfServing } = request.flags;
  if (!clusterUid) return listClusters(request, project);
  const inspect = ({ sweeps: [sweep] }: Diagnosis, isFirst: boolean): void => {
    if (isFirst && sweep?.inventory.state === 'unknown') throw unreadable(project, sweep.inventory.gap.detail);
  };
  return runChange(request, cloudWorld({ options: request.flags, env: request.io.env }), {
    goals: [{ kind: 'swept', owner: { provider: 'gcp', sweep: { clusterUid, evenIfServing } } }],
    inspect,
    verdict(result) {
      const isEmpty = result.isComplete && result.outcomes.length === 0;
      const hint = commandLine(
        'No NEG there names that cluster. If it was not swept before, check the project and the UID',
        shell([...request.io.program, 'sweep', 'gcp', '--project', project]),
      );
      return [...sweepVerdict(result), ...(isEmpty ? [hint] : [])];
    },
  });
}
