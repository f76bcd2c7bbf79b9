import { DeleteVolumeCommand, paginateDescribeVolumes } from '@aws-sdk/client-ec2';
import { type AwsResource, allPages, defined } from '../resource.ts';
import { ec2Type, managedBy } from './ec2-type.ts';

export const volume = ec2Type({
  name: 'volume',
  tier: 'data',
  pageSize: 500,
  describe: (paging, { ids }) =>
    allPages(
      paginateDescribeVolumes(paging, { VolumeIds: ids, IncludeManagedResources: true }),
      (page) => page.Volumes,
    ),
  read({ VolumeId, State, Tags, CreateTime, Operator, Attachments = [] }) {
    if (State === 'deleted') return undefined;
    const attachments = Attachments.filter((attachment) => attachment.State !== 'detached');
    const [first] = attachments;
    return {
      id: VolumeId,
      tags: Tags,
      createdAt: CreateTime?.getTime(),
      isGoing: State === 'deleting',
      host: first?.InstanceId ? { id: first.InstanceId, isOutlived: !first.DeleteOnTermination } : undefined,
      protection: managedBy(Operator),
      details: { instances: defined(...attachments.map(({ InstanceId }) => InstanceId)).join() },
    };
  },
  notFound: ['InvalidVolume.NotFound'],
  remove: ({ ec2 }, VolumeId) => ec2.send(new DeleteVolumeCommand({ VolumeId })),
});

export function instancesHolding({ details }: AwsResource): string[] {
  return defined(...(details?.instances ?? '').split(','));
}
