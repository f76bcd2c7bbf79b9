import type { LoopModule } from '../loop.ts';

/** By the name that `--loops` takes. A loop's code is loaded only if it is on. */
export const LOOPS: Record<string, () => Promise<LoopModule>> = {
  report: () => import('./report.ts'),
  finish: () => import('./finish/loop.ts'),
  'cluster-gc': () => import('./cluster-gc/loop.ts'),
  neg: () => import('./neg/loop.ts'),
};
