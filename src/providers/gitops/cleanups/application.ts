import { indexBy, unique } from '../../../model/collections.ts';
import { asSpared, describeNamed } from '../../../model/inventory-id.ts';
import { objects, text, texts } from '../../../model/json.ts';
import type { KubeObject, WholeObject } from '../../../model/object.ts';
import { fullName, placedLabel, splitApiVersion, TYPES } from '../../../model/ref.ts';
import { some } from '../../../model/words.ts';
import type { Answer } from '../../contract.ts';
import type { Reads } from '../../reads.ts';
import { mustBeWhole, Unverified } from '../../unknown.ts';
import { answerFrom, type Fate } from '../answer.ts';
import { requireLocalDestination } from '../argo/destination.ts';
import { isOutsideProject, type Project, projectIn } from '../argo/project.ts';
import { hasOwner, trackingFor, trackingNamesOf } from '../argo/tracking.ts';

const KEPT_BY_APP = 'spec.syncPolicy.syncOptions has Delete=false';

const itemsOf = (list = ''): string[] => list.split(',').map((item) => item.trim());
const deleteOptionIn = (options: string[]): string | undefined => options.find((one) => one.startsWith('Delete='));

function keepPolicyOf({ body }: WholeObject): string | undefined {
  return deleteOptionIn(texts(body, 'spec.syncPolicy.syncOptions[]')) === 'Delete=false' ? KEPT_BY_APP : undefined;
}

/** `Prune=false` spares nothing here, and the object's own `Delete` option beats the Application's. */
function whySpared(object: KubeObject, policy: string | undefined, project: Project | undefined): string | undefined {
  const { type, annotations } = object;
  if (type === TYPES.crds) return 'Argo CD never deletes a CRD';
  if (hasOwner(object)) return 'Argo CD deletes nothing that has an owner';
  if (itemsOf(annotations['helm.sh/resource-policy']).includes('keep')) return 'marked helm.sh/resource-policy: keep';
  if (project && isOutsideProject(object, project)) return `not permitted by ${fullName(project.object)}`;
  const own = deleteOptionIn(itemsOf(annotations['argocd.argoproj.io/sync-options']));
  if (own === 'Delete=false') return 'marked argocd.argoproj.io/sync-options: Delete=false';
  return own ? undefined : policy;
}

/** The last comparison. It may be old, and may name what is another's. */
function idsInStatus({ body }: WholeObject): Set<string> {
  return new Set(
    objects(body, 'status.resources[]').map((entry) => {
      const [group = '', kind = '', name = '', namespace] = ['group', 'kind', 'name', 'namespace'].map((field) =>
        text(entry, field),
      );
      return describeNamed({ group, kind, name, namespace }).id;
    }),
  );
}

async function everyObject(reads: Reads): Promise<readonly KubeObject[]> {
  const { items, gaps } = await reads.survey();
  // The metrics APIs store nothing, and are often down.
  const mayHide = gaps.filter(({ resource }) => !/(^|\.)metrics\.k8s\.io$/.test(splitApiVersion(resource).group));
  return mustBeWhole({ items, gaps: mayHide });
}

const INDEXES = new WeakMap<readonly KubeObject[], (key: string) => number[]>();

/** The objects that have one of these names or ids. Hundreds of applications share one pass over the cluster. */
function candidates(all: readonly KubeObject[], keys: string[]): KubeObject[] {
  const keysOf = (one: KubeObject | undefined): string[] => (one ? [asSpared(one).id, ...trackingNamesOf(one)] : []);
  const index = INDEXES.get(all) ?? indexBy(all.keys(), (position) => keysOf(all[position]));
  INDEXES.set(all, index);
  return unique(keys.flatMap(index))
    .sort((a, b) => a - b)
    .flatMap((position) => all[position] ?? []);
}

/** Argo CD deletes every object that it tracks to the application, whether or not the status lists it. */
async function observe(reads: Reads, app: WholeObject, ownPolicy: string | undefined): Promise<Answer> {
  const home = text(app.body, 'status.controllerNamespace');
  await requireLocalDestination(reads, app, home);
  const projectName = text(app.body, 'spec.project') ?? 'default';
  const [trackingOf, project, all] = await Promise.all([
    trackingFor(reads, app, home),
    home ? projectIn(reads, home, projectName) : undefined,
    everyObject(reads),
  ]);
  const inStatus = idsInStatus(app);
  const fates: Fate[] = [];
  const doubtful: string[] = [];
  const related = candidates(all, [app.name, `${app.namespace}_${app.name}`, ...inStatus]);
  for (const object of related.filter(({ uid }) => uid !== app.uid)) {
    const [tracked, isListed] = [trackingOf(object), inStatus.has(asSpared(object).id)];
    if (!isListed && (tracked === 'no' || hasOwner(object))) continue;
    const untracked = tracked === 'no' ? `not tracked to ${placedLabel(app)}` : undefined;
    const kept = whySpared(object, ownPolicy, project) ?? untracked;
    if (isListed || tracked === 'yes') fates.push({ object, kept });
    else if (!kept && !(await reads.isGoing(object))) doubtful.push(fullName(object));
  }

  const doubt = `Argo CD would delete ${some(doubtful)} if it tracks by label, which argocd-cm does not settle`;
  const warnings = doubtful.length > 0 ? [doubt] : [];
  const policy = fates.some(({ kept }) => kept === KEPT_BY_APP) ? KEPT_BY_APP : undefined;
  const answer = await answerFrom(reads, app, { source: "Argo CD's tracking", fates, policy, warnings });
  if (answer.state !== 'found' && doubtful.length > 0) throw new Unverified(doubt);
  return answer;
}

export function observeApplication(reads: Reads, app: WholeObject): Promise<Answer> {
  return observe(reads, app, keepPolicyOf(app));
}

/** What any version would delete. Older ones accept the Application's own `Delete=false`, and ignore it. */
export async function observeAtWorst(reads: Reads, app: WholeObject): Promise<Answer> {
  const answer = await observe(reads, app, undefined);
  if (answer.state !== 'found' || !keepPolicyOf(app)) return answer;
  return { ...answer, warnings: [`${KEPT_BY_APP}, which Argo CD heeds only from 3.4`, ...(answer.warnings ?? [])] };
}
