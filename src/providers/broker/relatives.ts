import type { Inventory } from '../../model/external.ts';
import { text } from '../../model/json.ts';
import { isDeleting, type KubeObject } from '../../model/object.ts';
import { placedLabel, refOf } from '../../model/ref.ts';
import type { Outcome } from '../../model/step.ts';
import { some } from '../../model/words.ts';
import { BINDINGS, classOf, externalIdOf, INSTANCES, instanceNameOf, isInstance, type Scope } from './objects.ts';
import type { Reads } from './reads.ts';

/** Whoever writes a binding can put any Secret's name in it, so only the Secret's owner reference counts. */
export async function secretOf(reads: Reads, object: KubeObject): Promise<Pick<Inventory, 'dependents' | 'spared'>> {
  if (isInstance(object)) return {};
  const name = text(object.body, 'spec.secretName') ?? object.name;
  const secret = await reads.oneOfMany({ type: 'secrets', namespace: object.namespace, name }, true);
  if (!secret) return {};
  const { owners, uid } = secret;
  if (owners.length > 0 && owners.every((owner) => owner.uid === object.uid)) return { dependents: [refOf(secret)] };
  return { spared: [{ type: 'Secret', id: uid, name, reason: `${placedLabel(object)} is not its only owner` }] };
}

/** A restored copy has the same id as its original, and stands for the same thing at the broker. */
export async function twinOf(reads: Reads, object: KubeObject): Promise<{ kept?: string; warnings: string[] }> {
  const everywhere = await reads.listing({ type: object.type });
  const isPartial = everywhere.gaps.length > 0;
  const others = isPartial ? await reads.all({ type: object.type, namespace: object.namespace }) : everywhere.items;
  const twin = others.find(
    (other) =>
      externalIdOf(other) === externalIdOf(object) &&
      other.uid !== object.uid &&
      !isDeleting(other) &&
      // A restore drops the status and the resolved class, so lacking them does not make it a stranger.
      [undefined, classOf(object)?.name].includes(classOf(other)?.name),
  );
  return {
    ...(twin && { kept: `${placedLabel(twin)} is live and has the same id at the broker` }),
    warnings: isPartial ? [`Other namespaces could not be searched for a live ${object.kind} with the same id.`] : [],
  };
}

/** The last check before a DELETE. An object that has vanished since its cleanup began still owes it. */
export async function whyNotNow(reads: Reads, object: KubeObject): Promise<Outcome | undefined> {
  const current = await reads.object(object);
  const isSame = current?.uid === object.uid;
  if (isSame && (!isDeleting(current) || externalIdOf(current) !== externalIdOf(object)))
    return { status: 'refused', reason: 'it has changed since it was read' };
  if (!isInstance(object)) return undefined;
  const all = await reads.all({ type: BINDINGS, namespace: object.namespace });
  const bindings = all.filter((binding) => instanceNameOf(binding) === object.name);
  if (bindings.length === 0) return undefined;
  return { status: 'retry', reason: `it is still bound by ${some(bindings.map(placedLabel))}` };
}

/** A broker object's finalizer stands for its classes and plans, which are also its instances' way to it. */
export async function inventoryOfBroker(reads: Reads, broker: KubeObject, scope: Scope): Promise<Inventory> {
  const { namespace } = broker;
  const ownedAmong = async ({ type }: Scope['class']): Promise<KubeObject[]> =>
    (await reads.all({ type, namespace })).filter(({ body }) => text(body, scope.broker.field) === broker.name);
  const [classes, plans, instances] = await Promise.all([
    ownedAmong(scope.class),
    ownedAmong(scope.plan),
    reads.all({ type: INSTANCES, namespace }),
  ]);
  const names = new Set(classes.map(({ name }) => name));
  const users = instances.filter(({ body }) => names.has(text(body, scope.class.field) ?? ''));
  const where = { place: 'the cluster', evidence: ["a broker object's classes and plans name it"], resources: [] };
  if (users.length === 0) return { ...where, dependents: [...plans, ...classes].map(refOf) };
  return {
    ...where,
    doubt: `without it, ${some(users.map(placedLabel))} could never be deprovisioned`,
    advice: [{ purpose: 'Delete and finish its instances first' }],
  };
}
