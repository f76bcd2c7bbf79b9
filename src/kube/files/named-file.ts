import { readFileSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { Failure } from '../../model/failure.ts';
import { messageOf } from '../../model/words.ts';

export function readNamedFile(path: string, what: string): Buffer {
  try {
    return readFileSync(path);
  } catch (cause) {
    throw new Failure(`Cannot read the ${what} ${path}: ${messageOf(cause)}.`, 'Check the path and its permissions.', {
      cause,
    });
  }
}

/** A file that was there stays whole if the write fails. */
export function replaceFile(path: string, content: string): void {
  const isSpecial = statSync(path, { throwIfNoEntry: false })?.isFile() === false;
  const draft = isSpecial ? path : `${path}.${process.pid}.tmp`;
  try {
    writeFileSync(draft, content, { mode: 0o600 });
    if (!isSpecial) renameSync(draft, path);
  } catch (cause) {
    if (!isSpecial) rmSync(draft, { force: true });
    throw new Failure(`Cannot write ${path}: ${messageOf(cause)}.`, 'Name another file with -f.', { cause });
  }
}
