import type { ControllerStatus } from '../../model/cause.ts';
import type { Intent, ManagedResource } from '../../model/consequence.ts';
import { describeGap, gapsOf, known } from '../../model/fact.ts';
import type { FinalizerEntry } from '../../model/finalizer.ts';
import { textMap, texts } from '../../model/json.ts';
import { isWhole, type KubeObject } from '../../model/object.ts';
import { redactQuote } from '../../model/redaction.ts';
import { placedLabel, type Ref } from '../../model/ref.ts';
import { childrenOf } from '../children.ts';
import { statusOf } from '../controllers/controller-status.ts';
import { isCustom } from '../controllers/names.ts';
import { controllerFor, entryFor, rowsOf } from '../finalizer-owner.ts';
import { inventoryOf, isRemote, remoteClusterOf } from '../inventory.ts';
import { madeFor } from '../made-for.ts';
import { referredTo, targetOf } from '../references.ts';
import { externalIdsOf } from '../stakes.ts';
import type { View } from '../view.ts';
import { controllerParts, foreignFinalizers, isOfAnotherController } from './needs.ts';
import { APPLIERS } from './parents.ts';

/** What one finalizer's controller deletes itself, once the object is deleted. */
export interface Cleanup {
  finalizer: string;
  controller: string;
  status: ControllerStatus | undefined;
  isDown: boolean;
  isKnown: boolean;
  objects: Ref[];
  resources: ManagedResource[];
  unnamed: string[];
  doubt?: string | undefined;
}

/** Undefined unless closeout has this operator's rules. A user's own row for the finalizer does not hide them. */
export function intentOf(view: View, object: KubeObject, finalizer?: string): Intent | undefined {
  const { catalog = [] } = view.options;
  const finalizers = finalizer ? [finalizer] : object.finalizers;
  const rows = [
    ...finalizers.flatMap((name) => rowsOf(view, name, object.type)),
    ...(!finalizer && APPLIERS.has(object.type) ? catalog.filter(({ types }) => types?.includes(object.type)) : []),
  ];
  const cleanup = rows.find((row) => (row.onlyVerifies || row.hasIntent) && !row.programs)?.cleanup;
  return cleanup && isWhole(object) ? known(view.intent({ cleanup, object })) : undefined;
}

export function isAbsent(status: ControllerStatus | undefined): boolean {
  return status?.state === 'gone' || status?.state === 'uninstalled';
}

export function statusFor(view: View, object: KubeObject, finalizer: string): ControllerStatus | undefined {
  const { controller } = controllerFor(view, object, finalizer);
  const isIts =
    controller && !isOfAnotherController(view, object, finalizer, controllerParts(view, object, finalizer).running);
  return isIts ? statusOf(view, controller, object) : undefined;
}

function idsOf(object: KubeObject): ManagedResource[] {
  const addresses = ['hostname', 'ip'].flatMap((field) => texts(object.body, `status.loadBalancer.ingress[].${field}`));
  return [
    ...addresses.map((id) => ({ type: 'load balancer', id, name: id })),
    ...externalIdsOf(object).map((text) => {
      const id = text.slice(text.lastIndexOf(' ') + 1);
      return { type: `${object.kind} with ${text.slice(0, -id.length - 1)}`, id, name: id };
    }),
  ];
}

/** What the object's own records list. In another cluster, or where it cannot be listed, that is only names. */
function recorded(view: View, object: KubeObject): Pick<Cleanup, 'objects' | 'unnamed'> {
  const inventory = inventoryOf(object);
  const cluster = remoteClusterOf(object);
  if (cluster)
    return {
      objects: [],
      unnamed: inventory.map((one) => `${placedLabel(one)} in another cluster (${redactQuote(cluster)})`),
    };
  const listed = inventory.flatMap((one) => {
    const target = targetOf(view, one, object.namespace);
    return target ? { one, ...target } : [];
  });
  const unread = listed.filter(({ type, namespace }) => view.list({ type, namespace, metadataOnly: true }).gaps.length);
  return {
    objects: inventory.length > 0 ? childrenOf(view, object).own : [],
    unnamed: unread.map(({ one }) => `${placedLabel(one)} (which could not be read)`),
  };
}

type Work = Omit<Cleanup, 'finalizer' | 'controller' | 'status' | 'isDown'>;

/** An operator that may delete anything is not taken to delete nothing. */
function byIntent(view: View, object: KubeObject, intent: Intent, entry: FinalizerEntry | undefined): Work {
  const { objects, resources, doubt } = intent;
  if (!doubt || objects.length + resources.length > 0) return { isKnown: true, objects, resources, unnamed: [], doubt };
  const listed = recorded(view, object);
  const unnamed =
    isRemote(object) && listed.unnamed.length > 0
      ? listed.unnamed
      : [entry?.revivalDeletes ?? (entry?.hasIntent ? 'whatever its cleanup removes' : []), listed.unnamed].flat();
  return { isKnown: true, objects: listed.objects, resources, unnamed, doubt };
}

const POLICY_FIELD = /(clean-?up|delet(e|ion)|reclaim|removal|termination)Policy$/i;
const DESTROYS = /^(delete|destroy|drop|purge|wipe)/i;

/** Whatever its operator is, an object that states such a policy stands for something that goes with it. */
function byOwnPolicy({ type, kind, body }: KubeObject): string[] {
  return Object.entries(isCustom(type) ? textMap(body, 'spec') : {})
    .filter(([field, value]) => POLICY_FIELD.test(field) && DESTROYS.test(value))
    .map(([field, value]) => `what the ${kind} stands for (spec.${field}: ${value})`);
}

function byEvidence(view: View, object: KubeObject, finalizer: string, entry: FinalizerEntry | undefined): Work {
  const isOutside = entry?.class === 'external' && entry.cleanup !== undefined;
  const isKnown = isOutside || entry?.revivalDeletes !== undefined;
  const listed = recorded(view, object);
  const resources = isKnown || object.type.includes('.') ? idsOf(object) : [];
  const what =
    entry?.revivalDeletes ?? (isOutside && resources.length === 0 ? 'its resources outside the cluster' : []);
  // A Crossplane claim names its composite so, and a Cluster API machine its instance.
  const referred = (entry?.waitsFor ?? []).map((path) => referredTo(view, object, path));
  const unread = referred.flatMap(gapsOf).map((gap) => `what it refers to among ${describeGap(gap)}`);
  const made = entry?.controller ? [] : madeFor(view, object, finalizer).objects;
  return {
    isKnown,
    objects: [...listed.objects, ...referred.flatMap((fact) => known(fact) ?? []), ...made],
    resources,
    unnamed: [what, listed.unnamed, unread, isKnown ? [] : byOwnPolicy(object)].flat(),
  };
}

/** One for each finalizer that stands for work. Protection and bookkeeping destroy nothing. */
export function cleanupsOf(view: View, object: KubeObject): Cleanup[] {
  return view.once(`cleanups|${object.uid}`, () =>
    foreignFinalizers(view, object).flatMap((finalizer): Cleanup[] => {
      const entry = entryFor(view, object, finalizer);
      if (entry?.class === 'guard' || entry?.class === 'bookkeeping' || entry?.onlyWaits) return [];
      const status = statusFor(view, object, finalizer);
      const intent = intentOf(view, object, finalizer);
      if (isAbsent(status) && !entry?.cleanup && !entry?.revivalDeletes) return [];
      const work = intent ? byIntent(view, object, intent, entry) : byEvidence(view, object, finalizer, entry);
      const standsIn = isAbsent(status) && entry?.cleanup && !entry.onlyVerifies && !entry.hasIntent;
      const controller = standsIn ? 'closeout' : (status?.controller.name ?? `the controller of ${finalizer}`);
      const isDown =
        !standsIn && (isAbsent(status) || status?.state === 'scaled-to-zero' || status?.hasLapsed === true);
      return [{ ...work, finalizer, controller, status, isDown }];
    }),
  );
}

export function isDown(status: ControllerStatus): boolean {
  return (
    isAbsent(status) || status.state === 'scaled-to-zero' || status.state === 'failing' || status.hasLapsed === true
  );
}
