import { cached, uniqueBy } from '../../model/collections.ts';
import { type ExternalResource, type Inventory, MACHINE, type Owner, ownerKey } from '../../model/external.ts';
import { type Fact, present } from '../../model/fact.ts';
import { text } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import type { Provider, ProviderContext } from '../../model/provider.ts';
import { argumentsFor } from '../../model/ref.ts';
import type { ClusterReader } from '../../model/source.ts';
import type { Outcome } from '../../model/step.ts';
import { messageOf } from '../../model/words.ts';
import { mustBeWhole } from '../certain.ts';
import { type Access, accessFrom } from './access.ts';
import { AUTONEG_DEFAULTS } from './autoneg/config.ts';
import { owedBy, recordsOf } from './autoneg/records.ts';
import { Compute } from './compute.ts';
import { faultOf } from './errors.ts';
import { behindAutoneg, behindGke, type Found, type Surroundings } from './finalizers.ts';
import type { Svcneg } from './gke.ts';
import { negStatusOf, parseSvcneg, SVCNEG, withLostNegStatus } from './gke.ts';
import { clusterUidOf, Look } from './look.ts';
import { type Clue, cluesAround, cluesInCluster, instanceOf } from './place.ts';
import { Remover } from './remover.ts';
import { ofDeadCluster, orphansOf } from './sweeps.ts';

/** The project's quota is shared with GKE's own controllers. */
export const CLI_QPS = 20;

/** A Service that was deleted before GKE made it any NEG. */
function neverHadNegs(object: KubeObject): boolean {
  return (
    object.type === 'services' &&
    negStatusOf(object.annotations).names.size === 0 &&
    !recordsOf(object).isTooNew &&
    owedBy(object, AUTONEG_DEFAULTS, () => undefined).length === 0
  );
}

async function svcnegsBeside({ namespace }: KubeObject, cluster: ClusterReader): Promise<Svcneg[]> {
  return mustBeWhole(await cluster.list({ ...SVCNEG, namespace })).map(({ body }) => parseSvcneg(body));
}

function inNoKnownProject(object: KubeObject | undefined): Inventory {
  const command = object && ['closeout', 'finish', ...argumentsFor(object), '--project', 'PROJECT'];
  return {
    place: 'Google Cloud',
    evidence: [],
    resources: [],
    doubt: "nothing shows the cluster's project, so give it with --project",
    advice: command && [{ purpose: 'Name the project', command }],
  };
}

class GcpProvider implements Provider {
  readonly #context: ProviderContext;
  readonly #access: Access;
  readonly #projects = new Map<string, { compute: Compute; remover: Remover }>();
  /** What an earlier look showed of a project still holds when the last resource has gone. */
  readonly #proofs = new Map<string, string>();
  #clusterClues: Promise<Clue[]> | undefined;

  constructor(context: ProviderContext) {
    this.#context = context;
    this.#access = accessFrom(context.env);
  }

  inventory(owners: Owner[]): Promise<Fact<Inventory>[]> {
    const [looks, surroundings] = [new Map<string, Look>(), this.#surroundings()];
    const lookAt = (project: string): Look => cached(looks, project, () => new Look(this.#in(project).compute));
    const unknown = (error: unknown): Fact<Inventory> => ({
      state: 'unknown',
      gap: {
        resource: 'gcp',
        reason: faultOf(error) === 'forbidden' ? 'forbidden' : 'failed',
        detail: messageOf(error),
      },
    });
    return Promise.all(owners.map((owner) => this.#inventoryOf(owner, lookAt, surroundings).then(present, unknown)));
  }

  remove(resource: ExternalResource, owner: Owner): Promise<Outcome> {
    return this.#in(resource.locator.project ?? '').remover.remove(resource, ownerKey(owner));
  }

  #in(project: string): { compute: Compute; remover: Remover } {
    return cached(this.#projects, project, () => {
      const compute = new Compute(project, this.#access, { qps: CLI_QPS });
      return { compute, remover: new Remover(compute, this.#context.cluster) };
    });
  }

  #surroundings(): Surroundings | undefined {
    const { cluster } = this.#context;
    let uid: Promise<string> | undefined;
    let services: Promise<readonly KubeObject[]> | undefined;
    return (
      cluster && {
        cluster,
        clusterUid: () => (uid ??= clusterUidOf(cluster)),
        services: () => (services ??= cluster.list({ type: 'services', metadataOnly: true }).then(mustBeWhole)),
      }
    );
  }

  async #inventoryOf(
    owner: Owner,
    lookAt: (project: string) => Look,
    around: Surroundings | undefined,
  ): Promise<Inventory> {
    const { cluster, options } = this.#context;
    if (!owner.object && owner.sweep.orphans !== true) {
      if (!options.project) throw new Error('a sweep needs --project');
      const found = await ofDeadCluster(lookAt(options.project), owner.sweep);
      return this.#placed(owner, options.project, ['--project names it'], found);
    }
    if (!around) throw new Error('there is no cluster to compare with');
    if (owner.object && owner.finalizer === MACHINE) return this.#machineOf(owner.object);
    const object =
      owner.object && neverHadNegs(owner.object)
        ? withLostNegStatus(owner.object, await svcnegsBeside(owner.object, around.cluster))
        : owner.object;
    if (object && neverHadNegs(object))
      return { place: 'Google Cloud', evidence: ['no annotation of the Service names a NEG'], resources: [] };

    this.#clusterClues ??= cluesInCluster(cluster);
    const clues = uniqueBy(
      [...(await this.#clusterClues), ...(await cluesAround(object, cluster))],
      ({ project }) => project,
    );
    const project = options.project ?? clues[0]?.project;
    if (!project) return inNoKnownProject(object);
    const evidence = clues.map(({ project, source }) => `${source} names ${project}`);
    // Of a sweep's many clues a tenant can write some, so the first decides.
    const against = (owner.object ? clues : clues.slice(0, 1)).find((clue) => clue.project !== project);
    if (against)
      return this.#placed(owner, project, evidence, {
        resources: [],
        doubt: `${against.source} names the project ${against.project}, not ${project}`,
      });

    const look = lookAt(project);
    const { proof, ...found } = await (owner.object
      ? (owner.object.type === SVCNEG.type ? behindGke : behindAutoneg)(look, object ?? owner.object, around)
      : orphansOf(look, owner.sweep, around));
    if (proof) this.#proofs.set(project, proof);
    const proofs = evidence.length > 0 ? evidence.slice(0, 1) : [this.#proofs.get(project) ?? []].flat();
    const unproved = proofs.length > 0 ? undefined : `nothing shows that ${project} is this cluster's project`;
    return this.#placed(owner, project, proofs, { ...found, doubt: found.doubt ?? unproved });
  }

  #placed(owner: Owner, project: string, evidence: string[], found: Found): Inventory {
    const resources = uniqueBy(
      [...found.resources, ...this.#in(project).remover.underWay(ownerKey(owner))],
      ({ id }) => id,
    );
    return { ...found, place: `project ${project}`, evidence, resources };
  }

  /** A stopped instance can start again, so only one that no longer exists has ended. */
  async #machineOf(node: KubeObject): Promise<Inventory> {
    const where = instanceOf(node);
    if (!where) throw new Error(`node ${node.name} names no Compute instance`);
    const { project, zone, name } = where;
    const instance = await this.#in(project).compute.instance(zone, name);
    const id = `projects/${project}/zones/${zone}/instances/${name}`;
    const kept = `instance ${name} still exists, and is ${text(instance, 'status')}`;
    return {
      place: `project ${project}`,
      evidence: [`node ${node.name} names ${project}`],
      resources: instance ? [{ type: 'instance', id, name, verb: 'delete', after: [], kept, locator: {} }] : [],
    };
  }
}

export function createProvider(context: ProviderContext): Provider {
  return new GcpProvider(context);
}
