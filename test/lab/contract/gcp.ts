import { MACHINE } from '../../../src/model/cleanup.ts';
import { ComputeSimulator, PROJECT } from '../gcp/simulator.ts';
import { CONFIG, FINALIZER, installSvcnegs, type StoryOptions, stageService } from '../gcp/story.ts';
import { copyOf, type Entry, OF_A_DEAD_CLUSTER, OF_ORPHANS, ONLY_VERIFIES, type Site, type Staged } from './entry.ts';

const NEG_FINALIZER = 'networking.gke.io/neg-finalizer';
const BY_DESCRIPTION = { 'LIST nodes': "a NEG whose description has the cluster's UID proves the project" };
const node = {
  apiVersion: 'v1',
  kind: 'Node',
  metadata: { name: 'gke-node' },
  spec: { providerID: `gce://${PROJECT}/zone-a/gke-node` },
};

let site: Site;

export async function prepareGcp({ kit, taps }: Site) {
  site = { kit, taps };
  await Promise.all([installSvcnegs(kit), kit.api.create(node)]);
}

async function project() {
  const cloud = await ComputeSimulator.start();
  const url = await site.taps.before('compute', cloud.url);
  const env = { ...cloud.env(), CLOUDSDK_API_ENDPOINT_OVERRIDES_COMPUTE: `${url}/compute/v1/` };
  return { cloud, access: { env, wrongScopes: { project: { options: { project: 'other-project' } } } } };
}

/** A deleted Service whose NEGs are still attached. */
async function attachedNegs(options: StoryOptions) {
  const { cloud, access } = await project();
  const story = await stageService(site.kit, cloud, { inherited: true, ...options });
  await site.kit.api.delete(story.service);
  const describe = async (marks: object) => {
    for (const neg of story.ours) cloud.addNeg(neg, marks);
  };
  const attached = () => story.attached().filter((neg) => story.ours.includes(neg));
  const common: Omit<Staged, 'subject'> = {
    ...access,
    left: async () => [...attached(), ...story.ours.filter((neg) => cloud.negs.has(neg))],
    claimant: copyOf(story.service),
    async changeMarks() {
      await describe({ ...story.marks, 'cluster-uid': 'its-successor' });
      return () => describe(story.marks);
    },
  };
  return { story, common, attached };
}

export const GCP_ENTRIES: Record<string, Entry> = {
  'gcp/backends': {
    doesWithout: {
      ...BY_DESCRIPTION,
      'GET aggregated/backendServices': "the Service records its backend services, and autoneg's role may list none",
      'GET networkEndpointGroups': "autoneg's role may read no NEG, so it goes by the annotations too",
      'GET servicenetworkendpointgroups': 'the Service records its NEGs',
    },
    async stage() {
      const { story, common, attached } = await attachedNegs({});
      const config = (value: string) => ({ metadata: { annotations: { [CONFIG]: value } } });
      return {
        ...common,
        subject: { object: story.service, finalizer: FINALIZER },
        left: async () => attached(),
        claimant: copyOf(story.service, { namespace: 'default' }),
        edit: [config('{}'), config(story.service.metadata.annotations[CONFIG])],
      };
    },
  },

  'gcp/negs': {
    doesWithout: BY_DESCRIPTION,
    async stage() {
      const { story, common } = await attachedNegs({ finalizers: [], svcneg: { finalizers: [NEG_FINALIZER] } });
      const { svcneg, listing } = story;
      await site.kit.api.delete(svcneg);
      return {
        ...common,
        subject: { object: svcneg, finalizer: NEG_FINALIZER },
        edit: [{ status: { networkEndpointGroups: listing(['zone-c']) } }, { status: svcneg.status }],
      };
    },
  },

  'gcp/machine': {
    excuses: { ...ONLY_VERIFIES, 'a partial list': 'it lists nothing' },
    async stage() {
      const { cloud, access } = await project();
      cloud.instances.set('zone-a/gke-node', { status: 'RUNNING' });
      return {
        ...access,
        subject: { object: node, finalizer: MACHINE },
        left: async () => [...cloud.instances.keys()],
        end: async () => cloud.instances.clear(),
      };
    },
  },

  'gcp/orphans': {
    excuses: OF_ORPHANS,
    doesWithout: BY_DESCRIPTION,
    async stage() {
      const { common } = await attachedNegs({ finalizers: [], svcneg: false });
      return { ...common, subject: { sweep: { olderThan: 0, only: [] }, hasCluster: true } };
    },
  },

  'gcp/sweep': {
    excuses: OF_A_DEAD_CLUSTER,
    async stage() {
      const { story, common } = await attachedNegs({ finalizers: [], svcneg: false });
      const clusterUid = story.marks['cluster-uid'];
      return {
        ...common,
        subject: { sweep: { cluster: clusterUid }, hasCluster: false },
        options: { project: PROJECT, clusterUid },
        wrongScopes: { ...common.wrongScopes, UID: { options: { clusterUid: clusterUid.slice(0, -1) } } },
      };
    },
  },
};
