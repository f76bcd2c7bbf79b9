export interface AwsOptions {
  clusterName?: string | undefined;
  region?: string | undefined;
  vpc?: string | undefined;
  awsAccount?: string | undefined;
  includeData?: boolean | undefined;
}
