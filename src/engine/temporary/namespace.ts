import { newcomersIn } from '../../diagnose/missing-namespace.ts';
import { perform } from '../../kube/write.ts';
import { describeGap, known } from '../../model/fact.ts';
import { isDeleting, standIn } from '../../model/object.ts';
import { label } from '../../model/ref.ts';
import { type Outcome, outcomeOf } from '../../model/step.ts';
import {
  encodeRecord,
  recordAnnotation,
  type TemporaryChange,
  temporaryChangesOn,
} from '../../model/temporary-change.ts';
import { some } from '../../model/words.ts';
import type { Access, TemporaryKind } from './kind.ts';
import { adoptionOf, adviceToKeep, presenceOf } from './records.ts';

const DELETION_TIME = 30_000;
const UNDER_WAY: Outcome = { status: 'wait', reason: 'the namespace controller is working on it' };

async function make({ transport }: Access, change: TemporaryChange): Promise<Outcome> {
  const metadata = { name: change.blocker.name, annotations: { [recordAnnotation(change.id)]: encodeRecord(change) } };
  const object = { ...standIn(change.blocker), body: { apiVersion: 'v1', kind: 'Namespace', metadata } };
  const verdict = await perform(transport, { op: 'create', object }, { dryRun: false });
  // It exists. If someone else made it, it lacks the record, and is never deleted.
  return verdict.kind === 'conflict' ? { status: 'done' } : outcomeOf(verdict);
}

/** The record alone is not enough to delete a namespace by: anyone may have begun to use it, or have written the record. */
function restore({ putBack, planned }: Access, change: TemporaryChange): Promise<Outcome> {
  return putBack((view) => {
    const fact = view.object(change.blocker);
    if (fact.state === 'unknown') return { status: 'retry', reason: describeGap(fact.gap) };
    const object = known(fact);
    if (!object || !temporaryChangesOn(object).some(({ id }) => id === change.id)) return { status: 'done' };
    if (isDeleting(object)) return UNDER_WAY;
    // Only this run has shown the stranded objects in a plan. Since another's, they may have been taken back into use.
    const { items, gaps } = newcomersIn(view, object.name, planned);
    const inTheWay = [...items.map(label), ...gaps.map(describeGap)];
    const reason = inTheWay.length > 0 ? `it may be in use again: ${some(inTheWay)}` : adoptionOf(object);
    return reason
      ? { status: 'refused', reason, advice: [adviceToKeep(change)] }
      : { ...UNDER_WAY, writes: [{ op: 'delete', object }] };
  });
}

/** A namespace that is made again, so that the objects stranded in it can be written to. */
export const recreatedNamespace: TemporaryKind = {
  // Once its deletion has had time to end, it is stuck like any other.
  find: (view) =>
    view
      .list({ type: 'namespaces', metadataOnly: true })
      .items.filter(({ deletedAt = Infinity }) => view.now - deletedAt < DELETION_TIME),
  serves: (_view, change) => (object) => object.namespace === change.blocker.name,
  make,
  inspect: (access, change) => presenceOf(access, change, temporaryChangesOn),
  restore,
};
