import {
  DeleteNetworkInterfaceCommand,
  type InstanceNetworkInterface,
  type NetworkInterface,
  paginateDescribeNetworkInterfaces,
} from '@aws-sdk/client-ec2';
import type { Clients } from '../clients.ts';
import { type AwsResource, allPages, defined, title } from '../resource.ts';
import { ec2Type, managedBy } from './ec2-type.ts';

/** A description proves something only where AWS wrote it. */
function hostOf({ Attachment, RequesterManaged, Description = '' }: NetworkInterface): AwsResource['host'] {
  if (Attachment?.InstanceId) return { id: Attachment.InstanceId, isOutlived: !Attachment.DeleteOnTermination };
  const id = /^(?:Interface for NAT Gateway|VPC Endpoint Interface) ((?:nat|vpce)-\w+)$/.exec(Description)?.[1];
  return RequesterManaged && id ? { id, isOutlived: false } : undefined;
}

/** Its private addresses and ranges. */
export function addressesOf(item: NetworkInterface | InstanceNetworkInterface): string[] {
  return defined(
    item.PrivateIpAddress,
    ...(item.PrivateIpAddresses ?? []).map(({ PrivateIpAddress }) => PrivateIpAddress),
    ...(item.Ipv6Addresses ?? []).map(({ Ipv6Address }) => Ipv6Address),
    ...(item.Ipv4Prefixes ?? []).map(({ Ipv4Prefix }) => Ipv4Prefix),
    ...(item.Ipv6Prefixes ?? []).map(({ Ipv6Prefix }) => Ipv6Prefix),
  );
}

export const networkInterface = ec2Type({
  name: 'network interface',
  hasVpcFilter: true,
  describe: (paging, { ids, Filters }) =>
    allPages(
      paginateDescribeNetworkInterfaces(paging, { NetworkInterfaceIds: ids, Filters, IncludeManagedResources: true }),
      (page) => page.NetworkInterfaces,
    ),
  read: (item) => ({
    id: item.NetworkInterfaceId,
    label: item.Attachment?.InstanceId ?? item.Description,
    vpc: item.VpcId,
    tags: item.TagSet,
    uses: defined(item.SubnetId, item.Association?.AllocationId, ...(item.Groups ?? []).map(({ GroupId }) => GroupId)),
    host: hostOf(item),
    // Its load balancer, if that still exists, is listed with the same groups and subnets.
    isPartOfAnother: item.RequesterManaged === true && item.Description?.startsWith('ELB '),
    isPublic: item.Association?.PublicIp !== undefined,
    addresses: addressesOf(item),
    account: item.OwnerId,
    protection: item.RequesterManaged
      ? `is managed by ${item.RequesterId ?? 'an AWS service'}`
      : managedBy(item.Operator),
    details: { description: item.Description ?? '', status: item.Status ?? '' },
  }),
  notFound: ['InvalidNetworkInterfaceID.NotFound'],
  inUse: ['InvalidParameterValue'],
  remove: ({ ec2 }, NetworkInterfaceId) => ec2.send(new DeleteNetworkInterfaceCommand({ NetworkInterfaceId })),
});

/** Names the interfaces that hold a security group, a subnet or a VPC. */
export function interfacesBy(filter: string): (clients: Clients, id: string) => Promise<string[]> {
  return async (clients, id) => (await networkInterface.search(clients, [{ Name: filter, Values: [id] }])).map(title);
}
