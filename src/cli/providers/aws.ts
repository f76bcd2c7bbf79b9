import { Option } from 'commander';
import { matching } from '../flags.ts';
import type { ProviderCli } from '../request.ts';

const awsFlags = (): Option[] =>
  [
    new Option('--cluster-name <name>', "the cluster's name in its cloud tags"),
    new Option('--region <region>', "the cluster's AWS region").argParser(
      matching(/^[a-z]+(-[a-z]+)+-\d+$/, 'eu-west-1'),
    ),
    new Option('--vpc <id>', "the cluster's VPC").argParser(matching(/^vpc-[0-9a-f]+$/, 'vpc-0a1b2c3d')),
    new Option('--aws-account <id>', 'the account that the credentials must be for').argParser(
      matching(/^\d{12}$/, '123456789012'),
    ),
  ].map((option) => option.helpGroup('AWS (worked out where possible):'));

export const awsCli: ProviderCli = { flags: awsFlags, commands: [] };
