import { groupBy, unique, uniqueBy } from './collections.ts';
import type { Unseen } from './fact.ts';
import { argumentsFor, type Ref } from './ref.ts';
import { some } from './words.ts';

const MOST_IN_A_COMMAND = 30;

/** A way out that the user takes, not closeout. The command is an argument list, quoted when printed, that starts with `kubectl`, `closeout` or another program. */
export interface Advice {
  purpose: string;
  command?: string[] | undefined;
  /** In place of a command: the one that was refused, with these flags added. */
  flags?: string[] | undefined;
  /** That command keeps its own selection, as to name the object would skip what the selection checks. */
  keepsSelection?: boolean | undefined;
  /** A command whose output it reads. */
  pipedFrom?: string[] | undefined;
  /** The command that was refused has nothing to do after this. */
  ends?: boolean | undefined;
  /** It says what the advice beside it would destroy. */
  isWarning?: boolean | undefined;
}

/** One `closeout delete` for each namespace. */
export function deletions(purpose: string, objects: readonly Ref[], ...flags: string[]): Advice[] {
  const each = uniqueBy(objects, ({ uid }) => uid);
  return [...groupBy(each, ({ namespace = '' }) => namespace).values()].map((group) => {
    const names = group.slice(0, MOST_IN_A_COMMAND).flatMap((object) => argumentsFor(object).slice(0, 1));
    return { purpose, command: ['closeout', 'delete', ...names, ...argumentsFor(group[0]).slice(1), ...flags] };
  });
}

/** The rights that RBAC withheld from these reads. A cloud's denial has other words, and gives none. */
export function missingRights(gaps: readonly Unseen[]): Advice[] {
  const rights = gaps.flatMap(({ resource, namespace, reason, detail = '' }) => {
    const verb = reason === 'forbidden' && / cannot (get|list) resource /.exec(detail)?.[1];
    return verb ? { verb, resource, namespace } : [];
  });
  const [first] = rights;
  if (!first) return [];
  const names = rights.map(({ verb, resource, namespace }) =>
    [verb, resource, namespace ? `in ${namespace}` : 'cluster-wide'].join(' '),
  );
  const where = first.namespace ? ['-n', first.namespace] : ['-A'];
  return [
    {
      purpose: `You lack the right to ${some(unique(names), 5)}. Get it, or ask someone who has it. To check`,
      command: ['kubectl', 'auth', 'can-i', first.verb, first.resource, ...where],
    },
  ];
}
