import type { Controller, FinalizerEntry } from '../../model/finalizer.ts';

const serviceCatalog: Controller = {
  name: 'Service Catalog',
  runs: 'in-cluster',
  // The catalog's API server and webhook run from the same image, so that counts only on OpenShift,
  // where nothing else tells the controller apart.
  workloads: [
    'catalog-controller-manager',
    'catalog-*-controller-manager',
    'ose-service-catalog',
    'origin-service-catalog',
  ],
  leases: ['service-catalog-controller-manager'],
};

const type = (plural: string): string => `${plural}.servicecatalog.k8s.io`;

const common = {
  finalizers: ['kubernetes-incubator/service-catalog'],
  controller: serviceCatalog,
  cleanup: 'broker/service',
} satisfies Partial<FinalizerEntry>;

const instance = {
  ...common,
  class: 'external',
  loses: 'the instance at its broker, which may go on being billed',
  remedy: 'closeout has the broker deprovision it, once its bindings are gone.',
} satisfies FinalizerEntry;

const broker = {
  ...common,
  cleanup: 'broker/classes',
  class: 'in-cluster',
  loses: 'its classes and plans',
  remedy: 'closeout deletes its classes and plans, once no instance needs them.',
} satisfies FinalizerEntry;

export const FINALIZERS: FinalizerEntry[] = [
  {
    ...instance,
    types: [type('serviceinstances')],
    heldBy: [{ type: type('servicebindings'), field: 'spec.instanceRef.name' }],
  },
  { ...instance, types: [type('instances')], heldBy: [{ type: type('bindings'), field: 'spec.instanceRef.name' }] },
  {
    ...common,
    types: ['servicebindings', 'bindings', 'serviceinstancecredentials'].map(type),
    class: 'external',
    loses: 'the binding at its broker, whose credentials stay valid',
    remedy: 'closeout has the broker unbind it, and deletes its Secret.',
  },
  {
    ...broker,
    types: [type('servicebrokers')],
    // It may be the last record of where their broker is.
    heldBy: [
      {
        type: type('serviceinstances'),
        where: { 'spec.serviceClassRef.name': '*', 'metadata.deletionTimestamp': '*' },
      },
    ],
  },
  { ...broker, types: [type('clusterservicebrokers')] },
];
