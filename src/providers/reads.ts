import { cached } from '../model/collections.ts';
import { type Fact, known, type Listing } from '../model/fact.ts';
import type { ReleaseContent } from '../model/helm-release.ts';
import type { Named } from '../model/inventory-id.ts';
import type { TextMap } from '../model/json.ts';
import type { ListQuery } from '../model/need.ts';
import { isDeleting, type KubeObject } from '../model/object.ts';
import {
  fullName,
  type ResourceType,
  splitApiVersion,
  splitTypeName,
  type Target,
  TYPES,
  targetKey,
} from '../model/ref.ts';
import { gapOfKind } from '../model/unserved.ts';
import type { RecordReader } from './contract.ts';
import { mustBeWhole, mustKnow, Unread, Unverified } from './unknown.ts';

/** One observation's reads of the cluster, each made once. Undefined means absent: a failed read throws. */
export class Reads {
  readonly #cluster: RecordReader;
  readonly #objects = new Map<string, Promise<Fact<KubeObject>>>();
  readonly #listings = new Map<string, Promise<Listing>>();
  readonly #types = new Map<string, Promise<ResourceType | undefined>>();
  readonly #secrets = new Map<string, Promise<Fact<TextMap>>>();

  constructor(cluster: RecordReader) {
    this.#cluster = cluster;
  }

  async object(target: Target): Promise<KubeObject | undefined> {
    return mustKnow(await this.#fact(target));
  }

  /** For a type of which an observation needs many: one list serves them all, where the user may list. */
  async oneOfMany({ type, namespace, name }: Target, metadataOnly = false): Promise<KubeObject | undefined> {
    const { items, gaps } = await this.listing({ type, namespace, metadataOnly });
    return gaps.length > 0 ? this.object({ type, namespace, name }) : items.find((one) => one.name === name);
  }

  async all(query: ListQuery): Promise<readonly KubeObject[]> {
    return mustBeWhole(await this.listing(query));
  }

  /** With its gaps, for a caller that can do without the rest. */
  listing(query: ListQuery): Promise<Listing> {
    return cached(this.#listings, JSON.stringify(query), () => this.#cluster.list(query));
  }

  /** The metadata of every object in the cluster, or of those with a label. */
  survey(labelSelector?: string): Promise<Listing> {
    return cached(this.#listings, `survey ${labelSelector}`, () =>
      this.#cluster.survey({ keep: 'all', labelSelector }),
    );
  }

  async release(record: Target): Promise<ReleaseContent | undefined> {
    return mustKnow(await this.#cluster.release(record));
  }

  async secretData({ namespace = '', name }: Omit<Target, 'type'>): Promise<TextMap | undefined> {
    const read = (): Promise<Fact<TextMap>> => this.#cluster.secretData(namespace, name);
    return mustKnow(await cached(this.#secrets, `${namespace}/${name}`, read));
  }

  /** A kind that is not served has no objects, unless its group failed to answer. */
  typeOf({ group, kind }: Pick<Named, 'group' | 'kind'>): Promise<ResourceType | undefined> {
    return cached(this.#types, `${kind}.${group}`, async () => {
      const { types, gaps } = await this.#cluster.discovered();
      const type = [...types.values()].find((one) => one.kind === kind && splitTypeName(one.name).group === group);
      const gap = gaps.find(({ resource }) => splitApiVersion(resource).group === group);
      if (!type && gap) throw new Unread(gap);
      return type;
    });
  }

  /** The metadata of an object that is named by its kind, as in an inventory. */
  async named(named: Named): Promise<KubeObject | undefined> {
    const type = await this.typeOf(named);
    if (!type) {
      const gap = gapOfKind((await this.listing({ type: TYPES.crds })).items, named.group, named.kind);
      if (gap) throw new Unread(gap);
      return undefined;
    }
    if (type.namespaced && !named.namespace) throw new Unverified(`${fullName(named)} is recorded with no namespace`);
    const namespace = type.namespaced ? named.namespace : undefined;
    return this.oneOfMany({ type: type.name, namespace, name: named.name }, true);
  }

  /** One that cannot be read counts as staying, so what is in it is still owed. */
  async isTerminating(name: string | undefined): Promise<boolean> {
    const namespace = name ? known(await this.#fact({ type: 'namespaces', name })) : undefined;
    return namespace !== undefined && isDeleting(namespace);
  }

  /** Whether it goes whatever becomes of the finalizer. */
  async isGoing(object: KubeObject): Promise<boolean> {
    return isDeleting(object) || this.isTerminating(object.namespace);
  }

  #fact({ type, namespace, name }: Target): Promise<Fact<KubeObject>> {
    const target = { type, namespace, name };
    return cached(this.#objects, targetKey(target), () => this.#cluster.object(target));
  }
}
