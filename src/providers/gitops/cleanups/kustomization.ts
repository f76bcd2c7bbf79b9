import type { Spared } from '../../../model/cleanup.ts';
import { describeNamed, type Named, parseInventoryId } from '../../../model/inventory-id.ts';
import { at, text, values } from '../../../model/json.ts';
import type { KubeObject, WholeObject } from '../../../model/object.ts';
import { placedLabel } from '../../../model/ref.ts';
import type { Answer } from '../../contract.ts';
import type { Reads } from '../../reads.ts';
import { Unread, Unverified } from '../../unknown.ts';
import { answerFrom, type Fate } from '../answer.ts';
import { requireLocal, suspension, unlessAccountIsGone } from '../flux.ts';

const GROUP = 'kustomize.toolkit.fluxcd.io';
/** Each counts as a label or an annotation, in any letter case. `ssa: Ignore` is none, as only newer versions spare it. */
const OPT_OUTS = Object.entries({ prune: 'disabled', reconcile: 'disabled' });

/** Flux cannot read a name with a single underscore either. */
function parseId(id: string): Named {
  const named = parseInventoryId(id);
  if (!named || named.name.includes('_'))
    throw new Unverified(`its inventory has an entry that cannot be read: ${JSON.stringify(id.slice(0, 200))}`);
  return named;
}

/** `Delete` and `WaitForTermination` prune even with `prune: false`. */
function keepPolicyOf(object: WholeObject): string | undefined {
  const policy = text(object.body, 'spec.deletionPolicy') ?? 'MirrorPrune';
  if (policy === 'Orphan') return 'spec.deletionPolicy is Orphan';
  if (policy === 'MirrorPrune') return at(object.body, 'spec.prune') === false ? 'spec.prune is false' : undefined;
  if (policy === 'Delete' || policy === 'WaitForTermination') return undefined;
  throw new Unverified(`closeout does not know the deletionPolicy ${policy}`);
}

function whySkipped({ labels, annotations }: KubeObject, subject: KubeObject): string | undefined {
  if (labels[`${GROUP}/name`] !== subject.name || labels[`${GROUP}/namespace`] !== subject.namespace)
    return `not labelled as applied by ${placedLabel(subject)}`;
  const [key, value] =
    OPT_OUTS.find(([key, value]) =>
      [labels, annotations].some((marks) => marks[`${GROUP}/${key}`]?.toLowerCase() === value),
    ) ?? [];
  return key && `marked ${GROUP}/${key}: ${value}`;
}

/** kustomize-controller deletes the entries of the inventory that still carry its labels. */
export async function observeKustomization(reads: Reads, object: WholeObject): Promise<Answer> {
  requireLocal(object);
  const policy = suspension(object) ?? keepPolicyOf(object);
  const entries = values(object.body, 'status.inventory.entries[]').map((entry) => parseId(text(entry, 'id') ?? ''));
  if (entries.length === 0 && (at(object.body, 'status.snapshot') || object.apiVersion.endsWith('/v1beta1')))
    throw new Unverified('it was applied by a version of Flux that keeps no inventory');

  const unread: Spared[] = [];
  const fateOf = async (entry: Named): Promise<Fate[]> => {
    try {
      const live = await reads.named(entry);
      return live ? [{ object: live, kept: policy ?? whySkipped(live, object) }] : [];
    } catch (error) {
      // The policy keeps it unseen. Only in the subject's namespace could the garbage collector take it.
      if (!policy || !(error instanceof Unread) || entry.namespace === object.namespace) throw error;
      unread.push({ ...describeNamed(entry), reason: `${policy} (in the inventory, but could not be read)` });
      return [];
    }
  };
  const fates = (await Promise.all(entries.map(fateOf))).flat();
  const ifNone = entries.length === 0 ? 'its inventory is empty, so Flux would prune nothing' : undefined;
  const answer = await answerFrom(reads, object, { source: 'its inventory', fates, policy, ifNone, unread });
  return unlessAccountIsGone(reads, object, answer);
}
