import { uniqueBy } from '../../model/collections.ts';
import type { Inventory } from '../../model/external.ts';
import { isDeleting, type KubeObject } from '../../model/object.ts';
import type { ClusterReader } from '../../model/source.ts';
import { mustKnow } from '../certain.ts';
import { AUTONEG_DEFAULTS } from './autoneg/config.ts';
import { INTENT } from './autoneg/keys.ts';
import { type Attachment, owedBy, recordsOf } from './autoneg/records.ts';
import { isAwaitingGke, type ListedNeg, listedNegs, negStatusOf, negsOfPort, SVCNEG } from './gke.ts';
import type { Look } from './look.ts';
import { splitId } from './names.ts';

export interface Found extends Omit<Inventory, 'place' | 'evidence'> {
  /** Why this is the cluster's project, if the look itself shows it. */
  proof?: string | undefined;
}

/** What one inventory has read of the cluster. */
export interface Surroundings {
  cluster: ClusterReader;
  clusterUid(): Promise<string>;
  services(): Promise<readonly KubeObject[]>;
}

const pairKey = ({ target, neg }: Attachment): string => `${target}|${neg}`;

/** Backend services that hold the Service's NEGs, though no annotation names them. Listing them may be forbidden. */
async function strayHolders(look: Look, service: KubeObject, owed: Attachment[]): Promise<Attachment[]> {
  const status = negStatusOf(service.annotations);
  const strays: Attachment[] = [];
  for (const port of status.names.keys()) {
    for (const neg of negsOfPort(status, port))
      strays.push(...(await look.holdersOf(neg)).map((target) => ({ port, target, neg })));
  }
  return strays.filter((stray) => !owed.some((attachment) => pairKey(attachment) === pairKey(stray)));
}

/** Behind autoneg's finalizer: the Service's NEGs in backend services. The NEGs themselves are GKE's to delete. */
export async function behindAutoneg(
  look: Look,
  service: KubeObject,
  { cluster, clusterUid, services }: Surroundings,
): Promise<Found> {
  const records = recordsOf(service);
  if (records.isTooNew) return { resources: [], doubt: `${INTENT} was written by a newer closeout` };
  const isRecorded = records.attachments.length > 0;
  const listed = new Map<string, ListedNeg[]>();
  for (const name of negStatusOf(service.annotations).names.values()) {
    const fact = await cluster.object({ ...SVCNEG, namespace: service.namespace, name });
    if (fact.state !== 'unknown' || !isRecorded) listed.set(name, listedNegs(mustKnow(fact)?.body));
  }
  const owed = uniqueBy(
    owedBy(service, AUTONEG_DEFAULTS, (name) => listed.get(name)),
    pairKey,
  );
  const resources: Found['resources'] = [];
  const foreign: string[] = [];

  for (const attachment of owed) {
    if (!(await look.holds(attachment.target, attachment.neg))) continue;
    const resource = look.attachment(attachment.target, attachment.neg);
    // A restored or copied Service carries the annotations of its original.
    const marks = await look.marksOf(attachment.neg);
    if (
      marks &&
      (marks.namespace !== service.namespace ||
        marks.service !== service.name ||
        marks.clusterUid !== (await clusterUid()))
    ) {
      foreign.push(`Backend ${resource.name} stays, as its NEG's description names another owner.`);
      continue;
    }
    const twin = (await services()).find(
      (other) =>
        other.uid !== service.uid &&
        !isDeleting(other) &&
        owedBy(other, AUTONEG_DEFAULTS, () => undefined).some((claim) => pairKey(claim) === pairKey(attachment)),
    );
    resources.push({
      ...resource,
      kept: twin && `the live Service ${twin.namespace}/${twin.name} also claims ${resource.name}`,
    });
  }

  // With no record, the name may have come from a template that only autoneg's flags knew.
  const strays = await strayHolders(look, service, owed).catch((error: unknown) => {
    if (isRecorded) return [];
    throw error;
  });
  const warnings = strays.map(({ target, neg }) => {
    const resource = look.attachment(target, neg);
    const reason = `backend ${resource.name} is in no annotation of the Service, so it may not be autoneg's`;
    if (!isRecorded) resources.push({ ...resource, kept: reason });
    return `${reason}. GKE cannot delete the NEG until it is detached`;
  });
  const proof = resources.length > 0 ? "its backend services hold the Service's NEGs" : undefined;
  return { resources, warnings: [...foreign, ...(isRecorded ? warnings : [])], proof };
}

function stillWants(service: KubeObject | undefined, name: string): boolean {
  if (!service || isDeleting(service)) return false;
  return isAwaitingGke(service.annotations) || [...negStatusOf(service.annotations).names.values()].includes(name);
}

/** Behind GKE's finalizer: the NEGs. GKE never detaches one, so what holds it is an obstacle. */
export async function behindGke(look: Look, svcneg: KubeObject, { cluster, clusterUid }: Surroundings): Promise<Found> {
  const [uid, all] = await Promise.all([clusterUid(), look.negs()]);
  const listed = new Set(listedNegs(svcneg.body).map(({ neg }) => neg));
  const resources: Found['resources'] = [];
  const spared: Found['spared'] = [];
  for (const neg of all.filter(({ id }) => listed.has(id) || splitId(id).name === svcneg.name)) {
    const { marks } = neg;
    if (marks?.clusterUid === uid && marks.namespace === svcneg.namespace) {
      const service = mustKnow(
        await cluster.object({ type: 'services', namespace: marks.namespace, name: marks.service }),
      );
      const kept = [svcneg.name, splitId(neg.id).name].some((name) => stillWants(service, name))
        ? `the live Service ${marks.namespace}/${marks.service} still uses its NEGs`
        : undefined;
      const parts = await look.teardown(neg, !service);
      resources.push(...parts.map((part) => ({ ...part, kept, obstacle: part.verb === 'detach' })));
    } else if (listed.has(neg.id) && marks)
      spared.push({ ...look.group(neg), reason: 'its description names another owner' });
    else if (listed.has(neg.id))
      resources.push({ ...look.group(neg), kept: `the NEG ${neg.id} has no description that names its owner` });
  }
  const proof = all.some(({ marks }) => marks?.clusterUid === uid) ? 'NEGs there name this cluster' : undefined;
  return { resources, spared, proof };
}
