import { unique } from '../../model/collections.ts';
import { at, objects, parseJson, type TextMap, text, textMap, texts } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import { isName, type NegId, parseNegLink, splitId } from './names.ts';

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

/**
 * The Service asks for NEGs, on this port or on any, and GKE's answer is missing, as after `kubectl replace` or an
 * apply of an old export. They may well be serving.
 */
export function isAwaitingGke(annotations: TextMap, port?: string): boolean {
  const request = annotations[NEG_REQUEST];
  if (request === undefined) return false;
  const [asked, { names }] = [parseJson(request), negStatusOf(annotations)];
  const unanswered = Object.keys(at(asked, 'exposed_ports') ?? {}).filter((one) => !names.has(one));
  if (names.size === 0) return asked === undefined || at(asked, 'ingress') === true || unanswered.length > 0;
  return port === undefined ? unanswered.length > 0 : unanswered.includes(port);
}

/** GKE adds an extra subnet's hash to a custom name. It cuts a name of its own to fit that in, but keeps both ends. */
export function mayBeInExtraSubnet(neg: NegId, usualName: string): boolean {
  const { name } = splitId(neg);
  const [, start, end] = /^(k8s1-\w+-).*-[0-9a-f]{6}(-[0-9a-f]{8})$/.exec(name) ?? [];
  if (start && end && usualName.startsWith(start) && usualName.endsWith(end)) return true;
  return /^(.*)-[0-9a-f]{6}$/.exec(name)?.[1] === usualName;
}

/** Whether a Service names this NEG, in any zone or subnet. A custom name in its request outlasts GKE's status. */
export function namesNeg(annotations: TextMap, neg: NegId, port?: string): boolean {
  const { name } = splitId(neg);
  const exposed = at(parseJson(annotations[NEG_REQUEST] ?? ''), 'exposed_ports') ?? {};
  const asked = Object.entries(exposed).map(([key, entry]) => [key, text(entry, 'name')] as const);
  return [...negStatusOf(annotations).names, ...asked].some(
    ([key, one]) => one && (port ?? key) === key && (one === name || mayBeInExtraSubnet(neg, one)),
  );
}

export function listedNegs(svcneg: unknown): ListedNeg[] {
  return objects(svcneg, 'status.networkEndpointGroups[]').flatMap((entry) => {
    const link = parseNegLink(text(entry, 'selfLink'));
    return link ? { ...link, isLeaving: entry.state === 'TO_BE_DELETED' } : [];
  });
}

/** As much of a ServiceNetworkEndpointGroup as bears on a detach. */
export interface Svcneg {
  name: string;
  port: string;
  /** Their UIDs. */
  owners: string[];
  /** The name of the Service that GKE made it for. */
  service: string | undefined;
  negs: ListedNeg[];
  /** GKE leaves out a NEG that Compute failed to show it, which may be serving, and one that is another's. */
  isPartial: boolean;
}

export function parseSvcneg(raw: unknown): Svcneg {
  const name = text(raw, 'metadata.name') ?? '';
  const { 'networking.gke.io/service-port': port = name, 'networking.gke.io/service-name': service } = textMap(
    raw,
    'metadata.labels',
  );
  const isPartial = objects(raw, 'status.conditions[]').some(
    ({ type, status }) => type === 'Initialized' && status === 'False',
  );
  return {
    name,
    port,
    owners: texts(raw, 'metadata.ownerReferences[].uid'),
    service,
    negs: listedNegs(raw),
    isPartial,
  };
}

type Owner = Pick<KubeObject, 'uid' | 'name' | 'annotations'>;

/** A deletion that orphans takes the owner reference away, and leaves GKE's label. */
export function belongsTo({ owners, service }: Svcneg, { uid, name }: Owner): boolean {
  return owners.length > 0 ? owners.includes(uid) : service === name;
}

/** GKE's annotation can go while the NEGs stay attached. The Service's ServiceNetworkEndpointGroups still name them. */
export function withLostNegStatus<T extends Owner>(service: T, svcnegs: Svcneg[]): T {
  const own = svcnegs.filter((svcneg) => belongsTo(svcneg, service));
  // After a NEG is renamed, two share a port. The second stands under its own name, so that it is not lost.
  const isFirstOfPort = (port: string, index: number): boolean =>
    own.findIndex((other) => other.port === port) === index;
  const status = {
    network_endpoint_groups: Object.fromEntries(
      own.map(({ port, name }, index) => [isFirstOfPort(port, index) ? port : name, name]),
    ),
    zones: unique(own.flatMap(({ negs }) => negs.map(({ neg }) => splitId(neg).scope))),
  };
  return { ...service, annotations: { ...service.annotations, [NEG_STATUS]: JSON.stringify(status) } };
}

/** Where GKE's status is lost, each ServiceNetworkEndpointGroup stands in for it singly, as a status would pool their zones. */
export function readingsOf<T extends Owner>(service: T, svcnegs: () => Svcneg[]): T[] {
  if (negStatusOf(service.annotations).names.size > 0) return [service];
  const own = svcnegs().filter((svcneg) => belongsTo(svcneg, service));
  return [service, ...own.map((svcneg) => withLostNegStatus(service, [svcneg]))];
}
