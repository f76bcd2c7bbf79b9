import { isDeleting, type KubeObject } from '../model/object.ts';
import { counted } from '../model/words.ts';
import { combined, type Explanation, inProgress, NOTHING, waitingFor } from './explanation.ts';
import { contentsOf } from './surveys.ts';
import type { View } from './view.ts';

/** A namespace waits for its contents. Its conditions can be false, so the objects are read instead. */
export function explainNamespace(view: View, namespace: KubeObject): Explanation {
  const { items, gaps } = contentsOf(view, namespace.name);
  const untouched = items.filter((object) => !isDeleting(object));
  // Pods go first, and nothing else is touched while one remains.
  const isHeldByPods = items.some((object) => object.type === 'pods' && isDeleting(object));
  const isAtWork = (untouched.length > 0 && !isHeldByPods) || items.length + gaps.length === 0;
  const left = untouched.length > 0 ? `${counted(untouched.length, 'object')} still to be deleted` : 'it is empty';
  return combined([
    waitingFor(items),
    isAtWork ? inProgress(namespace, 'kubernetes', 'the namespace controller is at work', [left]) : NOTHING,
  ]);
}
