import type { Attachment } from '../../../providers/gcp/autoneg/records.ts';
import { type BackendServiceId, type NegId, splitId } from '../../../providers/gcp/names.ts';
import type { Marks } from '../../../providers/gcp/resources.ts';
import type { ProjectView } from '../../../providers/gcp/view.ts';
import type { Claim } from './claims.ts';
import type { Cluster } from './cluster.ts';

export interface Namesakes {
  /** Their descriptions name this cluster and this Service. */
  own: Attachment[];
  /** They may be the Service's, or another cluster's. */
  unknown: Attachment[];
}

const nameOf = (neg: NegId): string => splitId(neg).name;

/**
 * Of the NEGs that nobody claims, those with a name that the Service takes out of the backend service.
 * autoneg forgets a zone that the cluster leaves, and never detaches it.
 */
export async function namesakesOf(
  { member: { service, desired }, wanted, held }: Claim,
  target: BackendServiceId,
  unclaimed: NegId[],
  view: ProjectView,
  cluster: Cluster,
): Promise<Namesakes> {
  const marksOf = async (neg: NegId): Promise<Marks | undefined> => (await view.neg(neg))?.marks;
  const staying = new Set([...wanted.keys(), ...held].map(nameOf));
  const leaving = desired.dropped.filter((one) => one.target === target && !staying.has(nameOf(one.neg)));
  const found: Namesakes = { own: [], unknown: [] };
  for (const neg of unclaimed) {
    const sibling = leaving.find((one) => nameOf(one.neg) === nameOf(neg));
    if (!sibling) continue;
    const [marks, uid] = await Promise.all([marksOf(neg), cluster.uid()]);
    if (marks && (marks.namespace !== service.namespace || marks.service !== service.name)) continue;
    // A sibling's description can rule a NEG out. It proves nothing, as a restored Service names its original's.
    const likelyUid = marks && (uid ?? (await marksOf(sibling.neg))?.clusterUid);
    if (likelyUid && likelyUid !== marks.clusterUid) continue;
    found[marks && uid ? 'own' : 'unknown'].push({ ...sibling, neg });
  }
  return found;
}
