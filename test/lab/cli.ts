import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { resolve } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import { SEALED_ENV } from './loopback-only.ts';
import { scratchFolder, tracked } from './processes.ts';
import { validated } from './schemas.ts';

export const BUILT_COMMAND = resolve(process.env.CLOSEOUT_DIST ?? 'dist', 'closeout.js');

export type Env = Record<string, string | undefined>;

export const AS_TERMINAL = { NODE_OPTIONS: `--import=${new URL('as-terminal.mjs', import.meta.url)}` };

type Start = { env?: Env; input?: string | Buffer | null; nodeFlags?: string[] };

/** A user of the built command, with a journal of their own. */
export class User {
  readonly home = scratchFolder();
  readonly env: Env;

  constructor(env: Env = {}) {
    this.env = { PATH: process.env.PATH, HOME: this.home, XDG_STATE_HOME: this.home, ...SEALED_ENV, ...env };
  }

  /** A line is split at spaces. Pass a list for words that hold some. */
  start(line: string | string[], { env = {}, input, nodeFlags = [] }: Start = {}) {
    const words = typeof line === 'string' ? line.split(' ') : line;
    const child = tracked(
      spawn(process.env.LAB_NODE ?? process.execPath, [...nodeFlags, BUILT_COMMAND, ...words], {
        env: { ...this.env, ...env },
      }),
    );
    child.stdin.on('error', () => {});
    if (input !== null) child.stdin.end(input);
    const seen = { stdout: '', stderr: '' };
    for (const name of ['stdout', 'stderr'] as const) {
      child[name].setEncoding('utf8').on('data', (text) => {
        seen[name] += text;
      });
    }
    const ended = once(child, 'close').then(([code]) => {
      if (process.env.LAB_VERBOSE)
        console.log(`$ closeout ${words.join(' ')}  # ${code}\n${seen.stderr}${seen.stdout}`);
      return {
        code: code as number | null,
        ...seen,
        output: seen.stdout + seen.stderr,
        json: () => validated(JSON.parse(seen.stdout)),
      };
    });
    return { child, seen, ended };
  }

  run(...args: Parameters<User['start']>) {
    return this.start(...args).ended;
  }

  /** The codes of an object's root causes, sorted, each once. */
  async causes(target: string): Promise<string[]> {
    const { stuck } = (await this.run(`why ${target} -o json`)).json();
    return [...new Set<string>(stuck.flatMap(({ causes }) => causes.map(({ code }) => code)))].sort();
  }

  /** Runs, through a real shell, the last closeout command that an output suggests, and agrees to its plan. */
  async follow(output: string) {
    const suggested = [...output.matchAll(/: {2}closeout (.*)$/gm)].at(-1)?.[1];
    if (!suggested) throw new Error(`No command is suggested in:\n${output}`);
    const command = / --yes\b/.test(suggested) ? suggested : `${suggested} --yes`;
    const printer = spawn('bash', ['--norc', '-c', `printf '%s\\0' ${command}`]);
    return this.run(
      Buffer.concat(await printer.stdout.toArray())
        .toString()
        .split('\0')
        .slice(0, -1),
    );
  }

  /** Runs as if on a terminal, and answers each question in turn. A function acts while its question is open. */
  async atTerminal(line: string, answers: (string | (() => Promise<string>))[]) {
    const { child, ended } = this.start(line, { env: AS_TERMINAL, input: null });
    child.stderr.on('data', async (text: string) => {
      if (!/(\[y\/N\]|:) $/.test(text)) return;
      const answer = answers.shift() ?? '';
      child.stdin.write(`${typeof answer === 'string' ? answer : await answer()}\n`);
    });
    const { code, output } = await ended;
    return { code, screen: stripVTControlCharacters(output) };
  }
}
