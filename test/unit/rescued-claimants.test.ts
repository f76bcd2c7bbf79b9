import { expect, it } from 'vitest';
import { withRescued } from '../../src/engine/gate/rescued-claimants.ts';

it.each([
  ['persistentvolumeclaims', true],
  ['persistentvolumes', true],
  ['gateways.gateway.networking.k8s.io', true],
  ['ingresses.networking.k8s.io', false],
  ['deployments.apps', false],
  ['services', false],
])('a search of %s lists the saved copies: %s', async (type, isListed) => {
  const listed: string[] = [];
  await withRescued(async (query) => {
    listed.push(query.type);
    return { items: [], gaps: [] };
  })({ type });
  expect(listed).toEqual(isListed ? [type, 'configmaps'] : [type]);
});
