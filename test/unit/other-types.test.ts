import { ResourceGroupsTaggingAPIClient } from '@aws-sdk/client-resource-groups-tagging-api';
import { expect, it } from 'vitest';
import type { Clients } from '../../src/providers/aws/clients.ts';
import { otherTypes } from '../../src/providers/aws/sweep/other-types.ts';

// moto has no trust stores.
it('names a tagged type that a sweep does not list, even of a service whose other types it does', async () => {
  const ResourceTagMappingList = [
    'elasticloadbalancing:eu-west-1:123456789012:loadbalancer/classic',
    'elasticloadbalancing:eu-west-1:123456789012:loadbalancer/app/web/1',
    'elasticloadbalancing:eu-west-1:123456789012:listener/app/web/1/2',
    'elasticloadbalancing:eu-west-1:123456789012:listener-rule/app/web/1/2/3',
    'elasticloadbalancing:eu-west-1:123456789012:targetgroup/web/4',
    'elasticloadbalancing:eu-west-1:123456789012:truststore/clients/5',
    'autoscaling:eu-west-1:123456789012:autoScalingGroup:6:autoScalingGroupName/nodes',
  ].map((rest) => ({ ResourceARN: `arn:aws:${rest}`, Tags: [{ Key: 'KubernetesCluster', Value: 'staging' }] }));
  const tagging = new ResourceGroupsTaggingAPIClient({ region: 'eu-west-1' });
  Object.assign(tagging, { send: async () => ({ ResourceTagMappingList }) });

  const named = await otherTypes({ tagging } as Clients, ['staging']);

  expect(named.map(({ type }) => type)).toEqual(['elasticloadbalancing:truststore']);
});
