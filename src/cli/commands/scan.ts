import { observe } from '../../engine/observe.ts';
import { isPartial } from '../../report/gaps.ts';
import { diagnosisJson } from '../../report/json.ts';
import { scanLines } from '../../report/scan.ts';
import { EXIT } from '../io.ts';
import { emit } from '../output.ts';
import type { Request } from '../request.ts';
import { withSession } from '../session.ts';
import { requireNamespace, unstuckGoal } from '../targets.ts';

export function run(request: Request): Promise<number> {
  const { io, invocation } = request;
  const goal = unstuckGoal(request);
  return withSession(request, 'cached', async ({ world }) => {
    const { diagnosis, snapshot } = await observe(world, [goal], { dryRuns: true, providers: false }, io.signal);
    requireNamespace(goal.namespace, snapshot, diagnosis);
    const context = {
      invocation,
      from: request.given('--from'),
      olderThan: request.given('--older-than'),
      namespace: goal.namespace,
    };
    emit(request, { text: () => scanLines(diagnosis, context), data: () => diagnosisJson(diagnosis, invocation) });
    const { roots, openings, unseen } = diagnosis;
    return roots.length + openings.length > 0 || isPartial(unseen) ? EXIT.stuck : EXIT.clean;
  });
}
