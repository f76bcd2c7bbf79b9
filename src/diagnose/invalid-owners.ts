import type { PlainCause } from '../model/cause.ts';
import type { Finding } from '../model/diagnosis.ts';
import { indexOf, type Listing } from '../model/fact.ts';
import { text } from '../model/json.ts';
import { isDeleting, type KubeObject, type OwnerReference, standIn } from '../model/object.ts';
import { redactQuote } from '../model/redaction.ts';
import { argumentsFor, fullName, placedLabel, splitApiVersion, splitTypeName, type Target } from '../model/ref.ts';
import { age, some } from '../model/words.ts';
import { FOREGROUND } from './collector.ts';
import { lastSeen } from './controllers/complaints.ts';
import { ownerOf } from './owners.ts';
import { typeOf } from './references.ts';
import { isPending, type View } from './view.ts';

const REASON = 'OwnerRefInvalidNamespace';

/** The collector's newest warning about an object of this name. Those of cluster-scoped objects are in `default`. */
function warningAbout(view: View, { type, namespace, name }: Target, uid?: string): KubeObject | undefined {
  const query = { type: 'events', namespace: namespace ?? 'default', fieldSelector: `reason=${REASON}` };
  return view.aside
    .list(query)
    .items.filter(({ body }) => {
      const about = (field: string): string | undefined => text(body, `involvedObject.${field}`);
      return (
        text(body, 'reason') === REASON &&
        about('name') === name &&
        about('kind') === view.type(type)?.kind &&
        splitApiVersion(about('apiVersion') ?? '').group === splitTypeName(type).group &&
        about('uid') === (uid ?? about('uid'))
      );
    })
    .sort((a, b) => lastSeen(b) - lastSeen(a))[0];
}

function quotedWarning(view: View, event: KubeObject | undefined): string[] {
  if (!event) return [];
  return [
    `Warning ${REASON}, ${age(view.now - lastSeen(event))} ago: ${redactQuote(text(event.body, 'message') ?? '')}`,
  ];
}

/** The object with the reference's UID, in whatever namespace. `isGone` needs a complete list. */
function findOwner(view: View, reference: Omit<OwnerReference, 'blocksDeletion'>) {
  const { kind, name, uid } = reference;
  const type = typeOf(view, reference);
  if (!type?.namespaced) return undefined;
  const query = { type: type.name, metadataOnly: true, fieldSelector: `metadata.name=${name}` };
  const { items, gaps } = view.aside.list(query);
  const owner = items.find((object) => object.uid === uid);
  return { owner, isGone: !owner && gaps.length === 0, name: fullName(owner ?? { kind, name }) };
}

/** An object that is gone, and that the collector warned about. The Event lasts an hour by default. */
export function collectedByMistake(view: View, target: Target): PlainCause[] {
  const event = target.namespace === undefined ? undefined : warningAbout(view, target);
  if (!event) return [];
  const { apiVersion = '', kind = '' } = view.type(target.type) ?? {};
  const [, ownerVersion = '', ownerKind = '', name = '', uid = ''] =
    /^ownerRef \[(\S+)\/(\w+), namespace: [^,]*, name: (.+), uid: ([^\]]+)\]/.exec(text(event.body, 'message') ?? '') ??
    [];
  const owner = findOwner(view, { apiVersion: ownerVersion, kind: ownerKind, name, uid })?.owner;
  return [
    {
      code: 'owner-invalid',
      object: standIn({ ...target, apiVersion, kind }),
      problem: `the garbage collector deleted it, as its owner${owner ? `, ${fullName(owner)},` : ''} is in another namespace`,
      evidence: [...quotedWarning(view, event), 'an owner in another namespace counts as gone'],
      advice: [
        {
          purpose: 'Create it again without that owner reference. To see what else this has hit',
          command: ['kubectl', 'get', 'events', '-A', '--field-selector', `reason=${REASON}`],
        },
      ],
    },
  ];
}

export function disown(object: KubeObject, { uid }: OwnerReference): string[] {
  const path = `/metadata/ownerReferences/${object.owners.findIndex((owner) => owner.uid === uid)}`;
  const patch = [
    { op: 'test', path: `${path}/uid`, value: uid },
    { op: 'remove', path },
  ];
  return ['kubectl', 'patch', ...argumentsFor(object), '--type', 'json', '-p', JSON.stringify(patch)];
}

/** `isStuck`: its owners are gone, and it will stay. */
type InvalidOwner = { cause: PlainCause; isStuck: boolean };

function acrossScopes(view: View, object: KubeObject): InvalidOwner | undefined {
  const searches = object.owners.map((reference) => ({ reference, found: findOwner(view, reference) }));
  const { reference, found } = searches.find((one) => one.found) ?? {};
  if (!reference || !found || isDeleting(object)) return undefined;
  const isStuck = searches.every((one) => one.found?.isGone ?? ownerOf(view, object, one.reference).state === 'absent');
  const cause: PlainCause = {
    code: 'owner-invalid',
    object,
    problem: `the garbage collector will never delete it, as it is cluster-scoped and its owner, ${found.name}, is namespaced`,
    evidence: [
      ...(found.isGone ? [`${found.name} is gone`] : []),
      ...quotedWarning(view, warningAbout(view, object, object.uid)),
    ],
    advice: [
      {
        purpose: isStuck ? 'If it is to go, delete it' : 'When it is to go, delete it yourself',
        command: ['closeout', 'delete', ...argumentsFor(object)],
      },
    ],
  };
  return { cause, isStuck };
}

function acrossNamespaces(view: View, object: KubeObject): InvalidOwner | undefined {
  const absent = object.owners.filter((reference) => ownerOf(view.aside, object, reference).state === 'absent');
  // With one owner that counts, the collector only drops the other references.
  if (absent.length === 0 || absent.length < object.owners.length) return undefined;
  const event = warningAbout(view, object, object.uid);
  const reference =
    absent.find((one) => findOwner(view, one)?.owner) ??
    absent.find(({ uid }) => text(event?.body, 'message')?.includes(uid));
  if (!reference) return undefined;
  const name = findOwner(view, reference)?.name ?? fullName(reference);
  const cause: PlainCause = {
    code: 'owner-invalid',
    object,
    problem: `the garbage collector ${isDeleting(object) ? 'deleted' : 'will delete'} it, as its owner, ${name}, is in another namespace`,
    evidence: [...quotedWarning(view, event), 'an owner in another namespace counts as gone'],
    advice: isDeleting(object)
      ? []
      : [{ purpose: 'To keep it, remove the reference', command: disown(object, reference) }],
  };
  return { cause, isStuck: false };
}

/** An owner reference that the collector cannot follow, as it crosses namespaces or scopes. */
export function invalidOwnerOf(view: View, object: KubeObject): InvalidOwner | undefined {
  return object.namespace === undefined ? acrossScopes(view, object) : acrossNamespaces(view, object);
}

/**
 * A foreground deletion waits for a cluster-scoped dependent, which the collector never deletes.
 * Finding one takes a survey of the whole cluster, and releasing the owner does not depend on it.
 */
export function nameStrayDependents(view: View, findings: Iterable<Finding>, survey: () => Listing): void {
  for (const finding of findings) {
    const { namespace, uid } = finding.object;
    finding.causes = finding.causes.map((cause) => {
      const isIdle =
        cause.code === 'collector-idle' && cause.finalizer === FOREGROUND && 'first' in cause && cause.mayRelease;
      if (!isIdle || namespace === undefined || isPending(cause.gaps)) return cause;
      const strays = indexOf(survey())
        .ownedBy(uid)
        .filter(
          (object) =>
            object.namespace !== namespace && object.owners.some((owner) => owner.uid === uid && owner.blocksDeletion),
        );
      const [first] = strays;
      if (!first) return cause;
      const evidence = [
        `it waits for ${some(strays.map(placedLabel))}, whose owner reference is invalid: a namespaced object can own nothing outside its namespace`,
        ...quotedWarning(view, warningAbout(view, first, first.uid)),
      ];
      return { ...cause, evidence };
    });
  }
}
