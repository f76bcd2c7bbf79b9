import { Gauge } from 'prom-client';
import { converge } from '../../../engine/converge.ts';
import { resourcesOf } from '../../../model/cleanup.ts';
import { unique } from '../../../model/collections.ts';
import { observationsOf } from '../../../model/diagnosis.ts';
import { describeGap, joinListings } from '../../../model/fact.ts';
import { isDeleting, isWhole, type WholeObject } from '../../../model/object.ts';
import { some } from '../../../model/words.ts';
import type { LeaderTerm, Loop, LoopContext } from '../../loop.ts';
import { Backoff } from '../pipeline/backoff.ts';
import { newWorld, scopesOf } from '../pipeline/cluster.ts';
import { everyPeriod } from '../pipeline/passes.ts';
import { doneSteps, runUnattended } from '../pipeline/run.ts';
import { obstaclesOnly, reasonToLeave } from './policy.ts';

const FINALIZERS: Record<string, string> = {
  'awsclusters.infrastructure.cluster.x-k8s.io': 'awscluster.infrastructure.cluster.x-k8s.io',
  'awsmanagedcontrolplanes.controlplane.cluster.x-k8s.io': 'awsmanagedcontrolplane.controlplane.cluster.x-k8s.io',
};
const CAPA_CLUSTER = 'aws/capa-cluster' as const;
const CLUSTERS_AT_ONCE = 4;

/** Sweeps once for one object, and tells whether anything stood in the way. */
async function collect(
  context: LoopContext,
  leaderTerm: LeaderTerm,
  object: WholeObject,
): Promise<'clear' | 'blocked' | 'moved'> {
  const { events } = context;
  // The object alone says where its cluster is. The flags are about the management cluster.
  const world = await newWorld(context, 'consistent', {});
  const reason = await reasonToLeave(world.cluster, object);
  if (reason) {
    await events.warning(object, 'SweepRefused', `Not swept: ${reason}.`);
    return 'blocked';
  }
  const subject = { cleanup: CAPA_CLUSTER, object, finalizer: FINALIZERS[object.type] ?? '' };
  const result = await runUnattended(
    context,
    leaderTerm,
    { loop: 'cluster-gc', policy: obstaclesOnly(world.cluster) },
    (run) => converge(world, { ...run, goals: [{ kind: 'swept', subject }] }),
  );
  const [last] = observationsOf(result.after);
  const left = last && last.state !== 'unknown' ? resourcesOf(last) : undefined;
  const removed = doneSteps(result).flatMap(({ action }) =>
    action.do === 'clean' && left && !left.some(({ id }) => id === action.resource.id)
      ? `${action.resource.type} ${action.resource.name}`
      : [],
  );
  if (removed.length > 0) await events.normal(object, 'Swept', `Removed ${some(removed, 10)}.`);
  const reasons = unique(result.plan.refusals.map((refusal) => refusal.reason));
  if (reasons.length > 0) await events.warning(object, 'SweepRefused', `Not swept: ${reasons.join('; ')}.`);
  return removed.length > 0 ? 'moved' : reasons.length > 0 ? 'blocked' : 'clear';
}

export function createLoop(context: LoopContext): Loop {
  const backoff = new Backoff(context.options.reconcilePeriod);
  const blocked = new Set<string>();
  let deleting = new Map<string, WholeObject>();
  new Gauge({
    name: 'closeout_cluster_gc_blocked',
    help: 'Clusters in deletion whose last sweep failed, was refused, or left something that it could not remove.',
    registers: [context.metrics],
    collect() {
      this.set(blocked.size);
    },
  });

  async function start(leaderTerm: LeaderTerm): Promise<void> {
    const running = new Set<string>();
    const sweeps = leaderTerm.queue({
      name: 'cluster-gc',
      concurrency: CLUSTERS_AT_ONCE,
      async work(uid) {
        const object = deleting.get(uid);
        if (!object) return undefined;
        running.add(uid);
        const ending = await collect(context, leaderTerm, object)
          .catch((error: unknown) => {
            if (!leaderTerm.signal.aborted) blocked.add(uid);
            throw error;
          })
          .finally(() => running.delete(uid));
        backoff.record(uid, ending !== 'blocked');
        blocked[ending === 'blocked' ? 'add' : 'delete'](uid);
        return undefined;
      },
    });
    everyPeriod(context, leaderTerm, 'cluster-gc-list', async () => {
      const { cluster } = await newWorld(context, 'consistent');
      const queries = Object.keys(FINALIZERS).flatMap((type) =>
        scopesOf(context).map((namespace) => ({ type, namespace })),
      );
      const listings = await Promise.all(queries.map((query) => cluster.list(query)));
      const { items, gaps } = joinListings(listings);
      const held = items
        .filter(isWhole)
        .filter((item) => isDeleting(item) && item.finalizers.includes(FINALIZERS[item.type] ?? ''));
      // A list that failed does not show that a cluster has gone.
      const failed = queries.filter((_, index) => listings[index]?.gaps.length);
      const unlisted = [...deleting.values()].filter((one) =>
        failed.some(({ type, namespace = one.namespace }) => type === one.type && namespace === one.namespace),
      );
      deleting = new Map([...unlisted, ...held].map((object) => [object.uid, object]));
      backoff.keepOnly([...deleting.values()]);
      for (const uid of blocked) if (!deleting.has(uid)) blocked.delete(uid);
      for (const { uid } of held) if (backoff.isDue(uid) && !running.has(uid)) sweeps.add(uid);
      if (gaps.length > 0) throw new Error(`${some(gaps.map(describeGap))} could not be listed`);
    });
  }

  return { start, stop: () => blocked.clear() };
}
