import type { Provider } from '../contract.ts';
import { FINALIZERS } from './finalizers.ts';
import { OPTIONS, SWEEP_OPTIONS } from './options.ts';

export const gcp: Provider<typeof OPTIONS, typeof SWEEP_OPTIONS> = {
  name: 'gcp',
  title: 'Google Cloud',
  hint: 'worked out where possible',
  options: OPTIONS,
  finalizers: FINALIZERS,
  machines: { scheme: 'gce', cleanup: 'gcp/machine' },
  orphans: 'gcp/orphans',
  sweep: {
    summary: "Detach and delete a dead cluster's network endpoint groups",
    options: SWEEP_OPTIONS,
    required: ['project'],
    examples: [
      ['List the clusters that the NEGs name', 'sweep gcp --project my-project'],
      [
        'See the plan for one',
        'sweep gcp --project my-project --cluster-uid 0b9c7f5e-3c1d-4a7e-9f00-5d2e8a6b4c21 --dry-run',
      ],
    ],
    cleanup: 'gcp/sweep',
    clusterOption: 'clusterUid',
    ifUnreadable: 'Check --project, and log in with: gcloud auth application-default login',
    listClusters: async (context) => (await import('./clusters.ts')).listClusters(context),
  },
  load: async (context) => (await import('./load.ts')).load(context),
};
