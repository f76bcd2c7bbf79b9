import { Failure } from '../model/failure.ts';
import type { PlanRequest } from './types.ts';

/** What a caller might write for `targets` or `namespace`. A string or a list in place of the request has digits. */
const MEANT_TO_NARROW = /^(\d+|targets?|names?|namespaces?|ns|(label)?selector)$/i;

/** With a limit that is no number, such as the flag's `5m`, nothing would ever count as stuck. */
export function milliseconds(option: string, value: number | undefined): number | undefined {
  if (value === undefined || value === null) return undefined;
  if (Number.isNaN(Number(value)))
    throw new Failure(`${option} is ${value}, which is not a number.`, 'Give it in milliseconds.');
  return Number(value);
}

/** A program with no types may give anything, and a slip must not widen the scope or the consent. */
export function parseRequest(request: PlanRequest): PlanRequest {
  const { targets, olderThan, abandon = [], takeOver = [], exempt } = request;
  const stray = Object.keys(request).find(
    (key) => MEANT_TO_NARROW.test(key) && !['targets', 'namespace'].includes(key),
  );
  const form = "Write it as { targets: ['TYPE/NAME'], namespace }.";
  if (stray && !(targets && request.namespace))
    throw new Failure(`A request has no field "${stray}", so it would cover other objects than were meant.`, form);
  if (targets !== undefined && !Array.isArray(targets)) throw new Failure('targets is not a list.', form);
  // With targets, null has always stood for the context's namespace.
  const namespace = targets ? (request.namespace ?? undefined) : request.namespace;
  if (namespace !== undefined && typeof namespace !== 'string') throw new Failure('namespace is not a string.', form);
  const asText = (['rescue', 'includeLive', 'includeData', 'sameCluster'] as const).find(
    (key) => request[key] && typeof request[key] === 'string' && String(request[key]) !== 'true',
  );
  if (asText) throw new Failure(`${asText} is the text "${request[asText]}".`, 'Give true or false.');
  return {
    ...request,
    olderThan: milliseconds('olderThan', olderThan),
    // A string would match by any part of it.
    ...{ abandon: [abandon].flat(), takeOver: [takeOver].flat(), exempt: exempt && [exempt].flat() },
  };
}
