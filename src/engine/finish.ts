import { unique } from '../model/collections.ts';
import type { Goal } from '../model/diagnosis.ts';
import { isPartial } from '../model/fact.ts';
import type { KubeObject } from '../model/object.ts';
import type { Target } from '../model/ref.ts';
import type { Result } from '../model/result.ts';
import { converge } from './converge.ts';
import { type JournalConsent, requireConfirmed } from './gate/journal.ts';
import { resumable } from './resume.ts';
import type { Run } from './run.ts';
import { goalForRelease } from './stuck-release.ts';
import { namespaceCheck, requireDeleting } from './targets.ts';
import type { World } from './world.ts';

/** These objects, a Helm release, or all that is stuck in a scope. */
export type FinishRequest =
  | { all: Extract<Goal, { kind: 'unstuck' }> }
  /** As the user names them. For a finalizer that has gone, the cleanup that an earlier run left half done. */
  | ({ named: readonly Target[] } & JournalConsent)
  /** Helm's record of a release that is left `uninstalling`. `olderThan` is how long Helm may still be at work. */
  | { record: KubeObject; olderThan: number | undefined }
  /** As a loop has seen them. One that has gone or come back since is no error. */
  | { seen: readonly (Target & { uid: string })[] };

async function prepare(
  world: World,
  request: FinishRequest,
  { earlierRuns }: Omit<Run, 'goals'>,
): Promise<Pick<Run, 'goals' | 'checkFirst'>> {
  if ('all' in request) return { goals: [request.all], checkFirst: await namespaceCheck(request.all.namespace, world) };
  if ('record' in request) return { goals: [await goalForRelease(world, request.record, request.olderThan)] };
  if ('seen' in request)
    return {
      goals: request.seen.map(({ type, namespace, name, uid }) => ({
        kind: 'gone',
        target: { type, namespace, name },
        uid,
      })),
    };
  const earlier = await resumable(world, request.named, earlierRuns);
  const unproved = unique(earlier.flatMap(({ run, isCertain }) => (isCertain ? [] : run)));
  for (const run of unproved) await requireConfirmed(run, request);
  return {
    goals: [
      ...request.named.map((target): Goal => ({ kind: 'gone', target })),
      ...earlier.map(({ subject }): Goal => ({ kind: 'seen-through', subject })),
    ],
    checkFirst: requireDeleting,
  };
}

/** `finish`, for the command, the library and the controller alike. */
export async function finish(world: World, request: FinishRequest, run: Omit<Run, 'goals'>): Promise<Result> {
  return converge(world, { ...run, ...(await prepare(world, request, run)) });
}

/** Something may be stuck among the types that could not be listed. */
export function mayHaveMissed(request: FinishRequest, { after }: Result): boolean {
  return 'all' in request && isPartial(after.unseen);
}
