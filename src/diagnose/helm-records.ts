import { groupBy } from '../model/collections.ts';
import { type Fact, joinListings, known, type Listing } from '../model/fact.ts';
import { type ChartObject, RECORD_TYPES, type ReleaseContent } from '../model/helm-release.ts';
import type { TextMap } from '../model/json.ts';
import type { KubeObject } from '../model/object.ts';
import { type ResourceType, splitApiVersion } from '../model/ref.ts';
import { readAtStorageVersion } from './conversion.ts';
import { gapOfUnserved } from './unserved.ts';
import type { View } from './view.ts';

/** Only their labels are read: their content holds the user's values. */
function recordsIn(view: View, namespace: string | undefined, wanted: (labels: TextMap) => boolean): Listing {
  const { items, gaps } = joinListings(
    RECORD_TYPES.map((type) => view.list({ type, namespace, metadataOnly: true, labelSelector: 'owner=helm' })),
  );
  return { items: items.filter(({ labels }) => wanted(labels)), gaps };
}

function latestOf(records: readonly KubeObject[]): KubeObject | undefined {
  return records.toSorted((a, b) => Number(b.labels.version) - Number(a.labels.version))[0];
}

/** Helm's records of releases that are not uninstalled. A superseded one counts once the later ones have been deleted. */
export function helmRecords(view: View, namespace?: string): Listing {
  const { items, gaps } = recordsIn(view, namespace, () => true);
  const releases = groupBy(items, (one) => `${one.type}/${one.namespace}/${one.labels.name}`);
  const latest = new Set([...releases.values()].map(latestOf));
  // An uninstall that keeps the history leaves the status of a failed upgrade as it was.
  const ended = new Set([...releases.values()].filter((all) => latestOf(all)?.labels.status === 'uninstalled').flat());
  const counts = (one: KubeObject): boolean =>
    one.labels.status === 'superseded' ? latest.has(one) : one.labels.status !== 'uninstalled';
  return { items: items.filter((one) => counts(one) && !ended.has(one)), gaps };
}

/** The records of all of a release's revisions. */
export function recordsOf(view: View, name: string, namespace: string | undefined): Listing {
  return recordsIn(view, namespace, (labels) => labels.name === name);
}

/** Each storage driver counts its own revisions, so one may have the history of an earlier install. */
function latestInstalled(records: readonly KubeObject[]): KubeObject[] {
  return [...groupBy(records, ({ type }) => type).values()]
    .flatMap((all) => latestOf(all) ?? [])
    .filter(({ labels }) => labels.status !== 'uninstalled');
}

/** The record of a release's highest revision, the only one that an uninstall reads. */
export function latestRecord(view: View, name: string, namespace: string | undefined): KubeObject | undefined {
  const { items } = recordsOf(view, name, namespace);
  return latestOf(latestInstalled(items)) ?? latestOf(items);
}

/** Which of them an uninstall reads then depends on the user's HELM_DRIVER. */
export function isInBothDrivers(view: View, name: string, namespace: string): boolean {
  return latestInstalled(recordsOf(view, name, namespace).items).length > 1;
}

export interface Release {
  record: KubeObject;
  name: string;
  namespace: string;
  content: ReleaseContent;
}

export function releaseIn(view: View, record: KubeObject): Release {
  const content = known(view.release(record)) ?? { namespace: undefined, objects: [], hooks: [] };
  return { record, name: record.labels.name ?? '', namespace: content.namespace ?? record.namespace ?? '', content };
}

/** Where the kinds of `extensions` went. They kept their objects, as a custom resource that changes its group does not. */
const AFTER_EXTENSIONS = ['apps', 'networking.k8s.io', 'policy'];

/** The type that serves a chart's object now, at whatever version. */
export function typeInChart(view: View, { apiVersion, kind }: ChartObject): ResourceType | undefined {
  return groupsOf(apiVersion).flatMap((group) => view.typeOfKind(group, kind) ?? [])[0];
}

function groupsOf(apiVersion: string): string[] {
  const { group } = splitApiVersion(apiVersion);
  return group === 'extensions' ? [...AFTER_EXTENSIONS, group] : [group];
}

/** The object that a chart names. A kind that is not served has none, unless its group failed to answer or its CRD remains. */
export function readChartObject(view: View, { namespace }: Release, object: ChartObject): Fact<KubeObject> {
  const type = typeInChart(view, object);
  if (!type) {
    const groups = groupsOf(object.apiVersion);
    const gap =
      view.snapshot.discovery.gaps.find(({ resource }) => groups.includes(splitApiVersion(resource).group)) ??
      gapOfUnserved(view, splitApiVersion(object.apiVersion).group, object.kind);
    return gap ? { state: 'unknown', gap } : { state: 'absent' };
  }
  const home = type.namespaced ? (object.namespace ?? namespace) : undefined;
  return readAtStorageVersion(view, { type: type.name, namespace: home, name: object.name });
}

/** The objects that a record lists and that are seen to exist. */
export function listedIn(view: View, release: Release): KubeObject[] {
  return release.content.objects.flatMap((object) => known(readChartObject(view, release, object)) ?? []);
}

/** Tells whether an uninstall would delete an object. Without the record's content, it may delete any. */
export function listedBy(view: View, record: KubeObject | undefined): (object: KubeObject) => boolean {
  if (!record || view.release(record).state !== 'present') return () => true;
  const { content, namespace: home } = releaseIn(view, record);
  const byName = groupBy(content.objects, (one) => `${typeInChart(view, one)?.name}/${one.name}`);
  return ({ type, name, namespace }) =>
    byName.get(`${type}/${name}`)?.some((one) => !namespace || (one.namespace ?? home) === namespace) ?? false;
}
