import type { Environment } from '../../model/environment.ts';
import { Failure } from '../../model/failure.ts';
import { messageOf } from '../../model/words.ts';
import { Agents, IDLE_TIMEOUT } from '../../system/agents.ts';
import { ComputeError } from './errors.ts';

/** Where Compute is, and how to prove who asks. Tokens go to this address alone, never to a link in a reply. */
export interface Access {
  base: string;
  agents: Agents;
  headers(project: string): Promise<Record<string, string>>;
}

function defaultCredentials(): Access['headers'] {
  let auth: Promise<{ getRequestHeaders(): Promise<Headers> }> | undefined;
  return async (projectId) => {
    auth ??= import('./google-auth.ts').then(
      ({ GoogleAuth }) => new GoogleAuth({ projectId, scopes: 'https://www.googleapis.com/auth/compute' }),
    );
    try {
      return Object.fromEntries(await (await auth).getRequestHeaders());
    } catch (error) {
      auth = undefined;
      throw new ComputeError('failed', `no Google Cloud credentials could be used (${messageOf(error)})`);
    }
  };
}

export function accessFrom(env: Environment): Access {
  const base = env.CLOUDSDK_API_ENDPOINT_OVERRIDES_COMPUTE || 'https://compute.googleapis.com/compute/v1/';
  if (!/^https?:\/\//.test(base) || !URL.canParse(base))
    throw new Failure(
      'CLOUDSDK_API_ENDPOINT_OVERRIDES_COMPUTE is not a URL.',
      'Unset it, or give one that ends in /compute/v1/.',
    );
  const token = env.CLOUDSDK_AUTH_ACCESS_TOKEN?.trim();
  return {
    base: new URL(base).pathname === '/' ? new URL('/compute/v1', base).href : base.replace(/\/+$/, ''),
    agents: new Agents(env, { idleTimeout: IDLE_TIMEOUT }),
    headers: token ? async () => ({ authorization: `Bearer ${token}` }) : defaultCredentials(),
  };
}

/** The project of the machine that this runs on, if it is Google's. */
export async function projectOfThisMachine(): Promise<string | undefined> {
  const { gcpMetadata } = await import('./google-auth.ts');
  return (await gcpMetadata.isAvailable()) ? gcpMetadata.project<string>('project-id') : undefined;
}
