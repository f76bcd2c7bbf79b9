import { joinListings, type Listing } from '../model/fact.ts';
import type { KubeObject } from '../model/object.ts';
import { aroundConverters } from './conversion.ts';
import type { View } from './view.ts';

export interface HelmRelease {
  objects: KubeObject[];
  /** Marked to outlive the release. */
  kept: KubeObject[];
  /** Undefined if its records could not be read. */
  isInstalled: boolean | undefined;
}

export function releaseOf({ annotations, owners }: KubeObject): { name: string; namespace: string } | undefined {
  const [name, namespace] = [annotations['meta.helm.sh/release-name'], annotations['meta.helm.sh/release-namespace']];
  // A ReplicaSet copies its Deployment's annotations.
  return name && namespace && !owners.some(({ kind }) => kind === 'Deployment') ? { name, namespace } : undefined;
}

export function isMarkedToKeep({ annotations }: KubeObject): boolean {
  return annotations['helm.sh/resource-policy'] === 'keep';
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

/** A release's objects are found by their annotations, since an uninstall deletes the manifest even while they hang. */
export function helmRelease(view: View, name: string, namespace: string): HelmRelease {
  const { items, gaps } = aroundConverters(
    view,
    view.survey({ keep: 'all', labelSelector: 'app.kubernetes.io/managed-by=Helm' }),
  );
  for (const gap of gaps) view.gaps.add(gap);
  const members = items.filter(
    (object) => releaseOf(object)?.name === name && releaseOf(object)?.namespace === namespace,
  );
  const records = helmRecords(view, namespace);
  const isRecorded = records.items.some(({ labels }) => labels.name === name);
  return {
    objects: members.filter((object) => !isMarkedToKeep(object)),
    kept: members.filter(isMarkedToKeep),
    isInstalled: isRecorded || (records.gaps.length > 0 ? undefined : false),
  };
}
