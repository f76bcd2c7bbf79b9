import type { Option } from 'commander';
import { awsCli } from './aws.ts';
import { brokerCli } from './broker.ts';
import { gcpCli } from './gcp.ts';

const PROVIDERS = [awsCli, gcpCli, brokerCli];

export const providerFlags = (): Option[] => PROVIDERS.flatMap(({ flags }) => flags());
export const PROVIDER_COMMANDS = PROVIDERS.flatMap(({ commands }) => commands);
