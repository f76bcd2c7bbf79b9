import { DeleteLaunchTemplateCommand, paginateDescribeLaunchTemplates } from '@aws-sdk/client-ec2';
import { allPages } from '../resource.ts';
import { ec2Type, managedBy } from './ec2-type.ts';

export const launchTemplate = ec2Type({
  name: 'launch template',
  pageSize: 200,
  describe: (paging, { ids }) =>
    allPages(
      paginateDescribeLaunchTemplates(paging, { LaunchTemplateIds: ids, IncludeManagedResources: true }),
      (page) => page.LaunchTemplates,
    ),
  read: ({ LaunchTemplateId, LaunchTemplateName, Tags, Operator }) => ({
    id: LaunchTemplateId,
    label: LaunchTemplateName,
    tags: Tags,
    protection: managedBy(Operator),
  }),
  notFound: ['InvalidLaunchTemplateId.NotFound', 'InvalidLaunchTemplateName.NotFoundException'],
  remove: ({ ec2 }, LaunchTemplateId) => ec2.send(new DeleteLaunchTemplateCommand({ LaunchTemplateId })),
});
