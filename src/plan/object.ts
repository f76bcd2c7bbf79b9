import { type Cause, isControllerCause } from '../model/cause.ts';
import type { Finding } from '../model/diagnosis.ts';
import { isDeleting, isWhole } from '../model/object.ts';
import { argumentsFor, placedLabel } from '../model/ref.ts';
import { type Consent, releasedBy, type Step } from '../model/step.ts';
import { type Admitted, admitted } from './admission.ts';
import { withCollected } from './cascade.ts';
import { consentFor } from './consent.ts';
import { onceEmpty } from './namespace.ts';
import { remedyFor } from './remedies.ts';
import { abandonStep, merged, type Remedy } from './remedy.ts';
import { unlessUninstall, withoutExemptedDeletes } from './terminating-crd.ts';
import { withTouch } from './touch.ts';

/** The user's word covers any finalizer, also one whose controller is not the cause. */
function abandonments({ object, entries, causes, stakes }: Finding, consent: Consent): Step[] {
  // Even when `orphan` is abandoned, the dependents that can be seen are detached first.
  const planned = ['orphan', ...causes.filter(isControllerCause).map(({ finalizer }) => finalizer)];
  return object.finalizers
    .filter((finalizer) => consent.abandon.includes(finalizer) && !planned.includes(finalizer))
    .map((finalizer) =>
      abandonStep({ op: 'release', object, finalizer }, [
        { text: entries.get(finalizer)?.loses ?? finalizer },
        ...(stakes?.get(finalizer) ?? []),
      ]),
    );
}

function remediesOf(finding: Finding, consent: Consent): Remedy[] {
  const abandoned = abandonments(finding, consent);
  const isAbandoned = ({ finalizer }: Cause): boolean => abandoned.some((step) => releasedBy(step) === finalizer);
  const isInUse = ({ finalizer }: Cause): boolean =>
    !consent.abandon.includes(finalizer ?? '') &&
    finding.causes.some(
      (other) => other.finalizer === finalizer && ['in-use', 'eviction-blocked'].includes(other.code),
    );
  // A provider's `unknown` already says what it misses.
  const isToldByProvider = ({ code, finalizer }: Cause): boolean =>
    code === 'dependency-missing' &&
    finding.causes.some(
      (other) => isControllerCause(other) && other.finalizer === finalizer && other.pending.kind === 'external',
    );
  const remedyOf = (cause: Cause): Remedy => {
    const [remedy, { finalizer }] = [remedyFor(cause, consent), cause];
    const allowed = finalizer ? unlessUninstall(remedy, { ...finding, finalizer }, consent) : remedy;
    return isControllerCause(cause) ? withTouch(allowed, cause, finding, consent) : allowed;
  };
  const each = finding.causes
    .filter((cause) => !isAbandoned(cause) && !isToldByProvider(cause) && !(isControllerCause(cause) && isInUse(cause)))
    .map((cause) => ({ cause, remedy: remedyOf(cause) }));
  // Where one cause has a way to release a finalizer, another's refusal of the same one is moot.
  const released = new Set(each.flatMap(({ remedy }) => remedy.steps?.map(releasedBy) ?? []));
  const isMoot = ({ cause, remedy }: (typeof each)[number]): boolean =>
    cause.finalizer !== undefined && released.has(cause.finalizer) && !remedy.steps?.some(releasedBy);
  return [{ steps: abandoned }, ...each.filter((one) => !isMoot(one)).map(({ remedy }) => remedy)];
}

/** One release at a time, with an observation between: the loss of one finalizer can set another's controller going. */
function inTurn(steps: Step[]): Step[] {
  const isBlocked = (step: Step): number => Number(step.after.length > 0 || step.later === true);
  const releases = steps.filter(releasedBy).sort((a, b) => isBlocked(a) - isBlocked(b));
  return steps.map((step) => {
    const earlier = releases[releases.indexOf(step) - 1];
    return earlier && earlier.id !== step.id && !isBlocked(earlier)
      ? { ...step, after: [...step.after, earlier.id] }
      : step;
  });
}

function knockOnEffects({ object, entries }: Finding, steps: Step[]): string[] {
  const released = steps.flatMap((step) => releasedBy(step) ?? []);
  return [...entries].flatMap(([finalizer, entry]) =>
    entry?.deletesOnceAlone && released.length > 0 && !released.includes(finalizer)
      ? `Releasing ${released.join(', ')} from ${placedLabel(object)} lets the controller of ${finalizer} delete ${entry.deletesOnceAlone}.`
      : [],
  );
}

/** Metadata shows neither what a finalizer stands for, nor what the journal has to keep. */
function unread({ object }: Finding): Admitted {
  const advice = [{ purpose: 'See why', command: ['kubectl', 'get', ...argumentsFor(object)] }];
  const reason = 'only its metadata could be read, so nothing is done for it';
  return { remedy: { refusals: [{ object, reason, advice }] }, toExempt: [] };
}

export function planObject(finding: Finding, given: Consent): Admitted {
  if (!isWhole(finding.object) && finding.object.finalizers.length > 0) return unread(finding);
  const consent = consentFor(
    given,
    [finding, ...finding.causes].map(({ object }) => object.uid),
  );
  const remedies = remediesOf(finding, consent);
  const all = merged(remedies);
  const remedy: Remedy = {
    ...all,
    steps: inTurn(all.steps),
    refusals: all.refusals.map((refusal) => withCollected(refusal, finding)),
    warnings: [...all.warnings, ...knockOnEffects(finding, all.steps)],
    expectsWrite: remedies.some(({ expectsWrite }) => expectsWrite),
  };
  const planned = admitted(finding, onceEmpty(remedy, finding, consent), consent);
  if (isDeleting(finding.object)) return withoutExemptedDeletes(planned, finding, consent);
  // Its turn has not come. Nothing is cleaned up for a live object.
  const steps = planned.remedy.steps?.map((step) => ({ ...step, later: true }));
  return { ...planned, remedy: { ...planned.remedy, waits: [], steps } };
}
