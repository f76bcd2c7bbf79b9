import { isControllerCause } from '../model/cause.ts';
import { providerOf } from '../model/cleanup.ts';
import { unique } from '../model/collections.ts';
import type { Diagnosis } from '../model/diagnosis.ts';
import { describeGap, isOfMetricsApi, isOfQuestion, type Unseen } from '../model/fact.ts';
import { type Effect, type Forecast, noteOf } from '../model/forecast.ts';
import { isDeleting } from '../model/object.ts';
import { placedLabel } from '../model/ref.ts';
import { VOLUMES } from '../model/rescue.ts';
import type { Consent, ConsentRequest, Refusal } from '../model/step.ts';
import { some } from '../model/words.ts';
import { type Admitted, admitted } from './admission.ts';
import { consentFor, consentForWhole, isAbandoned } from './consent.ts';
import { awaitsKeepPolicy, managedRefusals, planKeeping } from './managed.ts';
import { changeStep, type Remedy } from './remedy.ts';

function refusalOf(effect: Effect, consent: Consent): Refusal[] {
  const { code, summary, objects, advice, abandon = '', risk = summary } = effect;
  // The bare name of a finalizer or an object is accepted but not suggested, since it also gives up cleanups.
  const name = `${code}:${abandon}`;
  const isNamed = consent.abandon.includes(name) || consent.abandon.includes(abandon);
  if (isNamed || objects.every((object) => isAbandoned(consent, object))) return [];
  const reason = `${summary}: ${some(objects.map(placedLabel))}`;
  return [{ reason, advice, consent: { flag: 'abandon', name, risk } }];
}

function breakagesIn({ effects }: Forecast, consent: Consent): Refusal[] {
  return effects.filter(({ kind }) => kind === 'breakage').flatMap((effect) => refusalOf(effect, consent));
}

/** Whatever `check` lists under "Would break" stops a deletion, even one that only has to be finished. */
export function wouldBreak({ forecasts }: Diagnosis, consent: Consent): boolean {
  return forecasts.some(
    (forecast) => breakagesIn(forecast, consentForWhole(consent)).length + managedRefusals(forecast).length > 0,
  );
}

/** What `--abandon` takes to go ahead on a partial view. */
const UNSEEN = 'unseen';

const hidesObjects = (gap: Unseen): boolean => !isOfQuestion(gap) && !isOfMetricsApi(gap);

function blindSpots(
  { mayBreakOthers, gaps }: Forecast,
  { unseen, unread, findings }: Diagnosis,
  consent: Consent,
): Refusal[] {
  // A provider that does not answer hides no object either.
  const outside = new Set(
    [...findings.values()]
      .flatMap(({ causes }) => causes.filter(isControllerCause))
      .flatMap(({ pending }) => (pending.kind === 'external' ? providerOf(pending.subject) : [])),
  );
  const elsewhere = unseen
    .filter(hidesObjects)
    .filter(
      ({ reason, resource }) =>
        reason !== 'excluded' && (mayBreakOthers || reason !== 'forbidden') && !outside.has(resource),
    );
  const hidden = unique([...gaps, ...elsewhere].map(describeGap));
  if (hidden.length === 0 || unread.length > 0 || consent.abandon.includes(UNSEEN)) return [];
  const reason = `something may depend on the targets, as these could not be listed: ${some(hidden)}`;
  return [
    {
      reason,
      gaps: [...gaps, ...elsewhere],
      consent: {
        flag: 'abandon',
        name: UNSEEN,
        risk: 'objects that could not be listed may hang, break or be deleted too',
      },
    },
  ];
}

/** A gap that is no reason to refuse can still hide a dependent, and the user must know that before agreeing. */
function unlistedDependents({ unseen }: Diagnosis): string[] {
  const hidden = unseen.filter((gap) => gap.reason === 'forbidden' && hidesObjects(gap));
  return hidden.length > 0
    ? [`Note: the targets may take objects that could not be listed: ${some(unique(hidden.map(describeGap)))}.`]
    : [];
}

function alreadyHanging({ hangs, keeping }: Forecast): string[] {
  // A keep policy may remove the finalizer, or let closeout release it.
  const kept = new Set(keeping?.edits.map(({ change }) => change.object.uid));
  const ofObjects = hangs.filter(
    ({ byOrder, cause }) => !byOrder && cause.code !== 'release-stuck' && !kept.has(cause.object.uid),
  );
  const names = unique(ofObjects.map(({ cause, held }) => placedLabel(held ?? cause.object)));
  return names.length > 0
    ? [
        `Whatever the order, ${some(names)} will get stuck and have to be finished, which may add steps or questions. \`check\` says why.`,
      ]
    : [];
}

/** A choice of `--managed` goes ahead only with the consents that the other refusals ask for. */
function alsoPast(others: readonly Refusal[], refusal: Refusal): Refusal {
  const requests = others.flatMap(({ consent }) => consent ?? []);
  if (requests.length === 0) return refusal;
  const flags = unique(requests.map(({ name }) => name)).flatMap((name) => ['--abandon', name]);
  const advice = refusal.advice?.map((one) =>
    one.flags?.length
      ? {
          purpose: `${one.purpose}, and accept the ${requests.length > 1 ? 'risks' : 'risk'} above`,
          flags: [...one.flags, ...flags],
        }
      : one,
  );
  return { ...refusal, advice };
}

/** What is said about a deletion as a whole. */
function overall(forecast: Forecast, diagnosis: Diagnosis, consent: Consent): Remedy {
  const { effects, waves, hangs, isDue } = forecast;
  // Of what the last waves await, only a volume that its provisioner has yet to reclaim is not deleted.
  const volumes = waves
    .filter(({ isCollected }) => !isCollected)
    .flatMap(({ objects, awaited }) =>
      awaited.filter((object) => object.type === VOLUMES && !isDeleting(object) && !objects.includes(object)),
    );
  const claimed = hangs.flatMap(({ cause }): Refusal[] =>
    'problem' in cause && cause.code === 'in-use' && volumes.some(({ uid }) => uid === cause.object.uid)
      ? [{ object: cause.object, reason: cause.problem, advice: cause.advice }]
      : [],
  );
  const risky = [...breakagesIn(forecast, consent), ...(isDue ? blindSpots(forecast, diagnosis, consent) : [])];
  const refusals = [
    ...risky,
    ...managedRefusals(forecast).map((refusal) => alsoPast(risky, refusal)),
    ...(isDue ? claimed : []),
  ];
  const reclaiming = refusals.length === 0 && waves[0]?.objects.length === 0 ? volumes : [];
  const collected =
    refusals.length === 0 && waves[0]?.isCollected ? waves[0].awaited.filter((one) => !isDeleting(one)) : [];
  return {
    refusals,
    warnings: [
      ...alreadyHanging(forecast),
      ...(isDue && refusals.length === 0 ? unlistedDependents(diagnosis) : []),
      ...effects.filter(({ kind }) => kind !== 'breakage').map(noteOf),
    ],
    waits: [
      ...reclaiming.map((object) => ({ object, reason: 'it is left to its provisioner, which deletes the disk too' })),
      ...collected.map((object) => ({ object, reason: 'it is left to the garbage collector' })),
    ],
  };
}

function postponed({ remedy, toExempt }: Admitted): Admitted {
  return { remedy: { ...remedy, steps: remedy.steps?.map((step) => ({ ...step, later: true })) }, toExempt };
}

/** Deletes the wave that is due, and shows the later ones. If the deletion would break something else, nothing is deleted. */
export function planRemovals(diagnosis: Diagnosis, consent: Consent): Admitted[] {
  const { forecasts, removals, orphans, unread } = diagnosis;
  const wholes = forecasts.map(
    (forecast): Admitted => ({ remedy: overall(forecast, diagnosis, consentForWhole(consent)), toExempt: [] }),
  );
  if (
    forecasts.some(({ isStopped }) => isStopped) ||
    unread.length > 0 ||
    wholes.some(({ remedy }) => remedy.refusals?.length)
  )
    return wholes;
  const reasons = new Map(orphans.map(({ object, reason }) => [object.uid, reason]));
  const each = removals.map(
    ({
      finding,
      wave,
      change,
      uses,
      knownUsers,
      helmRecord,
      takes = [],
      dataAtStake,
      unseenBelow = [],
      isEmptiedFirst,
      isKept,
    }): Admitted => {
      const { object } = finding;
      if (change) {
        const reason = `it has changed since the plan was made: ${change}`;
        return {
          remedy: {
            refusals: [{ object, reason, advice: [{ purpose: 'Plan again', flags: [], keepsSelection: true }] }],
          },
          toExempt: [],
        };
      }
      // A leftover has no forecast to report its blind spots.
      const gaps = reasons.has(object.uid) ? [...knownUsers.gaps, ...unseenBelow] : [];
      const hidden = unique(gaps.map(describeGap));
      if (hidden.length > 0 && !consentFor(consent, [object.uid]).abandon.includes(UNSEEN)) {
        const doubt = knownUsers.gaps.length > 0 ? 'be in use' : 'take data or workloads with it';
        const reason = `it may ${doubt}, as these could not be listed: ${some(hidden)}`;
        const request: ConsentRequest = {
          flag: 'abandon',
          name: UNSEEN,
          risk: `it is deleted though it may ${doubt}`,
        };
        return { remedy: { refusals: [{ object, reason, gaps, consent: request }] }, toExempt: [] };
      }
      const because = reasons.get(object.uid) ?? `wave ${wave + 1}: ${forecasts[0]?.waves[wave]?.reason}`;
      const planned = admitted(
        finding,
        {
          steps: [
            changeStep({ op: 'delete', object }, because, {
              later: wave > 0,
              knownUsers,
              helmRecord,
              takes,
              dataAtStake,
              isKept,
            }),
          ],
          warnings: [
            ...uses.map((use) => `Note: ${placedLabel(object)} is to be deleted, though ${use}.`),
            ...(takes.length > 0
              ? [`Note: ${placedLabel(object)} also deletes: ${some(takes.map(placedLabel), 10)}.`]
              : []),
          ],
        },
        consentFor(consent, [object.uid]),
      );
      return wave > 0 && !isEmptiedFirst ? { ...planned, toExempt: [] } : planned;
    },
  );
  const policies = forecasts.flatMap((forecast) => planKeeping(forecast, consent));
  const all = [...policies, ...each];
  // A deletion that cannot end is not begun.
  const isBarred = forecasts.length > 0 && all.some(({ remedy }) => remedy.refusals?.length);
  if (isBarred)
    return [...wholes, ...all.map(({ remedy }) => ({ remedy: { refusals: remedy.refusals }, toExempt: [] }))];
  // A dry run stops at the first webhook that fails, and a check behind it may yet say no.
  const isUnproved = removals.some(({ isEmptiedFirst }, index) => isEmptiedFirst && each[index]?.toExempt.length);
  if (isUnproved) return [...wholes, ...all.map(postponed)];
  return [...wholes, ...policies, ...(awaitsKeepPolicy(diagnosis) ? each.map(postponed) : each)];
}
