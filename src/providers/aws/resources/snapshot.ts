import { DeleteSnapshotCommand, paginateDescribeSnapshots } from '@aws-sdk/client-ec2';
import { allPages } from '../resource.ts';
import { ec2Type } from './ec2-type.ts';

export const snapshot = ec2Type({
  name: 'snapshot',
  tier: 'data',
  describe: (paging, { ids }) =>
    allPages(paginateDescribeSnapshots(paging, { SnapshotIds: ids, OwnerIds: ['self'] }), (page) => page.Snapshots),
  read: ({ SnapshotId, Tags, StartTime }) => ({
    id: SnapshotId,
    tags: Tags,
    createdAt: StartTime?.getTime(),
    protection: Tags?.some(({ Key }) => Key?.startsWith('aws:backup:')) ? 'is managed by AWS Backup' : undefined,
  }),
  notFound: ['InvalidSnapshot.NotFound'],
  remove: ({ ec2 }, SnapshotId) => ec2.send(new DeleteSnapshotCommand({ SnapshotId })),
});
