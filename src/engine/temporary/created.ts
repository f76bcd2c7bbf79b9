import { RBAC_GROUP } from '../../diagnose/controllers/rbac.ts';
import { workloadsIn } from '../../diagnose/controllers/workloads.ts';
import { newcomersIn } from '../../diagnose/missing-namespace.ts';
import { SCALABLE } from '../../diagnose/revival/choice.ts';
import { dependentsOf, surveyIfMade } from '../../diagnose/surveys.ts';
import { holdersOfRecords } from '../../diagnose/temporary.ts';
import type { View } from '../../diagnose/view.ts';
import { edit } from '../../kube/exemptions/exemptions.ts';
import { perform } from '../../kube/write.ts';
import type { Change } from '../../model/change.ts';
import { unique } from '../../model/collections.ts';
import { describeGap, gapsOf, known } from '../../model/fact.ts';
import { at, count, textMap } from '../../model/json.ts';
import { isDeleting, type KubeObject, standIn } from '../../model/object.ts';
import { redactQuote } from '../../model/redaction.ts';
import { argumentsFor, label, targetKey } from '../../model/ref.ts';
import { REVIVED_LABEL, REVIVED_PREFIX } from '../../model/revival.ts';
import { type Outcome, outcomeOf } from '../../model/step.ts';
import {
  encodeRecord,
  recordAnnotation,
  revivalOf,
  type TemporaryChange,
  temporaryChangesOn,
} from '../../model/temporary-change.ts';
import { some } from '../../model/words.ts';
import type { Remains } from '../gate/gate.ts';
import type { Access, TemporaryKind } from './kind.ts';
import { adoptionOf, adviceToKeep, presenceOf } from './records.ts';
import { remainsOfRevived, waitingForRevived } from './revived.ts';

const BEING_DELETED: Outcome = { status: 'wait', reason: 'it is being deleted' };

/** A record is dated by closeout's idea of the server's time, and an object by the server. */
const CLOCK_TOLERANCE = 60_000;

/** The types that a controller needs to run. */
export const BESIDE_A_WORKLOAD = [
  ...['serviceaccounts', 'configmaps', 'secrets'],
  ...['roles', 'rolebindings', 'clusterroles', 'clusterrolebindings'].map((resource) => `${resource}.${RBAC_GROUP}`),
];

/** A tool may copy an object with its annotations, or restore it from a backup. The record is only for the one that closeout made. */
function recordsOn(object: KubeObject): TemporaryChange[] {
  // closeout names these itself. Many a tenant may annotate a namespace, and not delete it.
  const isNamedByUs = object.type === 'namespaces' || object.type.endsWith(RBAC_GROUP);
  if (isNamedByUs && !object.name.startsWith(REVIVED_PREFIX)) return [];
  return temporaryChangesOn(object).filter(
    ({ bypass, expires }) =>
      bypass.via === 'created' &&
      bypass.key === targetKey(object) &&
      (object.createdAt ?? 0) >= bypass.revival.since - CLOCK_TOLERANCE &&
      (object.createdAt ?? 0) <= expires,
  );
}

function find(view: View): KubeObject[] {
  const hasRecord = (object: KubeObject): boolean => recordsOn(object).length > 0;
  const first = [
    ...SCALABLE.flatMap((type) => holdersOfRecords(view, type)),
    ...view.list({ type: 'namespaces', metadataOnly: true }).items,
  ].filter(hasRecord);
  // Without its workload the rest does nothing, and is not worth seven lists in every run.
  const isSought = first.length > 0 || view.options.seeksRecords || surveyIfMade(view);
  const rest = isSought ? BESIDE_A_WORKLOAD.flatMap((type) => holdersOfRecords(view, type, REVIVED_LABEL)) : [];
  return [...first, ...rest.filter(hasRecord)];
}

/** A Secret's values as another program may repeat them: plain, encoded, or a line at a time. */
export function formsOfSecret(secret: unknown): string[] {
  const encoded = Object.values(textMap(secret, 'data'));
  const plain = [
    ...Object.values(textMap(secret, 'stringData')),
    ...encoded.map((one) => Buffer.from(one, 'base64').toString()),
  ];
  const lines = plain.flatMap((one) => one.split('\n').map((line) => line.trim()));
  return unique([...encoded, ...plain, ...lines, ...plain.map((one) => Buffer.from(one).toString('base64'))]);
}

async function make({ transport, secretValues }: Access, change: TemporaryChange): Promise<Outcome> {
  const { blocker, id } = change;
  const manifest = at(blocker, 'body');
  const annotations = { ...textMap(manifest, 'metadata.annotations'), [recordAnnotation(id)]: encodeRecord(change) };
  const values = blocker.type === 'secrets' ? secretValues?.get(blocker.name) : undefined;
  const body = { ...Object(manifest), ...values, metadata: { ...Object(at(manifest, 'metadata')), annotations } };
  const verdict = await perform(transport, { op: 'create', object: { ...standIn(blocker), body } }, { dryRun: false });
  if (!('message' in verdict)) return outcomeOf(verdict);
  // An admission check may repeat what it was sent.
  const mayPass = ['conflict', 'unavailable', 'namespace-missing'].includes(verdict.kind);
  return { status: mayPass ? 'retry' : 'refused', reason: redactQuote(verdict.message, formsOfSecret(values)) };
}

/** What someone has put in a temporary namespace, or may have. What the controller made there goes with it. */
function addedTo({ aside: view }: View, namespace: string): string[] {
  const { items, gaps } = newcomersIn(view, namespace, new Set());
  const isAdded = (one: KubeObject): boolean => {
    const fact = view.object(one);
    return fact.state === 'present' ? adoptionOf(fact.value) !== undefined : fact.state === 'unknown';
  };
  return [
    ...items.filter((one) => !isDeleting(one) && isAdded(one)).map(label),
    ...gaps.filter(({ reason }) => reason === 'failed').map(describeGap),
  ];
}

/** Why it is no longer closeout's alone to delete. */
function objectionTo(view: View, object: KubeObject): string | undefined {
  const adoption = adoptionOf(object);
  if (adoption || object.type !== 'namespaces') return adoption;
  const listings = [
    workloadsIn(view, object.name),
    view.list({ type: 'persistentvolumeclaims', namespace: object.name }),
  ];
  const inTheWay = listings.flatMap(({ items, gaps }) => [
    ...items.filter((one) => !isDeleting(one) && one.owners.length === 0).map(label),
    ...gaps.map(describeGap),
  ]);
  const all = unique([...inTheWay, ...addedTo(view, object.name)]);
  return all.length > 0 ? `it may be in use: ${some(all)}` : undefined;
}

/** The object, if it is still closeout's to delete. Otherwise how its restoring ends for now. */
function ownObject(view: View, change: TemporaryChange): KubeObject | Outcome {
  const fact = view.object(change.blocker);
  if (fact.state === 'unknown') return { status: 'retry', reason: describeGap(fact.gap) };
  const object = known(fact);
  if (!object || !recordsOn(object).some(({ id }) => id === change.id)) return { status: 'done' };
  if (isDeleting(object)) return BEING_DELETED;
  const reason = objectionTo(view, object);
  const byHand = { purpose: 'Or delete it', command: ['kubectl', 'delete', ...argumentsFor(object)] };
  return reason ? { status: 'refused', reason, advice: [adviceToKeep(change), byHand] } : object;
}

/** A controller may make its Deployment or namespace the owner of what was there before, which must not go with that. */
function removalOf({ aside: view }: View, object: KubeObject): ReturnType<Remains> {
  const older = dependentsOf(view, object)
    .items.filter((one) => !isDeleting(one) && (one.createdAt ?? 0) < (object.createdAt ?? 0))
    .map((one) => view.object(one));
  const [gap] = older.flatMap(gapsOf);
  if (gap) return { status: 'retry', reason: `what it has come to own could not be read: ${describeGap(gap)}` };
  const detaching = older.flatMap((fact): Change[] =>
    fact.state === 'present' ? [{ op: 'disown', object: fact.value, ownerUid: object.uid }] : [],
  );
  return { status: 'done', writes: [...detaching, { op: 'delete', object }] };
}

async function restore(access: Access, change: TemporaryChange): Promise<Outcome> {
  const mark = SCALABLE.includes(change.blocker.type) ? revivalOf(change.bypass) : undefined;
  // A workload holds the record, so it is stopped first, and goes only after what it has left.
  if (mark) {
    const workload = await access.ask((view) => ownObject(view, change));
    if ('status' in workload) return workload;
    const stopped = await edit(access.transport, workload, (current) =>
      count(current, 'spec.replicas') === 0 ? [] : [{ op: 'add', path: '/spec/replicas', value: 0 }],
    );
    if ('message' in stopped) return outcomeOf(stopped);
  }
  return access.putBack((view) => {
    const object = ownObject(view, change);
    if ('status' in object) return object;
    const remains: ReturnType<Remains> = mark
      ? remainsOfRevived(view, object, { ...mark, since: Math.min(mark.since, object.createdAt ?? mark.since) })
      : { status: 'done' };
    if (remains.status !== 'done') return remains;
    const removal = removalOf(view, object);
    if (!removal.writes) return removal;
    const writes = [...(remains.writes ?? []), ...removal.writes];
    return { ...(object.type === 'namespaces' ? BEING_DELETED : remains), writes };
  });
}

/** An object that a revived controller needs to run. */
export const createdObject: TemporaryKind = {
  find,
  serves: waitingForRevived,
  make,
  inspect: (access, change) => presenceOf(access, change, recordsOn),
  restore,
};
