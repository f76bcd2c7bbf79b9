import { type Cause, type ControllerCause, isControllerCause, isNothingOwed } from '../model/cause.ts';
import type { Change } from '../model/change.ts';
import type { Absent, Diagnosis } from '../model/diagnosis.ts';
import { targetLabel } from '../model/ref.ts';
import { some } from '../model/words.ts';

const REQUESTS: Record<Change['op'], string> = {
  release: 'the release',
  finalize: "the namespace's last step",
  delete: 'the deletion',
  disown: 'the update',
  annotate: 'the update',
  keep: 'the setting of its keep policy',
  scale: 'the change of replicas',
  patch: 'the release',
  touch: 'the release',
  create: 'the creation',
};

const STATES = {
  gone: 'is gone',
  uninstalled: 'is probably uninstalled',
  unseen: 'is probably gone',
  'not-in-file': 'may or may not be running, as the file cannot show that',
  'scaled-to-zero': 'is scaled to zero',
  failing: 'is failing',
  running: 'is running, and has not finished',
  elsewhere: 'runs outside the cluster, if at all, and has not finished',
};

function controllerSummary({ code, status, finalizer, summary, likelyReason }: ControllerCause): string {
  if (summary) return summary;
  if (!status) return `no controller was found for ${finalizer}`;
  if (code === 'controller-failing' && status.state !== 'failing') return `${status.controller.name} reports errors`;
  return `${status.controller.name} ${likelyReason ? `is running, but ${likelyReason}` : STATES[status.state]}`;
}

/** A cause in one line. Causes with the same line are reported as one. */
export function summaryOf(cause: Cause): string {
  // Causes are grouped by this, and what is said of one must not pass for all.
  if (isControllerCause(cause)) return controllerSummary(cause) + (isNothingOwed(cause) ? '; nothing is owed' : '');
  if ('problem' in cause) return cause.problem;
  switch (cause.code) {
    case 'collector-idle':
      return cause.finalizer
        ? `the garbage collector has not removed ${cause.finalizer}`
        : 'no finalizers remain, but the object needs one more delete request';
    case 'owner-cycle':
      return 'objects in foreground deletion wait for each other';
    case 'dependents-recreated':
      return 'something keeps recreating its dependents';
    case 'object-invalid':
      return cause.mutators.length > 0
        ? `mutating webhook ${cause.mutators.join(' or ')} makes every update invalid`
        : `every update to the ${cause.object.kind} fails validation`;
    case 'namespace-missing':
      return `namespace ${cause.namespace} is gone, so every update answers 404`;
    case 'apiservice-unavailable':
      return `apiservice/${cause.apiService} does not answer`;
    case 'conversion-unavailable':
      return `the conversion webhook of ${cause.type} does not answer`;
    case 'node-unreachable':
      return `node ${cause.node} does not answer`;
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

/** A risk, and the things themselves. */
export function withStakes(risk: string, stakes: readonly string[] = []): string {
  return stakes.length > 0 ? `${risk}; this concerns ${some(stakes, 8)}` : risk;
}

/** For a target that had gone before the run. */
export function cloudUnchecked({ sweeps }: Pick<Diagnosis, 'sweeps'>): string {
  return `${sweeps.length > 0 ? 'Beyond the resumed cleanup, the' : 'The'} cloud was not checked`;
}

export function notFound(target: Absent): string {
  const cause = target.isNamespaceMissing ? `: there is no namespace ${target.namespace}` : '';
  return `${targetLabel(target)} was not found${cause}.`;
}
