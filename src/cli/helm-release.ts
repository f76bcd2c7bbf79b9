import type { Session } from '../engine/session.ts';
import { findRecord, requireUninstalling } from '../engine/stuck-release.ts';
import { namespaceFor, resolvePlacedTargets } from '../engine/targets.ts';
import type { World } from '../engine/world.ts';
import { known } from '../model/fact.ts';
import { Failure } from '../model/failure.ts';
import { RECORD_TYPES, releaseLabel, uninstallingSince } from '../model/helm-release.ts';
import type { KubeObject } from '../model/object.ts';
import { placedLabel } from '../model/ref.ts';
import type { Result } from '../model/result.ts';
import { some } from '../model/words.ts';
import { adviceLine } from '../report/commands.ts';
import { unseenLines } from '../report/gaps.ts';
import { type Line, toned } from '../report/lines.ts';
import { runChange } from './change.ts';
import type { Request } from './request.ts';

const SELECTING = ['--all', '--all-namespaces', '--selector', '--namespace', '--helm-release'];

/** The latest record of the release that `--helm-release` names. */
export async function recordOfFlag(request: Request, session: Session): Promise<KubeObject | undefined> {
  const { helmRelease, namespace, all } = request.flags;
  if (helmRelease === undefined) return undefined;
  if (all || request.arguments.length > 0)
    throw new Failure('--helm-release cannot be combined with names or --all.', 'Give one or the other.');
  return findRecord(session.world, helmRelease, namespaceFor(namespace, session));
}

/** The latest record of the release that a name stands for, if that is of a record left `uninstalling`. */
export async function recordOfName(request: Request, session: Session): Promise<KubeObject | undefined> {
  const targets = resolvePlacedTargets(request.arguments, request.flags.namespace, session);
  for (const target of targets) {
    if (!RECORD_TYPES.includes(target.type) || !target.name.startsWith('sh.helm.release.')) continue;
    const fact = await session.world.cluster?.object(target);
    const record = fact && known(fact);
    if (!record || uninstallingSince(record) === undefined) continue;
    if (targets.length > 1)
      throw new Failure(`${releaseLabel(record)} is finished by a command of its own.`, `Name ${target.name} alone.`);
    const latest = await findRecord(session.world, record.labels.name ?? '', record.namespace ?? '');
    if (latest.uid === record.uid) return latest;
    throw new Failure(
      `${releaseLabel(record)} has a newer revision, ${latest.labels.version}, which is ${latest.labels.status}.`,
      'See it with: helm history',
    );
  }
  return undefined;
}

/** The same request, as if it had named this release. So do the commands that it prints. */
function requestFor(request: Request, { labels: { name = '' }, namespace = '' }: KubeObject): Request {
  const words = ['finish', '--helm-release', name, '-n', namespace];
  // With --all, --older-than only chose what to look at, and does not say that Helm has stopped.
  const { all, olderThan } = request.flags;
  const dropped = all ? [...SELECTING, '--older-than'] : SELECTING;
  return {
    ...request,
    flags: { ...request.flags, helmRelease: name, olderThan: all ? undefined : olderThan },
    without: (...names) => [...words, ...request.takenBy('finish', ...dropped, ...names)],
  };
}

function verdict({ invocation }: Request, record: KubeObject, { before, isComplete, ending }: Result): Line[] {
  if (ending === 'not-approved') return [];
  if (!isComplete) return [[toned('red', `${releaseLabel(record)} is not uninstalled.`)]];
  // The forecast's other notes are about what goes.
  const left = before.forecasts.flatMap(({ effects, uninstall }) =>
    effects.filter(({ code, advice }) => advice && uninstall?.uninstall?.notes.some((note) => note.code === code)),
  );
  return [
    [toned('green', `${releaseLabel(record)} is uninstalled.`)],
    ...left.flatMap(({ objects, advice = [] }): Line[] => [
      [`Left in place: ${some(objects.map(placedLabel))}.`],
      ...advice.map((one): Line => ['  ', ...adviceLine(one, invocation)]),
    ]),
    ...unseenLines(before.unseen),
  ];
}

export function finishRelease(given: Request, world: World, record: KubeObject): Promise<number> {
  requireUninstalling(record);
  const request = requestFor(given, record);
  return runChange(request, world, {
    finish: { record, olderThan: request.flags.olderThan },
    // Some of these deletions are new, so a running controller gets all the time there is.
    patience: Infinity,
    verdict: (result) => verdict(request, record, result),
  });
}
