import { Option } from 'commander';
import { AWS_REGION, VPC_ID } from '../../model/options/aws.ts';
import { changeFlags, matching, repeatable } from '../flags.ts';
import type { Definition, ProviderCli } from '../request.ts';

const awsFlags = (): Option[] =>
  [
    new Option('--cluster-name <name>', "the cluster's name in its cloud tags"),
    new Option('--region <region>', "the cluster's AWS region").argParser(matching(AWS_REGION, 'eu-west-1')),
    new Option('--vpc <id>', "the cluster's VPC").argParser(matching(VPC_ID, 'vpc-0a1b2c3d')),
    new Option('--aws-account <id>', 'the account that the credentials must be for').argParser(
      matching(/^\d{12}$/, '123456789012'),
    ),
  ].map((option) => option.helpGroup('AWS (worked out where possible):'));

const sweep: Definition = {
  name: 'sweep aws',
  arguments: '',
  summary: 'Delete what a cluster left in AWS; it needs --cluster-name, and no cluster',
  flags: () => [
    new Option('--include-network', "the cluster's endpoints, gateways, addresses, route tables, subnets and VPC too"),
    new Option('--include-data', "the cluster's volumes and snapshots too"),
    repeatable('--also <id>', 'a blocker that the plan named'),
    new Option('--even-if-running', 'sweep a cluster that EKS or the kubeconfig shows to be running'),
    ...changeFlags(),
    ...awsFlags().map((option) => option.helpGroup('AWS:')),
  ],
  examples: [
    ['See the plan', 'sweep aws --cluster-name prod --region eu-west-1 --dry-run'],
    ['All but its data', 'sweep aws --cluster-name prod --region eu-west-1 --include-network'],
  ],
  load: () => import('../commands/sweep-aws.ts'),
};

export const awsCli: ProviderCli = { flags: awsFlags, commands: [sweep] };
