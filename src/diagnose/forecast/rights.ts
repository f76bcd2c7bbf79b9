import { reachable, uniqueBy } from '../../model/collections.ts';
import { known } from '../../model/fact.ts';
import { objects } from '../../model/json.ts';
import type { Account } from '../../model/need.ts';
import { isDeleting, type KubeObject } from '../../model/object.ts';
import { placedLabel, type TypeName } from '../../model/ref.ts';
import { selects } from '../../model/selector.ts';
import { dependenciesOf } from '../controllers/dependencies.ts';
import { grantAllows, isAggregated, rbacOf, roleAllows, UPDATING } from '../controllers/rbac.ts';
import { accountName, accountOf, isReady, replicasOf } from '../controllers/workloads.ts';
import { entryFor } from '../finalizer-owner.ts';
import type { View } from '../view.ts';
import type { DeletedSet } from './deleted-set.ts';

/** Any one of the verbs will do. */
interface NeededRight {
  verbs: string[];
  type: TypeName;
  namespace?: string | undefined;
  name?: string | undefined;
}

/** One workload or pod of the controller of an object's finalizer. */
export interface Duty {
  object: KubeObject;
  finalizer: string;
  part: KubeObject;
  leases: readonly KubeObject[];
}

const toUpdate = ({ type, namespace, name }: KubeObject): NeededRight => ({ verbs: UPDATING, type, namespace, name });

/** To update and watch the object, to hold the controller's Lease, and to read what the cleanup needs. */
function rightsFor(view: View, { object, finalizer, leases }: Duty): NeededRight[] {
  const { type, namespace } = object;
  const dependencies = dependenciesOf(view, object, entryFor(view, object, finalizer));
  return [
    toUpdate(object),
    // A controller that may watch every namespace most likely does, and a grant in one would not do.
    ...['list', 'watch'].flatMap((verb) => [
      { verbs: [verb], type, namespace },
      { verbs: [verb], type },
    ]),
    ...leases.map(toUpdate),
    ...dependencies.map((one) => ({ ...one, verbs: ['get', 'list'] })),
  ];
}

/** The roles from which an aggregated one has a right. */
function sourcesOf(view: View, role: KubeObject, { verbs, type, namespace, name }: NeededRight): KubeObject[] {
  const selectedBy = ({ body }: KubeObject): KubeObject[] =>
    objects(body, 'aggregationRule.clusterRoleSelectors[]').flatMap((selector) =>
      rbacOf(view, namespace).roles.filter((one) => !one.namespace && selects(selector, one.labels)),
    );
  return [...reachable(selectedBy(role), selectedBy)].filter(
    (one) => !isAggregated(one) && verbs.some((verb) => roleAllows(one, { verb, type }, name)),
  );
}

/** For each way in which an account has a right, the binding, roles and account that it rests on. */
function chainsOf(view: View, account: Account, right: NeededRight): KubeObject[][] {
  const { verbs, type, namespace, name } = right;
  return view.once(`chains|${accountName(account)}|${verbs}|${type}|${namespace ?? ''}|${name}`, () =>
    // A role for every type counts too: it may be the only one, as Velero's is.
    rbacOf(view, namespace)
      .grantsReaching(account)
      .filter((grant) => verbs.some((verb) => grantAllows(grant, { verb, type, namespace }, name)))
      .flatMap(({ binding, role }) => {
        const chain = [binding, role, known(view.aside.object({ type: 'serviceaccounts', ...account })) ?? []].flat();
        const sources = sourcesOf(view, role, right);
        return sources.length > 0 ? sources.map((source) => [...chain, source]) : [chain];
      }),
  );
}

function mayUpdateNow(view: View, { object, part }: Duty): boolean {
  return chainsOf(view, accountOf(part), toUpdate(object)).length > 0;
}

/** A part that is not ready, or may not update the object, does not stand in for one that is and may. */
export function withoutStandIn(view: View, duties: readonly Duty[], stops: (duty: Duty) => boolean): Duty[] {
  const stopped = duties.filter(stops);
  if (stopped.length === 0) return [];
  const abilities = [({ part }: Duty) => isReady(part), (duty: Duty) => mayUpdateNow(view.aside, duty)];
  const standsIn = (duty: Duty): boolean =>
    !stopped.includes(duty) &&
    !isDeleting(duty.part) &&
    replicasOf(duty.part).wanted > 0 &&
    abilities.every((has) => has(duty) || !stopped.some(has));
  const standIn = duties.find(standsIn)?.part;
  // A file may lack the flags and variables that say what each copy watches.
  if (standIn && view.snapshot.freshness === 'saved' && stopped.some(({ part }) => part.type !== 'pods'))
    view.main.gaps.add({ resource: `the settings of ${placedLabel(standIn)}`, reason: 'not-in-file' });
  return standIn ? [] : stopped;
}

/** No Lease can be taken in a namespace that has gone. */
function homesOfLeases({ aside: view }: View, { leases, part }: Duty): KubeObject[] {
  const others = leases.flatMap(({ namespace }) => (namespace !== part.namespace && namespace) || []);
  return others.flatMap((name) => known(view.object({ type: 'namespaces', name })) ?? []);
}

/** The account, bindings and roles that a part's rights rest on. */
export function grantsFor(view: View, duty: Duty): KubeObject[] {
  const account = accountOf(duty.part);
  const chains = rightsFor(view, duty).flatMap((right) => chainsOf(view, account, right));
  const all = [known(view.object({ type: 'serviceaccounts', ...account })) ?? [], ...chains, homesOfLeases(view, duty)];
  return uniqueBy(all.flat(), ({ uid }) => uid);
}

/** One of those whose going takes a right from the part altogether. */
export function lostGrant(view: View, duty: Duty, going: DeletedSet): KubeObject | undefined {
  const lost = rightsFor(view, duty)
    .map((right) => chainsOf(view, accountOf(duty.part), right).map((chain) => chain.find(({ uid }) => going.has(uid))))
    .find((grants) => grants.length > 0 && grants.every(Boolean));
  return lost?.[0] ?? homesOfLeases(view, duty).find(({ uid }) => going.has(uid));
}

/** The ServiceAccount that a controller runs as, if it has gone. The pod runs on, and every request is refused. */
export function lostAccount({ aside: view }: View, duties: readonly Duty[]): string | undefined {
  const [duty] = withoutStandIn(view, duties, ({ part }) => {
    const { namespace, name } = accountOf(part);
    return name !== 'default' && view.object({ type: 'serviceaccounts', namespace, name }).state === 'absent';
  });
  return duty && accountName(accountOf(duty.part));
}
