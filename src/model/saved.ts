import type { Verdict } from './change.ts';
import type { Observation } from './cleanup.ts';
import type { Unseen } from './fact.ts';
import type { KubeObject } from './object.ts';
import type { TypeName } from './ref.ts';
import type { Discovery } from './snapshot.ts';

/** A cluster as a file has it. A dump is only objects; a snapshot also says what was looked at. */
export interface Saved {
  takenAt: number;
  discovery: Discovery;
  objects: KubeObject[];
  /** Every type was listed here, but for the gaps. */
  surveyed: { namespace?: string | undefined } | undefined;
  /** Further complete lists. */
  listed: { type: TypeName; namespace?: string | undefined }[];
  /** The keys of objects that were asked for and not found. */
  absent: string[];
  gaps: Unseen[];
  probes: Map<string, Verdict>;
  /** By subject key. */
  observations: Map<string, Observation>;
}
