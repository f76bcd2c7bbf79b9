import { existsSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { Limits } from '../kube/files/limits.ts';
import { readNamedFile } from '../kube/files/named-file.ts';
import { Ref } from '../kube/files/snapshot-inventory.ts';
import { parseObject } from '../kube/parse-object.ts';
import type { Environment } from '../model/environment.ts';
import { Failure } from '../model/failure.ts';
import type { RunRecord, StepRecord } from '../model/journal-record.ts';
import { count, parseJson, text } from '../model/json.ts';
import type { KubeObject } from '../model/object.ts';
import { withoutUserinfo } from '../model/redaction.ts';
import type { ClusterIdentity } from '../model/source.ts';
import { messageOf } from '../model/words.ts';
import { decodeText } from '../system/text.ts';
import { JOURNAL_FORMAT } from './journal.ts';
import { journalFolder, journalOnDisk } from './journal-file.ts';
import type { Run } from './run.ts';

const optionalText = z.string().optional();
const Target = z.object({ type: z.string(), namespace: optionalText, name: z.string() });
const Entry = z.discriminatedUnion('entry', [
  z.object({
    entry: z.literal('run'),
    run: z.string(),
    startedAt: z.string(),
    command: z.array(z.string()),
    context: optionalText,
    // Release 0.1.0 wrote down a password with it.
    server: z.string().transform(withoutUserinfo).optional(),
    clusterUid: z.string().nullish(),
  }),
  z.object({
    entry: z.literal('step'),
    id: z.string(),
    at: z.string(),
    description: z.string(),
    action: z.string(),
    object: z
      .object({
        type: z.string(),
        namespaced: z.boolean(),
        manifest: z.record(z.string(), z.unknown()),
        isWhole: z.boolean(),
      })
      .optional(),
    finalizer: optionalText,
    mayLeak: z.array(z.string()).optional(),
    kept: z.array(z.object({ type: z.string(), id: z.string(), name: z.string(), reason: z.string() })).optional(),
    stakes: z
      .array(
        z.object({
          text: z.string(),
          object: z
            .object({ type: z.string(), namespace: optionalText, name: z.string(), uid: optionalText })
            .optional(),
          resource: z.object({ scope: z.string(), type: z.string(), id: z.string(), name: z.string() }).optional(),
        }),
      )
      .optional(),
    controller: optionalText,
    takes: z.array(z.object({ uid: z.string(), label: z.string(), object: Target.optional() })).optional(),
    unblocks: z.array(Ref.extend({ finalizers: z.array(z.string()).optional() })).optional(),
    clearsWay: z.boolean().optional(),
    provider: optionalText,
    subject: optionalText,
    scope: optionalText,
    scopeParts: z.array(z.string()).optional(),
    resource: z.object({ type: z.string(), id: z.string(), name: z.string() }).optional(),
  }),
  z.object({ entry: z.literal('outcome'), id: z.string(), status: z.string(), reason: optionalText }),
  z.object({ entry: z.literal('end'), ending: z.string() }),
]);

function withoutTag<T extends { entry: string }>({ entry: _entry, ...fields }: T): Omit<T, 'entry'> {
  return fields;
}

export function parseJournal(content: string, path: string): RunRecord {
  const damaged = (line: number): Failure =>
    new Failure(`${path}, line ${line}: not a journal entry.`, 'Move the file out of that folder.');
  const lines = content.split('\n');
  let record: RunRecord | undefined;
  const steps = new Map<string, RunRecord['steps'][number]>();
  for (const [index, line] of lines.entries()) {
    const raw = parseJson(line);
    if ((count(raw, 'formatVersion') ?? 0) > JOURNAL_FORMAT)
      throw new Failure(`${path} was written by a newer closeout.`, 'Upgrade closeout to read it.');
    const { data } = Entry.safeParse(raw);
    // A kill or a full disk can cut the last line short.
    if (!data && (line.trim() === '' || index === lines.length - 1)) continue;
    if (!data || (!record && data.entry !== 'run')) throw damaged(index + 1);
    if (data.entry === 'run') record = { ...withoutTag(data), steps: [] };
    else if (data.entry === 'step')
      steps.set(data.id, { ...withoutTag(data), object: steps.get(data.id)?.object ?? data.object });
    else if (data.entry === 'outcome')
      Object.assign(steps.get(data.id) ?? {}, { status: data.status, reason: data.reason });
    else if (record) record.ending = data.ending;
  }
  if (!record) throw damaged(1);
  return { ...record, steps: [...steps.values()] };
}

function runIds(folder: string): string[] {
  if (!existsSync(folder)) return [];
  try {
    return (
      readdirSync(folder)
        // A disk that was full at a run's first line leaves an empty file. That run did nothing.
        .filter(
          (name) => name.endsWith('.jsonl') && statSync(join(folder, name), { throwIfNoEntry: false })?.size !== 0,
        )
        .map((name) => name.slice(0, -'.jsonl'.length))
        .sort()
    );
  } catch (cause) {
    throw new Failure(`Cannot read the journal in ${folder}: ${messageOf(cause)}.`, 'Check XDG_STATE_HOME.', { cause });
  }
}

function load(folder: string, run: string): [content: string, path: string] {
  const path = join(folder, `${run}.jsonl`);
  const limits = new Limits('Move the file out of that folder, if its run is no longer needed.');
  const content = decodeText(readNamedFile(path, 'journal', limits));
  limits.countJson(content, path);
  limits.countLines(content, path);
  return [content, path];
}

export function readRun(folder: string, run: string): RunRecord {
  if (!hasRun(folder, run))
    throw new Failure(`The journal has no run "${run}".`, 'List the runs with: kubectl closeout history');
  return parseJournal(...load(folder, run));
}

/** Every run, oldest first. One damaged file does not hide the others. */
export function readHistory(
  folder: string,
  isWanted: (content: string) => boolean = () => true,
): { runs: RunRecord[]; problems: string[] } {
  const runs: RunRecord[] = [];
  const problems: string[] = [];
  for (const run of runIds(folder)) {
    try {
      const [content, path] = load(folder, run);
      if (isWanted(content)) runs.push(parseJournal(content, path));
    } catch (error) {
      problems.push(messageOf(error));
    }
  }
  return { runs: runs.sort((a, b) => a.startedAt.localeCompare(b.startedAt)), problems };
}

/** Those that hold one of these values. Years of other runs are not parsed. */
export function runsOnDisk(env: Environment, mentions: readonly string[]): RunRecord[] {
  const quoted = mentions.map((value) => JSON.stringify(value));
  return readHistory(journalFolder(env), (content) => quoted.some((value) => content.includes(value))).runs;
}

/** Tells whether a run had this command. One with no readable journal is not known to. */
function hadCommand(env: Environment, command: readonly string[]): (run: string) => boolean {
  const essence = (words: readonly string[]): string => words.filter((word) => !/^(-y|--yes)$/.test(word)).join('\0');
  return (run) => {
    try {
      return essence(readRun(journalFolder(env), run).command) === essence(command);
    } catch {
      return false;
    }
  };
}

/** The journal of a new run in the user's own folder, and what it may ask of the earlier ones there. */
export function journaling(
  env: Environment,
  command: string[],
  identity: ClusterIdentity | undefined,
): Pick<Run, 'journal' | 'repeats' | 'earlierRuns'> {
  return {
    journal: journalOnDisk(env, command, identity),
    repeats: hadCommand(env, command),
    earlierRuns: (mentions) => runsOnDisk(env, mentions),
  };
}

export function hasRun(folder: string, run: string): boolean {
  return runIds(folder).includes(run);
}

/** The object as a step found it. */
export function objectBefore({ object }: StepRecord): KubeObject | undefined {
  if (!object) return undefined;
  const { type, namespaced, manifest } = object;
  return parseObject(manifest, {
    name: type,
    namespaced,
    apiVersion: text(manifest, 'apiVersion') ?? '',
    kind: text(manifest, 'kind') ?? '',
  });
}
