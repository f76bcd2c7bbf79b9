import { uniqueBy } from '../model/collections.ts';
import { known, type Listing } from '../model/fact.ts';
import { at, objects, text } from '../model/json.ts';
import { isDeleting, type KubeObject } from '../model/object.ts';
import { managersOf } from './controllers/field-managers.ts';
import { isCustom } from './controllers/names.ts';
import { readAtStorageVersion } from './conversion.ts';
import { helmRecords, listedBy, releaseIn } from './helm-records.ts';
import { isLosingItsOwners, ownersOf } from './owners.ts';
import { contentsOf, everythingInCluster, surveyed } from './surveys.ts';
import type { View } from './view.ts';

const POLICY = 'helm.sh/resource-policy';
const RELEASE_NAME = 'meta.helm.sh/release-name';
const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';
const MANAGED_BY = 'app.kubernetes.io/managed-by';
/** What `undo` cannot bring back. */
const DATA = /^(secrets|persistentvolumes|persistentvolumeclaims)$|snapshot\.storage\.k8s\.io$/;

export interface HelmRelease {
  objects: KubeObject[];
  /** Marked to outlive the release. */
  kept: KubeObject[];
  /** In another namespace, where a restored copy has the same annotations as a member. */
  elsewhere: KubeObject[];
  /** With an owner that stays or is no member, whose controller may have copied the annotations, as a StatefulSet's does. */
  owned: KubeObject[];
  /** What has no owner, and may have got the annotations from a person or operator that means it to outlive the release. */
  copied: KubeObject[];
  /** Without Helm's label, as when another tool has taken it over. Helm's uninstall may delete it all the same. */
  relabelled: KubeObject[];
  /** Where its objects are, if this namespace has only its record, as with Flux's storageNamespace. */
  installedIn: string | undefined;
  /** Undefined if its records could not be read. */
  isInstalled: boolean | undefined;
}

export function releaseOf({ kind, annotations, owners }: KubeObject): { name: string; namespace: string } | undefined {
  const [name, namespace] = [annotations[RELEASE_NAME], annotations['meta.helm.sh/release-namespace']];
  // A ReplicaSet copies its Deployment's annotations.
  const isCopy = kind === 'ReplicaSet' && owners.some((owner) => owner.kind === 'Deployment');
  return name && namespace && !isCopy ? { name, namespace } : undefined;
}

export function isOfRelease(object: KubeObject, name: string, namespace: string): boolean {
  const release = releaseOf(object);
  return release?.name === name && release.namespace === namespace;
}

/** Helm reads `keep` in any letter case and with spaces around it. Its uninstall skips an object with any other value too. */
export function isMarkedToKeep({ annotations }: KubeObject): boolean {
  return annotations[POLICY] !== undefined;
}

const hasHelmsLabel = ({ labels }: KubeObject): boolean => labels[MANAGED_BY] === 'Helm';

/** One with an owner goes or stays by that, and one that is being deleted is nobody's to take over. */
export function isRelabelled(object: KubeObject, hasRecord: boolean): boolean {
  // A move to GitOps keeps Helm's label and annotations, and ends with the deletion of the record.
  const isTakenOver = !hasHelmsLabel(object) || (!hasRecord && trackerOf(object) !== undefined);
  return isTakenOver && object.owners.length === 0 && !isDeleting(object);
}

const ownsAnnotation = (entry: unknown, key: string): boolean =>
  Object.hasOwn(Object(at(entry, 'fieldsV1.f:metadata.f:annotations')), `f:${key}`);

export const isArgoCd = (manager: string): boolean => /^argocd-(application-)?controller$/.test(manager);

/** Before 3.0, Argo CD tracks by a label that charts set too. Its writes to an Application's status are no apply. */
function isAppliedByArgoCd({ body }: KubeObject): boolean {
  return objects(body, 'metadata.managedFields[]').some(
    (entry) =>
      isArgoCd(text(entry, 'manager') ?? '') && (entry.operation === 'Apply' || ownsAnnotation(entry, LAST_APPLIED)),
  );
}

/** The GitOps tool that has marked an object as its own. */
export function trackerOf(object: KubeObject): string | undefined {
  const { labels, annotations } = object;
  if (labels['kustomize.toolkit.fluxcd.io/name']) return 'Flux';
  const isMarked = annotations['argocd.argoproj.io/tracking-id'] || labels['argocd.argoproj.io/instance'];
  return isMarked || isAppliedByArgoCd(object) ? 'Argo CD' : undefined;
}

/** The field managers of an annotation. */
function writersOf(view: View, object: KubeObject, key: string): string[] {
  return objects(known(readAtStorageVersion(view, object))?.body, 'metadata.managedFields[]')
    .filter((entry) => ownsAnnotation(entry, key))
    .map((entry) => text(entry, 'manager') ?? '');
}

/** Helm writes under the name of the program that runs it, and people adopt an object with kubectl. */
const isHelmOrPerson = (manager: string): boolean => /helm|^kubectl/i.test(manager);

/** These write a whole manifest, such as one that `kubectl get` saved, and `kubectl annotate` does not. */
const isFromManifest = (manager: string): boolean => /^kubectl(-create|-client-side-apply)?$/.test(manager);

/** `manager` is what Kubebuilder calls an operator's program. */
const isOperator = (manager: string): boolean => /operator|controller|reconciler|^manager$/i.test(manager);

/** With no record to say what is the release's, an object of any kind may be a dependent that its owner has left. */
function mayBeCopy(view: View, object: KubeObject, hasRecord: boolean): boolean {
  const isData = DATA.test(object.type);
  if ((hasRecord && !isData && !isCustom(object.type)) || object.owners.length > 0 || isDeleting(object)) return false;
  const fact = readAtStorageVersion(view, object);
  if (fact.state !== 'present') return fact.state === 'unknown';
  const managers = writersOf(view, object, RELEASE_NAME);
  if (managers.length === 0) return false;
  if (managers.some(isHelmOrPerson)) return !hasRecord && managers.every(isFromManifest);
  if (isData || (!hasRecord && (object.kind === 'StatefulSet' || managers.some(isOperator)))) return true;
  // Whatever runs Helm writes no status, so that is the operator, as with the Backups of a Velero Schedule.
  return (
    isCustom(object.type) &&
    managersOf(fact.value).some(({ name, ownsStatus }) => ownsStatus && managers.includes(name))
  );
}

/**
 * Without what a member's controller made, and gave the same annotations. That goes only as a dependent, so that
 * the controller or `--managed=keep` can still part it from its owner.
 */
export function withoutDependents(
  { aside: view }: View,
  members: readonly KubeObject[],
  isInRecord: (object: KubeObject) => boolean,
): KubeObject[] {
  const uids = new Set(members.map(({ uid }) => uid));
  return members.filter(
    (object) =>
      isDeleting(object) ||
      isInRecord(object) ||
      !ownersOf(view, object).some(({ uid }) => uids.has(uid)) ||
      writersOf(view, object, RELEASE_NAME).some(isHelmOrPerson),
  );
}

function isMarkedByHand(view: View, object: KubeObject): boolean {
  const managers = writersOf(view, object, POLICY);
  return managers.length > 0 && managers.every((manager) => manager.startsWith('kubectl'));
}

/**
 * Those that Helm's uninstall deletes all the same, as it reads the policy from its record of the chart, and not from
 * the live object. Without the record's content, only the field managers tell.
 */
export function markedInVainAmong(view: View, kept: readonly KubeObject[], record?: KubeObject): KubeObject[] {
  const isRead = record && view.aside.release(record).state === 'present';
  return kept.filter(isRead ? listedBy(view, record) : (object) => isMarkedByHand(view, object));
}

/** The namespace that an object is in, is, or holds the data of. */
function namespaceOf(view: View, object: KubeObject): string | undefined {
  if (object.type === 'namespaces') return object.name;
  if (object.type !== 'persistentvolumes') return object.namespace;
  const body = known(view.object(object))?.body;
  // A volume that cannot be read may be any namespace's.
  return body ? text(body, 'spec.claimRef.namespace') : '';
}

/** Undefined if its records could not be read. */
export function isInstalled(view: View, name: string, namespace: string): boolean | undefined {
  const { items, gaps } = helmRecords(view, namespace);
  return items.some(({ labels }) => labels.name === name) || (gaps.length > 0 ? undefined : false);
}

function managedByHelm(view: View): Listing {
  return surveyed(view, { keep: 'all', labelSelector: `${MANAGED_BY}=Helm` });
}

/**
 * Records in other namespaces that may be this release's, as with Flux's storageNamespace. Their labels do not say
 * where the release is, so one counts as a namesake's only if a release of its own namespace has objects, and its
 * content does not name this one.
 */
export function recordsElsewhere(view: View, name: string, namespace: string): KubeObject[] {
  const isNamesakes = (record: KubeObject, home: string): boolean =>
    managedByHelm(view).items.some((object) => isOfRelease(object, name, home) && !isMarkedToKeep(object)) &&
    releaseIn(view.aside, record).namespace !== namespace;
  return helmRecords(view).items.filter(
    (record) =>
      record.labels.name === name && record.namespace !== namespace && !isNamesakes(record, record.namespace ?? ''),
  );
}

/** Who may not list a type everywhere may still list it in the release's namespace. */
function candidatesFor(view: View, namespace: string): readonly KubeObject[] {
  const { items, gaps } = everythingInCluster(view);
  if (!gaps.some(({ reason }) => reason === 'forbidden')) return items;
  return uniqueBy([...items, ...contentsOf(view, namespace).items], ({ uid }) => uid);
}

/** A release's objects are found by their annotations, since an uninstall deletes the manifest even while they hang. */
export function helmRelease(view: View, name: string, namespace: string): HelmRelease {
  const items = candidatesFor(view, namespace);
  const members = items.filter((object) => isOfRelease(object, name, namespace));
  const unmarked = members.filter((object) => !isMarkedToKeep(object));
  const isElsewhere = (object: KubeObject): boolean => (namespaceOf(view, object) ?? namespace) !== namespace;
  const local = unmarked.filter((object) => !isElsewhere(object));
  const installed = isInstalled(view, name, namespace);
  const withManagers = (object: KubeObject): KubeObject =>
    installed === false && object.owners.length === 0 ? (known(readAtStorageVersion(view, object)) ?? object) : object;
  const isAnothers = (object: KubeObject): boolean => isRelabelled(withManagers(object), installed !== false);
  const labelled = local.filter((object) => !isAnothers(object));
  const isCopy = (object: KubeObject): boolean => mayBeCopy(view, object, installed !== false);
  const here = labelled.filter((object) => !isCopy(object));
  const roots = new Set(here.filter((one) => one.owners.length === 0 || isDeleting(one)).map(({ uid }) => uid));
  const isRoot = ({ uid }: KubeObject): boolean => roots.has(uid);
  // A copy is its owner's controller's to keep, so the deletion of an owner outside the release makes it no target.
  const goes = (object: KubeObject): boolean =>
    isRoot(object) ||
    isLosingItsOwners(view, object, isRoot) ||
    (hasHelmsLabel(object) &&
      isLosingItsOwners(view, object, (owner) => isRoot(owner) || isDeleting(owner)) &&
      writersOf(view, object, RELEASE_NAME).some(isHelmOrPerson));
  const namesakes = installed && members.length === 0 ? items.flatMap((object) => releaseOf(object) ?? []) : [];
  return {
    objects: here.filter(goes),
    owned: here.filter((object) => !goes(object)),
    copied: labelled.filter(isCopy),
    relabelled: local.filter(isAnothers),
    installedIn: namesakes.find((other) => other.name === name && !isInstalled(view, name, other.namespace))?.namespace,
    kept: members.filter(isMarkedToKeep),
    elsewhere: unmarked.filter(isElsewhere),
    isInstalled: installed,
  };
}

/** What has the release's annotations, is not marked to keep, and is no target all the same. */
export function leftOf({ elsewhere, owned, copied, relabelled }: HelmRelease): KubeObject[] {
  return [...elsewhere, ...owned, ...copied, ...relabelled];
}

/** Those of a record's objects that were not found by their annotations. */
export function unmarkedAmong(listed: readonly KubeObject[], release: HelmRelease): KubeObject[] {
  const found = new Set([...release.objects, ...release.kept, ...leftOf(release)].map(({ uid }) => uid));
  return listed.filter(({ uid }) => !found.has(uid));
}
