import type { Advice } from '../../../model/advice.ts';
import type { ExternalResource, Spared } from '../../../model/cleanup.ts';
import { reachable, unique } from '../../../model/collections.ts';
import { objects, text, texts } from '../../../model/json.ts';
import { isDeleting, type KubeObject, type WholeObject } from '../../../model/object.ts';
import { placedLabel, refOf, TYPES, WEBHOOK_TYPES } from '../../../model/ref.ts';
import { type Answer, byRecords, listed } from '../../contract.ts';
import type { Reads } from '../../reads.ts';

const OWNED_TYPES = [
  ...WEBHOOK_TYPES,
  TYPES.apiServices,
  'clusterrolebindings.rbac.authorization.k8s.io',
  'clusterroles.rbac.authorization.k8s.io',
];
/** Without all three, OLM leaves the APIServices and the conversion webhooks. */
const OF_ITS_GROUP = ['olm.operatorGroup', 'olm.operatorNamespace', 'olm.targetNamespaces'];
const NO_CONVERSION = JSON.stringify({ spec: { conversion: { strategy: 'None', webhook: null } } });

function isInstalledByOlm({ annotations, labels, body }: KubeObject): boolean {
  const isCopy = 'olm.copiedFrom' in labels || text(body, 'status.reason') === 'Copied';
  return !isCopy && OF_ITS_GROUP.every((key) => key in annotations);
}

/** Only an administrator can label these, so a tenant's CSV reaches nothing but what OLM made for it. */
async function labelledFor(reads: Reads, { name, namespace }: KubeObject): Promise<KubeObject[]> {
  const labelSelector = 'olm.owner.kind=ClusterServiceVersion';
  const lists = await Promise.all(OWNED_TYPES.map((type) => reads.all({ type, labelSelector, metadataOnly: true })));
  return lists
    .flat()
    .filter(({ labels }) => labels['olm.owner'] === name && labels['olm.owner.namespace'] === namespace);
}

function isDeletedByOlm({ type, name }: KubeObject, csv: KubeObject): boolean {
  if (type !== TYPES.apiServices) return true;
  const owned = objects(csv.body, 'spec.apiservicedefinitions.owned[]');
  return isInstalledByOlm(csv) && owned.some(({ version, group }) => `${version}.${group}` === name);
}

function replaces(newer: KubeObject, { name }: KubeObject): boolean {
  return [newer.name, text(newer.body, 'spec.replaces'), ...texts(newer.body, 'spec.skips[]')].includes(name);
}

/** The CRDs that convert through this operator, whose Deployment goes with the CSV. */
async function convertedBy(reads: Reads, csv: KubeObject): Promise<KubeObject[]> {
  const names = objects(csv.body, 'spec.webhookdefinitions[]')
    .filter(({ type }) => type === 'ConversionWebhook')
    .flatMap((webhook) => texts(webhook, 'conversionCRDs[]'));
  const crds = await Promise.all(unique(names).map((name) => reads.object({ type: TYPES.crds, name })));
  return crds.flatMap((crd) =>
    crd && text(crd.body, 'spec.conversion.webhook.clientConfig.service.namespace') === csv.namespace ? crd : [],
  );
}

/** A running OLM sees to these itself. */
function leftToOlm(type: string, { uid, name }: KubeObject, kept: string): ExternalResource {
  return { type, id: uid, name, verb: 'delete', after: [], marks: '', locator: {}, kept, needsController: true };
}

/** What OLM deletes before it releases a ClusterServiceVersion, and what it does once that has gone. */
export async function observeCsv(reads: Reads, csv: WholeObject): Promise<Answer> {
  const scope = byRecords('the cluster', 'owner', `${csv.namespace}/${csv.name}`, 'the olm.owner labels');
  const [labelled, all] = await Promise.all([
    labelledFor(reads, csv),
    reads.all({ type: csv.type, namespace: csv.namespace }),
  ]);
  const owned = labelled.filter((object) => isDeletedByOlm(object, csv));
  const spared = labelled
    .filter((object) => !owned.includes(object))
    .map(({ kind, uid, name }): Spared => ({ type: kind, id: uid, name, reason: 'OLM would leave it too' }));

  // An upgrade may lead through versions that are being deleted too.
  const liveAlong = (isNext: (one: KubeObject, other: KubeObject) => boolean): KubeObject[] =>
    [...reachable<KubeObject>([csv], (one) => all.filter((other) => isNext(one, other)))].filter(
      (other) => other.uid !== csv.uid && !isDeleting(other),
    );
  const [successor] = liveAlong((one, other) => replaces(other, one));
  if (successor) {
    // OLM moves the labels during an upgrade, and may have stopped before that.
    const kept = `${placedLabel(successor)} replaces it, and may still need its cluster RBAC, webhooks and APIServices`;
    const advice = [{ purpose: 'Bring OLM back, so that it completes the upgrade' }];
    return listed(scope, { resources: owned.map((object) => leftToOlm(object.kind, object, kept)), spared, advice });
  }

  const predecessor = liveAlong(replaces).find(isInstalledByOlm);
  if (predecessor && owned.length > 0) {
    // The labels may have moved already, and only OLM would make these again for the version that stays.
    const kept = `it was to replace ${placedLabel(predecessor)}, which may still need its cluster RBAC, webhooks and APIServices`;
    const advice = [{ purpose: 'Bring OLM back, or to uninstall the operator, delete that one too' }];
    return listed(scope, { resources: owned.map((object) => leftToOlm(object.kind, object, kept)), spared, advice });
  }

  // Whether the stored objects can be read without conversion is for a person to say.
  const crds = isInstalledByOlm(csv) ? await convertedBy(reads, csv) : [];
  const resources = crds.map((crd) =>
    leftToOlm('conversion webhook of', crd, `CRD ${crd.name} would be left without its conversion webhook`),
  );
  const advice = crds.map(
    ({ name }): Advice => ({
      purpose: 'Turn its conversion off, as OLM would',
      command: ['kubectl', 'patch', `crd/${name}`, '--type=merge', '-p', NO_CONVERSION],
    }),
  );
  return listed(scope, { resources, dependents: owned.map(refOf), spared, advice });
}
