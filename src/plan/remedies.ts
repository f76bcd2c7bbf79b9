import { type Cause, isControllerCause } from '../model/cause.ts';
import type { Consent } from '../model/step.ts';
import { remedyFinalizer } from './finalizer.ts';
import type { Remedy } from './remedy.ts';

/** What `finish` does about one cause. */
export function remedyFor(cause: Cause, consent: Consent): Remedy {
  if (isControllerCause(cause)) return remedyFinalizer(cause, consent);
  switch (cause.code) {
    case 'controller-running':
      return { waits: [{ object: cause.object, reason: cause.progress }], expectsWrite: true };
    // Guards bear on all of an object's steps, and are planned with it. What the cloud refuses is part of the finalizer's remedy.
    case 'webhook-unreachable':
    case 'admission-denied':
    case 'external-blocked':
      return {};
  }
}
