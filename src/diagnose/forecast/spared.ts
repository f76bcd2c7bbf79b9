import { reachable } from '../../model/collections.ts';
import { isDeleting, type KubeObject } from '../../model/object.ts';
import { TYPES } from '../../model/ref.ts';
import { isInCatalog } from '../controllers/inferred-controller.ts';
import { isCustom } from '../controllers/names.ts';
import { WORKLOAD_TYPES } from '../controllers/workloads.ts';
import { isData } from '../data.ts';
import { inFull } from '../examine.ts';
import { contentsOf, dependentsOf } from '../surveys.ts';
import type { View } from '../view.ts';
import { intentOf } from './cleanups.ts';
import type { DeletedSet } from './deleted-set.ts';
import { APPLIERS } from './parents.ts';

/** The object, and what it owns through custom resources. */
function familyOf(view: View, object: KubeObject): KubeObject[] {
  return [...reachable([object], (one) => (isCustom(one.type) ? dependentsOf(view, one).items : []))];
}

/** In full, if an operator has a keep policy for it. */
export function withPolicy(view: View, seen: KubeObject): KubeObject | undefined {
  const object = seen.finalizers.length > 0 || APPLIERS.has(seen.type) ? inFull(view, seen) : undefined;
  return object && intentOf(view, object)?.keep !== undefined ? object : undefined;
}

/**
 * Its dependents are what an operator manages. Those of a Crossplane Provider, say, are the operator itself.
 * Data decides, as a Kafka also runs a topic operator beside its brokers.
 */
function isManager(view: View, owner: KubeObject): boolean {
  const isOperator = (one: KubeObject): boolean =>
    one.type === TYPES.crds || (WORKLOAD_TYPES.includes(one.type) && isInCatalog(view, inFull(view, one) ?? one));
  const under = (one: KubeObject): KubeObject[] => [
    ...dependentsOf(view, one).items,
    ...(one.type === 'namespaces' ? contentsOf(view, one.name).items : []),
  ];
  const hasData = (): boolean => [...reachable([owner], under)].some((one) => isData(view, one));
  return (
    isCustom(owner.type) &&
    view.once(`manager|${owner.uid}`, () => !familyOf(view, owner).some(isOperator) || hasData())
  );
}

/** Whether `--managed=keep` parts a dependent from its owners. One with a keep policy goes, and that keeps its own. */
export function isSpared(view: View, dependent: KubeObject, toDelete: DeletedSet): boolean {
  return (
    !isDeleting(dependent) &&
    dependent.owners.every(({ uid }) => {
      const owner = toDelete.get(uid);
      return owner !== undefined && isManager(view, owner);
    }) &&
    !familyOf(view, dependent).some((one) => withPolicy(view, one))
  );
}

/** The dependents outside the deletion that the garbage collector would take with an object. */
export function sparedBy(view: View, owner: KubeObject, toDelete: DeletedSet): KubeObject[] {
  const dependents = isCustom(owner.type) ? dependentsOf(view, owner).items : [];
  return dependents.filter((one) => !toDelete.has(one.uid) && isSpared(view, one, toDelete));
}
