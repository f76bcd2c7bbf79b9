import { isControllerCause } from '../model/cause.ts';
import type { Change } from '../model/change.ts';
import { uniqueBy } from '../model/collections.ts';
import type { Finding } from '../model/diagnosis.ts';
import { isDeleting, type KubeObject } from '../model/object.ts';
import { obstaclesTo } from './admission.ts';
import { combined } from './explanation.ts';
import { explainFinalizer } from './finalizer.ts';
import { explainNamespace } from './namespace.ts';
import type { View } from './view.ts';

export interface Examination {
  finding: Finding;
  /** The objects that it waits for. */
  next: KubeObject[];
}

/** The whole object, where a survey gave only its metadata. Undefined if it has gone since, or is not read yet. */
function inFull(view: View, seen: KubeObject): KubeObject | undefined {
  if (seen.body) return seen;
  const fact = view.object(seen);
  if (fact.state === 'unknown') return fact.gap.reason === 'pending' ? undefined : seen;
  return fact.state === 'present' && fact.value.uid === seen.uid ? fact.value : undefined;
}

/** Why one object is still there. Undefined if nothing holds it. */
export function examine(view: View, seen: KubeObject): Examination | undefined {
  const object = isDeleting(seen) || seen.finalizers.length > 0 ? inFull(view, seen) : undefined;
  if (!object) return undefined;
  const { causes, waits } = combined([
    ...object.finalizers.map((finalizer) => explainFinalizer(view, object, finalizer)),
    ...(object.type === 'namespaces' ? [explainNamespace(view, object)] : []),
  ]);
  const changes = object.finalizers.map((finalizer): Change => ({ op: 'release', object, finalizer }));
  const owesCleanup =
    view.options.providers && causes.some((cause) => isControllerCause(cause) && cause.debt.kind === 'external');
  const obstacles = changes.map((change) => obstaclesTo(view, change, owesCleanup));
  const guards = uniqueBy(
    obstacles.flatMap(({ causes }) => causes),
    (cause) => ('webhook' in cause ? `${cause.guard?.uid}|${cause.webhook}` : `${cause.code}|${cause.finalizer}`),
  );
  return {
    finding: {
      object,
      waits: waits.map(({ finalizer, on }) => ({ finalizer, on: on.uid })),
      causes: [...causes, ...guards],
      rejections: obstacles.flatMap(({ rejections }) => rejections),
    },
    next: waits.map(({ on }) => on),
  };
}
