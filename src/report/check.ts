import { groupBy, unique } from '../model/collections.ts';
import { reachesOutside, undecidedAmong } from '../model/consequence.ts';
import type { Unseen } from '../model/fact.ts';
import { isPartial } from '../model/fact.ts';
import type { Effect, Forecast } from '../model/forecast.ts';
import type { KubeObject } from '../model/object.ts';
import type { AdviceOutput, CheckOutput, ConsequenceOutput } from '../model/output.ts';
import { placedLabel } from '../model/ref.ts';
import { counted, some } from '../model/words.ts';
import { adviceLine, adviceOutput, commandLine, type Invocation, shell } from './commands.ts';
import { unseenLines } from './gaps.ts';
import { refJson, SCHEMA_VERSION } from './json.ts';
import { capitalised, indented, type Line, linesOf, paragraphs, toned } from './lines.ts';
import { isControllerDown, isHarmless, needsOrder, predictionsOf, wayPastHelm } from './predictions.ts';

export interface Check {
  forecast: Forecast;
  unseen: readonly Unseen[];
  /** What takes over after the waves, such as `helm uninstall`. */
  lastCommand: string[] | undefined;
  deleteCommand: string[];
  invocation: Invocation;
}

export const HEADINGS = { hang: 'Would hang', breakage: 'Would break', leak: 'Would leak or destroy', note: 'Notes' };

const listed = (objects: readonly KubeObject[]): string => some(objects.map(placedLabel), 5);

const breakagesIn = ({ effects }: Forecast): Effect[] => effects.filter(({ kind }) => kind === 'breakage');

/** What `delete` refuses to begin without, and does not do itself. */
function stepBefore({ objects, deleteFirst, advice, summary }: Effect): string {
  if (deleteFirst) return `delete ${listed(objects)} (${deleteFirst.reason})`;
  return `for ${listed(objects)}: ${advice?.[0]?.purpose ?? summary}`;
}

export function orderOf({ forecast, lastCommand }: Check): string[] {
  const waves = forecast.waves.map(
    ({ objects, awaited, reason }) =>
      `${objects.length > 0 ? `delete ${listed(objects)}` : `wait for ${listed(awaited)}`} (${reason})`,
  );
  return [
    ...breakagesIn(forecast).map(stepBefore),
    ...waves,
    ...(lastCommand && wayPastHelm(forecast).length === 0 ? [shell(lastCommand)] : []),
  ];
}

const MOST_WAYS = 6;

/** What `delete` has to be told, and what follows from each choice. */
function choicesIn(forecast: Forecast, isDown: boolean): { outcome: string; flags: string[] }[] {
  if (undecidedAmong(forecast.consequences).length === 0)
    return [{ outcome: isDown ? '' : ', and finish what hangs', flags: [] }];
  const keep = { outcome: ', and keep what the operator manages', flags: ['--managed=keep'] };
  const destroy = { outcome: ', and destroy what the operator manages', flags: ['--managed=delete'] };
  return forecast.withoutPolicy.length === 0 ? [keep, destroy] : [destroy];
}

/** The commands that would go ahead, in the order in which to run them. */
export function deleteCommands({ forecast, deleteCommand, invocation }: Check): AdviceOutput[] {
  const isUndecided = undecidedAmong(forecast.consequences).length > 0;
  if (forecast.destroyed.length === 0 || (!needsOrder(forecast) && !isUndecided)) return [];
  const down = unique(forecast.hangs.filter(isControllerDown).flatMap(({ cause }) => cause.finalizer ?? []));
  const way = (purpose: string, flags: string[], abandoned: string[] = []): AdviceOutput => ({
    purpose,
    command: shell([...deleteCommand, ...flags, ...unique(abandoned).flatMap((name) => ['--abandon', name])]),
  });
  const breakages = breakagesIn(forecast);
  const before = breakages.flatMap(({ deleteFirst }, index) =>
    (deleteFirst?.ways ?? [])
      .slice(0, MOST_WAYS)
      .map((one) => ({ ...one, purpose: `Step ${index + 1}, ${one.purpose}` })),
  );
  const steps = breakages.length > 1 ? `steps 1 to ${breakages.length}` : 'step 1';
  const conditions = [breakages.length > 0 ? `after ${steps}` : [], down.length > 0 ? 'once the controller runs' : []];
  const lead = capitalised([...conditions, 'delete in that order'].flat().join(', '));
  const choices = choicesIn(forecast, down.length > 0);
  const accepted = breakages.map(({ code, abandon }) => `${code}:${abandon}`);
  const skipping = `${steps} (${unique(breakages.map(({ risk }) => risk)).join('; ')})`;
  const without = [down.length > 0 ? 'its cleanup' : [], accepted.length > 0 ? skipping : []].flat();
  const anyway =
    without.length > 0 ? [way(`Or go ahead without ${without.join(' or ')}`, [], [...down, ...accepted])] : [];
  return [
    ...[...forecast.operatorAlone, ...before].map((advice) => adviceOutput(advice, invocation)),
    ...choices.map(({ outcome, flags }) => way(lead + outcome, flags)),
    ...(isUndecided ? [] : anyway),
  ];
}

export function consequencesJson({ consequences, unkeepable, keeping }: Forecast): ConsequenceOutput[] {
  return (keeping ? unkeepable : consequences).map((one) => ({
    object: refJson(one.object),
    finalizer: one.finalizer,
    controller: one.controller,
    known: one.isKnown,
    objects: [...one.objects, ...one.dependents].map(refJson),
    resources: one.resources,
    volumes: one.volumes.map(refJson),
    unnamed: one.unnamed,
    doubts: one.doubts,
    needsManaged: undecidedAmong([one]).length > 0,
  }));
}

export function checkVerdict({ forecast, unseen }: Check): string {
  const faults = predictionsOf(forecast).filter(({ kind }) => kind !== 'note');
  if (forecast.destroyed.length === 0 && faults.length > 0)
    return `The uninstall has ${counted(faults.length, 'problem')}.`;
  if (forecast.destroyed.length === 0) return 'None of it exists, so there is nothing to delete.';
  const subject = `Deleting ${counted(forecast.destroyed.length, 'object')}`;
  if (faults.length > 0) return `${subject} has ${counted(faults.length, 'problem')}.`;
  const more = forecast.consequences.some(reachesOutside) ? ' Controllers will delete more: see the notes.' : '';
  const isLimited = isPartial(unseen) || forecast.effects.some(({ code }) => code === 'not-seen');
  return `${subject} shows no sign of a hang, breakage or leak${isLimited ? ', among what could be read' : ''}.${more}`;
}

export function checkLines(check: Check): Line[] {
  const { forecast, unseen, invocation } = check;
  const harmless = isHarmless(forecast);
  const sections = [...groupBy(predictionsOf(forecast), ({ kind }) => kind).values()].map((group): Line[] => [
    [toned('bold', `${HEADINGS[group[0].kind]}:`)],
    ...indented(
      group.flatMap(({ summary, objects, evidence, advice = [] }) => [
        [`${listed(objects)}: ${summary}`],
        ...indented([...linesOf(evidence, 'dim'), ...advice.map((entry) => adviceLine(entry, invocation))]),
      ]),
    ),
  ]);
  const commands = deleteCommands(check);
  const order: Line[] = [
    [toned('bold', 'The order that works:')],
    ...indented(orderOf(check).map((step, index) => [`${index + 1}. ${step}`])),
  ];
  return paragraphs(
    [[toned(harmless ? 'green' : 'red', checkVerdict(check))]],
    ...sections,
    unseenLines(unseen),
    commands.length > 0 ? order : [],
    [
      ...commands.map(({ purpose, command }) => commandLine(purpose, command)),
      ...wayPastHelm(forecast).map((advice) => adviceLine(advice, invocation)),
    ],
  );
}

export function checkJson({ forecast, unseen }: Check): CheckOutput {
  return {
    schemaVersion: SCHEMA_VERSION,
    harmless: isHarmless(forecast),
    objectCount: forecast.destroyed.length,
    findings: predictionsOf(forecast).map(({ kind, code, summary, evidence, byOrder, objects }) => ({
      kind,
      code,
      summary,
      evidence,
      byOrder,
      objects: objects.map(refJson),
    })),
    consequences: consequencesJson(forecast),
    order: forecast.waves.map(({ reason, objects, awaited }) => ({
      reason,
      delete: objects.map(refJson),
      await: awaited.map(refJson),
    })),
    unseen: [...unseen],
  };
}
