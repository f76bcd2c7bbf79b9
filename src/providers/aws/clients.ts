import { EC2Client } from '@aws-sdk/client-ec2';
import { ElasticLoadBalancingV2Client } from '@aws-sdk/client-elastic-load-balancing-v2';
import { STSClient } from '@aws-sdk/client-sts';

export interface Clients {
  ec2: EC2Client;
  elb: ElasticLoadBalancingV2Client;
  sts: STSClient;
}

/** Credentials and endpoints come from the SDK's usual chain, and so does the region if none is given. */
export function createClients(region: string | undefined): Clients {
  // The SDK is bundled, so its warning about later releases and Node 20 does not apply.
  process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= 'true';
  const common = {
    region,
    maxAttempts: Number(process.env.AWS_MAX_ATTEMPTS) || 8,
    requestHandler: { connectionTimeout: 5000, requestTimeout: 60_000, throwOnRequestTimeout: true },
  };
  const sts = new STSClient(common);
  // One set of credentials, so that the account that was checked is the one that is changed.
  const shared = { ...common, credentials: sts.config.credentials };
  return { sts, ec2: new EC2Client(shared), elb: new ElasticLoadBalancingV2Client(shared) };
}
