import { leftOf, unmarkedAmong } from '../diagnose/helm.ts';
import { objectionToFinishing } from '../diagnose/helm-finish.ts';
import { latestRecord, listedIn, recordsOf, releaseIn } from '../diagnose/helm-records.ts';
import { explainUninstall } from '../diagnose/helm-uninstall.ts';
import type { Goal } from '../model/diagnosis.ts';
import { describeGap } from '../model/fact.ts';
import { Failure } from '../model/failure.ts';
import type { Effect } from '../model/forecast.ts';
import { releaseLabel, uninstallingSince } from '../model/helm-release.ts';
import { isDeleting, type KubeObject, standIn } from '../model/object.ts';
import { argumentsFor, label, refOf } from '../model/ref.ts';
import { ask, emptySnapshot } from './observe.ts';
import { membersOf, notesOn, unlistedNote, unmarkedNote, unreadRecords } from './selection.ts';
import type { World } from './world.ts';

/** The record of a release's latest revision. */
export async function findRecord(world: World, name: string, namespace: string): Promise<KubeObject> {
  const { record, gaps } = await ask(world, await emptySnapshot(world), (view) => ({
    record: latestRecord(view, name, namespace),
    gaps: recordsOf(view, name, namespace).gaps,
  }));
  if (record) return record;
  if (gaps.length > 0) throw unreadRecords(gaps);
  throw new Failure(
    `Helm has no record of a release "${name}" in ${namespace}.`,
    'List the releases with `helm list -A`. To delete what an uninstalled one left, use delete in place of finish.',
  );
}

export function requireUninstalling(record: KubeObject): void {
  if (uninstallingSince(record) !== undefined) return;
  throw new Failure(
    `${releaseLabel(record)} is not being uninstalled: its latest revision, ${record.labels.version}, is ${record.labels.status}.`,
    'To clear the way for an uninstall, use delete in place of finish.',
  );
}

/** As when an upgrade has dropped an object, and its finalizer has held it since. */
function stuckNote(objects: KubeObject[]): Effect {
  return {
    kind: 'note',
    code: 'unlisted-deleting',
    summary: "closeout does not wait for these, which are being deleted already, as Helm's record does not list them",
    objects,
    advice: objects
      .slice(0, 3)
      .map((one) => ({ purpose: `Finish ${label(one)}`, command: ['closeout', 'finish', ...argumentsFor(one)] })),
  };
}

/**
 * The rest of an uninstall: the deletion of what the record lists and whose own annotations agree, then of the
 * records. Where closeout may not take Helm's place, the goal only explains why.
 */
export async function goalForRelease(world: World, record: KubeObject, olderThan: number | undefined): Promise<Goal> {
  const snapshot = await emptySnapshot(world);
  const { release, objection, listed, records } = await ask(
    world,
    snapshot,
    (view) => {
      const release = releaseIn(view, record);
      const mayPass = explainUninstall(view, record).every((cause) => cause.mayPass);
      return {
        release,
        objection: objectionToFinishing(view, release, mayPass, olderThan),
        listed: listedIn(view, release),
        records: recordsOf(view, release.name, record.namespace).items,
      };
    },
    { dryRuns: true, providers: false },
  );
  if (objection) return { kind: 'explained', target: refOf(record) };

  const { name, namespace, content } = release;
  const members = await membersOf(name, namespace, world, snapshot);
  const { objects, kept } = members.release;
  const isAmong = (group: readonly KubeObject[], { uid }: KubeObject): boolean => group.some((one) => one.uid === uid);
  const unmarked = unmarkedAmong(listed, members.release);
  const gap = members.gaps.find(({ resource }) => unmarked.some(({ type }) => type === resource));
  if (gap)
    throw new Failure(
      `Cannot list the objects of ${releaseLabel(record)}: ${describeGap(gap)}.`,
      'It takes the right to list that type in every namespace.',
    );
  // One in another namespace is no restored copy if the record lists it, and Helm has begun to delete it.
  const begun = members.release.elsewhere.filter((object) => isDeleting(object) && isAmong(listed, object));
  const rest = { ...members.release, elsewhere: members.release.elsewhere.filter((one) => !begun.includes(one)) };
  const targets = [...objects.filter((object) => isAmong(listed, object)), ...begun];
  const others = objects.filter((object) => !isAmong(listed, object));
  const unlisted = others.filter((object) => !object.owners.length && !isDeleting(object));
  const hooks = content.hooks.map((hook) => standIn({ ...hook, type: hook.kind }));
  const notes: Effect[] = [
    { kind: 'note', code: 'hooks', summary: 'closeout neither runs nor deletes these delete hooks', objects: hooks },
    ...notesOn(rest, kept, namespace),
    unmarkedNote(unmarked),
    unlistedNote(unlisted),
    stuckNote(others.filter(isDeleting)),
  ];
  const uninstall = {
    record,
    earlier: records.filter(({ uid }) => uid !== record.uid).map(refOf),
    notes: notes.filter((note) => note.objects.length > 0),
  };
  const staying = [...leftOf(rest), ...unlisted, ...unmarked];
  return {
    kind: 'deleted',
    deletion: {
      ...{ targets: targets.map(refOf), early: [], onlyClearTheWay: false },
      release: { name, namespace, kept, elsewhere: staying, uninstall },
    },
  };
}
