import type { GuardCause, InvalidCause, MissingNamespaceCause, WebhookCause } from '../model/cause.ts';
import { groupBy, uniqueBy } from '../model/collections.ts';
import type { Diagnosis } from '../model/diagnosis.ts';
import { isDeleting, type KubeObject, standIn } from '../model/object.ts';
import type { Opening } from '../model/opening.ts';
import { label } from '../model/ref.ts';
import type { Step } from '../model/step.ts';
import { counted, some } from '../model/words.ts';
import { type Passage, passagesFor, reachOf, recorded } from './bypass.ts';
import { merged, type Remedy } from './remedy.ts';

/** A cheap, stable name for a long text. */
function fingerprint(text: string): string {
  let hash = 5381;
  for (let index = 0; index < text.length; index++) hash = (Math.imul(hash, 33) ^ text.charCodeAt(index)) >>> 0;
  return hash.toString(36);
}

function opening(guard: KubeObject, { bypass, causes, objects, reach, warning }: Passage): Remedy {
  const isPremature = (cause: GuardCause): boolean =>
    !isDeleting(cause.object) && (!('blocks' in cause) || cause.blocks === 'release' || cause.blocks === 'finalize');
  const step: Step = {
    id: `open:${label(guard)}:${fingerprint(JSON.stringify(bypass))}`,
    action: { do: 'open', guard, bypass, objects, reach },
    serves: causes.map(({ object }) => object.uid),
    after: [],
    later: causes.every(isPremature),
  };
  return { steps: [step], warnings: warning ? [warning] : [] };
}

function openWebhook(causes: [WebhookCause, ...WebhookCause[]], diagnosis: Diagnosis): Remedy[] {
  const { guard, webhook, advice } = causes[0];
  return guard
    ? [...passagesFor(webhook, causes, diagnosis).map((passage) => opening(guard, passage)), { followUps: advice }]
    : [];
}

function relaxSchema(causes: [InvalidCause, ...InvalidCause[]]): Remedy[] {
  const { relax } = causes[0];
  const objects = causes.map(({ object }) => object);
  if (!relax) return [];
  // One rule is exempted for all the names at once, since the edits would otherwise overwrite each other.
  const alike = groupBy(
    causes.flatMap((cause) => cause.relax?.bypass.edits ?? []),
    ({ path, keyword, original }) => JSON.stringify([path, keyword, original]),
  );
  const edits = [...alike.values()].map((group) => {
    const exemptions = uniqueBy(group, ({ exemption }) => exemption ?? '').flatMap(({ exemption }) => exemption ?? []);
    return { ...group[0], exemption: exemptions.join(' || ') || undefined };
  });
  const isByName = edits.every(({ exemption }) => exemption && exemption !== 'true');
  const reach = isByName ? `objects named ${some(objects.map(({ name }) => name))}` : `every ${objects[0]?.kind}`;
  return [opening(relax.crd, { bypass: { ...relax.bypass, edits }, causes, objects: recorded(objects), reach })];
}

function makeNamespace(causes: [MissingNamespaceCause, ...MissingNamespaceCause[]]): Remedy[] {
  const { namespace, stranded } = causes[0];
  const objects = causes.map(({ object }) => object);
  const meant = new Set(objects.map(({ uid }) => uid));
  const others = stranded.items.filter(({ uid, type }) => !meant.has(uid) && type !== 'events').map(label);
  const warning =
    others.length > 0
      ? `Deleting namespace ${namespace} again also deletes ${counted(others.length, 'object')} stranded in it: ${some(others, 50)}.`
      : undefined;
  const guard = standIn({ type: 'namespaces', apiVersion: 'v1', kind: 'Namespace', name: namespace });
  return [
    opening(guard, {
      bypass: { via: 'namespace' },
      causes,
      objects: recorded(objects),
      reach: reachOf(objects),
      warning,
    }),
  ];
}

/** Opens each guard once for all that it blocks. */
export function openGuards(causes: GuardCause[], diagnosis: Diagnosis): Remedy {
  const webhooks = groupBy(
    causes.filter((cause) => cause.code === 'webhook-unreachable'),
    ({ guard, webhook }) => `${guard?.uid}|${webhook}`,
  );
  const schemas = groupBy(
    causes.filter((cause) => cause.code === 'object-invalid'),
    ({ object }) => `${object.type}|${object.apiVersion}`,
  );
  const namespaces = groupBy(
    causes.filter((cause) => cause.code === 'namespace-missing'),
    ({ namespace }) => namespace,
  );
  return merged([
    ...[...namespaces.values()].flatMap(makeNamespace),
    ...[...schemas.values()].flatMap(relaxSchema),
    ...[...webhooks.values()].flatMap((group) => openWebhook(group, diagnosis)),
  ]);
}

export function closeStep(opening: Opening): Step {
  return { id: `close:${label(opening.guard)}:${opening.id}`, action: { do: 'close', opening }, serves: [], after: [] };
}
