import type { Invocation } from '../report/commands.ts';
import type { Definition } from './definitions.ts';
import type { Flags } from './flags.ts';
import type { Io } from './io.ts';

/** One parsed command line. */
export interface Request {
  command: Definition;
  arguments: string[];
  flags: Flags;
  io: Io;
  invocation: Invocation;
  /** The words of these flags, as given. */
  given(...longNames: string[]): string[];
  /** The whole command line after the program's name, without these flags and never with a token. */
  without(...longNames: string[]): string[];
}
