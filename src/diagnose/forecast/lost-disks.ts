import { indexBy } from '../../model/collections.ts';
import type { Consequence } from '../../model/consequence.ts';
import { known } from '../../model/fact.ts';
import type { Effect } from '../../model/forecast.ts';
import { text, texts, values } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import { label } from '../../model/ref.ts';
import { VOLUMES } from '../../model/rescue.ts';
import { selects } from '../../model/selector.ts';
import { isCustom } from '../controllers/names.ts';
import { losesData } from '../data.ts';
import { diskAmong, diskIdOf } from '../disks.ts';
import { claimOf, retainAdvice } from '../rescue/storage.ts';
import { CONTENTS, goesWithSnapshot } from '../snapshots.ts';
import type { View } from '../view.ts';
import type { DeletedSet } from './deleted-set.ts';
import { dataLostWith } from './losses.ts';

function diskLost({ aside: view }: View, holder: KubeObject, by: KubeObject, advice: Effect['advice']): Effect {
  const claim = holder.type === VOLUMES ? known(claimOf(view, holder)) : undefined;
  return {
    kind: 'breakage',
    code: 'disk-lost',
    summary: `the data of ${label(holder)} is that of ${label(by)}, and would be destroyed with it`,
    objects: [holder, ...(claim ? [claim] : [])],
    advice,
    abandon: label(holder),
    risk: `the data of ${label(holder)} is lost`,
  };
}

/** A second volume or snapshot content can name the same disk, as when a claim is moved to another namespace. */
function sharedDisks(view: View, destroyed: DeletedSet, cleanups: readonly Consequence[]): Effect[] {
  const all = [...destroyed.values()];
  const lost = [
    // A disk is reclaimed only after a claim.
    ...dataLostWith(view, all).filter(({ body }) => text(body, 'status.phase') !== 'Available'),
    ...all.filter((one) => one.type === CONTENTS && goesWithSnapshot(one)),
    ...cleanups.flatMap(({ volumes }) => volumes),
  ];
  const uids = new Set(lost.map(({ uid }) => uid));
  return [...new Set(lost.map(({ type }) => type))].flatMap((type) => {
    const { items } = view.aside.list({ type });
    const going = indexBy(items, (one) => (uids.has(one.uid) ? [diskIdOf(one) ?? []].flat() : []));
    return items.flatMap((twin) => {
      const [by] = uids.has(twin.uid) ? [] : going(diskIdOf(twin) ?? '');
      if (!by) return [];
      const { command } = type === VOLUMES ? retainAdvice(by.name) : {};
      return diskLost(view, twin, by, [{ purpose: `Set the policy of ${label(by)} to Retain`, command }]);
    });
  });
}

/** A reclaim policy does not keep a disk whose driver's own object is deleted. */
function retainedInVain(view: View, destroyed: DeletedSet, said: ReadonlySet<string>): Effect[] {
  const custom = [...destroyed.values()].filter(({ type }) => isCustom(type));
  const diskOf = diskAmong(custom);
  return (custom.length > 0 ? view.aside.list({ type: VOLUMES }).items : []).flatMap((volume) => {
    const disk = diskOf(volume);
    const isSaid = said.has(volume.uid) || said.has(text(volume.body, 'spec.claimRef.uid') ?? '');
    if (!disk || losesData(volume) || destroyed.has(volume.uid) || isSaid) return [];
    return diskLost(view, volume, disk, [{ purpose: `If its data may go, delete ${label(volume)} too` }]);
  });
}

/** The Node can register again, so the data is lost only if its machine goes too. */
export function pinnedVolumes({ aside: view }: View, destroyed: DeletedSet): Effect[] {
  const nodes = [...destroyed.values()].filter(({ type }) => type === 'nodes');
  const isOfOneNode = (term: unknown): boolean =>
    texts(term, 'matchExpressions[].key').some((key) => /(hostname|node(name|id)?)$/i.test(key));
  const objects = (nodes.length > 0 ? view.list({ type: VOLUMES }).items : []).filter(
    ({ uid, body }) =>
      !destroyed.has(uid) &&
      values(body, 'spec.nodeAffinity.required.nodeSelectorTerms[]')
        .filter(isOfOneNode)
        .some((term) => nodes.some(({ labels }) => selects(term, labels))),
  );
  const summary = 'these are on a Node that goes, and their data with its machine';
  return objects.length > 0 ? [{ kind: 'note', code: 'volume-pinned', summary, objects }] : [];
}

/** Volumes and snapshots that are to keep their data, and lose it by way of another object. */
export function lostDisks(
  view: View,
  destroyed: DeletedSet,
  cleanups: readonly Consequence[],
  inUse: readonly Effect[],
): Effect[] {
  const said = inUse.flatMap(({ code, objects }) => (code === 'disk-lost' ? objects : [])).map(({ uid }) => uid);
  return [...sharedDisks(view, destroyed, cleanups), ...retainedInVain(view, destroyed, new Set(said))];
}
