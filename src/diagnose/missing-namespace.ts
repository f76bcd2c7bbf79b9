import type { Advice } from '../model/advice.ts';
import type { MissingNamespaceCause, PlainCause } from '../model/cause.ts';
import { sortBy, unique } from '../model/collections.ts';
import type { Finding } from '../model/diagnosis.ts';
import { known, type Listing } from '../model/fact.ts';
import { isDeleting, type KubeObject, standIn } from '../model/object.ts';
import { label, type Ref, type Target } from '../model/ref.ts';
import { temporaryChangesOn } from '../model/temporary-change.ts';
import { some } from '../model/words.ts';
import { isBefore } from './controllers/complaints.ts';
import { typeOf } from './references.ts';
import { contentsOf, isSurveyComing, ownableFrom } from './surveys.ts';
import { couldHideObjects } from './unreadable.ts';
import type { View } from './view.ts';

const MOST_NAMES = 10;

/** What Kubernetes and its usual add-ons put in every new namespace. */
const DEFAULT_NAMES = new Map([
  ['serviceaccounts', /^default$/],
  ['configmaps', /^(kube-root-ca\.crt|istio-ca-root-cert)$/],
  ['secrets', /^default-token-\w{5}$/],
]);

/** Elsewhere, a person would have made these. */
const OPENSHIFT_NAMES = new Map([
  ['serviceaccounts', /^(builder|deployer)$/],
  ['configmaps', /^openshift-service-ca\.crt$/],
  ['secrets', /^(default|builder|deployer)-(dockercfg|token)-\w{5}$/],
  ['rolebindings.rbac.authorization.k8s.io', /^system:(image-pullers|image-builders|deployers)$/],
]);

const namespaceCalled = (name: string): KubeObject =>
  standIn({ type: 'namespaces', name, apiVersion: 'v1', kind: 'Namespace' });

export function isDefaultContent(view: View, { type, namespace, name }: KubeObject): boolean {
  // Endpoints come and go with the Service of their name, which is judged in their place.
  if (type === 'endpoints') return view.aside.object({ type: 'services', namespace, name }).state === 'present';
  const names = [DEFAULT_NAMES, ...(view.type('projects.project.openshift.io') ? [OPENSHIFT_NAMES] : [])];
  return type === 'events' || names.some((patterns) => patterns.get(type)?.test(name));
}

/** The object outlived its namespace, and the API server lets nobody update it. */
export function missingNamespaceCause(
  view: View,
  object: KubeObject,
  finalizer: string | undefined,
): MissingNamespaceCause {
  const namespace = object.namespace ?? '';
  const { items, gaps } = contentsOf(view, namespace);
  return {
    code: 'namespace-missing',
    object,
    finalizer,
    namespace,
    stranded: { items, gaps: gaps.filter((gap) => couldHideObjects(view, gap)) },
    evidence: ['it was force-removed while it still had objects'],
  };
}

/** Whether a namespace that was made again answers for an object's deletion, and not the one before it. */
function isDeletedSince(view: View, object: KubeObject, namesake: KubeObject): boolean {
  // closeout deletes the one that it made in place of the first.
  if (isDeleting(namesake) && temporaryChangesOn(namesake).length > 0) return false;
  // Only a whole pod shows its grace period. A deletion in the same second counts as later.
  const whole = object.type === 'pods' && isDeleting(object) ? known(view.object(object)) : undefined;
  return isBefore(whole ?? object, (namesake.createdAt ?? 0) - 1);
}

/** What is older than the namespace that now has this name, or all if there is none. */
function olderThan(view: View, name: string, namesake: KubeObject | undefined): KubeObject[] {
  return ownableFrom(view, name).items.filter(({ createdAt = 0 }) => createdAt < (namesake?.createdAt ?? Infinity));
}

/** A survey may be older than the namespace's end, so some are read again. */
function areThere(view: View, objects: readonly KubeObject[]): boolean {
  return objects.slice(0, MOST_NAMES).some((one) => view.object(one).state !== 'absent');
}

function forceRemoval(name: string, left: readonly KubeObject[], advice: Advice): PlainCause {
  const fate = left.some(isDeleting) ? 'deletions in it are unfinished' : 'nothing will delete what it left';
  const problem = `it was force-removed, and ${fate}: ${some(left.map(label), MOST_NAMES)}`;
  return { code: 'namespace-missing', object: namespaceCalled(name), problem, evidence: [], advice: [advice] };
}

const toRemake = (name: string): Advice => ({
  purpose: 'To use or delete them, make it again',
  command: ['kubectl', 'create', 'namespace', name],
});

/**
 * What a target that has gone leaves, if it is a namespace that was force-removed: the unfinished deletions, or else
 * a note of what was never deleted. If it has been made again, only the deletions that began before that.
 */
export function strandedBy(
  view: View,
  { type, name }: Target,
): { deleting: KubeObject[] } | { notes: PlainCause[] } | undefined {
  if (type !== 'namespaces' || isSurveyComing(view)) return undefined;
  const namesake = known(view.object({ type, name }));
  const left = olderThan(view, name, namesake).filter((one) => !namesake || !isDeletedSince(view, one, namesake));
  if (left.some(isDeleting)) return { deleting: left.filter(isDeleting) };
  const live = left.filter((object) => !isDefaultContent(view, object));
  return !namesake && areThere(view, live) ? { notes: [forceRemoval(name, live, toRemake(name))] } : undefined;
}

/** A namespace that was force-removed while closeout waited for it is not deleted: its contents are still there. */
export function forceRemoved(view: View, { type, name, uid }: Ref): PlainCause[] {
  const fact = type === 'namespaces' ? view.object({ type, name }) : undefined;
  const namesake = fact && known(fact);
  if (!fact || fact.state === 'unknown' || namesake?.uid === uid) return [];
  const left = olderThan(view, name, namesake).filter((one) => !isDefaultContent(view, one));
  if (!areThere(view, left)) return [];
  const deleting = left.filter(isDeleting);
  if (deleting.length > 0 && !namesake)
    return [
      forceRemoval(name, deleting, {
        purpose: 'Finish those',
        command: ['closeout', 'finish', `namespace/${name}`],
        ends: true,
      }),
    ];
  return [
    forceRemoval(
      name,
      left,
      namesake ? { purpose: 'The new namespace has them. Keep or delete them there', ends: true } : toRemake(name),
    ),
  ];
}

/** Nothing shows whether a namespace that has gone was force-removed, but what it left. */
export function unlistedIn(view: View, { type, name }: Target): PlainCause[] {
  if (type !== 'namespaces' || isSurveyComing(view) || known(view.object({ type, name }))) return [];
  const gaps = ownableFrom(view, name).gaps.filter((gap) => couldHideObjects(view, gap));
  if (gaps.length === 0) return [];
  // Built-in types come first, as a long list is cut off.
  const types = sortBy(unique(gaps.map(({ resource }) => resource)), (one) => (one.includes('.') ? one : ` ${one}`));
  const object = namespaceCalled(name);
  const problem = `if it was force-removed, it may have left objects, as these could not be listed: ${some(types, 8)}`;
  return [{ code: 'namespace-missing', object, problem, evidence: [] }];
}

/** closeout made it again, in a run that may have been killed since. */
export function isRemade(object: KubeObject): boolean {
  return object.type === 'namespaces' && temporaryChangesOn(object).some(({ bypass }) => bypass.via === 'namespace');
}

/** Its owner is in the same namespace, and is judged in its place, or is that namespace. */
function isOwnedWithin(view: View, { owners, namespace }: KubeObject): boolean {
  return owners.some((owner) => {
    const type = typeOf(view, owner);
    return type !== undefined && (type.namespaced || (type.name === 'namespaces' && owner.name === namespace));
  });
}

/**
 * What a namespace that closeout made is not deleted over: all but the `planned` UIDs and what those make, or without
 * a plan, all that lives in it. A creation time could not tell, as a whole run can fit into one second.
 */
export function newcomersIn(view: View, namespace: string, planned: ReadonlySet<string> | undefined): Listing {
  const { items, gaps } = contentsOf(view, namespace);
  const isNew = (object: KubeObject): boolean =>
    !isDefaultContent(view, object) &&
    (planned ? !planned.has(object.uid) && !isOwnedWithin(view, object) : !isDeleting(object));
  return { items: items.filter(isNew), gaps: gaps.filter((gap) => couldHideObjects(view, gap)) };
}

/** Making a namespace and deleting it again takes all that is stranded in it. A command that deletes by name must not. */
export function spareTheUnnamed(view: View, findings: Iterable<Finding>, named: ReadonlySet<string>): void {
  for (const finding of findings) {
    finding.causes = finding.causes.map((cause) => {
      const others =
        'stranded' in cause
          ? cause.stranded.items.filter(
              (object) => !isDeleting(object) && !isDefaultContent(view, object) && !named.has(object.uid),
            )
          : [];
      if (others.length === 0) return cause;
      const problem = `removing its finalizer also deletes the other objects left in its missing namespace: ${some(others.map(label), 10)}`;
      return {
        code: cause.code,
        object: cause.object,
        problem,
        evidence: cause.evidence,
        advice: [
          { purpose: 'Name those too, if they may go' },
          { ...toRemake(cause.object.namespace ?? ''), purpose: 'To keep them, make it again' },
        ],
        stopsAll: true,
      };
    });
  }
}
