import type { Lab } from './live.ts';

/** Runs `check`, and gives its exit code and the kind and code of each finding. */
export function findingsOf(lab: Lab) {
  return async (line: string) => {
    const run = await lab.kit.user().run(`check ${line} -o json`);
    return {
      code: run.code,
      found: run
        .json()
        .findings.filter(({ code }) => code !== 'cleanup-runs')
        .map(({ kind, code, byOrder }) => `${kind} ${code}${byOrder ? ' by order' : ''}`),
    };
  };
}
