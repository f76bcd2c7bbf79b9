import type { OptionSpecs, OptionsOf } from '../options.ts';

export const AWS_REGION = /^[a-z]+(-[a-z]+)+-\d+$/;
export const VPC_ID = /^vpc-[0-9a-f]+$/;

export const OPTIONS = {
  clusterName: { value: 'name', description: "the cluster's name in its cloud tags" },
  region: {
    value: 'region',
    description: "the cluster's AWS region",
    form: { pattern: AWS_REGION, example: 'eu-west-1' },
  },
  vpc: { value: 'id', description: "the cluster's VPC", form: { pattern: VPC_ID, example: 'vpc-0a1b2c3d' } },
  awsAccount: {
    value: 'id',
    description: 'the account that the credentials must be for',
    form: { pattern: /^\d{12}$/, example: '123456789012' },
  },
} satisfies OptionSpecs;

export const SWEEP_OPTIONS = {
  includeNetwork: { description: "the cluster's endpoints, gateways, addresses, route tables, subnets and VPC too" },
  includeData: { description: "the cluster's volumes and snapshots too" },
  also: { value: 'id', isRepeatable: true, description: 'a blocker that the plan named' },
  evenIfRunning: { description: 'sweep a cluster that is running, or that EKS cannot be asked about' },
} satisfies OptionSpecs;

export type AwsOptions = OptionsOf<typeof OPTIONS & typeof SWEEP_OPTIONS>;
