import type { ExternalResource } from '../../../model/cleanup.ts';
import { objects, text, textMap, texts } from '../../../model/json.ts';
import { isDeleting, type KubeObject } from '../../../model/object.ts';
import { argumentsFor, placedLabel } from '../../../model/ref.ts';
import { some } from '../../../model/words.ts';
import { Unverified } from '../../unknown.ts';
import { external } from '../arrange.ts';
import { isBalancer } from '../balancing/parts.ts';
import { iamOf } from '../capa/left-to-controller.ts';
import { viewOfWorkload } from '../capa/scope.ts';
import { evidenceOfAnnotation, scopeAnnotation } from '../capa/scope-annotation.ts';
import { CAPA, cloudNameOf, parentNameOf, vpcOf, type WorkloadCluster } from '../capa/workload-cluster.ts';
import { type AwsCleanup, answerOf, type Findings } from '../cleanup.ts';
import { machineOf } from '../cluster-clues.ts';
import { type AwsResource, defined, type ResourceType, title } from '../resource.ts';
import { classicLoadBalancer } from '../resources/classic-load-balancer.ts';
import { instance } from '../resources/instance.ts';
import { launchTemplate } from '../resources/launch-template.ts';
import { loadBalancer } from '../resources/load-balancer.ts';
import { networkInterface } from '../resources/network-interface.ts';
import { scalingGroup } from '../resources/scaling-group.ts';
import { securityGroup } from '../resources/security-group.ts';
import { targetGroup } from '../resources/target-group.ts';
import { isMadeByClusterApi } from '../sweep/ownership.ts';
import { namesakeWarnings, type Survey, survey } from '../sweep/survey.ts';
import { teardown } from '../sweep/teardown.ts';
import { listAll, type ObjectView } from '../view.ts';
import { instanceIdOf } from './capa-machine.ts';

const COLLECT = 'aws.cluster.x-k8s.io/external-resource-gc';
const TASKS = 'aws.cluster.x-k8s.io/external-resource-tasks-gc';
const OK_TO_DELETE = 'runtime.cluster.x-k8s.io/ok-to-delete';
const TASK_TYPES = new Map<string, ResourceType[]>([
  ['load-balancer', [loadBalancer, classicLoadBalancer]],
  ['target-group', [targetGroup]],
  ['security-group', [securityGroup]],
]);

/** Tells which annotation forbids collecting a type. */
function optOutsOf({ annotations }: KubeObject): (type: ResourceType) => string | undefined {
  const { [COLLECT]: collect = 'true', [TASKS]: tasks } = annotations;
  if (/^(0|f|F|false|FALSE|False)$/.test(collect)) return () => COLLECT;
  if (!/^(1|t|T|true|TRUE|True)$/.test(collect))
    throw new Unverified(`its annotation ${COLLECT} is neither true nor false`);
  if (!tasks) return () => undefined;
  const types = tasks.split(',').flatMap((task) => {
    const named = TASK_TYPES.get(task.trim());
    if (!named) throw new Unverified(`its annotation ${TASKS} names the unknown task "${task}"`);
    return named;
  });
  return (type) => (types.includes(type) ? undefined : TASKS);
}

/** A foreground or namespace deletion reaches the object while a hook, such as a backup, still needs the cluster. */
function requireDeletionBegun(parent: KubeObject): void {
  if (!isDeleting(parent)) throw new Unverified(`its ${placedLabel(parent)} is not being deleted`);
  const isWaiting = ['status', 'status.v1beta2']
    .flatMap((path) => objects(parent.body, `${path}.conditions[]`))
    .some(({ type, reason }) => type === 'Deleting' && reason === 'WaitingForBeforeDeleteHook');
  if (!isWaiting || OK_TO_DELETE in parent.annotations) return;
  const command = ['kubectl', 'annotate', ...argumentsFor(parent), `${OK_TO_DELETE}=`];
  throw new Unverified(`its ${placedLabel(parent)} waits for a BeforeClusterDelete hook`, {
    advice: [{ purpose: "If the hook's work is done, or no longer needed, skip it", command }],
  });
}

/** Whoever can write the object chooses its name and VPC, so only AWS can show that they are its own. */
function requireMadeForIt({ object, scope, memory }: ObjectView, { cluster, owned }: Survey): void {
  const outsider = owned.find(({ tags }) => tags.MachineName && !tags.MachineName.startsWith(`${object.namespace}/`));
  if (outsider)
    throw new Unverified(`${title(outsider)} was made for Machine ${outsider.tags.MachineName}, in another namespace`);
  // The network and data are spared anyway, unless Cluster API made them.
  if (memory.found.size > 0 || owned.every(({ type }) => type.tier)) return;
  if (owned.some((resource) => isMadeByClusterApi(cluster, resource))) return;
  const where = ['--cluster-name', cluster.name, '--region', scope.region, '--vpc', scope.vpc ?? ''];
  throw new Unverified(
    `cluster ${cluster.name} has resources in ${scope.vpc}, but none shows that Cluster API made it`,
    {
      advice: [{ purpose: 'If it is this cluster, sweep it', command: ['closeout', 'sweep', 'aws', ...where] }],
    },
  );
}

/** Where the object names no VPC, --vpc stands in, and that may have been meant for the management cluster. */
function requireRightVpc({ object, memory }: ObjectView, { cluster, owned, vpc, otherVpcs }: Survey): void {
  if (vpcOf(object) || owned.length + memory.found.size > 0 || otherVpcs.length === 0) return;
  throw new Unverified(`cluster ${cluster.name} has nothing in ${vpc}, but has resources in ${some(otherVpcs)}`, {
    advice: otherVpcs.slice(0, 3).map((id) => ({
      purpose: `If ${id} is this cluster's, see its plan`,
      flags: ['--vpc', id, '--dry-run'],
    })),
  });
}

/** The ids of the security groups and load balancers that the object names, and of what those use, unless Cluster API made them. */
function suppliedByUser({ body }: KubeObject, { cluster, owned }: Survey): Set<string> {
  const fields = ['spec.controlPlaneLoadBalancer', 'spec.secondaryControlPlaneLoadBalancer'];
  const names = fields.map((field) => text(body, `${field}.name`));
  const groups = [
    ...Object.values(textMap(body, 'spec.network.securityGroupOverrides')),
    ...fields.flatMap((field) => texts(body, `${field}.additionalSecurityGroups[]`)),
  ];
  const supplied = owned.filter(
    (one) =>
      (isBalancer(one) ? names.includes(one.name) : groups.includes(one.id)) && !isMadeByClusterApi(cluster, one),
  );
  return new Set(supplied.flatMap(({ id, uses }) => [id, ...uses]));
}

/**
 * All that an AWSCluster or AWSManagedControlPlane stands for. Obstacles are what Cluster API
 * would not delete by itself, and would then be blocked by.
 */
async function findCluster(view: ObjectView, workload: WorkloadCluster): Promise<Findings> {
  const { object } = view;
  const optOut = optOutsOf(object);
  const { parent } = workload;
  if (parent) requireDeletionBegun(parent);
  const found = await survey(view, workload);
  if (object.type === CAPA.controlPlanes && found.eksFailure)
    throw new Unverified(`EKS could not be asked about the cluster: ${found.eksFailure}`);
  if (object.type === CAPA.clusters && found.eks) throw new Unverified(`${title(found.eks)} has the same name and VPC`);
  const nodes = new Set((await listAll(view, { type: 'nodes' })).map((node) => machineOf(node).instanceId));
  const ownNode = found.owned.find(({ id }) => nodes.has(id));
  if (ownNode) throw new Unverified(`${title(ownNode)} is a Node of the management cluster itself`);
  const [{ eks }, iam] = [found, iamOf(object)];
  const controlPlane = eks ? [external({ resource: eks, kept: `${title(eks)} ${eks.protection}` })] : [];
  // Cluster API deletes the EKS cluster first. Until it has begun to, this is a running cluster, and maybe another's.
  if (eks && !eks.isGoing) return { resources: [...controlPlane, ...iam.resources] };
  requireRightVpc(view, found);
  requireMadeForIt(view, found);

  const isCapas = (resource: AwsResource): boolean => isMadeByClusterApi(workload, resource);
  const supplied = suppliedByUser(object, found);
  const reasonToSpare = (resource: AwsResource): string | undefined => {
    if (resource.type.tier === 'data') return 'it holds data';
    // The interfaces that Cluster API makes go with their instance. It gives a supplied one the same tags.
    if (resource.type === networkInterface && resource.tags.MachineName && isCapas(resource))
      return 'it was supplied to an AWSMachine';
    if (isCapas(resource)) return undefined;
    if (resource.type.tier === 'network' || supplied.has(resource.id)) return 'Cluster API did not make it';
    const annotation = optOut(resource.type);
    return annotation && `${annotation} says so`;
  };
  const { resources, spared } = await teardown(view, found, { reasonToSpare, also: [] });

  const awsMachines = await listAll(view, { type: CAPA.machines, namespace: object.namespace });
  const machines = new Set(awsMachines.map(instanceIdOf));
  const byId = new Map(found.owned.map((resource) => [resource.id, resource]));
  // Only a Cluster's deletion implies that of its machines.
  const live = parent ? undefined : awsMachines.find((one) => !isDeleting(one) && byId.has(instanceIdOf(one) ?? ''));
  if (live) throw new Unverified(`instance ${instanceIdOf(live)} still serves the live ${placedLabel(live)}`);
  const groups = parent ? [] : found.owned.filter(({ type }) => type === scalingGroup);
  const pools = groups.length > 0 ? await listAll(view, { type: CAPA.pools, namespace: object.namespace }) : [];
  const pool = pools.find((one) => !isDeleting(one) && groups.some(({ name }) => name === one.name));
  if (pool) throw new Unverified(`Auto Scaling group ${pool.name} still serves the live ${placedLabel(pool)}`);
  const isStray = (resource: AwsResource | undefined): boolean => {
    if (!resource || resource.type.tier || resource.type === launchTemplate || optOut(resource.type)) return false;
    return [instance, scalingGroup, networkInterface].includes(resource.type)
      ? !machines.has(resource.id)
      : !isCapas(resource);
  };
  const isObstacle = ({ id, locator: { group, peer } }: ExternalResource): boolean => {
    if (!group || !peer) return isStray(byId.get(id));
    // Cluster API revokes the rules between its own groups.
    const isAmongItsOwn = [group, peer].map((end) => byId.get(end)).every((end) => end && isCapas(end));
    return !isAmongItsOwn && !optOut(securityGroup);
  };
  const bucket = text(object.body, 'spec.s3Bucket.name');
  return {
    resources: [
      ...resources.map((resource) => ({
        ...resource,
        group: found.vpc,
        obstacle: isObstacle(resource),
        // The VPC proves the account, so it outlasts even what does not need it.
        after:
          resource.id === found.vpc ? resources.flatMap(({ id }) => (id === resource.id ? [] : id)) : resource.after,
      })),
      ...(resources.some(({ id }) => id === eks?.id) ? [] : controlPlane),
      ...iam.resources,
    ],
    spared: [...spared, ...(iam.spared ?? [])],
    scopeAnnotation: scopeAnnotation(view),
    warnings: [
      ...(bucket ? [`closeout does not delete the cluster's S3 bucket ${bucket}.`] : []),
      ...namesakeWarnings(found),
    ],
  };
}

const namesOf = (object: KubeObject): string[] => defined(cloudNameOf(object) ?? object.name, parentNameOf(object));

export const capaClusterCleanup: AwsCleanup = {
  claims: {
    lists: ({ type }) =>
      [CAPA.clusters, CAPA.controlPlanes, ...(type === instance.name ? [CAPA.machines] : [])].map((type) => ({ type })),
    isClaimant(other, { id, group: vpc }, { object }) {
      if (!object) return false;
      // Those beside it go with their Cluster.
      if (other.type === CAPA.machines) return other.namespace !== object.namespace && instanceIdOf(other) === id;
      return vpcOf(other) === vpc && namesOf(other).some((name) => namesOf(object).includes(name));
    },
  },
  async observe(subject, aws) {
    const [view, workload] = await viewOfWorkload(subject, aws);
    return answerOf(view, { ...(await findCluster(view, workload)), evidence: evidenceOfAnnotation(view) }, 'list');
  },
};
