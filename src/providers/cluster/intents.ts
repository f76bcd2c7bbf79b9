import type { Intent } from '../../model/consequence.ts';
import { count, text, texts } from '../../model/json.ts';
import type { WholeObject } from '../../model/object.ts';
import { refOf } from '../../model/ref.ts';
import { CLAIMS } from '../../model/rescue.ts';
import type { Intents, RecordReader } from '../contract.ts';
import { Reads } from '../reads.ts';
import { unknownFrom } from '../unknown.ts';

/** KEDA scales its target back, and a StatefulSet may then delete the claims of its other pods. */
async function claimsScaledAway(reads: Reads, { body, namespace }: WholeObject): Promise<Intent['objects']> {
  const [name, to] = [text(body, 'spec.scaleTargetRef.name'), count(body, 'status.originalReplicaCount')];
  if (!name || to === undefined || text(body, 'spec.scaleTargetRef.kind')?.toLowerCase() !== 'statefulset') return [];
  const { body: set } = (await reads.object({ type: 'statefulsets.apps', namespace, name })) ?? {};
  if (text(set, 'spec.persistentVolumeClaimRetentionPolicy.whenScaled') !== 'Delete') return [];
  const firstToGo = to + (count(set, 'spec.ordinals.start') ?? 0);
  const prefixes = texts(set, 'spec.volumeClaimTemplates[].metadata.name').map((template) => `${template}-${name}-`);
  return (await reads.all({ type: CLAIMS, namespace }))
    .filter((claim) =>
      prefixes.some((one) => claim.name.startsWith(one) && Number(claim.name.slice(one.length)) >= firstToGo),
    )
    .map(refOf);
}

export function intentsIn(cluster: RecordReader): Intents {
  const reads = new Reads(cluster);
  return {
    async 'cluster/keda'(scaled) {
      const nothing = { objects: [], resources: [], keep: undefined };
      return claimsScaledAway(reads, scaled).then(
        (objects) => ({ ...nothing, objects }),
        (error) => ({ ...nothing, doubt: unknownFrom('its target', error).reason }),
      );
    },
  };
}
