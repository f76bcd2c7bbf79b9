import type { Controller, FinalizerEntry } from '../../model/finalizer.ts';

const loadBalancerController: Controller = {
  name: 'AWS Load Balancer Controller',
  runs: 'in-cluster',
  workloads: ['aws-load-balancer-controller', 'aws-alb-ingress-controller', 'aws-load-balancer-controller-cluster'],
  leases: ['aws-load-balancer-controller-leader'],
};

export const AWS: FinalizerEntry[] = [
  {
    finalizers: ['ingress.k8s.aws/resources'],
    types: ['ingresses.networking.k8s.io'],
    controller: loadBalancerController,
    class: 'external',
    provider: 'aws',
    loses: 'its load balancer, target groups and security group',
    remedy: 'closeout deletes them by their tags.',
  },
];
