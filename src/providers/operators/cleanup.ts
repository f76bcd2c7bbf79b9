import type { ObjectSubject } from '../../model/cleanup.ts';
import type { WholeObject } from '../../model/object.ts';
import type { Answer, Cleanup, ProviderContext } from '../contract.ts';
import type { Reads } from '../reads.ts';
import { unknownFrom } from '../unknown.ts';
import { verifying } from '../verifying.ts';
import { type Operator, type Policy, resourceOf } from './operator.ts';

/** Asks the cloud about a resource that no policy is known to keep. */
type LookUp = (reads: Reads, object: WholeObject) => Promise<Answer>;

/** Shows that nothing is owed to an operator's finalizer. It has no removal: closeout never deletes for these. */
export function operatorCleanup(
  context: ProviderContext<unknown>,
  operator: Operator,
  lookUp?: LookUp,
): Cleanup<ObjectSubject> {
  const failed = (error: unknown): Extract<Answer, { state: 'unknown' }> => unknownFrom('its policy', error);
  return verifying(context, async (reads, object, finalizer) => {
    const { effect, because } = await operator
      .policyOf(object, reads)
      .catch((error): Policy => ({ effect: 'unknown', because: `its policy is unknown: ${failed(error).reason}` }));
    const spared = (await operator.leftBehindBy?.(object, reads)) ?? [];
    // A resource that is gone is gone under any policy.
    if (effect !== 'keep') return lookUp?.(reads, object) ?? { state: 'unknown', reason: because, spared };
    const objection = await operator.objectionTo?.(object, reads, finalizer).catch(failed);
    if (objection) return { ...objection, spared, state: 'unknown', reason: `${because}, but ${objection.reason}` };
    const kept = { ...resourceOf(operator, object), reason: because };
    return { state: 'retained', policy: because, spared: [kept, ...spared] };
  });
}
