import { type TextMap, text } from '../../../model/json.ts';
import { isDeleting } from '../../../model/object.ts';
import { placedLabel } from '../../../model/ref.ts';
import { external } from '../arrange.ts';
import { Doubt, type Findings, listAll, type ObjectLook } from '../look.ts';
import type { AwsResource } from '../resource.ts';
import { sparing } from '../resource.ts';
import { elbTags } from '../resources/elb-tags.ts';
import { targetsOf } from '../resources/target.ts';
import { CONTROLLER_KEYS, clustersNamedBy, isOwnedBy } from '../tags.ts';
import { BINDINGS, foreignAmong } from '../twins.ts';

/** A binding can name any group, such as the API server's or the cloud provider's, whose targets no binding registered. */
function otherKeeper(tags: TextMap): string | undefined {
  if (CONTROLLER_KEYS.some((key) => tags[key])) return undefined;
  const owner = clustersNamedBy(tags).find((name) => isOwnedBy(tags, name));
  return (
    owner && `its target group is tagged as cluster ${owner}'s own, so something else may have registered the targets`
  );
}

/** This cluster's targets in a TargetGroupBinding's group. The group itself may be the user's, and always stays. */
export async function inventoryOfBinding(look: ObjectLook): Promise<Findings> {
  const { object, place, account } = look;
  const arn = text(object.body, 'spec.targetGroupARN') ?? '';
  const [, region, accountId] = /^arn:[a-z-]+:elasticloadbalancing:([a-z0-9-]+):(\d{12}):targetgroup\//.exec(arn) ?? [];
  if (!region) throw new Doubt('it names no target group by ARN');
  if (region !== place.region || accountId !== place.account)
    throw new Doubt(
      `its target group is in account ${accountId}, ${region}, but closeout looked in ${place.account}, ${place.region}`,
    );
  const tags = (await elbTags(account.clients, [arn])).get(arn);
  const targets = tags ? await targetsOf(account.clients, { id: arn, tags }) : [];
  if (targets.length === 0) return { resources: [] };
  if (place.machines.length + place.nodeAddresses.length === 0)
    throw new Doubt("no Node shows which of its target group's targets are this cluster's");

  const addressOf = ({ details }: AwsResource): string => details?.address ?? '';
  await listAll(look, { type: 'pods', namespace: object.namespace });
  const foreign = await foreignAmong(look, targets.map(addressOf), object.namespace);
  const rival = (await listAll(look, { type: BINDINGS })).find(
    (other) => other.uid !== object.uid && !isDeleting(other) && text(other.body, 'spec.targetGroupARN') === arn,
  );
  const kept = rival ? `its targets are also claimed by the live ${placedLabel(rival)}` : otherKeeper(tags ?? {});
  const isForeign = (target: AwsResource): boolean => foreign.includes(addressOf(target));
  return {
    resources: targets.filter((target) => !isForeign(target)).map((resource) => external({ resource, kept })),
    spared: targets.filter(isForeign).map((target) => sparing(target, "it is none of this cluster's machines or pods")),
  };
}
