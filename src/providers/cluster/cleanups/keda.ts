import type { Advice } from '../../../model/advice.ts';
import type { ExternalResource } from '../../../model/cleanup.ts';
import { count, text } from '../../../model/json.ts';
import { isDeleting, type KubeObject, type WholeObject } from '../../../model/object.ts';
import {
  argumentsFor,
  label,
  placedLabel,
  refOf,
  splitApiVersion,
  splitTypeName,
  typeName,
} from '../../../model/ref.ts';
import { counted } from '../../../model/words.ts';
import { type Answer, byRecords, type ProviderCluster } from '../../contract.ts';
import type { Reads } from '../../reads.ts';
import { mustKnow, Unverified } from '../../unknown.ts';

const HPAS = 'horizontalpodautoscalers.autoscaling';

/** For a ScaledObject or an HPA. KEDA's default is a Deployment. */
function scales({ body }: KubeObject, target: KubeObject): boolean {
  const { group } = splitApiVersion(text(body, 'spec.scaleTargetRef.apiVersion') ?? target.apiVersion);
  return (
    text(body, 'spec.scaleTargetRef.name') === target.name &&
    (text(body, 'spec.scaleTargetRef.kind') ?? 'Deployment') === target.kind &&
    // Old HPAs still name the group that Deployments once had.
    [splitTypeName(target.type).group, 'extensions'].includes(group)
  );
}

/** Whether the garbage collector would delete it once the ScaledObject has gone. */
function goesWith({ owners }: KubeObject, { uid, finalizers }: KubeObject): boolean {
  return owners.length > 0 && owners.every((owner) => owner.uid === uid) && !finalizers.includes('orphan');
}

/** Why only a person may set this count. KEDA records it once, so it can be years old. */
function reasonToLeave(
  scaled: KubeObject,
  target: KubeObject,
  from: number,
  to: number,
  other?: KubeObject,
): string | undefined {
  if (other) return `${label(target)} is also scaled by ${placedLabel(other)}`;
  if ((target.createdAt ?? 0) > (scaled.deletedAt ?? Infinity))
    return `${label(target)} was created after the deletion began, so the original count is another object's`;
  if (to < from && text(target.body, 'spec.persistentVolumeClaimRetentionPolicy.whenScaled') === 'Delete')
    return `scaling ${label(target)} down to ${to} would delete the claims of its other pods, as its whenScaled is Delete`;
  return to === 0 ? `the original count is 0, and closeout does not scale ${label(target)} to zero` : undefined;
}

/** With `restoreToOriginalReplicaCount`, the finalizer stands for one write to the target's scale. */
export async function observeScaledObject(
  reads: Reads,
  scaled: WholeObject,
  cluster: ProviderCluster,
): Promise<Answer> {
  const { body, namespace = '' } = scaled;
  const scope = byRecords(`namespace ${namespace}`, 'ScaledObject', scaled.name, 'its spec and status');
  const [resource, name] = [text(body, 'status.scaleTargetGVKR.resource'), text(body, 'spec.scaleTargetRef.name')];
  if (!resource || !name) return { state: 'gone', scope, by: 'never-created', proof: 'KEDA never scaled its target' };

  const type = typeName(resource, text(body, 'status.scaleTargetGVKR.group') ?? '');
  const target = await reads.object({ type, namespace, name });
  if (!target || isDeleting(target))
    return { state: 'gone', scope, by: 'lookup', proof: `its target ${name} has been deleted` };
  // A tenant may be able to write the status, so it leads nowhere that the spec could not.
  if (target.namespace !== namespace || !scales(scaled, target))
    throw new Unverified(`its status names ${placedLabel(target)}, which is not the target in its spec`);
  const to = count(body, 'status.originalReplicaCount');
  if (to === undefined || !Number.isInteger(to) || to < 0)
    throw new Unverified(`its status does not say how many replicas ${label(target)} had`);
  const from = mustKnow(await cluster.replicas(target));
  if (from === undefined) throw new Unverified(`${label(target)} has no scale subresource`);
  const proof = `${label(target)} has its original ${counted(to, 'replica')}`;
  if (from === to) return { state: 'gone', scope, by: 'lookup', proof };

  const lists = await Promise.all([scaled.type, HPAS].map((type) => reads.all({ type, namespace })));
  const autoscalers = lists.flat().filter((one) => one.uid !== scaled.uid && scales(one, target));
  const own = autoscalers.filter((one) => one.type === HPAS && goesWith(one, scaled));
  const other = autoscalers.find((one) => !own.includes(one));
  const kept = reasonToLeave(scaled, target, from, to, other);
  const owed: ExternalResource = {
    ...{ type: target.kind, id: target.uid, name: `${name} at ${counted(from, 'replica')} in place of ${to}` },
    ...{ verb: 'scale', after: [], marks: '', locator: {}, kept, needsController: true },
    scale: { target: refOf(target), from, to },
  };
  const byHand: Advice = {
    purpose: 'If that count is right, scale it yourself',
    command: ['kubectl', 'scale', ...argumentsFor(target), `--replicas=${to}`],
  };
  const advice = kept && !other ? [byHand] : [];
  return { state: 'found', scope, resources: [owed], dependents: own.map(refOf), proof, advice };
}
