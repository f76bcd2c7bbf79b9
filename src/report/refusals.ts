import { namesCollected } from '../model/abandoned.ts';
import { cached, groupBy, indexBy, reachable, unique } from '../model/collections.ts';
import type { Diagnosis } from '../model/diagnosis.ts';
import type { AdviceOutput } from '../model/output.ts';
import { placedLabel } from '../model/ref.ts';
import type { ConsentRequest, Refusal } from '../model/step.ts';
import { counted, some } from '../model/words.ts';
import { adviceOutput, commandLine, consentFlags, type Invocation, shell, withFlags } from './commands.ts';
import { capitalised, indented, type Line, toned } from './lines.ts';
import { commandsFor, type Named, namerFor, type Rerun } from './rerun.ts';
import { withStakes } from './wording.ts';

const MOST_ADVICE = 5;

export interface RefusalGroup {
  reason: string;
  refusals: Refusal[];
  /** At least one has a command. */
  waysOut: AdviceOutput[];
}

export interface RefusalContext {
  invocation: Invocation;
  rerun: Rerun;
}

type Placed = Refusal & { named: Named | undefined };

/** The flags that get one object past all that holds it, and all that they put at risk. */
interface Offer {
  flags: string[];
  risks: string[];
  stakes: string[];
  collected: NonNullable<ConsentRequest['collected']>[];
}

function keyOf({ named }: Placed): string {
  return named?.object.uid ?? '';
}

function offersFor(refusals: readonly Placed[], { findings }: Diagnosis): (refusal: Placed) => Offer {
  const refusalsOf = indexBy(refusals, (refusal) => [keyOf(refusal)]);
  const requestsOf = (uid: string): ConsentRequest[] => refusalsOf(uid).flatMap(({ consent }) => consent ?? []);
  const offers = new Map<string, Offer>();
  const offerFor = (uid: string): Offer => {
    const own = requestsOf(uid);
    const abandoned = new Set(own.flatMap(({ flag, name }) => (flag === 'abandon' ? name : [])));
    const takenOver = new Set(own.flatMap(({ name }) => (abandoned.has(name) ? [] : name)));
    // A flag also holds for whatever the object waits for. And what is abandoned is not cleaned up.
    const reached = reachable(
      [uid],
      (next) => findings.get(next)?.waits.flatMap(({ on, isInferred }) => (isInferred ? [] : on)) ?? [],
    );
    const granted = [...reached]
      .flatMap(requestsOf)
      .filter(({ flag, name }) => (flag === 'abandon' ? abandoned : takenOver).has(name));
    return {
      flags: consentFlags(own),
      risks: unique(granted.map(({ risk }) => risk)),
      stakes: granted.flatMap(({ stakes }) => stakes ?? []),
      collected: granted.flatMap(({ collected }) => collected ?? []),
    };
  };
  return (refusal) => cached(offers, keyOf(refusal), () => offerFor(keyOf(refusal)));
}

/** The refused command with these flags, for the objects of these refusals alone. */
function again(purpose: string, flags: string[], refusals: readonly Placed[], rerun: Rerun): AdviceOutput[] {
  const { commands, unnamed } = commandsFor(
    refusals.map(({ named }) => named),
    rerun,
  );
  const rest = `The commands above leave out ${counted(unnamed, 'more object')}. To include every object that you selected, run your command again`;
  return [
    ...commands.map((command) => ({ purpose, command: shell(withFlags(command, flags)) })),
    ...(unnamed > 0 ? [{ purpose: flags.length > 0 ? `${rest} with ${shell(flags)}, and read its plan` : rest }] : []),
  ];
}

function adviceFor(group: readonly Placed[], { invocation, rerun }: RefusalContext): AdviceOutput[] {
  const given = group.flatMap((refusal) => (refusal.advice ?? []).map((advice) => ({ advice, refusal })));
  const distinct = [...groupBy(given, ({ advice }) => JSON.stringify(advice)).values()];
  // A warning is for all the advice above it, and is not cut to make room for that.
  const shown = [false, true].flatMap((isWarning) =>
    distinct.filter(([{ advice }]) => Boolean(advice.isWarning) === isWarning).slice(0, MOST_ADVICE),
  );
  return shown.flatMap((same) => {
    const [{ advice }, refusals] = [same[0], same.map(({ refusal }) => refusal)];
    const { purpose, flags, pipedFrom } = advice;
    if (!flags) return adviceOutput(advice, invocation);
    if (advice.keepsSelection) return { purpose, command: shell(withFlags(rerun.whole, flags)) };
    // Only finish can revive.
    const byFinish = (one: Placed): Placed => ({ ...one, named: one.named && { ...one.named, by: 'finish' } });
    return again(purpose, flags, flags.includes('--revive') ? refusals.map(byFinish) : refusals, rerun).map((way) =>
      way.command && pipedFrom ? { ...way, command: `${shell(pipedFrom)} | ${way.command}` } : way,
    );
  });
}

function isAdvisedPast({ advice = [] }: Refusal): boolean {
  return advice.some(
    ({ command = [], flags, ends }) => flags || ends || (command[0] === 'closeout' && command[1] !== 'why'),
  );
}

export function refusalGroups(
  refusals: readonly Refusal[],
  diagnosis: Diagnosis,
  context: RefusalContext,
): RefusalGroup[] {
  const nameOf = namerFor(diagnosis);
  const placed = refusals.map((refusal): Placed => ({ ...refusal, named: refusal.object && nameOf(refusal.object) }));
  const offerOf = offersFor(placed, diagnosis);
  return [...groupBy(placed, ({ reason }) => reason)].map(([reason, group]) => {
    const advice = adviceFor(group, context);
    const [goAhead, then] = advice.length > 0 ? ['Or go ahead', 'Then'] : ['Go ahead', 'Once that is fixed'];
    const byOffer = groupBy(
      group.filter(({ consent }) => consent),
      (refusal) => JSON.stringify({ ...offerOf(refusal), stakes: [], collected: [] }),
    );
    const anyway = [...byOffer.values()].flatMap((same) => {
      const { flags, risks } = offerOf(same[0]);
      const stakes = unique(same.flatMap((refusal) => offerOf(refusal).stakes));
      const taken = namesCollected(same.flatMap((refusal) => offerOf(refusal).collected));
      const deletes = taken ? [`the garbage collector then deletes ${taken}`] : [];
      return again(
        `${goAhead} anyway (${withStakes([...deletes, ...risks].join('; '), stakes)})`,
        flags,
        same,
        context.rerun,
      );
    });
    const others = group.filter((refusal) => !refusal.consent && !isAdvisedPast(refusal));
    return { reason, refusals: group, waysOut: [...advice, ...again(then, [], others, context.rerun), ...anyway] };
  });
}

/** For a reader: a way out that several refusals of an object share stands once, under the last of them. */
export function withoutRepeats(groups: readonly RefusalGroup[]): RefusalGroup[] {
  const saidOf = new Map<string, Set<string>>();
  const shorten = (group: RefusalGroup): RefusalGroup => {
    const uids = group.refusals.map(({ object }) => object?.uid ?? '');
    const saidBy = ({ command, purpose }: AdviceOutput): Set<string> =>
      cached(saidOf, command ?? purpose, () => new Set());
    const waysOut = group.waysOut.filter((way) => !uids.every((uid) => saidBy(way).has(uid)));
    for (const said of waysOut.map(saidBy)) for (const uid of uids) said.add(uid);
    return { ...group, waysOut };
  };
  return groups.toReversed().map(shorten).reverse();
}

export function refusedNames(refusals: readonly Refusal[]): string[] {
  return unique(refusals.flatMap(({ object }) => (object ? placedLabel(object) : [])));
}

export function refusalLines(groups: readonly RefusalGroup[]): Line[] {
  return withoutRepeats(groups).flatMap(({ reason, refusals, waysOut }): Line[] => {
    const names = refusedNames(refusals);
    const heading: Line =
      names.length > 0
        ? [toned('yellow', `${some(names)}: `), `${reason}.`]
        : [toned('yellow', `${capitalised(reason)}.`)];
    return [heading, ...indented(waysOut.map(({ purpose, command }) => commandLine(purpose, command)))];
  });
}
