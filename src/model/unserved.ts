import type { Unseen } from './fact.ts';
import { objects, text } from './json.ts';
import type { KubeObject } from './object.ts';

/** A CRD that serves no version still stores its instances, though every read finds none. */
export function gapOfCrd(crd: KubeObject | undefined): Unseen | undefined {
  const versions = objects(crd?.body, 'spec.versions[]');
  return crd && versions.length > 0 && versions.every(({ served }) => served === false)
    ? { resource: crd.name, reason: 'failed', detail: 'its CRD serves no version' }
    : undefined;
}

export function gapOfKind(crds: readonly KubeObject[], group: string, kind: string): Unseen | undefined {
  return gapOfCrd(
    crds.find(({ body }) => text(body, 'spec.group') === group && text(body, 'spec.names.kind') === kind),
  );
}
