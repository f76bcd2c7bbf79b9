import { unique } from '../model/collections.ts';
import { type Consequence, lossesIn } from '../model/consequence.ts';
import type { Finding, Goal, Planned, Removal } from '../model/diagnosis.ts';
import { describeGap, type Unseen } from '../model/fact.ts';
import type { Deletion, Forecast, Orphan } from '../model/forecast.ts';
import { isDeleting, type KubeObject } from '../model/object.ts';
import { isNamespaceOrCrd, label, placedLabel, targetKey } from '../model/ref.ts';
import { some } from '../model/words.ts';
import { cascadeFrom, liveData, takenByDeleting, takenWith } from './cascade.ts';
import { summaryOf } from './forecast/consequence-notes.ts';
import { consequencesOf } from './forecast/consequences.ts';
import { alsoDeleted, type DeletedSet, deletedBy, existing, including } from './forecast/deleted-set.ts';
import { emptiedFirst } from './forecast/emptied-first.ts';
import { removalOf } from './forecast/forecast.ts';
import { gapsInCascade } from './forecast/gaps.ts';
import { dataLostWith, gravestFirst, stakesOfDeletion, unreadPolicies } from './forecast/losses.ts';
import { isInstalled, isMarkedToKeep, isOfRelease, isRelabelled } from './helm.ts';
import { changeOfRecord } from './helm-finish.ts';
import { usersOf } from './holders.ts';
import { isLosingItsOwners, isUncollectable } from './owners.ts';
import { dependentsOf } from './surveys.ts';
import { isTerminating } from './terminating.ts';
import type { View } from './view.ts';

const KEEP = 'it is marked to keep';
const IN_USE = 'it is in use by';

/** What speaks against deleting an object. A user goes by its owner's name, since pods come and go. */
function reasonsToStay(view: View, object: KubeObject, going: Pick<DeletedSet, 'has'>): string[] {
  const stays = (user: KubeObject): boolean =>
    !going.has(user.uid) && !isDeleting(user) && !isLosingItsOwners(view, user) && !isTerminating(view, user.namespace);
  return [
    ...(isMarkedToKeep(object) ? [KEEP] : []),
    ...object.owners.map((owner) => `it is owned by ${label(owner)}`),
    ...usersOf(view, object)
      .items.filter(stays)
      .map((user) => `${IN_USE} ${label(user.owners[0] ?? user)}`),
  ];
}

/** Agreeing to a plan accepts the reasons that there were when it was made, and no later one. */
function removal(view: View, finding: Finding, wave: number, reasons: string[], planned: Planned | undefined): Removal {
  const accepted = new Set(planned?.get(targetKey(finding.object)) ?? reasons);
  const { items, gaps } = usersOf(view, finding.object);
  const knownUsers = { uids: items.map(({ uid }) => uid), gaps };
  const uses = reasons.filter((reason) => reason.startsWith(IN_USE));
  return { finding, wave, reasons, uses, knownUsers, change: reasons.find((reason) => !accepted.has(reason)) };
}

/** Why a target that was chosen by its Helm release would not be chosen again. */
function changeInRelease(view: View, { release, onlyClearTheWay }: Deletion, target: KubeObject): string | undefined {
  if (!release) return undefined;
  const { name, namespace } = release;
  if (isMarkedToKeep(target)) return KEEP;
  const hasRecord = release.uninstall !== undefined || isInstalled(view, name, namespace) !== false;
  if (!isOfRelease(target, name, namespace) || isRelabelled(target, hasRecord))
    return `it has left Helm release ${name}`;
  return hasRecord && !onlyClearTheWay && !release.uninstall
    ? `Helm release ${name} may be installed again`
    : undefined;
}

/** Clearing the way gives most targets no step that could notice a change, yet deletes what they hold or own. */
function changeInTargets(view: View, deletion: Deletion): string | undefined {
  const targets = deletion.onlyClearTheWay ? existing(view, deletion.targets).filter((one) => !isDeleting(one)) : [];
  return targets.flatMap((target) => {
    const change = changeInRelease(view, deletion, target);
    return change ? change.replace(/^it/, placedLabel(target)) : [];
  })[0];
}

/** With the data among it, or in a namespace or CRD that goes, so that the user is asked again if more has joined. */
function taking(
  { aside: view }: View,
  object: KubeObject,
  all: readonly KubeObject[],
  destroyed?: DeletedSet,
): Pick<Removal, 'takes' | 'dataAtStake'> {
  const takes = gravestFirst(view, all);
  const holders = [object, ...takes].filter(isNamespaceOrCrd);
  const held = cascadeFrom(view, holders).filter(({ uid }) => destroyed?.has(uid) ?? true);
  const data = liveData(view, [...takes, ...held]);
  return { takes, dataAtStake: data.length > 0 ? data : undefined };
}

/** All that the plan says controllers would destroy. */
function stakesOfCleanups(consequences: readonly Consequence[]): string[] {
  return consequences
    .filter((one) => one.isKnown || one.unnamed.length > 0)
    .flatMap((one) =>
      lossesIn({ ...one, unnamed: one.unnamed.map((what) => `${what}, for ${placedLabel(one.object)}`) }),
    );
}

const asReason = (stake: string): string => `the deletion would take ${stake}`;

const orphanedIn = ({ orphaned = [] }: Deletion, { keeping }: Pick<Forecast, 'keeping'>): Set<string> =>
  new Set([...orphaned, ...(keeping?.orphaned ?? [])].map(({ uid }) => uid));

/** What a user who agrees to a deletion agrees to lose. */
export function stakesIn(view: View, deletion: Deletion, forecast: Forecast, toDelete: DeletedSet): string[] {
  const { keeping, consequences, alsoDeleted: others } = forecast;
  // With --managed=keep, a policy that was lifted is set again.
  const ofCleanups = keeping ? [] : stakesOfCleanups(consequences);
  return [...stakesOfDeletion(view, including(toDelete, others), orphanedIn(deletion, forecast)), ...ofCleanups];
}

export function removalsInWaves(
  view: View,
  { deletion, planned, accepted }: Extract<Goal, { kind: 'deleted' }>,
  { waves, keeping, stakes = [], alsoDeleted: others }: Forecast,
  toDelete: DeletedSet,
): Removal[] {
  const targets = new Set(deletion.targets.map(({ uid }) => uid));
  const kept = new Set(keeping?.objects.map(({ uid }) => uid));
  const orphaned = orphanedIn(deletion, { keeping });
  const destroyed = including(toDelete, others);
  const [newStake] = stakes.filter((stake) => accepted && !accepted.has(stake)).map(asReason);
  const helmRecord = deletion.release?.uninstall?.record;
  const ofAll = helmRecord ? changeOfRecord(view, helmRecord) : changeInTargets(view, deletion);
  const isEmptiedFirst = emptiedFirst(waves, targets, toDelete);
  const isLost = ({ uid }: KubeObject): boolean => destroyed.has(uid) && !kept.has(uid) && !orphaned.has(uid);
  return waves.flatMap(({ objects }, wave) =>
    objects
      .flatMap((object) => removalOf(view, object, isEmptiedFirst(object)))
      .map((finding) => {
        const { object } = finding;
        const found = removal(view, finding, wave, reasonsToStay(view, object, toDelete), planned);
        const inRelease = targets.has(object.uid) ? changeInRelease(view, deletion, object) : undefined;
        const change = ofAll ?? inRelease ?? found.change ?? newStake;
        const taken = takenByDeleting(view, object, toDelete, (one) => isUncollectable(view, one));
        return {
          ...found,
          change,
          helmRecord,
          ...taking(view, object, keeping ? taken.filter(isLost) : taken, destroyed),
          isKept: kept.has(object.uid),
          isEmptiedFirst: isEmptiedFirst(object),
        };
      }),
  );
}

/** What else goes with a leftover that had to be named: its contents, its data, and what a controller destroys for it. */
function lostWith(
  { aside: view }: View,
  object: KubeObject,
): { objects: KubeObject[]; said: string[]; stakes: string[]; gaps: Unseen[] } {
  const deletion = { targets: [object], early: [], onlyClearTheWay: false };
  const own = deletedBy(view, deletion);
  const toDelete = including(own, alsoDeleted(view, own));
  const unlisted = unique(dependentsOf(view, object).gaps.map(describeGap));
  const all = [...toDelete.values()];
  const data = dataLostWith(view, all).filter(({ uid }) => uid !== object.uid);
  const consequences = consequencesOf(view, toDelete, false);
  return {
    objects: all.filter(({ uid }) => uid !== object.uid),
    said: [
      ...(data.length > 0 ? [`that destroys the data of ${some(data.map(label), 10)}`] : []),
      ...unreadPolicies(view, all).map(({ summary, objects }) => `${summary}: ${some(objects.map(label))}`),
      ...unique(consequences.map(summaryOf)),
      ...(unlisted.length > 0 ? [`it may own objects that could not be listed: ${some(unlisted)}`] : []),
    ],
    stakes: [...stakesOfDeletion(view, toDelete, new Set()), ...stakesOfCleanups(consequences)],
    gaps: gapsInCascade(view, deletion, toDelete),
  };
}

export function removalsOfOrphans(view: View, orphans: readonly Orphan[], planned: Planned | undefined): Removal[] {
  const going = new Set(orphans.map(({ object }) => object.uid));
  return orphans.flatMap(({ object, onlyByName }) =>
    removalOf(view, object).map((finding) => {
      const { objects = [], said = [], stakes = [], gaps = [] } = onlyByName ? lostWith(view, object) : {};
      const reasons = [
        `it is another object of that name, with UID ${object.uid}`,
        ...reasonsToStay(view, finding.object, going),
        ...(onlyByName ? [onlyByName] : []),
        ...stakes.map(asReason),
      ];
      const found = removal(view, finding, 0, reasons, planned);
      const taken = [...takenWith(view, finding.object, going), ...objects];
      const uses = [...found.uses, ...(onlyByName ? [onlyByName] : []), ...said];
      return { ...found, uses, unseenBelow: gaps, ...taking(view, finding.object, taken) };
    }),
  );
}
