import { at, count, objects, text, time } from '../../model/json.ts';
import { condition, isConditionTrue, type KubeObject } from '../../model/object.ts';
import { fullName } from '../../model/ref.ts';
import { isYounger } from '../age.ts';
import type { Reads } from '../reads.ts';
import { Unverified } from '../unknown.ts';
import {
  asksForClass,
  classOf,
  externalIdOf,
  FAMILIES,
  type Family,
  INSTANCES,
  instanceNameOf,
  isInstance,
} from './objects.ts';

/** What the cluster still records of the way from an object to its broker. */
export interface ReferenceChain {
  object: KubeObject;
  /** These two stand for the instance and the class even where they are gone. */
  instanceTitle: string;
  classTitle: string;
  className?: string | undefined;
  instanceId?: string | undefined;
  serviceId?: string | undefined;
  planId?: string | undefined;
  /** The broker that the class names, whether or not it exists. */
  named?: { name: string; title: string } | undefined;
  broker?: KubeObject | undefined;
  /** What has changed since the instance was made, so that the way may lead to another broker than the instance's. */
  replaced?: string | undefined;
  /** The objects on the way that are gone. */
  missing: string[];
}

/** A time by which the binding's own instance existed. A restored status is older than its object, and shows nothing. */
function boundBy(binding: KubeObject): number {
  const readyAt = isConditionTrue(binding, 'Ready') && time(condition(binding, 'Ready'), 'lastTransitionTime');
  if (readyAt && readyAt >= (binding.createdAt ?? 0)) return readyAt;
  // A broker has been called, and nothing shows when. A newer instance may be a successor.
  const wasBound = !readyAt && text(binding.body, 'status.unbindStatus') === 'Required';
  return (wasBound ? binding.createdAt : binding.deletedAt) ?? Infinity;
}

async function instanceOf(reads: Reads, binding: KubeObject): Promise<KubeObject | undefined> {
  const name = instanceNameOf(binding);
  const instance = name ? await reads.oneOfMany({ type: INSTANCES, namespace: binding.namespace, name }) : undefined;
  // A successor of the same name has another id, to which the broker would answer 410.
  return (instance?.createdAt ?? 0) > boundBy(binding) ? undefined : instance;
}

/** The plan that the broker knows the instance by, which need not be the one in its spec. */
async function planIdOf(
  reads: Reads,
  object: KubeObject,
  instance: KubeObject,
  family: Family,
): Promise<Pick<ReferenceChain, 'planId' | 'missing'>> {
  const status = at(instance.body, 'status');
  const settled = text(status, `externalProperties.${family.planId}`);
  // A binding goes by its instance's status, unless a restore has dropped that.
  if (!isInstance(object) && text(status, 'provisionStatus')) return { planId: settled, missing: [] };
  const isBusy =
    isInstance(object) && Boolean(text(status, 'currentOperation') ?? at(status, 'orphanMitigationInProgress'));
  const recorded = (isBusy ? text(status, `inProgressProperties.${family.planId}`) : undefined) ?? settled;
  const name = text(instance.body, family.plan.field);
  if (recorded || !name || text(status, 'provisionStatus') === 'Provisioned') return { planId: recorded, missing: [] };
  const target = { ...family.plan, namespace: family.isNamespaced ? instance.namespace : undefined, name };
  const plan = await reads.object(target);
  return { planId: plan && externalIdOf(plan), missing: plan ? [] : [fullName(target)] };
}

/** Where nothing names the broker any more, the user's name for it is looked up. */
async function brokerCalled(
  reads: Reads,
  name: string | undefined,
  families: readonly Family[],
  namespace: string | undefined,
): Promise<KubeObject | undefined> {
  if (!name) return undefined;
  const found = await Promise.all(
    families.map(({ broker, isNamespaced }) =>
      reads.object({ type: broker.type, namespace: isNamespaced ? namespace : undefined, name }),
    ),
  );
  const [first, second] = found.flatMap((one) => one ?? []);
  if (first && second)
    throw new Unverified(`${fullName(first)} and ${fullName(second)} have that name, and nothing shows which is meant`);
  return first;
}

/** A change takes a field from its other managers, so the address is at least as old as the last write of each. */
function mayHaveMoved({ body }: KubeObject, since: number): boolean {
  const managers = objects(body, 'metadata.managedFields[]').filter((entry) => at(entry, 'fieldsV1.f:spec.f:url'));
  const isLater = managers.length > 0 && managers.every((entry) => (time(entry, 'time') ?? Infinity) > since);
  return isLater && count(body, 'metadata.generation') !== 1;
}

function replacedSince(
  instance: KubeObject,
  broker: KubeObject | undefined,
  serviceClass: KubeObject | undefined,
): string | undefined {
  const younger = [broker, serviceClass].find((one) => one && isYounger(one, instance));
  if (younger) return `${fullName(younger)} is newer than ${fullName(instance)}`;
  if (!broker || !mayHaveMoved(broker, instance.createdAt ?? 0)) return undefined;
  return `the URL of ${fullName(broker)} may have changed since ${fullName(instance)} was made`;
}

export async function followReferences(
  reads: Reads,
  object: KubeObject,
  brokerName: string | undefined,
): Promise<ReferenceChain> {
  const instance = isInstance(object) ? object : await instanceOf(reads, object);
  const instanceTitle = fullName(
    instance ?? { kind: 'ServiceInstance', namespace: object.namespace, name: instanceNameOf(object) ?? '' },
  );
  const known = { object, instanceTitle, instanceId: instance && externalIdOf(instance) };
  const reference = instance && classOf(instance);
  if (!instance || !reference) {
    const classTitle = `the class of ${instanceTitle}`;
    const asked = FAMILIES.filter((family) => instance && asksForClass(instance, family));
    const broker = await brokerCalled(reads, brokerName, asked.length > 0 ? asked : FAMILIES, object.namespace);
    return { ...known, classTitle, broker, missing: [instance ? classTitle : instanceTitle] };
  }

  const { family, name: className } = reference;
  const namespace = family.isNamespaced ? object.namespace : undefined;
  const classTarget = { ...family.class, namespace, name: className };
  const [serviceClass, { planId, missing }] = await Promise.all([
    reads.object(classTarget),
    planIdOf(reads, object, instance, family),
  ]);
  const classTitle = fullName(classTarget);
  const name = text(serviceClass?.body, family.broker.field);
  const broker = await brokerCalled(reads, name ?? brokerName, [family], namespace);
  const named = name ? { name, title: fullName({ ...family.broker, namespace, name }) } : undefined;
  return {
    ...known,
    classTitle,
    className,
    serviceId: serviceClass && externalIdOf(serviceClass),
    planId,
    named,
    broker,
    replaced: replacedSince(instance, broker, serviceClass),
    missing: [...(serviceClass ? [] : [classTitle]), ...(named && !broker ? [named.title] : []), ...missing],
  };
}
