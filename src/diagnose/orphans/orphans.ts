import { groupBy, reachable, sortBy, unique } from '../../model/collections.ts';
import type { Goal } from '../../model/diagnosis.ts';
import { describeGap, known, type Listing, type Unseen } from '../../model/fact.ts';
import type { Orphan } from '../../model/forecast.ts';
import { objects, text } from '../../model/json.ts';
import { dependentsAmong, isDeleting, type KubeObject } from '../../model/object.ts';
import { argumentsFor, label, placedLabel, TYPES, targetKey } from '../../model/ref.ts';
import { age, some } from '../../model/words.ts';
import { isDerived } from '../cascade.ts';
import { instancesOf } from '../crd.ts';
import { entryFor } from '../finalizer-owner.ts';
import { isArgoCd, isMarkedToKeep, trackerOf } from '../helm.ts';
import { everythingInCluster, gapsHiding } from '../surveys.ts';
import { couldHideObjects } from '../unreadable.ts';
import { isPending, type View } from '../view.ts';
import { mayBeInstalled, whyInUse } from './in-use.ts';
import { leftBy } from './left-by.ts';
import {
  danglingBindings,
  helmLeftovers,
  type Leftover,
  releasedVolumes,
  strandedObjects,
  uncollectable,
  withDeadBackends,
} from './leftovers.ts';
import { isOfDeadApi } from './silent-apis.ts';
import { unusedClaims } from './unused-claims.ts';

const DATA = ['persistentvolumes', 'persistentvolumeclaims', 'namespaces', 'secrets', 'statefulsets.apps'];
const BYSTANDERS = ['closeout', 'kube-apiserver', 'clusterrole-aggregation-controller'];
/** Nothing shows these to be broken, so whoever has taken one over can use it. */
const STILL_WORKING = ['helm-leftover', 'uncollectable', 'dead-converter'];

const isData = (type: string): boolean => DATA.includes(type) || type.endsWith('snapshot.storage.k8s.io');

const isCasualty = (type: string): boolean => isData(type) || ['pods', TYPES.crds].includes(type);

/** Any type may hold an object that is marked to keep. That alone is not held against one that is excluded, or whose API is dead. */
function gapsAmongDependents(view: View, everything: Listing): Unseen[] {
  const unread = everything.gaps.filter(
    (gap) => gap.reason !== 'excluded' && couldHideObjects(view, gap) && !isOfDeadApi(view, gap),
  );
  return [...gapsHiding(view, everything, isCasualty), ...unread];
}

/** A finalizer whose controller may destroy something in answer to the deletion, such as a cloud database. */
function destructiveFinalizer(view: View, object: KubeObject): string | undefined {
  if (isDeleting(object)) return undefined;
  return object.finalizers.find((finalizer) => {
    const entry = entryFor(view, object, finalizer);
    return entry?.controller?.runs !== 'built-in' && entry?.class !== 'bookkeeping' && entry?.class !== 'guard';
  });
}

/** The field managers that say what an object should be. */
function authorsOf({ body }: KubeObject): string[] {
  const entries = objects(body, 'metadata.managedFields[]').filter(({ subresource }) => !subresource);
  return unique(entries.flatMap((entry) => text(entry, 'manager') ?? [])).filter((name) => !BYSTANDERS.includes(name));
}

/** An object keeps Helm's annotations and its owners when it is adopted or copied, perhaps from another cluster. */
function applierOf(view: View, object: KubeObject, code?: Leftover['code']): string | undefined {
  const tracker = trackerOf(object);
  if (tracker) return tracker;
  // Before 3.0, Argo CD tracks by a label that Helm charts set too.
  const fact = view.object(object);
  if (fact.state === 'unknown') return 'another tool';
  const authors = authorsOf(known(fact) ?? object);
  if (authors.some(isArgoCd)) return 'Argo CD';
  // A conversion webhook usually gets its CA from a second writer.
  if (code === 'dead-converter') return undefined;
  if (authors.length > 1) return `one of its field managers (${some(authors.toSorted())})`;
  return code === 'helm-leftover' ? authors.find((name) => name.startsWith('kubectl')) : undefined;
}

/** An object keeps its owners when it is adopted, and so still goes with them. */
function adoptedAmong(view: View, dependents: KubeObject[]): string | undefined {
  for (const one of dependents.filter((dependent) => !isDerived(dependent))) {
    const adopter = mayBeInstalled(view, one) ? 'a Helm release' : applierOf(view, one);
    if (adopter) return `deleting it would also delete ${placedLabel(one)}, which ${adopter} may have adopted`;
  }
  return undefined;
}

function hasOwner(view: View, object: KubeObject): boolean {
  const { items } = everythingInCluster(view);
  return object.owners.some((owner) => items.some(({ uid }) => uid === owner.uid));
}

/** Why something goes only when it is named, apart from a mark to keep it. */
function whyOnlyByName(view: View, leftover: Leftover, dependents: KubeObject[], unseen: Unseen[]): string | undefined {
  const { code, object, onlyByName } = leftover;
  if (code === 'stranded') return 'its namespace no longer exists';
  if (isData(object.type)) return 'it may hold data';
  if (object.type === 'pods') return 'it may be at work';
  const casualty = dependents.find((dependent) => isCasualty(dependent.type) || isMarkedToKeep(dependent));
  if (casualty) return `deleting it would also delete ${label(casualty)}`;
  for (const one of [object, ...dependents]) {
    const finalizer = destructiveFinalizer(view, one);
    if (finalizer)
      return `the controller of ${finalizer} may destroy what ${one === object ? 'it' : label(one)} stands for`;
  }
  const instances = object.type === TYPES.crds ? instancesOf(view, object) : undefined;
  if (instances?.items.length) return 'it has instances';
  if (onlyByName) return onlyByName;
  // A CRD with one version works without its conversion webhook, and many are shipped with a placeholder for that.
  if (code === 'dead-converter' && hasOwner(view, object)) return 'its owner may still be installed';
  if (mayBeInstalled(view, object)) return 'its Helm release may still be installed';
  const mayBeTakenOver = STILL_WORKING.includes(code);
  // GitOps may be about to apply a dead webhook's backend too.
  const applier = mayBeTakenOver ? applierOf(view, object, code) : trackerOf(object);
  if (applier) return `${applier} may have adopted it`;
  const hiding = unseen.filter(
    ({ resource, namespace = object.namespace }) =>
      !object.namespace || (namespace === object.namespace && view.type(resource)?.namespaced !== false),
  );
  if (hiding[0]) return `it may own objects that could not be listed: ${describeGap(hiding[0])}`;
  // A CRD that serves no version still stores its instances.
  if (instances && (instances.gaps.length > 0 || !view.type(object.name))) return 'it may have instances';
  return (
    whyInUse(view, object, mayBeTakenOver ? [object, ...dependents] : dependents) ?? adoptedAmong(view, dependents)
  );
}

/** Charts mark their CRDs to keep for the sake of the instances. These have none, and no operator. */
function withCommandFor(idle: readonly KubeObject[], orphans: Orphan[]): Orphan[] {
  const byOrigin = groupBy(idle, (crd) => leftBy(crd) ?? '');
  return orphans.map((orphan) => {
    const crds = byOrigin.get(orphan.leftBy ?? '');
    if (crds?.[0] !== orphan.object) return orphan;
    const purpose = `Delete the kept CRDs${orphan.leftBy ? ` of ${orphan.leftBy}` : ''} that have no instances and no operator`;
    const command = ['closeout', 'orphans', '--delete', ...crds.flatMap(argumentsFor)];
    return { ...orphan, advice: [...(orphan.advice ?? []), { purpose, command }] };
  });
}

/** An object that is left over in several ways is listed by the first, and the doubts of each count. */
function merged(all: [Leftover, ...Leftover[]]): Leftover {
  const [first] = all;
  if (!STILL_WORKING.includes(first.code)) return first;
  // A dangling binding is doubtful only where nothing else says that it was left behind.
  const others = all.filter(({ code }) => code !== 'dangling-binding');
  return { ...first, onlyByName: others.map(({ onlyByName, unsure }) => onlyByName ?? unsure).find(Boolean) };
}

/** What past deletions left in the cluster, and which of it `--delete` takes. */
export function orphansIn(view: View, goal: Extract<Goal, { kind: 'no-orphans' }>): Orphan[] {
  const { namespace, only, olderThan, planned } = goal;
  const everything = everythingInCluster(view);
  if (isPending(everything.gaps)) return [];
  const leftovers = [
    ...strandedObjects(view, everything),
    ...withDeadBackends(view),
    ...releasedVolumes(view),
    ...uncollectable(view, everything),
    ...helmLeftovers(view, everything),
    ...unusedClaims(view, everything, olderThan),
    ...danglingBindings(view, everything),
  ];
  const byOwner = dependentsAmong(everything.items);
  const dependentsOf = ({ uid }: KubeObject): KubeObject[] => byOwner(uid);
  const unseen = gapsAmongDependents(view, everything);
  const named = only && new Set(only.map(targetKey));
  const idle: KubeObject[] = [];
  const orphans = [...groupBy(leftovers, ({ object }) => object.uid).values()]
    .map(merged)
    .filter(({ object }) =>
      named ? named.has(targetKey(object)) : (namespace ?? object.namespace) === object.namespace,
    )
    .map((leftover): Orphan => {
      const { unsure, ...orphan } = leftover;
      const lifetime = view.now - (orphan.object.createdAt ?? view.now);
      const young =
        lifetime < olderThan ? `it is only ${age(lifetime)} old, and may still be being created` : undefined;
      const danger = whyOnlyByName(view, leftover, [...reachable(dependentsOf(orphan.object), dependentsOf)], unseen);
      const isKept = isMarkedToKeep(orphan.object) && orphan.code !== 'stranded';
      if (isKept && orphan.object.type === TYPES.crds && !(danger ?? unsure ?? young)) idle.push(orphan.object);
      const reason = isKept ? ['it is marked to keep', danger ?? []].flat().join(', and ') : danger;
      // The run's own deletions can remove a reason to keep something, and --yes would answer for that too.
      const isLate = planned && !planned.has(targetKey(orphan.object)) && !isDeleting(orphan.object);
      const notYet = young ?? (isLate ? 'it was not in the plan, so it takes another run' : undefined);
      return {
        ...orphan,
        leftBy: leftBy(orphan.object),
        onlyByName: reason,
        spared:
          unsure ?? (named ? undefined : ((reason && `${reason}, so it is deleted only if you name it`) ?? notYet)),
      };
    });
  return sortBy(withCommandFor(idle, orphans), ({ code, object }) => code + targetKey(object));
}
