import { appliesTo, rowsFor } from '../diagnose/catalog/index.ts';
import type { Transport } from '../kube/connection/transport.ts';
import { SavedSource } from '../kube/files/saved-source.ts';
import type { LiveSource } from '../kube/live-source.ts';
import { failedRead, type Observation, providerOf, type Subject, subjectKey } from '../model/cleanup.ts';
import { cached, type NonEmpty } from '../model/collections.ts';
import type { Environment } from '../model/environment.ts';
import type { FinalizerEntry } from '../model/finalizer.ts';
import type { RunRecord } from '../model/journal-record.ts';
import { count } from '../model/json.ts';
import type { Saved } from '../model/saved.ts';
import type { ClusterSource } from '../model/source.ts';
import type { Cleanup, Cleanups, CurrentContext, Provider, ProviderContext } from '../providers/contract.ts';
import { PROVIDERS } from '../providers/index.ts';
import { pickOptions } from '../providers/options.ts';
import { SameCluster } from './gate/cluster.ts';
import { observeThrough } from './gate/observation.ts';
import { Scopes } from './gate/scope.ts';

/** All that a run can reach. */
export interface World {
  /** Missing for a sweep that has no cluster. */
  cluster?: ClusterSource | undefined;
  /** These two are missing where nothing can be written, as for a file. */
  transport?: Transport | undefined;
  sameCluster?: SameCluster | undefined;
  /** The user's own rows, which come before the built-in catalog's. */
  catalog?: readonly FinalizerEntry[] | undefined;
  /** A fresh observation for each of these subjects of one cleanup, in order. */
  observe(subjects: NonEmpty<Subject>): Promise<Observation[]>;
  cleanup(subject: Subject): Promise<Cleanup>;
}

export interface Settings {
  /** All that the user gave. Each provider gets only its own. */
  options: object;
  env: Environment;
  currentContext?: CurrentContext | undefined;
  catalog?: World['catalog'];
  signal?: AbortSignal | undefined;
}

export function contextFor(
  { options, sweep }: Provider,
  { options: given, env, currentContext, catalog, signal }: Settings,
  cluster?: LiveSource,
): ProviderContext<object> {
  return {
    // A sweep's options mean nothing to a run in a cluster, whatever flags it shares with one.
    options: pickOptions({ ...options, ...(cluster ? {} : sweep?.options) }, given),
    requestTimeout: count(given, 'requestTimeout'),
    rowFor: (object, finalizer) => rowsFor(finalizer, object.type, catalog).find((row) => appliesTo(row, object)),
    ...{ cluster, currentContext, env, signal },
  };
}

/** The runs whose proof of a scope holds here. `orphans` has the same subject in every cluster, and a sweep names its own. */
async function runsThatProve(env: Environment, sameCluster: SameCluster | undefined): Promise<RunRecord[]> {
  const runs = (await import('./history.ts')).runsOnDisk(env, ['clean']);
  if (!sameCluster) return runs;
  const matches = await Promise.all(runs.map((run) => sameCluster.isThatOf(run).catch(() => 'no')));
  return runs.filter((_, index) => matches[index] === 'yes');
}

/** The cleanups of one run. A provider is loaded on first use. */
function withProviders(
  settings: Settings,
  cluster?: LiveSource,
  sameCluster?: SameCluster,
): Pick<World, 'observe' | 'cleanup'> {
  const contexts = new Map(PROVIDERS.map((provider) => [provider, contextFor(provider, settings, cluster)]));
  const loaded = new Map<string, Promise<Cleanups>>();
  const scopes = new Scopes(() => runsThatProve(settings.env, sameCluster));

  async function cleanup(subject: Subject): Promise<Cleanup> {
    const [provider, context] = [...contexts].find(([{ name }]) => name === providerOf(subject)) ?? [];
    const all = provider && context && (await cached(loaded, provider.name, () => provider.load(context)));
    const found = all?.[subject.object ? 'ofObjects' : 'ofSweeps'][subject.cleanup.split('/')[1] ?? ''];
    if (!found) throw new Error(`There is no cleanup ${subject.cleanup}.`);
    return found;
  }
  return {
    cleanup,
    observe: async (subjects) =>
      observeThrough(await cleanup(subjects[0]), subjects, scopes, (query) => clusterOf({ cluster }).list(query)),
  };
}

/** A world that answers from a file, and reaches nothing. */
export function savedWorld(saved: Saved): World {
  const notInFile = (resource: string): Observation =>
    failedRead(resource, { resource, reason: 'not-in-file', detail: 'a file does not show it' });
  return {
    cluster: new SavedSource(saved),
    observe: async (subjects) =>
      subjects.map((subject) => saved.observations.get(subjectKey(subject)) ?? notInFile(providerOf(subject))),
    cleanup: () => Promise.reject(new Error('Nothing can be removed through a file.')),
  };
}

export function liveWorld(transport: Transport, cluster: LiveSource, settings: Settings): World {
  const sameCluster = new SameCluster(cluster, transport.identity);
  return {
    cluster,
    transport,
    sameCluster,
    catalog: settings.catalog,
    ...withProviders(settings, cluster, sameCluster),
  };
}

/** For a sweep, which needs no cluster. */
export function cloudWorld(settings: Settings): World {
  return withProviders(settings);
}

export function clusterOf({ cluster }: Pick<World, 'cluster'>): ClusterSource {
  if (!cluster) throw new Error('There is no cluster to read.');
  return cluster;
}

export function transportOf({ transport }: World): Transport {
  if (!transport) throw new Error('There is no cluster to write to.');
  return transport;
}
