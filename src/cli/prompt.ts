import { createInterface } from 'node:readline/promises';
import { plain } from '../report/lines.ts';
import type { Io } from './io.ts';

export function canAsk(io: Io): boolean {
  return io.stdin.isTTY === true && io.stderr.isTTY === true;
}

/** The answer, or nothing if the input ends. The terminal keeps its own line editing, and Ctrl-C stays a signal. */
export async function ask(io: Io, question: string): Promise<string> {
  const lines = createInterface({ input: io.stdin, output: io.stderr, terminal: false });
  try {
    const ended = new Promise<string>((done) => lines.once('close', () => done('')));
    return (await Promise.race([lines.question(`${plain(question)} `, { signal: io.signal }), ended])).trim();
  } finally {
    lines.close();
  }
}

export async function confirm(io: Io, question: string): Promise<boolean> {
  return /^y(es)?$/i.test(await ask(io, `${question} [y/N]`));
}
