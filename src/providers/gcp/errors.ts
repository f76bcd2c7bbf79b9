import type { Unseen } from '../../model/fact.ts';
import { count, objects, text } from '../../model/json.ts';
import { messageOf } from '../../model/words.ts';

export type Fault =
  /** The fingerprint is stale, or another operation is running. Read again. */
  | 'contended'
  | 'throttled'
  | 'in-use'
  | 'missing'
  | 'forbidden'
  /** The same request would be refused again. */
  | 'rejected'
  /** A write may or may not have happened. */
  | 'failed';

export class ComputeError extends Error {
  readonly fault: Fault;

  constructor(fault: Fault, message: string) {
    super(message);
    this.fault = fault;
  }
}

export function faultOf(error: unknown): Fault {
  return error instanceof ComputeError ? error.fault : 'failed';
}

const BY_REASON: Record<string, Fault> = {
  resourcenotready: 'contended',
  ratelimitexceeded: 'throttled',
  userratelimitexceeded: 'throttled',
  resourceinusebyanotherresource: 'in-use',
  resourcenotfound: 'missing',
  quotaexceeded: 'rejected',
};
const BY_STATUS: Record<number, Fault> = {
  400: 'rejected',
  403: 'forbidden',
  404: 'missing',
  412: 'rejected',
  429: 'throttled',
};

/** Reads a failed reply, or a failed operation. One spells a reason `inCamelCase`, the other `IN_CAPITALS`. */
export function errorFrom(body: unknown, httpStatus?: number): ComputeError {
  const [first] = objects(body, 'error.errors[]');
  const reason = (text(first, 'reason') ?? text(first, 'code') ?? '').replaceAll('_', '').toLowerCase();
  const said = text(first, 'message') ?? text(body, 'error.message');
  const status = httpStatus ?? count(body, 'httpErrorStatusCode') ?? 500;
  const message = (said ?? `HTTP ${status}`).replace(/\.$/, '');
  // A resource's name may hold the word too.
  if (/fingerprint/i.test(message.replace(/\S*projects\/\S+/g, ''))) return new ComputeError('contended', message);
  // Neither a proxy's 404 nor one about the project says that a resource is gone.
  if (status === 404 && (!said || /'projects\/[^/']+'/.test(said))) return new ComputeError('failed', message);
  return new ComputeError(
    (Object.hasOwn(BY_REASON, reason) && BY_REASON[reason]) || (BY_STATUS[status] ?? 'failed'),
    message,
  );
}

export function gapFrom(error: unknown): Unseen {
  return { resource: 'gcp', reason: faultOf(error) === 'forbidden' ? 'forbidden' : 'failed', detail: messageOf(error) };
}
