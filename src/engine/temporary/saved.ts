import { surveyedHolders } from '../../diagnose/temporary.ts';
import type { Transport } from '../../kube/connection/transport.ts';
import { edit } from '../../kube/exemptions/exemptions.ts';
import { collectionPath, objectPath } from '../../kube/paths.ts';
import { isNotFound, isSuccess, rejectionFrom } from '../../kube/replies.ts';
import type { Change } from '../../model/change.ts';
import { known } from '../../model/fact.ts';
import { text, textMap } from '../../model/json.ts';
import { COPIES, COPY_FORMAT, COPY_LABEL } from '../../model/rescue.ts';
import { type Outcome, outcomeOf } from '../../model/step.ts';
import { encodeRecord, recordAnnotation } from '../../model/temporary-change.ts';
import type { TemporaryKind } from './kind.ts';

/** Patches whichever copy has that name now. */
export async function editCopy(
  transport: Transport,
  { object, operations }: Extract<Change, { op: 'patch' }>,
): Promise<Outcome> {
  const read = await transport.send({ path: objectPath(object) });
  const uid = text(read.body, 'metadata.uid');
  if (!uid) return { status: 'retry', reason: read.message };
  return outcomeOf(await edit(transport, { ...object, uid }, (_, accepted) => (accepted > 0 ? [] : operations)));
}

/** The ConfigMap that holds an object during its rescue. */
export const savedObject: TemporaryKind = {
  find(view) {
    const items = surveyedHolders(view) ?? view.aside.list({ ...COPIES, metadataOnly: true }).items;
    return items.filter(({ type, namespace }) => type === COPIES.type && namespace === COPIES.namespace);
  },

  async make({ transport }, change) {
    const { blocker, rescue, id } = change;
    if (!rescue) throw new Error('Only a rescue saves an object.');
    // What closeout has parsed lacks some annotations, so the copy is made from a read of its own.
    const read = await transport.send({ path: objectPath(rescue) });
    if (!isSuccess(read)) return { status: 'retry', reason: read.message };
    if (text(read.body, 'metadata.uid') !== rescue.uid) return { status: 'retry', reason: 'it has gone' };
    const { apiVersion, kind, name, namespace } = blocker;
    const annotations = { [recordAnnotation(id)]: encodeRecord(change) };
    const data = { formatVersion: COPY_FORMAT, object: JSON.stringify(read.body) };
    const body = {
      apiVersion,
      kind,
      metadata: { name, namespace, labels: { [COPY_LABEL]: 'true' }, annotations },
      data,
    };
    const reply = await transport.send({ method: 'POST', path: collectionPath(blocker), body });
    if (reply.status !== 409) return outcomeOf(isSuccess(reply) ? { kind: 'accepted' } : rejectionFrom(reply));

    const earlier = await transport.send({ path: objectPath(blocker) });
    const uid = text(earlier.body, 'metadata.uid');
    if (!isSuccess(earlier) || !uid) return { status: 'retry', reason: earlier.message };
    const isReplaced = (current: unknown): boolean => text(current, 'data.object') === data.object;
    return outcomeOf(
      await edit(transport, { ...blocker, uid }, (current) =>
        isReplaced(current)
          ? []
          : [
              { op: 'add', path: '/data', value: { ...textMap(current, 'data'), ...data } },
              { op: 'add', path: '/metadata/annotations', value: annotations },
            ],
      ),
    );
  },

  async inspect({ transport }, { blocker }) {
    const reply = await transport.send({ path: objectPath(blocker) });
    return { state: isSuccess(reply) ? 'in-place' : isNotFound(reply, blocker) ? 'absent' : 'unknown', managers: [] };
  },

  restore: ({ putBack }, { blocker }) =>
    putBack((view) => {
      const object = known(view.object(blocker));
      return { status: 'done', writes: object?.uid === blocker.uid ? [{ op: 'delete', object }] : [] };
    }),
};
