import { subjectKey } from '../model/cleanup.ts';
import { reachable, sortBy, uniqueBy } from '../model/collections.ts';
import { awaited, type Diagnosis, type Finding, type Goal, reachedByFlags, rootCausesIn } from '../model/diagnosis.ts';
import { describeGap } from '../model/fact.ts';
import type { Need } from '../model/need.ts';
import type { KubeObject } from '../model/object.ts';
import { targetKey } from '../model/ref.ts';
import type { Snapshot } from '../model/snapshot.ts';
import { readAhead } from './collector.ts';
import { markCycles } from './cycles.ts';
import { examine } from './examine.ts';
import { type Aim, aimAt } from './goals.ts';
import { nameStrayDependents } from './invalid-owners.ts';
import { spareTheUnnamed } from './missing-namespace.ts';
import { isOfRemovedApi } from './orphans/silent-apis.ts';
import { openRescuesAmong } from './rescue/copy.ts';
import { reasonToRescue } from './rescue/offer.ts';
import { rescueOf } from './rescue/rescue.ts';
import { reviewRevival } from './revival/revival.ts';
import { isStuck, tooRecentIn } from './stuck.ts';
import { surveyOfCluster } from './surveys.ts';
import { temporaryChangesIn, unsearchedIn } from './temporary.ts';
import { type DiagnoseOptions, View } from './view.ts';

const LEAST_LOOK_AHEAD = 200;

/**
 * A pass that has a need is run again, and a crowd's objects mostly need the same. So it may stop once many in a row
 * have added none. That takes as many as came before them, so that scattered needs cost few passes more.
 */
function lookAhead({ needs }: View): () => boolean {
  let [examined, lastNeedy, known] = [0, 0, needs.size];
  return () => {
    examined++;
    if (needs.size > known) [lastNeedy, known] = [examined, needs.size];
    return known === 0 || examined - lastNeedy < Math.max(LEAST_LOOK_AHEAD, lastNeedy);
  };
}

/** Examines the objects and all that they wait for, each once. */
function follow(view: View, starts: readonly KubeObject[]): Map<string, Finding> {
  const queue = new Map(starts.map((object) => [object.uid, object]));
  const findings = new Map<string, Finding>();
  const isWorthGoingOn = lookAhead(view);
  for (const [uid, object] of queue) {
    if (!isWorthGoingOn()) break;
    const examination = examine(view, object);
    if (!examination) {
      readAhead(view, object);
      continue;
    }
    findings.set(uid, examination.finding);
    for (const next of examination.next) if (!queue.has(next.uid)) queue.set(next.uid, next);
  }
  for (const finding of findings.values()) finding.waits = finding.waits.filter(({ on }) => findings.has(on));
  markCycles(view, findings);
  return findings;
}

/** Pure. The diagnosis is final once it comes with no needs. */
export function diagnose(
  snapshot: Snapshot,
  goals: readonly Goal[],
  options: DiagnoseOptions,
): { diagnosis: Diagnosis; needs: Need[] } {
  const view = new View(snapshot, options);
  const aims = goals.map((goal) => ({ goal, ...aimAt(view, goal) }));
  const all = <K extends keyof Aim>(key: K): NonNullable<Aim[K]>[number][] =>
    aims.flatMap((aim): NonNullable<Aim[K]>[number][] => aim[key] ?? []);

  const findings = follow(view, all('deleting'));
  const seeksOrphans = goals.some(({ kind }) => kind === 'no-orphans');
  const forecasts = all('forecasts');
  if (seeksOrphans || forecasts.length > 0)
    spareTheUnnamed(
      view,
      findings.values(),
      new Set(forecasts.flatMap(({ destroyed }) => destroyed).map(({ uid }) => uid)),
    );
  if (goals.some(({ kind }) => kind === 'explained'))
    nameStrayDependents(view, findings.values(), () => view.survey({ keep: 'relevant' }));
  if (goals.some((goal) => goal.kind === 'unstuck' && goal.namespace === undefined))
    nameStrayDependents(view, findings.values(), () => surveyOfCluster(view));
  for (const finding of all('explained')) findings.set(finding.object.uid, finding);
  const rootCauses = rootCausesIn(findings);
  const roots = aims.flatMap(({ goal, deleting = [], explained = [] }) =>
    [...deleting, ...explained.map(({ object }) => object)]
      .flatMap(({ uid }) => findings.get(uid) ?? [])
      .filter((finding) => goal.kind !== 'unstuck' || isStuck(view, rootCauses, finding, goal)),
  );
  const shown = new Set(
    [...reachable(roots, (root) => awaited(findings, root)), ...all('notes')].map(({ object }) => object.uid),
  );
  const tooRecent = goals.flatMap((goal) => (goal.kind === 'unstuck' ? tooRecentIn(view, goal, shown) : []));
  const [rescue] = goals.flatMap((goal) => (goal.kind === 'rescued' ? rescueOf(view, goal.target) : []));
  const temporaryChanges = uniqueBy(
    [
      ...(snapshot.discovery.types.size > 0 ? temporaryChangesIn(view, goals) : []),
      ...(rescue?.shields ?? []).map((change) => ({ ...change, isDue: false })),
    ],
    ({ blocker, id }) => `${blocker.uid}|${id}`,
  );
  if (goals.some(({ kind }) => kind === 'explained'))
    for (const root of roots) root.mayBeMistake = reasonToRescue(view, root);
  const revival =
    options.revival && reviewRevival(view, options.revival, [...reachedByFlags({ roots, findings })], temporaryChanges);
  const diagnosis: Diagnosis = {
    now: snapshot.now,
    minorVersion: snapshot.discovery.minorVersion,
    roots: sortBy(new Set(roots), ({ object }) => targetKey(object)),
    findings,
    live: all('live'),
    notes: all('notes'),
    tooRecent,
    absent: all('absent'),
    unread: all('unread'),
    sweeps: uniqueBy(all('sweeps'), ({ subject }) => subjectKey(subject)),
    restorations: all('restorations'),
    forecasts,
    removals: all('removals'),
    orphans: all('orphans'),
    temporaryChanges,
    revival,
    rescue,
    openRescues: openRescuesAmong(view, temporaryChanges),
    unseen: sortBy(uniqueBy(view.gaps, describeGap), describeGap).filter(
      (gap) => !(seeksOrphans && isOfRemovedApi(view, gap)),
    ),
    unsearched: [...unsearchedIn(view)],
  };
  return { diagnosis, needs: [...view.needs.values()] };
}
