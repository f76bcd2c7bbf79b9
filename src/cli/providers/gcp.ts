import { controllerCommand } from '../controller-definition.ts';
import type { ProviderCli } from '../request.ts';

export const gcpCli: ProviderCli = { flags: () => [], commands: [controllerCommand] };
