import type { Advice } from '../../model/advice.ts';
import type { Hindrance } from '../../model/cause.ts';
import { uniqueBy } from '../../model/collections.ts';
import { known } from '../../model/fact.ts';
import { texts } from '../../model/json.ts';
import type { AccessQuery } from '../../model/need.ts';
import type { KubeObject } from '../../model/object.ts';
import { splitTypeName } from '../../model/ref.ts';
import { cameWith } from '../controllers/candidates.ts';
import type { Case } from '../controllers/case.ts';
import { deniedRights } from '../controllers/error-messages.ts';
import { isCustom } from '../controllers/names.ts';
import { grantAllows, isForAggregation, rbacOf, roleAllows, UPDATING } from '../controllers/rbac.ts';
import { partsOf } from '../controllers/traces.ts';
import { accountName, accountOf, containersOf } from '../controllers/workloads.ts';
import { isTerminating } from '../terminating.ts';
import { isPending, type View } from '../view.ts';

interface Verdict {
  /** Undefined if nothing shows it. */
  isAllowed: boolean | undefined;
  /** By the API server, and not by reading roles. */
  isReviewed: boolean;
}

function verdictOn(view: View, query: AccessQuery): Verdict {
  // One review for the whole cluster usually answers for every namespace.
  const everywhere = view.options.accessReviews ? view.access({ ...query, namespace: undefined }) : undefined;
  const fact = everywhere && known(everywhere) === false && query.namespace ? view.access(query) : everywhere;
  if (fact?.state === 'present') return { isAllowed: fact.value, isReviewed: true };
  if (!fact || (fact.state === 'unknown' && isPending([fact.gap]))) return { isAllowed: undefined, isReviewed: false };
  const rbac = rbacOf(view.aside);
  const isAllowed = rbac.grantsOf(query.account).some((grant) => grantAllows(grant, query));
  return { isAllowed: isAllowed || (rbac.isComplete ? false : undefined), isReviewed: false };
}

/** One that is given a kubeconfig does not act as its ServiceAccount. */
function usesItsAccount(part: KubeObject): boolean {
  const words = containersOf(part).flatMap((one) =>
    ['command[]', 'args[]', 'env[].name'].flatMap((path) => texts(one, path)),
  );
  return !words.some((word) => /^(--kubeconfig(=.|$)|KUBECONFIG$|--use-service-account-credentials)/.test(word));
}

/** What any controller needs: to watch the type, and to update or patch the object. */
export function basicsLacked(
  view: View,
  { object, status }: Pick<Case, 'object' | 'status'>,
  parts: KubeObject[],
): AccessQuery[] {
  const { type, namespace } = object;
  // Of one that may run anywhere, the pod may be only an agent, so that is worth no more than a warning beforehand.
  const isOwnPod = status?.controller.runs === 'in-cluster' || (status?.state === 'running' && view.options.isForecast);
  if (!isOwnPod || !parts.every(usesItsAccount)) return [];
  const lacks = uniqueBy(parts.map(accountOf), accountName).map((account) => {
    const isDenied = (verb: string): boolean => verdictOn(view, { account, verb, type, namespace }).isAllowed === false;
    // One that only gets an object may still release it, so in a deletion under way its own errors decide.
    const isBlind = (): boolean => Boolean(view.options.isForecast) && isCustom(type) && isDenied('list');
    const reading = (): string[] => ['get', 'list', 'watch'].filter(isDenied);
    const verbs = UPDATING.every(isDenied) ? [...reading(), ...UPDATING] : isBlind() ? reading() : [];
    return verbs.map((verb) => ({ account, verb, type, namespace }));
  });
  return lacks.every((rights) => rights.length > 0) ? (lacks[0] ?? []) : [];
}

function granting(view: View, rights: [AccessQuery, ...AccessQuery[]], part: KubeObject, isBasic: boolean): Advice[] {
  const [{ account, type, subresource, namespace }] = rights;
  const subject = `--serviceaccount=${account.namespace}:${account.name}`;
  const { roles, grantsOf } = rbacOf(view.aside, namespace);
  const isBound = (role: KubeObject): boolean => grantsOf(account).some((grant) => grant.role.uid === role.uid);
  const itsOwn = roles.find(
    (role) =>
      !role.namespace &&
      !isForAggregation(role) &&
      !isBound(role) &&
      cameWith(role, part) &&
      !/-(view|edit|admin|viewer|editor|reader|writer)(-role)?$/.test(role.name) &&
      rights.some((right) => roleAllows(role, right) && (rights.length === 1 || UPDATING.includes(right.verb))),
  );
  const name = `${account.name}-${splitTypeName(type).resource}`;
  if (itsOwn) {
    const command = ['kubectl', 'create', 'clusterrolebinding', name, `--clusterrole=${itsOwn.name}`, subject];
    return [{ purpose: 'Bind its ClusterRole to it again, for the whole cluster', command }];
  }
  // A terminating namespace takes no new Role, and a cache lists the whole cluster.
  const isLocal =
    namespace && !isTerminating(view.aside, namespace) && !(isBasic && rights.some(({ verb }) => verb === 'list'));
  const [role, scope] = isLocal ? ['role', ['-n', namespace]] : ['clusterrole', []];
  const resource = `--resource=${type}${subresource ? `/${subresource}` : ''}`;
  return [
    {
      purpose: 'Create the missing rule',
      command: ['kubectl', 'create', role, name, ...scope, `--verb=${rights.map(({ verb }) => verb)}`, resource],
    },
    {
      purpose: 'Bind it',
      command: ['kubectl', 'create', `${role}binding`, name, ...scope, `--${role}=${name}`, subject],
    },
  ];
}

/** The controller lacks a right: one that it has complained of, or one without which it cannot remove a finalizer. */
export function forbidden(view: View, given: Case): Hindrance | undefined {
  const { controller, traces, complaints } = given;
  const parts = partsOf(traces).filter(({ body }) => body);
  const basics = basicsLacked(view, given, parts);
  const reported = deniedRights(complaints).filter((right) => !verdictOn(view, right).isAllowed);
  const [first] = [...basics, ...reported];
  if (!first) return undefined;
  const { account, type, subresource, namespace } = first;
  const isAlike = (other: AccessQuery): boolean =>
    accountName(other.account) === accountName(account) && other.type === type && other.subresource === subresource;
  const reading = ['list', 'watch'].includes(first.verb)
    ? ['get', 'list', 'watch'].map((verb) => ({ ...first, verb }))
    : [];
  const [, ...more] = uniqueBy([first, ...basics, ...reading, ...reported.filter(isAlike)], ({ verb }) => verb);
  const verbs = [first, ...more].map(({ verb }) => verb);
  const { resource, group } = splitTypeName(type);
  const what = `${type}${subresource ? `/${subresource}` : ''}`;
  const part = parts.find((one) => accountName(accountOf(one)) === accountName(account));
  const verb = verbs.includes('update') ? 'update' : first.verb;
  const user = `system:serviceaccount:${account.namespace}:${account.name}`;
  const scope = [...(subresource ? [`--subresource=${subresource}`] : []), ...(namespace ? ['-n', namespace] : ['-A'])];
  const ask: Advice = {
    purpose: 'To confirm, ask the API server',
    command: ['kubectl', 'auth', 'can-i', verb, type, ...scope, `--as=${user}`],
  };
  const { isReviewed } = verdictOn(view, first);
  return {
    code: 'controller-forbidden',
    summary: `${part ? controller : `ServiceAccount ${accountName(account)}`} may not ${verb} ${what}`,
    evidence: [
      `ServiceAccount ${accountName(account)} lacks this rule: {apiGroups: ["${group}"], resources: [${resource}${subresource ? `/${subresource}` : ''}], verbs: [${verbs.join(', ')}]}`,
      ...(isReviewed || !view.options.accessReviews
        ? []
        : ['no access review could be made, so this is not confirmed']),
    ],
    // Anyone who can write an Event could name an account, so only the controller's own is offered a right.
    advice: part
      ? granting(view, [first, ...more], part, basics.length > 0)
      : [{ purpose: 'If that account should have this right, grant it' }],
    unconfirmed: isReviewed ? undefined : ask,
  };
}
