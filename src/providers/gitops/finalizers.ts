import { type Controller, type FinalizerEntry, inCluster } from '../../model/finalizer.ts';

const externalSecrets = inCluster('External Secrets', 'external-secrets', 'external-secrets-controller');
const argo = inCluster('Argo CD', 'argocd-application-controller');
const flux = (component: string): Controller =>
  inCluster(`Flux's ${component}`, component, `${component}-leader-election`);
const RESOURCES = ['resources-finalizer.argocd.argoproj.io', 'resources-finalizer.argocd.argoproj.io/*'];
const APPLICATIONS = ['applications.argoproj.io'];
const needsProject = [{ type: 'appprojects.argoproj.io', field: 'spec.project', anyNamespace: true }];

export const FINALIZERS: FinalizerEntry[] = [
  {
    finalizers: RESOURCES,
    types: ['appprojects.argoproj.io'],
    controller: argo,
    class: 'in-cluster',
    heldBy: [{ type: 'applications.argoproj.io', field: 'spec.project', anyNamespace: true }],
    onlyWaits: true,
    loses: 'the project that its applications need in order to be deleted',
    remedy: 'Delete its applications first.',
  },
  {
    finalizers: RESOURCES,
    types: ['applicationsets.argoproj.io'],
    controller: inCluster(
      "Argo CD's ApplicationSet controller",
      'argocd-applicationset*',
      '58ac56fa.applicationsets.argoproj.io',
    ),
    class: 'in-cluster',
    loses: 'the Applications that its policy would keep, which are then deleted with their workloads',
    remedy: 'To keep the Applications when you abandon it, remove their ownerReferences first.',
    revivalDeletes: 'its Applications and their workloads, unless its policy keeps them',
    cleanup: 'gitops/application-set',
    onlyVerifies: true,
  },
  {
    finalizers: RESOURCES,
    types: APPLICATIONS,
    controller: argo,
    class: 'in-cluster',
    needs: needsProject,
    loses: 'the deletion of its workloads, which run on unmanaged',
    revivalDeletes: "all of the application's resources, maybe in another cluster",
    cleanup: 'gitops/application',
    onlyVerifies: true,
  },
  {
    finalizers: ['pre-delete-finalizer.argocd.argoproj.io*', 'post-delete-finalizer.argocd.argoproj.io*'],
    types: APPLICATIONS,
    controller: argo,
    class: 'in-cluster',
    needs: needsProject,
    loses: 'its delete hooks',
    revivalDeletes: 'whatever its delete hooks remove',
    remedy:
      'The hooks run in the destination cluster. If that was removed from Argo CD, register it again, or abandon the hooks.',
  },
  {
    finalizers: ['argocd.argoproj.io/hook-finalizer'],
    // It may sync this cluster from another one.
    controller: { ...argo, runs: 'anywhere' },
    class: 'bookkeeping',
    loses: "the hook's result",
    remedy: 'Take it over if no sync is running.',
  },
  {
    finalizers: ['finalizers.fluxcd.io'],
    types: ['kustomizations.kustomize.toolkit.fluxcd.io'],
    controller: flux('kustomize-controller'),
    class: 'in-cluster',
    loses: 'the pruning of what it applied',
    ignoresPause: true,
    revivalDeletes: 'all that it applied',
    cleanup: 'gitops/kustomization',
    onlyVerifies: true,
  },
  {
    finalizers: ['finalizers.fluxcd.io'],
    types: ['helmreleases.helm.toolkit.fluxcd.io'],
    controller: flux('helm-controller'),
    class: 'in-cluster',
    loses: 'the uninstall of the Helm release, which stays installed',
    shows: { release: 'status.history[].name', 'in namespace': 'status.history[].namespace' },
    ignoresPause: true,
    revivalDeletes: 'the Helm release',
    cleanup: 'gitops/helm-release',
    onlyVerifies: true,
  },
  {
    finalizers: ['finalizers.fluxcd.io'],
    types: ['*.source.toolkit.fluxcd.io'],
    controller: flux('source-controller'),
    class: 'bookkeeping',
    loses: "the removal of an artifact from the controller's own storage",
    ignoresPause: true,
    remedy: 'closeout releases it once the controller is gone.',
  },
  {
    finalizers: ['finalizers.fluxcd.io'],
    types: ['*.notification.toolkit.fluxcd.io'],
    controller: flux('notification-controller'),
    class: 'bookkeeping',
    loses: "the clearing of the controller's own metrics and caches",
    optIn: 'gitops/notification',
    ignoresPause: true,
    remedy: 'closeout releases it once the controller is gone.',
  },
  {
    finalizers: ['externalsecrets.external-secrets.io/externalsecret-cleanup'],
    types: ['externalsecrets.external-secrets.io'],
    controller: externalSecrets,
    class: 'in-cluster',
    loses: 'the deletion of the Secrets that it generated',
    cleanup: 'gitops/external-secret',
    onlyVerifies: true,
  },
  {
    finalizers: ['externalsecrets.external-secrets.io/*'],
    controller: externalSecrets,
    class: 'in-cluster',
    loses: 'the deletion of the Secrets that it generated',
  },
  {
    finalizers: ['pushsecret.externalsecrets.io/finalizer', 'generatorstate.externalsecrets.io/finalizer'],
    controller: externalSecrets,
    class: 'external',
    loses: 'the deletion of live credentials at the provider',
    revivalDeletes: 'those credentials',
  },
  {
    finalizers: ['secretstore.externalsecrets.io/finalizer'],
    controller: externalSecrets,
    class: 'guard',
    loses: 'the store that PushSecrets need in order to be deleted',
    remedy: 'Finish the PushSecrets that use it.',
  },
];
