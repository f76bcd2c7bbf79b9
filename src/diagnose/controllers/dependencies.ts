import type { Advice } from '../../model/advice.ts';
import type { Cause, PlainCause } from '../../model/cause.ts';
import { uniqueBy } from '../../model/collections.ts';
import { known } from '../../model/fact.ts';
import type { DependencyRule, FinalizerEntry } from '../../model/finalizer.ts';
import { isObject, text } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import { fullName, splitTypeName, type Target, targetKey } from '../../model/ref.ts';
import { isTerminating } from '../terminating.ts';
import { isPending, type View } from '../view.ts';
import { isCustom } from './names.ts';

const MAX_DEPTH = 12;

/** Conventions that many operators share. */
const USUAL: DependencyRule[] = [
  { type: 'serviceaccounts', field: 'spec.serviceAccountName' },
  { type: 'gatewayclasses.gateway.networking.k8s.io', field: 'spec.gatewayClassName' },
];

/** An object that a cleanup reads. */
export interface Dependency extends Target {
  /** What names it. */
  namedBy: string;
  /** A bare name may be that of something outside the cluster, so it counts only if there is such an object. */
  isGuess?: boolean;
}

function secretsIn(value: unknown, path: string, namespace: string | undefined, depth: number): Dependency[] {
  // What a container reads is for a pod, not for the cleanup.
  if (Array.isArray(value))
    return /containers$/i.test(path) ? [] : value.flatMap((item) => secretsIn(item, path, namespace, depth + 1));
  const isReference = /secret(key)?refs?$/i.test(path);
  if (isReference && typeof value === 'string' && namespace)
    return [{ type: 'secrets', namespace, name: value, namedBy: path, isGuess: true }];
  if (depth > MAX_DEPTH || !isObject(value)) return [];
  const name = isReference && value.optional !== true ? (text(value, 'name') ?? text(value, 'secretName')) : undefined;
  const home = text(value, 'namespace') ?? namespace;
  if (name && home) return [{ type: 'secrets', namespace: home, name, namedBy: path }];
  return Object.entries(value).flatMap(([key, child]) => secretsIn(child, `${path}.${key}`, namespace, depth + 1));
}

/** Crossplane keeps it in the resource's own API group, or in one that this ends with. */
function providerConfigOf(view: View, object: KubeObject): Dependency[] {
  const name = text(object.body, 'spec.providerConfigRef.name');
  if (!name) return [];
  const parts = splitTypeName(object.type).group.split('.');
  const kind = text(object.body, 'spec.providerConfigRef.kind') ?? 'ProviderConfig';
  const type = parts.map((_, index) => view.typeOfKind(parts.slice(index).join('.'), kind)).find(Boolean);
  if (!type) return [];
  const config = {
    type: type.name,
    namespace: type.namespaced ? object.namespace : undefined,
    name,
    namedBy: 'spec.providerConfigRef',
  };
  const spec = known(view.object(config))?.body?.spec;
  return [config, ...secretsIn(spec, `${kind} ${name}: spec`, config.namespace, 0)];
}

export function dependencyBy(
  view: View,
  object: KubeObject,
  { type, field, namespaceField, anyNamespace }: DependencyRule,
): Dependency[] {
  const name = text(object.body, field);
  if (!name) return [];
  const isNamespaced = view.type(type)?.namespaced ?? true;
  const namespace = isNamespaced
    ? ((namespaceField && text(object.body, namespaceField)) ?? object.namespace)
    : undefined;
  if (!anyNamespace) return isNamespaced && !namespace ? [] : [{ type, namespace, name, namedBy: field }];
  const { items, gaps } = view.list({ type, metadataOnly: true });
  return isPending(gaps)
    ? []
    : [{ type, namespace: items.find((found) => found.name === name)?.namespace ?? namespace, name, namedBy: field }];
}

/** What a finalizer's cleanup needs: by the catalog, and for a custom resource by the usual names of fields. */
export function dependenciesOf(view: View, object: KubeObject, entry: FinalizerEntry | undefined): Dependency[] {
  if (entry?.class === 'guard' || entry?.class === 'bookkeeping') return [];
  const rules = [...(entry?.needs ?? []), ...(isCustom(object.type) ? USUAL : [])];
  const secrets = isCustom(object.type)
    ? [...secretsIn(object.body?.spec, 'spec', object.namespace, 0), ...providerConfigOf(view, object)]
    : [];
  return uniqueBy([...rules.flatMap((rule) => dependencyBy(view, object, rule)), ...secrets], targetKey).filter(
    (one) => !one.isGuess || known(view.present.aside.object(one)),
  );
}

export function describeDependency(view: View, { type, namespace, name }: Target): string {
  return fullName({ kind: view.type(type)?.kind ?? type, namespace, name });
}

export function missingDependency(
  object: KubeObject,
  finalizer: string | undefined,
  what: string,
  evidence: string[],
): PlainCause {
  const advice = [{ purpose: `Create ${what} again, in another namespace if its own is terminating` }];
  return {
    code: 'dependency-missing',
    object,
    finalizer,
    problem: `${what} is gone, and the cleanup needs it`,
    evidence,
    advice,
  };
}

function creationOf(view: View, dependency: Dependency): Advice {
  const { type, namespace, name } = dependency;
  const what = describeDependency(view, dependency);
  if (isTerminating(view.aside, namespace))
    return { purpose: `${what} cannot be created again, as its namespace is terminating`, ends: true };
  const isEmpty = type === 'serviceaccounts' && namespace && /^[a-z0-9]/.test(name);
  return {
    purpose: `Create ${what} again`,
    command: isEmpty ? ['kubectl', 'create', 'serviceaccount', name, '-n', namespace] : undefined,
  };
}

export function missingAmong(
  view: View,
  object: KubeObject,
  finalizer: string | undefined,
  dependencies: Dependency[],
): Cause[] {
  return dependencies
    .filter((dependency) => view.object(dependency).state === 'absent')
    .map((dependency) => ({
      ...missingDependency(object, finalizer, describeDependency(view, dependency), [
        `it is named by ${dependency.namedBy}`,
      ]),
      advice: [creationOf(view, dependency)],
    }));
}
