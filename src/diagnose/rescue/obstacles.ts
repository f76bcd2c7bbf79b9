import type { Advice } from '../../model/advice.ts';
import { describeGap, known } from '../../model/fact.ts';
import { at, text, texts } from '../../model/json.ts';
import { isDeleting, type KubeObject } from '../../model/object.ts';
import { argumentsFor, placedLabel, type Ref, TYPES, targetKey } from '../../model/ref.ts';
import {
  CLAIMS,
  copyOf,
  type Obstacle,
  RESCUED_FROM,
  RESCUED_LATE,
  rescueCommand,
  VOLUMES,
} from '../../model/rescue.ts';
import { temporaryChangesOn } from '../../model/temporary-change.ts';
import { some } from '../../model/words.ts';
import { isServedBy } from '../admission/backend.ts';
import { isCustom } from '../controllers/names.ts';
import { losesData } from '../data.ts';
import { ownerOf, ownersOf } from '../owners.ts';
import { CONTENTS, goesWithSnapshot } from '../snapshots.ts';
import { dependentsOf } from '../surveys.ts';
import { isTerminating } from '../terminating.ts';
import type { View } from '../view.ts';
import { outlookOf, outlookOfClaim } from './going.ts';
import { mayBeRescued } from './saved-objects.ts';
import { claimOf, retainAdvice, volumeOf } from './storage.ts';

const MOST_VOLUMES = 3;

export function crdOf(view: View, type: string): KubeObject | undefined {
  return isCustom(type) ? known(view.object({ type: TYPES.crds, name: type })) : undefined;
}

function manifestAdvice(object: Ref): Advice {
  return {
    purpose: 'Save its manifest while it is there',
    command: ['kubectl', 'get', ...argumentsFor(object), '-o', 'yaml'],
  };
}

/** What the user can still keep of an object that cannot be rescued. */
export function salvageOf(view: View, object: KubeObject): Advice[] {
  const owned = object.type === CLAIMS ? [] : dependentsOf(view, object).items.filter(({ type }) => type === CLAIMS);
  const claims = object.type === CLAIMS ? [object] : owned.flatMap((claim) => known(view.object(claim)) ?? []);
  const volumes = object.type === VOLUMES ? [object] : claims.flatMap((claim) => known(volumeOf(view, claim)) ?? []);
  const disks = volumes.slice(0, MOST_VOLUMES).map(({ name }) => retainAdvice(name));
  const more = { purpose: 'It owns more claims, whose volumes need the same' };
  const retain = JSON.stringify({ spec: { deletionPolicy: 'Retain' } });
  if (object.type === CONTENTS && goesWithSnapshot(object))
    disks.push({
      purpose: 'To keep the snapshot, whatever becomes of the rest',
      command: ['kubectl', 'patch', ...argumentsFor(object), '--type=merge', '-p', retain],
    });
  return [...disks, ...(volumes.length > MOST_VOLUMES ? [more] : []), manifestAdvice(object)];
}

export function obstacleOfType(view: View, object: KubeObject): Obstacle | undefined {
  if (mayBeRescued(object.type) && (!isCustom(object.type) || crdOf(view, object.type))) return undefined;
  const problem =
    object.type === 'secrets'
      ? "closeout never holds a Secret's values, so it cannot create one again"
      : 'only a claim, a volume or a custom resource can be rescued';
  return { problem, advice: [{ ...manifestAdvice(object), ends: true }] };
}

/** Why no object of this name could be created. */
export function closedTo(view: View, { namespace, type }: Ref): string[] {
  const crd = crdOf(view, type);
  return [
    ...(isTerminating(view, namespace)
      ? [`namespace ${namespace} is being deleted, so nothing can be created in it`]
      : []),
    ...(crd && isDeleting(crd) ? [`its CRD ${type} is being deleted, so no object of that type can be created`] : []),
  ];
}

/** Its namespace or CRD, if that is not being deleted yet, but will go with an owner. */
function holdersLosingOwners({ aside: view }: View, { namespace, type }: Ref): KubeObject[] {
  const holders = [
    namespace ? known(view.object({ type: 'namespaces', name: namespace })) : undefined,
    crdOf(view, type),
  ];
  return holders.flatMap((one) => (one && !isDeleting(one) && outlookOf(view, one) === 'goes' ? one : []));
}

export function obstaclesOfOwners(view: View, object: KubeObject): Obstacle[] {
  const ofHolders = holdersLosingOwners(view, object).map((holder): Obstacle => {
    const deleted = ownersOf(view, holder).find(isDeleting);
    return {
      problem: `${placedLabel(holder)} goes with its owner, and would take the new object too`,
      advice:
        deleted && crdOf(view, deleted.type)
          ? [{ purpose: 'Rescue that owner first', command: rescueCommand(deleted) }]
          : [],
    };
  });
  const ofOwners = object.owners.flatMap((reference): Obstacle[] => {
    const fact = ownerOf(view, object, reference);
    if (fact.state === 'unknown')
      return [{ problem: `its owner ${reference.kind} ${reference.name} could not be read: ${describeGap(fact.gap)}` }];
    const owner = known(fact);
    if (owner && outlookOf(view, owner) === 'goes') {
      const deleted = isDeleting(owner) ? owner : ownersOf(view, owner).find(isDeleting);
      const first =
        deleted && crdOf(view, deleted.type)
          ? [{ purpose: 'Rescue the owner first', command: rescueCommand(deleted) }]
          : [];
      return [
        {
          problem: `its owner ${placedLabel(owner)} ${isDeleting(owner) ? 'is being deleted' : 'goes with its own owner'}, and would take the new object too`,
          advice: first,
        },
      ];
    }
    return owner?.type === 'pods' && object.type === CLAIMS
      ? [
          {
            problem: `it is an ephemeral volume of ${placedLabel(owner)}, so Kubernetes would put an empty claim in its place`,
          },
        ]
      : [];
  });
  return [...ofHolders, ...ofOwners];
}

export function obstacleOfDeleter(deleter: KubeObject): Obstacle {
  return {
    problem: `${placedLabel(deleter)} is being deleted, and its controller would delete the new object too`,
    advice: [{ purpose: 'Rescue that first', command: rescueCommand(deleter) }],
  };
}

/** Only what was read counts: a read that failed may succeed next time. */
export function isBeyondRescue(view: View, object: KubeObject): boolean {
  const owners = object.owners.flatMap((reference) => known(ownerOf(view, object, reference)) ?? []);
  return (
    closedTo(view, object).length + holdersLosingOwners(view, object).length > 0 ||
    owners.some((owner) => outlookOf(view, owner) === 'goes')
  );
}

/** What a deletion that has yet to reach a rescued object will take it with. */
function takerOf(view: View, object: KubeObject): string | undefined {
  const crd = crdOf(view, object.type);
  if (isTerminating(view, object.namespace)) return `namespace ${object.namespace}`;
  if (crd && isDeleting(crd)) return `its CRD ${object.type}`;
  const [holder] = holdersLosingOwners(view, object);
  if (holder) return `${placedLabel(holder)}, whose owner is going`;
  if (outlookOf(view, object) === 'goes')
    return `its owner ${some(object.owners.map(({ kind, name }) => `${kind} ${name}`))}`;
  const claim = object.type === VOLUMES && losesData(object) ? known(claimOf(view, object)) : undefined;
  return claim && outlookOfClaim(view, claim) === 'goes' ? placedLabel(claim) : undefined;
}

/** A completed rescue says nothing of a later deletion. */
export function obstaclesOfRescued({ aside: view }: View, object: KubeObject): Obstacle[] {
  const taker = takerOf(view, object);
  if (!taker) return [];
  const problem = `${placedLabel(object)} has been rescued, but is now to go with ${taker}`;
  return [{ problem, advice: salvageOf(view, object).map((one) => ({ ...one, ends: true })), stopsOnlyRelease: true }];
}

/** Whoever finished first would lift a shield that the other still needs. */
export function heldByOthers(original: Ref, objects: readonly KubeObject[]): Obstacle[] {
  return objects.flatMap(temporaryChangesOn).flatMap(({ blocker, bypass, rescue, run }): Obstacle[] => {
    if (rescue && targetKey(rescue) === targetKey(original)) return [];
    if (!rescue)
      return bypass.via === 'scale' ? [{ problem: `run ${run} has scaled ${placedLabel(blocker)} for the time` }] : [];
    const advice = [{ purpose: 'Complete that first', command: rescueCommand(rescue) }];
    return [
      { problem: `the rescue of ${placedLabel(rescue)} has a temporary change on ${placedLabel(blocker)}`, advice },
    ];
  });
}

/** With one stored version, the rescue needs no conversion. */
export function obstaclesOfConversion(view: View, { type }: Ref, workloads: readonly KubeObject[]): Obstacle[] {
  const { body } = crdOf(view, type) ?? {};
  const isMixed =
    texts(body, 'status.storedVersions[]').length > 1 && text(body, 'spec.conversion.strategy') === 'Webhook';
  return isMixed && isServedBy(view, at(body, 'spec.conversion.webhook.clientConfig'), workloads)
    ? [{ problem: 'its CRD stores several versions, and the controller that converts them would be stopped' }]
    : [];
}

/** Something has created an object of that name while it was absent. Once that stands in, only it can say that the rescue was late. */
export function obstacleOfNamesake(namesake: KubeObject, original: Ref, isLate: boolean): Obstacle {
  const names = argumentsFor(namesake);
  if (isDeleting(namesake))
    return {
      problem:
        'the saved copy is of an earlier object of this name. To bring that back, wait until the present one has gone',
    };
  const marks = [RESCUED_FROM, ...(isLate ? [RESCUED_LATE] : [])].map((key) => `${key}=${original.uid}`);
  const adopt = {
    purpose: 'Or let it stand in, with the status and finalizers that it has now',
    command: ['kubectl', 'annotate', ...names, '--overwrite', ...marks],
  };
  return {
    problem: `something has created another object of its name, which closeout does not delete${isLate ? '. The old one may have gone while it was not shielded, so what it stood for may be destroyed' : ''}`,
    advice: [
      {
        purpose: 'Pause what created it. If it holds nothing that you need, delete it',
        command: ['kubectl', 'delete', ...names],
      },
      ...(namesake.type === CLAIMS ? [] : [adopt]),
    ],
  };
}

export function givingUp(original: Ref): Advice[] {
  const names = argumentsFor({ ...copyOf(original), uid: '' });
  return [
    { purpose: 'See the saved object', command: ['kubectl', 'get', ...names, '-o', 'jsonpath={.data.object}'] },
    {
      purpose: 'To give the rescue up, keep that output, delete the copy, and run this again',
      command: ['kubectl', 'delete', ...names],
    },
  ];
}
