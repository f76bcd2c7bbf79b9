import { matchesGlob, unique } from '../../model/collections.ts';
import { known } from '../../model/fact.ts';
import { at, type JsonObject, objects, type TextMap, text, textMap, texts } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import { isRedacted } from '../../model/redaction.ts';
import { fullName } from '../../model/ref.ts';
import { parseSelector, selects } from '../../model/selector.ts';
import { some } from '../../model/words.ts';
import { isTerminating } from '../terminating.ts';
import type { View } from '../view.ts';
import { isCustom } from './names.ts';
import { grantAllows, isForType, rbacOf, roleAllows } from './rbac.ts';
import { accountOf, containersOf, podOf } from './workloads.ts';

/** The usual names of the flags and variables that limit what a controller watches, in the form of a variable. */
const SETTINGS = {
  only: /WATCH(ED|ING)?_?NAMESPACES?$|NAMESPACES?_TO_WATCH$|^(STRIMZI_NAMESPACE|(TARGET_|MANAGED_|ALLOW(ED)?_)?NAMESPACES|(OPERATOR_)?SCOPED?_NAMESPACES?)$/,
  ownAnd: /APPLICATION_NAMESPACES$/,
  except: /(^|_)(DENY|EXCLUDED?|IGNORED?)_NAMESPACES$/,
  all: /WATCH_ALL_NAMESPACES$/,
  labels: /WATCH_(LABEL_)?SELECTORS?$|(RESOURCE_LABELS|RESOURCE_SELECTOR|SHARD_SELECTOR)$/,
} as const;

interface Setting {
  /** As the workload spells it. */
  name: string;
  kind: keyof typeof SETTINGS;
  value: string;
  /** Set if it is a variable whose value stands in the workload itself. */
  container?: string | undefined;
  configMap?: { name: string; key: string } | undefined;
}

/** Why a workload does not watch an object. */
export interface Exclusion {
  /** What it does not watch. */
  what: string;
  evidence: string;
  /** The setting, with the value that would take the object in. */
  widened?: Setting | undefined;
}

function kindOf(name: string): Setting['kind'] | undefined {
  const variable = name
    .replace(/^-+/, '')
    .replace(/([a-z])([A-Z])/g, '$1_$2')
    .replace(/[-.]/g, '_')
    .toUpperCase();
  return (Object.keys(SETTINGS) as Setting['kind'][]).find((kind) => SETTINGS[kind].test(variable));
}

export function isScopeSetting(name: string): boolean {
  return kindOf(name) === 'only';
}

/** Undefined if it cannot be seen, as in a snapshot. */
function dataOf(view: View, { namespace }: KubeObject, name = ''): TextMap | undefined {
  if (view.snapshot.freshness === 'saved') return undefined;
  const fact = view.aside.object({ type: 'configmaps', namespace, name });
  return fact.state === 'unknown' ? undefined : textMap(known(fact)?.body, 'data');
}

function valueIn(view: View, workload: KubeObject, variable: JsonObject): string | undefined {
  if (!variable.valueFrom) return text(variable, 'value') ?? '';
  const reference = at(variable, 'valueFrom.configMapKeyRef');
  if (reference) {
    const data = dataOf(view, workload, text(reference, 'name'));
    return data && (data[text(reference, 'key') ?? ''] ?? '');
  }
  const path = text(variable, 'valueFrom.fieldRef.fieldPath') ?? '';
  const [, annotation] = /^metadata\.annotations\['(.*)'\]$/.exec(path) ?? [];
  if (annotation) return textMap(podOf(workload), 'metadata.annotations')[annotation];
  return path === 'metadata.namespace' ? workload.namespace : undefined;
}

function settingsIn(view: View, workload: KubeObject, container: JsonObject): Setting[] {
  const env = objects(container, 'env[]');
  const variable = (entry: JsonObject): Partial<Setting> & { name: string } => ({
    name: text(entry, 'name') ?? '',
    value: valueIn(view, workload, entry),
    container: entry.valueFrom ? undefined : text(container, 'name'),
    configMap: at(entry, 'valueFrom.configMapKeyRef') as Setting['configMap'],
  });
  const words = [...texts(container, 'command[]'), ...texts(container, 'args[]')];
  const flags = words.flatMap((word, index) => {
    const [, name = '', inline] = /^(--?[\w.-]+)(?:=(.*))?$/s.exec(word) ?? [];
    const next = words[index + 1];
    const value = inline ?? (next?.startsWith('-') === false ? next : 'true');
    // Many a controller is told by this flag where it runs, and not what to watch.
    const isScope = name === '--namespace' && !value.includes('$') && value !== workload.namespace;
    const kind = isScope ? 'only' : kindOf(name);
    const source = kind && env.find((entry) => value === `$(${entry.name})`);
    return kind ? { kind, ...(source ? variable(source) : { name, value }) } : [];
  });
  const variables = env.flatMap((entry) => {
    const kind = kindOf(text(entry, 'name') ?? '');
    return kind ? { kind, ...variable(entry) } : [];
  });
  const shared = texts(container, 'envFrom[].configMapRef.name').flatMap((name) =>
    Object.entries(dataOf(view, workload, name) ?? {}).flatMap(([key, value]) => {
      const kind = kindOf(key);
      return kind ? { kind, name: key, value, configMap: { name, key } } : [];
    }),
  );
  // A flag overrides a variable, which overrides a ConfigMap's.
  return [...flags, ...variables, ...shared]
    .filter((setting, index, all) => all.findIndex(({ kind }) => kind === setting.kind) === index)
    .flatMap(({ value, ...rest }) =>
      value === undefined || isRedacted(value) || value.includes('$') ? [] : { ...rest, value },
    );
}

function isSelected(selector: string, labels: TextMap): boolean {
  try {
    return selects(parseSelector(selector), labels);
  } catch {
    return true;
  }
}

function exclusionBy(setting: Setting, workload: KubeObject, { namespace, labels }: KubeObject): Exclusion | undefined {
  const { name, kind, value } = setting;
  const evidence = `${fullName(workload)} has ${name}=${value || '""'}`;
  if (kind === 'labels')
    return !value || isSelected(value, labels) ? undefined : { what: 'objects with its labels', evidence };
  if (!namespace) return undefined;
  const listed = value.split(/[\s,]+/).filter(Boolean);
  // Some controllers take regular expressions here.
  if (listed.some((pattern) => !/^[\w*-]+$/.test(pattern))) return undefined;
  const isListed = listed.some((pattern) => matchesGlob(pattern, namespace));
  const isOwn = namespace === workload.namespace;
  const isWatched = {
    only: listed.length === 0 || isListed,
    ownAnd: isOwn || isListed,
    except: !isListed,
    all: isOwn || value !== 'false',
  }[kind];
  const others = listed.filter((one) => one !== namespace);
  const wider = kind === 'all' ? 'true' : (kind === 'except' ? others : [...others, namespace]).join(',');
  // One that is given its own namespace is meant to be installed in each.
  const isOnePerNamespace = kind === 'only' && value === workload.namespace && !setting.container && !setting.configMap;
  const widened = isOnePerNamespace ? undefined : { ...setting, value: wider };
  return isWatched ? undefined : { what: `namespace ${namespace}`, evidence, widened };
}

/** Rights in some namespaces alone show what it was installed for. */
function exclusionByRights(view: View, workload: KubeObject, { type, namespace }: KubeObject): Exclusion | undefined {
  const rbac = rbacOf(view, namespace);
  const grants = rbac.grantsOf(accountOf(workload));
  const right = { verb: 'list', type, namespace };
  const homes = unique(
    grants.flatMap(
      ({ role, binding }) => (isForType(role, type) && roleAllows(role, right) && binding.namespace) || [],
    ),
  );
  if (!namespace || !rbac.isComplete || homes.length === 0 || grants.some((grant) => grantAllows(grant, right)))
    return undefined;
  return {
    what: `namespace ${namespace}`,
    evidence: `${fullName(workload)} has rights to ${type} only in ${some(homes)}`,
  };
}

export function exclusionFrom(view: View, workload: KubeObject, object: KubeObject): Exclusion | undefined {
  const settings = view
    .once(`settings|${workload.uid}`, () => containersOf(workload).flatMap((one) => settingsIn(view, workload, one)))
    // An operator finalizes built-in objects for the sake of its own, which may be anywhere.
    .filter(({ kind }) => isCustom(object.type) || kind === 'only');
  const bySetting = settings.map((setting) => exclusionBy(setting, workload, object)).find(Boolean);
  if (bySetting || !isCustom(object.type) || settings.some(({ kind, value }) => kind === 'only' && value))
    return bySetting;
  // A terminating namespace takes its RoleBindings with it.
  if (isTerminating(view.aside, object.namespace)) return undefined;
  return view.once(`by-rights|${workload.uid}|${object.type}|${object.namespace ?? ''}`, () =>
    exclusionByRights(view, workload, object),
  );
}
