import { type Cause, isControllerCause } from '../model/cause.ts';
import type { Finding } from '../model/diagnosis.ts';
import { isDeleting, type KubeObject } from '../model/object.ts';
import { targetKey } from '../model/ref.ts';
import type { Revival, RevivalPart } from '../model/revival.ts';
import type { Step } from '../model/step.ts';
import type { Bypass } from '../model/temporary-change.ts';
import { fingerprint } from '../model/words.ts';
import { reachOf, recorded } from './bypass.ts';
import type { Remedy } from './remedy.ts';

/** An object whose controller is being revived waits for that, in place of any other remedy for the finalizer. */
export function asRevived(finding: Finding, revival: Revival | undefined): Finding {
  const { object } = finding;
  const progress = revival?.progress.get(object.uid);
  if (!revival || progress === undefined) return finding;
  const { finalizer, webhooks, obstacles } = revival;
  const others = finding.causes.filter(
    (cause) =>
      !(cause.finalizer === finalizer && (isControllerCause(cause) || cause.code === 'external-blocked')) &&
      !('dead' in cause && !cause.dead && webhooks.includes(cause.webhook)),
  );
  const common = { object, finalizer, evidence: [] };
  const own: Cause[] =
    typeof progress !== 'string'
      ? [{ ...common, code: 'controller-failing', ...progress }]
      : obstacles.length > 0
        ? []
        : [{ ...common, code: 'controller-running', progress }];
  return { ...finding, causes: [...own, ...others] };
}

/** It changes with the content, so that a plan which was agreed to covers no other. */
function idOf({ object }: RevivalPart): string {
  return `open:${targetKey(object)}:${fingerprint(JSON.stringify([object.annotations, { ...object.body, metadata: 0, status: 0 }]))}`;
}

/** `waiting` are the objects for it whose release nothing else would block. */
export function planRevival(revival: Revival, waiting: readonly KubeObject[], now: number): Remedy {
  const { finalizer, first, parts, obstacles, warnings } = revival;
  const refusals = obstacles.map(({ problem, advice }) => ({ object: first, reason: problem, advice }));
  if (!waiting.some(isDeleting)) return { refusals, warnings: parts.length + obstacles.length > 0 ? [] : warnings };
  // Kubernetes dates its objects to the second.
  const mark = { finalizer, since: now - (now % 1000) - 1000 };
  const steps = parts.map((part): Step => {
    const { object: blocker, isNew, order, details } = part;
    const bypass: Bypass = isNew
      ? { via: 'created', key: targetKey(blocker), revival: mark }
      : { via: 'scale', from: 0, to: 1, revival: mark };
    return {
      id: idOf(part),
      action: { do: 'open', blocker, bypass, objects: recorded([...waiting]), reach: reachOf([...waiting]), details },
      serves: [],
      unblocks: [...waiting],
      dataAtStake: revival.dataAtStake,
      after: parts.filter((other) => other.order < order).map(idOf),
    };
  });
  return { steps, refusals, warnings: steps.length > 0 ? warnings : [] };
}
