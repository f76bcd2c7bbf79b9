import type { Change } from '../../model/change.ts';
import { unique, uniqueBy } from '../../model/collections.ts';
import { describeGap, gapsOf, isPartial, joinListings, known, type Listing, type Unseen } from '../../model/fact.ts';
import { at, objects, text } from '../../model/json.ts';
import { isDeleting, type KubeObject } from '../../model/object.ts';
import {
  placedLabel,
  refOf,
  splitApiVersion,
  splitTypeName,
  type Target,
  TYPES,
  targetKey,
  targetLabel,
} from '../../model/ref.ts';
import {
  CLAIMS,
  type Obstacle,
  RESCUE_PENDING,
  RESCUED_FROM,
  RESCUED_LATE,
  type Rescue,
  releaseOf,
  VOLUMES,
} from '../../model/rescue.ts';
import { type TemporaryChange, temporaryChangesOn } from '../../model/temporary-change.ts';
import { some } from '../../model/words.ts';
import { webhooksOf } from '../admission/webhooks.ts';
import { isCustom } from '../controllers/names.ts';
import { workloadsIn } from '../controllers/workloads.ts';
import { lastingOwners } from '../restoration.ts';
import { SCALABLE } from '../revival/choice.ts';
import { ownableFrom } from '../surveys.ts';
import { couldHideObjects } from '../unreadable.ts';
import type { View } from '../view.ts';
import { admissionOf } from './admission.ts';
import { aftermathOf } from './consequences.ts';
import { stoppingFor } from './controllers.ts';
import { type Copy, hasNote, isCopyOf, savedCopy } from './copy.ts';
import { deletersOf } from './deleted-with.ts';
import { lacksShield } from './exposure.ts';
import {
  closedTo,
  crdOf,
  givingUp,
  heldByOthers,
  isBeyondRescue,
  obstacleOfDeleter,
  obstacleOfNamesake,
  obstacleOfType,
  obstaclesOfConversion,
  obstaclesOfOwners,
  obstaclesOfRescued,
  salvageOf,
} from './obstacles.ts';
import { storageOfClaim, storageOfDependents, storageOfVolume, volumeOf } from './storage.ts';
import { asSaved, lastRepair, statusRepair, successorOf } from './successor.ts';

const NOTHING: Omit<Rescue, 'target'> = {
  ...{
    mustSave: false,
    cleanups: [],
    isOver: false,
    toRetain: [],
    toDetach: [],
    dependents: [],
    webhooks: [],
    repairs: [],
    awaited: [],
  },
  ...{ toStop: [], running: [], unstoppable: [], shields: [], obstacles: [], warnings: [], followUps: [] },
};

const CLEANED_UP =
  'The old object may have gone while it was not shielded, so what it stood for may be destroyed. Only the object comes back.';

function unread(gaps: readonly Unseen[], hasBegun: boolean): Obstacle[] {
  if (!isPartial(gaps)) return [];
  const names = unique(gaps.map((gap) => (gap.reason === 'unreadable' && gap.detail) || describeGap(gap)));
  const mayPass = hasBegun && gaps.every(({ reason }) => reason === 'failed');
  return [
    { problem: `a rescue must see all that it could affect, and these could not be read: ${some(names, 5)}`, mayPass },
  ];
}

/** The stopped controller may be the one that converts, so the object is handled at the version in which it is stored. */
function storedVersion(view: View, { type }: Target): unknown {
  return objects(crdOf(view, type)?.body, 'spec.versions[]').find(({ storage, served }) => storage && served);
}

/** At the version of the saved copy, which is not the stored one if that is not served. */
function hasStatusApart(view: View, { type, apiVersion }: KubeObject): boolean {
  const { version } = splitApiVersion(apiVersion);
  return objects(crdOf(view, type)?.body, 'spec.versions[]').some(
    (one) => one.name === version && at(one, 'subresources.status'),
  );
}

/** All that can carry one of the rescue's temporary changes. The workloads come first, as they are whole. */
function surroundingsOf(view: View, { namespace }: Target): Listing {
  const { blockers, gaps } = webhooksOf(view);
  const ownable = ownableFrom(view, namespace);
  const all = joinListings([
    workloadsIn(view),
    { items: blockers, gaps },
    view.list({ type: VOLUMES, metadataOnly: true }),
    { items: ownable.items, gaps: ownable.gaps.filter((gap) => couldHideObjects(view, gap)) },
  ]);
  return { ...all, items: uniqueBy(all.items, ({ uid }) => uid) };
}

/** Controllers copy annotations to what they make, so a record counts only on the kind of object that it was made for. */
function isInItsPlace({ blocker, bypass }: TemporaryChange, copy: Copy | undefined): boolean {
  if (bypass.via === 'detached') return bypass.uid === blocker.uid;
  if (bypass.via === 'saved') return blocker.uid === copy?.holder.uid;
  if (bypass.via === 'scale') return SCALABLE.includes(blocker.type);
  return bypass.via === 'retained' ? blocker.type === VOLUMES : blocker.type.endsWith('.admissionregistration.k8s.io');
}

function isSuccessor(object: KubeObject, { original, manifest }: Copy): boolean {
  const hasItsVolume =
    object.type !== CLAIMS || text(object.body, 'spec.volumeName') === text(manifest, 'spec.volumeName');
  return object.annotations[RESCUED_FROM] === original.uid && hasItsVolume;
}

function isMarkedLate(successor: KubeObject | undefined): boolean {
  return successor !== undefined && successor.annotations[RESCUED_LATE] === successor.annotations[RESCUED_FROM];
}

interface Found {
  /** The object to save, or as it was saved. */
  saved: KubeObject;
  /** The old object or the new, whichever has the name. */
  now: KubeObject | undefined;
  copy: Copy | undefined;
  mustSave: boolean;
  others: readonly KubeObject[];
  shields: TemporaryChange[];
}

/** What waiting does not end. With shields in place, the only way out may be to give up. */
function lastingObstacles(view: View, { saved, now, others }: Found): Obstacle[] {
  const closed = closedTo(view, saved).map((problem) => ({ problem }));
  if (!now) return closed;
  const { items, gaps } = deletersOf(view, now, others);
  return [...closed, ...obstaclesOfOwners(view, now), ...items.map(obstacleOfDeleter), ...unread(gaps, false)];
}

function obstaclesBeforeCreation(view: View, found: Found, workloads: KubeObject[]): Obstacle[] {
  const { saved, now, shields } = found;
  // Another try is of use only to lift the shields.
  const ends = now && shields.length === 0 && isBeyondRescue(view, now);
  const advice = now
    ? [...salvageOf(view, now).map((one) => ({ ...one, ends })), ...(shields.length > 0 ? givingUp(saved) : [])]
    : [];
  const volume = saved.type === CLAIMS ? known(volumeOf(view, saved)) : undefined;
  return [
    ...lastingObstacles(view, found).map((one) => ({ ...one, advice: [...(one.advice ?? []), ...advice] })),
    ...(now ? heldByOthers(saved, [now, ...workloads, ...(volume ? [volume] : [])]) : []),
    ...obstaclesOfConversion(view, saved, workloads),
  ];
}

function underWay(view: View, target: Target, found: Found): Rescue {
  const { saved, now, copy, mustSave, others, shields } = found;
  const [deleting, successor] = now && isDeleting(now) ? [now, undefined] : [undefined, now];
  const toDetach = others.filter(({ owners }) => owners.some(({ uid }) => uid === saved.uid || uid === deleting?.uid));
  const heldBy = (via: string): KubeObject[] =>
    others.filter(({ uid }) => shields.some(({ blocker, bypass }) => blocker.uid === uid && bypass.via === via));
  const dependents = uniqueBy([...toDetach, ...heldBy('detached')], ({ uid }) => uid);
  const controllers = stoppingFor(view, deleting ?? { ...saved, finalizers: [] }, heldBy('scale'));
  const { workloads, cleanups, ...stopping } = controllers;
  const storage =
    target.type === CLAIMS
      ? storageOfClaim(view, saved, successor)
      : target.type === VOLUMES
        ? storageOfVolume(view, saved, now)
        : storageOfDependents(view, successor ? [] : dependents, others);

  const toCreate = successor ? undefined : successorOf(view, saved);
  const subject = now ?? toCreate ?? saved;
  const needsRepairs = !successor || RESCUE_PENDING in successor.annotations;
  const status = needsRepairs && hasStatusApart(view, saved) ? statusRepair(successor ?? deleting ?? saved, saved) : [];
  const isLate = hasNote(copy, 'late') || isMarkedLate(successor);
  const repairs = [...status, ...storage.repairs, ...(needsRepairs ? [lastRepair(subject, saved, isLate)] : [])];
  const obstacles = [
    ...(successor ? [] : obstaclesBeforeCreation(view, found, workloads)),
    ...storage.obstacles,
    ...unread([...storage.gaps, ...(successor ? [] : lastingOwners(view, saved).gaps)], shields.length > 0),
  ];
  const changes: Change[] = [
    ...(deleting ? [releaseOf(deleting)] : []),
    ...(toCreate ? [{ op: 'create', object: toCreate } as const] : []),
    ...(now ? status : []),
    ...(now && needsRepairs ? [{ op: 'touch', object: now } as const] : []),
  ];
  // An answer is kept for the whole observation, so no dry run is asked for while a read that shapes it is open.
  const admission = obstacles.every(({ stopsOnlyRelease }) => stopsOnlyRelease)
    ? admissionOf(view, { object: subject, changes, dependents, workloads, shields })
    : NOTHING;
  const consequences = aftermathOf(view, { saved, deleting, toCreate, dependents, others, workloads });
  const ofCopy =
    copy && !successor && (!deleting || deleting.uid === copy.original.uid)
      ? stoppingFor(view, asSaved(copy.original, copy.manifest), heldBy('scale'))
      : controllers;
  const shielded = { toRetain: storage.toRetain, toDetach, controllers: deleting ? controllers : ofCopy };
  const isExposed =
    successor || isPartial(storage.gaps)
      ? undefined
      : !(!now && hasNote(copy, 'released')) && lacksShield({ object: deleting ?? saved, ...shielded });
  const wayOut = now ? [] : givingUp(saved);
  return {
    ...{ target, original: refOf(saved), deleting, toCreate, successor, mustSave, toDetach, repairs, shields },
    // Once the new object exists there is nothing to clean up, and a controller that is back does no harm.
    ...(successor ? { toStop: [], running: [], unstoppable: [] } : stopping),
    isExposed,
    isLate,
    cleanups: unique([...cleanups, ...ofCopy.cleanups]),
    dependents: dependents.map(({ uid }) => uid).sort(),
    toRetain: storage.toRetain,
    awaited: storage.awaited,
    webhooks: admission.webhooks,
    isOver:
      successor !== undefined && repairs.length + storage.awaited.length + toDetach.length + obstacles.length === 0,
    obstacles: [...obstacles, ...admission.obstacles].map((one) => ({
      ...one,
      advice: [...(one.advice ?? []), ...wayOut],
    })),
    warnings: [
      ...(!now && isExposed ? [CLEANED_UP] : []),
      ...consequences.warnings,
      ...storage.warnings,
      ...admission.warnings,
    ],
    followUps: [...consequences.followUps, ...storage.followUps],
  };
}

/** The user has deleted the copy. */
function givenUp(target: Target, shields: TemporaryChange[]): Rescue {
  const stopped = shields.filter(({ bypass }) => bypass.via === 'scale').map(({ blocker }) => placedLabel(blocker));
  const warnings = [
    'The saved copy has been deleted, so this gives the rescue up.',
    ...(stopped.length > 0 ? [`Once ${some(stopped)} runs again, it goes on with every pending deletion.`] : []),
  ];
  return { ...NOTHING, target, original: shields[0]?.rescue, shields, warnings, isOver: true };
}

/** With no copy and no deletion, there is only what an earlier rescue has left to put back. */
function withoutCopy(view: View, target: Target, now: KubeObject | undefined, shields: TemporaryChange[]): Rescue {
  const successor = now && RESCUED_FROM in now.annotations && !(RESCUE_PENDING in now.annotations) ? now : undefined;
  if (!successor && shields.length > 0) return givenUp(target, shields);
  const problem = now
    ? `${placedLabel(now)} is not being deleted, and no rescue of it has been completed`
    : `${targetLabel(target)} does not exist, and no rescue has saved it. A deletion that has finished cannot be taken back`;
  const advice = [
    {
      purpose: 'If it is only a mistyped name, list what is being deleted',
      command: ['closeout', 'scan', '--older-than', '0s'],
    },
  ];
  const obstacles = successor ? obstaclesOfRescued(view, successor) : [{ problem, advice, stopsOnlyRelease: true }];
  const isLate = isMarkedLate(successor);
  return { ...NOTHING, target, original: shields[0]?.rescue, successor, isLate, shields, obstacles, isOver: true };
}

/** How far the rescue of an object has come, and what is left to do. */
export function rescueOf(view: View, target: Target): Rescue {
  const crd = isCustom(target.type) ? gapsOf(view.object({ type: TYPES.crds, name: target.type })) : [];
  const blocked = (obstacles: Obstacle[], rest: Partial<Rescue> = {}): Rescue => ({
    ...NOTHING,
    target,
    obstacles,
    ...rest,
  });
  if (crd.length > 0) return blocked(unread(crd, false));
  const version = text(storedVersion(view, target), 'name');
  const fact = view.object({ ...target, apiVersion: version && `${splitTypeName(target.type).group}/${version}` });
  const now = known(fact);
  const ofType = now && obstacleOfType(view, now);
  if (ofType) return blocked([ofType], { original: now });

  const copyFact = savedCopy(view, target);
  const copy = known(copyFact);
  const { items: others, gaps } = surroundingsOf(view, target);
  const shields = uniqueBy([...(copy ? [copy.holder] : []), ...others], ({ uid }) => uid)
    .flatMap(temporaryChangesOn)
    .filter((change) => change.rescue && targetKey(change.rescue) === targetKey(target) && isInItsPlace(change, copy));
  const unseen = unread([...gapsOf(fact), ...gapsOf(copyFact), ...gaps], shields.length > 0);
  if (unseen.length > 0) return blocked(unseen, { original: copy?.original ?? now ?? shields[0]?.rescue, shields });

  if (now && copy && now.uid !== copy.original.uid && !isSuccessor(now, copy)) {
    const saved = asSaved(copy.original, copy.manifest);
    const absent = underWay(view.aside, target, { saved, now: undefined, copy, mustSave: false, others, shields });
    const isLate = absent.isLate === true || absent.isExposed !== false;
    const { advice = [], ...obstacle } = obstacleOfNamesake(now, copy.original, isLate);
    return blocked([{ ...obstacle, advice: [...advice, ...givingUp(copy.original)] }], {
      original: copy.original,
      shields,
    });
  }
  // While it can still be rescued, a missing copy is only saved again.
  if (now && isDeleting(now) && !copy && shields.length > 0 && isBeyondRescue(view, now))
    return givenUp(target, shields);
  // A new object that is deleted before it is complete must not replace the copy.
  const isIncomplete =
    copy !== undefined && now?.uid !== copy.original.uid && RESCUE_PENDING in (now?.annotations ?? {});
  if (now?.body && isDeleting(now) && !isIncomplete && !(copy && isCopyOf(copy, now)))
    return underWay(view, target, { saved: asSaved(refOf(now), now.body), now, copy, mustSave: true, others, shields });
  if (!copy) return withoutCopy(view, target, now, shields);
  return underWay(view, target, {
    saved: asSaved(copy.original, copy.manifest),
    now,
    copy,
    mustSave: false,
    others,
    shields,
  });
}
