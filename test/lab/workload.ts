import { randomUUID } from 'node:crypto';
import type { Manifest } from './api.ts';
import { type Kit, microTime, uniqueName } from './kit.ts';
import type { Container } from './kubelet.ts';
import { until } from './processes.ts';

const RBAC = 'rbac.authorization.k8s.io';

export interface WorkloadOptions {
  /** By default, a new one. */
  namespace?: string;
  /** The last part of its image's name. By default, its own. */
  image?: string;
  /** Further fields of its container. */
  container?: object;
  /** Another workload's. By default it has its own. */
  account?: string;
  rules?: object[];
  /** The rules hold in this namespace alone. */
  rightsIn?: string;
  /** The Lease that its pod holds. */
  lease?: string;
  /** For the Deployment and the role. */
  metadata?: object;
}

/** The rule that Kubebuilder writes for a controller's own types. */
export function rulesFor(group: string, ...resources: string[]): object[] {
  const all = resources.flatMap((resource) => [resource, `${resource}/status`, `${resource}/finalizers`]);
  return [{ apiGroups: [group], resources: all, verbs: ['get', 'list', 'watch', 'update', 'patch'] }];
}

export function ofRelease(name: string, namespace: string): object {
  return { annotations: { 'meta.helm.sh/release-name': name, 'meta.helm.sh/release-namespace': namespace } };
}

/** A controller as its chart installs it, on the stand-in kubelet. It does no work, and logs what a test has it say. */
export async function stageWorkload(kit: Kit, name: string, options: WorkloadOptions = {}) {
  const { api } = kit;
  const { account = name, rules = [], rightsIn, metadata } = options;
  const namespace = options.namespace ?? (await kit.namespace());
  const image = `lab.test/${uniqueName('chart')}/${options.image ?? name}:1`;
  let running: Container;
  (await kit.kubelet()).pull(image, async (container) => {
    running = container;
  });
  const roleName = uniqueName(`${name}-role`);
  const [role, binding] = await Promise.all([
    api.create({ apiVersion: `${RBAC}/v1`, kind: 'ClusterRole', metadata: { name: roleName, ...metadata }, rules }),
    api.create({
      apiVersion: `${RBAC}/v1`,
      kind: rightsIn ? 'RoleBinding' : 'ClusterRoleBinding',
      metadata: { name: roleName, namespace: rightsIn },
      roleRef: { apiGroup: RBAC, kind: 'ClusterRole', name: roleName },
      subjects: [{ kind: 'ServiceAccount', name: account, namespace }],
    }),
    api.apply({ apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: account, namespace } }, 'helm'),
  ]);
  const labels = { 'app.kubernetes.io/name': name };
  const containers = [{ name: 'manager', image, ...options.container }];
  const template = {
    metadata: { labels },
    spec: { serviceAccountName: account, terminationGracePeriodSeconds: 1, containers },
  };
  const deployment = await api.create({
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: { name, namespace, ...metadata },
    spec: { selector: { matchLabels: labels }, template },
  });
  await api.waitFor(deployment, ({ status }) => status.readyReplicas);
  const pod: Manifest = await until('its program', async () => running?.pod);
  const renew = (agoMs = 0) => {
    const spec = {
      holderIdentity: `${pod.metadata.name}_${randomUUID()}`,
      leaseDurationSeconds: 60,
      renewTime: microTime(agoMs),
    };
    return api.apply(
      { apiVersion: 'coordination.k8s.io/v1', kind: 'Lease', metadata: { name: options.lease, namespace }, spec },
      'manager',
    );
  };
  if (options.lease) await renew();
  return {
    ...{ namespace, deployment, role, binding, pod, renew },
    user: `system:serviceaccount:${namespace}:${account}`,
    say: (...lines: string[]) => lines.forEach(running.log),
    async scaleToZero() {
      await api.patch(deployment, { spec: { replicas: 0 } });
      await api.waitFor(deployment, ({ status }) => !status.replicas);
      await api.gone(pod);
    },
    /** As Helm does it: the Lease stays. */
    async uninstall() {
      await Promise.all([deployment, role, binding].map((object) => api.delete(object)));
      await api.gone(pod);
    },
  };
}
