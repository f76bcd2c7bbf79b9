import type { Spared } from '../../../model/cleanup.ts';
import type { KubeObject } from '../../../model/object.ts';
import { placedLabel } from '../../../model/ref.ts';
import { type Owned, usersIn } from '../arrange.ts';
import type { Findings } from '../cleanup.ts';
import type { AwsResource } from '../resource.ts';
import { sparing, title } from '../resource.ts';
import { addressRule } from '../resources/address-rule.ts';
import { classicLoadBalancer } from '../resources/classic-load-balancer.ts';
import { inboundRule } from '../resources/inbound-rule.ts';
import { securityGroup } from '../resources/security-group.ts';
import { describeTargetGroups } from '../resources/target-group.ts';
import { seenHere } from '../scope.ts';
import { clustersNamedBy, isOwnedBy } from '../tags.ts';
import { type ClusterView, listAll, type ObjectView, requireClusterName } from '../view.ts';
import { reliesOnRule } from './claims.ts';
import { isBalancer } from './parts.ts';
import { stackOf } from './stack-marks.ts';

const MANAGED_GROUP = '[k8s] Managed SecurityGroup for LoadBalancer';
const GIVEN_GROUPS = 'service.beta.kubernetes.io/aws-load-balancer-security-groups';

export function balancerNameOf({ uid }: KubeObject): string {
  return `a${uid.replaceAll('-', '')}`.slice(0, 32);
}

/** Of what is tagged for a Service's name, what is neither named for its UID nor used by what is. */
export function madeForNamesakes(service: KubeObject, tagged: AwsResource[]): AwsResource[] {
  const own = balancerNameOf(service);
  const balancers = tagged.filter((resource) => isBalancer(resource) && resource.name === own);
  return tagged.filter(({ id, details: { name = '' } = {} }) =>
    name.startsWith('k8s-elb-')
      ? name !== `k8s-elb-${own}`
      : !balancers.some((one) => one.id === id || one.uses.includes(id)),
  );
}

function isManagedGroup(resource: AwsResource): boolean {
  return resource.details?.description === MANAGED_GROUP && !stackOf(resource);
}

/**
 * Tells why a rule must outlast the load balancer that it names. Many can check one port, such as
 * kube-proxy's, and only the first gets a rule for it.
 */
async function sharedHealthChecks(
  view: ClusterView,
  all: AwsResource[],
): Promise<(rule: AwsResource) => string | undefined> {
  const name = requireClusterName(view);
  const balancers = all.filter((one) => isBalancer(one) && clustersNamedBy(one.tags).includes(name));
  const ports = new Map(
    (await describeTargetGroups(view.account)).map((group) => [group.TargetGroupArn, group.HealthCheckPort]),
  );
  return ({ details: { protocol, from, balancer } = {} }) => {
    if (protocol !== 'tcp') return undefined;
    const user = balancers.find((one) => one.name !== balancer && one.uses.some((id) => ports.get(id) === from));
    return user && `${title(user)} sends its health checks to that port, and may rely on it`;
  };
}

/** What the cloud provider made for load balancers that are orphans, or have gone, and did not tag for their Service. */
export async function untaggedOrphans(
  view: ClusterView,
  all: AwsResource[],
  orphans: Owned[],
): Promise<{ untagged: Owned[]; spared: Spared[] }> {
  const name = requireClusterName(view);
  const balancers = orphans.filter(({ resource }) => isBalancer(resource));
  const partOf = (owner: Owned, part: AwsResource): Owned => ({
    ...owner,
    resource: { ...part, createdAt: owner.resource.createdAt },
  });
  const madeFor = 'a Service';
  const usersOf = usersIn(all);
  const groups = all
    .filter((group) => isManagedGroup(group) && isOwnedBy(group.tags, name))
    .flatMap((resource): Owned[] => {
      const owner = balancers.find((one) => one.resource.uses.includes(resource.id));
      if (owner) return [partOf(owner, resource)];
      if (usersOf(resource.id).length > 0) return [];
      const isProven = view.memory.found.has(resource.id);
      const kept = isProven
        ? undefined
        : 'the Service that it was made for is unknown; delete it in AWS if none needs it';
      return [{ resource, kept, madeFor }];
    });

  const rules = await view.account.list(addressRule);
  const services = rules.length > 0 ? await listAll(view, { type: 'services' }) : [];
  const inUse = new Set([...services.map(balancerNameOf), ...all.filter(isBalancer).map((one) => one.name)]);
  const reasonToShare = await sharedHealthChecks(view, all);
  const spared: Spared[] = [];
  const stale = rules.flatMap((resource): Owned[] => {
    const { id, tags, details: { balancer = '' } = {} } = resource;
    const owner = balancers.find((one) => one.resource.name === balancer);
    const isOwn = view.memory.found.has(id) || clustersNamedBy(tags).join() === name;
    if (!owner && (!isOwn || inUse.has(balancer))) return [];
    const user = services.find((service) => reliesOnRule(service, resource.details?.nodePorts));
    const reason = user ? `${placedLabel(user)} has its node port, and may rely on it` : reasonToShare(resource);
    if (reason) {
      spared.push({ ...sparing(resource, reason), madeFor });
      return [];
    }
    // The rules carry its traffic, so they go after it.
    owner?.resource.uses.push(id);
    return [owner ? partOf(owner, resource) : { resource, madeFor }];
  });
  return { untagged: [...groups, ...stale], spared };
}

/** The cloud provider opens the nodes to a group that it was given for a classic load balancer, and marks no such rule. */
async function rulesForGivenGroups(view: ObjectView, all: AwsResource[], own: AwsResource[]): Promise<AwsResource[]> {
  // Only the annotation outlasts the load balancer, and the provider's configuration can name a group too.
  const attached = await view.memory.once('groups', async () =>
    own.flatMap(({ type, uses }) => (type === classicLoadBalancer ? uses : [])),
  );
  const annotated = (view.object.annotations[GIVEN_GROUPS] ?? '').split(',').map((id) => id.trim());
  const isIdle = (id: string): boolean =>
    all.every((one) => (own.includes(one) ? one.id !== id : !one.uses.includes(id)));
  const given = [...attached, ...annotated].filter(isIdle);
  return (await view.account.list(inboundRule)).filter(
    ({ tags, details: { protocol, source = '', group } = {} }) =>
      protocol === '-1' &&
      source !== group &&
      given.includes(source) &&
      clustersNamedBy(tags).includes(requireClusterName(view)),
  );
}

/**
 * Of what is tagged for a Service's name, what the cloud provider made for this very Service, with
 * the parts that it does not tag. It names a load balancer for the UID, which no restored copy shares.
 */
export async function partsOfService(
  view: ObjectView,
  all: AwsResource[],
  tagged: AwsResource[],
): Promise<{ parts: AwsResource[] } & Pick<Findings, 'spared' | 'evidence'>> {
  const { object, memory, account } = view;
  const balancerName = balancerNameOf(object);
  const namesakes = tagged.filter((resource) => isBalancer(resource) && resource.name !== balancerName);
  const isOwn = (resource: AwsResource): boolean => {
    const isNamesakes =
      resource.details?.name?.startsWith('k8s-elb-') ||
      namesakes.some(({ id, uses }) => id === resource.id || uses.includes(resource.id));
    return !isNamesakes;
  };
  const groups = all.filter(({ type, tags }) => type === securityGroup && isOwnedBy(tags, requireClusterName(view)));
  const own = [...tagged.filter(isOwn), ...groups.filter(({ details }) => details?.name === `k8s-elb-${balancerName}`)];

  const short = (word = ''): string => word.replace(/[^a-zA-Z0-9]/g, '').slice(0, 8);
  const prefix = `k8s-${short(object.namespace)}-${short(object.name)}-`;
  const managed = groups.filter((group) => isManagedGroup(group) && group.details?.name?.startsWith(prefix));
  // A shortened name proves nothing. Having served its load balancer does.
  const proven = managed.filter(({ id }) => memory.found.has(id) || own.some(({ uses }) => uses.includes(id)));
  const usersOf = usersIn(all);
  const unproven = managed.filter((group) => !proven.includes(group) && usersOf(group.id).length === 0);
  const named = (await account.list(addressRule)).filter(({ id, details }) =>
    details?.balancer ? details.balancer === balancerName : memory.found.has(id),
  );
  const reasonToShare = await sharedHealthChecks(view, all);
  const rules = named.filter((rule) => !reasonToShare(rule));
  const balancers = own.filter(isBalancer);
  // The rules carry its traffic, so they go after it.
  for (const balancer of balancers) balancer.uses.push(...rules.map(({ id }) => id));
  return {
    parts: [...own, ...proven, ...rules],
    evidence: own.some(({ name }) => name.includes(balancerName))
      ? seenHere(view.scope, 'resources named after its UID')
      : [],
    spared: [
      ...namesakes.map((resource) => sparing(resource, 'it was made for another Service of this name')),
      ...unproven.map((resource) => sparing(resource, 'only its name suggests that it was made for this Service')),
      ...(await rulesForGivenGroups(view, all, [...own, ...proven])).map((rule) =>
        sparing(
          rule,
          'the cloud provider would revoke it, but nothing shows that it made it; revoke it if nothing needs it',
        ),
      ),
      ...named.flatMap((rule) => {
        const reason = reasonToShare(rule);
        return reason ? sparing(rule, reason) : [];
      }),
    ],
  };
}
