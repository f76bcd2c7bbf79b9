import { ownerOf } from '../../diagnose/owners.ts';
import { outlookOf } from '../../diagnose/rescue/going.ts';
import { asSaved } from '../../diagnose/rescue/successor.ts';
import { surveyedHolders } from '../../diagnose/temporary.ts';
import { edit, inspectExemption } from '../../kube/exemptions/exemptions.ts';
import { known } from '../../model/fact.ts';
import {
  at,
  isObject,
  type JsonObject,
  objects,
  type PatchOperation,
  pointer,
  text,
  textMap,
} from '../../model/json.ts';
import { isDeleting, type KubeObject } from '../../model/object.ts';
import { type Ref, splitApiVersion, targetKey } from '../../model/ref.ts';
import { RESCUED_FROM } from '../../model/rescue.ts';
import { outcomeOf } from '../../model/step.ts';
import {
  encodeRecord,
  recordAnnotation,
  type TemporaryChange,
  temporaryChangesOn,
} from '../../model/temporary-change.ts';
import type { TemporaryKind } from './kind.ts';
import { removeCopiesOfRecord } from './records.ts';

/** By name, as the owner has another UID each time that it is created. */
function isTo(owner: Ref, reference: unknown): boolean {
  const groupOf = (apiVersion = ''): string => splitApiVersion(apiVersion).group;
  return (
    text(reference, 'name') === owner.name &&
    [owner.kind, owner.kind.toLowerCase()].includes(text(reference, 'kind') ?? '') &&
    groupOf(text(reference, 'apiVersion')) === groupOf(owner.apiVersion)
  );
}

const referencesIn = (current: unknown): JsonObject[] => objects(current, 'metadata.ownerReferences[]');
const parsed = (blocker: Ref, current: unknown): KubeObject => asSaved(blocker, isObject(current) ? current : {});

function recordOn(current: unknown, { blocker, rescue }: TemporaryChange): TemporaryChange | undefined {
  return temporaryChangesOn(parsed(blocker, current)).find(
    (one) =>
      one.bypass.via === 'detached' &&
      one.bypass.uid === blocker.uid &&
      one.rescue &&
      rescue &&
      targetKey(one.rescue) === targetKey(rescue),
  );
}

/** A dependent without the reference by which the garbage collector would take it. */
export const detachedDependent: TemporaryKind = {
  find: (view) =>
    (surveyedHolders(view) ?? []).filter((object) =>
      temporaryChangesOn(object).some(({ bypass }) => bypass.via === 'detached' && bypass.uid === object.uid),
    ),

  async make({ transport, ask }, change) {
    const { blocker, rescue } = change;
    if (!rescue) throw new Error('Only a rescue detaches a dependent.');
    // Left with only owners that are going or gone, it would be collected.
    const staying = await ask((view) => {
      const dependent = known(view.object(blocker));
      return (dependent?.owners ?? []).flatMap((reference) => {
        const owner = dependent && !isTo(rescue, reference) ? known(ownerOf(view, dependent, reference)) : undefined;
        return owner && outlookOf(view, owner) === 'stays' ? owner.uid : [];
      });
    });
    const verdict = await edit(transport, blocker, (current) => {
      const all = referencesIn(current);
      if (!all.some((reference) => isTo(rescue, reference))) return [];
      const kept = all.filter((reference) => staying.includes(text(reference, 'uid') ?? ''));
      const earlier = recordOn(current, change);
      const recorded =
        earlier?.bypass.via === 'detached' ? earlier.bypass.references.filter((one) => !isTo(rescue, one)) : [];
      const references = [...recorded, ...all.filter((reference) => !kept.includes(reference))];
      const record = { ...(earlier ?? change), bypass: { via: 'detached', uid: blocker.uid, references } } as const;
      const value = {
        ...textMap(current, 'metadata.annotations'),
        [recordAnnotation(record.id)]: encodeRecord(record),
      };
      return [
        { op: 'add', path: '/metadata/ownerReferences', value: kept },
        { op: 'add', path: '/metadata/annotations', value },
      ];
    });
    return outcomeOf(verdict);
  },

  async inspect({ transport }, change) {
    // The record is the change. A reference that comes back is detached again.
    const presence = await inspectExemption(transport, change);
    return presence.state === 'reverted' ? { ...presence, state: 'in-place' } : presence;
  },

  async restore(access, change) {
    const { blocker, bypass, rescue, id } = change;
    if (!rescue || bypass.via !== 'detached') throw new Error('Only a rescue detaches a dependent.');
    const fact = await access.ask((view) => view.object(rescue));
    const owner = known(fact);
    const isGivenUp = bypass.references.length === 0;
    if (!isGivenUp && (fact.state === 'unknown' || (owner && isDeleting(owner))))
      return { status: 'retry', reason: 'its owner is not seen to stay' };
    const isRescued = owner !== undefined && RESCUED_FROM in owner.annotations;
    const verdict = await edit(access.transport, blocker, (current): PatchOperation[] => {
      const key = recordAnnotation(id);
      if (!(key in textMap(current, 'metadata.annotations'))) return [];
      const now = referencesIn(current);
      // An object takes one controller, and another may have adopted it meanwhile.
      const isAdopted = now.some((reference) => at(reference, 'controller') === true);
      const back = (isRescued ? bypass.references : [])
        .map((reference) => (isTo(rescue, reference) ? { ...reference, uid: owner?.uid } : reference))
        .filter(({ uid }) => !now.some((reference) => reference.uid === uid))
        .map((reference) => (isAdopted ? { ...reference, controller: false } : reference));
      return [
        { op: 'add', path: '/metadata/ownerReferences', value: [...now, ...back] },
        { op: 'remove', path: pointer('metadata', 'annotations', key) },
      ];
    });
    const outcome = outcomeOf(verdict);
    if (outcome.status !== 'done') return outcome;
    const note = isRescued || isGivenUp ? outcome.note : 'it stays without that owner, which is gone';
    return { status: 'done', note, followUps: await removeCopiesOfRecord(access, change) };
  },
};
