import { known, type Unseen } from '../../model/fact.ts';
import { isDeleting, type KubeObject } from '../../model/object.ts';
import { type Outlook, outlookByOwners } from '../owners.ts';
import type { View } from '../view.ts';

/** It goes if it is being deleted, or the garbage collector will come for it. */
export function outlookOf(view: View, object: KubeObject): Outlook {
  return isDeleting(object) ? 'goes' : outlookByOwners(view.aside, object);
}

/** A deletion may have yet to reach a claim, from its owners or its namespace. */
export function outlookOfClaim(view: View, claim: KubeObject): Outlook {
  const fact = view.aside.object({ type: 'namespaces', name: claim.namespace ?? '' });
  const namespace = known(fact);
  if (namespace && outlookOf(view, namespace) === 'goes') return 'goes';
  const outlook = outlookOf(view, claim);
  return outlook === 'stays' && fact.state === 'unknown' ? fact.gap : outlook;
}

/** The gap, if another read may close it. */
export function passingGaps(outlook: Outlook): Unseen[] {
  return typeof outlook !== 'string' && ['failed', 'pending'].includes(outlook.reason) ? [outlook] : [];
}
