import type { RecordFinder, View } from '../../diagnose/view.ts';
import type { Transport } from '../../kube/connection/transport.ts';
import type { JsonObject } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import type { Outcome } from '../../model/step.ts';
import type { Presence, TemporaryChange } from '../../model/temporary-change.ts';
import type { Remains } from '../gate/gate.ts';

/** What a kind may use of a run. */
export interface Access {
  /** The UIDs that the plan named for the change, if this run made it. */
  planned?: ReadonlySet<string> | undefined;
  transport: Transport;
  /** Those of the Secrets that it may create, by name. */
  secretValues?: ReadonlyMap<string, JsonObject> | undefined;
  /** Answers a rule from a fresh read. */
  ask<T>(rule: (view: View) => T): Promise<T>;
  /** The gate's. A kind deletes in no other way. */
  putBack(remains: Remains): Promise<Outcome>;
}

/** One kind of temporary change. The order, the check of the cluster and the reading back are not its job. */
export interface TemporaryKind extends RecordFinder {
  /** Tells which objects it helps, for a record that names none. A rescue's shield helps no other run, and leaves it out. */
  serves?(view: View, change: TemporaryChange): (object: KubeObject) => boolean;
  /** Makes the change and its record in one write. `refused` means that nothing was written. */
  make(access: Access, change: TemporaryChange): Promise<Outcome>;
  inspect(access: Access, change: TemporaryChange): Promise<Presence>;
  /** Puts back only what is still as closeout left it, and removes the record last. */
  restore(access: Access, change: TemporaryChange): Promise<Outcome>;
}
