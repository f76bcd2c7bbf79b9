import { unique, uniqueBy } from '../../model/collections.ts';
import { describeGap, joinListings, known, type Listing, type Unseen } from '../../model/fact.ts';
import type { Controller } from '../../model/finalizer.ts';
import { text } from '../../model/json.ts';
import { isDeleting, type KubeObject } from '../../model/object.ts';
import { argumentsFor, placedLabel, splitApiVersion, type Target, targetKey } from '../../model/ref.ts';
import { CLAIMS, VOLUMES } from '../../model/rescue.ts';
import type { RevivalProblem, RevivalRequest } from '../../model/revival.ts';
import { counted, grouped, some } from '../../model/words.ts';
import { collectedWith } from '../cascade.ts';
import { fieldOf } from '../catalog/index.ts';
import { PROVISIONER } from '../catalog/storage.ts';
import { hasStatusSubresource } from '../controllers/clues.ts';
import { adderOf } from '../controllers/field-managers.ts';
import { areRelated, domainOf, groupOf, isCustom } from '../controllers/names.ts';
import { type Grant, grantAllows, isForType, letsUpdate, UPDATING } from '../controllers/rbac.ts';
import { isNamedLike } from '../controllers/traces.ts';
import { exclusionFrom } from '../controllers/watch-scope.ts';
import { namesOf } from '../controllers/workloads.ts';
import { diskLostWith } from '../data.ts';
import { entryFor, rowsOf } from '../finalizer-owner.ts';
import { inventoryKey, inventoryOf, isRemote, localInventoryOf } from '../inventory.ts';
import { crdOf } from '../rescue/obstacles.ts';
import { stakesOf } from '../stakes.ts';
import { surveyOfCluster } from '../surveys.ts';
import { uninstallOf } from '../terminating-crd.ts';
import type { View } from '../view.ts';
import type { Installation } from './installation.ts';

/** Each is read whole, to say what it destroys. */
const MOST_DESCRIBED = 20;

/** All that a controller acts on once it runs. */
interface Reach {
  deleting: KubeObject[];
  live: KubeObject[];
  /** The volumes whose disks it deletes. */
  released: readonly KubeObject[];
  gaps: Unseen[];
  finalizersOn(object: KubeObject): string[];
}

/** A provisioner deletes a released volume's disk, though nobody has deleted the volume, and it may have no finalizer. */
function releasedFor(view: View, workload: KubeObject, finalizer: string, targets: readonly KubeObject[]): Listing {
  const isProvisioner =
    finalizer === PROVISIONER ||
    rowsOf(view, PROVISIONER, VOLUMES).some(({ controller }) => controller && isNamedLike(controller, workload));
  if (!isProvisioner) return { items: [], gaps: [] };
  const driversOf = (one: KubeObject): string[] =>
    ['spec.csi.driver', 'spec.attacher', 'spec.driver'].flatMap((field) => fieldOf(one, field));
  const drivers = targets.flatMap(driversOf);
  const { items, gaps } = view.list({ type: VOLUMES });
  const released = items.filter(
    (volume) =>
      !isDeleting(volume) &&
      text(volume.body, 'status.phase') === 'Released' &&
      text(volume.body, 'spec.persistentVolumeReclaimPolicy') === 'Delete' &&
      (drivers.length === 0 || driversOf(volume).some((driver) => drivers.includes(driver))),
  );
  return { items: released, gaps };
}

function reachOf(
  view: View,
  { workload, grants }: Installation,
  finalizer: string,
  targets: readonly KubeObject[],
): Reach {
  const own = unique(targets.map(({ type }) => type));
  const domains = [domainOf(finalizer), ...own.filter(isCustom).map(groupOf)];
  const isRelated = (domain: string): boolean => domains.some((one) => areRelated(one, domain));
  // Manifests can give a controller any name, but it is still the one that serves the targets.
  const revived = targets.map((target) => entryFor(view, target, finalizer)?.controller?.name);
  const isIt = (controller: Controller): boolean =>
    revived.includes(controller.name) || isNamedLike(controller, workload);
  const isAnothers = (type: string): boolean => {
    const controllers = rowsOf(view, finalizer, type).flatMap(({ controller }) => controller ?? []);
    return controllers.length > 0 && !controllers.some(isIt);
  };
  const isItsType = (type: string): boolean =>
    grants.some(({ role }) =>
      isRelated(groupOf(type))
        ? letsUpdate(role, type)
        : isForType(role, type) && ['status', 'finalizers'].some((part) => letsUpdate(role, type, part)),
    );
  const types = [...view.snapshot.discovery.types.values()]
    .filter(({ name, verbs }) => isCustom(name) && verbs.includes('list'))
    .flatMap(({ name }) => (own.includes(name) || (isItsType(name) && !isAnothers(name)) ? name : []));
  const managers = [...namesOf(workload), ...targets.map((target) => adderOf(target, finalizer)?.name)];
  const hasAdded = (object: KubeObject, name: string): boolean => {
    const adder = adderOf(known(view.object(object)) ?? object, name);
    return adder?.kind === 'specific' ? managers.includes(adder.name) : adder?.name === workload.name;
  };
  const rolesOver = (object: KubeObject): Grant[] =>
    isDeleting(object) ? grants.filter(({ role }) => letsUpdate(role, object.type)) : [];
  // Names and the right to write a status miss an operator that may do anything, and a type that has no status.
  const mayFinish = (object: KubeObject, name: string): boolean => {
    const roles = rolesOver(object);
    if (roles.length === 0) return false;
    const crd = roles.some(({ role }) => isForType(role, object.type)) && crdOf(view, object.type);
    return (crd && !hasStatusSubresource(crd)) || hasAdded(object, name);
  };
  const finalizersOn = (object: KubeObject): string[] =>
    object.finalizers.filter((name) => {
      const { controller } = entryFor(view, object, name) ?? {};
      if (name === finalizer && own.includes(object.type)) return true;
      if (controller)
        return (
          isIt(controller) || (controller.runs !== 'built-in' && rolesOver(object).length > 0 && hasAdded(object, name))
        );
      return (
        name === finalizer ||
        isRelated(domainOf(name)) ||
        (!/^(orphan|foregroundDeletion)$/.test(name) && (types.includes(object.type) || mayFinish(object, name)))
      );
    });
  // Rights that cannot be seen rule nothing out.
  const mayUpdate = ({ type, namespace }: Omit<Target, 'name'>): boolean =>
    !grants.some(({ role }) => own.some((one) => letsUpdate(role, one))) ||
    grants.some((grant) => UPDATING.some((verb) => grantAllows(grant, { verb, type, namespace })));
  const survey = surveyOfCluster(view);
  const ofItsTypes = joinListings(types.map((type) => view.list({ type, metadataOnly: true })));
  const marked = survey.items.filter((object) => !types.includes(object.type) && finalizersOn(object).length > 0);
  const all = [...ofItsTypes.items, ...marked].filter(
    (object) => mayUpdate(object) && (isDeleting(object) || !exclusionFrom(view, workload, object)),
  );
  const mayHide = ({ resource }: Unseen): boolean =>
    resource.includes('/')
      ? isRelated(splitApiVersion(resource).group)
      : grants.some(({ role }) => letsUpdate(role, resource)) || own.includes(resource);
  const released = releasedFor(view, workload, finalizer, targets);
  return {
    deleting: all.filter((object) => isDeleting(object) && finalizersOn(object).length > 0),
    live: all.filter((object) => !isDeleting(object)),
    released: released.items,
    gaps: [...ofItsTypes.gaps, ...released.gaps, ...survey.gaps.filter(mayHide)],
    finalizersOn,
  };
}

/** What its controller destroys for it. Undefined if the catalog knows that to be nothing. */
function lossOf(view: View, object: KubeObject, finalizers: string[]): string | undefined {
  const entries = finalizers.map((finalizer) => entryFor(view, object, finalizer));
  if (entries.every((entry) => ['bookkeeping', 'guard'].includes(entry?.class ?? '') && !entry?.revivalDeletes)) {
    const [heldBack] = object.finalizers.flatMap((name) => entryFor(view, object, name)?.deletesOnceAlone ?? []);
    return heldBack && `removes its finalizer, which lets another controller delete ${heldBack}`;
  }
  const entry = entries.find((one) => one?.revivalDeletes) ?? entries[0];
  const stakes = stakesOf(view, object, entry, { own: [], referrers: [] }).map(({ text }) => text);
  const loss = entry?.revivalDeletes
    ? `deletes ${entry.revivalDeletes}`
    : `runs its cleanup${entry ? `: ${entry.loses}` : ', which may destroy data'}`;
  return stakes.length > 0 ? `${loss} (${some(stakes, 8)})` : loss;
}

/** Why the deletion of an object that a target merely waits for is not enough of a wish. */
function doubtAbout(view: View, object: KubeObject, followers: KubeObject[]): string | undefined {
  const isOutside = ({ namespace }: { namespace: string | undefined }): boolean => namespace !== object.namespace;
  const prunes = [object, ...followers].some((one) => isRemote(one) || inventoryOf(one).some(isOutside));
  return uninstallOf(view, object, [])[0]?.reason ?? (prunes ? 'it prunes outside its namespace' : undefined);
}

function nameOf(view: View, { type, namespace, name }: Target): string {
  const { apiVersion = '', kind = type } = view.type(type) ?? {};
  const [spelled = ''] = argumentsFor({ type, apiVersion, kind, name, uid: '' });
  return namespace ? spelled.replace('/', `/${namespace}/`) : spelled;
}

/** A deletion that the controller will finish. `doubt` is why the user has to name it first. */
interface Pending {
  object: KubeObject;
  effect: string;
  /** What it destroys, and what Kubernetes then deletes. For a target, the plan says the latter by itself. */
  data: string[];
  doubt: string | undefined;
}

/** The live objects that go with one, as it prunes or owns them, and those that go with these. */
function followersOf(view: View, first: KubeObject, live: readonly KubeObject[]): KubeObject[] {
  const found = new Map([[first.uid, first]]);
  // The loop also visits what it adds.
  for (const object of found.values()) {
    const listed = new Set(localInventoryOf(object).map(inventoryKey));
    const follows = (one: KubeObject): boolean =>
      listed.has(inventoryKey(one)) || one.owners.some(({ uid }) => uid === object.uid);
    for (const one of live.filter((one) => !found.has(one.uid) && follows(one)))
      found.set(one.uid, known(view.object(one)) ?? one);
  }
  return [...found.values()].slice(1);
}

function pendingIn(view: View, reaches: Reach[], targets: readonly KubeObject[], named: readonly Target[]): Pending[] {
  const [keys, wanted] = [new Set(named.map(targetKey)), new Set(targets.map(({ uid }) => uid))];
  const finalizersOn = (object: KubeObject): string[] => unique(reaches.flatMap((one) => one.finalizersOn(object)));
  const live = reaches
    .flatMap((reach) => reach.live)
    .filter((one) => !wanted.has(one.uid) && finalizersOn(one).length > 0);
  const all = uniqueBy([...targets, ...reaches.flatMap(({ deleting }) => deleting)], ({ uid }) => uid);
  return all.map((seen, index) => {
    // Only the whole claim names its volume.
    const isToRead = !seen.body && (index < targets.length + MOST_DESCRIBED || seen.type === CLAIMS);
    const object = (isToRead && known(view.object(seen))) || seen;
    const loss = lossOf(view, object, finalizersOn(object));
    const followers = followersOf(view, object, live);
    const further = followers.flatMap((one) => {
      const itsLoss = lossOf(view, one, finalizersOn(one));
      return itsLoss ? `${placedLabel(one)} goes with that, for which it ${itsLoss}` : [];
    });
    const data = wanted.has(object.uid)
      ? []
      : [diskLostWith(view, object) ?? [], collectedWith(view, object)?.data ?? []].flat();
    if (data.length > 0) further.unshift(`Kubernetes then deletes ${some(data, 8)}`);
    const doubt = wanted.has(object.uid) ? doubtAbout(view, object, followers) : 'it is no target';
    return {
      object,
      // No step names the object, so this is what binds an agreed plan to it.
      data: loss || further.length > 0 ? [`what goes with ${placedLabel(object)} (UID ${object.uid})`, ...data] : [],
      effect: [loss ?? 'only removes its finalizer', ...(further.length > 0 ? [some(further, 8)] : [])].join('; '),
      doubt: (loss || further.length > 0) && !keys.has(targetKey(object)) ? doubt : undefined,
    };
  });
}

function describeUnnamed(unnamed: Pending[]): string {
  const shown = unnamed
    .slice(0, MOST_DESCRIBED)
    .map(({ object, doubt, effect }) => `${placedLabel(object)} (${doubt}), for which it ${effect}`);
  const rest = unnamed.length > shown.length ? [`and ${grouped(unnamed.length - shown.length)} more`] : [];
  return `the controller would finish ${counted(unnamed.length, 'deletion')} that you have not named: ${[...shown, ...rest].join('; ')}`;
}

/** What else a controller will do once it runs, and why that keeps it from being started. */
export function sideEffectsOf(
  { aside: view }: View,
  { finalizer, named, includeLive }: RevivalRequest,
  installations: readonly Installation[],
  targets: readonly KubeObject[],
): { obstacles: RevivalProblem[]; warnings: string[]; dataAtStake?: string[] } {
  const reaches = installations.map((one) => reachOf(view, one, finalizer, targets));
  const gaps = unique(reaches.flatMap((reach) => reach.gaps.map(describeGap)));
  if (gaps.length > 0) {
    const problem = `it is not known what else the controller would act on, as these could not be listed: ${some(gaps)}`;
    return {
      obstacles: [{ problem, advice: [{ purpose: 'Run it as a user who may list them everywhere' }] }],
      warnings: [],
    };
  }
  const pending = pendingIn(view, reaches, targets, named);
  const unnamed = pending.filter(({ doubt }) => doubt);
  const wanted = new Set(targets.map(({ uid }) => uid));
  const live = unique(reaches.flatMap((reach) => reach.live.filter(({ uid }) => !wanted.has(uid)).map(placedLabel)));
  const onLive = `on ${counted(live.length, 'live object')}: ${some(live, 8)}`;
  const settings = installations.flatMap((one) => one.settings ?? []);
  const released = unique(reaches.flatMap((reach) => reach.released.map(placedLabel)));
  const disks = `the disk of ${counted(released.length, 'released volume')}: ${some(released, MOST_DESCRIBED)}`;
  const unagreed = [
    ...(live.length > 0 && settings.length > 0 ? [`act ${onLive}`] : []),
    ...(released.length > 0 ? [`delete ${disks}`] : []),
  ];
  const needsConsent = unagreed.length > 0 && !includeLive;

  // The command is printed for the first target, and names the others.
  const [first, ...deleting] = targets.filter(isDeleting);
  const others = [...named, ...deleting, ...unnamed.map(({ object }) => object)].filter(
    (target) => targetKey(target) !== (first && targetKey(first)),
  );
  const flags = [...unique(others.map((target) => nameOf(view, target))), ...(needsConsent ? ['--include-live'] : [])];
  const goAhead = { purpose: 'If that is meant', flags };
  const shown = pending
    .slice(0, MOST_DESCRIBED)
    .map(({ object, effect }) => `For ${placedLabel(object)}, it ${effect}.`);
  const dataAtStake = [...released, ...pending.flatMap(({ data }) => data)];
  return {
    ...(dataAtStake.length > 0 && { dataAtStake }),
    obstacles: [
      ...(unnamed.length > 0 ? [{ problem: describeUnnamed(unnamed), advice: [goAhead] }] : []),
      ...(needsConsent
        ? [
            {
              problem: `the controller would also ${unagreed.join(', and ')}`,
              advice: [...settings.map((purpose) => ({ purpose })), goAhead],
            },
          ]
        : []),
    ],
    warnings: [
      ...settings.map((sentence) => `${sentence}.`),
      ...shown,
      ...(pending.length > shown.length
        ? [`It also finishes ${counted(pending.length - shown.length, 'more deletion')}.`]
        : []),
      ...(released.length > 0 ? [`It also deletes ${disks}.`] : []),
      ...(live.length > 0 ? [`It also acts ${onLive}.`] : []),
    ],
  };
}
