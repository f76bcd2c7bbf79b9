import { resolveTargets } from '../engine/targets.ts';
import type { Diagnosis, Goal } from '../model/diagnosis.ts';
import { Failure } from '../model/failure.ts';
import type { Target } from '../model/ref.ts';
import { parseSelector } from '../model/selector.ts';
import type { Request } from './request.ts';
import { type Session, scopeOf } from './session.ts';

export function targetsOf({ arguments: words, flags }: Request, session: Session): Target[] {
  return resolveTargets(words, flags.namespace, session);
}

export function unstuckGoal(request: Request): Extract<Goal, { kind: 'unstuck' }> {
  const { olderThan, selector } = request.flags;
  return {
    kind: 'unstuck',
    namespace: scopeOf(request),
    olderThan,
    selector: selector === undefined ? undefined : parseSelector(selector),
  };
}

/** A mistyped namespace must not read as a clean one. */
export async function namespaceCheck(
  name: string | undefined,
  { world }: Session,
): Promise<(diagnosis: Diagnosis) => void> {
  const isAbsent =
    name !== undefined && (await world.cluster?.object({ type: 'namespaces', name }))?.state === 'absent';
  // Objects can outlive their namespace, so it is an error only if nothing is found.
  return ({ roots }) => {
    if (isAbsent && roots.length === 0)
      throw new Failure(`There is no namespace "${name}".`, 'List them with: kubectl get namespaces');
  };
}
