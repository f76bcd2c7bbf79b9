import type { Controller, FinalizerEntry } from '../../model/finalizer.ts';

const keda: Controller = {
  name: 'KEDA',
  runs: 'in-cluster',
  workloads: ['keda-operator'],
  leases: ['operator.keda.sh'],
};

export const FINALIZERS: FinalizerEntry[] = [
  {
    finalizers: ['finalizer.keda.sh'],
    when: { 'spec.advanced.restoreToOriginalReplicaCount': 'true' },
    controller: keda,
    class: 'in-cluster',
    cleanup: 'cluster/keda',
    hasIntent: true,
    loses: 'the return of its target to the original number of replicas',
    shows: { target: 'spec.scaleTargetRef.name', 'had replicas:': 'status.originalReplicaCount' },
    ignoresPause: true,
    remedy: 'closeout scales the target back, once the operator is gone.',
  },
  {
    finalizers: ['finalizer.keda.sh'],
    controller: keda,
    class: 'bookkeeping',
    loses: 'the scaling of its target, which stays at its present size, even if that is zero',
    ignoresPause: true,
    remedy: "closeout releases it once the operator is gone. KEDA's APIService may be left too.",
  },
  {
    finalizers: ['operators.coreos.com/csv-cleanup'],
    controller: {
      name: 'Operator Lifecycle Manager',
      runs: 'anywhere',
      workloads: ['olm-operator'],
      leases: [],
      hostedWith: 'clusterversions.config.openshift.io',
    },
    class: 'in-cluster',
    cleanup: 'cluster/olm',
    loses: "the deletion of the operator's cluster RBAC, webhooks and APIServices",
    remedy: 'closeout deletes them, once OLM is gone. Only on OpenShift can that not be proved.',
  },
];
