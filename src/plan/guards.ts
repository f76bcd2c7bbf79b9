import type { Cause, GuardCause, InvalidCause, WebhookCause } from '../model/cause.ts';
import { describeChange, sentence } from '../model/describe.ts';
import type { Finding } from '../model/diagnosis.ts';
import { describeGap } from '../model/fact.ts';
import { label } from '../model/ref.ts';
import type { Consent, Refusal, Step } from '../model/step.ts';
import { releasedBy } from '../model/step.ts';
import { some } from '../model/words.ts';
import { isAbandoned } from './consent.ts';
import type { Remedy } from './remedy.ts';

/** An object's share of a plan, with the guards to open first. */
export interface Guarded {
  remedy: Remedy;
  toOpen: GuardCause[];
}

/** What to do about one cause that stands in the way of all of an object's writes. */
type Passing = { open: GuardCause } | { refusal: Omit<Refusal, 'object'> } | undefined;

function pastWebhook(cause: WebhookCause, consent: Consent): Passing {
  const { guard, webhook, dead } = cause;
  if (!guard) {
    const command = ['kubectl', 'auth', 'can-i', 'list', 'validatingwebhookconfigurations'];
    return {
      refusal: {
        reason: `webhook ${webhook} fails, and its configuration was not seen`,
        advice: [{ purpose: 'Check your rights', command }],
      },
    };
  }
  if (dead || isAbandoned(consent, guard)) return { open: cause };
  const reason = cause.unconfirmed
    ? `webhook ${webhook} may block it`
    : `webhook ${webhook} is down but not uninstalled, and may come back`;
  return {
    refusal: {
      reason,
      consent: { flag: 'abandon', name: label(guard), risk: `webhook ${webhook} will not check this request` },
    },
  };
}

function pastValidation(cause: InvalidCause, consent: Consent): Passing {
  const { relax, advice } = cause;
  if (relax && isAbandoned(consent, relax.crd)) return { open: cause };
  const risk = 'the failing constraint is relaxed for a moment, and may let other invalid objects in';
  const request = relax && ({ flag: 'abandon', name: `crd/${relax.crd.name}`, risk } as const);
  return { refusal: { reason: 'validation refuses any update of it', advice, consent: request } };
}

function past(cause: Cause, consent: Consent): Passing {
  if ('problem' in cause)
    return cause.stopsAll ? { refusal: { reason: cause.problem, advice: cause.advice } } : undefined;
  switch (cause.code) {
    case 'webhook-unreachable':
      return pastWebhook(cause, consent);
    case 'object-invalid':
      return pastValidation(cause, consent);
    case 'admission-denied':
      return {
        refusal: {
          reason: `${cause.by} ${cause.name} says no, and a live guard is never bypassed`,
          advice: cause.advice,
        },
      };
    case 'conversion-unavailable':
      return cause.obstacle
        ? {
            refusal: {
              reason: `the converter of ${cause.type} does not answer, and ${cause.obstacle}`,
              advice: cause.advice,
            },
          }
        : undefined;
    case 'namespace-missing': {
      const { gaps } = cause.stranded;
      const reason = `its namespace would have to be made and deleted again, and what else that takes was not seen: ${some(gaps.map(describeGap))}`;
      return gaps.length > 0 ? { refusal: { reason } } : { open: cause };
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
      const advice =
        rejection.kind === 'namespace-missing'
          ? { purpose: 'Create the namespace first', command: ['kubectl', 'create', 'namespace', namespace] }
          : {
              purpose: 'Check your rights',
              command: ['kubectl', 'auth', 'can-i', verb, type, ...(namespace ? ['-n', namespace] : [])],
            };
      const what = sentence(describeChange(change, change.object.uid === object.uid ? 'it' : undefined));
      return { object, reason: `a dry run to ${what} failed: ${rejection.message}`, advice: [advice] };
    });
}

/** A flag that the dry run shows to be of no use is neither suggested nor asked about. */
function withoutFlags(refusal: Refusal): Refusal {
  return { ...refusal, consent: undefined, advice: refusal.advice?.filter(({ flags }) => !flags) };
}

/** Mending changes the spec, so it is only for an object that this plan frees of every finalizer: no controller will act on it. */
function mended(finding: Finding, steps: Step[]): { steps: Step[]; cause: Cause } | undefined {
  const { object, causes } = finding;
  const cause = causes.find((found): found is InvalidCause => 'mend' in found && found.object.uid === object.uid);
  const released = steps.flatMap((step) => releasedBy(step) ?? []);
  if (!cause?.mend || !object.finalizers.every((finalizer) => released.includes(finalizer))) return undefined;
  const note = `it mends ${cause.mend.map(({ path }) => path).join(', ')} in the same patch`;
  return {
    cause,
    steps: steps.map((step): Step => {
      const { action } = step;
      if (action.do !== 'change' || action.change.op !== 'release') return step;
      return {
        ...step,
        action: { ...action, change: { ...action.change, mend: cause.mend }, because: `${action.because}; ${note}` },
      };
    }),
  };
}

/** If a write would not go through, nothing is done for the object, so that no cleanup begins that cannot end. */
export function guarded(finding: Finding, remedy: Remedy, consent: Consent): Guarded {
  const mend = mended(finding, remedy.steps ?? []);
  const steps = mend?.steps ?? remedy.steps ?? [];
  const passings = finding.causes
    .filter((cause) => cause !== mend?.cause)
    .map((cause) => ({ cause, object: cause.object, passing: past(cause, consent) }));
  // Until it is known that closeout may release, it is too early to ask how.
  const isMendable = (object: Cause['object']): boolean =>
    steps.length === 0 &&
    !remedy.expectsWrite &&
    finding.causes.some((cause) => 'mend' in cause && cause.mend && cause.object === object);
  const failed = failedDryRuns(finding, writesOf(finding, steps));
  const blocks = [
    ...passings.flatMap(({ object, passing }) =>
      passing && 'refusal' in passing && !(passing.refusal.consent?.name.startsWith('crd/') && isMendable(object))
        ? { object, ...passing.refusal }
        : [],
    ),
    ...failed,
  ];
  // No flag gets past these. Mending does get past validation.
  const isBarred =
    failed.length > 0 ||
    passings.some(
      ({ cause, passing }) =>
        passing && 'refusal' in passing && !passing.refusal.consent && !('mend' in cause && cause.mend),
    );
  const isOffered = remedy.refusals?.some(({ consent }) => consent) && !isBarred;
  const unreleasable = isOffered ? failedDryRuns(finding, new Set([`release|${finding.object.uid}`])) : [];
  const offered = (refusals: Refusal[]): Refusal[] =>
    isBarred || unreleasable.length > 0 ? [...refusals.map(withoutFlags), ...unreleasable] : refusals;
  if (blocks.length > 0) {
    const others = (remedy.refusals ?? []).map((refusal) => ({ ...refusal, mayEndSince: undefined }));
    return { remedy: { refusals: offered([...others, ...blocks]) }, toOpen: [] };
  }
  const willBeWritten = remedy.expectsWrite || steps.some(({ action }) => action.do === 'change');
  const isNeeded = (cause: GuardCause): boolean =>
    willBeWritten ||
    ('blocks' in cause &&
      ['delete', 'disown'].includes(cause.blocks) &&
      (cause.object.uid !== finding.object.uid || !remedy.refusals?.length));
  return {
    remedy: { ...remedy, steps, refusals: offered(remedy.refusals ?? []) },
    toOpen: passings.flatMap(({ passing }) => (passing && 'open' in passing ? passing.open : [])).filter(isNeeded),
  };
}
