import { type ChildProcess, spawn } from 'node:child_process';
import { createSocket } from 'node:dgram';
import { type EventEmitter, once } from 'node:events';
import { closeSync, mkdtempSync, openSync, readFileSync, rmSync } from 'node:fs';
import type { Server as HttpServer } from 'node:http';
import { type AddressInfo, createServer, type Server, type Socket } from 'node:net';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { SEALED_ENV } from './loopback-only.ts';

const commands = new Set<ChildProcess>();
const servers = new Set<ChildProcess>();
const folders: string[] = [];
const endOfFile: (() => unknown)[] = [];

/** For what would otherwise go on working while the next test file runs. */
export function atEndOfFile(stop: () => unknown) {
  endOfFile.push(stop);
}

export async function endFile() {
  for (const child of commands) child.kill('SIGKILL');
  await Promise.all(endOfFile.splice(0).map((stop) => stop()));
}

process.on('exit', () => {
  for (const child of [...commands, ...servers]) child.kill('SIGKILL');
  reaper?.stdin.write('\n');
  for (const folder of folders) rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
});

export function scratchFolder(): string {
  folders.push(mkdtempSync(join(tmpdir(), 'closeout-')));
  return folders.at(-1) as string;
}

let reaper: ChildProcess | undefined;

/** If this process is killed, a shell sees its input end, and ends the processes on the last line that it read. */
function tellReaper() {
  const script = 'while read -r line; do pids=$line; done; [ -z "$pids" ] || kill -KILL $pids';
  reaper ??= spawn('sh', ['-c', script], { stdio: ['pipe', 'ignore', 'ignore'], detached: true });
  reaper.unref();
  (reaper.stdin as Socket).unref().write(`${[...commands, ...servers].map(({ pid }) => pid).join(' ')}\n`);
}

export function tracked<T extends ChildProcess>(child: T, among = commands): T {
  among.add(child);
  tellReaper();
  child.on('exit', () => {
    among.delete(child);
    tellReaper();
  });
  return child;
}

const listening = new Map<number, Server>();

export async function listen(server: Server): Promise<number> {
  // A server that closes idle connections resets the one that a slow client is just about to use.
  await once(Object.assign(server, { keepAliveTimeout: 0 }).listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address() as AddressInfo;
  listening.set(port, server);
  return port;
}

/** Closes the server at this address, if it is one of this process's. */
export function stopListening(url: string) {
  const port = Number(new URL(url).port);
  const server = listening.get(port) as HttpServer | undefined;
  listening.delete(port);
  server?.close().closeAllConnections();
}

/**
 * Below the range from which the system picks for outgoing connections, so that none takes it meanwhile. The UDP port
 * of that number stays bound, which keeps other workers off it while its server starts or restarts.
 */
export async function freePort(pick = () => 10_000 + Math.floor(Math.random() * 22_000)): Promise<number> {
  const binds = (socket: EventEmitter) =>
    once(socket, 'listening').then(
      () => true,
      () => false,
    );
  for (;;) {
    const port = pick();
    const reservation = createSocket('udp4').bind(port, '127.0.0.1').unref();
    if (await binds(reservation)) {
      const server = createServer().listen(port, '127.0.0.1');
      const isFree = await binds(server);
      await new Promise((done) => server.close(done));
      if (isFree) return port;
    }
    reservation.close();
  }
}

export async function until<T>(what: string, check: () => Promise<T> | T, timeout = 90_000): Promise<NonNullable<T>> {
  for (const deadline = Date.now() + timeout; Date.now() < deadline; await sleep(50)) {
    const result = await check();
    if (result) return result;
  }
  throw new Error(`Timed out waiting for ${what}.`);
}

export interface Daemon {
  pid: number;
  stop(): Promise<void>;
}

export async function startDaemon(
  program: string,
  args: string[],
  folder: string,
  isReady: () => Promise<unknown>,
  env = {},
): Promise<Daemon> {
  const log = join(folder, `${basename(program)}.log`);
  const output = openSync(log, 'a');
  const child = tracked(
    spawn(program, args, {
      stdio: ['ignore', output, output],
      env: { PATH: process.env.PATH, HOME: folder, ...SEALED_ENV, ...env },
    }),
    servers,
  );
  closeSync(output);
  const exited = once(child, 'exit');
  await until(basename(program), async () => {
    if (child.exitCode !== null) throw new Error(`${program} ended:\n${readFileSync(log, 'utf8').slice(-2000)}`);
    return isReady().catch(() => false);
  });
  return {
    pid: child.pid as number,
    async stop() {
      child.kill('SIGKILL');
      await exited;
    },
  };
}
