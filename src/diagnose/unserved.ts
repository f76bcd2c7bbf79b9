import type { Unseen } from '../model/fact.ts';
import { objects, text } from '../model/json.ts';
import type { KubeObject } from '../model/object.ts';
import { TYPES, type TypeName } from '../model/ref.ts';
import type { View } from './view.ts';

/** A CRD that serves no version still stores its instances, though every read finds none. */
function unservedCrds({ aside }: View): KubeObject[] {
  return aside
    .list({ type: TYPES.crds })
    .items.filter(({ body }) => !objects(body, 'spec.versions[]').some(({ served }) => served));
}

export function isOnlyDefined(view: View, type: TypeName): boolean {
  return !view.type(type) && unservedCrds(view).some(({ name }) => name === type);
}

/** For a kind that discovery lacks. */
export function gapOfUnserved(view: View, group: string, kind: string): Unseen | undefined {
  const crd = unservedCrds(view).find(
    ({ body }) => text(body, 'spec.group') === group && text(body, 'spec.names.kind') === kind,
  );
  return crd && { resource: crd.name, reason: 'failed', detail: 'its CRD serves no version' };
}
