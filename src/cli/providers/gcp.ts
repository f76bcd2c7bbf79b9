import { Option } from 'commander';
import { PROJECT_ID } from '../../model/options/gcp.ts';
import { changeFlags, matching } from '../flags.ts';
import type { Definition, ProviderCli } from '../request.ts';

export const parseProject = matching(PROJECT_ID, 'my-project');

const projectFlag = (): Option =>
  new Option('--project <id>', "the cluster's Google Cloud project").argParser(parseProject);

const sweepCommand: Definition = {
  name: 'sweep gcp',
  arguments: '',
  summary: "Detach and delete a dead cluster's network endpoint groups",
  flags: () => [
    projectFlag().makeOptionMandatory(),
    new Option(
      '--cluster-uid <uid>',
      'the UID that its namespace kube-system had; without it, list the clusters',
    ).argParser(matching(/^[\w-]+$/, '0b9c7f5e-3c1d-4a7e-9f00-5d2e8a6b4c21')),
    new Option('--even-if-serving', 'go on though some of its NEGs still have endpoints'),
    ...changeFlags(),
  ],
  examples: [
    ['List the clusters that the NEGs name', 'sweep gcp --project my-project'],
    [
      'See the plan for one',
      'sweep gcp --project my-project --cluster-uid 0b9c7f5e-3c1d-4a7e-9f00-5d2e8a6b4c21 --dry-run',
    ],
  ],
  load: () => import('../commands/sweep-gcp.ts'),
};

export const gcpCli: ProviderCli = {
  flags: () => [projectFlag().helpGroup('Google Cloud (worked out where possible):')],
  commands: [sweepCommand],
};
