import type { Stake } from './abandoned.ts';
import type { Advice } from './advice.ts';
import { type Change, TOUCHED, type Verdict } from './change.ts';
import type { ExternalResource, ObjectSubject, Spared, Subject } from './cleanup.ts';
import type { Collected } from './diagnosis.ts';
import type { Unseen } from './fact.ts';
import type { Controller } from './finalizer.ts';
import type { KubeObject } from './object.ts';
import type { Ref, Target } from './ref.ts';
import type { ProvenScope } from './scope.ts';
import type { Bypass, TemporaryChange } from './temporary-change.ts';

/** How long a running controller gets for a new deletion, unless something was cleared for it. */
export const USUAL_PATIENCE = 10_000;

export type Action =
  /** `mayLeak` is set when a finalizer is abandoned. */
  | { do: 'change'; change: Change; because: string; mayLeak?: string[] | undefined }
  /** Makes a temporary change. `details` are shown under it, such as the rights that it grants. */
  | {
      do: 'open';
      blocker: KubeObject;
      bypass: Bypass;
      objects: Ref[];
      reach: string;
      details?: string[] | undefined;
      rescue?: Ref;
    }
  /** Restores one. Journals store both words. */
  | { do: 'close'; temporary: TemporaryChange }
  /** Removes one outside resource. `group` is the resource, and those that stay or go with it. */
  | { do: 'clean'; subject: Subject; scope: ProvenScope; resource: ExternalResource; group: ExternalResource[] };

/** The pending deletion that calls for a change to another object. */
export interface Grounds {
  object: KubeObject;
  finalizer: string;
  /** The object has lost the finalizer, or has gone. */
  isReleased?: boolean | undefined;
}

/** A cleanup's subject, or an owner whose dependents the garbage collector would take. */
type AnyGrounds = ObjectSubject | (Grounds & { cleanup?: undefined });

export interface Step {
  /** The same for the same work on every observation. */
  id: string;
  action: Action;
  /** The UIDs of the objects that it is done for. */
  serves: string[];
  /** Steps of the same plan that come first. A step runs only once an observation no longer plans them. */
  after: string[];
  /** Its object is not being deleted yet, so it is shown and agreed to now, and run when it is. */
  later?: boolean | undefined;
  /** If it cannot be done, the steps after it go ahead. */
  isOptional?: boolean | undefined;
  /** It takes this controller's place, which must still be gone at the last moment. */
  insteadOf?: Controller | undefined;
  /** It makes this controller try again, which must still be meant to stay at the last moment. */
  prompts?: Controller | undefined;
  /** It only clears a live controller's way, and begins no cleanup. */
  clearsWay?: boolean | undefined;
  /** It takes the place of this Node's kubelet, which must still be silent at the last moment. */
  silentNode?: string | undefined;
  /** It takes Helm's place in an uninstall, whose record must still be the latest, and unchanged, at the last moment. */
  helmRecord?: KubeObject | undefined;
  /** What was seen to use the object that it deletes. Any other user stops it, as does another failed list. */
  knownUsers?: KnownUsers | undefined;
  /** It deletes an object whose keep policy must still be in force, and a finalizer can be part of that. */
  isKept?: boolean | undefined;
  /** What Kubernetes deletes because of it: dependents, or what is stranded in a namespace that it makes. */
  takes?: readonly Ref[] | undefined;
  /** The data that Kubernetes then deletes, as the plan words it. Agreeing to the step covers no other. */
  dataAtStake?: readonly string[] | undefined;
  /** The objects whose controllers it lets go on, or makes try again. */
  unblocks?: readonly KubeObject[] | undefined;
  /** The outside resources that stay on purpose after this release. */
  leaves?: readonly Spared[] | undefined;
  /** It releases what a policy keeps. That may be another object's, and must still hold at the last moment. */
  retained?: ObjectSubject | undefined;
  /** All that its `mayLeak` says, in a form that a later run can check, and whose work that was. */
  abandons?: { stakes: Stake[]; controller?: string | undefined } | undefined;
  /** It is part of this object's rescue, which must still be ready for it at the last moment. */
  rescues?: Target | undefined;
  /** A rescue's release that races a running controller. The saved copy then notes that the release won. */
  isNoted?: boolean | undefined;
  grounds?: AnyGrounds | undefined;
  /** The user wants it even if the deletion that calls for it came from a CRD's. */
  despiteUninstall?: boolean | undefined;
}

export type Outcome =
  /** `followUps` are for the end of the run. */
  | { status: 'done'; note?: string | undefined; followUps?: Advice[] | undefined }
  /** Under way, or held by something that should pass. */
  | { status: 'wait'; reason: string; delay?: number | undefined }
  /** It failed, and may work on another observation. It `mayHaveWorked` if only the reply may have been lost. */
  | { status: 'retry'; reason: string; mayHaveWorked?: boolean | undefined }
  | { status: 'refused'; reason: string; advice?: Advice[] | undefined };

/** What the user has allowed beyond the safe default. */
export interface Consent {
  abandon: readonly string[];
  takeOver: readonly string[];
  /** Live webhook configurations and policies, as TYPE/NAME. */
  exempt?: readonly string[] | undefined;
  /** The UIDs of the objects that this run has touched. Left out, it may touch none. */
  touched?: ReadonlySet<string> | undefined;
  /** What the user has told closeout to delete. */
  deleted?: readonly Ref[] | undefined;
  /** Answers to questions, each of which holds only for the objects that it was asked about. */
  granted?: readonly { flag: ConsentRequest['flag']; name: string; uids: ReadonlySet<string> }[];
}

export interface ConsentRequest {
  flag: 'abandon' | 'takeOver' | 'exempt';
  name: string;
  /** What is put at risk. */
  risk: string;
  /** The things themselves, by id or name. */
  stakes?: readonly string[] | undefined;
  /** What the garbage collector then deletes. */
  collected?: Omit<Collected, 'objects'> | undefined;
  /** All that would stay, for the question. */
  stays?: readonly string[] | undefined;
}

export interface Refusal {
  object?: Ref | undefined;
  reason: string;
  /** What would make closeout go ahead. */
  consent?: ConsentRequest | undefined;
  advice?: Advice[] | undefined;
  /** The failed reads that are its whole reason. */
  gaps?: readonly Unseen[] | undefined;
  /** A controller may yet end it. This is when the deletion reached that controller. */
  mayEndSince?: number | undefined;
}

export interface Plan {
  steps: Step[];
  refusals: Refusal[];
  /** What will end by itself. */
  waits: { object: Ref; reason: string }[];
  /** Where the cleanups looked, and why there. */
  scopes: ProvenScope[];
  warnings: string[];
  /** What is left for the user once the deletion has ended. */
  followUps: Advice[];
}

/** What the user agrees to with a step. If it gains a term, as when a reclaim policy changes, they are asked again. */
export function termsOf({ id, dataAtStake = [] }: Pick<Step, 'id' | 'dataAtStake'>): string[] {
  return [id, ...dataAtStake];
}

/** The finalizer that a step takes from an object's metadata. */
export function releasedBy({ action }: Step): string | undefined {
  return action.do === 'change' && action.change.op === 'release' ? action.change.finalizer : undefined;
}

/** What stays after a step, as the journal and the JSON give it. */
export function keptBy({
  leaves,
}: Pick<Step, 'leaves'>): Pick<Spared, 'type' | 'id' | 'name' | 'reason'>[] | undefined {
  return leaves?.length ? leaves.map(({ type, id, name, reason }) => ({ type, id, name, reason })) : undefined;
}

/** Whether it removes an outside resource, deletes a dependent or scales a workload. */
export function isDestructive({ action, grounds }: Step): boolean {
  if (action.do !== 'change') return action.do === 'clean';
  return ['delete', 'scale'].includes(action.change.op) && grounds !== undefined;
}

export function isTouch({ action }: Step): boolean {
  return action.do === 'change' && action.change.op === 'annotate' && action.change.key === TOUCHED;
}

/** The note of a step that found nothing left to do. */
export const ALREADY_GONE = 'already gone';

export function outcomeOf(verdict: Verdict): Outcome {
  if (verdict.kind === 'accepted') return { status: 'done' };
  if (verdict.kind === 'gone') return { status: 'done', note: ALREADY_GONE };
  if (verdict.kind === 'unavailable' || verdict.kind === 'other')
    return { status: 'retry', reason: verdict.message, mayHaveWorked: true };
  // The next observation finds the reason for the others, and may have a remedy.
  return { status: verdict.kind === 'forbidden' ? 'refused' : 'retry', reason: verdict.message };
}

/** An object's users as an observation saw them, and what it could not list. */
export interface KnownUsers {
  uids: string[];
  gaps: readonly Unseen[];
}
