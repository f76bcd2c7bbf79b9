import { cached } from '../model/collections.ts';
import type { ProviderName } from '../model/external.ts';
import type { Provider, ProviderContext } from '../model/provider.ts';

/** Dynamic imports, so that an SDK is loaded only when it is needed. */
const LOADERS: Record<ProviderName, (context: ProviderContext) => Promise<Provider>> = {
  aws: async (context) => (await import('./aws/provider.ts')).createProvider(context),
  gcp: async (context) => (await import('./gcp/provider.ts')).createProvider(context),
  broker: async (context) => (await import('./broker/provider.ts')).createProvider(context),
};

/** The providers of one run, each made on first use. */
export function providersFor(context: ProviderContext): (name: ProviderName) => Promise<Provider> {
  const loaded = new Map<string, Promise<Provider>>();
  return (name) => cached(loaded, name, () => LOADERS[name](context));
}
