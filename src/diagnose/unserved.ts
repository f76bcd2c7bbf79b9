import { known, type Unseen } from '../model/fact.ts';
import { objects, text } from '../model/json.ts';
import type { KubeObject } from '../model/object.ts';
import { TYPES, type TypeName } from '../model/ref.ts';
import type { View } from './view.ts';

/** A CRD that serves no version still stores its instances, though every read finds none. */
function gapOf(crd: KubeObject | undefined): Unseen | undefined {
  const versions = objects(crd?.body, 'spec.versions[]');
  return crd && versions.length > 0 && versions.every(({ served }) => served === false)
    ? { resource: crd.name, reason: 'failed', detail: 'its CRD serves no version' }
    : undefined;
}

export function gapOfUnservedType({ aside: view }: View, type: TypeName): Unseen | undefined {
  return view.type(type) ? undefined : gapOf(known(view.object({ type: TYPES.crds, name: type })));
}

/** For a kind that discovery lacks. */
export function gapOfUnserved({ aside: view }: View, group: string, kind: string): Unseen | undefined {
  const { items } = view.list({ type: TYPES.crds });
  return gapOf(items.find(({ body }) => text(body, 'spec.group') === group && text(body, 'spec.names.kind') === kind));
}
