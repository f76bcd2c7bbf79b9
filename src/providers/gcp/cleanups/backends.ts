import type { ExternalResource, ObjectSubject } from '../../../model/cleanup.ts';
import { unique, uniqueBy } from '../../../model/collections.ts';
import type { KubeObject } from '../../../model/object.ts';
import { messageOf } from '../../../model/words.ts';
import { byRecords, type Claims, clusterIn, listed } from '../../contract.ts';
import { mustKnow, Unverified } from '../../unknown.ts';
import { AUTONEG_DEFAULTS, type ConfigDefaults, readConfig } from '../autoneg/config.ts';
import { INTENT } from '../autoneg/keys.ts';
import { type Attachment, owedBy, recordsOf } from '../autoneg/records.ts';
import type { Gcp, GcpCleanup } from '../cleanup.ts';
import {
  belongsTo,
  isAwaitingGke,
  type ListedNeg,
  NEG_REQUEST,
  namesNeg,
  negStatusOf,
  negsOfPort,
  parseSvcneg,
  readingsOf,
  SVCNEG,
  withLostNegStatus,
} from '../gke.ts';
import { splitId } from '../names.ts';
import type { Neg } from '../resources.ts';
import {
  clusterUidOf,
  evidenceOfNegs,
  evidenceOfProject,
  evidenceOfSvcnegs,
  projectFrom,
  projectScope,
} from '../scope.ts';
import type { ProjectView } from '../view.ts';

const pairKey = ({ target, neg }: Partial<Attachment>): string => `${target}|${neg}`;

/** A Service that was deleted before GKE made it any NEG. */
function neverHadNegs(service: KubeObject): boolean {
  return (
    negStatusOf(service.annotations).names.size === 0 && owedBy(service, AUTONEG_DEFAULTS, () => undefined).length === 0
  );
}

/** Those that GKE's status names, or else those that the Service owns. One that records all that it may owe can do without. */
async function svcnegsOf(service: KubeObject, gcp: Gcp): Promise<readonly KubeObject[]> {
  const [{ attachments }, config] = [recordsOf(service), readConfig(service, AUTONEG_DEFAULTS)];
  const isRecorded =
    attachments.length > 0 &&
    attachments.length === owedBy(service, AUTONEG_DEFAULTS, () => undefined).length &&
    (config.state !== 'valid' || config.entries.every(({ port }) => attachments.some((one) => one.port === port)));
  const beside = { ...SVCNEG, namespace: service.namespace };
  const names = [...negStatusOf(service.annotations).names.values()];
  if (names.length === 0) {
    const all = isRecorded ? (await gcp.reads().listing(beside)).items : await gcp.reads().all(beside);
    return all.filter(({ body }) => belongsTo(parseSvcneg(body), service));
  }
  const facts = await Promise.all(names.map((name) => clusterIn(gcp.context).object({ ...beside, name })));
  return facts.flatMap((fact) => (fact.state === 'unknown' && isRecorded ? [] : (mustKnow(fact) ?? [])));
}

/** Backend services that hold the Service's NEGs, though no annotation names them. Listing them may be forbidden. */
async function strayHolders(view: ProjectView, service: KubeObject, owed: Attachment[]): Promise<Attachment[]> {
  const status = negStatusOf(service.annotations);
  const strays: Attachment[] = [];
  for (const port of status.names.keys()) {
    for (const neg of negsOfPort(status, port))
      strays.push(...(await view.holdersOf(neg)).map((target) => ({ port, target, neg })));
  }
  return strays.filter((stray) => !owed.some((attachment) => pairKey(attachment) === pairKey(stray)));
}

/** NEGs of an owed name in other zones. autoneg forgets a zone that the cluster leaves, and never detaches it. */
async function namesakes(view: ProjectView, owed: Attachment[]): Promise<Attachment[]> {
  const found: Attachment[] = [];
  for (const { port, target, neg: own } of owed) {
    for (const neg of await view.heldBy(target))
      if (splitId(neg).name === splitId(own).name) found.push({ port, target, neg });
  }
  return uniqueBy(found, pairKey).filter((one) => !owed.some((attachment) => pairKey(attachment) === pairKey(one)));
}

/** A restored or copied Service carries the annotations of its original. Undefined where no description says. */
async function isMadeFor(service: KubeObject, neg: Neg | undefined, gcp: Gcp): Promise<boolean | undefined> {
  const marks = neg?.marks;
  return (
    marks &&
    marks.namespace === service.namespace &&
    marks.service === service.name &&
    marks.clusterUid === (await clusterUidOf(gcp.reads()))
  );
}

const staysForAnother = ({ name }: ExternalResource): string =>
  `Backend ${name} stays, as its NEG's description names another owner.`;

async function findBackends(
  view: ProjectView,
  service: KubeObject,
  owed: Attachment[],
  gcp: Gcp,
): Promise<{ resources: ExternalResource[]; warnings: string[] }> {
  const isRecorded = recordsOf(service).attachments.length > 0;
  const [resources, warnings]: [ExternalResource[], string[]] = [[], []];
  for (const { target, neg: id } of owed) {
    if (!(await view.heldBy(target)).has(id)) continue;
    const neg = await view.neg(id);
    const resource = view.attachment(target, id, neg?.description ?? '');
    if ((await isMadeFor(service, neg, gcp)) !== false) resources.push(resource);
    else warnings.push(staysForAnother(resource));
  }
  const unlisted = await namesakes(view, owed);
  for (const { target, neg: id } of unlisted) {
    const neg = await view.neg(id);
    const resource = view.attachment(target, id, neg?.description ?? '');
    const isOwn = await isMadeFor(service, neg, gcp);
    if (isOwn) resources.push(resource);
    else if (isOwn === undefined)
      warnings.push(`Backend ${resource.name} stays, as no annotation names its zone and its owner cannot be read.`);
  }
  // With no record, the name may have come from a template that only autoneg's flags knew.
  const strays = await strayHolders(view, service, [...owed, ...unlisted]).catch((error: unknown) => {
    if (!isRecorded) throw error;
    warnings.push(`Backend services that no annotation names were not checked: ${messageOf(error)}.`);
    return [];
  });
  for (const { target, neg } of strays) {
    const resource = view.attachment(target, neg, '');
    const reason = `backend ${resource.name} is in no annotation of the Service, so it may not be autoneg's`;
    if (isRecorded) warnings.push(`${reason}. GKE cannot delete the NEG until it is detached`);
    else if ((await isMadeFor(service, await view.neg(neg), gcp)) === false) warnings.push(staysForAnother(resource));
    else resources.push({ ...resource, kept: reason });
  }
  return { resources, warnings };
}

/** Until GKE answers, only a custom name in the Service's request shows which NEG its config means. */
function asksByName(service: KubeObject, { target, neg }: Partial<Attachment>, defaults: ConfigDefaults): boolean {
  const { annotations } = service;
  if (!neg || !annotations[NEG_REQUEST]?.includes('"name"') || !isAwaitingGke(annotations)) return false;
  const config = readConfig(service, defaults);
  return (
    config.state === 'valid' &&
    config.entries.some((entry) => entry.target === target && namesNeg(annotations, neg, entry.port))
  );
}

/** Any Service whose annotations ask for the same NEG in the same backend service, or that has its owner's name. */
export function backendClaims(
  defaults: ConfigDefaults,
  listedBy: (namespace: string, name: string) => ListedNeg[] | undefined,
): Claims {
  // One list serves many searches, and parsing the annotations is most of their cost.
  const parsed = new WeakMap<KubeObject, Set<string>>();
  return {
    lists: () => [{ type: 'services', metadataOnly: true }],
    isClaimant(other, { locator }, { object }) {
      // GKE gives a successor of the same name the same NEGs.
      const owner = object ?? { namespace: locator.namespace, name: locator.service };
      if (other.namespace === owner.namespace && other.name === owner.name) return true;
      // A claim needs no proof, so it covers what GKE has left out of a list.
      const svcnegCalled = (name: string) => ({ negs: listedBy(other.namespace ?? '', name) ?? [], isPartial: false });
      const pairs = parsed.get(other) ?? new Set(owedBy(other, defaults, svcnegCalled).map(pairKey));
      parsed.set(other, pairs);
      return pairs.has(pairKey(locator)) || asksByName(other, locator, defaults);
    },
  };
}

/** Behind autoneg's finalizer: the Service's NEGs in backend services. The NEGs themselves are GKE's to delete. */
export const backendsCleanup: GcpCleanup<ObjectSubject> = {
  claims: backendClaims(AUTONEG_DEFAULTS, () => undefined),
  async observe({ object, isReleased }, gcp) {
    const records = recordsOf(object);
    if (records.isTooNew) throw new Unverified(`${INTENT} was written by a newer closeout`);
    const svcnegs = await svcnegsOf(object, gcp);
    const parsed = svcnegs.map(({ body }) => parseSvcneg(body));
    const service = negStatusOf(object.annotations).names.size > 0 ? object : withLostNegStatus(object, parsed);
    if (neverHadNegs(service)) {
      if (isReleased) throw new Unverified('a cleanup was begun for its NEGs, and nothing names those any more');
      const scope = byRecords('Google Cloud', 'NEGs:', 'none', 'its annotations and ServiceNetworkEndpointGroups');
      return listed(scope, { resources: [] }, 'never-created');
    }
    const trusted = await gcp.evidence();
    const leads = [...trusted, ...evidenceOfSvcnegs(svcnegs)];
    // Anyone who can annotate the Service can write this one, so it is not even a place to look.
    const evidence = [...leads, ...evidenceOfProject(records.project, `its annotation ${INTENT}`, 'tenant')];
    const project = projectFrom(gcp.context.options.project, leads);
    const view = gcp.view(projectScope(project, evidence));
    const owedIn = (reading: KubeObject): Attachment[] =>
      owedBy(reading, AUTONEG_DEFAULTS, (name) => parsed.find((svcneg) => svcneg.name === name));
    const owed = uniqueBy(readingsOf(object, () => parsed).flatMap(owedIn), pairKey);
    const found = await findBackends(view, service, owed, gcp);

    if (found.resources.length > 0)
      evidence.push(...evidenceOfProject(project.value, 'backend services that hold its NEGs', 'tenant'));
    const negs = unique([...owed, ...found.resources.map(({ locator }) => locator)].flatMap(({ neg }) => neg ?? []));
    for (const neg of trusted.length > 0 ? [] : negs) {
      if (!(await isMadeFor(service, await view.neg(neg), gcp))) continue;
      evidence.push(...evidenceOfNegs(project.value));
      break;
    }
    return gcp.answer(projectScope(project, evidence), found);
  },
};
