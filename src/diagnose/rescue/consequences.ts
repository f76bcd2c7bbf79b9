import { reachable, uniqueBy } from '../../model/collections.ts';
import { roundedIn } from '../../model/json.ts';
import { dependentsAmong, isDeleting, type KubeObject } from '../../model/object.ts';
import { placedLabel, splitTypeName } from '../../model/ref.ts';
import { CLAIMS, type Rescue, rescueCommand, VOLUMES } from '../../model/rescue.ts';
import { some } from '../../model/words.ts';
import { areRelated, isCustom } from '../controllers/names.ts';
import type { View } from '../view.ts';
import { deletedWith } from './deleted-with.ts';
import { outlookOf } from './going.ts';
import { crdOf } from './obstacles.ts';

const MOST_FOLLOW_UPS = 10;

interface Parts {
  saved: KubeObject;
  deleting: KubeObject | undefined;
  toCreate: KubeObject | undefined;
  dependents: KubeObject[];
  others: readonly KubeObject[];
  workloads: KubeObject[];
}

/** What a rescue does not bring back, and what it puts at risk. */
export function aftermathOf(view: View, parts: Parts): Pick<Rescue, 'warnings' | 'followUps'> {
  const { saved, deleting, toCreate, dependents, others, workloads } = parts;
  const ownedBy = dependentsAmong(others.filter(({ uid }) => uid !== deleting?.uid));
  const withAllBelow = (owners: KubeObject[]): KubeObject[] => [...reachable(owners, ({ uid }) => ownedBy(uid))];
  const mayBeKept = ({ type }: KubeObject): boolean =>
    [CLAIMS, VOLUMES].includes(type) || crdOf(view.aside, type) !== undefined;
  const deleted = withAllBelow(dependents).filter(isDeleting);
  const going = uniqueBy(
    [...dependents.filter(isDeleting), ...deleted.filter(mayBeKept), ...deletedWith(view, saved)],
    ({ uid }) => uid,
  );
  const next = withAllBelow(deleted).filter(
    (one) => one.type === CLAIMS && !isDeleting(one) && outlookOf(view, one) !== 'stays',
  );
  const followUps = going
    .filter(mayBeKept)
    .slice(0, MOST_FOLLOW_UPS)
    .map((one) => ({ purpose: `${placedLabel(one)} is still being deleted. To keep it`, command: rescueCommand(one) }));
  if (!toCreate) return { warnings: [], followUps };

  const { group } = splitTypeName(saved.type);
  const siblings = others.filter(
    (one) =>
      isDeleting(one) &&
      one.uid !== deleting?.uid &&
      isCustom(one.type) &&
      areRelated(splitTypeName(one.type).group, group),
  );
  const lostOwners = saved.owners.filter(({ uid }) => !toCreate.owners.some((owner) => owner.uid === uid));
  const rounded = roundedIn(saved.body);
  const warnings = [
    'What its controller or the garbage collector has already destroyed does not come back. The new object has a new UID.',
    rounded.length > 0 &&
      `These numbers are too large to be copied exactly, and may come back rounded: ${some(rounded, 10)}. Note them with kubectl get first, and set them again afterwards.`,
    going.length > 0 &&
      `These dependents are already being deleted, and this rescue does not stop that: ${some(going.map(placedLabel), 10)}.`,
    next.length > 0 &&
      `These claims may go with a dependent that is being deleted, and their disks with them: ${some(next.map(placedLabel), 10)}.`,
    deleting?.finalizers.includes('foregroundDeletion') &&
      'It is being deleted in the foreground, so the garbage collector has already deleted its dependents.',
    deleting?.finalizers.includes('orphan') &&
      'Dependents that the garbage collector has already orphaned stay without an owner.',
    lostOwners.length > 0 &&
      `It is created without its owner ${some(lostOwners.map(({ kind, name }) => `${kind} ${name}`))}, which is not seen to stay.`,
    workloads.length > 0 && `While ${some(workloads.map(placedLabel))} is stopped, it serves no other object either.`,
    workloads.length > 0 &&
      siblings.length > 0 &&
      `Once it runs again, it may finish deleting ${some(siblings.map(placedLabel), 10)}. To keep those too, first scale it to zero yourself, and then rescue each.`,
    saved.type === CLAIMS && 'Pods that have it mounted are left running. That was tested without a real kubelet.',
  ];
  return { warnings: warnings.filter((warning) => typeof warning === 'string'), followUps };
}
