import { admissionRejection, type Rejection } from '../model/change.ts';
import type { Unseen } from '../model/fact.ts';
import { objects, text } from '../model/json.ts';
import { redactQuote } from '../model/redaction.ts';
import type { Target } from '../model/ref.ts';
import type { Reply } from './connection/transport.ts';

export function isSuccess(reply: Reply): boolean {
  return reply.status >= 200 && reply.status < 300;
}

/** A 404 can also name a missing namespace, or come from a proxy. Only this kind proves the object gone. */
export function isNotFound(reply: Reply, target: Target): boolean {
  if (reply.status !== 404 || text(reply.body, 'details.name') !== target.name) return false;
  return target.type === 'namespaces' || text(reply.body, 'details.kind') !== 'namespaces';
}

export function gapFrom(reply: Reply, resource: string, namespace?: string): Unseen {
  const detail = reply.message;
  let reason: Unseen['reason'] = 'failed';
  if (reply.status === 403) reason = 'forbidden';
  else if (detail.includes('conversion webhook for')) reason = 'conversion-failed';
  else if (
    /unable to transform key|failed to read one or more|corrupt object|no matching (prefix|key)|identity transformer|illegal base64 data|not decodable|unable to decode|Object 'Kind' is missing/.test(
      detail,
    )
  )
    reason = 'unreadable';
  else if (reply.status === 503) reason = 'unavailable';
  return { resource, namespace, reason, detail };
}

export function rejectionFrom(reply: Reply): Rejection {
  const { status, message, body } = reply;
  const admission = admissionRejection(message);
  if (admission) return admission;
  if (status === 404 && text(body, 'details.kind') === 'namespaces') return { kind: 'namespace-missing', message };
  if (status === 422) {
    const fields = objects(body, 'details.causes[]').map((cause) => ({
      field: text(cause, 'field') ?? '',
      reason: text(cause, 'reason') ?? '',
      message: redactQuote(text(cause, 'message') ?? ''),
    }));
    // A failed JSON patch test is a 422 without causes.
    return fields.length > 0 ? { kind: 'invalid', fields, message } : { kind: 'conflict', message };
  }
  if (status === 409) return { kind: 'conflict', message };
  if (status === 403) return { kind: 'forbidden', message };
  return { kind: status === 0 || status === 429 || status >= 500 ? 'unavailable' : 'other', message };
}
