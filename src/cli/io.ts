import type { Readable, Writable } from 'node:stream';
import type { Environment } from '../model/environment.ts';
import { type Line, render } from '../report/lines.ts';

export type Output = Writable & { isTTY?: boolean; columns?: number };

/** All that the command line takes from its process. */
export interface Io {
  program: string[];
  env: Environment;
  stdin: Readable & { isTTY?: boolean };
  stdout: Output;
  stderr: Output;
  signal: AbortSignal;
  /** A second interrupt. The process ends as soon as its listeners return. */
  forced: AbortSignal;
}

export const EXIT = { clean: 0, stuck: 1, couldNotRun: 2, interrupted: 130 } as const;

export function isTerminal(io: Io, stream: Output): boolean {
  return stream.isTTY === true && io.env.TERM !== 'dumb';
}

export function print(io: Io, stream: Output, lines: readonly Line[]): void {
  if (lines.length > 0) stream.write(render(lines, isTerminal(io, stream) && !io.env.NO_COLOR));
}
