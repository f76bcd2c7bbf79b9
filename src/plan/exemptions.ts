import type { AdmissionCause, InvalidCause, MissingNamespaceCause, WebhookCause } from '../model/cause.ts';
import { groupBy, sortBy, uniqueBy } from '../model/collections.ts';
import type { Diagnosis } from '../model/diagnosis.ts';
import { isDeleting, type KubeObject, standIn } from '../model/object.ts';
import { label } from '../model/ref.ts';
import type { Step } from '../model/step.ts';
import { counted, fingerprint, some } from '../model/words.ts';
import { type Exemption, exemptionFromDenial, exemptionsFor, reachOf, recorded } from './bypass.ts';
import { merged, type Remedy } from './remedy.ts';

function exemptionStep(blocker: KubeObject, { bypass, causes, objects, reach, warning, takes }: Exemption): Remedy {
  const isPremature = (cause: AdmissionCause): boolean =>
    !isDeleting(cause.object) && (!('blocks' in cause) || cause.blocks === 'release' || cause.blocks === 'finalize');
  const step: Step = {
    id: `open:${label(blocker)}:${fingerprint(JSON.stringify(bypass))}`,
    action: { do: 'open', blocker, bypass, objects, reach },
    serves: causes.map(({ object }) => object.uid),
    after: [],
    later: causes.every(isPremature),
    takes,
    unblocks: causes.flatMap((cause) => ('blocks' in cause && cause.blocks === 'create' ? [] : cause.object)),
  };
  return { steps: [step], warnings: warning ? [warning] : [] };
}

function exemptFromWebhook(causes: [WebhookCause, ...WebhookCause[]], diagnosis: Diagnosis): Remedy[] {
  const { blocker, webhook, advice, dead } = causes[0];
  return blocker
    ? [
        ...exemptionsFor(webhook, causes, diagnosis).map((planned) => exemptionStep(blocker, planned)),
        { followUps: dead ? advice : [] },
      ]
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
  const mark = `(relaxed by closeout ${fingerprint(JSON.stringify(edits))})`;
  return [
    exemptionStep(relax.crd, { bypass: { ...relax.bypass, edits, mark }, causes, objects: recorded(objects), reach }),
  ];
}

function makeNamespace(causes: [MissingNamespaceCause, ...MissingNamespaceCause[]]): Remedy[] {
  const { namespace, stranded } = causes[0];
  const objects = causes.map(({ object }) => object);
  const meant = new Set(objects.filter(isDeleting).map(({ uid }) => uid));
  const others = stranded.items.filter(({ uid, type }) => !meant.has(uid) && type !== 'events');
  // Claims come first, so that a long list does not cut off what holds data.
  const names = sortBy(others, ({ type }) => (type === 'persistentvolumeclaims' ? '' : type)).map(label);
  const warning =
    others.length > 0
      ? `Deleting namespace ${namespace} again also deletes ${counted(others.length, 'object')} stranded in it: ${some(names, 50)}.`
      : undefined;
  const blocker = standIn({ type: 'namespaces', apiVersion: 'v1', kind: 'Namespace', name: namespace });
  return [
    exemptionStep(blocker, {
      bypass: { via: 'namespace' },
      causes,
      objects: recorded(objects),
      reach: reachOf(objects),
      warning,
      takes: others,
    }),
  ];
}

/** One exemption for each admission check, for all that it blocks. */
export function planExemptions(causes: AdmissionCause[], diagnosis: Diagnosis): Remedy {
  const webhooks = groupBy(
    causes.filter((cause) => cause.code === 'webhook-unreachable'),
    ({ blocker, webhook }) => `${blocker?.uid}|${webhook}`,
  );
  const denials = groupBy(
    causes.filter((cause) => cause.code === 'admission-denied'),
    ({ exemptable, name }) => `${exemptable?.uid}|${name}`,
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
    ...[...webhooks.values()].flatMap((group) => exemptFromWebhook(group, diagnosis)),
    ...[...denials.values()].flatMap((group) =>
      group[0].exemptable ? exemptionStep(group[0].exemptable, exemptionFromDenial(group)) : [],
    ),
  ]);
}
