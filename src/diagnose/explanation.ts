import type { Cause } from '../model/cause.ts';
import type { KubeObject } from '../model/object.ts';

/** What one rule found about one object. */
export interface Explanation {
  causes: Cause[];
  waits: { finalizer?: string | undefined; on: KubeObject }[];
}

export const NOTHING: Explanation = { causes: [], waits: [] };

export function because(...causes: Cause[]): Explanation {
  return { causes, waits: [] };
}

export function waitingFor(objects: readonly KubeObject[], finalizer?: string): Explanation {
  return { causes: [], waits: objects.map((on) => ({ finalizer, on })) };
}

export function combined(explanations: readonly Explanation[]): Explanation {
  return { causes: explanations.flatMap(({ causes }) => causes), waits: explanations.flatMap(({ waits }) => waits) };
}

/** Kubernetes is at work on it. */
export function inProgress(
  object: KubeObject,
  finalizer: string | undefined,
  progress: string,
  evidence: string[] = [],
): Explanation {
  return because({ code: 'controller-running', object, finalizer, progress, evidence });
}
