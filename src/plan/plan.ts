import { groupBy, reachable, sortBy, unique, uniqueBy } from '../model/collections.ts';
import { awaited, type Diagnosis } from '../model/diagnosis.ts';
import { describeGap } from '../model/fact.ts';
import { targetKey } from '../model/ref.ts';
import type { Consent, Plan, Step } from '../model/step.ts';
import { consentFor } from './consent.ts';
import { cleanupOf } from './external.ts';
import { guarded } from './guards.ts';
import { planObject } from './object.ts';
import { closeStep, openGuards } from './openings.ts';
import { changeStep, merged, type Remedy } from './remedy.ts';
import { planRemovals } from './removals.ts';

function planSweep({ owner, inventory }: Diagnosis['sweeps'][number]): Remedy {
  const cleanup = cleanupOf(owner, inventory);
  const refusals = cleanup.obstacles.map((reason) => ({
    object: owner.object,
    reason,
    advice: cleanup.inventory?.advice,
  }));
  return {
    steps: cleanup.steps,
    refusals,
    warnings: cleanup.inventory?.warnings,
    places: cleanup.inventory ? [cleanup.inventory] : [],
  };
}

/** Each step after those that it waits for. A step in a cycle comes last, and never becomes ready. */
function ordered(steps: Step[]): Step[] {
  const depths = new Map<string, number>();
  for (let left = steps, depth = 0; left.length > 0; depth++) {
    const ready = left.filter(({ after }) => after.every((id) => depths.has(id)));
    for (const { id } of ready.length > 0 ? ready : left) depths.set(id, depth);
    left = left.filter(({ id }) => !depths.has(id));
  }
  return steps.toSorted((a, b) => (depths.get(a.id) ?? 0) - (depths.get(b.id) ?? 0));
}

/** Pure. One graph of steps for all goals, and a refusal for whatever it leaves undone. */
export function plan(diagnosis: Diagnosis, consent: Consent): Plan {
  const reached = reachable(diagnosis.roots, (finding) => awaited(diagnosis.findings, finding));
  const objectPlans = [
    ...sortBy(reached, ({ object }) => targetKey(object)).map((finding) => planObject(finding, consent)),
    ...planRemovals(diagnosis, consent),
    ...diagnosis.restorations.map((finding) =>
      guarded(
        finding,
        { steps: [changeStep({ op: 'create', object: finding.object }, 'as the journal has it')] },
        consentFor(consent, [finding.object.uid]),
      ),
    ),
  ];
  const openings = openGuards(
    objectPlans.flatMap(({ toOpen }) => toOpen),
    diagnosis,
  );
  const edges = (openings.steps ?? []).flatMap(({ id, serves }) => serves.map((uid) => ({ id, uid })));
  const openedFor = groupBy(edges, ({ uid }) => uid);
  const all = merged([
    { steps: diagnosis.openings.filter(({ spent }) => spent).map(closeStep) },
    openings,
    ...objectPlans.map(({ remedy }) => remedy),
    ...diagnosis.sweeps.map(planSweep),
    {
      refusals: diagnosis.unread.map(({ target, gap }) => ({
        reason: `${target.name} could not be read: ${gap.detail ?? describeGap(gap)}`,
      })),
    },
  ]);
  const steps = uniqueBy(all.steps, ({ id }) => id).map((step) => {
    const opens = step.action.do === 'open' ? [] : step.serves.flatMap((uid) => openedFor.get(uid) ?? []);
    return { ...step, after: unique([...step.after, ...opens.map(({ id }) => id)]) };
  });
  return {
    ...all,
    steps: ordered(steps),
    places: uniqueBy(all.places, ({ place, evidence }) => [place, evidence].join()).map(({ place, evidence }) => ({
      place,
      evidence,
    })),
    warnings: unique(all.warnings),
    followUps: uniqueBy(all.followUps, (advice) => JSON.stringify(advice)),
  };
}
