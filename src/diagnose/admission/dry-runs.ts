import type { Change, Verdict } from '../../model/change.ts';
import { known } from '../../model/fact.ts';
import type { View } from '../view.ts';

/** Of like changes, this many get a dry run of their own. */
const SAMPLE_SIZE = 25;

export interface DryRun {
  /** Undefined where none could be made. */
  verdict: Verdict | undefined;
  /** False if the verdict is that of a like object. */
  isOwn: boolean;
}

/** `always` is for a change that an irreversible cleanup will rely on. */
export function dryRun(view: View, change: Change, always = false): DryRun {
  const { object } = change;
  const isSafe = view.options.dryRuns ? view.honoursDryRun(object) : undefined;
  const isUpdate = change.op !== 'delete' && change.op !== 'create';
  if (isSafe === undefined || (!isSafe && !isUpdate)) return { verdict: undefined, isOwn: false };

  const probe: Change = isSafe ? change : { op: 'touch', object };
  const kind = `sample|${change.op}|${'finalizer' in change ? change.finalizer : ''}|${object.type}|${object.namespace ?? ''}`;
  const sample = view.once(kind, () => ({ first: probe, uids: new Set<string>() }));
  if (always || sample.uids.size < SAMPLE_SIZE || view.options.alwaysProbe?.has(object.uid))
    sample.uids.add(object.uid);
  const isOwn = sample.uids.has(object.uid);
  return { verdict: known(view.probe(isOwn ? probe : sample.first)), isOwn };
}
