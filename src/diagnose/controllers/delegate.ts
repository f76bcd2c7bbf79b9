import type { Account } from '../../model/need.ts';
import type { KubeObject } from '../../model/object.ts';
import { hasEnded } from '../../model/pod.ts';
import { label, type Ref, targetKey } from '../../model/ref.ts';
import { referencesOf, targetOf } from '../references.ts';
import type { View } from '../view.ts';
import { isForType, letsUpdate, rbacOf } from './rbac.ts';
import { workloadIndex } from './workload-index.ts';
import { accountName, accountOf } from './workloads.ts';

/** The pods to which an operator leaves its work on an object, as a database's own pods drop what is in it. */
export interface Delegate {
  /** What the object refers to, and the pods are made for. */
  parent: Pick<Ref, 'kind' | 'name'>;
  account: Account;
  /** None while the parent is stopped. */
  pods: KubeObject[];
  evidence: string;
}

/** The sign is a binding that the parent owns, and that lets bare pods write the status of the object's type. */
export function delegateFor({ aside: view }: View, object: KubeObject): Delegate | undefined {
  const { type, namespace } = object;
  const references = referencesOf(view, object).map(targetKey);
  if (references.length === 0 || !namespace) return undefined;
  const grants = view.once(`delegated|${type}|${namespace}`, () =>
    rbacOf(view, namespace).grants.filter(
      ({ account, binding, role }) =>
        binding.namespace === namespace &&
        account.namespace === namespace &&
        isForType(role, type) &&
        letsUpdate(role, type) &&
        letsUpdate(role, type, 'status') &&
        workloadIndex(view).runningAs(account).length === 0,
    ),
  );
  for (const { account, binding } of grants) {
    const parent = binding.owners.find((owner) => {
      const target = targetOf(view, owner, namespace);
      return target && references.includes(targetKey(target));
    });
    if (!parent) continue;
    const { items, gaps } = view.list({ type: 'pods', namespace });
    if (gaps.length > 0) return undefined;
    const pods = items.filter((pod) => !hasEnded(pod) && accountOf(pod).name === account.name);
    const evidence = `ServiceAccount ${accountName(account)} was made for ${label(parent)}, and may update ${type}`;
    return { parent, account, pods, evidence };
  }
  return undefined;
}
