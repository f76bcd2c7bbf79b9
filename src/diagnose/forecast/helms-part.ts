import { deletions } from '../../model/advice.ts';
import type { Deletion, Effect, Forecast, Wave } from '../../model/forecast.ts';
import { isDeleting, type KubeObject } from '../../model/object.ts';
import { placedLabel } from '../../model/ref.ts';
import { some } from '../../model/words.ts';
import { takenWith } from '../cascade.ts';
import { isMarkedToKeep, markedInVainAmong } from '../helm.ts';
import { latestRecord, listedBy } from '../helm-records.ts';
import { isOfAnotherRelease } from '../orphans/in-use.ts';
import type { View } from '../view.ts';
import { intentOf } from './cleanups.ts';
import { type DeletedSet, deletedBy, existing } from './deleted-set.ts';
import { gravestFirst } from './losses.ts';
import { foreignFinalizers, holdersAmong, neededBy } from './needs.ts';
import { sparedBy, withPolicy } from './spared.ts';

/** What closeout leaves, and Helm's uninstall deletes. */
export function leftToHelm({ aside: view }: View, { release, onlyClearTheWay }: Deletion): KubeObject[] {
  if (!release || !onlyClearTheWay) return [];
  const record = latestRecord(view, release.name, release.namespace);
  return [...release.elsewhere.filter(listedBy(view, record)), ...markedInVainAmong(view, release.kept, record)];
}

interface WithHelmsPart {
  /** All that goes. */
  whole: DeletedSet;
  /** Without what is left to Helm and has an operator, which it may outlast, as Helm keeps no order. */
  unheld: DeletedSet;
  /** What goes only with the uninstall. */
  helmsPart: DeletedSet;
}

export function withHelmsPart(view: View, deletion: Deletion, ownPart: DeletedSet): WithHelmsPart {
  const left = leftToHelm(view, deletion);
  const taken = left.length > 0 ? deletedBy(view, { ...deletion, targets: [...deletion.targets, ...left] }) : [];
  const helmsPart = new Map([...taken].filter(([uid]) => !ownPart.has(uid)));
  if (helmsPart.size === 0) return { whole: ownPart, unheld: ownPart, helmsPart };
  const unheld = [...helmsPart].filter(([, one]) => foreignFinalizers(view, one).length === 0);
  return { whole: new Map([...ownPart, ...helmsPart]), unheld: new Map([...ownPart, ...unheld]), helmsPart };
}

/** Helm's uninstall goes by its record, which still lists what another release has taken over since. */
export function takenOver(view: View, deletion: Deletion): Effect[] {
  const { release } = deletion;
  if (!release) return [];
  const objects = leftToHelm(view, deletion).filter(
    (one) => !isDeleting(one) && isOfAnotherRelease(view, one, release),
  );
  if (objects.length === 0) return [];
  return [
    {
      kind: 'breakage',
      code: 'other-release',
      summary: "Helm's uninstall may delete what another release has taken over",
      objects,
      advice: [
        { purpose: 'Annotate those with helm.sh/resource-policy=keep, take them out of this chart, and upgrade' },
      ],
      abandon: release.name,
      risk: 'the uninstall deletes objects of another release',
    },
  ];
}

export function markedInVain(view: View, deletion: Deletion): Effect[] {
  const { release } = deletion;
  if (!release) return [];
  const objects = leftToHelm(view, deletion).filter(
    (one) => isMarkedToKeep(one) && !isOfAnotherRelease(view, one, release),
  );
  if (objects.length === 0) return [];
  return [
    {
      kind: 'breakage',
      code: 'policy-ignored',
      summary: "Helm's uninstall may delete what was marked to keep in the cluster, and not by the chart",
      objects,
      advice: [{ purpose: 'Unless `helm get manifest` shows the annotation, put it in the chart, and upgrade' }],
      abandon: release.name,
      risk: 'the uninstall deletes those that its manifest has without the annotation',
    },
  ];
}

/** closeout sets no policy on what it leaves to Helm, whose uninstall would then take what was to be kept. */
export function keptInVain(view: View, deletion: Deletion, ownPart: DeletedSet, destroyed: DeletedSet): Effect[] {
  const { release, managed } = deletion;
  if (!release || managed !== 'keep' || leftToHelm(view, deletion).length === 0) return [];
  const needsPolicy = (one: KubeObject): boolean => {
    const object = withPolicy(view, one);
    if (object && intentOf(view, object)?.keep !== 'set') return true;
    return !one.finalizers.includes('orphan') && sparedBy(view, one, destroyed).length > 0;
  };
  const objects = [...destroyed.values()].filter(
    (one) => !ownPart.has(one.uid) && !isDeleting(one) && needsPolicy(one),
  );
  if (objects.length === 0) return [];
  return [
    {
      kind: 'breakage',
      code: 'left-to-helm',
      summary: "Helm's uninstall would delete these with no keep policy, which destroys what they manage",
      objects,
      advice: deletions('Delete those first, and keep what they manage', objects, '--managed=keep'),
      abandon: release.name,
      risk: 'the uninstall destroys what they manage',
    },
  ];
}

/** Helm's DELETE has a propagation policy of its own, which removes the orphan finalizer. */
export function orphanedInVain(
  view: View,
  deletion: Deletion,
  destroyed: DeletedSet,
  waves: readonly Wave[],
): Effect[] {
  const { release, onlyClearTheWay, targets } = deletion;
  if (!release || !onlyClearTheWay) return [];
  const cleared = new Set(waves.flatMap(({ objects, awaited }) => [...objects, ...awaited]).map(({ uid }) => uid));
  const lostWith = (owner: KubeObject): KubeObject[] =>
    takenWith(view, { ...owner, finalizers: [] }, destroyed).filter(
      (one) => !destroyed.has(one.uid) && !isDeleting(one),
    );
  const objects = [...existing(view, targets), ...leftToHelm(view, deletion)].filter(
    (one) => one.finalizers.includes('orphan') && !cleared.has(one.uid) && lostWith(one).length > 0,
  );
  if (objects.length === 0) return [];
  const lost = some(gravestFirst(view, objects.flatMap(lostWith)).map(placedLabel));
  return [
    {
      kind: 'breakage',
      code: 'orphan-ignored',
      summary: `Helm's uninstall would drop the orphan finalizer, and so delete ${lost} with these`,
      objects,
      advice: deletions('Delete those first, and keep what they own', objects),
      deleteFirst: { reason: 'before Helm does', ways: deletions('and keep what they own', objects) },
      abandon: release.name,
      risk: 'the uninstall deletes what they own',
    },
  ];
}

/**
 * No hang is forecast for the loss of something that has an operator, as it does not go at once. But clearing the way
 * deletes it first, and after Helm's DELETE it lasts only if its finalizer waits for its user.
 */
function losesWhatIsHeld(view: View, user: KubeObject, { whole, helmsPart }: WithHelmsPart): boolean {
  const waits = (needed: KubeObject): boolean =>
    helmsPart.has(needed.uid) && holdersAmong(view, needed, whole).some(({ uid }) => uid === user.uid);
  return neededBy(view, user)
    .flatMap(({ uid }) => whole.get(uid) ?? [])
    .some((needed) => foreignFinalizers(view, needed).length > 0 && !waits(needed));
}

/** The hangs that only an order avoids, where the object is in no wave of closeout's. */
export function outOfOrder(
  view: View,
  { release }: Deletion,
  parts: WithHelmsPart,
  hangs: Forecast['hangs'],
  stranded: ReadonlySet<string>,
): Effect[] {
  const hanging = new Set(hangs.flatMap(({ cause, byOrder }) => (byOrder ? cause.object.uid : [])));
  const objects = [...parts.helmsPart.values()].filter(
    (one) =>
      one.type !== 'namespaces' &&
      (hanging.has(one.uid) || (!stranded.has(one.uid) && losesWhatIsHeld(view, one, parts))),
  );
  if (!release || objects.length === 0) return [];
  const ways = deletions('and destroy what they manage', objects);
  return [
    {
      kind: 'breakage',
      code: 'order-ignored',
      summary: "these are left to Helm's uninstall, which does not wait for them before it deletes what they need",
      objects,
      advice: deletions('Delete those first, which destroys what they manage', objects),
      deleteFirst: { reason: 'while what they need is still there', ways },
      abandon: release.name,
      risk: 'they stay stuck after the uninstall',
    },
  ];
}
