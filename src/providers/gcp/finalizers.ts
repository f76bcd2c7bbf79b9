import type { Controller, FinalizerEntry } from '../../model/finalizer.ts';

/** On GKE these run on Google's control plane, and show only as a Lease. */
function onGke(name: string, ...leases: string[]): Controller {
  return {
    name,
    runs: 'anywhere',
    workloads: ['l7-lb-controller', 'ingress-gce-glbc*'],
    leases: ['ingress-gce-lock', ...leases],
  };
}

/** closeout's neg loop holds the same Lease, and so counts as this controller. */
const autoneg: Controller = {
  name: 'autoneg',
  runs: 'in-cluster',
  workloads: ['autoneg-controller-manager', 'gke-autoneg-controller', 'autoneg-controller', 'autoneg'],
  leases: ['9fe89c94.controller.autoneg.dev'],
};

const READ_THE_EVENTS = 'Read its Events. GKE retries until the add-on is on and nothing else uses them.';

export const FINALIZERS: FinalizerEntry[] = [
  {
    finalizers: ['networking.gke.io/neg-finalizer'],
    types: ['servicenetworkendpointgroups.networking.gke.io'],
    controller: onGke("GKE's NEG controller", 'ingress-gce-neg-lock'),
    class: 'external',
    cleanup: 'gcp/negs',
    loses: 'its network endpoint groups, which then block deleting the VPC',
    remedy: 'closeout detaches them from backend services, and GKE then deletes them.',
  },
  {
    finalizers: ['networking.gke.io/ingress-finalizer', 'networking.gke.io/ingress-finalizer-V2'],
    types: ['ingresses.networking.k8s.io'],
    controller: onGke("GKE's Ingress controller"),
    class: 'external',
    loses: 'its forwarding rules, proxies, URL maps and backend services',
    remedy: READ_THE_EVENTS,
  },
  {
    finalizers: ['gke.networking.io/l4-ilb-v*', 'gke.networking.io/l4-netlb-v*'],
    types: ['services'],
    controller: onGke("GKE's L4 load balancer controller", 'l4-lb-controller-gce-lock'),
    class: 'external',
    loses: 'its forwarding rule, backend service, health check and firewall rules',
    remedy: READ_THE_EVENTS,
  },
  {
    finalizers: ['networking.gke.io/service-attachment-finalizer'],
    types: ['serviceattachments.networking.gke.io'],
    controller: onGke("GKE's Private Service Connect controller"),
    class: 'external',
    loses: 'its Private Service Connect attachment',
    remedy: 'Read its Events. GKE retries until Compute lets it delete the attachment.',
  },
  {
    finalizers: ['controller.autoneg.dev/neg', 'anthos.cft.dev/autoneg'],
    types: ['services'],
    controller: autoneg,
    class: 'external',
    cleanup: 'gcp/backends',
    loses: 'the detaching of its NEGs, without which GKE can never delete them',
    remedy: 'closeout takes its NEGs out of the backend services, and leaves the other backends.',
  },
];
