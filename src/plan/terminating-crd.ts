import type { Finding, UninstallSign } from '../model/diagnosis.ts';
import type { KubeObject } from '../model/object.ts';
import { placedLabel, TYPES } from '../model/ref.ts';
import { type Consent, isDestructive, type Refusal, type Step } from '../model/step.ts';
import type { Admitted } from './admission.ts';
import type { Remedy } from './remedy.ts';

const FOREGROUND = 'foregroundDeletion';

/** The finalizer that a remedy is for. */
interface Owed {
  object: KubeObject;
  finalizer: string;
  isReleased?: boolean | undefined;
  uninstall?: UninstallSign[] | undefined;
}

function isToDelete(crd: string, { deleted = [] }: Consent): boolean {
  return deleted.some(({ type, name }) => type === TYPES.crds && name === crd);
}

function hasConsent({ object, finalizer, uninstall = [] }: Owed, consent: Consent): boolean {
  if (consent.takeOver.includes(finalizer)) return true;
  const isTarget = ({ uid, type }: KubeObject): boolean =>
    consent.deleted?.some((target) => target.uid === uid) || isToDelete(type, consent);
  if (uninstall.length === 0) return isTarget(object);
  return uninstall.every((sign) => isTarget(sign.object) || isToDelete(sign.crd, consent));
}

const riskOf = (finalizer: string): string =>
  `closeout removes what ${finalizer} stands for, though it may have been meant to outlive the CRD`;

function refusalOf({ object, finalizer, isReleased }: Owed, uninstall: string): Refusal {
  return {
    object,
    reason: `${uninstall}, so closeout removes nothing for it`,
    consent: { flag: 'takeOver', name: finalizer, risk: riskOf(finalizer) },
    // Without foregroundDeletion, the dependents are collected all the same.
    advice:
      isReleased || finalizer === FOREGROUND
        ? []
        : [{ purpose: 'To leave its resources, and only remove the finalizer', flags: ['--abandon', finalizer] }],
  };
}

/** Mere records hold nothing up, so they stay and the rest goes ahead. */
function withoutRecords(remedy: Remedy, records: Step[], uninstall: string): Remedy {
  const ids = records.map(({ id }) => id);
  const left = records.flatMap(({ action }) => (action.do === 'change' ? placedLabel(action.change.object) : []));
  return {
    ...remedy,
    steps: remedy.steps
      ?.filter(({ id }) => !ids.includes(id))
      .map((step) => ({ ...step, after: step.after.filter((id) => !ids.includes(id)) })),
    warnings: [...(remedy.warnings ?? []), ...left.map((name) => `This leaves ${name}: ${uninstall}.`)],
  };
}

/** A deletion that came from a CRD's is no wish to destroy, so nothing is removed for it without the user's word. */
export function unlessUninstall(remedy: Remedy, owed: Owed, consent: Consent): Remedy {
  const uninstall = owed.uninstall?.[0]?.reason;
  if (hasConsent(owed, consent))
    return { ...remedy, steps: remedy.steps?.map((step) => ({ ...step, despiteUninstall: true })) };
  if (!uninstall) return remedy;
  const risk = riskOf(owed.finalizer);
  // The same flag takes a live controller's place, so that offer must tell of this too.
  const refusals = (remedy.refusals ?? []).map(
    (refusal): Refusal =>
      refusal.consent?.flag === 'takeOver' ? { ...refusal, consent: { ...refusal.consent, risk } } : refusal,
  );
  const held = remedy.steps?.filter(isDestructive) ?? [];
  if (held.every(({ isOptional }) => isOptional)) return withoutRecords({ ...remedy, refusals }, held, uninstall);
  return {
    refusals: [refusalOf(owed, uninstall), ...refusals],
    waits: remedy.waits,
    expectsWrite: remedy.expectsWrite === true,
  };
}

/** Letting the garbage collector past a webhook removes an owner's dependents as surely as deleting them does. */
export function withoutExemptedDeletes(
  planned: Admitted,
  { object, uninstall = [] }: Finding,
  consent: Consent,
): Admitted {
  const [owed, { remedy }] = [{ object, finalizer: FOREGROUND, uninstall }, planned];
  const toExempt = planned.toExempt.filter((cause) => !('blocks' in cause && cause.blocks === 'delete'));
  const isOwed = toExempt.length < planned.toExempt.length && object.finalizers.includes(FOREGROUND);
  if (!isOwed || !uninstall[0] || hasConsent(owed, consent)) return planned;
  const others = (remedy.refusals ?? []).filter((refusal) => refusal.consent?.name !== FOREGROUND);
  return { remedy: { ...remedy, refusals: [refusalOf(owed, uninstall[0].reason), ...others] }, toExempt };
}
