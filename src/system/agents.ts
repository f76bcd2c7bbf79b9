import http from 'node:http';
import https from 'node:https';
import type { SecureContext } from 'node:tls';
import { secureContextOf, type TlsOptions, type TlsSettings, tlsOptionsFor } from './certificates.ts';
import { parseProxy, proxyFromEnvironment } from './proxy-rules.ts';
import { defaultAuthorities } from './trust-store.ts';

/** As for Node's own agent. A NAT may drop an idle connection without a word, and nothing else closes a cloud's. */
export const IDLE_TIMEOUT = 5000;

export interface AgentSettings extends Omit<TlsSettings, 'authorities'> {
  /** Left out, the system's. */
  authorities?: TlsSettings['authorities'] | undefined;
  /** Used for every server, whatever the environment says. */
  proxy?: string | undefined;
  /** True by default. */
  keepAlive?: boolean;
  /** Closes a direct connection that has been idle for this long. */
  idleTimeout?: number;
}

/** The source of every connection to Kubernetes, a cloud or a broker, with kubectl's rules for proxies and certificates. */
export class Agents {
  readonly #env: Readonly<NodeJS.ProcessEnv>;
  readonly #settings: AgentSettings & TlsSettings;
  readonly #byOrigin = new Map<string, Promise<http.Agent>>();
  /** Node would make one for each connection. */
  #context: SecureContext | undefined;

  constructor(env: Readonly<NodeJS.ProcessEnv>, settings: AgentSettings = {}) {
    this.#env = env;
    const read = settings.authorities ?? (() => defaultAuthorities(env));
    let authorities: string[] | undefined;
    this.#settings = { ...settings, authorities: () => (authorities ??= read()) };
  }

  /** The agent serves this URL's origin, and no other. */
  for(url: string | URL): Promise<http.Agent> {
    const { origin } = new URL(url);
    const agent = this.#byOrigin.get(origin) ?? this.#create(new URL(origin));
    this.#byOrigin.set(origin, agent);
    return agent;
  }

  proxyFor(url: string | URL): string | undefined {
    return this.#settings.proxy ?? proxyFromEnvironment(new URL(url), this.#env);
  }

  async close(): Promise<void> {
    for (const agent of this.#byOrigin.values()) (await agent.catch(() => undefined))?.destroy();
  }

  async #create(server: URL): Promise<http.Agent> {
    const { keepAlive = true, idleTimeout: timeout } = this.#settings;
    const proxy = this.proxyFor(server);
    if (proxy) {
      const { createProxyAgent } = await import('./proxy-agents.ts');
      return createProxyAgent(server, parseProxy(proxy), keepAlive, (url) => this.#tlsFor(url));
    }
    return new (server.protocol === 'http:' ? http : https).Agent({ keepAlive, timeout, ...this.#tlsFor(server) });
  }

  #tlsFor(url: URL): TlsOptions {
    if (url.protocol !== 'https:') return {};
    this.#context ??= secureContextOf(this.#settings);
    return tlsOptionsFor(url, this.#settings, this.#context);
  }
}
