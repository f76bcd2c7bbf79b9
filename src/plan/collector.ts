import type { CollectorCause } from '../model/cause.ts';
import type { Change } from '../model/change.ts';
import { describeGap } from '../model/fact.ts';
import type { Consent, Step } from '../model/step.ts';
import { some } from '../model/words.ts';
import { changeStep, type Remedy } from './remedy.ts';

const REASONS = {
  'collector-idle': 'nothing is left to wait for',
  'owner-cycle': 'this breaks the cycle of owners',
  'dependents-recreated': 'its dependents are collected once it is gone',
};

function reasonFor(change: Change, finalizer: string | undefined): string {
  if (change.op !== 'disown') return finalizer ? 'its owner is being deleted' : 'nothing uses it';
  return change.object.owners.length > 1
    ? 'it is to outlast this owner, and goes only with one that it still names'
    : 'it is to outlast its owner';
}

/** Does what the garbage collector would have done. A second DELETE is never used for it: that would drop `orphan`. */
export function remedyCollector(
  { code, object, finalizer, first, mayRelease, gaps }: CollectorCause,
  consent: Consent,
): Remedy {
  const steps: Step[] = [];
  for (const [index, change] of first.entries()) {
    // An object's references go in the given order.
    const earlier = first[index - 1]?.object === change.object ? steps.slice(-1) : [];
    steps.push(
      changeStep(change, reasonFor(change, finalizer), {
        grounds: finalizer ? { object, finalizer } : undefined,
        after: earlier.map(({ id }) => id),
      }),
    );
  }
  if (!mayRelease || !finalizer) return { steps };
  const mayLeak = gaps.length > 0 ? ['any dependent that could not be listed'] : undefined;
  if (mayLeak && !consent.abandon.includes(finalizer)) {
    const risk =
      finalizer === 'orphan'
        ? 'dependents that could not be listed are deleted, not orphaned'
        : 'it may be deleted before a dependent that could not be listed';
    const reason = `it may have dependents in what could not be listed: ${some(gaps.map(describeGap))}`;
    return {
      refusals: [
        { object, reason, gaps, consent: { flag: 'abandon', name: finalizer, risk }, mayEndSince: object.deletedAt },
      ],
    };
  }
  return {
    steps: [
      ...steps,
      changeStep({ op: 'release', object, finalizer }, REASONS[code], { after: steps.map(({ id }) => id), mayLeak }),
    ],
  };
}
