import { uniqueBy } from '../model/collections.ts';
import { type Diagnosis, findingsOf } from '../model/diagnosis.ts';
import { text } from '../model/json.ts';
import type { KubeObject } from '../model/object.ts';
import { placedLabel, type Ref, TYPES, targetKey } from '../model/ref.ts';
import { CLAIMS, rescueCommand, VOLUMES } from '../model/rescue.ts';
import type { Plan, Refusal, Step } from '../model/step.ts';
import { revivalOf, temporaryChangesOn } from '../model/temporary-change.ts';

/** A webhook configuration can have several exemptions side by side. */
function objectOf({ action }: Step): KubeObject | undefined {
  if (action.do === 'change') return action.change.object;
  if (action.do === 'clean') return action.subject.object;
  return action.do === 'open' && !('webhook' in action.bypass) ? action.blocker : undefined;
}

/** Until it is shielded a volume has no record, and its claim may be gone by then. */
function keysOf(object: KubeObject): string[] {
  const [namespace, name] = [text(object.body, 'spec.claimRef.namespace'), text(object.body, 'spec.claimRef.name')];
  return [object, ...(object.type === VOLUMES && name ? [{ type: CLAIMS, namespace, name }] : [])].map(targetKey);
}

/** Once its namespace or CRD is being deleted, the object cannot be created again. */
function isHomeOf({ namespace, type }: Ref, object: KubeObject): boolean {
  return object.type === 'namespaces' ? object.name === namespace : object.type === TYPES.crds && object.name === type;
}

/** No other command finishes an object that is being rescued, or deletes, scales or edits what shields it. */
export function sparingRescues(plan: Plan, diagnosis: Diagnosis): Plan {
  if (diagnosis.rescue) return plan;
  const toDelete = new Set(diagnosis.removals.map(({ finding }) => finding.object.uid));
  const rescueOf = (object: KubeObject): Ref | undefined =>
    diagnosis.openRescues?.find((original) => toDelete.has(object.uid) && isHomeOf(original, object)) ??
    diagnosis.openRescues?.find((original) => keysOf(object).includes(targetKey(original))) ??
    temporaryChangesOn(object).find(({ rescue }) => rescue)?.rescue;
  // No flag gets past a rescue, so none is offered.
  const flagged = new Set(plan.refusals.flatMap(({ object, consent }) => (consent && object?.uid) || []));
  const concerned = [
    ...diagnosis.removals.map(({ finding }) => finding.object).filter(({ uid }) => flagged.has(uid)),
    ...findingsOf(diagnosis).map(({ object }) => object),
    ...plan.steps.flatMap((step) => objectOf(step) ?? []),
  ];
  const refusals = uniqueBy(concerned, ({ uid }) => uid).flatMap((object): Refusal[] => {
    const original = rescueOf(object);
    if (!original) return [];
    const reason =
      targetKey(original) === targetKey(object)
        ? 'it is being rescued'
        : `it is part of the rescue of ${placedLabel(original)}`;
    return [{ object, reason, advice: [{ purpose: 'Complete that rescue', command: rescueCommand(original) }] }];
  });
  if (refusals.length === 0) return plan;
  const spared = new Set(refusals.map(({ object }) => object?.uid));
  // A revived controller would finish what is spared too.
  const revives = ({ action }: Step): boolean => action.do === 'open' && revivalOf(action.bypass) !== undefined;
  const unrevived = plan.steps.some(revives) ? diagnosis.revival?.progress : undefined;
  return {
    ...plan,
    steps: plan.steps.filter(
      (step) => !revives(step) && !spared.has(objectOf(step)?.uid) && !step.serves.some((uid) => spared.has(uid)),
    ),
    waits: plan.waits.filter(({ object }) => !spared.has(object.uid) && !unrevived?.has(object.uid)),
    refusals: [...refusals, ...plan.refusals.filter(({ object }) => !spared.has(object?.uid))],
  };
}
