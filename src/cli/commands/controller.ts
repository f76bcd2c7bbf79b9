import { setFlagsFromString } from 'node:v8';
import { type ControllerOptions, DEFAULTS } from '../../controller/options.ts';
import { runController } from '../../controller/runtime.ts';
import type { Flags } from '../flags.ts';
import { EXIT } from '../io.ts';
import type { Request } from '../request.ts';

type ControllerFlags = Flags & Partial<ControllerOptions> & { debug?: boolean; zapLogLevel?: string };

/** zap also takes a number, for ever more detail. */
function levelOf({ logLevel, debug, zapLogLevel }: ControllerFlags): string {
  if (logLevel) return logLevel;
  if (debug || /^(debug|[1-9]\d*)$/.test(zapLogLevel ?? '')) return 'debug';
  return ['error', 'panic'].includes(zapLogLevel ?? '') ? 'error' : DEFAULTS.logLevel;
}

export async function run(request: Request): Promise<number> {
  // V8 trades memory for speed that a controller does not need: it would grow its young generation to 48 MB in the
  // first burst of work, and let the old one reach four times what is alive.
  setFlagsFromString('--semi-space-growth-factor=1');
  setFlagsFromString('--heap-growing-percent=30');
  const flags: ControllerFlags = request.flags;
  await runController({ ...DEFAULTS, ...flags, logLevel: levelOf(flags) }, request.io);
  return EXIT.clean;
}
