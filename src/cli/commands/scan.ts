import { observe } from '../../engine/observe.ts';
import { namespaceCheck } from '../../engine/targets.ts';
import { diagnosisJson } from '../../report/json.ts';
import { isScanClean, scanLines } from '../../report/scan.ts';
import { type Scanned, scanFleet } from '../fleet.ts';
import { EXIT } from '../io.ts';
import { emit } from '../output.ts';
import type { Request } from '../request.ts';
import { withSession } from '../session.ts';
import { unstuckGoal } from '../targets.ts';

function scanOne(request: Request): Promise<Scanned> {
  const { io, invocation } = request;
  const goal = { ...unstuckGoal(request), withReleases: true };
  return withSession(request, 'cached', async (session) => {
    const observing = observe(
      session.world,
      [goal],
      { dryRuns: true, providers: false, accessReviews: true, logs: request.flags.logs },
      io.signal,
    );
    const [{ diagnosis }, checkNamespace] = await Promise.all([
      observing,
      namespaceCheck(goal.namespace, session.world),
    ]);
    checkNamespace(diagnosis);
    const context = {
      invocation,
      from: request.given('--from'),
      olderThan: request.given('--older-than'),
      namespace: goal.namespace,
      scope: request.given('--namespace', '--selector', '--exclude', '--from'),
    };
    return {
      isClean: isScanClean(diagnosis),
      report: {
        about: session.world.transport?.identity,
        text: () => scanLines(diagnosis, context),
        data: () => diagnosisJson(diagnosis, invocation),
        page: (pages) => pages.scanPage(diagnosis, context),
      },
    };
  });
}

export async function run(request: Request): Promise<number> {
  if (request.flags.allContexts) return scanFleet(request, scanOne);
  const { report, isClean } = await scanOne(request);
  await emit(request, report);
  return isClean ? EXIT.clean : EXIT.stuck;
}
