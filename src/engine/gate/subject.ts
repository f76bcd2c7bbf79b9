import { isDeepStrictEqual } from 'node:util';
import { isObject } from '../../model/json.ts';
import { isDeleting, type KubeObject } from '../../model/object.ts';
import { TYPES } from '../../model/ref.ts';

/** The content that a decision can rest on. What controllers rewrite all the time is left out, or no step would ever run. */
function contentOf(object: KubeObject): unknown {
  const { metadata: _metadata, status, ...content } = object.body ?? {};
  if (object.type === TYPES.leases) return {};
  if (!isDeleting(object) || !isObject(status)) return content;
  const { conditions: _conditions, ...recorded } = status;
  return { ...content, status: recorded };
}

/** Whether `now` is the object that a decision was made on, in all that could bear on it. */
export function isUnchanged(decided: KubeObject, now: KubeObject): boolean {
  const termsOf = (object: KubeObject): unknown[] => [
    object.uid,
    object.labels,
    object.annotations,
    object.owners,
    // Others may release theirs meanwhile. These two say what becomes of the dependents.
    object.finalizers.filter((name) => name === 'orphan' || name === 'foregroundDeletion'),
    decided.body && contentOf({ ...object, deletedAt: decided.deletedAt }),
  ];
  return isDeepStrictEqual(termsOf(decided), termsOf(now));
}
