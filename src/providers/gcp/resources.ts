import { at, count, isObject, type JsonObject, parseJson, text, time } from '../../model/json.ts';
import { type BackendServiceId, type NegId, parseNegLink } from './names.ts';

export interface BackendService {
  id: BackendServiceId;
  fingerprint: string;
  /** Exactly as read, so that fields which closeout does not know survive a write. */
  backends: JsonObject[];
}

/** What GKE writes into a NEG's description. */
export interface Marks {
  /** The UID of the namespace kube-system. */
  clusterUid: string;
  namespace: string;
  service: string;
}

export interface Neg {
  id: NegId;
  description: string;
  marks: Marks | undefined;
  createdAt: number | undefined;
  endpoints: number;
}

export function parseBackendService(raw: unknown, id: BackendServiceId): BackendService {
  const [fingerprint, backends] = [text(raw, 'fingerprint'), at(raw, 'backends') ?? []];
  if (!fingerprint || !Array.isArray(backends) || !backends.every(isObject))
    throw new Error(`the reply for ${id} is not a backend service`);
  return { id, fingerprint, backends };
}

export function parseNeg(raw: unknown, id: NegId): Neg {
  const description = text(raw, 'description') ?? '';
  const written = parseJson(description);
  const [clusterUid, namespace, service] = ['cluster-uid', 'namespace', 'service-name'].map((key) =>
    text(written, key),
  );
  return {
    id,
    description,
    marks: clusterUid && namespace && service ? { clusterUid, namespace, service } : undefined,
    createdAt: time(raw, 'creationTimestamp'),
    endpoints: count(raw, 'size') ?? 0,
  };
}

/** Undefined for an instance group, or a NEG of another project. */
export function negOf(backend: JsonObject, project: string): NegId | undefined {
  const link = parseNegLink(text(backend, 'group'));
  return link?.project === project ? link.neg : undefined;
}

export function negsIn(service: BackendService | undefined, project: string): Set<NegId> {
  return new Set(service?.backends.flatMap((backend) => negOf(backend, project) ?? []));
}

export function backendsWithout({ backends }: BackendService, project: string, negs: ReadonlySet<NegId>): JsonObject[] {
  return backends.filter((backend) => !negs.has(negOf(backend, project) ?? ''));
}
