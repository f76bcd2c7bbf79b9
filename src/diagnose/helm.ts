import { joinListings, known, type Listing } from '../model/fact.ts';
import { text } from '../model/json.ts';
import type { KubeObject } from '../model/object.ts';
import { aroundConverters } from './conversion.ts';
import type { View } from './view.ts';

export interface HelmRelease {
  objects: KubeObject[];
  /** Marked to outlive the release. */
  kept: KubeObject[];
  /** In another namespace, where a restored copy has the same annotations as a member. */
  elsewhere: KubeObject[];
  /** Undefined if its records could not be read. */
  isInstalled: boolean | undefined;
}

export function releaseOf({ annotations, owners }: KubeObject): { name: string; namespace: string } | undefined {
  const [name, namespace] = [annotations['meta.helm.sh/release-name'], annotations['meta.helm.sh/release-namespace']];
  // A ReplicaSet copies its Deployment's annotations.
  return name && namespace && !owners.some(({ kind }) => kind === 'Deployment') ? { name, namespace } : undefined;
}

export function isOfRelease(object: KubeObject, name: string, namespace: string): boolean {
  const release = releaseOf(object);
  return release?.name === name && release.namespace === namespace;
}

/** Helm reads `keep` in any letter case and with spaces around it. Its uninstall skips an object with any other value too. */
export function isMarkedToKeep({ annotations }: KubeObject): boolean {
  return annotations['helm.sh/resource-policy'] !== undefined;
}

/** The namespace that an object is in, is, or holds the data of. */
function namespaceOf(view: View, object: KubeObject): string | undefined {
  if (object.type === 'namespaces') return object.name;
  if (object.type !== 'persistentvolumes') return object.namespace;
  const body = known(view.object(object))?.body;
  // A volume that cannot be read may be any namespace's.
  return body ? text(body, 'spec.claimRef.namespace') : '';
}

/** Helm's records of releases that are not uninstalled. Only their labels are read: their content holds the user's values. */
export function helmRecords(view: View, namespace?: string): Listing {
  const { items, gaps } = joinListings(
    ['secrets', 'configmaps'].map((type) =>
      view.list({ type, namespace, metadataOnly: true, labelSelector: 'owner=helm' }),
    ),
  );
  return { items: items.filter(({ labels }) => !['uninstalled', 'superseded'].includes(labels.status ?? '')), gaps };
}

/** Undefined if its records could not be read. */
export function isInstalled(view: View, name: string, namespace: string): boolean | undefined {
  const { items, gaps } = helmRecords(view, namespace);
  return items.some(({ labels }) => labels.name === name) || (gaps.length > 0 ? undefined : false);
}

function managedByHelm(view: View): Listing {
  return aroundConverters(view, view.survey({ keep: 'all', labelSelector: 'app.kubernetes.io/managed-by=Helm' }));
}

/**
 * Records in other namespaces that may be this release's, as with Flux's storageNamespace. Their labels do not say
 * where the release is, so one counts as a namesake's only if a release of its own namespace has objects.
 */
export function recordsElsewhere(view: View, name: string, namespace: string): KubeObject[] {
  return helmRecords(view).items.filter(
    ({ labels, namespace: home = '' }) =>
      labels.name === name &&
      home !== namespace &&
      !managedByHelm(view).items.some((object) => isOfRelease(object, name, home) && !isMarkedToKeep(object)),
  );
}

/** A release's objects are found by their annotations, since an uninstall deletes the manifest even while they hang. */
export function helmRelease(view: View, name: string, namespace: string): HelmRelease {
  const { items, gaps } = managedByHelm(view);
  for (const gap of gaps) view.gaps.add(gap);
  const members = items.filter((object) => isOfRelease(object, name, namespace));
  const unmarked = members.filter((object) => !isMarkedToKeep(object));
  const isElsewhere = (object: KubeObject): boolean => (namespaceOf(view, object) ?? namespace) !== namespace;
  return {
    objects: unmarked.filter((object) => !isElsewhere(object)),
    kept: members.filter(isMarkedToKeep),
    elsewhere: unmarked.filter(isElsewhere),
    isInstalled: isInstalled(view, name, namespace),
  };
}
