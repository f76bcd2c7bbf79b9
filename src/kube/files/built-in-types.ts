import { type ResourceType, splitApiVersion, typeName } from '../../model/ref.ts';

/** `Kind`, with `*` if it is cluster-scoped, then its short names. A file has no discovery to say these. */
const KINDS: Record<string, string[]> = {
  v1: [
    'Namespace* ns',
    'Node* no',
    'PersistentVolume* pv',
    'PersistentVolumeClaim pvc',
    'Pod po',
    'Service svc',
    'ConfigMap cm',
    'Secret',
    'ServiceAccount sa',
    'Event ev',
    'Endpoints ep',
    'ReplicationController rc',
  ],
  'apps/v1': ['Deployment deploy', 'StatefulSet sts', 'DaemonSet ds', 'ReplicaSet rs'],
  'batch/v1': ['Job', 'CronJob cj'],
  'policy/v1': ['PodDisruptionBudget pdb'],
  'networking.k8s.io/v1': ['Ingress ing', 'IngressClass*', 'NetworkPolicy netpol'],
  'storage.k8s.io/v1': ['VolumeAttachment*', 'StorageClass* sc'],
  'coordination.k8s.io/v1': ['Lease'],
  'rbac.authorization.k8s.io/v1': ['Role', 'RoleBinding', 'ClusterRole*', 'ClusterRoleBinding*'],
  'apiextensions.k8s.io/v1': ['CustomResourceDefinition* crd crds'],
  'apiregistration.k8s.io/v1': ['APIService*'],
  'admissionregistration.k8s.io/v1': ['ValidatingWebhookConfiguration*', 'MutatingWebhookConfiguration*'],
};

/** A guess, for a file that holds neither discovery nor the CRD. */
function pluralOf(kind: string): string {
  const word = kind.toLowerCase();
  if (word === 'endpoints') return word;
  if (/[^aeiou]y$/.test(word)) return `${word.slice(0, -1)}ies`;
  return /(s|x|ch|sh)$/.test(word) ? `${word}es` : `${word}s`;
}

export function guessType(
  apiVersion: string,
  kind: string,
  namespaced: boolean,
  shortNames: string[] = [],
): ResourceType {
  const name = typeName(pluralOf(kind), splitApiVersion(apiVersion).group);
  return {
    name,
    apiVersion,
    kind,
    singular: kind.toLowerCase(),
    shortNames,
    namespaced,
    verbs: ['get', 'list', 'watch', 'delete'],
  };
}

export function builtInTypes(): ResourceType[] {
  return Object.entries(KINDS).flatMap(([apiVersion, rows]) =>
    rows.map((row) => {
      const [kind = '', ...shortNames] = row.split(' ');
      return guessType(apiVersion, kind.replace('*', ''), !kind.endsWith('*'), shortNames);
    }),
  );
}
