import type { Logger } from 'pino';
import { Counter, type Registry } from 'prom-client';
import { Journal, newRunId } from '../../../engine/journal.ts';
import type { Policy, Run } from '../../../engine/run.ts';
import { describeAction, sentence } from '../../../model/describe.ts';
import type { Result } from '../../../model/result.ts';
import type { Consent, Step } from '../../../model/step.ts';
import type { Term } from '../../lease.ts';
import type { LoopContext } from '../../loop.ts';

/** Nobody is there to abandon anything or to take it over. */
const NO_CONSENT: Consent = { abandon: [], takeOver: [] };
/** What takes longer goes on in the next pass, so that it holds up nothing else. */
const LONGEST_RUN = 2 * 60_000;
const STEPS = 'closeout_steps_total';

/** Writes to the log, and lets a step begin only while this replica leads. */
class LeadersJournal extends Journal {
  readonly #term: Term;

  constructor(loop: string, log: Logger, term: Term) {
    const run = newRunId();
    // No --log-level may silence the record of a write.
    const always = log.child({ run }, { level: 'info' });
    const write = (journal: object): void => always.info({ journal }, 'journal');
    super({ run, command: ['controller', '--loops', loop] }, { write, flush: async () => {}, close() {} });
    this.#term = term;
  }

  override async intend(step: Step): Promise<void> {
    if (step.action.do !== 'close') this.#term.assertLeading();
    await super.intend(step);
  }
}

function stepCounter(registry: Registry): Counter {
  const registered = registry.getSingleMetric(STEPS);
  if (registered instanceof Counter) return registered;
  return new Counter({
    name: STEPS,
    help: 'Steps that were tried, by how they came out.',
    labelNames: ['loop', 'action', 'outcome'],
    registers: [registry],
  });
}

/** The command line's pipeline, with a policy in place of a person. `work` is `finish` or `converge`. */
export async function runUnattended(
  { options, log, metrics }: LoopContext,
  term: Term,
  { loop, policy }: { loop: string; policy: Policy },
  work: (run: Omit<Run, 'goals'>) => Promise<Result>,
): Promise<Result> {
  const steps = stepCounter(metrics);
  // Some name what a release leaves behind, so they are logged before it.
  const warned = new Set<string>();
  const onWarning = (warning: string): void => {
    if (!warned.has(warning)) log.warn(warning);
    warned.add(warning);
  };
  const result = await work({
    policy,
    consent: NO_CONSENT,
    skipsDryRuns: options.dryRun,
    timeout: LONGEST_RUN,
    patience: 0,
    journal: new LeadersJournal(loop, log, term),
    approver: {
      isAutomatic: true,
      onWarning,
      async approve(plan) {
        if (plan.steps.length > 0) plan.warnings.forEach(onWarning);
        if (options.dryRun) for (const { action } of plan.steps) log.info(`would ${sentence(describeAction(action))}`);
        return !options.dryRun;
      },
      onOutcome: ({ action }, { status }) =>
        steps.inc({ loop, action: action.do === 'change' ? action.change.op : action.do, outcome: status }),
    },
    signal: term.signal,
  });
  term.signal.throwIfAborted();
  return result;
}

export function doneSteps({ outcomes }: Result): Step[] {
  return outcomes.filter(({ outcome }) => outcome.status === 'done').map(({ step }) => step);
}
