import { PassThrough } from 'node:stream';
import type { Io } from '../src/cli/io.ts';

/** For running the command line in this process. All that it prints can be read from `stdin`. */
export function quietIo(): Io {
  const stream = new PassThrough({ encoding: 'utf8', highWaterMark: 2 ** 20 });
  return {
    program: ['closeout'],
    env: {},
    stdin: stream,
    stdout: stream,
    stderr: stream,
    signal: new AbortController().signal,
  };
}
