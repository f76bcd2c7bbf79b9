import { setTimeout as sleep } from 'node:timers/promises';
import type { Manifest } from './api.ts';
import { type Kit, uniqueName } from './kit.ts';

const RBAC = 'rbac.authorization.k8s.io';

/**
 * A small real operator. It runs only while its Deployment exists, acts under its own service
 * account, and needs each object's Secret or class to delete that object's database.
 */
export class Operator {
  readonly name = uniqueName('db-operator');
  readonly group = `${this.name}.example.com`;
  readonly finalizer = `${this.group}/database`;
  /** The outside world: the databases that exist. */
  readonly databases = new Set<string>();
  readonly #kit: Kit;
  #isStopped = false;

  constructor(kit: Kit) {
    this.#kit = kit;
  }

  crd(): Manifest {
    const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
    const spec = {
      group: this.group,
      scope: 'Namespaced',
      names: { kind: 'Database', plural: 'databases' },
      versions: [{ name: 'v1', served: true, storage: true, schema }],
    };
    return {
      apiVersion: 'apiextensions.k8s.io/v1',
      kind: 'CustomResourceDefinition',
      metadata: { name: `databases.${this.group}` },
      spec,
    };
  }

  /** Its Deployment comes first. With `rightsIn`, it may update objects in that namespace alone. */
  manifests(namespace: string, rightsIn?: string): Manifest[] {
    const { name } = this;
    const labels = { 'app.kubernetes.io/name': name };
    const template = {
      metadata: { labels },
      spec: { serviceAccountName: name, containers: [{ name: 'main', image: 'operator' }] },
    };
    const binding = {
      apiVersion: `${RBAC}/v1`,
      kind: rightsIn ? 'RoleBinding' : 'ClusterRoleBinding',
      metadata: { name, namespace: rightsIn },
    };
    return [
      {
        apiVersion: 'apps/v1',
        kind: 'Deployment',
        metadata: { name, namespace },
        spec: { selector: { matchLabels: labels }, template },
      },
      { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name, namespace } },
      {
        apiVersion: `${RBAC}/v1`,
        kind: 'ClusterRole',
        metadata: { name },
        rules: [{ apiGroups: [this.group], resources: ['databases'], verbs: ['*'] }],
      },
      {
        ...binding,
        roleRef: { apiGroup: RBAC, kind: 'ClusterRole', name },
        subjects: [{ kind: 'ServiceAccount', name, namespace }],
      },
    ];
  }

  async install(namespace: string, rightsIn?: string): Promise<Manifest[]> {
    await this.#kit.crd(this.group, 'Database');
    const manifests = this.manifests(namespace, rightsIn);
    for (const manifest of manifests) await this.#kit.api.create(manifest);
    await this.start(namespace);
    return manifests;
  }

  async start(namespace: string) {
    const [deployment] = this.manifests(namespace);
    await this.#kit.setPodStatus(deployment, { phase: 'Running', conditions: [{ type: 'Ready', status: 'True' }] });
    void this.#run(deployment).catch(() => {});
  }

  stop() {
    this.#isStopped = true;
  }

  manifest(namespace: string, name: string, spec: object = {}, metadata: object = {}): Manifest {
    this.databases.add(`${namespace}/${name}`);
    return {
      apiVersion: `${this.group}/v1`,
      kind: 'Database',
      metadata: { name, namespace, finalizers: [this.finalizer], ...metadata },
      spec,
    };
  }

  database(...args: Parameters<Operator['manifest']>): Promise<Manifest> {
    return this.#kit.api.create(this.manifest(...args));
  }

  async #run(deployment: Manifest) {
    const { api } = this.#kit;
    const account = `system:serviceaccount:${deployment.metadata.namespace}:${this.name}`;
    for (; !this.#isStopped; await sleep(200)) {
      const { body } = await api.request('GET', `/apis/${this.group}/v1/databases`);
      for (const database of (body.items ?? []).filter(({ metadata }: Manifest) => metadata.deletionTimestamp)) {
        // A cleanup takes a while, in which the rest of a careless deletion goes through.
        await sleep(2500);
        const { namespace, name } = database.metadata;
        const secret = database.spec.secretRef && {
          apiVersion: 'v1',
          kind: 'Secret',
          metadata: { namespace, name: database.spec.secretRef.name },
        };
        if (!(await api.get(deployment))) return;
        if (secret && !(await api.get(secret))) continue;
        const path = `/apis/${this.group}/v1/namespaces/${namespace}/databases/${name}`;
        const { status } = await api.request(
          'PATCH',
          path,
          { metadata: { finalizers: null } },
          'application/merge-patch+json',
          { 'impersonate-user': account },
        );
        if (status === 200) this.databases.delete(`${namespace}/${name}`);
      }
    }
  }
}
