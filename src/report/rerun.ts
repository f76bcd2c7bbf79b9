import { groupBy, indexBy, reachable, unique } from '../model/collections.ts';
import type { Diagnosis } from '../model/diagnosis.ts';
import { isDeleting } from '../model/object.ts';
import { argumentsFor, type Ref } from '../model/ref.ts';
import { closeout, type Invocation } from './commands.ts';

const MOST_NAMES = 30;
const MOST_COMMANDS = 5;

/** How a command that was refused is run again. None of these has `--yes`, so a new consent shows its plan first. */
export interface Rerun {
  /** With its own selection, for a refusal of the work as a whole. */
  whole: string[];
  /** For deleting objects. `names` ends with their namespace. Left out if the command takes no names. */
  finish?: ((names: string[]) => string[]) | undefined;
  /** Likewise, for objects that the command itself would delete. */
  remove?: ((names: string[]) => string[]) | undefined;
}

/** What a command has to name in order to reach a refused object. */
export interface Named {
  object: Ref;
  by: 'finish' | 'remove';
}

export function rerunOfFinish(whole: string[], invocation: Invocation): Rerun {
  return { whole, finish: (names) => closeout(invocation, 'finish', ...names) };
}

/** `finish` takes only what is deleting, so for a live object it is the nearest deletion that waits for it. */
export function namerFor({
  roots,
  findings,
  sweeps,
  removals,
  orphans,
}: Diagnosis): (object: Ref) => Named | undefined {
  const toRemove = new Set([...removals.map(({ finding }) => finding), ...orphans].map(({ object }) => object.uid));
  const toFinish = new Set([
    ...[...findings.values()].flatMap(({ object }) => (isDeleting(object) ? object.uid : [])),
    ...roots.map(({ object }) => object.uid),
    ...sweeps.flatMap(({ subject }) => subject.object?.uid ?? []),
  ]);
  const waitingFor = indexBy(findings.values(), ({ waits, causes }) => [
    ...waits.map(({ on }) => on),
    ...causes.flatMap((cause) => [cause, ...('first' in cause ? cause.first : [])]).map(({ object }) => object.uid),
  ]);
  const isNameable = ({ uid }: Ref): boolean => toRemove.has(uid) || toFinish.has(uid);
  return (refused) => {
    const above = reachable([refused], (next) =>
      isNameable(next) ? [] : waitingFor(next.uid).map(({ object }) => object),
    );
    const object = [...above].find(isNameable);
    return object && { object, by: toRemove.has(object.uid) ? 'remove' : 'finish' };
  };
}

/** One command for each namespace, and how many objects were too many to name. */
export function commandsFor(
  named: readonly (Named | undefined)[],
  rerun: Rerun,
): { commands: string[][]; unnamed: number } {
  const groups = groupBy(named, (one) => (one && rerun[one.by] ? `${one.by}|${one.object.namespace}` : ''));
  const commands: string[][] = [];
  let unnamed = 0;
  for (const group of groups.values()) {
    const [first] = group;
    const build = first && rerun[first.by];
    const names = unique(group.flatMap((one) => (one ? argumentsFor(one.object).slice(0, 1) : [])));
    if (!build) commands.push(rerun.whole);
    else if (commands.length >= MOST_COMMANDS) unnamed += names.length;
    else {
      commands.push(build([...names.slice(0, MOST_NAMES), ...argumentsFor(first.object).slice(1)]));
      unnamed += Math.max(names.length - MOST_NAMES, 0);
    }
  }
  return { commands, unnamed };
}
