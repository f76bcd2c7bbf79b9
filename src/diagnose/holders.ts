import type { Cause } from '../model/cause.ts';
import { indexBy, uniqueBy } from '../model/collections.ts';
import { gapsOf, joinListings, known, type Listing, type Unseen } from '../model/fact.ts';
import type { FinalizerEntry, HolderRule } from '../model/finalizer.ts';
import { isObject, text } from '../model/json.ts';
import type { ListQuery } from '../model/need.ts';
import { isDeleting, type KubeObject } from '../model/object.ts';
import { hasEnded } from '../model/pod.ts';
import { argumentsFor, placedLabel } from '../model/ref.ts';
import { COPIES, RESCUE_PENDING, rescueCommand } from '../model/rescue.ts';
import { some } from '../model/words.ts';
import { entryFor } from './finalizer-owner.ts';
import { isLosingItsOwners } from './owners.ts';
import { referredTo } from './references.ts';
import { mayBeRescued, savedAmong } from './rescue/saved-objects.ts';
import { isTerminating } from './terminating.ts';
import type { View } from './view.ts';

/** A list is entered with or without `[]`, and a key may have dots, as a label's does. */
function reached(value: unknown, keys: readonly string[]): unknown[] {
  if (Array.isArray(value)) return value.flatMap((item) => reached(item, keys));
  if (keys.length === 0) return value === undefined || value === null ? [] : [value];
  if (!isObject(value)) return [];
  return keys.flatMap((_, index) => {
    const key = keys.slice(0, index + 1).join('.');
    return Object.hasOwn(value, key) ? reached(value[key], keys.slice(index + 1)) : [];
  });
}

function foundAt({ body }: KubeObject, field: string): unknown[] {
  return reached(body, field.replaceAll('[]', '').split('.'));
}

function valuesAt(object: KubeObject, field: string): string[] {
  return foundAt(object, field).map(String);
}

function referencesAt(holder: KubeObject, field: string): string[] {
  return foundAt(holder, field).map((one) => `${text(one, 'namespace') ?? holder.namespace}/${text(one, 'name')}`);
}

function noValueAt(object: KubeObject, field: string): Listing {
  return { items: [], gaps: [{ resource: `a value at ${field} of ${placedLabel(object)}`, reason: 'unreadable' }] };
}

function meets(object: KubeObject, where: HolderRule['where'] = {}): boolean {
  return Object.entries(where).every(([field, wanted]) => {
    const found = valuesAt(object, field);
    if (wanted === '*') return found.some(Boolean);
    return wanted.startsWith('!') ? !found.includes(wanted.slice(1)) : found.includes(wanted);
  });
}

/** A key that no object has may be misspelt. Only the schema can show that it is merely not set. */
function unverifiedAbout(view: View, { type, field, where = {} }: HolderRule, items: readonly KubeObject[]): Unseen[] {
  const [first] = items;
  if (!first) return [];
  const { apiVersion, kind } = first;
  const isUnset = (path: string): boolean => items.every((item) => foundAt(item, path).length === 0);
  return [field ?? [], Object.keys(where).filter((path) => !where[path]?.startsWith('!'))]
    .flat()
    .filter(isUnset)
    .flatMap((path): Unseen[] => {
      const fact = view.hasField({ apiVersion, kind, field: path });
      if (fact.state === 'unknown') return [fact.gap];
      // A file has no schema, and justifies no write.
      if (fact.state === 'absent' || fact.value) return [];
      return [{ resource: `${path}, which no ${kind} sets and the schema of ${type} lacks`, reason: 'unreadable' }];
    });
}

/** With those that a rescue will create again. A scan justifies no write, and spends no request on them. */
function candidatesIn(view: View, query: ListQuery): Listing {
  const listing = view.list(query);
  if (!mayBeRescued(query.type) || view.snapshot.freshness === 'cached') return listing;
  return view.once(`with-rescued|${query.type}|${query.namespace ?? ''}`, () => {
    const { items, gaps } = savedAmong(view.aside.list(COPIES), query);
    // Nothing can be created in a namespace that is being deleted.
    return joinListings([listing, { items: items.filter(({ namespace }) => !isTerminating(view, namespace)), gaps }]);
  });
}

function holdersBy(view: View, object: KubeObject, rule: HolderRule): Listing {
  const { type, field, equals = 'metadata.name', where, anyNamespace, unresolved, isUsers } = rule;
  if (unresolved) return { items: [], gaps: [{ resource: type, reason: 'failed', detail: unresolved }] };
  if (rule.isDeletedWithIt && view.options.isForecast && !isDeleting(known(view.present.object(object)) ?? object))
    return { items: [], gaps: [] };
  const wanted = valuesAt(object, equals);
  if (isUsers && field && object.body && foundAt(object, equals).every(isObject)) return noValueAt(object, equals);
  if (field && wanted.length === 0) return { items: [], gaps: [] };
  const namespace = anyNamespace || view.type(type)?.namespaced === false ? undefined : object.namespace;
  const { items, gaps: unlisted } = candidatesIn(view, { type, namespace });
  const unverified = isUsers
    ? view.once(`unverified|${namespace ?? ''}|${JSON.stringify(rule)}`, () => unverifiedAbout(view, rule, items))
    : [];
  const gaps = [...unlisted, ...unverified];
  if (!field) return { items: items.filter((holder) => meets(holder, where)), gaps };
  // A path that stops short of a value can match no name.
  const odd =
    isUsers &&
    view.once(`odd-holder|${type}|${namespace ?? ''}|${field}`, () =>
      items.filter((holder) => foundAt(holder, field).some(isObject)),
    )[0];
  if (odd) return noValueAt(odd, field);
  const index = view.once(`holders|${type}|${namespace ?? ''}|${field}`, () =>
    indexBy(items, (holder) => (rule.isReference ? referencesAt(holder, field) : valuesAt(holder, field))),
  );
  const keys = rule.isReference ? wanted.map((name) => `${object.namespace}/${name}`) : wanted;
  return {
    items: keys.flatMap(index).filter((holder) => meets(holder, where)),
    gaps,
  };
}

function awaitedAt(view: View, object: KubeObject, field: string): Listing {
  const fact = referredTo(view, object, field);
  return { items: [known(fact) ?? []].flat().filter(isDeleting), gaps: gapsOf(fact) };
}

/** The objects that must go before a finalizer can. */
export function holdersOf(view: View, object: KubeObject, entry: FinalizerEntry | undefined): Listing {
  const { items, gaps } = joinListings([
    ...(entry?.heldBy ?? []).map((rule) => holdersBy(view, object, rule)),
    ...(entry?.waitsFor ?? []).map((field) => awaitedAt(view, object, field)),
  ]);
  return { items: uniqueBy(items, ({ uid }) => uid), gaps };
}

/** Its holders, and the pods that will hold it once they are scheduled. */
export function usersOf(view: View, object: KubeObject): Listing {
  const rules = object.finalizers.flatMap((finalizer) => entryFor(view, object, finalizer)?.heldBy ?? []);
  return joinListings(
    rules.map((rule) => {
      const { 'spec.nodeName': _scheduled, ...where } = rule.where ?? {};
      return holdersBy(view, object, { ...rule, where });
    }),
  );
}

/** Holders that nobody has deleted. */
export function inUse(view: View, object: KubeObject, finalizer: string, holders: readonly KubeObject[]): Cause[] {
  // In the second wave, a holder goes with the namespace just as the object does.
  const live = holders.filter(
    (holder) => !isDeleting(holder) && (isDeleting(object) || !isTerminating(view, holder.namespace)),
  );
  if (live.length === 0) return [];
  const isDeletedWithIt = ({ type }: KubeObject): boolean =>
    entryFor(view, object, finalizer)?.heldBy?.some((rule) => rule.isDeletedWithIt && rule.type === type) ?? false;
  const isRescued = ({ annotations }: KubeObject): boolean => RESCUE_PENDING in annotations;
  const state = (holder: KubeObject): string => {
    if (isRescued(holder)) return 'is being rescued';
    return hasEnded(holder) ? 'has finished, but still counts as a user until it is deleted' : 'is not being deleted';
  };
  return [
    {
      code: 'in-use',
      object,
      finalizer,
      problem: `it is in use by ${some(live.map(placedLabel))}`,
      evidence: live.slice(0, 3).map((holder) => `${placedLabel(holder)} ${state(holder)}`),
      advice: live.slice(0, 3).map((holder) =>
        isRescued(holder)
          ? { purpose: 'Complete that rescue', command: rescueCommand(holder) }
          : {
              purpose: 'If it is no longer needed, delete what uses it',
              command: ['kubectl', 'delete', ...argumentsFor(holder)],
            },
      ),
      mayPass: live.every(
        (holder) => isDeletedWithIt(holder) || isLosingItsOwners(view, holder) || isTerminating(view, holder.namespace),
      ),
    },
  ];
}
