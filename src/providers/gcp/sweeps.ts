import { groupBy, sortBy, unique } from '../../model/collections.ts';
import type { ExternalResource } from '../../model/external.ts';
import { count, type JsonObject, text, texts } from '../../model/json.ts';
import type { ClustersOutput } from '../../model/output.ts';
import { age, counted, some } from '../../model/words.ts';
import type { Found, Surroundings } from './finalizers.ts';
import type { Look } from './look.ts';
import { splitId } from './names.ts';
import type { Neg } from './resources.ts';

export type NamedCluster = ClustersOutput['clusters'][number];

/** The clusters that a project's NEGs name. */
export function clustersNamedBy(negs: Neg[]): NamedCluster[] {
  const marked = negs.flatMap(({ marks, ...neg }) => (marks ? { ...neg, ...marks } : []));
  const clusters = [...groupBy(marked, ({ clusterUid }) => clusterUid)].map(([clusterUid, own]) => ({
    clusterUid,
    negs: own.length,
    endpoints: own.reduce((sum, { endpoints }) => sum + endpoints, 0),
    zones: unique(own.map(({ id }) => splitId(id).scope)).sort(),
    services: unique(own.map(({ namespace, service }) => `${namespace}/${service}`)).sort(),
  }));
  return sortBy(clusters, ({ clusterUid }) => clusterUid);
}

/** All the NEGs of a cluster that is gone. */
export async function ofDeadCluster(look: Look, sweep: JsonObject): Promise<Found> {
  const uid = text(sweep, 'clusterUid');
  if (!uid) throw new Error('a sweep needs the UID of a cluster');
  const negs = (await look.negs()).filter(({ marks }) => marks?.clusterUid === uid);
  // Endpoints go with their machines, so a dead cluster's NEGs are empty.
  const serving = negs.filter(({ endpoints }) => endpoints > 0).map(({ id }) => id);
  if (serving.length > 0 && sweep.evenIfServing !== true) {
    const command = ['closeout', 'sweep', 'gcp', '--cluster-uid', uid, '--even-if-serving'];
    return {
      resources: [],
      doubt: `the cluster may be alive, as there are endpoints in ${counted(serving.length, 'NEG')} of its own: ${some(serving)}`,
      advice: [{ purpose: 'If it is gone for good', command }],
    };
  }
  return { resources: (await Promise.all(negs.map((neg) => look.teardown(neg, false)))).flat() };
}

/** This cluster's NEGs whose Service no longer exists. */
export async function orphansOf(look: Look, sweep: JsonObject, { clusterUid, services }: Surroundings): Promise<Found> {
  const uid = await clusterUid();
  const own = (await look.negs()).filter(({ marks }) => marks?.clusterUid === uid);
  // Listed after the NEGs, so that the Service of any NEG seen is in it.
  const existing = new Set((await services()).map(({ namespace, name }) => `${namespace}/${name}`));
  const [only, olderThan] = [texts(sweep, 'only[]'), count(sweep, 'olderThan') ?? 0];
  const isMeant = ({ id, name }: ExternalResource): boolean =>
    only.length === 0 || only.includes(id) || only.includes(name);
  const resources: Found['resources'] = [];
  const spared: Found['spared'] = [];
  for (const neg of own.filter(({ marks }) => !existing.has(`${marks?.namespace}/${marks?.service}`))) {
    const [group, parts] = [look.group(neg), await look.teardown(neg, true)];
    const meant = isMeant(group) || only.includes(splitId(neg.id).name) ? parts : parts.filter(isMeant);
    const isYoung = olderThan > 0 && Date.now() - (neg.createdAt ?? Infinity) < olderThan;
    if (!isYoung) resources.push(...meant);
    else if (meant.length > 0) spared.push({ ...group, reason: `it is younger than ${age(olderThan)}` });
  }
  return { resources, spared, proof: own.length > 0 ? 'NEGs there name this cluster' : undefined };
}
