import pLimit from 'p-limit';
import { type Batch, type Caller, changed } from '../../../engine/gate/gate.ts';
import { describeGap } from '../../../model/fact.ts';
import { messageOf } from '../../../model/words.ts';
import type { Claims } from '../../../providers/contract.ts';
import type { Attachment } from '../../../providers/gcp/autoneg/records.ts';
import { backendClaims } from '../../../providers/gcp/cleanups/backends.ts';
import type { Compute } from '../../../providers/gcp/compute.ts';
import { parseSvcneg, SVCNEG } from '../../../providers/gcp/gke.ts';
import type { BackendServiceId, NegId } from '../../../providers/gcp/names.ts';
import type { Marks } from '../../../providers/gcp/resources.ts';
import { ProjectView, readMarks } from '../../../providers/gcp/view.ts';
import type { Member } from './claims.ts';
import { type Cluster, within } from './cluster.ts';
import { desiredStateOf, type Policy } from './desired-state.ts';
import { parseService } from './service.ts';

const NEGS_AT_ONCE = 4;

/** A NEG that is to leave a backend service, and the Services that drop it. */
export interface Detach {
  neg: NegId;
  members: Member[];
}

export interface Refusal extends Detach {
  reason: string;
  /** It stays for good, and nothing is owed for it. */
  isForeign?: boolean;
}

interface Setup {
  compute: Compute;
  cluster: Cluster;
  policy: Policy;
  /** Those that the loop may read. Empty means all. */
  namespaces: readonly string[];
  exists(namespace: string, name: string): boolean;
}

/** Puts the detaches of one write to the gate. */
export class Detaches {
  readonly #setup: Setup;
  readonly #claims: Claims;

  constructor(setup: Setup) {
    const { policy, namespaces } = setup;
    const claims = backendClaims(policy.defaults, (namespace, name) => policy.svcneg(namespace, name)?.negs);
    this.#setup = setup;
    this.#claims = within(namespaces, claims);
  }

  /** Those that must not be made. */
  async refusals(target: BackendServiceId, detaches: Detach[]): Promise<Refusal[]> {
    const { compute, cluster, policy } = this.#setup;
    const view = new ProjectView(compute);
    const refusals: Refusal[] = [];
    const items: (Batch['items'][number] & { detach: Detach })[] = [];
    await pLimit(NEGS_AT_ONCE).map(detaches, async (detach) => {
      try {
        const { description = '', marks } = (await view.neg(detach.neg)) ?? {};
        if (marks && !(await this.#isTheirs(marks, detach.members)))
          return void refusals.push({ ...detach, reason: 'its description names another owner', isForeign: true });
        const resource = view.attachment(target, detach.neg, description);
        // With no description to read, a Service that is gone stands for the owner, so that its successor is found.
        const gone = detach.members.find(({ isGone }) => isGone)?.service;
        const owner = marks
          ? { namespace: marks.namespace, service: marks.service }
          : gone && { namespace: gone.namespace, service: gone.name };
        const callers = detach.members.map((member) => this.#caller(member, target, detach.neg));
        items.push({ detach, callers, resource: { ...resource, locator: { ...resource.locator, ...owner } } });
      } catch (error) {
        refusals.push({ ...detach, reason: `its owner could not be read: ${messageOf(error)}` });
      }
    });
    if (items.length === 0) return refusals;

    policy.project.bearOut('backend services that hold its NEGs');
    const objections = await cluster.atGate((gate) =>
      gate.admit({
        subject: { cleanup: 'gcp/backends', sweep: {} },
        scope: policy.project.scope(),
        removal: { claims: this.#claims, marks: (resource) => readMarks(compute, resource) },
        items,
      }),
    );
    for (const [index, { detach }] of items.entries()) {
      const reason = objections[index];
      if (reason) refusals.push({ ...detach, reason });
    }
    return refusals;
  }

  /** A Service that goes leaves a NEG to another that claims it, so in one namespace the last to let go detaches it. */
  async #isTheirs({ clusterUid, namespace, service: name }: Marks, members: Member[]): Promise<boolean> {
    const { cluster, exists } = this.#setup;
    if (((await cluster.uid()) ?? clusterUid) !== clusterUid) return false;
    return members.some(
      ({ service }) => service.namespace === namespace && (service.name === name || !exists(namespace, name)),
    );
  }

  #caller({ service, isGone, unrecorded }: Member, target: BackendServiceId, neg: NegId): Caller {
    const isThis = (attachment: Attachment): boolean => attachment.target === target && attachment.neg === neg;
    const objection: Caller['objection'] = async (now, list) => {
      // A successor of the same name is for the search for claimants to find.
      if (now?.uid !== service.uid) return isGone ? undefined : changed(service);
      const current = parseService(now.body);
      let { policy } = this.#setup;
      // A live Service also drops a NEG when GKE takes its zone away.
      if (!current.isDeleting && policy.usesSvcnegs()) {
        const { items, gaps } = await list({ type: SVCNEG.type, namespace: service.namespace });
        if (gaps[0]) return `${describeGap(gaps[0])} could not be listed again`;
        const svcnegs = items.map(({ body }) => parseSvcneg(body));
        policy = { ...policy, svcneg: (_, name) => svcnegs.find((svcneg) => svcneg.name === name) };
      }
      const desired = desiredStateOf(current, false, policy, unrecorded);
      return desired?.dropped.some(isThis) && ![...desired.wanted, ...desired.held].some(isThis)
        ? undefined
        : changed(service);
    };
    return { object: service, objection };
  }
}
