import { at, text } from './json.ts';
import type { KubeObject } from './object.ts';
import { selects } from './selector.ts';

export function hasEnded(pod: KubeObject): boolean {
  return ['Succeeded', 'Failed'].includes(text(pod.body, 'status.phase') ?? '');
}

/** Whether a drain waits for it to go. */
export function isDrained(pod: KubeObject): boolean {
  return !hasEnded(pod) && !pod.owners.some(({ kind }) => kind === 'DaemonSet' || kind === 'Node');
}

export function isUnderBudget(pod: KubeObject, budget: KubeObject): boolean {
  const selector = at(budget.body, 'spec.selector');
  return budget.namespace === pod.namespace && Boolean(selector) && selects(selector, pod.labels);
}
