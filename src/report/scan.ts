import { type Cause, isControllerCause } from '../model/cause.ts';
import type { Diagnosis } from '../model/diagnosis.ts';
import { isPartial } from '../model/fact.ts';
import { finishCommand, releaseLabel, uninstallingSince } from '../model/helm-release.ts';
import type { KubeObject } from '../model/object.ts';
import { argumentsFor, placedLabel } from '../model/ref.ts';
import { age, counted, some } from '../model/words.ts';
import { adviceLine, closeout, commandLine, type Invocation, shell } from './commands.ts';
import { unseenLines } from './gaps.ts';
import { type CauseGroup, causeGroups, nextArguments } from './groups.ts';
import { indented, type Line, linesOf, paragraphs, toned } from './lines.ts';
import { tooRecentLines } from './notes.ts';
import { temporaryChangeLines } from './temporary.ts';

export interface ScanContext {
  invocation: Invocation;
  /** `--from FILE`, if the cluster was read from one. */
  from: string[];
  /** The `--older-than` flag, as given. */
  olderThan: string[];
  namespace: string | undefined;
  /** The flags that chose what to look at. */
  scope: string[];
}

export function withAge(object: KubeObject, now: number): string {
  const since = uninstallingSince(object);
  if (since !== undefined) return `${releaseLabel(object)} (uninstalling for ${age(now - since)})`;
  return `${placedLabel(object)} (${object.deletedAt === undefined ? 'not deleted yet' : age(now - object.deletedAt)})`;
}

function needsNoConsent(cause: Cause): boolean {
  if (isControllerCause(cause)) return cause.status?.state === 'gone' && cause.pending.kind !== 'unsupported';
  if ('dead' in cause) return cause.dead;
  if ('storesNothing' in cause) return cause.storesNothing;
  if ('toDelete' in cause) return !cause.obstacle;
  return 'first' in cause || 'stranded' in cause;
}

/** `finish` where it can be expected to work. Otherwise `why`, which gives the way out. */
export function nextCommand(group: CauseGroup, { invocation, from, olderThan }: ScanContext): string {
  const { cause, objects, above } = group;
  const release = finishCommand(cause.object);
  if (cause.code === 'release-stuck' && cause.advice?.some(({ command }) => String(command) === String(release)))
    return shell(closeout(invocation, ...release.slice(1)));
  if (needsNoConsent(cause)) {
    const targets = nextArguments(group);
    return shell(closeout(invocation, 'finish', ...targets, ...(targets[0] === '--all' ? olderThan : [])));
  }
  const first = [...objects, ...above].find(({ deletedAt }) => deletedAt !== undefined) ?? cause.object;
  return shell(closeout(invocation, 'why', ...argumentsFor(first), ...from));
}

function groupLines(group: CauseGroup, now: number, context: ScanContext): Line[] {
  const { cause, summary, objects, above } = group;
  const isOneFinalizer =
    isControllerCause(cause) && objects.every(({ finalizers }) => finalizers.includes(cause.finalizer));
  const listed = (held: KubeObject[]): string => some(held.map((object) => withAge(object, now)));
  return [
    [toned('bold', summary), toned('dim', `  [${cause.code}]`)],
    ...indented([
      ...linesOf(cause.evidence, 'dim'),
      [
        `Holds ${objects.length > 3 ? `${counted(objects.length, 'object')}: ` : ''}${listed(objects)}${isOneFinalizer ? ` by ${cause.finalizer}` : ''}`,
      ],
      ...(above.length > 0 ? [[`and so ${listed(above)}`]] : []),
      ...(cause.unconfirmed ? [adviceLine(cause.unconfirmed, context.invocation)] : []),
      commandLine('Next', nextCommand(group, context)),
    ]),
  ];
}

export function isScanClean({ roots, temporaryChanges, unseen }: Diagnosis): boolean {
  return roots.length + temporaryChanges.length === 0 && !isPartial(unseen);
}

export function scanVerdict(diagnosis: Diagnosis, { namespace }: ScanContext): string {
  const { roots, unseen } = diagnosis;
  const where = namespace ? ` in ${namespace}` : '';
  if (roots.length === 0) return `Nothing is stuck${where}${isPartial(unseen) ? ', among what could be read' : ''}.`;
  return `${counted(roots.length, 'object is', 'objects are')} stuck${where}, from ${counted(causeGroups(diagnosis).length, 'root cause')}`;
}

export function scanLines(diagnosis: Diagnosis, context: ScanContext): Line[] {
  const { roots, unseen, now } = diagnosis;
  return paragraphs(
    [[toned(roots.length > 0 ? 'red' : isScanClean(diagnosis) ? 'green' : 'yellow', scanVerdict(diagnosis, context))]],
    ...causeGroups(diagnosis).map((group) => groupLines(group, now, context)),
    tooRecentLines(diagnosis, context.invocation, context.scope),
    temporaryChangeLines(diagnosis, context.invocation),
    unseenLines(unseen),
  );
}
