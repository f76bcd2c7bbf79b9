import { sortBy, uniqueBy } from '../model/collections.ts';
import type { Diagnosis, Finding, Goal } from '../model/diagnosis.ts';
import { describeGap, type Unseen } from '../model/fact.ts';
import type { Need } from '../model/need.ts';
import { isDeleting, type KubeObject, standIn } from '../model/object.ts';
import { type Target, targetKey } from '../model/ref.ts';
import type { Snapshot } from '../model/snapshot.ts';
import { readAroundConverter } from './conversion.ts';
import { markCycles } from './cycles.ts';
import { examine } from './examine.ts';
import { openingsIn } from './openings.ts';
import { restorationOf } from './restoration.ts';
import { isStuck, overdue } from './stuck.ts';
import { causeOfGap } from './unreadable.ts';
import { type DiagnoseOptions, View } from './view.ts';

/** Examines the objects and all that they wait for, each once. */
function follow(view: View, starts: readonly KubeObject[]): Map<string, Finding> {
  const queue = new Map(starts.map((object) => [object.uid, object]));
  const findings = new Map<string, Finding>();
  for (const [uid, object] of queue) {
    const examination = examine(view, object);
    if (!examination) continue;
    findings.set(uid, examination.finding);
    for (const next of examination.next) if (!queue.has(next.uid)) queue.set(next.uid, next);
  }
  for (const finding of findings.values()) finding.waits = finding.waits.filter(({ on }) => findings.has(on));
  markCycles(view, findings);
  return findings;
}

/** A target that cannot be read, for a reason that keeps it from being deleted too. */
function unreadableTarget(view: View, target: Target, gap: Unseen): Finding | undefined {
  const { apiVersion = '', kind = target.type } = view.type(target.type) ?? {};
  const object = standIn({ ...target, apiVersion, kind });
  const cause = causeOfGap(view, object, gap);
  return cause && { object, waits: [], causes: [cause], rejections: [], entries: new Map() };
}

/** Pure. The diagnosis is final once it comes with no needs. */
export function diagnose(
  snapshot: Snapshot,
  goals: readonly Goal[],
  options: DiagnoseOptions,
): { diagnosis: Diagnosis; needs: Need[] } {
  const view = new View(snapshot, options);
  const found: Pick<Diagnosis, 'live' | 'absent' | 'unread' | 'sweeps' | 'restorations'> = {
    live: [],
    absent: [],
    unread: [],
    sweeps: [],
    restorations: [],
  };
  const starts: { object: KubeObject; goal: Goal }[] = [];
  const unreadable: Finding[] = [];
  for (const goal of goals) {
    if (goal.kind === 'unstuck') for (const object of overdue(view, goal)) starts.push({ object, goal });
    if (goal.kind === 'swept') found.sweeps.push({ owner: goal.owner, inventory: view.inventory(goal.owner) });
    if (goal.kind !== 'gone' && goal.kind !== 'restored') continue;

    const target = goal.kind === 'gone' ? goal.target : goal.object;
    const fact = readAroundConverter(view, target);
    const explained =
      fact.state === 'unknown' && goal.kind === 'gone' ? unreadableTarget(view, target, fact.gap) : undefined;
    if (explained) unreadable.push(explained);
    else if (fact.state === 'unknown') found.unread.push({ target, gap: fact.gap });
    else if (goal.kind === 'restored') {
      if (fact.state === 'present') found.live.push(fact.value);
      else found.restorations.push(restorationOf(view, goal.object));
    } else if (fact.state === 'absent' || (goal.uid ?? fact.value.uid) !== fact.value.uid) found.absent.push(target);
    else if (isDeleting(fact.value)) starts.push({ object: fact.value, goal });
    else found.live.push(fact.value);
  }

  const findings = follow(
    view,
    starts.map(({ object }) => object),
  );
  for (const finding of unreadable) findings.set(finding.object.uid, finding);
  const roots = starts.flatMap(({ object, goal }) => {
    const finding = findings.get(object.uid);
    return finding && (goal.kind !== 'unstuck' || isStuck(view, findings, finding, goal)) ? [finding] : [];
  });
  const undoneRuns = goals.flatMap((goal) => (goal.kind === 'closed' ? goal.run : []));
  const openings = snapshot.discovery.types.size > 0 ? openingsIn(view, undoneRuns) : [];
  return {
    diagnosis: {
      ...found,
      now: snapshot.now,
      minorVersion: snapshot.discovery.minorVersion,
      roots: sortBy(new Set([...roots, ...unreadable]), ({ object }) => targetKey(object)),
      findings,
      openings,
      unseen: sortBy(uniqueBy(view.gaps, describeGap), describeGap),
    },
    needs: [...view.needs.values()],
  };
}
