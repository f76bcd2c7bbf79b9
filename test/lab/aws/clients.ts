import { AutoScaling } from '@aws-sdk/client-auto-scaling';
import { EC2 } from '@aws-sdk/client-ec2';
import { EKS } from '@aws-sdk/client-eks';
import { ElasticLoadBalancing } from '@aws-sdk/client-elastic-load-balancing';
import { ElasticLoadBalancingV2 } from '@aws-sdk/client-elastic-load-balancing-v2';

export const ACCOUNT = '123456789012';
export const REGION = 'eu-west-1';

export type AwsClients = ReturnType<typeof clientsAt>;

export function clientsAt(endpoint: string, region = REGION) {
  const config = { endpoint, region, credentials: { accessKeyId: ACCOUNT, secretAccessKey: 'dummy' }, maxAttempts: 1 };
  return {
    ec2: new EC2(config),
    elb: new ElasticLoadBalancingV2(config),
    classic: new ElasticLoadBalancing(config),
    scaling: new AutoScaling(config),
    eks: new EKS(config),
  };
}
