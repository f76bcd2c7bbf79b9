import { at, objects, parseJson, type TextMap, text, textMap, texts } from '../../model/json.ts';
import { isName, type NegId, parseNegLink } from './names.ts';

export const SVCNEG = {
  type: 'servicenetworkendpointgroups.networking.gke.io',
  apiVersion: 'networking.gke.io/v1beta1',
};
export const NEG_REQUEST = 'cloud.google.com/neg';
export const NEG_STATUS = 'cloud.google.com/neg-status';

/** What GKE says that it has made for a Service. It says so before the NEGs exist. */
export interface NegStatus {
  /** By the Service's port. */
  names: Map<string, string>;
  zones: string[];
}

/** What a ServiceNetworkEndpointGroup lists. */
export type ListedNeg = { project: string; neg: NegId; isLeaving: boolean };

export function negStatusFrom(written: unknown): NegStatus {
  return {
    names: new Map(Object.entries(textMap(written, 'network_endpoint_groups')).filter(([, name]) => isName(name))),
    zones: texts(written, 'zones[]').filter(isName),
  };
}

export function negStatusOf(annotations: TextMap): NegStatus {
  return negStatusFrom(parseJson(annotations[NEG_STATUS] ?? ''));
}

export function negsOfPort({ names, zones }: NegStatus, port: string): NegId[] {
  return names.has(port) ? zones.map((zone) => `${zone}/${names.get(port)}`) : [];
}

/** The Service asks for NEGs and GKE's answer is missing, as after `kubectl replace`. They may well be serving. */
export function isAwaitingGke(annotations: TextMap): boolean {
  const request = annotations[NEG_REQUEST];
  if (request === undefined || negStatusOf(annotations).names.size > 0) return false;
  const asked = parseJson(request);
  return (
    asked === undefined || at(asked, 'ingress') === true || Object.keys(at(asked, 'exposed_ports') ?? {}).length > 0
  );
}

export function listedNegs(svcneg: unknown): ListedNeg[] {
  return objects(svcneg, 'status.networkEndpointGroups[]').flatMap((entry) => {
    const link = parseNegLink(text(entry, 'selfLink'));
    return link ? { ...link, isLeaving: entry.state === 'TO_BE_DELETED' } : [];
  });
}
