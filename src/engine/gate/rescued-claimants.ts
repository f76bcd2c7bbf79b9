import { mayBeRescued, savedAmong } from '../../diagnose/rescue/saved-objects.ts';
import { joinListings } from '../../model/fact.ts';
import { COPIES } from '../../model/rescue.ts';
import type { List } from './claims.ts';

/** For the search for claimants, which must find an object that is being rescued. */
export function withRescued(list: List): List {
  return async (query) => {
    if (!mayBeRescued(query.type)) return list(query);
    const [listing, copies] = await Promise.all([list(query), list(COPIES)]);
    const saved = savedAmong(copies, query);
    return saved.items.length + saved.gaps.length > 0 ? joinListings([listing, saved]) : listing;
  };
}
