import { DescribeAddressesCommand, ReleaseAddressCommand } from '@aws-sdk/client-ec2';
import { ec2Type } from './ec2-type.ts';

export const address = ec2Type({
  name: 'address',
  tier: 'network',
  verb: 'release',
  describe: async ({ client }, { ids }) =>
    (await client.send(new DescribeAddressesCommand({ AllocationIds: ids }))).Addresses ?? [],
  read: ({ AllocationId, PublicIp, Tags, NetworkInterfaceId, InstanceId }) => {
    const holder = InstanceId || NetworkInterfaceId;
    return {
      id: AllocationId,
      label: PublicIp,
      tags: Tags,
      host: holder ? { id: holder, isOutlived: true } : undefined,
    };
  },
  notFound: ['InvalidAllocationID.NotFound'],
  // This is how AWS says that the address is still associated.
  inUse: ['AuthFailure'],
  remove: ({ ec2 }, AllocationId) => ec2.send(new ReleaseAddressCommand({ AllocationId })),
});
