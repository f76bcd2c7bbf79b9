import { AutoScalingClient } from '@aws-sdk/client-auto-scaling';
import { CloudControlClient } from '@aws-sdk/client-cloudcontrol';
import { EC2Client } from '@aws-sdk/client-ec2';
import { EKSClient } from '@aws-sdk/client-eks';
import { ElasticLoadBalancingClient } from '@aws-sdk/client-elastic-load-balancing';
import { ElasticLoadBalancingV2Client } from '@aws-sdk/client-elastic-load-balancing-v2';
import { ResourceGroupsTaggingAPIClient } from '@aws-sdk/client-resource-groups-tagging-api';
import { STSClient, type STSClientConfig } from '@aws-sdk/client-sts';
import { defaultProvider } from '@aws-sdk/credential-provider-node';
import { NodeHttpHandler } from '@smithy/node-http-handler';
import { cached } from '../../model/collections.ts';
import { Agents, IDLE_TIMEOUT } from '../../system/agents.ts';

const TIMEOUTS = { connectionTimeout: 5000, requestTimeout: 60_000, throwOnRequestTimeout: true };

export type Credentials = STSClientConfig['credentials'];

export interface Clients {
  ec2: EC2Client;
  elb: ElasticLoadBalancingV2Client;
  classic: ElasticLoadBalancingClient;
  scaling: AutoScalingClient;
  eks: EKSClient;
  tagging: ResourceGroupsTaggingAPIClient;
  cloudControl: CloudControlClient;
  sts: STSClient;
  /** For writes. A second try must pass the gate again, so the SDK makes none. */
  withoutRetries(): Clients;
}

/** The SDK's handler has one agent, and NO_PROXY can tell one service's host from another's. */
function createRequestHandler(): Pick<NodeHttpHandler, 'handle'> {
  const agents = new Agents(process.env, { idleTimeout: IDLE_TIMEOUT });
  const handlers = new Map<string, NodeHttpHandler>();
  return {
    async handle(request, options) {
      const origin = `${request.protocol}//${request.hostname}${request.port ? `:${request.port}` : ''}`;
      const agent = await agents.for(origin);
      const create = (): NodeHttpHandler => new NodeHttpHandler({ ...TIMEOUTS, httpAgent: agent, httpsAgent: agent });
      return cached(handlers, origin, create).handle(request, options);
    },
  };
}

/** Endpoints come from the SDK's usual chain, and so do the region and credentials if none are given. */
export function createClients(region: string | undefined, credentials?: Credentials): Clients {
  // The SDK is bundled, so its warning about later releases and Node 20 does not apply.
  process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= 'true';
  const requestHandler = createRequestHandler();
  const common = { region, maxAttempts: Number(process.env.AWS_MAX_ATTEMPTS) || 8, requestHandler };
  const sts = new STSClient({
    ...common,
    credentials,
    // Single sign-on does not inherit the handler. Instance and container metadata keep their own, and go direct.
    credentialDefaultProvider: (init) => defaultProvider({ ...init, clientConfig: { requestHandler } }),
  });
  // One set of credentials, so that the account that was checked is the one that is changed.
  const shared = { ...common, credentials: sts.config.credentials };
  let forWrites: Clients | undefined;
  const withAtMost = (most: number): Clients => {
    const trying = (attempts = common.maxAttempts): typeof shared => ({
      ...shared,
      maxAttempts: Math.min(attempts, most),
    });
    return {
      sts,
      ec2: new EC2Client(trying()),
      elb: new ElasticLoadBalancingV2Client(trying()),
      classic: new ElasticLoadBalancingClient(trying()),
      scaling: new AutoScalingClient(trying()),
      // A private subnet may have no way to these, and a run can do without them.
      eks: new EKSClient(trying(4)),
      tagging: new ResourceGroupsTaggingAPIClient(trying(3)),
      cloudControl: new CloudControlClient(trying(Math.min(common.maxAttempts, 4))),
      withoutRetries: () => (forWrites ??= withAtMost(1)),
    };
  };
  return withAtMost(Infinity);
}
