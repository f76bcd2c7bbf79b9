import { execFileSync } from 'node:child_process';
import type { Call } from './call.ts';
import type { Moment } from './facts.ts';
import type { Scene } from './story.ts';
import type { Exchange, Reply } from './tap.ts';
import type { Trial } from './trial.ts';

export interface Fault {
  /** The calls at which it is tried. `planned` is the first after the journal has named the contested resource. */
  at: 'every call' | 'writes' | 'reads' | 'planned' | 'the gate' | 'the decisive write';
  /** What a story must have for it. */
  needs?(scene: Scene): unknown;
  flags?: string[];
  /** It sends a signal or sets a limit, so the run that meets it is the built command. */
  needsProcess?: boolean;
  /** The later calls that it strikes too, for the rest of the run. */
  lastsFor?(call: Call, first: Call): boolean;
  /** Whether it leaves the run no chance to restore a webhook. */
  disarms?(call: Call): boolean;
  /** What someone else does, while all calls wait. */
  race?(trial: Trial): Promise<unknown>;
  /** What becomes of the call. */
  strike?(exchange: Exchange, trial: Trial): Promise<Reply | undefined>;
}

/** By status: the reason that Kubernetes, EC2, the rest of AWS and Compute give. */
const REASONS = {
  401: ['Unauthorized', 'RequestExpired', 'ExpiredToken', 'authError'],
  403: ['Forbidden', 'UnauthorizedOperation', 'AccessDenied', 'forbidden'],
  429: ['TooManyRequests', 'RequestLimitExceeded', 'Throttling', 'rateLimitExceeded'],
  500: ['InternalError', 'InternalError', 'InternalFailure', 'backendError'],
  504: ['Timeout', 'RequestTimeout', 'RequestTimeout', 'backendError'],
};

function refusal({ system, name }: Call, status: keyof typeof REASONS): Reply {
  const [reason, ofEc2, ofAws, ofCompute] = REASONS[status];
  const message = `injected ${status}`;
  const reply = (type: string, text: string) => ({
    status,
    headers: { 'content-type': type, ...(status === 429 && { 'retry-after': '1' }) },
    body: Buffer.from(text),
  });
  const json = (body: object) => reply('application/json', JSON.stringify(body));
  if (system === 'kubernetes') return json({ kind: 'Status', status: 'Failure', code: status, reason, message });
  if (system === 'compute') return json({ error: { code: status, message, errors: [{ reason: ofCompute, message }] } });
  if (system === 'broker') return json({ description: message });
  if (/\((eks|tagging)\)/.test(name)) return json({ __type: ofAws, message });
  const error = (code: string) => `<Error><Code>${code}</Code><Message>${message}</Message></Error>`;
  const ofService = name.endsWith('(ec2)')
    ? `<Response><Errors>${error(ofEc2)}</Errors></Response>`
    : `<ErrorResponse>${error(ofAws)}</ErrorResponse>`;
  return reply('text/xml', ofService);
}

const refuse =
  (status: keyof typeof REASONS) =>
  async ({ call }: Exchange) =>
    refusal(call, status);
const likeCalls = (call: Call, first: Call) => call.name === first.name;
const isOnWebhooks = ({ name }: Call) => name.includes('webhookconfigurations');

const isWriteOutside = ({ isWrite, system }: Call) => isWrite && system !== 'kubernetes';

/** How the run before a change of fact comes to leave its work undone. */
export const SETBACKS: Partial<Record<Moment, Fault>> = {
  'after a killed run': {
    at: 'the decisive write',
    needsProcess: true,
    lastsFor: isWriteOutside,
    disarms: () => true,
    strike: (_, trial) => trial.kill(),
  },
  'after a denied run': { at: 'the decisive write', lastsFor: isWriteOutside, strike: refuse(403) },
};

export const FAULTS = {
  'killed before': { at: 'writes', needsProcess: true, disarms: () => true, strike: (_, trial) => trial.kill() },
  'killed after': {
    at: 'writes',
    needsProcess: true,
    disarms: () => true,
    strike: ({ forward }, trial) => forward().then(() => trial.kill()),
  },
  'Ctrl-C': {
    at: 'every call',
    needsProcess: true,
    // A run that seemed stalled at this call has had one already, and a second would end it unrestored.
    strike: ({ forward }, { child }) => forward().finally(() => child.killed || child.kill('SIGINT')),
  },
  'lost reply': { at: 'every call', strike: ({ forward }) => forward().then(() => undefined) },
  '429': { at: 'every call', strike: refuse(429) },
  '500': { at: 'every call', strike: refuse(500) },
  timeout: {
    at: 'every call',
    flags: ['--request-timeout=3s'],
    // The clouds' clients wait a minute, so there a gateway gives up first. Either way the call lands late.
    async strike({ call, forward, abandoned }) {
      if (call.system === 'kubernetes' && !call.name.startsWith('WATCH')) await abandoned;
      await forward();
      return refusal(call, 504);
    },
  },
  denied: { at: 'reads', lastsFor: likeCalls, disarms: isOnWebhooks, strike: refuse(403) },
  truncated: {
    at: 'reads',
    lastsFor: likeCalls,
    disarms: isOnWebhooks,
    // The reply ends cleanly, so that only its content shows the cut.
    async strike({ forward }) {
      const { body, ...reply } = await forward();
      if (Buffer.isBuffer(body)) return { ...reply, body: body.subarray(0, body.length >> 1) };
      body.destroy();
      return { ...reply, body: Buffer.from('{"type":"DELETED","object":{"metad') };
    },
  },
  'expired token': {
    at: 'every call',
    lastsFor: (call, first) => call.system === first.system,
    disarms: ({ system }) => system === 'kubernetes',
    strike: refuse(401),
  },
  'full disk': {
    at: 'writes',
    needsProcess: true,
    needs: ({ outstanding }) => !outstanding && process.platform === 'linux',
    // The kernel lets the journal grow by part of a line, and then fails every write.
    race: async (trial) =>
      execFileSync('prlimit', [`--pid=${trial.child.pid}`, `--fsize=${Buffer.byteLength(trial.journal()) + 10}`]),
  },
} satisfies Record<string, Fault>;
