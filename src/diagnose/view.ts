import type { Change } from '../model/change.ts';
import type { CleanupName, Observation, Subject } from '../model/cleanup.ts';
import { cached } from '../model/collections.ts';
import type { IntentQuery } from '../model/consequence.ts';
import { gapsOf, type Listing, type Unseen } from '../model/fact.ts';
import type { FinalizerEntry } from '../model/finalizer.ts';
import { at } from '../model/json.ts';
import {
  type AccessQuery,
  type Answers,
  type FieldQuery,
  type ListQuery,
  type LogQuery,
  type Need,
  type NeedKind,
  needKey,
  type ObjectQuery,
  type SurveyQuery,
} from '../model/need.ts';
import type { KubeObject } from '../model/object.ts';
import { type ResourceType, splitApiVersion, splitTypeName, type Target, TYPES, type TypeName } from '../model/ref.ts';
import type { RevivalRequest } from '../model/revival.ts';
import type { Snapshot } from '../model/snapshot.ts';

export interface RecordFinder {
  /** The objects that may carry a record of one kind of temporary change. On any other it means nothing. */
  find(view: View): readonly KubeObject[];
}

export interface DiagnoseOptions {
  /** Whether to try changes as server-side dry runs. */
  dryRuns: boolean;
  /** Whether to ask clouds and brokers. */
  providers: boolean;
  /** The only cleanups that may be used. Left out, any may. */
  cleanups?: readonly string[] | undefined;
  /** The user may abandon a finalizer on this observation, however new the deletion is. */
  mayAbandon?: boolean | undefined;
  /** Whether to read the logs of controllers. */
  logs?: boolean | undefined;
  /** Whether to ask the API server what a controller may do. */
  accessReviews?: boolean | undefined;
  /** The deletions have not begun, so nothing that a controller did or said is about them. */
  isForecast?: boolean | undefined;
  /** UIDs that get a dry run of their own, however many like objects there are. */
  alwaysProbe?: ReadonlySet<string> | undefined;
  /** Rows that come before the built-in catalog's. */
  catalog?: readonly FinalizerEntry[] | undefined;
  /** What tells whether a Node's machine has ended, by the scheme of its providerID. */
  machines?: ReadonlyMap<string, CleanupName> | undefined;
  /** Where the records of temporary changes are, by their `via`. */
  temporaryKinds?: Readonly<Record<string, RecordFinder>> | undefined;
  /** Whether to list every type that can hold one, though nothing points to any. */
  seeksRecords?: boolean | undefined;
  /** The controller that the user wants brought back. */
  revival?: RevivalRequest | undefined;
  /** The user has allowed data to go where no policy is left to say so. */
  includeData?: boolean | undefined;
}

const BUILT_IN_GROUP =
  /^(|apps|autoscaling|batch|policy|(networking|storage|apiextensions|apiregistration|admissionregistration|coordination|rbac\.authorization)\.k8s\.io)$/;

const PENDING: Unseen = { resource: '', reason: 'pending' };
const PENDING_LISTING: Listing = { items: [], gaps: [PENDING] };
const PENDING_FACT = { state: 'unknown', gap: PENDING } as const;

const PENDING_OBSERVATION: Observation = { state: 'unknown', reason: '', gap: PENDING };

export function isPending(gaps: readonly Unseen[]): boolean {
  return gaps.some(({ reason }) => reason === 'pending');
}

/**
 * A snapshot as the rules read it. What is not in it yet reads as unknown and is noted as a need,
 * so a rule is plain code that runs again once the answer is in.
 */
export class View {
  readonly needs: Map<string, Need>;
  /** Every gap that a rule ran into. */
  readonly gaps: Set<Unseen>;
  readonly snapshot: Snapshot;
  readonly options: DiagnoseOptions;
  readonly #memo = new Map<string, unknown>();
  #main: View = this;

  /** A view that is made from a `parent` notes its needs and gaps there. */
  constructor(snapshot: Snapshot, options: DiagnoseOptions, parent?: Pick<View, 'needs' | 'gaps'>) {
    this.needs = parent?.needs ?? new Map();
    this.gaps = parent?.gaps ?? new Set();
    this.snapshot = snapshot;
    this.options = options;
  }

  get now(): number {
    return this.snapshot.now;
  }

  /** For reads that only add to an explanation: what they cannot see is no gap in the answer. A forecast weighs it apart. */
  get aside(): View {
    if (this.#main !== this) return this;
    return this.once('aside', () => {
      const view = this.copy();
      view.#main = this;
      return view;
    });
  }

  /** The view that this one is aside from, or itself. */
  get main(): View {
    return this.#main;
  }

  /** The cluster as it is, where this view is of a cluster to come. */
  get present(): View {
    return this;
  }

  /** One that keeps its gaps to itself. */
  protected copy(): View {
    return new View(this.snapshot, this.options, { needs: this.needs, gaps: new Set() });
  }

  type(name: TypeName): ResourceType | undefined {
    return this.snapshot.discovery.types.get(name);
  }

  /** Kubernetes' own clients also know a kind all in lower case. */
  typeOfKind(group: string, kind: string): ResourceType | undefined {
    const byKind = this.once(
      'kinds',
      () =>
        new Map(
          [...this.snapshot.discovery.types.values()].flatMap((type) =>
            [type.kind, type.kind.toLowerCase()].map(
              (one) => [`${splitTypeName(type.name).group}/${one}`, type] as const,
            ),
          ),
        ),
    );
    return byKind.get(`${group}/${kind}`);
  }

  list(query: ListQuery): Listing {
    return this.#noting(this.#ask({ kind: 'list', query }) ?? PENDING_LISTING, ({ gaps }) => gaps);
  }

  /** Its gaps are not noted, since the caller may get around them. */
  survey(query: SurveyQuery): Listing {
    return this.#ask({ kind: 'survey', query }) ?? PENDING_LISTING;
  }

  object({ type, namespace, name, apiVersion }: ObjectQuery): Answers['object'] {
    const version = apiVersion === this.type(type)?.apiVersion ? undefined : apiVersion;
    return this.#noting(
      this.#ask({ kind: 'object', query: { type, namespace, name, apiVersion: version } }) ?? PENDING_FACT,
      gapsOf,
    );
  }

  hasField(query: FieldQuery): Answers['field'] {
    return this.#ask({ kind: 'field', query }) ?? PENDING_FACT;
  }

  /** The APIService of a group and version. */
  apiService(apiVersion: string): { found: KubeObject | undefined; gaps: readonly Unseen[] } {
    return this.once(`api-service|${apiVersion}`, () => {
      const { group, version } = splitApiVersion(apiVersion);
      const { items, gaps } = this.list({ type: TYPES.apiServices });
      return { found: items.find(({ name }) => name === `${version}.${group}`), gaps };
    });
  }

  /** An aggregated API server may ignore `dryRun` and make the change. Undefined until that is known. */
  honoursDryRun({ apiVersion }: KubeObject): boolean | undefined {
    if (BUILT_IN_GROUP.test(splitApiVersion(apiVersion).group)) return true;
    const { found, gaps } = this.apiService(apiVersion);
    return isPending(gaps) ? undefined : found !== undefined && !at(found.body, 'spec.service');
  }

  /** Every dry run is asked for here. An API that may ignore `dryRun` gets only the patch that changes nothing. */
  probe(change: Change): Answers['probe'] {
    const isSafe = change.op === 'touch' || this.honoursDryRun(change.object);
    if (isSafe === undefined) return PENDING_FACT;
    if (!isSafe) return { state: 'unknown', gap: { resource: `dry run of ${change.object.type}`, reason: 'excluded' } };
    return this.#ask({ kind: 'probe', query: change }) ?? PENDING_FACT;
  }

  log(query: LogQuery): Answers['log'] {
    return this.#ask({ kind: 'log', query }) ?? PENDING_FACT;
  }

  access(query: AccessQuery): Answers['access'] {
    return this.#ask({ kind: 'access', query }) ?? PENDING_FACT;
  }

  /** The kinds and names in Helm's record of a release. Its gap is not noted. */
  release({ type, namespace, name }: Target): Answers['release'] {
    return this.#ask({ kind: 'release', query: { type, namespace, name } }) ?? PENDING_FACT;
  }

  intent(query: IntentQuery): Answers['intent'] {
    return this.#ask({ kind: 'intent', query }) ?? PENDING_FACT;
  }

  observation(subject: Subject): Observation {
    return this.#noting(this.#ask({ kind: 'observation', query: subject }) ?? PENDING_OBSERVATION, (answer) =>
      answer.state === 'unknown' && answer.gap ? [answer.gap] : [],
    );
  }

  /** Works something out once for this pass, however many objects ask. */
  once<T>(key: string, compute: () => T): T {
    return cached(this.#memo, key, compute) as T;
  }

  #ask<K extends NeedKind>(need: Need<K>): Answers[K] | undefined {
    const answer = this.snapshot.get(need);
    if (!answer) this.needs.set(needKey(need), need as Need);
    return answer;
  }

  #noting<T>(answer: T, gapsIn: (answer: T) => readonly Unseen[]): T {
    for (const gap of gapsIn(answer)) this.gaps.add(gap);
    return answer;
  }
}
