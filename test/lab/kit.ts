import { createServer } from 'node:https';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Manifest } from './api.ts';
import { type Env, User } from './cli.ts';
import type { TestClock } from './clock.ts';
import type { ControlPlane } from './control-plane.ts';
import { Kubelet } from './kubelet.ts';
import { listen, until } from './processes.ts';

let counter = 0;

export function uniqueName(prefix: string): string {
  return `${prefix}-${++counter}`;
}

/** The API server dates objects in whole seconds. Returns once a new one would be dated later than this. */
export function secondAfter(timestamp = new Date().toISOString()): Promise<void> {
  return sleep(Math.max((Math.floor(Date.parse(timestamp) / 1000) + 1) * 1000 + 10 - Date.now(), 0));
}

export function microTime(agoMs = 0): string {
  return new Date(Date.now() - agoMs).toISOString().replace('Z', '000Z');
}

interface WebhookOptions {
  resources: string[];
  operations?: string[];
  /** It covers this namespace alone, so that other tests can run beside it. */
  namespace?: string;
  name?: string;
  mutating?: boolean;
  /** By default, a Service that does not exist. */
  clientConfig?: object;
  /** Further fields of the webhook. */
  with?: object;
  /** An object that it covers. The call returns once the webhook blocks that. */
  blocks?: Manifest;
}

/** The parts from which scenarios are staged. */
export class Kit {
  readonly cluster: ControlPlane;
  readonly api: ControlPlane['api'];
  #kubelet: Promise<Kubelet> | undefined;

  constructor(cluster: ControlPlane) {
    this.cluster = cluster;
    this.api = cluster.api;
  }

  /** Is started on first use, as its Node would be evidence in any other test. */
  kubelet(): Promise<Kubelet> {
    this.#kubelet ??= Kubelet.start(this.cluster);
    return this.#kubelet;
  }

  user(env: Env = {}, clock?: TestClock): User {
    return new User({ KUBECONFIG: this.cluster.kubeconfig, ...env }, clock, this.cluster);
  }

  async namespace(name = uniqueName('shop'), rest: object = {}): Promise<string> {
    await this.api.create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name }, ...rest });
    return name;
  }

  namespaceRef(name: string): Manifest {
    return { apiVersion: 'v1', kind: 'Namespace', metadata: { name } };
  }

  /** Returns once the namespace controller has reached `content`. */
  async deleteNamespace(name: string, content?: Manifest): Promise<void> {
    await this.api.delete(this.namespaceRef(name));
    if (content) await this.api.deleting(content);
  }

  configMap(namespace: string, name: string, metadata: object = {}, fieldManager?: string): Promise<Manifest> {
    return this.api.create(
      { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name, namespace, ...metadata }, data: { a: 'b' } },
      fieldManager,
    );
  }

  /** A ConfigMap that is being deleted, and that these finalizers hold. */
  async held(namespace: string, name: string, ...finalizers: string[]): Promise<Manifest> {
    const object = await this.configMap(namespace, name, { finalizers });
    await this.api.delete(object);
    return object;
  }

  ingress(namespace: string, name: string, metadata: object = {}): Promise<Manifest> {
    const spec = { ingressClassName: 'alb', defaultBackend: { service: { name: 'app', port: { number: 80 } } } };
    return this.api.create({
      apiVersion: 'networking.k8s.io/v1',
      kind: 'Ingress',
      metadata: { name, namespace, ...metadata },
      spec,
    });
  }

  pod(namespace: string, name: string, { metadata = {}, spec = {}, status }: Manifest = {}): Promise<Manifest> {
    const containers = [{ name: 'main', image: 'app' }];
    return this.api.create({
      apiVersion: 'v1',
      kind: 'Pod',
      metadata: { name, namespace, ...metadata },
      spec: { containers, ...spec },
      status,
    });
  }

  /** A schemaless stand-in, unless `spec` says more. Returns once it is served. */
  async crd(
    group: string,
    kind: string,
    { version = 'v1', plural = `${kind.toLowerCase()}s`, metadata = {}, ...spec }: Manifest = {},
  ): Promise<Manifest> {
    const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
    const crd = await this.api.create({
      apiVersion: 'apiextensions.k8s.io/v1',
      kind: 'CustomResourceDefinition',
      metadata: {
        name: `${plural}.${group}`,
        annotations: { 'api-approved.kubernetes.io': 'unapproved, a stand-in' },
        ...metadata,
      },
      spec: {
        group,
        names: { kind, plural },
        scope: 'Namespaced',
        versions: [{ name: version, served: true, storage: true, schema }],
        ...spec,
      },
    });
    await until(`${kind} to be served`, async () => {
      const listed = await this.api.request('GET', `/apis/${group}/${version}`);
      const isListed = listed.body.resources?.some(({ name }: Manifest) => name === plural);
      return isListed && (await this.api.request('GET', `/apis/${group}/${version}/${plural}`)).status === 200;
    });
    return crd;
  }

  /** No kubelet runs its pods, so it is not ready until `markReady`. */
  deployment(namespace: string, name: string, { replicas = 1, pod = {} }: Manifest = {}): Promise<Manifest> {
    const labels = { 'app.kubernetes.io/name': name };
    const template = { metadata: { labels }, spec: { containers: [{ name: 'main', image: `${name}:1` }], ...pod } };
    return this.api.create({
      apiVersion: 'apps/v1',
      kind: 'Deployment',
      metadata: { name, namespace, labels },
      spec: { replicas, selector: { matchLabels: labels }, template },
    });
  }

  async setPodStatus(deployment: Manifest, status: object): Promise<void> {
    const { namespace, name } = deployment.metadata;
    const pods = () => this.api.list({ apiVersion: 'v1', kind: 'Pod', metadata: { namespace } });
    const pod = await until('its pod', async () =>
      (await pods()).find(({ metadata }) => metadata.labels?.['app.kubernetes.io/name'] === name),
    );
    await this.api.patch(pod, { status }, '/status');
  }

  /** Lets a namespace's default ServiceAccount do anything. */
  async grantAll(namespace: string): Promise<void> {
    await this.api.create({
      apiVersion: 'rbac.authorization.k8s.io/v1',
      kind: 'ClusterRoleBinding',
      metadata: { name: uniqueName(namespace) },
      roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'ClusterRole', name: 'cluster-admin' },
      subjects: [{ kind: 'ServiceAccount', name: 'default', namespace }],
    });
  }

  /** A Deployment with a ready pod. Unless that names a ServiceAccount, it may do anything. */
  async alive(namespace: string, name: string, pod: Manifest = {}): Promise<Manifest> {
    if (!pod.serviceAccountName) await this.grantAll(namespace);
    const deployment = await this.deployment(namespace, name, { pod });
    await this.setPodStatus(deployment, { phase: 'Running', conditions: [{ type: 'Ready', status: 'True' }] });
    return deployment;
  }

  /** Returns once its pods have gone too. */
  async uninstall(deployment: Manifest): Promise<void> {
    await this.api.delete(deployment, { propagationPolicy: 'Foreground' });
    await this.api.gone(deployment);
  }

  lease(namespace: string, name: string, renewedAgoMs = 0): Promise<Manifest> {
    const spec = { holderIdentity: 'holder_1', leaseDurationSeconds: 15, renewTime: microTime(renewedAgoMs) };
    return this.api.apply(
      { apiVersion: 'coordination.k8s.io/v1', kind: 'Lease', metadata: { name, namespace }, spec },
      'lab',
    );
  }

  webhookManifest(options: WebhookOptions): Manifest {
    const {
      resources,
      operations = ['UPDATE'],
      namespace,
      name = `${uniqueName('hook')}.example.com`,
      mutating,
    } = options;
    const webhook = {
      name,
      admissionReviewVersions: ['v1'],
      sideEffects: 'None',
      failurePolicy: 'Fail',
      clientConfig: options.clientConfig ?? {
        service: { namespace: 'kube-system', name: 'uninstalled-webhook-service' },
      },
      rules: [{ apiGroups: ['*'], apiVersions: ['*'], operations, resources }],
      namespaceSelector: namespace ? { matchLabels: { 'kubernetes.io/metadata.name': namespace } } : {},
      ...options.with,
    };
    const kind = `${mutating ? 'Mutating' : 'Validating'}WebhookConfiguration`;
    return {
      apiVersion: 'admissionregistration.k8s.io/v1',
      kind,
      metadata: { name: uniqueName('hooks') },
      webhooks: [webhook],
    };
  }

  async webhook(options: WebhookOptions): Promise<Manifest> {
    const configuration = await this.api.apply(this.webhookManifest(options), 'helm');
    const operation = options.operations?.includes('UPDATE') === false ? 'DELETE' : 'UPDATE';
    if (options.blocks) await until('the webhook to take effect', () => this.isBlocked(options.blocks, operation));
    return configuration;
  }

  async isBlocked(object: Manifest, operation = 'UPDATE'): Promise<boolean> {
    const path = await this.api.path(object);
    const { status } =
      operation === 'DELETE'
        ? await this.api.request('DELETE', path, { dryRun: ['All'] })
        : await this.api.request(
            'PATCH',
            `${path}?dryRun=All`,
            { metadata: { annotations: { probe: '1' } } },
            'application/merge-patch+json',
          );
    return status >= 400 && status !== 404;
  }

  /** A webhook's backend on loopback. `answer` returns the review's response, or an HTTP status. */
  async webhookServer(answer: (request: Manifest) => object | number) {
    const server = createServer(this.cluster.tls, async (request, response) => {
      const { apiVersion, kind, request: review } = JSON.parse(Buffer.concat(await request.toArray()).toString());
      const reply = await answer(review);
      if (typeof reply === 'number')
        response.writeHead(reply, { 'content-type': 'text/plain' }).end('404 page not found\n');
      else
        response
          .writeHead(200, { 'content-type': 'application/json' })
          .end(JSON.stringify({ apiVersion, kind, response: { uid: review.uid, ...reply } }));
    }).unref();
    const clientConfig = {
      url: `https://127.0.0.1:${await listen(server)}/`,
      caBundle: this.cluster.tls.cert.toString('base64'),
    };
    return { clientConfig, stop: () => server.close().closeAllConnections() };
  }

  /** A user for `--as`, with these rules in one namespace, or everywhere. */
  async userWith(rules: object[], namespace?: string): Promise<string> {
    const name = uniqueName('user');
    const [apiVersion, kind] = ['rbac.authorization.k8s.io/v1', namespace ? 'Role' : 'ClusterRole'];
    await this.api.create({ apiVersion, kind, metadata: { name, namespace }, rules });
    const roleRef = { apiGroup: 'rbac.authorization.k8s.io', kind, name };
    await this.api.create({
      apiVersion,
      kind: `${kind}Binding`,
      metadata: { name, namespace },
      roleRef,
      subjects: [{ kind: 'User', name }],
    });
    return name;
  }

  /** Gives a user a priority level of a few seats, which refuses whatever does not fit at once. */
  async throttle(user: string): Promise<void> {
    const { preferredVersion } = await this.api.must('GET', '/apis/flowcontrol.apiserver.k8s.io');
    const common = { apiVersion: preferredVersion.groupVersion, metadata: { name: user } };
    const shares = { assuredConcurrencyShares: 1, nominalConcurrencyShares: 1, borrowingLimitPercent: 0 };
    const limited = { ...shares, limitResponse: { type: 'Reject' } };
    await this.api.create({ ...common, kind: 'PriorityLevelConfiguration', spec: { type: 'Limited', limited } });
    const rule = {
      subjects: [{ kind: 'User', user: { name: user } }],
      resourceRules: [{ verbs: ['*'], apiGroups: ['*'], resources: ['*'], namespaces: ['*'], clusterScope: true }],
    };
    const spec = { priorityLevelConfiguration: { name: user }, matchingPrecedence: 500, rules: [rule] };
    const schema = await this.api.create({ ...common, kind: 'FlowSchema', spec });
    await this.api.waitFor(schema, ({ status }) => status.conditions);
  }

  /** An object without the fields that any write moves. Field ownership stays in. */
  async settled(object: Manifest): Promise<Manifest> {
    const current = await this.api.get(object);
    const { resourceVersion: _version, generation: _generation, managedFields = [], ...metadata } = current.metadata;
    return {
      ...current,
      metadata: { ...metadata, managedFields: managedFields.map(({ time: _time, ...entry }: Manifest) => entry) },
    };
  }
}
