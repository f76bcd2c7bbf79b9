import type { Change, Verdict } from '../../model/change.ts';
import { known } from '../../model/fact.ts';
import { at } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import { splitApiVersion, TYPES } from '../../model/ref.ts';
import { isPending, type View } from '../view.ts';

/** Of like changes, this many get a dry run of their own. */
const SAMPLE_SIZE = 25;
const BUILT_IN_GROUP =
  /^([a-z]*|(networking|storage|apiextensions|apiregistration|admissionregistration|coordination|rbac\.authorization)\.k8s\.io)$/;

export interface DryRun {
  /** Undefined where none could be made. */
  verdict: Verdict | undefined;
  /** False if the verdict is that of a like object. */
  isOwn: boolean;
}

/** An aggregated API server may ignore `dryRun` and make the change. Undefined until that is known. */
function honoursDryRun(view: View, object: KubeObject): boolean | undefined {
  const { group, version } = splitApiVersion(object.apiVersion);
  if (BUILT_IN_GROUP.test(group)) return true;
  return view.once(`honours-dry-run|${object.apiVersion}`, () => {
    const { items, gaps } = view.list({ type: TYPES.apiServices });
    if (isPending(gaps)) return undefined;
    const apiService = items.find(({ name }) => name === `${version}.${group}`);
    return apiService !== undefined && !at(apiService.body, 'spec.service');
  });
}

/** `always` is for a change that an irreversible cleanup will rely on. */
export function dryRun(view: View, change: Change, always = false): DryRun {
  const { object } = change;
  const isSafe = view.options.dryRuns ? honoursDryRun(view, object) : undefined;
  const isUpdate = change.op !== 'delete' && change.op !== 'create';
  if (isSafe === undefined || (!isSafe && !isUpdate)) return { verdict: undefined, isOwn: false };

  const probe: Change = isSafe ? change : { op: 'touch', object };
  const kind = `sample|${change.op}|${'finalizer' in change ? change.finalizer : ''}|${object.type}|${object.namespace}`;
  const sample = view.once(kind, () => ({ first: probe, uids: new Set<string>() }));
  if (always || sample.uids.size < SAMPLE_SIZE || view.options.alwaysProbe?.has(object.uid))
    sample.uids.add(object.uid);
  const isOwn = sample.uids.has(object.uid);
  return { verdict: known(view.probe(isOwn ? probe : sample.first)), isOwn };
}
