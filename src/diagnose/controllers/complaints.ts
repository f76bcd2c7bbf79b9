import { groupBy, uniqueBy } from '../../model/collections.ts';
import { count, isObject, type JsonObject, objects, text, time } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import { excerpt } from '../../model/redaction.ts';
import { age } from '../../model/words.ts';
import type { View } from '../view.ts';
import { isCustom } from './names.ts';

export const TROUBLE =
  /error|fail|block|stall|cannot|can't|could ?n[o']t|unable|denied|forbidden|refus|reject|invalid|conflict|exception|panic|time[d ]*out|not ?found|not exist|no such/i;
/** Conditions that are healthy when false. */
const BAD_WHEN_TRUE =
  /error|fail|block|stall|stuck|degraded|terminal|recoverable|warning|unhealthy|unavailable|invalid|paused|suspended|pressure|not[A-Z]|deleting|terminating|progressing|reconciling|pending/i;
/** What closeout's own loops say about an object is not its controller's word. */
const OWN_REPORTS = ['DeletionStuck', 'FinishRefused', 'FinishCapReached', 'SweepRefused'];
const MOST_QUOTED = 4;
const STATUS_DEPTH = 2;

/** Something that a controller has said about an object. */
export interface Complaint {
  /** Where, as in `condition Ready`. */
  source: string;
  /** As it was said, secrets and all. */
  text: string;
  at: number | undefined;
  isError: boolean;
  /** It is from before the deletion, so it is evidence and no cause. */
  isOld: boolean;
}

export function isBefore({ deletedAt, body }: KubeObject, at: number | undefined): boolean {
  const grace = 1000 * (count(body, 'metadata.deletionGracePeriodSeconds') ?? 0);
  return at !== undefined && at < (deletedAt ?? 0) - grace;
}

export function reasonAndMessage(entry: unknown): string {
  return [text(entry, 'reason'), text(entry, 'message')].filter(Boolean).join(': ');
}

function ofCondition(object: KubeObject, entry: JsonObject): Complaint[] {
  const [type = '', status, said] = [text(entry, 'type'), text(entry, 'status'), reasonAndMessage(entry)];
  const isBadWhenTrue = BAD_WHEN_TRUE.test(type) && !/^No[A-Z]/.test(type);
  const isHealthy = isBadWhenTrue
    ? status === 'False'
    : status === 'True' && !/error|fail/i.test(text(entry, 'reason') ?? '');
  if (isHealthy) return [];
  const at = ['lastUpdateTime', 'lastHeartbeatTime', 'lastTransitionTime'].map((key) => time(entry, key)).find(Boolean);
  // Its time is that of the last change of status. The deletion raised the generation.
  const isCurrent = (count(entry, 'observedGeneration') ?? -1) === count(object.body, 'metadata.generation');
  return [
    {
      source: `condition ${type}`,
      text: said || (status ?? ''),
      at,
      isError: TROUBLE.test(`${isBadWhenTrue ? type : ''} ${said}`),
      isOld: !isCurrent && isBefore(object, at),
    },
  ];
}

/** Many operators have no conditions, and write their error into a field of the status. */
function ofFields(object: KubeObject, fields: unknown, name: string, depth: number): Complaint[] {
  if (!isObject(fields) || depth > STATUS_DEPTH) return [];
  const at = ['time', 'finishedAt', 'lastUpdateTime', 'lastTransitionTime']
    .map((key) => time(fields, key))
    .find(Boolean);
  const isFailed = TROUBLE.test(`${name} ${text(fields, 'phase') ?? ''} ${text(fields, 'state') ?? ''}`);
  return Object.entries(fields).flatMap(([key, value]): Complaint[] => {
    const said = [value]
      .flat()
      .filter((one) => typeof one === 'string')
      .join('; ');
    if (!said) return ofFields(object, value, key, depth + 1);
    const isErrorField = /(error|failure)s?(message|reason|msg)?$/i.test(key);
    if (!isErrorField && !(/(message|reason|description)$/i.test(key) && (isFailed || TROUBLE.test(said)))) return [];
    const source = (depth > 0 ? name : isErrorField ? key : name).replace(
      /[A-Z]/g,
      (letter) => ` ${letter.toLowerCase()}`,
    );
    return [{ source, text: said, at, isError: true, isOld: isBefore(object, at) }];
  });
}

/** When an Event last happened. */
export function lastSeen({ body, createdAt = 0 }: KubeObject): number {
  return time(body, 'series.lastObservedTime') ?? time(body, 'lastTimestamp') ?? time(body, 'eventTime') ?? createdAt;
}

function ofEvents(view: View, object: KubeObject): Complaint[] {
  const namespace = object.namespace ?? 'default';
  const byObject = view.once(`warnings|${namespace}`, () => {
    const { items } = view.list({ type: 'events', namespace, fieldSelector: 'type=Warning' });
    return groupBy(
      items.filter(({ body }) => text(body, 'type') === 'Warning' && !OWN_REPORTS.includes(text(body, 'reason') ?? '')),
      ({ body }) => text(body, 'involvedObject.uid') ?? '',
    );
  });
  return (byObject.get(object.uid) ?? []).map((event) => ({
    source: `Warning ${text(event.body, 'reason') ?? ''}`.trim(),
    text: text(event.body, 'message') ?? '',
    at: lastSeen(event),
    isError: true,
    isOld: isBefore(object, lastSeen(event)),
  }));
}

/** All that is not plainly healthy in an object's status and Events. */
export function complaintsIn(view: View, object: KubeObject): Complaint[] {
  if (object.deletedAt === undefined || object.type === 'namespaces') return [];
  const conditions = objects(object.body, 'status.conditions[]').flatMap((entry) => ofCondition(object, entry));
  return [
    // Kubernetes' own conditions tell of its own controllers, such as that a pod which is ending is not ready.
    ...conditions.filter(({ isError }) => isError || isCustom(object.type)),
    ...ofFields(object, object.body?.status, 'status', 0),
    ...ofEvents(view, object),
  ];
}

/** Newest first, each with its age. */
export function quoted(view: View, complaints: readonly Complaint[]): string[] {
  const rank = ({ isOld, isError }: Complaint): number => (isOld ? 2 : isError ? 0 : 1);
  const newestFirst = (a: Complaint, b: Complaint): number => (b.at ?? view.now) - (a.at ?? view.now);
  const distinct = uniqueBy([...complaints].sort(newestFirst), ({ text }) => text);
  return distinct
    .sort((a, b) => rank(a) - rank(b))
    .slice(0, MOST_QUOTED)
    .sort(newestFirst)
    .map(({ source, text, at, isOld }) => {
      const when = at === undefined ? '' : ` (${age(view.now - at)} ago${isOld ? ', before the deletion' : ''})`;
      return `${excerpt(source)}: ${excerpt(text)}${when}`;
    });
}

/** What a controller has said about an object that it cannot finish, in its own words. */
export function complaintsAbout(view: View, object: KubeObject): string[] {
  return quoted(view, complaintsIn(view, object));
}
