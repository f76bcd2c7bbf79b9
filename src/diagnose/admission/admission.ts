import type { Advice } from '../../model/advice.ts';
import type { Cause, DeniedCause, WebhookCause } from '../../model/cause.ts';
import type { Change, Rejection } from '../../model/change.ts';
import type { Finding } from '../../model/diagnosis.ts';
import { known } from '../../model/fact.ts';
import { objects, texts } from '../../model/json.ts';
import { isDeleting, type KubeObject } from '../../model/object.ts';
import { argumentsFor, label, TYPES } from '../../model/ref.ts';
import { hasMatchConditions } from '../../model/temporary-change.ts';
import { missingNamespaceCause } from '../missing-namespace.ts';
import type { View } from '../view.ts';
import { troubleOfBackend } from './backend-trouble.ts';
import { dryRun } from './dry-runs.ts';
import { invalidCause } from './invalid.ts';
import { missingParameter } from './parameters.ts';
import { BINDINGS, policyCovers } from './policies.ts';
import { backendOfWebhook, failsClosed, isConditional, type Webhook, webhooksFor, webhooksOf } from './webhooks.ts';

type Failed = Extract<Rejection, { kind: 'webhook-failed' }>;
type Denied = Extract<Rejection, { kind: 'denied' }>;

export type Obstacles = Pick<Finding, 'causes' | 'rejections'>;

function finalizerOf(change: Change): string | undefined {
  return 'finalizer' in change ? change.finalizer : undefined;
}

/** The whole configuration can go only if all its webhooks are dead. */
export function webhookRemoval(view: View, { blocker, name }: Pick<Webhook, 'blocker' | 'name'>): Advice {
  const purpose = 'Remove the dead webhook for good';
  const webhooks = objects(blocker.body, 'webhooks[]');
  const others = webhooks.filter((spec) => spec.name !== name);
  if (others.every((spec) => backendOfWebhook(view, spec).state === 'uninstalled')) {
    return { purpose, command: ['kubectl', 'delete', label(blocker)] };
  }
  const patch = JSON.stringify({ webhooks: [{ name, $patch: 'delete' }] });
  return { purpose, command: ['kubectl', 'patch', label(blocker), '-p', patch] };
}

export function unreachable(view: View, change: Change, webhook: Webhook, failure: Failed | undefined): WebhookCause {
  const backend = backendOfWebhook(view, webhook.spec);
  const dead = backend.state === 'uninstalled' || failure?.answered404 === true;
  const answer = failure?.answered404
    ? ['its server answers 404']
    : failure && backend.state !== 'uninstalled'
      ? [failure.message]
      : [];
  const trouble = troubleOfBackend(view, backend);
  const isSure = failure !== undefined || (backend.state !== 'unseen' && !isConditional(webhook));
  return {
    code: 'webhook-unreachable',
    object: change.object,
    finalizer: finalizerOf(change),
    blocks: change.op,
    blocker: webhook.blocker,
    webhook: webhook.name,
    dead,
    evidence: [...answer, ...backend.evidence, ...trouble.evidence],
    advice: dead ? [webhookRemoval(view, webhook)] : trouble.advice,
    unconfirmed: isSure
      ? undefined
      : {
          purpose: 'To confirm, try the webhook',
          command: ['kubectl', 'annotate', ...argumentsFor(change.object), 'probe=1', '--dry-run=server'],
        },
  };
}

/** Two configurations can use one name. One that already exempts the object has not refused it. */
function configurationOf(view: View, change: Change, name: string): KubeObject | undefined {
  const named = [...webhooksFor(view, change), ...webhooksOf(view).webhooks].filter((one) => one.name === name);
  const exempts = ({ spec }: Webhook): boolean =>
    texts(spec, 'matchConditions[].expression').some((expression) => expression.includes(change.object.uid));
  const covering = named.filter((one) => webhooksFor(view, change).includes(one));
  return (covering.find((one) => !exempts(one)) ?? named[0])?.blocker;
}

/** A killed run's exemption is found again by a list, so whoever may not list the policies edits none. */
function listedPolicy({ aside }: View, name: string): KubeObject | undefined {
  const policy = known(aside.object({ type: TYPES.policies, name }));
  return aside.list({ type: TYPES.policies, metadataOnly: true }).gaps.length === 0 ? policy : undefined;
}

export function denied(view: View, change: Change, rejection: Denied): DeniedCause {
  const { by, name, binding, message } = rejection;
  const blocker = by === 'webhook' ? configurationOf(view, change, name) : undefined;
  const policy = [
    `validatingadmissionpolicy/${name}`,
    ...(binding ? [`validatingadmissionpolicybinding/${binding}`] : []),
  ];
  const toRead =
    by === 'policy'
      ? policy
      : blocker
        ? [label(blocker)]
        : ['validatingwebhookconfigurations,mutatingwebhookconfigurations'];
  const parameter = missingParameter(view, change.object, rejection);
  // A policy looks for its parameter before it reads its matchConditions.
  const mayExempt =
    change.op === 'release' &&
    isDeleting(change.object) &&
    !view.options.isForecast &&
    !message.includes('no params found') &&
    hasMatchConditions(view.snapshot.discovery.minorVersion);
  const check = (): KubeObject | undefined => (by === 'webhook' ? blocker : listedPolicy(view, name));
  return {
    code: 'admission-denied',
    object: change.object,
    finalizer: finalizerOf(change),
    blocks: change.op,
    by,
    name,
    blocker,
    exemptable: mayExempt ? check() : undefined,
    evidence: [message, ...(parameter ? [parameter.evidence] : [])],
    advice: [
      parameter?.advice ?? {
        purpose: 'Make the request satisfy the rule, or ask its owner to change it',
        command: ['kubectl', 'get', ...toRead, '-o', 'yaml'],
      },
    ],
  };
}

/** A dry run names only the first webhook that fails, so the others are judged by their backends. */
function unreachableWebhooks(view: View, change: Change, failure: Failed | undefined): Cause[] {
  const isSaved = view.snapshot.freshness === 'saved';
  const blocking = webhooksFor(view, change).filter(failsClosed);
  const stateOf = ({ spec }: Webhook): string => backendOfWebhook(view, spec).state;
  // Two configurations can use one name, and a healthy namesake is not to be blamed.
  const namesakes = blocking.filter(({ name }) => name === failure?.webhook);
  const suspects = namesakes.filter((webhook) => stateOf(webhook) !== 'installed');
  const blamed = suspects.length > 0 ? suspects : namesakes;
  const isBlameShared = blamed.length > 1 && failure?.answered404;
  return blocking.flatMap((webhook) => {
    if (failure && blamed.includes(webhook))
      return unreachable(view, change, webhook, isBlameShared ? { ...failure, answered404: false } : failure);
    const state = stateOf(webhook);
    const isBroken = state === 'uninstalled' || state === 'down' || (state === 'unseen' && isSaved && !failure);
    return isBroken && (isSaved || !isConditional(webhook)) ? unreachable(view, change, webhook, undefined) : [];
  });
}

/** What would keep a change from going through. */
export function obstaclesTo(view: View, change: Change, alwaysProbe = false): Obstacles {
  const { verdict, isOwn } = dryRun(view, change, alwaysProbe);
  // Asked for at once, so that the answers come in the same round as the dry run.
  webhooksOf(view);
  if (verdict?.kind === 'accepted' || verdict?.kind === 'gone') return { causes: [], rejections: [] };

  const causes = unreachableWebhooks(view, change, verdict?.kind === 'webhook-failed' ? verdict : undefined);
  if (verdict?.kind === 'namespace-missing' && change.op !== 'create') {
    return { causes: [missingNamespaceCause(view, change.object, finalizerOf(change)), ...causes], rejections: [] };
  }
  // An exemption names its objects, so each has to be seen refused.
  if (verdict?.kind === 'denied' && !isOwn && view.options.providers) return obstaclesTo(view, change, true);
  if (!verdict || !isOwn) return { causes, rejections: [] };
  if (verdict.kind === 'denied') return { causes: [...causes, denied(view, change, verdict)], rejections: [] };
  if (verdict.kind === 'invalid' && change.op !== 'create')
    return { causes: [...causes, invalidCause(view, change, verdict)], rejections: [] };
  if (verdict.kind === 'webhook-failed') {
    if (causes.some((cause) => 'webhook' in cause && cause.webhook === verdict.webhook))
      return { causes, rejections: [] };
    const unlisted: Cause = {
      code: 'webhook-unreachable',
      object: change.object,
      finalizer: finalizerOf(change),
      blocks: change.op,
      blocker: undefined,
      webhook: verdict.webhook,
      dead: false,
      evidence: [verdict.message],
    };
    return { causes: [...causes, unlisted], rejections: [] };
  }
  const reason = verdict.kind === 'forbidden' ? 'forbidden' : 'failed';
  view.gaps.add({ resource: `dry run of ${change.object.type}`, reason, detail: verdict.message });
  return { causes, rejections: [{ change, rejection: verdict }] };
}

/** An object that nothing holds yet, with what would block a change to it. */
export function findingFor(view: View, change: Change, alwaysProbe = false): Finding {
  return { object: change.object, waits: [], entries: new Map(), ...obstaclesTo(view, change, alwaysProbe) };
}

/** False if no webhook or policy could refuse the change, which spares a dry run. */
export function mayBeBlocked(view: View, change: Change): boolean {
  const bindings = view.list({ type: BINDINGS, metadataOnly: true });
  const policies = bindings.items.length > 0 ? view.aside.list({ type: TYPES.policies }) : undefined;
  const gaps = [...bindings.gaps, ...(policies?.gaps ?? []), ...webhooksOf(view).gaps];
  return (
    gaps.some(({ reason }) => reason !== 'pending') ||
    webhooksFor(view, change).length > 0 ||
    (policies?.items ?? []).some((policy) => policyCovers(view, policy, change))
  );
}
