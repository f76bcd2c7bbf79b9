import { reachable, unique } from '../../model/collections.ts';
import { describeGap, joinListings, known, type Listing, type Unseen } from '../../model/fact.ts';
import { at, objects, text, texts } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import { placedLabel, TYPES, type TypeName } from '../../model/ref.ts';
import { selects } from '../../model/selector.ts';
import { backendOf } from '../admission/backend.ts';
import { isDerived } from '../cascade.ts';
import { isCustom } from '../controllers/names.ts';
import { isForType, letsRead, RBAC_GROUP, rbacOf } from '../controllers/rbac.ts';
import { accountOf, WORKLOAD_TYPES } from '../controllers/workloads.ts';
import { isInstalled, isOfRelease, recordsElsewhere, releaseOf } from '../helm.ts';
import { helmRecords } from '../helm-records.ts';
import { typeOf } from '../references.ts';
import { contentsOf } from '../surveys.ts';
import { couldHideObjects } from '../unreadable.ts';
import type { View } from '../view.ts';

const USER_TYPES = [
  ...WORKLOAD_TYPES,
  'cronjobs.batch',
  'jobs.batch',
  'pods',
  'replicasets.apps',
  'replicationcontrollers',
];
const POLICY_TYPES = [TYPES.policies, 'mutatingadmissionpolicies.admissionregistration.k8s.io'];

const unlisted = (gap: Unseen): string => `it may be used by what could not be listed: ${describeGap(gap)}`;

/** The pods in a namespace, and all that may make one. */
export function podsAndMakers(view: View, namespace: string): Listing {
  return joinListings(USER_TYPES.map((type) => view.list({ type, namespace })));
}

/** Why a pod in this namespace may need it, now or once it is made. */
function byPods(view: View, namespace: string, needs: (user: KubeObject) => boolean): string | undefined {
  const { items, gaps } = podsAndMakers(view, namespace);
  const user = items.find((one) =>
    needs(one.type === 'cronjobs.batch' ? { ...one, body: Object(at(one.body, 'spec.jobTemplate')) } : one),
  );
  if (user) return `${placedLabel(user)} may use it`;
  return gaps[0] && unlisted(gaps[0]);
}

/** An account needs no pod: it can be impersonated, and the tokens that it was issued leave no trace. */
function ofAccount(view: View, namespace: string, name: string): string | undefined {
  return view.once(`account-use|${namespace}/${name}`, () =>
    view.object({ type: 'serviceaccounts', namespace, name }).state === 'absent'
      ? byPods(view, namespace, (user) => accountOf(user).name === name)
      : `whoever acts as ServiceAccount ${namespace}/${name} may use it`,
  );
}

function ofBinding(view: View, binding: KubeObject): string | undefined {
  return objects(binding.body, 'subjects[]')
    .map((subject) => {
      const [kind, name = '', namespace] = ['kind', 'name', 'namespace'].map((key) => text(subject, key));
      return kind === 'ServiceAccount'
        ? ofAccount(view, namespace ?? binding.namespace ?? '', name)
        : `${kind} ${name} may use it`;
    })
    .find(Boolean);
}

function bindingsOf(bindings: readonly KubeObject[], roles: readonly KubeObject[]): KubeObject[] {
  return bindings.filter((binding) =>
    roles.some(
      ({ kind, namespace, name }) =>
        text(binding.body, 'roleRef.kind') === kind &&
        text(binding.body, 'roleRef.name') === name &&
        (!namespace || namespace === binding.namespace),
    ),
  );
}

/** An operator may bind a role only when it needs to, and has the right to do so by that role's name. */
function mayBind({ body }: KubeObject, { name }: KubeObject): boolean {
  return objects(body, 'rules[]').some(
    (rule) =>
      texts(rule, 'verbs[]').some((verb) => ['bind', '*'].includes(verb)) &&
      texts(rule, 'resourceNames[]').includes(name),
  );
}

/** A ClusterRole's rules are also in force wherever a role that aggregates it is bound. */
function withAggregating(roles: readonly KubeObject[], given: readonly KubeObject[]): KubeObject[] {
  const aggregating = ({ kind, labels }: KubeObject): KubeObject[] =>
    kind === 'ClusterRole'
      ? roles.filter(({ body }) =>
          objects(body, 'aggregationRule.clusterRoleSelectors[]').some((selector) => selects(selector, labels)),
        )
      : [];
  return [...reachable(given, aggregating)];
}

function ofRbac(view: View, object: KubeObject): string | undefined {
  const { roles, bindings, isComplete } = rbacOf(view);
  if (!isComplete) return 'it may be in use, as not all roles and bindings could be listed';
  const binders = object.kind.endsWith('Role') ? roles.filter((role) => mayBind(role, object)) : [];
  const granting = withAggregating(roles, [object, ...binders]);
  return [...bindings.filter(({ uid }) => uid === object.uid), ...bindingsOf(bindings, granting)]
    .map((binding) => ofBinding(view, binding))
    .find(Boolean);
}

function ofService(view: View, object: KubeObject): string | undefined {
  const { namespace, name } = object;
  if (at(known(view.object(object))?.body, 'status.loadBalancer.ingress')) return 'it has a load balancer';
  const { state, doubt } = backendOf(view, { namespace, name });
  return state === 'uninstalled' ? doubt : 'it may have a backend';
}

/** Some controllers give their pod the label that their Service selects only once it serves, as Longhorn does. */
export function mayGetBackend({ aside: view }: View, reference: unknown): string | undefined {
  const [namespace = '', name = ''] = ['namespace', 'name'].map((key) => text(reference, key));
  if (view.object({ type: 'services', namespace, name }).state === 'absent') return undefined;
  const reason = byPods(view, namespace, () => true);
  return reason && `its Service still exists, and ${reason}`;
}

/** A controller that may only read a type, or only in one namespace, still fails to start without it. */
function byWatchers(view: View, crd: KubeObject): string | undefined {
  const { roles, bindings, isComplete } = rbacOf(view);
  if (!isComplete) return 'it may be watched, as not all roles and bindings could be listed';
  const forIt = roles.filter((role) => isForType(role, crd.name));
  const binding = bindingsOf(bindings, withAggregating(roles, forIt)).find((one) => ofBinding(view, one));
  return binding && `whoever has ${placedLabel(binding)} may still watch it`;
}

/** A RoleBinding beside it is how a workload elsewhere gets to read it. A ClusterRoleBinding says nothing of this one. */
function byReaders(view: View, object: KubeObject): string | undefined {
  const { roles, bindings, isComplete } = rbacOf(view);
  if (!isComplete) return 'it may be read, as not all roles and bindings could be listed';
  const reading = roles.filter((role) => letsRead(role, object));
  const beside = bindings.filter(({ namespace }) => namespace === object.namespace);
  const binding = bindingsOf(beside, reading).find((one) => ofBinding(view, one));
  return binding && `whoever has ${placedLabel(binding)} may read it`;
}

/** An operator reads what its objects name, as Flux does a HelmRelease's values, and needs no binding beside them. */
function byCustomResources(view: View, namespace: string, name: string): string | undefined {
  const contents = contentsOf(view, namespace);
  const types = unique(contents.items.map(({ type }) => type)).filter(isCustom);
  const { items, gaps } = joinListings(types.map((type) => view.list({ type, namespace })));
  // Some kinds have no spec, and some take a reference as NAMESPACE/NAME.
  const user = items.find(({ body, annotations }) => {
    const written = JSON.stringify({ ...body, metadata: annotations });
    return [name, `${namespace}/${name}`].some((reference) => written.includes(JSON.stringify(reference)));
  });
  if (user) return `${placedLabel(user)} names it`;
  const [gap] = [...contents.gaps.filter((one) => isCustom(one.resource) && couldHideObjects(view, one)), ...gaps];
  return gap && unlisted(gap);
}

/** A policy whose kind of parameter is not served fails every request, and so may one whose parameter is missing. */
function byPolicies(view: View, type: TypeName): string | undefined {
  const { items, gaps } = joinListings(POLICY_TYPES.map((one) => view.list({ type: one })));
  const policy = items.find(({ body }) => {
    const [apiVersion = '', kind = ''] = ['apiVersion', 'kind'].map((key) => text(body, `spec.paramKind.${key}`));
    return typeOf(view, { apiVersion, kind })?.name === type;
  });
  if (policy) return `${placedLabel(policy)} may take its parameters from it`;
  return gaps[0] && unlisted(gaps[0]);
}

/** Only RBAC, a CRD, a ConfigMap and a Service can be shown unused. All else routes, runs or is in force by itself. */
function ofObject(view: View, object: KubeObject): string | undefined {
  const { type, namespace } = object;
  if (type.endsWith(`.${RBAC_GROUP}`)) return ofRbac(view, object);
  if (type === TYPES.crds) return byWatchers(view, object) ?? byPolicies(view, object.name);
  if (!namespace || !['configmaps', 'services'].includes(type)) return 'anything in the cluster may rely on it';
  // A pod can read it through the API, without naming it.
  const byAnyPod = (): string | undefined => byPods(view, namespace, () => true);
  return type === 'services'
    ? (ofService(view, object) ?? byAnyPod())
    : (byPolicies(view, type) ??
        byAnyPod() ??
        byReaders(view, object) ??
        byCustomResources(view, namespace, object.name));
}

/** Flux can keep a release's record in another namespace. */
export function mayBeInstalled(view: View, object: KubeObject): boolean {
  const release = releaseOf(object);
  if (!release) return false;
  const { name, namespace } = release;
  if (isInstalled(view, name, namespace) !== false || helmRecords(view).gaps.length > 0) return true;
  return recordsElsewhere(view, name, namespace).length > 0;
}

export function isOfAnotherRelease(
  view: View,
  object: KubeObject,
  release: { name: string; namespace: string },
): boolean {
  return !isOfRelease(object, release.name, release.namespace) && mayBeInstalled(view.aside, object);
}

/** Why any of what is `going` with an object may still be needed. A later install can have taken it over. */
export function whyInUse({ aside: view }: View, object: KubeObject, going: KubeObject[]): string | undefined {
  for (const one of going.filter((other) => other === object || !isDerived(other))) {
    const reason = ofObject(view, one);
    if (reason) return one === object ? reason : `deleting it would also delete ${placedLabel(one)}, and ${reason}`;
  }
  return undefined;
}
