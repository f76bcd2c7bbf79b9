import type { Provider, ProviderContext } from '../../model/provider.ts';

export function createProvider(_context: ProviderContext): Provider {
  throw new Error('The gcp provider is not built yet.');
}
