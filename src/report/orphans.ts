import type { Abandoned } from '../model/abandoned.ts';
import type { Advice } from '../model/advice.ts';
import { providerOf, resourcesOf, scopeOf } from '../model/cleanup.ts';
import { unique } from '../model/collections.ts';
import { adviceToComplete, describeTemporary } from '../model/describe.ts';
import type { Diagnosis } from '../model/diagnosis.ts';
import { observationsOf } from '../model/diagnosis.ts';
import { isPartial } from '../model/fact.ts';
import type { OrphansOutput } from '../model/output.ts';
import { placedLabel } from '../model/ref.ts';
import { restoreCommand } from '../model/temporary-change.ts';
import { age, counted } from '../model/words.ts';
import { abandonedJson, abandonedLines, byOrigin } from './abandoned.ts';
import { adviceLine, commandLine, type Invocation, shell } from './commands.ts';
import { unseenLines } from './gaps.ts';
import { refJson, SCHEMA_VERSION, stamp, temporaryChangesJson } from './json.ts';
import { columns, headed, type Line, paragraphs, toned } from './lines.ts';
import { temporaryChangeLines } from './temporary.ts';

/** One leftover, in the cluster or outside it. */
export interface OrphanRow {
  code: string;
  name: string;
  createdAt: number | undefined;
  reason: string;
  spared: string | undefined;
  leftBy?: string | undefined;
  identity: Pick<OrphansOutput['orphans'][number], 'object' | 'resource'>;
}

export function orphanRows(diagnosis: Diagnosis): OrphanRow[] {
  const outside = observationsOf(diagnosis).flatMap((found) =>
    [...resourcesOf(found).map((resource) => ({ ...resource, reason: resource.kept })), ...(found.spared ?? [])].map(
      ({ type, id, name, createdAt, madeFor, reason }) => ({
        code: 'cloud-resource',
        name: `${type} ${name}`,
        createdAt,
        reason: madeFor ? `${madeFor} is gone` : 'it belongs to another leftover',
        spared: reason,
        identity: { resource: { place: scopeOf(found)?.name ?? '', type, id, name } },
      }),
    ),
  );
  const inside = diagnosis.orphans.map(({ code, object, reason, spared, leftBy }) => ({
    code,
    leftBy,
    name: placedLabel(object),
    createdAt: object.createdAt,
    reason,
    spared,
    identity: { object: refJson(object) },
  }));
  return [...inside, ...outside];
}

export function unverifiedOf(diagnosis: Diagnosis): string[] {
  return unique(
    observationsOf(diagnosis).flatMap((found) => (found.state === 'unknown' && !found.gap ? found.reason : [])),
  );
}

/** Whether all was read and nothing found. What was abandoned does not count: this is about the cluster, whoever's journal is at hand. */
export function isClean(diagnosis: Diagnosis): boolean {
  const found = [orphanRows(diagnosis), diagnosis.temporaryChanges, unverifiedOf(diagnosis)];
  return found.every(({ length }) => length === 0) && !isPartial(diagnosis.unseen);
}

/** Each temporary change that is in place, with the command that ends it. */
export function adviceToRestore({ temporaryChanges }: Diagnosis): Advice[] {
  const others = temporaryChanges.filter(({ rescue }) => !rescue);
  return [
    ...adviceToComplete(temporaryChanges),
    ...others.map((change) => ({
      purpose: `From run ${change.run}, ${describeTemporary(change)}. If that run has ended, restore it`,
      command: restoreCommand(change.run),
    })),
  ];
}

export function orphanTable(rows: readonly OrphanRow[], now: number): string[][] {
  const cells = rows.map(({ code, name, createdAt, reason, spared }) => [
    code,
    name,
    createdAt === undefined ? '<unknown>' : age(now - createdAt),
    spared ? `${reason} (kept: ${spared})` : reason,
  ]);
  return rows.length > 0 ? [['KIND', 'NAME', 'AGE', 'WHY'], ...cells] : [];
}

/** One table for each release or operator. The heading is undefined if no leftover names one. */
export function orphanTables(diagnosis: Diagnosis): { heading: string | undefined; table: string[][] }[] {
  const groups = byOrigin(orphanRows(diagnosis));
  return groups.map(([origin, rows]) => ({
    heading: origin ? `Left by ${origin}` : groups.length > 1 ? 'Other leftovers' : undefined,
    table: orphanTable(rows, diagnosis.now),
  }));
}

const UNMARKED =
  "That leaves out stuck deletions, new claims, and what names no release or owner, such as Leases and the CRDs in a chart's crds/.";
const COVERED: Record<string, string> = {
  aws: ' In AWS, it covers load balancers and volumes, not instances, interfaces or snapshots.',
  gcp: ' In Google Cloud, it covers only network endpoint groups.',
};

export function orphansVerdict(diagnosis: Diagnosis, { entries }: Abandoned): string {
  const { length } = orphanRows(diagnosis);
  const caveat = isPartial(diagnosis.unseen) || unverifiedOf(diagnosis).length > 0 ? ', among what could be read' : '';
  const cloud = diagnosis.sweeps.length > 0 ? '' : ' No cloud was checked; add --cloud for that.';
  const covered = diagnosis.sweeps.map(({ subject }) => COVERED[providerOf(subject)] ?? '').join('');
  const changes = diagnosis.temporaryChanges.length;
  const inPlace =
    changes > 0 ? `${counted(changes, 'temporary change')} ${changes > 1 ? 'are' : 'is'} still in place. ` : '';
  const none = entries.length + changes > 0 ? 'Nothing else is left over' : 'Nothing is left over';
  const earlier =
    entries.length > 0
      ? `${counted(entries.length, 'cleanup')} that earlier runs abandoned may have left something, which --delete does not take. `
      : '';
  const found = `${length > 0 ? `${counted(length, 'leftover')} of past deletions` : none}${caveat}.`;
  return (length > 0 ? `${found} ${earlier}` : `${inPlace}${earlier}${found} ${UNMARKED}${covered}`).trimEnd() + cloud;
}

export function orphansLines(
  diagnosis: Diagnosis,
  abandoned: Abandoned,
  deleteCommand: string[],
  invocation: Invocation,
): Line[] {
  const rows = orphanRows(diagnosis);
  const tone = rows.length > 0 ? 'red' : isClean(diagnosis) && abandoned.entries.length === 0 ? 'green' : 'yellow';
  return paragraphs(
    [[toned(tone, orphansVerdict(diagnosis, abandoned))]],
    ...orphanTables(diagnosis).map(({ heading, table }): Line[] =>
      heading ? headed(toned('bold', `${heading}:`), columns(table)) : columns(table),
    ),
    [...diagnosis.orphans, ...observationsOf(diagnosis)]
      .flatMap(({ advice = [] }) => advice)
      .map((advice) => adviceLine(advice, invocation)),
    temporaryChangeLines(diagnosis, invocation),
    unverifiedOf(diagnosis).map((unverified) => [
      toned('yellow', 'The cloud could not be checked: '),
      `${unverified}.`,
    ]),
    unseenLines(diagnosis.unseen),
    rows.some(({ spared }) => !spared)
      ? [commandLine('Delete all that are not marked as kept', shell(deleteCommand))]
      : [],
    abandonedLines(abandoned, invocation),
  );
}

export function orphansJson(diagnosis: Diagnosis, abandoned: Abandoned): OrphansOutput {
  return {
    schemaVersion: SCHEMA_VERSION,
    orphans: orphanRows(diagnosis).map(({ code, identity, createdAt, reason, spared, leftBy }) => ({
      code,
      ...identity,
      createdAt: stamp(createdAt),
      reason,
      kept: spared,
      leftBy,
    })),
    ...abandonedJson(abandoned),
    openGuards: temporaryChangesJson(diagnosis),
    doubts: unverifiedOf(diagnosis),
    unseen: diagnosis.unseen,
  };
}
