import { paginateGetResources } from '@aws-sdk/client-resource-groups-tagging-api';
import type { Spared } from '../../../model/cleanup.ts';
import { unique } from '../../../model/collections.ts';
import type { Clients } from '../clients.ts';
import { allPages, tagMap } from '../resource.ts';
import { isOwnedBy, ownerTags } from '../tags.ts';

/** What Describe calls have covered, or what goes with that. The index lists these long after they are gone. */
const COVERED =
  /^(elasticloadbalancing:(loadbalancer|listener|listener-rule|targetgroup)|autoscaling:autoScalingGroup)$|^ec2:(instance|launch-template|network-interface|security-group|security-group-rule|vpc-endpoint|vpc-endpoint-service|natgateway|elastic-ip|internet-gateway|egress-only-internet-gateway|route-table|network-acl|subnet|vpc|volume|snapshot|fleet|spot-instances-request)$/;

/** The cluster's resources of types that closeout cannot delete, as the tagging API has them. */
export async function otherTypes({ tagging }: Clients, names: string[]): Promise<Spared[]> {
  const arns: string[] = [];
  // Filters in one call must all match, so each tag takes its own.
  for (const filter of names.flatMap(ownerTags)) {
    const pages = paginateGetResources({ client: tagging, pageSize: 100 }, { TagFilters: [filter] });
    for (const { ResourceARN, Tags } of await allPages(pages, (page) => page.ResourceTagMappingList))
      if (ResourceARN && names.some((name) => isOwnedBy(tagMap(Tags), name))) arns.push(ResourceARN);
  }
  return unique(arns).flatMap((id) => {
    const [, , service = '', , , ...path] = id.split(':');
    const kind = /^([^/:]+)[/:]/.exec(path.join(':'))?.[1];
    const type = kind ? `${service}:${kind}` : service;
    return COVERED.test(type) ? [] : { type, id, name: id, reason: 'closeout cannot delete this type' };
  });
}
