import type { KubeObject } from './object.ts';

/** What Helm's two storage drivers in the cluster keep a release in. */
export const RECORD_TYPES = ['secrets', 'configmaps'];

/** An object as a chart names it. */
export interface ChartObject {
  apiVersion: string;
  kind: string;
  name: string;
  namespace: string | undefined;
}

export interface DeleteHook extends ChartObject {
  event: 'pre-delete' | 'post-delete';
  /** When Helm started it, if it never recorded a success. */
  unfinishedSince: number | undefined;
}

/** All that is kept of Helm's record of a release. The rest holds the user's values. */
export interface ReleaseContent {
  /** Where the release is installed, which need not be where its record is. */
  namespace: string | undefined;
  /** What an uninstall deletes. */
  objects: ChartObject[];
  hooks: DeleteHook[];
}

/** When Helm last wrote a record, if it is that of a release in the middle of its uninstall. */
export function uninstallingSince({ type, labels, createdAt, deletedAt }: KubeObject): number | undefined {
  if (labels.status !== 'uninstalling' || labels.owner !== 'helm') return undefined;
  if (!RECORD_TYPES.includes(type) || !labels.name || deletedAt !== undefined) return undefined;
  return Number(labels.modifiedAt) * 1000 || createdAt;
}

export function releaseLabel({ labels, namespace }: KubeObject): string {
  return `Helm release ${labels.name} in ${namespace}`;
}

/** Helm finds a record in a ConfigMap only if it is told to. */
export function helmUninstallCommand(record: KubeObject): string[] {
  const driver = record.type === 'configmaps' ? ['env', 'HELM_DRIVER=configmap'] : [];
  return [...driver, 'helm', 'uninstall', record.labels.name ?? '', '-n', record.namespace ?? ''];
}

export function finishCommand({ labels, namespace }: KubeObject): string[] {
  return ['closeout', 'finish', '--helm-release', labels.name ?? '', '-n', namespace ?? ''];
}
