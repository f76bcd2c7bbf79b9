import type { ProviderCli } from '../request.ts';

export const brokerCli: ProviderCli = { flags: () => [], commands: [] };
