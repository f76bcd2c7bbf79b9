import type { ExternalResource, Spared } from '../../model/cleanup.ts';
import { isNonEmpty, uniqueBy } from '../../model/collections.ts';
import { asSpared } from '../../model/inventory-id.ts';
import type { KubeObject } from '../../model/object.ts';
import { fullName, placedLabel, splitApiVersion } from '../../model/ref.ts';
import { some } from '../../model/words.ts';
import { type Answer, byRecords } from '../contract.ts';
import type { Reads } from '../reads.ts';

/** What a controller would do with one object, were its subject deleted. */
export interface Fate {
  object: KubeObject;
  /** Why it would leave it. Undefined if it would delete it. */
  kept?: string | undefined;
  /** What the object stands for, if that says more: a Helm release, for its record. */
  shownAs?: Pick<Spared, 'type' | 'id' | 'name'> | undefined;
  /** Its deletion is not all that is owed, so it counts even while it is going. */
  hasHooks?: boolean | undefined;
}

export interface Findings {
  /** What records the objects: `its inventory`. */
  source: string;
  fates: Fate[];
  /** The subject's own field that keeps things. */
  policy?: string | undefined;
  /** Why nothing is owed, if there is nothing to delete. */
  ifNone?: string | undefined;
  /** What is kept, and could not be read. */
  unread?: Spared[] | undefined;
  warnings?: string[] | undefined;
}

function describe({ object, shownAs }: Fate): Pick<Spared, 'type' | 'id' | 'name'> {
  return shownAs ?? asSpared(object);
}

function resourceOf(fate: Fate): ExternalResource {
  const { type, apiVersion, kind, namespace = '', name, uid } = fate.object;
  const locator = { type, apiVersion, kind, namespace, name, uid };
  return { ...describe(fate), verb: fate.shownAs ? 'uninstall' : 'delete', after: [], marks: uid, locator };
}

/** Whether its ownerReferences lead to the subject. An owner and its dependents share a namespace. */
async function dependsOn(reads: Reads, object: KubeObject, subject: KubeObject, seen: Set<string>): Promise<boolean> {
  if (object.namespace !== subject.namespace) return false;
  for (const { apiVersion, kind, name, uid } of object.owners) {
    if (uid === subject.uid) return true;
    if (seen.has(uid)) continue;
    seen.add(uid);
    const owner = await reads.named({ ...splitApiVersion(apiVersion), kind, name, namespace: object.namespace });
    if (owner?.uid === uid && (await dependsOn(reads, owner, subject, seen))) return true;
  }
  return false;
}

async function filtered(fates: Fate[], test: (fate: Fate) => Promise<boolean>): Promise<Fate[]> {
  const passed = await Promise.all(fates.map(test));
  return fates.filter((_, index) => passed[index]);
}

function whyNothingIsOwed({ ifNone }: Findings, all: Fate[], staying: Fate[]): string {
  if (all.some((fate) => !fate.kept)) return 'all that its controller would delete is being deleted already';
  if (ifNone) return ifNone;
  return staying.length > 0
    ? 'its controller would delete nothing that is left'
    : 'all that its controller would delete is gone';
}

/** `found` is what the controller would delete and is not going anyway. Without any, nothing is owed. */
export async function answerFrom(reads: Reads, subject: KubeObject, findings: Findings): Promise<Answer> {
  const { source, policy, unread = [], warnings } = findings;
  const all = uniqueBy(findings.fates, (fate) => describe(fate).id).filter(({ object }) => object.uid !== subject.uid);
  const staying = await filtered(all, async ({ object, hasHooks }) => hasHooks || !(await reads.isGoing(object)));
  const scope = byRecords('the cluster', 'objects of the', subject.kind, source);
  const resources = staying.filter(({ kept }) => !kept).map(resourceOf);
  if (isNonEmpty(resources)) return { state: 'found', scope, resources, warnings };

  const collected = await filtered(staying, ({ object }) => dependsOn(reads, object, subject, new Set()));
  if (collected.length > 0) {
    const names = some(collected.map(({ object }) => fullName(object)));
    return {
      state: 'unknown',
      reason: `once ${placedLabel(subject)} goes, the garbage collector deletes ${names}`,
      advice: [{ purpose: `To keep ${names}, remove the ownerReferences first` }],
    };
  }
  const spared = [...staying.map((fate) => ({ ...describe(fate), reason: fate.kept ?? '' })), ...unread];
  if (policy) return { state: 'retained', policy, spared, warnings };
  return { state: 'gone', scope, by: 'list', proof: whyNothingIsOwed(findings, all, staying), spared, warnings };
}
