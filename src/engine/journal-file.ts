import { closeSync, fdatasync, ftruncateSync, mkdirSync, openSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { isAbsolute, join } from 'node:path';
import { promisify } from 'node:util';
import type { Environment } from '../model/environment.ts';
import { Failure } from '../model/failure.ts';
import type { ClusterIdentity } from '../model/source.ts';
import { messageOf } from '../model/words.ts';
import type { JournalSink } from './journal.ts';
import { Journal, newRunId } from './journal.ts';

export function journalFolder(env: Environment): string {
  const state =
    env.XDG_STATE_HOME && isAbsolute(env.XDG_STATE_HOME)
      ? env.XDG_STATE_HOME
      : join(env.HOME ?? homedir(), '.local', 'state');
  return join(state, 'closeout');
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

/** The journal of a new run, in the user's own folder. */
export function journalOnDisk(env: Environment, command: string[], identity: ClusterIdentity | undefined): Journal {
  const run = newRunId();
  return new Journal(
    { run, command, context: identity?.context, server: identity?.server },
    fileSink(journalFolder(env), run),
  );
}
