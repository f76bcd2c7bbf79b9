import type { ControllerCause } from '../model/cause.ts';
import type { Change } from '../model/change.ts';
import { isDeleting, type KubeObject } from '../model/object.ts';
import { label } from '../model/ref.ts';
import type { Consent, ConsentRequest, Refusal, Step } from '../model/step.ts';
import { type Cleanup, cleanupOf } from './external.ts';
import { changeStep, type Remedy } from './remedy.ts';

function releaseOf(object: KubeObject, finalizer: string): Change {
  return { op: object.finalizers.includes(finalizer) ? 'release' : 'finalize', object, finalizer };
}

function mayLeak({ debt, entry }: ControllerCause, cleanup: Cleanup | undefined): string[] {
  if (debt.kind !== 'external') return debt.kind === 'unpayable' ? [debt.loses] : [];
  const inventory = cleanup?.inventory;
  if (!inventory || inventory.doubt) return [entry?.loses ?? 'whatever it stands for'];
  return inventory.resources.map(({ type, name }) => `${type} ${name} in ${inventory.place}`);
}

const NOT_GONE = {
  running: 'is running, so the finalizer is left to it',
  failing: 'is installed, though failing, so the finalizer is left to it',
  'scaled-to-zero': 'is only scaled to zero, and may come back',
  elsewhere: 'may be running where it cannot be seen',
  unseen: 'cannot be proved gone, as some lists were incomplete',
  gone: 'is gone',
};

/** A live controller keeps its finalizer. Only what stands in its way is cleared. */
function leaveToController(cause: ControllerCause, cleanup: Cleanup | undefined, abandon: ConsentRequest): Remedy {
  const { object, finalizer, status, debt } = cause;
  const isAlive = status !== undefined && ['running', 'failing', 'elsewhere'].includes(status.state);
  const name = status?.controller.name ?? 'its controller';
  const takeOver: ConsentRequest = {
    flag: 'takeOver',
    name: finalizer,
    risk: `the cleanup is done in place of ${name}`,
  };
  const refusal: Refusal = {
    object,
    reason: status ? `${name} ${NOT_GONE[status.state]}` : `nothing shows who owns ${finalizer}, or what it stands for`,
    consent: debt.kind === 'unpayable' || cleanup?.obstacles.length ? abandon : takeOver,
    advice: cause.advice,
    mayEndSince: isAlive ? object.deletedAt : undefined,
  };
  const steps = cleanup?.steps.filter(
    ({ action, after }) => isAlive && action.do === 'clean' && action.resource.obstacle && after.length === 0,
  );
  const alsoBlocked = (cleanup?.obstacles ?? []).map(
    (reason): Refusal => ({ object, reason, consent: abandon, advice: cleanup?.inventory?.advice }),
  );
  const places = steps?.length && cleanup?.inventory ? [cleanup.inventory] : [];
  return { steps, places, refusals: [refusal, ...alsoBlocked], expectsWrite: isAlive };
}

/** A run that is killed just before the release must leave the next one its proof of where to look. */
function withReceipt(object: KubeObject, { steps, inventory }: Cleanup): Step[] {
  const receipt = inventory?.receipt;
  const last = steps.find(({ action }) => action.do === 'clean' && action.resource.id === receipt?.before);
  if (!receipt || !last || object.annotations[receipt.key] === receipt.value) return steps;
  const { key, value } = receipt;
  const note = changeStep({ op: 'annotate', object, key, value }, 'so that a later run knows where to look', {
    isOptional: true,
  });
  return [note, ...steps.map((step) => (step === last ? { ...step, after: [...step.after, note.id] } : step))];
}

/** Pay, verify, release. */
export function remedyFinalizer(cause: ControllerCause, consent: Consent): Remedy {
  const { object, finalizer, status, debt } = cause;
  const release = releaseOf(object, finalizer);
  const cleanup = debt.kind === 'external' ? cleanupOf(debt.owner, debt.inventory) : undefined;
  const leaks = mayLeak(cause, cleanup);
  if (consent.abandon.includes(finalizer)) return { steps: [changeStep(release, 'abandoned', { mayLeak: leaks })] };

  const loses = debt.kind === 'unpayable' ? debt.loses : (cause.entry?.loses ?? 'whatever it stands for');
  const abandon: ConsentRequest = { flag: 'abandon', name: finalizer, risk: `this gives up ${loses}` };
  const isTakenOver = consent.takeOver.includes(finalizer) || cleanup?.inventory?.isControllerDone === true;
  if (status?.state !== 'gone' && !isTakenOver)
    return leaveToController(cause, cause.isHeld ? undefined : cleanup, abandon);

  const stepFields = { insteadOf: isTakenOver ? undefined : status?.controller, later: cause.isHeld };
  if (debt.kind === 'nothing') return { steps: [changeStep(release, debt.because, stepFields)] };
  if (debt.kind === 'unpayable' || !cleanup) {
    const reason =
      (debt.kind === 'unpayable' && debt.because) || `closeout cannot do or verify the cleanup behind ${finalizer}`;
    return { refusals: [{ object, reason, consent: abandon, advice: cause.advice }] };
  }
  const { inventory, obstacles } = cleanup;
  const steps = withReceipt(object, cleanup).map((step) => ({ ...step, ...stepFields }));
  const spared = (inventory?.spared ?? []).map(({ type, name, reason }) => `This leaves ${type} ${name}: ${reason}.`);
  const shown = { places: inventory ? [inventory] : [], warnings: [...(inventory?.warnings ?? []), ...spared] };
  if (obstacles.length > 0) {
    return {
      ...shown,
      steps,
      refusals: obstacles.map((reason) => ({ object, reason, consent: abandon, advice: inventory?.advice })),
    };
  }
  const deletions = debt.dependents
    .filter((dependent) => !isDeleting(dependent))
    .map((dependent) =>
      changeStep({ op: 'delete', object: dependent }, `it goes with ${label(object)}`, {
        ...stepFields,
        after: steps.map(({ id }) => id),
      }),
    );
  const first = [...steps, ...deletions];
  const because = first.length > 0 ? 'once they are confirmed gone' : `nothing of it is left in ${inventory?.place}`;
  const later = cause.isHeld || debt.dependents.some(isDeleting);
  return {
    ...shown,
    steps: [...first, changeStep(release, because, { ...stepFields, later, after: first.map(({ id }) => id) })],
  };
}
