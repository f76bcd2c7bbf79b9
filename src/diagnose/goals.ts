import type { Cause, PlainCause } from '../model/cause.ts';
import { type ObjectSubject, type Subject, sharersIn } from '../model/cleanup.ts';
import type { Diagnosis, Finding, Goal, Sweep } from '../model/diagnosis.ts';
import type { Unseen } from '../model/fact.ts';
import { finishCommand, releaseLabel } from '../model/helm-release.ts';
import { isDeleting, isWhole, type KubeObject, standIn } from '../model/object.ts';
import { type Target, TYPES } from '../model/ref.ts';
import { blockedUpdates, refusalsOfDelete, untriedWebhooks } from './admission/delete-refused.ts';
import { observed } from './cleanup.ts';
import { readAtStorageVersion } from './conversion.ts';
import { deletedBy } from './forecast/deleted-set.ts';
import { forecastOf } from './forecast/forecast.ts';
import { explainUninstall } from './helm-uninstall.ts';
import { collectedByMistake, invalidOwnerOf } from './invalid-owners.ts';
import { isRemade, strandedBy, unlistedIn } from './missing-namespace.ts';
import { orphansIn } from './orphans/orphans.ts';
import { removalsInWaves, removalsOfOrphans, stakesIn } from './removals.ts';
import { restorationOf } from './restoration.ts';
import { SCALABLE } from './revival/choice.ts';
import { isUninstalling, overdue } from './stuck.ts';
import { hasWork, uninstallOf } from './terminating-crd.ts';
import { causeOfGap } from './unreadable.ts';
import type { View } from './view.ts';

/** One goal's share of a diagnosis. */
export type Aim = Partial<
  Pick<
    Diagnosis,
    'live' | 'absent' | 'notes' | 'unread' | 'sweeps' | 'restorations' | 'forecasts' | 'removals' | 'orphans'
  >
> & {
  /** The objects to examine. */
  deleting?: KubeObject[];
  /** Objects that are stuck with no deletion timestamp, or none that can be read. */
  explained?: Finding[];
};

function findingOf(object: KubeObject, causes: Cause[]): Finding {
  return { object, waits: [], causes, rejections: [], entries: new Map() };
}

export function standInFor(view: View, target: Target): KubeObject {
  const { apiVersion = '', kind = target.type } = view.type(target.type) ?? {};
  return standIn({ ...target, apiVersion, kind });
}

/** What keeps closeout from reading a target may be what keeps it from being deleted. */
function unread(view: View, target: Target, gap: Unseen): Aim {
  const object = standInFor(view, target);
  const cause = causeOfGap(view, object, gap);
  return cause ? { explained: [findingOf(object, [cause])] } : { unread: [{ target, gap }] };
}

/** A mistyped namespace looks like a finished deletion. A user who may not read it has missed nothing. */
export function lacksNamespace(view: View, { namespace: name }: Target): boolean {
  return name !== undefined && view.aside.object({ type: 'namespaces', name }).state === 'absent';
}

function atObject(view: View, target: Target, uid: string | undefined): Aim {
  const fact = readAtStorageVersion(view, target);
  if (fact.state === 'unknown') return unread(view, target, fact.gap);
  if (fact.state === 'absent' && !uid)
    return { absent: [{ ...target, isNamespaceMissing: lacksNamespace(view, target) }] };
  if (fact.state === 'absent' || (uid ?? fact.value.uid) !== fact.value.uid) return { absent: [target] };
  return isDeleting(fact.value) ? { deleting: [fact.value] } : { live: [fact.value] };
}

function atGoing(view: View, target: Target, uid: string | undefined): Aim {
  const found = atObject(view, target, uid);
  const aim = found.live?.some(isRemade) ? { absent: [target] } : found;
  if (!aim.absent) return aim;
  const stranded: Aim = strandedBy(view.aside, target) ?? {};
  return { ...aim, ...stranded, notes: [...(stranded.notes ?? []), ...unlistedIn(view.aside, target)] };
}

function atLiveObject(view: View, object: KubeObject): Aim {
  if (isUninstalling(view, object)) return { explained: [findingOf(object, explainUninstall(view, object))] };
  const owner = invalidOwnerOf(view, object);
  const [stuck, notes] = owner?.isStuck ? [[owner.cause], []] : [[], owner ? [owner.cause] : []];
  const causes = [...stuck, ...refusalsOfDelete(view, object)];
  return causes.length > 0
    ? { explained: [findingOf(object, causes)], notes }
    : { live: [object], notes: [...blockedUpdates(view, object), ...untriedWebhooks(view, object), ...notes] };
}

function atExplanation(view: View, target: Target): Aim {
  const aim = atObject(view, target, undefined);
  const [[live], [deleting]] = [aim.live ?? [], aim.deleting ?? []];
  if (live) return atLiveObject(view, live);
  const stranded = aim.absent && strandedBy(view, target);
  if (stranded) return stranded;
  const owner = deleting && invalidOwnerOf(view, deleting);
  return { ...aim, notes: aim.absent ? collectedByMistake(view, target) : owner ? [owner.cause] : [] };
}

function atScope(view: View, goal: Extract<Goal, { kind: 'unstuck' }>): Aim {
  const all = overdue(view, goal);
  const [deleting, records] = [all.filter(isDeleting), all.filter((object) => isUninstalling(view, object))];
  if (goal.withReleases)
    return { deleting, explained: records.map((record) => findingOf(record, explainUninstall(view, record))) };
  const notes = records.map(
    (object): PlainCause => ({
      code: 'release-stuck',
      object,
      problem: `${releaseLabel(object)} is still uninstalling, and takes a plan of its own`,
      evidence: [],
      advice: [{ purpose: 'See that plan', command: finishCommand(object) }],
    }),
  );
  return { deleting, notes };
}

export function sweepOf(view: View, subject: Subject): Sweep {
  const sweep = observed(view, subject);
  if (!subject.object || !hasWork(sweep)) return sweep;
  return { ...sweep, uninstall: uninstallOf(view, subject.object, sharersIn(sweep.observation)) };
}

function atSweep(view: View, subject: Subject): Aim {
  const sweep = sweepOf(view, subject);
  return { sweeps: [sweep], deleting: sweep.dependents.filter(isDeleting) };
}

/** A cleanup for an object, by what that object says now. `isReleased` is whether it is for one that has lost the finalizer. */
function atCleanup(view: View, subject: ObjectSubject, isReleased: boolean): Aim {
  const { object, finalizer } = subject;
  const fact = readAtStorageVersion(view, { type: object.type, namespace: object.namespace, name: object.name });
  if (fact.state === 'unknown') return { unread: [{ target: object, gap: fact.gap }] };
  const now = fact.state === 'present' && fact.value.uid === object.uid && isWhole(fact.value) ? fact.value : undefined;
  if ((now && !isDeleting(now)) || isReleased === (now?.finalizers.includes(finalizer) ?? false)) return {};
  // A live one counts too, as it may go during the run.
  const exists = fact.state === 'present' && fact.value.uid !== object.uid;
  const superseded = exists
    ? ({ by: 'namesake', exists } as const)
    : subject.superseded && { ...subject.superseded, exists };
  const { includeData } = view.options;
  return atSweep(view, { ...subject, object: now ?? object, isReleased, superseded, includeData });
}

function atRestoration(view: View, object: KubeObject): Aim {
  const fact = view.object(object);
  if (fact.state === 'unknown') return { unread: [{ target: object, gap: fact.gap }] };
  return fact.state === 'present' ? { live: [fact.value] } : { restorations: [restorationOf(view, object)] };
}

/** The first wave that still has members is the one under way. */
function atDeletion(view: View, goal: Extract<Goal, { kind: 'deleted' }>): Aim {
  const { deletion } = goal;
  const toDelete = deletedBy(view, deletion);
  const foreseen = forecastOf(view, deletion, toDelete);
  const forecast = { ...foreseen, stakes: stakesIn(view, deletion, foreseen, toDelete) };
  const members = forecast.waves.slice(0, 1).flatMap(({ objects, awaited }) => [...objects, ...awaited]);
  const { uninstall } = deletion.release ?? {};
  const records = uninstall ? [...uninstall.earlier, uninstall.record] : [];
  return {
    forecasts: [forecast],
    deleting: members.filter(isDeleting),
    explained: forecast.mishaps.map((cause) => findingOf(cause.object, [cause])),
    removals: forecast.isStopped ? [] : removalsInWaves(view, goal, forecast, toDelete),
    // A failed read must not pass for a wave that has ended.
    unread: [...deletion.targets, ...(deletion.orphaned ?? []), ...deletion.early, ...records].flatMap((target) => {
      const fact = readAtStorageVersion(view, { type: target.type, namespace: target.namespace, name: target.name });
      return fact.state === 'unknown' ? { target, gap: fact.gap } : [];
    }),
  };
}

export function aimAt(view: View, goal: Goal): Aim {
  switch (goal.kind) {
    case 'gone':
      return atGoing(view, goal.target, goal.uid);
    case 'explained':
      return atExplanation(view, goal.target);
    case 'unstuck':
      return atScope(view, goal);
    case 'swept':
      return goal.subject.object ? atCleanup(view, goal.subject, false) : atSweep(view, goal.subject);
    case 'seen-through':
      return atCleanup(view, goal.subject, true);
    case 'restored':
      return atRestoration(view, goal.object);
    case 'deleted':
      return atDeletion(view, goal);
    case 'no-orphans': {
      // One that was just deleted can still be in the list, which is the earlier read.
      const orphans = orphansIn(view, goal).filter(
        ({ object, spared }) => spared || !view.options.dryRuns || view.aside.object(object).state !== 'absent',
      );
      const taken = orphans.filter(({ spared }) => !spared);
      const removals = view.options.dryRuns ? removalsOfOrphans(view, taken, goal.planned) : [];
      return { orphans, removals, deleting: taken.map(({ object }) => object).filter(isDeleting) };
    }
    case 'rescued':
    case 'reverted':
      // The run may be that of a user with more rights, so here it is a gap if what it may have changed cannot be listed.
      for (const type of [TYPES.policies, ...SCALABLE]) view.list({ type, metadataOnly: true });
      return {};
  }
}
