import { setTimeout as sleep } from 'node:timers/promises';
import type { Verdict } from '../../model/change.ts';
import { at, objects, type PatchOperation, pointer, text, textMap } from '../../model/json.ts';
import { encodeOpening, type Opening, openingAnnotation, openingsOn } from '../../model/opening.ts';
import type { Ref } from '../../model/ref.ts';
import type { Transport } from '../connection/transport.ts';
import { parseMetadata } from '../parse-object.ts';
import { objectPath } from '../paths.ts';
import { isNotFound, isSuccess, rejectionFrom } from '../replies.ts';
import { patchRequest } from '../write.ts';
import { bypassPatches, editedField } from './bypass-patches.ts';
import { handBack, managersOf, whoManages, withoutOurs } from './managed-fields.ts';

const MAX_ATTEMPTS = 8;

/** Reads the guard and patches that very version, until `patchFor` finds nothing left to do. */
async function edit(
  transport: Transport,
  guard: Ref,
  patchFor: (current: unknown) => PatchOperation[],
): Promise<Verdict> {
  let verdict: Verdict = { kind: 'conflict', message: 'the guard keeps changing' };
  for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
    let reply = await transport.send({ path: objectPath(guard) });
    if (isSuccess(reply)) {
      if (text(reply.body, 'metadata.uid') !== guard.uid) return { kind: 'gone' };
      const operations = patchFor(reply.body);
      if (operations.length === 0) return { kind: 'accepted' };
      const version: PatchOperation = {
        op: 'test',
        path: '/metadata/resourceVersion',
        value: at(reply.body, 'metadata.resourceVersion'),
      };
      reply = await transport.send(patchRequest(guard, [version, ...operations]));
      if (isSuccess(reply)) continue;
    }
    if (isNotFound(reply, guard)) return { kind: 'gone' };
    verdict = rejectionFrom(reply);
    if (verdict.kind !== 'conflict' && verdict.kind !== 'unavailable') break;
    await sleep(Math.random() * 50 * 2 ** Math.min(attempt, 5));
  }
  return verdict;
}

function recordedOn(current: unknown, guard: Ref): Opening[] {
  return openingsOn(parseMetadata(current, { ...guard, name: guard.type, namespaced: false }));
}

/** Makes the edit and its record in one patch, so that neither can exist alone. */
export function openGuard(transport: Transport, opening: Opening): Promise<Verdict> {
  let sent = 0;
  return edit(transport, opening.guard, (current) => {
    const annotations = textMap(current, 'metadata.annotations');
    const { open } = bypassPatches(current, opening);
    const key = openingAnnotation(opening.id);
    // Never fight a tool that keeps putting the guard back: the next look reports it.
    if (!open || key in annotations || sent++ >= MAX_ATTEMPTS - 2) return [];
    const field = editedField(opening.bypass);
    const earlier = recordedOn(current, opening.guard).filter(
      ({ bypass }) => String(editedField(bypass)) === String(field),
    );
    const formerManagers = field ? [...managersOf(current, field), ...(earlier[0]?.formerManagers ?? [])] : [];
    const record = encodeOpening({ ...opening, formerManagers });
    const annotate: PatchOperation =
      Object.keys(annotations).length === 0
        ? { op: 'add', path: '/metadata/annotations', value: { [key]: record } }
        : { op: 'add', path: pointer('metadata', 'annotations', key), value: record };
    return [...open, annotate];
  });
}

/** Takes out one opening and nothing else. The record goes last, so that a killed run can be resumed. */
export function closeGuard(transport: Transport, opening: Opening): Promise<Verdict> {
  return edit(transport, opening.guard, (current) => {
    const recorded = recordedOn(current, opening.guard);
    const record = recorded.find(({ id }) => id === opening.id);
    const others = recorded.filter((other) => other !== record);
    const { close } = bypassPatches(current, opening);
    // Only a condition carries the opening's name. Without a record, another edit is not known to be ours.
    if (!record) return opening.bypass.via === 'match-condition' ? close : [];
    const field = editedField(record.bypass);
    const sharesField = others.some(({ bypass }) => String(editedField(bypass)) === String(field));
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
      { op: 'remove', path: pointer('metadata', 'annotations', openingAnnotation(opening.id)) },
      ...ownership,
    ];
  });
}

/** Whether the opening is still there, and who may have taken it away. */
export async function inspectGuard(
  transport: Transport,
  opening: Opening,
): Promise<{ isOpen: boolean | undefined; managers: string[] }> {
  const reply = await transport.send({ path: objectPath(opening.guard) });
  if (!isSuccess(reply)) return { isOpen: undefined, managers: whoManages(at(opening.guard, 'body')) };
  return { isOpen: bypassPatches(reply.body, opening).close.length > 0, managers: whoManages(reply.body) };
}
