import { randomBytes } from 'node:crypto';
import { closeSync, fdatasync, ftruncateSync, mkdirSync, openSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { isAbsolute, join } from 'node:path';
import { promisify } from 'node:util';
import { describeAction, sentence } from '../model/describe.ts';
import type { Environment } from '../model/environment.ts';
import { Failure } from '../model/failure.ts';
import type { RunHeader, StepRecord } from '../model/journal-record.ts';
import type { KubeObject } from '../model/object.ts';
import type { ClusterIdentity } from '../model/source.ts';
import type { Outcome, Step } from '../model/step.ts';
import { messageOf } from '../model/words.ts';

export const JOURNAL_FORMAT = 1;

/** Where a journal's lines go. */
export interface JournalSink {
  write(entry: object): void;
  /** Resolves once all that was written would survive a crash. */
  flush(): Promise<void>;
  close(): void;
}

export function journalFolder(env: Environment): string {
  const state =
    env.XDG_STATE_HOME && isAbsolute(env.XDG_STATE_HOME)
      ? env.XDG_STATE_HOME
      : join(env.HOME ?? homedir(), '.local', 'state');
  return join(state, 'closeout');
}

/** It sorts by time, and is fit for a file name and an annotation key. */
export function newRunId(): string {
  const time = new Date()
    .toISOString()
    .replace(/[-:]|\..*/g, '')
    .replace('T', '-');
  return `${time}-${randomBytes(3).toString('hex')}`;
}

/** One file for each run, made at its first line, and readable by its owner alone. */
function fileSink(folder: string, run: string): JournalSink {
  let file: number | undefined;
  let size = 0;
  let syncing: Promise<void> = Promise.resolve();
  let queued: Promise<void> | undefined;
  const failure = (cause: unknown): Failure =>
    new Failure(
      `Cannot write the journal in ${folder}: ${messageOf(cause)}.`,
      'Free some space, or point XDG_STATE_HOME elsewhere, and run this again.',
      { cause },
    );
  return {
    write(entry) {
      try {
        if (file === undefined) {
          mkdirSync(folder, { recursive: true, mode: 0o700 });
          file = openSync(join(folder, `${run}.jsonl`), 'a', 0o600);
        }
        const line = `${JSON.stringify(entry)}\n`;
        writeFileSync(file, line);
        size += Buffer.byteLength(line);
      } catch (cause) {
        // Half a line would spoil the next, should space come free.
        if (file !== undefined) ftruncateSync(file, size);
        throw failure(cause);
      }
    },
    flush() {
      // All who ask while one sync is under way share the next.
      queued ??= syncing.then(async () => {
        queued = undefined;
        const sync = file === undefined ? Promise.resolve() : promisify(fdatasync)(file);
        syncing = sync.catch(() => {});
        await sync.catch((cause) => Promise.reject(failure(cause)));
      });
      return queued;
    },
    close() {
      if (file !== undefined) closeSync(file);
      file = undefined;
    },
  };
}

function saved(object: KubeObject): StepRecord['object'] {
  const { type, apiVersion, kind, name, namespace, uid, labels, annotations, finalizers, body } = object;
  const manifest = body ?? { apiVersion, kind, metadata: { name, namespace, uid, labels, annotations, finalizers } };
  return { type, namespaced: namespace !== undefined, manifest, isWhole: body !== undefined && type !== 'secrets' };
}

function recordOf({ id, action }: Step): StepRecord {
  const common = { id, at: new Date().toISOString(), description: sentence(describeAction(action)), action: action.do };
  switch (action.do) {
    case 'change': {
      const { change, mayLeak } = action;
      return {
        ...common,
        action: change.op,
        object: saved(change.object),
        finalizer: 'finalizer' in change ? change.finalizer : undefined,
        mayLeak,
      };
    }
    case 'open':
      return { ...common, object: saved(action.guard) };
    case 'close':
      return common;
    case 'clean': {
      const { owner, resource } = action;
      const owed = owner.object && { object: saved(owner.object), finalizer: owner.finalizer };
      return {
        ...common,
        ...owed,
        provider: owner.provider,
        resource: { type: resource.type, id: resource.id, name: resource.name },
      };
    }
  }
}

export class Journal {
  readonly run: string;
  readonly #header: RunHeader;
  readonly #sink: JournalSink;
  /** A step that is asked again while it waits is written down once. */
  readonly #waiting = new Set<string>();
  #hasBegun = false;

  constructor(header: Omit<RunHeader, 'startedAt'>, sink: JournalSink) {
    this.run = header.run;
    this.#header = { ...header, startedAt: new Date().toISOString() };
    this.#sink = sink;
  }

  /** The step may begin only once this has resolved. */
  async intend(step: Step): Promise<void> {
    if (this.#waiting.has(step.id)) return;
    if (!this.#hasBegun) this.#sink.write({ entry: 'run', formatVersion: JOURNAL_FORMAT, ...this.#header });
    this.#hasBegun = true;
    this.#sink.write({ entry: 'step', ...recordOf(step) });
    await this.#sink.flush();
  }

  conclude({ id }: Step, outcome: Outcome): void {
    if (outcome.status === 'wait' && this.#waiting.has(id)) return;
    if (outcome.status === 'wait') this.#waiting.add(id);
    this.#afterTheFact({
      entry: 'outcome',
      id,
      status: outcome.status,
      reason: 'reason' in outcome ? outcome.reason : outcome.note,
    });
  }

  end(ending: string): void {
    if (this.#hasBegun) this.#afterTheFact({ entry: 'end', at: new Date().toISOString(), ending });
    this.#sink.close();
  }

  #afterTheFact(entry: object): void {
    try {
      this.#sink.write(entry);
    } catch {
      // The step stands in the journal with no outcome, as after a kill. The next intent reports the fault.
    }
  }
}

/** The journal of a new run, in the user's own folder. */
export function journalOnDisk(env: Environment, command: string[], identity: ClusterIdentity | undefined): Journal {
  const run = newRunId();
  return new Journal(
    { run, command, context: identity?.context, server: identity?.server },
    fileSink(journalFolder(env), run),
  );
}
