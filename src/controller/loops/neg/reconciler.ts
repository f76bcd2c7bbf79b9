import { isDeepStrictEqual } from 'node:util';
import type { Informer } from '../../../kube/informer.ts';
import { objectPath } from '../../../kube/paths.ts';
import { isNotFound, isSuccess } from '../../../kube/replies.ts';
import { patchMetadata } from '../../../kube/write.ts';
import { cached, groupBy } from '../../../model/collections.ts';
import { text } from '../../../model/json.ts';
import { messageOf } from '../../../model/words.ts';
import { configInUse } from '../../../providers/gcp/autoneg/config.ts';
import { type Attachment, attachmentKey, recordsOf } from '../../../providers/gcp/autoneg/records.ts';
import type { Compute } from '../../../providers/gcp/compute.ts';
import type { Svcneg } from '../../../providers/gcp/gke.ts';
import { type ListedNeg, NEG_STATUS, parseSvcneg, SVCNEG } from '../../../providers/gcp/gke.ts';
import type { BackendServiceId, NegId } from '../../../providers/gcp/names.ts';
import { ProjectView } from '../../../providers/gcp/view.ts';
import { jittered } from '../../../system/backoff.ts';
import { clock } from '../../../system/clock.ts';
import type { LeaderTerm, LoopContext } from '../../loop.ts';
import { retryPause, type WorkQueue } from '../../queue.ts';
import { BackendServiceReconciler, type Edit, type ReconcilerContext } from './backend-service.ts';
import { type Claim, Claims, isExpired, type Member } from './claims.ts';
import { Cluster } from './cluster.ts';
import { Collector } from './collector.ts';
import { desiredStateOf, type Policy } from './desired-state.ts';
import { Detaches } from './detaches.ts';
import { patchFor, stillOwed } from './metadata.ts';
import type { NegMetrics } from './metrics.ts';
import { namesakesOf } from './namesakes.ts';
import { Project, type ProjectChoice } from './project.ts';
import { parseService, SERVICES, type Service } from './service.ts';

/** Changes to one backend service within this time share a write. */
const GATHERING = 300;
const PAST_TENSE = { attach: 'Attached', update: 'Updated', detach: 'Detached' };
const PREPOSITION = { attach: 'to', update: 'in', detach: 'from' };

export interface Setup extends Pick<Policy, 'defaults' | 'detachesWithoutConfig'> {
  compute: Compute;
  project: ProjectChoice;
  metrics: NegMetrics;
}

const keyOf = ({ namespace, name, uid }: Service): string => `${namespace}/${name}/${uid}`;

/**
 * One leader term of the neg loop. A watch event turns a Service into claims at once. One queue answers
 * the claims on each backend service from the cloud, and another writes the answers to the Services.
 */
export class Reconciler {
  readonly members = new Map<string, Member>();
  readonly #context: LoopContext;
  readonly #leaderTerm: LeaderTerm;
  readonly #setup: Setup;
  readonly #policy: Policy;
  readonly #project: Project;
  readonly #cluster: Cluster;
  readonly #shared: ReconcilerContext;
  readonly #claims: Claims;
  readonly #backendServices = new Map<BackendServiceId, BackendServiceReconciler>();
  readonly #services: Informer<Service>;
  readonly #svcnegs: Informer<Svcneg> | undefined;
  readonly #serviceQueue: WorkQueue;
  readonly #targetQueue: WorkQueue;
  /** Members whose release is on its way, so that their going is no surprise. */
  readonly #releasing = new Set<string>();
  #isStarted = false;

  constructor(context: LoopContext, leaderTerm: LeaderTerm, setup: Setup) {
    const { namespaces, dryRun, useSvcneg, reconcilePeriod, maximumErrors } = context.options;
    const backoff = (failures: number): number =>
      maximumErrors && failures > maximumErrors ? jittered(reconcilePeriod) : retryPause(failures, reconcilePeriod);
    this.#context = context;
    this.#leaderTerm = leaderTerm;
    this.#setup = setup;
    this.#project = new Project(setup.project, () => {
      for (const key of this.members.keys()) this.#serviceQueue.add(key);
    });
    this.#cluster = new Cluster(context);
    this.#claims = new Claims(!dryRun);
    this.#services = leaderTerm.informer({
      ...SERVICES,
      namespaces,
      parse: parseService,
      onChange: (_, current, previous) => this.#onService(current, previous),
    });
    this.#svcnegs =
      useSvcneg === false
        ? undefined
        : leaderTerm.informer({
            ...SVCNEG,
            namespaces,
            isOptional: true,
            parse: parseSvcneg,
            onChange: (key, current, previous) =>
              isDeepStrictEqual(current, previous) || this.#onSvcneg(key, current?.negs),
          });
    this.#policy = {
      ...setup,
      project: this.#project,
      usesSvcnegs: () => this.#svcnegs?.wasServed ?? false,
      svcneg: (namespace, name) => this.#svcnegs?.get(`${namespace}/${name}`),
      svcnegsIn: (namespace) => this.#svcnegs?.in(namespace) ?? [],
    };
    this.#serviceQueue = leaderTerm.queue({
      name: 'neg-services',
      concurrency: 8,
      backoff,
      work: (key) => this.#writeToService(key),
    });
    // The rate limit bounds the load. A bound on workers would let slow operations hold up the rest.
    this.#targetQueue = leaderTerm.queue({
      name: 'neg-backend-services',
      concurrency: Infinity,
      backoff,
      work: (key) => this.#reconcileBackendService(key),
    });
    const detaches = new Detaches({
      compute: setup.compute,
      cluster: this.#cluster,
      policy: this.#policy,
      namespaces,
      exists: (namespace, name) => this.#services.get(`${namespace}/${name}`) !== undefined,
    });
    this.#shared = {
      compute: setup.compute,
      signal: leaderTerm.signal,
      since: clock.elapsed(),
      isDryRun: dryRun === true,
      backoff,
      claimsOn: (target) => this.#claims.on(target),
      reread: async (members) => void (await Promise.all(members.map((member) => this.#reread(member)))),
      search: (target, claims, attached) => this.#search(target, claims, attached),
      refusals: (target, asked) => detaches.refusals(target, asked),
      onOursSeen: () => this.#project.bearOut('backend services that hold its NEGs'),
      onForeign: (target, { neg, members, reason }) => {
        for (const { service } of members)
          void context.events.warning(
            service,
            'BackendError',
            `${neg} stays in backend service ${target}, as ${reason}.`,
          );
      },
      onEdits: (target, member, edits) => this.#announce(target, member, edits),
      onAnswer: ({ key }) => this.#serviceQueue.add(key),
    };
  }

  /** Nothing is decided until both lists are whole. */
  async start(): Promise<void> {
    const { signal, queue } = this.#leaderTerm;
    const { deleteNegs, reconcilePeriod } = this.#context.options;
    // If this fails, the gate reads it again, and lets nothing go until it has.
    const identified = this.#cluster.uid().catch(() => {});
    await Promise.all([identified, this.#services.start(signal), this.#svcnegs?.start(signal)]);
    this.#isStarted = true;
    for (const key of this.#services.keys()) this.#onService(this.#services.get(key), undefined);
    if (!deleteNegs) return;
    const collector = new Collector(this.#context, {
      compute: this.#setup.compute,
      cluster: this.#cluster,
      project: this.#project,
      signal,
    });
    const work = async (): Promise<number> => {
      await collector.pass(
        (key) => this.#services.get(key) !== undefined,
        () => this.#setup.metrics.changes.inc({ action: 'delete' }),
      );
      return jittered(reconcilePeriod);
    };
    queue({ name: 'neg-leftovers', concurrency: 1, work }).add(this.#project.id);
  }

  #onService(current: Service | undefined, previous: Service | undefined): void {
    const service = current ?? previous;
    if (!this.#isStarted || !service) return;
    const key = keyOf(service);
    if (!current && (this.#releasing.has(key) || this.#shared.isDryRun)) return void this.#forget(key);
    const member = this.#track(service, !current, this.#stillUnrecorded(service, !current));
    // Anybody's edit is a reason to look now, which also restarts the period.
    if (member && current?.digest !== previous?.digest)
      for (const target of member.claims.keys()) this.#targetQueue.add(target, GATHERING);
  }

  /** `kubectl replace` drops the records, and may change the target in the same write. */
  #stillUnrecorded(service: Service, isGone: boolean): Attachment[] {
    const earlier = this.members.get(keyOf(service));
    // In a dry run the records are another controller's to drop.
    if (!earlier || this.#shared.isDryRun) return [];
    const recorded = new Set(recordsOf(service).attachments.map(attachmentKey));
    const lost = earlier.desired.records.attachments.filter(
      (one) => !recorded.has(attachmentKey(one)) && !earlier.claims.get(one.target)?.cleared.has(one.neg),
    );
    if (isGone || service.isDeleting || configInUse(service, this.#policy.defaults).state !== 'absent') return lost;
    // That is also how a Service is taken from the loop with its traffic still flowing.
    void this.#warnOfStaying(service, lost, 'the config and the records were removed together');
    return [];
  }

  async #search(target: BackendServiceId, claims: Claim[], attached: Set<NegId>): Promise<void> {
    const claimed = new Set(claims.flatMap(({ wanted, held, dropped }) => [...wanted.keys(), ...held, ...dropped]));
    const unclaimed = [...attached].filter((neg) => !claimed.has(neg));
    const view = new ProjectView(this.#setup.compute);
    for (const claim of claims.filter(({ dropped }) => dropped.size > 0)) {
      const { member } = claim;
      claim.searchError = undefined;
      // One zone's outage must not hold up the other Services of this backend service.
      const { own, unknown } = await namesakesOf(claim, target, unclaimed, view, this.#cluster).catch(
        (error: unknown) => {
          claim.searchError = `the owner of one of its NEGs could not be read: ${messageOf(error)}`;
          return { own: [], unknown: [] };
        },
      );
      await this.#warnOfStaying(member.service, unknown, 'no annotation names its zone and its owner is not proved');
      if (own.length > 0 && this.members.get(member.key) === member)
        this.#track(member.service, member.isGone, [...member.unrecorded, ...own]);
    }
  }

  async #warnOfStaying(service: Service, attachments: Attachment[], reason: string): Promise<void> {
    for (const { neg, target } of attachments) {
      const message = `${neg} stays in backend service ${target}, as ${reason}. If nothing needs it, detach it by hand.`;
      await this.#context.events.warning(service, 'BackendError', message);
    }
  }

  #onSvcneg(key: string, listed: ListedNeg[] | undefined): void {
    if (listed?.some(({ project }) => project === this.#project.id))
      this.#project.bearOut('a ServiceNetworkEndpointGroup');
    const [namespace, name] = key.split('/');
    for (const { service, isGone, unrecorded } of [...this.members.values()]) {
      if (service.namespace === namespace && service.annotations[NEG_STATUS]?.includes(`"${name}"`))
        this.#track(service, isGone, unrecorded);
    }
  }

  #track(service: Service, isGone: boolean, unrecorded: Attachment[]): Member | undefined {
    const key = keyOf(service);
    const desired = desiredStateOf(service, isGone, this.#policy, unrecorded);
    if (!desired) return void this.#forget(key);
    const member = cached(this.members, key, () => ({ key, service, isGone, desired, unrecorded, claims: new Map() }));
    Object.assign(member, { service, isGone, desired, unrecorded });
    for (const target of this.#claims.update(member)) this.#targetQueue.add(target, GATHERING);
    this.#serviceQueue.add(key);
    return member;
  }

  #forget(key: string): void {
    const member = this.members.get(key);
    if (member) this.#claims.withdraw(member);
    this.members.delete(key);
  }

  async #reconcileBackendService(target: BackendServiceId): Promise<number | undefined> {
    const { alwaysReconcile, reconcilePeriod } = this.#context.options;
    const claims = this.#claims.on(target);
    if (claims.length === 0) this.#backendServices.delete(target);
    if (claims.every(({ wanted, dropped }) => wanted.size + dropped.size === 0)) return undefined;
    const retry = await cached(
      this.#backendServices,
      target,
      () => new BackendServiceReconciler(target, this.#shared),
    ).pass();
    return retry ?? (alwaysReconcile === false ? undefined : jittered(reconcilePeriod));
  }

  /** Writes to a Service what has been decided and read for it. */
  async #writeToService(key: string): Promise<undefined> {
    const member = this.members.get(key);
    if (!member) return;
    const { service } = member;
    await this.#warn(member);
    // As in the gate's own release, the cluster is checked, and the write is conditional on the version that was read.
    if (member.desired.mode === 'release' || member.desired.dropped.length > 0)
      await this.#cluster.atGate((gate) => gate.requireSameCluster());
    if (member.service !== service) return;
    for (const [target, claim] of member.claims)
      if (claim.cleared.size > 0 && claim.dropped.size > 0 && isExpired(claim))
        this.#targetQueue.add(target, GATHERING);
    if (member.isGone) return stillOwed(member, true).length === 0 ? void this.#forget(key) : undefined;
    const patch = patchFor(member, this.#project.id, this.#project.isProved);
    if (!patch || this.#shared.isDryRun) return;

    this.#leaderTerm.assertLeading();
    if (member.desired.mode === 'release' && patch.finalizers) this.#releasing.add(key);
    const reply = await patchMetadata(this.#context.transport, service, patch).finally(() =>
      this.#releasing.delete(key),
    );
    if (isSuccess(reply)) this.#services.offer(reply.body);
    else if (reply.status === 409) await this.#reread(member);
    else if (!isNotFound(reply, service)) throw new Error(reply.message);
  }

  async #warn(member: Member): Promise<void> {
    const { events } = this.#context;
    const { service, desired, claims } = member;
    if (desired.problem) await events.warning(service, 'ConfigError', `Nothing is changed, as ${desired.problem}.`);
    for (const { problem } of claims.values()) if (problem) await events.warning(service, 'BackendError', problem);
    for (const name of desired.untraced ?? []) {
      const message = `Nothing shows where the NEG ${name} is attached, so it may stay. Once the Service is gone, run: closeout orphans --cloud gcp`;
      await events.warning(service, 'BackendError', message);
    }
    if (stillOwed(member, true).length === 0 && stillOwed(member, this.#project.isProved).length > 0) {
      const message = `Its NEGs are not attached in ${this.#project.id}, but that may be the wrong project, so the finalizer stays.`;
      await events.warning(service, 'BackendError', message);
    }
  }

  async #reread(member: Member): Promise<void> {
    if (member.isGone) return;
    const { service } = member;
    const reply = await this.#context.transport.send({ path: objectPath(service) });
    if (reply.status === 200 && text(reply.body, 'metadata.uid') === service.uid) this.#services.offer(reply.body);
    else if (reply.status === 200 || isNotFound(reply, service)) this.#onService(undefined, service);
    else throw new Error(`Service ${service.namespace}/${service.name} could not be read: ${reply.message}`);
  }

  #announce(target: BackendServiceId, { service }: Member, edits: Edit[]): void {
    const { events, log } = this.#context;
    for (const group of groupBy(edits, ({ action }) => action).values()) {
      const [{ action }] = group;
      const what = `${group.map(({ neg }) => neg).join(', ')} ${PREPOSITION[action]} backend service ${target}`;
      if (this.#shared.isDryRun) {
        log.info({ namespace: service.namespace, name: service.name }, `would ${action} ${what}`);
        continue;
      }
      this.#setup.metrics.changes.inc({ action }, group.length);
      void events.normal(service, action === 'detach' ? 'Delete' : 'Sync', `${PAST_TENSE[action]} ${what}.`);
    }
  }
}
