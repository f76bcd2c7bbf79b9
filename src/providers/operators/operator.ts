import type { Advice } from '../../model/advice.ts';
import type { Spared } from '../../model/cleanup.ts';
import type { Intent, KeepPolicy, ManagedResource } from '../../model/consequence.ts';
import type { KubeObject, WholeObject } from '../../model/object.ts';
import { placedLabel } from '../../model/ref.ts';
import type { Reads } from '../reads.ts';

/** What an operator does to the resource when its object is deleted. */
export interface Policy {
  effect: 'keep' | 'delete' | 'unknown';
  /** As a clause: `its deletionPolicy is Orphan`. */
  because: string;
}

/** Why a release must wait, though the policy keeps the resource. */
export interface Objection {
  reason: string;
  advice?: Advice[];
}

/** A cloud operator's rules. They hold for a live object too, and what they throw makes the answer `unknown`. */
export interface Operator {
  policyOf(object: WholeObject, reads: Reads): Promise<Policy>;
  /** The id that the object records. */
  idOf(object: WholeObject): string | undefined;
  /** Only the object's own fields count as set, as its DELETE can be conditional on nothing else. */
  keepOf(object: WholeObject): Intent['keep'];
  objectionTo?(object: WholeObject, reads: Reads, finalizer: string): Promise<Objection | undefined>;
  /** What the operator would undo in the cluster under any policy, and closeout only names. It does not throw. */
  leftBehindBy?(object: WholeObject, reads: Reads): Promise<Spared[]>;
}

export function resourceOf(operator: Operator, object: WholeObject): ManagedResource {
  const id = operator.idOf(object);
  const label = placedLabel(object);
  return { type: object.kind, id: id ?? label, name: id ?? `of ${label}, which records no id` };
}

export function byAnnotation(key: string, value: string): KeepPolicy {
  return { text: `${key}: ${value}`, fields: { metadata: { annotations: { [key]: value } } } };
}

export async function namespaceAnnotation(
  { namespace }: KubeObject,
  key: string,
  reads: Reads,
): Promise<string | undefined> {
  if (!namespace) return undefined;
  return (await reads.object({ type: 'namespaces', name: namespace }))?.annotations[key];
}
