import { deletions } from '../../model/advice.ts';
import type { Cause } from '../../model/cause.ts';
import type { Change } from '../../model/change.ts';
import { groupBy, reachable } from '../../model/collections.ts';
import type { Deletion, Effect } from '../../model/forecast.ts';
import { at, objects as objectsAt, text, texts } from '../../model/json.ts';
import { isDeleting, type KubeObject } from '../../model/object.ts';
import { label, splitApiVersion, TYPES, WEBHOOK_TYPES } from '../../model/ref.ts';
import { unreachable } from '../admission/admission.ts';
import { backendOf } from '../admission/backend.ts';
import { type ServiceUser, serviceUsers } from '../admission/service-users.ts';
import { failsClosed, type Webhook, webhooksFor, webhooksOf } from '../admission/webhooks.ts';
import { aggregatedApiOf } from '../aggregated.ts';
import { isReady } from '../controllers/workloads.ts';
import { isLosingItsOwners } from '../owners.ts';
import { dependentsOf } from '../surveys.ts';
import type { View } from '../view.ts';
import { changesTo, type DeletedSet, ownersIn } from './deleted-set.ts';
import { foreignFinalizers, goesFirst } from './needs.ts';
import { timingOf } from './outlasting.ts';
import { Projection } from './projection.ts';

const WITHOUT_BACKEND: Record<ServiceUser['role'], (name: string) => string> = {
  webhook: (name) => `every request that ${name} checks fails`,
  'aggregated API': (name) => `${name} fails, and holds up the deletion of every namespace`,
  'conversion webhook': () => 'custom resources cannot be converted between versions',
};

export const SLICES = 'endpointslices.discovery.k8s.io';

/** As those of a Service with no selector. An EndpointSlice whose owner stays comes back. */
function losesEndpoints(view: View, toDelete: DeletedSet, { namespace, name }: KubeObject): boolean {
  const { items } = view.list({ type: SLICES, namespace, labelSelector: `kubernetes.io/service-name=${name}` });
  const filled = items.filter(({ body }) =>
    objectsAt(body, 'endpoints[]').some((one) => at(one, 'conditions.ready') !== false),
  );
  return filled.length > 0 && filled.every((slice) => [slice, ...slice.owners].every(({ uid }) => toDelete.has(uid)));
}

/** New pods may never come, as when the webhook that they serve checks their own creation. */
function losesReadyPods(toDelete: DeletedSet, parts: readonly KubeObject[]): boolean {
  const nodes = [...toDelete.values()].flatMap(({ type, name }) => (type === 'nodes' ? name : []));
  const goes = ({ uid, body }: KubeObject): boolean =>
    toDelete.has(uid) || nodes.includes(text(body, 'spec.nodeName') ?? '');
  const ready = parts.filter((one) => one.type === 'pods' && isReady(one) && !isDeleting(one));
  return ready.length > 0 && ready.every(goes);
}

/** What stays behind a Service is no backend if it is not ready, or is stopping. */
function losesBackend(view: View, toDelete: DeletedSet, service: unknown): boolean {
  const { state, parts = [] } = backendOf(view, service);
  if (state === 'uninstalled') return false;
  if (losesReadyPods(toDelete, parts)) return true;
  if (parts.length === 1 && parts.some((one) => losesEndpoints(view, toDelete, one))) return true;
  if (state !== 'down' && !parts.some(({ uid }) => toDelete.has(uid))) return false;
  const goesForGood = ({ uid, type, owners }: KubeObject): boolean =>
    toDelete.has(uid) && (type !== 'pods' || owners.every((owner) => toDelete.has(owner.uid)));
  const vanished = new Set([...toDelete.keys(), ...parts.filter(isDeleting).map(({ uid }) => uid)]);
  const later = backendOf(new Projection(view, toDelete, { vanished }), service).state;
  return later === 'uninstalled' || (later === 'down' && parts.some(goesForGood));
}

/** The instances of each CRD that goes together with its conversion webhook's backend. */
function losingConversion(view: View, toDelete: DeletedSet): { crd: KubeObject; objects: KubeObject[] }[] {
  const emptied = new Set([...toDelete.values()].flatMap(({ type, name }) => (type === 'namespaces' ? name : [])));
  return serviceUsers(view).flatMap(({ object: crd, service }) => {
    if (crd.type !== TYPES.crds || !toDelete.has(crd.uid)) return [];
    // A CRD's deletion reads what is stored, and a controller may update an object at any version that is served.
    const isMixed = texts(crd.body, 'status.storedVersions[]').length > 1;
    const hasChoice = objectsAt(crd.body, 'spec.versions[]').filter(({ served }) => served === true).length > 1;
    // The garbage collector watches the preferred version, and would not see an owner go.
    const isWatchedAtAnother = (one: KubeObject): boolean =>
      !texts(crd.body, 'status.storedVersions[]').includes(splitApiVersion(one.apiVersion).version) &&
      dependentsOf(view, one).items.some(({ namespace = '' }) => !emptied.has(namespace));
    const objects = [...toDelete.values()].filter(
      (one) =>
        one.type === crd.name && (isMixed || (hasChoice && (one.finalizers.length > 0 || isWatchedAtAnother(one)))),
    );
    return objects.length > 0 && losesBackend(view, toDelete, service) ? { crd, objects } : [];
  });
}

/** An earlier wave takes what has a finalizer. It leaves the rest, as an operator that still runs might act on their deletion. */
function goesEarly(view: View, toDelete: DeletedSet, object: KubeObject): boolean {
  return (
    isDeleting(object) ||
    isLosingItsOwners(view, object) ||
    [...reachable([object], (one) => ownersIn(toDelete, one))].some((one) => foreignFinalizers(view, one).length > 0)
  );
}

/** The requests that a webhook refuses which is part of the deletion, but outlasts its backend. */
function refusedWithoutBackend(view: View, deletion: Deletion, toDelete: DeletedSet): Cause[] {
  const { isLate, isNamed, before } = timingOf(view, deletion, toDelete);
  const all = [...toDelete.values()];
  const hasWebhooks = all.some(({ type }) => WEBHOOK_TYPES.includes(type));
  const going = (hasWebhooks ? webhooksOf(view).webhooks : []).filter(
    (one) => toDelete.has(one.blocker.uid) && failsClosed(one),
  );
  if (going.length === 0) return [];
  const serviceOf = ({ spec }: Webhook): unknown => at(spec, 'clientConfig.service');
  const late = going.filter((one) => isLate(one.blocker) && losesBackend(view, before(one.blocker), serviceOf(one)));
  const sudden = going.filter((one) => losesBackend(view, toDelete, serviceOf(one)));
  // Nothing in a namespace goes before its own DELETE, unless that is named too.
  const isUntouchedHome = ({ type, name }: KubeObject, webhook: Webhook): boolean =>
    type === 'namespaces' &&
    name === text(serviceOf(webhook), 'namespace') &&
    !all.some((one) => one.namespace === name && isNamed(one));
  const refusing = ({ op, object }: Change): Webhook[] =>
    op === 'delete' && isNamed(object) ? sudden.filter((one) => !isUntouchedHome(object, one)) : late;
  return all
    .flatMap(changesTo)
    .flatMap((change) =>
      (refusing(change).length > 0 ? webhooksFor(view, change) : [])
        .filter((webhook) => refusing(change).includes(webhook))
        .map((webhook) => unreachable(view, change, webhook, undefined)),
    );
}

/** What would hang on a webhook or an API that loses its backend to the same deletion. */
export function hangsOnBackends(view: View, deletion: Deletion, toDelete: DeletedSet): Cause[] {
  const hasConversion = [...toDelete.values()].some(({ type }) => type === TYPES.crds);
  const unread = (hasConversion ? losingConversion(view, toDelete) : []).flatMap(({ crd, objects }) =>
    objects
      .filter((one) => goesEarly(view, toDelete, one))
      .map((one) =>
        goesFirst(one, undefined, `the conversion webhook of ${label(crd)}`, 'it may be read at another version'),
      ),
  );
  const hasApis = [...toDelete.values()].some(({ type }) => type === TYPES.apiServices);
  const unserved = [...toDelete.values()].flatMap((one) => {
    const api = hasApis ? aggregatedApiOf(view, one) : undefined;
    return api && toDelete.has(api.uid) ? goesFirst(one, undefined, label(api), 'it is reached only through that') : [];
  });
  return [...refusedWithoutBackend(view, deletion, toDelete), ...unread, ...unserved];
}

function unconverted(view: View, toDelete: DeletedSet): Effect[] {
  return losingConversion(view, toDelete).flatMap(({ crd, objects: all }): Effect[] => {
    const objects = all.filter((one) => !goesEarly(view, toDelete, one));
    if (objects.length === 0) return [];
    return [
      {
        kind: 'breakage',
        code: 'backend-lost',
        summary: `the conversion webhook of ${label(crd)} would go before these, which may not be deletable without it`,
        objects,
        advice: deletions('Delete those first, which their operator may act on', objects),
        deleteFirst: {
          reason: 'before their conversion webhook',
          ways: deletions('which their operator may act on', objects),
        },
        abandon: label(crd),
        risk: `the deletion of ${label(crd)} hangs`,
      },
    ];
  });
}

export function withoutBackend(view: View, deletion: Deletion, toDelete: DeletedSet): Effect[] {
  // No namespace goes while an API is silent, not even the one that owns it.
  const { isLate, before } = timingOf(view, deletion, toDelete);
  const users = serviceUsers(view).filter(
    ({ object, role }) => !toDelete.has(object.uid) || (role !== 'webhook' && isLate(object)),
  );
  const failing = new Set(users.flatMap(({ object, failsClosed }) => (failsClosed ? object.uid : [])));
  const lost = users.filter(
    (user) => failing.has(user.object.uid) && losesBackend(view, before(user.object), user.service),
  );
  const staying = [...groupBy(lost, ({ object }) => object.uid).values()].flatMap((group): Effect[] => {
    const [{ object, role }] = group;
    if (!group.some(({ failsClosed }) => failsClosed)) return [];
    // A CRD would take its instances, and a configuration its other webhooks.
    const isUseless = role !== 'conversion webhook' && group.length >= objectsAt(object.body, 'webhooks[]').length;
    const ways = deletions(`remove the ${role}`, [object]);
    return [
      {
        kind: 'breakage',
        code: 'backend-lost',
        summary: `the ${role} would be left without its backend`,
        objects: [object],
        advice: [{ purpose: `Delete ${label(object)} too, or point it elsewhere` }],
        deleteFirst: isUseless ? { reason: 'before its backend', ways } : undefined,
        abandon: label(object),
        risk: WITHOUT_BACKEND[role](label(object)),
      },
    ];
  });
  return [...staying, ...unconverted(view, toDelete)];
}
