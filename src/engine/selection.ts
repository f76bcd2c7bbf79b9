import { readAtStorageVersion } from '../diagnose/conversion.ts';
import { deletingAfter } from '../diagnose/forecast/deleted-set.ts';
import { forecastOf } from '../diagnose/forecast/forecast.ts';
import { failedAside, unreadAside } from '../diagnose/forecast/unread.ts';
import { lacksNamespace, standInFor } from '../diagnose/goals.ts';
import {
  type HelmRelease,
  helmRelease,
  isInstalled as isInstalledIn,
  isOfRelease,
  leftOf,
  markedInVainAmong,
  unmarkedAmong,
  withoutDependents,
} from '../diagnose/helm.ts';
import { isInBothDrivers, latestRecord, listedBy, listedIn, releaseIn } from '../diagnose/helm-records.ts';
import { strandedBy, unlistedIn } from '../diagnose/missing-namespace.ts';
import { couldHideObjects } from '../diagnose/unreadable.ts';
import { resolveType } from '../kube/resolve-type.ts';
import { deletions } from '../model/advice.ts';
import type { PlainCause } from '../model/cause.ts';
import { sortBy, uniqueBy } from '../model/collections.ts';
import type { Absent } from '../model/diagnosis.ts';
import { describeGap, gapsOf, joinListings, known, type Unseen } from '../model/fact.ts';
import { Failure } from '../model/failure.ts';
import { type Deletion, type Effect, type Forecast, withoutDestroyed } from '../model/forecast.ts';
import { isDeleting, type KubeObject } from '../model/object.ts';
import { refOf, type Target, targetKey } from '../model/ref.ts';
import { parseSelector, selects } from '../model/selector.ts';
import type { Snapshot } from '../model/snapshot.ts';
import { ask, emptySnapshot } from './observe.ts';
import type { Session } from './session.ts';
import { namespaceCheck, namespaceFor, requireReadable } from './targets.ts';
import type { World } from './world.ts';

/** What `check` and `delete` were pointed at. */
export interface Selection {
  deletion: Deletion;
  notes: Effect[];
  gaps: Unseen[];
  absent: Absent[];
  /** The subfolders of `-f` that were not read. */
  skipped?: string[] | undefined;
  /** The Helm release's record, if it is still installed. Uninstalling it is Helm's part. */
  installed?: KubeObject | undefined;
}

export function leftNote(code: string, reason: string, objects: KubeObject[]): Effect {
  const advice = deletions('If they may go, name them', objects);
  return { kind: 'note', code, summary: `closeout leaves these, as ${reason}`, objects, advice };
}

export function unlistedNote(objects: KubeObject[]): Effect {
  return leftNote('unlisted', "Helm's record keeps them, or does not list them", objects);
}

function helmsNote(objects: KubeObject[]): Effect {
  const summary = 'closeout leaves these to Helm, whose uninstall deletes them';
  return { kind: 'note', code: 'helm-deletes', summary, objects };
}

/** A record can list anybody's object, so no command is offered for these. */
export function unmarkedNote(objects: KubeObject[]): Effect {
  const reason = "Helm's record lists them, but their own annotations do not name the release";
  return { ...leftNote('unmarked', reason, objects), advice: [] };
}

export function unreadRecords(gaps: readonly Unseen[]): Failure {
  return new Failure(
    `Cannot read Helm's records: ${gaps.map(describeGap).join(', ')}.`,
    'It takes the right to list Secrets and ConfigMaps there.',
  );
}

/** What has a release's annotations. Of what is marked to keep, `surviving` is what Helm would keep too. */
export function membersOf(
  name: string,
  namespace: string,
  world: World,
  snapshot: Snapshot,
): Promise<{ release: HelmRelease; surviving: KubeObject[]; gaps: Unseen[] }> {
  return ask(world, snapshot, (view) => {
    const release = helmRelease(view, name, namespace);
    const lost = release.isInstalled ? markedInVainAmong(view, release.kept, latestRecord(view, name, namespace)) : [];
    const surviving = release.kept.filter((object) => !lost.includes(object));
    return { release, surviving, gaps: [...view.gaps].filter((gap) => couldHideObjects(view, gap)) };
  });
}

/** Why some of a release's objects stay, apart from those that Helm is going to delete. */
export function notesOn(
  { elsewhere, owned, copied, relabelled }: HelmRelease,
  surviving: KubeObject[],
  namespace: string,
  isHelms: (object: KubeObject) => boolean = () => false,
): Effect[] {
  const note = (code: string, reason: string, objects: KubeObject[]): Effect =>
    leftNote(
      code,
      reason,
      objects.filter((one) => !isHelms(one)),
    );
  const staying = surviving.filter((one) => !isDeleting(one));
  return [
    { kind: 'note', code: 'kept', summary: 'helm.sh/resource-policy keeps these', objects: staying },
    {
      kind: 'note',
      code: 'kept-deleting',
      summary: 'helm.sh/resource-policy cannot keep these, as they are being deleted already',
      objects: surviving.filter(isDeleting),
    },
    note(
      'other-namespace',
      `they have the release's annotations but are outside ${namespace}, and may be restored copies`,
      elsewhere,
    ),
    note('other-owner', "they have the release's annotations but also an owner that stays, or is no part of it", owned),
    note('other-writer', "a person or an operator may have copied the release's annotations to them", copied),
    note(
      'other-manager',
      "they have the release's annotations, but Flux or Argo CD has adopted them, or their managed-by label is not Helm",
      relabelled,
    ),
  ];
}

/** The forecast tells of a record that cannot be read, but its own read may succeed after one of these. */
const FAILURES: Unseen['reason'][] = ['failed', 'unavailable'];

export async function selectRelease(name: string, given: string | undefined, session: Session): Promise<Selection> {
  const [{ world }, namespace] = [session, namespaceFor(given, session)];
  const snapshot = await emptySnapshot(world);
  const { release, surviving, gaps } = await membersOf(name, namespace, world, snapshot);
  const { objects, kept, installedIn, isInstalled } = release;
  const left = leftOf(release);
  if (isInstalled === undefined) throw unreadRecords(gaps.slice(-2));
  if (installedIn)
    throw new Failure(
      `Helm release "${name}" has its record in ${namespace}, but its objects name ${installedIn}.`,
      `Run it with -n ${installedIn}.`,
    );
  if (!isInstalled && objects.length + kept.length + left.length === 0)
    throw new Failure(
      `Nothing belongs to a Helm release "${name}" in ${namespace}.`,
      'List the releases with: helm list -A',
    );
  // Clearing the way deletes nothing that Helm would leave.
  const { record, isTwice, home, isListed, isRead, unmarked, failed, unread } = await ask(world, snapshot, (view) => {
    const record = isInstalled ? latestRecord(view, name, namespace) : undefined;
    const ofRecord = record ? gapsOf(view.release(record)) : [];
    const named = record ? releaseIn(view, record).namespace : namespace;
    return {
      record,
      isTwice: isInBothDrivers(view, name, namespace),
      home: named === namespace ? undefined : { name: named, isFree: isInstalledIn(view, name, named) === false },
      isListed: listedBy(view, record),
      isRead: record !== undefined && view.release(record).state === 'present',
      unmarked: record ? unmarkedAmong(listedIn(view, releaseIn(view, record)), release) : [],
      failed: ofRecord.filter(({ reason }) => FAILURES.includes(reason)),
      // Helm may well parse what closeout cannot, and then deletes what no forecast has counted.
      unread: [...view.gaps, ...ofRecord.filter(({ reason }) => reason === 'unreadable')],
    };
  });
  if (isTwice)
    throw new Failure(
      `Helm release "${name}" has records in both Secrets and ConfigMaps in ${namespace}, which may be two releases.`,
      'Delete the records that are out of date, or choose its objects with -l or -f.',
    );
  if (failed.length > 0)
    throw new Failure(`Cannot read Helm's record: ${failed.map(describeGap).join(', ')}.`, 'Run it again.');
  // Helm would look for the record's objects here, and delete their namesakes.
  if (home)
    throw new Failure(
      `Helm release "${name}" has its record in ${namespace}, but that record names ${home.name}.`,
      home.isFree ? `Run it with -n ${home.name}.` : 'It may be a restored copy. Choose its objects with -l or -f.',
    );
  const unlisted = objects.filter((object) => !isListed(object) && !object.owners.length && !isDeleting(object));
  const due = objects.filter((object) => isListed(object) || isDeleting(object));
  const isHelms = (object: KubeObject): boolean => isRead && isListed(object);
  const targets = await ask(world, snapshot, (view) => withoutDependents(view, due, isHelms));
  // The others are of a type that could not be listed, as the gaps say.
  const strangers = unmarked.filter((object) => !isOfRelease(object, name, namespace));
  const notes = [
    ...notesOn(release, surviving, namespace, isHelms),
    helmsNote([...left.filter(isHelms), ...strangers]),
    unlistedNote(unlisted),
  ];
  return {
    deletion: {
      targets: targets.map(refOf),
      early: [],
      onlyClearTheWay: isInstalled,
      release: { name, namespace, kept, elsewhere: [...left, ...unlisted, ...unmarked] },
    },
    notes: notes.filter((note) => note.objects.length > 0),
    gaps: uniqueBy([...gaps, ...unread], describeGap),
    absent: [],
    installed: record,
  };
}

/** Binds the targets to the objects that bear their names now. */
export async function selectTargets(targets: readonly Target[], session: Session): Promise<Selection> {
  const snapshot = await emptySnapshot(session.world);
  const facts = await ask(session.world, snapshot, (view) =>
    uniqueBy(targets, targetKey).map((target) => {
      const fact = readAtStorageVersion(view, target);
      return { target, fact, isNamespaceMissing: fact.state === 'absent' && lacksNamespace(view, target) };
    }),
  );
  requireReadable({
    unread: facts.flatMap(({ target, fact }) => (fact.state === 'unknown' ? { target, gap: fact.gap } : [])),
  });
  const absent = facts
    .filter(({ fact }) => fact.state === 'absent')
    .map(({ target, isNamespaceMissing }) => ({ ...target, isNamespaceMissing }));
  const { early, unread } = await ask(session.world, snapshot, (view) => ({
    early: deletingAfter(view, absent),
    unread: unreadAside(
      view,
      absent.map((target) => standInFor(view, target)),
      'unfinished deletions of dependents',
    ),
  }));
  // Asked apart, as a survey of the cluster would leave out what has no owner.
  const { stranded, failed } = await ask(session.world, snapshot, (view) => ({
    stranded: absent.map((target) => {
      const left = strandedBy(view.aside, target) ?? { notes: [] };
      return { name: target.name, left, unlisted: unlistedIn(view.aside, target) };
    }),
    failed: failedAside(view),
  }));
  const unfinished = stranded.find(({ left }) => 'deleting' in left);
  if (unfinished)
    throw new Failure(
      `Namespace ${unfinished.name} was force-removed, and deletions in it are unfinished.`,
      `Finish those with: kubectl closeout finish namespace/${unfinished.name}`,
    );
  const effects = (kind: Effect['kind'], causes: PlainCause[]): Effect[] =>
    causes.map(({ code, problem: summary, object, advice }) => ({
      kind,
      code,
      summary,
      objects: [object],
      advice,
      isOfDeleting: true,
    }));
  const notes = stranded.flatMap(({ left, unlisted }) => [
    ...effects('leak', 'notes' in left ? left.notes : []),
    ...effects('note', unlisted),
  ]);
  const found = facts.flatMap(({ fact }) => known(fact) ?? []);
  return {
    deletion: { targets: found.map(refOf), early: early.map(refOf), onlyClearTheWay: false },
    notes: [...notes, ...unread.notes],
    gaps: uniqueBy([...unread.gaps, ...failed], describeGap),
    absent,
  };
}

/** `TYPE[,TYPE] -l SELECTOR`. The targets are the listed objects themselves, as a later namesake may lack the labels. */
export async function selectByLabels(
  spellings: string,
  labelSelector: string,
  given: string | undefined,
  session: Session,
): Promise<Selection> {
  const [{ world, discovery, saved }, selector] = [session, parseSelector(labelSelector)];
  const types = spellings.split(',').map((spelling) => resolveType(discovery, spelling, true));
  const namespace = types.some(({ namespaced }) => namespaced) ? namespaceFor(given, session) : undefined;
  const { items, gaps } = await ask(world, await emptySnapshot(world), (view) =>
    joinListings(
      types.map(({ name: type, namespaced }) =>
        view.list({ type, namespace: namespaced ? namespace : undefined, labelSelector, metadataOnly: true }),
      ),
    ),
  );
  if (gaps.length > 0 && !saved)
    throw new Failure(
      `Cannot list what -l selects: ${gaps.map(describeGap).join(', ')}.`,
      'Check the selector and the right to list, or name the objects as TYPE/NAME.',
    );
  const selected = items.filter(({ labels }) => selects(selector, labels));
  // A mistyped namespace must not read as a clean one.
  if (selected.length === 0) (await namespaceCheck(namespace, world))({ roots: [] });
  const targets = uniqueBy(selected, ({ uid }) => uid).map(refOf);
  return { deletion: { targets, early: [], onlyClearTheWay: false }, notes: [], gaps: [...gaps], absent: [] };
}

/** What the deletion would do, with all that it could not take into account. */
export async function forecastFor(
  { deletion, notes, gaps }: Selection,
  { world }: Session,
): Promise<{ forecast: Forecast; unseen: Unseen[] }> {
  const { forecast, unseen } = await ask(
    world,
    await emptySnapshot(world),
    (view) => ({ forecast: forecastOf(view, deletion), unseen: [...gaps, ...view.gaps] }),
    { dryRuns: true, providers: false, accessReviews: true },
  );
  return {
    forecast: { ...forecast, effects: [...forecast.effects, ...withoutDestroyed(notes, forecast.effects)] },
    unseen: sortBy(uniqueBy(unseen, describeGap), describeGap),
  };
}
