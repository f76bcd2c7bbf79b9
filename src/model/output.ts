// What programs see, from `-o json` and from the library. Fields may be added, and none may change or go.
// The JSON Schemas are generated from this file, so it imports nothing.

export interface ObjectOutput {
  apiVersion: string;
  kind: string;
  namespace?: string;
  name: string;
  /** Missing if the input had none. */
  uid?: string;
}

export interface AdviceOutput {
  purpose: string;
  /** Quoted for a POSIX shell. */
  command?: string;
}

/** Something that could not be looked at. */
export interface UnseenOutput {
  resource: string;
  namespace?: string;
  /** `forbidden`, `unavailable`, `conversion-failed`, `unreadable`, `failed`, `excluded` or `not-in-file`. */
  reason: string;
  detail?: string;
}

export interface CauseOutput {
  /** Later releases may add codes. */
  code: string;
  object: ObjectOutput;
  finalizer?: string;
  summary: string;
  evidence: string[];
  /** False for a likely cause from a partial view. */
  confirmed: boolean;
  advice: AdviceOutput[];
}

/** Something outside the cluster. */
export interface ResourceOutput {
  place: string;
  type: string;
  id: string;
  name: string;
}

/** A temporary change that a run has made, and not restored. `guard` is the object that it changed. */
export interface OpenGuardOutput {
  guard: ObjectOutput;
  webhook?: string;
  run: string;
  expires?: string;
  /** The object whose rescue it shields. Only `rescue` for that object restores it. */
  rescue?: ObjectOutput;
}

/** From `scan` and `why`. */
export interface DiagnosisOutput {
  schemaVersion: 1;
  stuck: {
    object: ObjectOutput;
    deletionTimestamp?: string;
    waitsFor: ObjectOutput[];
    /** All root causes, through whatever it waits for. */
    causes: CauseOutput[];
    /** From `why`, if it holds data and is healthy or in use: how to take the deletion back. */
    rescue?: AdviceOutput;
  }[];
  /** What is known of an object that is not stuck, such as why it was deleted. */
  notes?: CauseOutput[];
  /** Deletions that `scan` left out, as they have not lasted long enough. */
  tooRecent?: ObjectOutput[];
  /** What stripping the finalizers would leave. `scan` does not look. */
  wouldLeak: ResourceOutput[];
  openGuards: OpenGuardOutput[];
  unseen: UnseenOutput[];
}

/** From `scan --all-contexts`. */
export interface FleetOutput {
  schemaVersion: 1;
  contexts: { context: string; diagnosis?: DiagnosisOutput; error?: string }[];
}

export interface StepOutput {
  /** Stands for the same work on every observation of one release. */
  id: string;
  action: string;
  description: string;
  /** The ids of the steps that come first. */
  after: string[];
  object?: ObjectOutput;
  resource?: { provider: string; type: string; id: string };
  /** For a revival: the images that it runs, or the rights that it grants. */
  details?: string[];
  /** What an abandoned finalizer may leave. */
  mayLeak?: string[];
  /** The data that Kubernetes deletes because of it, with what becomes of each disk. */
  dataAtStake?: string[];
  /** What stays on purpose after a release. */
  kept?: { type: string; id: string; name: string; reason: string }[];
  status: 'planned' | 'done' | 'wait' | 'retry' | 'refused';
  reason?: string;
}

/** What controllers destroy beyond a deletion, because one of its objects goes. It includes what follows in turn. */
export interface ConsequenceOutput {
  object: ObjectOutput;
  finalizer: string;
  controller: string;
  /** False where the lists are what the object is known to own, and what its cleanup does is unknown. */
  known: boolean;
  objects: ObjectOutput[];
  resources: { type: string; id: string; name: string }[];
  /** The volumes and snapshot contents whose data goes. */
  volumes: ObjectOutput[];
  /** What has no name or id in this cluster. */
  unnamed: string[];
  /** Why the lists may be wrong. */
  doubts: string[];
  /** Because of this one, `delete` takes `--managed`. */
  needsManaged: boolean;
}

/** From every command that changes things, and from its dry run. */
export interface ResultOutput {
  schemaVersion: 1;
  /** The last observation showed every goal reached. */
  complete: boolean;
  ending: 'settled' | 'not-approved' | 'timed-out' | 'interrupted';
  /** Its id in the journal, if it wrote anything. */
  run?: string;
  steps: StepOutput[];
  refusals: { reason: string; objects: ObjectOutput[]; advice: AdviceOutput[] }[];
  remaining: ObjectOutput[];
  /** Outside resources that stay on purpose. */
  kept: { type: string; id: string; name: string; reason: string }[];
  /** For `delete`. What `--managed=keep` prevents is left out. */
  consequences?: ConsequenceOutput[];
  /** For `undo`: what cannot be undone. */
  irreversible?: string[];
  warnings: string[];
  followUps: AdviceOutput[];
  unseen: UnseenOutput[];
}

/** From `check`. */
export interface CheckOutput {
  schemaVersion: 1;
  harmless: boolean;
  objectCount: number;
  findings: {
    kind: 'hang' | 'breakage' | 'leak' | 'note';
    code: string;
    summary: string;
    evidence: string[];
    /** The right order avoids it. */
    byOrder: boolean;
    objects: ObjectOutput[];
  }[];
  consequences?: ConsequenceOutput[];
  order: { reason: string; delete: ObjectOutput[]; await: ObjectOutput[] }[];
  unseen: UnseenOutput[];
}

/** From `orphans` without `--delete`. */
export interface OrphansOutput {
  schemaVersion: 1;
  orphans: {
    code: string;
    object?: ObjectOutput;
    resource?: ResourceOutput;
    createdAt?: string;
    reason: string;
    /** Why `--delete` leaves it. */
    kept?: string;
    /** The release or operator that it came from. */
    leftBy?: string;
  }[];
  /** What earlier runs abandoned, by this user's journal. It sets no exit status, and `--delete` takes none of it. */
  abandoned?: {
    /** For `--dismiss`. */
    id: string;
    run: string;
    at: string;
    object: ObjectOutput;
    finalizer?: string;
    leftBy?: string;
    items: {
      text: string;
      /** A read has just shown it. Otherwise nothing could tell. */
      exists: boolean;
      object?: { type: string; namespace?: string; name: string; uid?: string };
      resource?: ResourceOutput;
    }[];
    notes: string[];
  }[];
  /** Why `abandoned` may be wrong. */
  journalProblems?: string[];
  openGuards: OpenGuardOutput[];
  /** Why a cloud could not be judged. */
  doubts: string[];
  unseen: UnseenOutput[];
}

/** From `history`. */
export interface HistoryOutput {
  schemaVersion: 1;
  runs: {
    run: string;
    startedAt: string;
    command: string[];
    context?: string;
    server?: string;
    ending: string;
    steps: {
      at: string;
      action: string;
      description: string;
      finalizer?: string;
      mayLeak?: string[];
      /** What stays on purpose after a release. */
      kept?: { type: string; id: string; name: string; reason: string }[];
      resource?: { type: string; id: string; name: string };
      /** `unknown` if the run ended between the intent and the outcome. */
      status: string;
      reason?: string;
    }[];
  }[];
}

/** From `sweep gcp` without `--cluster-uid`. */
export interface ClustersOutput {
  schemaVersion: 1;
  project: string;
  clusters: { clusterUid: string; negs: number; endpoints: number; zones: string[]; services: string[] }[];
}
