import { AutoScalingClient } from '@aws-sdk/client-auto-scaling';
import { EC2Client } from '@aws-sdk/client-ec2';
import { EKSClient } from '@aws-sdk/client-eks';
import { ElasticLoadBalancingClient } from '@aws-sdk/client-elastic-load-balancing';
import { ElasticLoadBalancingV2Client } from '@aws-sdk/client-elastic-load-balancing-v2';
import { ResourceGroupsTaggingAPIClient } from '@aws-sdk/client-resource-groups-tagging-api';
import { STSClient, type STSClientConfig } from '@aws-sdk/client-sts';

export type Credentials = STSClientConfig['credentials'];

export interface Clients {
  ec2: EC2Client;
  elb: ElasticLoadBalancingV2Client;
  classic: ElasticLoadBalancingClient;
  scaling: AutoScalingClient;
  eks: EKSClient;
  tagging: ResourceGroupsTaggingAPIClient;
  sts: STSClient;
}

/** Endpoints come from the SDK's usual chain, and so do the region and credentials if none are given. */
export function createClients(region: string | undefined, credentials?: Credentials): Clients {
  // The SDK is bundled, so its warning about later releases and Node 20 does not apply.
  process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= 'true';
  const common = {
    region,
    maxAttempts: Number(process.env.AWS_MAX_ATTEMPTS) || 8,
    requestHandler: { connectionTimeout: 5000, requestTimeout: 60_000, throwOnRequestTimeout: true },
  };
  const sts = new STSClient({ ...common, credentials });
  // One set of credentials, so that the account that was checked is the one that is changed.
  const shared = { ...common, credentials: sts.config.credentials };
  return {
    sts,
    ec2: new EC2Client(shared),
    elb: new ElasticLoadBalancingV2Client(shared),
    classic: new ElasticLoadBalancingClient(shared),
    scaling: new AutoScalingClient(shared),
    // A private subnet may have no way to these two, and a sweep can do without them.
    eks: new EKSClient({ ...shared, maxAttempts: 4 }),
    tagging: new ResourceGroupsTaggingAPIClient({ ...shared, maxAttempts: 3 }),
  };
}
