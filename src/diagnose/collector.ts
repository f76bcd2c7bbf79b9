import type { CollectorCause } from '../model/cause.ts';
import type { Change } from '../model/change.ts';
import { gapsOf, type Listing } from '../model/fact.ts';
import { count } from '../model/json.ts';
import { isDeleting, type KubeObject } from '../model/object.ts';
import { label } from '../model/ref.ts';
import { counted, some } from '../model/words.ts';
import { because, combined, type Explanation, inProgress, waitingFor } from './explanation.ts';
import { isSpent } from './owners.ts';
import { dependentsOf } from './surveys.ts';
import { isPending, type View } from './view.ts';

export const FOREGROUND = 'foregroundDeletion';
/** The garbage collector gets this long to act on dependents before it counts as idle. */
const HEAD_START = 5000;
const AT_WORK = 'the garbage collector is working on it';

/** A pod's deletion began a grace period before its timestamp. */
function hasHeadStart({ now }: View, { deletedAt = now, body }: KubeObject): boolean {
  return now - deletedAt + 1000 * (count(body, 'metadata.deletionGracePeriodSeconds') ?? 0) < HEAD_START;
}

/** What the collector does with a dependent: one that has another solid owner only loses the reference. */
function collection(view: View, dependent: KubeObject, owner: KubeObject): Change {
  const hasOtherOwner = dependent.owners.some((other) => other.uid !== owner.uid && !isSpent(view, dependent, other));
  return hasOtherOwner
    ? { op: 'disown', object: dependent, ownerUid: owner.uid }
    : { op: 'delete', object: dependent, inForeground: true };
}

export function blockingDependents(view: View, owner: KubeObject): Listing {
  const { items, gaps } = dependentsOf(view, owner);
  return {
    items: items.filter(({ owners }) => owners.some(({ uid, blocksDeletion }) => uid === owner.uid && blocksDeletion)),
    gaps,
  };
}

/** While an object is still to be read, asks for the deletions that it waits for too. A chain would take a round for each link. */
export function readAhead(view: View, object: KubeObject): void {
  const waitsInForeground = (one: KubeObject): boolean => isDeleting(one) && one.finalizers.includes(FOREGROUND);
  if (object.body || !waitsInForeground(object) || !isPending(gapsOf(view.object(object)))) return;
  const asked = view.once('read-ahead', () => new Set<string>());
  const queue = [object];
  for (const next of queue) {
    if (asked.has(next.uid)) continue;
    asked.add(next.uid);
    view.object(next);
    if (waitsInForeground(next))
      for (const blocker of blockingDependents(view, next).items) if (isDeleting(blocker)) queue.push(blocker);
  }
}

export function explainForeground(view: View, object: KubeObject): Explanation {
  if (object.deletedAt === undefined) return {};
  const { deletedAt } = object;
  const { items: blockers, gaps } = blockingDependents(view, object);
  const cause: CollectorCause = {
    code: 'collector-idle',
    object,
    finalizer: FOREGROUND,
    first: [],
    mayRelease: true,
    gaps,
    evidence: [],
  };
  if (blockers.length === 0)
    return because({
      ...cause,
      evidence: [`no dependent blocks it${gaps.length > 0 ? ', among what could be read' : ''}`],
    });

  const older = blockers.filter(({ createdAt = 0 }) => createdAt <= deletedAt);
  if (older.length === 0) {
    return because({
      ...cause,
      code: 'dependents-recreated',
      evidence: [`made after the deletion began: ${some(blockers.map(label))}`],
    });
  }
  const untouched = older.filter((dependent) => !isDeleting(dependent));
  const changes = untouched.map((dependent) => collection(view, dependent, object));
  const evidence = [
    `${counted(untouched.length, 'dependent is', 'dependents are')} not deleted yet: ${some(untouched.map(label))}`,
  ];
  const idle = hasHeadStart(view, object)
    ? inProgress(object, FOREGROUND, AT_WORK, evidence)
    : because({ ...cause, first: changes, mayRelease: false, evidence });
  const awaited = [
    ...older.filter(isDeleting),
    ...changes.flatMap((change) => (change.op === 'delete' ? change.object : [])),
  ];
  return combined([waitingFor(awaited, FOREGROUND), untouched.length > 0 ? idle : {}, { changes }]);
}

export function explainOrphan(view: View, object: KubeObject): Explanation {
  if (!isDeleting(object)) return {};
  const { items, gaps } = dependentsOf(view, object);
  // Left alone with an owner that has gone, a dependent would be collected.
  const changes = items.flatMap((dependent) =>
    [...dependent.owners.filter((other) => other.uid !== object.uid && isSpent(view, dependent, other)), object].map(
      ({ uid }): Change => ({ op: 'disown', object: dependent, ownerUid: uid }),
    ),
  );
  const evidence = [
    items.length > 0
      ? `dependents that still have to be orphaned: ${some(items.map(label))}`
      : 'no dependent is left to orphan',
  ];
  const idle = hasHeadStart(view, object)
    ? inProgress(object, 'orphan', AT_WORK, evidence)
    : because({
        code: 'collector-idle',
        object,
        finalizer: 'orphan',
        first: changes,
        mayRelease: true,
        gaps,
        evidence,
      });
  return { ...idle, changes };
}
