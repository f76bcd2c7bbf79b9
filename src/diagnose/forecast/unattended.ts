import { groupBy, unique } from '../../model/collections.ts';
import type { Effect } from '../../model/forecast.ts';
import { objects } from '../../model/json.ts';
import { isDeleting, type KubeObject } from '../../model/object.ts';
import { label, TYPES, type TypeName } from '../../model/ref.ts';
import { some } from '../../model/words.ts';
import { isCustom } from '../controllers/names.ts';
import { isForType, letsUpdate, rbacOf, workloadsWithRights } from '../controllers/rbac.ts';
import { accountOf, WORKLOAD_TYPES } from '../controllers/workloads.ts';
import type { View } from '../view.ts';
import { statusFor } from './cleanups.ts';
import { type DeletedSet, typesDeleted } from './deleted-set.ts';
import { foreignFinalizers } from './needs.ts';

/** One of these has an operator only if it was given an address. */
const BALANCED: TypeName[] = ['services', TYPES.ingresses];

function instances(view: View, type: TypeName): readonly KubeObject[] {
  return BALANCED.includes(type)
    ? view.list({ type }).items.filter(({ body }) => objects(body, 'status.loadBalancer.ingress[]').length > 0)
    : view.list({ type, metadataOnly: true }).items;
}

/** Objects that stay while their operator goes. Many workloads may write a type, but its operator writes the status. */
export function unattended({ aside: view }: View, toDelete: DeletedSet, breakages: readonly Effect[]): Effect[] {
  if (![...toDelete.values()].some(({ type }) => WORKLOAD_TYPES.includes(type))) return [];
  const rbac = rbacOf(view);
  const workloads = workloadsWithRights(view, rbac);
  const going = workloads.filter(({ uid }) => toDelete.has(uid));
  const staying = workloads.filter(({ uid }) => !toDelete.has(uid));
  const operates = (workload: KubeObject, type: TypeName): boolean =>
    rbac.grantsOf(accountOf(workload)).some(({ role }) => isForType(role, type) && letsUpdate(role, type, 'status'));
  const crds = typesDeleted(toDelete);
  const said = new Set(breakages.flatMap((one) => one.objects.map(({ uid }) => uid)));
  const left = [...view.snapshot.discovery.types.keys()]
    .filter((type) => (isCustom(type) || BALANCED.includes(type)) && !crds.has(type))
    .flatMap((type) => {
      const operators = some(going.filter((one) => operates(one, type)).map(label));
      if (!operators || staying.some((one) => operates(one, type))) return [];
      return instances(view, type)
        .filter((object) => !toDelete.has(object.uid) && !said.has(object.uid) && !isDeleting(object))
        .map((object) => ({ object, operators }));
    });
  return [...groupBy(left, ({ operators }) => operators)].map(([operators, group]) => ({
    kind: 'note',
    code: 'operator-lost',
    summary: `these stay, and lose their operator, ${operators}`,
    objects: group.map(({ object }) => object),
  }));
}

/** Objects whose controller has left no trace. On a managed control plane that is usual, so it is no hang. */
export function withUnseenController({ aside: view }: View, toDelete: DeletedSet): Effect[] {
  const unseen = [...toDelete.values()].flatMap((object) =>
    foreignFinalizers(view, object).flatMap((finalizer) => {
      const status = statusFor(view, object, finalizer);
      return status?.state === 'elsewhere' && !status.isSeen && !status.hasLapsed
        ? { object, name: status.controller.name }
        : [];
    }),
  );
  return [...groupBy(unseen, ({ name }) => name)].map(([name, group]) => ({
    kind: 'note',
    code: 'controller-unseen',
    summary: `these hang unless ${name} runs outside the cluster, where closeout cannot see it`,
    objects: unique(group.map(({ object }) => object)),
  }));
}
