import { resourceStakes } from '../model/abandoned.ts';
import { type Advice, deletions } from '../model/advice.ts';
import type { ObjectSubject } from '../model/cleanup.ts';
import { indexBy, layers, sortBy, unique, uniqueBy } from '../model/collections.ts';
import {
  type Diagnosis,
  type Finding,
  findingsOf,
  reachedByFlags,
  reachedBySteps,
  type Sweep,
} from '../model/diagnosis.ts';
import { describeGap } from '../model/fact.ts';
import { hasRealUid, type KubeObject } from '../model/object.ts';
import { argumentsFor, placedLabel, targetKey, targetLabel } from '../model/ref.ts';
import type { Consent, Plan, Refusal } from '../model/step.ts';
import { some } from '../model/words.ts';
import { type Admitted, admitted } from './admission.ts';
import { withCascades, withoutFreed } from './cascade.ts';
import { planCleanup } from './cleanup.ts';
import { consentFor } from './consent.ts';
import { planExemptions } from './exemptions.ts';
import { outlasting, sparingOnly } from './kept.ts';
import { awaitsKeepPolicy } from './managed.ts';
import { planObject } from './object.ts';
import { sparingRescues } from './open-rescues.ts';
import { merged, type Remedy } from './remedy.ts';
import { planRemovals, wouldBreak } from './removals.ts';
import { planRescue } from './rescue.ts';
import { asRevived, planRevival } from './revival.ts';
import { withMissingRights } from './rights.ts';
import { inheritedWarnings, restoreSteps } from './temporary.ts';
import { unlessUninstall } from './terminating-crd.ts';
import { remedyRestoration } from './undo.ts';

function whyNotResumed({ object, superseded }: ObjectSubject, { observation, dependents }: Sweep): Refusal {
  if (!superseded)
    return {
      reason: '--abandon keeps closeout from resuming it',
      advice: [{ purpose: 'To resume it, run this without --abandon', ends: true }],
    };
  const { by, run, exists } = superseded;
  const look: Advice = exists
    ? {
        purpose: 'See whether the later object needs them',
        command: ['kubectl', 'get', ...argumentsFor(object), '-o', 'yaml'],
      }
    : { purpose: 'See what was done since', command: ['closeout', 'history', ...(run ? [run] : [])] };
  const scope = observation.state === 'found' && observation.scope.name;
  return {
    reason:
      by === 'abandon'
        ? `run ${run} tried to --abandon it, which keeps its resources`
        : 'a later object of that name may have meant to keep its resources',
    advice: [
      look,
      ...(scope
        ? [
            {
              purpose: `If they may go, remove them yourself in ${scope}. To keep them, do nothing: finish goes on exiting 1 while they exist`,
            },
          ]
        : []),
      ...deletions('If those in the cluster may go', dependents),
    ],
  };
}

export function planSweep(sweep: Sweep, consent: Consent): Remedy {
  const { obstacles, ...planned } = planCleanup(sweep);
  const { subject, observation, uninstall } = sweep;
  const { object } = subject;
  const remedy = { ...planned, refusals: obstacles.map((reason) => ({ object, reason, advice: observation.advice })) };
  if (!subject.object) return remedy;
  const own = consentFor(consent, [subject.object.uid]);
  // With the finalizer gone there is nothing to release, but the user's word still spares the resources.
  if ((subject.superseded || own.abandon.includes(subject.finalizer)) && planned.steps.length > 0) {
    const left = [...resourceStakes(observation).map(({ text }) => text), ...sweep.dependents.map(placedLabel)];
    const { reason: why, advice } = whyNotResumed(subject, sweep);
    const reason = `an earlier cleanup for ${subject.finalizer} is unfinished, and ${why}. That leaves ${some(left, 10)}`;
    return { refusals: [{ object, reason, advice }, ...remedy.refusals] };
  }
  return unlessUninstall(remedy, { ...subject, uninstall }, own);
}

/** What a file lacks is no reason to give anything up in the cluster, where it can be seen. */
function needsTheCluster(refusal: Refusal): Refusal {
  const advice = [
    ...(refusal.advice ?? []),
    { purpose: 'The file lacks what is needed to decide this, so run it against the cluster' },
  ];
  return refusal.consent ? { ...refusal, consent: undefined, advice } : refusal;
}

/** In place of its steps, the command that names it. */
function onlyByName({ object }: Finding, planned: Admitted): Admitted {
  if (!planned.remedy.steps?.length && planned.toExempt.length === 0) return planned;
  const reason = 'only a record in another namespace leads to it, so it is finished only if you name it';
  const advice = [{ purpose: 'Finish it', command: ['closeout', 'finish', ...argumentsFor(object)] }];
  return { remedy: { refusals: [{ object, reason, advice }] }, toExempt: [] };
}

/** Pure. One graph of steps for all goals, and a refusal for whatever it leaves undone. */
export function plan(diagnosis: Diagnosis, consent: Consent): Plan {
  const isBarred = wouldBreak(diagnosis, consent) || awaitsKeepPolicy(diagnosis);
  // Nothing is done for a stand-in, so what is said of one is never held back.
  const findings = findingsOf(diagnosis).filter(({ object }) => !isBarred || !hasRealUid(object));
  const [reached, inReach] = [reachedByFlags(diagnosis), reachedBySteps(diagnosis)];
  const byAnswersAlone = { ...consent, abandon: [], takeOver: [], exempt: [] };
  const { revival } = diagnosis;
  const stays = outlasting(diagnosis.forecasts);
  const waiting: KubeObject[] = [];
  const objectPlans = [
    ...sortBy(findings, ({ object }) => targetKey(object)).map((finding) => {
      const planned = planObject(
        sparingOnly(asRevived(finding, revival), stays),
        reached.has(finding) ? consent : byAnswersAlone,
      );
      if (revival?.progress.has(finding.object.uid) && planned.remedy.expectsWrite) waiting.push(finding.object);
      return inReach.has(finding) ? planned : onlyByName(finding, planned);
    }),
    ...planRemovals(diagnosis, consent),
    ...diagnosis.restorations.map((finding) =>
      admitted(finding, remedyRestoration(finding), consentFor(consent, [finding.object.uid])),
    ),
  ];
  const exemptions = planExemptions(
    objectPlans.flatMap(({ toExempt }) => toExempt),
    diagnosis,
  );
  const exemptionsFor = indexBy(exemptions.steps ?? [], ({ serves }) => serves);

  // The later object's own cleanup may remove the same resources, and then there is nothing to refuse.
  const isCovered = (sweep: Sweep): boolean => {
    const steps = sweep.subject.object && sweep.subject.superseded ? planCleanup(sweep).steps : [];
    const isPlanned = ({ id }: { id: string }): boolean =>
      objectPlans.some(({ remedy }) => remedy.steps?.some((step) => step.id === id));
    return steps.length > 0 && steps.every(isPlanned);
  };
  const all = merged([
    { steps: restoreSteps(diagnosis.temporaryChanges.filter(({ isDue }) => isDue)) },
    exemptions,
    revival ? planRevival(revival, waiting, diagnosis.now) : {},
    diagnosis.rescue ? planRescue(diagnosis.rescue, consent) : {},
    ...objectPlans.map(({ remedy }) => remedy),
    ...diagnosis.sweeps.filter((sweep) => !isCovered(sweep)).map((sweep) => planSweep(sweep, consent)),
    {
      refusals: diagnosis.unread.map(({ target, gap }) => ({
        reason: `${targetLabel(target)} could not be read: ${gap.detail ?? describeGap(gap)}`,
      })),
    },
  ]);
  const steps = withoutFreed(
    uniqueBy(all.steps, ({ id }) => id),
    findings,
  ).map((step) => {
    const needed = step.action.do === 'open' ? [] : step.serves.flatMap(exemptionsFor);
    return { ...step, after: unique([...step.after, ...needed.map(({ id }) => id)]) };
  });
  const asPlanned = findings.map((finding) => asRevived(finding, revival));
  const cascades = withCascades(steps, asPlanned);
  const planned: Plan = {
    ...all,
    steps: layers(
      cascades.steps,
      ({ id }) => id,
      ({ after }) => after,
    ).flat(),
    refusals: diagnosis.unseen.some(({ reason }) => reason === 'not-in-file')
      ? all.refusals.map(needsTheCluster)
      : all.refusals.map((refusal) => withMissingRights(refusal, diagnosis)),
    scopes: uniqueBy(all.scopes, ({ name, proofs }) => [name, proofs].join()),
    warnings: unique([
      ...all.warnings,
      ...cascades.warnings,
      ...(steps.length > 0 ? inheritedWarnings(diagnosis.temporaryChanges) : []),
    ]),
    followUps: uniqueBy(all.followUps, (advice) => JSON.stringify(advice)),
  };
  return sparingRescues(planned, diagnosis);
}
