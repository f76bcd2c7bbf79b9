import { indexBy } from '../model/collections.ts';
import { known, present } from '../model/fact.ts';
import { at, text, texts } from '../model/json.ts';
import { isDeleting, type KubeObject } from '../model/object.ts';
import { label, placedLabel } from '../model/ref.ts';
import { CLAIMS, VOLUMES } from '../model/rescue.ts';
import { isCustom } from './controllers/names.ts';
import { isDiskOf } from './disks.ts';
import { entryFor } from './finalizer-owner.ts';
import { claimOf, isBound, volumeOf } from './rescue/storage.ts';
import { contentOfSnapshot, goesWithSnapshot, SNAPSHOTS } from './snapshots.ts';
import type { View } from './view.ts';

const DATA_KINDS =
  /database|db(instance|cluster)|bucket|volume|filesystem|blockpool|objectstore|topic|queue$|table$|postgres|mysql|mariadb|mongo|redis|kafka$|elasticsearch|etcd|ceph/i;
/** Each takes two requests, so the rest share one list of the volumes. */
const MOST_READ = 20;

/** What the going of a claim or a volume does to its disk. */
interface Fate {
  words: string;
  mayBeLost: boolean;
}

const UNREAD: Fate = { words: 'its volume could not be read, and its data may go too', mayBeLost: true };

/** Whether it is a claim, a volume, or a custom resource that stands for data. */
export function isData(view: View, object: KubeObject): boolean {
  if (!isCustom(object.type)) return [CLAIMS, VOLUMES].includes(object.type);
  if (DATA_KINDS.test(object.kind) || at(object.body, 'spec.storage')) return true;
  const entries = object.finalizers.map((finalizer) => entryFor(view, object, finalizer));
  return entries.some((entry) => /\bdata\b/.test(`${entry?.loses} ${entry?.revivalDeletes}`));
}

/** The live claims whose disk this object is. A scan does not list every volume for that. */
export function claimsStoredOn({ aside: view }: View, object: KubeObject): KubeObject[] {
  if (!view.options.providers || !isCustom(object.type) || !/volume/i.test(object.kind)) return [];
  return view
    .list({ type: VOLUMES })
    .items.filter((volume) => isDiskOf(volume, object) && isBound(volume))
    .flatMap((volume) => known(claimOf(view, volume)) ?? [])
    .filter((claim) => !isDeleting(claim));
}

export const policyOf = (volume: KubeObject): string | undefined =>
  text(volume.body, 'spec.persistentVolumeReclaimPolicy');

export const losesData = (volume: KubeObject): boolean => ['Delete', 'Recycle'].includes(policyOf(volume) ?? '');

function fateOfVolume(volume: KubeObject): Fate {
  const mayBeLost = losesData(volume);
  const fate = mayBeLost ? 'is destroyed' : 'stays';
  return {
    words: `the data of ${label(volume)} ${fate}: its reclaim policy is ${policyOf(volume) ?? 'Retain'}`,
    mayBeLost,
  };
}

/** By a volume's UID, or its claim's. */
function listedVolume(view: View, uid: string): KubeObject | undefined {
  return view.once('volumes-by-uid', () =>
    indexBy(view.list({ type: VOLUMES }).items, ({ uid, body }) => [uid, ...texts(body, 'spec.claimRef.uid')]),
  )(uid)[0];
}

/** Undefined if it has gone since it was listed. `byList` makes no request of its own, unless a complete list lacks its volume. */
function fateOfDisk(view: View, seen: KubeObject, byList: boolean): Fate | undefined {
  const isUnbound = ({ type, body }: KubeObject): boolean =>
    type === CLAIMS && body !== undefined && !text(body, 'spec.volumeName');
  if (byList && !isUnbound(seen)) {
    const listed = listedVolume(view, seen.uid);
    if (listed) return fateOfVolume(listed);
    if (view.list({ type: VOLUMES }).gaps.length > 0) return UNREAD;
  }
  const fact = seen.body ? present(seen) : view.object(seen);
  if (fact.state !== 'present') return fact.state === 'unknown' ? UNREAD : undefined;
  if (isUnbound(fact.value)) return { words: 'not bound', mayBeLost: false };
  const volume = seen.type === CLAIMS ? volumeOf(view, fact.value) : fact;
  if (volume.state === 'absent') return { words: 'its volume does not exist', mayBeLost: false };
  return volume.state === 'present' ? fateOfVolume(volume.value) : UNREAD;
}

function lossWithSnapshot(view: View, seen: KubeObject): string[] {
  if (seen.type !== SNAPSHOTS) return [];
  const fact = view.object(seen);
  const content = fact.state === 'absent' ? undefined : contentOfSnapshot(view, known(fact) ?? seen);
  if (content === 'unread') return ['its deletion policy could not be read, and its data may go too'];
  return goesWithSnapshot(content) ? [`the data of ${label(content)} is destroyed: its deletion policy is Delete`] : [];
}

/** Names a claim with what its going does to the disk, unless that stays. A scan and the loops read no volume for it. */
export function diskLostWith({ aside: view }: View, claim: KubeObject): string | undefined {
  const { providers, cleanups, isForecast } = view.options;
  if (claim.type !== CLAIMS || !providers || cleanups || isForecast) return undefined;
  const read = view.once('disks-read', () => new Set<string>());
  if (read.size < MOST_READ) read.add(claim.uid);
  const fate = fateOfDisk(view, claim, !read.has(claim.uid));
  return fate?.mayBeLost ? `${placedLabel(claim)} (${fate.words})` : undefined;
}

/** Names those that are data. Claims and volumes come first, with what their deletion does to the disk. */
export function dataAmong(view: View, objects: readonly KubeObject[]): string[] {
  const data = objects.filter((object) => isData(view, object));
  const disks = data.filter(({ type }) => !isCustom(type));
  const named = (one: KubeObject, fates: string[]): string =>
    placedLabel(one) + fates.map((fate) => ` (${fate})`).join('');
  return [
    ...disks.flatMap((one, index) => {
      const fate = fateOfDisk(view, one, index >= MOST_READ);
      return fate ? named(one, [fate.words]) : [];
    }),
    ...data.filter(({ type }) => isCustom(type)).map((one) => named(one, lossWithSnapshot(view, one))),
  ];
}
