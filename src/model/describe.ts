import type { Advice } from './advice.ts';
import type { Change } from './change.ts';
import { groupBy, sortBy, unique } from './collections.ts';
import { label, placedLabel, type Ref, type Target, targetKey } from './ref.ts';
import { rescueCommand } from './rescue.ts';
import type { Action } from './step.ts';
import type { Bypass, TemporaryChange } from './temporary-change.ts';
import { counted, some } from './words.ts';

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
    case 'disown': {
      const { owners } = change.object;
      const owner = owners.length > 1 ? owners.find(({ uid }) => uid === change.ownerUid) : undefined;
      return { verb: 'detach', subject: `${subject} from ${owner ? label(owner) : 'its owner'}` };
    }
    case 'annotate':
      return { verb: 'annotate', subject: `${subject} with ${change.key}` };
    case 'keep':
      return { verb: 'patch', subject: `${subject} to have ${change.policy}` };
    case 'scale':
      return { verb: 'scale', subject: `${subject} from ${change.from} to ${counted(change.to, 'replica')}` };
    case 'patch':
      return { verb: change.verb, subject: `${change.what} ${subject}` };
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
        return { verb: 'create', subject: `${label(action.blocker)} for ${action.reach}` };
      if (action.bypass.via === 'created') return { verb: 'create', subject: placedLabel(action.blocker) };
      if (action.bypass.via === 'saved')
        return {
          verb: 'save',
          subject: `${placedLabel(action.rescue ?? action.blocker)} as ${placedLabel(action.blocker)}`,
        };
      if (action.bypass.via === 'detached')
        return { verb: 'detach', subject: `${placedLabel(action.blocker)} from its owner` };
      if (action.bypass.via === 'retained')
        return { verb: 'set', subject: `the reclaim policy of ${label(action.blocker)} to Retain` };
      if (action.bypass.via === 'scale')
        return { verb: 'scale', subject: `${placedLabel(action.blocker)} to ${action.bypass.to}` };
      if (action.bypass.via === 'schema')
        return { verb: 'relax', subject: `${describeBlocker(action.blocker, action.bypass)} for ${action.reach}` };
      return { verb: 'exempt', subject: `${action.reach} from ${describeBlocker(action.blocker, action.bypass)}` };
    case 'close':
      if (action.temporary.bypass.via === 'detached' && action.temporary.bypass.references.length === 0)
        return { verb: 'leave', subject: `${placedLabel(action.temporary.blocker)} without its owner` };
      return describeRestoring(action.temporary.blocker, action.temporary.bypass);
    case 'clean':
      return { verb: action.resource.verb, subject: `${action.resource.type} ${action.resource.name}` };
  }
}

export function describeBlocker(blocker: Ref, bypass: Bypass): string {
  if ('webhook' in bypass) return `webhook ${bypass.webhook}`;
  if (bypass.via === 'policy-condition') return `policy ${blocker.name}`;
  return bypass.via === 'schema' ? `the schema of ${blocker.name}` : placedLabel(blocker);
}

export function describeRestoring(blocker: Ref, bypass: Bypass): Phrase {
  if (bypass.via === 'scale') return { verb: 'scale', subject: `${placedLabel(blocker)} back to ${bypass.from}` };
  if (bypass.via === 'detached') return { verb: 'attach', subject: `${placedLabel(blocker)} to the new owner` };
  if (bypass.via === 'retained') {
    const [verb, to] = bypass.policy === 'Retain' ? ['leave', 'at'] : ['set', 'back to'];
    return { verb, subject: `the reclaim policy of ${label(blocker)} ${to} ${bypass.policy}` };
  }
  const verb = ['namespace', 'created', 'saved'].includes(bypass.via) ? 'delete' : 'restore';
  return { verb, subject: describeBlocker(blocker, bypass) };
}

export function describeTemporary({ blocker, bypass }: TemporaryChange): string {
  if ('webhook' in bypass || 'expressions' in bypass)
    return `${describeBlocker(blocker, bypass)} still has closeout's exemption (${label(blocker)})`;
  if (bypass.via === 'scale') return `${placedLabel(blocker)} was scaled from ${bypass.from} to ${bypass.to}`;
  if (bypass.via === 'saved') return `${placedLabel(blocker)} holds the saved object`;
  if (bypass.via === 'detached') return `${placedLabel(blocker)} is detached from its owner`;
  if (bypass.via === 'retained') return `${label(blocker)} has the reclaim policy Retain`;
  if (bypass.via === 'created') return `${placedLabel(blocker)} was created for a revival, and still exists`;
  return `${describeBlocker(blocker, bypass)} ${bypass.via === 'schema' ? 'is still relaxed' : 'was created again, and still exists'}`;
}

/** For each rescue among these changes, or `only` that of one object: what it has in place, and the command that completes it. */
export function adviceToComplete(changes: readonly TemporaryChange[], only?: Target): Advice[] {
  const shields = changes
    .flatMap((change) => (change.rescue ? { change, original: change.rescue } : []))
    .filter(({ original }) => !only || targetKey(original) === targetKey(only));
  return [...groupBy(shields, ({ original }) => targetKey(original)).values()].map((group) => {
    const [{ original }] = group;
    // A stopped controller matters most to whoever reads this.
    const sorted = sortBy(group, ({ change }) => (change.bypass.via === 'scale' ? '' : change.bypass.via));
    const inPlace = some(unique(sorted.map(({ change }) => describeTemporary(change))), 5);
    return {
      purpose: `The rescue of ${placedLabel(original)} is not complete, so these stay in place: ${inPlace}. To complete it`,
      command: rescueCommand(original),
    };
  });
}

export function managedBy(managers: string[]): string {
  return managers.length > 0 ? `it is managed by ${managers.join(', ')}` : 'its manager is unknown';
}

export function sentence({ verb, subject }: Phrase): string {
  return `${verb} ${subject}`;
}
