import type { Advice } from './advice.ts';
import { indexBy, type NonEmpty } from './collections.ts';
import type { Unseen } from './fact.ts';
import type { JsonObject, TextMap } from './json.ts';
import type { KubeObject, WholeObject } from './object.ts';
import type { Ref } from './ref.ts';
import type { ProvenScope } from './scope.ts';

/** A provider's name and one of its cleanups: `aws/volume`. */
export type CleanupName = `${string}/${string}`;

/** The cleanup of a user's row that names programs. */
export const PROGRAM_CLEANUP: CleanupName = 'program/catalog';

/** Stands in for a finalizer when a cleanup is asked whether a Node's machine has ended. */
export const MACHINE = 'machine';

interface AnySubject {
  cleanup: CleanupName;
  /** The user has allowed data to go, whatever any policy says. */
  includeData?: boolean | undefined;
}

/** A later object of a subject's name, or a later `--abandon`, may have meant to keep the same resources. */
interface Superseded {
  by: 'namesake' | 'abandon';
  /** The run whose journal shows that. */
  run?: string | undefined;
  /** The later object was there at the last read. */
  exists?: boolean | undefined;
}

/** One finalizer on one object. */
export interface ObjectSubject extends AnySubject {
  object: WholeObject;
  finalizer: string;
  /** The finalizer went before its cleanup was done. `object` is the last copy seen, and authorises nothing. */
  isReleased?: boolean | undefined;
  superseded?: Superseded | undefined;
  /** The name of the scope in which an earlier run began it. */
  begunIn?: string | undefined;
}

/** All that a sweep covers. */
export interface SweepSubject extends AnySubject {
  object?: undefined;
  sweep: JsonObject;
}

/** Whose outside resources are meant. */
export type Subject = ObjectSubject | SweepSubject;

/** The sweep that lists this cluster's resources whose object no longer exists. */
export type OrphanSweep = {
  /** In milliseconds. What is younger may still be in creation, and is spared. */
  olderThan: number;
  /** Ids or names. Only these are meant, and among them data too. Empty means all but data. */
  only: string[];
};

export function providerOf({ cleanup }: Pick<Subject, 'cleanup'>): string {
  return cleanup.slice(0, cleanup.indexOf('/'));
}

/** Snapshots and journals store this. */
export function subjectKey(subject: Subject): string {
  const what = subject.object ? `${subject.object.uid}:${subject.finalizer}` : JSON.stringify(subject.sweep);
  return `${providerOf(subject)}:${what}`;
}

/** One thing outside the cluster that a subject is answerable for. */
export interface ExternalResource {
  /** As people say it: `load balancer`. */
  type: string;
  /** Unique within the provider, and the same on every observation. */
  id: string;
  name: string;
  /** What removing it is called: `delete`, `revoke`, `detach`. */
  verb: string;
  /** The ids of resources that must be gone first. */
  after: string[];
  /** What shows that it is the subject's, as one text. It goes only if this reads the same just before. */
  marks: string;
  /** What the provider needs to find it again. Snapshots store it, so never a secret. */
  locator: TextMap;
  /** Resources that work only together share this. A claim on one keeps them all. */
  group?: string | undefined;
  isData?: boolean | undefined;
  /** Why it must stay. */
  kept?: string | undefined;
  /** It is kept only as closeout cannot remove it. Its controller can, so it blocks nothing while that runs. */
  needsController?: boolean | undefined;
  /** It stands in the way of the subject's controller, so it is cleared even while that runs. */
  obstacle?: boolean | undefined;
  /** It is a workload of the cluster, and what is owed is this change of its replicas. Dependents go before it. */
  scale?: { target: Ref; from: number; to: number } | undefined;
  createdAt?: number | undefined;
  /** The object that it was made for, as its marks say: `Ingress shop/web`. */
  madeFor?: string | undefined;
}

/** What has to wait for a resource that stays is never deleted, so it is kept too, for the same reason. */
export function withFollowersKept(resources: ExternalResource[]): ExternalResource[] {
  const followers = indexBy(resources, ({ after }) => after);
  const keptBy = new Map(resources.flatMap((resource) => (resource.kept ? [[resource.id, resource]] : [])));
  // The loop also visits the entries that it adds.
  for (const [id, first] of keptBy)
    for (const follower of followers(id)) if (!keptBy.has(follower.id)) keptBy.set(follower.id, first);
  return resources.map((resource) => {
    const first = keptBy.get(resource.id);
    return first ? { ...resource, kept: first.kept, needsController: first.needsController } : resource;
  });
}

export type Spared = Pick<ExternalResource, 'type' | 'id' | 'name' | 'createdAt' | 'madeFor'> & { reason: string };

/** What any answer may add. */
export interface Notes {
  /** Ways to an answer, or past what is kept. */
  advice?: Advice[] | undefined;
  /** What stays on purpose, such as data. It is listed, and holds nothing up. */
  spared?: Spared[] | undefined;
  /** What holds once nothing is owed, if that is not that resources are gone: `deployment/web has 2 replicas`. */
  proof?: string | undefined;
  /** Shown with the plan. */
  warnings?: string[] | undefined;
  /** Objects in the cluster that the controller would have deleted too. They go after the resources, and before the release. */
  dependents?: Ref[] | undefined;
  /** They are mere records, so one that may not be deleted holds nothing up. */
  areDependentsOptional?: boolean | undefined;
  /** Goes on the object before the resource `before` is removed, to tell a later run where that was. */
  scopeAnnotation?: { key: string; value: string; before: string } | undefined;
  /** The controller has failed for good and will not try again, so closeout may act even while it runs. */
  isControllerDone?: boolean | undefined;
}

export type Absence = 'list' | 'lookup' | 'reply' | 'never-created';

/**
 * What is left for one subject. A cleanup answers with the scope in which it looked. Only the gate
 * turns that into a proven one, and plans take no other.
 */
export type Observation<S = ProvenScope> = Notes &
  (
    | {
        state: 'found';
        scope: S;
        resources: NonEmpty<ExternalResource>;
        /** The objects that would claim what is to go, were they not being deleted too. The gate finds them. */
        sharers?: KubeObject[] | undefined;
      }
    | { state: 'gone'; scope: S; by: Absence }
    /** The object's own policy keeps what `spared` lists. */
    | { state: 'retained'; policy: string }
    | {
        state: 'unknown';
        reason: string;
        scope?: S | undefined;
        /** What the cleanup needs and cannot find, by name: `Secret brokers/auth`. */
        missing?: string[] | undefined;
        /** The read that failed, if one did. */
        gap?: Unseen | undefined;
      }
  );

export function resourcesOf(observation: Observation | undefined): ExternalResource[] {
  return observation?.state === 'found' ? observation.resources : [];
}

export function sharersIn(observation: Observation | undefined): KubeObject[] {
  return (observation?.state === 'found' && observation.sharers) || [];
}

export function scopeOf(observation: Observation | undefined): ProvenScope | undefined {
  return observation?.state === 'found' || observation?.state === 'gone' ? observation.scope : undefined;
}

/** For an observation that is `retained` or `gone`. */
export function whyNothingIsOwed(observation: Observation | undefined): string {
  if (observation?.state === 'retained') return observation.policy;
  const what = observation?.spared?.length ? 'nothing remains to delete' : 'none of its resources remain';
  return observation?.proof ?? `${what} in ${scopeOf(observation)?.name}`;
}

export function failedRead(provider: string, gap: Unseen): Extract<Observation<never>, { state: 'unknown' }> {
  return { state: 'unknown', reason: `${provider} could not be checked: ${gap.detail ?? gap.reason}`, gap };
}
