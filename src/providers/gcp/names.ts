export const PROJECT_ID = /^([a-z0-9][-a-z0-9.]*:)?[a-z][-a-z0-9]*$/;

/** A zonal network endpoint group: `ZONE/NAME`. */
export type NegId = string;
/** A backend service: `global/NAME` or `REGION/NAME`. */
export type BackendServiceId = string;

const NAME = /^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$/;

export function isName(name: unknown): name is string {
  return typeof name === 'string' && NAME.test(name);
}

export function isProject(project: string): boolean {
  return PROJECT_ID.test(project);
}

/** An empty part would turn a get into a list, and a dotted one would lead elsewhere. */
export function isId(id: string): boolean {
  const parts = id.split('/');
  return parts.length === 2 && parts.every(isName);
}

export function splitId(id: string): { scope: string; name: string } {
  const [scope = '', name = ''] = id.split('/');
  if (!isId(id)) throw new Error(`"${id}" cannot name a Compute resource`);
  return { scope, name };
}

export function negPath(neg: NegId): string {
  const { scope, name } = splitId(neg);
  return `zones/${scope}/networkEndpointGroups/${name}`;
}

export function backendServicePath(id: BackendServiceId): string {
  const { scope, name } = splitId(id);
  return `${scope === 'global' ? 'global' : `regions/${scope}`}/backendServices/${name}`;
}

/** Spelled as autoneg spells it, as autoneg compares these as plain strings. */
export function negLink(project: string, neg: NegId): string {
  return `https://www.googleapis.com/compute/v1/projects/${project}/${negPath(neg)}`;
}

/** Links differ in host and API version, so they are compared by their parts. */
export function parseNegLink(link: string | undefined): { project: string; neg: NegId } | undefined {
  const [, project, zone, name] =
    /projects\/([^/]+)\/zones\/([^/]+)\/networkEndpointGroups\/([^/]+)$/.exec(link ?? '') ?? [];
  return project && isProject(project) && isId(`${zone}/${name}`) ? { project, neg: `${zone}/${name}` } : undefined;
}

export function negsNamedIn(message: string): NegId[] {
  return [...message.matchAll(/zones\/([-a-z0-9]+)\/networkEndpointGroups\/([-a-z0-9]+)/g)].map(
    ([, zone, name]) => `${zone}/${name}`,
  );
}
