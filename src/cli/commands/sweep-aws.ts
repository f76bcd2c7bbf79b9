import { clusterSweep } from '../../engine/cluster-sweep.ts';
import { cloudWorld } from '../../engine/world.ts';
import type { Diagnosis } from '../../model/diagnosis.ts';
import { inventoriesOf } from '../../model/diagnosis.ts';
import { Failure } from '../../model/failure.ts';
import type { Result } from '../../model/result.ts';
import type { Plan } from '../../model/step.ts';
import { counted, some } from '../../model/words.ts';
import { type Line, toned } from '../../report/lines.ts';
import { sweepVerdict } from '../../report/sweep.ts';
import { runChange } from '../change.ts';
import { print } from '../io.ts';
import { ask, confirm } from '../prompt.ts';
import type { Request } from '../request.ts';

/** The first question takes the cluster's name. Later ones, about what a new look adds, take a yes. */
function confirmation({ io }: Request, name: string): (plan: Plan) => Promise<boolean> {
  let isNamed = false;
  return async ({ steps, places }) => {
    if (isNamed) return confirm(io, 'Go ahead?');
    const resources = steps.flatMap(({ action }) => (action.do === 'clean' ? action.resource : []));
    const running = resources.filter(({ type, locator }) => type === 'instance' && locator.state === 'running');
    const listed =
      running.length > 0
        ? `: ${some(
            running.map((instance) => instance.name),
            5,
          )}`
        : '';
    const summary = `This removes ${counted(resources.length, 'resource')} in account ${places[0]?.place}, with ${counted(running.length, 'running instance')}${listed}.`;
    print(io, io.stderr, [[toned('red', summary)]]);
    isNamed = (await ask(io, `To go ahead, type the cluster's name:`)) === name;
    return isNamed;
  };
}

function requireSeen({ sweeps }: Diagnosis): void {
  const inventory = sweeps[0]?.inventory;
  if (inventory?.state === 'unknown')
    throw new Failure(
      `AWS could not be listed: ${inventory.gap.detail}.`,
      'Check the credentials, their permissions and --region.',
    );
}

/** Warnings come with the plan, so with no plan they come here. */
function verdict(result: Result): Line[] {
  const hadPlan = result.outcomes.length + result.plan.steps.length > 0;
  const warnings = hadPlan ? [] : inventoriesOf(result.after).flatMap((inventory) => inventory.warnings ?? []);
  return [...warnings.map((warning) => [toned('yellow', warning)]), ...sweepVerdict(result)];
}

export async function run(request: Request): Promise<number> {
  const { flags, io } = request;
  if (!flags.clusterName)
    throw new Failure("A sweep needs the cluster's name.", 'Add --cluster-name NAME, as it is in the tags.');
  const sweep = await clusterSweep(flags, io);
  return runChange(request, cloudWorld({ options: flags, env: io.env }), {
    goals: [{ kind: 'swept', owner: { provider: 'aws', sweep } }],
    inspect: (diagnosis, isFirst) => isFirst && requireSeen(diagnosis),
    confirm: confirmation(request, flags.clusterName),
    verdict,
  });
}
