import http from 'node:http';
import https from 'node:https';
import { BlockList, isIP } from 'node:net';
import type { Environment } from '../../model/environment.ts';
import { Failure } from '../../model/failure.ts';
import type { Connection } from './connection.ts';

function bypasses(rule: string, host: string, port: string): boolean {
  const [network = '', prefix] = rule.split('/');
  if (prefix && isIP(network)) {
    const family = isIP(network) === 6 ? 'ipv6' : 'ipv4';
    if (isIP(host) !== isIP(network) || !(Number(prefix) <= (family === 'ipv6' ? 128 : 32))) return false;
    const range = new BlockList();
    range.addSubnet(network, Number(prefix), family);
    return range.check(host, family);
  }
  const [, name = rule, rulePort] = isIP(rule) ? [] : (/^\[?(.*?)\]?(?::(\d+))?$/.exec(rule) ?? []);
  if (rulePort && rulePort !== port) return false;
  const domain = name.replace(/^\*\./, '.');
  return (
    rule === '*' || (domain.startsWith('.') ? host.endsWith(domain) : host === domain || host.endsWith(`.${domain}`))
  );
}

/** Go's rules, which kubectl follows: loopback is never proxied, and NO_PROXY takes CIDR ranges. */
export function proxyFromEnvironment(server: URL, env: Environment): string | undefined {
  const secure = server.protocol === 'https:';
  const proxy = secure ? env.HTTPS_PROXY || env.https_proxy : env.HTTP_PROXY || env.http_proxy;
  const host = server.hostname.replace(/^\[|\]$/g, '');
  if (!proxy || host === 'localhost' || host === '::1' || (isIP(host) === 4 && host.startsWith('127.')))
    return undefined;
  const rules = (env.NO_PROXY || env.no_proxy || '').toLowerCase().split(',');
  const port = server.port || (secure ? '443' : '80');
  if (rules.some((rule) => rule.trim() !== '' && bypasses(rule.trim(), host, port))) return undefined;
  return proxy.includes('://') ? proxy : `http://${proxy}`;
}

export async function createAgent(connection: Connection, env: Environment): Promise<http.Agent> {
  const server = new URL(connection.url);
  const proxy = connection.proxyUrl ?? proxyFromEnvironment(server, env);
  const options = { keepAlive: true };
  if (!proxy) return server.protocol === 'http:' ? new http.Agent(options) : new https.Agent(options);
  if (!URL.canParse(proxy))
    throw new Failure('The proxy address is not a URL.', 'Check proxy-url in the kubeconfig, and HTTPS_PROXY.');
  if (!proxy.startsWith('socks')) return new (await import('https-proxy-agent')).HttpsProxyAgent(proxy, options);
  // Go lets the proxy resolve the name, which this library spells socks5h.
  return new (await import('socks-proxy-agent')).SocksProxyAgent(proxy.replace(/^socks5:/, 'socks5h:'), options);
}
