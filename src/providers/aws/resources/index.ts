import type { ResourceType } from '../resource.ts';
import { loadBalancer } from './load-balancer.ts';
import { networkInterface } from './network-interface.ts';
import { securityGroup } from './security-group.ts';
import { securityGroupRule } from './security-group-rule.ts';
import { targetGroup } from './target-group.ts';

export const RESOURCE_TYPES: readonly ResourceType[] = [
  loadBalancer,
  targetGroup,
  securityGroup,
  securityGroupRule,
  networkInterface,
];
