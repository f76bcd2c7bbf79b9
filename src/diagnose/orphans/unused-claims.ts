import { groupBy } from '../../model/collections.ts';
import type { Listing } from '../../model/fact.ts';
import { texts } from '../../model/json.ts';
import { isDeleting, type KubeObject } from '../../model/object.ts';
import type { View } from '../view.ts';
import { mayBeInstalled, podsAndMakers } from './in-use.ts';
import type { Leftover } from './leftovers.ts';

const POD_SPECS = ['spec', 'spec.template.spec', 'spec.jobTemplate.spec.template.spec'];

/** A workload counts even with no pod, and a StatefulSet keeps the claims of the replicas that it had. */
function usesAmong(users: readonly KubeObject[]): (claim: KubeObject) => boolean {
  const named = new Set(
    users.flatMap(({ body }) =>
      POD_SPECS.flatMap((spec) => texts(body, `${spec}.volumes[].persistentVolumeClaim.claimName`)),
    ),
  );
  const prefixes = new Set(
    users.flatMap(({ body, name }) =>
      texts(body, 'spec.volumeClaimTemplates[].metadata.name').map((template) => `${template}-${name}`),
    ),
  );
  return ({ name }) => named.has(name) || prefixes.has(name.replace(/-\d+$/, ''));
}

/** Claims that nothing owns, mounts or would mount. A new one is waiting for its first pod. */
export function unusedClaims(view: View, { items }: Listing, olderThan: number): Leftover[] {
  const unowned = items.filter(
    (object) =>
      object.type === 'persistentvolumeclaims' &&
      object.owners.length === 0 &&
      !isDeleting(object) &&
      view.now - (object.createdAt ?? view.now) >= olderThan,
  );
  return [...groupBy(unowned, ({ namespace = '' }) => namespace)].flatMap(([namespace, claims]) => {
    const users = podsAndMakers(view, namespace);
    if (users.gaps.length > 0) return [];
    const isUsed = usesAmong(users.items);
    return claims
      .filter((claim) => !isUsed(claim) && !mayBeInstalled(view, claim))
      .map(
        (object): Leftover => ({
          code: 'unused-claim',
          object,
          reason: 'it has no owner, and no pod or workload uses it',
        }),
      );
  });
}
