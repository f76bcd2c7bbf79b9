import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer, request } from 'node:https';
import { createServer as createSilentServer } from 'node:net';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { beforeAll, describe, expect, it } from 'vitest';
import { type ConnectionOptions, resolveConnection } from '../../src/kube/connection/connection.ts';
import { Transport } from '../../src/kube/connection/transport.ts';
import { BINARY, User } from '../lab/cli.ts';
import { describeLive } from '../lab/live.ts';
import { type Certificate, issue } from '../lab/network/certificates.ts';
import { relay, serve, startHttpProxy, startSocksProxy } from '../lab/network/proxies.ts';
import { scratchFolder, until } from '../lab/processes.ts';

const REVIEW = { apiVersion: 'authentication.k8s.io/v1', kind: 'SelfSubjectReview' };

async function whoAmI(options: ConnectionOptions, env: Record<string, string | undefined>, serviceAccount?: string) {
  const transport = new Transport(resolveConnection(options, env, serviceAccount), options, env);
  const reply = await transport.send({
    method: 'POST',
    path: '/apis/authentication.k8s.io/v1/selfsubjectreviews',
    body: REVIEW,
  });
  await transport.close();
  return (reply.body as { status: { userInfo: { username: string } } }).status.userInfo;
}

function folderWith(files: Record<string, string | Buffer | object>) {
  const folder = scratchFolder();
  mkdirSync(join(folder, 'sub'));
  for (const [name, content] of Object.entries(files)) {
    writeFileSync(
      join(folder, name),
      typeof content === 'string' || Buffer.isBuffer(content) ? content : JSON.stringify(content),
      { mode: 0o755 },
    );
  }
  return folder;
}

describeLive('connecting as kubectl would', { version: '1.34' }, (lab) => {
  async function expectSameAsKubectl(
    username: string,
    env: Record<string, string>,
    options: ConnectionOptions = {},
    flags: string[] = [],
  ) {
    const sealed = { PATH: process.env.PATH, HOME: scratchFolder(), ...env };
    const { stdout } = await promisify(execFile)(
      lab.kit.cluster.programs.kubectl,
      ['auth', 'whoami', '-o', 'json', ...flags],
      { env: sealed },
    );
    expect(await whoAmI(options, sealed)).toEqual(JSON.parse(stdout).status.userInfo);
    expect(JSON.parse(stdout).status.userInfo.username).toBe(username);
  }

  const withUser = (user: object, cluster?: object) => ({ KUBECONFIG: lab.kit.cluster.kubeconfigFor(user, cluster) });

  function execPlugin(status: object, script = '') {
    const credential = JSON.stringify({
      apiVersion: 'client.authentication.k8s.io/v1',
      kind: 'ExecCredential',
      status,
    });
    const name = `plugin-${Math.random().toString(36).slice(2)}`;
    const path = join(lab.kit.cluster.folder, name);
    writeFileSync(
      path,
      `#!/bin/sh\necho "$GREETING $KUBERNETES_EXEC_INFO" >> "$0.log"\n${script}\ncat <<'END'\n${credential}\nEND\n`,
      { mode: 0o755 },
    );
    const exec = {
      apiVersion: 'client.authentication.k8s.io/v1',
      command: `./${name}`,
      interactiveMode: 'Never',
      provideClusterInfo: true,
      env: [{ name: 'GREETING', value: 'hello' }],
    };
    return { exec, runs: () => readFileSync(`${path}.log`, 'utf8').trim().split('\n') };
  }

  it('merges files: the first to set something wins, missing ones are skipped, paths are relative to their file', async () => {
    const { server, token, tls } = lab.kit.cluster;
    const context = (name: string, user: string) => ({ name, context: { cluster: 'lab', user, namespace: name } });
    const folder = folderWith({
      a: { 'current-context': 'a', contexts: [context('a', 'alice')] },
      empty: '',
      'sub/ca': tls.cert,
      'sub/token': `${token}\n`,
      'sub/b': {
        'current-context': 'b',
        clusters: [{ name: 'lab', cluster: { server, 'certificate-authority': 'ca' } }],
        contexts: [context('a', 'bob'), context('b', 'bob')],
        users: ['alice', 'bob'].map((name) => ({ name, user: { tokenFile: 'token', as: name } })),
      },
    });
    const env = { KUBECONFIG: ['missing', 'a', 'empty', 'sub/b'].map((name) => join(folder, name)).join(':') };
    await expectSameAsKubectl('alice', env);
    await expectSameAsKubectl('bob', env, { context: 'b' }, ['--context=b']);
    await expectSameAsKubectl('bob', env, { user: 'bob' }, ['--user=bob']);
    expect(resolveConnection({}, env).namespace).toBe('a');
  });

  it('uses certificates, tokens and impersonation', async () => {
    const { token, folder } = lab.kit.cluster;
    const data = (name: string) => readFileSync(join(folder, name)).toString('base64');
    await expectSameAsKubectl('carol', withUser({ 'client-certificate': 'client.crt', 'client-key': 'client.key' }));
    await expectSameAsKubectl(
      'carol',
      withUser({ 'client-certificate-data': data('client.crt'), 'client-key-data': data('client.key') }),
    );
    await expectSameAsKubectl('admin', withUser({ token: 'wrong' }), { token }, [`--token=${token}`]);
    await expectSameAsKubectl('admin', withUser({ token }, { 'tls-server-name': 'lab.test' }));
    await expectSameAsKubectl(
      'dan',
      withUser({
        token,
        as: 'dan',
        'as-uid': '7',
        'as-groups': ['a,b', 'c'],
        'as-user-extra': { 'x.io/k': ['1', '2'] },
      }),
    );
    await expectSameAsKubectl('eve', withUser({ token }), { as: 'eve', asGroup: ['x', 'y'] }, [
      '--as=eve',
      '--as-group=x',
      '--as-group=y',
    ]);
  });

  it.skipIf(!BINARY)('is the same user in the binary, by certificate or impersonation', async () => {
    const { token, folder } = lab.kit.cluster;
    const pem = (name: string) => readFileSync(join(folder, name), 'utf8');
    const { exec } = execPlugin({ clientCertificateData: pem('client.crt'), clientKeyData: pem('client.key') });
    const why = (user: object) => lab.kit.user(withUser(user)).spawn('why cm/none').ended;
    for (const user of [{ 'client-certificate': 'client.crt', 'client-key': 'client.key' }, { exec }])
      expect((await why(user)).output).toContain('was not found');
    expect((await why({ token, as: 'dan', 'as-groups': ['a', 'system:masters'] })).output).toContain('was not found');
    expect((await why({ token, as: 'dan', 'as-groups': ['a,system:masters'] })).output).toMatch(/forbidden/i);
  });

  it('runs an exec plugin once, and shows its prompt', async () => {
    const { token, folder, server } = lab.kit.cluster;
    const pem = (name: string) => readFileSync(join(folder, name), 'utf8');
    await expectSameAsKubectl('admin', withUser({ exec: execPlugin({ token }).exec }));
    await expectSameAsKubectl(
      'carol',
      withUser({
        exec: execPlugin({ clientCertificateData: pem('client.crt'), clientKeyData: pem('client.key') }).exec,
      }),
    );

    const plugin = execPlugin({ token }, 'echo "Open the login page" >&2');
    const run = await lab.kit.user(withUser({ exec: plugin.exec })).spawn('scan').ended;
    expect([run.code, run.stderr]).toEqual([0, 'Open the login page\n']);
    expect(plugin.runs()).toEqual([expect.stringMatching(new RegExp(`^hello .*"server":"${server}"`))]);
  });

  it('asks the plugin again when its token is refused', async () => {
    const expired = `[ "$(wc -l < "$0.log")" -gt 1 ] || { echo '{"status":{"token":"expired"}}'; exit; }`;
    const plugin = execPlugin({ token: lab.kit.cluster.token }, expired);
    expect((await lab.kit.user(withUser({ exec: plugin.exec })).spawn('scan').ended).code).toBe(0);
    expect(plugin.runs()).toHaveLength(2);
  });

  it('goes through a proxy, on connections that it keeps', async () => {
    const { token, server } = lab.kit.cluster;
    const { url, asked: tunnels } = await startHttpProxy();
    await expectSameAsKubectl('admin', withUser({ token }, { 'proxy-url': url }));
    const { host, port } = new URL(server);
    const named = { ...withUser({ token }, { server: `https://lab.test:${port}` }), HTTPS_PROXY: url };
    await expectSameAsKubectl('admin', named);
    expect(tunnels).toEqual([host, host, `lab.test:${port}`, `lab.test:${port}`]);

    tunnels.length = 0;
    expect((await lab.kit.user(named).spawn('scan').ended).code).toBe(0);
    expect(tunnels.length).toBeLessThanOrEqual(16);
  });

  it('gives up on a proxy that never answers', async () => {
    const env = withUser({ token: 'any' }, { 'proxy-url': `http://127.0.0.1:${await serve(createSilentServer())}` });
    const transport = new Transport(resolveConnection({}, env), { requestTimeout: 20 }, env);
    for (const request of [{ method: 'POST' as const }, { signal: AbortSignal.timeout(60) }])
      expect(await transport.send({ path: '/', ...request })).toMatchObject({ message: 'the request timed out' });
    const { printed, child } = new User(env).spawn('scan --request-timeout 20ms');
    await printed('the request timed out');
    child.kill('SIGKILL');
  });

  describe('beside kubectl', () => {
    interface Row {
      /** What the server shows. By default, a certificate for 127.0.0.1 from the intermediate. */
      shows?: Certificate;
      host?: string;
      cluster?: object;
      user?: object;
      namespace?: string;
      /** Replaces whole fields of the kubeconfig. */
      config?: object;
      env?: Record<string, string>;
      options?: ConnectionOptions;
      /** The first request for the object is answered with this, and Retry-After. */
      postponedWith?: number;
    }
    const REFUSED = 'refused';
    const PROBE = 'configmaps/probe';
    const home = scratchFolder();
    let row: Row = {};
    let postponements = 0;
    let requests = 0;
    // The real API server is behind it, so that each row can have its own certificate.
    const front = createServer((request, response) => {
      requests++;
      if (request.url?.includes(PROBE) && postponements-- > 0)
        response.writeHead(row.postponedWith ?? 503, { 'retry-after': '0' }).end();
      else relay(request, response, lab.kit.cluster.server + request.url, lab.kit.cluster.tls.cert);
    });
    const make = (order: Parameters<typeof issue>[1]) => issue(lab.kit.cluster.programs.openssl, order);
    const leaf = (names?: string, order: object = {}) => make({ issuer: intermediate, names, ...order });
    const trusting = ({ path }: Certificate) => ({ 'certificate-authority': path });
    const ADDRESS = 'IP:127.0.0.1';
    const DAMAGED = '-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n';
    const NO_CA = { 'certificate-authority': undefined };
    const file = (content: string) => join(folderWith({ content }), 'content');
    let root: Certificate, intermediate: Certificate, stranger: Certificate, usual: Certificate, local: Certificate;
    let port: number, http: string, socks: string;

    beforeAll(async () => {
      [root, stranger] = [make({ isAuthority: true }), make({ isAuthority: true })];
      intermediate = make({ issuer: root, isAuthority: true });
      [usual, local] = [leaf(ADDRESS), leaf('DNS:localhost')];
      [port, { url: http }, { url: socks }] = await Promise.all([serve(front), startHttpProxy(), startSocksProxy()]);
      for (const namespace of ['default', 'kube-public'])
        await lab.api.create({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'probe', namespace } });
    });

    function stage(chosen: Row) {
      row = chosen;
      front.setSecureContext({ ...(row.shows ?? usual), ciphers: 'DEFAULT:@SECLEVEL=0' });
      const cluster = { server: `https://${row.host ?? '127.0.0.1'}:${port}`, ...trusting(root), ...row.cluster };
      const config = {
        'current-context': 'a',
        contexts: [{ name: 'a', context: { cluster: 'a', user: 'a', namespace: row.namespace } }],
        clusters: [{ name: 'a', cluster }],
        users: [{ name: 'a', user: row.user ?? { token: lab.kit.cluster.token } }],
        ...row.config,
      };
      return { HOME: home, KUBECONFIG: file(JSON.stringify(config)), ...row.env };
    }

    const flags = () =>
      Object.entries(row.options ?? {}).map(
        ([name, value]) => `--${name.replace(/[A-Z]/g, '-$&').toLowerCase()}=${value}`,
      );

    async function byKubectl(env: Record<string, string>): Promise<string> {
      const words = ['get', PROBE, '-o', 'jsonpath={.metadata.namespace}', ...flags()];
      return (await promisify(execFile)(lab.kit.cluster.programs.kubectl, words, { env })).stdout;
    }

    async function byCloseout(env: Record<string, string>): Promise<string> {
      const connection = resolveConnection(row.options ?? {}, env);
      const transport = new Transport(connection, {}, env);
      // A signal spares the pauses between tries, which only one kind of row needs.
      const signal = row.postponedWith ? undefined : new AbortController().signal;
      const { status, message } = await transport
        .send({ path: `/api/v1/namespaces/${connection.namespace}/${PROBE}`, signal })
        .finally(() => transport.close());
      if (status !== 200) throw new Error(message);
      return connection.namespace;
    }

    async function byBinary(env: Record<string, string>): Promise<string> {
      const { code, output } = await new User(env).spawn(['why', PROBE, ...flags()]).ended;
      if (code !== 0) throw new Error(output);
      return / in (\S+) is not being deleted/.exec(output)?.[1] ?? output;
    }

    const OWN_CLIENTS = BINARY ? [byCloseout, byBinary] : [byCloseout];

    const named = (host: string, shows: Certificate): Row => ({ host, shows, env: { HTTPS_PROXY: http } });
    const under = (order: Parameters<typeof make>[0]): Row => {
      const issuer = make(order);
      return { cluster: trusting(issuer), shows: leaf(ADDRESS, { issuer }) };
    };
    const through = (order: Parameters<typeof make>[0], names = ADDRESS): Row => ({
      shows: leaf(names, { issuer: make({ issuer: root, isAuthority: true, ...order }) }),
    });
    const viaHttps = async (tls: Certificate): Promise<Row> => ({
      cluster: { 'proxy-url': (await startHttpProxy({ tls })).url },
    });
    // biome-ignore format: one row a line
    const ROWS: [string, string | RegExp, () => Row | Promise<Row>][] = [
      ['a root CA', 'default', () => ({})],
      ["the context's namespace", 'kube-public', () => ({ namespace: 'kube-public' })],
      ['POD_NAMESPACE outside a pod', 'default', () => ({ env: { POD_NAMESPACE: 'kube-public' } })],
      ['an intermediate CA', 'default', () => ({ cluster: trusting(intermediate) })],
      ["the server's own certificate as the CA", 'default', () => ({ cluster: trusting(usual) })],
      ['a sibling of the intermediate', /issuer/, () => ({ cluster: trusting(make({ issuer: root, isAuthority: true })) })],
      ['an expired intermediate CA', /expired/, () => under({ issuer: root, isAuthority: true, flags: ['-days', '0'] })],
      ['a root without basic constraints', /not a CA/, () => under({ extension: 'keyUsage=keyCertSign' })],
      ['an intermediate without basic constraints', /not a CA/, () => under({ issuer: root, extension: 'keyUsage=keyCertSign' })],
      ['a TRUSTED CERTIFICATE block', /issuer/, () => ({ cluster: { 'certificate-authority': file(readFileSync(root.path, 'utf8').replaceAll(' CERT', ' TRUSTED CERT')) } })],
      ['a damaged certificate before the CA', 'default', () => ({ cluster: { 'certificate-authority': file(DAMAGED + readFileSync(root.path, 'utf8')) } })],
      ['only a damaged certificate', /issuer/, () => ({ cluster: { 'certificate-authority': file(DAMAGED) }, env: { NODE_EXTRA_CA_CERTS: root.path } })],
      ['a certificate for clients', /purpose/, () => ({ shows: leaf(ADDRESS, { extension: 'extendedKeyUsage=clientAuth' }) })],
      ['a SHA-1 signature', /weak|SHA-1/, () => ({ shows: leaf(ADDRESS, { flags: ['-sha1'] }) })],
      ['a SHA-1 signature on an intermediate', /weak/, () => through({ flags: ['-sha1'] })],
      ['a SHA-1 signature on a trusted intermediate', 'default', () => under({ issuer: root, isAuthority: true, flags: ['-sha1'] })],
      ['an intermediate with 512 bits of RSA', /weak/, () => through({ rsaBits: 512 })],
      ['an expired certificate', /expired/, () => ({ shows: leaf(ADDRESS, { flags: ['-days', '0'] }) })],
      ['an unknown critical extension', /critical/, () => ({ shows: leaf(ADDRESS, { extension: '1.2.3.4=critical,ASN1:NULL' }) })],
      ["a name outside the CA's constraints", /subtree|constraint/, () => ({ ...through({ extension: 'basicConstraints=CA:true\nnameConstraints=permitted;DNS:other.test' }, 'DNS:lab.test'), cluster: { 'tls-server-name': 'lab.test' } })],
      ["an address outside the CA's constraints", /subtree|constraint/, () => through({ extension: 'basicConstraints=CA:true\nnameConstraints=permitted;IP:127.0.0.2/255.255.255.255' })],
      ['a CA that is only for clients', /purpose/, () => through({ extension: 'basicConstraints=CA:true\nextendedKeyUsage=clientAuth' })],
      ['a path that is too long', /path length/, () => through({ issuer: make({ issuer: root, extension: 'basicConstraints=CA:true,pathlen:0' }) })],
      ['another name', /not 127.0.0.1/, () => ({ shows: local })],
      ["the runtime's variables, beside another CA", /issuer/, () => ({ cluster: trusting(stranger), env: { NODE_TLS_REJECT_UNAUTHORIZED: '0', NODE_EXTRA_CA_CERTS: root.path, NODE_USE_SYSTEM_CA: '1', SSL_CERT_FILE: root.path } })],
      ['HTTPS_PROXY, for loopback', 'default', () => ({ env: { HTTPS_PROXY: 'http://127.0.0.1:9', NODE_USE_ENV_PROXY: '1' } })],
      ['a negative serial number', /negative/, () => ({ shows: leaf(ADDRESS, { serial: -5 }) })],
      ['SSL_CERT_FILE', 'default', () => ({ cluster: NO_CA, env: { SSL_CERT_FILE: root.path, SSL_CERT_DIR: home } })],
      ['SSL_CERT_DIR', 'default', () => ({ cluster: NO_CA, env: { SSL_CERT_FILE: stranger.path, SSL_CERT_DIR: `${home}/none:${dirname(root.path)}` } })],
      ['SSL_CERT_FILE beside another CA', /issuer/, () => ({ cluster: trusting(stranger), env: { SSL_CERT_FILE: root.path } })],
      ['insecure-skip-tls-verify', 'default', () => ({ shows: local, cluster: { ...NO_CA, 'insecure-skip-tls-verify': true } })],
      ['insecure-skip-tls-verify beside a CA', /cannot be used with/, () => ({ cluster: { 'insecure-skip-tls-verify': true } })],
      ['--insecure-skip-tls-verify over a CA', 'default', () => ({ cluster: trusting(stranger), options: { insecureSkipTlsVerify: true } })],
      ['a CA as both file and data', /sets both/, () => ({ cluster: { 'certificate-authority-data': readFileSync(root.path, 'base64') } })],
      ['an address, by HTTP proxy', 'default', () => ({ cluster: { 'proxy-url': http } })],
      ['an address, by SOCKS proxy', 'default', () => ({ cluster: { 'proxy-url': socks } })],
      ['an IPv6 address, by HTTP proxy', 'default', () => ({ host: '[::1]', shows: leaf('IP:::1'), cluster: { 'proxy-url': http } })],
      ['localhost for an address, by HTTP proxy', /not 127.0.0.1/, () => ({ shows: local, cluster: { 'proxy-url': http } })],
      ['localhost for an address, by SOCKS proxy', /not 127.0.0.1/, () => ({ shows: local, cluster: { 'proxy-url': socks } })],
      ['tls-server-name, by proxy', 'default', () => ({ shows: local, cluster: { 'proxy-url': http, 'tls-server-name': 'localhost' } })],
      ['an address as tls-server-name', 'default', () => ({ shows: leaf('IP:127.0.0.2'), cluster: { 'tls-server-name': '127.0.0.2' } })],
      ['a wildcard', 'default', () => named('api.lab.test', leaf('DNS:*.lab.test'))],
      ['half a wildcard', /not api.lab.test/, () => named('api.lab.test', leaf('DNS:a*.lab.test'))],
      ['only a common name', /no name/, () => named('api.lab.test', leaf(undefined, { commonName: 'api.lab.test' }))],
      ["an https proxy of the cluster's CA", 'default', () => viaHttps(usual)],
      ['an https proxy of another CA', /verify|issuer/, () => viaHttps(leaf(ADDRESS, { issuer: stranger }))],
      ['a proxy that refuses', /proxy .* answered 403/, async () => ({ cluster: { 'proxy-url': (await startHttpProxy({ refusal: 403 })).url } })],
      ["a bare % in the proxy's password", /%25/, () => ({ cluster: { 'proxy-url': http.replace('://', '://ann:100%@') } })],
      ['an ftp proxy', /proxy address/, () => ({ cluster: { 'proxy-url': http.replace('http', 'ftp') } })],
      ['500 with Retry-After', 'default', () => ({ postponedWith: 500 })],
      ['503 with Retry-After', 'default', () => ({ postponedWith: 503 })],
      ['token beside a missing tokenFile', 'default', () => ({ user: { token: lab.kit.cluster.token, tokenFile: 'missing' } })],
      ['token beside an empty tokenFile', 'default', () => ({ user: { token: lab.kit.cluster.token, tokenFile: file('') } })],
      ['a wrong token beside a tokenFile', 'default', () => ({ user: { token: 'wrong', tokenFile: file(lab.kit.cluster.token) } })],
      ['an empty --token', 'default', () => ({ options: { token: '' } })],
      ['an empty --as', /forbidden/, () => ({ user: { token: lab.kit.cluster.token, as: 'nobody' }, options: { as: '' } })],
      ['an empty --tls-server-name', 'default', () => ({ shows: local, cluster: { 'tls-server-name': 'localhost' }, options: { tlsServerName: '' } })],
      ['two users of one name', /two users/, () => ({ config: { users: Array(2).fill({ name: 'a', user: { token: lab.kit.cluster.token } }) } })],
      ['users that are no list', /not a list/, () => ({ config: { users: { name: 'a' } } })],
      ['a file of another kind', /not a kubeconfig/, () => ({ config: { apiVersion: 'v1', kind: 'Secret' } })],
      ['a token beside a username', /both a token/, () => ({ user: { token: lab.kit.cluster.token, username: 'a', password: 'b' } })],
      ['a client certificate with no key', /has no key/, () => ({ user: { token: lab.kit.cluster.token, 'client-certificate': usual.path } })],
      ['a query in the address', 'default', () => ({ cluster: { server: `https://127.0.0.1:${port}/?a=b` } })],
      ['only a missing tokenFile', /Cannot read the token file/, () => ({ user: { tokenFile: 'missing' } })],
    ];

    // A pattern means that both refuse, and is closeout's reason.
    it.for(ROWS)('%s', async ([, outcome, build]) => {
      const env = stage(await build());
      for (const client of [byKubectl, ...OWN_CLIENTS]) {
        [postponements, requests] = [row.postponedWith ? 1 : 0, 0];
        const [reached, reason] = await client(env).then(
          (namespace) => [namespace, ''],
          (error: Error) => [REFUSED, error.message],
        );
        expect.soft(reached, `${client.name}: ${reason}`).toBe(typeof outcome === 'string' ? outcome : REFUSED);
        if (typeof outcome === 'string' || client === byKubectl) continue;
        expect.soft(reason, client.name).toMatch(outcome);
        // A refusal that comes after the request would have given the token away.
        if (!reason.includes('forbidden')) expect.soft(requests, client.name).toBe(0);
      }
    });

    it('trusts NODE_EXTRA_CA_CERTS, unlike kubectl, but only where no CA is given', async () => {
      const env = { SSL_CERT_FILE: stranger.path, SSL_CERT_DIR: home, NODE_EXTRA_CA_CERTS: root.path };
      for (const client of OWN_CLIENTS) {
        expect(await client(stage({ cluster: NO_CA, env }))).toBe('default');
        await expect(client(stage({ cluster: trusting(stranger), env }))).rejects.toThrow(/issuer/);
        const empty = { 'certificate-authority': file('') };
        await expect(client(stage({ cluster: empty, env }))).rejects.toThrow(/issuer/);
      }
    });

    it('sends a dry run again after Retry-After, but not a write', async () => {
      const env = stage({});
      const transport = new Transport(resolveConnection({}, env), {}, env);
      const statusOf = async (query: Record<string, string>) => {
        postponements = 1;
        return (await transport.send({ method: 'DELETE', path: `/api/v1/namespaces/default/${PROBE}`, query })).status;
      };
      expect([await statusOf({}), await statusOf({ dryRun: 'All' })]).toEqual([503, 200]);
      await transport.close();
    });
  });

  it("uses a pod's service account", async () => {
    const { server, tls, kubectl } = lab.kit.cluster;
    const folder = folderWith({
      token: await kubectl('create', 'token', 'default'),
      'ca.crt': tls.cert,
      namespace: 'ops',
    });
    const env = { HOME: folder, KUBERNETES_SERVICE_HOST: '127.0.0.1', KUBERNETES_SERVICE_PORT: new URL(server).port };
    expect((await whoAmI({}, env, folder)).username).toBe('system:serviceaccount:default:default');
    expect(resolveConnection({}, env, folder).namespace).toBe('ops');

    // kubectl has a fixed path for the service account, so these follow its source.
    const namespaceOf = (namespace: string | undefined, more: object = {}) => {
      const config = JSON.parse(readFileSync(lab.kit.cluster.kubeconfig, 'utf8'));
      config.contexts[0].context.namespace = namespace;
      const KUBECONFIG = join(folderWith({ config }), 'config');
      return resolveConnection({}, { ...env, KUBECONFIG, ...more }, folder).namespace;
    };
    expect(namespaceOf(undefined)).toBe('ops');
    expect(namespaceOf(undefined, { POD_NAMESPACE: 'mine' })).toBe('mine');
    expect(namespaceOf(undefined, { POD_NAMESPACE: '' })).toBe('ops');
    expect(namespaceOf(undefined, { KUBERNETES_SERVICE_HOST: '' })).toBe('default');
    expect(namespaceOf('default')).toBe('default');
  });

  it("keeps a password in the server's address from the terminal and the journal", async () => {
    const { token, server: plain } = lab.kit.cluster;
    const server = plain.replace('://', '://ann:hunter2@');
    const namespace = await lab.kit.namespace();
    const held = await lab.kit.held(namespace, 'a', 'example.com/x');
    const user = lab.kit.user(withUser({ token }, { server }));
    const finish = `finish cm/a -n ${namespace} --server ${server}`;
    const runs = [
      await user.run(`${finish} --dry-run -o html`),
      await user.run(`${finish} -o json`),
      await user.run(`${finish} --yes --abandon example.com/x`),
      await user.run('scan --token wrong'),
    ];
    expect(await lab.api.get(held)).toBeUndefined();
    const [file = ''] = readdirSync(join(user.home, 'closeout'));
    const journal = readFileSync(join(user.home, 'closeout', file), 'utf8');
    for (const text of [journal, ...runs.map(({ output }) => output)]) {
      expect(text).not.toContain('hunter2');
      expect(text).toContain(plain);
    }
    expect((await user.run(`undo ${file.replace('.jsonl', '')} --yes`)).code).toBe(0);
    expect((await lab.api.get(held)).data).toEqual(held.data);
  });

  it('fails in one sentence and a next step', async () => {
    const { token } = lab.kit.cluster;
    const failures: [Record<string, string>, string, RegExp][] = [
      [{ KUBECONFIG: '' }, 'scan', /No kubeconfig/],
      [{}, 'scan --context nope', /no context named "nope"/],
      [{}, 'scan --kubeconfig /no/such/file', /Cannot read the kubeconfig/],
      [
        { KUBECONFIG: join(folderWith({ bad: 'users: [{token: hunter2\n' }), 'bad') },
        'scan',
        /bad, line 2: not valid YAML(?!.*hunter2)/,
      ],
      [withUser({ token: 'wrong' }), 'scan', /does not accept the credentials/],
      [withUser({ token }, { server: 'https://127.0.0.1:9' }), 'scan', /ECONNREFUSED/],
      [withUser({ token }, { 'certificate-authority': 'client.crt' }), 'scan', /certificate/],
      [withUser({ exec: { command: 'no-such-plugin' } }), 'scan', /Cannot run the credential plugin/],
      [{}, 'why gizmo/x', /no resource type "gizmo"/],
      [{}, 'scan -n nope', /no namespace "nope"/],
      [{}, 'finish --all -n nope --yes', /no namespace "nope"/],
      [{}, 'finish ns/default --yes', /is not being deleted/],
    ];
    for (const [env, line, message] of failures) {
      const run = await lab.kit.user(env).run(line);
      expect([run.code, run.stdout]).toEqual([2, '']);
      expect(run.stderr).toMatch(message);
      expect(run.stderr).toMatch(/error: .+\n.+\n$/);
    }
  });

  it("takes kubectl's spellings of a type and a flag", async () => {
    const namespace = await lab.kit.namespace();
    await lab.api.delete(
      await lab.kit.ingress(namespace, 'web', { finalizers: ['example.com/x'], labels: { app: 'web' } }),
    );
    const user = lab.kit.user();
    const spellings = [
      'ing/web',
      'ING web',
      'Ingress/web',
      'ingress.networking/web',
      'ingresses.v1.networking.k8s.io/web',
    ].map((target) => `why ${target} -n ${namespace} -o json`);
    for (const line of [
      ...spellings,
      `-n=${namespace} why ing/web -ojson`,
      `scan -n${namespace} -o=json --older-than=0s -l app=web`,
    ]) {
      expect((await user.run(line)).json().stuck, line).toMatchObject([
        { object: { kind: 'Ingress', namespace, name: 'web' } },
      ]);
    }
    expect((await user.run(`why project/${namespace}`)).stdout).toBe(`namespace/${namespace} is not being deleted.\n`);
    expect((await user.run('scan --older-than 0s -l app!=web')).code).toBe(0);
    expect((await user.run('scan')).stdout).toMatch(/^Nothing is stuck\.\n/);
  });

  it('asks once for each finalizer on a terminal, and takes no for the default', async () => {
    const namespace = await lab.kit.namespace();
    const objects = [
      await lab.kit.held(namespace, 'a', 'example.com/one'),
      await lab.kit.held(namespace, 'b', 'example.com/one', 'example.com/two'),
    ];
    const line = `finish --all -n ${namespace} --older-than 0s`;
    const finalizers = () => Promise.all(objects.map((object) => lab.api.finalizersOf(object)));

    await lab.kit.user().atTerminal(line, ['y', '', '']);
    expect(await finalizers()).toEqual([['example.com/one'], ['example.com/one', 'example.com/two']]);
    const { screen } = await lab.kit.user().atTerminal(line, ['y', '', 'y']);
    expect(screen.match(/Abandon .*?\?/g)).toEqual([
      'Abandon example.com/one for 2 objects?',
      'Abandon example.com/two for 1 object?',
    ]);
    expect(await finalizers()).toEqual([undefined, ['example.com/two']]);
  });

  it('waits out priority and fairness, as a user who is not exempt', async ({ expect }) => {
    const reader = await lab.kit.userWith([{ apiGroups: ['*'], resources: ['*'], verbs: ['get', 'list'] }]);
    await lab.kit.throttle(reader);
    const { server, tls, token } = lab.kit.cluster;
    const headers = { authorization: `Bearer ${token}`, 'impersonate-user': reader };
    const send = (method: string, path: string) =>
      request(server + path, { method, headers, ca: tls.cert, agent: false }).on('error', () => {});
    // A request holds its seat for as long as its body is still to come.
    const seated = [];
    await until('every seat to be taken', async () => {
      seated.push(send('POST', '/apis/authorization.k8s.io/v1/selfsubjectaccessreviews'));
      seated.at(-1).write('{');
      const [reply] = await once(send('GET', '/api/v1/namespaces').end(), 'response');
      return reply.resume().statusCode === 429;
    });
    const user = lab.kit.user();
    user.clock.onPause = () => seated.splice(0).map((one) => one.destroy());

    const run = await user.run(`scan --older-than 1h -o json --as ${reader}`);

    expect([run.code, run.json().unseen, seated]).toEqual([0, [], []]);
  });
});
