import { objectPath } from '../../../kube/paths.ts';
import { isNotFound } from '../../../kube/replies.ts';
import { text } from '../../../model/json.ts';
import { messageOf } from '../../../model/words.ts';
import type { Compute } from '../../../providers/gcp/compute.ts';
import type { NegId } from '../../../providers/gcp/names.ts';
import type { Marks, Neg } from '../../../providers/gcp/resources.ts';
import type { LoopContext } from '../../loop.ts';
import { completion } from './operations.ts';
import { SERVICES } from './service.ts';

/**
 * Deletes this cluster's NEGs whose Service is gone. GKE gets a whole period to do it first. It
 * detaches nothing: Compute refuses to delete a NEG that is in use, and whoever attached it may want it.
 */
export class Collector {
  readonly #context: LoopContext;
  readonly #compute: Compute;
  readonly #signal: AbortSignal;
  #ownerless = new Set<NegId>();

  constructor(context: LoopContext, compute: Compute, signal: AbortSignal) {
    this.#context = context;
    this.#compute = compute;
    this.#signal = signal;
  }

  async pass(exists: (serviceKey: string) => boolean, onDeleted: () => void): Promise<void> {
    const { transport, options, log } = this.#context;
    const reply = await transport.send({ path: '/api/v1/namespaces/kube-system' });
    const uid = reply.status === 200 && text(reply.body, 'metadata.uid');
    if (!uid) throw new Error(`the cluster's UID could not be read: ${reply.message}`);
    const isOwnerless = (marks: Marks | undefined): boolean =>
      marks?.clusterUid === uid &&
      (options.namespaces.length === 0 || options.namespaces.includes(marks.namespace)) &&
      !exists(`${marks.namespace}/${marks.service}`);

    const negs = (await this.#compute.negs()).filter(({ marks }) => isOwnerless(marks));
    const overdue = negs.filter(({ id }) => this.#ownerless.has(id));
    this.#ownerless = new Set(negs.map(({ id }) => id));
    const deletions = overdue.map(async (neg) => {
      const about = { neg: neg.id, namespace: neg.marks?.namespace, name: neg.marks?.service };
      if (options.dryRun) return log.info(about, 'would delete a NEG whose Service is gone');
      try {
        if (!(await this.#delete(neg))) return;
        log.info(about, 'deleted a NEG whose Service is gone');
        onDeleted();
      } catch (error) {
        this.#signal.throwIfAborted();
        log.warn({ ...about, error: messageOf(error) }, 'a NEG whose Service is gone could not be deleted');
      }
    });
    await Promise.all(deletions);
  }

  async #delete({ id, description, marks }: Neg): Promise<boolean> {
    if (!marks || (await this.#compute.neg(id))?.description !== description) return false;
    const service = { ...SERVICES, namespace: marks.namespace, name: marks.service };
    if (!isNotFound(await this.#context.transport.send({ path: objectPath(service) }), service)) return false;
    const isGone = async (): Promise<boolean> => !(await this.#compute.neg(id));
    await completion(this.#compute, await this.#compute.deleteNeg(id), isGone, this.#signal);
    return isGone();
  }
}
