export interface AwsOptions {
  clusterName?: string | undefined;
  region?: string | undefined;
  vpc?: string | undefined;
  awsAccount?: string | undefined;
  includeData?: boolean | undefined;
  includeNetwork?: boolean | undefined;
  also?: string[] | undefined;
  evenIfRunning?: boolean | undefined;
}

/** The sweep of all that a cluster owns in AWS, with what the current kubeconfig shows to be running. */
export type ClusterSweep = {
  wholeCluster: true;
  context?: string | undefined;
  /** What the cluster that answered goes by. */
  names: string[];
  /** Its Nodes' instances. */
  instanceIds: string[];
  /** Why no cluster answered. */
  silence?: string | undefined;
};

export const AWS_REGION = /^[a-z]+(-[a-z]+)+-\d+$/;
export const VPC_ID = /^vpc-[0-9a-f]+$/;
