import type { Listing } from '../../model/fact.ts';
import { isObject, parseJson, text } from '../../model/json.ts';
import type { ListQuery } from '../../model/need.ts';
import type { KubeObject } from '../../model/object.ts';
import type { TypeName } from '../../model/ref.ts';
import { CLAIMS, RESCUE_PENDING, VOLUMES } from '../../model/rescue.ts';
import { temporaryChangesOn } from '../../model/temporary-change.ts';
import { isCustom } from '../controllers/names.ts';
import { asSaved } from './successor.ts';

/** As far as a type's name tells. A custom one must also have a CRD. */
export function mayBeRescued(type: TypeName): boolean {
  return type === CLAIMS || type === VOLUMES || isCustom(type);
}

/** The object as its rescue will create it. */
function savedIn(holder: KubeObject): KubeObject[] {
  const original = temporaryChangesOn(holder).find(({ bypass }) => bypass.via === 'saved')?.rescue;
  const manifest = parseJson(text(holder.body, 'data.object') ?? '');
  if (!original || !isObject(manifest)) return [];
  const saved = asSaved(original, manifest);
  return [{ ...saved, annotations: { ...saved.annotations, [RESCUE_PENDING]: 'true' } }];
}

/**
 * What open rescues add to a list. An object that is being rescued is deleting or absent, and still needs what it
 * uses, so its saved copy counts as a live one. A tenant may not list the copies, and is not held up by that.
 */
export function savedAmong(copies: Listing, { type, namespace }: ListQuery): Listing {
  return {
    items: copies.items
      .flatMap(savedIn)
      .filter((one) => one.type === type && (namespace ?? one.namespace) === one.namespace),
    gaps: copies.gaps.filter(({ reason }) => reason !== 'forbidden' && reason !== 'not-in-file'),
  };
}
