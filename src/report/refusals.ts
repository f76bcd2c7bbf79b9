import { groupBy, unique, uniqueBy } from '../model/collections.ts';
import type { AdviceOutput } from '../model/output.ts';
import { placedLabel } from '../model/ref.ts';
import type { Refusal } from '../model/step.ts';
import { some } from '../model/words.ts';
import { adviceOutput, commandLine, consentFlags, type Invocation, shell } from './commands.ts';
import { capitalised, indented, type Line, toned } from './lines.ts';

export interface RefusalGroup {
  reason: string;
  refusals: Refusal[];
  /** At least one has a command. */
  waysOut: AdviceOutput[];
}

/** `again` is the command that would go ahead, but for the consent that it lacks. */
export function refusalGroups(refusals: readonly Refusal[], again: string[], invocation: Invocation): RefusalGroup[] {
  const byObject = groupBy(refusals, ({ object }) => object?.uid ?? '');
  return [...groupBy(refusals, ({ reason }) => reason)].map(([reason, group]) => {
    // The command has to get past everything that holds these objects, not this one refusal alone.
    const related = unique(group.map(({ object }) => object?.uid ?? '')).flatMap((uid) => byObject.get(uid) ?? []);
    const { consent } = group[0];
    const advice = uniqueBy(
      group.flatMap((refusal) => refusal.advice ?? []),
      (entry) => JSON.stringify(entry),
    ).slice(0, 4);
    const waysOut = advice.map((entry) => adviceOutput(entry, invocation, again));
    const flags = consent ? consentFlags(related.flatMap((refusal) => refusal.consent ?? [])) : [];
    const goesAhead = advice.some(
      ({ command = [], flags }) => flags || (command[0] === 'closeout' && command[1] !== 'why'),
    );
    if (!consent && goesAhead) return { reason, refusals: group, waysOut };
    const purpose = consent
      ? `${waysOut.length > 0 ? 'Or go' : 'Go'} ahead anyway (${consent.risk})`
      : waysOut.length > 0
        ? 'Then'
        : 'Once that is dealt with';
    return { reason, refusals: group, waysOut: [...waysOut, { purpose, command: shell([...again, ...flags]) }] };
  });
}

export function refusalLines(groups: readonly RefusalGroup[]): Line[] {
  return groups.flatMap(({ reason, refusals, waysOut }): Line[] => {
    const names = unique(refusals.flatMap(({ object }) => (object ? placedLabel(object) : [])));
    const heading: Line =
      names.length > 0
        ? [toned('yellow', `${some(names)}: `), `${reason}.`]
        : [toned('yellow', `${capitalised(reason)}.`)];
    return [heading, ...indented(waysOut.map(({ purpose, command }) => commandLine(purpose, command)))];
  });
}
