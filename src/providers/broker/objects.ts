import { at, text, time } from '../../model/json.ts';
import { condition, type KubeObject } from '../../model/object.ts';
import { redactQuote } from '../../model/redaction.ts';
import { splitApiVersion, type TypeName } from '../../model/ref.ts';

const type = (plural: string): TypeName => `${plural}.servicecatalog.k8s.io`;

export const INSTANCES = type('serviceinstances');
export const BINDINGS = type('servicebindings');

/** Brokers, classes and plans come in two families, whose types and fields differ only in name. */
export interface Family {
  isNamespaced: boolean;
  broker: { type: TypeName; kind: string; field: string };
  class: { type: TypeName; kind: string; field: string };
  plan: { type: TypeName; kind: string; field: string };
  planId: string;
}

function family(isNamespaced: boolean): Family {
  const [kind, field] = isNamespaced ? ['Service', 'service'] : ['ClusterService', 'clusterService'];
  const plural = kind.toLowerCase();
  return {
    isNamespaced,
    broker: { type: type(`${plural}brokers`), kind: `${kind}Broker`, field: `spec.${field}BrokerName` },
    class: { type: type(`${plural}classes`), kind: `${kind}Class`, field: `spec.${field}ClassRef.name` },
    plan: { type: type(`${plural}plans`), kind: `${kind}Plan`, field: `spec.${field}PlanRef.name` },
    planId: `${field}PlanExternalID`,
  };
}

export const FAMILIES: readonly Family[] = [family(false), family(true)];

export function classOf(instance: KubeObject): { family: Family; name: string } | undefined {
  return FAMILIES.flatMap((family) => {
    const name = text(instance.body, family.class.field);
    return name ? { family, name } : [];
  })[0];
}

/** A restore drops the controller's reference. What the user wrote still names the class, in one of three ways. */
const WAYS = { Name: 'metadata.name', ExternalName: 'spec.externalName', ExternalID: 'spec.externalID' };

export function asksForClass({ body }: KubeObject, family: Family): boolean {
  return ['Ref.name', ...Object.keys(WAYS)].some((way) => text(body, family.class.field.replace('Ref.name', way)));
}

export function usesClass({ body }: KubeObject, serviceClass: KubeObject, family: Family): boolean {
  const reference = text(body, family.class.field);
  if (reference) return reference === serviceClass.name;
  return Object.entries(WAYS).some(([way, field]) => {
    const asked = text(body, family.class.field.replace('Ref.name', way));
    return asked !== undefined && asked === text(serviceClass.body, field);
  });
}

const ROLES = {
  instance: {
    noun: 'service instance',
    verb: 'deprovision',
    statusField: 'deprovisionStatus',
    operation: 'Deprovision',
    doneReason: 'DeprovisionedSuccessfully',
  },
  binding: {
    noun: 'service binding',
    verb: 'unbind',
    statusField: 'unbindStatus',
    operation: 'Unbind',
    doneReason: 'UnboundSuccessfully',
  },
} as const;

export function isInstance({ kind }: KubeObject): boolean {
  return kind === 'ServiceInstance' || kind === 'Instance';
}

export function roleOf(object: KubeObject): (typeof ROLES)[keyof typeof ROLES] {
  return isInstance(object) ? ROLES.instance : ROLES.binding;
}

export function isAlpha({ apiVersion }: KubeObject): boolean {
  return splitApiVersion(apiVersion).version === 'v1alpha1';
}

export function externalIdOf(object: KubeObject): string | undefined {
  return text(object.body, 'spec.externalID');
}

export function instanceNameOf(binding: KubeObject): string | undefined {
  return text(binding.body, 'spec.instanceRef.name');
}

function removalStatusOf(object: KubeObject): string | undefined {
  return text(object.body, `status.${roleOf(object).statusField}`);
}

/** Why the broker is owed no call. Undefined if it is owed one. */
export function whyNothingIsOwed(object: KubeObject): string | undefined {
  const { statusField, doneReason } = roleOf(object);
  const status = removalStatusOf(object);
  if (status) return ['NotRequired', 'Succeeded'].includes(status) ? `its ${statusField} is ${status}` : undefined;
  const ready = condition(object, 'Ready');
  if (text(ready, 'status') === 'False' && text(ready, 'reason') === doneReason)
    return `its Ready condition says ${doneReason}`;
  // A status that shows no call proves nothing: a restore drops the status, and early releases had no such field.
  return undefined;
}

/** What the controller said when it gave up for good. Undefined if it has not. */
export function finalFailureOf(object: KubeObject): string | undefined {
  if (removalStatusOf(object) !== 'Failed') return undefined;
  const message = text(condition(object, 'Failed'), 'message') ?? text(condition(object, 'Ready'), 'message');
  return message ? redactQuote(message) : `its ${roleOf(object).statusField} is Failed`;
}

export interface RecordedOperation {
  token: string | undefined;
  /** Only then does its success mean that the thing is gone. */
  isRemoval: boolean;
  startedAt: number | undefined;
}

/** The asynchronous operation that the controller was polling. */
export function recordedOperationOf(object: KubeObject): RecordedOperation | undefined {
  const { body } = object;
  if (at(body, 'status.asyncOpInProgress') !== true) return undefined;
  return {
    token: text(body, 'status.lastOperation'),
    isRemoval: text(body, 'status.currentOperation') === roleOf(object).operation,
    startedAt: time(body, 'status.operationStartTime'),
  };
}

/** A controller names its operation before the call, and may die before it records the broker's answer. */
export function mayBeInTheMaking(object: KubeObject): boolean {
  const operation = text(object.body, 'status.currentOperation');
  return operation ? operation !== roleOf(object).operation : recordedOperationOf(object) !== undefined;
}
