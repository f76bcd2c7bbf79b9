import { cached, indexBy } from '../../model/collections.ts';
import type { ExternalResource } from '../../model/external.ts';
import type { ClusterReader } from '../../model/source.ts';
import { mustKnow } from '../certain.ts';
import type { Compute } from './compute.ts';
import { faultOf } from './errors.ts';
import { type BackendServiceId, backendServicePath, type NegId, negPath, splitId } from './names.ts';
import { type BackendService, type Marks, type Neg, negsIn } from './resources.ts';

/** The id by which NEGs name their cluster. */
export async function clusterUidOf(cluster: ClusterReader): Promise<string> {
  const uid = mustKnow(await cluster.object({ type: 'namespaces', name: 'kube-system' }))?.uid;
  if (!uid) throw new Error('the namespace kube-system, whose UID names the cluster, was not found');
  return uid;
}

/** One look at one project. Owners that are asked about together share its reads. */
export class Look {
  readonly project: string;
  readonly #compute: Compute;
  readonly #services = new Map<BackendServiceId, Promise<BackendService | undefined>>();
  #negs: Promise<Neg[]> | undefined;
  #holders: Promise<(neg: NegId) => BackendService[]> | undefined;

  constructor(compute: Compute) {
    this.project = compute.project;
    this.#compute = compute;
  }

  negs(): Promise<Neg[]> {
    this.#negs ??= this.#compute.negs();
    return this.#negs;
  }

  async holds(target: BackendServiceId, neg: NegId): Promise<boolean> {
    return negsIn(await cached(this.#services, target, () => this.#compute.backendService(target)), this.project).has(
      neg,
    );
  }

  /** Undefined also where the NEG may not be read, as under autoneg's role. */
  async marksOf(neg: NegId): Promise<Marks | undefined> {
    try {
      return (await this.#compute.neg(neg))?.marks;
    } catch (error) {
      if (faultOf(error) === 'forbidden') return undefined;
      throw error;
    }
  }

  /** Compute has no reverse lookup, so this lists every backend service. */
  async holdersOf(neg: NegId): Promise<BackendServiceId[]> {
    this.#holders ??= this.#compute
      .backendServices()
      .then((services) => indexBy(services, (service) => negsIn(service, this.project)));
    return (await this.#holders)(neg).map(({ id }) => id);
  }

  attachment(target: BackendServiceId, neg: NegId): ExternalResource {
    return {
      type: 'backend',
      id: `projects/${this.project}/${backendServicePath(target)}#${neg}`,
      name: `${neg} of backend service ${target.startsWith('global/') ? splitId(target).name : target}`,
      verb: 'detach',
      after: [],
      locator: { project: this.project, target, neg },
    };
  }

  /** A NEG's attachments, then the NEG. With `isOwnerless`, each removal first checks that its Service is still gone. */
  async teardown(neg: Neg, isOwnerless: boolean): Promise<ExternalResource[]> {
    const marks = { description: neg.description, ...(isOwnerless && { ownerless: 'true' }) };
    const group = this.group(neg);
    const attachments = (await this.holdersOf(neg.id)).map((target) => this.attachment(target, neg.id));
    return [...attachments, { ...group, after: attachments.map(({ id }) => id) }].map((resource) => ({
      ...resource,
      createdAt: group.createdAt,
      madeFor: group.madeFor,
      locator: { ...resource.locator, ...marks },
    }));
  }

  group({ id, createdAt, marks }: Neg): ExternalResource {
    return {
      type: 'network endpoint group',
      id: `projects/${this.project}/${negPath(id)}`,
      name: id,
      verb: 'delete',
      after: [],
      locator: { project: this.project, neg: id },
      createdAt,
      madeFor: marks && `Service ${marks.namespace}/${marks.service}`,
    };
  }
}
