import type { ProviderCli } from '../request.ts';

export const gcpCli: ProviderCli = { flags: () => [], commands: [] };
