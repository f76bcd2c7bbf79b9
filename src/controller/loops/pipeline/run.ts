import type { Logger } from 'pino';
import { Counter, type Registry } from 'prom-client';
import { converge, type Policy } from '../../../engine/converge.ts';
import { Journal, newRunId } from '../../../engine/journal.ts';
import { observe } from '../../../engine/observe.ts';
import type { World } from '../../../engine/world.ts';
import { describeAction, sentence } from '../../../model/describe.ts';
import type { Goal } from '../../../model/diagnosis.ts';
import type { Result } from '../../../model/result.ts';
import type { Consent, Step } from '../../../model/step.ts';
import { plan } from '../../../plan/plan.ts';
import type { Term } from '../../lease.ts';
import type { LoopContext } from '../../loop.ts';

/** Nobody is there to abandon anything or to take it over. */
const NO_CONSENT: Consent = { abandon: [], takeOver: [] };
/** What takes longer goes on in the next pass, so that it holds up nothing else. */
const LONGEST_RUN = 2 * 60_000;
const STEPS = 'closeout_steps_total';

export interface UnattendedRun {
  loop: string;
  world: World;
  goals: Goal[];
  policy: Policy;
}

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

/** A server-side dry run takes the right to write, so a rehearsal makes none. */
async function rehearse({ log }: LoopContext, term: Term, { world, goals, policy }: UnattendedRun): Promise<Result> {
  const { diagnosis } = await observe(world, goals, { dryRuns: false, providers: true }, term.signal);
  const allowed = await policy.narrow(diagnosis);
  const planned = await policy.screen(plan(allowed, NO_CONSENT), allowed);
  for (const { action } of planned.steps) log.info(`would ${sentence(describeAction(action))}`);
  const looks = { before: diagnosis, after: diagnosis };
  return { ending: 'not-approved', isComplete: false, run: undefined, ...looks, plan: planned, outcomes: [] };
}

/** The command line's pipeline, with a policy in place of a person. */
export async function runUnattended(context: LoopContext, term: Term, run: UnattendedRun): Promise<Result> {
  if (context.options.dryRun) return rehearse(context, term, run);
  const { loop, world, goals, policy } = run;
  const steps = stepCounter(context.metrics);
  const result = await converge(world, {
    goals,
    policy,
    consent: NO_CONSENT,
    timeout: LONGEST_RUN,
    patience: 0,
    journal: new LeadersJournal(loop, context.log, term),
    operator: {
      approve: async () => true,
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
