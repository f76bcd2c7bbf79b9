import { type Cause, type ControllerCause, isControllerCause } from '../model/cause.ts';
import type { Change } from '../model/change.ts';

const REQUESTS: Record<Change['op'], string> = {
  release: 'the release',
  finalize: "the namespace's last step",
  delete: 'the deletion',
  disown: 'the update',
  touch: 'the release',
  create: 'the creation',
};

const STATES = {
  gone: 'is gone',
  unseen: 'is probably gone',
  'scaled-to-zero': 'is scaled to zero',
  failing: 'is failing',
  running: 'is running, and has not finished',
  elsewhere: 'runs outside the cluster, if at all, and has not finished',
};

function controllerSummary({ code, status, finalizer }: ControllerCause): string {
  if (!status) return `nothing shows who owns ${finalizer}`;
  return `${status.controller.name} ${STATES[code === 'controller-failing' ? 'failing' : status.state]}`;
}

/** A cause in one line. Causes with the same line are reported as one. */
export function summaryOf(cause: Cause): string {
  if (isControllerCause(cause)) return controllerSummary(cause);
  switch (cause.code) {
    case 'controller-running':
      return cause.progress;
    case 'webhook-unreachable':
      return `webhook ${cause.webhook} ${cause.unconfirmed ? 'may block' : 'blocks'} ${REQUESTS[cause.blocks]}`;
    case 'admission-denied':
      return `${cause.by} ${cause.name} denies ${REQUESTS[cause.blocks]}`;
    case 'external-blocked':
      return cause.reason;
  }
}
