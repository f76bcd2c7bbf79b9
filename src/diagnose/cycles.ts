import { indexBy, reachable, sortBy } from '../model/collections.ts';
import type { Finding } from '../model/diagnosis.ts';
import { isDeleting } from '../model/object.ts';
import { label } from '../model/ref.ts';
import { some } from '../model/words.ts';
import { blockingDependents, FOREGROUND } from './collector.ts';
import type { View } from './view.ts';

const CLAIM_PROTECTION = 'kubernetes.io/pvc-protection';

/** Takes out, again and again, whatever has nothing left `ahead` of it, as that is in no cycle. */
function peel(left: Set<Finding>, ahead: (one: Finding) => Finding[], behind: (one: Finding) => Finding[]): void {
  const counts = new Map([...left].map((one) => [one, ahead(one).length]));
  const loose = [...left].filter((one) => counts.get(one) === 0);
  for (const one of loose) {
    left.delete(one);
    for (const other of behind(one)) {
      const count = (counts.get(other) ?? 0) - 1;
      counts.set(other, count);
      if (count === 0) loose.push(other);
    }
  }
}

/** Adds a cause to objects in foreground deletion that wait for each other, or for a claim that waits for them. */
export function markCycles(view: View, findings: ReadonlyMap<string, Finding>): void {
  const blockersOf = ({ waits }: Finding): string[] =>
    waits.flatMap(({ finalizer, on }) => (finalizer === FOREGROUND || finalizer === CLAIM_PROTECTION ? on : []));
  const waiting = sortBy(
    [...findings.values()].filter((finding) => isDeleting(finding.object) && blockersOf(finding).length > 0),
    ({ object }) => object.uid,
  );
  const waiters = indexBy(waiting, blockersOf);
  const unplaced = new Set(waiting);
  const forward = (finding: Finding): Finding[] =>
    blockersOf(finding)
      .flatMap((uid) => findings.get(uid) ?? [])
      .filter((next) => unplaced.has(next));
  const behind = ({ object }: Finding): Finding[] => waiters(object.uid).filter((previous) => unplaced.has(previous));
  // Each link of a chain would otherwise search all that follow it.
  peel(unplaced, forward, behind);
  peel(unplaced, behind, forward);

  for (const start of waiting) {
    if (!unplaced.has(start)) continue;
    const ahead = reachable(forward(start), forward);
    const backward = ({ object }: Finding): Finding[] => waiters(object.uid).filter((previous) => ahead.has(previous));
    const members = ahead.has(start) ? [...reachable([start], backward)] : [];
    for (const member of [start, ...members]) unplaced.delete(member);

    const uids = new Set(members.map(({ object }) => object.uid));
    // One release breaks the cycle. Until no member waits for anything outside it, that would be too early.
    const owners = members.filter(({ object }) => object.finalizers.includes(FOREGROUND));
    const isClosed = owners.every(({ object }) =>
      blockingDependents(view, object).items.every(({ uid }) => uids.has(uid)),
    );
    const evidence = [
      `the cycle: ${some(
        members.map(({ object }) => label(object)),
        6,
      )}`,
    ];
    for (const member of owners) {
      const { object } = member;
      member.causes.push({
        code: 'owner-cycle',
        object,
        finalizer: FOREGROUND,
        first: [],
        mayRelease: isClosed && member === owners[0],
        gaps: blockingDependents(view, object).gaps,
        evidence,
      });
    }
  }
}
