import { groupBy } from '../../model/collections.ts';
import { describeGap, type Listing } from '../../model/fact.ts';
import type { Orphan } from '../../model/forecast.ts';
import { objects, text } from '../../model/json.ts';
import { isDeleting, type KubeObject, type OwnerReference } from '../../model/object.ts';
import { fullName, placedLabel, splitApiVersion, TYPES } from '../../model/ref.ts';
import { some } from '../../model/words.ts';
import { webhookRemoval } from '../admission/admission.ts';
import { backendOf } from '../admission/backend.ts';
import { serviceUsers } from '../admission/service-users.ts';
import { rbacOf } from '../controllers/rbac.ts';
import { WORKLOAD_TYPES } from '../controllers/workloads.ts';
import { recordsElsewhere, releaseOf } from '../helm.ts';
import { helmRecords } from '../helm-records.ts';
import { ownerOf } from '../owners.ts';
import { typeOf } from '../references.ts';
import { couldHideObjects } from '../unreadable.ts';
import type { View } from '../view.ts';
import { mayGetBackend } from './in-use.ts';

/** `unsure` is why it cannot be deleted even by name. */
export type Leftover = Omit<Orphan, 'spared'> & { unsure?: string | undefined };

const CODES = {
  webhook: 'dead-webhook',
  'aggregated API': 'dead-apiservice',
  'conversion webhook': 'dead-converter',
} as const;

export function withDeadBackends(view: View): Leftover[] {
  const dead = serviceUsers(view).filter(({ service }) => backendOf(view, service).state === 'uninstalled');
  return [...groupBy(dead, ({ object }) => object.uid).values()].map((group): Leftover => {
    const { role, object, service } = group[0];
    const reason = backendOf(view, service).evidence.join('; ');
    const onlyByName = group
      .map((user) => backendOf(view, user.service).doubt ?? mayGetBackend(view, user.service))
      .find(Boolean);
    const leftover = { code: CODES[role], object, reason, onlyByName };
    if (group.length >= objects(object.body, 'webhooks[]').length) return leftover;
    const advice = group.map(({ name = '' }) => webhookRemoval(view, { blocker: object, name }));
    return { ...leftover, unsure: 'its other webhooks are not dead', advice };
  });
}

export function strandedObjects(view: View, { items }: Listing): Leftover[] {
  const namespaces = new Set(items.flatMap(({ type, name }) => (type === 'namespaces' ? name : [])));
  return items
    .filter(({ namespace, type }) => namespace !== undefined && !namespaces.has(namespace) && type !== 'events')
    .filter(({ namespace = '' }) => view.object({ type: 'namespaces', name: namespace }).state === 'absent')
    .map((object) => ({ code: 'stranded', object, reason: `namespace ${object.namespace} no longer exists` }));
}

/** A CRD that serves no version keeps its instances, where no list shows them. */
function definitionsOf(view: View, { apiVersion, kind }: OwnerReference): Listing {
  if (typeOf(view, { apiVersion, kind })) return { items: [], gaps: [] };
  const { group } = splitApiVersion(apiVersion);
  const { items, gaps } = view.list({ type: TYPES.crds });
  return {
    items: items.filter(({ body }) => text(body, 'spec.group') === group && text(body, 'spec.names.kind') === kind),
    gaps,
  };
}

/** Why the collector can never settle a reference. Undefined if it can, or the owner may live. */
function deadEnd(view: View, dependent: KubeObject, owner: OwnerReference): string | undefined {
  const type = typeOf(view, owner);
  const named = `its owner, ${owner.kind} ${owner.name}, is gone`;
  if (!type)
    return definitionsOf(view, owner).items.length > 0 ? undefined : `${named}, and that kind is no longer served`;
  if (type.namespaced && !dependent.namespace) return `${named}, and was in a namespace`;
  if (type.apiVersion === owner.apiVersion) return undefined;
  const isGone = ownerOf(view, dependent, owner).state === 'absent';
  return isGone ? `${named}, and is named by ${owner.apiVersion}, which may no longer be served` : undefined;
}

/** An owner is matched by UID: it may live on under another version or group. */
export function uncollectable(view: View, { items, gaps }: Listing): Leftover[] {
  const uids = new Set(items.map(({ uid }) => uid));
  const unlisted = gaps.filter((found) => couldHideObjects(view, found));
  const byName = groupBy(items, ({ kind, name }) => `${kind}/${name}`);
  return items
    .filter(({ owners }) => owners.length > 0 && !owners.some(({ uid }) => uids.has(uid)))
    .flatMap((object): Leftover[] => {
      const deadEnds = object.owners.map((owner) => deadEnd(view, object, owner));
      const reason = deadEnds.find(Boolean);
      // One such reference stops the collector, however plainly the other owners are gone.
      const isGone = (owner: OwnerReference, index: number): boolean =>
        deadEnds[index] !== undefined || ownerOf(view, object, owner).state === 'absent';
      if (!reason || !object.owners.every(isGone)) return [];
      const [gap] = [...unlisted, ...object.owners.flatMap((owner) => definitionsOf(view, owner).gaps)];
      const unsure = gap && `its owner may be in what could not be listed: ${describeGap(gap)}`;
      // A restore from a backup gives the owner a new UID.
      const namesakes = object.owners
        .flatMap(({ kind, name }) => byName.get(`${kind}/${name}`) ?? [])
        .filter(
          ({ uid, namespace }) =>
            uid !== object.uid && (!namespace || !object.namespace || namespace === object.namespace),
        );
      const unverified =
        namesakes.length > 0
          ? `; but ${some(namesakes.map(placedLabel))} exists with another UID, and may need it`
          : '';
      const onlyByName = unverified ? 'its owner may have been restored' : undefined;
      return [{ code: 'uncollectable', object, reason: reason + unverified, unsure, onlyByName }];
    });
}

export function releasedVolumes(view: View): Leftover[] {
  return view
    .list({ type: 'persistentvolumes' })
    .items.filter(({ body }) => ['Released', 'Failed'].includes(text(body, 'status.phase') ?? ''))
    .map((object) => {
      const claim = `${text(object.body, 'spec.claimRef.namespace')}/${text(object.body, 'spec.claimRef.name')}`;
      return {
        code: 'released-volume',
        object,
        reason: `its claim ${claim} is gone; deleting the volume may leave its disk`,
      };
    });
}

function mayBeRecorded(
  view: View,
  records: Listing,
  { name, namespace }: { name: string; namespace: string },
): boolean {
  const isOwn = (record: KubeObject): boolean => record.labels.name === name && record.namespace === namespace;
  return records.items.some(isOwn) || recordsElsewhere(view, name, namespace).length > 0;
}

export function helmLeftovers(view: View, { items, gaps }: Listing): Leftover[] {
  // Flux can keep the record in another namespace, and Helm's SQL driver keeps none in the cluster.
  const records = helmRecords(view);
  const recorded = new Set(records.items.map(({ labels }) => labels.name));
  const keyOf = (object: KubeObject): string => JSON.stringify(releaseOf(object) ?? null);
  const blind = gaps.find(({ resource }) => WORKLOAD_TYPES.includes(resource) || resource.startsWith('apps/'));
  const unsure = blind && `the release may still run, as ${describeGap(blind)} could not be listed`;
  const running = new Set(
    items.filter(({ type, deletedAt }) => WORKLOAD_TYPES.includes(type) && deletedAt === undefined).map(keyOf),
  );
  return items.flatMap((object): Leftover[] => {
    const release = object.owners.length > 0 || records.gaps.length > 0 ? undefined : releaseOf(object);
    if (!release || running.has(keyOf(object))) return [];
    const hasNamesake = recorded.has(release.name);
    if (hasNamesake && view.once(`recorded|${keyOf(object)}`, () => mayBeRecorded(view, records, release))) return [];
    // A claim is judged by its users, and what is being deleted is no leftover yet.
    if (object.namespace && (object.type === 'persistentvolumeclaims' || isDeleting(object))) return [];
    const reason = `Helm release ${release.namespace}/${release.name} is gone`;
    const onlyByName = object.namespace
      ? 'it may be a copy that is in use'
      : hasNamesake
        ? 'a release of that name in another namespace may use it'
        : undefined;
    return [{ code: 'helm-leftover', object, reason, unsure, onlyByName }];
  });
}

/** A binding of a role that is gone to accounts that are gone. Users and groups cannot be looked up. */
export function danglingBindings(view: View, { items, gaps }: Listing): Leftover[] {
  const { roles, bindings, gaps: unlisted } = rbacOf(view.aside);
  // The survey has only their metadata, so it may lack these gaps.
  for (const gap of unlisted) view.gaps.add(gap);
  if (unlisted.length > 0 || gaps.some(({ resource }) => ['serviceaccounts', 'v1'].includes(resource))) return [];
  const existing = new Set([...roles, ...items.filter(({ type }) => type === 'serviceaccounts')].map(fullName));
  return bindings.flatMap((object): Leftover[] => {
    const subjects = objects(object.body, 'subjects[]');
    if (subjects.length === 0 || subjects.some(({ kind }) => kind !== 'ServiceAccount')) return [];
    const named = [...objects(object.body, 'roleRef'), ...subjects].map((one) => {
      const [kind = '', name = '', namespace = object.namespace] = ['kind', 'name', 'namespace'].map((key) =>
        text(one, key),
      );
      return fullName({ kind, name, namespace: kind === 'ClusterRole' ? undefined : namespace });
    });
    if (object.owners.length > 0 || isDeleting(object) || named.some((one) => existing.has(one))) return [];
    const onlyByName = 'it may be meant for something that is yet to be installed';
    return [{ code: 'dangling-binding', object, reason: `${some(named)} do not exist`, onlyByName }];
  });
}
