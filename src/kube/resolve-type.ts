import { Failure } from '../model/failure.ts';
import { type ResourceType, splitApiVersion, splitTypeName } from '../model/ref.ts';
import type { Discovery } from '../model/snapshot.ts';

const VERSION = /^v\d+((alpha|beta)\d+)?$/;

function isCalled(type: ResourceType, word: string): boolean {
  return [splitTypeName(type.name).resource, type.singular, type.kind.toLowerCase(), ...type.shortNames].includes(word);
}

function inGroup(types: ResourceType[], group: string): ResourceType[] {
  const exact = types.filter((type) => splitTypeName(type.name).group === group);
  return exact.length > 0 || group === ''
    ? exact
    : types.filter((type) => splitTypeName(type.name).group.startsWith(group));
}

function candidates(discovery: Discovery, spelling: string, onlyServed = false): ResourceType[] {
  const [word = '', ...qualifiers] = spelling.toLowerCase().split('.');
  const all = [...discovery.types.values()];
  const named = all.filter((type) => isCalled(type, word));
  // An OpenShift project is a view of its namespace.
  const isProject = !onlyServed && ['project', 'projects'].includes(word) && named.length === 0;
  const found =
    isProject || named.some(({ name }) => name === 'projects.project.openshift.io')
      ? projectsAsNamespaces(all, named, qualifiers)
      : undefined;
  if (found) return found;
  if (qualifiers.length === 0) return named;
  const direct = inGroup(named, qualifiers.join('.'));
  return direct.length === 0 && VERSION.test(qualifiers[0] ?? '')
    ? inGroup(named, qualifiers.slice(1).join('.'))
    : direct;
}

function projectsAsNamespaces(
  all: ResourceType[],
  named: ResourceType[],
  qualifiers: string[],
): ResourceType[] | undefined {
  const isOpenShifts = qualifiers.length === 0 || qualifiers.join('.').endsWith('project.openshift.io');
  if (!isOpenShifts) return undefined;
  const others = qualifiers.length === 0 ? named.filter(({ name }) => name !== 'projects.project.openshift.io') : [];
  return [...all.filter(({ name }) => name === 'namespaces'), ...others];
}

/**
 * Resolves a type as kubectl spells it, in any letter case. An ambiguous name is refused, not guessed.
 * `onlyServed` is for a deletion: off OpenShift, `project` may mean Argo CD's, or a type whose CRD has gone.
 */
export function resolveType(discovery: Discovery, spelling: string, onlyServed = false): ResourceType {
  const found = candidates(discovery, spelling, onlyServed);
  // `service` and `ingress` mean Kubernetes' own, whatever an operator has added beside them.
  const core = found.filter(({ apiVersion }) => splitApiVersion(apiVersion).group === '');
  const builtIn = found.filter(({ apiVersion }) =>
    /^(apps|batch|policy|autoscaling|[a-z.]+\.k8s\.io)\//.test(apiVersion),
  );
  const [type, ...alternatives] = [core, builtIn, found].find((group) => group.length > 0) ?? [];
  if (type && alternatives.length === 0) return type;
  if (type) {
    throw new Failure(
      `The type "${spelling}" is ambiguous.`,
      `Name one of: ${[type, ...alternatives].map(({ name }) => name).join(', ')}`,
    );
  }
  const silent = discovery.gaps.filter(({ reason }) => reason !== 'not-in-file').map(({ resource }) => resource);
  const caveat = silent.length > 0 ? `, though ${silent.join(', ')} did not answer` : '';
  throw new Failure(`There is no resource type "${spelling}"${caveat}.`, 'List the types with: kubectl api-resources');
}

export function isTypeName(discovery: Discovery, spelling: string): boolean {
  return candidates(discovery, spelling).length > 0;
}
