import type { Provider } from '../contract.ts';
import type { NoOptions } from '../options.ts';
import { FINALIZERS } from './finalizers.ts';

export const cluster: Provider<NoOptions, NoOptions> = {
  name: 'cluster',
  title: 'KEDA and OLM',
  hint: 'they take no options',
  options: {},
  finalizers: FINALIZERS,
  intents: async (cluster) => (await import('./intents.ts')).intentsIn(cluster),
  load: async (context) => (await import('./load.ts')).load(context),
};
