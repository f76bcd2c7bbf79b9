import { reachable } from '../model/collections.ts';
import { indexed, indexOf, type Listing, type Unseen } from '../model/fact.ts';
import type { SurveyQuery } from '../model/need.ts';
import { isDeleting, type KubeObject } from '../model/object.ts';
import { partIn } from '../model/object-index.ts';
import type { TypeName } from '../model/ref.ts';
import { withStorageVersions } from './conversion.ts';
import { typeOf } from './references.ts';
import { couldHideObjects } from './unreadable.ts';
import { isPending, type View } from './view.ts';

/** A survey with its gaps noted. */
export function surveyed(view: View, query: SurveyQuery): Listing {
  return view.once(`survey|${query.namespace ?? ''}|${query.keep}|${query.labelSelector}`, () => {
    const listing = withStorageVersions(view, view.survey(query));
    for (const gap of listing.gaps) view.gaps.add(gap);
    return indexed(indexOf(listing), listing.gaps);
  });
}

function clusterQuery(view: View): SurveyQuery | undefined {
  return view.once('cluster-survey', () => {
    const namespaces = view.list({ type: 'namespaces', metadataOnly: true });
    if (isPending(namespaces.gaps)) return undefined;
    return { keep: 'relevant', whole: namespaces.items.filter(isDeleting).map(({ name }) => name) };
  });
}

/** What is being deleted or has an owner or a finalizer, anywhere, and all that terminating namespaces hold. */
export function surveyOfCluster(view: View): Listing {
  const query = clusterQuery(view);
  progressIn(view).survey = query ? 'made' : 'coming';
  return query ? surveyed(view, query) : view.list({ type: 'namespaces', metadataOnly: true });
}

/** The same survey, for a rule that does without what the user may not list. No other rule falls back on it. */
export function surveyAside({ aside: view }: View): Listing {
  const query = clusterQuery(view);
  return query ? surveyed(view, query) : { items: [], gaps: [] };
}

function progressIn(view: View): { survey?: 'coming' | 'made' } {
  return view.main.once('surveys', () => ({}));
}

/** Whether the cluster's survey only waits for the list of namespaces. */
export function isSurveyComing(view: View): boolean {
  return progressIn(view).survey === 'coming';
}

/** The cluster's survey, if this pass has made one. */
export function surveyIfMade(view: View): Listing | undefined {
  return progressIn(view).survey === 'made' ? surveyOfCluster(view) : undefined;
}

/** The part of the cluster's survey that lies in a namespace, if this pass has made one. */
function fromClusterSurvey(view: View, namespace: string): Listing | undefined {
  const survey = surveyIfMade(view);
  if (!survey) return undefined;
  const mayBeHere = survey.gaps.filter(
    (gap) => (gap.namespace ?? namespace) === namespace && view.type(gap.resource)?.namespaced !== false,
  );
  return indexed(partIn(indexOf(survey), namespace), mayBeHere);
}

/** Everything in a namespace. */
export function contentsOf(view: View, namespace: string): Listing {
  const shared = fromClusterSurvey(view, namespace);
  return shared && clusterQuery(view)?.whole?.includes(namespace) ? shared : surveyed(view, { namespace, keep: 'all' });
}

/** All that an object in this namespace, or in none, could own. */
export function ownableFrom(view: View, namespace: string | undefined): Listing {
  return namespace ? (fromClusterSurvey(view, namespace) ?? contentsOf(view, namespace)) : surveyOfCluster(view);
}

/** The gaps that could hide a dependent of such a type: in the type itself, or in the line of its owners. */
export function gapsHiding(view: View, listing: Listing, matters: (type: TypeName) => boolean): Unseen[] {
  if (listing.gaps.length === 0) return [];
  const { items, gaps } = listing;
  const byUid = new Map(items.map((object) => [object.uid, object]));
  const lines = reachable(
    items.filter(({ type }) => matters(type)),
    ({ owners }) => owners.flatMap(({ uid }) => byUid.get(uid) ?? []),
  );
  const ownerTypes = new Set(
    [...lines].flatMap(({ owners }) => owners).map((owner) => typeOf(view, owner)?.name ?? owner.apiVersion),
  );
  return gaps.filter(({ resource }) => matters(resource) || ownerTypes.has(resource));
}

/** The objects that name this one as an owner. The gaps are those that could hide one. */
export function dependentsOf(view: View, { namespace, uid }: KubeObject): Listing {
  const { index, gaps } = view.once(`dependents|${namespace ?? ''}`, () => {
    const listing = ownableFrom(view, namespace);
    return {
      index: indexOf(listing),
      gaps: listing.gaps.filter((gap) => couldHideObjects(view, gap)),
    };
  });
  return { items: index.ownedBy(uid), gaps };
}

/** The metadata of every object. */
export function everythingInCluster(view: View): Listing {
  return surveyed(view, { keep: 'all' });
}
