import { DetachVolumeCommand } from '@aws-sdk/client-ec2';
import type { AwsResource, ResourceType } from '../resource.ts';
import { instancesHolding, volume } from './volume.ts';

export function attachmentsOf(disk: AwsResource): AwsResource[] {
  return instancesHolding(disk).map((instance) => ({
    type: attachment,
    id: `${disk.id}/${instance}`,
    name: `${disk.id} to ${instance}`,
    vpc: undefined,
    tags: disk.tags,
    uses: [disk.id],
    details: { volume: disk.id, instance },
  }));
}

/** A volume's hold on one instance. */
export const attachment: ResourceType = {
  name: 'attachment',
  list: async (account) => (await account.list(volume)).flatMap(attachmentsOf),
  removal: {
    verb: 'detach',
    notFound: ['InvalidVolume.NotFound', 'InvalidAttachment.NotFound', 'IncorrectState'],
    async readTags(clients, id, details) {
      const disk = await volume.find(clients, details.volume ?? '');
      return disk && attachmentsOf(disk).find((candidate) => candidate.id === id)?.tags;
    },
    // Never by force, which can lose what the instance has yet to write.
    remove: ({ ec2 }, _id, details) =>
      ec2.send(new DetachVolumeCommand({ VolumeId: details.volume, InstanceId: details.instance })),
  },
};
