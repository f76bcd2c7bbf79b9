import { asSaved } from '../../diagnose/rescue/successor.ts';
import { joinListings } from '../../model/fact.ts';
import { isObject, parseJson, text } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import { CLAIMS, COPIES, RESCUE_PENDING, VOLUMES } from '../../model/rescue.ts';
import { temporaryChangesOn } from '../../model/temporary-change.ts';
import type { List } from './claims.ts';

/** The object as its rescue will create it. */
function savedIn(holder: KubeObject): KubeObject[] {
  const original = temporaryChangesOn(holder).find(({ bypass }) => bypass.via === 'saved')?.rescue;
  const manifest = parseJson(text(holder.body, 'data.object') ?? '');
  if (!original || !isObject(manifest)) return [];
  const saved = asSaved(original, manifest);
  return [{ ...saved, annotations: { ...saved.annotations, [RESCUE_PENDING]: 'true' } }];
}

/**
 * For the search for claimants. An object that is being rescued is deleting or absent, and still needs its resources,
 * so its saved copy is listed as a live one. A tenant may not list the copies, and is not held up by that.
 */
export function withRescued(list: List): List {
  return async (query) => {
    const { type, namespace } = query;
    if (!type.includes('.') && type !== CLAIMS && type !== VOLUMES) return list(query);
    const [listing, copies] = await Promise.all([list(query), list(COPIES)]);
    const items = copies.items
      .flatMap(savedIn)
      .filter((one) => one.type === type && (namespace ?? one.namespace) === one.namespace);
    const gaps = copies.gaps.filter(({ reason }) => reason !== 'forbidden');
    return items.length + gaps.length > 0 ? joinListings([listing, { items, gaps }]) : listing;
  };
}
