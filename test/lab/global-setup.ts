import { findPrograms, HOW_TO_GET_PROGRAMS, OLD_VERSION } from './programs.ts';

/** Installs once, before the workers start. */
export default function setup() {
  const missing = !findPrograms()
    ? 'THE LIVE SUITES'
    : !findPrograms(OLD_VERSION)
      ? `THE KUBERNETES ${OLD_VERSION} SUITE`
      : undefined;
  if (!missing) return;
  if (process.env.CI === 'true') throw new Error(`CI cannot skip ${missing}: ${HOW_TO_GET_PROGRAMS}.`);
  console.error(`\n*** SKIPPING ${missing}: ${HOW_TO_GET_PROGRAMS} ***\n`);
}
