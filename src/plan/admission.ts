import type { Advice } from '../model/advice.ts';
import type { AdmissionCause, Cause, DeniedCause, InvalidCause, WebhookCause } from '../model/cause.ts';
import type { Rejection } from '../model/change.ts';
import { unique } from '../model/collections.ts';
import { describeChange, sentence } from '../model/describe.ts';
import type { Finding } from '../model/diagnosis.ts';
import { describeGap } from '../model/fact.ts';
import { lastingFinalizers } from '../model/finalizer.ts';
import { isDeleting } from '../model/object.ts';
import { label } from '../model/ref.ts';
import { type Consent, type Refusal, releasedBy, type Step } from '../model/step.ts';
import { some } from '../model/words.ts';
import { isAbandoned, isExempted } from './consent.ts';
import type { Remedy } from './remedy.ts';

/** An object's share of a plan, with the admission checks from which it must first be exempted. */
export interface Admitted {
  remedy: Remedy;
  toExempt: AdmissionCause[];
}

/** What to do about one cause that stands in the way of all of an object's writes. */
type WayPast = { open: AdmissionCause } | { refusal: Omit<Refusal, 'object'> } | undefined;

function pastWebhook(cause: WebhookCause, consent: Consent): WayPast {
  const { blocker, webhook, dead } = cause;
  if (!blocker) {
    const command = ['kubectl', 'auth', 'can-i', 'list', 'validatingwebhookconfigurations'];
    return {
      refusal: {
        reason: `webhook ${webhook} fails, and its configuration could not be read`,
        advice: [{ purpose: 'Check your rights', command }],
      },
    };
  }
  if (dead || isAbandoned(consent, blocker)) return { open: cause };
  const reason = cause.unconfirmed
    ? `webhook ${webhook} may block it`
    : `webhook ${webhook} is down but not uninstalled, and may come back`;
  return {
    refusal: {
      reason,
      advice: cause.advice,
      consent: { flag: 'abandon', name: label(blocker), risk: `webhook ${webhook} will not check this request` },
    },
  };
}

function pastDenial(cause: DeniedCause, consent: Consent): WayPast {
  const { by, name, exemptable, advice } = cause;
  if (exemptable && isExempted(consent, exemptable)) return { open: cause };
  const risk = `${by} ${name} will not check the removal of its finalizers, or changes to its status`;
  const request = exemptable && ({ flag: 'exempt', name: label(exemptable), risk } as const);
  const reason = `${by} ${name} denies the request, and closeout does not bypass a working admission check`;
  return { refusal: { reason: request ? `${reason} unasked` : reason, advice, consent: request } };
}

function pastValidation(cause: InvalidCause, consent: Consent): WayPast {
  const { relax, advice } = cause;
  if (relax && isAbandoned(consent, relax.crd)) return { open: cause };
  const risk = 'the failing constraint is relaxed for a moment, and may let other invalid objects in';
  const request = relax && ({ flag: 'abandon', name: `crd/${relax.crd.name}`, risk } as const);
  return { refusal: { reason: 'every update to it fails validation', advice, consent: request } };
}

function adviceToCreate(namespace: string): Advice {
  return { purpose: 'Create the namespace first', command: ['kubectl', 'create', 'namespace', namespace] };
}

function past(cause: Cause, consent: Consent): WayPast {
  if ('problem' in cause)
    return cause.stopsAll ? { refusal: { reason: cause.problem, advice: cause.advice } } : undefined;
  switch (cause.code) {
    case 'webhook-unreachable':
      return pastWebhook(cause, consent);
    case 'object-invalid':
      return pastValidation(cause, consent);
    case 'admission-denied':
      return pastDenial(cause, consent);
    case 'conversion-unavailable':
      return cause.obstacle
        ? {
            refusal: {
              reason: `the conversion webhook of ${cause.type} does not answer, and ${cause.obstacle}`,
              advice: cause.advice,
            },
          }
        : undefined;
    case 'namespace-missing': {
      // A live object is edited, as by detaching it, only because it is to stay.
      if (!isDeleting(cause.object) && !cause.finalizer)
        return {
          refusal: {
            reason: 'it is to stay, and would go with its namespace if closeout created and deleted that again',
            advice: [adviceToCreate(cause.namespace)],
          },
        };
      const { gaps } = cause.stranded;
      const reason = `its namespace would have to be created and deleted again, which also deletes objects that could not be listed: ${some(gaps.map(describeGap))}`;
      return gaps.length > 0 ? { refusal: { reason, gaps } } : { open: cause };
    }
    default:
      return undefined;
  }
}

/** The user's own rights matter only to the user's own writes. */
function writesOf({ object }: Finding, steps: readonly Step[]): Set<string> {
  return new Set(
    steps.flatMap(({ action }) =>
      action.do === 'change'
        ? `${action.change.op}|${action.change.object.uid}`
        : action.do === 'clean' && !action.resource.obstacle
          ? `release|${object.uid}`
          : [],
    ),
  );
}

function failedDryRuns({ object, rejections }: Finding, writes: ReadonlySet<string>): Refusal[] {
  return rejections
    .filter(({ change }) => writes.has(`${change.op}|${change.object.uid}`))
    .map(({ change, rejection }) => {
      const { type, namespace = '' } = change.object;
      const verb = change.op === 'delete' || change.op === 'create' ? change.op : 'patch';
      const part = change.op === 'scale' ? ['--subresource=scale'] : [];
      const canI = ['kubectl', 'auth', 'can-i', verb, type, ...part, ...(namespace ? ['-n', namespace] : [])];
      const advice: Partial<Record<Rejection['kind'], Advice[]>> = {
        'namespace-missing': [adviceToCreate(namespace)],
        forbidden: [{ purpose: 'Check your rights', command: canI }],
      };
      const what = sentence(describeChange(change, change.object.uid === object.uid ? 'it' : undefined));
      return { object, reason: `a dry run to ${what} failed: ${rejection.message}`, advice: advice[rejection.kind] };
    });
}

/** A flag that the dry run shows to be of no use is neither suggested nor asked about. */
function withoutFlags(refusal: Refusal): Refusal {
  return { ...refusal, consent: undefined, advice: refusal.advice?.filter(({ flags }) => !flags) };
}

/** The garbage collector's finalizer goes last, so that no cleanup reads a repaired spec. */
function cleanupFirst(steps: Step[], [finalizer]: string[]): Step[] {
  const first = steps.find((step) => finalizer !== undefined && releasedBy(step) === finalizer);
  if (!first) return steps;
  const others = steps.filter((step) => step !== first && releasedBy(step)).map(({ id }) => id);
  return steps.map((step) => {
    if (step === first) return { ...step, after: step.after.filter((id) => !others.includes(id)) };
    return others.includes(step.id) ? { ...step, after: unique([...step.after, first.id]) } : step;
  });
}

/** A repair changes the spec, so it is only for an object that this plan frees of every finalizer: no controller will act on it. */
function repaired(finding: Finding, steps: Step[]): { steps: Step[]; cause: Cause } | undefined {
  const { object, causes } = finding;
  const cause = causes.find((found): found is InvalidCause => 'repair' in found && found.object.uid === object.uid);
  const released = steps.flatMap((step) => releasedBy(step) ?? []);
  if (!cause?.repair || !object.finalizers.every((finalizer) => released.includes(finalizer))) return undefined;
  const note = `it repairs ${cause.repair.map(({ path }) => path).join(', ')} in the same patch`;
  return {
    cause,
    steps: cleanupFirst(steps, lastingFinalizers(object.finalizers)).map((step): Step => {
      const { action } = step;
      if (action.do !== 'change' || action.change.op !== 'release') return step;
      return {
        ...step,
        action: {
          ...action,
          change: { ...action.change, repair: cause.repair },
          because: `${action.because}; ${note}`,
        },
      };
    }),
  };
}

/** If a write would not go through, nothing is done for the object, so that no cleanup begins that cannot end. */
export function admitted(finding: Finding, remedy: Remedy, consent: Consent): Admitted {
  const repair = repaired(finding, remedy.steps ?? []);
  const steps = repair?.steps ?? remedy.steps ?? [];
  const waysPast = finding.causes
    .filter((cause) => cause !== repair?.cause)
    .map((cause) => ({ cause, object: cause.object, wayPast: past(cause, consent) }));
  // Until it is known that closeout may release, it is too early to ask how.
  const isRepairable = (object: Cause['object']): boolean =>
    steps.length === 0 &&
    !remedy.expectsWrite &&
    finding.causes.some((cause) => 'repair' in cause && cause.repair && cause.object === object);
  const failed = failedDryRuns(finding, writesOf(finding, steps));
  const blocks = [
    ...waysPast.flatMap(({ object, wayPast }) =>
      wayPast && 'refusal' in wayPast && !(wayPast.refusal.consent?.name.startsWith('crd/') && isRepairable(object))
        ? { object, ...wayPast.refusal }
        : [],
    ),
    ...failed,
  ];
  // No flag gets past these. A repair does get past validation.
  const isBarred =
    failed.length > 0 ||
    waysPast.some(
      ({ cause, wayPast }) =>
        wayPast && 'refusal' in wayPast && !wayPast.refusal.consent && !('repair' in cause && cause.repair),
    );
  const isOffered = remedy.refusals?.some(({ consent }) => consent) && !isBarred;
  const unreleasable = isOffered ? failedDryRuns(finding, new Set([`release|${finding.object.uid}`])) : [];
  const offered = (refusals: Refusal[]): Refusal[] =>
    isBarred || unreleasable.length > 0 ? [...refusals.map(withoutFlags), ...unreleasable] : refusals;
  if (blocks.length > 0) {
    // A controller that runs may need no more than the exemption.
    const isEnough = !isBarred && blocks.every((block) => block.consent?.flag === 'exempt');
    const others = (remedy.refusals ?? [])
      .filter(({ mayEndSince }) => !isEnough || mayEndSince === undefined)
      .map((refusal) => ({ ...refusal, mayEndSince: undefined }));
    return { remedy: { refusals: offered([...others, ...blocks]) }, toExempt: [] };
  }
  const willBeWritten = remedy.expectsWrite || steps.some(({ action }) => action.do === 'change');
  const isNeeded = (cause: AdmissionCause): boolean =>
    willBeWritten ||
    ('blocks' in cause &&
      ['delete', 'disown'].includes(cause.blocks) &&
      (cause.object.uid !== finding.object.uid || !remedy.refusals?.length));
  return {
    remedy: { ...remedy, steps, refusals: offered(remedy.refusals ?? []) },
    toExempt: waysPast.flatMap(({ wayPast }) => (wayPast && 'open' in wayPast ? wayPast.open : [])).filter(isNeeded),
  };
}
