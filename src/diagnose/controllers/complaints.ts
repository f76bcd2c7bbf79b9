import { groupBy, unique } from '../../model/collections.ts';
import { type JsonObject, objects, text, time } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import { redactQuote } from '../../model/redaction.ts';
import type { View } from '../view.ts';

const TROUBLE = /error|fail|block|stall|cannot|unable|denied|forbidden|timeout|not ?found/i;
/** What closeout's own loops say about an object is not its controller's word. */
const OWN_REPORTS = ['DeletionStuck', 'FinishRefused', 'FinishCapReached', 'SweepRefused'];
const MOST_QUOTED = 3;

function isTrouble(condition: JsonObject): boolean {
  const status = text(condition, 'status');
  if (TROUBLE.test(text(condition, 'type') ?? '')) return status !== 'False';
  return status === 'False' && TROUBLE.test(`${text(condition, 'reason')} ${text(condition, 'message')}`);
}

function lastSeen({ body, createdAt }: KubeObject): number {
  return (
    time(body, 'series.lastObservedTime') ?? time(body, 'lastTimestamp') ?? time(body, 'eventTime') ?? createdAt ?? 0
  );
}

function warningsFor(view: View, object: KubeObject): KubeObject[] {
  const namespace = object.namespace ?? 'default';
  const byObject = view.once(`warnings|${namespace}`, () => {
    const { items } = view.list({ type: 'events', namespace, fieldSelector: 'type=Warning' });
    return groupBy(
      items.filter(({ body }) => text(body, 'type') === 'Warning' && !OWN_REPORTS.includes(text(body, 'reason') ?? '')),
      ({ body }) => text(body, 'involvedObject.uid') ?? '',
    );
  });
  return (byObject.get(object.uid) ?? [])
    .filter((event) => lastSeen(event) >= (object.deletedAt ?? 0))
    .sort((a, b) => lastSeen(b) - lastSeen(a));
}

/** What a controller has said about an object that it cannot finish, in its own words. */
export function complaintsAbout(view: View, object: KubeObject): string[] {
  if (object.deletedAt === undefined || object.type === 'namespaces') return [];
  const said = (entry: unknown): string =>
    redactQuote([text(entry, 'reason'), text(entry, 'message')].filter(Boolean).join(': ')).slice(0, 500);
  const detachError = text(object.body, 'status.detachError.message');
  return unique([
    ...objects(object.body, 'status.conditions[]')
      .filter(isTrouble)
      .map((entry) => `condition ${text(entry, 'type')}: ${said(entry)}`),
    ...(detachError ? [`detach error: ${redactQuote(detachError)}`] : []),
    ...warningsFor(view, object).map(({ body }) => `Warning ${said(body)}`),
  ]).slice(0, MOST_QUOTED);
}
