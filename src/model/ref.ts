/** A type as kubectl qualifies it: `pods`, `ingresses.networking.k8s.io`. */
export type TypeName = string;

export interface ResourceType {
  name: TypeName;
  /** The group and preferred version. */
  apiVersion: string;
  kind: string;
  singular: string;
  shortNames: string[];
  namespaced: boolean;
  verbs: string[];
}

export interface Ref {
  type: TypeName;
  apiVersion: string;
  kind: string;
  namespace?: string | undefined;
  name: string;
  uid: string;
}

/** An object that is asked for by name, and may not exist. */
export type Target = Pick<Ref, 'type' | 'namespace' | 'name'>;

export const TYPES = {
  apiServices: 'apiservices.apiregistration.k8s.io',
  attachments: 'volumeattachments.storage.k8s.io',
  crds: 'customresourcedefinitions.apiextensions.k8s.io',
  gateways: 'gateways.gateway.networking.k8s.io',
  ingresses: 'ingresses.networking.k8s.io',
  leases: 'leases.coordination.k8s.io',
  mutatingWebhooks: 'mutatingwebhookconfigurations.admissionregistration.k8s.io',
  policies: 'validatingadmissionpolicies.admissionregistration.k8s.io',
  validatingWebhooks: 'validatingwebhookconfigurations.admissionregistration.k8s.io',
} as const;

/** Its deletion takes other objects, whoever owns those. */
export const isNamespaceOrCrd = ({ type }: { type: TypeName }): boolean => type === 'namespaces' || type === TYPES.crds;

/** An object's namespace and its CRD, each as `type/name`. */
export function holderKeys({ type, namespace }: Omit<Target, 'name'>): string[] {
  return [...(namespace ? [`namespaces/${namespace}`] : []), `${TYPES.crds}/${type}`];
}

export const WEBHOOK_TYPES: readonly TypeName[] = [TYPES.mutatingWebhooks, TYPES.validatingWebhooks];

export function typeName(resource: string, group: string): TypeName {
  return group ? `${resource}.${group}` : resource;
}

export function splitTypeName(type: TypeName): { resource: string; group: string } {
  const dot = type.indexOf('.');
  return dot < 0 ? { resource: type, group: '' } : { resource: type.slice(0, dot), group: type.slice(dot + 1) };
}

export function splitApiVersion(apiVersion: string): { group: string; version: string } {
  const slash = apiVersion.lastIndexOf('/');
  return { group: apiVersion.slice(0, Math.max(slash, 0)), version: apiVersion.slice(slash + 1) };
}

export function refOf({ type, apiVersion, kind, namespace, name, uid }: Ref): Ref {
  return { type, apiVersion, kind, namespace, name, uid };
}

export function targetKey({ type, namespace, name }: Target): string {
  return `${type}/${namespace ?? ''}/${name}`;
}

/** For reading: `ingress/web`. */
export function label(ref: Pick<Ref, 'kind' | 'name'>): string {
  return `${ref.kind.toLowerCase()}/${ref.name}`;
}

/** For reading, where the namespace is not evident: `ingress/web in shop`. */
export function placedLabel(ref: Pick<Ref, 'kind' | 'name' | 'namespace'>): string {
  return ref.namespace ? `${label(ref)} in ${ref.namespace}` : label(ref);
}

/** For a suggested command, where the type must be unambiguous. */
export function argumentsFor(ref: Ref): string[] {
  const type = typeName(ref.kind.toLowerCase(), splitTypeName(ref.type).group);
  return [`${type}/${ref.name}`, ...(ref.namespace ? ['-n', ref.namespace] : [])];
}

/** The same for a built-in type, which needs no group. */
export function shortArgumentsFor(ref: Ref): string[] {
  return [label(ref), ...argumentsFor(ref).slice(1)];
}

export function targetLabel({ type, name, namespace }: Target): string {
  return `${type}/${name}${namespace ? ` in ${namespace}` : ''}`;
}

/** For naming what is not the subject: `Deployment kube-system/autoscaler`. */
export function fullName({ kind, namespace, name }: Pick<Ref, 'kind' | 'name' | 'namespace'>): string {
  return `${kind} ${namespace ? `${namespace}/` : ''}${name}`;
}
