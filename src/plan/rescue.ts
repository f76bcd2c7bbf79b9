import type { Change } from '../model/change.ts';
import { count } from '../model/json.ts';
import { isDeleting, type KubeObject, standIn } from '../model/object.ts';
import { label, type Ref, type Target, targetKey } from '../model/ref.ts';
import { type CopyNote, copyOf, LIFTING_ORDER, type Rescue, releaseOf, type SilentWebhook } from '../model/rescue.ts';
import type { Consent, Refusal, Step } from '../model/step.ts';
import { type Bypass, newestFirst, type TemporaryChange } from '../model/temporary-change.ts';
import { counted, fingerprint } from '../model/words.ts';
import { conditionsForRescue, reachOf } from './bypass.ts';
import { consentFor, isAbandoned } from './consent.ts';
import { changeStep, type Remedy } from './remedy.ts';
import { restoreStep } from './temporary.ts';

/** Each stage waits for all the steps of those before it. */
function inStages(stages: Step[][]): Step[] {
  const filled = stages.filter((stage) => stage.length > 0);
  return filled.flatMap((stage, index) =>
    stage.map((step) => ({ ...step, after: (filled[index - 1] ?? []).map(({ id }) => id) })),
  );
}

function shieldStep(original: Ref, blocker: KubeObject, bypass: Bypass, reach = ''): Step {
  const detail = 'expressions' in bypass ? fingerprint(JSON.stringify(bypass)) : bypass.via;
  return {
    id: `open:${label(blocker)}:${blocker.uid}:${original.uid}:${detail}`,
    action: { do: 'open', blocker, bypass, objects: [], reach, rescue: original },
    serves: [],
    after: [],
  };
}

function exemptionStep(original: Ref, { blocker, name }: SilentWebhook, dependents: string[]): Step {
  const expressions = conditionsForRescue(original, dependents);
  const others = dependents.length > 0 ? ` and its ${counted(dependents.length, 'dependent')}` : '';
  return shieldStep(
    original,
    blocker,
    { via: 'match-condition', webhook: name, expressions },
    reachOf([standIn(original)]) + others,
  );
}

const NOTES: Record<CopyNote, string> = {
  released: 'that closeout has released the old object, on',
  late: 'that the rescue came too late, on',
};

/** It only records what has happened, so no plan has it. */
export function noteOn(original: Ref, note: CopyNote): Extract<Change, { op: 'patch' }> {
  const operations = [{ op: 'add', path: `/data/${note}`, value: original.uid } as const];
  return { op: 'patch', object: standIn(copyOf(original)), verb: 'note', what: NOTES[note], operations };
}

function refusalsOf({ original: object, obstacles, unstoppable, webhooks }: Rescue, consent: Consent): Refusal[] {
  const risk = 'its controller may destroy what the object stands for during the rescue';
  return [
    ...obstacles.filter(({ mayPass }) => !mayPass).map(({ problem, advice }) => ({ object, reason: problem, advice })),
    ...unstoppable
      .filter(({ finalizer }) => !consent.takeOver.includes(finalizer))
      .map(
        ({ finalizer, problem }): Refusal => ({
          object,
          reason: `closeout cannot stop the controller of ${finalizer}: ${problem}. If it runs, stop it yourself first`,
          consent: { flag: 'takeOver', name: finalizer, risk },
        }),
      ),
    ...webhooks
      .filter(({ needsConsent, blocker }) => needsConsent && !isAbandoned(consent, blocker))
      .map(
        ({ blocker, name }): Refusal => ({
          object,
          reason: `webhook ${name} does not answer`,
          consent: {
            flag: 'abandon',
            name: label(blocker),
            risk: `webhook ${name} will not check the rescue's requests`,
          },
        }),
      ),
  ];
}

/** With no new object, an owner reference or the old reclaim policy would be the end of what was shielded. */
function forGood(shield: TemporaryChange): TemporaryChange {
  const { bypass } = shield;
  if (bypass.via === 'detached') return { ...shield, bypass: { ...bypass, references: [] } };
  return bypass.via === 'retained' ? { ...shield, bypass: { ...bypass, policy: 'Retain' } } : shield;
}

function liftingSteps(shields: TemporaryChange[], target: Target): Step[][] {
  return LIFTING_ORDER.map((kinds) =>
    shields
      .filter(({ bypass }) => kinds.includes(bypass.via))
      .sort(newestFirst)
      .map((change) => ({ ...restoreStep(change), rescues: target })),
  );
}

/** Save, shield, stop, release, create, repair, lift. Each observation plans what is left of that. */
export function planRescue(rescue: Rescue, given: Consent): Remedy {
  const { target, original, deleting, toCreate, toRetain, toDetach, obstacles, running, awaited, warnings, followUps } =
    rescue;
  const refusals = refusalsOf(rescue, consentFor(given, [original?.uid ?? '']));
  const waitsFor = (reasons: string[]): Remedy['waits'] =>
    original ? reasons.map((reason) => ({ object: original, reason })) : [];
  const isBarred = refusals.length > obstacles.filter(({ stopsOnlyRelease }) => stopsOnlyRelease).length;
  if (!original || isBarred) return { refusals };
  const passing = obstacles.filter(({ mayPass }) => mayPass).map(({ problem }) => problem);
  if (passing.length > 0) return { waits: waitsFor(passing) };

  const exemptions = rescue.webhooks.map((webhook) => exemptionStep(original, webhook, rescue.dependents));
  if (rescue.isOver) {
    const shields = rescue.successor ? rescue.shields : rescue.shields.map(forGood);
    return { steps: inStages([exemptions, ...liftingSteps(shields, target)]), refusals, warnings, followUps };
  }

  const detach = (dependent: KubeObject): Step =>
    shieldStep(original, dependent, { via: 'detached', uid: dependent.uid, references: [] });
  const saving = shieldStep(original, standIn(copyOf(target)), { via: 'saved' });
  // The copy is created with the user's rights, so a spec that a tenant changes after the plan is asked about again.
  const content = target.namespace ? fingerprint(JSON.stringify(deleting?.body?.spec ?? {})) : '';
  const save = rescue.mustSave ? [{ ...saving, id: `${saving.id}:${content}` }] : [];
  const retain = toRetain.map(({ volume, policy }) => shieldStep(original, volume, { via: 'retained', policy }));
  const shielding = [
    save,
    exemptions,
    [...retain, ...toDetach.filter((dependent) => !isDeleting(dependent)).map(detach)],
  ];
  if (refusals.length > 0) return { steps: inStages(shielding), refusals, warnings };

  const stop = rescue.toStop.map((workload) =>
    shieldStep(original, workload, { via: 'scale', from: count(workload.body, 'spec.replicas') ?? 1, to: 0 }),
  );
  // The id names no UID, so that the first plan covers the steps for an object that does not exist yet.
  const write = (change: Change, because: string): Step[] => [
    changeStep(change, because, {
      id: `rescue:${targetKey(target)}:${original.uid}:${change.op === 'patch' ? change.what : change.op}`,
      serves: [],
      rescues: target,
      isNoted: change.op === 'patch' && change.verb === 'release' && rescue.unstoppable.length > 0,
      later: stop.length === 0 && running.length > 0,
    }),
  ];
  const stages = [
    ...shielding.slice(0, -1),
    // The cleanup may be under way, so the controller is stopped without delay.
    [...(shielding.at(-1) ?? []), ...stop],
    // With the last of these gone from it, a foreground deletion ends by itself.
    toDetach.filter(isDeleting).map(detach),
    deleting ? write(releaseOf(deleting), 'the old object goes, with no cleanup') : [],
    toCreate ? write({ op: 'create', object: toCreate }, 'from the saved copy') : [],
    ...rescue.repairs.map((change) => write(change, 'as it was')),
  ];
  const isIdle = stop.length === 0 && save.length + exemptions.length + retain.length + toDetach.length === 0;
  const waits = waitsFor(isIdle && running.length > 0 ? running : stages.flat().length === 0 ? awaited : []);
  // They are only shown, until an observation finds the rescue over.
  const lifting = liftingSteps(rescue.shields, target).map((stage) => stage.map((step) => ({ ...step, later: true })));
  return { steps: inStages([...stages, ...lifting]), waits, warnings, followUps };
}
