import type { Stake } from './abandoned.ts';
import type { JsonObject } from './json.ts';
import type { Ref, Target } from './ref.ts';

/** The stored form of a run. It is kept apart from Step, so that steps can change and old journals still open. */
export interface RunHeader {
  run: string;
  startedAt: string;
  command: string[];
  context?: string | undefined;
  server?: string | undefined;
  /** That of kube-system. Null if it could not be read, and missing in a journal of release 0.1.0. */
  clusterUid?: string | null | undefined;
}

export interface StepRecord {
  id: string;
  at: string;
  description: string;
  /** A change's `op`, or `open`, `close` or `clean`. */
  action: string;
  /** The object as it was before the step. It is not whole if only its metadata was read, or it is a Secret. */
  object?: { type: string; namespaced: boolean; manifest: JsonObject; isWhole: boolean } | undefined;
  finalizer?: string | undefined;
  mayLeak?: string[] | undefined;
  /** The same things, with what it takes to find each again, and whose work they were. */
  stakes?: Stake[] | undefined;
  controller?: string | undefined;
  /** What stays on purpose after a release. */
  kept?: { type: string; id: string; name: string; reason: string }[] | undefined;
  /** The dependents that go with a deleted object. Their content is not kept. */
  takes?: { uid: string; label: string; object?: Target | undefined }[] | undefined;
  /** The objects whose controllers a touch, an exemption or a revival let go on. Older journals lack the finalizers. */
  unblocks?: (Ref & { finalizers?: readonly string[] | undefined })[] | undefined;
  /** The removal only cleared a live controller's way, so there is no cleanup to resume. */
  clearsWay?: boolean | undefined;
  provider?: string | undefined;
  /** For whom the resource was removed, and the scope that held it. */
  subject?: string | undefined;
  scope?: string | undefined;
  scopeParts?: string[] | undefined;
  resource?: { type: string; id: string; name: string } | undefined;
}

export interface RunRecord extends RunHeader {
  /** `status` is missing if the run ended between the intent and the outcome. */
  steps: (StepRecord & { status?: string | undefined; reason?: string | undefined })[];
  /** Missing if it was killed, or is still going. */
  ending?: string | undefined;
}
