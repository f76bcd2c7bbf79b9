import type { Abandoned } from '../../model/abandoned.ts';
import { groupBy, unique } from '../../model/collections.ts';
import type { Diagnosis } from '../../model/diagnosis.ts';
import { isPartial, type Unseen } from '../../model/fact.ts';
import { placedLabel } from '../../model/ref.ts';
import type { Result } from '../../model/result.ts';
import type { Plan } from '../../model/step.ts';
import { counted, some } from '../../model/words.ts';
import { abandonedSections } from '../abandoned.ts';
import { type Check, checkVerdict, deleteCommands, HEADINGS, orderOf } from '../check.ts';
import { adviceOutput, type Invocation, shell } from '../commands.ts';
import { type CauseGroup, causeGroups } from '../groups.ts';
import { leaksOf } from '../leaks.ts';
import { capitalised } from '../lines.ts';
import { adviceToRestore, isClean, orphanRows, orphansVerdict, orphanTables, unverifiedOf } from '../orphans.ts';
import { mayLeakOf, stepPhrases } from '../plan.ts';
import { isHarmless, predictionsOf, wayPastHelm } from '../predictions.ts';
import { refusalGroups, refusedNames, withoutRepeats } from '../refusals.ts';
import { rerunOfFinish } from '../rerun.ts';
import { rescueOffer } from '../rescue.ts';
import type { ResultContext } from '../result.ts';
import { isScanClean, nextCommand, type ScanContext, scanVerdict, withAge } from '../scan.ts';
import { type Bundle, graphOf, objectsNode, stepGraph, waitGraph } from './graphs.ts';
import type { Item, Page, Section } from './page.ts';

const titled = (titles: readonly string[]): Item[] => titles.map((title) => ({ title }));

function unseenSection(unseen: readonly Unseen[]): Section {
  const rows = [...groupBy(unseen, ({ reason }) => reason)].map(([reason, gaps]) => [
    reason,
    some(unique(gaps.map(({ resource }) => resource)), 30),
  ]);
  return { heading: 'Not seen', table: [['Why', 'What'], ...rows] };
}

function causeSections(diagnosis: Diagnosis, invocation: Invocation, next?: (group: CauseGroup) => string): Section[] {
  const items = causeGroups(diagnosis).map((group): Item => {
    const { cause, summary, objects } = group;
    const held = `Holds ${counted(objects.length, 'object')}: ${some(
      objects.map((object) => withAge(object, diagnosis.now)),
      4,
    )}`;
    const confirmation = cause.unconfirmed ? [adviceOutput(cause.unconfirmed, invocation)] : [];
    return {
      title: summary,
      tag: cause.code,
      details: [...cause.evidence, held],
      commands: [...confirmation, ...(next ? [{ purpose: 'Next', command: next(group) }] : [])],
    };
  });
  const { found, expected } = leaksOf(diagnosis);
  return [
    { heading: 'Root causes', items },
    { heading: 'What each object waits for', graph: waitGraph(diagnosis) },
    {
      heading: 'What would leak',
      table: [['Type', 'Name', 'Where'], ...found.map(({ resource, place }) => [resource.type, resource.name, place])],
    },
    { heading: found.length > 0 ? 'What else would leak' : 'What would leak', items: titled(expected) },
  ];
}

function waysOut({ refusals, steps, warnings }: Plan, diagnosis: Diagnosis, context: ResultContext): Section[] {
  const refused = withoutRepeats(refusalGroups(refusals, diagnosis, context)).map(
    ({ reason, refusals, waysOut }): Item => {
      const names = refusedNames(refusals);
      return { title: capitalised(reason), details: names.length > 0 ? [some(names, 5)] : [], commands: waysOut };
    },
  );
  const go =
    steps.length > 0
      ? [
          {
            title: `${counted(steps.length, 'step')} can be carried out`,
            commands: [{ purpose: 'Run', command: shell(context.again) }],
          },
        ]
      : [];
  return [{ heading: 'The way out', items: [...titled(warnings), ...refused, ...go] }];
}

export function scanPage(diagnosis: Diagnosis, context: ScanContext): Page {
  const open = diagnosis.temporaryChanges.map(
    ({ blocker, run }) => `Run ${run} has a temporary change on ${placedLabel(blocker)}`,
  );
  const recent = diagnosis.tooRecent.map(({ object }) => withAge(object, diagnosis.now));
  return {
    verdict: scanVerdict(diagnosis, context),
    isClean: isScanClean(diagnosis),
    sections: [
      ...causeSections(diagnosis, context.invocation, (group) => nextCommand(group, context)),
      { heading: 'Left out as too recent', items: titled(recent.length > 0 ? [some(recent, 10)] : []) },
      { heading: 'Temporary changes not restored', items: titled(open) },
      unseenSection(diagnosis.unseen),
    ],
  };
}

export function whyPage(diagnosis: Diagnosis, plan: Plan, finish: string[], invocation: Invocation): Page {
  const { roots, now, unseen } = diagnosis;
  const context = { invocation, again: finish, rerun: rerunOfFinish(finish, invocation) };
  const notes = diagnosis.notes.map(({ object, code, problem, evidence, advice = [] }) => ({
    title: `${placedLabel(object)}: ${problem}`,
    tag: code,
    details: evidence,
    commands: advice.map((entry) => adviceOutput(entry, invocation)),
  }));
  return {
    verdict:
      roots.length > 0
        ? `Stuck: ${some(roots.map(({ object }) => withAge(object, now)))}`
        : 'It is not being deleted, or is gone.',
    isClean: roots.length === 0,
    sections: [
      {
        heading: 'If the deletion was a mistake',
        items: roots.flatMap((root) =>
          rescueOffer(root, diagnosis).map((advice) => ({
            title: placedLabel(root.object),
            details: [],
            commands: [adviceOutput(advice, invocation)],
          })),
        ),
      },
      ...causeSections(diagnosis, invocation),
      { heading: 'Notes', items: notes },
      ...waysOut(plan, diagnosis, context),
      unseenSection(unseen),
    ],
  };
}

/** `isClean` is false if something is left although the run is complete. */
export function planPage({ plan, after, isComplete }: Result, context: ResultContext, isClean: boolean): Page {
  const { steps, refusals, scopes } = plan;
  return {
    verdict: isComplete
      ? `There is nothing to do${isClean ? '' : ', but something stays or could not be read'}.`
      : `A plan of ${counted(steps.length, 'step')}${refusals.length > 0 ? `, with ${counted(refusals.length, 'refusal')}` : ''}. Nothing was changed.`,
    isClean,
    sections: [
      ...causeSections(after, context.invocation),
      {
        heading: 'Where it looked',
        items: scopes.map(({ name: place, proofs: evidence }) => ({ title: place, details: evidence })),
      },
      { heading: 'Plan', table: [['Step', 'What'], ...stepPhrases(steps).map(({ verb, subject }) => [verb, subject])] },
      { heading: 'Order of the steps', graph: stepGraph(steps) },
      { heading: 'What this does not clean up', items: titled(mayLeakOf(steps)) },
      ...waysOut(plan, after, context),
      unseenSection(after.unseen),
    ],
  };
}

export function checkPage(check: Check): Page {
  const { forecast, unseen, invocation } = check;
  const commands = deleteCommands(check);
  const predictions = predictionsOf(forecast);
  const sections = [...groupBy(predictions, ({ kind }) => kind).values()].map(
    (group): Section => ({
      heading: HEADINGS[group[0].kind],
      items: group.map(({ summary, code, evidence, objects, advice = [] }) => ({
        title: summary,
        tag: code,
        details: [...evidence, some(objects.map(placedLabel), 5)],
        commands: advice.map((entry) => adviceOutput(entry, invocation)),
      })),
    }),
  );
  const bundles = predictions
    .filter(({ kind }) => kind !== 'note')
    .flatMap(({ summary: key, code, objects }): Bundle[] => [
      { key, title: key, detail: code, isRoot: true, weight: objects.length, next: [] },
      ...[...groupBy(objects, ({ type }) => type)].map(([type, group]) => ({
        key: key + type,
        ...objectsNode(group),
        isRoot: false,
        next: [key],
      })),
    ]);
  const order = [
    ...titled(orderOf(check).map((step, index) => `${index + 1}. ${step}`)),
    { title: 'The deletion', commands },
  ];
  const pastHelm = wayPastHelm(forecast).map((advice) => adviceOutput(advice, invocation));
  return {
    verdict: checkVerdict(check),
    isClean: isHarmless(forecast) && !isPartial(unseen),
    sections: [
      ...sections,
      { heading: 'Effects', graph: graphOf(bundles) },
      { heading: 'The order that works', items: commands.length > 0 ? order : [] },
      { heading: 'The way out', items: pastHelm.length > 0 ? [{ title: 'Helm will fail', commands: pastHelm }] : [] },
      unseenSection(unseen),
    ],
  };
}

export function orphansPage(
  diagnosis: Diagnosis,
  abandoned: Abandoned,
  deleteCommand: string[],
  invocation: Invocation,
): Page {
  const rows = orphanRows(diagnosis);
  const next = {
    title: 'Delete all that are not marked as kept',
    commands: [{ purpose: 'Run', command: shell(deleteCommand) }],
  };
  return {
    verdict: orphansVerdict(diagnosis, abandoned),
    isClean: isClean(diagnosis) && abandoned.entries.length === 0,
    sections: [
      ...orphanTables(diagnosis).map(({ heading = 'Leftovers', table }) => ({ heading, table })),
      ...abandonedSections(abandoned, invocation),
      {
        heading: 'Temporary changes not restored',
        items: adviceToRestore(diagnosis).map((advice) => ({
          title: advice.purpose,
          commands: [adviceOutput({ ...advice, purpose: 'Run' }, invocation)],
        })),
      },
      { heading: 'What could not be checked', items: titled(unverifiedOf(diagnosis)) },
      { heading: 'The way out', items: rows.some(({ spared }) => !spared) ? [next] : [] },
      unseenSection(diagnosis.unseen),
    ],
  };
}
