import { reachable, uniqueBy } from '../../model/collections.ts';
import { type Consequence, undecidedAmong } from '../../model/consequence.ts';
import type { Finding } from '../../model/diagnosis.ts';
import { type Deletion, type Forecast, withoutDestroyed } from '../../model/forecast.ts';
import { hasRealUid, isDeleting, type KubeObject } from '../../model/object.ts';
import { refOf } from '../../model/ref.ts';
import { findingFor } from '../admission/admission.ts';
import { inFull } from '../examine.ts';
import { latestRecord } from '../helm-records.ts';
import { hooksToRun, unreadRecord, whyHelmFails } from '../helm-uninstall.ts';
import type { View } from '../view.ts';
import { BACKEND_TYPES, breakagesOf, takenInTurn } from './breakages.ts';
import { notesOf } from './consequence-notes.ts';
import { collectedWithCrds, consequencesOf } from './consequences.ts';
import {
  alsoDeleted,
  type DeletedSet,
  deletedBy,
  existing,
  holdingIn,
  including,
  looseAmong,
  ownersIn,
  replacedAmong,
} from './deleted-set.ts';
import { emptiedInVain } from './emptied-first.ts';
import { gapsInCascade, gapsInParents } from './gaps.ts';
import { hangsOf } from './hangs.ts';
import { leftToHelm, orphanedInVain, outOfOrder, withHelmsPart } from './helms-part.ts';
import { canKeep, keepingOf, withoutPolicyAmong } from './keeping.ts';
import { alsoDeletedNotes, lossesOf, strandedReleases, strangersIn } from './losses.ts';
import { pinnedVolumes } from './lost-disks.ts';
import { mishapsOf } from './mishaps.ts';
import { operatorAlone } from './operator-alone.ts';
import { unattended, withUnseenController } from './unattended.ts';
import { unreadAside } from './unread.ts';
import { wavesOf } from './waves.ts';

function refusedIfKept({ aside: view }: View, deletion: Deletion): Consequence[] {
  const toDelete = deletedBy(view, { ...deletion, managed: 'keep' });
  const destroyed = including(toDelete, alsoDeleted(view, toDelete, 'keep'));
  return withoutPolicyAmong(view, toDelete, consequencesOf(view, destroyed, true));
}

/** What a deletion would do, and the order that works. */
export function forecastOf(view: View, deletion: Deletion, toDelete: DeletedSet = deletedBy(view, deletion)): Forecast {
  const { managed, orphaned = [] } = deletion;
  const parts = withHelmsPart(view, deletion, toDelete);
  const { whole, unheld, helmsPart } = parts;
  const others = alsoDeleted(view, whole, managed);
  const destroyed = including(whole, others);
  const consequences = [
    ...consequencesOf(view, including(toDelete, others), managed === 'keep'),
    ...collectedWithCrds(view, deletion, toDelete),
  ];
  const ofHelm = consequencesOf(view, helmsPart, managed === 'keep');
  const keeping = managed === 'keep' ? keepingOf(view, toDelete) : undefined;
  const undecided = managed ? [] : undecidedAmong(consequences);
  const ifKept = undecided.length > 0 ? refusedIfKept(view, deletion) : [];
  const withoutPolicy = keeping ? withoutPolicyAmong(view, whole, [...consequences, ...ofHelm]) : ifKept;
  const unkeepable = consequences.filter((one) => !canKeep(view, toDelete, one));
  const spared = [
    ...(keeping?.spared ?? []),
    ...(keeping ? consequences : [])
      .filter((one) => !unkeepable.includes(one))
      .flatMap(({ objects }) => existing(view.aside, objects).filter((one) => !isDeleting(one))),
  ].filter((one) => hasRealUid(one) && !destroyed.has(one.uid));
  const targets = uniqueBy(
    [...existing(view, [...deletion.targets, ...orphaned]), ...(keeping?.orphaned ?? [])],
    ({ uid }) => uid,
  );
  const unprevented = keeping ? unkeepable : consequences;
  const breakages = breakagesOf(view, deletion, toDelete, unheld, destroyed, [...unprevented, ...ofHelm]);
  const stranded = new Set(
    breakages.flatMap(({ code, objects }) => (code === 'controller-lost' ? objects : [])).map(({ uid }) => uid),
  );
  const { release, onlyClearTheWay } = deletion;
  const record = release && onlyClearTheWay ? latestRecord(view, release.name, release.namespace) : undefined;
  // What is left to Helm and loses its controller is said once, as a breakage.
  const hangs = hangsOf(view, deletion, whole, others, record).filter(
    ({ cause, byOrder }) => !byOrder || !stranded.has(cause.object.uid),
  );
  const waves = wavesOf(view, deletion, targets, toDelete, keeping, hangs);
  const awaited = waves.flatMap((wave) => wave.awaited);
  const holding = holdingIn(toDelete);
  const followed = reachable(awaited, (one) => [...ownersIn(toDelete, one), ...holding(one)]);
  const failures = record ? whyHelmFails(view, record) : [];
  const forecast: Forecast = {
    destroyed: [...destroyed.values()],
    mayBreakOthers: [...destroyed.values()].some(({ type }) => BACKEND_TYPES.includes(type)),
    gaps: [...gapsInCascade(view, deletion, destroyed), ...gapsInParents(view, keeping?.objects ?? [])],
    isDue: deletion.onlyClearTheWay || waves.some(({ awaited }) => awaited.some((object) => !isDeleting(object))),
    hangs: [...hangs, ...failures.map((cause) => ({ cause, byOrder: false }))],
    effects: [
      ...breakages,
      ...takenInTurn(view, spared, destroyed, []),
      ...outOfOrder(view, deletion, parts, hangs, stranded),
      ...emptiedInVain(view, waves, deletion.targets, toDelete),
      ...orphanedInVain(view, deletion, destroyed, waves),
      ...lossesOf(view, targets, destroyed),
      ...pinnedVolumes(view, destroyed),
      ...alsoDeletedNotes(view, others, destroyed),
      ...strandedReleases(view, deletion, destroyed),
      ...strangersIn(view, deletion, [...targets, ...leftToHelm(view, deletion)], whole),
      ...notesOf(unprevented),
      ...notesOf(ofHelm),
      ...unattended(view, destroyed, breakages),
      ...withUnseenController(view, whole),
      ...(record ? unreadRecord(view, record) : []),
      ...(record && failures.length === 0 ? hooksToRun(view, record) : []),
      ...withoutDestroyed(release?.uninstall?.notes ?? [], breakages),
    ],
    ...mishapsOf(view, deletion, including(toDelete, others)),
    ...{ managed, consequences, unkeepable, withoutPolicy, keeping },
    operatorAlone: withoutPolicy.length > 0 ? operatorAlone(view, [...withoutPolicy, ...undecided]) : [],
    uninstall: release?.uninstall && release,
    waves,
    alsoDeleted: others,
    followed: [...followed].map(refOf),
    spared: spared.map(refOf),
    replaced: replacedAmong(view, deletion.targets),
    loose: looseAmong(view, deletion, toDelete, awaited).map(refOf),
  };
  const { gaps, notes } = unreadAside(view, targets, 'what would hang, break or stay');
  for (const gap of gaps) view.gaps.add(gap);
  return { ...forecast, effects: [...forecast.effects, ...notes] };
}

/** An object that is about to be deleted, with what would block that. It is read in full, for the journal. */
export function removalOf(view: View, seen: KubeObject, alwaysProbe = false): Finding[] {
  const object = isDeleting(seen) ? undefined : inFull(view, seen);
  return object && !isDeleting(object) ? [findingFor(view, { op: 'delete', object }, alwaysProbe)] : [];
}
