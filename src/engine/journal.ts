import { randomBytes } from 'node:crypto';
import { providerOf, subjectKey } from '../model/cleanup.ts';
import { describeAction, sentence } from '../model/describe.ts';
import type { RunHeader, StepRecord } from '../model/journal-record.ts';
import type { KubeObject } from '../model/object.ts';
import {
  isAlwaysRedacted,
  redactAnnotations,
  redactEntry,
  redactQuote,
  withoutSecretValues,
} from '../model/redaction.ts';
import { placedLabel, refOf } from '../model/ref.ts';
import { keptBy, type Outcome, type Step } from '../model/step.ts';

export const JOURNAL_FORMAT = 1;

/** Where a journal's lines go. */
export interface JournalSink {
  write(entry: object): void;
  /** Resolves once all that was written would survive a crash. */
  flush(): Promise<void>;
  close(): void;
}

/** It sorts by time, and is fit for a file name and an annotation key. */
export function newRunId(): string {
  const time = new Date()
    .toISOString()
    .replace(/[-:]|\..*/g, '')
    .replace('T', '-');
  return `${time}-${randomBytes(3).toString('hex')}`;
}

function saved(object: KubeObject): StepRecord['object'] {
  const { type, apiVersion, kind, name, namespace, uid, labels, annotations, finalizers } = object;
  // Helm's record holds the user's values, in a ConfigMap too.
  const body = type === 'configmaps' && labels.owner === 'helm' ? undefined : object.body;
  const isWhole = body !== undefined && !isAlwaysRedacted(type);
  // An object that a step is to create was never read, so a Secret still has its values here.
  const marks = Object.entries(redactAnnotations(type, annotations)).map(([key, value]) => [key, redactQuote(value)]);
  const metadata = { name, namespace, uid, labels, annotations: Object.fromEntries(marks), finalizers };
  const manifest = isWhole ? body : { ...withoutSecretValues(type, body ?? {}), apiVersion, kind, metadata };
  return { type, namespaced: namespace !== undefined, manifest, isWhole };
}

function recordOf({ id, action, takes, leaves, abandons, unblocks, clearsWay }: Step): StepRecord {
  const common = {
    id,
    at: new Date().toISOString(),
    description: sentence(describeAction(action)),
    action: action.do,
    unblocks: unblocks?.map((one) => ({ ...refOf(one), finalizers: one.finalizers })),
  };
  const taken = takes?.length
    ? takes.map((one) => ({
        uid: one.uid,
        label: placedLabel(one),
        object: { type: one.type, namespace: one.namespace, name: one.name },
      }))
    : undefined;
  switch (action.do) {
    case 'change': {
      const { change, mayLeak } = action;
      return {
        ...common,
        action: change.op,
        object: saved(change.object),
        finalizer: 'finalizer' in change ? change.finalizer : undefined,
        mayLeak,
        kept: keptBy({ leaves }),
        ...abandons,
        takes: taken,
      };
    }
    case 'open':
      return { ...common, object: saved(action.blocker), takes: taken };
    case 'close':
      return common;
    case 'clean': {
      const { subject, scope, resource } = action;
      const owed = subject.object && { object: saved(subject.object), finalizer: subject.finalizer };
      return {
        ...common,
        ...owed,
        clearsWay,
        provider: providerOf(subject),
        subject: subjectKey(subject),
        scope: scope.name,
        scopeParts: scope.parts,
        resource: { type: resource.type, id: resource.id, name: resource.name },
      };
    }
  }
}

export class Journal {
  readonly run: string;
  readonly #header: RunHeader;
  readonly #sink: JournalSink;
  /** A step that is asked again while it waits is written down once. */
  readonly #waiting = new Set<string>();
  #hasBegun = false;

  constructor(header: Omit<RunHeader, 'startedAt'>, sink: JournalSink) {
    this.run = header.run;
    this.#header = { ...header, startedAt: new Date().toISOString() };
    this.#sink = sink;
  }

  /** Before the first step. */
  setCluster(clusterUid: RunHeader['clusterUid']): void {
    this.#header.clusterUid = clusterUid;
  }

  /** The step may begin only once this has resolved. */
  async intend(step: Step): Promise<void> {
    if (this.#waiting.has(step.id)) return;
    if (!this.#hasBegun) this.#write({ entry: 'run', formatVersion: JOURNAL_FORMAT, ...this.#header });
    this.#hasBegun = true;
    this.#write({ entry: 'step', ...recordOf(step) });
    await this.#sink.flush();
  }

  conclude({ id }: Step, outcome: Outcome): void {
    if (outcome.status === 'wait' && this.#waiting.has(id)) return;
    if (outcome.status === 'wait') this.#waiting.add(id);
    else this.#waiting.delete(id);
    this.#afterTheFact({
      entry: 'outcome',
      id,
      status: outcome.status,
      reason: 'reason' in outcome ? outcome.reason : outcome.note,
    });
  }

  end(ending: string): void {
    if (this.#hasBegun) this.#afterTheFact({ entry: 'end', at: new Date().toISOString(), ending });
    this.#sink.close();
  }

  #write(entry: object): void {
    this.#sink.write(redactEntry(entry));
  }

  #afterTheFact(entry: object): void {
    try {
      this.#write(entry);
    } catch {
      // The step stands in the journal with no outcome, as after a kill. The next intent reports the fault.
    }
  }
}
