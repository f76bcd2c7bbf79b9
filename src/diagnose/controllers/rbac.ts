import { indexBy, uniqueBy } from '../../model/collections.ts';
import type { Listing, Unseen } from '../../model/fact.ts';
import { type JsonObject, objects, text, texts } from '../../model/json.ts';
import type { Account, Right } from '../../model/need.ts';
import type { KubeObject } from '../../model/object.ts';
import { type Ref, splitTypeName, type TypeName } from '../../model/ref.ts';
import { isPending, type View } from '../view.ts';
import { workloadIndex } from './workload-index.ts';
import { accountName, accountOf } from './workloads.ts';

export const RBAC_GROUP = 'rbac.authorization.k8s.io';
/** Roles for people, to which an operator's chart adds its types. */
const FOR_USERS = ['admin', 'edit', 'view', 'cluster-admin'];

/** A role, as one binding gives it to one ServiceAccount. */
export interface Grant {
  account: Account;
  binding: KubeObject;
  role: KubeObject;
}

export interface Rbac {
  roles: readonly KubeObject[];
  bindings: readonly KubeObject[];
  grants: Grant[];
  grantsOf(account: Account): Grant[];
  /** With those that it has by its user name or as one of a group. */
  grantsReaching(account: Account): Grant[];
  isComplete: boolean;
}

type RoleName = Pick<Ref, 'kind' | 'namespace' | 'name'>;

function roleKey({ kind, namespace, name }: RoleName): string {
  return [kind, kind === 'Role' ? namespace : '', name].join('/');
}

function subjectsOf({ namespace, name }: Account): string[] {
  const groups = ['authenticated', 'serviceaccounts', `serviceaccounts:${namespace}`];
  return [`User system:serviceaccount:${namespace}:${name}`, ...groups.map((group) => `Group system:${group}`)];
}

/** What these bindings grant. `otherRole` finds a role that is not among these. */
export function rbacAmong(
  roles: readonly KubeObject[],
  bindings: readonly KubeObject[],
  isComplete: boolean,
  otherRole?: (name: RoleName) => KubeObject | undefined,
): Rbac {
  const byKey = new Map(roles.map((role) => [roleKey(role), role]));
  const bound = bindings.flatMap((binding) => {
    const { body, namespace: home } = binding;
    const kind = text(body, 'roleRef.kind') ?? '';
    const named = { kind, namespace: kind === 'Role' ? home : undefined, name: text(body, 'roleRef.name') ?? '' };
    const role = byKey.get(roleKey(named)) ?? otherRole?.(named);
    return role ? objects(body, 'subjects[]').map((subject) => ({ subject, binding, role })) : [];
  });
  const grants = bound.flatMap(({ subject, binding, role }) => {
    const account = {
      namespace: text(subject, 'namespace') ?? binding.namespace ?? '',
      name: text(subject, 'name') ?? '',
    };
    return subject.kind === 'ServiceAccount' ? { account, binding, role } : [];
  });
  const byAccount = indexBy(grants, ({ account }) => [accountName(account)]);
  const bySubject = indexBy(bound, ({ subject }) => [`${subject.kind} ${subject.name}`]);
  const grantsOf = (account: Account): Grant[] => byAccount(accountName(account));
  const grantsReaching = (account: Account): Grant[] => [
    ...grantsOf(account),
    ...subjectsOf(account)
      .flatMap(bySubject)
      .map(({ binding, role }) => ({ account, binding, role })),
  ];
  return { roles, bindings, grants, grantsOf, grantsReaching, isComplete };
}

/** Every role and binding. For a user who may not list them all, those of `namespace`. */
export function rbacOf(view: View, namespace?: string): Rbac & { gaps: Unseen[] } {
  const everywhere = ['roles', 'rolebindings'].map((resource) =>
    view.aside.list({ type: `${resource}.${RBAC_GROUP}` }),
  );
  const isWhole = everywhere.every(({ gaps }) => gaps.length === 0 || isPending(gaps));
  return view.once(`rbac|${isWhole ? '' : namespace}`, () => {
    const list = (resource: string): Listing[] => [
      view.list({ type: `cluster${resource}.${RBAC_GROUP}` }),
      isWhole || !namespace
        ? view.aside.list({ type: `${resource}.${RBAC_GROUP}` })
        : view.list({ type: `${resource}.${RBAC_GROUP}`, namespace }),
    ];
    const listings = [list('roles'), list('rolebindings')];
    const [roles = [], bindings = []] = listings.map((both) => both.flatMap(({ items }) => items));
    const gaps = [...everywhere, ...listings.flat()].flatMap((listing) => listing.gaps);
    return { ...rbacAmong(roles, bindings, gaps.length === 0), gaps };
  });
}

/** The workloads whose account has any role. */
export function workloadsWithRights(view: View, rbac: Rbac): KubeObject[] {
  const { runningAs, inOrder } = workloadIndex(view);
  return inOrder(
    uniqueBy(rbac.grants, ({ account }) => accountName(account)).flatMap(({ account }) => runningAs(account)),
  );
}

/** It collects the rights of other installations. */
export function isAggregated({ body }: KubeObject): boolean {
  return body?.aggregationRule !== undefined;
}

/** It is meant to be bound to nobody. */
export function isForAggregation({ labels }: KubeObject): boolean {
  return Object.keys(labels).some((key) => key.includes('/aggregate-to-'));
}

export function rulesOf({ body }: KubeObject): JsonObject[] {
  return objects(body, 'rules[]').filter((rule) => rule.resourceNames === undefined);
}

function has(rule: JsonObject, field: string, ...wanted: string[]): boolean {
  return texts(rule, `${field}[]`).some((value) => value === '*' || wanted.includes(value));
}

/** As RBAC decides it. A rule that names objects counts only for one of that `name`. */
export function roleAllows({ body }: KubeObject, { verb, type, subresource }: Right, name?: string): boolean {
  const { resource, group } = splitTypeName(type);
  const names = subresource ? [`${resource}/${subresource}`, `*/${subresource}`] : [resource];
  return objects(body, 'rules[]')
    .filter((rule) => rule.resourceNames === undefined || (name !== undefined && has(rule, 'resourceNames', name)))
    .some((rule) => has(rule, 'apiGroups', group) && has(rule, 'resources', ...names) && has(rule, 'verbs', verb));
}

export function letsRead(role: KubeObject, { type, name }: Ref): boolean {
  return ['get', 'list', 'watch'].some((verb) => roleAllows(role, { verb, type }, name));
}

export function grantAllows({ binding, role }: Grant, right: Right, name?: string): boolean {
  return (binding.namespace === undefined || binding.namespace === right.namespace) && roleAllows(role, right, name);
}

export const UPDATING = ['update', 'patch'];

/** Whether a role was written with this type in mind. A rule for every group says nothing about who looks after it. */
export function isForType(role: KubeObject, type: TypeName): boolean {
  if (FOR_USERS.includes(role.name) || /^system:(controller|aggregate-to)/.test(role.name)) return false;
  const { resource, group } = splitTypeName(type);
  const names = (value: string): boolean => value.split('/')[0] === resource || (value === '*' && group.includes('.'));
  return rulesOf(role).some(
    (rule) => texts(rule, 'apiGroups[]').includes(group) && texts(rule, 'resources[]').some(names),
  );
}

export function letsUpdate(role: KubeObject, type: TypeName, subresource?: string): boolean {
  return UPDATING.some((verb) => roleAllows(role, { verb, type, subresource }));
}

function updatingGrants(view: View, account: Account, { type, namespace }: Omit<Right, 'verb'>): Grant[] {
  return rbacOf(view, namespace)
    .grantsOf(account)
    .filter((grant) => isForType(grant.role, type))
    .filter((grant) => UPDATING.some((verb) => grantAllows(grant, { verb, type, namespace })));
}

/** The bindings that give an account its own right to update an object. */
export function grantsTo(view: View, object: KubeObject, account: Account): KubeObject[] {
  return view.once(`grants|${object.type}|${object.namespace ?? ''}|${accountName(account)}`, () =>
    updatingGrants(view, account, object).map(({ binding }) => binding),
  );
}

/** Whether any of its roles lets a workload update a type, in whatever namespace. */
export function mayUpdate(rbac: Rbac, workload: KubeObject, type: TypeName): boolean {
  return rbac.grantsOf(accountOf(workload)).some(({ role }) => letsUpdate(role, type));
}
