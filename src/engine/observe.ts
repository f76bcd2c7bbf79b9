import { diagnose } from '../diagnose/diagnose.ts';
import { type DiagnoseOptions, View } from '../diagnose/view.ts';
import { groupBy } from '../model/collections.ts';
import type { Diagnosis, Goal } from '../model/diagnosis.ts';
import { present } from '../model/fact.ts';
import type { Need } from '../model/need.ts';
import { Snapshot } from '../model/snapshot.ts';
import type { ClusterSource } from '../model/source.ts';
import { interruptible } from './interruptible.ts';
import type { World } from './world.ts';

/** From this many objects of one type and namespace, one list is cheaper than a read for each. */
const LIST_INSTEAD_FROM = 20;

async function fetchObjects(
  cluster: ClusterSource,
  snapshot: Snapshot,
  needs: [Need<'object'>, ...Need<'object'>[]],
): Promise<void> {
  const { type, namespace, apiVersion } = needs[0].query;
  const listing =
    needs.length >= LIST_INSTEAD_FROM && type !== 'secrets'
      ? await cluster.list({ type, namespace, apiVersion })
      : undefined;
  const byName = listing?.gaps.length === 0 ? new Map(listing.items.map((object) => [object.name, object])) : undefined;
  await Promise.all(
    needs.map(async (need) => {
      const listed = byName?.get(need.query.name);
      snapshot.set(need, listed ? present(listed) : byName ? { state: 'absent' } : await cluster.object(need.query));
    }),
  );
}

async function fetchInventories(
  world: World,
  snapshot: Snapshot,
  needs: [Need<'inventory'>, ...Need<'inventory'>[]],
): Promise<void> {
  const name = needs[0].query.provider;
  const facts = await (await world.provider(name)).inventory(needs.map(({ query }) => query));
  needs.forEach((need, index) => {
    snapshot.set(need, facts[index] ?? { state: 'unknown', gap: { resource: name, reason: 'failed' } });
  });
}

/** Fetches needs in parallel. It knows nothing of causes. */
async function fetchAll(world: World, snapshot: Snapshot, needs: Need[]): Promise<void> {
  const cluster = (): ClusterSource => {
    if (!world.cluster) throw new Error('A goal that needs a cluster was given none.');
    return world.cluster;
  };
  const objects = groupBy(
    needs.filter((need) => need.kind === 'object'),
    ({ query }) => [query.type, query.namespace, query.apiVersion].join(),
  );
  const inventories = groupBy(
    needs.filter((need) => need.kind === 'inventory'),
    ({ query }) => query.provider,
  );
  await Promise.all([
    ...needs.map(async (need) => {
      if (need.kind === 'list') snapshot.set(need, await cluster().list(need.query));
      if (need.kind === 'survey') snapshot.set(need, await cluster().survey(need.query));
      if (need.kind === 'probe') snapshot.set(need, await cluster().probe(need.query));
    }),
    ...[...objects.values()].map((group) => fetchObjects(cluster(), snapshot, group)),
    ...[...inventories.values()].map((group) => fetchInventories(world, snapshot, group)),
  ]);
}

export async function emptySnapshot({ cluster }: World): Promise<Snapshot> {
  if (!cluster) return new Snapshot({ types: new Map(), gaps: [] }, Date.now(), 'consistent');
  const discovery = await cluster.discover();
  return new Snapshot(discovery, cluster.now(), cluster.freshness);
}

/** Runs a pure question again and again, fetching what it needs, until it needs nothing new. */
async function settle<T extends { needs: Need[] }>(world: World, snapshot: Snapshot, question: () => T): Promise<T> {
  for (;;) {
    const answer = question();
    if (answer.needs.length === 0) return answer;
    await fetchAll(world, snapshot, answer.needs);
  }
}

/** Answers one rule's question. */
export async function ask<T>(
  world: World,
  snapshot: Snapshot,
  rule: (view: View) => T,
  options: DiagnoseOptions = { dryRuns: false, providers: false },
): Promise<T> {
  const { value } = await settle(world, snapshot, () => {
    const view = new View(snapshot, { ...options, catalog: world.catalog });
    return { value: rule(view), needs: [...view.needs.values()] };
  });
  return value;
}

/** One fresh look at the goals. */
export async function observe(
  world: World,
  goals: readonly Goal[],
  options: DiagnoseOptions,
  signal?: AbortSignal,
): Promise<{ diagnosis: Diagnosis; snapshot: Snapshot }> {
  const snapshot = await interruptible(emptySnapshot(world), signal);
  const { diagnosis } = await interruptible(
    settle(world, snapshot, () => diagnose(snapshot, goals, { ...options, catalog: world.catalog })),
    signal,
  );
  return { diagnosis, snapshot };
}
