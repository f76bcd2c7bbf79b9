import type { Diagnosis } from '../model/diagnosis.ts';
import { describeGap } from '../model/fact.ts';
import type { Effect, Forecast } from '../model/forecast.ts';
import { isDeleting } from '../model/object.ts';
import { placedLabel } from '../model/ref.ts';
import type { Consent, Refusal } from '../model/step.ts';
import { some } from '../model/words.ts';
import { isAbandoned } from './consent.ts';
import { type Guarded, guarded } from './guards.ts';
import { changeStep, type Remedy } from './remedy.ts';

function refusalOf({ summary, objects, advice, abandon = '' }: Effect, consent: Consent): Refusal[] {
  if (consent.abandon.includes(abandon) || objects.every((object) => isAbandoned(consent, object))) return [];
  const reason = `${summary}: ${some(objects.map(placedLabel))}`;
  return [{ reason, advice, consent: { flag: 'abandon', name: abandon, risk: 'they are left so' } }];
}

/** What is said about a deletion as a whole. */
function overall(forecast: Forecast, { unseen, unread }: Diagnosis, consent: Consent): Remedy {
  const { effects, waves } = forecast;
  // What the user may not list stays so however often this is run, and is only reported.
  const hidden = unseen.filter(
    ({ reason, resource }) =>
      ['failed', 'unavailable'].includes(reason) && !/^dry run|metrics\.k8s\.io|^(aws|gcp|broker)$/.test(resource),
  );
  const isDue = waves.some(({ objects }) => objects.some((object) => !isDeleting(object)));
  const reason = `the order cannot be known, as these did not answer: ${some(hidden.map(describeGap))}`;
  const advice = [{ purpose: 'If they hold nothing that matters, accept the gap with --exclude' }];
  const blind: Refusal[] = unread.length === 0 && hidden.length > 0 ? [{ reason, advice }] : [];
  const own = waves[0]?.objects.map(({ uid }) => uid) ?? [];
  const passive = (waves[0]?.awaited ?? []).filter((object) => !isDeleting(object) && !own.includes(object.uid));
  return {
    refusals: isDue
      ? [...effects.filter(({ kind }) => kind === 'breakage').flatMap((effect) => refusalOf(effect, consent)), ...blind]
      : [],
    warnings: effects
      .filter(({ kind }) => kind !== 'breakage')
      .map(({ summary, objects }) => `Note: ${summary}: ${some(objects.map(placedLabel))}.`),
    // With nothing to delete in this wave, what is left is a volume that its provisioner has yet to reclaim.
    waits:
      own.length === 0
        ? passive.map((object) => ({ object, reason: 'it is left to its provisioner, which deletes the disk too' }))
        : [],
  };
}

/** Deletes the wave that is due, and shows the later ones. If the deletion would break something else, nothing is deleted. */
export function planRemovals(diagnosis: Diagnosis, consent: Consent): Guarded[] {
  const { forecasts, removals, orphans, unread } = diagnosis;
  const wholes = forecasts.map((forecast): Guarded => ({ remedy: overall(forecast, diagnosis, consent), toOpen: [] }));
  if (unread.length > 0 || wholes.some(({ remedy }) => remedy.refusals?.length)) return wholes;
  const reasons = new Map(orphans.map(({ object, reason }) => [object.uid, reason]));
  const each = removals.map(({ finding, wave }): Guarded => {
    const { object } = finding;
    const because = reasons.get(object.uid) ?? `wave ${wave + 1}: ${forecasts[0]?.waves[wave]?.reason}`;
    const planned = guarded(
      finding,
      { steps: [changeStep({ op: 'delete', object }, because, { later: wave > 0 })] },
      consent,
    );
    return wave > 0 ? { ...planned, toOpen: [] } : planned;
  });
  // A deletion that cannot end is not begun.
  const isBarred = forecasts.length > 0 && each.some(({ remedy }) => remedy.refusals?.length);
  return [
    ...wholes,
    ...(isBarred ? each.map(({ remedy }) => ({ remedy: { refusals: remedy.refusals }, toOpen: [] })) : each),
  ];
}
