import { type Filter, type NetworkInterface, paginateDescribeNetworkInterfaces } from '@aws-sdk/client-ec2';
import type { Clients } from '../clients.ts';
import { allPages, type ResourceType, tagMap } from '../resource.ts';

function describe(clients: Clients, Filters: Filter[] | undefined): Promise<NetworkInterface[]> {
  const pages = paginateDescribeNetworkInterfaces(
    { client: clients.ec2, pageSize: 1000 },
    { Filters, IncludeManagedResources: true },
  );
  return allPages(pages, (page) => page.NetworkInterfaces);
}

function nameOf({ NetworkInterfaceId, Attachment, Description }: NetworkInterface): string {
  const user = Attachment?.InstanceId ?? Description;
  return user ? `${NetworkInterfaceId} (${user})` : (NetworkInterfaceId ?? '');
}

export async function interfacesUsing(clients: Clients, group: string): Promise<string[]> {
  return (await describe(clients, [{ Name: 'group-id', Values: [group] }])).map(
    (eni) => `network interface ${nameOf(eni)}`,
  );
}

export const networkInterface: ResourceType = {
  name: 'network interface',
  async list(account) {
    return (await describe(account.clients, account.vpcFilter)).map((eni) => ({
      type: networkInterface,
      id: eni.NetworkInterfaceId ?? '',
      name: nameOf(eni),
      vpc: eni.VpcId,
      tags: tagMap(eni.TagSet),
      uses: (eni.Groups ?? []).flatMap(({ GroupId }) => GroupId ?? []),
      // Its load balancer, if that still exists, is listed with the same groups.
      isPartOfAnother: eni.RequesterManaged === true && /^ELB (app|net|gwy)\//.test(eni.Description ?? ''),
    }));
  },
};
