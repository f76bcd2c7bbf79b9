// The least that any scanner has to do: discover, list all metadata from the watch cache, and parse it.
import { readFileSync } from 'node:fs';
import https from 'node:https';

const { clusters, users } = JSON.parse(readFileSync(process.env.KUBECONFIG, 'utf8'));
const [{ cluster }, { user }] = [clusters[0], users[0]];
const agent = new https.Agent({ keepAlive: true, maxSockets: 16, ca: readFileSync(cluster['certificate-authority']) });
const namespace = process.argv[2];

function get(path, accept) {
  return new Promise((done, fail) => {
    const headers = { authorization: `Bearer ${user.token}`, accept };
    https
      .get(cluster.server + path, { agent, headers }, async (reply) =>
        done(JSON.parse(Buffer.concat(await reply.toArray()))),
      )
      .on('error', fail);
  });
}

const lists = await Promise.all(
  ['/api', '/apis'].map((root) => get(root, 'application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList')),
);
const paths = lists
  .flatMap(({ items }) => items)
  .flatMap(({ metadata: { name }, versions: [{ version, resources }] }) =>
    resources
      .filter(
        ({ verbs, scope }) =>
          verbs.includes('list') && verbs.includes('delete') && (!namespace || scope === 'Namespaced'),
      )
      .map(
        ({ resource }) =>
          `${name ? `/apis/${name}` : '/api'}/${version}${namespace ? `/namespaces/${namespace}` : ''}/${resource}`,
      ),
  );
await Promise.all(
  paths.map(async (path) => {
    const { items } = await get(
      `${path}?resourceVersion=0`,
      'application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1',
    );
    for (const { metadata } of items ?? []) if (metadata.deletionTimestamp) console.log(metadata.name);
  }),
);
agent.destroy();
