import { Agent } from 'node:http';
import { AutoScaling } from '@aws-sdk/client-auto-scaling';
import { EC2 } from '@aws-sdk/client-ec2';
import { EKS } from '@aws-sdk/client-eks';
import { ElasticLoadBalancing } from '@aws-sdk/client-elastic-load-balancing';
import { ElasticLoadBalancingV2 } from '@aws-sdk/client-elastic-load-balancing-v2';

export const ACCOUNT = '123456789012';
export const REGION = 'eu-west-1';

export type AwsClients = ReturnType<typeof clientsAt>;

/** A client with an agent of its own would keep its connections open for good. */
const requestHandler = { httpAgent: new Agent({ keepAlive: true }) };

export function clientsAt(endpoint: string, region = REGION) {
  const credentials = { accessKeyId: ACCOUNT, secretAccessKey: 'dummy' };
  const config = { endpoint, region, credentials, maxAttempts: 1, requestHandler };
  return {
    ec2: new EC2(config),
    elb: new ElasticLoadBalancingV2(config),
    classic: new ElasticLoadBalancing(config),
    scaling: new AutoScaling(config),
    eks: new EKS(config),
  };
}
