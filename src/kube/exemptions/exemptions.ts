import type { Verdict } from '../../model/change.ts';
import { at, objects, type PatchOperation, pointer, text, textMap } from '../../model/json.ts';
import type { Ref } from '../../model/ref.ts';
import {
  encodeRecord,
  type Presence,
  recordAnnotation,
  type TemporaryChange,
  temporaryChangesOn,
} from '../../model/temporary-change.ts';
import { backoff } from '../../system/backoff.ts';
import { clock } from '../../system/clock.ts';
import type { Transport } from '../connection/transport.ts';
import { parseMetadata } from '../parse-object.ts';
import { objectPath } from '../paths.ts';
import { isNotFound, isSuccess, rejectionFrom } from '../replies.ts';
import { patchRequest } from '../write.ts';
import { bypassPatches, editedField } from './bypass-patches.ts';
import { handBack, isManagedByUs, managersOf, whoManages, withoutOurs } from './managed-fields.ts';

const MAX_ATTEMPTS = 8;

/** Reads the object and patches that very version, until `patchFor` finds nothing left to do. `accepted` counts the patches so far. */
export async function edit(
  transport: Transport,
  blocker: Ref,
  patchFor: (current: unknown, accepted: number) => PatchOperation[],
): Promise<Verdict> {
  let verdict: Verdict = { kind: 'conflict', message: 'something else keeps changing it' };
  for (let attempt = 0, accepted = 0; attempt < MAX_ATTEMPTS; attempt++) {
    let reply = await transport.send({ path: objectPath(blocker) });
    if (isSuccess(reply)) {
      if (text(reply.body, 'metadata.uid') !== blocker.uid) return { kind: 'gone' };
      const operations = patchFor(reply.body, accepted);
      if (operations.length === 0) return { kind: 'accepted' };
      const version: PatchOperation = {
        op: 'test',
        path: '/metadata/resourceVersion',
        value: at(reply.body, 'metadata.resourceVersion'),
      };
      reply = await transport.send(patchRequest(blocker, [version, ...operations]));
      if (isSuccess(reply)) {
        accepted++;
        continue;
      }
    }
    if (isNotFound(reply, blocker)) return { kind: 'gone' };
    verdict = rejectionFrom(reply);
    if (verdict.kind !== 'conflict' && verdict.kind !== 'unavailable') break;
    // Two runs that conflict must not try again in step.
    await clock.sleep(Math.random() * backoff(attempt, 100, 1600));
  }
  return verdict;
}

function recordedOn(current: unknown, blocker: Ref): TemporaryChange[] {
  return temporaryChangesOn(parseMetadata(current, { ...blocker, name: blocker.type, namespaced: false }));
}

/** Makes the edit and its record in one patch, so that neither can exist alone. */
export function addExemption(transport: Transport, temporary: TemporaryChange): Promise<Verdict> {
  return edit(transport, temporary.blocker, (current, accepted) => {
    const annotations = textMap(current, 'metadata.annotations');
    const { open } = bypassPatches(current, temporary);
    const key = recordAnnotation(temporary.id);
    // Never fight a tool that keeps reverting the edit: the next observation reports it.
    if (!open || key in annotations || accepted >= MAX_ATTEMPTS - 2) return [];
    const field = editedField(temporary.bypass);
    const earlier = recordedOn(current, temporary.blocker).filter(
      ({ bypass }) => String(editedField(bypass)) === String(field),
    );
    const formerManagers = field ? [...managersOf(current, field), ...(earlier[0]?.formerManagers ?? [])] : [];
    const record = encodeRecord({ ...temporary, formerManagers });
    const annotate: PatchOperation =
      Object.keys(annotations).length === 0
        ? { op: 'add', path: '/metadata/annotations', value: { [key]: record } }
        : { op: 'add', path: pointer('metadata', 'annotations', key), value: record };
    return [...open, annotate];
  });
}

/** An exemption's record, and the patch that takes out as much of its edit as is still closeout's. */
function traceOf(
  current: unknown,
  temporary: TemporaryChange,
): { record: TemporaryChange | undefined; others: TemporaryChange[]; sharesField: boolean; close: PatchOperation[] } {
  const recorded = recordedOn(current, temporary.blocker);
  const record = recorded.find(({ id }) => id === temporary.id);
  const others = recorded.filter((other) => other !== record);
  const field = editedField(temporary.bypass);
  const sharesField = others.some(({ bypass }) => String(editedField(bypass)) === String(field));
  // A condition carries the exemption's name. Any other edit is known by its record, or failing that by its field manager.
  const isOurs = !field || record !== undefined || (!sharesField && isManagedByUs(current, field));
  // Whoever has applied the same value since wants it to stay.
  const isAdopted =
    ['failure-policy', 'scale'].includes(temporary.bypass.via) && field && managersOf(current, field).length > 0;
  return { record, others, sharesField, close: isOurs && !isAdopted ? bypassPatches(current, temporary).close : [] };
}

/** Takes out the edit, and leaves its record for `removeExemption`. */
export function takeBackEdit(transport: Transport, temporary: TemporaryChange): Promise<Verdict> {
  return edit(transport, temporary.blocker, (current) => traceOf(current, temporary).close);
}

/** Takes out one exemption and nothing else. The record goes last, so that a killed run can be resumed. */
export function removeExemption(transport: Transport, temporary: TemporaryChange): Promise<Verdict> {
  return edit(transport, temporary.blocker, (current) => {
    const { record, others, sharesField, close } = traceOf(current, temporary);
    if (!record) return close;
    const field = editedField(record.bypass);
    // Changing a field takes its ownership, so handing it back needs a second patch.
    const mustHandBack = field !== undefined && !sharesField;
    if (mustHandBack && close.length > 0) return close;

    const entries = objects(current, 'metadata.managedFields[]');
    const restored = mustHandBack ? handBack(entries, field, record.formerManagers) : entries;
    const final = others.length === 0 ? withoutOurs(restored) : restored;
    const ownership: PatchOperation[] =
      final.length > 0 ? [{ op: 'add', path: '/metadata/managedFields', value: final }] : [];
    return [
      ...close,
      { op: 'remove', path: pointer('metadata', 'annotations', recordAnnotation(temporary.id)) },
      ...ownership,
    ];
  });
}

export async function inspectExemption(transport: Transport, temporary: TemporaryChange): Promise<Presence> {
  const { blocker } = temporary;
  const reply = await transport.send({ path: objectPath(blocker) });
  if (!isSuccess(reply))
    return { state: isNotFound(reply, blocker) ? 'absent' : 'unknown', managers: whoManages(at(blocker, 'body')) };
  const managers = whoManages(reply.body);
  if (text(reply.body, 'metadata.uid') !== blocker.uid) return { state: 'absent', managers };
  const { record, close } = traceOf(reply.body, temporary);
  return { state: close.length > 0 ? 'in-place' : record ? 'reverted' : 'absent', managers };
}
