import { createHash } from 'node:crypto';
import pLimit from 'p-limit';
import { type ExternalResource, type ObjectSubject, type Subject, subjectKey } from '../../model/cleanup.ts';
import { cached } from '../../model/collections.ts';
import { type Fact, present } from '../../model/fact.ts';
import type { Programs } from '../../model/finalizer.ts';
import { roundedIn } from '../../model/json.ts';
import { excerpt } from '../../model/redaction.ts';
import type { Evidence, Scope } from '../../model/scope.ts';
import type { Outcome } from '../../model/step.ts';
import { messageOf, some } from '../../model/words.ts';
import { type Answer, type Claims, type Cleanup, listed, type ProviderContext } from '../contract.ts';
import { Unverified, unknownFrom } from '../unknown.ts';
import { type List, type Listed, parseList } from './list-output.ts';
import { type Ending, runProgram } from './run.ts';

/** A `remove` does not queue, or its checks would grow old. The engine bounds those. */
const inTurn = pLimit(4);

const digest = (...parts: unknown[]): string => createHash('sha256').update(JSON.stringify(parts)).digest('hex');
const nameOf = (command: readonly string[]): string => excerpt(command.join(' '));

/** What is shown has its secrets removed, and two programs may use the same id, so a digest tells resources apart. */
function idOf({ finalizer }: ObjectSubject, { scope }: List, { type, id }: Listed): string {
  return `${excerpt(id)}#${digest(finalizer, scope, type, id).slice(0, 12)}`;
}

/** The list stands in for the search. But a program that goes by names cannot tell an object from its successor. */
const SUCCESSOR: Claims = {
  lists: (_, subject) =>
    subject.object && subject.isReleased
      ? [{ type: subject.object.type, namespace: subject.object.namespace, metadataOnly: true }]
      : [],
  isClaimant: ({ name }, _, { object }) => name === object?.name,
};

function ofObject(subject: Subject): ObjectSubject {
  if (!subject.object) throw new Error('A program serves no sweep.');
  return subject;
}

/** The cleanup that a row of the user's catalog hands to its own programs. */
export function programCleanup({ rowFor, env, signal, cluster }: ProviderContext<object>): Cleanup<ObjectSubject> {
  /** Where each subject's first list looked. An empty list from elsewhere proves nothing. */
  const firstScopes = new Map<string, string>();
  /** What the gate's own list printed, which `remove` gets unchanged. */
  const admitted = new Map<string, Listed>();

  function programsOf({ object, finalizer }: ObjectSubject): Programs {
    const programs = rowFor?.(object, finalizer)?.programs;
    if (!programs) throw new Unverified(`the catalog names no program for ${finalizer}`);
    return programs;
  }

  function run(subject: ObjectSubject, command: readonly string[], resource?: Listed): Promise<Ending> {
    const { folder, timeoutSeconds } = programsOf(subject);
    const input = { object: subject.object.body, resource };
    const told = { ...env, CLOSEOUT_CONTEXT: cluster?.identity.context };
    return runProgram({ command, folder, timeoutSeconds, input, env: told, signal });
  }

  async function list(subject: ObjectSubject): Promise<List> {
    const { list: command } = programsOf(subject);
    const rounded = roundedIn(subject.object.body);
    if (rounded.length > 0)
      throw new Unverified(`a program would get these numbers rounded, as they are too large: ${some(rounded)}`);
    const ending = await inTurn(() => run(subject, command));
    const found = 'output' in ending ? parseList(ending.output) : ending;
    if ('problem' in found)
      throw new Unverified(`the program "${nameOf(command)}" ${found.problem}`, {
        advice: [{ purpose: 'Fix that, and run this again' }],
      });
    return found;
  }

  function scopeOf(subject: ObjectSubject, found: List): Scope {
    const { list: command, scope: expected } = programsOf(subject);
    const says = (value: string, source: string): Evidence => ({
      what: 'scope',
      value: excerpt(value) === value ? value : `${excerpt(value)} #${digest(value).slice(0, 6)}`,
      source,
      // The user chose the catalog, and with it the program.
      from: 'admin',
    });
    const part = says(found.scope, nameOf(command));
    const first = cached(firstScopes, subjectKey(subject), () => found.scope);
    const evidence = [
      part,
      says(first, 'its first list'),
      ...(expected ? [says(expected, 'the catalog')] : []),
      ...(subject.begunIn ? [{ ...part, value: subject.begunIn, source: 'the run that began the cleanup' }] : []),
    ];
    return { name: part.value, parts: [part], evidence };
  }

  async function observeOne(subject: ObjectSubject): Promise<Answer> {
    const found = await list(subject);
    const ids = found.resources.map((one) => idOf(subject, found, one));
    const resources = found.resources.map(
      (one, index): ExternalResource => ({
        type: excerpt(one.type),
        id: ids[index] ?? '',
        name: excerpt(one.name),
        verb: 'delete',
        // Only the program knows what needs what, so they go in its order.
        after: ids.slice(Math.max(index - 1, 0), index),
        marks: digest(found.scope, one),
        locator: {},
        isData: true,
        kept: programsOf(subject).remove ? undefined : 'its catalog row names no program to remove it',
      }),
    );
    return listed(scopeOf(subject, found), { resources });
  }

  async function marks({ id }: ExternalResource, subject: ObjectSubject): Promise<Fact<string>> {
    try {
      const found = await list(subject);
      if (found.scope !== firstScopes.get(subjectKey(subject))) throw new Unverified('its list names another scope');
      const now = found.resources.find((one) => idOf(subject, found, one) === id);
      if (!now) return { state: 'absent' };
      admitted.set(subjectKey(subject) + id, now);
      return present(digest(found.scope, now));
    } catch (error) {
      return { state: 'unknown', gap: { resource: 'program', reason: 'failed', detail: messageOf(error) } };
    }
  }

  async function remove({ id }: ExternalResource, subject: ObjectSubject): Promise<Outcome> {
    const [{ remove: command }, resource] = [programsOf(subject), admitted.get(subjectKey(subject) + id)];
    if (!command || !resource) return { status: 'refused', reason: 'no program can remove it' };
    const ending = await run(subject, command, resource);
    if ('output' in ending) return { status: 'done' };
    return {
      status: ending.hasStarted ? 'retry' : 'refused',
      reason: `the program "${nameOf(command)}" ${ending.problem}`,
    };
  }

  return {
    observe: (subjects) =>
      Promise.all(subjects.map((subject) => observeOne(subject).catch((error) => unknownFrom('program', error)))),
    removal: {
      claims: SUCCESSOR,
      // Anything may be data. While the object is there, its list is the policy that was just read.
      deletesData: () => true,
      marks: (resource, subject) => marks(resource, ofObject(subject)),
      remove: (resource, subject) => remove(resource, ofObject(subject)),
    },
  };
}
