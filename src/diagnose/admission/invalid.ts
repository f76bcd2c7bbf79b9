import type { InvalidCause } from '../../model/cause.ts';
import type { Change, Rejection } from '../../model/change.ts';
import { known } from '../../model/fact.ts';
import { lastingFinalizers } from '../../model/finalizer.ts';
import type { PatchOperation } from '../../model/json.ts';
import { argumentsFor, label, splitApiVersion, TYPES } from '../../model/ref.ts';
import type { View } from '../view.ts';
import { candidateRepairs } from './repairs.ts';
import { relaxationFor, schemaOf } from './schema.ts';
import { webhooksFor } from './webhooks.ts';

function workingRepair(
  view: View,
  change: Extract<Change, { op: 'release' }>,
  candidates: PatchOperation[][],
): PatchOperation[] | undefined {
  // One at a time, since the first usually works. A dead webhook comes after validation, so meeting one means that it passed.
  for (const repair of candidates) {
    const fact = view.probe({ ...change, repair });
    if (fact.state === 'unknown' && fact.gap.reason === 'pending') return undefined;
    if (['accepted', 'webhook-failed'].includes(known(fact)?.kind ?? '')) return repair;
  }
  return undefined;
}

/** Validation refuses the update, whatever it changes. */
export function invalidCause(
  view: View,
  change: Change,
  rejection: Extract<Rejection, { kind: 'invalid' }>,
): InvalidCause {
  const { object } = change;
  // The server adds this note beside the real complaints.
  const fields = rejection.fields.filter(({ message }) => !message.includes('some validation rules were not checked'));
  const crd = object.apiVersion.includes('.') ? known(view.object({ type: TYPES.crds, name: object.type })) : undefined;
  const schema = crd && schemaOf(crd, object);
  // A built-in object was valid when it was stored. If its spec now differs, a mutating webhook is changing it.
  const isChanged = !crd && fields.some(({ message }) => /may not (change|add|remove)|immutable/.test(message));
  const mutators = isChanged
    ? webhooksFor(view, change).filter(({ blocker }) => blocker.type === TYPES.mutatingWebhooks)
    : [];
  const relaxations = fields.map((invalid) => relaxationFor(schema, object, invalid));
  // Finalizers go one at a time, and the cleanup for the next would read the repair as the object's own policy.
  const isLast = lastingFinalizers(object.finalizers).length <= 1;
  return {
    code: 'object-invalid',
    object,
    finalizer: 'finalizer' in change ? change.finalizer : undefined,
    mutators: mutators.map(({ name }) => name),
    repair:
      change.op === 'release' && isLast && mutators.length === 0 && (crd || !object.apiVersion.includes('.'))
        ? workingRepair(view, change, candidateRepairs(object, schema, fields))
        : undefined,
    relax:
      crd && fields.length > 0 && relaxations.every((edit) => edit !== undefined)
        ? { crd, bypass: { via: 'schema', version: splitApiVersion(object.apiVersion).version, edits: relaxations } }
        : undefined,
    evidence: fields
      .slice(0, 3)
      .map(({ field, message }) => `${field === '<nil>' ? '' : `${field}: `}${message.split('\n')[0]}`),
    advice:
      mutators.length > 0
        ? mutators.map(({ blocker, name }) => ({
            purpose: `Limit webhook ${name} to CREATE`,
            command: ['kubectl', 'edit', label(blocker)],
          }))
        : [{ purpose: 'Make the object valid', command: ['kubectl', 'edit', ...argumentsFor(object)] }],
  };
}
