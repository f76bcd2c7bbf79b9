import type { Advice } from '../model/advice.ts';
import type { Cause, ControllerCause, ControllerStatus, Debt } from '../model/cause.ts';
import { unique } from '../model/collections.ts';
import { known } from '../model/fact.ts';
import type { FinalizerEntry } from '../model/finalizer.ts';
import type { KubeObject } from '../model/object.ts';
import { appliesTo, rowsFor } from './catalog/index.ts';
import { statusOf } from './controller-status.ts';
import { because, type Explanation } from './explanation.ts';
import type { View } from './view.ts';

const CODES: Record<ControllerStatus['state'], ControllerCause['code']> = {
  gone: 'controller-gone',
  unseen: 'controller-gone',
  'scaled-to-zero': 'controller-gone',
  failing: 'controller-failing',
  running: 'controller-running',
  elsewhere: 'controller-running',
};

const LOOK_FOR_THE_CONTROLLER: Advice = {
  purpose: 'To confirm, look for the controller in every namespace',
  command: ['kubectl', 'get', 'deployments,statefulsets,daemonsets,pods,leases', '-A'],
};

function debtOf(view: View, object: KubeObject, finalizer: string, entry: FinalizerEntry | undefined): Debt {
  if (entry?.class === 'bookkeeping') return { kind: 'nothing', because: 'it is only bookkeeping' };
  if (!entry?.provider)
    return { kind: 'unpayable', loses: entry?.loses ?? 'whatever its controller would have cleaned up' };
  const owner = { provider: entry.provider, object, finalizer };
  return { kind: 'external', owner, inventory: view.options.providers ? view.inventory(owner) : undefined };
}

function externalBlocks(object: KubeObject, finalizer: string, debt: Debt): Cause[] {
  const inventory = debt.kind === 'external' && debt.inventory ? known(debt.inventory) : undefined;
  if (!inventory || inventory.doubt) return [];
  const reasons = unique(inventory.resources.flatMap(({ kept }) => kept ?? []));
  return reasons.map((reason) => ({
    code: 'external-blocked',
    object,
    finalizer,
    reason,
    evidence: [`in ${inventory.place}`],
  }));
}

/** Why a controller has not removed its finalizer, and what that finalizer still stands for. */
export function explainFinalizer(view: View, object: KubeObject, finalizer: string): Explanation {
  const rows = view.once(`rows|${finalizer}|${object.type}`, () =>
    rowsFor(finalizer, object.type, view.options.catalog),
  );
  const entry = rows.find((row) => appliesTo(row, object));
  const status = entry?.controller && statusOf(view, entry.controller);
  const debt = debtOf(view, object, finalizer, entry);
  const cause: ControllerCause = {
    code: status ? CODES[status.state] : 'finalizer-unknown',
    object,
    finalizer,
    entry,
    status,
    debt,
    evidence: status?.evidence ?? ['it is not in the catalog'],
    advice: status?.advice,
    unconfirmed: status?.state === 'unseen' ? LOOK_FOR_THE_CONTROLLER : undefined,
  };
  return because(cause, ...externalBlocks(object, finalizer, debt));
}
