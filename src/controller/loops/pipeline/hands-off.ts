import { cached } from '../../../model/collections.ts';
import { text } from '../../../model/json.ts';
import type { KubeObject } from '../../../model/object.ts';
import { placedLabel } from '../../../model/ref.ts';
import { VOLUMES } from '../../../model/rescue.ts';
import type { ClusterReader } from '../../../model/source.ts';

const HANDS_OFF = 'closeout.dev/hands-off';

function isMarked({ annotations }: KubeObject): boolean {
  return (annotations[HANDS_OFF] ?? 'false') !== 'false';
}

/** Tells why an object is opted out, if it is. Each namespace is read once, so it serves for one observation. */
export function optOutsIn(cluster: ClusterReader): (object: KubeObject) => Promise<string | undefined> {
  const namespaces = new Map<string, ReturnType<ClusterReader['object']>>();
  return async (object) => {
    if (isMarked(object)) return `it has the annotation ${HANDS_OFF}`;
    const name = object.type === VOLUMES ? text(object.body, 'spec.claimRef.namespace') : object.namespace;
    if (name === undefined) return undefined;
    const fact = await cached(namespaces, name, () => cluster.object({ type: 'namespaces', name }));
    if (fact.state === 'unknown') return `its namespace could not be read, and may have the annotation ${HANDS_OFF}`;
    return fact.state === 'present' && isMarked(fact.value)
      ? `its namespace has the annotation ${HANDS_OFF}`
      : undefined;
  };
}

/** A loop that may not touch an object may not remove its resources for another either. */
export async function objectionBySharers(
  sharers: readonly KubeObject[],
  reasonToLeave: (object: KubeObject) => Promise<string | undefined>,
): Promise<string | undefined> {
  for (const sharer of sharers) {
    const reason = await reasonToLeave(sharer);
    if (reason) return `${placedLabel(sharer)} uses the same resources, and ${reason}`;
  }
  return undefined;
}
