import type { IncomingMessage } from 'node:http';
import { parseCall } from '../lab/aws/call.ts';

export type System = 'kubernetes' | 'aws' | 'compute' | 'broker';

/** One request from the command to the outside. */
export interface Call {
  system: System;
  /** The same for like calls, in every staging of a story. */
  name: string;
  isWrite: boolean;
  /** The path, or for AWS the parameters, by which to tell what it addresses. */
  address: string;
  body: string;
}

function kubernetesCall(method: string, url: URL, body: string) {
  const rest = url.pathname.replace(/^\/(api\/v1|apis\/[^/]+\/[^/]+)\/(namespaces\/[^/]+\/(?=.))?/, '');
  if (rest === url.pathname) return { name: `GET ${rest}`, isWrite: false };
  const [resource, name] = rest.split('/');
  const isDryRun = url.searchParams.has('dryRun') || body.includes('"dryRun"');
  const listing = url.searchParams.has('watch') ? 'WATCH' : 'LIST';
  return {
    name: `${method === 'GET' && !name ? listing : method} ${resource}${isDryRun ? ' (dry run)' : ''}`,
    isWrite: method !== 'GET' && !isDryRun,
  };
}

export function callFrom(system: System, request: IncomingMessage, body: string): Call {
  const { method = '' } = request;
  const url = new URL(request.url ?? '', 'http://127.0.0.1');
  const address = url.pathname;
  if (system === 'kubernetes') return { system, address, body, ...kubernetesCall(method, url, body) };
  if (system === 'aws') {
    const { service, action, isWrite, params } = parseCall(request, body);
    return { system, body, name: `${action} (${service})`, isWrite, address: Object.values(params).join(' ') };
  }
  const parts = /aggregated|backendServices|networkEndpointGroups|operations|catalog|service_\w+|last_operation/g;
  return { system, body, name: `${method} ${address.match(parts)?.join('/')}`, isWrite: method !== 'GET', address };
}
