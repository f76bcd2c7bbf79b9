import type { Change } from './change.ts';
import type { Bypass, Opening } from './opening.ts';
import { label, placedLabel, type Ref } from './ref.ts';
import type { Action } from './step.ts';

export interface Phrase {
  verb: string;
  subject: string;
}

/** `subject` stands for the object, so that like changes can be told as one. */
export function describeChange(change: Change, subject = placedLabel(change.object)): Phrase {
  switch (change.op) {
    case 'release':
      return { verb: 'release', subject: `${change.finalizer} from ${subject}` };
    case 'finalize':
      return { verb: 'release', subject: `${change.finalizer} from the spec of ${subject}` };
    case 'delete':
      return { verb: change.force ? 'force-delete' : 'delete', subject };
    case 'disown':
      return { verb: 'detach', subject: `${subject} from its owner` };
    case 'annotate':
      return { verb: 'annotate', subject: `${subject} with ${change.key}` };
    case 'touch':
      return { verb: 'update', subject };
    case 'create':
      return { verb: 'create', subject };
  }
}

/** An action in words, for the plan, the progress and the journal alike. */
export function describeAction(action: Action): Phrase {
  switch (action.do) {
    case 'change':
      return describeChange(action.change);
    case 'open':
      if (action.bypass.via === 'namespace')
        return { verb: 'create', subject: `${label(action.guard)} for ${action.reach}` };
      return {
        verb: action.bypass.via === 'schema' ? 'relax' : 'open',
        subject: `${describeGuard(action.guard, action.bypass)} for ${action.reach}`,
      };
    case 'close':
      return describeClosing(action.opening.guard, action.opening.bypass);
    case 'clean':
      return { verb: action.resource.verb, subject: `${action.resource.type} ${action.resource.name}` };
  }
}

export function describeGuard(guard: Ref, bypass: Bypass): string {
  if ('webhook' in bypass) return `webhook ${bypass.webhook}`;
  return bypass.via === 'schema' ? `the schema of ${guard.name}` : label(guard);
}

export function describeClosing(guard: Ref, bypass: Bypass): Phrase {
  const verb = bypass.via === 'schema' ? 'restore' : bypass.via === 'namespace' ? 'delete' : 'close';
  return { verb, subject: describeGuard(guard, bypass) };
}

export function describeTemporary({ guard, bypass }: Opening): string {
  if ('webhook' in bypass) return `${describeGuard(guard, bypass)} is still open (${label(guard)})`;
  return `${describeGuard(guard, bypass)} ${bypass.via === 'schema' ? 'is still relaxed' : 'was created again, and still exists'}`;
}

export function managedBy(managers: string[]): string {
  return managers.length > 0 ? `it is managed by ${managers.join(', ')}` : 'nothing on it says who manages it';
}

export function sentence({ verb, subject }: Phrase): string {
  return `${verb} ${subject}`;
}
